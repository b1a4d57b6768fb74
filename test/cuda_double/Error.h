// The driver's result codes, and how a failure travels to the API's boundary.

#ifndef CUDA_DOUBLE_ERROR_H
#define CUDA_DOUBLE_ERROR_H

#include <cstdint>
#include <string>

namespace cuda_double {

#define CUDA_DOUBLE_RESULTS(X)                                                 \
  X(Success, 0, "CUDA_SUCCESS", "no error")                                    \
  X(InvalidValue, 1, "CUDA_ERROR_INVALID_VALUE", "invalid argument")           \
  X(OutOfMemory, 2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory")               \
  X(NotInitialized, 3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error")   \
  X(Deinitialized, 4, "CUDA_ERROR_DEINITIALIZED", "driver shutting down")      \
  X(StubLibrary, 34, "CUDA_ERROR_STUB_LIBRARY", "the driver is a stub")        \
  X(NoDevice, 100, "CUDA_ERROR_NO_DEVICE",                                     \
    "no CUDA-capable device is detected")                                      \
  X(InvalidDevice, 101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal") \
  X(InvalidContext, 201, "CUDA_ERROR_INVALID_CONTEXT",                         \
    "invalid device context")                                                  \
  X(InvalidPtx, 218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed") \
  X(UnsupportedPtxVersion, 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",          \
    "the PTX is newer than the driver")                                        \
  X(InvalidHandle, 400, "CUDA_ERROR_INVALID_HANDLE",                           \
    "invalid resource handle")                                                 \
  X(NotFound, 500, "CUDA_ERROR_NOT_FOUND", "named symbol not found")           \
  X(NotReady, 600, "CUDA_ERROR_NOT_READY", "device not ready")                 \
  X(IllegalAddress, 700, "CUDA_ERROR_ILLEGAL_ADDRESS",                         \
    "an illegal memory access was encountered")                                \
  X(OutOfResources, 701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",                 \
    "too many resources requested for launch")                                 \
  X(LaunchTimeout, 702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out")   \
  X(ContextIsDestroyed, 709, "CUDA_ERROR_CONTEXT_IS_DESTROYED",                \
    "context is destroyed")                                                    \
  X(MisalignedAddress, 716, "CUDA_ERROR_MISALIGNED_ADDRESS",                   \
    "misaligned address")                                                      \
  X(LaunchFailed, 719, "CUDA_ERROR_LAUNCH_FAILED",                             \
    "unspecified launch failure")                                              \
  X(CooperativeLaunchTooLarge, 720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", \
    "too many blocks in cooperative launch")                                   \
  X(NotSupported, 801, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported")  \
  X(Unknown, 999, "CUDA_ERROR_UNKNOWN", "unknown error")

enum class Result : int {
#define X(name, value, symbol, text) name = value,
  CUDA_DOUBLE_RESULTS(X)
#undef X
};

/// Thrown for a mistake in a kernel or in a use of the driver.
struct Fault {
  Result result;
  std::string message;
};

/// Thrown for a failure that a correct program can meet, such as no memory.
struct Refusal {
  Result result;
};

inline void appendTo(std::string &text, std::string_view part) { text += part; }

inline void appendTo(std::string &text, int64_t number) {
  text += std::to_string(number);
}

/// Joins strings and integers.
template <typename... Parts>
std::string join(const Parts &...parts) {
  std::string text;
  (appendTo(text, parts), ...);
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Result result,
                                                 const Parts &...parts) {
  throw Fault{result, join(parts...)};
}

} // namespace cuda_double

#endif // CUDA_DOUBLE_ERROR_H
