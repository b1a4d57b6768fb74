// What a stream is on every target: the model's state, and the checks of a
// call.

#ifndef RNNEXPORT_RUNTIME_CORE_STREAM_H
#define RNNEXPORT_RUNTIME_CORE_STREAM_H

#include "core/Memory.h"
#include "core/Message.h"
#include "platform/Processor.h"
#include "rnnexport/Runtime/ModelDescriptor.h"

namespace model_runtime {

inline constexpr const abi::Descriptor &model = rnnexport_model_descriptor;

inline int64_t inputCount() { return model.argumentCount - model.stateCount; }
inline int64_t outputCount() { return model.resultCount - model.updateCount; }

/// The size of a tensor of the port's type and rank, or -1 if it has none.
int64_t byteSize(const abi::Port &port, const int64_t *shape);

/// Fills in `tensor` but for its data and capacity.
void describe(rnnexport_tensor &tensor, const abi::Port &port,
              const int64_t *shape);

/// A value that is replaced all at once. The new one is written to `pending`,
/// and the two change places when the call can no longer fail.
template <typename Memory>
struct DoubleBuffer {
  Memory current;
  Memory pending;

  void commit() {
    Memory old = current;
    current = pending;
    pending = old;
  }
};

/// Sets a flag after all earlier stores and before all later ones, as a child
/// that another thread forks would find them.
template <typename Flag>
void setInOrder(Flag &flag, Flag value) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  flag = value;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/// The memory that a tensor covers.
struct Span {
  const void *data;
  int64_t bytes;

  bool overlaps(const Span &other) const {
    auto start = uintptr_t(data), otherStart = uintptr_t(other.data);
    return bytes > 0 && other.bytes > 0 && start < otherStart + other.bytes &&
           otherStart < start + bytes;
  }
};

/// What a stream keeps for each argument and each result.
struct Slot {
  /// Where the tensor lies in the current call.
  Span span;
  /// For an argument, its state or its staged update. For an output, the value
  /// that the stream holds for the caller.
  DoubleBuffer<Buffer> storage;
  /// For a state tensor, its value from the next `publishState` on.
  abi::Tensor next;
};

using StopCheck = int32_t (*)(void *data, int32_t isLast);

/// Zeroed storage is a valid empty object of each class derived from this one.
class Stream {
public:
  void reset();
  rnnexport_status getState(rnnexport_tensor *state);
  rnnexport_status setState(const rnnexport_tensor *state);
  rnnexport_status copyStateTo(Stream &other);
  int64_t savedStateSize() const;
  rnnexport_status saveState(void *buffer, size_t capacity);
  rnnexport_status restoreState(const void *buffer, size_t size);

  /// Starts a new message and records the status that goes with it.
  Message &fail(rnnexport_status why) {
    failure = why;
    return message.clear();
  }
  rnnexport_status lastFailure() const { return failure; }
  const char *error() const { return message.text(); }

  /// Ends a change of the state that a fork has cut short.
  void completeState() {
    if (isPublishing)
      publishState();
  }
  /// Leaks all memory, which a fork may have caught in any condition. The state
  /// stays where it is.
  void forgetMemory();

  int64_t threads;
  StopCheck stopCheck;
  void *stopData;
  /// Whether a function is at work on the memory. If another finds it set, a
  /// fork has left the first one's thread behind.
  bool isInUse;

protected:
  /// Makes an object of `ownBytes`, or returns null if there is no memory.
  static Stream *create(size_t ownBytes);
  void destroy();

  abi::Context *context() { return reinterpret_cast<abi::Context *>(this); }
  Message &refuse(const char *kind, const abi::Port &port);
  void *outOfMemory(int64_t bytes);

  bool checkArray(const rnnexport_tensor *array, int64_t count,
                  const char *what);
  bool checkShape(const char *kind, const abi::Port &port,
                  const rnnexport_tensor &tensor);
  bool checkMemory(const char *kind, const abi::Port &port,
                   const rnnexport_tensor &tensor, int64_t bytes);
  bool checkApart(const char *kind, const abi::Port &port, const Slot &slot);
  bool checkUpdates();

  bool bindShapes(const rnnexport_tensor *inputs);
  bool bindData(const rnnexport_tensor *inputs, bool allowNull);
  /// The caller's memory for result `index`, if it gave any that is of use.
  const rnnexport_tensor *callerBuffer(int64_t index, int64_t bytes) const;
  bool bindOutput(int64_t index, const rnnexport_tensor &output, int64_t bytes);
  void describeOutputs(rnnexport_tensor *outputs) const;

  /// The position in `slots` of the storage for result `index`.
  static int64_t storageFor(int64_t index) {
    return index < model.updateCount ? model.results[index].partner
                                     : model.argumentCount + index;
  }

  bool stageState(int64_t index, const void *data, const int64_t *shape);
  void commitState(int64_t index, const int64_t *shape);
  /// Makes the committed values the state, all at once.
  void publishState();

  /// Asks the stop check, and records a failure if it says so.
  bool wantsToStop(bool isLast);

  /// The first `stateCount` arguments are the state, also between calls.
  abi::Tensor *arguments;
  abi::Tensor *results;
  /// The arguments' slots, followed by `resultSlots`.
  Slot *slots;
  Slot *resultSlots;
  /// Room to describe a whole state.
  rnnexport_tensor *stateViews;
  /// The current call's outputs; null while reserving.
  rnnexport_tensor *callerOutputs;
  /// Null unless generated code is running.
  platform::FloatingPointMode *mode;
  bool isPublishing;

  rnnexport_status failure;
  Message message;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_STREAM_H
