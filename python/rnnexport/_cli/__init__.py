"""The `rnnexport` command."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Sequence

from rnnexport._cli import parser
from rnnexport._cli.inputs import UsageError
from rnnexport._errors import Error

_FAILURE, _WRONG_USAGE, _SIGNALLED = 1, 2, 128


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser.parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            succeeded = options.command(options)
        sys.stdout.flush()
    except (Error, MemoryError) as error:
        print(f"rnnexport: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return _WRONG_USAGE if isinstance(error, UsageError) else _FAILURE
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print(f"rnnexport: error: {error}", file=sys.stderr)
        # Python flushes once more at exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILURE
    return 0 if succeeded else _FAILURE


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"rnnexport: warning: {message}", file=sys.stderr)
