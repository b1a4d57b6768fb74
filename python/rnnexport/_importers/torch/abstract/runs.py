"""Stretches of a list whose length may be known only at run time, each held as one tensor."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rnnexport._builder import arith, checks, context, layout, reduce, sizes, slicing, tensors
from rnnexport._builder.dtypes import BOOL, I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap, views
from rnnexport._importers.torch.abstract.quantized import Affine
from rnnexport._importers.torch.abstract.values import (
    Boundary,
    Cell,
    Choice,
    DictCell,
    Items,
    ListCell,
    Opaque,
    Ref,
    new_tensor,
)


@dataclass(eq=False)
class Rows:
    """Items of one shape, stacked along an axis."""

    ref: Ref
    axis: int = 0
    numbers: bool = False
    is_view: bool = False
    """Whether the items are parts of `ref` in PyTorch too, rather than copied into it."""
    constant: tuple[Any, ...] = ()
    """The one value, such as None, that all items are. Then `ref` only counts them."""
    is_backwards: bool = False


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


class Record(NamedTuple):
    """What tuples, or dicts or objects, have in common. So may short lists of tensors."""

    kind: type
    keys: tuple[Any, ...]
    content: type | None = None
    """For a cell, the class of what it holds."""

    def make(self, fields: Sequence[Any], shares: frozenset[Cell]) -> Any:
        if self.kind is Choice:
            is_set = tensors.truth(fields[0])
            return heap.narrowed(Choice(((is_set, fields[1]), (1 - is_set, None))))
        if self.content is None:
            return self.kind(fields)
        pairs = zip(self.keys, fields, strict=True)
        content = Items(tuple(fields)) if self.content is Items else self.content(pairs)
        return self.kind(content, shares)


OPTIONAL = Record(Choice, (0, 1))
"""An item that may be None: whether it is set, and what it is if so."""


@dataclass(eq=False)
class Zipped:
    """Records, as one run for each of their fields."""

    columns: tuple[Packed, ...]
    record: Record


@dataclass(eq=False)
class Lists:
    """Lists, as one run of all their items."""

    inner: Packed
    lengths: Ref
    kind: type[ListCell]

    def __post_init__(self) -> None:
        self.ends = reduce.cumulate(self.lengths.first, "add", 0)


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


Packed = Rows | Pieces | Zipped | Lists
Run = Packed | Earlier


carried: weakref.WeakSet[Packed] = weakref.WeakSet()
"""The runs that have come through the edge of a branch or a loop."""


def grows_in_front(segments: Sequence[Any]) -> bool:
    first, last = (isinstance(x, Packed) and x in carried for x in (segments[0], segments[-1]))
    return last and (not first or _is_backwards(segments[-1]))


def _is_backwards(run: Packed) -> bool:
    if isinstance(run, Zipped):
        return any(map(_is_backwards, run.columns))
    return isinstance(run, Rows) and run.is_backwards


def count(segment: Any) -> Size:
    match segment:
        case Rows():
            return segment.ref.first.shape[segment.axis]
        case Pieces():
            return segment.lengths.shape[0]
        case Zipped():
            return count(segment.columns[0])
        case Lists():
            return segment.lengths.first.shape[0]
        case Earlier():
            return segment.count
    return 1


def total(segments: Sequence[Any]) -> Size:
    return sizes.resolve(sum(map(count, segments)))


def item(run: Run, position: Size) -> Any:
    if isinstance(run, Earlier):
        raise NeedsEarlier(run)
    if isinstance(run, Zipped):
        return run.record.make([item(column, position) for column in run.columns], origins(run))
    if isinstance(run, Lists):
        end, length = (_entry(each, position) for each in (run.ends, heap.read(run.lengths)))
        return run.kind(Items((stretch(run.inner, end - length, length),)), origins(run))
    if isinstance(run, Rows):
        if run.constant:
            return run.constant[0]
        row = count(run) - 1 - position if run.is_backwards else position
        part = views.select(run.ref, run.axis, row)
        if run.numbers:
            return tensors.item(heap.read(part))
    elif run.width is not None:
        part = views.part(run.ref, run.axis, position * run.width, (position + 1) * run.width)
    else:
        end, length = (_entry(each, position) for each in (run.ends, run.lengths))
        part = views.narrow(run.ref, run.axis, end - length, length)
    return part if run.is_view else new_tensor(heap.read(part), part.layout, part.storage.origins)


def stretch(run: Packed, start: Size, length: Size) -> Packed:
    """Some neighbouring items, which must exist."""
    if isinstance(run, Zipped):
        return replace(run, columns=tuple(stretch(each, start, length) for each in run.columns))
    if isinstance(run, Rows):
        start = count(run) - start - length if run.is_backwards else start
        return replace(run, ref=views.narrow(run.ref, run.axis, start, length))
    bounds = layout.concat([tensors.zeros([1], I64), run.ends], 0)
    first, last = _entry(bounds, start), _entry(bounds, start + length)
    if isinstance(run, Lists):
        lengths = views.narrow(run.lengths, 0, start, length)
        return Lists(stretch(run.inner, first, last - first), lengths, run.kind)
    data = views.narrow(run.ref, run.axis, first, last - first)
    return replace(run, ref=data, lengths=slicing.narrow(run.lengths, 0, start, length))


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


def _record(segment: Any) -> tuple[Record, Sequence[Any]] | None:
    value = heap.narrowed(segment)
    if isinstance(value, Zipped):
        return value.record, value.columns
    if isinstance(value, Choice) and len(value.options) == 2 and value.options[1][1] is None:
        return OPTIONAL, [tensors.from_truth(value.options[0][0]), value.options[0][1]]
    if isinstance(value, tuple) and value:
        return Record(type(value), tuple(range(len(value)))), value
    content = heap.current().peek(value) if _is_container(value) else None
    if isinstance(content, dict) and content:
        return Record(type(value), tuple(content), type(content)), list(content.values())
    parts = content.segments if isinstance(content, Items) else ()
    if parts and not any(isinstance(each, Run) or tensors.is_number(each) for each in parts):
        return Record(type(value), tuple(range(len(parts))), Items), parts
    return None


def _is_container(value: Any) -> bool:
    return isinstance(value, ListCell | DictCell) and not isinstance(value, Opaque)


def _is_list(segment: Any) -> bool:
    return isinstance(heap.narrowed(segment), Lists | ListCell)


def columns(segments: Sequence[Any]) -> tuple[Record, list[Sequence[Any]]] | None:
    """For a list of like records, the segments of each field."""
    records = list(map(_record, segments))
    are_none = [_constant(each) == (None,) for each in segments]
    if any(each and each[0] == OPTIONAL for each in records) or len(set(are_none)) > 1:
        return OPTIONAL, _optional_columns(segments)
    if not records or any(each is None or each[0] != (records[0] or each)[0] for each in records):
        return None
    found = [each for each in records if each]
    return found[0][0], list(zip(*(fields for _, fields in found), strict=True))


def _optional_columns(segments: Sequence[Any]) -> list[Sequence[Any]]:
    def parted(segment: Any) -> Sequence[Any]:
        if (record := _record(segment)) and record[0] == OPTIONAL:
            return record[1]
        is_set = _constant(segment) != (None,)
        flags = Rows(new_tensor(arith.full([count(segment)], is_set, BOOL)), numbers=True)
        return flags if isinstance(segment, Run) else is_set, segment if is_set else None

    flags, values = zip(*map(parted, segments), strict=True)
    like = next(each for each in values if each is not None)
    pairs = zip(segments, values, strict=True)
    return [flags, [_blanks(like, count(own)) if x is None else x for own, x in pairs]]


def _blanks(like: Any, number: Size) -> Packed:
    """Items that stand where a list holds None."""
    if record := _record(like):
        return Zipped(tuple(_blanks(field, number) for field in record[1]), record[0])
    dtype, shape, numbers = _item_shape(like)
    rows = tensors.zeros([number, *(0 if size is None else size for size in shape)], dtype)
    return Rows(new_tensor(rows), numbers=numbers, constant=_constant(like))


def present(segment: Any) -> Any:
    """For a run whose items may be None, the items themselves, which must all be set."""
    if not (isinstance(segment, Zipped) and segment.record == OPTIONAL):
        return segment
    is_none = arith.logical_not(as_rows(segment.columns[0]))
    arith.require_none(is_none, "a list that is joined into a tensor holds None")
    return segment.columns[1]


def inner_items(segment: Any) -> tuple[Sequence[Any], Tensor]:
    """For one list or a run of them, all their items and the length of each."""
    value = heap.definite(segment)
    if isinstance(value, Lists):
        return [value.inner], heap.read(value.lengths)
    segments = heap.load(value).segments
    return segments, tensors.from_sizes([total(segments)])


def origins(segment: Any) -> frozenset[Cell]:
    value = heap.narrowed(segment)
    if isinstance(value, Rows | Pieces | Ref):
        return (value if isinstance(value, Ref) else value.ref).storage.origins
    if isinstance(value, Lists):
        return origins(value.inner) | origins(value.lengths)
    own = value.origins if _is_container(value) else frozenset()
    if record := _record(value):
        return own.union(*map(origins, record[1]))
    content = heap.current().peek(value) if own else None
    return own.union(*map(origins, content.segments)) if isinstance(content, Items) else own


def _constant(segment: Any) -> tuple[Any, ...]:
    value = heap.narrowed(segment)
    if isinstance(value, Rows):
        return value.constant
    return (value,) if value is None or isinstance(value, str | Affine) else ()


def _single(segment: Any) -> Any:
    if isinstance(segment, Earlier):
        raise NeedsEarlier(segment)
    if _constant(segment):
        return False
    value = heap.definite(segment)
    if not (isinstance(value, Ref) or tensors.is_number(value)):
        raise context.unsupported(
            "a list whose length is known only at run time can hold tensors, numbers and "
            f"containers of them, all of one kind, but not {value!r} here"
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
    """What the items of a run have in common. For containers, only `fields` says anything."""

    dtype: DType = I64
    rank: int = 0
    numbers: bool = False
    uneven: frozenset[int] = frozenset()
    """The axes along which their sizes may differ."""
    fields: tuple[Kind, ...] = ()
    """One for each field of a record. For lists, that of their items, if they have any."""
    container: Record | type[ListCell] | None = None
    constant: tuple[Any, ...] = ()

    def merged(self, other: Kind) -> Kind:
        if (self.container, self.constant) != (other.container, other.constant):
            raise context.unsupported(
                "the items of a list whose length is known only at run time must be of one kind"
            )
        if len(self.fields) != len(other.fields):
            return self if self.fields else other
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
    if found := columns(segments):
        return Kind(fields=tuple(kind(each, boundary) for each in found[1]), container=found[0])
    if all(map(_is_list, segments)):
        inner = [each for segment in segments for each in inner_items(segment)[0]]
        first = heap.narrowed(segments[0])
        container = first.kind if isinstance(first, Lists) else type(first)
        return Kind(fields=(kind(inner, boundary),) if inner else (), container=container)

    def is_even(size: Size | None, first: Size | None) -> bool:
        if size is None or first is None:
            return False
        return sizes.same(size, first) and (boundary is None or boundary.knows(size))

    shapes = [_item_shape(each) for each in segments]
    kinds = []
    for segment, (dtype, shape, numbers) in zip(segments, shapes, strict=True):
        pairs = enumerate(zip(shape, shapes[0][1], strict=False))
        uneven = frozenset(axis for axis, pair in pairs if not is_even(*pair))
        kinds.append(Kind(dtype, len(shape), numbers, uneven, constant=_constant(segment)))
    return functools.reduce(Kind.merged, kinds)


def as_rows(segment: Any, axis: int = 0, *, backwards: bool = False) -> Tensor:
    """The items, stacked along `axis`."""
    segment = present(segment)
    if isinstance(segment, Rows):
        rows = layout.move_axis(heap.read(segment.ref), segment.axis, axis)
        return rows if backwards == segment.is_backwards else layout.flip(rows, [axis])
    if isinstance(segment, Pieces) and backwards:
        return layout.flip(as_rows(segment, axis), [axis])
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
    segment = present(segment)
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


def stacked(segments: Sequence[Any], *, backwards: bool = False) -> Tensor:
    ordered = segments[::-1] if backwards else segments
    parts = [as_rows(each, backwards=backwards) for each in ordered]
    return layout.concat(conformed(ordered, parts, 0), 0)


def conformed(segments: Sequence[Any], parts: Sequence[Tensor], axis: int) -> Sequence[Tensor]:
    """Parts to concatenate, of which one that holds no item has the sizes of the others."""
    counts = list(map(count, segments))
    sure = [
        k for k, n in enumerate(counts) if sizes.holds(sizes.gt(n, 0)) and parts[k].shape != (0,)
    ]
    if len(sure) == len(parts) or len({part.rank for part in parts}) > 1:
        return parts
    like = list(parts[sure[0] if sure else -1].shape)
    for number, part in () if sure else zip(counts, parts, strict=True):
        pairs = zip(part.shape, like, strict=True)
        like = [sizes.select(sizes.gt(number, 0), *pair) for pair in pairs]
    axis, result = checks.axis(axis, len(like)), list(parts)
    for k in (k for k in range(len(parts)) if k not in sure):
        shape = [*like[:axis], parts[k].shape[axis], *like[axis + 1 :]]
        fits = sizes.all_of(*map(sizes.eq, parts[k].shape, shape))
        if fits != 1:
            message = "the tensors of a list differ in size, so they cannot be joined"
            checks.require(sizes.any_of(sizes.eq(counts[k], 0), fits), message)
            result[k] = layout.view(parts[k], shape)
    return result
