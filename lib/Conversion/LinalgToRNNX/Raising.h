// The parts of --convert-linalg-to-rnnx.

#ifndef RNNEXPORT_LIB_CONVERSION_LINALGTORNNX_RAISING_H
#define RNNEXPORT_LIB_CONVERSION_LINALGTORNNX_RAISING_H

#include "Dialect/RNNX/IR/Reshapes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

#include <optional>

namespace mlir::rnnx {

/// The loop of a linalg op that runs along each axis of a tensor.
using LoopList = SmallVector<int64_t>;
/// For an axis of size 1, along which no loop runs.
constexpr int64_t kNoLoop = -1;

/// Nothing if a position is computed, or a loop runs along two axes.
std::optional<LoopList> loopsAlong(linalg::LinalgOp op, OpOperand &operand);

/// Reorders the axes of a tensor. A loop that only `wanted` has gets an axis of
/// size 1, and one that only `present` has must have that size.
Value arrange(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> present,
              ArrayRef<int64_t> wanted);

/// Whether a tensor of these elements can be stored.
bool isStorable(Type element);

/// Whether a tensor is a constant or a symbol, but for some rearranging.
bool looksLikeWeights(Value tensor);

// Each builds in front of the op, and returns what replaces it, or nothing.
SmallVector<Value> raiseElementwise(ImplicitLocOpBuilder &b,
                                    linalg::LinalgOp op);
SmallVector<Value> raiseProduct(ImplicitLocOpBuilder &b, linalg::LinalgOp op);
SmallVector<Value> raiseLookup(ImplicitLocOpBuilder &b, linalg::LinalgOp op);

void populateViewRaisings(RewritePatternSet &patterns);

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_CONVERSION_LINALGTORNNX_RAISING_H
