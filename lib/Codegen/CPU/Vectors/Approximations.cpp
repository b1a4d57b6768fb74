// exp and tanh are most of a cell's time outside its products, so they get
// shorter sequences than upstream's. The coefficients are minimax fits of the
// relative error. All functions keep NaN and saturate at the infinities.

#include "Approximations.h"

#include "Codegen/CPU/LoadMultiple.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Adding 1.5 * 2^23 rounds to an integer, left in the lowest bits.
static constexpr float kRounder = 0x1.8p23F;
/// 126 more makes that integer n the exponent field of 2^(n - 1).
static constexpr float kShifter = kRounder + 126;

Value Arithmetic::splat(TypedAttr scalar) {
  if (auto vector = dyn_cast<VectorType>(type))
    scalar = DenseElementsAttr::get(vector.clone(scalar.getType()),
                                    Attribute(scalar));
  return arith::ConstantOp::create(builder, scalar);
}

/// In this form each bound is one x86 instruction, and NaN passes through.
/// Arm's scalar unit takes five, and so first tests whether either is needed.
Value Arithmetic::clamp(Value x, float lowest, float highest) {
  auto bound = [&](Value y, arith::CmpFPredicate beyond, Value limit) {
    return select(arith::CmpFOp::create(builder, beyond, limit, y), limit, y);
  };
  auto clamped = [&] {
    Value raised = bound(x, arith::CmpFPredicate::OGT, constant(lowest));
    return bound(raised, arith::CmpFPredicate::OLT, constant(highest));
  };
  if (!isOnScalarUnit())
    return clamped();
  Value isWithin = LLVM::ExpectOp::create(
      builder,
      isBelow(math::AbsFOp::create(builder, x), std::min(-lowest, highest)),
      arith::ConstantIntOp::create(builder, 1, 1));
  return orElse(isWithin, x, clamped);
}

Value Arithmetic::polynomial(Value x, ArrayRef<double> highestFirst) {
  if (isOnScalarUnit())
    return buildLoadedPolynomial(builder, x, highestFirst);
  Value sum = constant(highestFirst.front());
  for (double coefficient : highestFirst.drop_front())
    sum = multiplyAdd(sum, x, constant(coefficient));
  return sum;
}

/// `rare` runs only if some lane needs it, and decides only those lanes.
Value Arithmetic::orElse(Value isUsual, Value usual,
                         function_ref<Value()> rare) {
  Value areAllUsual = isUsual;
  if (isa<VectorType>(type))
    areAllUsual = vector::ReductionOp::create(
        builder, vector::CombiningKind::AND, isUsual);
  auto choice = scf::IfOp::create(builder, type, areAllUsual, true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(builder, usual);
  builder.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(builder, select(isUsual, usual, rare()));
  return choice.getResult(0);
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

  return orElse(isBelow(magnitude, kLimit), near, [&]() -> Value {
    return isCosine ? Value(math::CosOp::create(builder, x))
                    : math::SinOp::create(builder, x);
  });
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

Arithmetic Arithmetic::widened() {
  Type wide = builder.getF64Type();
  if (auto vector = dyn_cast<VectorType>(type))
    wide = vector.clone(wide);
  return {builder, target, wide, keepsSubnormals};
}

Value Arithmetic::isPositiveNormal(Value x) {
  constexpr int32_t kLeastNormal = 0x00800000, kInfinity = 0x7F800000;
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ult,
      arith::SubIOp::create(builder, bitsOf(x), integer(kLeastNormal)),
      integer(kInfinity - kLeastNormal));
}

/// k + 2 atanh(s) / ln 2 in float64, where x = 2^k (1 + s) / (1 - s), within
/// 1e-10 relative. `x` is positive and normal.
Value Arithmetic::wideLog2(Value x) {
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  Value k = arith::ShRSIOp::create(
      builder, arith::SubIOp::create(builder, bitsOf(x), integer(kRootOfHalf)),
      integer(23));
  Value mantissa = arith::BitcastOp::create(
      builder, type,
      arith::SubIOp::create(builder, bitsOf(x),
                            arith::ShLIOp::create(builder, k, integer(23))));
  Arithmetic wide = widened();
  Value m = arith::ExtFOp::create(builder, wide.type, mantissa);
  Value s = arith::DivFOp::create(
      builder, arith::SubFOp::create(builder, m, wide.constant(1)),
      arith::AddFOp::create(builder, m, wide.constant(1)));
  constexpr double kScale = 2 * llvm::numbers::log2e;
  Value series = wide.polynomial(
      arith::MulFOp::create(builder, s, s),
      {kScale / 11, kScale / 9, kScale / 7, kScale / 5, kScale / 3, kScale});
  return multiplyAdd(s, series, arith::SIToFPOp::create(builder, wide.type, k));
}

/// Rounded once from float64, so a power of the base gives its integer.
template <typename OpT>
Value Arithmetic::logarithm(Value x, double scale) {
  Value usual =
      arith::TruncFOp::create(builder, type,
                              builder.createOrFold<arith::MulFOp>(
                                  wideLog2(x), widened().constant(scale)));
  return orElse(isPositiveNormal(x), usual,
                [&]() -> Value { return OpT::create(builder, x); });
}

Value Arithmetic::log2(Value x) { return logarithm<math::Log2Op>(x, 1); }

Value Arithmetic::log10(Value x) {
  return logarithm<math::Log10Op>(x, llvm::numbers::ln2 / llvm::numbers::ln10);
}

/// 2^(y log2 x), rounded once from float64, so that an exact power comes out
/// exact. Silence is common, so 0 to a positive power is no rare case.
Value Arithmetic::pow(Value x, Value y) {
  Arithmetic wide = widened();
  Value power = arith::MulFOp::create(
      builder, wideLog2(x), arith::ExtFOp::create(builder, wide.type, y));
  Value rounded = arith::TruncFOp::create(builder, type, power);
  Value shifted = arith::AddFOp::create(builder, rounded, constant(kRounder));
  Value n = arith::SubFOp::create(builder, shifted, constant(kRounder));
  SmallVector<double> taylor = {1};
  for (int degree = 1; degree <= 8; ++degree)
    taylor.insert(taylor.begin(), taylor.front() * llvm::numbers::ln2 / degree);
  Value fraction = arith::TruncFOp::create(
      builder, type,
      wide.polynomial(
          arith::SubFOp::create(builder, power,
                                arith::ExtFOp::create(builder, wide.type, n)),
          taylor));
  Value scaled = arith::BitcastOp::create(
      builder, type,
      arith::AddIOp::create(builder, bitsOf(fraction),
                            bitsOf(powerOfTwo(shifted))));
  Value isZero = arith::AndIOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, bitsOf(x),
                            integer(0)),
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, y,
                            constant(0)));
  Value isInRange = arith::AndIOp::create(
      builder, isPositiveNormal(x),
      isBelow(math::AbsFOp::create(builder, rounded), 125));
  return orElse(arith::OrIOp::create(builder, isZero, isInRange),
                select(isZero, x, scaled),
                [&]() -> Value { return math::PowFOp::create(builder, x, y); });
}

/// The angle within the first octant, and then its reflections, within 3e-7
/// relative.
Value Arithmetic::atan2(Value y, Value x) {
  Value across = math::AbsFOp::create(builder, x);
  Value up = math::AbsFOp::create(builder, y);
  Value isSteep =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, up, across);
  Value longer = select(isSteep, up, across);
  Value isOrigin = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::eq,
      arith::OrIOp::create(builder, bitsOf(up), bitsOf(across)), integer(0));
  Value slope = arith::DivFOp::create(builder, select(isSteep, across, up),
                                      select(isOrigin, constant(1), longer));
  Value angle = arith::MulFOp::create(
      builder, slope,
      polynomial(arith::MulFOp::create(builder, slope, slope),
                 {0.00292068779, -0.0163679116, 0.0432118364, -0.0755221241,
                  0.106660039, -0.142110551, 0.199937728, -0.333331527, 1}));
  auto reflect = [&](Value condition, double mirror) {
    angle =
        select(condition,
               arith::SubFOp::create(builder, constant(mirror), angle), angle);
  };
  reflect(isSteep, llvm::numbers::pi / 2);
  reflect(arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, bitsOf(x),
                                integer(0)),
          llvm::numbers::pi);
  // The slope is NaN for two infinities, and for subnormals that are flushed.
  return orElse(
      isBelow(slope, 2), math::CopySignOp::create(builder, angle, y),
      [&]() -> Value { return math::Atan2Op::create(builder, y, x); });
}

/// For a target whose instruction gives its second operand on a tie or a NaN.
/// The two orders differ only then, and their bits settle the sign of a zero.
Value Arithmetic::extreme(Value a, Value b, bool isMaximum) {
  auto beyond =
      isMaximum ? arith::CmpFPredicate::OGT : arith::CmpFPredicate::OLT;
  auto pick = [&](Value first, Value second) {
    return bitsOf(select(arith::CmpFOp::create(builder, beyond, first, second),
                         first, second));
  };
  Value one = pick(a, b), other = pick(b, a);
  Value bits = isMaximum ? Value(arith::AndIOp::create(builder, one, other))
                         : arith::OrIOp::create(builder, one, other);
  Value isNan = arith::ExtSIOp::create(
      builder, bits.getType(),
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, a, b));
  return arith::BitcastOp::create(builder, type,
                                  arith::OrIOp::create(builder, bits, isNan));
}
