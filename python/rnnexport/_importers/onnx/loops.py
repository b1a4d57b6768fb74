"""Loops that carry sequences and optionals, as well as tensors.

The body is converted again until the form of each carried value holds what the body gives.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rnnexport._builder import checks, context, control, layout, sizes, slots, tensors
from rnnexport._builder.context import Scope
from rnnexport._builder.control import Step
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.onnx.sequences import (
    Appendix,
    Items,
    Join,
    ReadError,
    Run,
    TensorList,
    common_type,
)
from rnnexport._importers.onnx.values import Form, Value


class Trip(NamedTuple):
    carried: Sequence[Value]
    scans: Sequence[Tensor] = ()
    proceed: Operand = True


class _Appended:
    """A sequence that is only appended to. The loop concatenates what each trip adds."""

    def __init__(self, init: TensorList | Appendix, planned: Join | None) -> None:
        self.init, self._planned = init, planned
        self.join = planned or Join()

    def piece(self, value: Value, outer: Scope) -> Tensor:
        if not (isinstance(value, Appendix) and value.owner is self and value.added.parts):
            raise ReadError(self)
        if self._planned is None:
            seen = [(context.scope(), each) for each in value.added.item_types()]
            with context.inside(outer):
                item = common_type(seen)
            if not (item and item.is_uniform):
                raise ReadError(self)
        return value.added.joined(self.join)


class _Carried:
    def __init__(self, init: Value) -> None:
        self.init, self.form = init, Form.of(init)
        self._growth: int | None = 0
        """How many items each trip adds, for as long as that seems to be constant."""

    def enter(self, source: Iterator[Any], number: Size) -> Value:
        value = self.form.unpack(source)
        if self._growth and isinstance(value, Items) and isinstance(self.init, Items):
            # This shows that to insert at the trip's number is to append.
            sizes.assume(sizes.eq(value.length(), self.init.length() + number * self._growth))
        return value

    def widens(self, entered: Value, value: Value, outer: Scope) -> bool:
        before, body, given = (self.form, self._growth), context.scope(), Form.of(value)
        with context.inside(outer):
            self.form = self.form.merged(given, [body, body])
        if isinstance(entered, Items) and isinstance(value, Items):
            added = sizes.resolve(value.length() - entered.length())
            if added != self._growth:
                self._growth = added if self._growth == 0 and isinstance(added, int) else None
        return (self.form, self._growth) != before


class _WidensError(Exception):
    """A carried value has a new form."""


class _RankChangesError(Exception):
    """A trip gives a carried tensor another rank."""


def repeat(
    count: Size,
    body: Callable[[Size, list[Value]], Trip],
    inits: Sequence[Value],
    joins: Sequence[Join | None] = (),
    scanned: int = 0,
    proceed: Operand = True,
) -> list[Value]:
    """Gives the final values, then the stacked scans.

    An entry of `joins` says that a final sequence will only be joined, and how.
    """
    values: list[_Appended | _Carried] = [
        _Appended(init, join) if isinstance(init, TensorList | Appendix) else _Carried(init)
        for init, join in zip(inits, joins or [None] * len(inits), strict=True)
    ]
    start = context.checkpoint()
    while True:
        try:
            with contextlib.suppress(_WidensError):
                return _attempt(count, body, values, scanned, proceed)
        except ReadError as error:
            if error.owner not in values:
                raise
            values = [_Carried(each.init) if each is error.owner else each for each in values]
        context.rollback(start)


def _attempt(
    count: Size,
    body: Callable[[Size, list[Value]], Trip],
    values: Sequence[_Appended | _Carried],
    scanned: int,
    proceed: Operand,
) -> list[Value]:
    outer = context.scope()

    def trip(number: Size, packed: list[Any]) -> Step:
        source = iter(packed)
        entered = [
            each.enter(source, number) if isinstance(each, _Carried) else Appendix(each)
            for each in values
        ]
        done = body(number, entered)
        carried: list[tuple[_Carried, Value]] = []
        pieces, widens = [], False
        for each, old, new in zip(values, entered, done.carried, strict=True):
            if isinstance(each, _Appended):
                pieces.append(each.piece(new, outer))
            else:
                widens |= each.widens(old, new, outer)
                carried.append((each, new))
        if widens:
            raise _WidensError
        pieces += [layout.unsqueeze(scan, 0) for scan in done.scans]
        return Step([x for each, new in carried for x in each.form.pack(new)], pieces, done.proceed)

    starts = [x for each in values if isinstance(each, _Carried) for x in each.form.pack(each.init)]
    axes = [each.join.axis for each in values if isinstance(each, _Appended)] + [0] * scanned
    finals, joined = map(iter, _repeat_packed(count, trip, starts, axes, proceed))
    results = [
        each.form.unpack(finals)
        if isinstance(each, _Carried)
        else each.init.appended(Run(next(joined), each.join))
        for each in values
    ]
    return [*results, *joined]


def _repeat_packed(
    count: Size,
    trip: Callable[[Size, list[Any]], Step],
    inits: list[slots.Value],
    axes: Sequence[int],
    proceed: Operand,
) -> tuple[list[Any], list[Any]]:
    """Where a carried tensor starts as a placeholder, such as a zero, the first trip runs apart."""

    def watched(number: Size, carried: list[Any]) -> Step:
        step = trip(number, carried)
        for old, new in zip(carried, step.carried, strict=True):
            if isinstance(old, Tensor) and isinstance(new, Tensor) and new.rank != old.rank:
                raise _RankChangesError
        return step

    with contextlib.suppress(_RankChangesError):
        return control.loop_for(count, watched, inits, axes, proceed)
    starts = sizes.all_of(sizes.gt(count, 0), tensors.truth(proceed))
    checks.require(starts, "a loop whose first trip changes a rank must take that trip")
    first = trip(0, inits)
    finals, rest = control.loop_for(
        count - 1, lambda k, carried: trip(k + 1, carried), first.carried, axes, first.proceed
    )
    return finals, list(map(layout.concat, zip(first.pieces, rest, strict=True), axes))
