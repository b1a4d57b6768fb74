"""A list that a loop carries keeps spare room at one end, so that it grows in linear time."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from rnnexport._builder import checks, control, sizes, slicing, tensors
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.abstract import runs
from rnnexport._importers.abstract.packing import Packing
from rnnexport._importers.abstract.values import Cell, now


class Part(NamedTuple):
    """One tensor of a packing, and how much of it counts. With no items, there is no tensor."""

    data: Any
    size: Size


class _Backing(NamedTuple):
    packing: Packing
    parts: Sequence[Part]
    in_front: bool


_backings: weakref.WeakKeyDictionary[runs.Packed, _Backing] = weakref.WeakKeyDictionary()


def _backing(segment: Any) -> _Backing | None:
    return _backings.get(segment) if isinstance(segment, runs.Packed) else None


def grows_in_front(segments: Sequence[Any]) -> bool:
    first, last = _backing(segments[0]), _backing(segments[-1])
    return last is not None and (first is None or last.in_front)


def pack(packing: Packing, segments: Sequence[Any], *, in_front: bool) -> list[Part]:
    if not segments:
        return [Part(UNDEFINED, 0) for _ in packing.axes]
    old, added = (segments[-1], segments[:-1]) if in_front else (segments[0], segments[1:])
    backing = _backing(old)
    is_usable = backing and (backing.packing.items, backing.in_front) == (packing.items, in_front)
    if backing is None or not is_usable or backing.packing.axes != packing.axes:
        whole = zip(packing.pack(segments), packing.axes, strict=True)
        return [Part(x, x.shape[axis]) for x, axis in whole]
    # Reading the old items notices a write that may have changed one.
    packing.pack([old])
    if not added:
        return list(backing.parts)
    triples = zip(backing.parts, packing.pack(added), packing.axes, strict=True)
    return [_extended(part, new, axis, in_front) for part, new, axis in triples]


def _extended(part: Part, new: Tensor, axis: int, in_front: bool) -> Part:
    size, capacity = part.size + new.shape[axis], part.data.shape[axis]

    def shaped(length: Size) -> list[Size]:
        return [*new.shape[:axis], length, *new.shape[axis + 1 :]]

    def placed(data: Tensor, source: Tensor, end: Size) -> Tensor:
        start = data.shape[axis] - end if in_front else end - source.shape[axis]
        return slicing.put_unchecked(data, source, axis, start)

    def doubled() -> list[Tensor]:
        data = tensors.zeros(shaped(2 * size), new.dtype)
        return control.cond(
            sizes.eq(part.size, 0),
            lambda: [data],
            lambda: [placed(data, _used(part, axis, in_front), part.size)],
        )

    pairs = zip(part.data.shape, shaped(capacity), strict=True)
    fits = sizes.all_of(sizes.le(size, capacity), *(sizes.eq(*pair) for pair in pairs))
    (data,) = control.cond(fits, lambda: [part.data], doubled)
    shape = checks.require_shape(data.shape, shaped(data.shape[axis]), "an item of a list")
    return Part(placed(tensors.with_shape(data, shape), new, size), size)


def _used(part: Part, axis: int, in_front: bool) -> Tensor:
    capacity = part.data.shape[axis]
    sizes.assume(sizes.all_of(sizes.ge(part.size, 0), sizes.le(part.size, capacity)))
    return slicing.narrow(part.data, axis, capacity - part.size if in_front else 0, part.size)


def unpack(
    packing: Packing, parts: Sequence[Part], shares: frozenset[Cell], *, in_front: bool
) -> runs.Packed:
    used = (_used(part, axis, in_front) for part, axis in zip(parts, packing.axes, strict=True))
    run = packing.unpack(used, shares, now())
    _backings[run] = _Backing(packing, parts, in_front)
    return run
