"""Runs both arms of a condition that is known only at run time, and joins what they leave."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rnnexport._builder import checks, context, control, sizes, symbolic
from rnnexport._builder.checks import Failure
from rnnexport._builder.facts import Facts
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.crossing import Crossing, Lessons
from rnnexport._importers.torch.abstract.values import Boundary, Cell, Choice, Items, Ref

Body = Callable[[], Sequence[Any]]


def appended(before: Any, after: Any) -> tuple[Any, ...] | None:
    """What was added to the content of a list, unless more than that has happened to it."""
    if not (isinstance(before, Items) and isinstance(after, Items)):
        return None
    old, new = before.segments, after.segments
    if len(new) < len(old) or any(a is not b for a, b in zip(old, new, strict=False)):
        return None
    return new[len(old) :]


def _assume(condition: Size) -> None:
    """Also draws, from `len(x) > 0` for one, which of its options `x` is."""
    selects = [
        each
        for atom in symbolic.atoms(condition)
        for each in (atom, *atom.below)
        if each.kind == "select"
    ]
    for test in (each.operands[0] for each in sorted(selects, key=lambda atom: atom.serial)):
        for outcome in (test, 1 - test):
            otherwise = Facts()
            otherwise.assume(1 - outcome)
            if otherwise.resolve(condition) == 0:
                sizes.assume(outcome)
    sizes.assume(condition)


class _Arm:
    def __init__(self, condition: Size, body: Body) -> None:
        self.region, self.heap = context.new_region(), heap.current().fork()
        self.failure: Failure | None = None
        self.values: dict[Hashable, Any] = {}
        self.leaves: list[Any] = []
        with self.inside():
            _assume(condition)
            try:
                self.values = dict(enumerate(body()))
            except Failure as failure:
                self.failure = failure

    @contextmanager
    def inside(self) -> Iterator[None]:
        with context.inside(self.region), heap.using(self.heap):
            yield

    def replay(self) -> list[Any]:
        """Moves the arm's ops into the region that the builder has opened for it."""
        context.scope().block.ops += self.region.block.ops
        context.adopt(self.region)
        if self.failure:
            raise self.failure
        return self.leaves


class Brancher:
    """Makes the branches that one node needs."""

    def __init__(self, site: object, lessons: Lessons) -> None:
        self._site, self._lessons = site, lessons

    def branch(self, condition: Size, then: Body, otherwise: Body) -> list[Any]:
        condition = sizes.ne(condition, 0)
        if not isinstance(condition, Sym):
            return list(then() if condition else otherwise())
        crossing = Crossing(Boundary(), self._site, self._lessons)
        first = _Arm(condition, then)
        if first.failure:
            control.cond(condition, first.replay, list)
            _assume(sizes.eq(condition, 0))
            return list(otherwise())
        second = _Arm(1 - condition, otherwise)
        if not second.failure:
            return _join(condition, crossing, first, second)
        control.cond(condition, first.replay, second.replay)
        heap.current().adopt(first.heap)
        return list(first.values.values())

    def split(self, choice: Choice, body: Body) -> list[Any]:
        """Runs `body` for each option, or else for the example's if a rank depends on it."""
        condition, option, rest = choice.parted()

        def given(value: Any) -> Sequence[Any]:
            heap.current().chosen[choice] = value
            return body()

        ranks = {
            (value.first.dtype, value.first.rank)
            for _, value in choice.options
            if isinstance(value, Ref) and value.first.shape != (0,)
        }
        if len(ranks) > 1 and sizes.example(condition) is not None:
            return list(given(option if checks.decide(condition, "a tensor's rank") else rest))
        return self.branch(condition, lambda: given(option), lambda: given(rest))


def _join(condition: Size, crossing: Crossing, *arms: _Arm) -> list[Any]:
    outer, count = heap.current(), len(arms[0].values)
    changed = (cell for arm in arms for cell in arm.heap.changed_since(outer))
    cells = [cell for cell in dict.fromkeys(changed) if not crossing.boundary.precedes(cell)]
    extended: set[Cell] = set()
    for cell in cells:
        tails = [appended(outer.peek(cell), arm.heap.peek(cell)) for arm in arms]
        if None not in tails:
            extended.add(cell)
        for arm, tail in zip(arms, tails, strict=True):
            arm.values[cell] = Items(tail or ()) if cell in extended else arm.heap.peek(cell)
    for arm in arms:
        with arm.inside():
            crossing.widen(crossing.describe(arm.values))
    for arm in arms:
        with arm.inside():
            arm.leaves = [leaf.value for leaf in crossing.flatten(arm.values)]
        outer.note_writes(arm.heap)
    values = crossing.rebuild(control.cond(condition, *(arm.replay for arm in arms)))
    for cell in cells:
        content = values[cell]
        outer.contents[cell] = _extended(outer.peek(cell), content) if cell in extended else content
    _keep_common_sizes(arms)
    return [values[position] for position in range(count)]


def _extended(head: Items, tail: Items | Choice) -> Items | Choice:
    if isinstance(tail, Items):
        return Items(head.segments + tail.segments)
    return Choice(tuple((condition, _extended(head, each)) for condition, each in tail.options))


def _free_axes() -> list[Sym]:
    """The axes of the inputs that are still dynamic here, and not known to equal another."""
    axes = (atom.sym for entry in context.builder().inputs for atom in entry.free_axes.values())
    return [axis for axis in axes if sizes.resolve(axis) == axis]


def _keep_common_sizes(arms: Sequence[_Arm]) -> None:
    for axis in _free_axes():
        first, second = (arm.region.facts.resolve(axis) for arm in arms)
        if first == second != axis and sizes.is_available(first):
            sizes.assume(sizes.eq(axis, first))
            checks.record_pins("both arms of a branch require it")
