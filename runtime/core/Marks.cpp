#include "core/Marks.h"

#include "platform/Freestanding.h"
#include "rnnexport/Runtime/ModelDescriptor.h"

namespace model_runtime {

using abi::kLineBytes;

constexpr uint64_t kAllBits = ~uint64_t{0};

/// Visits the offset and size of each run of neighbouring lines in one word.
template <typename Visit>
void Marks::forEachRun(Size word, uint64_t bits, Visit visit) const {
  while (bits) {
    int first = __builtin_ctzll(bits);
    // The carry runs through the lowest run of ones.
    uint64_t carried = bits + (uint64_t{1} << first);
    int end = carried ? __builtin_ctzll(carried) : 64;
    Size offset = (word * 64 + first) * kLineBytes;
    visit(offset, min((end - first) * kLineBytes, size - offset));
    bits &= carried;
  }
}

template <typename Visit>
void Marks::forEachWord(Visit visit) const {
  if (count == 0)
    return;
  for (Size group = 0; group <= wordCount / 64; ++group)
    for (uint64_t bits = summary()[group]; bits; bits &= bits - 1)
      visit(group * 64 + __builtin_ctzll(bits));
}

bool Marks::restart(Region &region, Size tensorBytes) {
  if (wordCount != 0 && tensorBytes == size) {
    clear();
    return true;
  }
  count = wordCount = 0;
  Size bytes = abi::marksBytes(tensorBytes);
  if (!storage.ensure(region, bytes))
    return false;
  __builtin_memset(words(), 0, bytes);
  size = tensorBytes;
  wordCount = size / (64 * kLineBytes) + 1;
  return true;
}

void Marks::clear() {
  forEachWord([&](Size word) { words()[word] = summary()[word / 64] = 0; });
  count = 0;
}

void Marks::add(Size offset, Size bytes, const char *tensor, char *backup) {
  Size begin = max<Size>(offset, 0), end = min(offset + bytes, size);
  if (begin >= end)
    return;
  Size first = begin / kLineBytes, last = (end - 1) / kLineBytes;
  for (Size word = first / 64; word <= last / 64; ++word) {
    uint64_t fresh = ~words()[word];
    if (word == first / 64)
      fresh &= kAllBits << first % 64;
    if (word == last / 64)
      fresh &= kAllBits >> (63 - last % 64);
    forEachRun(word, fresh, [&](Size at, Size length) {
      if (backup)
        copyBytes(backup + at, tensor + at, length);
      count += (length + kLineBytes - 1) / kLineBytes;
    });
    words()[word] |= fresh;
    summary()[word / 64] |= uint64_t{1} << word % 64;
  }
}

void Marks::copy(void *to, const void *from) const {
  forEachWord([&](Size word) {
    forEachRun(word, words()[word], [&](Size at, Size length) {
      copyBytes(static_cast<char *>(to) + at,
                static_cast<const char *>(from) + at, length);
    });
  });
}

void Marks::exchange(void *first, void *second) const {
  char held[kLineBytes];
  forEachWord([&](Size word) {
    forEachRun(word, words()[word], [&](Size start, Size length) {
      for (Size at = start; at < start + length; at += kLineBytes) {
        Size bytes = min(kLineBytes, start + length - at);
        char *one = static_cast<char *>(first) + at;
        char *other = static_cast<char *>(second) + at;
        copyBytes(held, one, bytes);
        copyBytes(one, other, bytes);
        copyBytes(other, held, bytes);
      }
    });
  });
}

} // namespace model_runtime
