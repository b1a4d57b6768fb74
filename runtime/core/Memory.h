// A stream's memory on the host.

#ifndef RNNEXPORT_RUNTIME_CORE_MEMORY_H
#define RNNEXPORT_RUNTIME_CORE_MEMORY_H

#include "core/Region.h"
#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

/// Whether there could be that many bytes: it is less than any address space,
/// and far enough from overflow to add to.
inline bool isPossible(Size bytes) {
  return bytes >= 0 && bytes <= Size{abi::kLayout.maxBytes};
}

/// The next multiple of the alignment that is not 0.
inline Size roundUp(Size bytes) {
  constexpr Size kAlignment = abi::kAlignment;
  return (max<Size>(bytes, 1) + kAlignment - 1) & -kAlignment;
}

/// Makes the system back every page now, and not in the middle of a call.
inline void touchPages(void *memory, Size bytes) {
  constexpr Size kSmallestPage = 4096;
  auto *first = static_cast<volatile char *>(memory);
  for (Size offset = 0; offset < bytes; offset += kSmallestPage)
    first[offset] = first[offset];
  if (bytes > 0)
    first[bytes - 1] = first[bytes - 1];
}

/// Aligned memory for `platform::deallocate`, or null. A negative size fails.
void *allocateFromSystem(Size bytes);

/// Whether a stream with this region takes its memory from the system.
inline bool usesSystem(const Region &region) {
  return platform::kHasHeap && !region.hasRange();
}

/// Memory that outlives a call and only grows. It comes from a region, or from
/// the system if that has no range. Zeroed storage is an empty one.
class Buffer {
public:
  /// Returns room for `bytes`, or null. Growing keeps the first `keep` bytes.
  void *ensure(Region &region, Size bytes, Size keep = 0);
  /// Has an empty buffer start out in memory that it does not own.
  void borrow(void *room, Size bytes);
  void touch();
  void release(Region &region);

  void *data() const { return memory; }
  bool holds(Size bytes) const { return memory && bytes <= capacity; }

private:
  [[gnu::cold, gnu::noinline]] void *grow(Region &region, Size bytes,
                                          Size keep);

  void *memory;
  // Two words in all, since each call exchanges the state's buffers.
  uintptr_t isBorrowed : 1;
  Size capacity : 8 * sizeof(Size) - 1;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_MEMORY_H
