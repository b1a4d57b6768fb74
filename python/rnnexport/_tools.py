"""Finds and runs the native tools."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from rnnexport._errors import CompileError, SourceLocation

Tool = Literal["rnnexport-opt", "rnnexport-compile"]

_PACKAGE = Path(__file__).resolve().parent
# An installed package holds its tools; a checkout has them in its build folder.
_FOLDERS = (_PACKAGE / "_bin", _PACKAGE.parent.parent / "build" / "bin")
_DIAGNOSTIC = re.compile(r"^(?:(?P<file>.+?)(?::(?P<line>\d+):(?P<column>\d+))?: )?error: ", re.M)
_LONGEST_LINE = 400
_MOST_LINES = 20


def find_tool(tool: Tool) -> Path:
    """The path of a tool. `RNNEXPORT_TOOLS` names a folder to use in place of the usual ones."""
    override = os.environ.get("RNNEXPORT_TOOLS")
    folders = (Path(override),) if override else _FOLDERS
    for folder in folders:
        if os.access(folder / tool, os.X_OK):
            return folder / tool
    searched = " or ".join(map(str, folders))
    raise CompileError(f"{tool} is not in {searched}; scripts/setup builds it")


def run_tool(
    tool: Tool,
    arguments: Sequence[str | os.PathLike[str]],
    *,
    stdin: str | bytes | None = None,
    cwd: Path | None = None,
    pass_fds: Sequence[int] = (),
    log: Callable[[str], None] | None = None,
) -> bytes:
    """Runs a tool and returns its standard output. Its diagnostics become a `CompileError`.

    `log` is given all of the standard error, even if the tool fails.
    """
    try:
        process = subprocess.run(
            [find_tool(tool), *arguments],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            cwd=cwd,
            pass_fds=pass_fds,
            check=False,
        )
    except OSError as error:
        raise CompileError(f"cannot run {tool}: {error}") from error
    diagnostics = process.stderr.decode(errors="replace")
    if log is not None:
        log(diagnostics)
    if process.returncode != 0:
        raise _failure(tool, process.returncode, diagnostics)
    return process.stdout


def _failure(tool: Tool, status: int, diagnostics: str) -> CompileError:
    if status < 0:
        cause = signal.strsignal(-status)
        return CompileError(f"{tool} stopped ({cause})\n{_shorten(diagnostics)}".strip())
    first = _DIAGNOSTIC.search(diagnostics)
    if first is None:
        return CompileError(_shorten(diagnostics) or f"{tool} failed with status {status}")
    message = _shorten(diagnostics[first.end() :])
    if first["file"] in (None, tool, "<unknown>:0"):
        return CompileError(message)
    line, column = int(first["line"] or 0), int(first["column"] or 0)
    return CompileError(message, SourceLocation(first["file"], line, column))


def _shorten(diagnostics: str) -> str:
    """A diagnostic may quote an op that holds megabytes of weights."""
    lines = diagnostics.strip().splitlines()[:_MOST_LINES]
    return "\n".join(line[:_LONGEST_LINE] for line in lines)
