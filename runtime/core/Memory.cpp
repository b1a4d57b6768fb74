#include "core/Memory.h"

#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

void *allocateFromSystem(int64_t bytes) {
  return isPossible(bytes) ? platform::allocate(abi::kAlignment, roundUp(bytes))
                           : nullptr;
}

[[gnu::hot]] void *Buffer::ensure(int64_t bytes, int64_t keep) {
  if (!isPossible(bytes))
    return nullptr;
  return holds(bytes) ? memory : grow(bytes, keep);
}

void *Buffer::grow(int64_t bytes, int64_t keep) {
  int64_t larger = roundUp(max(bytes, capacity + capacity / 2));
  void *fresh = allocateFromSystem(larger);
  if (!fresh)
    return nullptr;
  copyBytes(fresh, memory, keep);
  release();
  capacity = larger;
  return memory = fresh;
}

void Buffer::borrow(void *room, int64_t bytes) {
  memory = room;
  capacity = bytes;
  isBorrowed = true;
}

void Buffer::touch() { touchPages(memory, capacity); }

void Buffer::release() {
  if (!isBorrowed)
    platform::deallocate(memory);
  *this = {};
}

} // namespace model_runtime
