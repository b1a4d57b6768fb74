// All that the runtime asks of an operating system. Each system defines these
// in files of its own, such as Linux.cpp. A library gets only those that it
// calls, so a system that has no CUDA needs no `loadLibrary`.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_SYSTEM_H
#define RNNEXPORT_RUNTIME_PLATFORM_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

/// For one zeroed variable of a library. `strip` would move an ELF data segment
/// with no bytes in the file, and so break the library's checksum.
#ifdef __ELF__
#define RNNEXPORT_STORED_IN_FILE [[gnu::section(".data")]]
#else
#define RNNEXPORT_STORED_IN_FILE
#endif

/// For a function that joins threads before their code is unloaded. Windows
/// allows none, so its `startThread` keeps the code loaded for good.
#ifdef _WIN32
#define RNNEXPORT_AT_UNLOAD [[maybe_unused]]
#else
#define RNNEXPORT_AT_UNLOAD [[gnu::destructor]]
#endif

namespace model_runtime::platform {

// Memory

#ifdef RNNEXPORT_SCARCE_MEMORY
constexpr bool kHasHeap = false;
#else
constexpr bool kHasHeap = true;
#endif

/// Null if there is none. `bytes` is a multiple of `alignment`.
void *allocate(size_t alignment, size_t bytes);
/// For a sanitizer build: takes any size, and does not round it up.
void *allocateExactly(size_t alignment, size_t bytes);
/// Also takes null.
void deallocate(void *memory);

// Time

/// A clock that never goes back, from any origin.
int64_t nanoseconds();

// Threads and waiting

#ifdef RNNEXPORT_NO_THREADS
constexpr bool kHasThreads = false;
#else
constexpr bool kHasThreads = true;
#endif

using Thread = uintptr_t;

Thread currentThread();
/// False if the system refuses. The application's signal handlers never run on
/// the new thread.
bool startThread(Thread &thread, void *(*body)(void *), void *argument);
void joinThread(Thread thread);
/// Offers this thread's core to others.
void yield();

/// What one thread sleeps on. Zeroed storage is ready after `prepare`.
struct WaitWord {
  uint32_t value;
  /// For a system that needs a lock and a condition to wait.
  uint64_t ofSystem[14];
};

void prepare(WaitWord &word);
/// Sleeps if its value is `expected`, until `wakeOne`. It may return early.
void waitWhile(WaitWord &word, uint32_t expected);
void wakeOne(WaitWord &word);

/// Zeroed storage is an unlocked mutex.
class Mutex {
public:
  void lock();
  void unlock();

private:
  uint64_t words[8];
};

/// The cores that the calling thread's affinity and CPU quota allow; at
/// least 1.
int64_t usableCores();

// The process

/// Never 0, and a forked child's differs from its parent's.
int processId();

/// Null if it is not set.
const char *environmentVariable(const char *name);

/// Loads a shared library for good. If it fails, returns null and sets
/// `reason`.
void *loadLibrary(const char *name, const char *&reason);
/// Null if the library lacks it.
void *findSymbol(void *library, const char *name);

// The processor, where only the system may ask it

bool hasArmDotProduct();

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_SYSTEM_H
