// C's math functions, where a model cannot count on a library of them. Those
// that approximate are the ones of `runtime/math`. The exact ones are here, and
// only reached where the processor has no instruction.

#if !defined(__linux__) && !defined(__APPLE__)
#include <stdint.h>

namespace {

/// From this size on, every number of the type is whole.
template <typename Float>
constexpr Float kAllWhole = sizeof(Float) == 4 ? 0x1p23 : 0x1p52;

template <typename Float>
Float sizeOf(Float x) {
  return __builtin_elementwise_abs(x);
}

template <typename Float>
Float withSignOf(Float size, Float x) {
  return __builtin_elementwise_copysign(size, x);
}

template <typename Float>
Float nearestEven(Float x) {
  if (!(sizeOf(x) < kAllWhole<Float>))
    return x;
  return withSignOf(sizeOf(x) + kAllWhole<Float> - kAllWhole<Float>, x);
}

template <typename Float>
Float towardZero(Float x) {
  Float whole = sizeOf(nearestEven(x));
  return withSignOf(whole > sizeOf(x) ? whole - 1 : whole, x);
}

template <typename Float>
Float down(Float x) {
  Float whole = towardZero(x);
  return whole > x ? whole - 1 : whole;
}

template <typename Float>
Float nearestAway(Float x) {
  Float whole = sizeOf(towardZero(x));
  return withSignOf(sizeOf(x) - whole >= Float(0.5) ? whole + 1 : whole, x);
}

/// The lesser, with -0 before 0. With `kSkipsNan`, a number wins over NaN.
template <bool kSkipsNan, typename Float>
Float least(Float a, Float b) {
  if (__builtin_isunordered(a, b))
    return __builtin_isnan(a) == kSkipsNan ? b : a;
  return a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

/// Two numbers whose sum is exact.
struct Pair {
  double high, low;
};

/// Halves of 26 bits, whose products are exact.
Pair split(double x) {
  constexpr uint64_t kLowBits = (uint64_t{1} << 27) - 1;
  auto bits = __builtin_bit_cast(uint64_t, x);
  auto high = __builtin_bit_cast(double, (bits + kLowBits / 2) & ~kLowBits);
  if (!__builtin_isfinite(high))
    high = __builtin_bit_cast(double, bits & ~kLowBits);
  return {high, x - high};
}

double powerOfTwo(int exponent) {
  return __builtin_bit_cast(double, uint64_t(exponent + 1023) << 52);
}

} // namespace

#define BOTH(name, parameters, result)                                         \
  float name##f parameters(float) { return result; }                           \
  double name parameters(double) { return result; }
#define ONE(Float) (Float x)
#define TWO(Float) (Float x, Float y)

#define UNARY(name)                                                            \
  float rnnexport_math_##name##_f32(float);                                    \
  double rnnexport_math_##name##_f64(double);                                  \
  float name##f(float x) { return rnnexport_math_##name##_f32(x); }            \
  double name(double x) { return rnnexport_math_##name##_f64(x); }
#define BINARY(name, ours)                                                     \
  float rnnexport_math_##ours##_f32(float, float);                             \
  double rnnexport_math_##ours##_f64(double, double);                          \
  float name##f(float x, float y) {                                            \
    return rnnexport_math_##ours##_f32(x, y);                                  \
  }                                                                            \
  double name(double x, double y) { return rnnexport_math_##ours##_f64(x, y); }
/// For those whose form for f32 is made for a GPU. They are seldom called,
/// since the compiler expands the activations.
#define THROUGH_DOUBLE(name)                                                   \
  UNARY(name)                                                                  \
  float rnnexport_math_##name##_f32(float x) { return float(name(x)); }

extern "C" {
// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh)
UNARY(cbrt) UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(expm1)
UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(sin) UNARY(sinh) UNARY(tan)
THROUGH_DOUBLE(exp) THROUGH_DOUBLE(exp2) THROUGH_DOUBLE(tanh)
BINARY(atan2, atan2) BINARY(fmod, remf) BINARY(pow, powf)

BOTH(ceil, ONE, -down(-x))
BOTH(floor, ONE, down(x))
BOTH(nearbyint, ONE, nearestEven(x))
BOTH(rint, ONE, nearestEven(x))
BOTH(round, ONE, nearestAway(x))
BOTH(roundeven, ONE, nearestEven(x))
BOTH(trunc, ONE, towardZero(x))
BOTH(fmin, TWO, least<true>(x, y))
BOTH(fmax, TWO, -least<true>(-x, -y))
BOTH(fminimum, TWO, least<false>(x, y))
BOTH(fmaximum, TWO, -least<false>(-x, -y))
// NOLINTBEGIN(readability-identifier-naming)
BOTH(fminimum_num, TWO, least<true>(x, y))
BOTH(fmaximum_num, TWO, -least<true>(-x, -y))
// NOLINTEND(readability-identifier-naming)
    // clang-format on

    float exp10f(float x) {
  return powf(10, x);
}
double exp10(double x) { return pow(10, x); }

void sincosf(float x, float *sine, float *cosine) {
  *sine = sinf(x);
  *cosine = cosf(x);
}

void sincos(double x, double *sine, double *cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}

/// Only the last step can round.
double ldexp(double x, int exponent) {
  constexpr int kUp = 1023, kDown = -969;
  for (int step = 0; step < 3 && exponent > kUp; ++step, exponent -= kUp)
    x *= powerOfTwo(kUp);
  for (int step = 0; step < 3 && exponent < -1022; ++step, exponent -= kDown)
    x *= powerOfTwo(kDown);
  return exponent > kUp || exponent < -1022 ? x : x * powerOfTwo(exponent);
}

float ldexpf(float x, int exponent) { return float(ldexp(x, exponent)); }

// These two keep the whole product, which is what the functions above need of
// them, but round their sum twice.
float fmaf(float a, float b, float c) { return float(double(a) * b + c); }

double fma(double a, double b, double c) {
  double product = a * b, sum = product + c;
  Pair x = split(a), y = split(b);
  double lostInProduct = x.high * y.high - product + x.high * y.low +
                         x.low * y.high + x.low * y.low;
  double added = sum - product;
  double lost = product - (sum - added) + (c - added) + lostInProduct;
  return lost != 0 && __builtin_isfinite(lost) ? sum + lost : sum;
}

/// One bit at a time, with one more to round by. A root is never a tie.
double sqrt(double x) {
  if (!(x > 0) || !__builtin_isfinite(x))
    return x < 0 ? __builtin_nan("") : x;
  constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
  bool isTiny = x < 0x1p-1000;
  auto bits = __builtin_bit_cast(uint64_t, isTiny ? x * 0x1p200 : x);
  int exponent = int(bits >> 52) - 1023 - (isTiny ? 200 : 0);
  uint64_t rest = ((bits & (kLeadingBit - 1)) | kLeadingBit)
                  << (1 + (exponent & 1));
  uint64_t root = 0;
  for (uint64_t bit = 2 * kLeadingBit; bit != 0; bit /= 2, rest *= 2) {
    if (rest >= 2 * root + bit) {
      rest -= 2 * root + bit;
      root += bit;
    }
  }
  return __builtin_bit_cast(double, (uint64_t((exponent >> 1) + 1022) << 52) +
                                        (root + 1) / 2);
}
}
#endif
