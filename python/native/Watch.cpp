#include "Watch.h"

#include <algorithm>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace rnnexport::python {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kShortestGap = 20ms, kLongestGap = 500ms;
/// Other threads may keep the GIL busy. Waiting for it may take 1% of the time.
constexpr int kGapPerWait = 100;

bool Watch::mayGoOn() {
  Clock::time_point now = Clock::now();
  if (now < due)
    return true;
  // The gap grows, so that a periodic handler cannot restart a call for ever.
  std::chrono::nanoseconds gap = kShortestGap * (int64_t{1} << restarts);
  if (due == Clock::time_point()) {
    due = now + gap;
    return true;
  }
  // Only the main thread runs handlers.
  if (syscall(SYS_gettid) != getpid()) {
    due = Clock::time_point::max();
    return true;
  }
  takeGil(thread);
  gap =
      std::max(gap, std::min((Clock::now() - now) * kGapPerWait, kLongestGap));
  bool goesOn = runHandlers();
  thread = PyEval_SaveThread();
  due = Clock::now() + gap;
  return goesOn;
}

inline bool Watch::mayCommit() {
  takeGil(std::exchange(thread, nullptr));
  bool commits = restarts > 0 || runHandlers();
  if (!commitsWithGil)
    thread = PyEval_SaveThread();
  return commits;
}

int32_t Watch::check(void *watch, int32_t isLast) {
  auto &self = *static_cast<Watch *>(watch);
  return self.turn.isInterrupted() ||
         !(isLast ? self.mayCommit() : self.mayGoOn());
}

} // namespace rnnexport::python
