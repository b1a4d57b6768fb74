// A stream's memory. Zeroed storage is a valid empty object of either class.

#ifndef RNNEXPORT_LIB_RUNTIME_MEMORY_H
#define RNNEXPORT_LIB_RUNTIME_MEMORY_H

#include <stdint.h>

namespace model_runtime {

/// Whether there could be that many bytes: it is less than any address space,
/// and far enough from overflow to add to.
inline bool isPossible(int64_t bytes) {
  return bytes >= 0 && bytes < int64_t{1} << 56;
}

/// Aligned memory from the C library, or null. A negative size fails.
void *allocateFromSystem(int64_t bytes);

/// Memory that outlives a call and only grows.
class Buffer {
public:
  /// Returns room for `bytes`, or null. Growing keeps the first `keep` bytes.
  void *ensure(int64_t bytes, int64_t keep = 0);
  /// Makes the system back every page now, and not in the middle of a call.
  void touch();
  void release();

  void *data() const { return memory; }
  bool holds(int64_t bytes) const { return memory && bytes <= capacity; }

private:
  void *memory;
  int64_t capacity;
};

/// The working memory of a call: a best-fit heap that merges free neighbours.
/// Each call starts from an empty heap, so equal calls get equal addresses.
class Arena {
public:
  void *allocate(int64_t bytes);
  void deallocate(void *memory);
  /// Frees every block. A heap that grew in pieces is replaced by one piece.
  void clear();
  /// Makes room, with a margin, for the hungriest call so far.
  bool reserve();
  void release();

private:
  struct Block;
  struct Chunk;

  Block *addChunk(int64_t bytes);
  Block *format(Chunk *chunk);
  void link(Block *block);
  void unlink(Block *block);

  Chunk *chunks;
  Block *freeBlocks;
  int64_t capacity;
  int64_t used;
  int64_t peak;
};

} // namespace model_runtime

#endif // RNNEXPORT_LIB_RUNTIME_MEMORY_H
