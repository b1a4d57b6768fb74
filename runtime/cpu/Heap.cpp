#include "cpu/Heap.h"

#include "core/Memory.h"
#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

using abi::kAlignment;

constexpr Size kSmallestChunk = Size{64} * 1024;

/// Precedes the memory that it describes. A used block of no size ends a chunk.
struct alignas(kAlignment) Heap::Block {
  /// Includes this header.
  Size size;
  Block *before;
  Block *previousFree;
  Block *nextFree;
  bool isFree;

  Block *at(Size offset) {
    return reinterpret_cast<Block *>(reinterpret_cast<char *>(this) + offset);
  }
  Block *after() { return at(size); }
};

struct alignas(kAlignment) Heap::Chunk {
  Chunk *next;
  /// The total size of the blocks that follow.
  Size size;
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

Heap::Block *Heap::addChunk(Size bytes) {
  // With 32 bits, the sum of all chunks must fit too.
  if (!isPossible(bytes) || !isPossible(capacity + bytes))
    return nullptr;
  auto *chunk = static_cast<Chunk *>(
      allocateFromSystem(Size(sizeof(Chunk) + sizeof(Block)) + bytes));
  if (!chunk)
    return nullptr;
  chunk->next = chunks;
  chunk->size = bytes;
  chunks = chunk;
  capacity += bytes;
  return format(chunk);
}

void *Heap::allocate(Size bytes) {
  if (!isPossible(bytes))
    return nullptr;
  Size size = roundUp(bytes) + Size(sizeof(Block));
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
    Size total = capacity;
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
  Size wanted = 2 * min<Size>(peak, abi::kLayout.maxBytes / 2) + kSmallestChunk;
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
