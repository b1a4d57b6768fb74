// exp and tanh are most of a cell's time outside its products, so they get
// shorter sequences than upstream's. The coefficients are minimax fits of the
// relative error. All functions keep NaN and saturate at the infinities.

#include "Codegen/CPU/MultiplyAdd.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/Subnormals/Marks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Simplify.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_APPROXIMATEMATH
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Adding 1.5 * 2^23 rounds to an integer, left in the lowest bits.
static constexpr float kRounder = 0x1.8p23F;
/// 126 more makes that integer n the exponent field of 2^(n - 1).
static constexpr float kShifter = kRounder + 126;

namespace {
/// Builds arithmetic on float32 scalars or vectors of one type.
struct Arithmetic {
  Value tanh(Value x);
  Value exp(Value x);
  Value expm1(Value x);
  Value sin(Value x) { return wave(x, /*isCosine=*/false); }
  Value cos(Value x) { return wave(x, /*isCosine=*/true); }
  Value wave(Value x, bool isCosine);
  Value erfc(Value x);
  Value logOfSubnormal(Value x);

  Value splat(TypedAttr scalar);
  Value constant(float value) { return splat(builder.getF32FloatAttr(value)); }
  Value multiplyAdd(Value a, Value b, Value c) {
    return buildMultiplyAdd(builder, target, a, b, c);
  }
  Value integer(int32_t value) {
    return splat(builder.getI32IntegerAttr(value));
  }
  Value bitsOf(Value x) {
    return arith::BitcastOp::create(builder, integer(0).getType(), x);
  }
  Value isBelow(Value x, float limit) {
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, x,
                                 constant(limit));
  }
  Value select(Value condition, Value a, Value b) {
    return arith::SelectOp::create(builder, condition, a, b);
  }
  Value reduceByLn2(Value x, Value n);
  Value powerOfTwo(Value exponentField);
  Value clamp(Value x, float lowest, float highest);
  Value polynomial(Value x, ArrayRef<float> highestFirst);

  ImplicitLocOpBuilder builder;
  rnnabi::TargetAttr target;
  Type type;
  bool keepsSubnormals;
};
} // namespace

Value Arithmetic::splat(TypedAttr scalar) {
  if (auto vector = dyn_cast<VectorType>(type))
    scalar = DenseElementsAttr::get(vector.clone(scalar.getType()),
                                    Attribute(scalar));
  return arith::ConstantOp::create(builder, scalar);
}

/// In this form each bound is one x86 instruction, and NaN passes through.
Value Arithmetic::clamp(Value x, float lowest, float highest) {
  auto bound = [&](arith::CmpFPredicate beyond, Value limit) {
    x = arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, beyond, limit, x), limit, x);
  };
  bound(arith::CmpFPredicate::OGT, constant(lowest));
  bound(arith::CmpFPredicate::OLT, constant(highest));
  return x;
}

Value Arithmetic::polynomial(Value x, ArrayRef<float> highestFirst) {
  Value sum = constant(highestFirst.front());
  for (float coefficient : highestFirst.drop_front())
    sum = multiplyAdd(sum, x, constant(coefficient));
  return sum;
}

/// A rational function, within 4e-7. At the limit it gives exactly 1, with or
/// without fused multiply-adds, and below it never more.
Value Arithmetic::tanh(Value x) {
  constexpr float kLimit = 8.06301594F;
  x = clamp(x, -kLimit, kLimit);
  Value square = arith::MulFOp::create(builder, x, x);
  Value odd = polynomial(square, {1.34198279e-08F, 2.06612676e-05F,
                                  3.49899638e-03F, 0.133839801F, 1});
  Value even = polynomial(square, {7.80473215e-07F, 3.29103874e-04F,
                                   2.58902069e-02F, 0.46717301F, 1});
  return arith::DivFOp::create(builder, arith::MulFOp::create(builder, x, odd),
                               even);
}

/// x - n ln 2.
Value Arithmetic::reduceByLn2(Value x, Value n) {
  if (target.getHasFma())
    return multiplyAdd(n, constant(-llvm::numbers::ln2f), x);
  // The first factor is short enough that its product with n is exact.
  return multiplyAdd(n, constant(2.12194440e-4F),
                     multiplyAdd(n, constant(-0.693359375F), x));
}

Value Arithmetic::powerOfTwo(Value exponentField) {
  return arith::BitcastOp::create(
      builder, type,
      arith::ShLIOp::create(builder, bitsOf(exponentField), integer(23)));
}

/// 2 (h expm1(r) + h - 1/2), where x = n ln 2 + r and h = 2^(n - 1), within
/// 4e-7 relative. Near zero n is 0, so nothing cancels.
Value Arithmetic::expm1(Value x) {
  // Past the upper bound h would be infinite, and times a zero give NaN.
  Value bounded = clamp(x, -20, 89), shifter = constant(kShifter);
  Value shifted =
      multiplyAdd(bounded, constant(llvm::numbers::log2ef), shifter);
  Value r =
      reduceByLn2(bounded, arith::SubFOp::create(builder, shifted, shifter));
  Value small =
      arith::MulFOp::create(builder, r,
                            polynomial(r, {1.0F / 5040, 1.0F / 720, 1.0F / 120,
                                           1.0F / 24, 1.0F / 6, 0.5F, 1}));
  Value half = powerOfTwo(shifted);
  Value result = multiplyAdd(
      half, small, arith::SubFOp::create(builder, half, constant(0.5F)));
  return select(isBelow(math::AbsFOp::create(builder, x), 0x1p-25F), x,
                arith::AddFOp::create(builder, result, result));
}

/// ±sin(r), where r is how far x lies from the nearest zero, within 3e-7
/// relative. Three floats hold enough of pi up to the limit, past which the C
/// library takes over. It needs fused multiply-adds.
Value Arithmetic::wave(Value x, bool isCosine) {
  constexpr float kLimit = 0x1p16F;
  Value rounder = constant(kRounder), shift = constant(isCosine ? 0.5F : 0);
  Value shifted = arith::AddFOp::create(
      builder, multiplyAdd(x, constant(llvm::numbers::inv_pif), shift),
      rounder);
  Value n = arith::SubFOp::create(builder, shifted, rounder), r = x;
  if (isCosine)
    n = arith::SubFOp::create(builder, n, shift);
  for (float part : {0x1.921fb6p1F, -0x1.777a5cp-24F, -0x1.ee59dap-49F})
    r = multiplyAdd(n, constant(-part), r);
  Value size = arith::MulFOp::create(
      builder, r,
      polynomial(arith::MulFOp::create(builder, r, r),
                 {1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880,
                  -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1}));
  Value sign = arith::ShLIOp::create(builder, bitsOf(shifted), integer(31));
  Value near = arith::BitcastOp::create(
      builder, type,
      arith::XOrIOp::create(builder, bitsOf(clamp(size, -1, 1)), sign));
  Value magnitude = math::AbsFOp::create(builder, x);
  if (!isCosine)
    near = select(isBelow(magnitude, 0x1p-13F), x, near);

  Value isNear = isBelow(magnitude, kLimit), allAreNear = isNear;
  if (isa<VectorType>(type))
    allAreNear = vector::ReductionOp::create(
        builder, vector::CombiningKind::AND, isNear);
  auto choice = scf::IfOp::create(builder, type, allAreNear, true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(builder, near);
  builder.setInsertionPointToStart(choice.elseBlock());
  Value far = isCosine ? Value(math::CosOp::create(builder, x))
                       : math::SinOp::create(builder, x);
  scf::YieldOp::create(builder, select(isNear, near, far));
  return choice.getResult(0);
}

/// 2 exp(r) * 2^(n - 1), where x = n ln 2 + r, within 4e-7 relative. The bounds
/// are where that power's exponent field runs into zero and into infinity.
Value Arithmetic::exp(Value x) {
  constexpr float kLeast = -87.3F, kRoundsToZero = -104;
  constexpr int kHeadroom = 32;
  Value shifter = constant(kShifter), correction;
  if (keepsSubnormals) {
    // A small result is made too large, and shrunk at the end. Far below, the
    // factor is zero, since an underflow is slow.
    Value isSmall = isBelow(x, -80);
    shifter = select(isSmall, constant(kShifter + kHeadroom), shifter);
    correction = select(
        isBelow(x, kRoundsToZero), constant(0),
        select(isSmall, constant(std::ldexp(1.0F, -kHeadroom)), constant(1)));
  }
  x = clamp(x, keepsSubnormals ? kRoundsToZero : kLeast, 89.3F);
  Value shifted = multiplyAdd(x, constant(llvm::numbers::log2ef), shifter);
  Value n = arith::SubFOp::create(builder, shifted, shifter);
  Value r = reduceByLn2(x, n);
  Value doubled =
      polynomial(r, {2 * 0.00829028357F, 2 * 0.0418980983F, 2 * 0.166676376F,
                     2 * 0.499991483F, 2 * 0.999999707F, 2});
  Value power = powerOfTwo(shifted);
  if (correction)
    return arith::MulFOp::create(
        builder, arith::MulFOp::create(builder, doubled, power), correction);
  return arith::MulFOp::create(builder, doubled, power,
                               arith::FastMathFlags::contract);
}

/// exp(-z^2) t p(1 - t), where z = |x| and t = 1 / (1 + z / 2), within 1e-6
/// relative. It needs fused multiply-adds.
Value Arithmetic::erfc(Value x) {
  Value z = math::AbsFOp::create(builder, clamp(x, -11, 11));
  Value one = constant(1);
  Value t =
      arith::DivFOp::create(builder, one, multiplyAdd(z, constant(0.5F), one));
  Value fit = arith::MulFOp::create(
      builder, t,
      polynomial(arith::SubFOp::create(builder, one, t),
                 {-0.0585656688F, 0.186120138F, -0.146283552F, -0.0253602471F,
                  -0.117940754F, 0.214604646F, 0.486265242F, -1.25675261F, 1}));
  // What rounding drops from the square is worth up to 64 ulp.
  Value square = arith::MulFOp::create(builder, z, z);
  Value excess = multiplyAdd(arith::NegFOp::create(builder, z), z, square);
  Value tail =
      arith::MulFOp::create(builder, multiplyAdd(fit, excess, fit),
                            exp(arith::NegFOp::create(builder, square)));
  return select(isBelow(x, 0),
                arith::SubFOp::create(builder, constant(2), tail), tail);
}

/// Upstream's logarithm takes a subnormal number for the least normal one. Its
/// bits, as an integer, are 2^149 times as much, with no slow multiplication.
Value Arithmetic::logOfSubnormal(Value x) {
  Value bits = bitsOf(x);
  Value isSubnormal = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                            bits, integer(1 << 23));
  Value scaled =
      select(isSubnormal, arith::SIToFPOp::create(builder, type, bits), x);
  return arith::SubFOp::create(
      builder, math::LogOp::create(builder, scaled),
      select(isSubnormal,
             constant(static_cast<float>(149 * llvm::numbers::ln2)),
             constant(0)));
}

/// Expands each float32 op of one kind.
template <typename OpT>
static void expandAll(ModuleOp module, rnnabi::TargetAttr target,
                      Value (Arithmetic::*expand)(Value),
                      bool onlyMarked = false) {
  for (OpT op : collectOps<OpT>(module)) {
    bool isMarked = op->hasAttr(kKeepsSubnormals);
    if (!getElementTypeOrSelf(op.getType()).isF32() ||
        (onlyMarked && !isMarked))
      continue;
    Arithmetic arithmetic{{op.getLoc(), op}, target, op.getType(), isMarked};
    op.replaceAllUsesWith((arithmetic.*expand)(op.getOperand()));
    op.erase();
  }
}

/// Makes one multiply-add of a sum and its product, in a reduction or after an
/// approximation. Elsewhere each op rounds as written. LLVM is not left to
/// choose, since a number must not depend on whether a vector or a rest takes
/// it.
static void contract(arith::AddFOp sum) {
  bool accumulates = llvm::any_of(sum->getOperands(), [](Value operand) {
    auto carried = dyn_cast<BlockArgument>(operand);
    return carried &&
           isa<LoopLikeOpInterface>(carried.getOwner()->getParentOp());
  });
  for (unsigned side : {0, 1}) {
    Value term = sum->getOperand(side);
    if (auto spread = term.getDefiningOp<vector::BroadcastOp>())
      term = spread.getSource();
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!product || product->getBlock() != sum->getBlock() ||
        !(accumulates ||
          product.getFastmath() == arith::FastMathFlags::contract))
      continue;
    ImplicitLocOpBuilder builder(sum.getLoc(), sum);
    auto factor = [&](Value value) -> Value {
      return value.getType() == sum.getType()
                 ? value
                 : vector::BroadcastOp::create(builder, sum.getType(), value);
    };
    sum.replaceAllUsesWith(
        math::FmaOp::create(builder, factor(product.getLhs()),
                            factor(product.getRhs()), sum->getOperand(1 - side))
            .getResult());
    return sum.erase();
  }
}

namespace {
struct ApproximateMath : rnnexport::impl::ApproximateMathBase<ApproximateMath> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();

    RewritePatternSet patterns(&getContext());
    if (target.getHasFma()) {
      expandAll<math::LogOp>(getOperation(), target,
                             &Arithmetic::logOfSubnormal,
                             /*onlyMarked=*/true);
      expandAll<math::ErfcOp>(getOperation(), target, &Arithmetic::erfc);
      // Upstream's sine and cosine lose accuracy on large arguments.
      expandAll<math::SinOp>(getOperation(), target, &Arithmetic::sin);
      expandAll<math::CosOp>(getOperation(), target, &Arithmetic::cos);
      populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
        return name == math::LogOp::getOperationName() ||
               name == math::Log1pOp::getOperationName() ||
               name == math::ErfOp::getOperationName();
      });
    }
    simplifyGreedily(getOperation(), std::move(patterns));

    expandAll<math::ExpOp>(getOperation(), target, &Arithmetic::exp);
    expandAll<math::ExpM1Op>(getOperation(), target, &Arithmetic::expm1);
    expandAll<math::TanhOp>(getOperation(), target, &Arithmetic::tanh);
    for (auto sum : collectOps<arith::AddFOp>(getOperation()))
      if (target.getHasFma() &&
          getElementTypeOrSelf(sum.getType()).getIntOrFloatBitWidth() >= 32)
        contract(sum);
  }
};
} // namespace
