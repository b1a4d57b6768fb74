#include "cpu/Heap.h"

#include "core/Memory.h"
#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

using abi::kAlignment;

constexpr int64_t kSmallestChunk = int64_t{64} * 1024;

/// Precedes the memory that it describes. A used block of no size ends a chunk.
struct alignas(kAlignment) Heap::Block {
  /// Includes this header.
  int64_t size;
  Block *before;
  Block *previousFree;
  Block *nextFree;
  bool isFree;

  Block *at(int64_t offset) { return this + uint64_t(offset) / sizeof(Block); }
  Block *after() { return at(size); }
};

struct alignas(kAlignment) Heap::Chunk {
  Chunk *next;
  /// The total size of the blocks that follow.
  int64_t size;
};

void Heap::link(Block *block) {
  block->isFree = true;
  block->previousFree = nullptr;
  block->nextFree = freeBlocks;
  if (freeBlocks)
    freeBlocks->previousFree = block;
  freeBlocks = block;
}

void Heap::unlink(Block *block) {
  block->isFree = false;
  (block->previousFree ? block->previousFree->nextFree : freeBlocks) =
      block->nextFree;
  if (block->nextFree)
    block->nextFree->previousFree = block->previousFree;
}

Heap::Block *Heap::format(Chunk *chunk) {
  auto *block = reinterpret_cast<Block *>(chunk + 1);
  block->size = chunk->size;
  block->before = nullptr;
  block->after()->isFree = false;
  link(block);
  return block;
}

Heap::Block *Heap::addChunk(int64_t bytes) {
  auto *chunk = static_cast<Chunk *>(
      allocateFromSystem(int64_t(sizeof(Chunk) + sizeof(Block)) + bytes));
  if (!chunk)
    return nullptr;
  chunk->next = chunks;
  chunk->size = bytes;
  chunks = chunk;
  capacity += bytes;
  return format(chunk);
}

void *Heap::allocate(int64_t bytes) {
  if (!isPossible(bytes))
    return nullptr;
  int64_t size = roundUp(bytes) + int64_t(sizeof(Block));
  Block *best = nullptr;
  for (Block *block = freeBlocks; block; block = block->nextFree) {
    if (block->size < size || (best && block->size >= best->size))
      continue;
    best = block;
    if (best->size == size)
      break;
  }
  if (!best)
    best = addChunk(max(size, max(roundUp(capacity / 2), kSmallestChunk)));
  if (!best)
    return nullptr;

  unlink(best);
  if (best->size > size) {
    Block *rest = best->at(size);
    rest->size = best->size - size;
    rest->before = best;
    rest->after()->before = rest;
    best->size = size;
    link(rest);
  }
  used += size;
  peak = max(peak, used);
  return best + 1;
}

void Heap::deallocate(void *memory) {
  if (!memory)
    return;
  Block *block = static_cast<Block *>(memory) - 1;
  used -= block->size;
  if (Block *after = block->after(); after->isFree) {
    unlink(after);
    block->size += after->size;
  }
  if (Block *before = block->before; before && before->isFree) {
    before->size += block->size;
    block = before;
  } else {
    link(block);
  }
  block->after()->before = block;
}

void Heap::clear() {
  if (chunks && chunks->next) {
    // If this fails, the next call grows the heap again.
    int64_t total = capacity;
    release();
    addChunk(total);
  } else if (used != 0) {
    freeBlocks = nullptr;
    format(chunks);
  }
  used = 0;
}

bool Heap::reserve() {
  // Smaller inputs can leave other gaps, or take a path with other needs.
  int64_t wanted = 2 * peak + kSmallestChunk;
  if (capacity < wanted) {
    release();
    if (!addChunk(wanted))
      return false;
  }
  touchPages(chunks + 1, capacity);
  return true;
}

void Heap::release() {
  while (Chunk *chunk = chunks) {
    chunks = chunk->next;
    platform::deallocate(chunk);
  }
  freeBlocks = nullptr;
  capacity = 0;
}

} // namespace model_runtime
