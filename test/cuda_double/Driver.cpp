// How a call is served, and the functions by which tests control the driver.

#include "Driver.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace cuda_double {

Driver &theDriver() {
  static Driver &driver = *new Driver;
  return driver;
}

Driver::Driver() {
  for (int device = 0; device < kMostDevices; ++device)
    contexts[device].device = device;
  applyEnvironment();
}

void Driver::applyEnvironment() {
  auto read = [](std::string name, int64_t &setting) {
    for (char &letter : name)
      letter = char(std::toupper(letter));
    if (const char *value = std::getenv(("CUDA_DOUBLE_" + name).c_str()))
      setting = std::atoll(value);
  };
#define X(member, name, initial) read(name, settings.member);
  CUDA_DOUBLE_SETTINGS(X)
#undef X
  char function[64];
  long long call;
  int result;
  const char *plan = std::getenv("CUDA_DOUBLE_FAIL");
  if (plan &&
      std::sscanf(plan, "%63[^:]:%lld:%d", function, &call, &result) == 3)
    failures[function] = {call, Result(result)};
}

void Driver::record(const Fault &fault) {
  ++counters["faults"];
  lastFault = fault.message;
  // A program sees only the result code.
  std::fprintf(stderr, "CUDA double: %s\n", lastFault.c_str());
}

static std::string_view withoutVersion(std::string_view function) {
  return function.substr(0, function.find("_v"));
}

void Driver::begin(const char *function) {
  std::string name(withoutVersion(function));
  ++counters[name];
  auto plan = failures.find(name);
  if (plan == failures.end() || --plan->second.calls != 0)
    return;
  // A real driver has finished these by now, so the caller may free them.
  for (const std::shared_ptr<Stream> &stream : std::vector(streams))
    if (std::ranges::any_of(stream->queue, &Work::writesPageableMemory))
      runUntil(stream->end());
  throw Refusal{plan->second.result};
}

Result serve(const char *function, const std::function<void(Driver &)> &body,
             Needs needs) {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  try {
    driver.begin(function);
    if (needs == Needs::Initialization && !driver.isInitialized)
      fail(Result::NotInitialized, "cuInit has not succeeded");
    body(driver);
    return Result::Success;
  } catch (const Fault &fault) {
    driver.record({fault.result, join(function, ": ", fault.message)});
    return fault.result;
  } catch (const Refusal &refusal) {
    return refusal.result;
  }
}

static int64_t *findSetting(Settings &settings, std::string_view wanted) {
#define X(member, name, initial)                                               \
  if (wanted == name)                                                          \
    return &settings.member;
  CUDA_DOUBLE_SETTINGS(X)
#undef X
  return nullptr;
}

/// Returns whether there is such a setting.
CUDA_DOUBLE_API bool cudaDoubleSet(const char *name, int64_t value) {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  int64_t *setting = findSetting(driver.settings, name);
  if (setting)
    *setting = value;
  return setting;
}

/// Returns a setting or a counter, or 0 if nothing of that name was counted.
CUDA_DOUBLE_API int64_t cudaDoubleGet(const char *name) {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  std::string_view wanted = withoutVersion(name);
  if (int64_t *setting = findSetting(driver.settings, wanted))
    return *setting;
  auto isOpen = [](const std::shared_ptr<Stream> &stream) {
    return !stream->isDestroyed && stream->role != Stream::Legacy &&
           !stream->thread;
  };
  int64_t references = 0, queued = 0;
  for (const Context &context : driver.contexts)
    references += context.references;
  for (const std::shared_ptr<Stream> &stream : driver.streams)
    queued += stream->queue.size();
  const std::pair<std::string_view, int64_t> levels[] = {
      {"live_bytes", driver.memory.liveBytes},
      {"live_pinned_bytes", driver.memory.livePinnedBytes},
      {"live_allocations", driver.memory.liveAllocations},
      {"live_modules", driver.modules.size()},
      {"live_streams", std::ranges::count_if(driver.streams, isOpen)},
      {"live_events", driver.events.size()},
      {"context_references", references},
      {"queued", queued}};
  for (auto [level, value] : levels)
    if (wanted == level)
      return value;
  auto found = driver.counters.find(wanted);
  return found == driver.counters.end() ? 0 : found->second;
}

/// Makes the function's `call`-th call from now return `result`.
CUDA_DOUBLE_API void cudaDoubleFail(const char *function, int64_t call,
                                    int result) {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  driver.failures[join(withoutVersion(function))] = {call, Result(result)};
}

/// The text is valid until the thread calls this again.
CUDA_DOUBLE_API const char *cudaDoubleLastFault() {
  thread_local std::string copy;
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  copy = driver.lastFault;
  return copy.c_str();
}

/// Runs all queued work, which does not count as a wait. Copies to pageable
/// memory are dropped, since a test that has failed may have freed it.
CUDA_DOUBLE_API void cudaDoubleFinish() {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  for (const std::shared_ptr<Stream> &stream : driver.streams)
    for (Work &work : stream->queue)
      if (work.writesPageableMemory)
        work.run = nullptr;
  driver.runAll(nullptr);
}

/// Forgets faults, so that contexts work again.
CUDA_DOUBLE_API void cudaDoubleRecover() {
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  for (Context &context : driver.contexts) {
    if (context.error != Result::Success)
      driver.runAll(&context);
    context.error = Result::Success;
  }
  driver.counters["faults"] = 0;
  driver.lastFault.clear();
}

/// Also restores the settings, and clears the counters and planned failures.
/// Memory, modules and streams stay.
CUDA_DOUBLE_API void cudaDoubleReset() {
  cudaDoubleRecover();
  Driver &driver = theDriver();
  std::lock_guard lock(driver.mutex);
  driver.settings = {};
  driver.counters.clear();
  driver.failures.clear();
  driver.applyEnvironment();
}

} // namespace cuda_double
