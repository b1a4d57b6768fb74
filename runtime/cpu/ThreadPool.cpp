// Work is handed over once per time step, and a step can take two microseconds.
// So each worker spins on a cache line of its own, which holds the whole job.
// Nothing waits for a worker to start: the caller runs any part that is still
// unclaimed when its own is done.

#include "cpu/ThreadPool.h"

#include "platform/Freestanding.h"
#include "platform/Processor.h"
#include "platform/System.h"

namespace model_runtime::pool {

using platform::FloatingPointMode;

namespace {

constexpr int64_t kMaxWorkers = 63;
/// Two lines, since processors prefetch them in pairs.
constexpr int kNoSharing = 128;
constexpr int kSpinsPerClockReading = 64;
/// How long a thread waits before it offers its core to others.
constexpr int64_t kYieldAfterNanoseconds = 20'000;
/// How long an idle worker stays awake.
constexpr int64_t kSleepAfterNanoseconds = 300'000;
constexpr int64_t kLongWaitNanoseconds = 1'000'000;

enum Stage : uint32_t { Idle, Posted, Claimed, Stopping };

struct Worker {
  alignas(kNoSharing) uint32_t stage;
  abi::Task task;
  void *closure;
  int64_t parts;
  bool flushes;

  /// What the worker sleeps on. It seldom changes, so the caller reads it from
  /// its own cache.
  alignas(kNoSharing) platform::WaitWord asleep;
  platform::Thread thread;

  uint32_t currentStage() const {
    return __atomic_load_n(&stage, __ATOMIC_ACQUIRE);
  }

  /// Moves a posted job to stage `next`. Only one thread succeeds.
  bool claim(Stage next) {
    uint32_t expected = Posted;
    return __atomic_compare_exchange_n(&stage, &expected, next, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE);
  }

  void wake() {
    __atomic_store_n(&asleep.value, 0, __ATOMIC_SEQ_CST);
    platform::wakeOne(asleep);
  }

  void sleep() {
    __atomic_store_n(&asleep.value, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&stage, __ATOMIC_SEQ_CST) == Idle)
      platform::waitWhile(asleep, 1);
    __atomic_store_n(&asleep.value, 0, __ATOMIC_RELAXED);
  }
};

/// Spins, and yields once the wait grows long.
class Backoff {
public:
  /// Returns roughly how many nanoseconds the wait has lasted.
  int64_t pause() {
    platform::relax();
    if (++spins % kSpinsPerClockReading != 0)
      return 0;
    int64_t now = platform::nanoseconds();
    if (spins == kSpinsPerClockReading)
      start = now;
    if (now - start > kYieldAfterNanoseconds)
      platform::yield();
    return now - start;
  }

private:
  uint64_t spins = 0;
  int64_t start = 0;
};

} // namespace

static Worker workers[kMaxWorkers];
RNNEXPORT_STORED_IN_FILE static int64_t workerCount;
/// Set when the system refuses a thread, so that each step does not ask again.
static bool cannotGrow;
/// Process ids, which tell a forked child that its threads did not follow.
static int heldBy, startedBy;

static void *work(void *argument) {
  Worker &self = *static_cast<Worker *>(argument);
  int64_t part = &self - workers + 1;
  FloatingPointMode mode(/*flushes=*/true);
  for (Backoff backoff;;) {
    uint32_t stage = self.currentStage();
    if (stage == Stopping)
      return nullptr;
    if (stage == Posted && self.claim(Claimed)) {
      if (self.flushes != FloatingPointMode::isFlushing())
        FloatingPointMode::flush(self.flushes);
      self.task(self.closure, part, self.parts);
      __atomic_store_n(&self.stage, Idle, __ATOMIC_RELEASE);
      backoff = {};
    } else if (backoff.pause() > kSleepAfterNanoseconds) {
      self.sleep();
      backoff = {};
    }
  }
}

static void startWorkers(int64_t wanted) {
  while (workerCount < wanted && !cannotGrow) {
    Worker &worker = workers[workerCount] = {};
    platform::prepare(worker.asleep);
    cannotGrow = !platform::startThread(worker.thread, work, &worker);
    workerCount += !cannotGrow;
  }
}

bool tryAcquire(int process) {
  if (__atomic_exchange_n(&heldBy, process, __ATOMIC_ACQUIRE) == process)
    return false;
  if (startedBy != process) {
    startedBy = process;
    workerCount = 0;
  }
  cannotGrow = false;
  return true;
}

void release() { __atomic_store_n(&heldBy, 0, __ATOMIC_RELEASE); }

void run(abi::Task task, void *closure, int64_t maxParts,
         bool (*keepWaiting)(abi::Context *), abi::Context *context) {
  int64_t helpers = min(maxParts - 1, kMaxWorkers);
  if (workerCount < helpers && !cannotGrow)
    startWorkers(helpers);
  helpers = min(helpers, workerCount);
  int64_t parts = helpers + 1;
  bool flushes = FloatingPointMode::isFlushing();

  // With no fence here a worker can fall asleep unnoticed. That only costs this
  // one step its help.
  for (Worker *worker = workers; worker != workers + helpers; ++worker) {
    worker->task = task;
    worker->closure = closure;
    worker->parts = parts;
    worker->flushes = flushes;
    __atomic_store_n(&worker->stage, Posted, __ATOMIC_RELEASE);
    if (__atomic_load_n(&worker->asleep.value, __ATOMIC_RELAXED))
      worker->wake();
  }
  task(closure, 0, parts);
  for (int64_t i = 0; i < helpers; ++i)
    if (workers[i].currentStage() == Posted && workers[i].claim(Idle))
      task(closure, i + 1, parts);
  Backoff backoff;
  for (int64_t i = 0; i < helpers; ++i)
    while (workers[i].currentStage() != Idle)
      if (backoff.pause() > kLongWaitNanoseconds) {
        if (!keepWaiting(context))
          return;
        backoff = {};
      }
}

/// The workers must be gone before their code is unloaded.
RNNEXPORT_AT_UNLOAD static void stopWorkers() {
  if (!tryAcquire(platform::processId()))
    return;
  for (; workerCount > 0; --workerCount) {
    Worker &worker = workers[workerCount - 1];
    __atomic_store_n(&worker.stage, Stopping, __ATOMIC_SEQ_CST);
    worker.wake();
    platform::joinThread(worker.thread);
  }
  release();
}

} // namespace model_runtime::pool
