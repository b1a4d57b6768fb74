// A stream that computes on a CUDA device.

#ifndef RNNEXPORT_RUNTIME_CUDA_CUDASTREAM_H
#define RNNEXPORT_RUNTIME_CUDA_CUDASTREAM_H

#include "cuda/DeviceMemory.h"
#include "rnnexport/Runtime/GpuAbi.h"

namespace model_runtime {

constexpr int32_t kNoDevice = -1;

/// The state has a home on the host and one on the device, and is copied only
/// when it is needed where it is out of date. So a stream can be made, reset,
/// given a state and cloned before there is a device.
class CudaStream : public Stream {
public:
  /// Null if there is no memory.
  static CudaStream *create(Room room);
  void destroy();
  void forgetMemory();

  rnnexport_status setDevice(int32_t ordinal);
  int32_t device() const {
    return queue.device ? queue.device->ordinal : kNoDevice;
  }

  int64_t position(int64_t index) const {
    return stateHome == StateHome::Device ? deviceSlots[index].position.current
                                          : Stream::position(index);
  }

  rnnexport_status outputShapes(const Method &called,
                                const rnnexport_tensor *inputs,
                                rnnexport_tensor *outputs);
  rnnexport_status run(const Method &called, const rnnexport_tensor *inputs,
                       rnnexport_tensor *outputs);
  rnnexport_status runAsync(const Method &called,
                            const rnnexport_tensor *inputs,
                            rnnexport_tensor *outputs, void *cudaStream);
  rnnexport_status reserve(const Method &called,
                           const rnnexport_tensor *inputs);

  void reset();
  rnnexport_status seed(uint64_t key);
  rnnexport_status getState(rnnexport_tensor *state);
  rnnexport_status setState(const rnnexport_tensor *state);
  rnnexport_status copyStateTo(CudaStream &other);
  rnnexport_status saveState(void *buffer, size_t capacity);
  rnnexport_status restoreState(const void *buffer, size_t size);

  // What generated code calls.
  void *allocate(int64_t bytes);
  void *allocateAt(int64_t offset, int64_t bytes);
  void deallocate(void *block) { heap.deallocate(queue, block); }
  void *resultMemory(const Method &called, int64_t index, int64_t bytes);
  void *weights() { return isReady() ? queue.device->weights : nullptr; }
  void *status() { return isReady() ? deviceStatus.data() : nullptr; }
  bool launch(const cuda::Launch &launch);
  int64_t residentBlocks(int64_t kernel, int64_t threads, int64_t sharedBytes);
  bool read(void *host, const void *device, int64_t bytes);
  bool mustStop() { return pauseForCheck(/*isLast=*/false); }

private:
  struct DeviceSlot {
    DoubleBuffer<cuda::DeviceBuffer> storage;
    /// Whether the caller's tensor is in device memory, in the current call.
    bool isOnDevice;
    /// The value of a state that `isPosition`, which spares a frame the wait.
    DoubleBuffer<int64_t> position;
  };

  bool openDevice() { return queue.device || queue.open(*this, 0); }
  void closeDevice();
  bool fetchState();
  bool sendState();
  void commitStateOnDevice(int64_t index, const int64_t *shape);

  bool bind(const Method &called, const rnnexport_tensor *inputs,
            rnnexport_tensor *outputs);
  bool isReady();
  bool clearStatus();
  bool locate(const char *kind, const abi::Port &port, const void *data,
              DeviceSlot &slot);
  bool sendInputs();
  bool bindFixedResults();
  bool pauseForCheck(bool isLast);
  bool attempt();
  bool execute();
  bool waitForChecks();
  bool followPosition(int64_t index);
  bool fetchResults();
  bool updateDeviceInputs();
  bool finish(bool succeeded);
  void commit();
  rnnexport_status completeRun();
  bool reserveResult(int64_t index);
  bool reserveResults(const rnnexport_tensor *inputs);

  /// That of the current call.
  const Method *method;
  cuda::Queue queue;
  cuda::DeviceHeap heap;
  /// Holds the buffers that the compiler has given offsets.
  cuda::DeviceBuffer arena;
  /// In the order of `slots`.
  DeviceSlot *deviceSlots;
  /// What generated code gets in place of `arguments`.
  abi::Tensor *deviceArguments;
  /// The state's shapes in `arguments` are always up to date.
  enum class StateHome { Host, Both, Device } stateHome;

  cuda::DeviceBuffer deviceStatus;
  abi::DeviceStatus hostStatus;
  /// Whether a kernel may have failed a check since the status was last read.
  bool isUnchecked;
  /// Whether the current call may take device memory, and holds outputs there.
  bool isAsync;
  /// Whether `isReady` has failed in the current call.
  bool cannotBegin;
  /// Whether the driver has refused to run a kernel's blocks together.
  bool wasRefused;
  uint32_t launchCount;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CUDA_CUDASTREAM_H
