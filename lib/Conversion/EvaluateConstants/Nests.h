// Runs a linalg op, a strip of one of its loops at a time.

#ifndef RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_NESTS_H
#define RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_NESTS_H

#include "Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport::constants {

/// Updates the outputs among `operands`. `outside` has what the body captures.
LogicalResult runNest(linalg::LinalgOp op, MutableArrayRef<Array> operands,
                      const Bindings &outside, Budget &work);

} // namespace mlir::rnnexport::constants

#endif // RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_NESTS_H
