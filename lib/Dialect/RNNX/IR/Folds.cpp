// Folders and canonicalizations.

#include "ConstantBytes.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnx;

/// The constant behind `operand`, if a result of `type` can be a constant too.
static DenseIntOrFPElementsAttr foldable(Attribute operand,
                                         RankedTensorType type) {
  if (!type.hasStaticShape())
    return {};
  return dyn_cast_if_present<DenseIntOrFPElementsAttr>(operand);
}

static DenseIntOrFPElementsAttr constantOf(Value value) {
  DenseIntOrFPElementsAttr constant;
  matchPattern(value, m_Constant(&constant));
  return constant;
}

template <typename OpTy>
static bool keepsType(OpTy op) {
  return op.getInput().getType() == op.getType();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (auto input = foldable(adaptor.getInput(), getType()))
    return input.reshape(getType());
  if (!keepsType(*this))
    return {};
  // The number of elements fixes one unknown size.
  int64_t unknown = 0;
  std::optional<ArrayRef<int64_t>> same = getSameSizeAs();
  for (int64_t axis : llvm::seq(getType().getRank()))
    unknown += getType().isDynamicDim(axis) && !(same && (*same)[axis] == axis);
  bool isEmpty = llvm::is_contained(getType().getShape(), 0);
  return unknown <= (isEmpty ? 0 : 1) ? getInput() : OpFoldResult();
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  auto first = op.getInput().getDefiningOp<ReshapeOp>();
  if (!first)
    return failure();
  DenseI64ArrayAttr same;
  if (op.getSameSizeAs() && first.getSameSizeAs())
    same = rewriter.getDenseI64ArrayAttr(
        llvm::map_to_vector(*op.getSameSizeAs(), [&](int64_t axis) {
          return axis < 0 ? axis : (*first.getSameSizeAs())[axis];
        }));
  rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getType(), first.getInput(),
                                         op.getSizes(), same);
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (keepsType(*this))
    return getInput();
  auto input = foldable(adaptor.getInput(), getType());
  if (!input)
    return {};
  if (input.getNumElements() == getType().getNumElements())
    return input.reshape(getType());
  return input.isSplat() ? input.resizeSplat(getType()) : OpFoldResult();
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (keepsType(*this) && isIdentityPermutation(getPermutation()))
    return getInput();
  auto input = foldable(adaptor.getInput(), getType());
  if (!input)
    return {};
  auto view = StridedView::whole(input.getType().getShape());
  applyPermutationToVector(view.sizes, getPermutation());
  applyPermutationToVector(view.strides, getPermutation());
  return copyView(input, view, getType());
}

static Value transposed(PatternRewriter &rewriter, TransposeOp like,
                        Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return TransposeOp::create(
      rewriter, like.getLoc(),
      type.clone(applyPermutation(type.getShape(), like.getPermutation())),
      tensor, like.getPermutation());
}

/// A write through a transposed view turns the whole tensor there and back. It
/// only has to turn the part that it writes.
static LogicalResult turnOnlyWrittenPart(TransposeOp op,
                                         PatternRewriter &rewriter) {
  auto insert = op.getInput().getDefiningOp<tensor::InsertSliceOp>();
  if (!insert || !insert->hasOneUse() || insert.getDroppedDims().any())
    return failure();
  auto there = insert.getDest().getDefiningOp<TransposeOp>();
  ArrayRef<int64_t> order = op.getPermutation();
  if (!there || there.getInput().getType() != op.getType() ||
      !isIdentityPermutation(applyPermutation(there.getPermutation(), order)))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
      op, transposed(rewriter, op, insert.getSource()), there.getInput(),
      applyPermutation(insert.getMixedOffsets(), order),
      applyPermutation(insert.getMixedSizes(), order),
      applyPermutation(insert.getMixedStrides(), order));
  rewriter.eraseOp(insert);

  // Nor is more turned for the reads of that view.
  for (Operation *user : llvm::to_vector(there->getUsers())) {
    auto read = dyn_cast<tensor::ExtractSliceOp>(user);
    if (!read || read.getDroppedDims().any() ||
        read->getBlock() != there->getBlock())
      continue;
    rewriter.setInsertionPoint(read);
    Value part = tensor::ExtractSliceOp::create(
        rewriter, read.getLoc(),
        read.getType().clone(
            applyPermutation(read.getType().getShape(), order)),
        there.getInput(), applyPermutation(read.getMixedOffsets(), order),
        applyPermutation(read.getMixedSizes(), order),
        applyPermutation(read.getMixedStrides(), order));
    rewriter.replaceOp(read, transposed(rewriter, there, part));
  }
  return success();
}

LogicalResult TransposeOp::canonicalize(TransposeOp op,
                                        PatternRewriter &rewriter) {
  auto first = op.getInput().getDefiningOp<TransposeOp>();
  if (!first)
    return turnOnlyWrittenPart(op, rewriter);
  rewriter.replaceOpWithNewOp<TransposeOp>(
      op, op.getType(), first.getInput(),
      applyPermutation(first.getPermutation(), op.getPermutation()));
  return success();
}

OpFoldResult ReverseOp::fold(FoldAdaptor adaptor) {
  if (keepsType(*this) && llvm::all_of(getAxes(), [&](int64_t axis) {
        return getType().getDimSize(axis) == 1;
      }))
    return getInput();
  auto input = foldable(adaptor.getInput(), getType());
  if (!input)
    return {};
  auto view = StridedView::whole(input.getType().getShape());
  for (int64_t axis : getAxes()) {
    view.offset += (view.sizes[axis] - 1) * view.strides[axis];
    view.strides[axis] = -view.strides[axis];
  }
  return copyView(input, view, getType());
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  if (keepsType(*this) && llvm::all_of(getLow(), isZeroInteger) &&
      llvm::all_of(getHigh(), isZeroInteger))
    return getInput();
  return {};
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getAxes().empty() && keepsType(*this) ? getInput() : OpFoldResult();
}

LogicalResult MatmulOp::canonicalize(MatmulOp op, PatternRewriter &rewriter) {
  auto transpose = op.getRhs().getDefiningOp<TransposeOp>();
  if (!transpose)
    return failure();
  SmallVector<int64_t> permutation(transpose.getPermutation());
  std::reverse(permutation.end() - 2, permutation.end());
  if (!isIdentityPermutation(permutation))
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getRhsMutable().assign(transpose.getInput());
    op.setTransposeRhs(!op.getTransposeRhs());
  });
  return success();
}

static LogicalResult foldSlice(tensor::ExtractSliceOp op,
                               PatternRewriter &rewriter) {
  auto source = foldable(constantOf(op.getSource()), op.getType());
  auto offsets = getConstantIntValues(op.getMixedOffsets());
  auto strides = getConstantIntValues(op.getMixedStrides());
  if (!source || !offsets || !strides)
    return failure();
  auto view = StridedView::whole(source.getType().getShape());
  for (auto [axis, size] : llvm::enumerate(op.getStaticSizes())) {
    // A slice that is out of bounds may lie behind a failing assertion.
    int64_t first = (*offsets)[axis];
    int64_t step = size > 1 ? (*strides)[axis] : 1;
    int64_t last = 0;
    if (llvm::MulOverflow(size - 1, step, last) ||
        llvm::AddOverflow(first, last, last) || std::min(first, last) < 0 ||
        std::max(first, last) >= view.sizes[axis])
      return failure();
    view.offset += first * view.strides[axis];
    view.strides[axis] *= step;
    view.sizes[axis] = size;
  }
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(
      op, copyView(source, view, op.getType()));
  return success();
}

static LogicalResult foldConcat(tensor::ConcatOp op,
                                PatternRewriter &rewriter) {
  auto pieces = llvm::map_to_vector(op.getInputs(), constantOf);
  if (!op.getType().hasStaticShape() || llvm::is_contained(pieces, nullptr))
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(
      op, concatenate(pieces, op.getDimAttr().getInt(), op.getType()));
  return success();
}

void rnnx::populateConstantFoldingPatterns(RewritePatternSet &patterns) {
  patterns.add(foldSlice);
  patterns.add(foldConcat);
}
