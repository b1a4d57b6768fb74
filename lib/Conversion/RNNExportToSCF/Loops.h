// The steps that simplify a loop until it maps one to one onto scf. Between
// them a loop may carry memrefs, which its verifier would refuse.

#ifndef RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_LOOPS_H
#define RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_LOOPS_H

#include "mlir/IR/PatternMatch.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// Replaces a loop that counts to a fixed bound with a `loop_for`. Returns
/// the loop that remains.
CarryingLoopOpInterface recognizeCountedLoop(RewriterBase &rewriter,
                                             WhileOp loop);

/// Replaces concatenated results with carried storage.
LoopForOp carryConcatenations(RewriterBase &rewriter, LoopForOp loop);

/// Gives spare capacity to each carried tensor that only appends to itself.
CarryingLoopOpInterface growGeometrically(RewriterBase &rewriter,
                                          CarryingLoopOpInterface loop);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_LOOPS_H
