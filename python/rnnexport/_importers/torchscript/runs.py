"""Stretches of a list whose length may be known only at run time, each held as one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rnnexport._builder import arith, checks, context, layout, reduce, sizes, slicing, tensors
from rnnexport._builder.dtypes import I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torchscript import heap, views
from rnnexport._importers.torchscript.values import Boundary, Cell, Ref, new_tensor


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
    """The loop that had to guess the axis."""

    def __post_init__(self) -> None:
        self.is_view = self.width is not None
        self.ends = reduce.cumulate(self.lengths, "add", 0)


@dataclass(eq=False)
class Earlier:
    """In a loop that appends to a list, the items from before this trip, which it does not carry."""

    count: Size
    last: tuple[Any, ...]
    """The last item, if the loop does carry that."""
    owner: object


class NeedsEarlier(Exception):  # noqa: N818
    def __init__(self, earlier: Earlier, *, only_last: bool = False) -> None:
        self.earlier, self.only_last = earlier, only_last


class NeedsAxis(Exception):  # noqa: N818
    """A list is concatenated along another axis than the loop that made it had guessed."""

    def __init__(self, site: object, axis: int) -> None:
        self.site, self.axis = site, axis


Run = Rows | Pieces | Earlier


def count(segment: Any) -> Size:
    match segment:
        case Rows():
            return segment.ref.first.shape[segment.axis]
        case Pieces():
            return segment.lengths.shape[0]
        case Earlier():
            return segment.count
    return 1


def total(segments: Sequence[Any]) -> Size:
    return sizes.resolve(sum(map(count, segments)))


def item(run: Rows | Pieces, position: Size) -> Any:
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


def split(ref: Ref, axis: int, width: Size) -> Pieces:
    checks.require(sizes.gt(width, 0), "cannot split into pieces of size {}", width)
    size = ref.first.shape[axis]
    starts = arith.multiply(layout.iota([sizes.maximum(sizes.ceildiv(size, width), 1)]), width)
    return Pieces(ref, axis, arith.minimum(arith.subtract(size, starts), width), width)


def origins(segment: Any) -> frozenset[Cell]:
    ref = segment.ref if isinstance(segment, Rows | Pieces) else heap.narrowed(segment)
    return ref.storage.origins if isinstance(ref, Ref) else frozenset()


def _single(segment: Any) -> Any:
    if isinstance(segment, Earlier):
        raise NeedsEarlier(segment)
    value = heap.definite(segment)
    if not (isinstance(value, Ref) or tensors.is_number(value)):
        raise context.unsupported(
            f"a list whose length is known only at run time can hold tensors or numbers, "
            f"but not {value!r}; use one list for each"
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
    """What the items of a run have in common."""

    dtype: DType
    rank: int
    numbers: bool
    uneven: frozenset[int]
    """The axes along which their sizes may differ."""

    def merged(self, other: Kind) -> Kind:
        if (self.dtype, self.rank, self.numbers) != (other.dtype, other.rank, other.numbers):
            raise context.unsupported(
                "the items of a list whose length is known only at run time must agree in element "
                f"type and rank, but have {self.dtype} with {self.rank} axes, and {other.dtype} "
                f"with {other.rank}"
            )
        return Kind(self.dtype, self.rank, self.numbers, self.uneven | other.uneven)


def kind(segments: Sequence[Any], boundary: Boundary | None = None) -> Kind | None:
    """With a boundary, a size that is not known before it counts as uneven."""
    result, first = None, None
    for dtype, shape, numbers in map(_item_shape, segments):
        first = first or shape
        uneven = (
            axis
            for axis, (a, b) in enumerate(zip(shape, first, strict=False))
            if a is None
            or b is None
            or not sizes.same(a, b)
            or (boundary and not boundary.knows(a))
        )
        own = Kind(dtype, len(shape), numbers, frozenset(uneven))
        result = result.merged(own) if result else own
    return result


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


def pack(segments: Sequence[Any], axis: int | None) -> list[Tensor]:
    """Joins segments into rows or, given an axis, into data and lengths."""
    if axis is None:
        return [layout.concat([as_rows(each) for each in segments], 0)]
    data, lengths = zip(*(as_pieces(each, axis) for each in segments), strict=True)
    return [layout.concat(data, axis), layout.concat(lengths, 0)]


def unpack(
    parts: Sequence[Tensor], items: Kind, axis: int | None, shares: frozenset[Cell], site: object
) -> Rows | Pieces:
    """The inverse of `pack`."""
    ref = new_tensor(parts[0], shares=shares)
    if axis is None:
        return Rows(ref, numbers=items.numbers)
    return Pieces(ref, axis, parts[1], site=site if len(items.uneven) > 1 else None)
