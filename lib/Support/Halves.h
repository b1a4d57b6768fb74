// float16 and bfloat16 as bits. APFloat is far too slow for a model's weights.

#ifndef RNNEXPORT_LIB_SUPPORT_HALVES_H
#define RNNEXPORT_LIB_SUPPORT_HALVES_H

#include "llvm/ADT/bit.h"

#include <cmath>
#include <cstdint>

namespace mlir::rnnexport {

inline float fromBFloat16(uint16_t bits) {
  return llvm::bit_cast<float>(uint32_t{bits} << 16);
}

inline float fromFloat16(uint16_t bits) {
  uint32_t magnitude = bits & 0x7FFFU;
  float value = static_cast<float>(magnitude) * 0x1p-24F;
  if (magnitude >= 0x400)
    value = llvm::bit_cast<float>(
        (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000));
  return llvm::bit_cast<float>(llvm::bit_cast<uint32_t>(value) |
                               (bits & 0x8000U) << 16);
}

/// Rounds to nearest, and ties to even, as does `toFloat16`.
inline uint16_t toBFloat16(float value) {
  auto bits = llvm::bit_cast<uint32_t>(value);
  if (std::isnan(value))
    return bits >> 16 | 0x40;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline uint16_t toFloat16(float value) {
  uint32_t sign = llvm::bit_cast<uint32_t>(value) >> 16 & 0x8000;
  float magnitude = std::abs(value);
  if (!(magnitude < 0x1p16F))
    return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  // Beside 0.5, a float's last place is that of a subnormal float16.
  if (magnitude < 0x1p-14F)
    return sign | (llvm::bit_cast<uint32_t>(magnitude + 0.5F) & 0x7FF);
  auto bits = llvm::bit_cast<uint32_t>(magnitude);
  return sign | (bits - 0x38000000 + 0xFFF + (bits >> 13 & 1)) >> 13;
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_HALVES_H
