// A sampling thread would wait for a core, and so miss short ops or favour the
// places where this one sleeps. A signal arrives on time.

#include "Sampler.h"

#include <csignal>
#include <cstdint>
#include <ctime>
#include <random>
#include <sys/syscall.h>
#include <unistd.h>

namespace rnnexport::python {

namespace {
struct Sampler {
  const volatile uint64_t *current;
  int64_t *tallies;
  size_t sites;
  timer_t timer;
  std::minstd_rand random;

  /// An even beat could fall on the same op of each step.
  void arm() {
    itimerspec once{};
    once.it_value.tv_nsec = 100'000 + static_cast<long>(random() % 200'000);
    timer_settime(timer, 0, &once, nullptr);
  }
};
} // namespace

static void takeSample(int, siginfo_t *info, void *) {
  if (info->si_code != SI_TIMER)
    return;
  int before = errno;
  auto *sampler = static_cast<Sampler *>(info->si_value.sival_ptr);
  if (uint64_t site = *sampler->current; site < sampler->sites)
    ++sampler->tallies[site];
  sampler->arm();
  errno = before;
}

/// Handles a signal that nobody else does or blocks, and returns it, or zero.
static int takeFreeSignal() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int number = SIGRTMAX; number >= SIGRTMIN; --number) {
    struct sigaction action{};
    if (sigismember(&blocked, number) != 0 ||
        sigaction(number, nullptr, &action) != 0 ||
        action.sa_handler != SIG_DFL)
      continue;
    action.sa_sigaction = takeSample;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    if (sigaction(number, &action, nullptr) == 0)
      return number;
  }
  errno = EBUSY;
  return 0;
}

static PyObject *runSampled(Sampler &sampler, PyObject *work) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = takeFreeSignal();
  event.sigev_value.sival_ptr = &sampler;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  if (event.sigev_signo == 0)
    return PyErr_SetFromErrno(PyExc_OSError);
  PyObject *result = nullptr;
  if (timer_create(CLOCK_MONOTONIC, &event, &sampler.timer) == 0) {
    sampler.arm();
    result = PyObject_CallNoArgs(work);
    timer_delete(sampler.timer);
  } else {
    PyErr_SetFromErrno(PyExc_OSError);
  }
  // Ignoring a signal discards one that is pending.
  signal(event.sigev_signo, SIG_IGN);
  signal(event.sigev_signo, SIG_DFL);
  return result;
}

PyObject *sample(PyObject *, PyObject *args) {
  unsigned long long address = 0;
  Py_buffer tallies;
  PyObject *work = nullptr;
  if (!PyArg_ParseTuple(args, "Kw*O", &address, &tallies, &work))
    return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Sampler sampler{reinterpret_cast<const volatile uint64_t *>(address),
                  static_cast<int64_t *>(tallies.buf),
                  tallies.len / sizeof(int64_t),
                  {},
                  std::minstd_rand(static_cast<uint32_t>(address))};
  PyObject *result = runSampled(sampler, work);
  PyBuffer_Release(&tallies);
  return result;
}

} // namespace rnnexport::python
