// How threads and signal handlers share one stream. The GIL guards all of it.

#ifndef RNNEXPORT_PYTHON_NATIVE_TURN_H
#define RNNEXPORT_PYTHON_NATIVE_TURN_H

#include "Objects.h"
#include "rnnexport/Runtime/CInterface.h"

#include <atomic>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace rnnexport::python {

struct SharedStream {
  /// A clone takes its place if it is needed while a call on it is paused.
  MODELNAME_stream *handle = nullptr;
  decltype(&MODELNAME_destroy) destroy = nullptr;
  /// Whether a thread that is gone was using `handle`.
  bool isAbandoned = false;
};

/// One use of a stream, from its wait to its end. Threads go in the order that
/// they came, and a thread never waits for itself.
class Turn {
public:
  explicit Turn(SharedStream &stream) : stream(stream), older(newest) {
    std::atomic_signal_fence(std::memory_order_release);
    newest = this;
  }
  ~Turn() { leave(); }
  Turn(const Turn &) = delete;
  Turn &operator=(const Turn &) = delete;

  /// Waits for the stream. Raises if a signal handler does, or on `interrupt`.
  bool take() {
    if (!isAlone() && !wait())
      return false;
    stage = Stage::Holding;
    return true;
  }

  /// Runs the pending signal handlers, during which others can take turns.
  bool pauseForSignals() {
    // Others see this only if a handler runs, and lets go of the GIL. It may be
    // waiting for one of them.
    stage = Stage::Away;
    if (PyErr_CheckSignals() == 0)
      return take();
    if (!mustWait())
      stage = Stage::Holding;
    return false;
  }

  /// Destroys `handle` too, if it has been replaced and has no other user.
  void leave() {
    if (std::exchange(stage, Stage::Left) == Stage::Left)
      return;
    if (isAlone())
      newest = nullptr;
    else
      handOver();
    if (handle && isReplaced() && !isInUseByAnother(handle))
      stream.destroy(handle);
  }

  /// Whether another turn has begun work on that handle, and not yet ended.
  bool isInUseByAnother(const MODELNAME_stream *used) const {
    return !isAlone() && findOtherUser(used);
  }
  bool isReplaced() const { return handle != stream.handle; }
  bool isInterrupted() const { return interrupted; }
  /// Raises if `isInterrupted`.
  bool checkNotInterrupted() const;

  /// Asks the stream's turns to end, and tells whether there were any.
  static bool interrupt(const SharedStream &stream);
  /// For a forked child, or a Python that is exiting.
  static void dropOtherThreads();

  /// The handle that this turn works on.
  MODELNAME_stream *handle = nullptr;

private:
  enum class Stage { Away, Waiting, Holding, Left };

  bool isAlone() const { return newest == this && !older; }
  bool findOtherUser(const MODELNAME_stream *used) const;
  const Turn *holder() const;
  bool mustWait() const;
  bool wait();
  void handOver();

  /// The turns of all streams. Each change is one store, so that a fork without
  /// the GIL finds a whole list too.
  static inline Turn *newest = nullptr;

  SharedStream &stream;
  pthread_t thread = pthread_self();
  Stage stage = Stage::Away;
  /// Released to wake a turn that is waiting.
  PyThread_type_lock bell = nullptr;
  std::atomic<bool> interrupted = false;
  Turn *older;
};

/// As `PyEval_RestoreThread`.
inline void takeGil(PyThreadState *thread) {
  // Before 3.14, a Python that is exiting unwinds a daemon thread from here.
  // Our destructors would then run without the GIL.
  struct HangIfUnwound {
    bool hasReturned = false;
    ~HangIfUnwound() {
      while (!hasReturned)
        pause();
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.hasReturned = true;
}

template <typename Function, typename... Arguments>
auto withoutGil(Function function, Arguments... arguments) {
  PyThreadState *thread = PyEval_SaveThread();
  auto status = function(arguments...);
  takeGil(thread);
  return status;
}

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_TURN_H
