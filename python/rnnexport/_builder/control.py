"""Branches and loops.

A callback builds one region, and may be called more than once, so it must not keep what it made
in an earlier call. Code that always fails, by raising `checks.Failure`, fails only if it is run.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rnnexport._builder import checks, context, sizes, symbolic, syntax, tensors
from rnnexport._builder.checks import Failure
from rnnexport._builder.context import Scope
from rnnexport._builder.dtypes import BOOL, I64
from rnnexport._builder.slots import UNDEFINED, Slot, Value
from rnnexport._builder.symbolic import Atom, Size, Sym
from rnnexport._builder.syntax import Ssa
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._errors import CompileError

_MAX_DISCARDED_TRACES = 500
_T = TypeVar("_T")
Branch = Callable[[], Sequence[Any]]


def _trace(region: Scope, callback: Callable[[], _T]) -> _T | Failure:
    with context.inside(region):
        try:
            return callback()
        except Failure as failure:
            return failure


def _discard_trace() -> None:
    """Counts a discarded trace, since their number grows exponentially with nesting."""
    context.builder().discarded_traces += 1
    if context.builder().discarded_traces > _MAX_DISCARDED_TRACES:
        raise context.unsupported("loops and branches are nested too deeply to infer their shapes")


def _trace_branch(condition: Size, branch: Branch) -> tuple[Scope, list[Any] | Failure]:
    region = context.new_region()
    region.facts.assume(condition)
    return region, _trace(region, lambda: list(branch()))


def _emit_cond(
    condition: Size,
    regions: Sequence[Scope],
    slots: Sequence[Slot],
    yields: Sequence[Sequence[Value]],
) -> Sequence[Ssa]:
    for region, values in zip(regions, yields, strict=True):
        with context.inside(region):
            packed = [slot.pack(value) for slot, value in zip(slots, values, strict=True)]
            context.append("rnnexport.yield", packed)
    types, blocks = [slot.type for slot in slots], [region.block for region in regions]
    return context.append("rnnexport.cond", [sizes.truth(condition)], types, None, blocks)


def _forbid(condition: Size, region: Scope, failure: Failure) -> None:
    """Fails as `region` does if `condition` holds, and from then on assumes that it does not."""
    has_checks = any(op.name == "rnnexport.assert" for op in syntax.walk(region.block))
    if not has_checks and all(sizes.is_available(p) for p in failure.parts if isinstance(p, Sym)):
        failure.guard(1 - condition)
        return
    with context.inside(region):
        failure.report()
    _emit_cond(condition, [region, context.new_region()], [], [[], []])
    sizes.assume(1 - condition)
    checks.record_pins(failure.message)


def keep_other_branch(condition: Size, region: Scope, failure: Failure, other: Scope) -> None:
    """Fails as `region` does if `condition` holds, and goes on from the end of `other`."""
    _forbid(condition, region, failure)
    context.scope().block.ops += other.block.ops
    context.adopt(other)
    checks.record_pins(failure.message)


def _is_operand(value: object) -> bool:
    return isinstance(value, Tensor) or tensors.is_number(value)


def _identical(a: object, b: object) -> bool:
    """Whether two results are one value that needs nothing from either branch."""
    if isinstance(a, Sym):
        return a == b and sizes.is_available(a)
    if a is b or not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return a is b or (type(a) is type(b) and a == b)
    first, second = a.source, b.source
    if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):
        return False
    if (type(a), a.dtype, first.shape) != (type(b), b.dtype, second.shape):
        return False
    if object in (first.dtype, second.dtype):
        return all(map(_identical, first.ravel().tolist(), second.ravel().tolist()))
    return first.tobytes() == second.tobytes()


def _choose(condition: Size, a: Operand, b: Operand, slot: Slot) -> Operand | None:
    """Joins two integers or truth values as a symbol, if both can be computed outside."""
    known = [tensors.as_tensor(each).source for each in (a, b)]
    entries = [each.item() for each in known if isinstance(each, np.ndarray) and not slot.shape]
    if (
        len(entries) < 2
        or slot.dtype not in (BOOL, I64)
        or not all(map(sizes.is_available, entries))
    ):
        return None
    first, second = map(sizes.resolve, entries)
    if slot.dtype == BOOL:
        chosen = sizes.any_of(sizes.all_of(condition, first), sizes.all_of(1 - condition, second))
    else:
        chosen = sizes.select(condition, first, second)
    result = tensors.from_sizes(chosen, slot.dtype)
    return tensors.item(result) if slot.is_number else result


def common_size(regions: Sequence[Scope], options: Sequence[Size | None]) -> Size | None:
    """One of `options` that can be computed here, and that equals each region's own."""
    for candidate in options:
        if (
            candidate is not None
            and sizes.is_available(candidate)
            and all(
                size is None or region.facts.resolve(candidate - size) == 0
                for region, size in zip(regions, options, strict=True)
            )
        ):
            return sizes.maximum(candidate, 0) if None in options else sizes.resolve(candidate)
    return None


def _join_size(
    condition: Size, regions: Sequence[Scope], options: Sequence[Size | None]
) -> Size | None:
    # The path with no value gets zeros of the same shape, so that must not be huge.
    if None in options and not all(size is None or symbolic.is_counted(size) for size in options):
        return None
    if (common := common_size(regions, options)) is not None:
        return common
    outside = [size for size in options if size is not None and sizes.is_available(size)]
    if len(outside) == 2 and all(atom.kind == "axis" for atom in symbolic.unknowns(condition)):
        return sizes.select(condition, *outside)
    return None


def _join_slots(condition: Size, regions: Sequence[Scope], pair: Sequence[Value]) -> Slot:
    slots: list[Slot | None] = []
    for region, value in zip(regions, pair, strict=True):
        with context.inside(region):
            slots.append(None if value is UNDEFINED else Slot.of(value))
    defined = [slot for slot in slots if slot]
    defined[0].require_same_kind(defined[-1], "the result of a branch")
    shape = tuple(
        _join_size(condition, regions, [slot.shape[axis] if slot else None for slot in slots])
        for axis in range(len(defined[0].shape))
    )
    is_number = all(slot.is_number for slot in defined)
    return Slot(defined[0].dtype, shape, is_number, all(slot.non_negative for slot in defined))


def join(condition: Size, regions: Sequence[Scope], pairs: Sequence[tuple[Any, Any]]) -> list[Any]:
    """Emits a branch between two finished regions, which give these pairs of results."""
    results: list[Any] = [b if a is UNDEFINED else a for a, b in pairs]
    slots: dict[int, Slot] = {}
    for position, (a, b) in enumerate(pairs):
        needs_region = isinstance(results[position], Tensor | Sym)
        if _identical(a, b) or (not needs_region and (a is UNDEFINED or b is UNDEFINED)):
            continue
        if not all(each is UNDEFINED or _is_operand(each) for each in (a, b)):
            raise context.unsupported(f"a branch gives {a!r} on one path, and {b!r} on the other")
        slot = _join_slots(condition, regions, (a, b))
        chosen = None if a is UNDEFINED or b is UNDEFINED else _choose(condition, a, b, slot)
        if chosen is None:
            slots[position] = slot
        results[position] = chosen
    yields = [[pairs[position][side] for position in slots] for side in (0, 1)]
    values = _emit_cond(condition, regions, list(slots.values()), yields)
    for (position, slot), value in zip(slots.items(), values, strict=True):
        results[position] = slot.unpack(value)
        _give_examples(results[position], condition, pairs[position])
    return results


def _give_examples(joined: Any, condition: Size, pair: tuple[Any, Any]) -> None:
    """Sizes that differ between the branches are still known for the example, if its path is."""
    taken = sizes.example(condition)
    chosen = None if taken is None else pair[1 - taken]
    if isinstance(joined, Tensor) and isinstance(chosen, Tensor):
        for new, old in zip(joined.shape, chosen.shape, strict=True):
            atom = symbolic.as_atom(new)
            if atom and atom.kind == "size" and atom.example is None:
                atom.example = sizes.example(old)
                atom.sources = symbolic.sources(old) | symbolic.sources(condition)


def _ranks_differ(a: object, b: object) -> bool:
    return isinstance(a, Tensor) and isinstance(b, Tensor) and a.rank != b.rank


def cond(predicate: Operand, then: Branch, otherwise: Branch) -> list[Any]:
    """Runs one branch. Results that are not tensors or numbers must be equal in both.

    Where the ranks of the results differ, the example inputs decide, and each call is checked.
    """
    condition = tensors.truth(predicate)
    if not isinstance(condition, Sym):
        return list(then() if condition else otherwise())
    first_region, first = _trace_branch(condition, then)
    if isinstance(first, Failure):
        _forbid(condition, first_region, first)
        return list(otherwise())
    second_region, second = _trace_branch(1 - condition, otherwise)
    if isinstance(second, Failure):
        keep_other_branch(1 - condition, second_region, second, first_region)
        return first
    if len(first) != len(second):
        checks.fail("one branch gives {} results, and the other {}", len(first), len(second))
    pairs = list(zip(first, second, strict=True))
    if any(_ranks_differ(a, b) for a, b in pairs):
        _discard_trace()
        taken = checks.decide(condition, "the rank of a branch's result")
        return list(then() if taken else otherwise())
    return join(condition, [first_region, second_region], pairs)


@dataclass
class _Carried:
    """The values that a loop carries. Each starts as narrow as its initial value, and widens."""

    inits: Sequence[Value]
    starts: Size
    """Whether the loop makes a first trip."""

    def __post_init__(self) -> None:
        self.slots = [None if each is UNDEFINED else Slot.of(each) for each in self.inits]
        self._changes = [False] * len(self.inits)

    @property
    def live(self) -> list[Slot]:
        return [slot for slot in self.slots if slot]

    @property
    def resizes(self) -> tuple[int, ...] | None:
        return tuple(k for k, slot in enumerate(self.live) if None in slot.shape) or None

    def unpack(self, values: Sequence[Ssa], *, fresh: bool = False) -> list[Value]:
        source = iter(values)
        return [
            slot.unpack(next(source), fresh=fresh) if slot else UNDEFINED for slot in self.slots
        ]

    def enter(self) -> list[Value]:
        arguments = [Ssa(slot.type) for slot in self.live]
        context.scope().block.arguments += arguments
        return self.unpack(arguments)

    def pack(self, values: Sequence[Value]) -> list[Ssa]:
        return [slot.pack(value) for slot, value in zip(self.slots, values, strict=True) if slot]

    def settle(self, body: Scope, entered: Sequence[Value], yielded: Sequence[Value]) -> bool:
        """Widens the slots to hold what the body yields. True if they were wide enough."""
        if len(yielded) != len(entered):
            checks.fail(
                "a loop carries {} values, but its body gives {}", len(entered), len(yielded)
            )
        if self._hoist_equalities(body) or self._shape_empty_starts(body, entered, yielded):
            self.__post_init__()
            _discard_trace()
            return False
        self._changes = [a is not b for a, b in zip(entered, yielded, strict=True)]
        old = list(self.slots)
        for position, (slot, value) in enumerate(zip(old, yielded, strict=True)):
            if slot:
                with context.inside(body):
                    self.slots[position] = slot.widened(value, "a value that a loop carries")
            elif value is not UNDEFINED:
                with context.inside(body):
                    seen = Slot.of(value)
                self.slots[position] = replace(seen, shape=tuple(map(_outside, seen.shape)))
        if self.slots != old:
            _discard_trace()
        return self.slots == old

    def _hoist_equalities(self, body: Scope) -> bool:
        """Requires ahead of the loop what its body requires of the sizes of the inputs.

        A check inside the loop would keep the products on those inputs from being hoisted. The
        price is that ill-fitting inputs are refused even if the loop makes no trip.
        """
        hoisted = False
        for entry in context.builder().inputs:
            for axis, atom in entry.free_axes.items():
                wanted = body.facts.resolve(atom.sym)
                involved = {atom, *symbolic.unknowns(wanted)}
                if any(each.kind != "axis" for each in involved) or not involved.isdisjoint(
                    symbolic.unknowns(self.starts)
                ):
                    continue
                equal = sizes.eq(atom.sym, wanted)
                if isinstance(equal, Sym) and sizes.example(equal) != 0:
                    checks.require_equal(atom.sym, wanted, f"size of axis {axis} of '{entry.name}'")
                    hoisted = True
        return hoisted

    def _shape_empty_starts(
        self, body: Scope, entered: Sequence[Value], yielded: Sequence[Value]
    ) -> bool:
        """Gives an empty vector the shape of what the body concatenates to it."""
        for position, (old, new) in enumerate(zip(entered, yielded, strict=True)):
            if not isinstance(old, Tensor) or not isinstance(new, Tensor) or new.rank < 2:
                continue
            with context.inside(body):
                inner = list(new.shape)
            if old.grows_along is not None and old.shape == (0,):
                inner[checks.axis(old.grows_along, new.rank)] = 0
                shape = [size for size in map(_outside, inner) if size is not None]
                message = "a loop that appends to an empty vector must make at least one trip"
                checks.require(self.starts, message)
                start = tensors.zeros(shape, new.dtype)
                self.inits = [*self.inits[:position], start, *self.inits[position + 1 :]]
                return True
        return False

    def results(self, values: Sequence[Ssa]) -> list[Value]:
        final = zip(self.unpack(values, fresh=True), self.inits, self._changes, strict=True)
        return [result if changes else init for result, init, changes in final]


def _outside(size: Size | None) -> Size | None:
    """A size from a loop's body, if it is the same on every trip. It holds with no trip too."""
    return sizes.maximum(size, 0) if size is not None and sizes.is_available(size) else None


def _assume_available(condition: Size) -> None:
    for part in [condition] if sizes.is_available(condition) else symbolic.conjuncts(condition):
        if sizes.is_available(part):
            sizes.assume(part)


def while_loop(
    test: Callable[[list[Any]], Operand],
    body: Callable[[list[Any]], Sequence[Value]],
    inits: Sequence[Value],
) -> list[Any]:
    """Repeats `body` while `test`, which must not change any state, holds."""
    starts = tensors.truth(test(list(inits)))
    if starts == 0:
        return list(inits)
    carried = _Carried(inits, starts)
    while True:
        test_region, body_region = context.new_region(), context.new_region()
        with context.inside(test_region):
            condition = tensors.truth(test(carried.enter()))
            forwarded = test_region.block.arguments
            context.append("rnnexport.condition", [sizes.truth(condition), *forwarded])
        with context.inside(body_region):
            entered = carried.enter()
            _assume_available(condition)
        yielded = _trace(body_region, functools.partial(body, list(entered)))
        if isinstance(yielded, Failure):
            _forbid_trips(starts, yielded)
            return list(inits)
        if carried.settle(body_region, entered, yielded):
            break
    with context.inside(body_region):
        context.append("rnnexport.yield", carried.pack(yielded))
    types, blocks = [slot.type for slot in carried.live], [test_region.block, body_region.block]
    attributes = {"resizes": carried.resizes}
    return carried.results(
        context.append("rnnexport.while", carried.pack(inits), types, attributes, blocks)
    )


def _forbid_trips(starts: Size, failure: Failure) -> None:
    failure.parts = [
        part if isinstance(part, str) or sizes.is_available(part) else "?" for part in failure.parts
    ]
    failure.guard(1 - starts)


class Step(NamedTuple):
    """What one trip of `loop_for` gives."""

    carried: Sequence[Value] = ()
    pieces: Sequence[Tensor] = ()
    proceed: Operand = True


def loop_for(
    count: Size,
    body: Callable[[Size, list[Any]], Step],
    inits: Sequence[Value] = (),
    axes: Sequence[int] = (),
    proceed: Operand = True,
) -> tuple[list[Any], list[Tensor]]:
    """Runs `body` up to `count` times, while `proceed` and then each step's `proceed` hold.

    Returns the carried values and, for each of `axes`, the pieces concatenated along it.
    """
    count, allowed = sizes.wrapped(count), tensors.truth(proceed)
    starts = sizes.all_of(sizes.gt(count, 0), allowed)
    if starts == 0 and not axes:
        return list(inits), []
    carried = _Carried(inits, starts)
    while True:
        region = context.new_region()
        with context.inside(region):
            region.block.arguments.append(Ssa(syntax.INDEX))
            trip = sizes.bind(Atom("value", (), 0, counts_trips=True), region.block.arguments[0])
            entered = carried.enter()
            if starts != 0:
                sizes.assume(sizes.all_of(starts, sizes.lt(trip, count)))
        step = _trace(region, functools.partial(body, trip, list(entered)))
        if isinstance(step, Failure):
            if axes:
                raise CompileError(step.message, step.location)
            _forbid_trips(starts, step)
            return list(inits), []
        if carried.settle(region, entered, step.carried):
            return _CountedLoop(region, trip, carried, step).emit(count, allowed, axes)


@dataclass
class _CountedLoop:
    body: Scope
    trip: Sym
    carried: _Carried
    step: Step

    def _same_on_each_trip(self, size: Size, axis: int) -> Ssa:
        """Checks a size against that of the trip before, which a new carried value holds."""
        self.body.block.arguments.append(Ssa(syntax.INDEX))
        before = sizes.unknown(self.body.block.arguments[-1])
        agrees = sizes.any_of(sizes.eq(self.trip, 0), sizes.eq(size, before))
        message = "size of axis {} of a piece that a loop concatenates: expected {}, got {}"
        checks.require(agrees, message, axis, before, size)
        return sizes.index(size)

    def emit(
        self, count: Size, allowed: Size, axes: Sequence[int]
    ) -> tuple[list[Any], list[Tensor]]:
        pieces = self.step.pieces
        if len(pieces) != len(axes):
            checks.fail(
                "a loop concatenates {} results, but its body gives {}", len(axes), len(pieces)
            )
        axes = tuple(
            checks.axis(axis, piece.rank) for axis, piece in zip(axes, pieces, strict=True)
        )
        with context.inside(self.body):
            inner = [piece.shape for piece in pieces]
        shapes = [list(map(_outside, shape)) for shape in inner]
        with context.inside(self.body):
            goes_on = tensors.truth(self.step.proceed)
            exits = (allowed, goes_on) != (1, 1)
            watched = [
                self._same_on_each_trip(own[k], k)
                for own, shape, axis in zip(inner, shapes, axes, strict=True)
                for k, size in enumerate(shape)
                if size is None and k != axis
            ]
            operands, segments = context.segmented(
                [sizes.truth(goes_on)] * exits,
                self.carried.pack(self.step.carried) + watched,
                [tensors.value(piece) for piece in pieces],
            )
            context.append("rnnexport.continue", operands, (), segments)

        prefixes, slots = [], []
        for piece, shape, axis in zip(pieces, shapes, axes, strict=True):
            length = shape[axis]
            shape[axis] = 0
            empty = Slot(piece.dtype, tuple(shape), is_number=False, non_negative=False)
            prefixes.append(empty.pack(UNDEFINED))
            total = None if length is None or exits else length * sizes.maximum(count, 0)
            shape[axis] = None if total is None else sizes.resolve(total)
            slots.append(replace(empty, shape=tuple(shape)))
        inits = self.carried.pack(self.carried.inits) + [sizes.index(0)] * len(watched)
        operands, segments = context.segmented(
            [sizes.index(count)], [sizes.truth(allowed)] * exits, inits, prefixes
        )
        types = [each.type for each in inits] + [slot.type for slot in slots]
        attributes = {**segments, "axes": axes, "resizes": self.carried.resizes}
        results = context.append(
            "rnnexport.loop_for", operands, types, attributes, [self.body.block]
        )
        joined = [
            tensors.as_tensor(slot.unpack(result))
            for slot, result in zip(slots, results[len(inits) :], strict=True)
        ]
        stacked = [x.shape[a] for x, own, a in zip(joined, inner, axes, strict=True) if own[a] == 1]
        for length in stacked[1:]:
            sizes.assume(sizes.eq(length, stacked[0]))
        return self.carried.results(results), joined
