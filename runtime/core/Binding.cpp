// Ties the caller's tensors to a call's arguments and results.

#include "core/Stream.h"

namespace model_runtime {

[[gnu::hot]] bool Stream::bindShapes(const Method &method,
                                     const rnnexport_tensor *inputs) {
  if (!checkArray(inputs, method.inputCount(), "inputs"))
    return false;
  for (Size i = method.firstInput; i < method.inputEnd; ++i, ++inputs) {
    if (!checkShape("input", model.arguments[i], *inputs))
      return false;
    copyDynamicSizes(model.arguments[i], arguments()[i].shape, inputs->shape);
  }
  return true;
}

[[gnu::hot]] bool Stream::bindData(const Method &method,
                                   const rnnexport_tensor *inputs,
                                   bool allowNull) {
  for (Size i = method.firstInput; i < method.inputEnd; ++i, ++inputs) {
    Size bytes = byteSize(model.arguments[i], inputs->shape);
    void *data = inputs->data;
    if ((data || !allowNull) &&
        !checkMemory("input", model.arguments[i], *inputs, bytes))
      return false;
    arguments()[i].data = data;
    slots()[i].span = {data, data ? bytes : 0};
  }
  for (Size i = method.firstOutput; i < method.outputEnd; ++i)
    resultSlots()[i].span = {};
  for (Size i = method.firstInput; i < method.inputEnd; ++i)
    if (model.arguments[i].partner != abi::kNoPartner &&
        !checkApart(method, "mutated input", model.arguments[i], i))
      return false;
  return true;
}

[[gnu::hot]] const rnnexport_tensor *
Stream::callerBuffer(const Method &method, Size index, Size bytes) const {
  if (index < method.firstOutput || !callerOutputs || bytes == 0)
    return nullptr;
  const rnnexport_tensor *output = &callerOutputs[index - method.firstOutput];
  return output->capacity != 0 ? output : nullptr;
}

[[gnu::hot]] bool Stream::bindOutput(const Method &method, Size index,
                                     const rnnexport_tensor &output,
                                     Size bytes) {
  if (!checkMemory("output", model.results[index], output, bytes))
    return false;
  resultSlots()[index].span = {output.data, bytes};
  return checkApart(method, "output", model.results[index],
                    model.argumentCount + index);
}

[[gnu::hot]] void Stream::describeOutputs(const Method &method,
                                          rnnexport_tensor *outputs) const {
  for (Size i = method.firstOutput; i < method.outputEnd; ++i)
    describe(*outputs++, model.results[i], results()[i].shape);
}

} // namespace model_runtime
