// Runs Python's signal handlers in the middle of a call. Python tells of a
// signal only to a thread that has the GIL, so a long call takes it now and
// then.

#ifndef RNNEXPORT_PYTHON_NATIVE_WATCH_H
#define RNNEXPORT_PYTHON_NATIVE_WATCH_H

#include "Turn.h"

#include <chrono>

namespace rnnexport::python {

/// Lets go of the GIL while it lives. `check` is the library's stop check.
class Watch {
public:
  /// `restarts` counts how often handlers have made this call begin again. With
  /// `commitsWithGil`, no fork can come between the changes that end the call.
  Watch(Turn &turn, int restarts, bool commitsWithGil)
      : turn(turn), restarts(restarts), commitsWithGil(commitsWithGil),
        thread(PyEval_SaveThread()) {}
  ~Watch() {
    if (thread)
      takeGil(thread);
  }

  static int32_t check(void *watch, int32_t isLast);

private:
  using Clock = std::chrono::steady_clock;

  bool mayGoOn();
  bool mayCommit();
  bool runHandlers() { return turn.pauseForSignals() && !turn.isReplaced(); }

  Turn &turn;
  int restarts;
  bool commitsWithGil;
  /// Null while this thread has the GIL.
  PyThreadState *thread;
  /// When to look for signals next. A short call never sets it.
  Clock::time_point due;
};

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_WATCH_H
