// The messages of the checks that a call can fail.

#include "core/Stream.h"

namespace model_runtime {

using abi::kElementTypes;
using abi::Port;

Message &Stream::refuse(const char *kind, const Port &port) {
  return fail(RNNEXPORT_INVALID_ARGUMENT) << kind << " '" << port.name << "' ";
}

void Stream::refuseArray(const char *what) {
  fail(RNNEXPORT_INVALID_ARGUMENT) << "the array of " << what << " is null";
}

void Stream::refuseType(const char *kind, const Port &port,
                        const rnnexport_tensor &tensor) {
  if (tensor.dtype != port.dtype) {
    bool isKnown = tensor.dtype >= 0 && tensor.dtype <= RNNEXPORT_COMPLEX128;
    refuse(kind, port) << "has dtype "
                       << (isKnown ? kElementTypes[tensor.dtype].name
                                   : "unknown")
                       << ", expected " << kElementTypes[port.dtype].name;
    return;
  }
  refuse(kind, port) << "has rank " << tensor.rank << ", expected rank "
                     << port.rank << " with shape ";
  message.shape(port.shape, port.rank, /*hasDynamic=*/true);
}

void Stream::refuseSize(const char *kind, const Port &port,
                        const rnnexport_tensor &tensor, Size axis) {
  refuse(kind, port) << "has size " << tensor.shape[axis] << " on axis " << axis
                     << ", expected " << port.shape[axis] << " (its shape is ";
  message.shape(tensor.shape, port.rank) << ", expected ";
  message.shape(port.shape, port.rank, /*hasDynamic=*/true) << ")";
}

void Stream::refuseShape(const char *kind, const Port &port,
                         const rnnexport_tensor &tensor) {
  refuse(kind, port) << "has shape ";
  message.shape(tensor.shape, port.rank)
      << ", which is negative or overflows the limit on sizes";
}

void Stream::refuseMemory(const char *kind, const Port &port,
                          const rnnexport_tensor &tensor, Size bytes) {
  if (!tensor.data)
    refuse(kind, port) << "has null data";
  else if (tensor.capacity < size_t(bytes))
    refuse(kind, port) << "has a capacity of " << int64_t(tensor.capacity)
                       << " bytes, expected at least " << bytes;
  else
    refuse(kind, port) << "is not aligned to "
                       << kElementTypes[port.dtype].partBytes() << " bytes";
}

void Stream::refuseOverlap(const char *kind, const Port &port, Size other) {
  refuse(kind, port) << "overlaps ";
  if (other < model.argumentCount)
    message << (other < model.stateCount ? "state '" : "input '")
            << model.arguments[other].name << "'";
  else
    message << "output '" << model.results[other - model.argumentCount].name
            << "'";
}

void Stream::refuseUpdate(Size index, const Size *expected) {
  const Port &port = model.arguments[model.results[index].partner];
  fail(RNNEXPORT_CHECK_FAILED)
      << "the new value of '" << port.name << "' has shape ";
  message.shape(results()[index].shape, port.rank) << ", expected ";
  message.shape(expected, port.rank, /*hasDynamic=*/true);
}

} // namespace model_runtime
