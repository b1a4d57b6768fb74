// The result sizes of each op.

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnx;
using rnnx::detail::SizeReader;
using Sizes = SmallVector<OpFoldResult>;

static ArrayRef<int64_t> shapeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getShape();
}

OpFoldResult SizeReader::constant(int64_t size) const {
  return getAsIndexOpFoldResult(op->getContext(), size);
}

OpFoldResult SizeReader::index(Value size) const {
  return builder ? OpFoldResult(size) : OpFoldResult();
}

OpFoldResult SizeReader::axis(Value tensor, int64_t axis) const {
  if (builder)
    return tensor::getMixedSize(*builder, op->getLoc(), tensor, axis);
  int64_t size = shapeOf(tensor)[axis];
  return ShapedType::isDynamic(size) ? OpFoldResult() : constant(size);
}

Sizes SizeReader::shape(Value tensor) const {
  return llvm::map_to_vector(llvm::seq<int64_t>(shapeOf(tensor).size()),
                             [&](int64_t k) { return axis(tensor, k); });
}

Sizes SizeReader::declared(ValueRange dynamicSizes) const {
  return getMixedValues(shapeOf(op->getResult(0)), dynamicSizes,
                        op->getContext());
}

OpFoldResult SizeReader::apply(AffineExpr expr,
                               ArrayRef<OpFoldResult> dims) const {
  if (builder)
    return affine::makeComposedFoldedAffineApply(*builder, op->getLoc(), expr,
                                                 dims);
  if (llvm::is_contained(dims, OpFoldResult()))
    return {};
  AffineExpr folded = expr.replaceDims(
      getAffineConstantExprs(*getConstantIntValues(dims), op->getContext()));
  auto size = dyn_cast<AffineConstantExpr>(folded);
  return size ? constant(size.getValue()) : OpFoldResult();
}

Sizes SizeReader::conform(Sizes sizes) const {
  for (auto [size, declared] : llvm::zip(sizes, shapeOf(op->getResult(0)))) {
    if (ShapedType::isDynamic(declared))
      size = getValueOrCreateConstantIndexOp(*builder, op->getLoc(), size);
    else
      size = constant(declared);
  }
  return sizes;
}

/// Replaces each trailing size by the number of windows that fit in it.
static void countWindows(const SizeReader &reader, MLIRContext *context,
                         Sizes &sizes, ArrayRef<int64_t> window,
                         ArrayRef<int64_t> strides,
                         ArrayRef<int64_t> dilations) {
  AffineExpr length = getAffineDimExpr(0, context);
  for (auto [size, taps, stride, dilation] :
       llvm::zip(MutableArrayRef(sizes).take_back(window.size()), window,
                 strides, dilations))
    size = reader.apply(
        (length - ((taps - 1) * dilation + 1)).floorDiv(stride) + 1, size);
}

Sizes ReshapeOp::inferSizes(const SizeReader &reader) {
  return reader.declared(getSizes());
}

Sizes BroadcastOp::inferSizes(const SizeReader &reader) {
  return reader.declared(getSizes());
}

Sizes IotaOp::inferSizes(const SizeReader &reader) {
  return reader.declared(getSizes());
}

Sizes TransposeOp::inferSizes(const SizeReader &reader) {
  return applyPermutation(reader.shape(getInput()), getPermutation());
}

Sizes ReverseOp::inferSizes(const SizeReader &reader) {
  return reader.shape(getInput());
}

Sizes PadOp::inferSizes(const SizeReader &reader) {
  AffineExpr before, length, after;
  bindDims(getContext(), before, length, after);
  Sizes sizes = reader.shape(getInput());
  for (auto [low, size, high] : llvm::zip(getLow(), sizes, getHigh()))
    size = reader.apply(before + length + after,
                        {reader.index(low), size, reader.index(high)});
  return sizes;
}

Sizes MatmulOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getLhs());
  int64_t rank = getRhs().getType().getRank();
  sizes.back() = reader.axis(getRhs(), rank - (getTransposeRhs() ? 2 : 1));
  return sizes;
}

Sizes ConvOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getInput());
  sizes[1] = reader.axis(getWeights(), 0);
  countWindows(reader, getContext(), sizes, shapeOf(getWeights()).drop_front(2),
               getStrides(), getDilations());
  return sizes;
}

Sizes ConvTransposeOp::inferSizes(const SizeReader &reader) {
  ArrayRef<int64_t> weights = shapeOf(getWeights());
  AffineExpr length = getAffineDimExpr(0, getContext());
  Sizes sizes = reader.shape(getInput());
  sizes[1] = reader.constant(weights[1] * getGroupsAttr().getInt());
  for (auto [size, taps, stride, dilation] :
       llvm::zip(llvm::drop_begin(sizes, 2), weights.drop_front(2),
                 getStrides(), getDilations()))
    size =
        reader.apply((length - 1) * stride + ((taps - 1) * dilation + 1), size);
  return sizes;
}

Sizes PoolOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getInput());
  countWindows(reader, getContext(), sizes, getWindow(), getStrides(),
               getDilations());
  return sizes;
}

Sizes AdaptivePoolOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getInput());
  sizes[getAxis()] = reader.index(getSize());
  return sizes;
}

Sizes ReduceOp::inferSizes(const SizeReader &reader) {
  Sizes sizes;
  for (int64_t axis : llvm::seq(getInput().getType().getRank()))
    if (!llvm::is_contained(getAxes(), axis))
      sizes.push_back(reader.axis(getInput(), axis));
  return sizes;
}

Sizes ArgReduceOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getInput());
  sizes.erase(sizes.begin() + getAxis());
  return sizes;
}

Sizes CumulateOp::inferSizes(const SizeReader &reader) {
  return reader.shape(getInput());
}

Sizes SortOp::inferSizes(const SizeReader &reader) {
  return reader.shape(getInput());
}

Sizes SoftmaxOp::inferSizes(const SizeReader &reader) {
  return reader.shape(getInput());
}

Sizes GatherOp::inferSizes(const SizeReader &reader) {
  Sizes input = reader.shape(getInput());
  Sizes sizes(ArrayRef(input).take_front(getAxis()));
  sizes.append(reader.shape(getIndices().front()));
  llvm::append_range(
      sizes, ArrayRef(input).drop_front(getAxis() + getIndices().size()));
  return sizes;
}

Sizes ScatterOp::inferSizes(const SizeReader &reader) {
  return reader.shape(getInput());
}

Sizes FftOp::inferSizes(const SizeReader &reader) {
  Sizes sizes = reader.shape(getInputs().front());
  if (getOutputs().size() == 1)
    sizes.back() = reader.index(getLength());
  else if (getInputs().size() == 1)
    sizes.back() = reader.apply(
        getAffineDimExpr(0, getContext()).floorDiv(2) + 1, sizes.back());
  return sizes;
}

Sizes RandomBitsOp::inferSizes(const SizeReader &reader) {
  return reader.declared(getSizes());
}
