// Rearranges constants as raw bytes: an APFloat per element is far too slow
// and too large for weights.

#ifndef RNNEXPORT_LIB_DIALECT_RNNX_IR_CONSTANTBYTES_H
#define RNNEXPORT_LIB_DIALECT_RNNX_IR_CONSTANTBYTES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::rnnx {

/// Where each element of a result lies in a row-major source, in elements.
struct StridedView {
  SmallVector<int64_t> sizes;
  SmallVector<int64_t> strides;
  int64_t offset = 0;

  static StridedView whole(ArrayRef<int64_t> shape);
};

/// The elements of `view`, as a constant of the static `type`.
DenseElementsAttr copyView(DenseIntOrFPElementsAttr source,
                           const StridedView &view, RankedTensorType type);

DenseElementsAttr concatenate(ArrayRef<DenseIntOrFPElementsAttr> pieces,
                              int64_t axis, RankedTensorType type);

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_DIALECT_RNNX_IR_CONSTANTBYTES_H
