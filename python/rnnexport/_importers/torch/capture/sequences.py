"""Lists, tuples and deques that have a length, or are given a position, known only at run time."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from typing import Any

import torch

from rnnexport._builder import checks, context, sizes, symbolic
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch.abstract import lists, runs
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.abstract.values import ListCell
from rnnexport._importers.torch.capture import (
    calls,
    flow,
    iteration,
    iterators,
    numbers,
    operators,
    run,
)
from rnnexport._importers.torch.capture.proxies import Either, OpenTuple, Stretch


def is_builtin(value: Any) -> bool:
    return type(value) in (list, OpenTuple, collections.deque)


def is_open(value: Any) -> bool:
    """Whether it is a sequence of run-time length."""
    is_list = issubclass(type(value), list | collections.deque)
    return is_list and run.current().world.has_markers and Stretch in map(type, value)


def as_tuple(items: list[Any]) -> Any:
    return OpenTuple(items) if is_open(items) else tuple(items)


def segments(items: Sequence[Any]) -> tuple[Any, ...]:
    world = run.current().world
    found = world.abstract(tuple(items))
    if any(not isinstance(each, Stretch | torch.Tensor | int | float) for each in items):
        world.sync()
    return found  # type: ignore[no-any-return]


def items_of(parts: Sequence[Any]) -> list[Any]:
    """A short run of known length is spelled out, so that Python can work on it."""
    items: list[Any] = []
    for part in parts:
        count = sizes.resolve(runs.count(part)) if isinstance(part, runs.Packed) else None
        is_short = isinstance(count, int) and count <= iteration.MAX_UNROLLED
        items += map(run.current().world.real, lists.spelled_out([part]) if is_short else [part])
    return items


def spelled_out(items: Sequence[Any]) -> list[Any]:
    """Each item by itself, which fixes the length."""
    if not is_open(items):
        return list(items)
    return list(map(run.current().world.real, lists.spelled_out(segments(items))))


def length(items: Sequence[Any]) -> Size:
    return runs.total([each.run if type(each) is Stretch else None for each in items])


def index(value: Any) -> Size:
    value = flow.definite(value)
    if isinstance(value, torch.Tensor):
        value = calls.call(torch.Tensor.item, value)
    if not numbers.is_number(value) or numbers.kind_of(value) is float:
        raise TypeError(f"'{type(value).__name__}' object cannot be interpreted as an integer")
    return numbers.size(value)


def is_dynamic(key: Any) -> bool:
    parts = (key.start, key.stop, key.step) if type(key) is slice else (key,)
    return any(
        isinstance(each, numbers.Symbolic | torch.Tensor) or type(each) is Either for each in parts
    )


def _bounds(key: slice) -> tuple[Size | None, Size | None, Size]:
    start, stop = (None if each is None else index(each) for each in (key.start, key.stop))
    return start, stop, 1 if key.step is None else index(key.step)


def want_constant(position: Size) -> None:
    """Unrolls a loop of fixed count whose trip picks from items that each exist by themselves."""
    active = run.current()
    for key, trip in active.loops:
        if trip in symbolic.unknowns(sizes.resolve(position)):
            active.lessons.unrolled.add(key)
            raise Restart


def get(items: Sequence[Any], key: Any) -> Any:
    if type(key) is slice:
        found = items_of(lists.sliced(segments(items), *_bounds(key)))
        return as_tuple(found) if isinstance(items, tuple | OpenTuple) else found
    position = index(key)
    if not is_open(items):
        if isinstance(position, int):
            return items[position]
        if not all(map(numbers.is_number, items)):
            want_constant(position)
    return run.current().world.real(lists.get(flow.brancher(), segments(items), position))


def _edit(items: Any, change: Callable[[ListCell], Any]) -> Any:
    world = run.current().world
    cell = world.abstract(items)
    world.sync()
    result = change(cell)
    if (limit := getattr(items, "maxlen", None)) is not None:
        kept = lists.sliced(lists.segments_of(cell), -limit, None, 1) if limit else ()
        lists.assign(cell, [lists.gathered(kept)] if len(kept) > 1 else kept)
    world.refresh()
    return world.real(result)


def put(items: Any, key: Any, value: Any) -> None:
    if type(key) is not slice:
        position, (new,) = index(key), segments([value])
        if not is_open(items):
            want_constant(position)
        _edit(items, lambda cell: lists.put(flow.brancher(), cell, position, new))
        return
    start, stop, step = _bounds(key)
    if step != 1:
        raise context.unsupported(
            "a slice of a list of run-time length is written only with step 1"
        )
    added, old = segments(iteration.to_list(value)), segments(items)
    head = () if start is None else lists.sliced(old, None, start, 1)
    tail = (
        ()
        if stop is None
        else lists.sliced(lists.sliced(old, start, None, 1), _past(old, head, stop), None, 1)
    )
    _edit(items, lambda cell: lists.assign(cell, [*head, *added, *tail]))


def _past(whole: Sequence[Any], head: Sequence[Any], stop: Size) -> Size:
    """How many items lie between the end of `head` and `stop`."""
    end = sizes.select(sizes.lt(stop, 0), stop + runs.total(whole), stop)
    return sizes.maximum(end - runs.total(head), 0)


def delete(items: Any, key: Any) -> None:
    if type(key) is slice:
        put(items, key, [])
    else:
        _pop(items, key)


def repeated(items: Sequence[Any], times: Any) -> Any:
    found = items_of(lists.repeated(segments(items), index(times)))
    return as_tuple(found) if isinstance(items, tuple | OpenTuple) else found


def unpacked(value: Any, count: int, star: int | None) -> tuple[Any, ...]:
    """The values for `count` targets, of which the one at `star` takes a list."""
    items = flow.definite(iteration.to_list(value))
    total, fixed = length(items), count - (star is not None)
    if isinstance(total, int) and (total < fixed or (total > fixed and star is None)):
        raise ValueError(f"expected {fixed} values to unpack, but got {total}")
    fits = sizes.eq(total, fixed) if star is None else sizes.ge(total, fixed)
    checks.require(fits, "expected {} values to unpack, but got {}", fixed, total)
    keys: list[Any] = list(range(count))
    if star is not None:
        keys[star:] = [slice(star, star - fixed or None), *range(star - fixed, 0)]
    return tuple(operators.get_item(items, key) for key in keys)


def transposed(rows: Sequence[Any]) -> Any:
    """`zip(*rows)`."""
    found = runs.columns(parts := segments(rows))
    if any(isinstance(each, runs.Earlier) for each in parts) or found is None:
        return iterators.zipped(*spelled_out(rows))
    checks.require(sizes.gt(runs.total(parts), 0), "zip(*items) needs at least one item")
    return iteration.iterator([as_tuple(items_of(column)) for column in found[1]])


def _append(items: Any, *added: Any) -> None:
    if getattr(items, "maxlen", None) is None:
        items.extend(added)
    else:
        new = segments(added)
        _edit(items, lambda cell: lists.assign(cell, lists.segments_of(cell) + new))


def _insert(items: Any, position: Any, value: Any) -> None:
    if getattr(items, "maxlen", None) is not None:
        _reverse(items)
        _append(items, value)
        _reverse(items)
    else:
        at, (new,) = index(position), segments([value])
        _edit(items, lambda cell: lists.insert(cell, at, new))


def _pop(items: Any, position: Any = -1) -> Any:
    at = index(position)
    return _edit(items, lambda cell: lists.pop(flow.brancher(), cell, at))


def _reverse(items: Any) -> None:
    _edit(
        items,
        lambda cell: lists.assign(cell, lists.sliced(lists.segments_of(cell), None, None, -1)),
    )


def extend(items: Any, iterable: Any) -> None:
    more = flow.definite(iteration.to_list(iterable))
    if is_open(items) or is_open(more):
        _append(items, *more)
    else:
        items.extend(more)


METHODS: dict[str, Any] = {
    "append": _append,
    "appendleft": lambda items, value: _insert(items, 0, value),
    "insert": _insert,
    "pop": _pop,
    "popleft": lambda items: _pop(items, 0),
    "reverse": _reverse,
    "copy": lambda items: items.copy(),
    "clear": lambda items: items.clear(),
}
"""For a sequence of run-time length, or a position that is symbolic."""
