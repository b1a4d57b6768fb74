"""`zip`, `map`, `itertools` and their kin, whose loops may have to stay loops."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CellType
from typing import Any

from rnnexport._builder import checks, sizes
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch.abstract.loops import UNBOUNDED
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    flow,
    iteration,
    numbers,
    operators,
    run,
    sequences,
)


def zipped(*iterables: Any, strict: bool = False) -> Any:
    sources = list(map(flow.definite, iterables))
    drawn = [k for k, x in enumerate(sources) if isinstance(x, Iterator) and not _has_positions(x)]
    can_lead = len(drawn) == 1 and isinstance(sources[drawn[0]], iteration.Lazy) and not strict
    if not any(map(iteration.is_open, sources)) or (drawn and not can_lead):
        return _made(zip(*map(iteration.pulled, sources), strict=strict))
    parts = [_by_position(x) for k, x in enumerate(sources) if k not in drawn]
    if drawn:
        return _led_by(sources[drawn[0]], drawn[0], parts)
    for part in parts if strict else ():
        checks.require_equal(part.length, parts[0].length, "length of an argument of zip")
    return iteration.Lazy.over(
        iteration.Counted(_shortest(parts), lambda k: tuple(part.item(k) for part in parts))
    )


def _has_positions(source: Iterator[Any]) -> bool:
    return isinstance(source, iteration.Lazy) and source.has_positions


def _by_position(source: Any) -> iteration.Counted:
    found = (
        source.take_positions() if isinstance(source, iteration.Lazy) else iteration.counted(source)
    )
    found = found or iteration.counted(iteration.to_list(source))
    assert found is not None
    return found


def _shortest(parts: Sequence[iteration.Counted]) -> Size:
    lengths = [part.length for part in parts if part.length != UNBOUNDED]
    return functools.reduce(sizes.minimum, lengths or [UNBOUNDED])


def _led_by(
    leader: iteration.Lazy, place: int, others: Sequence[iteration.Counted]
) -> iteration.Lazy:
    """`zip` with one generator, which is not drawn from once an argument before it has ended."""
    before, shortest = _shortest(others[:place]), _shortest(others)

    def push(consume: iteration.Consume) -> None:
        def trip(pair: tuple[Any, Any]) -> Size:
            position = numbers.size(pair[0])

            def hand_over() -> Any:
                items = [other.item(position) for other in others]
                more = consume((*items[:place], pair[1], *items[place:]))
                return numbers.from_truth(sizes.all_of(more, is_below(position + 1, before)))

            return numbers.truth(flow.branch(is_below(position, shortest), hand_over, bool))

        flow.branch(
            is_below(0, before), lambda: iteration.each(enumerated(leader), trip), lambda: None
        )

    def is_below(position: Size, length: Size) -> Size:
        return 1 if length == UNBOUNDED else sizes.lt(position, length)

    def pull() -> Iterator[Any]:
        sources = [iteration.pulled(iteration.Lazy.over(other)) for other in others]
        return zip(*sources[:place], iteration.pulled(leader), *sources[place:], strict=False)

    return iteration.Lazy(pull, push, is_open=True)


def mapped(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return _transformed(iterables[0], functools.partial(calls.call, function))
    return _transformed(zipped(*iterables), lambda items: calls.call(function, *items))


def _transformed(iterable: Any, change: Callable[[Any], Any]) -> iteration.Lazy:
    source = iteration.iterator(iterable)
    if isinstance(source, iteration.Lazy) and (found := source.take_counted()):
        return iteration.Lazy.over(
            iteration.Counted(found.length, lambda position: change(found.item(position)))
        )
    return _passed_on(
        source,
        lambda item, consume: consume(change(item)),
        lambda: map(change, iteration.pulled(source)),
    )


def _passed_on(
    source: Any, trip: Callable[[Any, iteration.Consume], Size], pull: Callable[[], Iterator[Any]]
) -> iteration.Lazy:
    def push(consume: iteration.Consume) -> None:
        iteration.each(source, lambda item: trip(item, consume))

    return iteration.Lazy(pull, push, is_open=iteration.is_open(source))


def enumerated(iterable: Any, start: Any = 0) -> Any:
    source = iteration.iterator(iterable)
    if not isinstance(source, iteration.Lazy):
        return _made(
            (start + position, item) for position, item in enumerate(iteration.pulled(source))
        )
    if found := source.take_counted():
        return iteration.Lazy.over(
            iteration.Counted(found.length, lambda k: (start + numbers.real(k), found.item(k)))
        )
    counter = CellType(start)
    run.current().world.abstract(counter)

    def numbered(item: Any) -> tuple[Any, Any]:
        counter.cell_contents = (position := counter.cell_contents) + 1
        return position, item

    return _transformed(source, numbered)


def filtered(function: Any, iterable: Any) -> iteration.Lazy:
    source = iteration.iterator(iterable)

    def passes(item: Any) -> Size:
        return operators.truth(item if function is None else calls.call(function, item))

    def trip(item: Any, consume: iteration.Consume) -> Size:
        more = flow.branch(passes(item), lambda: numbers.from_truth(consume(item)), lambda: True)
        return numbers.truth(more)

    def pull() -> Iterator[Any]:
        return (
            x
            for x in iteration.pulled(source)
            if checks.decide(passes(x), "the outcome of a filter")
        )

    return _passed_on(source, trip, pull)


def backwards(iterable: Any) -> Any:
    source = flow.definite(iterable)
    if (
        iteration.is_open(source)
        and not isinstance(source, iteration.Lazy)
        and (found := iteration.counted(source))
    ):
        return iteration.Lazy.over(
            iteration.Counted(found.length, lambda k: found.item(found.length - 1 - k))
        )
    if own := attributes.special(source, "__reversed__"):
        return calls.call(own, source)
    return _made(calls.outside(reversed, source))


def counting(start: Any = 0, step: Any = 1) -> iteration.Lazy:
    return iteration.Lazy.over(
        iteration.Counted(UNBOUNDED, lambda position: start + numbers.real(position) * step)
    )


def repeating(value: Any, times: Any = None) -> Any:
    if type(times) is int:
        return _made(itertools.repeat(value, times))
    length = UNBOUNDED if times is None else sizes.maximum(sequences.index(times), 0)
    return iteration.Lazy.over(iteration.Counted(length, lambda _: value))


def from_prelude(
    native: Any, generator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """One of `itertools`, as a generator of ours wherever its loop might stay."""
    operands = list(map(flow.definite, args))
    if not any(
        isinstance(x, iteration.Lazy | numbers.Symbolic) or iteration.is_open(x) for x in operands
    ):
        return calls.natively(native, args, kwargs)
    made = calls.call(generator, *operands, **kwargs)
    made.is_open = True
    return made


def _made(source: Iterator[Any]) -> Iterator[Any]:
    run.current().world.note_made(source)
    return source
