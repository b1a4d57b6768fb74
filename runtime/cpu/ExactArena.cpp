// Stands in for Arena.cpp in a sanitizer build. Every block comes from the
// system, so that AddressSanitizer knows where it ends.

#include "core/Memory.h"
#include "cpu/Arena.h"
#include "platform/System.h"

namespace model_runtime {

/// Lies apart from the block that it records.
struct Arena::Chunk {
  Chunk *next;
  void *memory;
};

void *Arena::allocate(int64_t bytes) {
  auto *chunk = static_cast<Chunk *>(allocateFromSystem(sizeof(Chunk)));
  if (!chunk)
    return nullptr;
  *chunk = {chunks, allocateFromSystem(bytes)};
  chunks = chunk;
  return chunk->memory;
}

void Arena::deallocate(void *memory) {
  Chunk **link = &chunks;
  while (*link && (*link)->memory != memory)
    link = &(*link)->next;
  if (Chunk *chunk = *link) {
    *link = chunk->next;
    platform::deallocate(chunk);
  }
  platform::deallocate(memory);
}

void Arena::clear() {
  while (chunks)
    deallocate(chunks->memory);
}

bool Arena::reserve() { return true; }

void Arena::release() { clear(); }

} // namespace model_runtime
