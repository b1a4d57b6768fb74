// The results that become arguments of the next call.

#ifndef RNNEXPORT_LIB_TRANSFORMS_BUFFERS_UPDATES_H
#define RNNEXPORT_LIB_TRANSFORMS_BUFFERS_UPDATES_H

#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Support/Bytes.h"

namespace mlir::rnnexport {

/// The position of the argument that a result of `function` updates, or -1.
inline int64_t updatedArgument(Operation *function, uint64_t result) {
  auto next =
      function->getAttrOfType<DenseI64ArrayAttr>(rnnabi::kNextArguments);
  return next ? next[result] : -1;
}

/// A small tensor is copied in less time than it takes to track its changes.
inline bool isWorthPatching(ShapedType type) {
  constexpr int64_t kLeastBytes = 8192;
  return rnnabi::fixedBytes(type.getShape(),
                            elementBytes(type.getElementType()))
             .value_or(kLeastBytes) >= kLeastBytes;
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TRANSFORMS_BUFFERS_UPDATES_H
