// A stream's memory on the host.

#ifndef RNNEXPORT_RUNTIME_CORE_MEMORY_H
#define RNNEXPORT_RUNTIME_CORE_MEMORY_H

#include "platform/Freestanding.h"
#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime {

/// Whether there could be that many bytes: it is less than any address space,
/// and far enough from overflow to add to.
inline bool isPossible(int64_t bytes) {
  return bytes >= 0 && bytes < int64_t{1} << 56;
}

/// The next multiple of the alignment that is not 0.
inline int64_t roundUp(int64_t bytes) {
  constexpr int64_t kAlignment = abi::kAlignment;
  return (max<int64_t>(bytes, 1) + kAlignment - 1) & -kAlignment;
}

/// Makes the system back every page now, and not in the middle of a call.
inline void touchPages(void *memory, int64_t bytes) {
  constexpr int64_t kSmallestPage = 4096;
  auto *first = static_cast<volatile char *>(memory);
  for (int64_t offset = 0; offset < bytes; offset += kSmallestPage)
    first[offset] = first[offset];
  if (bytes > 0)
    first[bytes - 1] = first[bytes - 1];
}

/// Aligned memory for `platform::deallocate`, or null. A negative size fails.
void *allocateFromSystem(int64_t bytes);

/// Memory that outlives a call and only grows. Zeroed storage is an empty one.
class Buffer {
public:
  /// Returns room for `bytes`, or null. Growing keeps the first `keep` bytes.
  void *ensure(int64_t bytes, int64_t keep = 0);
  /// Has an empty buffer start out in memory that it does not own.
  void borrow(void *room, int64_t bytes);
  void touch();
  void release();

  void *data() const { return memory; }
  bool holds(int64_t bytes) const { return memory && bytes <= capacity; }

private:
  [[gnu::cold, gnu::noinline]] void *grow(int64_t bytes, int64_t keep);

  void *memory;
  // Two words in all, since each call exchanges the state's buffers.
  uint64_t isBorrowed : 1;
  int64_t capacity : 63;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_MEMORY_H
