// A stream's life, and how a call ends early.

#include "core/Stream.h"

#include "platform/System.h"

namespace model_runtime {

Stream *Stream::create(size_t ownBytes) {
  int64_t ports = model.argumentCount + model.resultCount;
  size_t bytes = ownBytes + ports * (sizeof(abi::Tensor) + sizeof(Slot)) +
                 model.stateCount * sizeof(rnnexport_tensor);
  void *memory = allocateFromSystem(int64_t(bytes));
  if (!memory)
    return nullptr;
  auto *stream = static_cast<Stream *>(__builtin_memset(memory, 0, bytes));
  stream->arguments =
      reinterpret_cast<abi::Tensor *>(static_cast<char *>(memory) + ownBytes);
  stream->results = stream->arguments + model.argumentCount;
  stream->slots = reinterpret_cast<Slot *>(stream->arguments + ports);
  stream->resultSlots = stream->slots + model.argumentCount;
  stream->stateViews =
      reinterpret_cast<rnnexport_tensor *>(stream->slots + ports);
  stream->reset();
  return stream;
}

void Stream::destroy() {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i) {
    slots[i].storage.current.release();
    slots[i].storage.pending.release();
  }
  platform::deallocate(this);
}

void Stream::forgetMemory() {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i)
    slots[i].storage = {};
  for (int64_t i = 0; i < model.stateCount; ++i)
    slots[i].next = arguments[i];
  mode = nullptr;
}

bool Stream::wantsToStop(bool isLast) {
  if (!stopCheck)
    return false;
  if (mode)
    mode->swap();
  bool stops = stopCheck(stopData, isLast) != 0;
  if (mode)
    mode->swap();
  if (stops)
    fail(RNNEXPORT_STOPPED) << "the stop check ended the call";
  return stops;
}

void *Stream::outOfMemory(int64_t bytes) {
  if (bytes < 0)
    fail(RNNEXPORT_OUT_OF_MEMORY) << "the size of a tensor overflows";
  else
    fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot allocate " << bytes << " bytes";
  return nullptr;
}

} // namespace model_runtime
