// Stands in for Memory.cpp in a sanitizer build. Every block has its exact
// size, so that AddressSanitizer knows where it ends.

#include "core/Memory.h"

namespace model_runtime {

void *allocateFromSystem(Size bytes) {
  void *memory =
      bytes < 0 ? nullptr : platform::allocateExactly(abi::kAlignment, bytes);
  if (!memory)
    return nullptr;
  // A float that is read before it is written is then NaN.
  return __builtin_memset(memory, 0xff, bytes);
}

void *Buffer::ensure(Region &, Size bytes, Size keep) {
  capacity = bytes < 0 ? bytes : max(bytes, keep);
  void *fresh = allocateFromSystem(capacity);
  if (!fresh)
    return nullptr;
  copyBytes(fresh, memory, keep);
  platform::deallocate(memory);
  return memory = fresh;
}

void Buffer::borrow(void *, Size) {}

void Buffer::touch() {}

void Buffer::release(Region &) {
  platform::deallocate(memory);
  *this = {};
}

} // namespace model_runtime
