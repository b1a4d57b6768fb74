// A call on a CUDA device: send the inputs, execute, fetch, commit.

#include "cuda/CudaStream.h"

#include "platform/Freestanding.h"
#include "platform/Processor.h"

namespace model_runtime {

using cuda::code;
using cuda::driver;

constexpr uint32_t kLaunchesPerStopCheck = 32;

/// Working out shapes seldom needs the device, so it begins on demand.
bool CudaStream::isReady() {
  if (!queue.hasBegun() && !cannotBegin)
    cannotBegin = !openDevice() || !queue.begin() || !clearStatus();
  return !cannotBegin;
}

bool CudaStream::clearStatus() {
  isUnchecked = false;
  return code.messageCount == 0 ||
         (deviceStatus.ensure(queue, sizeof(hostStatus)) &&
          queue.zero(deviceStatus.data(), sizeof(hostStatus)));
}

void *CudaStream::allocate(int64_t bytes) {
  return isReady() ? heap.allocate(queue, bytes) : nullptr;
}

void *CudaStream::allocateAt(int64_t offset, int64_t bytes) {
  if (!isReady())
    return nullptr;
  // A memory checker has to see where each buffer ends.
  if (queue.isExact)
    return allocate(bytes);
  void *memory = arena.ensure(queue, model.arenaBytes);
  return memory ? static_cast<char *>(memory) + offset : nullptr;
}

bool CudaStream::launch(const cuda::Launch &launch) {
  if (launch.blocks == 0)
    return true;
  if (!isReady() || (++launchCount % kLaunchesPerStopCheck == 0 && mustStop()))
    return false;
  isUnchecked = code.messageCount != 0;
  cuda::Launched outcome = queue.launch(launch);
  wasRefused = outcome == cuda::Launched::NotTogether;
  return outcome == cuda::Launched::Yes;
}

int64_t CudaStream::residentBlocks(int64_t kernel, int64_t threads,
                                   int64_t sharedBytes) {
  return isReady() ? queue.device->residentBlocks(kernel, threads, sharedBytes)
                   : 0;
}

bool CudaStream::read(void *host, const void *device, int64_t bytes) {
  if (isReady() && queue.download(host, device, bytes) && waitForChecks() &&
      queue.wait() && !mustStop())
    return true;
  // `host` is about to go out of scope.
  if (queue.hasBegun())
    queue.abandon();
  return false;
}

bool CudaStream::waitForChecks() {
  if (!isUnchecked)
    return true;
  isUnchecked = false;
  if (!queue.download(&hostStatus, deviceStatus.data(), sizeof(hostStatus)) ||
      !queue.wait())
    return false;
  if (hostStatus.check > 0 && hostStatus.check <= code.messageCount)
    fail(RNNEXPORT_CHECK_FAILED)
        .format(code.messages[hostStatus.check - 1], hostStatus.values);
  else if (hostStatus.check != 0 || hostStatus.stopped != 0)
    fail(RNNEXPORT_DEVICE_FAILED) << "a kernel stopped, and gave no reason";
  else
    return true;
  return false;
}

/// Finds where a caller's tensor is. A kernel that got the wrong kind of memory
/// would take the whole process's context down with it.
bool CudaStream::locate(const char *kind, const abi::Port &port,
                        const void *data, DeviceSlot &slot) {
  unsigned type = 0, isManaged = 0;
  int ordinal = 0;
  int attributes[] = {cuda::kPointerMemoryType, cuda::kPointerIsManaged,
                      cuda::kPointerOrdinal};
  void *values[] = {&type, &isManaged, &ordinal};
  cuda::Result result = driver.cuPointerGetAttributes(3, attributes, values,
                                                      cuda::addressOf(data));
  // The documentation allows these two for memory that the driver has not seen.
  if (result != cuda::kInvalidValue && result != cuda::kInvalidContext &&
      !cuda::check(*this, result, "find where a tensor is"))
    return false;
  slot.isOnDevice = isManaged ? isAsync : type == cuda::kDeviceMemoryType;
  if (slot.isOnDevice && !isAsync)
    refuse(kind, port) << "is in device memory, which only run_async takes";
  else if (slot.isOnDevice && !isManaged && ordinal != device())
    refuse(kind, port) << "is on CUDA device " << ordinal
                       << ", and the stream is on device " << device();
  else
    return true;
  return false;
}

void *CudaStream::resultMemory(const Method &called, int64_t index,
                               int64_t bytes) {
  if (bytes < 0)
    return outOfMemory(bytes);
  DeviceSlot &slot = deviceSlots[storageFor(index)];
  if (const rnnexport_tensor *output = callerBuffer(called, index, bytes)) {
    if (!bindOutput(called, index, *output, bytes) ||
        !locate("output", model.results[index], output->data, slot))
      return nullptr;
    if (slot.isOnDevice)
      return output->data;
  }
  return slot.storage.pending.ensure(queue, bytes);
}

bool CudaStream::bindFixedResults() {
  for (int64_t i = method->firstUpdate; i < method->outputEnd; ++i)
    if (int64_t bytes = model.results[i].bytes;
        bytes != abi::kDynamic &&
        !(results()[i].data = resultMemory(*method, i, bytes)))
      return false;
  return true;
}

bool CudaStream::bind(const Method &called, const rnnexport_tensor *inputs,
                      rnnexport_tensor *outputs) {
  method = &called;
  callerOutputs = outputs;
  return bindShapes(called, inputs) &&
         checkArray(outputs, called.outputCount(), "outputs") &&
         bindData(called, inputs, /*allowNull=*/false) && openDevice();
}

bool CudaStream::sendInputs() {
  for (int64_t i = method->firstInput; i < method->inputEnd; ++i) {
    const abi::Tensor &given = arguments()[i];
    abi::Tensor &sent = deviceArguments[i] = given;
    int64_t bytes = byteSize(model.arguments[i], given.shape);
    deviceSlots[i].isOnDevice = false;
    if (given.data && bytes != 0 &&
        !locate("input", model.arguments[i], given.data, deviceSlots[i]))
      return false;
    if (deviceSlots[i].isOnDevice)
      continue;
    if (!(sent.data = heap.allocate(queue, bytes)) ||
        !(given.data ? queue.upload(sent.data, given.data, bytes)
                     : queue.zero(sent.data, bytes)))
      return false;
  }
  return true;
}

/// The check runs in the caller's context, which it is free to change.
bool CudaStream::pauseForCheck(bool isLast) {
  if (!stopCheck || !queue.hasBegun())
    return false;
  queue.end();
  bool stops = wantsToStop(isLast);
  return !queue.resume() || stops;
}

bool CudaStream::attempt() {
  wasRefused = false;
  if (!clearStatus() || !sendInputs() || !bindFixedResults())
    return false;
  platform::FloatingPointMode modelMode(/*flushes=*/false);
  mode = &modelMode;
  bool succeeded = method->run(context(), deviceArguments, results()) == 0;
  mode = nullptr;
  return succeeded;
}

bool CudaStream::execute() {
  if (!sendState())
    return false;
  bool succeeded;
  // The device now admits fewer blocks, so the model takes its other form.
  while (!(succeeded = attempt()) && wasRefused) {
    queue.abandon();
    heap.clear(queue);
  }
  // A check that failed on the device came first, and may be the cause.
  if (!succeeded && failure == RNNEXPORT_CHECK_FAILED)
    waitForChecks();
  return succeeded && checkUpdates(*method);
}

bool CudaStream::followPosition(int64_t index) {
  DeviceSlot &slot = deviceSlots[index];
  if (method->fixedSteps == 0)
    return queue.download(&slot.position.pending, slot.storage.pending.data(),
                          sizeof(int64_t));
  slot.position.pending = slot.position.current + method->fixedSteps;
  return true;
}

/// Queues the downloads: outputs to the caller's buffers, and to the host's
/// pending storage whatever is still to be committed there.
bool CudaStream::fetchResults() {
  for (int64_t i = method->firstUpdate; i < method->outputEnd; ++i) {
    int64_t place = storageFor(i);
    int64_t bytes = byteSize(model.results[i], results()[i].shape);
    const rnnexport_tensor *output = callerBuffer(*method, i, bytes);
    bool isGiven = output || i < method->firstOutput;
    if (portOf(place).isPosition && !followPosition(place))
      return false;
    if (place < model.stateCount ||
        (isGiven ? deviceSlots[place].isOnDevice : isAsync))
      continue;
    void *to = output ? output->data
                      : slots()[place].storage.pending.ensure(region, bytes);
    if (!to)
      return outOfMemory(bytes);
    if (!queue.download(to, deviceSlots[place].storage.pending.data(), bytes))
      return false;
  }
  return true;
}

bool CudaStream::updateDeviceInputs() {
  for (int64_t i = method->firstUpdate; i < method->firstOutput; ++i) {
    int64_t target = storageFor(i);
    const DeviceSlot &slot = deviceSlots[target];
    if (slot.isOnDevice &&
        !queue.copy(arguments()[target].data, slot.storage.pending.data(),
                    slots()[target].span.bytes))
      return false;
  }
  return true;
}

/// Ends the work that `queue.begin` started.
bool CudaStream::finish(bool succeeded) {
  if (!queue.hasBegun())
    return false;
  succeeded = succeeded && queue.settle();
  if (!succeeded)
    queue.abandon();
  heap.clear(queue);
  queue.end();
  return succeeded;
}

void CudaStream::commit() {
  for (int64_t i = method->firstUpdate; i < method->firstOutput; ++i) {
    int64_t target = storageFor(i);
    if (target < model.stateCount)
      commitStateOnDevice(target, results()[i].shape);
    else if (!deviceSlots[target].isOnDevice)
      copyBytes(arguments()[target].data,
                slots()[target].storage.pending.data(),
                slots()[target].span.bytes);
  }
  describeOutputs(*method, callerOutputs);
  auto hold = [](auto &storage) {
    storage.commit();
    return storage.current.data();
  };
  for (int64_t i = 0; i < method->outputCount(); ++i) {
    int64_t place = storageFor(method->firstOutput + i);
    if (callerOutputs[i].capacity == 0)
      callerOutputs[i].data = isAsync ? hold(deviceSlots[place].storage)
                                      : hold(slots()[place].storage);
  }
}

rnnexport_status CudaStream::completeRun() {
  if (!finish(execute() && fetchResults() && waitForChecks() &&
              (isAsync ? queue.waitForCallerMemory() : queue.wait()) &&
              !pauseForCheck(/*isLast=*/true) && updateDeviceInputs()))
    return failure;
  commit();
  return RNNEXPORT_OK;
}

rnnexport_status CudaStream::run(const Method &called,
                                 const rnnexport_tensor *inputs,
                                 rnnexport_tensor *outputs) {
  isAsync = false;
  return bind(called, inputs, outputs) && queue.begin() ? completeRun()
                                                        : failure;
}

rnnexport_status CudaStream::runAsync(const Method &called,
                                      const rnnexport_tensor *inputs,
                                      rnnexport_tensor *outputs,
                                      void *cudaStream) {
  isAsync = true;
  return bind(called, inputs, outputs) &&
                 queue.beginOn(static_cast<cuda::StreamHandle>(cudaStream))
             ? completeRun()
             : failure;
}

rnnexport_status CudaStream::outputShapes(const Method &called,
                                          const rnnexport_tensor *inputs,
                                          rnnexport_tensor *outputs) {
  if (!bindShapes(called, inputs) ||
      !checkArray(outputs, called.outputCount(), "outputs"))
    return failure;
  bool succeeded =
      called.shapes(context(), arguments(), results()) == 0 && !cannotBegin;
  cannotBegin = false;
  if (queue.hasBegun())
    succeeded = finish(succeeded && waitForChecks());
  if (!succeeded)
    return failure;
  describeOutputs(called, outputs);
  return RNNEXPORT_OK;
}

/// Makes room in both buffers for a result of the shape that it now has.
bool CudaStream::reserveResult(int64_t index) {
  auto &storage = deviceSlots[storageFor(index)].storage;
  int64_t bytes = byteSize(model.results[index], results()[index].shape);
  return storage.current.ensure(queue, bytes) &&
         storage.pending.ensure(queue, bytes);
}

bool CudaStream::reserveResults(const rnnexport_tensor *inputs) {
  stateHome = StateHome::Host;
  widenOutputs(*method, inputs);
  for (int64_t i = method->firstUpdate; i < method->outputEnd; ++i)
    if (!reserveResult(i))
      return false;
  return allAttendantOutputs(
             *method, [&](int64_t index) { return reserveResult(index); }) &&
         sendState();
}

rnnexport_status CudaStream::reserve(const Method &called,
                                     const rnnexport_tensor *inputs) {
  isAsync = false;
  method = &called;
  callerOutputs = nullptr;
  // Growing a buffer loses the state in it, so the host must have a copy.
  if (!bindShapes(called, inputs) ||
      !bindData(called, inputs, /*allowNull=*/true) || !openDevice() ||
      !fetchState() || !queue.begin())
    return failure;
  bool succeeded = lengthenInputs(called) && execute() && waitForChecks() &&
                   queue.wait() && reserveResults(inputs);
  if (succeeded) {
    heap.clear(queue);
    succeeded = heap.reserve(queue);
  }
  succeeded = finish(succeeded);
  releaseInputs(called);
  return succeeded ? RNNEXPORT_OK : failure;
}

} // namespace model_runtime
