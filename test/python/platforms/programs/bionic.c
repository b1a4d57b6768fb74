/* Stands in for Android's libc.so, in front of glibc. At exit it prints what
 * happened to threads. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *memory);

/* Since Android 11 the heap's pointers have this, so as integers they are
 * negative. */
static const uintptr_t kTag = (uintptr_t)0xb4 << 56;

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  void *block = __libc_memalign(alignment, bytes);
  if (!block)
    return ENOMEM;
  *memory = (void *)((uintptr_t)block | kTag);
  return 0;
}

void free(void *memory) { __libc_free((void *)((uintptr_t)memory & ~kTag)); }

static int started, joined;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                   void *(*body)(void *), void *argument) {
  ++started;
  return NEXT(pthread_create)(thread, attributes, body, argument);
}

int pthread_join(pthread_t thread, void **result) {
  ++joined;
  return NEXT(pthread_join)(thread, result);
}

__attribute__((destructor)) static void report(void) {
  printf("%d started, %d joined\n", started, joined);
}
