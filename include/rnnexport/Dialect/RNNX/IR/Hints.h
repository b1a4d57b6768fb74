// Attributes that pass knowledge on to code generation. Dropping one is safe.

#ifndef RNNEXPORT_DIALECT_RNNX_IR_HINTS_H
#define RNNEXPORT_DIALECT_RNNX_IR_HINTS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rnnx {

/// Marks the product with a cell's hidden state, and then the `dequantize` of
/// its weights. A state has no outliers, so it bears coarser rounding than an
/// input does.
inline constexpr llvm::StringLiteral kMultipliesState = "rnnx.multiplies_state";

} // namespace mlir::rnnx

#endif // RNNEXPORT_DIALECT_RNNX_IR_HINTS_H
