"""Makes an engine's calls in a forked process.

Whatever they change is then a copy, and one that crashes or never ends costs only that process.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

from rnnexport._errors import Error
from rnnexport._unnamed import end_with_parent
from rnnexport._verify.engines import Engine, gist

Result = TypeVar("Result")

# A job that sleeps or waits uses no processor time, so the clock bounds it too.
_CLOCK_FACTOR, _CLOCK_MARGIN = 4, 30.0


class Stopped(Exception):
    """The process crashed, or ran out of time."""

    def __init__(self, reason: str, *, is_timeout: bool) -> None:
        super().__init__(reason)
        self.is_timeout = is_timeout


class Worker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.seconds = 0.0
        """The processor time that the last job took."""
        self._child: tuple[int, Connection] | None = None

    def run(self, seconds: float, job: Callable[..., Result], *args: Any) -> Result:
        """Gives `job(engine, *args)`, which may use that much processor time."""
        if self._child is None:
            self._child = self._fork()
        connection = self._child[1]
        try:
            connection.send((seconds, job, args))
            is_late = not connection.poll(_CLOCK_FACTOR * seconds + _CLOCK_MARGIN)
            if not is_late:
                result, error, self.seconds = connection.recv()
                if error is not None:
                    raise error
                return result  # type: ignore[no-any-return]
        except (EOFError, OSError):
            is_late = False
        number = self.close(wait=not is_late)
        if is_late or number == signal.SIGPROF:
            raise Stopped(f"it does not end within {seconds:.0f} s", is_timeout=True)
        cause = f" ({signal.strsignal(number)})" if number else ""
        raise Stopped(f"it ends its process{cause}", is_timeout=False)

    def close(self, *, wait: bool = False) -> int:
        """Ends the process, and gives the signal that did, if any. The next job starts afresh."""
        if self._child is None:
            return 0
        (pid, connection), self._child = self._child, None
        connection.close()
        # A program that ignores SIGCHLD has no children to wait for.
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            if not wait:
                os.kill(pid, signal.SIGKILL)
            return max(-os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 0)
        return 0

    def _fork(self) -> tuple[int, Connection]:
        (near, far), parent = Pipe(), os.getpid()
        try:
            # Python warns of any fork beside other threads.
            with self.engine.forking(), warnings.catch_warnings(action="ignore"):
                pid = os.fork()
        except OSError as error:
            advice = "cannot start a process to compare in, which verify=False does without"
            raise Error(f"{advice}: {error.strerror}") from error
        if pid == 0:
            near.close()
            _serve(self.engine, far, parent)
        far.close()
        return pid, near


def _serve(engine: Engine, connection: Connection, parent: int) -> NoReturn:
    try:
        end_with_parent(parent)
        _isolate()
        is_prepared = False
        while True:
            seconds, job, args = connection.recv()
            result, error, start = None, None, 0.0
            try:
                if not is_prepared:
                    engine.prepare(is_forked=True)
                    is_prepared = True
                start = time.process_time()
                signal.setitimer(signal.ITIMER_PROF, seconds)
                result = job(engine, *args)
            except Exception as failure:
                error = failure if isinstance(failure, Error) else Error(gist(failure))
            signal.setitimer(signal.ITIMER_PROF, 0)
            connection.send((result, error, time.process_time() - start))
    finally:
        os._exit(0)


def _isolate() -> None:
    """Keeps the model's prints, and the user's handlers and tracers, out of the process."""
    # The parent's garbage is the parent's to finalize.
    gc.freeze()
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.settrace(None)
    sys.setprofile(None)
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if number == signal.SIGPROF or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    sink = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(sink, descriptor)
    # The old streams stay alive, since closing one would write the parent's buffered text again.
    _REPLACED.extend((sys.stdout, sys.stderr))
    sys.stdout = sys.stderr = os.fdopen(sink, "w", errors="replace")
    warnings.simplefilter("ignore")


_REPLACED: list[object] = []
