// Rewrites that leave a program as it is, but show more of it to be causal.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport::stream {

/// Makes counted loops explicit, and so are the results that they append to.
void prepareLoops(func::FuncOp entry);

/// Takes a reduction in one pass where it would first need another over the
/// same dynamic axis, as a variance needs a mean.
void prepareSums(func::FuncOp entry);

/// Gives a table of positions its rows back where it was flattened to index
/// with, so that each row is a step.
void prepareIndices(func::FuncOp entry);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
