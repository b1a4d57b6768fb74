// The passes that rewrite a program within the rnnexport dialect.

#ifndef RNNEXPORT_DIALECT_RNNEXPORT_TRANSFORMS_PASSES_H
#define RNNEXPORT_DIALECT_RNNEXPORT_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"

/// Adds the pattern of `--rnnexport-decompose-rnn`.
void populateDecomposeRNNPatterns(RewritePatternSet &patterns);

/// Adds the pattern of `--rnnexport-expand-cells`.
void populateExpandCellsPatterns(RewritePatternSet &patterns);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_DIALECT_RNNEXPORT_TRANSFORMS_PASSES_H
