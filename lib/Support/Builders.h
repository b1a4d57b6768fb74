// Builds loops, branches and elementwise ops from callbacks.

#ifndef RNNEXPORT_LIB_SUPPORT_BUILDERS_H
#define RNNEXPORT_LIB_SUPPORT_BUILDERS_H

#include "Index.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport {

using LoopBody = function_ref<SmallVector<Value>(Index, ValueRange)>;

/// Builds an `scf.for`. `body` builds with `builder`, and returns what to
/// carry.
SmallVector<Value> buildLoop(ImplicitLocOpBuilder &builder, Value begin,
                             Value end, int64_t step, ValueRange inits,
                             LoopBody body);
void buildLoop(ImplicitLocOpBuilder &builder, Value begin, Value end,
               int64_t step, function_ref<void(Index)> body);

/// Builds an `scf.if` with no results. `otherwise` may be null.
void buildIf(ImplicitLocOpBuilder &builder, Value condition,
             function_ref<void()> then, function_ref<void()> otherwise);

/// Builds a `linalg.generic` that fills `out`. `body` builds with `builder`,
/// from one element of each input, read through its map.
Value buildElementwise(ImplicitLocOpBuilder &builder, ValueRange inputs,
                       ArrayRef<AffineMap> maps, Value out,
                       function_ref<Value(ValueRange)> body);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_BUILDERS_H
