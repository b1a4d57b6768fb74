"""Puts the native tools, which lie inside the package, on the user's path."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn

from rnnexport._errors import Error
from rnnexport._tools import Tool, find_tool


def compile_tool() -> NoReturn:
    _become("rnnexport-compile")


def opt_tool() -> NoReturn:
    _become("rnnexport-opt")


def _become(tool: Tool) -> NoReturn:
    # The tool would inherit Python's choice to ignore this signal.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execv(find_tool(tool), [tool, *sys.argv[1:]])
    except (Error, OSError) as error:
        sys.exit(f"{tool}: error: {error}")
