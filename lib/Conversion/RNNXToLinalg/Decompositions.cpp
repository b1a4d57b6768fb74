// Rewrites of ops as other `rnnx` ops. They run beside constant folding, so
// whatever they do to weights is done at compile time.

#include "Lowering.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Sums of f16 or bf16 soon stop growing, so they are taken in f32.
template <typename OpTy>
static LogicalResult widenHalfFloats(OpTy op, PatternRewriter &rewriter) {
  Type element = op.getType().getElementType();
  if (!isa<FloatType>(element) || element.getIntOrFloatBitWidth() >= 32)
    return failure();
  Emitter b(op, rewriter);
  auto widened = [&](Value tensor) {
    return typeOf(tensor).clone(b.getF32Type());
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<TensorType>(operand.getType())
               ? b.emit<arith::ExtFOp>(widened(operand), operand)
               : operand;
  });
  Value wide = OpTy::create(b, TypeRange(widened(op)), operands,
                            op->getAttrDictionary().getValue());
  rewriter.replaceOpWithNewOp<arith::TruncFOp>(op, op.getType(), wide);
  return success();
}

static Value transposed(Emitter &b, Value tensor,
                        ArrayRef<int64_t> permutation) {
  RankedTensorType type = typeOf(tensor);
  return b.emit<TransposeOp>(
      type.clone(applyPermutation(type.getShape(), permutation)), tensor,
      permutation);
}

static Value moveAxis(Emitter &b, Value tensor, int64_t from, int64_t to) {
  auto permutation = llvm::to_vector(llvm::seq(typeOf(tensor).getRank()));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transposed(b, tensor, permutation);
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

/// Output `q * stride + phase` is a plain convolution at `q` with the taps
/// `phase`, `phase + stride`, ... reversed. All phases run as extra filters of
/// one convolution and are then interleaved, so no product is spent on the
/// zeros of a dilated input.
static Value decomposeConvTranspose(ConvTransposeOp op, Emitter &b) {
  ArrayRef<int64_t> original = op.getWeights().getType().getShape();
  ArrayRef<int64_t> strides = op.getStrides();
  int64_t groups = op.getGroupsAttr().getInt();
  int64_t rank = op.getType().getRank();
  int64_t filters = original[1] * groups;
  int64_t phases = computeProduct(strides);

  Value weights = b.mergeAxes(
      moveAxis(b, b.splitAxis(op.getWeights(), 0, groups), 1, 2), 0);
  SmallVector<int64_t> dilations(op.getDilations());
  SmallVector<int64_t> padding(rank, 0);
  for (int64_t axis : llvm::seq<int64_t>(2, rank)) {
    int64_t stride = strides[axis - 2];
    int64_t &dilation = dilations[axis - 2];
    if (stride > 1)
      weights = spreadTaps(b, weights, axis, std::exchange(dilation, 1));
    int64_t taps =
        llvm::divideCeilSigned(typeOf(weights).getDimSize(axis), stride);
    weights =
        b.splitAxis(extendAxis(b, weights, axis, taps * stride), axis, taps);
    weights = b.mergeAxes(moveAxis(b, weights, axis + 1, 1), 0);
    padding[axis] = (taps - 1) * dilation;
  }
  weights = b.emit<ReverseOp>(weights.getType(), weights,
                              llvm::to_vector(llvm::seq<int64_t>(2, rank)));

  Value bias = op.getBias();
  if (bias) {
    bias = b.splitAxis(b.withStaticAxis(bias, 0, filters), 0, filters);
    bias = b.mergeAxes(
        b.emit<tensor::ConcatOp>(1, SmallVector<Value>(phases, bias)), 0);
  }

  SmallVector<int64_t> shape(op.getInput().getType().getShape());
  for (auto [size, amount] : llvm::zip(shape, padding))
    if (ShapedType::isStatic(size))
      size += amount;
  shape[1] = filters * phases;
  Value result = ConvOp::create(
      b, op.getType().clone(shape), padWithZeros(b, op.getInput(), padding),
      weights, bias, SmallVector<int64_t>(rank - 2, 1), dilations, groups);

  SmallVector<OpFoldResult> sizes = b.resultSizes();
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(2, rank))) {
    int64_t outer = typeOf(result).getDimSize(1) / strides[axis - 2];
    result = moveAxis(b, b.splitAxis(result, 1, outer), 2, axis + 1);
    result = b.sliceAxis(b.mergeAxes(result, axis), axis, b.getIndexAttr(0),
                         sizes[axis]);
  }
  return result;
}

void rnnx::populateDecompositions(RewritePatternSet &patterns) {
  // These must win over the lowerings when both are in one set.
  PatternBenefit first = 2;
  patterns.add(widenHalfFloats<MatmulOp>, first);
  patterns.add(widenHalfFloats<ConvOp>, first);
  patterns.add(widenHalfFloats<PoolOp>, first);
  patterns.add(widenHalfFloats<ReduceOp>, first);
  patterns.add(widenHalfFloats<CumulateOp>, first);
  patterns.add(widenHalfFloats<SoftmaxOp>, first);
  addLowering(patterns, decomposeConvTranspose);
}
