// The CUDA driver, which is opened on first use and never closed.

#ifndef RNNEXPORT_RUNTIME_CUDA_DRIVER_H
#define RNNEXPORT_RUNTIME_CUDA_DRIVER_H

#include "core/Stream.h"
#include "cuda/DriverApi.h"

namespace model_runtime::cuda {

inline constexpr const abi::DeviceDescriptor &code = rnnexport_model_device;

/// Valid once `openDriver` has succeeded.
extern Functions driver;

/// Whether this process is a fork of one in which the library used the driver.
/// It must then call nothing in the driver, and take no lock.
bool isForked();

// Here and in all the CUDA runtime, a function that returns false or null has
// recorded why in the stream that it works for.

/// Fails if `isForked`. Otherwise the library now belongs to this process.
bool claimProcess(Stream &stream);

/// Loads and starts the driver, unless that is done. For one thread at a time.
bool openDriver(Stream &stream);

/// Records "cannot <action><subject>: <the driver's reason>".
Message &report(Stream &stream, Result result, const char *action,
                const char *subject = "",
                rnnexport_status status = RNNEXPORT_DEVICE_FAILED);

inline bool check(Stream &stream, Result result, const char *action) {
  if (result != kSuccess)
    report(stream, result, action);
  return result == kSuccess;
}

inline Address addressOf(const void *memory) { return uintptr_t(memory); }

} // namespace model_runtime::cuda

#endif // RNNEXPORT_RUNTIME_CUDA_DRIVER_H
