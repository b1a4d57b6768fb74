"""Loops over iterables.

Python runs a loop trip by trip, unless its length or its end is known only at run time, or it is
long and has work to do. Then it stays a loop.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

import torch

from rnnexport._builder import checks, context, layout, sizes, symbolic
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.abstract.loops import UNBOUNDED
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    flow,
    numbers,
    operators,
    run,
    sequences,
)
from rnnexport._importers.torch.capture.proxies import Range

MAX_UNROLLED = 16
MAX_TRIPS = 1_000_000

Consume = Callable[[Any], Size]
"""Makes one trip with an item, and says whether to go on."""


class Counted(NamedTuple):
    """An iterable whose items can be had by position."""

    length: Size
    item: Callable[[Size], Any]


class Lazy:
    """An iterator that can become a loop, unless its items are pulled from it one by one."""

    def __init__(
        self,
        pull: Callable[[], Iterator[Any]],
        push: Callable[[Consume], None] | None = None,
        counted: Counted | None = None,
        *,
        is_open: bool = False,
        is_native: bool = False,
        positions: Callable[[], Counted | None] | None = None,
    ) -> None:
        """If `is_native`, what `pull` gives is the model's own generator.

        `positions` is a last resort, for a loop that walks several iterators at once.
        """
        self._is_native, self._positions, self._skipped = is_native, positions, 0
        self._pull, self._push, self._counted, self.is_open = pull, push, counted, is_open
        self._pulled: Iterator[Any] | None = None
        self._is_spent = False
        run.current().world.note_made(self)

    @staticmethod
    def over(counted: Counted) -> Lazy:
        def pull() -> Iterator[Any]:
            length = checks.pin(counted.length, "the length of what is iterated in this way")
            return map(counted.item, range(made._skipped, length))

        made = Lazy(pull, counted=counted, is_open=True)
        return made

    @property
    def has_positions(self) -> bool:
        return self._pulled is None and bool(self._counted or self._positions)

    def _spend(self) -> bool:
        run.current().world.require_new(self)
        if self._is_spent:
            raise context.unsupported("an iterator that a loop has used cannot be used again")
        self._is_spent = self._pulled is None
        return self._is_spent

    def take_counted(self) -> Counted | None:
        if not (self._counted and self._spend()):
            return None
        (length, item), skipped = self._counted, self._skipped
        left = length if length == UNBOUNDED else length - skipped
        return Counted(left, lambda position: item(position + skipped))

    def take_positions(self) -> Counted | None:
        return self._positions() if self._positions and self._spend() else self.take_counted()

    def advance(self) -> Any:
        """`next`, where running out is an error. The rest can still become a loop."""
        if not (self._counted and self._spend()):
            return next(self)
        self._is_spent, self._skipped = False, self._skipped + 1
        checks.require(sizes.ge(self._counted.length, self._skipped), "StopIteration")
        return self._counted.item(self._skipped - 1)

    def take_push(self) -> Callable[[Consume], None] | None:
        return self._push if self._push and self._spend() else None

    def _started(self) -> Iterator[Any]:
        if self._pulled is None:
            self._spend()
            self._pulled, self._is_spent = calls.inside(self._pull), False
        return self._pulled

    def __iter__(self) -> Lazy:
        return self

    def __next__(self) -> Any:
        source = self._started()
        return next(source) if self._is_native else calls.inside(next, source)

    def __getattr__(self, name: str) -> Any:
        if name not in ("send", "throw", "close"):
            raise AttributeError(name)
        return getattr(self._started(), name)


def is_open(iterable: Any) -> bool:
    """Whether a loop over it might stay a loop."""
    if isinstance(iterable, Lazy):
        return iterable.is_open
    if type(iterable) is range:
        return bool(iterable[MAX_UNROLLED:])
    return isinstance(iterable, torch.Tensor | Range) or sequences.is_open(iterable)


def counted(iterable: Any) -> Counted | None:
    if isinstance(iterable, Lazy):
        return iterable.take_counted()
    if isinstance(iterable, range | Range):
        start, stop, step = map(numbers.size, (iterable.start, iterable.stop, iterable.step))
        length = layout.range_length(start, stop, step)
        return Counted(length, lambda position: numbers.real(start + position * step))
    if isinstance(iterable, torch.Tensor) or type(iterable) in (list, tuple) or is_open(iterable):
        length = numbers.size(operators.length(iterable))

        def item(position: Size) -> Any:
            now = numbers.size(operators.length(iterable))
            checks.require_equal(now, length, "length of a list that a loop is walking")
            return operators.get_item(iterable, numbers.real(position))

        return Counted(length, item)
    return None


def iterator(iterable: Any) -> Any:
    """`iter`. Call it within `flow.deciding`."""
    iterable = flow.definite(iterable)
    if is_open(iterable) and not isinstance(iterable, Lazy) and (found := counted(iterable)):
        return Lazy.over(found)
    if not isinstance(iterable, Lazy) and (method := attributes.special(iterable, "__iter__")):
        return calls.call(method, iterable)
    made = calls.outside(iter, iterable)
    if made is not iterable:
        run.current().world.note_made(made)
    return made


def pulled(iterable: Any) -> Iterator[Any]:
    source = flow.deciding(lambda: iterator(iterable))
    run.current().world.require_new(source)
    return _drawn(source)


def _drawn(source: Iterator[Any]) -> Iterator[Any]:
    end = object()
    while (item := calls.outside(next, source, end)) is not end:
        yield item


def each(iterable: Any, consume: Consume) -> None:
    node = run.current().node

    def walk() -> None:
        source = flow.definite(iterable)
        if type(source) is not range:
            source = iterator(source)
        run.current().node = node
        if isinstance(source, range | Lazy) and (found := counted(source)):
            _each_counted(found, consume)
        elif isinstance(source, Lazy) and (push := source.take_push()):
            push(consume)
        else:
            _unrolled(pulled(source), consume, None)

    flow.deciding(walk)


def _each_counted(source: Counted, consume: Consume) -> None:
    active, length = run.current(), sizes.resolve(source.length)
    key = active.node, length if isinstance(length, int) else None
    if key in active.lessons.unrolled:
        length = checks.pin(length, "the number of trips of a loop that has to be unrolled")
    elif isinstance(length, Sym) or key in active.lessons.rolled or _is_written_as_a_loop():
        flow.loop(key if _can_fix(length) else None, length, 1, lambda k: consume(source.item(k)))
        return

    def after_trip(position: int, goes_on: Size, has_worked: bool) -> None:
        is_long = has_worked and length - position > MAX_UNROLLED
        if is_long or (isinstance(goes_on, Sym) and length - position > 2):
            _roll(key)

    _unrolled(range(length), lambda position: consume(source.item(position)), after_trip)


def _is_written_as_a_loop() -> bool:
    """Whether it stands for one of PyTorch's operators, such as `scan`."""
    frames = run.current().frames
    return bool(frames) and frames[-1].function.__module__.endswith(".capture.eager")


def _can_fix(size: Size) -> bool:
    is_free = run.current().required_axes.isdisjoint(symbolic.sources(size))
    return is_free and sizes.example(size) not in (None, UNBOUNDED)


def _roll(key: Hashable) -> None:
    lessons = run.current().lessons
    if key not in lessons.unrolled:
        lessons.rolled.add(key)
        raise Restart


def _unrolled(
    items: Iterable[Any],
    consume: Consume,
    after_trip: Callable[[int, Size, bool], None] | None,
    first: int = 0,
) -> None:
    active, node, remaining = run.current(), run.current().node, iter(items)
    for position, item in enumerate(remaining, first):
        if position == MAX_TRIPS:
            _refuse_endless()
        work, goes_on = active.work, sizes.ne(consume(item), 0)
        active.node = node
        if after_trip and goes_on != 0:
            after_trip(position, goes_on, active.work > work)
        if goes_on != 1:
            rest = functools.partial(_unrolled, remaining, consume, after_trip, position + 1)
            flow.branch(goes_on, rest, lambda: None)
            return


def _refuse_endless() -> NoReturn:
    raise run.Definitive(f"a loop that Python runs is limited to {MAX_TRIPS} trips")


def repeat(test: Callable[[], Size], trip: Callable[[], Size], first: int = 0) -> None:
    """A `while` loop."""
    active, node = run.current(), run.current().node
    key, working_trips = (node, None), 0
    is_rolled = key in active.lessons.rolled or _is_written_as_a_loop()
    is_unrolled = key in active.lessons.unrolled

    def rolled_trip(_: Size) -> Size:
        return numbers.truth(flow.branch(trip(), lambda: numbers.from_truth(test()), bool))

    for position in range(first, MAX_TRIPS):
        work, condition = active.work, sizes.ne(test(), 0)
        active.node = node
        if is_unrolled and sizes.example(condition) is not None:
            condition = checks.pin(condition, "the test of a loop that has to be unrolled")
        if condition == 0:
            return
        if isinstance(condition, Sym) or (is_rolled and not is_unrolled):
            if position:
                _roll(key)
            can_unroll = not is_unrolled and _can_fix(condition)
            flow.loop(key if can_unroll else None, UNBOUNDED, condition, rolled_trip)
            return
        goes_on = sizes.ne(trip(), 0)
        working_trips += active.work > work
        if isinstance(goes_on, Sym) or working_trips > MAX_UNROLLED:
            _roll(key)
        if goes_on != 1:
            flow.branch(goes_on, functools.partial(repeat, test, trip, position + 1), lambda: None)
            return
    _refuse_endless()


def to_list(iterable: Any) -> list[Any]:
    def collect() -> list[Any]:
        source = flow.definite(iterable)
        if type(source) in (tuple, range, torch.Size) or sequences.is_builtin(source):
            return list(source)
        if isinstance(source, torch.Tensor):
            return list(calls.call(torch.unbind, source))
        items: list[Any] = []
        roots = run.current().roots
        roots.append(items)
        try:
            each(source, lambda item: items.append(item) or 1)  # type: ignore[func-returns-value]
        finally:
            roots.pop()
        return items

    return flow.deciding(collect)
