"""Builtins, written in Python for the interpreter to run where their loops may have to stay."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from rnnexport._importers.capture import run

NOTHING: Any = Ellipsis


def total(iterable: Iterable[Any], /, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


def any_of(iterable: Iterable[Any]) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


def all_of(iterable: Iterable[Any]) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def reduced(function: Callable[..., Any], iterable: Iterable[Any], initial: Any = NOTHING) -> Any:
    for item in iterable:
        initial = item if initial is NOTHING else function(initial, item)
    if initial is NOTHING:
        raise TypeError("reduce() of empty iterable with no initial value")
    return initial


def extreme(items: Iterable[Any], is_max: bool, key: Any = None, default: Any = NOTHING) -> Any:
    best = score = NOTHING
    for item in items:
        own = item if key is None else key(item)
        if best is NOTHING or (own > score if is_max else own < score):
            best, score = item, own
    if best is NOTHING and default is NOTHING:
        raise ValueError("min() or max() of an empty sequence")
    return default if best is NOTHING else best


def contains(items: Iterable[Any], value: Any) -> bool:
    return any(item == value for item in items)


def same_items(left: Sequence[Any], right: Sequence[Any]) -> bool:
    return len(left) == len(right) and all(a == b for a, b in zip(left, right, strict=False))


def first(iterable: Iterable[Any], *default: Any) -> Any:
    for item in iterable:
        return item
    if not default:
        raise StopIteration
    return default[0]


def in_order(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    """A stable insertion sort of a list of known length, whose keys are known only at run time."""
    pairs = list(zip(keys, items, strict=True))
    for end in range(1, len(pairs)):
        for k in range(end, 0, -1):
            if pairs[k - 1][0] < pairs[k][0] if reverse else pairs[k][0] < pairs[k - 1][0]:
                pairs[k - 1], pairs[k] = pairs[k], pairs[k - 1]
    return [item for _, item in pairs]


def by_numbers(items: list[Any], key: Any, reverse: bool) -> list[Any]:
    """Sorts a list of any length, whose keys are numbers."""
    keys = [item if key is None else key(item) for item in items]
    numbers = [each.item() if isinstance(each, torch.Tensor) else each for each in keys]
    if not numbers:
        return []
    table = torch.tensor(numbers, dtype=torch.float64 if isinstance(numbers[0], float) else None)
    if table.dim() != 1:
        raise run.Definitive("a list of run-time length can be sorted only by a number")
    return [items[position] for position in table.argsort(stable=True, descending=reverse).tolist()]


def over_rows(
    function: Any, in_dims: Any, out_dims: Any, _random: str, _chunk: Any, *args: Any, **kwargs: Any
) -> Any:
    """`torch.vmap`."""
    axes = in_dims if isinstance(in_dims, tuple) else (in_dims,) * len(args)
    pairs = list(zip(args, axes, strict=True))
    count = next(x.size(axis) for x, axis in pairs if axis is not None)
    results = [
        function(*(x if axis is None else x.select(axis, row) for x, axis in pairs), **kwargs)
        for row in range(count)
    ]
    if isinstance(results[0], torch.Tensor):
        return torch.stack(results, out_dims)
    columns = list(zip(*results, strict=True))
    axes = out_dims if isinstance(out_dims, tuple) else (out_dims,) * len(columns)
    return tuple(torch.stack(column, axis) for column, axis in zip(columns, axes, strict=True))


def chained(*iterables: Iterable[Any]) -> list[Any]:
    return [item for iterable in iterables for item in iterable]
