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

static uint64_t hashBytes(const char *bytes, size_t count) {
  Hash hash;
  for (size_t i = 0; i < count; ++i)
    hash.add(bytes[i]);
  return hash.value;
}

static uint64_t hashLayout() {
  Hash hash;
  for (Size i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    for (const char *letter = port.name; *letter; ++letter)
      hash.add(*letter);
    hash.add(uint8_t(port.dtype));
    hash.add(uint8_t(port.rank));
  }
  return hash.value;
}

static Size shapeBytes(const Port &port) {
  return port.rank * Size(sizeof(int64_t));
}

void Stream::reset() {
  // Generated code never writes to an argument, so the constant itself serves.
  for (Size i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    abi::Tensor &next = nextState()[i];
    next.data = const_cast<void *>(port.initial);
    copyBytes(next.shape, port.initialShape, sizeof(next.shape));
    forgetTwin(i);
  }
  publishState();
}

rnnexport_status Stream::seed(uint64_t key) {
  if (model.generator == abi::kNoGenerator)
    return RNNEXPORT_OK;
  uint64_t keyAndCounter[] = {key, 0};
  const Size *shape = model.arguments[model.generator].shape;
  if (!stageState(model.generator, keyAndCounter, sizeof(keyAndCounter)))
    return failure;
  commitState(model.generator, shape);
  publishState();
  return RNNEXPORT_OK;
}

bool Stream::stageState(Size index, const void *data, Size bytes) {
  forgetTwin(index);
  void *memory = slots()[index].storage.pending.ensure(region, bytes);
  if (!memory)
    return outOfMemory(bytes);
  copyBytes(memory, data, bytes);
  return true;
}

[[gnu::hot]] void Stream::publishState() {
  setInOrder(isPublishing, true);
  for (Size i = 0; i < model.stateCount; ++i) {
    const abi::Tensor &next = nextState()[i];
    arguments()[i].data = next.data;
    copyDynamicSizes(model.arguments[i], arguments()[i].shape, next.shape);
    slots()[i].span = {next.data, byteSize(model.arguments[i], next.shape)};
  }
  setInOrder(isPublishing, false);
}

rnnexport_status Stream::getState(rnnexport_tensor *state) {
  if (!checkArray(state, model.stateCount, "state tensors"))
    return failure;
  for (Size i = 0; i < model.stateCount; ++i) {
    describe(state[i], model.arguments[i], arguments()[i].shape);
    state[i].data = arguments()[i].data;
    state[i].capacity = slots()[i].span.bytes;
  }
  return RNNEXPORT_OK;
}

rnnexport_status Stream::setState(const rnnexport_tensor *state) {
  if (!checkArray(state, model.stateCount, "state tensors"))
    return failure;
  for (Size i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    if (!checkShape("state", port, state[i]))
      return failure;
    Size bytes = byteSize(port, state[i].shape);
    if (!checkMemory("state", port, state[i], bytes) ||
        !checkPosition("state", port, state[i].data) ||
        !stageState(i, state[i].data, bytes))
      return failure;
  }
  for (Size i = 0; i < model.stateCount; ++i)
    commitState(i, state[i].shape);
  publishState();
  return RNNEXPORT_OK;
}

rnnexport_status Stream::copyStateTo(Stream &other) {
  for (Size i = 0; i < model.stateCount; ++i) {
    if (!other.stageState(i, arguments()[i].data, slots()[i].span.bytes)) {
      fail(other.failure) << other.error();
      return failure;
    }
  }
  for (Size i = 0; i < model.stateCount; ++i)
    other.commitState(i, arguments()[i].shape);
  other.publishState();
  return RNNEXPORT_OK;
}

Size Stream::savedStateSize() const {
  Size bytes = sizeof(SavedHeader);
  for (Size i = 0; i < model.stateCount; ++i)
    bytes += shapeBytes(model.arguments[i]) + slots()[i].span.bytes;
  return bytes;
}

rnnexport_status Stream::saveState(void *buffer, size_t capacity) {
  Size size = savedStateSize();
  if (!buffer || capacity < size_t(size)) {
    fail(RNNEXPORT_INVALID_ARGUMENT)
        << "the buffer has a capacity of " << int64_t(buffer ? capacity : 0)
        << " bytes, expected at least " << size;
    return failure;
  }
  char *payload = static_cast<char *>(buffer) + sizeof(SavedHeader);
  char *cursor = payload;
  for (Size i = 0; i < model.stateCount; ++i) {
    rnnexport_tensor tensor;
    describe(tensor, model.arguments[i], arguments()[i].shape);
    copyBytes(cursor, tensor.shape, shapeBytes(model.arguments[i]));
    cursor += shapeBytes(model.arguments[i]);
    copyBytes(cursor, arguments()[i].data, slots()[i].span.bytes);
    cursor += slots()[i].span.bytes;
  }
  auto payloadBytes = size_t(cursor - payload);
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
      hashBytes(saved + sizeof(header), size_t(header.payloadBytes)))
    return "the saved state is damaged";
  if (header.layout != hashLayout())
    return "the saved state is from a model with other state tensors";
  return nullptr;
}

rnnexport_status Stream::restoreState(const void *buffer, size_t size) {
  const auto *saved = static_cast<const char *>(buffer);
  if (const char *fault = findFault(saved, size)) {
    fail(RNNEXPORT_INVALID_STATE) << fault;
    return failure;
  }
  const char *end = saved + size, *cursor = saved + sizeof(SavedHeader);
  rnnexport_tensor tensor;
  auto readShape = [&](const Port &port) {
    describe(tensor, port, port.initialShape);
    copyBytes(tensor.shape, cursor, min<Size>(shapeBytes(port), end - cursor));
  };
  for (Size i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    readShape(port);
    if (!checkShape("saved state", port, tensor))
      return failure = RNNEXPORT_INVALID_STATE;
    Size bytes = byteSize(port, tensor.shape);
    if (bytes > end - cursor - shapeBytes(port)) {
      refuse("saved state", port) << "is cut short";
      return failure = RNNEXPORT_INVALID_STATE;
    }
    cursor += shapeBytes(port);
    if (!checkPosition("saved state", port, cursor))
      return failure = RNNEXPORT_INVALID_STATE;
    if (!stageState(i, cursor, bytes))
      return failure;
    cursor += bytes;
  }
  cursor = saved + sizeof(SavedHeader);
  for (Size i = 0; i < model.stateCount; ++i) {
    const Port &port = model.arguments[i];
    readShape(port);
    commitState(i, tensor.shape);
    cursor += shapeBytes(port) + byteSize(port, tensor.shape);
  }
  publishState();
  return RNNEXPORT_OK;
}

} // namespace model_runtime
