// Attributes that pass knowledge on to code generation. Dropping one is safe.

#ifndef RNNEXPORT_DIALECT_RNNX_IR_HINTS_H
#define RNNEXPORT_DIALECT_RNNX_IR_HINTS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rnnx {

/// Marks the product with a cell's hidden state, and then the `dequantize` of
/// its weights. A state has no outliers, so it bears coarser rounding than an
/// input does.
inline constexpr llvm::StringLiteral kMultipliesState = "rnnx.multiplies_state";

/// Marks a `dequantize` of weights that the source holds as ordinary 16-bit
/// floats. They are not quantized yet, so they may still be rounded.
inline constexpr llvm::StringLiteral kStandsForCast = "rnnx.stands_for_cast";

} // namespace mlir::rnnx

#endif // RNNEXPORT_DIALECT_RNNX_IR_HINTS_H
