// What a stream is on every target: the model's state, and the checks of a
// call.
//
// The compiler inlines the `hot` functions into each method's `run`, where the
// descriptor's constants fold. What they seldom need is kept out of line.

#ifndef RNNEXPORT_RUNTIME_CORE_STREAM_H
#define RNNEXPORT_RUNTIME_CORE_STREAM_H

#include "core/Marks.h"
#include "core/Memory.h"
#include "core/Message.h"
#include "core/Shapes.h"
#include "platform/Processor.h"

namespace model_runtime {

inline constexpr const abi::Descriptor &model = rnnexport_model_descriptor;

using abi::Method;

inline Size portCount() { return model.argumentCount + model.resultCount; }

inline const Method &methodWithResult(Size index) {
  return model.methods[model.results[index].method];
}

/// Counts the arguments, and then the results.
inline const abi::Port &portOf(Size slot) {
  return slot < model.argumentCount ? model.arguments[slot]
                                    : model.results[slot - model.argumentCount];
}

/// Whether `method.oneFrame` can take a chunk that starts at `position`.
bool isOneFrame(const Method &method, const rnnexport_tensor *inputs,
                int64_t position);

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
  Size bytes;

  bool overlaps(const Span &other) const {
    // One comparison, which is seldom true, tests both ends.
    uintptr_t reach = uintptr_t(data) + bytes - 1 - uintptr_t(other.data);
    if (__builtin_expect(reach >= uintptr_t(bytes + other.bytes - 1), true))
      return false;
    return bytes > 0 && other.bytes > 0;
  }
};

/// What a stream keeps for each argument and each result.
struct Slot {
  /// Where the tensor lies in the current call.
  Span span;
  /// For an argument, its state or its staged update. For an output, the value
  /// that the stream holds for the caller.
  DoubleBuffer<Buffer> storage;
};
static_assert(sizeof(Slot) == abi::kSlotWords * sizeof(Size));

/// What it keeps for each argument as well, if any is patched.
struct Patch {
  /// The lines that a call has written.
  Marks marks;
  /// Whether the pending buffer equals the state outside those lines.
  bool isTwinAlike;
};
static_assert(sizeof(Patch) == abi::kPatchWords * sizeof(Size));

inline Size patchCount() { return model.hasPatches ? model.argumentCount : 0; }

/// Memory that a caller gives for a stream, or none.
struct Room {
  void *memory;
  size_t bytes;
};

using StopCheck = int32_t (*)(void *data, int32_t isLast);

/// Zeroed storage is a valid empty object of each class derived from this one.
class Stream {
public:
  /// False if there is no memory for that many.
  bool setThreads(Size limit) {
    threads = limit;
    return true;
  }
  void reset();
  rnnexport_status seed(uint64_t key);
  rnnexport_status getState(rnnexport_tensor *state);
  rnnexport_status setState(const rnnexport_tensor *state);
  rnnexport_status copyStateTo(Stream &other);
  Size savedStateSize() const;
  rnnexport_status saveState(void *buffer, size_t capacity);
  rnnexport_status restoreState(const void *buffer, size_t size);

  /// The number in the state tensor `index`, which `isPosition`.
  int64_t position(Size index) const {
    return *static_cast<const int64_t *>(arguments()[index].data);
  }

  size_t memoryPeak() const {
    return region.hasRange() ? region.highWater() - uintptr_t(block()) : 0;
  }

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

  Size threads;
  StopCheck stopCheck;
  void *stopData;
  /// Whether a function is at work on the memory. If another finds it set, a
  /// fork has left the first one's thread behind.
  bool isInUse;

protected:
  /// Makes one block of the tables, an object of `ownBytes`, an arena and the
  /// ports' rooms. What is left of `room` becomes the stream's region. Null if
  /// there is no memory.
  static Stream *create(Room room, Size ownBytes, Size arenaBytes = 0);
  void destroy();

  abi::Context *context() { return reinterpret_cast<abi::Context *>(this); }
  Message &refuse(const char *kind, const abi::Port &port);
  [[gnu::cold, gnu::noinline]] void *outOfMemory(Size bytes);

  bool checkArray(const rnnexport_tensor *array, Size count, const char *what);
  bool checkShape(const char *kind, const abi::Port &port,
                  const rnnexport_tensor &tensor);
  bool checkMemory(const char *kind, const abi::Port &port,
                   const rnnexport_tensor &tensor, Size bytes);
  bool checkApart(const Method &method, const char *kind, const abi::Port &port,
                  Size slot);
  bool checkUpdates(const Method &method);
  bool checkPosition(const char *kind, const abi::Port &port, const void *data);

  bool bindShapes(const Method &method, const rnnexport_tensor *inputs);
  bool bindData(const Method &method, const rnnexport_tensor *inputs,
                bool allowNull);
  /// The caller's memory for result `index`, if it gave any that is of use.
  const rnnexport_tensor *callerBuffer(const Method &method, Size index,
                                       Size bytes) const;
  bool bindOutput(const Method &method, Size index,
                  const rnnexport_tensor &output, Size bytes);
  void describeOutputs(const Method &method, rnnexport_tensor *outputs) const;

  // Chunks.cpp. Each leaves a method that takes no chunks as it is.
  /// Adds the steps with which a trial needs the most memory to the bound
  /// inputs. `releaseInputs` must follow, even if this fails.
  bool lengthenInputs(const Method &method);
  void releaseInputs(const Method &method);
  /// After such a trial, gives the outputs of the method and of those that
  /// attend it the largest shapes that they can have at any position.
  void widenOutputs(const Method &method, const rnnexport_tensor *inputs);
  /// Whether `visit` is true of each output of those that attend the method.
  template <typename Visit>
  static bool allAttendantOutputs(const Method &method, Visit visit) {
    const Size attendants[] = {method.flush, method.oneFrame};
    for (Size number : attendants)
      for (Size i = 0; number != abi::kNone && i < method.outputCount(); ++i)
        if (!visit(model.methods[number].firstOutput + i))
          return false;
    return true;
  }

  /// The position in `slots` of the storage for result `index`.
  static Size storageFor(Size index) {
    Size target = model.results[index].partner;
    return target != abi::kNoPartner ? target : model.argumentCount + index;
  }

  void forgetTwin(Size index) {
    if (model.hasPatches)
      patches()[index].isTwinAlike = false;
  }
  bool stageState(Size index, const void *data, Size bytes);
  template <typename Number>
  [[gnu::hot]] void commitState(Size index, const Number *shape) {
    slots()[index].storage.commit();
    nextState()[index].data = slots()[index].storage.current.data();
    copyDynamicSizes(model.arguments[index], nextState()[index].shape, shape);
  }
  /// Makes the committed values the state, all at once.
  void publishState();

  /// Asks the stop check, and records a failure if it says so.
  bool wantsToStop(bool isLast);

  // The tables lie just before the object, and so at constant offsets from it.
  static Size tableBytes() {
    return abi::kLayout.tableBytes(portCount(), model.stateCount, patchCount());
  }
  char *block() const {
    return reinterpret_cast<char *>(const_cast<Stream *>(this)) - tableBytes();
  }
  /// The first `stateCount` arguments are the state, also between calls.
  abi::Tensor *arguments() const {
    return reinterpret_cast<abi::Tensor *>(block());
  }
  abi::Tensor *results() const { return arguments() + model.argumentCount; }
  /// The arguments' slots, followed by `resultSlots`.
  Slot *slots() const {
    return reinterpret_cast<Slot *>(arguments() + portCount());
  }
  Slot *resultSlots() const { return slots() + model.argumentCount; }
  /// Each state tensor's value from the next `publishState` on.
  abi::Tensor *nextState() const {
    return abi::kLayout.nextWords == 0
               ? arguments()
               : reinterpret_cast<abi::Tensor *>(slots() + portCount());
  }
  Patch *patches() const {
    return reinterpret_cast<Patch *>(
        reinterpret_cast<Size *>(slots() + portCount()) +
        model.stateCount * abi::kLayout.nextWords);
  }

  /// The size of the block that `create` made.
  Size blockBytes;
  Region region;

  /// The current call's outputs; null while reserving.
  rnnexport_tensor *callerOutputs;
  /// Null unless generated code is running.
  platform::FloatingPointMode *mode;
  bool isPublishing;

  rnnexport_status failure;
  Message message;

private:
  // Each records why a check has failed.
  [[gnu::cold, gnu::noinline]] void refuseArray(const char *what);
  [[gnu::cold, gnu::noinline]] void refuseType(const char *kind,
                                               const abi::Port &port,
                                               const rnnexport_tensor &tensor);
  [[gnu::cold, gnu::noinline]] void refuseSize(const char *kind,
                                               const abi::Port &port,
                                               const rnnexport_tensor &tensor,
                                               Size axis);
  [[gnu::cold, gnu::noinline]] void refuseShape(const char *kind,
                                                const abi::Port &port,
                                                const rnnexport_tensor &tensor);
  [[gnu::cold, gnu::noinline]] void refuseMemory(const char *kind,
                                                 const abi::Port &port,
                                                 const rnnexport_tensor &tensor,
                                                 Size bytes);
  [[gnu::cold, gnu::noinline]] void
  refuseOverlap(const char *kind, const abi::Port &port, Size other);
  [[gnu::cold, gnu::noinline]] void refuseUpdate(Size index,
                                                 const Size *expected);
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_STREAM_H
