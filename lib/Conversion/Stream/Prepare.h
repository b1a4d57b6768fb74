// Rewrites that leave a program as it is, but show more of it to be causal.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport::stream {

/// Makes counted loops explicit, and so are the results that they append to.
void prepareLoops(func::FuncOp entry);

/// Takes a reduction in one pass where it would first need another over the
/// same dynamic axis, as a variance needs a mean.
void prepareSums(func::FuncOp entry);

/// Turns writes at a grid of positions into writes to slices, and gives a
/// flattened table of positions its rows back, so that each row is a step.
void prepareIndices(func::FuncOp entry);

/// Puts a copy of the body for each trip in place of a loop. False, with no
/// change, unless it has a few trips, always makes them, and only carries.
bool unroll(LoopForOp loop);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
