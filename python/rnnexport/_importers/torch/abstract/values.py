"""What a variable holds while a model is interpreted.

Besides the classes here, that may be None, a string, an enumerator, a tuple, or one of the
builder's numbers. All are immutable: whatever the model can change is a `Cell`, whose content is
in the heap.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rnnexport._builder import context, program, sizes, symbolic, tensors
from rnnexport._builder.dtypes import Array
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import stand_ins
from rnnexport._importers.torch.abstract.placement import Placement

ALWAYS = -1
"""When something was made that the model holds from one call to the next."""
now = itertools.count().__next__


class Poison(enum.Enum):
    """The result of a node that was refused."""

    VALUE = enum.auto()


POISON = Poison.VALUE


class Absent(enum.Enum):
    """What a variable or an attribute holds until it is set."""

    VALUE = enum.auto()


ABSENT = Absent.VALUE


class Poisoned(Exception):
    """A node needs a result that was refused, which has been reported already."""


@dataclass(eq=False)
class Cell:
    """A mutable place.

    A value that crosses a branch or a loop may be copied to a new cell, although in PyTorch it
    would be one of several old ones. Cells that may thus be the same have a common origin.
    """

    initial: Any = None
    shares: frozenset[Cell] = frozenset()
    born: int = field(default_factory=now)
    name: str = ""
    site: object = None
    """The node that made the copy."""

    def __post_init__(self) -> None:
        self.origins: frozenset[Cell] = self.shares | {self}
        self.sites: set[object] = {self.site} - {None}
        """The nodes that made it a copy. For one that stands for cells in a region, theirs."""
        self.apart: set[Cell] = set()
        """Those with a common origin that are known to be other cells all the same."""
        self.has_twins = bool(self.shares)
        for cell in self.shares:
            cell.has_twins = True

    def __repr__(self) -> str:
        return f"a {type(self).__name__}"


class Opaque(Cell):
    """A cell that is never copied, such as a layer. Paths can only choose between them."""


class Storage(Cell):
    """Holds a builder's tensor, whose shape never changes."""


@dataclass(eq=False)
class Stored:
    """The initial content of a storage that the model holds. It is declared only if it is read."""

    name: str
    data: Array
    kind: Literal["parameter", "buffer", "non_persistent_buffer", "constant"]

    def declare(self, *, fold: bool) -> Tensor:
        if self.kind == "parameter" and (quantized := stand_ins.declare(self.name)):
            return quantized
        if fold or self.kind == "constant":
            return tensors.constant(self.data, name=self.name)
        if self.kind == "parameter":
            return program.parameter(self.name, self.data)
        symbol = program.buffer(self.name, self.data, persistent=self.kind == "buffer")
        return Tensor(self.data.dtype, self.data.shape, symbol)


class ListCell(Cell):
    """Holds `Items`."""


class DictCell(Cell):
    """Holds a dict with constant keys: a dict of the model's, or the fields of an object."""


class Fields(dict[Any, Any]):
    """The attributes of a Python object. Paths may differ in which are `ABSENT`."""


class Attribute(Cell):
    """Holds any value."""


class Layout(enum.IntEnum):
    """What is known of a tensor's strides in PyTorch, which decide whether `reshape` copies."""

    UNKNOWN = 0
    IN_ORDER = 1
    AS_INPUTS = 2
    """Dense, provided that the model's inputs are."""
    DENSE = 3


class View(NamedTuple):
    parent: Ref
    read: Callable[[Tensor], Tensor]
    write: Callable[[Tensor, Tensor], Tensor]
    """Gives the parent's elements, with those of the view replaced."""
    first_parent: Tensor
    """What the parent held when the view was made."""
    doubts: frozenset[int] = frozenset()
    """When this view, or one above it, was made that would be a copy for strided inputs."""
    place: Callable[[Placement], Placement | None] | None = None
    """Finds where it lies from where its parent does."""
    positions: Tensor | None = None
    """Those of its elements in a parent that is no view, if it is read and written by them."""
    is_turned: bool = False
    """Whether this view, or one above it, reorders axes."""
    has_crossed: bool = False
    """Whether it stands for a view that went through a branch or a loop."""
    changes_numbers: bool = False
    """Whether it shows other numbers than its parent, such as their real parts."""


@dataclass(eq=False)
class Ref:
    """A tensor of the model: a whole storage, or a view of another tensor."""

    storage: Storage
    first: Tensor
    """What it held when it was made, and so its shape and element type."""
    layout: Layout = Layout.DENSE
    view: View | None = None
    born: int = field(default_factory=now)
    find_strides: Callable[[], Sequence[Size] | None] | None = None
    """Works out its strides in PyTorch, where `layout` does not tell them."""

    @property
    def doubts(self) -> frozenset[int]:
        return self.view.doubts if self.view else frozenset()

    def __repr__(self) -> str:
        return f"a tensor {self.first}"


def new_tensor(
    x: Tensor, layout: Layout = Layout.DENSE, shares: frozenset[Cell] = frozenset()
) -> Ref:
    return Ref(Storage(x, shares), x, layout if x.rank > 1 else Layout.DENSE)


@dataclass(frozen=True)
class Items:
    """The content of a list. A segment is one value, or a `Run` of any number."""

    segments: tuple[Any, ...] = ()


def new_list(*segments: Any) -> ListCell:
    return ListCell(Items(segments))


@dataclass(eq=False)
class Choice:
    """One of several values that no one tensor can stand for. Exactly one condition holds."""

    options: tuple[tuple[Size, Any], ...]

    def parted(self) -> tuple[Size, Any, Any]:
        """The first condition, the value if it holds, and the value otherwise."""
        (condition, first), *others = self.options
        return condition, first, Choice(tuple(others)) if len(others) > 1 else others[0][1]

    def __repr__(self) -> str:
        return " or ".join(repr(value) for _, value in self.options)


@dataclass(frozen=True)
class Text:
    """A message that quotes run-time integers."""

    parts: tuple[str | Sym, ...]


class Boundary:
    """The start of a branch, a loop or a call."""

    def __init__(self, time: int | None = None) -> None:
        self.time = now() if time is None else time
        self.keeps_identity = False
        """Whether tensors from before it stay themselves, so that a write after it reaches them."""
        self._unknowns = set(context.scope().unknowns) if time is None else set()

    def precedes(self, thing: Cell | Ref) -> bool:
        return thing.born > self.time

    def knows(self, size: Size) -> bool:
        """Whether a size can be computed before the boundary."""
        return symbolic.unknowns(sizes.resolve(size)) <= self._unknowns
