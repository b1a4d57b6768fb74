// A CUDA stream's life, and the moves of its state between host and device.

#include "cuda/CudaStream.h"
#include "platform/Freestanding.h"

namespace model_runtime {

CudaStream *CudaStream::create(Room room) {
  auto *stream = static_cast<CudaStream *>(Stream::create(
      room, sizeof(CudaStream) + portCount() * sizeof(DeviceSlot) +
                model.argumentCount * sizeof(abi::Tensor)));
  if (!stream)
    return nullptr;
  stream->deviceSlots = reinterpret_cast<DeviceSlot *>(stream + 1);
  stream->deviceArguments =
      reinterpret_cast<abi::Tensor *>(stream->deviceSlots + portCount());
  return stream;
}

void CudaStream::closeDevice() {
  if (!queue.device || cuda::isForked())
    return;
  if (queue.begin()) {
    queue.abandon();
    for (int64_t i = 0; i < portCount(); ++i) {
      deviceSlots[i].storage.current.release(queue);
      deviceSlots[i].storage.pending.release(queue);
    }
    deviceStatus.release(queue);
    arena.release(queue);
    heap.release(queue);
    queue.end();
  }
  queue.close();

  // If the context has failed, its memory goes when the context does.
  for (int64_t i = 0; i < portCount(); ++i)
    deviceSlots[i] = {};
  deviceStatus = {};
  arena = {};
  heap.destroy();
  heap = {};
}

void CudaStream::destroy() {
  closeDevice();
  heap.destroy();
  Stream::destroy();
}

void CudaStream::forgetMemory() {
  Stream::forgetMemory();
  heap = {};
  queue.forgetBeginning();
  cannotBegin = false;
}

rnnexport_status CudaStream::setDevice(int32_t ordinal) {
  if (ordinal < 0) {
    fail(RNNEXPORT_INVALID_ARGUMENT)
        << "the device is " << ordinal << ", expected 0 or more";
    return failure;
  }
  if (ordinal == device())
    return cuda::claimProcess(*this) ? RNNEXPORT_OK : failure;
  cuda::Queue fresh = {};
  if (!fetchState() || !fresh.open(*this, ordinal))
    return failure;
  closeDevice();
  queue = fresh;
  stateHome = StateHome::Host;
  return RNNEXPORT_OK;
}

bool CudaStream::fetchState() {
  if (stateHome != StateHome::Device)
    return true;
  if (!cuda::claimProcess(*this))
    return false;
  bool wasInUse = isInUse, succeeded = true;
  setInOrder(isInUse, true);
  for (int64_t i = 0; succeeded && i < model.stateCount; ++i) {
    int64_t bytes = slots()[i].span.bytes;
    void *memory = slots()[i].storage.pending.ensure(region, bytes);
    succeeded = memory ? queue.fetch(memory, deviceArguments[i].data, bytes)
                       : outOfMemory(bytes) != nullptr;
  }
  if (succeeded) {
    for (int64_t i = 0; i < model.stateCount; ++i)
      commitState(i, deviceArguments[i].shape);
    publishState();
    stateHome = StateHome::Both;
  }
  setInOrder(isInUse, wasInUse);
  return succeeded;
}

bool CudaStream::sendState() {
  if (stateHome != StateHome::Host)
    return true;
  bool hasCopied = false;
  for (int64_t i = 0; i < model.stateCount; ++i) {
    abi::Tensor &tensor = deviceArguments[i] = arguments()[i];
    if (model.arguments[i].isPosition)
      deviceSlots[i].position.current = Stream::position(i);
    if (tensor.data == model.arguments[i].initial) {
      tensor.data = queue.device->initialState(i);
      continue;
    }
    int64_t bytes = slots()[i].span.bytes;
    tensor.data = deviceSlots[i].storage.current.ensure(queue, bytes);
    if (!tensor.data || !queue.upload(tensor.data, arguments()[i].data, bytes))
      return false;
    hasCopied = true;
  }
  if (hasCopied && !queue.wait())
    return false;
  stateHome = StateHome::Both;
  return true;
}

void CudaStream::commitStateOnDevice(int64_t index, const int64_t *shape) {
  setInOrder(stateHome, StateHome::Device);
  deviceSlots[index].storage.commit();
  deviceSlots[index].position.commit();
  abi::Tensor &tensor = deviceArguments[index];
  tensor.data = deviceSlots[index].storage.current.data();
  copyBytes(tensor.shape, shape, sizeof(tensor.shape));
  copyBytes(arguments()[index].shape, shape, sizeof(tensor.shape));
  slots()[index].span = {tensor.data, byteSize(model.arguments[index], shape)};
}

void CudaStream::reset() {
  Stream::reset();
  stateHome = StateHome::Host;
}

rnnexport_status CudaStream::seed(uint64_t key) {
  if (model.generator == abi::kNoGenerator)
    return RNNEXPORT_OK;
  if (!fetchState() || Stream::seed(key) != RNNEXPORT_OK)
    return failure;
  stateHome = StateHome::Host;
  return RNNEXPORT_OK;
}

rnnexport_status CudaStream::getState(rnnexport_tensor *state) {
  return fetchState() ? Stream::getState(state) : failure;
}

rnnexport_status CudaStream::setState(const rnnexport_tensor *state) {
  rnnexport_status result = Stream::setState(state);
  if (result == RNNEXPORT_OK)
    stateHome = StateHome::Host;
  return result;
}

rnnexport_status CudaStream::copyStateTo(CudaStream &other) {
  if (!fetchState())
    return failure;
  if (device() != kNoDevice && other.setDevice(device()) != RNNEXPORT_OK) {
    fail(other.failure) << other.error();
    return failure;
  }
  return Stream::copyStateTo(other);
}

rnnexport_status CudaStream::saveState(void *buffer, size_t capacity) {
  return fetchState() ? Stream::saveState(buffer, capacity) : failure;
}

rnnexport_status CudaStream::restoreState(const void *buffer, size_t size) {
  rnnexport_status result = Stream::restoreState(buffer, size);
  if (result == RNNEXPORT_OK)
    stateHome = StateHome::Host;
  return result;
}

} // namespace model_runtime
