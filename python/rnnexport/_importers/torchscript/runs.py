"""Stretches of a list whose length may be known only at run time, each held as one tensor."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rnnexport._builder import arith, checks, context, layout, reduce, sizes, slicing, tensors
from rnnexport._builder.dtypes import I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torchscript import heap, views
from rnnexport._importers.torchscript.values import Boundary, Cell, Ref, Storage, new_tensor


@dataclass(eq=False)
class Rows:
    """Items of one shape, stacked along an axis."""

    ref: Ref
    axis: int = 0
    numbers: bool = False
    is_view: bool = False
    """Whether the items are parts of `ref` in PyTorch too, rather than copied into it."""


@dataclass(eq=False)
class Pieces:
    """Items that differ in size along one axis, concatenated along it."""

    ref: Ref
    axis: int
    lengths: Tensor
    width: Size | None = None
    """For the result of `split`, the length of every item but the last."""
    site: object = None
    """The node that had to guess the axis."""

    def __post_init__(self) -> None:
        self.is_view = self.width is not None
        self.ends = reduce.cumulate(self.lengths, "add", 0)


@dataclass(eq=False)
class Zipped:
    """Tuples, as one run for each of their positions."""

    columns: tuple[Rows | Pieces | Zipped, ...]


@dataclass(eq=False)
class Earlier:
    """In a loop that appends to a list, the items of earlier trips, which it does not carry."""

    count: Size
    last: tuple[Any, ...]
    """The last item, if the loop does carry that."""
    owner: object


class NeedsEarlier(Exception):
    def __init__(self, earlier: Earlier, *, only_last: bool = False) -> None:
        self.earlier, self.only_last = earlier, only_last


class NeedsAxis(Exception):
    """A list is concatenated along another axis than the loop that made it had guessed."""

    def __init__(self, site: object, axis: int) -> None:
        self.site, self.axis = site, axis


Run = Rows | Pieces | Zipped | Earlier


def count(segment: Any) -> Size:
    match segment:
        case Rows():
            return segment.ref.first.shape[segment.axis]
        case Pieces():
            return segment.lengths.shape[0]
        case Zipped():
            return count(segment.columns[0])
        case Earlier():
            return segment.count
    return 1


def total(segments: Sequence[Any]) -> Size:
    return sizes.resolve(sum(map(count, segments)))


def item(run: Run, position: Size) -> Any:
    if isinstance(run, Earlier):
        raise NeedsEarlier(run)
    if isinstance(run, Zipped):
        return tuple(item(column, position) for column in run.columns)
    if isinstance(run, Rows):
        part = views.select(run.ref, run.axis, position)
        if run.numbers:
            return tensors.item(heap.read(part))
    elif run.width is not None:
        part = views.part(run.ref, run.axis, position * run.width, (position + 1) * run.width)
    else:
        end, length = (_entry(each, position) for each in (run.ends, run.lengths))
        part = views.narrow(run.ref, run.axis, end - length, length)
    return part if run.is_view else new_tensor(heap.read(part), part.layout, part.storage.origins)


def _entry(vector: Tensor, position: Size) -> Size:
    return tensors.elements(slicing.select(vector, 0, position))[0]


def split(ref: Ref, axis: int, width: Size) -> Rows | Pieces:
    checks.require(sizes.gt(width, 0), "cannot split into pieces of size {}", width)
    shape = ref.first.shape
    size = shape[axis]
    if size != 0 and sizes.same(sizes.mod(size, width), 0):
        checks.require(sizes.gt(size, 0), "cannot split an empty axis whose size is dynamic")
        parted = [*shape[:axis], sizes.floordiv(size, width), width, *shape[axis + 1 :]]
        return Rows(views.reshaped(ref, lambda x: layout.view(x, parted)), axis, is_view=True)
    starts = arith.multiply(layout.iota([sizes.maximum(sizes.ceildiv(size, width), 1)]), width)
    return Pieces(ref, axis, arith.minimum(arith.subtract(size, starts), width), width)


def _fields(segment: Any) -> Sequence[Any]:
    value = heap.narrowed(segment)
    return value.columns if isinstance(value, Zipped) else value if isinstance(value, tuple) else ()


def columns(segments: Sequence[Any]) -> list[Sequence[Any]]:
    """For a list of tuples, the segments of each position."""
    return list(zip(*map(_fields, segments), strict=False))


def origins(segment: Any) -> frozenset[Cell]:
    if fields := _fields(segment):
        return frozenset().union(*map(origins, fields))
    ref = segment.ref if isinstance(segment, Rows | Pieces) else heap.narrowed(segment)
    return ref.storage.origins if isinstance(ref, Ref) else frozenset()


def _single(segment: Any) -> Any:
    if isinstance(segment, Earlier):
        raise NeedsEarlier(segment)
    value = heap.definite(segment)
    if not (isinstance(value, Ref) or tensors.is_number(value)):
        raise context.unsupported(
            f"a list whose length is known only at run time can hold tensors, numbers and "
            f"tuples of them, but not {value!r}"
        )
    return value


def _item_shape(segment: Any) -> tuple[DType, list[Size | None], bool]:
    """The element type and the shape of the items, and whether they are numbers."""
    if isinstance(segment, Rows | Pieces):
        shape: list[Size | None] = list(segment.ref.first.shape)
        shape[segment.axis : segment.axis + 1] = [None] * isinstance(segment, Pieces)
        return segment.ref.first.dtype, shape, isinstance(segment, Rows) and segment.numbers
    value = _single(segment)
    x = value.first if isinstance(value, Ref) else tensors.as_tensor(value)
    return x.dtype, list(x.shape), not isinstance(value, Ref)


@dataclass(frozen=True)
class Kind:
    """What the items of a run have in common. For tuples, only `fields` says anything."""

    dtype: DType = I64
    rank: int = 0
    numbers: bool = False
    uneven: frozenset[int] = frozenset()
    """The axes along which their sizes may differ."""
    fields: tuple[Kind, ...] = ()

    def merged(self, other: Kind) -> Kind:
        if (self.dtype, self.rank, self.numbers) != (other.dtype, other.rank, other.numbers):
            raise context.unsupported(
                "the items of a list whose length is known only at run time must agree in element "
                f"type and rank, but have {self.dtype} with {self.rank} axes, and {other.dtype} "
                f"with {other.rank}"
            )
        fields = tuple(a.merged(b) for a, b in zip(self.fields, other.fields, strict=True))
        return replace(self, uneven=self.uneven | other.uneven, fields=fields)


def kind(segments: Sequence[Any], boundary: Boundary | None = None) -> Kind:
    """With a boundary, a size that is not known before it counts as uneven."""
    if parts := columns(segments):
        return Kind(fields=tuple(kind(column, boundary) for column in parts))

    def is_even(size: Size | None, first: Size | None) -> bool:
        if size is None or first is None:
            return False
        return sizes.same(size, first) and (boundary is None or boundary.knows(size))

    shapes = [_item_shape(each) for each in segments]
    kinds = []
    for dtype, shape, numbers in shapes:
        pairs = enumerate(zip(shape, shapes[0][1], strict=False))
        uneven = frozenset(axis for axis, pair in pairs if not is_even(*pair))
        kinds.append(Kind(dtype, len(shape), numbers, uneven))
    return functools.reduce(Kind.merged, kinds)


def as_rows(segment: Any, axis: int = 0) -> Tensor:
    """The items, stacked along `axis`."""
    if isinstance(segment, Rows):
        return layout.move_axis(heap.read(segment.ref), segment.axis, axis)
    if isinstance(segment, Pieces):
        data, number = heap.read(segment.ref), count(segment)
        width = sizes.floordiv(data.shape[segment.axis], sizes.maximum(number, 1))
        message = "the tensors of a list differ in size, so they cannot be stacked"
        arith.require_none(arith.not_equal(segment.lengths, width), message)
        shape = list(data.shape)
        shape[segment.axis : segment.axis + 1] = [number, width]
        return layout.move_axis(layout.view(data, shape), segment.axis, axis)
    value = _single(segment)
    return layout.unsqueeze(
        heap.read(value) if isinstance(value, Ref) else tensors.as_tensor(value), axis
    )


def as_pieces(segment: Any, axis: int) -> tuple[Tensor, Tensor]:
    """The items, concatenated along `axis`, and their lengths."""
    axis = checks.axis(axis, len(_item_shape(segment)[1]))
    if isinstance(segment, Pieces) and segment.axis == axis:
        return heap.read(segment.ref), segment.lengths
    if isinstance(segment, Pieces) and segment.site:
        raise NeedsAxis(segment.site, axis)
    if not isinstance(segment, Run):
        x = heap.read(_single(segment))
        return x, tensors.from_sizes([x.shape[axis]])
    rows = as_rows(segment, axis)
    lengths = arith.full([rows.shape[axis]], rows.shape[axis + 1], I64)
    return layout.flatten(rows, axis, axis + 1), lengths


def stacked(segments: Sequence[Any]) -> Tensor:
    return layout.concat([as_rows(each) for each in segments], 0)


@dataclass(frozen=True)
class Packing:
    """How items cross a node: as rows, or as data and lengths, for each position of a tuple."""

    items: Kind
    site: object
    preferred_axis: int | None

    @property
    def _fields(self) -> list[Packing]:
        return [replace(self, items=field) for field in self.items.fields]

    @property
    def axes(self) -> list[int]:
        """For each of the tensors, the axis along which it grows."""
        if self.items.fields:
            return [axis for field in self._fields for axis in field.axes]
        if self.preferred_axis is not None and self.preferred_axis in self.items.uneven:
            return [self.preferred_axis, 0]
        return [min(self.items.uneven), 0] if self.items.uneven else [0]

    def pack(self, segments: Sequence[Any]) -> list[Tensor]:
        if self.items.fields:
            pairs = zip(self._fields, columns(segments), strict=True)
            return [part for field, column in pairs for part in field.pack(column)]
        if not self.items.uneven:
            return [stacked(segments)]
        data, lengths = zip(*(as_pieces(each, self.axes[0]) for each in segments), strict=True)
        return [layout.concat(data, self.axes[0]), layout.concat(lengths, 0)]

    def unpack(
        self, parts: Iterator[Tensor], shares: frozenset[Cell], born: int
    ) -> Rows | Pieces | Zipped:
        if self.items.fields:
            return Zipped(tuple(field.unpack(parts, shares, born) for field in self._fields))
        data = next(parts)
        ref = Ref(Storage(data, shares, born), data)
        if not self.items.uneven:
            return Rows(ref, numbers=self.items.numbers)
        guessed = len(self.items.uneven) > 1
        return Pieces(ref, self.axes[0], next(parts), site=self.site if guessed else None)
