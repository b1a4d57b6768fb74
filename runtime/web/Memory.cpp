// The memory of a WebAssembly module, for streams and for JavaScript's tensors.
// It is all that System.h has there.

#include "core/Memory.h"

/// The linker puts it after the stack and the data.
extern "C" char heapBase[] asm("__heap_base");

namespace model_runtime::platform {

constexpr uintptr_t kPageBytes = 65536;
/// JavaScript sees a pointer as a signed number.
constexpr uintptr_t kEndOfMemory = uintptr_t{1} << 31;

static Region heap;

static uintptr_t endOfPages() {
  return __builtin_wasm_memory_size(0) * kPageBytes;
}

void *allocate(size_t, size_t bytes) {
  if (!heap.hasRange())
    heap.start(heapBase, endOfPages() - uintptr_t(heapBase));
  if (void *memory = heap.allocate(Size(bytes), Region::Use::Lasting))
    return memory;
  // One more page has room for the block's header.
  uintptr_t pages = bytes / kPageBytes + 2;
  if (pages > (kEndOfMemory - endOfPages()) / kPageBytes ||
      __builtin_wasm_memory_grow(0, pages) == SIZE_MAX)
    return nullptr;
  heap.extend(pages * kPageBytes);
  return heap.allocate(Size(bytes), Region::Use::Lasting);
}

void deallocate(void *memory) { heap.deallocate(memory); }

} // namespace model_runtime::platform

using namespace model_runtime;

extern "C" {
void *MODELNAME_allocate(Size bytes) { return allocateFromSystem(bytes); }
void MODELNAME_release(void *memory) { platform::deallocate(memory); }
}
