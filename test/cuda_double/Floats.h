// Rounding to each of PTX's floating-point formats, in each of its modes.

#ifndef CUDA_DOUBLE_FLOATS_H
#define CUDA_DOUBLE_FLOATS_H

#include "Syntax.h"

#include <bit>

namespace cuda_double {

enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

constexpr int fractionBitsOf(Type type) {
  if (type.bits == 16)
    return type.kind == Kind::BFloat ? 7 : 10;
  return type.bits == 32 ? 23 : 52;
}

/// The bits of a magnitude `significand * 2^exponent` with a sign.
uint64_t encodeFloat(bool isNegative, uint64_t significand, int exponent,
                     Type type, Rounding rounding);

/// A NaN becomes the canonical one, except in `f64`.
uint64_t encodeFloat(double value, Type type,
                     Rounding rounding = Rounding::Nearest);

/// Ignores the bits above the type's own.
double decodeFloat(uint64_t bits, Type type);

/// Replaces a subnormal number by the zero of its sign.
uint64_t flushSubnormal(uint64_t bits, Type type);

double roundToInteger(double value, Rounding rounding);

inline float canonical(float value) {
  return value == value ? value : std::bit_cast<float>(0x7fffffff);
}

inline double canonical(double value) { return value; }

} // namespace cuda_double

#endif // CUDA_DOUBLE_FLOATS_H
