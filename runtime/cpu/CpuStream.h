// A stream that computes on the CPU, and all the memory that a call works in.

#ifndef RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
#define RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H

#include "core/Stream.h"
#include "cpu/Arena.h"
#include "platform/System.h"

namespace model_runtime {

class CpuStream : public Stream {
public:
  /// Null if there is no memory.
  static CpuStream *create();
  void destroy();
  void forgetMemory();

  rnnexport_status outputShapes(const rnnexport_tensor *inputs,
                                rnnexport_tensor *outputs);
  rnnexport_status run(const rnnexport_tensor *inputs,
                       rnnexport_tensor *outputs);
  rnnexport_status reserve(const rnnexport_tensor *inputs);

  // What generated code calls.
  void *allocate(int64_t bytes);
  void deallocate(void *block) { arena.deallocate(block); }
  void *resultMemory(int64_t index, int64_t bytes);
  /// These tell whether the call must stop.
  bool parallel(abi::Task task, void *closure, int64_t maxParts);
  bool mustStop();

private:
  void takePool();
  bool zeroNullInputs();
  bool execute(rnnexport_tensor *outputs);
  bool reserveResults();
  void commit(rnnexport_tensor *outputs);

  enum class PoolUse { Untried, Held, Busy } poolUse;
  /// Who took the pool, if it is held.
  platform::Thread callerThread;
  int callerProcess;
  /// Only the calling thread writes it.
  bool isStopped;
  Arena arena;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CPU_CPUSTREAM_H
