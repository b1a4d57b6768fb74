"""Python's operations on lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rnnexport._builder import checks, context, layout, sizes, slicing, tensors
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch.abstract import heap, runs
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.packing import Packing
from rnnexport._importers.torch.abstract.runs import Earlier, NeedsEarlier, Rows, Run, Zipped
from rnnexport._importers.torch.abstract.values import Cell, Items, ListCell, new_tensor, now

MAX_SPELLED_OUT = 4096


def segments_of(cell: ListCell) -> tuple[Any, ...]:
    return heap.definite(heap.load(cell)).segments  # type: ignore[no-any-return]


def assign(cell: ListCell, segments: Sequence[Any]) -> None:
    heap.store(cell, Items(tuple(segments)))


def is_plain(segments: Sequence[Any]) -> bool:
    return not any(isinstance(each, Run) for each in segments)


def spelled_out(segments: Sequence[Any]) -> list[Any]:
    """Each item by itself, which fixes the length."""
    items = []
    for segment in segments:
        if isinstance(segment, Earlier):
            raise NeedsEarlier(segment)
        if not isinstance(segment, Run):
            items.append(segment)
            continue
        count = checks.pin(runs.count(segment), "the length of a list that is used in this way")
        if count > MAX_SPELLED_OUT:
            raise context.unsupported(
                f"a list that is used in this way is limited to {MAX_SPELLED_OUT} items"
            )
        items += [runs.item(segment, position) for position in range(count)]
    return items


def _position(segments: Sequence[Any], index: Size) -> Size:
    total = runs.total(segments)
    position = sizes.select(sizes.lt(index, 0), index + total, index)
    checks.require_position(position, total, "list index {} is out of range", index)
    return position


def get(brancher: Brancher, segments: Sequence[Any], index: Size) -> Any:
    position = _position(segments, index)
    if sizes.same(position, runs.total(segments) - 1):
        return last(brancher, segments)
    return _get(brancher, segments, position)


def _get(brancher: Brancher, segments: Sequence[Any], position: Size) -> Any:
    if len(segments) == 1:
        return runs.item(segments[0], position) if isinstance(segments[0], Run) else segments[0]
    if isinstance(position, Sym) and set(map(type, segments)) in ({int}, {float}):
        return runs.item(gathered(segments), position)
    head, tail = segments[: len(segments) // 2], segments[len(segments) // 2 :]
    middle = runs.total(head)
    return brancher.branch(
        sizes.lt(position, middle),
        lambda: [_get(brancher, head, position)],
        lambda: [_get(brancher, tail, position - middle)],
    )[0]


def last(brancher: Brancher, segments: Sequence[Any]) -> Any:
    """The last item, which is undefined if there is none."""
    if not segments:
        return UNDEFINED
    final = segments[-1]
    if isinstance(final, Earlier):
        if not final.last:
            raise NeedsEarlier(final, only_last=True)
        return final.last[0]
    if not isinstance(final, Run):
        return final
    return brancher.branch(
        sizes.gt(runs.count(final), 0),
        lambda: [runs.item(final, runs.count(final) - 1)],
        lambda: [last(brancher, segments[:-1])],
    )[0]


def gathered(
    segments: Sequence[Any],
    change: Callable[[tensors.Tensor], tensors.Tensor] = lambda x: x,
    shares: frozenset[Cell] = frozenset(),
) -> Rows | Zipped:
    """The items as one run, to whose stacked tensor `change` is applied."""
    shares |= frozenset().union(*map(runs.origins, segments))
    if found := runs.columns(segments):
        return Zipped(tuple(gathered(column, change, shares) for column in found[1]), found[0])
    rows, kind = new_tensor(change(runs.stacked(segments)), shares=shares), runs.kind(segments)
    return Rows(rows, numbers=kind.numbers, constant=kind.constant)


def _replaced(segments: Sequence[Any], position: Size, value: Any) -> runs.Packed:
    if found := runs.columns([*segments, value]):
        columns = (_replaced(column[:-1], position, column[-1]) for column in found[1])
        return Zipped(tuple(columns), found[0])
    shares = frozenset().union(*map(runs.origins, [*segments, value]))
    kind = runs.kind([*segments, value])
    if len(kind.uneven) == 1 or kind.container:
        packing = Packing(kind, None, None)
        items = [
            *_between(segments, None, position),
            value,
            *_between(segments, position + 1, None),
        ]
        return packing.unpack(iter(packing.pack(items)), shares, now())
    row = slicing.select(runs.as_rows(value), 0, 0)
    rows = slicing.assign(runs.stacked(segments), row, 0, position)
    return Rows(new_tensor(rows, shares=shares), numbers=kind.numbers, constant=kind.constant)


def put(brancher: Brancher, cell: ListCell, index: Size, value: Any) -> None:
    segments = segments_of(cell)
    position = sizes.resolve(_position(segments, index))
    if not is_plain(segments):
        assign(cell, [_replaced(segments, position, value)])
    elif isinstance(position, int):
        assign(cell, [*segments[:position], value, *segments[position + 1 :]])
    else:
        assign(
            cell,
            [
                brancher.branch(sizes.eq(position, k), lambda: [value], [old].copy)[0]
                for k, old in enumerate(segments)
            ],
        )


def sliced(
    segments: Sequence[Any], start: Size | None, stop: Size | None, step: Size
) -> Sequence[Any]:
    bounds: list[Any] = [
        None if each is None else sizes.resolve(each) for each in (start, stop, step)
    ]
    if step == 0:
        checks.fail("the step of a slice cannot be zero")
    if not segments or (is_plain(segments) and not any(isinstance(b, Sym) for b in bounds)):
        return segments[slice(*bounds)]
    drops_first = isinstance(start, int) and 0 <= start <= len(segments) and stop is None
    if drops_first and step == 1 and is_plain(segments[: bounds[0]]):
        return segments[bounds[0] :]
    if step == 1 and not is_plain(segments):
        return _between(segments, start, stop)
    return [gathered(segments, lambda rows: slicing.slice_axis(rows, 0, start, stop, step))]


def _between(segments: Sequence[Any], start: Size | None, stop: Size | None) -> Sequence[Any]:
    """Touches only the items that it takes."""
    total = runs.total(segments)

    def bound(position: Size) -> Size:
        return sizes.clamp(
            sizes.select(sizes.lt(position, 0), position + total, position), 0, total
        )

    first, last = bound(0 if start is None else start), bound(total if stop is None else stop)
    taken: list[Any] = []
    offset: Size = 0
    for segment in segments:
        if isinstance(segment, Earlier):
            raise NeedsEarlier(segment)
        count = runs.count(segment)
        begin = sizes.clamp(first - offset, 0, count)
        length = sizes.clamp(last - offset, begin, count) - begin
        offset += count
        if sizes.same(length, count):
            taken.append(segment)
        elif not sizes.same(length, 0):
            run = segment if isinstance(segment, runs.Packed) else gathered([segment])
            taken.append(runs.stretch(run, begin, length))
    return taken


def insert(cell: ListCell, index: Size, value: Any) -> None:
    segments = segments_of(cell)
    head = sliced(segments, None, index, 1) if index != 0 else ()
    assign(cell, [*head, value, *sliced(segments, index, None, 1)])


def pop(brancher: Brancher, cell: ListCell, index: Size) -> Any:
    segments = segments_of(cell)
    value, position = get(brancher, segments, index), _position(segments, index)
    if index == -1 and not isinstance(segments[-1], Run):
        assign(cell, segments[:-1])
    else:
        head = sliced(segments, None, position, 1) if position != 0 else ()
        assign(cell, [*head, *sliced(segments, position + 1, None, 1)])
    return value


def repeated(segments: Sequence[Any], times: Size) -> Sequence[Any]:
    times = sizes.maximum(times, 0)
    if not segments or (isinstance(times, int) and times * len(segments) <= MAX_SPELLED_OUT):
        return tuple(segments) * (times if isinstance(times, int) else 0)
    return [gathered(segments, lambda rows: layout.tile(rows, [times] + [1] * (rows.rank - 1)))]
