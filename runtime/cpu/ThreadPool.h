// The worker threads that all of a library's streams share, one call at a time.

#ifndef RNNEXPORT_RUNTIME_CPU_THREADPOOL_H
#define RNNEXPORT_RUNTIME_CPU_THREADPOOL_H

#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime::pool {

/// Takes the pool for the calling thread, unless another call has it. `process`
/// is this one's id.
bool tryAcquire(int process);
void release();

/// Runs `task` in up to `maxParts` parts, the first on this thread, which must
/// hold the pool. Starts workers as they are first needed. A long wait for them
/// lasts only while `keepWaiting` says so.
void run(abi::Task task, void *closure, int64_t maxParts,
         bool (*keepWaiting)(abi::Context *), abi::Context *context);

} // namespace model_runtime::pool

#endif // RNNEXPORT_RUNTIME_CPU_THREADPOOL_H
