// The functions of a library for a CPU. Those that generated code calls on each
// step are in CpuStream.cpp, where the stream's methods can be inlined.

#include "cpu/CpuStream.h"

using TargetStream = model_runtime::CpuStream;
#include "core/EntryPoints.h"

rnnexport_status MODELNAME_create_in(void *memory, size_t bytes,
                                     MODELNAME_stream **stream) {
  if (!stream)
    return kNoStream;
  *stream = nullptr;
  if (!memory || uintptr_t(memory) % abi::kAlignment != 0)
    return RNNEXPORT_INVALID_ARGUMENT;
  return pickVariant() ? RNNEXPORT_UNSUPPORTED_CPU
                       : createStream({memory, bytes}, 1, stream);
}

size_t MODELNAME_memory_peak(const MODELNAME_stream *stream) {
  return stream ? stream->memoryPeak() : 0;
}
