// System.h on macOS and iOS, from the public functions of libSystem.

#include "platform/System.h"

namespace model_runtime::platform {

extern "C" {
uint64_t clock_gettime_nsec_np(int clock);
void free(void *block);
int getpid();
int posix_memalign(void **memory, size_t alignment, size_t bytes);
int pthread_cond_init(uint64_t *condition, const void *attributes);
int pthread_cond_signal(uint64_t *condition);
int pthread_cond_wait(uint64_t *condition, uint64_t *mutex);
int pthread_create(Thread *thread, const void *attributes,
                   void *(*start)(void *), void *argument);
int pthread_join(Thread thread, void **result);
int pthread_mutex_init(uint64_t *mutex, const void *attributes);
int pthread_mutex_lock(uint64_t *mutex);
int pthread_mutex_unlock(uint64_t *mutex);
Thread pthread_self();
int pthread_sigmask(int how, const uint32_t *mask, uint32_t *previous);
int sched_yield();
int sysctlbyname(const char *name, void *value, size_t *bytes, void *newValue,
                 size_t newBytes);
}

constexpr int kClockUptimeRaw = 8;
constexpr int kSignalSetMask = 3;
constexpr size_t kMutexWords = 8, kConditionWords = 6;
static_assert(sizeof(WaitWord::ofSystem) >=
              (kMutexWords + kConditionWords) * sizeof(uint64_t));

void *allocate(size_t alignment, size_t bytes) {
  void *memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

void deallocate(void *memory) { free(memory); }

int64_t nanoseconds() {
  return int64_t(clock_gettime_nsec_np(kClockUptimeRaw));
}

Thread currentThread() { return pthread_self(); }

bool startThread(Thread &thread, void *(*body)(void *), void *argument) {
  // A thread starts with its creator's mask.
  uint32_t everySignal = ~uint32_t{0}, previous;
  pthread_sigmask(kSignalSetMask, &everySignal, &previous);
  bool hasStarted = pthread_create(&thread, nullptr, body, argument) == 0;
  pthread_sigmask(kSignalSetMask, &previous, nullptr);
  return hasStarted;
}

void joinThread(Thread thread) { pthread_join(thread, nullptr); }

void yield() { sched_yield(); }

static uint64_t *mutexOf(WaitWord &word) { return word.ofSystem; }

static uint64_t *conditionOf(WaitWord &word) {
  return word.ofSystem + kMutexWords;
}

void prepare(WaitWord &word) {
  pthread_mutex_init(mutexOf(word), nullptr);
  pthread_cond_init(conditionOf(word), nullptr);
}

void waitWhile(WaitWord &word, uint32_t expected) {
  pthread_mutex_lock(mutexOf(word));
  if (__atomic_load_n(&word.value, __ATOMIC_SEQ_CST) == expected)
    pthread_cond_wait(conditionOf(word), mutexOf(word));
  pthread_mutex_unlock(mutexOf(word));
}

void wakeOne(WaitWord &word) {
  // A thread that saw the old value is asleep by the time that this has the
  // lock.
  pthread_mutex_lock(mutexOf(word));
  pthread_mutex_unlock(mutexOf(word));
  pthread_cond_signal(conditionOf(word));
}

/// 0 if this version of the system has no such setting.
static int32_t setting(const char *name) {
  int32_t value = 0;
  size_t bytes = sizeof(value);
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : 0;
}

int64_t usableCores() {
  // Work is split evenly, so an efficiency core would hold the others up.
  int32_t cores = setting("hw.perflevel0.logicalcpu");
  if (cores < 1)
    cores = setting("hw.logicalcpu");
  return cores > 1 ? cores : 1;
}

int processId() { return getpid(); }

#ifdef __aarch64__
bool hasArmDotProduct() {
#ifdef __ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__
  // Every Mac has it, but macOS 11 does not say so.
  return true;
#else
  return setting("hw.optional.arm.FEAT_DotProd") != 0;
#endif
}
#endif

} // namespace model_runtime::platform
