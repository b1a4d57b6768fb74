// Conversions and powers, which LLVM calls where the processor has no
// instruction for them. A model cannot count on finding them in a compiler's
// support library.

#include <stdint.h>

#ifdef __wasm__
using Half = uint16_t;
using BrainFloat = uint16_t;
#elif defined(__APPLE__) && defined(__x86_64__)
// macOS keeps the older convention, with a half in an integer register.
using Half = uint16_t;
using BrainFloat = __bf16;
#else
using Half = _Float16;
using BrainFloat = __bf16;
#endif

/// Rounds to the nearest 16-bit float with that many fraction bits.
static uint16_t narrow(double value, int fractionBits) {
  constexpr int kWideFractionBits = 52, kWideBias = 1023;
  constexpr uint64_t kLeadingBit = uint64_t{1} << kWideFractionBits;
  int bias = (1 << (14 - fractionBits)) - 1;
  uint32_t infinity = uint32_t(2 * bias + 1) << fractionBits;

  auto bits = __builtin_bit_cast(uint64_t, value);
  auto sign = uint16_t(bits >> 48 & 0x8000);
  if (value != value)
    return uint16_t(sign | infinity | 1u << (fractionBits - 1));
  int exponent = int(bits >> kWideFractionBits & 0x7ff) - kWideBias + bias;
  if (exponent > 2 * bias)
    return uint16_t(sign | infinity);

  int shift = kWideFractionBits - fractionBits;
  if (exponent < 1) {
    shift += 1 - exponent;
    exponent = 1;
  }
  if (shift > kWideFractionBits + 1)
    return sign;
  uint64_t significand = (bits & (kLeadingBit - 1)) | kLeadingBit;
  uint64_t belowHalf = (uint64_t{1} << (shift - 1)) - 1;
  uint64_t rounded =
      (significand + belowHalf + (significand >> shift & 1)) >> shift;
  // The leading bit, and any carry from rounding, add to the exponent.
  return uint16_t(sign | ((uint64_t(exponent - 1) << fractionBits) + rounded));
}

static float widen(Half value) {
  auto bits = uint32_t(__builtin_bit_cast(uint16_t, value));
  uint32_t sign = (bits & 0x8000) << 16, magnitude = bits & 0x7fff;
  uint32_t wide;
  if (magnitude < 0x400)
    wide = __builtin_bit_cast(uint32_t, float(magnitude) * 0x1p-24f);
  else if (magnitude >= 0x7c00)
    wide = magnitude << 13 | 0x7f800000;
  else
    wide = (magnitude << 13) + ((127 - 15) << 23);
  return __builtin_bit_cast(float, sign | wide);
}

static Half toHalf(double value) {
  return __builtin_bit_cast(Half, narrow(value, 10));
}

static BrainFloat toBrainFloat(double value) {
  return __builtin_bit_cast(BrainFloat, narrow(value, 7));
}

/// LLVM also calls this where it only moves a number, so it must not flush
/// subnormal ones, as widening to a double would.
static BrainFloat toBrainFloat(float value) {
  auto bits = __builtin_bit_cast(uint32_t, value);
  bits = value != value ? bits | 1u << 22 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(BrainFloat, uint16_t(bits >> 16));
}

template <typename Float>
static Float power(Float base, int exponent) {
  Float result = 1;
  for (int rest = exponent; rest != 0; rest /= 2, base *= base)
    if (rest % 2 != 0)
      result *= base;
  return exponent < 0 ? 1 / result : result;
}

extern "C" {
float __extendhfsf2(Half value) { return widen(value); }
double __extendhfdf2(Half value) { return widen(value); }
Half __truncsfhf2(float value) { return toHalf(value); }
Half __truncdfhf2(double value) { return toHalf(value); }
BrainFloat __truncsfbf2(float value) { return toBrainFloat(value); }
BrainFloat __truncdfbf2(double value) { return toBrainFloat(value); }
float __powisf2(float base, int n) { return power(base, n); }
double __powidf2(double base, int n) { return power(base, n); }

#ifdef __arm__
[[gnu::pcs("aapcs")]] uint16_t __aeabi_d2h(double value) {
  return narrow(value, 10);
}
// Any integer that a double would round is infinite as a half.
Half __floatdihf(int64_t value) { return toHalf(double(value)); }
Half __floatundihf(uint64_t value) { return toHalf(double(value)); }
int64_t __fixhfdi(Half value) { return int64_t(widen(value)); }
uint64_t __fixunshfdi(Half value) { return uint64_t(widen(value)); }
#endif
}
