// The passes that lower our dialects to upstream ones.

#ifndef RNNEXPORT_CONVERSION_PASSES_H
#define RNNEXPORT_CONVERSION_PASSES_H

#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Conversion/Passes.h.inc"

/// Adds the patterns of `--convert-rnnexport-to-scf`, for a greedy driver. A
/// top-down traversal preallocates more of the results of nested loops.
void populateRNNExportToSCFPatterns(RewritePatternSet &patterns,
                                    bool keepAsserts = false);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_CONVERSION_PASSES_H
