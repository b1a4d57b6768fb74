// Stands in for Memory.cpp in a sanitizer build. Every block comes from the C
// library at its exact size, so that AddressSanitizer knows where it ends.

#include "Libc.h"
#include "Memory.h"
#include "rnnexport/Runtime/ModelAbi.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int posix_memalign(void **memory, size_t alignment, size_t bytes);

namespace model_runtime {

void *allocateFromSystem(int64_t bytes) {
  void *memory = nullptr;
  if (bytes < 0 || posix_memalign(&memory, abi::kAlignment, bytes) != 0)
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
  free(memory);
  return memory = fresh;
}

void Buffer::touch() {}

void Buffer::release() {
  free(memory);
  *this = {};
}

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
    free(chunk);
  }
  free(memory);
}

void Arena::clear() {
  while (chunks)
    deallocate(chunks->memory);
}

bool Arena::reserve() { return true; }

void Arena::release() { clear(); }

} // namespace model_runtime
