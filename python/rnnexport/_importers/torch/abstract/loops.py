"""Builds a loop, whose body is run again until all that it carries is known."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rnnexport._builder import context, control, sizes, symbolic, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import branches, forms, heap, lists, runs
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.crossing import Crossing, Leaf, Lessons, Path
from rnnexport._importers.torch.abstract.packing import Packing
from rnnexport._importers.torch.abstract.values import (
    POISON,
    Boundary,
    Cell,
    Choice,
    Items,
    Poisoned,
)

UNBOUNDED = 2**63 - 1
MAX_UNROLLED = 32
_LARGEST_STEP = 2**16

Body = Callable[[Size, Sequence[Any]], tuple[Size, Sequence[Any]]]
"""Takes the trip and the carried values, and gives whether to go on and their next values."""


def is_short(count: Size) -> bool:
    """Whether a loop may be unrolled if it cannot be built otherwise."""
    return isinstance(count, int) and count <= MAX_UNROLLED


class _Again(Exception):
    """The body has shown that the loop must be built differently."""


class _Peel(Exception):
    """The first trip differs from the others, as when it gives a value its shape."""


@dataclass
class Loop:
    body: Body
    count: Size
    site: object
    lessons: Lessons

    def __post_init__(self) -> None:
        self.brancher = Brancher(self.site, self.lessons)

    def rolled(self, proceed: Size, values: Sequence[Any]) -> list[Any]:
        def rest(goes_on: Size, after: Sequence[Any]) -> list[Any]:
            return _Rolled(self, 1, goes_on, after).build()

        try:
            return _Rolled(self, 0, proceed, values).build()
        except _Peel:
            return self._trip(0, proceed, values, rest)

    def unrolled(self, proceed: Size, values: Sequence[Any], first: int = 0) -> list[Any]:
        while proceed == 1 and sizes.holds(sizes.lt(first, self.count)):
            proceed, values = self.body(first, values)
            first += 1
        return self._trip(first, proceed, values, functools.partial(self.unrolled, first=first + 1))

    def _trip(
        self, trip: int, proceed: Size, values: Sequence[Any], rest: Callable[..., list[Any]]
    ) -> list[Any]:
        runs_at_all = sizes.all_of(sizes.lt(trip, self.count), proceed)
        return self.brancher.branch(
            runs_at_all, lambda: rest(*self.body(trip, values)), lambda: values
        )


@dataclass(eq=False)
class _Collected:
    """A list to which the body only appends, so that its items need not be carried."""

    items: runs.Kind | None = None
    carries_last: bool = False
    shares: frozenset[Cell] = field(default_factory=frozenset)


class _Rolled:
    """The trips from `first` on.

    It starts from the guess that the body changes nothing. A key of the crossing is the position
    of a carried variable, a cell, or a collected list with "count" or "last".
    """

    def __init__(self, loop: Loop, first: int, proceed: Size, values: Sequence[Any]) -> None:
        self._loop, self._first, self._proceed = loop, first, proceed
        self._outer, self._scope = heap.current(), context.scope()
        self._crossing = Crossing(Boundary(), loop.site, loop.lessons)
        self._variables = len(values)
        self._inits: dict[Hashable, Any] = dict(enumerate(values))
        self._crossing.widen(self._crossing.describe(self._inits))
        self._collected: dict[Cell, _Collected] = {}
        self._carried_whole: set[Cell] = set()
        self._steps: dict[Hashable, int | None] = {}
        """What each trip adds to an integer, or None if that varies."""
        self._leaf_steps: dict[Path, int | None] = {}
        """The same for an integer within a container, or in a tensor with no axes."""
        self._bound: Size | None = None
        self._seeks_bound = loop.count == UNBOUNDED

    def build(self) -> list[Any]:
        point = context.checkpoint()
        while True:
            try:
                return self._attempt()
            except _Again:
                context.rollback(point)
            except runs.NeedsEarlier as need:
                if not any(need.earlier.owner is each for each in self._collected.values()):
                    raise
                context.rollback(point)
                self._carry_earlier(need)
            except _Peel:
                context.rollback(point)
                raise

    def _carry_earlier(self, need: runs.NeedsEarlier) -> None:
        cell = next(c for c, each in self._collected.items() if each is need.earlier.owner)
        if need.only_last:
            self._collected[cell].carries_last = True
        else:
            self._carry_whole(cell)

    def _carry_whole(self, cell: Cell) -> None:
        self._carried_whole.add(cell)
        self._collected.pop(cell, None)
        for known in (self._crossing.forms, self._inits, self._steps):
            known.pop((cell, "count"), None)
            known.pop((cell, "last"), None)

    def _gather(self, variables: Sequence[Any], cells: Sequence[Cell]) -> dict[Hashable, Any]:
        """All that is carried, from the current heap."""
        values: dict[Hashable, Any] = dict(enumerate(variables))
        for cell in cells:
            content = heap.current().peek(cell)
            if cell not in self._collected:
                values[cell] = content
                continue
            values[cell, "count"] = runs.total(content.segments)
            if self._collected[cell].carries_last:
                values[cell, "last"] = lists.last(self._loop.brancher, content.segments)
        return values

    def _cells(self) -> list[Cell]:
        carried = [key for key in self._inits if isinstance(key, Cell)]
        return list(dict.fromkeys([*carried, *self._collected, *self._carried_whole]))

    def _attempt(self) -> list[Any]:
        variables = [self._inits[position] for position in range(self._variables)]
        self._inits = self._gather(variables, self._cells())
        self._crossing.widen(self._crossing.describe(self._inits))
        self._first_leaves = self._crossing.flatten(self._inits)
        count, proceed = self._extent()
        if sizes.all_of(sizes.gt(count, 0), proceed) == 0:
            return variables
        axes = [axis for packing in self._packings().values() for axis in packing.axes]
        self._inner: heap.Heap | None = None
        inits = [leaf.value for leaf in self._first_leaves]
        leaves, pieces = control.loop_for(count, self._step, inits, axes, proceed)
        return variables if self._inner is None else self._finish(self._inner, leaves, pieces)

    def _extent(self) -> tuple[Size, Size]:
        """The most trips, and whether the first one runs."""
        if self._bound is None:
            unbounded = self._loop.count == UNBOUNDED
            return self._loop.count - (0 if unbounded else self._first), self._proceed
        within = sizes.gt(self._bound, 0)
        if within not in _conjuncts(self._proceed) and within != 1:
            return sizes.maximum(self._bound, 1), self._proceed
        return self._bound, sizes.all_of(*(c for c in _conjuncts(self._proceed) if c != within))

    def _packings(self) -> dict[Cell, Packing]:
        return {
            cell: self._loop.lessons.packing(self._loop.site, each.items)
            for cell, each in self._collected.items()
            if each.items
        }

    def _step(self, trip: Size, leaves: list[Any]) -> control.Step:
        if self._first == 0 and any(map(_broadcasts, self._first_leaves, leaves)):
            raise _Peel
        leaves = [
            self._counted(*pair, trip) for pair in zip(self._first_leaves, leaves, strict=True)
        ]
        self._inner, inner = None, self._outer.fork()
        inner.reads = set()
        with heap.using(inner):
            entered = self._enter(trip, leaves)
            start = inner.fork()
            given = [entered[position] for position in range(self._variables)]
            try:
                proceed, variables = self._loop.body(trip + self._first, given)
            finally:
                self._outer.reads |= inner.reads
            before = self._knowledge()
            yielded = self._learn(start, entered, variables)
            carried = self._crossing.flatten(yielded)
            self._find_leaf_steps(leaves, carried)
            pieces = self._pieces(start)
            proceed = self._find_bound(trip, proceed)
            if self._knowledge() != before:
                raise _Again
            # What the body reads on one trip, it reads again after the writes of that trip.
            for cell in sorted(inner.reads, key=lambda cell: cell.born):
                if not self._crossing.boundary.precedes(cell):
                    heap.require_fresh(cell)
        self._inner = inner
        return control.Step([leaf.value for leaf in carried], pieces, proceed)

    def _knowledge(self) -> object:
        collected = [(cell, *vars(each).values()) for cell, each in self._collected.items()]
        return self._crossing.knowledge(), collected, self._steps | self._leaf_steps, self._bound

    def _enter(self, trip: Size, leaves: Sequence[Any]) -> dict[Any, Any]:
        entered = self._crossing.rebuild(leaves)
        for key, step in self._steps.items():
            if step is not None:
                entered[key] = sizes.resolve(self._inits[key] + trip * step)
        contents = heap.current().contents
        contents.update({key: value for key, value in entered.items() if isinstance(key, Cell)})
        for cell, collected in self._collected.items():
            last = (entered[cell, "last"],) if collected.carries_last else ()
            contents[cell] = Items((runs.Earlier(entered[cell, "count"], last, collected),))
        return entered

    def _learn(
        self, start: heap.Heap, entered: Mapping[Any, Any], variables: Sequence[Any]
    ) -> dict[Hashable, Any]:
        """Widens what is carried to hold the outcome of the body, which it returns."""
        inner, known = heap.current(), self._cells()
        changed = [c for c in inner.changed_since(start) if not self._crossing.boundary.precedes(c)]
        for cell in changed:
            if branches.appended(start.peek(cell), inner.peek(cell)) is None:
                if cell in self._collected:
                    self._carry_whole(cell)
                    raise _Again
            elif cell not in known:
                self._collected[cell] = _Collected()
        new = [cell for cell in changed if cell not in known]
        with context.inside(self._scope), heap.using(self._outer):
            inits = self._gather([], new)
            self._inits |= inits
            self._crossing.widen(self._crossing.describe(inits))
        yielded = self._gather(variables, known + new)
        if self._crossing.exact:
            yielded = {key: self._with_tensors_joined(x) for key, x in yielded.items()}
        described = self._crossing.describe(yielded)
        self._crossing.widen(described)
        if self._first == 0 and self._settles(described):
            raise _Peel
        for key, value in yielded.items():
            self._find_step(key, entered.get(key, self._inits[key]), value)
        return yielded

    def _with_tensors_joined(self, value: Any) -> Any:
        """Branches keep the body's own tensors apart, but the next trip gets one copy anyway."""
        options = forms.options_of(heap.narrowed(value))
        boundary = self._crossing.boundary
        own = [each for each in options if forms.form_of(each[1], boundary).kind == "tensor"]
        if len(own) < 2 or len({(x.first.dtype, x.first.rank) for _, x in own}) > 1:
            return value

        def joined(rest: Sequence[tuple[Size, Any]]) -> list[Any]:
            (condition, first), *others = rest
            if not others:
                return [first]
            brancher = Brancher(None, Lessons())
            return brancher.branch(condition, lambda: [first], lambda: joined(others))

        one = sizes.any_of(*(condition for condition, _ in own)), joined(own)[0]
        others = [each for each in options if all(each is not x for x in own)]
        return Choice((one, *others)) if others else one[1]

    def _settles(self, described: Mapping[Hashable, forms.Form]) -> bool:
        """Whether some value is of one form after any trip, but may be of another before."""
        return any(
            (widest := self._crossing.forms[key]).has_choice()
            and not widest.is_only_unset_at_first()
            and not form.has_choice()
            for key, form in described.items()
        )

    def _find_step(self, key: Hashable, before: Any, after: Any) -> None:
        if not all(type(each) in (int, Sym) for each in (self._inits[key], before, after)):
            step = None
        else:
            difference = sizes.resolve(after - before)
            step = difference if isinstance(difference, int) else None
        if key in self._steps:
            self._steps[key] = step if step == self._steps[key] else None
        elif step:
            self._steps[key] = step

    def _counted(self, first: Leaf, entered: Any, trip: Size) -> Any:
        step, start = self._leaf_steps.get(first.path), _integer(first.value)
        if step is None or start is None:
            return entered
        value = sizes.resolve(start + trip * step)
        return tensors.from_sizes(value) if isinstance(entered, Tensor) else value

    def _find_leaf_steps(self, entered: Sequence[Any], carried: Sequence[Leaf]) -> None:
        yielded = dict(carried)
        for first, before in zip(self._first_leaves, entered, strict=True):
            if first.path[0] in self._steps or first.path not in yielded:
                continue
            values = [_integer(each) for each in (first.value, before, yielded[first.path])]
            step = None if None in values else sizes.resolve(values[2] - values[1])  # type: ignore[operator]
            if first.path in self._leaf_steps:
                self._leaf_steps[first.path] = (
                    step if step == self._leaf_steps[first.path] else None
                )
            elif isinstance(step, int) and 0 < abs(step) < _LARGEST_STEP:
                self._leaf_steps[first.path] = step

    def _pieces(self, start: heap.Heap) -> list[Tensor]:
        pieces = []
        for cell, collected in self._collected.items():
            tail = branches.appended(start.peek(cell), heap.current().peek(cell))
            if tail is None or any(heap.narrowed(each) is POISON for each in tail):
                raise Poisoned
            if tail:
                items = runs.kind(tail, self._crossing.boundary)
                collected.items = items.merged(collected.items or items)
                if len(items.uneven) > 1 and is_short(self._loop.count):
                    raise context.unsupported("the items of a list vary in size along two axes")
                pieces += self._packings()[cell].pack(tail)
            elif collected.items:
                # The body appends only on a path that has turned out to fail.
                self._carry_whole(cell)
                raise _Again
            for origins in map(runs.origins, tail):
                collected.shares |= self._crossing.stand_ins(origins)
                collected.shares |= origins & self._crossing.tokens
        return pieces

    def _find_bound(self, trip: Size, proceed: Size) -> Size:
        """Takes `i < n` out of the condition of a while loop, which makes it a counted one."""
        if not self._seeks_bound:
            return proceed
        conjuncts = _conjuncts(proceed)
        bounds = [_bound_of(each, trip) for each in conjuncts]
        if self._bound is None:
            known = (n for n in bounds if n is not None and self._crossing.boundary.knows(n))
            self._bound = next(known, None)
            return proceed
        for position, bound in enumerate(bounds):
            if bound is not None and sizes.same(bound, self._bound):
                return sizes.all_of(*conjuncts[:position], *conjuncts[position + 1 :])
        if not sizes.holds(sizes.any_of(1 - proceed, sizes.lt(trip + 1, self._bound))):
            self._bound, self._seeks_bound = None, False
        return proceed

    def _finish(self, inner: heap.Heap, leaves: list[Any], pieces: list[Tensor]) -> list[Any]:
        self._outer.note_writes(inner)
        values = self._crossing.rebuild(leaves)
        self._outer.contents.update({k: v for k, v in values.items() if isinstance(k, Cell)})
        parts = iter(pieces)
        for cell, packing in self._packings().items():
            # The items are as old as the loop, and so are exposed to the body's writes.
            run = packing.unpack(parts, self._collected[cell].shares, self._crossing.boundary.time)
            self._outer.contents[cell] = Items((*self._outer.peek(cell).segments, run))
        return [values[position] for position in range(self._variables)]


def _integer(value: Any) -> Size | None:
    if isinstance(value, Tensor):
        is_known = (value.dtype, value.rank) == (I64, 0) and value.known is not None
        return tensors.elements(value)[0] if is_known else None
    return value if type(value) in (int, Sym) else None


def _broadcasts(first: Leaf, entered: Any) -> bool:
    if not isinstance(first.value, Tensor) or entered is UNDEFINED:
        return False
    sizes_then_now = zip(first.value.shape, tensors.as_tensor(entered).shape, strict=True)
    return any(then == 1 and now != 1 for then, now in sizes_then_now)


def _conjuncts(condition: Size) -> list[Size]:
    condition = sizes.ne(condition, 0)
    atom = symbolic.as_atom(condition)
    if atom and atom.kind == "and":
        return [each for operand in atom.operands for each in _conjuncts(operand)]
    return [condition]


def _bound_of(condition: Size, trip: Size) -> Size | None:
    """The n for which a condition means that `trip + 1 < n`."""
    atom = symbolic.as_atom(condition) or symbolic.as_atom(1 - condition)
    if atom is None or atom.kind != "ge":
        return None
    gap = atom.operands[0] if condition == atom.sym else -atom.operands[0] - 1
    step = -dict(symbolic.terms(gap)).get(tuple(symbolic.atoms(trip)), 0)
    return sizes.floordiv(gap + trip * step, step) + 2 if step > 0 else None
