// What the passes on the bodies of loops share.

#ifndef RNNEXPORT_LIB_TRANSFORMS_LOOPS_CELLS_H
#define RNNEXPORT_LIB_TRANSFORMS_LOOPS_CELLS_H

#include "Analysis/Ranges.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::rnnexport {

/// Whether the op is of arith or math, and has one result.
bool isElementwise(Operation *op);

/// Whether a value is in a loop, or is a few rows as in a model of one step.
bool belongsToStep(Value tensor);

/// The axis along which a loop's trips take each step of `sequence` once,
/// forward or backward, if the slice takes all of the other axes.
std::optional<int64_t> axisOfAllSteps(Ranges &ranges, LoopForOp loop,
                                      OffsetSizeAndStrideOpInterface slice,
                                      Value sequence);

/// The constant matrix of a product, and its bias.
struct ConstantMatrix {
  /// Sees through the widening of weights of 16 bits.
  static std::optional<ConstantMatrix> of(rnnx::MatmulOp op);

  int64_t columns() const { return values.getType().getDimSize(columnAxis); }
  /// A product like `op`, of other operands. `bias` may be null.
  Value multiply(OpBuilder &builder, Value rows, DenseElementsAttr weights,
                 DenseElementsAttr bias);

  rnnx::MatmulOp op;
  DenseIntOrFPElementsAttr values, bias;
  DequantizeOp widening;
  int64_t columnAxis = 0;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TRANSFORMS_LOOPS_CELLS_H
