#ifndef RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H
#define RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H

#include "mlir/IR/Operation.h"

namespace mlir::rnnexport {

/// Replaces an elementwise op that takes tensors, and gives one, with a
/// `linalg.generic`. Returns its copy on scalars, in the body.
Operation *moveIntoGeneric(Operation *op);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_ELEMENTWISE_H
