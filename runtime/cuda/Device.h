// What a library keeps on one device for all its streams: kernels and weights.

#ifndef RNNEXPORT_RUNTIME_CUDA_DEVICE_H
#define RNNEXPORT_RUNTIME_CUDA_DEVICE_H

#include "cuda/Driver.h"

namespace model_runtime::cuda {

struct Launch {
  int64_t kernel;
  int64_t blocks;
  int64_t threads;
  int64_t sharedBytes;
  bool together;
  void **parameters;
};

/// With `NotTogether` no failure is recorded, and `residentBlocks` has dropped
/// below the launch's blocks.
enum class Launched { Yes, Failed, NotTogether };

/// It is set up for its first stream, and given up with its last.
class Device {
public:
  static Device *acquire(Stream &stream, Ordinal ordinal);
  void release();

  /// Makes the device's primary context the thread's current one, until `pop`.
  Result push() const { return driver.cuCtxPushCurrent(context); }
  static void pop();

  // These need the context.
  Launched launch(Stream &stream, const Launch &launch, StreamHandle queue);
  int64_t residentBlocks(int64_t kernel, int64_t threads, int64_t sharedBytes);

  /// The device's copy of the first value of state tensor `index`.
  void *initialState(int64_t index) const;

  Ordinal ordinal;
  void *weights;

private:
  struct Kernel;

  bool inspect(Stream &stream);
  bool loadKernels(Stream &stream);
  bool uploadConstants(Stream &stream);
  bool open(Stream &stream);
  void close();
  Result allowSharedMemory(Kernel &kernel, int64_t bytes);

  Device *next;
  int64_t users;
  DeviceHandle handle;
  int multiprocessors;
  int canCooperate;
  int mostSharedBytes;
  ContextHandle context;
  ModuleHandle module;
  Kernel *kernels;
  void *initialStates;
};

/// Memory on the current context's device, or null. A size of 0 is allowed.
void *allocateOnDevice(Stream &stream, int64_t bytes);

/// Rounds up to a multiple of the alignment that `cuMemAlloc` gives.
constexpr int64_t alignedSize(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  return bytes == 0 ? kAlignment : (bytes + kAlignment - 1) & -kAlignment;
}

} // namespace model_runtime::cuda

#endif // RNNEXPORT_RUNTIME_CUDA_DEVICE_H
