#include "core/Memory.h"

#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

void *allocateFromSystem(int64_t bytes) {
  return isPossible(bytes) ? platform::allocate(abi::kAlignment, roundUp(bytes))
                           : nullptr;
}

void *Buffer::ensure(int64_t bytes, int64_t keep) {
  if (!isPossible(bytes))
    return nullptr;
  if (holds(bytes))
    return memory;
  int64_t larger = roundUp(max(bytes, capacity + capacity / 2));
  void *fresh = allocateFromSystem(larger);
  if (!fresh)
    return nullptr;
  copyBytes(fresh, memory, keep);
  platform::deallocate(memory);
  capacity = larger;
  return memory = fresh;
}

void Buffer::touch() { touchPages(memory, capacity); }

void Buffer::release() {
  platform::deallocate(memory);
  *this = {};
}

} // namespace model_runtime
