"""Shows on a terminal what is taking time."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections.abc import Iterator

_ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def stage(description: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    # A line that wraps could not be erased.
    line = f"{description} ..."[: shutil.get_terminal_size().columns - 1]
    print(line, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
