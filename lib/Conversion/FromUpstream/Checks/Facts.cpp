#include "Facts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;
using namespace mlir::rnnexport::upstream;

/// More than any memory holds, and far from an overflow.
constexpr int64_t kLargestSize = int64_t(1) << 48;
constexpr int64_t kFarFromOverflow = int64_t(1) << 60;
constexpr int kDeepestProof = 8;

OpBuilder Facts::builderAt(Operation *op) { return OpBuilder(op, this); }

void Facts::notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) {
  created.push_back(op);
  unlearned.push_back(op);
}

void Facts::learnOfNewOps() {
  for (Operation *op : std::exchange(unlearned, {}))
    learn(op);
}

void Facts::eraseUnusedOps() {
  for (Operation *op : llvm::reverse(created))
    if (isOpTriviallyDead(op))
      op->erase();
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

OpFoldResult Facts::sizeOf(Value tensor, int64_t axis) {
  OpBuilder builder(tensor.getContext());
  auto type = cast<ShapedType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  OpFoldResult &known = sizes[{tensor, axis}];
  if (!known) {
    builder.setInsertionPointAfterValue(tensor);
    auto size = tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis);
    created.append({size.getIndex().getDefiningOp(), size});
    ranges.try_emplace(size, ConstantIntRanges::fromSigned(
                                 APInt(64, 0), APInt(64, kLargestSize)));
    fromSizes.insert(size);
    known = size.getResult();
  }
  while (OpFoldResult next = replaced.lookup(dyn_cast<Value>(known)))
    known = next;
  return known;
}

SmallVector<OpFoldResult> Facts::sizesOf(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return sizeOf(tensor, axis); });
}

static bool isDynamicTensor(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && !type.hasStaticShape();
}

/// The operand whose sizes a result has, or null.
static Value sameSizedOperand(OpResult result) {
  Operation *op = result.getOwner();
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return update.getTiedOpOperand(result)->get();
  if (op->hasTrait<OpTrait::Elementwise>() || isa<tensor::CastOp>(op))
    for (Value operand : op->getOperands())
      if (isa<RankedTensorType>(operand.getType()))
        return operand;
  return nullptr;
}

void Facts::learnSizes(Operation *op) {
  if (llvm::none_of(op->getResults(), isDynamicTensor))
    return;
  if (sameSizedOperand(op->getResult(0))) {
    for (OpResult result : op->getResults())
      for (auto [axis, size] :
           llvm::enumerate(sizesOf(sameSizedOperand(result))))
        sizes[{result, axis}] = size;
    return;
  }
  OpBuilder builder = builderAt(op);
  ReifiedRankedShapedTypeDims shapes;
  if (op->getNumResults() != 1 ||
      failed(reifyResultShapes(builder, op, shapes)))
    return;
  learnOfNewOps();
  for (auto [axis, size] : llvm::enumerate(shapes.front()))
    if (auto value = dyn_cast_if_present<Value>(size))
      sizes[{op->getResult(0), axis}] = getAsOpFoldResult(value);
    else
      sizes[{op->getResult(0), axis}] = size;
}

void Facts::learn(Operation *op) {
  auto read = dyn_cast<tensor::DimOp>(op);
  auto type =
      read ? dyn_cast<RankedTensorType>(read.getSource().getType()) : nullptr;
  int64_t axis = type ? read.getConstantIndex().value_or(-1) : -1;
  if (axis < 0 || axis >= type.getRank()) {
    if (op->getNumRegions() == 0 &&
        llvm::all_of(op->getOperands(), [&](Value operand) {
          return !isa<ShapedType>(operand.getType()) && !comesFromData(operand);
        }))
      fromSizes.insert_range(op->getResults());
    learnRanges(op);
    return learnSizes(op);
  }
  OpBuilder builder(op);
  OpFoldResult size = sizeOf(read.getSource(), axis);
  read.replaceAllUsesWith(
      getValueOrCreateConstantIndexOp(builder, op->getLoc(), size));
  replaced[read] = size;
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

ConstantIntRanges Facts::rangeOf(OpFoldResult number) const {
  if (auto known = dyn_cast<Attribute>(number))
    return ConstantIntRanges::constant(cast<IntegerAttr>(known).getValue());
  auto value = cast<Value>(number);
  if (OpFoldResult next = replaced.lookup(value))
    return rangeOf(next);
  if (auto found = ranges.find(value); found != ranges.end())
    return found->second;
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return ConstantIntRanges::constant(constant);
  return ConstantIntRanges::maxRange(
      ConstantIntRanges::getStorageBitwidth(value.getType()));
}

bool Facts::comesFromData(OpFoldResult number) const {
  while (OpFoldResult next = replaced.lookup(dyn_cast<Value>(number)))
    number = next;
  return !getConstantIntValue(number) &&
         !fromSizes.contains(cast<Value>(number));
}

void Facts::learnRanges(Operation *op) {
  auto isInteger = [](Type type) {
    return getElementTypeOrSelf(type).isIntOrIndex();
  };
  auto inference = dyn_cast<InferIntRangeInterface>(op);
  if (!inference || !llvm::all_of(op->getOperandTypes(), isInteger) ||
      !llvm::all_of(op->getResultTypes(), isInteger) || isa<tensor::DimOp>(op))
    return;
  // Upstream would look at each element of the weights.
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (auto type = dyn_cast<ShapedType>(constant.getType());
        type && (type.getNumElements() == 0 || type.getNumElements() > 4096))
      return;
  inference.inferResultRanges(
      llvm::map_to_vector(op->getOperands(),
                          [&](Value operand) { return rangeOf(operand); }),
      [&](Value result, const ConstantIntRanges &range) {
        ranges.insert_or_assign(result, range);
      });
}

void Facts::learnCounter(Value counter, OpFoldResult first, OpFoldResult end) {
  ends[counter] = end;
  APInt least = rangeOf(first).smin(), most = rangeOf(end).smax();
  if (least.slt(most))
    ranges.insert_or_assign(counter,
                            ConstantIntRanges::fromSigned(least, most - 1));
}

OpFoldResult Facts::leaderOf(OpFoldResult number) const {
  while (OpFoldResult next = replaced.lookup(dyn_cast<Value>(number)))
    number = next;
  auto isLossless = [&](arith::IndexCastOp cast) {
    unsigned bits = ConstantIntRanges::getStorageBitwidth(cast.getType());
    ConstantIntRanges range = rangeOf(cast.getIn());
    return range.smin().isSignedIntN(bits) && range.smax().isSignedIntN(bits);
  };
  while (auto value = dyn_cast<Value>(number)) {
    if (auto cast = value.getDefiningOp<arith::IndexCastOp>();
        cast && isLossless(cast))
      number = cast.getIn();
    else if (OpFoldResult equal = equals.lookup(value))
      number = equal;
    else
      break;
  }
  if (std::optional<int64_t> constant = getConstantIntValue(number))
    return Builder(number.getContext()).getIndexAttr(*constant);
  return number;
}

bool Facts::areEqual(OpFoldResult first, OpFoldResult second) const {
  return leaderOf(first) == leaderOf(second);
}

void Facts::learnEqual(OpFoldResult first, OpFoldResult second) {
  first = leaderOf(first);
  second = leaderOf(second);
  if (!isa<Value>(first))
    std::swap(first, second);
  if (first != second && isa<Value>(first))
    equals.insert(cast<Value>(first), second);
}

bool Facts::isAtMost(OpFoldResult low, OpFoldResult high, int64_t gap,
                     int depth) const {
  auto least = [&](OpFoldResult x) { return rangeOf(x).smin().getSExtValue(); };
  auto most = [&](OpFoldResult x) { return rangeOf(x).smax().getSExtValue(); };
  auto isSmall = [&](int64_t x) {
    return x > -kFarFromOverflow && x < kFarFromOverflow;
  };
  if (int64_t sum = 0; !llvm::AddOverflow(most(low), gap, sum) &&
                       (sum <= least(high) || sum <= least(leaderOf(high))))
    return true;
  if (areEqual(low, high))
    return gap <= 0;
  if (depth == kDeepestProof || !isSmall(gap))
    return false;
  auto follows = [&](OpFoldResult x, OpFoldResult y, int64_t more = 0) {
    return isAtMost(x, y, gap + more, depth + 1);
  };
  // A sum that wraps around has the whole range of its type.
  auto isExact = [&](Operation *sum) {
    return !rangeOf(sum->getResult(0)).smin().isMinSignedValue() &&
           llvm::all_of(sum->getOperands(), [&](Value term) {
             return isSmall(least(term)) && isSmall(most(term));
           });
  };

  // The operand of a cast has the value, but perhaps not the leader's op.
  auto source = [&](OpFoldResult number) {
    Value value = dyn_cast<Value>(number);
    while (value && value.getDefiningOp<arith::IndexCastOp>() &&
           areEqual(value, value.getDefiningOp()->getOperand(0)))
      value = value.getDefiningOp()->getOperand(0);
    return value;
  };
  Value lesser = source(low), greater = source(high);
  if (OpFoldResult end = ends.lookup(lesser); end && follows(end, high, -1))
    return true;
  if (Operation *op = lesser ? lesser.getDefiningOp() : nullptr;
      op && op->getNumOperands() == 2) {
    Value x = op->getOperand(0), y = op->getOperand(1);
    if ((isa<arith::MinSIOp>(op) && (follows(x, high) || follows(y, high))) ||
        (isa<arith::MaxSIOp>(op) && follows(x, high) && follows(y, high)) ||
        (isa<arith::AddIOp>(op) && isExact(op) && follows(x, high, most(y))) ||
        (isa<arith::SubIOp>(op) && isExact(op) && follows(x, high, -least(y))))
      return true;
  }
  auto difference = greater ? greater.getDefiningOp<arith::SubIOp>() : nullptr;
  if (!difference || !isExact(difference))
    return false;
  return follows(low, difference.getLhs(), most(difference.getRhs())) ||
         (isSmall(most(low)) &&
          follows(difference.getRhs(), difference.getLhs(), most(low)));
}
