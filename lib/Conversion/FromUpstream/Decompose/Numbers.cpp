// The ops of arith and math that LLVM has no instruction for, or gets wrong: it
// ignores the rounding mode of a truncation.

#include "Decompositions.h"
#include "Support/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using arith::RoundingMode;

static Value integerOf(ImplicitLocOpBuilder &b, Type type, int64_t number) {
  APInt bits(ConstantIntRanges::getStorageBitwidth(type), number,
             /*isSigned=*/true, /*implicitTrunc=*/true);
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, bits));
}

/// Squares once for each bit. That has no branch, and folds for a constant.
static Value expandPower(ImplicitLocOpBuilder &b, math::IPowIOp op) {
  Value base = op.getLhs(), exponent = op.getRhs();
  Value zero = integerOf(b, op.getType(), 0),
        one = integerOf(b, op.getType(), 1);
  Value power = one, square = base;
  for (int64_t bit :
       llvm::seq(ConstantIntRanges::getStorageBitwidth(op.getType()))) {
    Value isSet = arith::CmpIOp::create(
        b, CmpIPredicate::ne,
        arith::AndIOp::create(b, exponent,
                              integerOf(b, op.getType(), uint64_t(1) << bit)),
        zero);
    power = arith::SelectOp::create(
        b, isSet, arith::MulIOp::create(b, power, square), power);
    square = arith::MulIOp::create(b, square, square);
  }
  Value isFraction = arith::AndIOp::create(
      b, arith::CmpIOp::create(b, CmpIPredicate::slt, exponent, zero),
      arith::CmpIOp::create(b, CmpIPredicate::ne, math::AbsIOp::create(b, base),
                            one));
  return arith::SelectOp::create(b, isFraction, zero, power);
}

/// Rounds to nearest, and then steps to the neighbour that the mode asks for.
static Value expandTruncation(ImplicitLocOpBuilder &b, arith::TruncFOp op) {
  Value exact = op.getIn();
  Value nearest = arith::TruncFOp::create(b, op.getType(), exact);
  RoundingMode mode = *op.getRoundingmode();
  if (mode == RoundingMode::to_nearest_even)
    return nearest;
  Type word = b.getIntegerType(op.getType().getIntOrFloatBitWidth());
  auto stepped = [&](int64_t outward) -> Value {
    return arith::BitcastOp::create(
        b, op.getType(),
        arith::AddIOp::create(b, arith::BitcastOp::create(b, word, nearest),
                              integerOf(b, word, outward)));
  };
  Value size = math::AbsFOp::create(b, exact);
  auto excessOf = [&](Value rounded) -> Value {
    return arith::SubFOp::create(
        b,
        math::AbsFOp::create(
            b, arith::ExtFOp::create(b, exact.getType(), rounded)),
        size);
  };
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(exact.getType()));
  auto is = [&](CmpFPredicate predicate, Value x) -> Value {
    return arith::CmpFOp::create(b, predicate, x, zero);
  };
  Value excess = excessOf(nearest), outer = stepped(1);
  if (mode == RoundingMode::to_nearest_away)
    return arith::SelectOp::create(
        b,
        is(CmpFPredicate::OEQ,
           arith::AddFOp::create(b, excess, excessOf(outer))),
        outer, nearest);
  Value inward = arith::SelectOp::create(b, is(CmpFPredicate::OGT, excess),
                                         stepped(-1), nearest);
  if (mode == RoundingMode::toward_zero)
    return inward;
  Value outward = arith::SelectOp::create(b, is(CmpFPredicate::OLT, excess),
                                          outer, nearest);
  return arith::SelectOp::create(
      b,
      is(mode == RoundingMode::upward ? CmpFPredicate::OGT : CmpFPredicate::OLT,
         exact),
      outward, inward);
}

/// In f64, since an f32 would make each large exponent even.
static Value expandPower(ImplicitLocOpBuilder &b, math::FPowIOp op) {
  Type wide = b.getF64Type();
  Value base = op.getLhs(), exponent = op.getRhs();
  if (exponent.getType().isIndex())
    exponent = arith::IndexCastOp::create(b, b.getI64Type(), exponent);
  if (base.getType() != wide)
    base = arith::ExtFOp::create(b, wide, base);
  Value power =
      math::PowFOp::create(b, base, arith::SIToFPOp::create(b, wide, exponent));
  return op.getType() == wide ? power
                              : arith::TruncFOp::create(b, op.getType(), power);
}

static Value classify(ImplicitLocOpBuilder &b, Operation *op) {
  Value size = math::AbsFOp::create(b, op->getOperand(0));
  auto type = cast<FloatType>(size.getType());
  auto is = [&](CmpFPredicate predicate, const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        b, predicate, size, arith::ConstantFloatOp::create(b, type, bound));
  };
  APFloat infinity = APFloat::getInf(type.getFloatSemantics());
  if (isa<math::IsInfOp>(op))
    return is(CmpFPredicate::OEQ, infinity);
  return arith::AndIOp::create(
      b, is(CmpFPredicate::OLT, infinity),
      is(CmpFPredicate::OGE,
         APFloat::getSmallestNormalized(type.getFloatSemantics())));
}

/// A few products, where the exponent is small and known.
static Value multiplyOut(ImplicitLocOpBuilder &b, math::FPowIOp op) {
  constexpr int64_t kLargestExponent = 8;
  APInt known;
  if (!matchPattern(op.getRhs(), m_ConstantInt(&known)) ||
      !known.isStrictlyPositive() || known.sgt(kLargestExponent))
    return nullptr;
  Value power = op.getLhs();
  for (int64_t left = known.getSExtValue(); left > 1; --left)
    power = arith::MulFOp::create(b, power, op.getLhs());
  return power;
}

bool upstream::needsExpansion(Operation *op) {
  auto truncation = dyn_cast<arith::TruncFOp>(op);
  return isa<math::ClampFOp, math::FPowIOp, math::IPowIOp, math::IsInfOp,
             math::IsNormalOp, math::SincosOp>(op) ||
         (truncation && truncation.getRoundingmode());
}

/// Empty for those that can be expanded only on scalars.
static SmallVector<Value> expandAnyShape(ImplicitLocOpBuilder &b,
                                         Operation *op) {
  if (auto clamp = dyn_cast<math::ClampFOp>(op))
    return {arith::MaximumFOp::create(
        b, arith::MinimumFOp::create(b, clamp.getValue(), clamp.getMax()),
        clamp.getMin())};
  if (isa<math::SincosOp>(op))
    return {math::SinOp::create(b, op->getOperand(0)),
            math::CosOp::create(b, op->getOperand(0))};
  if (auto power = dyn_cast<math::FPowIOp>(op))
    if (Value product = multiplyOut(b, power))
      return {product};
  return {};
}

bool upstream::expandNumberOp(RewriterBase &rewriter, Operation *op) {
  if (!needsExpansion(op))
    return false;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Value> results = expandAnyShape(b, op);
  if (results.empty()) {
    if (isa<ShapedType>(op->getResult(0).getType()))
      op = moveIntoGeneric(op);
    b.setInsertionPoint(op);
    results = {
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case<math::FPowIOp, math::IPowIOp>(
                [&](auto op) { return expandPower(b, op); })
            .Case<math::IsInfOp, math::IsNormalOp>(
                [&](Operation *op) { return classify(b, op); })
            .Case([&](arith::TruncFOp op) { return expandTruncation(b, op); })};
  }
  rewriter.replaceOp(op, results);
  return true;
}
