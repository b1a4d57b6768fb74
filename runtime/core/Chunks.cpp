// What a method needs that takes a recording in chunks.

#include "core/Stream.h"
#include "platform/Freestanding.h"
#include "rnnexport/Runtime/Limits.h"

namespace model_runtime {

using abi::kNone;
using abi::Port;

[[gnu::hot]] bool isOneFrame(const Method &method,
                             const rnnexport_tensor *inputs, int64_t position) {
  if (!inputs || position < method.settled || position % method.frame != 0)
    return false;
  for (Size i = method.firstInput; i < method.inputEnd; ++i, ++inputs)
    if (const Port &port = model.arguments[i];
        port.timeAxis != kNone && inputs->shape[port.timeAxis] != port.steps)
      return false;
  return true;
}

/// Generated code takes sizes and offsets from a position, and trusts it.
bool Stream::checkPosition(const char *kind, const Port &port,
                           const void *data) {
  if (!model.hasChunks || !port.isPosition)
    return true;
  int64_t steps;
  copyBytes(&steps, data, sizeof(steps));
  if (steps >= 0 && steps <= abi::kMaxElements)
    return true;
  refuse(kind, port) << "is " << steps << ", which is no count of steps";
  return false;
}

/// Fills each of the `rows` of `to` with that row of `from`, again and again.
static void repeatRows(char *to, Size toBytes, const char *from, Size fromBytes,
                       Size rows) {
  Size longer = toBytes / rows, shorter = fromBytes / rows;
  for (Size row = 0; row < rows; ++row, to += longer, from += shorter)
    for (Size done = 0; done < longer; done += shorter)
      copyBytes(to + done, from, min(shorter, longer - done));
}

bool Stream::lengthenInputs(const Method &method) {
  if (!model.hasChunks || method.flush == kNone)
    return true;
  for (Size i = method.firstInput; i < method.inputEnd; ++i) {
    const Port &port = model.arguments[i];
    if (port.timeAxis == kNone)
      continue;
    abi::Tensor &input = arguments()[i];
    Span given = slots()[i].span;
    input.shape[port.timeAxis] += port.spare;
    input.data = nullptr;
    Size bytes = byteSize(port, input.shape);
    if (bytes < 0)
      return outOfMemory(bytes);
    if (given.bytes == 0)
      continue;
    // Zeros may be invalid, so the caller's values fill the new steps too.
    if (!(input.data = slots()[i].storage.current.ensure(region, bytes)))
      return outOfMemory(bytes);
    Size rows = 1;
    for (Size axis = 0; axis < port.timeAxis; ++axis)
      rows *= input.shape[axis];
    repeatRows(static_cast<char *>(input.data), bytes,
               static_cast<const char *>(given.data), given.bytes, rows);
  }
  return true;
}

void Stream::releaseInputs(const Method &method) {
  for (Size i = method.firstInput; i < method.inputEnd; ++i)
    if (model.arguments[i].timeAxis != kNone)
      slots()[i].storage.current.release(region);
}

void Stream::widenOutputs(const Method &method,
                          const rnnexport_tensor *inputs) {
  if (!model.hasChunks || method.flush == kNone)
    return;
  Size frames = 0;
  for (Size i = method.firstInput; i < method.inputEnd; ++i, ++inputs)
    if (const Port &port = model.arguments[i]; port.timeAxis != kNone)
      frames =
          max(frames, (Size(inputs->shape[port.timeAxis]) + port.steps - 1) /
                          port.steps);
  for (Size i = 0; i < method.outputCount(); ++i) {
    const Port &port = model.results[method.firstOutput + i];
    Size *shape = results()[method.firstOutput + i].shape;
    auto shareWith = [&](Size attendant) {
      Size index = model.methods[attendant].firstOutput + i;
      copyDynamicSizes(model.results[index], results()[index].shape, shape);
    };
    if (method.oneFrame != kNone)
      shareWith(method.oneFrame);
    Size steps;
    bool hasBound = port.timeAxis != kNone && port.steps >= 0 &&
                    port.shape[port.timeAxis] == abi::kDynamic &&
                    !__builtin_mul_overflow(frames, port.steps, &steps) &&
                    steps <= abi::kLayout.maxElements;
    if (hasBound)
      shape[port.timeAxis] = port.spare;
    shareWith(method.flush);
    if (hasBound)
      shape[port.timeAxis] += steps;
  }
}

} // namespace model_runtime
