// What the scalar ops of arith and math compute.

#ifndef RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_STRIPS_H
#define RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_STRIPS_H

#include "Arrays.h"

#include "mlir/IR/Operation.h"

namespace mlir::rnnexport::constants {

/// Applies `op` at each position of strips as long as `results`, which are left
/// for `fitToType`. Fails if the op is unknown, or if a result is undefined.
LogicalResult computeStrip(Operation *op, ArrayRef<const Number *> operands,
                           MutableArrayRef<Number> results);

} // namespace mlir::rnnexport::constants

#endif // RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_STRIPS_H
