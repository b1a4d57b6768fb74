#include "Turn.h"

namespace rnnexport::python {

/// A signal that goes to another thread does not end a wait.
constexpr PY_TIMEOUT_T kLongestWaitMicroseconds = 50'000;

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

bool Turn::wait() {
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
  return true;
}

void Turn::handOver() {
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
}

bool Turn::findOtherUser(const MODELNAME_stream *used) const {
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
