// Packs a contraction's weights, and builds products with them.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_PANELS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_PANELS_H

#include "Analysis/Contraction.h"
#include "Codegen/CPU/Products/PanelFormat.h"
#include "Dialect/Abi/IR/Abi.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

class Panels {
public:
  /// Adds the packed weights as a constant at the builder's insertion point.
  Panels(OpBuilder &builder, Contraction &contraction,
         rnnabi::TargetAttr target);

  /// Uninitialized room for the product with axes of `rows`, padded to whole
  /// panels.
  Value createOutput(ImplicitLocOpBuilder &builder,
                     ArrayRef<OpFoldResult> rows) const;

  /// Whether windows need not be copied out as rows.
  bool readsInPlace(Contraction &contraction) const;

  rnnabi::TargetAttr target() const { return format.target; }

  /// How many vector multiply-adds a row takes.
  int64_t vectorsOfWeights() const;

  /// The product with a matrix of rows, written to `out`.
  Value multiply(ImplicitLocOpBuilder &builder, Value rows, Value out) const;

private:
  /// Where the rows come from, if they stand for bytes.
  DequantizeOp levels;
  PanelFormat format;
  TypedValue<RankedTensorType> constant;
  bool skipsZeros, lacksBias;
  SmallVector<int64_t> unpaddedShape;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_PANELS_H
