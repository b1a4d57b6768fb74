// A stream that computes on the CPU, and all the memory that a call works in.

#ifndef RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
#define RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H

#include "core/Stream.h"
#include "cpu/Heap.h"
#include "platform/System.h"

namespace model_runtime {

class CpuStream : public Stream {
public:
  /// Null if there is no memory.
  static CpuStream *create();
  void destroy();
  void forgetMemory();
  bool setThreads(int64_t limit);

  rnnexport_status outputShapes(const Method &method,
                                const rnnexport_tensor *inputs,
                                rnnexport_tensor *outputs);
  rnnexport_status run(const Method &method, const rnnexport_tensor *inputs,
                       rnnexport_tensor *outputs);
  rnnexport_status reserve(const Method &method,
                           const rnnexport_tensor *inputs);

  // What generated code calls.
  void *allocate(int64_t bytes);
  void deallocate(void *memory);
  void *threadMemory() const { return threadArena.data(); }
  void *resultMemory(const Method &method, int64_t index, int64_t bytes);
  void willWrite(int64_t index, void *first, int64_t rank, const int64_t *axes);
  /// These tell whether the call must stop.
  bool parallel(abi::Task task, void *closure, int64_t maxParts);
  bool mustStop();

private:
  void takePool();
  bool zeroNullInputs(const Method &method);
  bool bindFixedResults(const Method &method);
  bool execute(const Method &method, rnnexport_tensor *outputs);
  [[gnu::noinline]] bool askToStop(bool isLast);
  bool reserveResult(int64_t index);
  bool reserveResults(const Method &method, const rnnexport_tensor *inputs);
  void commit(const Method &method, rnnexport_tensor *outputs);

  // Patches.cpp
  void *beginPatch(int64_t index, int64_t bytes);
  /// Whether result `index` is written straight into the caller's input.
  bool patchesInput(int64_t index) const {
    return model.results[index].isPatched &&
           model.results[index].partner >= model.stateCount;
  }
  int64_t patchedInputLines() const;
  /// Gives the patched inputs their old contents, or again their new ones.
  void exchangeInputs();
  [[gnu::cold]] void restoreInputs();

  enum class PoolUse { Untried, Held, Busy } poolUse;
  /// Who took the pool, if it is held.
  platform::Thread callerThread;
  int callerProcess;
  /// Only the calling thread writes it.
  bool isStopped;
  /// Whether workers may be at work. Only the calling thread uses it.
  bool isSharing;
  /// Whether the model runs only to show how much memory it needs.
  bool isTrial;
  bool hasLostMemory;
  /// The stop checks that have been left out since the last one.
  int64_t skippedChecks;
  Heap heap;
  Buffer threadArena;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
