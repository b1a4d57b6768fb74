#include "core/Memory.h"

namespace model_runtime {

void *allocateFromSystem(Size bytes) {
  return isPossible(bytes) ? platform::allocate(abi::kAlignment, roundUp(bytes))
                           : nullptr;
}

[[gnu::hot]] void *Buffer::ensure(Region &region, Size bytes, Size keep) {
  if (!isPossible(bytes))
    return nullptr;
  return holds(bytes) ? memory : grow(region, bytes, keep);
}

void *Buffer::grow(Region &region, Size bytes, Size keep) {
  Size ample = min<Size>(capacity + capacity / 2, abi::kLayout.maxBytes);
  Size larger = roundUp(max(bytes, ample));
  void *fresh = usesSystem(region)
                    ? allocateFromSystem(larger)
                    : region.allocate(larger, Region::Use::Lasting);
  if (!fresh)
    return nullptr;
  copyBytes(fresh, memory, keep);
  release(region);
  capacity = larger;
  return memory = fresh;
}

void Buffer::borrow(void *room, Size bytes) {
  memory = room;
  capacity = bytes;
  isBorrowed = true;
}

void Buffer::touch() { touchPages(memory, capacity); }

void Buffer::release(Region &region) {
  if (!isBorrowed && usesSystem(region))
    platform::deallocate(memory);
  else if (!isBorrowed)
    region.deallocate(memory);
  *this = {};
}

} // namespace model_runtime
