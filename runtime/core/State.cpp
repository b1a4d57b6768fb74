// Reading, replacing and saving a stream's state.

#include "core/Stream.h"
#include "platform/Freestanding.h"

namespace model_runtime {

using abi::Port;

namespace {

/// A saved state is this header, then each tensor's sizes as 64-bit integers
/// followed by its elements. All is little-endian, with no padding.
struct SavedHeader {
  uint32_t magic;
  uint32_t version;
  /// A hash of the names, types and ranks of the state tensors.
  uint64_t layout;
  uint64_t payloadBytes;
  uint64_t payloadHash;
};

/// "RNXS".
constexpr uint32_t kMagic = 0x53584e52;
constexpr uint32_t kVersion = 1;

/// 64-bit FNV-1a.
struct Hash {
  uint64_t value = 0xcbf29ce484222325;

  void add(uint8_t byte) { value = (value ^ byte) * 0x100000001b3; }
};

} // namespace

static uint64_t hashBytes(const char *bytes, uint64_t count) {
  Hash hash;
  for (uint64_t i = 0; i < count; ++i)
    hash.add(bytes[i]);
  return hash.value;
}

static uint64_t hashLayout() {
  Hash hash;
  for (int64_t i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    for (const char *letter = port.name; *letter; ++letter)
      hash.add(*letter);
    hash.add(uint8_t(port.dtype));
    hash.add(uint8_t(port.rank));
  }
  return hash.value;
}

static int64_t shapeBytes(const Port &port) {
  return port.rank * int64_t(sizeof(int64_t));
}

void Stream::reset() {
  // Generated code never writes to an argument, so the constant itself serves.
  for (int64_t i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    abi::Tensor &next = slots()[i].next;
    next.data = const_cast<void *>(port.initial);
    copyBytes(next.shape, port.initialShape, sizeof(next.shape));
    slots()[i].isTwinAlike = false;
  }
  publishState();
}

rnnexport_status Stream::seed(uint64_t key) {
  if (model.generator == abi::kNoGenerator)
    return RNNEXPORT_OK;
  uint64_t keyAndCounter[] = {key, 0};
  const int64_t *shape = model.arguments[model.generator].shape;
  if (!stageState(model.generator, keyAndCounter, shape))
    return failure;
  commitState(model.generator, shape);
  publishState();
  return RNNEXPORT_OK;
}

bool Stream::stageState(int64_t index, const void *data, const int64_t *shape) {
  int64_t bytes = byteSize(model.arguments[index], shape);
  slots()[index].isTwinAlike = false;
  void *memory = slots()[index].storage.pending.ensure(bytes);
  if (!memory)
    return outOfMemory(bytes);
  copyBytes(memory, data, bytes);
  return true;
}

[[gnu::hot]] void Stream::commitState(int64_t index, const int64_t *shape) {
  Slot &slot = slots()[index];
  slot.storage.commit();
  slot.next.data = slot.storage.current.data();
  copyDynamicSizes(model.arguments[index], slot.next.shape, shape);
}

[[gnu::hot]] void Stream::publishState() {
  setInOrder(isPublishing, true);
  for (int64_t i = 0; i < model.stateCount; ++i) {
    const abi::Tensor &next = slots()[i].next;
    arguments()[i].data = next.data;
    copyDynamicSizes(model.arguments[i], arguments()[i].shape, next.shape);
    slots()[i].span = {next.data, byteSize(model.arguments[i], next.shape)};
  }
  setInOrder(isPublishing, false);
}

rnnexport_status Stream::getState(rnnexport_tensor *state) {
  if (!checkArray(state, model.stateCount, "state tensors"))
    return failure;
  for (int64_t i = 0; i < model.stateCount; ++i) {
    describe(state[i], model.arguments[i], arguments()[i].shape);
    state[i].data = arguments()[i].data;
    state[i].capacity = slots()[i].span.bytes;
  }
  return RNNEXPORT_OK;
}

rnnexport_status Stream::setState(const rnnexport_tensor *state) {
  if (!checkArray(state, model.stateCount, "state tensors"))
    return failure;
  for (int64_t i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    if (!checkShape("state", port, state[i]) ||
        !checkMemory("state", port, state[i], byteSize(port, state[i].shape)) ||
        !checkPosition("state", port, state[i].data) ||
        !stageState(i, state[i].data, state[i].shape))
      return failure;
  }
  for (int64_t i = 0; i < model.stateCount; ++i)
    commitState(i, state[i].shape);
  publishState();
  return RNNEXPORT_OK;
}

rnnexport_status Stream::copyStateTo(Stream &other) {
  getState(stateViews());
  if (other.setState(stateViews()) == RNNEXPORT_OK)
    return RNNEXPORT_OK;
  fail(other.failure) << other.error();
  return failure;
}

int64_t Stream::savedStateSize() const {
  int64_t bytes = sizeof(SavedHeader);
  for (int64_t i = 0; i < model.stateCount; ++i)
    bytes += shapeBytes(model.arguments[i]) + slots()[i].span.bytes;
  return bytes;
}

rnnexport_status Stream::saveState(void *buffer, size_t capacity) {
  int64_t size = savedStateSize();
  if (!buffer || capacity < uint64_t(size)) {
    fail(RNNEXPORT_INVALID_ARGUMENT)
        << "the buffer has a capacity of " << int64_t(buffer ? capacity : 0)
        << " bytes, expected at least " << size;
    return failure;
  }
  char *payload = static_cast<char *>(buffer) + sizeof(SavedHeader);
  char *cursor = payload;
  for (int64_t i = 0; i < model.stateCount; ++i) {
    copyBytes(cursor, arguments()[i].shape, shapeBytes(model.arguments[i]));
    cursor += shapeBytes(model.arguments[i]);
    copyBytes(cursor, arguments()[i].data, slots()[i].span.bytes);
    cursor += slots()[i].span.bytes;
  }
  auto payloadBytes = uint64_t(cursor - payload);
  SavedHeader header = {kMagic, kVersion, hashLayout(), payloadBytes,
                        hashBytes(payload, payloadBytes)};
  copyBytes(buffer, &header, sizeof(header));
  return RNNEXPORT_OK;
}

/// What is wrong with a saved state as a whole, or null.
static const char *findFault(const char *saved, size_t size) {
  SavedHeader header = {};
  if (saved && size >= sizeof(header))
    copyBytes(&header, saved, sizeof(header));
  if (header.magic != kMagic)
    return "the buffer does not hold a saved state";
  if (header.version != kVersion)
    return "the saved state has a format version that this model cannot read";
  if (header.payloadBytes > size - sizeof(header))
    return "the saved state is cut short";
  if (header.payloadHash !=
      hashBytes(saved + sizeof(header), header.payloadBytes))
    return "the saved state is damaged";
  if (header.layout != hashLayout())
    return "the saved state is from a model with other state tensors";
  return nullptr;
}

rnnexport_status Stream::restoreState(const void *buffer, size_t size) {
  const auto *cursor = static_cast<const char *>(buffer);
  if (const char *fault = findFault(cursor, size)) {
    fail(RNNEXPORT_INVALID_STATE) << fault;
    return failure;
  }
  const char *end = cursor + size;
  cursor += sizeof(SavedHeader);
  getState(stateViews());
  for (int64_t i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    int64_t *shape = stateViews()[i].shape;
    copyBytes(shape, cursor, min<int64_t>(shapeBytes(port), end - cursor));
    if (!checkShape("saved state", port, stateViews()[i]))
      return failure = RNNEXPORT_INVALID_STATE;
    if (byteSize(port, shape) > end - cursor - shapeBytes(port)) {
      refuse("saved state", port) << "is cut short";
      return failure = RNNEXPORT_INVALID_STATE;
    }
    cursor += shapeBytes(port);
    if (!checkPosition("saved state", port, cursor))
      return failure = RNNEXPORT_INVALID_STATE;
    if (!stageState(i, cursor, shape))
      return failure;
    cursor += byteSize(port, shape);
  }
  for (int64_t i = 0; i < model.stateCount; ++i)
    commitState(i, stateViews()[i].shape);
  publishState();
  return RNNEXPORT_OK;
}

} // namespace model_runtime
