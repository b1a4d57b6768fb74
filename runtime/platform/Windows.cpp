// System.h on Windows. It needs only kernel32.dll, which every program links.

#include "platform/System.h"

namespace model_runtime::platform {

static_assert(sizeof(void *) == 8, "callbacks would need __stdcall");

using Handle = void *;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#define KERNEL32 __declspec(dllimport)
KERNEL32 void AcquireSRWLockExclusive(uint64_t *lock);
KERNEL32 int CloseHandle(Handle handle);
KERNEL32 Handle CreateThread(void *security, size_t stackBytes,
                             void *(*body)(void *), void *argument,
                             uint32_t flags, uint32_t *id);
KERNEL32 uint32_t GetActiveProcessorCount(uint16_t group);
KERNEL32 Handle GetCurrentProcess();
KERNEL32 uint32_t GetCurrentProcessId();
KERNEL32 uint32_t GetCurrentThreadId();
KERNEL32 int GetModuleHandleExW(uint32_t flags, const void *address,
                                Handle *module);
KERNEL32 int GetProcessAffinityMask(Handle process, uint64_t *own,
                                    uint64_t *system);
KERNEL32 Handle GetProcessHeap();
KERNEL32 void *HeapAlloc(Handle heap, uint32_t flags, size_t bytes);
KERNEL32 int HeapFree(Handle heap, uint32_t flags, void *block);
KERNEL32 int QueryPerformanceCounter(int64_t *ticks);
KERNEL32 int QueryPerformanceFrequency(int64_t *ticksPerSecond);
KERNEL32 void ReleaseSRWLockExclusive(uint64_t *lock);
KERNEL32 int SleepConditionVariableSRW(uint64_t *condition, uint64_t *lock,
                                       uint32_t milliseconds, uint32_t flags);
KERNEL32 int SwitchToThread();
KERNEL32 void WakeConditionVariable(uint64_t *condition);
#undef KERNEL32
}
// NOLINTEND(readability-identifier-naming)

// The heap aligns to 16 bytes. The address that it gave is kept in the gap.
void *allocate(size_t alignment, size_t bytes) {
  size_t gap = alignment + sizeof(void *);
  void *block = bytes > SIZE_MAX - gap
                    ? nullptr
                    : HeapAlloc(GetProcessHeap(), 0, bytes + gap);
  if (!block)
    return nullptr;
  void *memory =
      __builtin_align_down(static_cast<char *>(block) + gap, alignment);
  static_cast<void **>(memory)[-1] = block;
  return memory;
}

void deallocate(void *memory) {
  if (memory)
    HeapFree(GetProcessHeap(), 0, static_cast<void **>(memory)[-1]);
}

int64_t nanoseconds() {
  constexpr int64_t kPerSecond = 1'000'000'000;
  int64_t ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks / rate * kPerSecond + ticks % rate * kPerSecond / rate;
}

Thread currentThread() { return GetCurrentThreadId(); }

bool startThread(Thread &thread, void *(*body)(void *), void *argument) {
  // A DLL is unloaded under a lock that a thread needs in order to end, so
  // nothing could wait for this one then. Its code stays loaded instead.
  constexpr uint32_t kPin = 1, kFromAddress = 4;
  // Otherwise the program would choose, and the smallest stack is 64 KB.
  constexpr size_t kStackBytes = 1 << 20;
  constexpr uint32_t kOnlyReservesStack = 0x10000;
  Handle module;
  if (!GetModuleHandleExW(kPin | kFromAddress, reinterpret_cast<void *>(body),
                          &module))
    return false;
  uint32_t id;
  Handle handle = CreateThread(nullptr, kStackBytes, body, argument,
                               kOnlyReservesStack, &id);
  if (!handle)
    return false;
  CloseHandle(handle);
  thread = id;
  return true;
}

void yield() { SwitchToThread(); }

static uint64_t *lockOf(WaitWord &word) { return &word.ofSystem[0]; }

static uint64_t *conditionOf(WaitWord &word) { return &word.ofSystem[1]; }

void prepare(WaitWord &) {}

void waitWhile(WaitWord &word, uint32_t expected) {
  constexpr uint32_t kForEver = 0xffffffff;
  AcquireSRWLockExclusive(lockOf(word));
  if (__atomic_load_n(&word.value, __ATOMIC_SEQ_CST) == expected)
    SleepConditionVariableSRW(conditionOf(word), lockOf(word), kForEver, 0);
  ReleaseSRWLockExclusive(lockOf(word));
}

void wakeOne(WaitWord &word) {
  // A thread that saw the old value is asleep by the time that this has the
  // lock.
  AcquireSRWLockExclusive(lockOf(word));
  ReleaseSRWLockExclusive(lockOf(word));
  WakeConditionVariable(conditionOf(word));
}

int64_t usableCores() {
  constexpr uint16_t kAllGroups = 0xffff;
  uint64_t own = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &system);
  // A process that spans groups of processors has no mask.
  int64_t cores =
      own ? __builtin_popcountll(own) : GetActiveProcessorCount(kAllGroups);
  return cores > 1 ? cores : 1;
}

int processId() { return int(GetCurrentProcessId()); }

} // namespace model_runtime::platform
