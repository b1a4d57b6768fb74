// Floating-point arithmetic. The plain forms in f32 and f64 have vectorized
// handlers; all others go through `computeElement`.

#include "Decoder.h"
#include "Lanes.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace cuda_double {

namespace {

enum class Operation : uint8_t {
  Add,
  Subtract,
  Multiply,
  MultiplyAdd,
  Divide,
  Reciprocal,
  Root,
  Minimum,
  Maximum,
  MinimumOrNaN,
  MaximumOrNaN,
  Negate,
  Absolute,
  // The approximations.
  FastDivide,
  FullRangeDivide,
  FastReciprocal,
  FastRoot,
  ReciprocalRoot,
  Exp2,
  Log2,
  Sine,
  Cosine,
  Tanh
};

/// The exact value of a function, and how far the hardware may be from it.
struct Approximation {
  double value, lastPlaces = 0, relative = 0, absolute = 0;
};

} // namespace

constexpr int arityOf(Operation operation) {
  using enum Operation;
  if (operation == MultiplyAdd)
    return 3;
  bool isUnary = operation == Reciprocal || operation == Root ||
                 operation == Negate || operation == Absolute ||
                 operation >= FastReciprocal;
  return isUnary ? 1 : 2;
}

template <typename T>
static T pickExtreme(T a, T b, bool isMaximum, bool keepsNaN) {
  if (std::isnan(a) || std::isnan(b))
    return keepsNaN ? a + b : std::isnan(a) ? b : a;
  bool isLess = a == b ? std::signbit(a) : a < b;
  return isLess == isMaximum ? b : a;
}

template <typename T>
[[gnu::always_inline]] static inline T computeExactly(Operation operation, T a,
                                                      T b, T c) {
  using enum Operation;
  switch (operation) {
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case MultiplyAdd:
    return std::fma(a, b, c);
  case Divide:
    return a / b;
  case Reciprocal:
    return 1 / a;
  case Root:
    return std::sqrt(a);
  case Negate:
    return -a;
  case Absolute:
    return std::abs(a);
  default:
    return pickExtreme(a, b, operation == Maximum || operation == MaximumOrNaN,
                       operation >= MinimumOrNaN);
  }
}

template <typename T>
static T computeRounded(Operation operation, Rounding rounding, T a, T b, T c) {
  if (rounding == Rounding::Nearest)
    return computeExactly(operation, a, b, c);
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                            FE_UPWARD};
  // The volatile accesses keep the arithmetic between the two calls.
  volatile T values[] = {a, b, c};
  std::fesetround(kModes[int(rounding)]);
  values[0] = computeExactly<T>(operation, values[0], values[1], values[2]);
  std::fesetround(FE_TONEAREST);
  return values[0];
}

/// `a * b + c` for 16-bit floats, with an odd last bit if it is inexact, so
/// that rounding it again does no harm.
static double multiplyAddToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c, share = sum - product;
  double lost = (product - (sum - share)) + (c - share);
  if (!std::isfinite(sum) || lost == 0 || std::bit_cast<uint64_t>(sum) & 1)
    return sum;
  return std::nextafter(sum, lost * INFINITY);
}

/// The bounds are those of the PTX manual.
static Approximation approximate(Operation operation, Type type, double a,
                                 double b) {
  using enum Operation;
  bool isHalf = type.bits == 16, isBFloat = type.kind == Kind::BFloat;
  switch (operation) {
  case FastDivide:
    if (std::abs(b) > 0x1p126)
      return {a * std::copysign(0.0, b)};
    [[fallthrough]];
  case FullRangeDivide:
    return {.value = a / b, .lastPlaces = 2};
  case FastReciprocal:
    if (type == kF64)
      return {.value = 1 / a, .relative = 0x1p-20};
    return {.value = 1 / a, .lastPlaces = 1};
  case FastRoot:
    return {.value = std::sqrt(a), .relative = 0x1p-23};
  case ReciprocalRoot:
    return {.value = 1 / std::sqrt(a),
            .relative = std::exp2(type == kF64 ? -20 : -22.9)};
  case Exp2:
    if (isHalf)
      return {.value = std::exp2(a),
              .relative = std::exp2(isBFloat ? -7 : -9.9)};
    return {.value = std::exp2(a), .lastPlaces = 2};
  case Log2:
    if (a > 0.5 && a < 2)
      return {.value = std::log2(a), .absolute = 0x1p-22};
    return {.value = std::log2(a), .relative = 0x1p-22};
  case Sine:
  case Cosine:
    return {.value = operation == Sine ? std::sin(a) : std::cos(a),
            .absolute =
                std::exp2(-20.5) * std::max(std::abs(a) / (2 * M_PI), 1.0)};
  default:
    if (isHalf)
      return {.value = std::tanh(a), .absolute = isBFloat ? 0x1p-8 : 0x1p-11};
    return {.value = std::tanh(a), .relative = 0x1p-11};
  }
}

/// Adds up to the allowed error, less what rounding may add. How much is a hash
/// of the operands. Zeros, infinities and powers of two stay exact.
static double disturb(Approximation exact, Type type, uint64_t seed) {
  int exponent;
  double fraction = std::abs(std::frexp(exact.value, &exponent));
  if (!(fraction > 0.5 && fraction < 1))
    return exact.value;
  double lastPlace = std::ldexp(1.0, exponent - 1 - fractionBitsOf(type));
  double allowed = (exact.lastPlaces - 0.5) * lastPlace +
                   exact.relative * std::abs(exact.value) + exact.absolute;
  for (int round = 0; round < 2; ++round)
    seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15;
  return exact.value + double(int64_t(seed)) * 0x1p-63 * std::max(allowed, 0.0);
}

static uint64_t computeElement(const Modifiers &modifiers, uint64_t first,
                               uint64_t second, uint64_t third) {
  Type type = modifiers.type;
  auto operation = Operation(modifiers.variant);
  auto read = [&](uint64_t bits) {
    return decodeFloat(modifiers.flushes ? flushSubnormal(bits, type) : bits,
                       type);
  };
  double a = read(first), b = read(second), c = read(third), result;
  if (operation >= Operation::FastDivide) {
    uint64_t seed = std::bit_cast<uint64_t>(a) + 3 * std::bit_cast<uint64_t>(b);
    result = disturb(approximate(operation, type, a, b), type, seed);
    if (operation == Operation::Tanh)
      result = std::clamp(result, -1.0, 1.0);
  } else if (type == kF32) {
    result = computeRounded(operation, modifiers.rounding, float(a), float(b),
                            float(c));
  } else if (type.bits == 16 && operation == Operation::MultiplyAdd) {
    result = multiplyAddToOdd(a, b, c);
  } else {
    result = computeRounded(operation, modifiers.rounding, a, b, c);
  }
  return finishFloat(result, modifiers);
}

template <typename T, int Arity>
static void runElements(Warp &warp, const Instruction &instruction,
                        Mask lanes) {
  const Modifiers &modifiers = instruction.modifiers;
  forEachLane(lanes, [&](int lane) {
    uint64_t bits[3] = {};
    for (int i = 0; i < Arity; ++i)
      bits[i] = warp.at<T>(instruction.operands[i + 1])[lane];
    uint64_t result = computeElement(modifiers, bits[0], bits[1], bits[2]);
    if (modifiers.type.count == 2)
      result |=
          computeElement(modifiers, bits[0] >> 16, bits[1] >> 16, bits[2] >> 16)
          << 16;
    warp.at<T>(instruction.operands[0])[lane] = T(result);
  });
}

template <Operation Op, typename... T>
static auto computePlainly(T... operands) {
  std::common_type_t<T...> all[3] = {operands...};
  return canonical(computeExactly(Op, all[0], all[1], all[2]));
}

template <Operation Op, typename T>
static Handler plainHandler() {
  if constexpr (arityOf(Op) == 1)
    return lanewise<computePlainly<Op, T>>;
  else if constexpr (arityOf(Op) == 2)
    return lanewise<computePlainly<Op, T, T>>;
  else
    return lanewise<computePlainly<Op, T, T, T>>;
}

/// Takes the type and `.ftz`.
static Type takeFloat(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  modifiers.flushes = decoder.take("ftz");
  return modifiers.type = decoder.takeType();
}

template <Operation Op>
static void emitFloat(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  Type type = modifiers.type;
  modifiers.variant = uint8_t(Op);
  Handler handler =
      byWidth(type, []<typename T>() { return runElements<T, arityOf(Op)>; });
  if constexpr (Op < Operation::FastDivide) {
    decoder.require(!modifiers.flushes || type != kF64);
    if (type.bits >= 32 && modifiers.rounding == Rounding::Nearest &&
        !modifiers.flushes && !modifiers.saturates)
      handler =
          byPrecision(type, []<typename T>() { return plainHandler<Op, T>(); });
  }
  const std::vector<Operand> &operands = decoder.operands(1 + arityOf(Op));
  decoder.addResult(operands[0], type);
  for (int i = 1; i <= arityOf(Op); ++i)
    decoder.addSource(operands[i], type);
  decoder.emit(handler);
}

template <Operation Op>
static void decodeArithmetic(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  Type type = takeFloat(decoder);
  bool isFused = Op == Operation::MultiplyAdd;
  decoder.require(decoder.takeRounding() || !isFused);
  decoder.require(type.bits > 16 || modifiers.rounding == Rounding::Nearest);
  if (type.kind == Kind::BFloat && !isFused)
    decoder.requireTarget(90);
  modifiers.saturates =
      type.kind == Kind::Float && type != kF64 && decoder.take("sat");
  modifiers.rectifies = isFused && type.bits == 16 && decoder.take("relu");
  emitFloat<Op>(decoder);
}

template <Operation Exact, Operation Fast>
static void decodeExactOrFast(Decoder &decoder) {
  Type type = takeFloat(decoder);
  decoder.require(type.bits >= 32);
  if (Exact == Operation::Divide && type == kF32 && decoder.take("full"))
    return emitFloat<Operation::FullRangeDivide>(decoder);
  bool hasFastForm = type == kF32 || (Exact == Operation::Reciprocal &&
                                      decoder.next.modifiers.flushes);
  if (hasFastForm && decoder.take("approx"))
    return emitFloat<Fast>(decoder);
  decoder.require(decoder.takeRounding());
  emitFloat<Exact>(decoder);
}

template <Operation Op>
static void decodeApproximation(Decoder &decoder) {
  Type type = takeFloat(decoder);
  bool hasHalves = Op == Operation::Exp2 || Op == Operation::Tanh;
  decoder.require(decoder.take("approx"));
  decoder.require(type == kF32 || (type.bits == 16 && hasHalves) ||
                  (type == kF64 && Op == Operation::ReciprocalRoot));
  if (type.kind == Kind::BFloat)
    decoder.requireTarget(90);
  emitFloat<Op>(decoder);
}

template <Operation Plain, Operation OrNaN>
static void decodeFloatExtreme(Decoder &decoder) {
  if (takeFloat(decoder) != kF64 && decoder.take("NaN"))
    return emitFloat<OrNaN>(decoder);
  emitFloat<Plain>(decoder);
}

template <Operation Op>
static void decodeFloatSign(Decoder &decoder) {
  takeFloat(decoder);
  emitFloat<Op>(decoder);
}

static void decodeCopySign(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(type.bits >= 32);
  Handler handler = byPrecision(type, []<typename T>() {
    return lanewise<+[](T sign, T size) { return std::copysign(size, sign); }>;
  });
  decoder.emit(handler, {type, type, type});
}

template <typename T>
static bool hasProperty(T a, const Modifiers &modifiers) {
  int kind = std::fpclassify(a);
  // Zeros count as normal.
  const bool answers[] = {std::isfinite(a),
                          kind == FP_INFINITE,
                          kind != FP_NAN,
                          kind == FP_NAN,
                          kind == FP_NORMAL || kind == FP_ZERO,
                          kind == FP_SUBNORMAL};
  return answers[modifiers.variant];
}

static void decodeProperty(Decoder &decoder) {
  decoder.next.modifiers.variant = uint8_t(decoder.takeRequired(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"}));
  Type type = decoder.takeType();
  decoder.require(type.bits >= 32);
  decoder.emit(
      byPrecision(type,
                  []<typename T>() { return laneByLane<hasProperty<T>>; }),
      {kPredicate, type});
}

void addFloatOpcodes(OpcodeTable &table) {
  using enum Operation;
  table.insert({{"add.f", decodeArithmetic<Add>},
                {"sub.f", decodeArithmetic<Subtract>},
                {"mul.f", decodeArithmetic<Multiply>},
                {"fma.f", decodeArithmetic<MultiplyAdd>},
                {"mad.f", decodeArithmetic<MultiplyAdd>},
                {"div.f", decodeExactOrFast<Divide, FastDivide>},
                {"rcp.f", decodeExactOrFast<Reciprocal, FastReciprocal>},
                {"sqrt.f", decodeExactOrFast<Root, FastRoot>},
                {"rsqrt.f", decodeApproximation<ReciprocalRoot>},
                {"ex2.f", decodeApproximation<Exp2>},
                {"lg2.f", decodeApproximation<Log2>},
                {"sin.f", decodeApproximation<Sine>},
                {"cos.f", decodeApproximation<Cosine>},
                {"tanh.f", decodeApproximation<Tanh>},
                {"min.f", decodeFloatExtreme<Minimum, MinimumOrNaN>},
                {"max.f", decodeFloatExtreme<Maximum, MaximumOrNaN>},
                {"neg.f", decodeFloatSign<Negate>},
                {"abs.f", decodeFloatSign<Absolute>},
                {"copysign.f", decodeCopySign},
                {"testp.f", decodeProperty}});
}

} // namespace cuda_double
