// LLVM checks a product of 64 bits for overflow through one of 128, for which
// WebAssembly has no instruction.

#ifdef __wasm__
#include <stdint.h>

extern "C" __uint128_t __multi3(__uint128_t a, __uint128_t b) {
  uint64_t a0 = uint32_t(a), a1 = uint32_t(a >> 32);
  uint64_t b0 = uint32_t(b), b1 = uint32_t(b >> 32);
  // Otherwise LLVM would see what this computes, and call it.
  volatile uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  uint64_t carry = (a0 * b1 + uint32_t(middle)) >> 32;
  uint64_t high = a1 * b1 + (middle >> 32) + carry +
                  uint64_t(a >> 64) * uint64_t(b) +
                  uint64_t(a) * uint64_t(b >> 64);
  return __uint128_t(high) << 64 | uint64_t(a) * uint64_t(b);
}
#endif
