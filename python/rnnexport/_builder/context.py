"""The program under construction: its regions, the current location, and op emission."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rnnexport._builder import syntax
from rnnexport._builder.facts import Facts
from rnnexport._builder.symbolic import Atom, Size
from rnnexport._builder.syntax import Attribute, Attributes, Block, Op, Ssa, Type
from rnnexport._errors import SourceLocation, UnsupportedError

if TYPE_CHECKING:
    from rnnexport._builder.symbols import Symbol
    from rnnexport._builder.tensors import Tensor

_active: ContextVar[Builder] = ContextVar("builder")


@dataclass
class Scope:
    """A block, and all that is available and known at its end."""

    block: Block = field(default_factory=Block)
    facts: Facts = field(default_factory=Facts)
    unknowns: dict[Atom, Ssa] = field(default_factory=dict)
    emitted: dict[Hashable, Sequence[Ssa]] = field(default_factory=dict)
    nested: bool = False

    def fork(self, block: Block, *, nested: bool) -> Scope:
        return Scope(block, self.facts.copy(), dict(self.unknowns), dict(self.emitted), nested)


class Pin(NamedTuple):
    """A dynamic axis of an input that the model turned out to fix."""

    argument: str
    axis: int
    label: str
    size: int
    reason: str
    location: SourceLocation | None


class Limit(NamedTuple):
    """A place where the program takes only sizes like those of the example."""

    what: str
    location: SourceLocation | None
    axes: frozenset[Atom]


@dataclass
class Input:
    name: str
    argument: Ssa
    tensor: Tensor
    free_axes: dict[int, Atom]
    formulas: dict[int, str] = field(default_factory=dict)
    """The labels, such as `4*T + 2`, of the axes that the user derived from another."""


class Checkpoint(NamedTuple):
    scope: Scope
    saved: Scope
    op_count: int
    pin_count: int
    limit_count: int


class Builder:
    """Receives what the builder's functions emit, for the length of a `with` statement.

    `may_stretch` says if broadcasting allows for its first size to be 1 where that meets its
    second. Otherwise, and always if it is None, the two must be equal, which is faster.
    """

    def __init__(
        self, *, may_stretch: Callable[[Size, Size], bool] | None = lambda *_: True
    ) -> None:
        self.may_stretch = may_stretch
        self.fork: Callable[[Size], None] | None = None
        """Sees each condition that the example is about to decide, and may raise instead."""
        self.scope = Scope()
        self.location: SourceLocation | None = None
        self.layer = ""
        """The name of the module that is running, by which a profile tells layers apart."""
        self.prologue: dict[Hashable, Op] = {}
        self.symbols: dict[str, Symbol] = {}
        self.inputs: list[Input] = []
        self.written_back: dict[int, Tensor] = {}
        self.pins: list[Pin] = []
        self.limits: list[Limit] = []
        self.discarded_traces = 0
        self.stretches: list[tuple[Size, Size]] = []
        """Each dynamic size that was broadcast in case it is 1, and the size that it was given."""
        self.unknown_of: dict[Ssa, Atom] = {}

    def __enter__(self) -> Builder:
        self._token = _active.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.reset(self._token)


def builder() -> Builder:
    return _active.get()


def scope() -> Scope:
    return _active.get().scope


@contextmanager
def at(location: SourceLocation | str | None) -> Iterator[None]:
    """Attributes ops, checks and errors to `location`. None keeps the enclosing one."""
    active = builder()
    outer = active.location
    active.location = (SourceLocation(location) if isinstance(location, str) else location) or outer
    try:
        yield
    finally:
        active.location = outer


@contextmanager
def in_layer(name: str | None) -> Iterator[None]:
    """Attributes ops to the module of that name. None keeps the enclosing one."""
    active = builder()
    outer, active.layer = active.layer, name or active.layer
    try:
        yield
    finally:
        active.layer = outer


def unsupported(message: str) -> UnsupportedError:
    return UnsupportedError(message, builder().location)


def checkpoint() -> Checkpoint:
    current = scope()
    saved = current.fork(current.block, nested=current.nested)
    counts = len(current.block.ops), len(builder().pins), len(builder().limits)
    return Checkpoint(current, saved, *counts)


def rollback(point: Checkpoint) -> None:
    """Forgets the ops and facts since `point`. Inputs and named tensors stay declared."""
    builder().scope = point.scope
    adopt(point.saved.fork(point.scope.block, nested=point.scope.nested))
    del point.scope.block.ops[point.op_count :]
    del builder().pins[point.pin_count :]
    del builder().limits[point.limit_count :]


def adopt(other: Scope) -> None:
    current = scope()
    current.facts, current.unknowns, current.emitted = other.facts, other.unknowns, other.emitted


def new_region() -> Scope:
    return scope().fork(Block(), nested=True)


@contextmanager
def inside(region: Scope) -> Iterator[None]:
    active = builder()
    outer, active.scope = active.scope, region
    try:
        yield
    finally:
        active.scope = outer


def append(
    name: str,
    operands: Sequence[Ssa],
    types: Sequence[Type] = (),
    attributes: Attributes | None = None,
    regions: Sequence[Block] = (),
) -> Sequence[Ssa]:
    """Emits an op that must not be merged with an earlier one."""
    results = [Ssa(each) for each in types]
    op = Op(name, operands, results, attributes or {}, regions, builder().location, builder().layer)
    scope().block.ops.append(op)
    return results


def emit_all(
    name: str, operands: Sequence[Ssa], types: Sequence[Type], attributes: Attributes
) -> Sequence[Ssa]:
    """Emits a pure op, unless the same one is already available."""
    key = (name, tuple(operands), tuple(types), tuple(attributes.items()))
    emitted = scope().emitted
    if key not in emitted:
        emitted[key] = append(name, operands, types, attributes)
    return emitted[key]


def emit(name: str, operands: Sequence[Ssa], result: Type, /, **attributes: Attribute) -> Ssa:
    return emit_all(name, operands, [result], attributes)[0]


def emit_in_prologue(name: str, result: Type, /, *operands: Ssa, **attributes: Attribute) -> Ssa:
    """Emits a pure op once, where every region can use it. So must its operands be."""
    key = (name, result, operands, tuple(attributes.items()))
    prologue = builder().prologue
    if key not in prologue:
        prologue[key] = Op(name, operands, [Ssa(result)], attributes)
    return prologue[key].results[0]


def segmented(*groups: Sequence[Ssa]) -> tuple[list[Ssa], dict[str, Attribute]]:
    """The operands of an op with several variadic groups, and the attribute that parts them."""
    lengths = syntax.segments([len(group) for group in groups])
    return [value for group in groups for value in group], {"operandSegmentSizes": lengths}
