#include "cuda/DeviceMemory.h"

#include "platform/Freestanding.h"

namespace model_runtime::cuda {

constexpr int64_t kSmallestChunk = int64_t{256} * 1024;

/// Null if it fails, which the caller can do without and so is not reported.
static void *tryToAllocate(int64_t bytes) {
  Address address = 0;
  return driver.cuMemAlloc(&address, bytes) == kSuccess
             ? reinterpret_cast<void *>(address)
             : nullptr;
}

void *DeviceBuffer::ensure(Queue &queue, int64_t bytes) {
  if (!isPossible(bytes))
    return queue.allocate(bytes);
  if (memory && (queue.isExact ? bytes == capacity : bytes <= capacity))
    return memory;
  int64_t larger = alignedSize(max(bytes, capacity + capacity / 2));
  release(queue);
  if (!queue.isExact && (memory = tryToAllocate(larger)))
    capacity = larger;
  else if ((memory = queue.allocate(bytes)))
    capacity = bytes;
  return memory;
}

void DeviceBuffer::release(Queue &queue) {
  queue.deallocate(memory);
  *this = {};
}

/// An allocation adds at most a chunk, and the rest of it.
bool DeviceHeap::makeRoomForRecords(Queue &queue) {
  constexpr auto kSize = int64_t(sizeof(Block));
  if (Region system = {};
      records.ensure(system, (count + 2) * kSize, /*keep=*/count * kSize))
    return true;
  queue.owner->fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot allocate host memory";
  return false;
}

void DeviceHeap::insert(int64_t index, const Block &block) {
  for (int64_t i = count++; i > index; --i)
    blocks()[i] = blocks()[i - 1];
  blocks()[index] = block;
}

void DeviceHeap::erase(int64_t index) {
  for (--count; index < count; ++index)
    blocks()[index] = blocks()[index + 1];
}

void DeviceHeap::mergeWithNext(int64_t index) {
  Block *block = blocks() + index;
  if (index + 1 == count || !block->isFree || !block[1].isFree ||
      block[1].startsChunk)
    return;
  block->size += block[1].size;
  erase(index + 1);
}

bool DeviceHeap::addChunk(void *memory, int64_t bytes) {
  if (!memory)
    return false;
  insert(count, {static_cast<char *>(memory), bytes, true, true});
  ++chunkCount;
  capacity += bytes;
  return true;
}

void DeviceHeap::releaseFreeChunks(Queue &queue) {
  for (int64_t i = count - 1; i >= 0; --i) {
    Block &block = blocks()[i];
    if (!block.isFree || !block.startsChunk ||
        (i + 1 < count && !blocks()[i + 1].startsChunk))
      continue;
    queue.deallocate(block.memory);
    --chunkCount;
    capacity -= block.size;
    erase(i);
  }
}

bool DeviceHeap::grow(Queue &queue, int64_t bytes) {
  int64_t larger = max(bytes, max(alignedSize(capacity / 2), kSmallestChunk));
  if (!queue.isExact && addChunk(tryToAllocate(larger), larger))
    return true;
  releaseFreeChunks(queue);
  return addChunk(queue.allocate(bytes), bytes);
}

void *DeviceHeap::allocate(Queue &queue, int64_t bytes) {
  if (!isPossible(bytes))
    return queue.allocate(bytes);
  if (!makeRoomForRecords(queue))
    return nullptr;
  int64_t size = queue.isExact ? bytes : alignedSize(bytes), best = -1;
  for (int64_t i = 0; i < count; ++i)
    if (const Block &block = blocks()[i];
        block.isFree && block.size >= size &&
        (best < 0 || block.size < blocks()[best].size))
      best = i;
  if (best < 0) {
    if (!grow(queue, size))
      return nullptr;
    best = count - 1;
  }
  Block &block = blocks()[best];
  if (block.size > size)
    insert(best + 1, {block.memory + size, block.size - size, true, false});
  block.size = size;
  block.isFree = false;
  peak = max(peak, used += size);
  return block.memory;
}

void DeviceHeap::deallocate(Queue &queue, void *memory) {
  int64_t index = count - 1;
  while (index >= 0 && blocks()[index].memory != memory)
    --index;
  if (index < 0)
    return;
  blocks()[index].isFree = true;
  used -= blocks()[index].size;
  mergeWithNext(index);
  if (index > 0)
    mergeWithNext(index - 1);
  if (queue.isExact)
    releaseFreeChunks(queue);
}

void DeviceHeap::clear(Queue &queue) {
  used = 0;
  if (chunkCount == 1 && !queue.isExact) {
    count = 1;
    *blocks() = {blocks()->memory, capacity, true, true};
    return;
  }
  // If this fails, the next call grows the heap again.
  int64_t total = capacity;
  release(queue);
  if (total != 0 && !queue.isExact)
    addChunk(tryToAllocate(total), total);
}

bool DeviceHeap::reserve(Queue &queue) {
  // Smaller inputs can leave other gaps, or take a path with other needs.
  int64_t wanted = 2 * peak + kSmallestChunk;
  if (capacity >= wanted || queue.isExact)
    return true;
  release(queue);
  return makeRoomForRecords(queue) && addChunk(queue.allocate(wanted), wanted);
}

void DeviceHeap::release(Queue &queue) {
  for (int64_t i = 0; i < count; ++i)
    if (blocks()[i].startsChunk)
      queue.deallocate(blocks()[i].memory);
  count = chunkCount = capacity = used = 0;
}

} // namespace model_runtime::cuda
