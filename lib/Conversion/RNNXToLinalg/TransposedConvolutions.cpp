// Output `q * stride + phase` of a transposed convolution is a plain
// convolution at `q`, with the taps `phase`, `phase + stride`, ... reversed.
// Phases with equally many taps run as extra filters of one convolution, and
// all are then interleaved. So no product is spent on the zeros of a dilated
// input.

#include "Lowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnx;

namespace {
/// Neighbouring phases of one axis that have equally many taps.
struct Phases {
  int64_t first, count, taps;
};

class PhaseSplitter {
public:
  PhaseSplitter(ConvTransposeOp op, Emitter &b);

  /// Leaves out the outputs that lie whole strides away from a span.
  /// Returns the position of the first that is left.
  int64_t restrictTo(int64_t axis, int64_t offset, Value size);
  /// The outputs, which may go on past the end of the op's.
  Value build();

private:
  Value weightsOf(ArrayRef<Phases> chosen);
  Value convolve(ArrayRef<Phases> chosen);

  ConvTransposeOp op;
  Emitter &b;
  int64_t spatial, groups, filtersPerGroup;
  /// With no dilation where there is a stride, and with padding.
  Value weights, input;
  SmallVector<int64_t> dilations;
  /// For each spatial axis, one or two kinds, the longer first.
  SmallVector<SmallVector<Phases, 2>> kinds;
};
} // namespace

static Value transposed(Emitter &b, Value tensor,
                        ArrayRef<int64_t> permutation) {
  RankedTensorType type = typeOf(tensor);
  return b.emit<TransposeOp>(
      type.clone(applyPermutation(type.getShape(), permutation)), tensor,
      permutation);
}

/// Appends zeros to one axis of a static tensor, in a way that folds.
static Value extendAxis(Emitter &b, Value tensor, int64_t axis, int64_t size) {
  RankedTensorType type = typeOf(tensor);
  if (type.getDimSize(axis) == size)
    return tensor;
  RankedTensorType missing = withSize(type, axis, size - type.getDimSize(axis));
  Value zeros = b.emit<arith::ConstantOp>(b.getZeroAttr(missing));
  return b.emit<tensor::ConcatOp>(axis, ValueRange{tensor, zeros});
}

/// Puts `dilation - 1` zeros between the taps of one axis.
static Value spreadTaps(Emitter &b, Value weights, int64_t axis,
                        int64_t dilation) {
  int64_t taps = typeOf(weights).getDimSize(axis);
  weights = extendAxis(b, b.splitAxis(weights, axis, taps), axis + 1, dilation);
  return b.sliceAxis(b.mergeAxes(weights, axis), axis, b.getIndexAttr(0),
                     b.getIndexAttr((taps - 1) * dilation + 1));
}

static Value padWithZeros(Emitter &b, Value tensor, ArrayRef<int64_t> amounts) {
  RankedTensorType type = typeOf(tensor);
  SmallVector<int64_t> shape(type.getShape());
  SmallVector<Value> ends;
  for (auto [size, amount] : llvm::zip(shape, amounts)) {
    ends.push_back(b.index(amount));
    if (ShapedType::isStatic(size))
      size += 2 * amount;
  }
  return b.emit<PadOp>(type.clone(shape), tensor, ends, ends,
                       b.neutral({Combiner::Add}, type.getElementType()),
                       PadMode::Constant);
}

PhaseSplitter::PhaseSplitter(ConvTransposeOp op, Emitter &b)
    : op(op), b(b), spatial(static_cast<int64_t>(op.getStrides().size())),
      groups(op.getGroupsAttr().getInt()),
      filtersPerGroup(op.getWeights().getType().getDimSize(1)),
      weights(op.getWeights()), dilations(op.getDilations()) {
  SmallVector<int64_t> padding(2 + spatial, 0);
  for (int64_t axis : llvm::seq(spatial)) {
    int64_t stride = op.getStrides()[axis];
    if (stride > 1 && dilations[axis] > 1)
      weights =
          spreadTaps(b, weights, 2 + axis, std::exchange(dilations[axis], 1));
    // A phase with no tap still has to give the bias.
    int64_t size = std::max(typeOf(weights).getDimSize(2 + axis), stride);
    weights = extendAxis(b, weights, 2 + axis, size);
    int64_t taps = size / stride, longer = size % stride;
    auto &own = kinds.emplace_back();
    if (longer != 0)
      own.push_back({0, longer, taps + 1});
    own.push_back({longer, stride - longer, taps});
    padding[2 + axis] = (own.front().taps - 1) * dilations[axis];
  }
  input = padWithZeros(b, op.getInput(), padding);
}

int64_t PhaseSplitter::restrictTo(int64_t axis, int64_t offset, Value size) {
  int64_t stride = op.getStrides()[axis], first = offset / stride;
  int64_t reach = (kinds[axis].front().taps - 1) * dilations[axis];
  // The phases that the span touches, and what their last window reads.
  Value length = b.emit<arith::DivUIOp>(
      b.emit<arith::AddIOp>(
          size, b.index(offset % stride + stride - 1 + reach * stride)),
      b.index(stride));
  input = b.sliceAxis(input, 2 + axis, b.getIndexAttr(first),
                      getAsOpFoldResult(length));
  return first * stride;
}

/// As [(group, phases..., filter), channel, taps...].
Value PhaseSplitter::weightsOf(ArrayRef<Phases> chosen) {
  Value own = weights;
  for (int64_t axis : llvm::reverse(llvm::seq(spatial))) {
    const Phases &phases = chosen[axis];
    SmallVector<Value> taps;
    if (phases.count != op.getStrides()[axis]) {
      for (int64_t tap : llvm::seq(phases.taps))
        taps.push_back(b.sliceAxis(
            own, 2 + axis,
            b.getIndexAttr(tap * op.getStrides()[axis] + phases.first),
            b.getIndexAttr(phases.count)));
      own = b.emit<tensor::ConcatOp>(2 + axis, taps);
    }
    own = b.splitAxis(own, 2 + axis, phases.taps);
  }
  SmallVector<int64_t> order = {0};
  for (int64_t axis : llvm::seq(spatial))
    order.push_back(4 + 2 * axis);
  order.append({2, 1});
  for (int64_t axis : llvm::seq(spatial))
    order.push_back(3 + 2 * axis);
  own = transposed(b, b.splitAxis(own, 0, groups), order);
  for (int64_t left = spatial + 1; left > 0; --left)
    own = b.mergeAxes(own, 0);
  return b.emit<ReverseOp>(own.getType(), own,
                           llvm::to_vector(llvm::seq<int64_t>(2, 2 + spatial)));
}

/// Those phases, as [batch, group, filter, (position, phase)...].
Value PhaseSplitter::convolve(ArrayRef<Phases> chosen) {
  Value windows = input, bias = op.getBias();
  SmallVector<int64_t> shape(typeOf(input).getShape());
  int64_t phases = 1;
  for (auto [axis, own] : llvm::enumerate(chosen)) {
    auto place = static_cast<int64_t>(2 + axis);
    phases *= own.count;
    int64_t longest = kinds[axis].front().taps;
    if (own.taps < longest) {
      Value rest = b.emit<arith::SubIOp>(b.size(windows, place), b.index(1));
      windows = b.sliceAxis(windows, place, b.getIndexAttr(1),
                            getAsOpFoldResult(rest));
    }
    if (ShapedType::isStatic(shape[place]))
      shape[place] -= (longest - 1) * dilations[axis];
  }
  shape[1] = groups * phases * filtersPerGroup;
  if (bias) {
    bias = b.splitAxis(b.withStaticAxis(bias, 0, groups * filtersPerGroup), 0,
                       groups);
    bias = b.mergeAxes(
        b.emit<tensor::ConcatOp>(1, SmallVector<Value>(phases, bias)), 0);
  }
  Value result =
      ConvOp::create(b, op.getType().clone(shape), windows, weightsOf(chosen),
                     bias, SmallVector<int64_t>(spatial, 1), dilations, groups);
  result = b.splitAxis(result, 1, groups);
  SmallVector<int64_t> order = {0, 1, 2 + spatial};
  for (int64_t axis : llvm::seq(spatial)) {
    result = b.splitAxis(result, 2 + axis, chosen[axis].count);
    order.append({3 + spatial + axis, 2 + axis});
  }
  return transposed(b, result, order);
}

Value PhaseSplitter::build() {
  SmallVector<Phases> chosen;
  // Joins the kinds of one axis, each with all kinds of the later axes.
  auto join = [&](auto &&self, int64_t axis) -> Value {
    if (axis == spatial)
      return convolve(chosen);
    SmallVector<Value, 2> parts;
    for (const Phases &phases : kinds[axis]) {
      chosen.push_back(phases);
      parts.push_back(self(self, axis + 1));
      chosen.pop_back();
    }
    return b.emit<tensor::ConcatOp>(4 + 2 * axis, parts);
  };
  Value result = b.mergeAxes(join(join, 0), 1);
  for (int64_t axis : llvm::seq<int64_t>(2, 2 + spatial))
    result = b.mergeAxes(result, axis);
  return result;
}

static Value lowerWhole(ConvTransposeOp op, Emitter &b) {
  Value result = PhaseSplitter(op, b).build();
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  for (int64_t axis : llvm::seq<int64_t>(2, op.getType().getRank()))
    result = b.sliceAxis(result, axis, b.getIndexAttr(0), sizes[axis]);
  return result;
}

/// A layer that runs a frame at a time keeps one row of its result, and padding
/// crops it too. Only what is kept is computed.
static LogicalResult lowerCropped(ConvTransposeOp op,
                                  PatternRewriter &rewriter) {
  SmallVector<int64_t> offsets(op.getType().getRank(), 0);
  tensor::ExtractSliceOp last;
  Value kept = op;
  while (kept.hasOneUse()) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(*kept.user_begin());
    if (!slice || !slice.getOffsets().empty() || !slice.hasUnitStride() ||
        slice.getDroppedDims().any() || slice->getBlock() != op->getBlock())
      break;
    for (auto [sum, own] : llvm::zip(offsets, slice.getStaticOffsets()))
      sum += own;
    kept = last = slice;
  }
  RankedTensorType type = typeOf(kept);
  if (!last || llvm::is_contained(type.getShape(), 0) ||
      llvm::is_contained(op.getInput().getType().getShape(), 0))
    return failure();
  // The sizes of the slice may be computed after the op.
  rewriter.setInsertionPoint(last);
  Emitter b(op, rewriter);
  PhaseSplitter splitter(op, b);
  SmallVector<OpFoldResult> sizes = last.getMixedSizes();
  for (int64_t axis : llvm::seq<int64_t>(2, type.getRank()))
    offsets[axis] -= splitter.restrictTo(
        axis - 2, offsets[axis],
        getValueOrCreateConstantIndexOp(b, op.getLoc(), sizes[axis]));
  Value result = splitter.build();
  for (int64_t axis : llvm::seq(type.getRank()))
    result =
        b.sliceAxis(result, axis, b.getIndexAttr(offsets[axis]), sizes[axis]);
  rewriter.replaceAllUsesWith(kept, b.castTo(type, result));
  for (Operation *dead = nullptr; dead != op;) {
    dead = kept.getDefiningOp();
    kept = dead->getOperand(0);
    rewriter.eraseOp(dead);
  }
  return success();
}

void rnnx::populateTransposedConvolutions(RewritePatternSet &patterns) {
  patterns.add(lowerCropped, /*benefit=*/2);
  addLowering(patterns, lowerWhole);
}
