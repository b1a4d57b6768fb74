// Floats are computed as doubles. Rounding that to a narrower type gives IEEE
// 754's result for arithmetic and roots, and is within an ulp for the rest.

#include "Strips.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace mlir::rnnexport::constants;

namespace {
class StripComputer {
public:
  StripComputer(Operation *op, ArrayRef<const Number *> operands,
                MutableArrayRef<Number> results)
      : op(op), operands(operands), results(results),
        bits(bitsOf(op->getOperand(0).getType())) {}

  bool compute() {
    return computeArithmetic() || computeIntegers() || computeDivision() ||
           computeCast() || computeChoice() || computeFunction();
  }

private:
  bool computeArithmetic();
  bool computeFunction();
  bool computeIntegers();
  bool computeDivision();
  bool computeCast();
  bool computeChoice();

  template <typename T>
  T read(Number number) const {
    if constexpr (std::is_same_v<T, double>)
      return number.real;
    else if constexpr (std::is_same_v<T, uint64_t>)
      return number.integer & llvm::maskTrailingOnes<uint64_t>(bits);
    else
      return number.integer;
  }

  /// If the op is an `OpT`, applies `function` to its operands, as `T`s.
  template <typename OpT, typename T = double, typename Function>
  bool on(Function function) {
    if (!isa<OpT>(op))
      return false;
    const Number *left = operands.front(), *right = operands.back();
    for (Number &number : results) {
      auto result = [&] {
        if constexpr (std::is_invocable_v<Function, T>)
          return function(read<T>(*left++));
        else
          return function(read<T>(*left++), read<T>(*right++));
      }();
      if constexpr (std::is_floating_point_v<decltype(result)>)
        number.real = result;
      else
        number.integer = static_cast<int64_t>(result);
    }
    return true;
  }

  template <typename OpT>
  bool onFunction(double (*function)(double)) {
    return on<OpT>(function);
  }

  /// Whether `holds` for each value of the last operand.
  template <typename T, typename Test>
  bool lastIsAlways(Test holds) const {
    return llvm::all_of(ArrayRef(operands.back(), results.size()),
                        [&](Number number) { return holds(read<T>(number)); });
  }

  Operation *op;
  ArrayRef<const Number *> operands;
  MutableArrayRef<Number> results;
  /// The width of the first operand.
  unsigned bits;
};
} // namespace

/// Passes NaN on, and takes -0 for less than 0.
static double largerOf(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

bool StripComputer::computeArithmetic() {
  using namespace arith;
  return on<AddFOp>(std::plus<>()) || on<MulFOp>(std::multiplies<>()) ||
         on<SubFOp>(std::minus<>()) || on<DivFOp>(std::divides<>()) ||
         on<NegFOp>(std::negate<>()) || on<MaximumFOp>(largerOf) ||
         on<MinimumFOp>([](double a, double b) { return -largerOf(-a, -b); }) ||
         on<MaxNumFOp>([](double a, double b) { return std::fmax(a, b); }) ||
         on<MinNumFOp>([](double a, double b) { return std::fmin(a, b); }) ||
         on<RemFOp>([](double a, double b) { return std::fmod(a, b); });
}

bool StripComputer::computeFunction() {
  using namespace math;
  return on<AbsFOp>([](double x) { return std::abs(x); }) ||
         on<RsqrtOp>([](double x) { return 1 / std::sqrt(x); }) ||
         on<PowFOp>([](double a, double b) {
           return b == 2 ? a * a : std::pow(a, b);
         }) ||
         on<Atan2Op>([](double a, double b) { return std::atan2(a, b); }) ||
         on<CopySignOp>(
             [](double a, double b) { return std::copysign(a, b); }) ||
         onFunction<SqrtOp>(std::sqrt) || onFunction<CbrtOp>(std::cbrt) ||
         onFunction<ExpOp>(std::exp) || onFunction<Exp2Op>(std::exp2) ||
         onFunction<ExpM1Op>(std::expm1) || onFunction<LogOp>(std::log) ||
         onFunction<Log1pOp>(std::log1p) || onFunction<Log2Op>(std::log2) ||
         onFunction<Log10Op>(std::log10) || onFunction<SinOp>(std::sin) ||
         onFunction<CosOp>(std::cos) || onFunction<TanOp>(std::tan) ||
         onFunction<AsinOp>(std::asin) || onFunction<AcosOp>(std::acos) ||
         onFunction<AtanOp>(std::atan) || onFunction<SinhOp>(std::sinh) ||
         onFunction<CoshOp>(std::cosh) || onFunction<TanhOp>(std::tanh) ||
         onFunction<AsinhOp>(std::asinh) || onFunction<AcoshOp>(std::acosh) ||
         onFunction<AtanhOp>(std::atanh) || onFunction<ErfOp>(std::erf) ||
         onFunction<ErfcOp>(std::erfc) || onFunction<FloorOp>(std::floor) ||
         onFunction<CeilOp>(std::ceil) || onFunction<TruncOp>(std::trunc) ||
         onFunction<RoundOp>(std::round) || onFunction<RoundEvenOp>(std::rint);
}

bool StripComputer::computeIntegers() {
  using namespace arith;
  using Signed = int64_t;
  using Unsigned = uint64_t;
  auto least = [](auto a, auto b) { return std::min(a, b); };
  auto most = [](auto a, auto b) { return std::max(a, b); };
  auto shiftRight = [](auto a, auto b) { return a >> b; };
  if (isa<ShLIOp, ShRSIOp, ShRUIOp>(op) &&
      !lastIsAlways<Unsigned>([&](Unsigned count) { return count < bits; }))
    return false;
  return on<AddIOp, Unsigned>(std::plus<>()) ||
         on<SubIOp, Unsigned>(std::minus<>()) ||
         on<MulIOp, Unsigned>(std::multiplies<>()) ||
         on<AndIOp, Signed>(std::bit_and<>()) ||
         on<OrIOp, Signed>(std::bit_or<>()) ||
         on<XOrIOp, Signed>(std::bit_xor<>()) || on<MinSIOp, Signed>(least) ||
         on<MinUIOp, Unsigned>(least) || on<MaxSIOp, Signed>(most) ||
         on<MaxUIOp, Unsigned>(most) || on<ShRSIOp, Signed>(shiftRight) ||
         on<ShRUIOp, Unsigned>(shiftRight) ||
         on<ShLIOp, Unsigned>([](Unsigned a, Unsigned b) { return a << b; }) ||
         on<math::AbsIOp, Signed>([](Signed x) {
           return x < 0 ? -static_cast<Unsigned>(x) : static_cast<Unsigned>(x);
         });
}

bool StripComputer::computeDivision() {
  using namespace arith;
  bool isSigned = isa<DivSIOp, RemSIOp, FloorDivSIOp, CeilDivSIOp>(op);
  if (!isSigned && !isa<DivUIOp, RemUIOp>(op))
    return false;
  for (size_t k : llvm::seq(results.size())) {
    int64_t divisor = operands[1][k].integer;
    if (divisor == 0 || (isSigned && divisor == -1 &&
                         operands[0][k].integer == llvm::minIntN(bits)))
      return false;
  }
  return on<DivSIOp, int64_t>(std::divides<>()) ||
         on<RemSIOp, int64_t>(std::modulus<>()) ||
         on<DivUIOp, uint64_t>(std::divides<>()) ||
         on<RemUIOp, uint64_t>(std::modulus<>()) ||
         on<FloorDivSIOp, int64_t>(llvm::divideFloorSigned<int64_t, int64_t>) ||
         on<CeilDivSIOp, int64_t>(llvm::divideCeilSigned<int64_t, int64_t>);
}

bool StripComputer::computeCast() {
  using namespace arith;
  Type to = op->getResult(0).getType();
  if (auto narrowing = dyn_cast<TruncFOp>(op);
      narrowing && narrowing.getRoundingmode())
    return false;
  if (isa<FPToSIOp, FPToUIOp>(op)) {
    bool isSigned = isa<FPToSIOp>(op);
    double end = std::ldexp(isSigned ? 0.5 : 1, static_cast<int>(bitsOf(to)));
    if (!lastIsAlways<double>([&](double x) {
          return std::trunc(x) >= (isSigned ? -end : 0) && x < end;
        }))
      return false;
  }
  auto same = [](auto x) { return x; };
  // By way of a double, a long integer would be rounded twice.
  auto toFloat = [isSingle = to.isF32()](auto x) {
    return isSingle ? static_cast<float>(x) : static_cast<double>(x);
  };
  return on<ExtFOp>(same) || on<TruncFOp>(same) || on<ExtSIOp, int64_t>(same) ||
         on<TruncIOp, int64_t>(same) || on<IndexCastOp, int64_t>(same) ||
         on<ExtUIOp, uint64_t>(same) || on<IndexCastUIOp, uint64_t>(same) ||
         on<SIToFPOp, int64_t>(toFloat) || on<UIToFPOp, uint64_t>(toFloat) ||
         on<FPToSIOp>([](double x) { return static_cast<int64_t>(x); }) ||
         on<FPToUIOp>([](double x) { return static_cast<uint64_t>(x); });
}

bool StripComputer::computeChoice() {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return on<arith::CmpIOp, int64_t>(
        [predicate = compare.getPredicate()](int64_t a, int64_t b) {
          return arith::applyCmpPredicate(predicate, APInt(64, a, true),
                                          APInt(64, b, true));
        });
  if (auto compare = dyn_cast<arith::CmpFOp>(op)) {
    auto holdsFor = [&](double number) {
      return arith::applyCmpPredicate(compare.getPredicate(), APFloat(number),
                                      APFloat(0.0));
    };
    bool ifLess = holdsFor(-1), ifEqual = holdsFor(0), ifMore = holdsFor(1),
         ifUnordered = holdsFor(NAN);
    return on<arith::CmpFOp>([=](double a, double b) {
      if (std::isunordered(a, b))
        return ifUnordered;
      return (a < b && ifLess) || (a == b && ifEqual) || (a > b && ifMore);
    });
  }
  if (!isa<arith::SelectOp>(op))
    return false;
  for (size_t k : llvm::seq(results.size()))
    results[k] = operands[operands[0][k].integer != 0 ? 1 : 2][k];
  return true;
}

LogicalResult
rnnexport::constants::computeStrip(Operation *op,
                                   ArrayRef<const Number *> operands,
                                   MutableArrayRef<Number> results) {
  return success(op->getNumResults() == 1 && !operands.empty() &&
                 isNumberType(op->getResult(0).getType()) &&
                 llvm::all_of(op->getOperandTypes(), isNumberType) &&
                 StripComputer(op, operands, results).compute());
}
