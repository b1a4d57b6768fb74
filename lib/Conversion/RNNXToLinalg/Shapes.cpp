// Ops that move elements to positions that do not depend on data.

#include "Lowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnx;

namespace {
/// A place where both shapes of a reshape have the same number of elements on
/// either side, counted in axes.
struct Cut {
  int64_t input;
  int64_t result;
};
using SameSize = function_ref<bool(int64_t inputAxis, int64_t resultAxis)>;
} // namespace

/// The cuts that can be proved from the front, the first being {0, 0}.
static SmallVector<Cut> findLeadingCuts(ArrayRef<int64_t> input,
                                        ArrayRef<int64_t> result,
                                        SameSize sameSize) {
  SmallVector<Cut> cuts = {{0, 0}};
  size_t i = 0;
  size_t j = 0;
  int64_t inputCount = 1;
  int64_t resultCount = 1;
  while (i < input.size() && j < result.size()) {
    bool atCut = inputCount == resultCount;
    if (atCut && (sameSize(i, j) || (input[i] == 1 && result[j] == 1))) {
      ++i;
      ++j;
    } else {
      bool takesInput = atCut ? result[j] != 1 : inputCount < resultCount;
      int64_t size = takesInput ? input[i++] : result[j++];
      if (ShapedType::isDynamic(size))
        break;
      (takesInput ? inputCount : resultCount) *= size;
    }
    if (inputCount == resultCount)
      cuts.push_back({static_cast<int64_t>(i), static_cast<int64_t>(j)});
  }
  return cuts;
}

static bool haveSameSize(ReshapeOp op, int64_t inputAxis, int64_t resultAxis) {
  if (!op.getType().isDynamicDim(resultAxis))
    return op.getType().getDimSize(resultAxis) ==
           op.getInput().getType().getDimSize(inputAxis);
  std::optional<ArrayRef<int64_t>> same = op.getSameSizeAs();
  if (same && (*same)[resultAxis] == inputAxis)
    return true;
  auto dim = op.getSizes()[op.getType().getDynamicDimIndex(resultAxis)]
                 .getDefiningOp<tensor::DimOp>();
  return dim && dim.getSource() == op.getInput() &&
         dim.getConstantIndex() == inputAxis;
}

/// The cuts that split both shapes into the most groups, none of them empty.
static SmallVector<Cut> findCuts(ReshapeOp op) {
  ArrayRef<int64_t> input = op.getInput().getType().getShape();
  ArrayRef<int64_t> result = op.getType().getShape();
  Cut end = {static_cast<int64_t>(input.size()),
             static_cast<int64_t>(result.size())};
  SmallVector<Cut> found =
      findLeadingCuts(input, result, [&](int64_t i, int64_t j) {
        return haveSameSize(op, i, j);
      });
  SmallVector<Cut> trailing = findLeadingCuts(
      llvm::to_vector(llvm::reverse(input.drop_front(found.back().input))),
      llvm::to_vector(llvm::reverse(result.drop_front(found.back().result))),
      [&](int64_t i, int64_t j) {
        return haveSameSize(op, end.input - 1 - i, end.result - 1 - j);
      });
  for (Cut cut : llvm::reverse(trailing))
    found.push_back({end.input - cut.input, end.result - cut.result});

  SmallVector<Cut> cuts = {{0, 0}};
  for (Cut cut : found)
    if (cut.input > cuts.back().input && cut.result > cuts.back().result &&
        cut.input < end.input && cut.result < end.result)
      cuts.push_back(cut);
  if (!input.empty() && !result.empty())
    cuts.push_back(end);
  return cuts;
}

static RankedTensorType collapsed(RankedTensorType type,
                                  ArrayRef<ReassociationIndices> groups) {
  return tensor::CollapseShapeOp::inferCollapsedType(type, groups);
}

static Value lowerReshape(ReshapeOp op, Emitter &b) {
  Value value = op.getInput();
  RankedTensorType input = op.getInput().getType();
  RankedTensorType result = op.getType();
  if (llvm::is_contained(input.getShape(), 0))
    return b.emptyResult();
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  // Every axis is a unit axis when the other side is a scalar.
  if (result.getRank() == 0)
    value =
        b.castTo(input.clone(SmallVector<int64_t>(input.getRank(), 1)), value);
  if (input.getRank() == 0) {
    result = result.clone(SmallVector<int64_t>(result.getRank(), 1));
    sizes.assign(result.getRank(), b.getIndexAttr(1));
  }

  SmallVector<Cut> cuts = findCuts(op);
  SmallVector<ReassociationIndices> merged;
  SmallVector<ReassociationIndices> split;
  for (auto [from, to] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
    merged.push_back(llvm::to_vector<2>(llvm::seq(from.input, to.input)));
    split.push_back(llvm::to_vector<2>(llvm::seq(from.result, to.result)));
  }
  int64_t groups = merged.size();
  if (groups != input.getRank())
    value = b.emit<tensor::CollapseShapeOp>(value, merged);
  if (groups == result.getRank())
    return value;
  return b.emit<tensor::ExpandShapeOp>(
      result, b.castTo(collapsed(result, split), value), split, sizes);
}

static Value lowerBroadcast(BroadcastOp op, Emitter &b) {
  RankedTensorType input = op.getInput().getType();
  int64_t added = op.getType().getRank() - input.getRank();
  SmallVector<AffineExpr> position = b.dims(input.getRank(), added);
  for (int64_t axis : llvm::seq(input.getRank()))
    if (input.getDimSize(axis) == 1 &&
        op.getType().getDimSize(added + axis) != 1)
      position[axis] = b.getAffineConstantExpr(0);
  return b.copy({op.getInput(), position}, b.emptyResult());
}

static Value lowerTranspose(TransposeOp op, Emitter &b) {
  SmallVector<AffineExpr> position =
      applyPermutation(b.dims(op.getType().getRank()),
                       invertPermutationVector(op.getPermutation()));
  return b.copy({op.getInput(), position}, b.emptyResult());
}

static Value lowerReverse(ReverseOp op, Emitter &b) {
  SmallVector<Value> lasts;
  for (int64_t axis : op.getAxes())
    lasts.push_back(
        b.emit<arith::SubIOp>(b.size(op.getInput(), axis), b.index(1)));
  return b.map({}, b.emptyResult(), [&](ValueRange) {
    SmallVector<Value> position = b.iteration(op.getType().getRank());
    for (auto [axis, last] : llvm::zip(op.getAxes(), lasts))
      position[axis] = b.emit<arith::SubIOp>(last, position[axis]);
    return b.emit<tensor::ExtractOp>(op.getInput(), position);
  });
}

/// The position in an axis of `size` elements that stands in for `position`,
/// which may lie any distance outside it.
static Value foldIntoAxis(Emitter &b, PadMode mode, Value position,
                          Value size) {
  Value zero = b.index(0);
  Value last = b.emit<arith::SubIOp>(size, b.index(1));
  if (mode == PadMode::Replicate)
    return b.emit<arith::MinSIOp>(b.emit<arith::MaxSIOp>(position, zero), last);
  Value period =
      mode == PadMode::Reflect ? b.emit<arith::AddIOp>(last, last) : size;
  period = b.emit<arith::MaxSIOp>(period, b.index(1));
  Value rest = b.emit<arith::RemSIOp>(position, period);
  rest = b.emit<arith::SelectOp>(
      b.emit<arith::CmpIOp>(arith::CmpIPredicate::slt, rest, zero),
      b.emit<arith::AddIOp>(rest, period), rest);
  if (mode == PadMode::Circular)
    return rest;
  return b.emit<arith::MinSIOp>(rest, b.emit<arith::SubIOp>(period, rest));
}

/// One box of the result of padding that is not constant.
static Value gatherBorder(PadOp op, Emitter &b, ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) {
  SmallVector<Value> lengths = b.sizes(op.getInput());
  SmallVector<Value> corner =
      getValueOrCreateConstantIndexOp(b, b.getLoc(), offsets);
  return b.map(
      {}, b.empty(sizes, op.getType().getElementType()), [&](ValueRange) {
        SmallVector<Value> position = b.iteration(lengths.size());
        for (auto [at, first, length, low, high] :
             llvm::zip(position, corner, lengths, op.getLow(), op.getHigh()))
          if (!isZeroInteger(low) || !isZeroInteger(high))
            at = foldIntoAxis(
                b, op.getMode(),
                b.emit<arith::SubIOp>(b.emit<arith::AddIOp>(at, first), low),
                length);
        return b.emit<tensor::ExtractOp>(op.getInput(), position);
      });
}

static Value lowerPad(PadOp op, Emitter &b) {
  Value input = op.getInput();
  if (op.getMode() == PadMode::Constant) {
    Value filled = b.fill(op.getValue(), b.emptyResult());
    if (llvm::is_contained(typeOf(input).getShape(), 0))
      return filled;
    return b.insertSlice(input, filled, getAsOpFoldResult(op.getLow()));
  }
  if (llvm::is_contained(typeOf(input).getShape(), 0))
    return b.emptyResult();

  // Only the border is gathered. It is all read before any of it is written, so
  // that the input can lie in its place in the result.
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  Value result =
      b.insertSlice(input, b.emptyResult(), getAsOpFoldResult(op.getLow()));
  SmallVector<std::pair<Value, SmallVector<OpFoldResult>>> slabs;
  for (auto [axis, low, high] : llvm::enumerate(op.getLow(), op.getHigh())) {
    OpFoldResult inside = b.mixedSizes(input)[axis];
    Value end =
        b.emit<arith::AddIOp>(low, b.size(input, static_cast<int64_t>(axis)));
    for (auto [offset, size] :
         {std::pair(b.index(0), low), std::pair(end, high)}) {
      offsets[axis] = getAsOpFoldResult(offset);
      sizes[axis] = getAsOpFoldResult(size);
      if (!isZeroInteger(size))
        slabs.emplace_back(gatherBorder(op, b, offsets, sizes), offsets);
    }
    offsets[axis] = getAsOpFoldResult(low);
    sizes[axis] = inside;
  }
  for (const auto &[slab, corner] : slabs)
    result = b.insertSlice(slab, result, corner);
  return result;
}

static Value lowerIota(IotaOp op, Emitter &b) {
  return b.map({}, b.emptyResult(), [&](ValueRange) {
    return b.emit<arith::IndexCastOp>(b.getI64Type(),
                                      b.emit<linalg::IndexOp>(op.getAxis()));
  });
}

static Value lowerSplat(tensor::SplatOp op, Emitter &b) {
  return b.fill(op.getInput(), b.emptyResult());
}

/// Written piece by piece, a pair of parts would be stored a lane at a time.
static LogicalResult lowerPairs(tensor::ConcatOp op,
                                PatternRewriter &rewriter) {
  RankedTensorType type = op.getResultType();
  int64_t last = type.getRank() - 1;
  auto isSingle = [](Value piece) {
    return typeOf(piece).getShape().back() == 1;
  };
  if (last == 0 || op.getDimAttr().getInt() != last ||
      op.getInputs().size() != 2 || !llvm::all_of(op.getInputs(), isSingle) ||
      !isa<FloatType>(type.getElementType()))
    return failure();
  Emitter b(op, rewriter);
  auto pieces = llvm::map_to_vector(op.getInputs(), [&](Value piece) {
    return b.mergeAxes(piece, last - 1);
  });
  rewriter.replaceOp(op, b.castTo(type, b.interleave(pieces)));
  return success();
}

void rnnx::populateShapeLowerings(RewritePatternSet &patterns) {
  patterns.add(lowerPairs, /*benefit=*/2);
  addLowering(patterns, lowerReshape);
  addLowering(patterns, lowerBroadcast);
  addLowering(patterns, lowerTranspose);
  addLowering(patterns, lowerReverse);
  addLowering(patterns, lowerPad);
  addLowering(patterns, lowerIota);
  addLowering(patterns, lowerSplat);
}
