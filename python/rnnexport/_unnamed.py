"""What leaves nothing behind, however this process ends."""

from __future__ import annotations

import ctypes
import os
import signal
import weakref
from pathlib import Path
from typing import Self

_MFD_CLOEXEC = 1
_PR_SET_PDEATHSIG = 1


def _memfd_create(name: bytes) -> int:
    """A Python that was built for an old C library, as conda-forge's is, has none in `os`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name, _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class UnnamedFile:
    """A file that is in no folder. Without a descriptor it is a new one, in memory."""

    def __init__(self, descriptor: int | None = None) -> None:
        self.descriptor = _memfd_create(b"rnnexport-model") if descriptor is None else descriptor
        self._close = weakref.finalize(self, os.close, self.descriptor)
        self._close.atexit = False

    @property
    def path(self) -> Path:
        """It also leads there in a child process that is passed the descriptor."""
        return Path(f"/proc/self/fd/{self.descriptor}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()


def end_with_parent(parent: int) -> None:
    """Has the kernel end this child process when the thread that started it ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)
