// Padding and joining copy each piece into a new tensor. The op that computes a
// piece can write it there itself, and padding then fills only the border.

#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACEPIECES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using tensor::InsertSliceOp;

/// Up to this size, one fill of everything is faster than several of borders.
static constexpr int64_t kMostElementsFilledWhole = 512;

static void fillOnlyBorder(InsertSliceOp op) {
  auto fill = op.getDest().getDefiningOp<linalg::FillOp>();
  RankedTensorType type = op.getType();
  if (!fill || !op.hasUnitStride() ||
      !fill.getOutputs()[0].getDefiningOp<tensor::EmptyOp>() ||
      (type.hasStaticShape() &&
       type.getNumElements() <= kMostElementsFilledWhole))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto empty = cast<tensor::EmptyOp>(
      builder.clone(*fill.getOutputs()[0].getDefiningOp()));
  Value whole = empty;
  SmallVector<OpFoldResult> sizes = empty.getMixedSizes();
  SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
  auto fillSlab = [&](int64_t axis, OpFoldResult offset, OpFoldResult size) {
    offsets[axis] = offset;
    sizes[axis] = size;
    if (isZeroInteger(size))
      return;
    Value slab = tensor::ExtractSliceOp::create(builder, whole, offsets, sizes,
                                                op.getMixedStrides());
    whole = InsertSliceOp::create(
        builder,
        linalg::FillOp::create(builder, fill.getInputs(), slab).getResult(0),
        whole, offsets, sizes, op.getMixedStrides());
  };
  AffineExpr a, b;
  bindSymbols(builder.getContext(), a, b);
  auto apply = [&](AffineExpr expr, OpFoldResult x, OpFoldResult y) {
    return affine::makeComposedFoldedAffineApply(
        builder, op.getLoc(), AffineMap::get(0, 2, expr), {x, y});
  };
  for (int64_t axis : llvm::seq(type.getRank())) {
    OpFoldResult first = op.getMixedOffsets()[axis];
    OpFoldResult length = op.getMixedSizes()[axis];
    OpFoldResult end = apply(a + b, first, length);
    OpFoldResult rest = apply(a - b, sizes[axis], end);
    fillSlab(axis, builder.getIndexAttr(0), first);
    fillSlab(axis, end, rest);
    offsets[axis] = first;
    sizes[axis] = length;
  }
  op.getDestMutable().set(whole);
  if (fill->use_empty())
    fill.erase();
}

/// Whether the producer can wait for `op`, and its piece is read by no op after
/// the next write to the whole. Bufferization would copy the whole for that.
static bool canWait(linalg::LinalgOp producer, InsertSliceOp op) {
  Block *block = op->getBlock();
  Operation *nextWrite = nullptr;
  for (OpOperand &use : op->getUses())
    if (auto next = dyn_cast<InsertSliceOp>(use.getOwner());
        next && &use == &next.getDestMutable())
      nextWrite = block->findAncestorOpInBlock(*next);
  return producer->getBlock() == block &&
         llvm::all_of(producer->getUses(), [&](OpOperand &use) {
           Operation *user = block->findAncestorOpInBlock(*use.getOwner());
           if (&use == &op.getSourceMutable())
             return true;
           return op->isBeforeInBlock(user) &&
                  (!nextWrite || use.get() != op.getSource() ||
                   user->isBeforeInBlock(nextWrite));
         });
}

static void writeInPlace(InsertSliceOp op) {
  auto producer = op.getSource().getDefiningOp<linalg::LinalgOp>();
  // A gather may read another piece of the same whole.
  if (!producer || containsOp(producer, llvm::IsaPred<tensor::ExtractOp>) ||
      !canWait(producer, op))
    return;
  OpOperand *init = producer.getDpsInitOperand(
      cast<OpResult>(op.getSource()).getResultNumber());
  // Sums start from the result of another op, such as their bias.
  auto start = init->get().getDefiningOp<linalg::LinalgOp>();
  if (start &&
      (start->getNumResults() != 1 || start.getNumReductionLoops() != 0 ||
       (!start->hasOneUse() && !isa<linalg::FillOp>(*start))))
    return;
  if (!(start ? start.getDpsInits()[0] : init->get())
           .getDefiningOp<tensor::EmptyOp>())
    return;

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value place = tensor::ExtractSliceOp::create(
      builder, op.getSourceType(), op.getDest(), op.getMixedOffsets(),
      op.getMixedSizes(), op.getMixedStrides());
  if (start) {
    auto own = cast<linalg::LinalgOp>(builder.clone(*start));
    own.setDpsInitOperand(0, place);
    place = own->getResult(0);
  }
  init->set(place);
  producer->moveBefore(op);
  if (start && start->use_empty())
    start->erase();
  remarkTaken(Choice::Fuse, producer.getLoc(),
              "the op writes straight into the tensor that it is a piece of");
}

/// Merging the axes of a slice would take a copy of its own. The place is split
/// instead.
static void copySliceStraight(InsertSliceOp op) {
  auto merge = op.getSource().getDefiningOp<tensor::CollapseShapeOp>();
  if (!merge || !merge->hasOneUse() || !op.hasUnitStride() ||
      !merge.getSrc().getDefiningOp<tensor::ExtractSliceOp>() ||
      !merge.getSrcType().hasStaticShape() || !op.getType().hasStaticShape())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value place = tensor::ExtractSliceOp::create(
      builder, op.getSourceType(), op.getDest(), op.getMixedOffsets(),
      op.getMixedSizes(), op.getMixedStrides());
  place = tensor::ExpandShapeOp::create(builder, merge.getSrcType(), place,
                                        merge.getReassociationIndices());
  merge.getSrcMutable().set(
      linalg::CopyOp::create(builder, merge.getSrc(), place).getResult(0));
  merge->moveBefore(op);
}

namespace {
struct PlacePieces : rnnexport::impl::PlacePiecesBase<PlacePieces> {
  void runOnOperation() override {
    DenseSet<Operation *> assembling;
    for (auto op : collectOps<InsertSliceOp>(getOperation())) {
      Operation *whole = op.getDest().getDefiningOp();
      if (!isa_and_nonnull<tensor::EmptyOp, linalg::FillOp>(whole) &&
          !assembling.contains(whole))
        continue;
      assembling.insert(op);
      fillOnlyBorder(op);
      writeInPlace(op);
      copySliceStraight(op);
    }
  }
};
} // namespace
