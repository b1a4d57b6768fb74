// The patterns behind the `convert-rnnx-to-linalg` pass.

#ifndef RNNEXPORT_CONVERSION_RNNXTOLINALG_H
#define RNNEXPORT_CONVERSION_RNNXTOLINALG_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport {

/// Adds the patterns that simplify `rnnx` ops and fold what they do to weights.
/// Apply them first: a constant no longer folds once its user is lowered.
void populateRNNXSimplificationPatterns(RewritePatternSet &patterns);

/// Adds the patterns that lower `rnnx` ops, elementwise ops on tensors,
/// `tensor.splat` and `tensor.concat` to `linalg`, `tensor` and `scf`.
void populateRNNXToLinalgPatterns(RewritePatternSet &patterns);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_CONVERSION_RNNXTOLINALG_H
