// Rewrites ops on tensors so that their axes lie in another order.
//
// A reordered op is followed by a copy that restores the old order, so the
// program is whole after each step. Users that can look through that copy do,
// and it dies with the last one that cannot.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_LAYOUTS_REORDERING_H
#define RNNEXPORT_LIB_CODEGEN_CPU_LAYOUTS_REORDERING_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <map>

namespace mlir::rnnexport {

/// For each axis in memory, outermost first, the axis of the original tensor.
using AxisOrder = SmallVector<int64_t>;

/// By the position of an input.
using WantedOrders = std::map<unsigned, AxisOrder>;

/// A tensor, as it lies.
struct Placed {
  Value tensor;
  AxisOrder order;
};

/// The order of an operand's axes that follows an order of the op's loops.
AxisOrder orderAlong(AffineMap map, ArrayRef<int64_t> loops);

class Reordering {
public:
  explicit Reordering(MLIRContext *context) : rewriter(context) {}

  /// What lies behind the copy that gives `value`, if it is one of ours and is
  /// in the block of `user`.
  std::optional<Placed> find(Value value, Operation *user) const;

  /// `value` in that order, for use in `user`. What only fills or assembles it
  /// is built again, and anything else is copied.
  Value convert(Value value, const AxisOrder &order, Operation *user);

  /// Runs the op's loops in a new order, which its results follow. An input is
  /// read as it lies, unless `wanted` has an order for its position.
  void reorder(linalg::GenericOp op, ArrayRef<int64_t> loops,
               const WantedOrders &wanted = {});

  /// Moves a transposition, slice, reshape or cast ahead of the copies that it
  /// reads. Fails for other ops.
  LogicalResult follow(Operation *op);

private:
  Value copy(Value source, const AxisOrder &order, Location loc);
  void restore(Value original, const Placed &placed);
  Value rebuild(Value value, const AxisOrder &order, Operation *user);
  SmallVector<Placed> rebuild(linalg::GenericOp op, ArrayRef<int64_t> loops,
                              const WantedOrders &wanted,
                              bool convertsGathered);
  Value rebuild(tensor::InsertSliceOp op, const AxisOrder &order);
  Placed rebuild(tensor::ExtractSliceOp op, const Placed &source);
  Placed rebuild(tensor::ExpandShapeOp op, const Placed &source);
  Placed rebuild(tensor::CollapseShapeOp op, const Placed &source);

  IRRewriter rewriter;
  DenseMap<Value, Placed> restored;
  DenseMap<std::tuple<Value, Attribute, Block *>, Value> converted;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_LAYOUTS_REORDERING_H
