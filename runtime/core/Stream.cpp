// A stream's life, and how a call ends early.

#include "core/Stream.h"

#include "platform/System.h"

namespace model_runtime {

Stream *Stream::create(Room given, Size ownBytes, Size arenaBytes) {
  Size roomsAt = tableBytes() + roundUp(ownBytes) + arenaBytes;
  Size bytes = roomsAt;
  for (Size i = 0; i < portCount(); ++i)
    bytes +=
        portOf(i).currentRoom + portOf(i).pendingRoom + portOf(i).marksRoom;
  auto *memory = static_cast<char *>(given.memory);
  if (platform::kHasHeap && !memory)
    memory = static_cast<char *>(allocateFromSystem(bytes));
  if (!memory || (given.memory && given.bytes < size_t(bytes)))
    return nullptr;
  __builtin_memset(memory, 0, tableBytes() + ownBytes);
  auto *stream = reinterpret_cast<Stream *>(memory + tableBytes());
  stream->blockBytes = bytes;
  if (given.memory)
    stream->region.start(memory + bytes, given.bytes - bytes);

  char *room = memory + roomsAt;
  auto lend = [&](Buffer &buffer, Size size) {
    if (size != 0)
      buffer.borrow(room, size);
    room += size;
  };
  for (Size i = 0; i < portCount(); ++i) {
    const abi::Port &port = portOf(i);
    Slot &slot = stream->slots()[i];
    lend(slot.storage.current, port.currentRoom);
    lend(slot.storage.pending, port.pendingRoom);
    if (i < patchCount())
      lend(stream->patches()[i].marks.storage, port.marksRoom);
    // From here on, only the sizes that can change are written.
    copyBytes(stream->arguments()[i].shape, port.shape, sizeof(port.shape));
  }
  stream->reset();
  return stream;
}

void Stream::destroy() {
  for (Size i = 0; i < portCount(); ++i) {
    slots()[i].storage.current.release(region);
    slots()[i].storage.pending.release(region);
  }
  for (Size i = 0; i < patchCount(); ++i)
    patches()[i].marks.storage.release(region);
  if (usesSystem(region))
    platform::deallocate(block());
}

void Stream::forgetMemory() {
  for (Size i = 0; i < portCount(); ++i)
    slots()[i].storage = {};
  for (Size i = 0; i < patchCount(); ++i)
    patches()[i] = {};
  for (Size i = 0; i < model.stateCount; ++i)
    nextState()[i] = arguments()[i];
  region.forgetBlocks();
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

void *Stream::outOfMemory(Size bytes) {
  if (bytes < 0)
    fail(RNNEXPORT_OUT_OF_MEMORY) << "the size of a tensor overflows";
  else
    fail(RNNEXPORT_OUT_OF_MEMORY)
        << "cannot allocate " << bytes << " bytes"
        << (usesSystem(region) ? "" : " in the memory given to create_in");
  return nullptr;
}

} // namespace model_runtime
