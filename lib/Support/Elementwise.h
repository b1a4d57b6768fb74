#ifndef RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H
#define RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H

#include "mlir/IR/Operation.h"

namespace mlir::rnnexport {

/// Replaces an elementwise op that takes tensors, and gives one, with a
/// `linalg.generic`. Returns its copy on scalars, in the body.
Operation *moveIntoGeneric(Operation *op);

/// Upstream folds `x ^ x`, `x == x` and `(x - y) - x` to a constant of the
/// result's type, which is invalid if that has a dynamic size. These are the
/// ops under `root` that it could do so to.
SmallVector<Operation *> findUnsafeToFold(Operation *root);

/// Hides an operand of each such op while `simplify` runs.
LogicalResult avoidingUnsafeFolds(Operation *root,
                                  function_ref<LogicalResult()> simplify);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H
