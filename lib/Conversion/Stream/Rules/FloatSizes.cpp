// Sizes that pass through floats, as in `ceil(T / 4)` or `arange(float(T))`.
// They are followed as fractions where rounding cannot change them.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// The floats must give the exact size for recordings up to this long.
constexpr int64_t kExactSteps = int64_t{1} << 21;
constexpr int64_t kFinestFraction = int64_t{1} << 20;

namespace {
struct Fraction {
  /// A float holds any other only roughly, but near enough to round it.
  bool isExact() const { return llvm::isPowerOf2_64(below); }
  Fraction rounded(bool isUp) const {
    return {isUp ? above.ceilDiv(below) : above.floorDiv(below)};
  }

  Count above;
  int64_t below = 1;
};

class FloatSizes {
public:
  explicit FloatSizes(const Planner &planner) : planner(planner) {}
  Fraction of(Value number);

private:
  Fraction ofOp(Operation *op);

  const Planner &planner;
  DenseMap<Value, Fraction> known;
};
} // namespace

static Fraction fractionOf(double number) {
  for (int64_t below = 1; below <= kFinestFraction; below *= 2)
    if (double above = number * double(below);
        above == std::trunc(above) && std::abs(above) < double(kHorizon))
      return {int64_t(above), below};
  return {};
}

static Fraction combineFractions(Operation *op, Fraction a, Fraction b) {
  bool areExact = a.isExact() && b.isExact();
  if (isa<arith::MulFOp>(op))
    return areExact ? Fraction{a.above * b.above, a.below * b.below}
                    : Fraction();
  if (isa<arith::DivFOp>(op)) {
    int64_t by = b.above.constant().value_or(0);
    return areExact && by > 0 && by <= kFinestFraction
               ? Fraction{a.above * b.below, a.below * by}
               : Fraction();
  }
  if (!areExact && a.below != 1 && b.below != 1)
    return {};
  int64_t below = std::max(a.below, b.below);
  Count x = a.above * (below / a.below), y = b.above * (below / b.below);
  return {isa<arith::AddFOp>(op)       ? x + y
          : isa<arith::SubFOp>(op)     ? x - y
          : isa<arith::MaximumFOp>(op) ? x.max(y)
          : isa<arith::MinimumFOp>(op) ? x.min(y)
                                       : Count(),
          below};
}

Fraction FloatSizes::ofOp(Operation *op) {
  APFloat constant(0.0);
  if (matchPattern(op, m_ConstantFloat(&constant)))
    return fractionOf(constant.convertToDouble());
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      op->getNumOperands() == 0)
    return {};
  Value first = op->getOperand(0), last = op->getOperands().back();
  if (isa<arith::SIToFPOp>(op))
    return {first.getType().isInteger(64) ? planner.countOf(first) : Count()};
  // A conversion to integers first replaces NaN, and clamps to their range.
  if (isa<arith::SelectOp>(op)) {
    auto test = first.getDefiningOp<arith::CmpFOp>();
    return test && test.getPredicate() == arith::CmpFPredicate::UNE &&
                   test.getLhs() == last && test.getRhs() == last
               ? of(last)
               : Fraction();
  }
  Fraction a = of(first);
  if (!a.above || isa<arith::ExtFOp, arith::TruncFOp>(op) || neverClamps(op))
    return a;
  if (isa<math::FloorOp, math::CeilOp>(op))
    return a.rounded(isa<math::CeilOp>(op));
  Fraction b = op->getNumOperands() == 2 ? of(last) : Fraction();
  return b.above ? combineFractions(op, a, b) : b;
}

Fraction FloatSizes::of(Value number) {
  if (auto found = known.find(number); found != known.end())
    return found->second;
  auto type = dyn_cast<FloatType>(number.getType());
  Operation *op = number.getDefiningOp();
  Fraction result = type && op ? ofOp(op) : Fraction();
  auto fits = [&](int64_t steps) {
    return std::ilogb(std::abs(double(result.above.at(steps))) + 1) <
           int(type.getFPMantissaWidth()) - 1;
  };
  if (result.above &&
      !(result.below <= kFinestFraction && fits(0) && fits(kExactSteps)))
    result = {};
  return known[number] = result;
}

Count stream::truncatedSize(const Planner &planner, Value number) {
  Fraction size = FloatSizes(planner).of(number);
  return size.above.atLeast(0).select(size.rounded(false).above,
                                      size.rounded(true).above);
}
