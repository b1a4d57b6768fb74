// The heap of a stream on a CPU. Zeroed storage is a valid empty one.

#ifndef RNNEXPORT_RUNTIME_CPU_HEAP_H
#define RNNEXPORT_RUNTIME_CPU_HEAP_H

#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime {

using abi::Size;

/// Holds the buffers whose sizes can change: a best-fit heap that merges free
/// neighbours. Each call starts from an empty heap, so equal calls get equal
/// addresses.
class Heap {
public:
  void *allocate(Size bytes);
  void deallocate(void *memory);
  /// Frees every block. A heap that grew in pieces is replaced by one piece.
  void clear();
  /// Makes room, with a margin, for the hungriest call so far.
  bool reserve();
  void release();

private:
  struct Block;
  struct Chunk;

  Block *addChunk(Size bytes);
  Block *format(Chunk *chunk);
  void link(Block *block);
  void unlink(Block *block);

  Chunk *chunks;
  Block *freeBlocks;
  Size capacity;
  Size used;
  Size peak;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CPU_HEAP_H
