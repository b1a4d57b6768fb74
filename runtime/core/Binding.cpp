// Ties the caller's tensors to a call's arguments and results.

#include "core/Stream.h"

namespace model_runtime {

using abi::Port;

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

bool Stream::bindData(const rnnexport_tensor *inputs, bool allowNull) {
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i, ++inputs) {
    int64_t bytes = byteSize(model.arguments[i], inputs->shape);
    void *data = inputs->data;
    if ((data || !allowNull) &&
        !checkMemory("input", model.arguments[i], *inputs, bytes))
      return false;
    arguments[i].data = data;
    slots[i].span = {data, data ? bytes : 0};
  }
  for (int64_t i = model.updateCount; i < model.resultCount; ++i)
    resultSlots[i].span = {};
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i)
    if (model.arguments[i].partner != abi::kNoPartner &&
        !checkApart("mutated input", model.arguments[i], slots[i]))
      return false;
  return true;
}

const rnnexport_tensor *Stream::callerBuffer(int64_t index,
                                             int64_t bytes) const {
  if (index < model.updateCount || !callerOutputs || bytes == 0)
    return nullptr;
  const rnnexport_tensor *output = &callerOutputs[index - model.updateCount];
  return output->capacity != 0 ? output : nullptr;
}

bool Stream::bindOutput(int64_t index, const rnnexport_tensor &output,
                        int64_t bytes) {
  resultSlots[index].span = {output.data, bytes};
  return checkMemory("output", model.results[index], output, bytes) &&
         checkApart("output", model.results[index], resultSlots[index]);
}

void Stream::describeOutputs(rnnexport_tensor *outputs) const {
  for (int64_t i = model.updateCount; i < model.resultCount; ++i)
    describe(*outputs++, model.results[i], results[i].shape);
}

/// An update takes the place of its argument, so it has to fit there.
bool Stream::checkUpdates() {
  bool succeeded = true;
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

} // namespace model_runtime
