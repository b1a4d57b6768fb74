// Checks of the tensors that a caller passes.

#include "core/Stream.h"
#include "rnnexport/Runtime/Limits.h"

namespace model_runtime {

using abi::kElementTypes;
using abi::Port;

[[gnu::hot]] int64_t byteSize(const Port &port, const int64_t *shape) {
  if (port.bytes != abi::kDynamic)
    return port.bytes;
  // Sizes of 0 are left out, since strides must not overflow either.
  int64_t count = 1;
  bool isEmpty = false;
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    if (shape[axis] == 0)
      isEmpty = true;
    else if (shape[axis] < 0 ||
             __builtin_mul_overflow(count, shape[axis], &count))
      return -1;
  }
  if (count > (isEmpty ? abi::kMaxIfEmpty : abi::kMaxElements))
    return -1;
  return isEmpty ? 0 : count * kElementTypes[port.dtype].bytes;
}

[[gnu::hot]] void copyDynamicSizes(const Port &port, int64_t *to,
                                   const int64_t *from) {
  for (int64_t axis = 0; axis < port.rank; ++axis)
    if (port.shape[axis] == abi::kDynamic)
      to[axis] = from[axis];
}

[[gnu::hot]] void describe(rnnexport_tensor &tensor, const Port &port,
                           const int64_t *shape) {
  tensor.dtype = int32_t(port.dtype);
  tensor.rank = int32_t(port.rank);
  __builtin_memcpy(tensor.shape, port.shape, sizeof(tensor.shape));
  copyDynamicSizes(port, tensor.shape, shape);
}

[[gnu::hot]] bool Stream::checkArray(const rnnexport_tensor *array,
                                     int64_t count, const char *what) {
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
  for (int64_t axis = 0; axis < port.rank; ++axis) {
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
                                      int64_t bytes) {
  int64_t alignment = kElementTypes[port.dtype].partBytes();
  if (bytes == 0 || (tensor.data && tensor.capacity >= uint64_t(bytes) &&
                     !(uintptr_t(tensor.data) & (alignment - 1))))
    return true;
  refuseMemory(kind, port, tensor, bytes);
  return false;
}

[[gnu::hot]] bool Stream::checkApart(const Method &method, const char *kind,
                                     const Port &port, int64_t slot) {
  Span span = slots()[slot].span;
  auto isApartFrom = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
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
  for (int64_t i = method.firstUpdate; i < method.firstOutput; ++i) {
    const Port &update = model.results[i];
    const Port &port = model.arguments[update.partner];
    const int64_t *expected = update.partner < model.stateCount
                                  ? port.shape
                                  : arguments()[update.partner].shape;
    for (int64_t axis = 0; axis < port.rank; ++axis) {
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
