// Checks of the tensors that a caller passes.

#include "core/Stream.h"

namespace model_runtime {

using abi::kElementTypes;
using abi::Port;

[[gnu::hot]] void describe(rnnexport_tensor &tensor, const Port &port,
                           const Size *shape) {
  tensor.dtype = int32_t(port.dtype);
  tensor.rank = int32_t(port.rank);
  if constexpr (sizeof(port.shape) == sizeof(tensor.shape))
    __builtin_memcpy(tensor.shape, port.shape, sizeof(port.shape));
  else
    for (int axis = 0; axis < abi::kMaxRank; ++axis)
      tensor.shape[axis] = port.shape[axis];
  copyDynamicSizes(port, tensor.shape, shape);
}

[[gnu::hot]] bool Stream::checkArray(const rnnexport_tensor *array, Size count,
                                     const char *what) {
  if (array || count == 0)
    return true;
  refuseArray(what);
  return false;
}

[[gnu::hot]] bool Stream::checkShape(const char *kind, const Port &port,
                                     const rnnexport_tensor &tensor) {
  if (tensor.dtype != port.dtype || tensor.rank != int32_t(port.rank)) {
    refuseType(kind, port, tensor);
    return false;
  }
  for (Size axis = 0; axis < port.rank; ++axis) {
    if (port.shape[axis] == abi::kDynamic ||
        port.shape[axis] == tensor.shape[axis])
      continue;
    refuseSize(kind, port, tensor, axis);
    return false;
  }
  if (byteSize(port, tensor.shape) >= 0)
    return true;
  refuseShape(kind, port, tensor);
  return false;
}

[[gnu::hot]] bool Stream::checkMemory(const char *kind, const Port &port,
                                      const rnnexport_tensor &tensor,
                                      Size bytes) {
  Size alignment = kElementTypes[port.dtype].partBytes();
  if (bytes == 0 || (tensor.data && tensor.capacity >= size_t(bytes) &&
                     !(uintptr_t(tensor.data) & (alignment - 1))))
    return true;
  refuseMemory(kind, port, tensor, bytes);
  return false;
}

[[gnu::hot]] bool Stream::checkApart(const Method &method, const char *kind,
                                     const Port &port, Size slot) {
  Span span = slots()[slot].span;
  auto isApartFrom = [&](Size begin, Size end) {
    for (Size i = begin; i < end; ++i) {
      Span other = slots()[i].span;
      // This only shows the compiler a constant.
      if (i < model.stateCount && model.arguments[i].bytes != abi::kDynamic)
        other.bytes = model.arguments[i].bytes;
      if (other.overlaps(span) && i != slot) {
        refuseOverlap(kind, port, i);
        return false;
      }
    }
    return true;
  };
  // The updates are in the stream's own memory.
  return isApartFrom(0, model.stateCount) &&
         isApartFrom(method.firstInput, method.inputEnd) &&
         isApartFrom(model.argumentCount + method.firstOutput,
                     model.argumentCount + method.outputEnd);
}

/// An update takes the place of its argument, so it has to fit there.
[[gnu::hot]] bool Stream::checkUpdates(const Method &method) {
  for (Size i = method.firstUpdate; i < method.firstOutput; ++i) {
    const Port &update = model.results[i];
    const Port &port = model.arguments[update.partner];
    const Size *expected = update.partner < model.stateCount
                               ? port.shape
                               : arguments()[update.partner].shape;
    for (Size axis = 0; axis < port.rank; ++axis) {
      bool isCertain = port.shape[axis] != abi::kDynamic &&
                       port.shape[axis] == update.shape[axis];
      if (isCertain || expected[axis] == abi::kDynamic ||
          expected[axis] == results()[i].shape[axis])
        continue;
      refuseUpdate(i, expected);
      return false;
    }
  }
  return true;
}

} // namespace model_runtime
