// The contract between generated code and the runtime linked beside it. It is
// private to one library, so it can change with the compiler.

#ifndef RNNEXPORT_RUNTIME_MODELABI_H
#define RNNEXPORT_RUNTIME_MODELABI_H

#include "rnnexport/Runtime/Layout.h"

#include <stdint.h>

namespace model_runtime::abi {

/// A count or a size in bytes, as wide as a pointer.
#if UINTPTR_MAX > UINT32_MAX
using Size = int64_t;
#else
using Size = int32_t;
#endif

/// The layout on the machine that this file is compiled for.
#ifdef RNNEXPORT_SCARCE_MEMORY
constexpr Layout kLayout = layoutFor(sizeof(Size), true);
#else
constexpr Layout kLayout = layoutFor(sizeof(Size), false);
#endif
constexpr int kAlignment = kLayout.alignment;

/// A dense row-major tensor, aligned to its element. A bool takes one byte.
struct Tensor {
  void *data;
  Size shape[kMaxRank];
};
static_assert(sizeof(Tensor) == kTensorWords * sizeof(Size));

/// One stream's memory, threads and error message. On a CPU, the arena in which
/// the compiler has placed the buffers of fixed size follows it.
struct Context;

/// One of `parts` shares of some work.
using Task = void (*)(void *closure, int64_t part, int64_t parts);

} // namespace model_runtime::abi

extern "C" {

// Generated, for each method. Those after the first have its number after their
// names. Arguments and results are those of all the lifted entries, with the
// state only once, and a method uses just its own. The runtime has checked
// ranks, element types and static sizes. Both return 0, or 1 after a call to
// `rnnexport_rt_fail`, a null block or an order to stop. Blocks that are still
// allocated on return are the runtime's to reclaim.

/// Computes the results, and never writes to an argument. A result of fixed
/// size goes to its `data`, and any other where `rnnexport_rt_result` says.
int32_t rnnexport_model_run(model_runtime::abi::Context *context,
                            const model_runtime::abi::Tensor *arguments,
                            model_runtime::abi::Tensor *results);

/// Fills in the results' shapes from the arguments' shapes alone, with -1 for
/// a size that depends on data. Fails where the shapes break a constraint.
int32_t rnnexport_model_shapes(model_runtime::abi::Context *context,
                               const model_runtime::abi::Tensor *arguments,
                               model_runtime::abi::Tensor *results);

// Provided by the runtime. A negative `bytes` means that the size overflowed.
// Null means failure, so a block of no bytes is not null.

void *rnnexport_rt_alloc(model_runtime::abi::Context *context, int64_t bytes);
/// Also takes a buffer in the arena, and does nothing with it.
void rnnexport_rt_free(model_runtime::abi::Context *context, void *block);

/// A second arena, with `threadBytes` for each thread up to the stream's limit.
void *rnnexport_rt_thread_arena(model_runtime::abi::Context *context);

/// The memory for result `index`, asked for exactly once in a run that
/// succeeds. Its shape is filled in by the time that the run returns.
void *rnnexport_rt_result(model_runtime::abi::Context *context, int64_t index,
                          int64_t bytes);

/// Comes before each write to a result that `isPatched`, whose memory starts
/// out with its argument's contents. `axes` holds a size and a stride, in
/// elements, for each axis of the part that starts at `first`.
void rnnexport_rt_will_write(model_runtime::abi::Context *context,
                             int64_t index, void *first, int64_t rank,
                             const int64_t *axes);

/// Records a failed `rnnexport.assert`, with one value for each `{}`.
void rnnexport_rt_fail(model_runtime::abi::Context *context,
                       const char *message, const int64_t *values);

/// Runs `task` once for each part, and returns when all are done. The runtime
/// picks the number of parts, from 1 to `maxParts`, and gives the same part to
/// the same thread each time, so that its share of the weights stays cached.
/// Tasks call nothing in the runtime but `rnnexport_rt_must_stop`. The result
/// is 1 if the call must stop, in which case they may have left work undone.
int32_t rnnexport_rt_parallel(model_runtime::abi::Context *context,
                              model_runtime::abi::Task task, void *closure,
                              int64_t maxParts);

/// Gives 1 if the function or task must return now, and otherwise 0. It is
/// asked after about a millisecond of work, on any thread.
int32_t rnnexport_rt_must_stop(model_runtime::abi::Context *context);

/// Sets whether this thread takes subnormal numbers for zero, as a run on a CPU
/// does at first. A task starts in its caller's mode, and may call this too if
/// it switches back.
void rnnexport_rt_flush_subnormals(int32_t flushes);

/// The position in the descriptor of the variant that this processor runs.
extern int32_t rnnexport_rt_variant;

/// The stream's thread limit.
int64_t rnnexport_rt_threads(model_runtime::abi::Context *context);
}

#endif // RNNEXPORT_RUNTIME_MODELABI_H
