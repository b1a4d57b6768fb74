// Replaces the views of tensors that upstream cannot take to buffers.

#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PREPAREVIEWS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Each kept axis takes the dropped ones after it, and the first one the rest.
static SmallVector<ReassociationIndices>
groupsAround(const llvm::SmallBitVector &dropped) {
  SmallVector<ReassociationIndices> groups(1);
  size_t kept = 0;
  for (int64_t axis : llvm::seq<int64_t>(dropped.size())) {
    if (!dropped[axis])
      groups.resize(++kept);
    groups.back().push_back(axis);
  }
  groups.truncate(kept);
  return groups;
}

/// Upstream tells from the strides of a subview which axes it drops, and
/// crashes if the slice has steps of its own. So a reshape drops them instead.
template <typename SliceOp>
static SmallVector<SliceOp> findSteppedSlices(Operation *root) {
  return llvm::filter_to_vector(collectOps<SliceOp>(root), [](SliceOp op) {
    return op.getDroppedDims().any() &&
           !llvm::all_of(op.getMixedStrides(), isOneInteger);
  });
}

/// Upstream would give an axis that merges a dynamic size and 0 a static size,
/// which its own verifier refuses.
static void replaceEmptyMerge(RewriterBase &rewriter,
                              tensor::CollapseShapeOp op) {
  rewriter.setInsertionPoint(op);
  ReifiedRankedShapedTypeDims sizes;
  if (op.getSrcType().hasStaticShape() ||
      !llvm::is_contained(op.getSrcType().getShape(), 0) ||
      failed(reifyResultShapes(rewriter, op, sizes)))
    return;
  Value empty = tensor::EmptyOp::create(rewriter, op.getLoc(), sizes.front(),
                                        op.getType().getElementType());
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(), empty);
}

namespace {
struct PrepareViews : rnnexport::impl::PrepareViewsBase<PrepareViews> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto op : findSteppedSlices<tensor::ExtractSliceOp>(getOperation())) {
      rewriter.setInsertionPoint(op);
      Value slice = tensor::ExtractSliceOp::create(
          rewriter, op.getLoc(), op.getType().clone(op.getStaticSizes()),
          op.getSource(), op.getMixedOffsets(), op.getMixedSizes(),
          op.getMixedStrides());
      rewriter.replaceOpWithNewOp<tensor::CollapseShapeOp>(
          op, slice, groupsAround(op.getDroppedDims()));
    }
    for (auto op : findSteppedSlices<tensor::InsertSliceOp>(getOperation())) {
      rewriter.setInsertionPoint(op);
      op.getSourceMutable().set(tensor::ExpandShapeOp::create(
          rewriter, op.getLoc(), op.getType().clone(op.getStaticSizes()),
          op.getSource(), groupsAround(op.getDroppedDims()),
          op.getMixedSizes()));
    }
    for (auto op : collectOps<tensor::CollapseShapeOp>(getOperation()))
      replaceEmptyMerge(rewriter, op);
  }
};
} // namespace
