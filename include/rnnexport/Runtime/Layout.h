// How a stream lies in memory, which the compiler and the runtime agree on.

#ifndef RNNEXPORT_RUNTIME_LAYOUT_H
#define RNNEXPORT_RUNTIME_LAYOUT_H

#include "rnnexport/Runtime/Limits.h"

#include <stdint.h>

namespace model_runtime::abi {

/// The highest rank of an argument or result.
constexpr int kMaxRank = 8;

/// What a stream keeps, in words: for a tensor, for each argument and result
/// besides, and for each argument of a model that patches any.
constexpr int kTensorWords = 1 + kMaxRank, kSlotWords = 6, kPatchWords = 6;

struct Layout {
  /// The size of a pointer, and of the runtime's numbers.
  int64_t wordBytes;
  /// That of a stream, and of every block that the runtime hands out.
  int64_t alignment;
  /// The size of a `Context`, most of which is its error message.
  int64_t contextBytes;
  /// The words for each state tensor's next value. It needs none where nothing
  /// can fork.
  int64_t nextWords;
  /// The limits on a tensor.
  int64_t maxElements, maxIfEmpty, maxBytes;

  /// The size of the tables that come before a `Context`.
  template <typename Count>
  constexpr Count tableBytes(Count ports, Count states, Count patches) const {
    Count words = ports * (kTensorWords + kSlotWords) +
                  states * Count(nextWords) + patches * kPatchWords;
    return (words * Count(wordBytes) + Count(alignment) - 1) &
           -Count(alignment);
  }
};

constexpr Layout layoutFor(int64_t wordBytes, bool hasScarceMemory) {
  if (wordBytes == 8)
    return {
        8, 64, 1280, kTensorWords, kMaxElements, kMaxIfEmpty, int64_t{1} << 56};
  return {4,
          hasScarceMemory ? 8 : 16,
          hasScarceMemory ? 240 : 1152,
          0,
          kMaxNarrowElements,
          kMaxNarrowElements,
          kMaxNarrowBytes};
}

} // namespace model_runtime::abi

#endif // RNNEXPORT_RUNTIME_LAYOUT_H
