// A call on a CPU: bind the inputs, execute, commit.

#include "cpu/CpuStream.h"

#include "cpu/ThreadPool.h"
#include "platform/Freestanding.h"
#include "platform/Processor.h"
#include "platform/System.h"

namespace model_runtime {

static_assert(sizeof(CpuStream) <= abi::kContextBytes &&
              abi::kContextBytes % abi::kAlignment == 0);

/// Putting back this many lines of an input takes a small part of the time
/// between two stop checks.
constexpr int64_t kLinesPerStopCheck = 4096;

CpuStream *CpuStream::create() {
  return static_cast<CpuStream *>(
      Stream::create(abi::kContextBytes, model.arenaBytes));
}

void CpuStream::destroy() {
  heap.release();
  threadArena.release();
  Stream::destroy();
}

void CpuStream::forgetMemory() {
  Stream::forgetMemory();
  heap = {};
  threadArena = {};
  poolUse = PoolUse::Untried;
  isSharing = false;
  isTrial = false;
  hasLostMemory = true;
}

[[gnu::hot]] bool CpuStream::setThreads(int64_t limit) {
  int64_t bytes = limit * model.threadBytes;
  if (bytes != 0 && !threadArena.ensure(bytes))
    return outOfMemory(bytes);
  threads = limit;
  return true;
}

void *CpuStream::allocate(int64_t bytes) {
  void *block = heap.allocate(bytes);
  return block ? block : outOfMemory(bytes);
}

void CpuStream::deallocate(void *memory) {
  if (uintptr_t(memory) - uintptr_t(block()) >= uintptr_t(blockBytes))
    heap.deallocate(memory);
}

[[gnu::hot]] void *CpuStream::resultMemory(const Method &method, int64_t index,
                                           int64_t bytes) {
  if (bytes < 0)
    return outOfMemory(bytes);
  if (model.results[index].isPatched)
    return beginPatch(index, bytes);
  if (const rnnexport_tensor *output = callerBuffer(method, index, bytes))
    return bindOutput(method, index, *output, bytes) ? output->data : nullptr;
  int64_t place = storageFor(index);
  // Another method patches the state that this one replaces.
  if (portOf(place).isPatched)
    slots()[place].isTwinAlike = false;
  void *memory = slots()[place].storage.pending.ensure(bytes);
  return memory ? memory : outOfMemory(bytes);
}

[[gnu::hot]] bool CpuStream::bindFixedResults(const Method &method) {
  for (int64_t i = method.firstUpdate; i < method.outputEnd; ++i)
    if (int64_t bytes = model.results[i].bytes;
        bytes != abi::kDynamic &&
        !(results()[i].data = resultMemory(method, i, bytes)))
      return false;
  return true;
}

void CpuStream::takePool() {
  callerThread = platform::currentThread();
  callerProcess = platform::processId();
  poolUse = pool::tryAcquire(callerProcess) ? PoolUse::Held : PoolUse::Busy;
}

bool CpuStream::parallel(abi::Task task, void *closure, int64_t maxParts) {
  auto keepWaiting = [](abi::Context *context) {
    auto *stream = reinterpret_cast<CpuStream *>(context);
    stream->mustStop();
    return stream->poolUse == PoolUse::Held;
  };
  int64_t parts = min(maxParts, threads);
  if (parts > 1 && poolUse == PoolUse::Untried)
    takePool();
  if (parts > 1 && poolUse == PoolUse::Held) {
    isSharing = true;
    pool::run(task, closure, parts, keepWaiting, context());
    isSharing = false;
  } else {
    task(closure, 0, 1);
  }
  return isStopped;
}

/// The check sees the inputs as they were, since it may use them in a call of
/// its own. They cannot change back while workers use them.
bool CpuStream::askToStop(bool isLast) {
  int64_t lines = patchedInputLines();
  if (lines == 0)
    return wantsToStop(isLast);
  if (!isLast && (isSharing || ++skippedChecks <= lines / kLinesPerStopCheck))
    return false;
  skippedChecks = 0;
  exchangeInputs();
  bool stops = wantsToStop(isLast);
  exchangeInputs();
  return stops;
}

bool CpuStream::mustStop() {
  bool stops = __atomic_load_n(&isStopped, __ATOMIC_RELAXED);
  bool hasWorkers = poolUse == PoolUse::Held;
  if (stops || !stopCheck ||
      (hasWorkers && platform::currentThread() != callerThread))
    return stops;
  stops = askToStop(/*isLast=*/false);
  if (hasWorkers && platform::processId() != callerProcess) {
    fail(RNNEXPORT_STOPPED) << "the stop check forked, and the call's workers "
                               "stayed in the parent";
    poolUse = PoolUse::Busy;
    stops = true;
  }
  if (stops)
    __atomic_store_n(&isStopped, true, __ATOMIC_RELAXED);
  return stops;
}

bool CpuStream::zeroNullInputs(const Method &method) {
  for (int64_t i = method.firstInput; i < method.inputEnd; ++i) {
    if (arguments()[i].data)
      continue;
    int64_t bytes = byteSize(model.arguments[i], arguments()[i].shape);
    if (!(arguments()[i].data = allocate(bytes)))
      return false;
    __builtin_memset(arguments()[i].data, 0, bytes);
  }
  return true;
}

[[gnu::hot]] bool CpuStream::execute(const Method &method,
                                     rnnexport_tensor *outputs) {
  callerOutputs = outputs;
  // A fork may have cost the stream its threads' memory.
  if ((model.threadBytes != 0 && !setThreads(threads)) ||
      !bindFixedResults(method))
    return false;
  isStopped = false;
  bool succeeded;
  {
    platform::FloatingPointMode modelMode(/*flushes=*/true);
    mode = &modelMode;
    succeeded = method.run(context(), arguments(), results()) == 0;
    mode = nullptr;
  }
  if (__builtin_expect(poolUse != PoolUse::Untried, false)) {
    if (poolUse == PoolUse::Held)
      pool::release();
    poolUse = PoolUse::Untried;
  }
  if (isStopped)
    failure = RNNEXPORT_STOPPED;
  return succeeded && !isStopped && checkUpdates(method);
}

[[gnu::hot]] void CpuStream::commit(const Method &method,
                                    rnnexport_tensor *outputs) {
  for (int64_t i = method.firstUpdate; i < method.firstOutput; ++i) {
    int64_t target = model.results[i].partner;
    Slot &slot = slots()[target];
    if (patchesInput(i)) {
      slot.marks.clear();
    } else if (target >= model.stateCount) {
      copyBytes(arguments()[target].data, slot.storage.pending.data(),
                slot.span.bytes);
    } else {
      // The initial state is in neither buffer, so it leaves no twin behind.
      if (model.results[i].isPatched)
        slot.isTwinAlike &=
            arguments()[target].data == slot.storage.current.data();
      commitState(target, results()[i].shape);
    }
  }
  publishState();
  for (int64_t i = method.firstOutput; i < method.outputEnd; ++i, ++outputs) {
    describe(*outputs, model.results[i], results()[i].shape);
    if (outputs->capacity != 0)
      continue;
    resultSlots()[i].storage.commit();
    outputs->data = resultSlots()[i].storage.current.data();
  }
}

[[gnu::hot]] rnnexport_status
CpuStream::outputShapes(const Method &method, const rnnexport_tensor *inputs,
                        rnnexport_tensor *outputs) {
  if (!bindShapes(method, inputs) ||
      !checkArray(outputs, method.outputCount(), "outputs"))
    return failure;
  bool succeeded = method.shapes(context(), arguments(), results()) == 0;
  if (!model.isBounded)
    heap.clear();
  if (!succeeded)
    return failure;
  describeOutputs(method, outputs);
  return RNNEXPORT_OK;
}

[[gnu::hot]] rnnexport_status CpuStream::run(const Method &method,
                                             const rnnexport_tensor *inputs,
                                             rnnexport_tensor *outputs) {
  bool succeeded = bindShapes(method, inputs) &&
                   checkArray(outputs, method.outputCount(), "outputs") &&
                   bindData(method, inputs, /*allowNull=*/false) &&
                   execute(method, outputs);
  if (!model.isBounded)
    heap.clear();
  if (!succeeded || (stopCheck && askToStop(/*isLast=*/true))) {
    restoreInputs();
    return failure;
  }
  commit(method, outputs);
  return RNNEXPORT_OK;
}

/// Makes room in both buffers for a result of the shape that it now has.
bool CpuStream::reserveResult(int64_t index) {
  int64_t target = model.results[index].partner;
  Slot &slot = slots()[storageFor(index)];
  Buffer &current = slot.storage.current, &pending = slot.storage.pending;
  bool isState = target != abi::kNoPartner && target < model.stateCount;
  int64_t bytes = byteSize(model.results[index], results()[index].shape);
  bool holdsState = isState && arguments()[target].data == current.data();
  if (holdsState && !current.holds(bytes)) {
    // The state moves out first, so that it is never in freed memory. The trial
    // has made room for it there.
    const abi::Tensor &state = arguments()[target];
    if (!stageState(target, state.data, state.shape))
      return false;
    commitState(target, state.shape);
    publishState();
  }
  if ((!holdsState && !current.holds(bytes) && !current.ensure(bytes)) ||
      (!pending.holds(bytes) && !pending.ensure(bytes)))
    return outOfMemory(bytes);
  // The trial may have replaced a state that later calls patch.
  if (isState && model.arguments[target].isPatched &&
      !slot.marks.storage.holds(abi::marksBytes(bytes))) {
    slot.isTwinAlike = false;
    if (!slot.marks.restart(bytes))
      return outOfMemory(bytes);
  }
  current.touch();
  pending.touch();
  slot.marks.storage.touch();
  return true;
}

bool CpuStream::reserveResults(const Method &method,
                               const rnnexport_tensor *inputs) {
  widenOutputs(method, inputs);
  for (int64_t i = method.firstUpdate; i < method.outputEnd; ++i)
    if (!reserveResult(i))
      return false;
  return allAttendantOutputs(
      method, [&](int64_t index) { return reserveResult(index); });
}

rnnexport_status CpuStream::reserve(const Method &method,
                                    const rnnexport_tensor *inputs) {
  if (!bindShapes(method, inputs) ||
      !bindData(method, inputs, /*allowNull=*/true))
    return failure;
  touchPages(block(), blockBytes);
  threadArena.touch();
  // After a fork, the ports may have lost their rooms.
  if (model.isBounded && !hasLostMemory)
    return RNNEXPORT_OK;
  isTrial = true;
  bool succeeded = lengthenInputs(method) && zeroNullInputs(method) &&
                   execute(method, nullptr) && reserveResults(method, inputs);
  isTrial = false;
  releaseInputs(method);
  heap.clear();
  if (!succeeded)
    return failure;
  if (heap.reserve())
    return RNNEXPORT_OK;
  fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot reserve the working memory";
  return failure;
}

} // namespace model_runtime

using namespace model_runtime;

int32_t rnnexport_rt_parallel(abi::Context *context, abi::Task task,
                              void *closure, int64_t maxParts) {
  return reinterpret_cast<CpuStream *>(context)->parallel(task, closure,
                                                          maxParts);
}

void *rnnexport_rt_thread_arena(abi::Context *context) {
  return reinterpret_cast<CpuStream *>(context)->threadMemory();
}

void rnnexport_rt_flush_subnormals(int32_t flushes) {
  platform::FloatingPointMode::flush(flushes != 0);
}

int64_t rnnexport_rt_threads(abi::Context *context) {
  return reinterpret_cast<CpuStream *>(context)->threads;
}
