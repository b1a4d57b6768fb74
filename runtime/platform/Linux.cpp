// System.h on Linux and Android, but for the count of cores, which is in
// LinuxCores.cpp.

#include "platform/LinuxLibc.h"
#include "platform/Processor.h"
#include "platform/System.h"

namespace model_runtime::platform {

void *allocate(size_t alignment, size_t bytes) {
#ifdef __ANDROID__
  // It has no aligned_alloc before version 9.
  return allocateExactly(alignment, bytes);
#else
  return aligned_alloc(alignment, bytes);
#endif
}

void *allocateExactly(size_t alignment, size_t bytes) {
  void *memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

void deallocate(void *memory) { free(memory); }

int64_t nanoseconds() {
  TimeSpec time;
  clock_gettime(kClockMonotonic, &time);
  return time.seconds * 1'000'000'000 + time.nanoseconds;
}

Thread currentThread() { return pthread_self(); }

bool startThread(Thread &thread, void *(*body)(void *), void *argument) {
  // A thread starts with its creator's mask.
  BitSet everySignal, previous;
  __builtin_memset(&everySignal, 0xff, sizeof(everySignal));
  pthread_sigmask(kSignalSetMask, &everySignal, &previous);
  bool hasStarted = pthread_create(&thread, nullptr, body, argument) == 0;
  pthread_sigmask(kSignalSetMask, &previous, nullptr);
  return hasStarted;
}

void joinThread(Thread thread) { pthread_join(thread, nullptr); }

void yield() { sched_yield(); }

void prepare(WaitWord &) {}

void waitWhile(WaitWord &word, uint32_t expected) {
  syscall(kLinuxFutexCall, &word.value, kFutexWaitPrivate, expected, nullptr);
}

void wakeOne(WaitWord &word) {
  syscall(kLinuxFutexCall, &word.value, kFutexWakePrivate, 1);
}

void Mutex::lock() { pthread_mutex_lock(words); }

void Mutex::unlock() { pthread_mutex_unlock(words); }

int processId() { return getpid(); }

const char *environmentVariable(const char *name) { return getenv(name); }

void *loadLibrary(const char *name, const char *&reason) {
  void *library = dlopen(name, kOpenLibraryNow);
  if (!library && !(reason = dlerror()))
    reason = name;
  return library;
}

void *findSymbol(void *library, const char *name) {
  return dlsym(library, name);
}

#ifdef __aarch64__
bool hasArmDotProduct() {
  constexpr unsigned long kHardwareCapabilities = 16, kDotProduct = 1 << 20;
  return (getauxval(kHardwareCapabilities) & kDotProduct) != 0;
}
#endif

} // namespace model_runtime::platform
