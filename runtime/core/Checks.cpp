// Checks of the tensors that a caller passes.

#include "core/Stream.h"
#include "rnnexport/Runtime/Limits.h"

namespace model_runtime {

using abi::kElementTypes;
using abi::Port;

int64_t byteSize(const Port &port, const int64_t *shape) {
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

void describe(rnnexport_tensor &tensor, const Port &port,
              const int64_t *shape) {
  tensor.dtype = int32_t(port.dtype);
  tensor.rank = int32_t(port.rank);
  for (int64_t axis = 0; axis < abi::kMaxRank; ++axis)
    tensor.shape[axis] = axis < port.rank ? shape[axis] : 0;
}

Message &Stream::refuse(const char *kind, const Port &port) {
  return fail(RNNEXPORT_INVALID_ARGUMENT) << kind << " '" << port.name << "' ";
}

bool Stream::checkArray(const rnnexport_tensor *array, int64_t count,
                        const char *what) {
  if (array || count == 0)
    return true;
  fail(RNNEXPORT_INVALID_ARGUMENT) << "the array of " << what << " is null";
  return false;
}

bool Stream::checkShape(const char *kind, const Port &port,
                        const rnnexport_tensor &tensor) {
  if (tensor.dtype != port.dtype) {
    bool isKnown = tensor.dtype >= 0 && tensor.dtype <= RNNEXPORT_FLOAT64;
    refuse(kind, port) << "has dtype "
                       << (isKnown ? kElementTypes[tensor.dtype].name
                                   : "unknown")
                       << ", expected " << kElementTypes[port.dtype].name;
    return false;
  }
  if (tensor.rank != port.rank) {
    refuse(kind, port) << "has rank " << tensor.rank << ", expected rank "
                       << port.rank << " with shape ";
    message.shape(port.shape, port.rank, /*hasDynamic=*/true);
    return false;
  }
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    if (port.shape[axis] == abi::kDynamic ||
        port.shape[axis] == tensor.shape[axis])
      continue;
    refuse(kind, port) << "has size " << tensor.shape[axis] << " on axis "
                       << axis << ", expected " << port.shape[axis]
                       << " (its shape is ";
    message.shape(tensor.shape, port.rank) << ", expected ";
    message.shape(port.shape, port.rank, /*hasDynamic=*/true) << ")";
    return false;
  }
  if (byteSize(port, tensor.shape) < 0) {
    refuse(kind, port) << "has shape ";
    message.shape(tensor.shape, port.rank)
        << ", which is negative or overflows the limit on sizes";
    return false;
  }
  return true;
}

bool Stream::checkMemory(const char *kind, const Port &port,
                         const rnnexport_tensor &tensor, int64_t bytes) {
  int64_t alignment = kElementTypes[port.dtype].bytes;
  if (bytes == 0)
    return true;
  if (!tensor.data)
    refuse(kind, port) << "has null data";
  else if (tensor.capacity < uint64_t(bytes))
    refuse(kind, port) << "has a capacity of " << int64_t(tensor.capacity)
                       << " bytes, expected at least " << bytes;
  else if (uintptr_t(tensor.data) & (alignment - 1))
    refuse(kind, port) << "is not aligned to " << alignment << " bytes";
  else
    return true;
  return false;
}

bool Stream::checkApart(const char *kind, const Port &port, const Slot &slot) {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i) {
    if (&slots[i] == &slot || !slots[i].span.overlaps(slot.span))
      continue;
    refuse(kind, port) << "overlaps ";
    if (i < model.argumentCount)
      message << (i < model.stateCount ? "state '" : "input '")
              << model.arguments[i].name << "'";
    else
      message << "output '" << model.results[i - model.argumentCount].name
              << "'";
    return false;
  }
  return true;
}

} // namespace model_runtime
