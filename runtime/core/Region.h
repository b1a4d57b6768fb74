// Blocks within one range of memory that somebody else owns.

#ifndef RNNEXPORT_RUNTIME_CORE_REGION_H
#define RNNEXPORT_RUNTIME_CORE_REGION_H

#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime {

using abi::Size;

/// Each block goes into the first gap that fits, or else after the last block.
/// So where it goes does not depend on the size of the range, and `highWater`
/// is all that the same requests need again. Zeroed storage has no range.
class Region {
public:
  enum class Use : uint8_t { Free, Lasting, Temporary };

  /// `begin` is aligned.
  void start(void *begin, uintptr_t bytes);
  void extend(uintptr_t bytes) { end += bytes; }
  bool hasRange() const { return first != nullptr; }

  /// Null if there is no room.
  void *allocate(Size bytes, Use use);
  /// Also takes null.
  void deallocate(void *memory);
  void freeTemporaries();
  /// Leaks every block, in whatever condition a fork has caught it.
  void forgetBlocks() { first = last = firstGap = highest; }

  uintptr_t highWater() const { return uintptr_t(highest); }

private:
  struct Block;

  /// The blocks lie from `first` up to `last`.
  Block *first, *last, *highest;
  uintptr_t end;
  /// No gap comes before it.
  Block *firstGap;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_REGION_H
