// A stream that computes on the CPU, and all the memory that a call works in.

#ifndef RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
#define RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H

#include "core/Stream.h"
#include "cpu/Heap.h"
#include "platform/System.h"

namespace model_runtime {

inline bool usesThreads() { return platform::kHasThreads && model.usesThreads; }

class CpuStream : public Stream {
public:
  /// Null if there is no memory.
  static CpuStream *create(Room room);
  void destroy();
  void forgetMemory();
  bool setThreads(Size limit);

  rnnexport_status outputShapes(const Method &method,
                                const rnnexport_tensor *inputs,
                                rnnexport_tensor *outputs);
  rnnexport_status run(const Method &method, const rnnexport_tensor *inputs,
                       rnnexport_tensor *outputs);
  rnnexport_status reserve(const Method &method,
                           const rnnexport_tensor *inputs);

  // What generated code calls.
  void *allocate(Size bytes);
  void deallocate(void *memory);
  void *threadMemory() const { return threadArena.data(); }
  void *resultMemory(const Method &method, Size index, Size bytes);
  void willWrite(Size index, void *first, Size rank, const int64_t *axes);
  /// These tell whether the call must stop.
  bool parallel(abi::Task task, void *closure, int64_t maxParts);
  bool mustStop();

private:
  void takePool();
  void freeTemporaries();
  bool zeroNullInputs(const Method &method);
  bool bindFixedResults(const Method &method);
  bool execute(const Method &method, rnnexport_tensor *outputs);
  [[gnu::noinline]] bool askToStop(bool isLast);
  bool reserveResult(Size index);
  bool reserveResults(const Method &method, const rnnexport_tensor *inputs);
  void commit(const Method &method, rnnexport_tensor *outputs);

  // Patches.cpp
  void *beginPatch(Size index, Size bytes);
  /// Whether result `index` is written straight into the caller's input.
  bool patchesInput(Size index) const {
    return model.hasPatches && model.results[index].isPatched &&
           model.results[index].partner >= model.stateCount;
  }
  Size patchedInputLines() const;
  /// Gives the patched inputs their old contents, or again their new ones.
  void exchangeInputs();
  [[gnu::cold]] void restoreInputs();

  enum class PoolUse : uint8_t { Untried, Held, Busy } poolUse;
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
  Size skippedChecks;
  Heap heap;
  Buffer threadArena;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
