// Stands in for Memory.cpp in a sanitizer build. Every block has its exact
// size, so that AddressSanitizer knows where it ends.

#include "core/Memory.h"
#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime {

void *allocateFromSystem(int64_t bytes) {
  void *memory =
      bytes < 0 ? nullptr : platform::allocateExactly(abi::kAlignment, bytes);
  if (!memory)
    return nullptr;
  // A float that is read before it is written is then NaN.
  return __builtin_memset(memory, 0xff, bytes);
}

void *Buffer::ensure(int64_t bytes, int64_t keep) {
  capacity = bytes < 0 ? bytes : max(bytes, keep);
  void *fresh = allocateFromSystem(capacity);
  if (!fresh)
    return nullptr;
  copyBytes(fresh, memory, keep);
  platform::deallocate(memory);
  return memory = fresh;
}

void Buffer::borrow(void *, int64_t) {}

void Buffer::touch() {}

void Buffer::release() {
  platform::deallocate(memory);
  *this = {};
}

} // namespace model_runtime
