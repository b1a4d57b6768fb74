#include "RowProof.h"

#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool skipsWholeBatches(OpFoldResult offset, RowProof::IsBatch isBatch) {
  if (isZeroInteger(offset))
    return true;
  auto value = dyn_cast<Value>(offset);
  auto product = value ? value.getDefiningOp<arith::MulIOp>() : nullptr;
  return product && isBatch && isBatch(product.getRhs());
}

/// Of the axes that a reshape joins, the rows have to be the last.
static std::optional<int64_t> rowsOfGroup(Value split, ArrayRef<int64_t> group,
                                          RowProof::IsBatch isBatch) {
  SmallVector<int64_t> axes = longAxes(group, split);
  if (axes.size() == 1 ||
      (axes.size() > 1 && isBatch && isBatch(statedSize(split, axes.back()))))
    return axes.back();
  return std::nullopt;
}

/// The axis of a view's source whose positions equal those along `axis`, modulo
/// the batch.
static std::optional<int64_t> sourceAxis(Operation *view, int64_t axis,
                                         RowProof::IsBatch isBatch) {
  if (auto slice = dyn_cast<memref::SubViewOp>(view)) {
    axis = keptAxes(slice)[axis];
    if (isOneInteger(slice.getMixedStrides()[axis]) &&
        skipsWholeBatches(slice.getMixedOffsets()[axis], isBatch))
      return axis;
    return std::nullopt;
  }
  if (auto collapse = dyn_cast<memref::CollapseShapeOp>(view))
    return rowsOfGroup(collapse.getSrc(),
                       collapse.getReassociationIndices()[axis], isBatch);
  auto expand = dyn_cast<memref::ExpandShapeOp>(view);
  if (!expand)
    return axis;
  for (auto [joined, group] : llvm::enumerate(expand.getReassociationIndices()))
    if (llvm::is_contained(group, axis) &&
        rowsOfGroup(expand, group, isBatch) == axis)
      return joined;
  return std::nullopt;
}

bool RowProof::claim(Value view, int64_t axis, IsBatch isBatch) {
  while (isView(view.getDefiningOp())) {
    std::optional<int64_t> source =
        sourceAxis(view.getDefiningOp(), axis, isBatch);
    if (!source)
      return false;
    axis = *source;
    view = view.getDefiningOp()->getOperand(0);
  }
  return rootAxes.try_emplace(view, axis).first->second == axis;
}

bool RowProof::holdsIn(Operation *loop) const {
  return llvm::all_of(rootAxes.keys(), [&](Value root) {
    return isDefinedOutside(root, loop) &&
           llvm::none_of(rootAxes.keys(), [&](Value other) {
             return other != root && mayAlias(root, other);
           });
  });
}
