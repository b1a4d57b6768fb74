// A stream's life, and how a call ends early.

#include "core/Stream.h"

#include "platform/System.h"

namespace model_runtime {

static_assert(sizeof(abi::Tensor) + sizeof(Slot) + sizeof(rnnexport_tensor) <=
              abi::kBytesPerPort);
static_assert(abi::kBytesPerPort % abi::kAlignment == 0);

Stream *Stream::create(size_t ownBytes, int64_t arenaBytes) {
  int64_t roomsAt = tableBytes() + roundUp(int64_t(ownBytes)) + arenaBytes;
  int64_t bytes = roomsAt;
  for (int64_t i = 0; i < portCount(); ++i)
    bytes +=
        portOf(i).currentRoom + portOf(i).pendingRoom + portOf(i).marksRoom;
  auto *memory = static_cast<char *>(allocateFromSystem(bytes));
  if (!memory)
    return nullptr;
  __builtin_memset(memory, 0, tableBytes() + ownBytes);
  auto *stream = reinterpret_cast<Stream *>(memory + tableBytes());
  stream->blockBytes = bytes;

  char *room = memory + roomsAt;
  auto lend = [&](Buffer &buffer, int64_t size) {
    if (size != 0)
      buffer.borrow(room, size);
    room += size;
  };
  for (int64_t i = 0; i < portCount(); ++i) {
    const abi::Port &port = portOf(i);
    Slot &slot = stream->slots()[i];
    lend(slot.storage.current, port.currentRoom);
    lend(slot.storage.pending, port.pendingRoom);
    lend(slot.marks.storage, port.marksRoom);
    // From here on, only the sizes that can change are written.
    copyBytes(stream->arguments()[i].shape, port.shape, sizeof(port.shape));
  }
  stream->reset();
  return stream;
}

void Stream::destroy() {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i) {
    slots()[i].storage.current.release();
    slots()[i].storage.pending.release();
    slots()[i].marks.storage.release();
  }
  platform::deallocate(block());
}

void Stream::forgetMemory() {
  for (int64_t i = 0; i < model.argumentCount + model.resultCount; ++i) {
    slots()[i].storage = {};
    slots()[i].marks = {};
    slots()[i].isTwinAlike = false;
  }
  for (int64_t i = 0; i < model.stateCount; ++i)
    slots()[i].next = arguments()[i];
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
