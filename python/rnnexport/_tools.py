"""Finds and runs the native tools."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rnnexport._errors import CompileError, SourceLocation
from rnnexport._unnamed import UnnamedFile

Tool = Literal["rnnexport-opt", "rnnexport-compile"]

_PACKAGE = Path(__file__).resolve().parent
# An installed package holds its tools; a checkout has them in its build folder.
_FOLDERS = (_PACKAGE / "_bin", _PACKAGE.parent.parent / "build" / "bin")
_LONGEST_LINE = 400
_MOST_LINES = 20


@dataclass(frozen=True)
class Diagnostic:
    """A record of `rnnexport-compile --diagnostics-json`."""

    severity: Literal["error", "warning", "remark", "note"]
    message: str
    location: SourceLocation | None
    code: str | None
    """Set on the few diagnostics that a program has to recognise."""
    notes: tuple[Diagnostic, ...]
    taken: bool | None
    """For an optimization remark, whether the choice was made."""
    layer: str | None = None
    steps: int = 0
    """For a remark on lookahead, how much the layer adds."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Diagnostic:
        place = fields.get("file", fields.get("node"))
        line, column = fields.get("line", 0), fields.get("column", 0)
        return cls(
            fields["severity"],
            fields["message"],
            SourceLocation(place, line, column) if place else None,
            fields.get("code"),
            tuple(map(cls.from_json, fields["notes"])),
            fields.get("taken"),
            fields.get("node"),
            fields.get("steps", 0),
        )

    def __str__(self) -> str:
        heading = f"{self.location or 'rnnexport-compile'}: {self.severity}: {self.message}"
        return "\n".join([heading, *map(str, self.notes)])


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
    pass_fds: Sequence[int] = (),
    on_diagnostic: Callable[[Diagnostic], None] | None = None,
) -> bytes:
    """Runs a tool and returns its standard output. A failure becomes a `CompileError`.

    `on_diagnostic` is given each diagnostic in order, whether or not the tool succeeds. Only
    rnnexport-compile has them: a failure of rnnexport-opt just quotes its standard error.
    """
    try:
        with UnnamedFile() as records:
            own = [f"--diagnostics-json={records.path}", f"--exit-with={os.getpid()}"]
            process = subprocess.run(
                [find_tool(tool), *(own if tool == "rnnexport-compile" else ()), *arguments],
                input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
                capture_output=True,
                pass_fds=[*pass_fds, records.descriptor],
                check=False,
            )
            # A crash or a full disk may cut the last line short.
            lines = records.path.read_bytes().split(b"\n")[:-1]
    except OSError as error:
        raise CompileError(f"cannot run {tool}: {error}") from error
    diagnostics = [Diagnostic.from_json(json.loads(line)) for line in lines]
    if on_diagnostic is not None:
        for diagnostic in diagnostics:
            on_diagnostic(diagnostic)
    if process.returncode != 0:
        printed = process.stderr.decode(errors="replace")
        raise _failure(tool, process.returncode, diagnostics, printed)
    return process.stdout


def _failure(
    tool: Tool, status: int, diagnostics: Sequence[Diagnostic], printed: str
) -> CompileError:
    if status < 0:
        cause = signal.strsignal(-status)
        return CompileError(f"{tool} stopped ({cause})\n{_shorten(printed)}".strip())
    errors = [each for each in diagnostics if each.severity == "error"]
    if not errors:
        return CompileError(_shorten(printed) or f"{tool} failed with status {status}")
    first, *others = errors
    message = "\n".join([first.message, *map(str, first.notes), *map(str, others)])
    failure = CompileError(_shorten(message), first.location)
    failure._parts = tuple(
        CompileError(_shorten("\n".join([each.message, *map(str, each.notes)])), each.location)
        for each in errors
    )
    return failure


def _shorten(text: str) -> str:
    """A diagnostic may quote an op that holds megabytes of weights."""
    lines = text.strip().splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more lines"]
    return "\n".join(line[:_LONGEST_LINE] for line in lines)
