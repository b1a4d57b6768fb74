// A stream's life, and a call: bind the inputs, execute, commit.

#include "Stream.h"

#include "Libc.h"
#include "Processor.h"
#include "ThreadPool.h"

namespace model_runtime {

using abi::Port;

static int64_t inputCount() { return model.argumentCount - model.stateCount; }
static int64_t outputCount() { return model.resultCount - model.updateCount; }

Stream *Stream::create() {
  int64_t ports = model.argumentCount + model.resultCount;
  size_t bytes = sizeof(Stream) + ports * (sizeof(abi::Tensor) + sizeof(Slot)) +
                 model.stateCount * sizeof(rnnexport_tensor);
  void *memory = allocateFromSystem(int64_t(bytes));
  if (!memory)
    return nullptr;
  auto *stream = static_cast<Stream *>(__builtin_memset(memory, 0, bytes));
  stream->arguments = reinterpret_cast<abi::Tensor *>(stream + 1);
  stream->results = stream->arguments + model.argumentCount;
  stream->slots = reinterpret_cast<Slot *>(stream->arguments + ports);
  stream->resultSlots = stream->slots + model.argumentCount;
  stream->stateViews =
      reinterpret_cast<rnnexport_tensor *>(stream->slots + ports);
  stream->reset();
  return stream;
}

void Stream::destroy() {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i) {
    slots[i].storage.current.release();
    slots[i].storage.pending.release();
  }
  arena.release();
  free(this);
}

void *Stream::outOfMemory(int64_t bytes) {
  if (bytes < 0)
    fail(RNNEXPORT_OUT_OF_MEMORY) << "the size of a tensor overflows";
  else
    fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot allocate " << bytes << " bytes";
  return nullptr;
}

void *Stream::allocate(int64_t bytes) {
  void *block = arena.allocate(bytes);
  return block ? block : outOfMemory(bytes);
}

void *Stream::resultMemory(int64_t index, int64_t bytes) {
  if (bytes < 0)
    return outOfMemory(bytes);
  const Port &port = model.results[index];
  Slot &slot = resultSlots[index];
  bool isUpdate = index < model.updateCount;
  if (!isUpdate && callerOutputs) {
    rnnexport_tensor &output = callerOutputs[index - model.updateCount];
    if (output.capacity != 0 && bytes != 0) {
      slot.span = {output.data, bytes};
      if (!checkMemory("output", port, output, bytes) ||
          !checkApart("output", port, slot))
        return nullptr;
      return output.data;
    }
  }
  Slot &owner = isUpdate ? slots[port.partner] : slot;
  void *memory = owner.storage.pending.ensure(bytes);
  return memory ? memory : outOfMemory(bytes);
}

void Stream::parallel(abi::Task task, void *closure, int64_t maxParts) {
  int64_t parts = min(maxParts, threads);
  if (parts > 1 && poolUse == PoolUse::Untried)
    poolUse = pool::tryAcquire() ? PoolUse::Held : PoolUse::Busy;
  if (parts > 1 && poolUse == PoolUse::Held)
    pool::run(task, closure, parts);
  else
    task(closure, 0, 1);
}

bool Stream::bindShapes(const rnnexport_tensor *inputs) {
  if (!checkArray(inputs, inputCount(), "inputs"))
    return false;
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i, ++inputs) {
    if (!checkShape("input", model.arguments[i], *inputs))
      return false;
    __builtin_memcpy(arguments[i].shape, inputs->shape, sizeof(inputs->shape));
  }
  return true;
}

bool Stream::bindData(const rnnexport_tensor *inputs, bool nullMeansZeros) {
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i, ++inputs) {
    int64_t bytes = byteSize(model.arguments[i], inputs->shape);
    void *data = inputs->data;
    if (!data && nullMeansZeros) {
      if (!(data = allocate(bytes)))
        return false;
      __builtin_memset(data, 0, bytes);
    } else if (!checkMemory("input", model.arguments[i], *inputs, bytes)) {
      return false;
    }
    arguments[i].data = data;
    slots[i].span = {data, bytes};
  }
  for (int64_t i = model.updateCount; i < model.resultCount; ++i)
    resultSlots[i].span = {};
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i)
    if (model.arguments[i].partner != abi::kNoPartner &&
        !checkApart("mutated input", model.arguments[i], slots[i]))
      return false;
  return true;
}

bool Stream::execute(rnnexport_tensor *outputs) {
  callerOutputs = outputs;
  bool succeeded;
  {
    FloatingPointMode mode;
    succeeded = rnnexport_model_run(context(), arguments, results) == 0;
  }
  if (poolUse == PoolUse::Held)
    pool::release();
  poolUse = PoolUse::Untried;

  // An update takes the place of its argument, so it has to fit there.
  for (int64_t i = 0; succeeded && i < model.updateCount; ++i) {
    int64_t target = model.results[i].partner;
    const Port &port = model.arguments[target];
    bool isState = target < model.stateCount;
    const int64_t *expected = isState ? port.shape : arguments[target].shape;
    for (int64_t axis = 0; succeeded && axis < port.rank; ++axis)
      succeeded = expected[axis] == abi::kDynamic ||
                  expected[axis] == results[i].shape[axis];
    if (succeeded)
      continue;
    fail(RNNEXPORT_CHECK_FAILED)
        << "the new value of '" << port.name << "' has shape ";
    message.shape(results[i].shape, port.rank) << ", expected ";
    message.shape(expected, port.rank, /*hasDynamic=*/true);
  }
  return succeeded;
}

void Stream::commit(rnnexport_tensor *outputs) {
  for (int64_t i = 0; i < model.updateCount; ++i) {
    int64_t target = model.results[i].partner;
    if (target < model.stateCount)
      commitState(target, results[i].shape);
    else
      copyBytes(arguments[target].data, slots[target].storage.pending.data(),
                slots[target].span.bytes);
  }
  for (int64_t i = model.updateCount; i < model.resultCount; ++i, ++outputs) {
    describe(*outputs, model.results[i], results[i].shape);
    if (outputs->capacity != 0)
      continue;
    resultSlots[i].storage.commit();
    outputs->data = resultSlots[i].storage.current.data();
  }
}

rnnexport_status Stream::outputShapes(const rnnexport_tensor *inputs,
                                      rnnexport_tensor *outputs) {
  if (!bindShapes(inputs) || !checkArray(outputs, outputCount(), "outputs"))
    return failure;
  bool succeeded = rnnexport_model_shapes(context(), arguments, results) == 0;
  arena.clear();
  if (!succeeded)
    return failure;
  for (int64_t i = model.updateCount; i < model.resultCount; ++i)
    describe(*outputs++, model.results[i], results[i].shape);
  return RNNEXPORT_OK;
}

rnnexport_status Stream::run(const rnnexport_tensor *inputs,
                             rnnexport_tensor *outputs) {
  bool succeeded =
      bindShapes(inputs) && checkArray(outputs, outputCount(), "outputs") &&
      bindData(inputs, /*nullMeansZeros=*/false) && execute(outputs);
  arena.clear();
  if (!succeeded)
    return failure;
  commit(outputs);
  return RNNEXPORT_OK;
}

/// A trial run has grown the pending buffers. Their twins must follow.
bool Stream::reserveResults() {
  for (int64_t i = 0; i < model.resultCount; ++i) {
    int64_t target = model.results[i].partner;
    Slot &slot = i < model.updateCount ? slots[target] : resultSlots[i];
    Buffer &current = slot.storage.current;
    bool holdsState = i < model.updateCount && target < model.stateCount &&
                      arguments[target].data == current.data();
    int64_t bytes = byteSize(model.results[i], results[i].shape);
    if (!current.ensure(bytes, holdsState ? slot.span.bytes : 0))
      return outOfMemory(bytes);
    if (holdsState)
      slot.span.data = arguments[target].data = current.data();
    current.touch();
    slot.storage.pending.touch();
  }
  return true;
}

rnnexport_status Stream::reserve(const rnnexport_tensor *inputs) {
  bool succeeded = bindShapes(inputs) &&
                   bindData(inputs, /*nullMeansZeros=*/true) &&
                   execute(nullptr) && reserveResults();
  arena.clear();
  if (!succeeded)
    return failure;
  if (arena.reserve())
    return RNNEXPORT_OK;
  fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot reserve the working memory";
  return failure;
}

} // namespace model_runtime
