#include "Turn.h"

#include <unistd.h>

namespace rnnexport::python {

/// A signal that goes to another thread does not end a wait.
constexpr PY_TIMEOUT_T kLongestWaitMicroseconds = 50'000;

/// The turns of all streams. Each change is one store, so that a fork without
/// the GIL finds a whole list too.
static Turn *newest = nullptr;

void takeGil(PyThreadState *thread) {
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

Turn::Turn(SharedStream &stream) : stream(stream), older(newest) {
  std::atomic_signal_fence(std::memory_order_release);
  newest = this;
}

const Turn *Turn::holder() const {
  for (const Turn *turn = newest; turn; turn = turn->older)
    if (&turn->stream == &stream && turn->stage == Stage::Holding)
      return turn;
  return nullptr;
}

bool Turn::mustWait() const {
  const Turn *ahead = holder();
  return ahead && ahead->thread != thread;
}

bool Turn::take() {
  while (mustWait()) {
    if (!Py_IsInitialized()) {
      dropOtherThreads();
      break;
    }
    if (!(bell = PyThread_allocate_lock())) {
      PyErr_NoMemory();
      return false;
    }
    PyThread_acquire_lock(bell, NOWAIT_LOCK);
    stage = Stage::Waiting;
    PyThreadState *state = PyEval_SaveThread();
    PyThread_acquire_lock_timed(bell, kLongestWaitMicroseconds,
                                /*intr_flag=*/1);
    takeGil(state);
    PyThread_free_lock(bell);
    if (stage == Stage::Holding)
      break;
    stage = Stage::Away;
    if (PyErr_CheckSignals() < 0 || !checkNotInterrupted())
      return false;
  }
  stage = Stage::Holding;
  return true;
}

bool Turn::pauseForSignals() {
  // Others see this only if a handler runs, and lets go of the GIL. It may be
  // waiting for one of them.
  stage = Stage::Away;
  if (PyErr_CheckSignals() == 0)
    return take();
  if (!mustWait())
    stage = Stage::Holding;
  return false;
}

void Turn::leave() {
  if (stage == Stage::Left)
    return;
  stage = Stage::Left;
  Turn *oldestWaiting = nullptr;
  for (Turn **link = &newest; *link;) {
    Turn *turn = *link;
    if (turn == this) {
      *link = older;
      continue;
    }
    if (&turn->stream == &stream && turn->stage == Stage::Waiting)
      oldestWaiting = turn;
    link = &turn->older;
  }
  if (oldestWaiting && !holder()) {
    oldestWaiting->stage = Stage::Holding;
    PyThread_release_lock(oldestWaiting->bell);
  }
  if (handle && isReplaced() && !isInUseByAnother(handle))
    stream.destroy(handle);
}

bool Turn::isInUseByAnother(const MODELNAME_stream *used) const {
  for (const Turn *turn = newest; turn; turn = turn->older)
    if (turn != this && turn->handle == used)
      return true;
  return false;
}

bool Turn::checkNotInterrupted() const {
  if (interrupted)
    PyErr_SetString(PyExc_InterruptedError, "the call was interrupted");
  return !interrupted;
}

bool Turn::interrupt(const SharedStream &stream) {
  bool found = false;
  for (Turn *turn = newest; turn; turn = turn->older)
    if (&turn->stream == &stream)
      turn->interrupted = found = true;
  return found;
}

void Turn::dropOtherThreads() {
  for (Turn **link = &newest; *link;) {
    Turn *turn = *link;
    if (turn->thread == pthread_self()) {
      link = &turn->older;
      continue;
    }
    turn->stream.isAbandoned |= !turn->isReplaced();
    *link = turn->older;
  }
}

} // namespace rnnexport::python
