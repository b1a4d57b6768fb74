// Reshapes and joins take the form that the importers give them.

#include "Raising.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Whether no dynamic axis shares its group with one that is longer than 1.
static bool keepsDynamicAxes(RankedTensorType expanded,
                             RankedTensorType collapsed,
                             ArrayRef<ReassociationIndices> groups) {
  for (auto [group, size] : llvm::zip(groups, collapsed.getShape()))
    if (ShapedType::isDynamic(size) && llvm::count_if(group, [&](int64_t axis) {
                                         return expanded.getDimSize(axis) != 1;
                                       }) != 1)
      return false;
  return expanded.getNumDynamicDims() == collapsed.getNumDynamicDims();
}

template <typename OpT>
static LogicalResult raiseReshape(OpT op, PatternRewriter &rewriter) {
  RankedTensorType expanded = op.getSrcType(), collapsed = op.getResultType();
  if (expanded.getRank() < collapsed.getRank())
    std::swap(expanded, collapsed);
  if (!isStorable(expanded.getElementType()) ||
      !keepsDynamicAxes(expanded, collapsed, op.getReassociationIndices()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOp(op,
                     reshapeAround(b, op.getSrc(), op.getType().getShape()));
  return success();
}

/// Whether the op only adds or drops axes of size 1, and a slice of these sizes
/// can be given the shape on its other side.
static bool isRankReduction(ReshapeOp op, ArrayRef<int64_t> sizes,
                            RankedTensorType reduced) {
  auto kept =
      llvm::filter_to_vector(op.getSameSizeAs().value_or(ArrayRef<int64_t>()),
                             [](int64_t axis) { return axis >= 0; });
  return computeRankReductionMask(sizes, reduced.getShape()) &&
         kept.size() >= op.getType().getNumDynamicDims() &&
         llvm::all_of(kept,
                      [&](int64_t axis) {
                        return op.getInput().getType().isDynamicDim(axis);
                      }) &&
         llvm::is_sorted(kept);
}

/// A step of a sequence is recognised as a slice, with nothing after it.
static LogicalResult dropAxesInSlice(ReshapeOp op, PatternRewriter &rewriter) {
  auto slice = op.getInput().getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice || slice.getOffsets().empty() ||
      !isRankReduction(op, slice.getStaticSizes(), op.getType()))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::ExtractSliceOp>(
      op, op.getType(), slice.getSource(), slice.getMixedOffsets(),
      slice.getMixedSizes(), slice.getMixedStrides());
  return success();
}

static LogicalResult addAxesInInsertion(tensor::InsertSliceOp op,
                                        PatternRewriter &rewriter) {
  auto reshape = op.getSource().getDefiningOp<ReshapeOp>();
  if (!reshape || op.getOffsets().empty() ||
      !isRankReduction(reshape, op.getStaticSizes(),
                       reshape.getInput().getType()))
    return failure();
  rewriter.modifyOpInPlace(
      op, [&] { op.getSourceMutable().assign(reshape.getInput()); });
  return success();
}

/// The one axis along which a slice is less than the whole tensor.
static std::optional<int64_t> axisOfPiece(tensor::InsertSliceOp op) {
  RankedTensorType piece = op.getSourceType(), whole = op.getType();
  if (piece.getRank() != whole.getRank() || !op.hasUnitStride() ||
      !op.getOffsets().empty())
    return std::nullopt;
  auto differing =
      llvm::filter_to_vector(llvm::seq(whole.getRank()), [&](int64_t axis) {
        return piece.getDimSize(axis) != whole.getDimSize(axis);
      });
  if (differing.size() != 1)
    return std::nullopt;
  return differing.front();
}

/// Pieces that fill an empty tensor, from front to back, are a concatenation.
static LogicalResult raiseJoin(tensor::InsertSliceOp op,
                               PatternRewriter &rewriter) {
  std::optional<int64_t> axis = axisOfPiece(op);
  if (!axis || !op.getType().hasStaticShape())
    return failure();
  SmallVector<Value> pieces;
  Value rest = op;
  for (int64_t end = op.getType().getDimSize(*axis); end > 0;) {
    auto insert = rest.getDefiningOp<tensor::InsertSliceOp>();
    if (!insert || axisOfPiece(insert) != axis ||
        !insert.getSourceType().hasStaticShape() ||
        insert.getStaticOffset(*axis) + insert.getStaticSize(*axis) != end)
      return failure();
    pieces.push_back(insert.getSource());
    end = insert.getStaticOffset(*axis);
    rest = insert.getDest();
  }
  if (pieces.empty() || !rest.getDefiningOp<tensor::EmptyOp>())
    return failure();
  std::reverse(pieces.begin(), pieces.end());
  rewriter.replaceOpWithNewOp<tensor::ConcatOp>(op, op.getType(), *axis,
                                                pieces);
  return success();
}

/// A matrix that is repeated for each entry of a batch is one matrix.
static LogicalResult multiplyByOneMatrix(MatmulOp op,
                                         PatternRewriter &rewriter) {
  Value source = op.getRhs();
  if (auto repeated = source.getDefiningOp<BroadcastOp>())
    source = repeated.getInput();
  ArrayRef<int64_t> all = op.getRhs().getType().getShape();
  ArrayRef<int64_t> one = cast<ShapedType>(source.getType()).getShape();
  if (all.size() == 2 || one.size() < 2 ||
      one.take_back(2) != all.take_back(2) ||
      !llvm::all_of(one.drop_back(2), [](int64_t size) { return size == 1; }))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value matrix = reshapeAround(b, source, all.take_back(2));
  rewriter.modifyOpInPlace(op, [&] { op.getRhsMutable().assign(matrix); });
  return success();
}

void rnnx::populateViewRaisings(RewritePatternSet &patterns) {
  patterns.add(raiseReshape<tensor::CollapseShapeOp>);
  patterns.add(raiseReshape<tensor::ExpandShapeOp>);
  patterns.add(dropAxesInSlice);
  patterns.add(addAxesInInsertion);
  patterns.add(raiseJoin);
  patterns.add(multiplyByOneMatrix);
}
