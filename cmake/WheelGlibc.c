// What code compiled against glibc 2.36 uses, and glibc 2.28 lacks.

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

// Zero is always safe: reference counts are then atomic.
char __libc_single_threaded = 0;

__uint32_t arc4random(void) {
  __uint32_t value;
  if (getentropy(&value, sizeof(value)) != 0)
    abort();
  return value;
}

// Only LLVM's timers read it, to report memory.
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){0}; }
