// A stream's device memory. Zeroed storage is a valid empty object of either
// class. All its work is in one order, so memory is reused with no wait.

#ifndef RNNEXPORT_RUNTIME_CUDA_DEVICEMEMORY_H
#define RNNEXPORT_RUNTIME_CUDA_DEVICEMEMORY_H

#include "cuda/Queue.h"

namespace model_runtime::cuda {

/// Memory that outlives a call and only grows.
class DeviceBuffer {
public:
  /// Returns room for `bytes`, or null. The contents may be lost.
  void *ensure(Queue &queue, int64_t bytes);
  void release(Queue &queue);

  void *data() const { return memory; }

private:
  void *memory;
  int64_t capacity;
};

/// Holds the buffers whose sizes can change: a best-fit heap that merges free
/// neighbours, with its records on the host.
class DeviceHeap {
public:
  void *allocate(Queue &queue, int64_t bytes);
  void deallocate(Queue &queue, void *memory);
  /// Frees every block. A heap that grew in pieces is replaced by one piece.
  void clear(Queue &queue);
  /// Makes room in an empty heap, with a margin, for the hungriest call so far.
  bool reserve(Queue &queue);
  /// Gives the device's memory back.
  void release(Queue &queue);
  /// Frees the records.
  void destroy() {
    Region system = {};
    records.release(system);
  }

private:
  /// The blocks of a chunk, which is one allocation, are listed in order.
  struct Block {
    char *memory;
    int64_t size;
    bool isFree;
    bool startsChunk;
  };

  Block *blocks() const { return static_cast<Block *>(records.data()); }
  bool makeRoomForRecords(Queue &queue);
  void insert(int64_t index, const Block &block);
  void erase(int64_t index);
  void mergeWithNext(int64_t index);
  bool addChunk(void *memory, int64_t bytes);
  void releaseFreeChunks(Queue &queue);
  bool grow(Queue &queue, int64_t bytes);

  Buffer records;
  int64_t count;
  int64_t chunkCount;
  int64_t capacity;
  int64_t used;
  int64_t peak;
};

} // namespace model_runtime::cuda

#endif // RNNEXPORT_RUNTIME_CUDA_DEVICEMEMORY_H
