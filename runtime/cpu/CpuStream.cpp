// A call on a CPU: bind the inputs, execute, commit.

#include "cpu/CpuStream.h"

#include "cpu/ThreadPool.h"
#include "platform/Freestanding.h"
#include "platform/Processor.h"
#include "platform/System.h"

namespace model_runtime {

static_assert(sizeof(CpuStream) <= abi::kLayout.contextBytes &&
              abi::kLayout.contextBytes % abi::kAlignment == 0);

/// Putting back this many lines of an input takes a small part of the time
/// between two stop checks.
constexpr Size kLinesPerStopCheck = 4096;

CpuStream *CpuStream::create(Room room) {
  // The caller's memory also holds the first thread's share.
  Size threadBytes = room.memory ? model.threadBytes : 0;
  auto *stream = static_cast<CpuStream *>(Stream::create(
      room, abi::kLayout.contextBytes, model.arenaBytes + threadBytes));
  if (stream && threadBytes != 0)
    stream->threadArena.borrow(reinterpret_cast<char *>(stream) +
                                   abi::kLayout.contextBytes + model.arenaBytes,
                               threadBytes);
  return stream;
}

void CpuStream::destroy() {
  if (usesSystem(region))
    heap.release();
  threadArena.release(region);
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

[[gnu::hot]] bool CpuStream::setThreads(Size limit) {
  Size bytes = limit * model.threadBytes;
  if (bytes != 0 && !threadArena.ensure(region, bytes))
    return outOfMemory(bytes);
  threads = limit;
  return true;
}

void *CpuStream::allocate(Size bytes) {
  void *block = usesSystem(region)
                    ? heap.allocate(bytes)
                    : region.allocate(bytes, Region::Use::Temporary);
  return block ? block : outOfMemory(bytes);
}

void CpuStream::deallocate(void *memory) {
  if (uintptr_t(memory) - uintptr_t(block()) < uintptr_t(blockBytes))
    return;
  if (usesSystem(region))
    heap.deallocate(memory);
  else
    region.deallocate(memory);
}

[[gnu::hot]] void CpuStream::freeTemporaries() {
  if (usesSystem(region))
    heap.clear();
  else
    region.freeTemporaries();
}

[[gnu::hot]] void *CpuStream::resultMemory(const Method &method, Size index,
                                           Size bytes) {
  if (bytes < 0)
    return outOfMemory(bytes);
  if (model.hasPatches && model.results[index].isPatched)
    return beginPatch(index, bytes);
  if (const rnnexport_tensor *output = callerBuffer(method, index, bytes))
    return bindOutput(method, index, *output, bytes) ? output->data : nullptr;
  Size place = storageFor(index);
  // Another method patches the state that this one replaces.
  if (portOf(place).isPatched)
    forgetTwin(place);
  void *memory = slots()[place].storage.pending.ensure(region, bytes);
  return memory ? memory : outOfMemory(bytes);
}

[[gnu::hot]] bool CpuStream::bindFixedResults(const Method &method) {
  for (Size i = method.firstUpdate; i < method.outputEnd; ++i)
    if (Size bytes = model.results[i].bytes;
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
  int64_t parts = usesThreads() ? min<int64_t>(maxParts, threads) : 1;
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
  Size lines = model.hasPatches ? patchedInputLines() : 0;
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
  bool hasWorkers = usesThreads() && poolUse == PoolUse::Held;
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
  for (Size i = method.firstInput; i < method.inputEnd; ++i) {
    if (arguments()[i].data)
      continue;
    Size bytes = byteSize(model.arguments[i], arguments()[i].shape);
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
  if (usesThreads() && __builtin_expect(poolUse != PoolUse::Untried, false)) {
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
  for (Size i = method.firstUpdate; i < method.firstOutput; ++i) {
    Size target = model.results[i].partner;
    Slot &slot = slots()[target];
    if (patchesInput(i)) {
      patches()[target].marks.clear();
    } else if (target >= model.stateCount) {
      copyBytes(arguments()[target].data, slot.storage.pending.data(),
                slot.span.bytes);
    } else {
      // The initial state is in neither buffer, so it leaves no twin behind.
      if (model.hasPatches && model.results[i].isPatched)
        patches()[target].isTwinAlike &=
            arguments()[target].data == slot.storage.current.data();
      commitState(target, results()[i].shape);
    }
  }
  publishState();
  for (Size i = method.firstOutput; i < method.outputEnd; ++i, ++outputs) {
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
    freeTemporaries();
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
    freeTemporaries();
  if (!succeeded || (stopCheck && askToStop(/*isLast=*/true))) {
    if (model.hasPatches)
      restoreInputs();
    return failure;
  }
  commit(method, outputs);
  return RNNEXPORT_OK;
}

/// Makes room in both buffers for a result of the shape that it now has.
bool CpuStream::reserveResult(Size index) {
  Size target = model.results[index].partner;
  Slot &slot = slots()[storageFor(index)];
  Buffer &current = slot.storage.current, &pending = slot.storage.pending;
  bool isState = target != abi::kNoPartner && target < model.stateCount;
  Size bytes = byteSize(model.results[index], results()[index].shape);
  bool holdsState = isState && arguments()[target].data == current.data();
  if (holdsState && !current.holds(bytes)) {
    // The state moves out first, so that it is never in freed memory. The trial
    // has made room for it there.
    const abi::Tensor &state = arguments()[target];
    if (!stageState(target, state.data, slot.span.bytes))
      return false;
    commitState(target, state.shape);
    publishState();
  }
  if ((!holdsState && !current.holds(bytes) &&
       !current.ensure(region, bytes)) ||
      (!pending.holds(bytes) && !pending.ensure(region, bytes)))
    return outOfMemory(bytes);
  current.touch();
  pending.touch();
  if (!model.hasPatches || target == abi::kNoPartner)
    return true;
  // The trial may have replaced a state that later calls patch.
  Marks &marks = patches()[target].marks;
  if (isState && model.arguments[target].isPatched &&
      !marks.storage.holds(abi::marksBytes(bytes))) {
    forgetTwin(target);
    if (!marks.restart(region, bytes))
      return outOfMemory(bytes);
  }
  marks.storage.touch();
  return true;
}

bool CpuStream::reserveResults(const Method &method,
                               const rnnexport_tensor *inputs) {
  widenOutputs(method, inputs);
  for (Size i = method.firstUpdate; i < method.outputEnd; ++i)
    if (!reserveResult(i))
      return false;
  return allAttendantOutputs(method,
                             [&](Size index) { return reserveResult(index); });
}

rnnexport_status CpuStream::reserve(const Method &method,
                                    const rnnexport_tensor *inputs) {
  if (!bindShapes(method, inputs) ||
      !bindData(method, inputs, /*allowNull=*/true))
    return failure;
  touchPages(block(), blockBytes);
  threadArena.touch();
  // After a fork, the ports may have lost their rooms.
  if (model.isBounded && !(platform::kHasThreads && hasLostMemory))
    return RNNEXPORT_OK;
  isTrial = true;
  bool succeeded = lengthenInputs(method) && zeroNullInputs(method) &&
                   execute(method, nullptr) && reserveResults(method, inputs);
  isTrial = false;
  releaseInputs(method);
  freeTemporaries();
  if (!succeeded)
    return failure;
  if (!usesSystem(region) || heap.reserve())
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
