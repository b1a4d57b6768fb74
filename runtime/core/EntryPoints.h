// Defines the functions that applications and generated code call in every
// library. The compiler puts the model's name in place of MODELNAME.
//
// One file of each device includes this, after naming its class of stream
// `TargetStream`. So the calls are direct, and this folder knows no device.

#ifndef RNNEXPORT_RUNTIME_CORE_ENTRYPOINTS_H
#define RNNEXPORT_RUNTIME_CORE_ENTRYPOINTS_H

#include "core/Stream.h"
#include "platform/Freestanding.h"
#include "platform/Processor.h"
#include "platform/System.h"

using namespace model_runtime;

struct MODELNAME_stream : TargetStream {};

static TargetStream *streamOf(abi::Context *context) {
  return reinterpret_cast<TargetStream *>(context);
}

namespace {
/// Marks a stream for as long as a function changes it.
class Changing {
public:
  explicit Changing(TargetStream *stream) : stream(stream) {
    if (platform::kHasThreads && stream->isInUse)
      recover(stream);
    setInOrder(stream->isInUse, true);
  }
  ~Changing() { setInOrder(stream->isInUse, false); }

  TargetStream *operator->() const { return stream; }

private:
  [[gnu::cold, gnu::noinline]] static void recover(TargetStream *stream) {
    stream->completeState();
    stream->forgetMemory();
  }

  TargetStream *stream;
};
} // namespace

/// For a function that leaves the state as it is, and so may run in a stop
/// check.
static TargetStream *reading(const MODELNAME_stream *stream) {
  auto *whole = const_cast<MODELNAME_stream *>(stream);
  whole->completeState();
  return whole;
}

/// A null stream has nowhere to keep a message.
constexpr rnnexport_status kNoStream = RNNEXPORT_INVALID_ARGUMENT;

static Size threadsWithin(Size limit) {
  if (limit == 1 || !platform::kHasThreads || !model.usesThreads)
    return 1;
  auto cores = Size(platform::usableCores());
  return limit == 0 ? cores : min(limit, cores);
}

int32_t rnnexport_rt_variant;

/// Picks the best code that this processor runs. If there is none, says why.
static const char *pickVariant() {
  const char *missing = nullptr;
  for (int32_t i = 0; i < model.variantCount; ++i) {
    missing = platform::missingInstructions(model.variants[i].level,
                                            model.variants[i].needsDot);
    if (missing)
      continue;
    if (i != 0)
      __atomic_store_n(&rnnexport_rt_variant, i, __ATOMIC_RELAXED);
    break;
  }
  return missing;
}

static rnnexport_status createStream(Room room, Size threads,
                                     MODELNAME_stream **place) {
  TargetStream *stream = TargetStream::create(room);
  if (stream && !stream->setThreads(threads)) {
    stream->destroy();
    stream = nullptr;
  }
  *place = static_cast<MODELNAME_stream *>(stream);
  return stream ? RNNEXPORT_OK : RNNEXPORT_OUT_OF_MEMORY;
}

uint32_t MODELNAME_abi_version() { return RNNEXPORT_ABI_VERSION; }

const char *MODELNAME_signature() { return rnnexport_model_signature; }

#ifndef RNNEXPORT_SCARCE_MEMORY
rnnexport_status MODELNAME_create(MODELNAME_stream **stream) {
  if (!stream)
    return kNoStream;
  *stream = nullptr;
  return pickVariant() ? RNNEXPORT_UNSUPPORTED_CPU
                       : createStream({}, threadsWithin(model.threads), stream);
}

rnnexport_status MODELNAME_clone(MODELNAME_stream *stream,
                                 MODELNAME_stream **copy) {
  if (copy)
    *copy = nullptr;
  if (!stream)
    return kNoStream;
  if (!copy) {
    stream->fail(RNNEXPORT_INVALID_ARGUMENT) << "the place for a copy is null";
    return stream->lastFailure();
  }
  MODELNAME_stream *fresh;
  if (createStream({}, stream->threads, &fresh) != RNNEXPORT_OK) {
    stream->fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot allocate a stream";
    return stream->lastFailure();
  }
  rnnexport_status status = reading(stream)->copyStateTo(*fresh);
  if (status == RNNEXPORT_OK)
    *copy = fresh;
  else
    fresh->destroy();
  return status;
}
#endif

void MODELNAME_destroy(MODELNAME_stream *stream) {
  if (!stream)
    return;
  if (platform::kHasThreads && stream->isInUse)
    stream->forgetMemory();
  stream->destroy();
}

const char *MODELNAME_error(const MODELNAME_stream *stream) {
  if (stream)
    return stream->error();
  const char *missing = pickVariant();
  return missing
             ? missing
             : "there is no stream, or the memory to create one is missing, "
               "too small or not aligned";
}

rnnexport_status MODELNAME_set_threads(MODELNAME_stream *stream,
                                       int32_t threads) {
  if (!stream)
    return kNoStream;
  if (threads < 0) {
    stream->fail(RNNEXPORT_INVALID_ARGUMENT)
        << "the thread limit is " << threads << ", expected 0 or more";
    return stream->lastFailure();
  }
  return Changing(stream)->setThreads(threadsWithin(threads))
             ? RNNEXPORT_OK
             : stream->lastFailure();
}

rnnexport_status MODELNAME_set_stop_check(MODELNAME_stream *stream,
                                          StopCheck check, void *data) {
  if (!stream)
    return kNoStream;
  stream->stopCheck = check;
  stream->stopData = data;
  return RNNEXPORT_OK;
}

/// Gives `action` the entry for one frame if that can take the chunk, and
/// otherwise the method itself, which also says best what is wrong with a call.
template <typename Action>
[[gnu::always_inline]] static rnnexport_status
onChunk(MODELNAME_stream *stream, const rnnexport_tensor *inputs, Size method,
        Action action) {
  if (!stream)
    return kNoStream;
  Changing changing(stream);
  const Method &whole = model.methods[method];
  if (isOneFrame(whole, inputs, changing->position(whole.position)))
    if (rnnexport_status status = action(model.methods[whole.oneFrame]);
        status != RNNEXPORT_INVALID_ARGUMENT)
      return status;
  return action(whole);
}

// The compiler makes each method's functions from these, by giving the last
// argument. Those for a chunk serve a method that has an entry for one frame.
extern "C" {
[[gnu::hot]] rnnexport_status
rnnexport_chunk_output_shapes(MODELNAME_stream *stream,
                              const rnnexport_tensor *inputs,
                              rnnexport_tensor *outputs, Size method) {
  return onChunk(stream, inputs, method, [&](const Method &entry) {
    return stream->outputShapes(entry, inputs, outputs);
  });
}

[[gnu::hot]] rnnexport_status
rnnexport_chunk_run(MODELNAME_stream *stream, const rnnexport_tensor *inputs,
                    rnnexport_tensor *outputs, Size method) {
  return onChunk(stream, inputs, method, [&](const Method &entry) {
    return stream->run(entry, inputs, outputs);
  });
}

[[gnu::hot]] rnnexport_status
rnnexport_method_output_shapes(MODELNAME_stream *stream,
                               const rnnexport_tensor *inputs,
                               rnnexport_tensor *outputs, Size method) {
  return stream ? Changing(stream)->outputShapes(model.methods[method], inputs,
                                                 outputs)
                : kNoStream;
}

[[gnu::hot]] rnnexport_status
rnnexport_method_run(MODELNAME_stream *stream, const rnnexport_tensor *inputs,
                     rnnexport_tensor *outputs, Size method) {
  return stream ? Changing(stream)->run(model.methods[method], inputs, outputs)
                : kNoStream;
}

rnnexport_status rnnexport_method_reserve(MODELNAME_stream *stream,
                                          const rnnexport_tensor *inputs,
                                          Size method) {
  return stream ? Changing(stream)->reserve(model.methods[method], inputs)
                : kNoStream;
}
}

rnnexport_status MODELNAME_output_shapes(MODELNAME_stream *stream,
                                         const rnnexport_tensor *inputs,
                                         rnnexport_tensor *outputs) {
  return rnnexport_method_output_shapes(stream, inputs, outputs, 0);
}

rnnexport_status MODELNAME_run(MODELNAME_stream *stream,
                               const rnnexport_tensor *inputs,
                               rnnexport_tensor *outputs) {
  return rnnexport_method_run(stream, inputs, outputs, 0);
}

rnnexport_status MODELNAME_reserve(MODELNAME_stream *stream,
                                   const rnnexport_tensor *inputs) {
  return rnnexport_method_reserve(stream, inputs, 0);
}

rnnexport_status MODELNAME_reset(MODELNAME_stream *stream) {
  if (!stream)
    return kNoStream;
  Changing(stream)->reset();
  return RNNEXPORT_OK;
}

rnnexport_status MODELNAME_seed(MODELNAME_stream *stream, uint64_t seed) {
  return stream ? Changing(stream)->seed(seed) : kNoStream;
}

rnnexport_status MODELNAME_get_state(MODELNAME_stream *stream,
                                     rnnexport_tensor *state) {
  return stream ? reading(stream)->getState(state) : kNoStream;
}

rnnexport_status MODELNAME_set_state(MODELNAME_stream *stream,
                                     const rnnexport_tensor *state) {
  return stream ? Changing(stream)->setState(state) : kNoStream;
}

size_t MODELNAME_state_size(const MODELNAME_stream *stream) {
  return stream ? reading(stream)->savedStateSize() : 0;
}

rnnexport_status MODELNAME_save_state(MODELNAME_stream *stream, void *buffer,
                                      size_t capacity) {
  return stream ? reading(stream)->saveState(buffer, capacity) : kNoStream;
}

rnnexport_status MODELNAME_restore_state(MODELNAME_stream *stream,
                                         const void *buffer, size_t size) {
  return stream ? Changing(stream)->restoreState(buffer, size) : kNoStream;
}

void *rnnexport_rt_alloc(abi::Context *context, int64_t bytes) {
  return streamOf(context)->allocate(Size(bytes));
}

void rnnexport_rt_free(abi::Context *context, void *block) {
  streamOf(context)->deallocate(block);
}

void *rnnexport_rt_result(abi::Context *context, int64_t index, int64_t bytes) {
  return streamOf(context)->resultMemory(methodWithResult(Size(index)),
                                         Size(index), Size(bytes));
}

void rnnexport_rt_fail(abi::Context *context, const char *message,
                       const int64_t *values) {
  streamOf(context)->fail(RNNEXPORT_CHECK_FAILED).format(message, values);
}

int32_t rnnexport_rt_must_stop(abi::Context *context) {
  return streamOf(context)->mustStop();
}

#endif // RNNEXPORT_RUNTIME_CORE_ENTRYPOINTS_H
