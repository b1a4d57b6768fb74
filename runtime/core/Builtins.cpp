// Routines that LLVM calls where the processor has no instruction for them.
// A model cannot count on finding them in a compiler's support library.

#include <stdint.h>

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

static float widen(_Float16 value) {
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

static _Float16 toHalf(double value) {
  return __builtin_bit_cast(_Float16, narrow(value, 10));
}

static __bf16 toBrainFloat(double value) {
  return __builtin_bit_cast(__bf16, narrow(value, 7));
}

/// LLVM also calls this where it only moves a number, so it must not flush
/// subnormal ones, as widening to a double would.
static __bf16 toBrainFloat(float value) {
  auto bits = __builtin_bit_cast(uint32_t, value);
  bits = value != value ? bits | 1u << 22 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(__bf16, uint16_t(bits >> 16));
}

template <typename Float>
static Float power(Float base, int exponent) {
  Float result = 1;
  for (int rest = exponent; rest != 0; rest /= 2, base *= base)
    if (rest % 2 != 0)
      result *= base;
  return exponent < 0 ? 1 / result : result;
}

// Calls to these first appear during code generation, so they must be kept.
extern "C" {
[[gnu::used]] float __extendhfsf2(_Float16 value) { return widen(value); }
[[gnu::used]] double __extendhfdf2(_Float16 value) { return widen(value); }
[[gnu::used]] _Float16 __truncsfhf2(float value) { return toHalf(value); }
[[gnu::used]] _Float16 __truncdfhf2(double value) { return toHalf(value); }
[[gnu::used]] __bf16 __truncsfbf2(float value) { return toBrainFloat(value); }
[[gnu::used]] __bf16 __truncdfbf2(double value) { return toBrainFloat(value); }
[[gnu::used]] float __powisf2(float base, int n) { return power(base, n); }
[[gnu::used]] double __powidf2(double base, int n) { return power(base, n); }
}
