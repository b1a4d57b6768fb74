// Runs patterns that only improve a program.

#ifndef RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H
#define RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {

/// Applies the patterns until none matches. If they never settle, some undo
/// each other: the program is still right, so that is only a warning.
inline void simplifyGreedily(Operation *root,
                             const FrozenRewritePatternSet &patterns) {
  // The driver's own limit is on its sweeps, and one sweep may never end.
  constexpr int64_t kMostRewritesPerOp = 100, kSpareRewrites = 10000;
  int64_t limit = kSpareRewrites;
  root->walk([&](Operation *) { limit += kMostRewritesPerOp; });
  if (failed(applyPatternsGreedily(
          root, patterns, GreedyRewriteConfig().setMaxNumRewrites(limit))))
    emitWarning(root->getLoc(), "simplification did not converge");
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_SIMPLIFY_H
