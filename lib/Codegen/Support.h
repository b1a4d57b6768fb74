// Small helpers that the code generation passes share.

#ifndef RNNEXPORT_LIB_CODEGEN_SUPPORT_H
#define RNNEXPORT_LIB_CODEGEN_SUPPORT_H

#include "rnnexport/Codegen/CpuTarget.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport {

/// Sets `target` from its name, or reports an error on `op`.
LogicalResult resolveTarget(Operation *op, StringRef name, CpuTarget &target);

/// The ops of one kind under `root`, so that they can be replaced in a loop.
template <typename OpT>
SmallVector<OpT> collectOps(Operation *root) {
  SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The elements as they lie in a buffer.
std::string bytesOf(DenseElementsAttr elements);

/// An `index` value with arithmetic that folds as it is built.
class Index {
public:
  Index(ImplicitLocOpBuilder &builder, OpFoldResult value);
  Index(ImplicitLocOpBuilder &builder, int64_t value);

  operator Value() const { return value; }
  OpFoldResult folded() const;

  Index operator+(Value other) const;
  Index operator-(Value other) const;
  Index operator*(Value other) const;
  /// Division, of values that are not negative.
  Index operator/(Value other) const;
  Index ceilDiv(Value other) const;
  Index min(Value other) const;
  Index max(Value other) const;

  Index operator+(int64_t other) const { return *this + constant(other); }
  Index operator-(int64_t other) const { return *this - constant(other); }
  Index operator*(int64_t other) const { return *this * constant(other); }
  Index operator/(int64_t other) const { return *this / constant(other); }
  Index constant(int64_t other) const { return {*builder, other}; }

private:
  template <typename OpT>
  Index apply(Value other) const;

  ImplicitLocOpBuilder *builder;
  Value value;
};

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

/// a * b + c, in one instruction where the target has it.
Value buildMultiplyAdd(ImplicitLocOpBuilder &builder, const CpuTarget &target,
                       Value a, Value b, Value c);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_SUPPORT_H
