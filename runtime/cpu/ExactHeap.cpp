// Stands in for Heap.cpp in a sanitizer build. Every block comes from the
// system, so that AddressSanitizer knows where it ends.

#include "core/Memory.h"
#include "cpu/Heap.h"
#include "platform/System.h"

namespace model_runtime {

/// Lies apart from the block that it records.
struct Heap::Chunk {
  Chunk *next;
  void *memory;
};

void *Heap::allocate(Size bytes) {
  auto *chunk = static_cast<Chunk *>(allocateFromSystem(sizeof(Chunk)));
  if (!chunk)
    return nullptr;
  *chunk = {chunks, allocateFromSystem(bytes)};
  chunks = chunk;
  return chunk->memory;
}

void Heap::deallocate(void *memory) {
  Chunk **link = &chunks;
  while (*link && (*link)->memory != memory)
    link = &(*link)->next;
  if (Chunk *chunk = *link) {
    *link = chunk->next;
    platform::deallocate(chunk);
  }
  platform::deallocate(memory);
}

void Heap::clear() {
  while (chunks)
    deallocate(chunks->memory);
}

bool Heap::reserve() { return true; }

void Heap::release() { clear(); }

} // namespace model_runtime
