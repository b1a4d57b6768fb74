"""The contents of cells on one path through the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rnnexport._builder import checks, context, sizes
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.torch.abstract.values import (
    POISON,
    Cell,
    Choice,
    Poisoned,
    Ref,
    Stored,
    now,
)

_current: ContextVar[Heap] = ContextVar("heap")


class Write(NamedTuple):
    time: int
    location: SourceLocation | None


class StaleError(UnsupportedError):
    """A cell is read after a write to another, which may be the same one."""

    def __init__(
        self, message: str, location: SourceLocation | None, cells: Iterable[Cell] = ()
    ) -> None:
        super().__init__(message, location)
        self.sites = frozenset(site for cell in cells for x in cell.origins for site in x.sites)
        """The nodes at which the two became hard to tell apart."""


class Undecided(Exception):
    """A node needs to know which option of a choice it was given."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice


@dataclass
class Strides:
    """The inputs' strides matter if a write is read across a view that they could make a copy."""

    writes: dict[Cell, list[tuple[int, frozenset[int]]]] = field(default_factory=dict)
    matter: bool = False
    site: object = None
    """The operator that is running, for a front end whose tensors can find their strides."""
    is_exact: bool = False
    """Whether that one must settle if it makes a view or a copy."""


@dataclass
class Heap:
    contents: dict[Cell, Any] = field(default_factory=dict)
    """Where a cell no longer holds its initial content."""
    writes: dict[Cell, Write] = field(default_factory=dict)
    chosen: dict[Choice, Any] = field(default_factory=dict)
    reads: set[Cell] = field(default_factory=set)
    """Shared by all paths within the innermost loop."""
    declared: dict[Stored, Tensor] = field(default_factory=dict)
    """Shared by all paths."""
    region_start: int = 0
    """When the innermost branch or loop began."""
    folds_weights: bool = False
    strides: Strides = field(default_factory=Strides)
    """Shared by all paths."""

    def fork(self) -> Heap:
        own = dict(self.contents), dict(self.writes), dict(self.chosen)
        return Heap(*own, self.reads, self.declared, now(), strides=self.strides)

    def adopt(self, fork: Heap) -> None:
        self.contents, self.writes, self.chosen = fork.contents, fork.writes, fork.chosen

    def peek(self, cell: Cell) -> Any:
        content = self.contents.get(cell, cell.initial)
        if not isinstance(content, Stored):
            return content
        if content not in self.declared:
            self.declared[content] = content.declare(fold=self.folds_weights)
        return self.declared[content]

    def changed_since(self, earlier: Heap) -> list[Cell]:
        return [
            cell for cell, content in self.contents.items() if content is not earlier.peek(cell)
        ]

    def note_writes(self, other: Heap) -> None:
        for cell, write in other.writes.items():
            if cell not in self.writes or self.writes[cell].time < write.time:
                self.writes[cell] = write


def current() -> Heap:
    return _current.get()


@contextmanager
def using(heap: Heap) -> Iterator[None]:
    token = _current.set(heap)
    try:
        yield
    finally:
        _current.reset(token)


def require_fresh(cell: Cell) -> None:
    for other, write in current().writes.items() if cell.has_twins else ():
        is_another = other in cell.apart or other.origins.isdisjoint(cell.origins)
        if other is cell or write.time < cell.born or is_another:
            continue
        if other.name and cell.name:
            reason = f"'{other.name}' is written, and shares memory with '{cell.name}'"
            raise StaleError(f"{reason}; give each a tensor of its own", write.location)
        raise StaleError(
            "this in-place write may also change a tensor or list that is used later or kept, "
            "and that cannot be settled when compiling; write to a copy (.clone()) instead",
            write.location,
            (cell, other),
        )


def load(cell: Cell) -> Any:
    require_fresh(cell)
    current().reads.add(cell)
    content = current().peek(cell)
    if content is POISON:
        raise Poisoned
    return content


def store(cell: Cell, content: Any) -> None:
    current().contents[cell] = content
    note_write(cell)


def note_write(cell: Cell) -> None:
    current().writes[cell] = Write(now(), context.builder().location)


def read(ref: Ref) -> Tensor:
    strides = current().strides
    for time, doubts in strides.writes.get(ref.storage, ()):
        strides.matter |= any(made < time for made in doubts ^ ref.doubts)
    return _read(ref)


def write(ref: Ref, x: Tensor) -> None:
    current().strides.writes.setdefault(ref.storage, []).append((now(), ref.doubts))
    while (view := ref.view) is not None:
        ref, x = view.parent, view.write(_read(view.parent), x)
    store(ref.storage, x)


def _read(ref: Ref) -> Tensor:
    if ref.view is None:
        return load(ref.storage)  # type: ignore[no-any-return]
    parent = _read(ref.view.parent)
    return ref.first if parent is ref.view.first_parent else ref.view.read(parent)


def narrowed(value: Any) -> Any:
    """The value, less the options that this path rules out."""
    while isinstance(value, Choice) and value in current().chosen:
        value = current().chosen[value]
    if not isinstance(value, Choice):
        return value
    options = [(sizes.ne(condition, 0), option) for condition, option in value.options]
    left = [each for each in options if each[0] == 1] or [each for each in options if each[0] != 0]
    if len(left) > 1:
        return value
    return left[0][1] if left else UNDEFINED


def definite(value: Any) -> Any:
    """The value, for a node that needs to look at it."""
    value = narrowed(value)
    if isinstance(value, Choice):
        raise Undecided(value)
    if value is POISON:
        raise Poisoned
    if value is UNDEFINED:
        checks.fail("a value is used before it is set")
    return value
