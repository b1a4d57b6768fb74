"""What an importer learns about a model: its obstacles and the axes it pins."""

from __future__ import annotations

import contextlib
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field

from rnnexport._errors import Error, SourceLocation


@dataclass(frozen=True)
class Obstacle:
    """One reason why a model does not compile."""

    location: str
    """`file:line` in the user's source, or the name of a node or an input."""
    reason: str
    source_line: str = ""
    """The text of that line, if it can be read."""

    def __str__(self) -> str:
        heading = f"{self.location}: {self.reason}" if self.location else self.reason
        return f"{heading}\n    {self.source_line}" if self.source_line else heading


@dataclass(frozen=True)
class PinnedAxis:
    """An axis that could have been dynamic, but that the model fixes."""

    input: str
    axis: int
    size: int
    """The only size that the compiled model takes."""
    reason: str

    def __str__(self) -> str:
        return f"axis {self.axis} of '{self.input}' is pinned to {self.size}: {self.reason}"


@dataclass
class Findings:
    """Importers record an obstacle here and carry on, so that all are reported at once."""

    obstacles: list[Obstacle] = field(default_factory=list)
    pinned: list[PinnedAxis] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """Where the compiled model refuses sizes that its source takes."""

    def refuse(self, location: str, reason: str, source_line: str = "") -> None:
        obstacle = Obstacle(location, reason, source_line)
        if obstacle not in self.obstacles:
            self.obstacles.append(obstacle)

    def refuse_at(self, location: SourceLocation | None, reason: str) -> None:
        """Like `refuse`, but quotes the source line by itself."""
        line = linecache.getline(location.file, location.line).strip() if location else ""
        # A line of MLIR may hold megabytes of weights.
        self.refuse(str(location or ""), reason, line[:200])

    @contextlib.contextmanager
    def collecting(self, *kinds: type[Error]) -> Iterator[None]:
        """Turn an error of these kinds into an obstacle."""
        try:
            yield
        except kinds as error:
            for part in error._parts or [error]:
                self.refuse_at(part.location, part.message)

    def pin(self, name: str, axis: int, size: int, reason: str, *, required: bool = False) -> None:
        """Note a pinned axis. It is an obstacle if the user `required` it to be dynamic."""
        self.pinned.append(PinnedAxis(name, axis, size, reason))
        if required:
            self.refuse(
                f"input '{name}'",
                f"axis {axis} was asked to be dynamic, but is pinned to {size}: {reason}",
            )
