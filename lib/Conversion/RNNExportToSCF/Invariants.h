#ifndef RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_INVARIANTS_H
#define RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_INVARIANTS_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// Recomputes, ahead of a loop, the scalars and sizes that are the same in
/// every iteration. A failed attempt leaves only dead code behind.
class Invariants {
public:
  Invariants(OpBuilder &builder, Operation *loop)
      : builder(builder), loop(loop) {}

  /// A scalar or rank-0 tensor as seen ahead of the loop, or null.
  Value getValue(Value value);

  /// A tensor's size along an axis as seen ahead of the loop, or null.
  Value getSize(Value tensor, int64_t axis);

private:
  bool isOutside(Value value) const;
  Value computeValue(Value value);
  Value computeSize(Value tensor, int64_t axis);
  Value computeResultSize(OpResult result, int64_t axis);

  OpBuilder &builder;
  Operation *loop;
  DenseMap<Value, Value> values;
  DenseMap<std::pair<Value, int64_t>, Value> sizes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_INVARIANTS_H
