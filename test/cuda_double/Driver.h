// The driver's state, and what all of its entry points share.

#ifndef CUDA_DOUBLE_DRIVER_H
#define CUDA_DOUBLE_DRIVER_H

#include "Machine.h"

#include <deque>
#include <functional>
#include <mutex>

#define CUDA_DOUBLE_API extern "C" [[gnu::visibility("default")]]

namespace cuda_double {

#define CUDA_DOUBLE_SETTINGS(X)                                                \
  X(deviceCount, "device_count", 1)                                            \
  X(driverVersion, "driver_version", 13000)                                    \
  X(computeCapability, "compute_capability", 80)                               \
  X(multiprocessors, "multiprocessors", 16)                                    \
  X(blocksPerMultiprocessor, "blocks_per_multiprocessor", 2)                   \
  X(cooperativeLaunch, "cooperative_launch", 1)                                \
  X(memoryLimit, "memory_limit", int64_t(4) << 30)                             \
  X(instructionLimit, "instruction_limit", int64_t(1) << 32)                   \
  X(capturingStream, "capturing_stream", -1)

struct Settings {
#define X(member, name, initial) int64_t member = initial;
  CUDA_DOUBLE_SETTINGS(X)
#undef X

  int sharedPerMultiprocessor() const;
  int mostSharedPerBlock() const;
  int threadsPerMultiprocessor() const;
};

constexpr int kMostDevices = 8, kMostThreadsPerBlock = 1024;
constexpr int kDefaultSharedLimit = 48 << 10, kReservedShared = 1 << 10;
constexpr uint32_t kMostBlockSizes[] = {1024, 1024, 64};
constexpr uint32_t kMostGridSizes[] = {INT32_MAX, 65535, 65535};

/// A device's primary context.
struct Context {
  int device = 0, references = 0;
  /// After a fault in queued work, every call fails with this.
  Result error = Result::Success;
};

struct Stream;

/// The point at which a stream has done that much work.
struct Milestone {
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;

  bool isReached() const;
};

struct HostRange {
  const void *start = nullptr;
  uint64_t bytes = 0;
};

struct Work {
  std::function<void()> run;
  std::vector<Milestone> after = {};
  HostRange reads = {};
  bool writesPageableMemory = false;
};

struct Stream : std::enable_shared_from_this<Stream> {
  enum Role { Legacy, Blocking, NonBlocking };

  Milestone end() { return {shared_from_this(), done + queue.size()}; }

  Context *context;
  Role role;
  /// Set if it is the default stream of a thread.
  const void *thread = nullptr;
  std::deque<Work> queue;
  uint64_t done = 0, lastUse = 0;
  bool isDestroyed = false, wasQueried = false;
};

struct Event {
  Context *context;
  Milestone milestone;
  bool wasQueried = false;
};

struct Function {
  Context *context;
  Kernel kernel;
  int64_t dynamicSharedLimit;
};

struct Module {
  Context *context;
  std::string text;
  std::vector<Allocation *> variables;
  std::deque<Function> functions;
};

struct PlannedFailure {
  /// Counts down to the call that fails.
  int64_t calls;
  Result result;
};

struct Driver {
  Driver();

  /// Checks that it is alive and has had no fault.
  Context &usable(Context &context) const;
  Context &currentContext() const;
  Context &contextOf(int device);
  void destroy(Context &context);

  Stream &findStream(const void *handle);
  Stream &addStream(Context &context, Stream::Role role);
  /// Nothing runs until the host waits for it.
  void enqueue(Stream &stream, Work work);
  void runUntil(Milestone milestone);
  /// Runs the work of a context, or of all.
  void runAll(const Context *context);
  /// These count as a wait, and throw the context's error.
  void waitFor(Stream &stream);
  void waitFor(Context &context);

  void record(const Fault &fault);
  void applyEnvironment();
  /// Counts a call, and throws if it is to fail.
  void begin(const char *function);

  std::mutex mutex;
  Settings settings;
  std::map<std::string, int64_t, std::less<>> counters;
  std::map<std::string, PlannedFailure, std::less<>> failures;
  std::string lastFault;

  bool isInitialized = false;
  uint64_t enqueued = 0;
  Context contexts[kMostDevices];
  std::deque<std::vector<Context *>> contextStacks;
  AddressSpace memory;
  std::vector<std::shared_ptr<Stream>> streams;
  std::map<const void *, std::unique_ptr<Event>> events;
  std::map<const void *, std::unique_ptr<Module>> modules;
  std::map<const void *, Function *> functions;
};

/// Never destroyed, since a model may be unloaded while the process exits.
Driver &theDriver();

/// That of the calling thread.
std::vector<Context *> &contextStack();

enum class Needs { Nothing, Initialization };

/// Runs the body of an entry point under the lock.
Result serve(const char *function, const std::function<void(Driver &)> &body,
             Needs needs = Needs::Initialization);

template <typename T>
T &pointee(T *pointer) {
  if (!pointer)
    fail(Result::InvalidValue, "a pointer is null");
  return *pointer;
}

template <typename Handles>
auto &findHandle(Handles &handles, const void *handle, const char *kind) {
  auto found = handles.find(handle);
  if (found == handles.end())
    fail(Result::InvalidHandle, "there is no such ", kind);
  return *found->second;
}

} // namespace cuda_double

#endif // CUDA_DOUBLE_DRIVER_H
