"""Requirements: proved while importing, or else checked at run time and then relied on.

In a message, each `{}` stands for the next value, which is a size or any text. Text from the
model goes in as a value, never as part of the message itself.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NoReturn, TypeAlias

from rnnexport._builder import context, sizes, symbolic
from rnnexport._builder.context import Limit, Pin
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.syntax import Ssa
from rnnexport._errors import CompileError

MAX_ELEMENTS = sizes.MAX_AXIS
MAX_IF_EMPTY = 1 << 30
"""The greatest product of an empty tensor's other sizes, over which loops may still count."""
_TOO_LARGE = "a tensor of shape {} is too large"
_MODEST_FACTOR = 1 << 24
Detail: TypeAlias = Size | str | Sequence[Size]


class Failure(CompileError):
    """The code being imported fails whenever it runs.

    `control` catches this in a branch or a loop body, and fails at run time if that is reached.
    """

    def __init__(self, message: str, details: Sequence[Detail] = ()) -> None:
        self.parts = _parts(message, details)
        super().__init__(_spelled(self.parts), context.builder().location)

    def __reduce__(self) -> tuple[type[CompileError], tuple[object, ...]]:
        return CompileError, (self.message, self.location)

    def guard(self, condition: Size) -> None:
        """Reports this failure at run time unless `condition` holds."""
        with context.at(self.location):
            require(condition, "{}" * len(self.parts), *self.parts)

    def report(self) -> None:
        """Reports this failure at run time, whenever the current region runs."""
        with context.at(self.location):
            _emit_assert(sizes.truth(0), self.parts)


def _parts(message: str, details: Sequence[Detail]) -> list[str | Sym]:
    texts = message.split("{}")
    parts: list[Size | str] = [texts[0]]
    for detail, text in zip(details, texts[1:], strict=True):
        if isinstance(detail, list | tuple):
            parts += ["[", *[each for size in detail for each in (", ", size)][1:], "]"]
        else:
            parts.append(detail if isinstance(detail, Sym) else str(detail))
        parts.append(text)
    return [part if isinstance(part, Sym) else str(part) for part in parts]


def _spelled(parts: Sequence[str | Sym]) -> str:
    return "".join(each if isinstance(each, str) else symbolic.brief(each) for each in parts)


def _emit_assert(condition: Ssa, parts: Sequence[str | Sym]) -> None:
    location = context.builder().location
    parts = [f"{location}: " if location else "", *parts]
    message = "".join(
        "{}" if isinstance(part, Sym) else part.replace("{", "{{").replace("}", "}}")
        for part in parts
    )
    values = [sizes.index(part) for part in parts if isinstance(part, Sym)]
    attributes = {"message": message.replace("\0", " ")}
    context.append("rnnexport.assert", [condition, *values], (), attributes)


def fail(message: str, *details: Detail) -> NoReturn:
    raise Failure(message, details)


def require(condition: Size, message: str, *details: Detail) -> None:
    """Requires an integer not to be zero. `tensors.truth` makes one from any other value."""
    condition = sizes.ne(condition, 0)
    if condition == 0:
        fail(message, *details)
    if condition != 1:
        parts = _parts(message, details)
        _emit_assert(sizes.truth(condition), parts)
        sizes.assume(condition)
        record_pins(_spelled(parts))


def record_pins(reason: str) -> None:
    """Blames `reason` for the input axes that have just become constant."""
    active = context.builder()
    if active.scope.nested:
        return
    pinned = {(pin.argument, pin.axis) for pin in active.pins}
    for entry in active.inputs:
        for axis, atom in entry.free_axes.items():
            size = sizes.resolve(atom.sym)
            if isinstance(size, int) and (entry.name, axis) not in pinned:
                active.pins.append(Pin(entry.name, axis, atom.label, size, reason, active.location))


def _origin(size: Size) -> str:
    atom = symbolic.as_atom(size)
    for entry in context.builder().inputs:
        for axis, free in entry.free_axes.items():
            if free is atom:
                return f" (axis {axis} of '{entry.name}')"
    return ""


def require_equal(actual: Size, expected: Size, what: str) -> Size:
    """Requires two sizes to be equal, and returns the simpler one."""
    if actual != expected:
        details = (what, expected, _origin(expected), actual, _origin(actual))
        require(sizes.eq(actual, expected), "{}: expected {}{}, got {}{}", *details)
    actual = sizes.resolve(actual)
    return actual if isinstance(actual, int) else sizes.resolve(expected)


def require_shape(actual: Sequence[Size], expected: Sequence[Size], what: str) -> list[Size]:
    require_rank(actual, len(expected), what)
    pairs = enumerate(zip(actual, expected, strict=True))
    return [require_equal(a, b, f"size of axis {axis} of {what}") for axis, (a, b) in pairs]


def require_rank(shape: Sequence[Size], rank: int, what: str) -> None:
    if len(shape) != rank:
        fail("{} must have {} axes, but its shape is {}", what, rank, shape)


def require_fixed_sizes_fit(shape: Sequence[Size]) -> None:
    fixed = math.prod(size for size in shape if isinstance(size, int) and size)
    if fixed > MAX_IF_EMPTY and (fixed > MAX_ELEMENTS or 0 in shape):
        fail(_TOO_LARGE, shape)


def _may_overflow(shape: Sequence[Size]) -> bool:
    """The sizes of tensors that exist are taken to leave room for modest arithmetic."""
    factors = [size for size in shape if size != 0]
    if any(map(symbolic.is_from_data, factors)):
        most = [max(sizes.bounds(size)[1], 1) for size in factors]
        return max(most) > MAX_ELEMENTS or math.prod(most) > symbolic.INT64_MAX
    count = math.prod(factors)
    return isinstance(count, Sym) and not symbolic.is_modest(count, _MODEST_FACTOR)


def require_sizes(shape: Sequence[Size]) -> None:
    for size in shape:
        require(sizes.ge(size, 0), "a size cannot be negative, but the shape is {}", shape)
    require_room(shape)


def require_room(shape: Sequence[Size]) -> None:
    """Requires sizes that are not too great, and whose arithmetic has not wrapped around."""
    shape = [sizes.resolve(size) for size in shape]
    require_fixed_sizes_fit(shape)
    if _may_overflow(shape):
        is_empty = sizes.any_of(*(sizes.eq(size, 0) for size in shape))
        limit = sizes.select(is_empty, MAX_IF_EMPTY, MAX_ELEMENTS)
        require(sizes.product_is_at_most(shape, limit), _TOO_LARGE, shape)
        for size in shape:
            sizes.assume(sizes.le(size, MAX_ELEMENTS))


def require_position(position: Size, size: Size, message: str, *details: Detail) -> None:
    """Requires 0 <= `position` < `size`."""
    inside = sizes.all_of(sizes.ge(position, 0), sizes.lt(position, size))
    if inside == 0:
        fail(message, *details)
    if inside != 1:
        # One unsigned comparison tests both ends, even if the position has overflowed.
        below = sizes.compare("ult", sizes.resolve(position), sizes.resolve(size))
        _emit_assert(below, _parts(message, details))
        sizes.assume(inside)


def axis(position: int, rank: int) -> int:
    """Checks an axis, and counts a negative one from the end."""
    if not -rank <= position < rank:
        fail("axis {} is out of range for a tensor with {} axes", position, rank)
    return int(position % rank)


def axes(positions: Sequence[int], rank: int) -> tuple[int, ...]:
    result = tuple(axis(each, rank) for each in positions)
    if len(set(result)) != len(result):
        fail("an axis appears twice in {}", positions)
    return result


def note_limit(size: Size, what: str) -> None:
    if atoms := symbolic.sources(sizes.resolve(size)):
        active = context.builder()
        active.limits.append(Limit(what, active.location, atoms))


def pin(size: Size, what: str) -> int:
    """The value of a size that must be known when compiling, fixed to the example's if need be."""
    value = sizes.example(size)
    if value is None:
        raise context.unsupported(f"{what} must be known when compiling, but it depends on data")
    note_limit(size, f"{what} is fixed to {value}")
    require_equal(size, value, f"{what}, fixed when the model was compiled")
    return value


def decide(condition: Size, what: str, default: bool | None = None) -> bool:
    """Settles a condition as the example does, or else as `default`, and checks it on each call."""
    condition = sizes.ne(condition, 0)
    value = sizes.example(condition)
    if value is not None and isinstance(condition, Sym):
        if fork := context.builder().fork:
            fork(condition)
        note_limit(condition, f"{what} is fixed as for the example")
    outcome = default if value is None else bool(value)
    if outcome is None:
        raise context.unsupported(f"{what} depends on a value that is known only at run time")
    involved = sorted(symbolic.unknowns(condition), key=lambda atom: atom.serial)
    details: list[Detail] = [what]
    for atom in involved:
        expected = "" if atom.example is None else f", compiled for {atom.example}"
        details += [atom.sym, _origin(atom.sym) + expected]
    message = "{} differs from when the model was compiled" + "; got size {}{}" * len(involved)
    require(condition if outcome else 1 - condition, message, *details)
    return outcome
