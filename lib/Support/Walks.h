// Searches among nested ops.

#ifndef RNNEXPORT_LIB_SUPPORT_WALKS_H
#define RNNEXPORT_LIB_SUPPORT_WALKS_H

#include "mlir/IR/Operation.h"

namespace mlir::rnnexport {

/// The ops of one kind under `root`, so that they can be replaced in a loop.
template <typename OpT>
SmallVector<OpT> collectOps(Operation *root) {
  SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// Whether `root`, or an op in it, satisfies `test`.
inline bool containsOp(Operation *root, function_ref<bool(Operation *)> test) {
  auto stopIfFound = [&](Operation *op) {
    return test(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(stopIfFound).wasInterrupted();
}

inline bool isDefinedOutside(Value value, Operation *op) {
  return !op->isAncestor(value.getParentBlock()->getParentOp());
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_WALKS_H
