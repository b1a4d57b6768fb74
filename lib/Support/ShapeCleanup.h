#ifndef RNNEXPORT_LIB_SUPPORT_SHAPECLEANUP_H
#define RNNEXPORT_LIB_SUPPORT_SHAPECLEANUP_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport {

/// Adds canonicalization, and the patterns that trace the size of a tensor back
/// to the arguments, through ops and loops.
void populateShapeCleanupPatterns(RewritePatternSet &patterns);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_SHAPECLEANUP_H
