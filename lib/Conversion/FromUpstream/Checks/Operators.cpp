// What the ops of `rnnx` leave to their importer. A program that was written by
// other means has nobody else to check it.

#include "Checker.h"

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

static ArrayRef<int64_t> declaredShape(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getShape();
}

static void requireSizes(Checker &c, Value tensor,
                         ArrayRef<OpFoldResult> expected, const Twine &what) {
  for (auto [axis, size] : llvm::enumerate(expected))
    c.requireEqual(c.facts.sizeOf(tensor, axis), size,
                   "size of " + what + " along axis " + Twine(axis));
}

static void requireCounts(Checker &c, ValueRange sizes) {
  for (Value size : sizes)
    c.requireAtLeast(size, c.getIndexAttr(0), "a size");
}

/// The verifier lets a result have a static size where its operands imply one
/// that is only known at run time.
template <typename OpTy>
static void checkStaticResult(Checker &c, OpTy op) {
  SmallVector<OpFoldResult> known = op.inferSizes({op, nullptr}), implied;
  for (auto [axis, size] : llvm::enumerate(declaredShape(op->getResult(0)))) {
    if (ShapedType::isDynamic(size) || known[axis])
      continue;
    if (implied.empty())
      implied = op.inferSizes({op, &c});
    c.requireEqual(implied[axis], c.getIndexAttr(size),
                   "size of the result along axis " + Twine(axis));
  }
}

static SmallVector<OpFoldResult> givenSizes(Value result, ValueRange sizes) {
  return getMixedValues(declaredShape(result), sizes, result.getContext());
}

static void checkOperands(Checker &c, rnnx::ReshapeOp op) {
  for (auto [size, axis] :
       llvm::zip(givenSizes(op, op.getSizes()),
                 op.getSameSizeAs().value_or(ArrayRef<int64_t>())))
    if (axis >= 0)
      c.requireEqual(size, c.facts.sizeOf(op.getInput(), axis),
                     "the size that same_size_as takes from axis " +
                         Twine(axis));
}

static void checkOperands(Checker &c, rnnx::BroadcastOp op) {
  requireCounts(c, op.getSizes());
  SmallVector<OpFoldResult> sizes = givenSizes(op, op.getSizes());
  ArrayRef<int64_t> shape = declaredShape(op.getInput());
  for (auto [axis, size] :
       llvm::enumerate(ArrayRef(sizes).take_back(shape.size())))
    if (shape[axis] != 1)
      c.requireEqual(c.facts.sizeOf(op.getInput(), axis), size,
                     "size of what is broadcast along axis " + Twine(axis));
}

static void checkOperands(Checker &c, rnnx::IotaOp op) {
  requireCounts(c, op.getSizes());
}

static void checkOperands(Checker &c, rnnx::RandomBitsOp op) {
  requireCounts(c, op.getSizes());
}

static void checkOperands(Checker &c, rnnx::PadOp op) {
  if (op.getMode() == rnnx::PadMode::Constant)
    return;
  int64_t least = op.getMode() == rnnx::PadMode::Reflect ? 2 : 1;
  for (auto [axis, low, high] : llvm::enumerate(op.getLow(), op.getHigh()))
    c.requireAtLeast(c.facts.sizeOf(op.getInput(), axis), c.getIndexAttr(least),
                     "the padded axis " + Twine(axis),
                     c.isAnyZero((c.index(low) + c.index(high)).folded()));
}

static void checkOperands(Checker &c, rnnx::MatmulOp op) {
  SmallVector<OpFoldResult> lhs = c.facts.sizesOf(op.getLhs()),
                            rhs = c.facts.sizesOf(op.getRhs());
  OpFoldResult width = rhs.pop_back_val(), depth = rhs.pop_back_val();
  if (op.getTransposeRhs())
    std::swap(width, depth);
  c.requireEqual(lhs.back(), depth, "size of the axis that a product sums");
  requireSizes(c, op.getLhs(), rhs, "the left factor");
  if (op.getBias())
    requireSizes(c, op.getBias(), width, "the bias");
}

/// A stream's chunk may give no step at all, which is harmless.
template <typename OpTy>
static void checkWindows(Checker &c, OpTy op, ArrayRef<int64_t> window) {
  int64_t axis = op.getInput().getType().getRank() - window.size();
  for (auto [taps, stride, dilation] :
       llvm::zip(window, op.getStrides(), op.getDilations())) {
    int64_t overlap = (taps - 1) * dilation + 1 - stride;
    int64_t least = isa<rnnx::ConvTransposeOp>(*op) ? overlap < 0 : overlap;
    if (least > 0)
      c.requireAtLeast(c.facts.sizeOf(op.getInput(), axis),
                       c.getIndexAttr(least),
                       "the input of a window along axis " + Twine(axis));
    ++axis;
  }
}

template <typename OpTy>
static void checkConvolution(Checker &c, OpTy op, bool isTransposed) {
  ArrayRef<int64_t> weights = declaredShape(op.getWeights());
  int64_t filters = weights[0],
          channels = weights[1] * op.getGroupsAttr().getInt();
  if (isTransposed)
    std::swap(filters, channels);
  c.requireEqual(c.facts.sizeOf(op.getInput(), 1), c.getIndexAttr(channels),
                 "number of channels");
  if (op.getBias())
    requireSizes(c, op.getBias(), {c.getIndexAttr(filters)}, "the bias");
  checkWindows(c, op, weights.drop_front(2));
}

static void checkOperands(Checker &c, rnnx::ConvOp op) {
  checkConvolution(c, op, /*isTransposed=*/false);
}

static void checkOperands(Checker &c, rnnx::ConvTransposeOp op) {
  checkConvolution(c, op, /*isTransposed=*/true);
}

static void checkOperands(Checker &c, rnnx::PoolOp op) {
  checkWindows(c, op, op.getWindow());
}

static void checkOperands(Checker &c, rnnx::AdaptivePoolOp op) {
  requireCounts(c, op.getSize());
  c.product({op.getSize(), c.facts.sizeOf(op.getInput(), op.getAxis())});
}

static void checkOperands(Checker &c, rnnx::ArgReduceOp op) {
  c.requireAtLeast(c.facts.sizeOf(op.getInput(), op.getAxis()),
                   c.getIndexAttr(1), "the axis that is searched");
}

template <typename OpTy>
static void checkIndices(Checker &c, OpTy op) {
  int64_t axis = op.getAxis();
  for (Value indices : op.getIndices()) {
    c.requireSameSizes(indices, op.getIndices().front(), "the indices");
    OpFoldResult size = c.facts.sizeOf(op.getInput(), axis);
    std::optional<int64_t> known = getConstantIntValue(size);
    if (!known || c.facts.rangeOf(indices).umax().uge(*known)) {
      auto type = cast<RankedTensorType>(indices.getType());
      SmallVector<Value> sizes;
      for (int64_t own : llvm::seq(type.getRank()))
        if (type.isDynamicDim(own))
          sizes.push_back(c.size(indices, own));
      Value limits = tensor::SplatOp::create(
          c, c.createOrFold<arith::IndexCastOp>(c.getI64Type(), c.index(size)),
          type, sizes);
      c.require(c.compare(arith::CmpIPredicate::ult, indices, limits),
                "an index along axis " + Twine(axis) + " is out of bounds");
    }
    ++axis;
  }
}

static void checkOperands(Checker &c, rnnx::GatherOp op) {
  checkIndices(c, op);
}

static void checkOperands(Checker &c, rnnx::ScatterOp op) {
  checkIndices(c, op);
  SmallVector<OpFoldResult> sizes = c.facts.sizesOf(op.getInput());
  auto *first = sizes.begin() + op.getAxis();
  SmallVector<OpFoldResult> places = c.facts.sizesOf(op.getIndices().front());
  sizes.insert(sizes.erase(first, first + op.getIndices().size()),
               places.begin(), places.end());
  requireSizes(c, op.getUpdates(), sizes, "the updates");
}

static void checkOperands(Checker &c, rnnx::FftOp op) {
  Value real = op.getInputs().front();
  c.requireSameSizes(op.getInputs().back(), real, "the imaginary parts");
  c.requireAtLeast(op.getLength(), c.getIndexAttr(1),
                   "the length of a transform");
  Index length = c.index(op.getLength());
  c.requireEqual(
      c.facts.sizesOf(real).back(),
      (op.getOutputs().size() == 1 ? length / 2 + 1 : length).folded(),
      "size of what is transformed");
}

void upstream::checkOperator(Checker &c, Operation *op) {
  using namespace rnnx;
  llvm::TypeSwitch<Operation *>(op)
      .Case<AdaptivePoolOp, ArgReduceOp, BroadcastOp, ConvOp, ConvTransposeOp,
            FftOp, GatherOp, IotaOp, MatmulOp, PadOp, PoolOp, RandomBitsOp,
            ReshapeOp, ScatterOp>([&](auto each) {
        checkOperands(c, each);
        checkStaticResult(c, each);
      })
      .Case<CumulateOp, ReduceOp, ReverseOp, SoftmaxOp, SortOp, TransposeOp>(
          [&](auto each) { checkStaticResult(c, each); })
      .Case([&](ComplexOp pair) {
        if (isa<RankedTensorType>(pair.getType()))
          c.requireSameSizes(pair.getImaginary(), pair.getReal(),
                             "the imaginary parts");
      });
}
