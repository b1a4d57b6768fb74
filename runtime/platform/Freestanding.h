// The little that the runtime would take from C++'s library, if it had one.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_FREESTANDING_H
#define RNNEXPORT_RUNTIME_PLATFORM_FREESTANDING_H

#include <stdint.h>

namespace model_runtime {

template <typename T>
constexpr T min(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}

/// Unlike memcpy, takes null pointers when there is nothing to copy.
inline void copyBytes(void *to, const void *from, intptr_t bytes) {
  if (bytes > 0)
    __builtin_memcpy(to, from, bytes);
}

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_PLATFORM_FREESTANDING_H
