#include "core/Region.h"

#include "core/Memory.h"

namespace model_runtime {

/// Precedes the memory that it describes.
struct alignas(abi::kAlignment) Region::Block {
  /// Includes this header.
  uintptr_t size;
  Use use;

  Block *at(uintptr_t offset) { return this + offset / sizeof(Block); }
  Block *after() { return at(size); }
};

void Region::start(void *begin, uintptr_t bytes) {
  static_assert(sizeof(Block) == abi::kAlignment);
  first = last = highest = firstGap = static_cast<Block *>(begin);
  end = uintptr_t(begin) + bytes;
}

void *Region::allocate(Size bytes, Use use) {
  if (!isPossible(bytes))
    return nullptr;
  uintptr_t size = roundUp(bytes) + sizeof(Block);
  while (firstGap != last && firstGap->use != Use::Free)
    firstGap = firstGap->after();
  Block *block = firstGap;
  for (; block != last; block = block->after()) {
    if (block->use != Use::Free)
      continue;
    while (block->after() != last && block->after()->use == Use::Free)
      block->size += block->after()->size;
    if (block->after() == last)
      last = block;
    if (block == last || block->size >= size)
      break;
  }
  if (block == last) {
    if (size > end - uintptr_t(last))
      return nullptr;
    last = last->at(size);
    highest = max(highest, last);
  } else if (block->size > size) {
    *block->at(size) = {block->size - size, Use::Free};
  }
  *block = {size, use};
  return block + 1;
}

void Region::deallocate(void *memory) {
  if (!memory)
    return;
  Block *block = static_cast<Block *>(memory) - 1;
  block->use = Use::Free;
  firstGap = min(firstGap, block);
}

void Region::freeTemporaries() {
  for (Block *block = first; block != last; block = block->after())
    if (block->use == Use::Temporary)
      deallocate(block + 1);
}

} // namespace model_runtime
