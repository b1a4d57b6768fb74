// Rewrites of upstream ops as simpler ones. Those that return a bool tell
// whether they applied.

#ifndef RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_DECOMPOSE_DECOMPOSITIONS_H
#define RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_DECOMPOSE_DECOMPOSITIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport::upstream {

/// Leaves only `for`, `while` and `if` of scf.
bool decomposeControlFlow(RewriterBase &rewriter, Operation *op);

/// For the ops on whole tensors that are not loop nests.
bool decomposeTensorOp(RewriterBase &rewriter, Operation *op);

/// For the ops of arith and math that the back ends lack.
bool needsExpansion(Operation *op);
bool expandNumberOp(RewriterBase &rewriter, Operation *op);

/// Runs the body in `scf.for` loops, one element at a time.
void replaceWithLoops(RewriterBase &rewriter, linalg::LinalgOp op);

/// Copies all but the terminator, and returns what that hands on. In the body
/// of a linalg op, `position` stands for `linalg.index`.
SmallVector<Value> copyBlock(OpBuilder &builder, Block &block,
                             ValueRange arguments, ValueRange position = {});

} // namespace mlir::rnnexport::upstream

#endif // RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_DECOMPOSE_DECOMPOSITIONS_H
