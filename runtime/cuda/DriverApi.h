// The one binding of the CUDA driver, which Python's extension compiles too.
// Declaring it here lets models be built with no toolkit. A test compares it
// with the toolkit's `cuda.h`.

#ifndef RNNEXPORT_RUNTIME_CUDA_DRIVERAPI_H
#define RNNEXPORT_RUNTIME_CUDA_DRIVERAPI_H

#include "core/Message.h"

#include <stddef.h>

namespace model_runtime::cuda {

using Result = int;
using Ordinal = int;
using DeviceHandle = int;
using Address = unsigned long long;
using ContextHandle = struct OpaqueContext *;
using ModuleHandle = struct OpaqueModule *;
using FunctionHandle = struct OpaqueFunction *;
using StreamHandle = struct OpaqueStream *;
using EventHandle = struct OpaqueEvent *;

// clang-format off
/// Our name, the driver's name, and the value.
#define RNNEXPORT_CUDA_CONSTANTS(X)                                            \
  X(kSuccess, CUDA_SUCCESS, 0)                                                 \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE, 1)                                \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                 \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3)                            \
  X(kNoDeviceFound, CUDA_ERROR_NO_DEVICE, 100)                                 \
  X(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT, 201)                          \
  X(kUnsupportedPtx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                  \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                      \
  X(kTooManyTogether, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720)            \
  X(kNotSupported, CUDA_ERROR_NOT_SUPPORTED, 801)                              \
  X(kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)            \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)        \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)        \
  X(kCanCooperate, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 95)                 \
  X(kMostSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(kErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                     \
  X(kErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                     \
  X(kDynamicSharedLimit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)   \
  X(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                   \
  X(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                     \
  X(kPointerOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                   \
  X(kDeviceMemoryType, CU_MEMORYTYPE_DEVICE, 2)                                \
  X(kNonBlockingStream, CU_STREAM_NON_BLOCKING, 1)                             \
  X(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE, 0)                           \
  X(kUntimedEvent, CU_EVENT_DISABLE_TIMING, 2)

/// The name in the documentation, the suffix of its symbol, and the parameters.
#define RNNEXPORT_CUDA_FUNCTIONS(X)                                            \
  X(cuInit, , unsigned)                                                        \
  X(cuDriverGetVersion, , int *)                                               \
  X(cuGetErrorName, , Result, const char **)                                   \
  X(cuGetErrorString, , Result, const char **)                                 \
  X(cuDeviceGetCount, , int *)                                                 \
  X(cuDeviceGet, , DeviceHandle *, Ordinal)                                    \
  X(cuDeviceGetAttribute, , int *, int, DeviceHandle)                          \
  X(cuDevicePrimaryCtxRetain, , ContextHandle *, DeviceHandle)                 \
  X(cuDevicePrimaryCtxRelease, _v2, DeviceHandle)                              \
  X(cuCtxPushCurrent, _v2, ContextHandle)                                      \
  X(cuCtxPopCurrent, _v2, ContextHandle *)                                     \
  X(cuCtxSynchronize, , void)                                                  \
  X(cuModuleLoadDataEx, , ModuleHandle *, const void *, unsigned, int *,       \
    void **)                                                                   \
  X(cuModuleUnload, , ModuleHandle)                                            \
  X(cuModuleGetFunction, , FunctionHandle *, ModuleHandle, const char *)       \
  X(cuFuncSetAttribute, , FunctionHandle, int, int)                            \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , int *, FunctionHandle, int, \
    size_t)                                                                    \
  X(cuLaunchKernel, , FunctionHandle, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, unsigned, StreamHandle, void **, void **)              \
  X(cuLaunchCooperativeKernel, , FunctionHandle, unsigned, unsigned, unsigned, \
    unsigned, unsigned, unsigned, unsigned, StreamHandle, void **)             \
  X(cuMemAlloc, _v2, Address *, size_t)                                        \
  X(cuMemFree, _v2, Address)                                                   \
  X(cuMemAllocHost, _v2, void **, size_t)                                      \
  X(cuMemFreeHost, , void *)                                                   \
  X(cuMemcpyHtoDAsync, _v2, Address, const void *, size_t, StreamHandle)       \
  X(cuMemcpyDtoHAsync, _v2, void *, Address, size_t, StreamHandle)             \
  X(cuMemcpyDtoDAsync, _v2, Address, Address, size_t, StreamHandle)            \
  X(cuMemsetD8Async, , Address, unsigned char, size_t, StreamHandle)           \
  X(cuPointerGetAttributes, , unsigned, int *, void **, Address)               \
  X(cuStreamCreate, , StreamHandle *, unsigned)                                \
  X(cuStreamDestroy, _v2, StreamHandle)                                        \
  X(cuStreamSynchronize, , StreamHandle)                                       \
  X(cuStreamWaitEvent, , StreamHandle, EventHandle, unsigned)                  \
  X(cuStreamIsCapturing, , StreamHandle, int *)                                \
  X(cuEventCreate, , EventHandle *, unsigned)                                  \
  X(cuEventRecord, , EventHandle, StreamHandle)                                \
  X(cuEventQuery, , EventHandle)                                               \
  X(cuEventSynchronize, , EventHandle)                                         \
  X(cuEventDestroy, _v2, EventHandle)
// clang-format on

#define RNNEXPORT_DEFINE(name, theirs, value) constexpr int name = value;
RNNEXPORT_CUDA_CONSTANTS(RNNEXPORT_DEFINE)
#undef RNNEXPORT_DEFINE

struct Functions {
  /// Finds them all in the driver's library, or appends why not to `failure`.
  bool load(Message &failure);
  /// Appends the driver's words for a result.
  Message &explain(Result result, Message &message) const;

#define RNNEXPORT_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__);
  RNNEXPORT_CUDA_FUNCTIONS(RNNEXPORT_DECLARE)
#undef RNNEXPORT_DECLARE
};

} // namespace model_runtime::cuda

#endif // RNNEXPORT_RUNTIME_CUDA_DRIVERAPI_H
