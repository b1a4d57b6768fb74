// Stands in for generated code, so that the runtime's own sources can run under
// sanitizers. The argument names a test.

#include "check.h"
#include "rnnexport/Runtime/ModelDescriptor.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <sched.h>
#include <set>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

using model_runtime::abi::Context;
using model_runtime::abi::Tensor;
using Body = std::function<void(Context *)>;

static constexpr model_runtime::abi::Method kMethod = {
    rnnexport_model_run, rnnexport_model_shapes, 0, 0, 0, 0, 0};

const model_runtime::abi::Descriptor rnnexport_model_descriptor = [] {
  model_runtime::abi::Descriptor descriptor = {};
  descriptor.methods = &kMethod;
  descriptor.usesThreads = true;
  return descriptor;
}();
const char rnnexport_model_signature[] = "{}";

static thread_local Body modelBody;

int32_t rnnexport_model_run(Context *context, const Tensor *, Tensor *) {
  modelBody(context);
  return 0;
}

int32_t rnnexport_model_shapes(Context *, const Tensor *, Tensor *) {
  return 0;
}

static void runModel(int calls, int threads, const Body &body) {
  MODELNAME_stream *stream;
  CHECK(MODELNAME_create(&stream) == RNNEXPORT_OK);
  CHECK(MODELNAME_set_threads(stream, threads) == RNNEXPORT_OK);
  modelBody = body;
  for (int i = 0; i < calls; ++i)
    CHECK(MODELNAME_run(stream, nullptr, nullptr) == RNNEXPORT_OK);
  MODELNAME_destroy(stream);
}

/// Allocates and frees at random, checks that no two blocks overlap, and leaves
/// some for the runtime to reclaim. Returns the addresses it was given.
static std::vector<char *> churn(Context *context, unsigned seed) {
  std::mt19937 random(seed);
  std::map<char *, int64_t> live;
  std::vector<char *> addresses;
  for (int step = 0; step < 2000; ++step) {
    if (random() % 40 < live.size()) {
      auto victim = std::next(live.begin(), random() % live.size());
      rnnexport_rt_free(context, victim->first);
      live.erase(victim);
      continue;
    }
    int64_t bytes = random() % (1 << random() % 17);
    auto *block = static_cast<char *>(rnnexport_rt_alloc(context, bytes));
    CHECK(block && uintptr_t(block) % model_runtime::abi::kAlignment == 0);
    for (auto [other, size] : live)
      CHECK(block != other &&
            (block + bytes <= other || other + size <= block));
    std::memset(block, 0xff, bytes);
    live[block] = bytes;
    addresses.push_back(block);
  }
  CHECK(!rnnexport_rt_alloc(context, -1));
  CHECK(!rnnexport_rt_alloc(context, INT64_MAX));
  return addresses;
}

static void testMemory() {
  unsigned seed = 0;
  std::set<char *> seen;
  runModel(200, 1, [&](Context *context) {
    std::vector<char *> addresses = churn(context, ++seed);
    if (seed > 100)
      seen.insert(addresses.front());
  });
  // The heap has all but stopped moving.
  CHECK(seen.size() <= 3);

  std::vector<std::vector<char *>> calls;
  runModel(6, 1, [&](Context *context) { calls.push_back(churn(context, 0)); });
  CHECK(calls[4] == calls[5]);
}

namespace {
struct Counts {
  int values[64] = {};
  bool helped[4] = {};
  std::thread::id caller = std::this_thread::get_id();
};
} // namespace

static void countShare(void *closure, int64_t part, int64_t parts) {
  auto &counts = *static_cast<Counts *>(closure);
  volatile float tiny = 1e-38f;
  CHECK(tiny * 0.01f == 0);
  for (int64_t i = 64 * part / parts; i < 64 * (part + 1) / parts; ++i)
    ++counts.values[i];
  counts.helped[part] |= std::this_thread::get_id() != counts.caller;
  // Gives a worker time to claim its part, even on one core.
  if (part == 0 && counts.values[0] % 50 == 0)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

/// Returns whether another thread did any of the work.
static bool countInParallel(int threads) {
  constexpr int kCalls = 20, kSteps = 500;
  Counts counts;
  runModel(kCalls, threads, [&](Context *context) {
    for (int step = 0; step < kSteps; ++step)
      rnnexport_rt_parallel(context, countShare, &counts, 1 + step % 4);
  });
  CHECK(std::count(counts.values, counts.values + 64, kCalls * kSteps) == 64);
  volatile float tiny = 1e-38f;
  CHECK(tiny * 0.01f != 0);
  return std::count(counts.helped, counts.helped + 4, true) > 0;
}

static long threadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                       {});
}

static void testThreads() {
  long before = threadCount();
  CHECK(!countInParallel(1) && threadCount() == before);
  CHECK(countInParallel(0));

  std::vector<std::thread> callers;
  for (int i = 0; i < 6; ++i)
    callers.emplace_back(countInParallel, 0);
  for (std::thread &caller : callers)
    caller.join();

  // Idle workers use no processor time.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(std::clock() - start < CLOCKS_PER_SEC / 20);
  CHECK(countInParallel(0));
}

static void testFork() {
  CHECK(countInParallel(0));
  pid_t child = fork();
  if (child == 0)
    exit(countInParallel(0) ? 0 : 1);
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/// The machine that the runtime sees has four cores, whatever this one has.
extern "C" int __wrap_sched_getaffinity(pid_t, size_t, cpu_set_t *cores) {
  for (int core = 0; core < 4; ++core)
    CPU_SET(core, cores);
  return 0;
}

/// It also has no quota.
extern "C" int __wrap_open(const char *, int, ...) { return -1; }

int main(int, char **argv) {
  std::map<std::string, void (*)()> tests = {
      {"memory", testMemory}, {"threads", testThreads}, {"fork", testFork}};
  tests.at(argv[1])();
}
