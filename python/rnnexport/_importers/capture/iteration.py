"""Loops over iterables.

Python runs a loop trip by trip, unless its length or its end is known only at run time, or it is
long and has work to do. Then it stays a loop.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import CellType
from typing import Any, NamedTuple, NoReturn

import torch

from rnnexport._builder import checks, context, layout, sizes, symbolic
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.abstract.crossing import Restart
from rnnexport._importers.abstract.loops import UNBOUNDED
from rnnexport._importers.capture import attributes, calls, flow, numbers, operators, run, sequences
from rnnexport._importers.capture.proxies import Range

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
    ) -> None:
        """If `is_native`, what `pull` gives is the model's own generator."""
        self._is_native = is_native
        self._pull, self._push, self._counted, self.is_open = pull, push, counted, is_open
        self._pulled: Iterator[Any] | None = None
        self._is_spent = False
        run.current().world.note_made(self)

    @staticmethod
    def over(counted: Counted) -> Lazy:
        def pull() -> Iterator[Any]:
            length = checks.pin(counted.length, "the length of what is iterated in this way")
            return map(counted.item, range(length))

        return Lazy(pull, counted=counted, is_open=True)

    def _spend(self) -> bool:
        run.current().world.require_new(self)
        if self._is_spent:
            raise context.unsupported("an iterator that a loop has used cannot be used again")
        self._is_spent = self._pulled is None
        return self._is_spent

    def take_counted(self) -> Counted | None:
        return self._counted if self._counted and self._spend() else None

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


def zipped(*iterables: Any, strict: bool = False) -> Any:
    sources = list(map(flow.definite, iterables))
    endless = [isinstance(x, Iterator) and not (isinstance(x, Lazy) and x.is_open) for x in sources]
    if not any(map(is_open, sources)) or any(endless):
        return _made(zip(*map(pulled, sources), strict=strict))
    parts = [each for x in sources if (each := counted(x) or counted(to_list(x)))]
    lengths = [part.length for part in parts if part.length != UNBOUNDED] or [UNBOUNDED]
    for length in lengths if strict else ():
        checks.require_equal(length, lengths[0], "length of an argument of zip")
    shortest = functools.reduce(sizes.minimum, lengths)
    return Lazy.over(Counted(shortest, lambda k: tuple(part.item(k) for part in parts)))


def mapped(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return _transformed(iterables[0], functools.partial(calls.call, function))
    return _transformed(zipped(*iterables), lambda items: calls.call(function, *items))


def _transformed(iterable: Any, change: Callable[[Any], Any]) -> Lazy:
    source = iterator(iterable)
    if isinstance(source, Lazy) and (found := source.take_counted()):
        return Lazy.over(Counted(found.length, lambda position: change(found.item(position))))
    return _passed_on(
        source, lambda item, consume: consume(change(item)), lambda: map(change, pulled(source))
    )


def _passed_on(
    source: Any, trip: Callable[[Any, Consume], Size], pull: Callable[[], Iterator[Any]]
) -> Lazy:
    def push(consume: Consume) -> None:
        each(source, lambda item: trip(item, consume))

    return Lazy(pull, push, is_open=is_open(source))


def enumerated(iterable: Any, start: Any = 0) -> Any:
    source = iterator(iterable)
    if not isinstance(source, Lazy):
        return _made((start + position, item) for position, item in enumerate(pulled(source)))
    if found := source.take_counted():
        return Lazy.over(Counted(found.length, lambda k: (start + numbers.real(k), found.item(k))))
    counter = CellType(start)
    run.current().world.abstract(counter)

    def numbered(item: Any) -> tuple[Any, Any]:
        counter.cell_contents = (position := counter.cell_contents) + 1
        return position, item

    return _transformed(source, numbered)


def filtered(function: Any, iterable: Any) -> Lazy:
    source = iterator(iterable)

    def passes(item: Any) -> Size:
        return operators.truth(item if function is None else calls.call(function, item))

    def trip(item: Any, consume: Consume) -> Size:
        more = flow.branch(passes(item), lambda: numbers.from_truth(consume(item)), lambda: True)
        return numbers.truth(more)

    def pull() -> Iterator[Any]:
        return (x for x in pulled(source) if checks.decide(passes(x), "the outcome of a filter"))

    return _passed_on(source, trip, pull)


def backwards(iterable: Any) -> Any:
    source = flow.definite(iterable)
    if is_open(source) and not isinstance(source, Lazy) and (found := counted(source)):
        return Lazy.over(Counted(found.length, lambda k: found.item(found.length - 1 - k)))
    if own := attributes.special(source, "__reversed__"):
        return calls.call(own, source)
    return _made(calls.outside(reversed, source))


def counting(start: Any = 0, step: Any = 1) -> Lazy:
    return Lazy.over(Counted(UNBOUNDED, lambda position: start + numbers.real(position) * step))


def _made(source: Iterator[Any]) -> Iterator[Any]:
    run.current().world.note_made(source)
    return source
