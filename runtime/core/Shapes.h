// The sizes of a port's tensors. A caller's have 64 bits, and the runtime's are
// as wide as a pointer.

#ifndef RNNEXPORT_RUNTIME_CORE_SHAPES_H
#define RNNEXPORT_RUNTIME_CORE_SHAPES_H

#include "rnnexport/Runtime/ModelDescriptor.h"

namespace model_runtime {

using abi::Size;

/// The size of a tensor of the port's type and rank, or -1 if it has none.
template <typename Number>
[[gnu::hot]] Size byteSize(const abi::Port &port, const Number *shape) {
  if (port.bytes != abi::kDynamic)
    return port.bytes;
  // Sizes of 0 are left out, since strides must not overflow either.
  Size count = 1;
  bool isEmpty = false;
  for (Size axis = 0; axis < port.rank; ++axis) {
    auto size = Size(shape[axis]);
    if (shape[axis] == 0)
      isEmpty = true;
    else if (size != shape[axis] || size < 0 ||
             __builtin_mul_overflow(count, size, &count))
      return -1;
  }
  if (isEmpty)
    return count > Size{abi::kLayout.maxIfEmpty} ? -1 : 0;
  Size width = abi::kElementTypes[port.dtype].bytes;
  if (count > Size{abi::kLayout.maxElements} ||
      count > Size{abi::kLayout.maxBytes} / width)
    return -1;
  return count * width;
}

/// Copies the sizes that the port leaves open.
template <typename To, typename From>
[[gnu::hot]] void copyDynamicSizes(const abi::Port &port, To *to,
                                   const From *from) {
  for (Size axis = 0; axis < port.rank; ++axis)
    if (port.shape[axis] == abi::kDynamic)
      to[axis] = To(from[axis]);
}

/// Fills in `tensor` but for its data and capacity.
void describe(rnnexport_tensor &tensor, const abi::Port &port,
              const Size *shape);

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_SHAPES_H
