// What `ModelAbi.h` gains in a model for a GPU. There, every tensor and every
// block is device memory, which the generated host code never dereferences.
// All work goes to one CUDA stream, so a block that has been freed may be
// handed out again while the kernels that use it are still queued.

#ifndef RNNEXPORT_RUNTIME_GPUABI_H
#define RNNEXPORT_RUNTIME_GPUABI_H

#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime::abi {

/// The most values that a check on the device reports.
constexpr int kMostCheckValues = 8;

/// Where kernels record a failed `rnnexport.assert`, so that the host need not
/// wait for each. It is all zeros when a call starts.
struct DeviceStatus {
  /// Once this is not zero, each later kernel returns at once.
  int64_t stopped;
  /// One more than the position of the failed check's message, or zero.
  int64_t check;
  int64_t values[kMostCheckValues];
};

} // namespace model_runtime::abi

extern "C" {

// Provided by the runtime. Those that return `int32_t` give 0, or 1 after they
// have recorded why they failed. Kernels are numbered in the order of the PTX.

/// The device's copy of `rnnexport_model_weights`, aligned as a block is.
void *rnnexport_rt_weights(model_runtime::abi::Context *context);

/// As `rnnexport_rt_alloc`, for a buffer that has an offset in the arena.
void *rnnexport_rt_alloc_at(model_runtime::abi::Context *context,
                            int64_t offset, int64_t bytes);

/// The stream's `DeviceStatus`, on the device. Only a model that has messages
/// asks for it.
void *rnnexport_rt_status(model_runtime::abi::Context *context);

/// Queues a kernel on a one-dimensional grid, or nothing if `blocks` is 0.
/// `parameters` is as for `cuLaunchKernel`. A kernel always gets the same
/// `sharedBytes`. With `together`, all blocks run at the same time, so that
/// they can wait for each other.
int32_t rnnexport_rt_launch(model_runtime::abi::Context *context,
                            int64_t kernel, int64_t blocks, int64_t threads,
                            int64_t sharedBytes, int64_t together,
                            void **parameters);

/// The most blocks that can be launched `together`: 0 if the device cannot.
int64_t rnnexport_rt_resident_blocks(model_runtime::abi::Context *context,
                                     int64_t kernel, int64_t threads,
                                     int64_t sharedBytes);

/// Waits for all queued work, then copies to the host. Fails with a check's
/// message if one has failed on the device.
int32_t rnnexport_rt_read(model_runtime::abi::Context *context, void *host,
                          const void *device, int64_t bytes);
}

#endif // RNNEXPORT_RUNTIME_GPUABI_H
