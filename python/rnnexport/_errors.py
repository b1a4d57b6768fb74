"""The errors that rnnexport raises."""

from __future__ import annotations

import linecache
from dataclasses import dataclass


@dataclass(frozen=True)
class SourceLocation:
    """A place in the user's model: a line of a file, or a named node when `line` is 0."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class Error(Exception):
    """The base of every error that rnnexport raises."""

    message: str
    """The cause, without its place."""
    location: SourceLocation | None
    """Where in the model it lies, if that is known. `str` of the error quotes that line."""
    _parts: tuple[Error, ...] = ()
    """If it reports several faults, an error for each."""

    def __init__(self, message: str, location: SourceLocation | str | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = SourceLocation(location) if isinstance(location, str) else location

    def __str__(self) -> str:
        if self.location is None:
            return self.message
        file, line = self.location.file, self.location.line
        quoted = linecache.getline(file, line).strip() if line else ""
        text = f"{self.location}: {self.message}"
        return f"{text}\n    {quoted[:200]}" if quoted else text


class UnsupportedError(Error):
    """The model uses something that rnnexport does not implement, or differs from its source."""


class CompileError(Error):
    """The model or the options are invalid, or the compiler failed."""


class InputError(Error):
    """A call's arguments or a state do not fit the model, or a check in the model failed."""


class LoadError(Error):
    """A file is missing, damaged or of the wrong kind, or cannot run on this machine."""


class DeviceError(Error):
    """A GPU ran out of memory, or its driver reported a failure."""
