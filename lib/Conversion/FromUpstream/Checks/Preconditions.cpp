// Upstream's `RuntimeVerifiableOpInterface` covers few of these ops, proves
// nothing, and prints each op into its message.

#include "Checker.h"

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;
using arith::CmpIPredicate;

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

static void checkNewSizes(Checker &c, ValueRange sizes) {
  for (Value size : sizes)
    c.requireAtLeast(size, c.getIndexAttr(0), "a size");
}

static void checkElement(Checker &c, Value tensor, ValueRange position) {
  for (auto [axis, index] : llvm::enumerate(position))
    c.requireWithin(index, c.getIndexAttr(1), c.facts.sizeOf(tensor, axis),
                    "the index along axis " + Twine(axis));
}

/// Later passes take a constant axis to be one, though the op never runs.
static void checkAxis(Checker &c, tensor::DimOp op) {
  int64_t rank = op.getSource().getType().getRank();
  c.requireWithin(op.getIndex(), c.getIndexAttr(1), c.getIndexAttr(rank),
                  "the axis");
  if (c.facts.rangeOf(op.getIndex()).umax().uge(rank))
    op.getIndexMutable().assign(
        c.createOrFold<arith::MinUIOp>(op.getIndex(), c.index(rank - 1)));
}

static void checkSlice(Checker &c, OffsetSizeAndStrideOpInterface op,
                       Value whole) {
  checkNewSizes(c, op.getSizes());
  for (auto [axis, first, length, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    OpFoldResult size = c.facts.sizeOf(whole, axis), one = c.getIndexAttr(1);
    std::string what = "the slice along axis " + std::to_string(axis);
    if (isOneInteger(stride) || isOneInteger(length)) {
      c.requireWithin(first, length, size, what);
      continue;
    }
    Index steps = (c.index(length) - 1).max(c.index(0));
    Index width = c.index(stride).max(c.index(0) - c.index(stride));
    c.product({steps.folded(), width.folded()});
    Value isEmpty = c.isAnyZero(length);
    c.requireWithin(first, one, size, what, isEmpty);
    c.requireWithin((c.index(first) + steps * c.index(stride)).folded(), one,
                    size, what, isEmpty);
  }
}

static void checkInsertion(Checker &c, tensor::InsertSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t axis = 0;
  for (auto [position, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[position])
      c.requireEqual(c.facts.sizeOf(op.getSource(), axis++), size,
                     "size of what is inserted along axis " + Twine(position));
  checkSlice(c, op, op.getDest());
}

static void checkCast(Checker &c, tensor::CastOp op) {
  for (auto [axis, size] :
       llvm::enumerate(cast<ShapedType>(op.getType()).getShape()))
    if (ShapedType::isStatic(size))
      c.requireEqual(c.facts.sizeOf(op.getSource(), axis), c.getIndexAttr(size),
                     "size along axis " + Twine(axis));
}

static void checkExpansion(Checker &c, tensor::ExpandShapeOp op) {
  checkNewSizes(c, op.getOutputShape());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  for (auto [axis, group] : llvm::enumerate(op.getReassociationIndices()))
    c.requireEqual(
        c.facts.sizeOf(op.getSrc(), axis),
        c.product(ArrayRef(sizes).slice(group.front(), group.size())).folded(),
        "size of the axis " + Twine(axis) + " that is split");
}

static void checkConcatenation(Checker &c, tensor::ConcatOp op) {
  RankedTensorType type = op.getResultType();
  for (int64_t axis : llvm::seq(type.getRank())) {
    OpFoldResult expected = type.isDynamicDim(axis)
                                ? c.facts.sizeOf(op.getInputs()[0], axis)
                                : c.getIndexAttr(type.getDimSize(axis));
    bool isJoined = axis == op.getDimAttr().getInt();
    Index total = c.index(0);
    for (Value input : op.getInputs())
      if (isJoined)
        total = total + c.size(input, axis);
      else
        c.requireEqual(c.facts.sizeOf(input, axis), expected,
                       "size of what is joined along axis " + Twine(axis));
    if (isJoined && !type.isDynamicDim(axis))
      c.requireEqual(total.folded(), expected, "size of the joined axis");
  }
}

static void checkReshape(Checker &c, rnnx::ReshapeOp op) {
  checkNewSizes(c, op.getSizes());
  c.requireEqual(c.product(c.facts.sizesOf(op.getInput())).folded(),
                 c.product(getMixedValues(op.getType().getShape(),
                                          op.getSizes(), c.getContext()))
                     .folded(),
                 "number of elements to reshape");
}

static void checkPadding(Checker &c, rnnx::PadOp op) {
  for (Value amount : llvm::concat<Value>(op.getLow(), op.getHigh())) {
    c.requireAtLeast(amount, c.getIndexAttr(0), "the padding");
    c.requireAtLeast(c.getIndexAttr(INT32_MAX), amount, "the limit on padding");
  }
}

//===----------------------------------------------------------------------===//
// Loop nests
//===----------------------------------------------------------------------===//

SmallVector<OpFoldResult> upstream::loopSizes(Facts &facts,
                                              linalg::LinalgOp op) {
  SmallVector<OpFoldResult> sizes(op.getNumLoops());
  for (auto [operand, map] :
       llvm::zip(op->getOperands(), op.getIndexingMapsArray()))
    for (auto [axis, result] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(result);
          loop && !sizes[loop.getPosition()])
        sizes[loop.getPosition()] = facts.sizeOf(operand, axis);
  return sizes;
}

/// The least and the greatest value of a sum of multiples, over loops of these
/// sizes.
static std::optional<std::pair<Index, Index>>
extremesOf(Checker &c, AffineExpr sum, ArrayRef<OpFoldResult> loops) {
  if (auto loop = dyn_cast<AffineDimExpr>(sum))
    return {{c.index(0), c.index(loops[loop.getPosition()]) - 1}};
  if (auto constant = dyn_cast<AffineConstantExpr>(sum))
    return {{c.index(constant.getValue()), c.index(constant.getValue())}};
  auto pair = dyn_cast<AffineBinaryOpExpr>(sum);
  auto left = pair ? extremesOf(c, pair.getLHS(), loops) : std::nullopt,
       right = pair ? extremesOf(c, pair.getRHS(), loops) : std::nullopt;
  if (!left || !right)
    return std::nullopt;
  if (sum.getKind() == AffineExprKind::Add)
    return {{left->first + right->first, left->second + right->second}};
  auto factor = dyn_cast<AffineConstantExpr>(pair.getRHS());
  if (sum.getKind() != AffineExprKind::Mul || !factor)
    return std::nullopt;
  if (factor.getValue() < 0)
    std::swap(left->first, left->second);
  return {{left->first * factor.getValue(), left->second * factor.getValue()}};
}

static void checkNest(Checker &c, linalg::LinalgOp op) {
  SmallVector<OpFoldResult> loops = loopSizes(c.facts, op);
  for (auto [number, operand, map] :
       llvm::enumerate(op->getOperands(), op.getIndexingMapsArray()))
    for (auto [axis, result] : llvm::enumerate(map.getResults())) {
      OpFoldResult size = c.facts.sizeOf(operand, axis);
      std::string what =
          ("operand " + Twine(number) + " along axis " + Twine(axis)).str();
      if (auto loop = dyn_cast<AffineDimExpr>(result)) {
        c.requireEqual(size, loops[loop.getPosition()], "size of " + what);
      } else if (auto extremes = extremesOf(c, result, loops)) {
        for (Index end : {extremes->first, extremes->second})
          c.requireWithin(end.folded(), c.getIndexAttr(1), size,
                          "the index of " + what, c.isAnyZero(loops));
      }
    }
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static bool mayBe(Checker &c, Value value, const APInt &number) {
  ConstantIntRanges range = c.facts.rangeOf(value);
  return range.smin().sle(number) && number.sle(range.smax()) &&
         range.umin().ule(number) && number.ule(range.umax());
}

/// Both faults would trap. The divisor is replaced even where it is asserted,
/// since upstream moves a remainder ahead of an assertion.
static void checkDivision(Checker &c, Operation *op, bool isSigned) {
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  unsigned bits = ConstantIntRanges::getStorageBitwidth(divisor.getType());
  APInt zero(bits, 0), least = APInt::getSignedMinValue(bits),
                       minusOne = APInt::getAllOnes(bits);
  auto differs = [&](Value value, const APInt &number) {
    return c.compare(CmpIPredicate::ne, value, c.constantLike(value, number));
  };
  Value isSafe;
  if (mayBe(c, divisor, zero)) {
    isSafe = differs(divisor, zero);
    c.require(isSafe, "integer division by zero");
  }
  if (isSigned && mayBe(c, divisor, minusOne) && mayBe(c, dividend, least)) {
    Value fits = arith::OrIOp::create(c, differs(divisor, minusOne),
                                      differs(dividend, least));
    isSafe = isSafe ? arith::AndIOp::create(c, isSafe, fits) : fits;
  }
  if (isSafe)
    op->setOperand(
        1, arith::SelectOp::create(c, isSafe, divisor,
                                   c.constantLike(divisor, APInt(bits, 1))));
}

/// A count of the width or more shifts all the bits out.
static void defineShift(Checker &c, Operation *op) {
  Value count = op->getOperand(1);
  unsigned bits = ConstantIntRanges::getStorageBitwidth(count.getType());
  if (c.facts.rangeOf(count).umax().ult(bits))
    return;
  Value last = c.constantLike(count, APInt(bits, bits - 1));
  op->setOperand(1, arith::MinUIOp::create(c, count, last));
  if (!isa<arith::ShRSIOp>(op))
    op->setOperand(0, arith::SelectOp::create(
                          c, c.compare(CmpIPredicate::ule, count, last),
                          op->getOperand(0),
                          c.constantLike(count, APInt(bits, 0))));
}

static void checkStep(Checker &c, scf::ForOp op) {
  Value step = op.getStep();
  ConstantIntRanges range = c.facts.rangeOf(step);
  if (!range.smin().isStrictlyPositive())
    c.require(c.compare(CmpIPredicate::sgt, step,
                        c.constantLike(
                            step, APInt::getZero(range.smin().getBitWidth()))),
              "the step of a loop must be positive");
}

static void checkElementwise(Checker &c, Operation *op) {
  Value first;
  for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
    if (!isa<RankedTensorType>(operand.getType()))
      continue;
    if (first)
      c.requireSameSizes(operand, first, "operand " + Twine(number));
    else
      first = operand;
  }
}

void upstream::checkPreconditions(Checker &c, Operation *op) {
  if (op->hasTrait<OpTrait::Elementwise>())
    checkElementwise(c, op);
  llvm::TypeSwitch<Operation *>(op)
      .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto op) {
        checkNewSizes(c, op.getDynamicSizes());
        c.product(getMixedValues(op.getType().getShape(), op.getDynamicSizes(),
                                 c.getContext()));
      })
      .Case([&](tensor::ExtractOp op) {
        checkElement(c, op.getTensor(), op.getIndices());
      })
      .Case([&](tensor::InsertOp op) {
        checkElement(c, op.getDest(), op.getIndices());
      })
      .Case(
          [&](tensor::ExtractSliceOp op) { checkSlice(c, op, op.getSource()); })
      .Case([&](tensor::InsertSliceOp op) { checkInsertion(c, op); })
      .Case([&](tensor::CastOp op) { checkCast(c, op); })
      .Case([&](tensor::ExpandShapeOp op) { checkExpansion(c, op); })
      .Case([&](tensor::ConcatOp op) { checkConcatenation(c, op); })
      .Case([&](tensor::DimOp op) { checkAxis(c, op); })
      .Case([&](bufferization::MaterializeInDestinationOp op) {
        c.requireSameSizes(op.getSource(), op.getDest(), "what is stored");
      })
      .Case([&](rnnx::ReshapeOp op) { checkReshape(c, op); })
      .Case([&](rnnx::PadOp op) { checkPadding(c, op); })
      .Case([&](linalg::LinalgOp op) { checkNest(c, op); })
      .Case([&](scf::ForOp op) { checkStep(c, op); })
      .Case<arith::CeilDivSIOp, arith::DivSIOp, arith::FloorDivSIOp,
            arith::RemSIOp>(
          [&](Operation *op) { checkDivision(c, op, /*isSigned=*/true); })
      .Case<arith::CeilDivUIOp, arith::DivUIOp, arith::RemUIOp>(
          [&](Operation *op) { checkDivision(c, op, /*isSigned=*/false); })
      .Case<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [&](Operation *op) { defineShift(c, op); });
}
