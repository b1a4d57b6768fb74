// Turns the rows of a product into integers.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_INTEGERROWS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_INTEGERROWS_H

#include "Codegen/CPU/Products/PanelFormat.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// The operands `rows` and `row_scales` of a product.
struct IntegerRows {
  Value levels, scales;
};

/// The dequantize of bytes, with one scale, that each element of `tensor` comes
/// from, but for zeros. Null if there is none.
DequantizeOp findSourceOfLevels(Value tensor);

/// The integers that `rows` stand for. They may have any rank.
IntegerRows recoverLevels(ImplicitLocOpBuilder &builder,
                          const PanelFormat &format, Value rows,
                          DequantizeOp source);

/// Rounds each row of a matrix with a scale of its own, which is NaN for a row
/// with a NaN.
IntegerRows roundRows(ImplicitLocOpBuilder &builder, const PanelFormat &format,
                      Value rows);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_INTEGERROWS_H
