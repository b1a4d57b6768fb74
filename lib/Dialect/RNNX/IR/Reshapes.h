#ifndef RNNEXPORT_LIB_DIALECT_RNNX_IR_RESHAPES_H
#define RNNEXPORT_LIB_DIALECT_RNNX_IR_RESHAPES_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnx {

/// Reshapes the static axes. The dynamic axes of `shape` are those of the
/// tensor, in the same order.
Value reshapeAround(ImplicitLocOpBuilder &b, Value tensor,
                    ArrayRef<int64_t> shape);

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_DIALECT_RNNX_IR_RESHAPES_H
