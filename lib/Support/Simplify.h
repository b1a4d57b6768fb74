// Runs patterns that only improve a program.

#ifndef RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H
#define RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {

/// Applies the patterns until none matches. If they never settle, some undo
/// each other: the program is still right, so that is only a warning.
inline void simplifyGreedily(Operation *root,
                             const FrozenRewritePatternSet &patterns) {
  if (failed(applyPatternsGreedily(root, patterns)))
    emitWarning(root->getLoc(), "simplification did not converge");
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H
