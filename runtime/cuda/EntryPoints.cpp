// The functions of a library for CUDA: those of every library, and its own.

#include "cuda/CudaStream.h"

using TargetStream = model_runtime::CudaStream;
#include "core/EntryPoints.h"

rnnexport_status MODELNAME_set_device(MODELNAME_stream *stream,
                                      int32_t device) {
  return stream ? Changing(stream)->setDevice(device) : kNoStream;
}

int32_t MODELNAME_device(const MODELNAME_stream *stream) {
  return stream ? stream->device() : kNoDevice;
}

extern "C" rnnexport_status rnnexport_method_run_async(
    MODELNAME_stream *stream, const rnnexport_tensor *inputs,
    rnnexport_tensor *outputs, void *cudaStream, int64_t method) {
  return stream ? Changing(stream)->runAsync(model.methods[method], inputs,
                                             outputs, cudaStream)
                : kNoStream;
}

extern "C" rnnexport_status rnnexport_chunk_run_async(
    MODELNAME_stream *stream, const rnnexport_tensor *inputs,
    rnnexport_tensor *outputs, void *cudaStream, int64_t method) {
  return onChunk(stream, inputs, method, [&](const Method &entry) {
    return stream->runAsync(entry, inputs, outputs, cudaStream);
  });
}

rnnexport_status MODELNAME_run_async(MODELNAME_stream *stream,
                                     const rnnexport_tensor *inputs,
                                     rnnexport_tensor *outputs,
                                     void *cudaStream) {
  return rnnexport_method_run_async(stream, inputs, outputs, cudaStream, 0);
}

void *rnnexport_rt_weights(abi::Context *context) {
  return streamOf(context)->weights();
}

void *rnnexport_rt_alloc_at(abi::Context *context, int64_t offset,
                            int64_t bytes) {
  return streamOf(context)->allocateAt(offset, bytes);
}

void *rnnexport_rt_status(abi::Context *context) {
  return streamOf(context)->status();
}

int32_t rnnexport_rt_launch(abi::Context *context, int64_t kernel,
                            int64_t blocks, int64_t threads,
                            int64_t sharedBytes, int64_t together,
                            void **parameters) {
  return !streamOf(context)->launch(
      {kernel, blocks, threads, sharedBytes, together != 0, parameters});
}

int64_t rnnexport_rt_resident_blocks(abi::Context *context, int64_t kernel,
                                     int64_t threads, int64_t sharedBytes) {
  return streamOf(context)->residentBlocks(kernel, threads, sharedBytes);
}

int32_t rnnexport_rt_read(abi::Context *context, void *host, const void *device,
                          int64_t bytes) {
  return !streamOf(context)->read(host, device, bytes);
}
