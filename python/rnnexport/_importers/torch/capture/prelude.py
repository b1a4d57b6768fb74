"""Builtins, written in Python for the interpreter to run where their loops may have to stay."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from rnnexport._importers.torch.capture import run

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


def _index(items: Sequence[Any], value: Any) -> int:
    for position, item in enumerate(items):
        if _equals(item, value):
            return position
    raise ValueError("the value is not in the list")


def _count(items: Sequence[Any], value: Any) -> int:
    return sum(1 for item in items if _equals(item, value))


def _remove(items: list[Any], value: Any) -> None:
    del items[_index(items, value)]


def _equals(item: Any, value: Any) -> Any:
    return item is value or item == value


SEARCHES: dict[str, Callable[..., Any]] = {"index": _index, "count": _count, "remove": _remove}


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


def flattened(iterables: Iterable[Iterable[Any]]) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


def _chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    yield from flattened(iterables)


def _pairwise(iterable: Iterable[Any]) -> Iterator[Any]:
    last = None
    for item in iterable:
        if last is not None:
            yield last[0], item
        last = (item,)


def _accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    if initial is not None:
        yield initial
    for item in iterable:
        if initial is None:
            initial = item
        else:
            initial = initial + item if func is None else func(initial, item)
        yield initial


def _islice(iterable: Iterable[Any], *bounds: Any) -> Iterator[Any]:
    start, stop, step = (None, *bounds, None) if len(bounds) == 1 else (*bounds, None)[:3]
    start, step = start or 0, step or 1
    if stop is not None and stop <= 0:
        return
    for position, item in enumerate(iterable):
        if position >= start and (position - start) % step == 0:
            yield item
        if stop is not None and position + 1 >= stop:
            return


def _product(*iterables: Iterable[Any], repeat: int = 1) -> Iterator[Any]:
    yield from _combined([x if isinstance(x, range) else list(x) for x in iterables] * repeat, ())


def _combined(pools: list[Any], head: tuple[Any, ...]) -> Iterator[Any]:
    if not pools:
        yield head
        return
    for item in pools[0]:
        yield from _combined(pools[1:], (*head, item))


def _starmap(function: Any, iterable: Iterable[Any]) -> Iterator[Any]:
    for args in iterable:
        yield function(*args)


def _takewhile(predicate: Any, iterable: Iterable[Any]) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


def _groupby(iterable: Iterable[Any], key: Any = None) -> Iterator[Any]:
    label, group = None, list[Any]()
    for item in iterable:
        own = item if key is None else key(item)
        if not group:
            label = own
        elif own != label:
            yield label, iter(group)
            label, group = own, []
        group.append(item)
    if group:
        yield label, iter(group)


ITERTOOLS: dict[Any, Callable[..., Iterator[Any]]] = {
    itertools.chain: _chain,
    itertools.pairwise: _pairwise,
    itertools.accumulate: _accumulate,
    itertools.groupby: _groupby,
    itertools.islice: _islice,
    itertools.product: _product,
    itertools.starmap: _starmap,
    itertools.takewhile: _takewhile,
}


def _vstack(tensors: Any) -> torch.Tensor:
    return torch.cat([x.reshape(1, -1) if x.dim() < 2 else x for x in tensors])


def _hstack(tensors: Any) -> torch.Tensor:
    return torch.cat([x if x.dim() else x[None] for x in tensors], int(tensors[0].dim() > 1))


def _dstack(tensors: Any) -> torch.Tensor:
    return torch.cat([torch.atleast_3d(x) for x in tensors], 2)


def _column_stack(tensors: Any) -> torch.Tensor:
    return torch.cat([x.reshape(-1, 1) if x.dim() < 2 else x for x in tensors], 1)


def _pad_sequence(
    rows: Any, batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> torch.Tensor:
    shape = len(rows), max(map(len, rows)), *rows[0].shape[1:]
    padded: torch.Tensor = rows[0].new_full(shape, padding_value)
    for position, row in enumerate(rows):
        start = 0 if padding_side == "right" else padded.size(1) - len(row)
        padded[position, start : start + len(row)] = row
    return padded if batch_first else padded.transpose(0, 1).contiguous()


def _split_with_sizes(whole: torch.Tensor, split_sizes: Any, dim: int = 0) -> tuple[Any, ...]:
    if sum(split_sizes) != whole.size(dim):
        raise RuntimeError("the sizes of a split must add up to that of the axis")
    start, pieces = 0, []
    for size in split_sizes:
        pieces.append(whole.narrow(dim, start, size))
        start += size
    return tuple(pieces)


ON_OPEN_LISTS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("vstack", "row_stack"), _vstack),
    "hstack": _hstack,
    "dstack": _dstack,
    "column_stack": _column_stack,
    "pad_sequence": _pad_sequence,
    "split_with_sizes": _split_with_sizes,
}
"""By name, the operators that take a list of run-time length in this way."""
