#include "Floats.h"

#include <algorithm>
#include <cmath>

namespace cuda_double {

namespace {

struct Format {
  explicit Format(Type type)
      : fractionBits(fractionBitsOf(type)),
        bias((1 << (type.bits - fractionBits - 2)) - 1),
        sign(1ull << (type.bits - 1)),
        infinity(uint64_t(2 * bias + 1) << fractionBits) {}

  int fractionBits, bias;
  uint64_t sign, infinity;
};

} // namespace

uint64_t encodeFloat(bool isNegative, uint64_t significand, int exponent,
                     Type type, Rounding rounding) {
  Format format(type);
  uint64_t sign = isNegative ? format.sign : 0;
  if (!significand)
    return sign;
  int spare = std::countl_zero(significand);
  int biased = exponent + 63 - spare + format.bias;
  // The bits that are kept come out on top, and those that are lost below.
  int shift = 63 - format.fractionBits + std::max(1 - biased, 0);
  auto wide = __uint128_t(significand << spare) << 64 >> std::min(shift, 65);
  auto kept = uint64_t(wide >> 64), lost = uint64_t(wide);

  constexpr uint64_t kHalf = 1ull << 63;
  bool isNearest = rounding == Rounding::Nearest;
  bool isAway = rounding == (isNegative ? Rounding::Down : Rounding::Up);
  if (isNearest ? lost > kHalf || (lost == kHalf && kept & 1) : isAway && lost)
    ++kept;
  if (biased > 2 * format.bias)
    return sign | (format.infinity - !(isNearest || isAway));
  uint64_t base = uint64_t(std::max(biased, 1) - 1) << format.fractionBits;
  return sign | (base + kept);
}

uint64_t encodeFloat(double value, Type type, Rounding rounding) {
  auto bits = std::bit_cast<uint64_t>(value);
  if (type.bits == 64)
    return bits;
  if (std::isnan(value))
    return Format(type).sign - 1;
  if (type.bits == 32 && rounding == Rounding::Nearest)
    return std::bit_cast<uint32_t>(float(value));
  if (std::isinf(value))
    return Format(type).infinity | (value < 0 ? Format(type).sign : 0);
  constexpr uint64_t kLeadingBit = 1ull << 52;
  int biased = int(bits >> 52 & 0x7ff);
  uint64_t significand = bits % kLeadingBit + (biased ? kLeadingBit : 0);
  return encodeFloat(bits >> 63, significand, std::max(biased, 1) - 1075, type,
                     rounding);
}

double decodeFloat(uint64_t bits, Type type) {
  if (type.bits == 64)
    return std::bit_cast<double>(bits);
  if (type.bits == 32)
    return std::bit_cast<float>(uint32_t(bits));
  if (type.kind == Kind::BFloat)
    return std::bit_cast<float>(uint32_t(bits << 16));
  return double(std::bit_cast<_Float16>(uint16_t(bits)));
}

uint64_t flushSubnormal(uint64_t bits, Type type) {
  Format format(type);
  return bits & format.infinity ? bits : bits & format.sign;
}

double roundToInteger(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::Nearest:
    return std::nearbyint(value);
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  }
}

} // namespace cuda_double
