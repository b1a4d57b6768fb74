// All that the runtime takes from Linux's C library. Declaring it here lets the
// runtime be built for any target with no headers from that target.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_LINUXLIBC_H
#define RNNEXPORT_RUNTIME_PLATFORM_LINUXLIBC_H

#include <stddef.h>
#include <stdint.h>

namespace model_runtime::platform {

static_assert(sizeof(long) == 8, "these are the layouts of 64-bit Linux");

using ThreadHandle = unsigned long;
/// The layout of both `cpu_set_t` and `sigset_t`.
struct BitSet {
  uint64_t words[16];
};
struct TimeSpec {
  int64_t seconds;
  int64_t nanoseconds;
};

constexpr int kOpenLibraryNow = 2;
constexpr int kClockMonotonic = 1;
constexpr int kOpenReadOnlyCloseOnExec = 0x80000;
constexpr int kSignalSetMask = 2;
constexpr int kFutexWaitPrivate = 128;
constexpr int kFutexWakePrivate = 129;

extern "C" {
void *aligned_alloc(size_t alignment, size_t bytes);
int posix_memalign(void **memory, size_t alignment, size_t bytes);
void free(void *block);
int clock_gettime(int clock, TimeSpec *time);
void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);
char *dlerror();
char *getenv(const char *name);
unsigned long getauxval(unsigned long key);
int getpid();
int open(const char *path, int flags, ...);
long read(int file, void *buffer, size_t bytes);
int close(int file);
int sched_getaffinity(int process, size_t bytes, BitSet *cores);
int sched_yield();
long syscall(long number, ...);
int pthread_create(ThreadHandle *thread, const void *attributes,
                   void *(*start)(void *), void *argument);
int pthread_join(ThreadHandle thread, void **result);
int pthread_mutex_lock(void *mutex);
int pthread_mutex_unlock(void *mutex);
ThreadHandle pthread_self();
int pthread_sigmask(int how, const BitSet *mask, BitSet *previous);
}

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_LINUXLIBC_H
