#include "TensorBuilder.h"

#include "Support/Index.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

RankedTensorType stream::resized(RankedTensorType type, int64_t axis,
                                 OpFoldResult size) {
  std::optional<int64_t> known =
      size ? getConstantIntValue(size) : std::nullopt;
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = known.value_or(ShapedType::kDynamic);
  return type.clone(shape);
}

Value TensorBuilder::index(OpFoldResult number) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), number);
}

OpFoldResult TensorBuilder::sizeOf(Value tensor, int64_t axis) {
  return tensor::getMixedSize(*this, getLoc(), tensor, axis);
}

Sizes TensorBuilder::sizesOf(Value tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

Sizes TensorBuilder::sizesOf(Value tensor, int64_t axis, OpFoldResult size) {
  Sizes sizes = sizesOf(tensor);
  sizes[axis] = size;
  return sizes;
}

RankedTensorType TensorBuilder::typeFor(ArrayRef<OpFoldResult> sizes,
                                        Type element) {
  return RankedTensorType::get(decomposeMixedValues(sizes).first, element);
}

SmallVector<Value> TensorBuilder::dynamicOf(ArrayRef<OpFoldResult> sizes) {
  return decomposeMixedValues(sizes).second;
}

Value TensorBuilder::empty(ArrayRef<OpFoldResult> sizes, Type element) {
  return tensor::EmptyOp::create(*this, sizes, element);
}

Value TensorBuilder::splat(Value scalar, ArrayRef<OpFoldResult> sizes) {
  return tensor::SplatOp::create(
      *this, scalar, typeFor(sizes, scalar.getType()), dynamicOf(sizes));
}

Value TensorBuilder::zero(Type element) {
  return arith::ConstantOp::create(*this, getZeroAttr(element));
}

Value TensorBuilder::zeros(ArrayRef<OpFoldResult> sizes, Type element) {
  return splat(zero(element), sizes);
}

Value TensorBuilder::filled(Value like, OpFoldResult number) {
  return splat(getValueOrCreateCastToIndexLike(*this, getLoc(),
                                               typeOf(like).getElementType(),
                                               index(number)),
               sizesOf(like));
}

Value TensorBuilder::castTo(Type type, Value tensor) {
  return tensor.getType() == type ? tensor
                                  : createOrFold<tensor::CastOp>(type, tensor);
}

Value TensorBuilder::convert(Value tensor, Type element) {
  RankedTensorType from = typeOf(tensor), to = from.clone(element);
  if (from == to)
    return tensor;
  if (from.getElementTypeBitWidth() < to.getElementTypeBitWidth())
    return arith::ExtFOp::create(*this, to, tensor);
  return arith::TruncFOp::create(*this, to, tensor);
}

/// Upstream does not verify a slice that starts at the end, even an empty one.
static bool coversNothing(Value tensor, ArrayRef<Range> ranges) {
  for (auto [range, size] : llvm::zip(ranges, typeOf(tensor).getShape()))
    if (isZeroInteger(range.size) ||
        (ShapedType::isStatic(size) &&
         getConstantIntValue(range.offset).value_or(0) >= size))
      return true;
  return false;
}

SmallVector<Range> TensorBuilder::fromStart(ArrayRef<OpFoldResult> sizes) {
  return llvm::map_to_vector(sizes, [&](OpFoldResult size) {
    return Range{getIndexAttr(0), size, getIndexAttr(1)};
  });
}

Value TensorBuilder::slice(Value tensor, ArrayRef<Range> ranges) {
  if (coversNothing(tensor, ranges))
    return empty(llvm::map_to_vector(ranges, std::mem_fn(&Range::size)),
                 typeOf(tensor).getElementType());
  return createOrFold<tensor::ExtractSliceOp>(tensor, ranges);
}

Value TensorBuilder::slice(Value tensor, int64_t axis, OpFoldResult offset,
                           OpFoldResult size) {
  SmallVector<Range> ranges = fromStart(sizesOf(tensor, axis, size));
  ranges[axis].offset = offset;
  return slice(tensor, ranges);
}

Value TensorBuilder::insert(Value piece, Value tensor, ArrayRef<Range> ranges) {
  if (coversNothing(tensor, ranges))
    return tensor;
  return tensor::InsertSliceOp::create(*this, piece, tensor, ranges);
}

Value TensorBuilder::insert(Value piece, Value tensor, int64_t axis,
                            OpFoldResult offset) {
  SmallVector<Range> ranges = fromStart(sizesOf(piece));
  ranges[axis].offset = offset;
  return insert(piece, tensor, ranges);
}

Value TensorBuilder::concat(ArrayRef<Value> pieces, int64_t axis) {
  auto kept = llvm::filter_to_vector(
      pieces, [&](Value piece) { return typeOf(piece).getDimSize(axis) != 0; });
  if (kept.size() <= 1)
    return kept.empty() ? pieces.front() : kept.front();
  return tensor::ConcatOp::create(*this, axis, kept);
}

Value TensorBuilder::pad(Value tensor, int64_t axis, OpFoldResult low,
                         OpFoldResult high, Value value, rnnx::PadMode mode) {
  if (isZeroInteger(low) && isZeroInteger(high))
    return tensor;
  RankedTensorType type = typeOf(tensor);
  SmallVector<Value> lows(type.getRank(), index(0)), highs = lows;
  lows[axis] = index(low);
  highs[axis] = index(high);
  Index size = Index(*this, sizeOf(tensor, axis)) + lows[axis] + highs[axis];
  return rnnx::PadOp::create(*this, resized(type, axis, size.folded()), tensor,
                             lows, highs, value, mode);
}

Value TensorBuilder::reshape(Value tensor, int64_t first, int64_t count,
                             ArrayRef<OpFoldResult> sizes) {
  Sizes all = sizesOf(tensor);
  auto same = llvm::to_vector(llvm::seq(typeOf(tensor).getRank()));
  all.insert(all.erase(all.begin() + first, all.begin() + first + count),
             sizes.begin(), sizes.end());
  same.insert(same.erase(same.begin() + first, same.begin() + first + count),
              sizes.size(), -1);
  return createOrFold<rnnx::ReshapeOp>(
      typeFor(all, typeOf(tensor).getElementType()), tensor, dynamicOf(all),
      getDenseI64ArrayAttr(same));
}

Value TensorBuilder::withUnitAxis(Value tensor, int64_t axis) {
  return reshape(tensor, axis, 0, OpFoldResult(getIndexAttr(1)));
}

Value TensorBuilder::reduce(Value tensor, int64_t axis, rnnx::Combiner combiner,
                            bool isUnsigned) {
  RankedTensorType type =
      RankedTensorType::Builder(typeOf(tensor)).dropDim(axis);
  return rnnx::ReduceOp::create(*this, type, tensor, combiner, axis,
                                isUnsigned);
}

Value TensorBuilder::transpose(Value tensor, ArrayRef<int64_t> order) {
  RankedTensorType type = typeOf(tensor);
  RankedTensorType turned =
      type.clone(applyPermutation(type.getShape(), order));
  if (isIdentityPermutation(order))
    return tensor;
  if (!llvm::is_sorted(llvm::filter_to_vector(
          order, [&](int64_t axis) { return type.getDimSize(axis) != 1; })))
    return rnnx::TransposeOp::create(*this, turned, tensor, order);
  return rnnx::ReshapeOp::create(
      *this, turned, tensor,
      dynamicOf(applyPermutation(sizesOf(tensor), order)),
      getDenseI64ArrayAttr(order));
}

Value TensorBuilder::choose(Value condition, function_ref<Value()> then,
                            function_ref<Value()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return *known != 0 ? then() : otherwise();
  std::array<Region, 2> arms;
  std::array<Value, 2> values;
  InsertPoint outside = saveInsertionPoint();
  for (auto [arm, value, build] :
       llvm::zip(arms, values, std::array{then, otherwise})) {
    createBlock(&arm);
    value = build();
  }
  Type type = values[0].getType();
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    for (auto [axis, size] : llvm::enumerate(typeOf(values[1]).getShape()))
      if (size != tensor.getDimSize(axis))
        tensor = resized(tensor, static_cast<int64_t>(axis), nullptr);
    type = tensor;
  }
  restoreInsertionPoint(outside);
  auto branch = CondOp::create(*this, type, condition);
  InsertionGuard guard(*this);
  for (auto [region, arm, value] :
       llvm::zip(branch->getRegions(), arms, values)) {
    region.takeBody(arm);
    setInsertionPointToEnd(&region.front());
    YieldOp::create(*this, castTo(type, value));
  }
  return branch.getResult(0);
}
