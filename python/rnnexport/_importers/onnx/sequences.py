"""ONNX sequences. They exist only while importing: what remains of one is a few tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn, TypeAlias

from rnnexport._builder import arith, checks, context, control, layout, sizes, slicing, tensors
from rnnexport._builder.context import Scope
from rnnexport._builder.dtypes import DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor


class ItemType(NamedTuple):
    dtype: DType
    shape: tuple[Size | None, ...]
    """None is a size that may differ between items."""

    @property
    def is_uniform(self) -> bool:
        return None not in self.shape


def common_type(seen: Iterable[tuple[Scope, ItemType]]) -> ItemType | None:
    """What the current region can say of some items, each made in a region of its own."""
    distinct = {(id(region), item): region for region, item in seen}
    if not distinct:
        return None
    regions, items = list(distinct.values()), [item for _, item in distinct]
    kinds = list(dict.fromkeys(f"{each.dtype} with {len(each.shape)} axes" for each in items))
    if len(kinds) > 1:
        raise context.unsupported(
            f"a sequence holds both {kinds[0]} and {kinds[1]}, "
            "so its length and each position in it must be known when compiling"
        )
    columns = zip(*(each.shape for each in items), strict=True)
    shape = (None if None in each else control.common_size(regions, each) for each in columns)
    return ItemType(items[0].dtype, tuple(shape))


def _shared_type(items: Iterable[ItemType]) -> ItemType:
    found = common_type((context.scope(), each) for each in items)
    return found or checks.fail("the sequence is empty")


class Join(NamedTuple):
    """How items are put together: along an axis of theirs or, if `stacked`, a new one."""

    axis: int = 0
    stacked: bool = True

    def piece(self, item: Tensor) -> Tensor:
        return layout.unsqueeze(item, *[self.axis] * self.stacked)


class Run(NamedTuple):
    """Any number of consecutive items, already joined. Unless stacked, they stay that way."""

    tensor: Tensor
    join: Join = Join()
    backward: bool = False
    """The last item comes first, so that to insert at the front is to append."""

    @property
    def axis(self) -> int:
        if not self.join.stacked:
            raise context.unsupported("the items of this sequence are no longer separate")
        return checks.axis(self.join.axis, self.tensor.rank)

    @property
    def length(self) -> Size:
        return self.tensor.shape[self.axis]

    def _offset(self, first: Size, count: Size = 1) -> Size:
        return self.length - first - count if self.backward else first

    def at(self, position: Size) -> Tensor:
        return slicing.select(self.tensor, self.axis, self._offset(position), wrap=False)

    def replaced(self, position: Size, item: Tensor) -> Run:
        offset = self._offset(position)
        return self._replace(
            tensor=slicing.assign(self.tensor, item, self.axis, offset, wrap=False)
        )

    def between(self, first: Size, end: Size) -> tuple[Run, ...]:
        count = sizes.resolve(end - first)
        if count == 0:
            return ()
        kept = slicing.narrow(self.tensor, self.axis, self._offset(first, count), count)
        return (self._replace(tensor=kept),)

    def rejoined(self, join: Join) -> Tensor:
        x = layout.flip(self.tensor, [self.axis]) if self.backward else self.tensor
        if join == self.join:
            return x
        if join.stacked:
            return layout.move_axis(x, self.axis, join.axis)
        axis = checks.axis(join.axis, x.rank - 1)
        return layout.flatten(layout.move_axis(x, self.axis, axis), axis, axis + 1)


Part: TypeAlias = Tensor | Run


def _type_of(part: Part) -> ItemType:
    if isinstance(part, Tensor):
        return ItemType(part.dtype, part.shape)
    shape = part.tensor.shape
    return ItemType(part.tensor.dtype, shape[: part.axis] + shape[part.axis + 1 :])


def _length_of(part: Part) -> Size:
    return part.length if isinstance(part, Run) else 1


class _Gap(NamedTuple):
    """Where an item was just erased from a run. Exporters replace one by erasing and inserting."""

    parts: tuple[Part, ...]
    part: int
    offset: Size
    erased: Size
    position: Size
    """The index as it was given, which may count from the end."""


@dataclass(frozen=True, eq=False)
class TensorList:
    """Separate items, and runs of items that have one shape."""

    parts: tuple[Part, ...] = ()
    gap: _Gap | None = field(default=None, repr=False)

    def separate(self) -> list[Tensor] | None:
        """The items, if each is a tensor of its own."""
        items = [part for part in self.parts if isinstance(part, Tensor)]
        return items if len(items) == len(self.parts) else None

    def item_types(self) -> list[ItemType]:
        return list(map(_type_of, self.parts))

    def length(self) -> Size:
        return sizes.resolve(sum(map(_length_of, self.parts)))

    @property
    def grows_at_front(self) -> bool:
        runs = [part for part in self.parts if isinstance(part, Run)]
        ends_in_run = bool(runs) and self.parts[-1] is runs[0] and len(self.parts) > 1
        return ends_in_run or any(run.backward for run in runs)

    def _index(self, position: Size, spare: int = 0) -> Size:
        position, length = sizes.wrapped(position), self.length()
        index = sizes.select(sizes.lt(position, 0), position + length, position)
        message = "position {} is outside a sequence of {}"
        checks.require_position(index, length + spare, message, position, length)
        return sizes.resolve(index)

    def _find(self, index: Size) -> tuple[int, Size] | None:
        """The part that an item is in, and where in it, if every call agrees on the part."""
        if isinstance(index, int) and self.separate() is not None:
            return index, 0
        if len(self.parts) == 1 and isinstance(self.parts[0], Run):
            return 0, index
        for k, part in enumerate(self.parts):
            if sizes.holds(sizes.lt(index, _length_of(part))):
                return (k, index) if sizes.holds(sizes.ge(index, 0)) else None
            index = sizes.resolve(index - _length_of(part))
        return None

    def _merged(self) -> TensorList | Ragged:
        item = _shared_type(self.item_types())
        if not item.is_uniform:
            return self.as_ragged(item)
        return TensorList((Run(self.stacked(self.grows_at_front), backward=self.grows_at_front),))

    def _with(self, k: int, *parts: Part) -> tuple[Part, ...]:
        return (*self.parts[:k], *parts, *self.parts[k + 1 :])

    def at(self, position: Size) -> Tensor:
        index = self._index(position)
        if (found := self._find(index)) is not None:
            part = self.parts[found[0]]
            return part.at(found[1]) if isinstance(part, Run) else part
        first_run = next((k for k, x in enumerate(self.parts) if isinstance(x, Run)), None)
        if first_run is None:
            return self._merged().at(index)
        # A branch spares copying the runs into one.
        _shared_type(self.item_types())
        head, tail = (
            TensorList(self.parts[: first_run or 1]),
            TensorList(self.parts[first_run or 1 :]),
        )
        count = head.length()
        (item,) = control.cond(
            sizes.lt(index, count), lambda: [head.at(index)], lambda: [tail.at(index - count)]
        )
        return tensors.as_tensor(item)

    def appended(self, *parts: Part) -> TensorList:
        if self.gap and len(parts) == 1 and isinstance(parts[0], Tensor):
            end = self.length()
            if sizes.same(end, self.gap.erased) and (
                refilled := self._refilled(end, end, parts[0])
            ):
                return refilled
        return TensorList((*self.parts, *parts))

    def inserted(self, position: Size, item: Tensor) -> TensorList | Ragged:
        index = self._index(position, spare=1)
        if refilled := self._refilled(position, index, item):
            return refilled
        if not self.parts or sizes.same(index, self.length()):
            return self.appended(item)
        if index == 0:
            return TensorList((item, *self.parts))
        if (found := self._find(index)) is None:
            return self._merged().inserted(position, item)
        k, offset = found
        part = self.parts[k]
        if isinstance(part, Tensor):
            return TensorList(self._with(k, item, part))
        before, after = part.between(0, offset), part.between(offset, part.length)
        return TensorList(self._with(k, *before, item, *after))

    def _refilled(self, position: Size, index: Size, item: Tensor) -> TensorList | None:
        """Writes over the item that was just erased, which leaves the others where they are."""
        gap = self.gap
        if gap is None or not isinstance(run := gap.parts[gap.part], Run):
            return None
        own = _type_of(run)
        is_alike = (own.dtype, len(own.shape)) == (item.dtype, item.rank)
        if not (is_alike and _shared_type([own, _type_of(item)]).is_uniform):
            return None
        if sizes.same(index, gap.erased):
            return TensorList(TensorList(gap.parts)._with(gap.part, run.replaced(gap.offset, item)))
        if len(gap.parts) == 1 and sizes.same(position, gap.position):
            # Counted from the end, the new item goes one place earlier.
            return TensorList((run.replaced(gap.erased, run.at(index)).replaced(index, item),))
        return None

    def erased(self, position: Size) -> TensorList | Ragged:
        index = self._index(position)
        if (found := self._find(index)) is None:
            return self._merged().erased(position)
        k, offset = found
        part = self.parts[k]
        if isinstance(part, Tensor):
            return TensorList(self._with(k))
        rest = self._with(k, *part.between(0, offset), *part.between(offset + 1, part.length))
        return TensorList(rest, _Gap(self.parts, k, offset, index, position))

    def joined(self, join: Join) -> Tensor:
        pieces = [x.rejoined(join) if isinstance(x, Run) else join.piece(x) for x in self.parts]
        return layout.concat(pieces, join.axis)

    def stacked(self, backward: bool) -> Tensor:
        if not backward:
            return self.joined(Join())
        turned = (
            part._replace(backward=not part.backward) if isinstance(part, Run) else part
            for part in reversed(self.parts)
        )
        return TensorList(tuple(turned)).joined(Join())

    def as_ragged(self, item: ItemType) -> Ragged:
        return Ragged(tensors.zeros([0], item.dtype), TensorList(), item).appended(*self.parts)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Items whose sizes differ. Elements are only ever added to `data`, so it grows in place."""

    data: Tensor
    places: TensorList
    """For each item, its offset in `data` and then its sizes."""
    item: ItemType

    def item_types(self) -> list[ItemType]:
        return [self.item]

    def length(self) -> Size:
        return self.places.length()

    @property
    def grows_at_front(self) -> bool:
        return self.places.grows_at_front

    def at(self, position: Size) -> Tensor:
        offset, *stored = place = tensors.elements(self.places.at(position))
        for size in place:
            sizes.assume(sizes.all_of(sizes.ge(size, 0), sizes.le(size, sizes.MAX_AXIS)))
        pairs = zip(self.item.shape, stored, strict=True)
        shape = [size if known is None else known for known, size in pairs]
        return layout.view(slicing.narrow(self.data, 0, offset, sizes.product(shape)), shape)

    def _storing(self, parts: Sequence[Part]) -> tuple[Ragged, list[Part]]:
        """Adds the elements of some items, and gives their places."""
        item = _shared_type([self.item, *map(_type_of, parts)])
        pieces, end = [self.data], self.data.shape[0]
        places: list[Part] = []
        for part in parts:
            rows = part.rejoined(Join()) if isinstance(part, Run) else Join().piece(part)
            count, *shape = rows.shape
            place = tensors.from_sizes([end, *shape])
            if isinstance(part, Run):
                step = tensors.from_sizes([sizes.product(shape), *[0] * len(shape)])
                steps = arith.multiply(layout.unsqueeze(layout.iota([count]), 1), step)
                places.append(Run(arith.add(place, steps)))
            else:
                places.append(place)
            pieces.append(layout.flatten(rows))
            end = sizes.resolve(end + rows.numel)
        return Ragged(layout.concat(pieces, 0), self.places, item), places

    def _placed(self, places: TensorList | Ragged) -> Ragged:
        assert isinstance(places, TensorList)
        return replace(self, places=places)

    def appended(self, *parts: Part) -> Ragged:
        grown, places = self._storing(parts)
        return grown._placed(self.places.appended(*places))

    def inserted(self, position: Size, item: Tensor) -> Ragged:
        grown, places = self._storing([item])
        return grown._placed(self.places.inserted(position, TensorList(tuple(places)).at(0)))

    def erased(self, position: Size) -> Ragged:
        return self._placed(self.places.erased(position))

    def joined(self, join: Join) -> Tensor:
        def trip(number: Size, _: object) -> control.Step:
            return control.Step(pieces=[join.piece(self.at(number))])

        return control.loop_for(self.length(), trip, axes=[join.axis])[1][0]

    def as_ragged(self, _: ItemType) -> Ragged:
        return self


@dataclass
class ReadError(Exception):
    """A loop's body does more to a sequence than append to it."""

    owner: object


@dataclass(frozen=True, eq=False)
class Appendix:
    """What one trip has appended to a sequence, for as long as nothing looks at the rest."""

    owner: object
    added: TensorList = TensorList()

    def appended(self, *parts: Part) -> Appendix:
        return Appendix(self.owner, self.added.appended(*parts))

    def read(self) -> NoReturn:
        raise ReadError(self.owner)


Items: TypeAlias = TensorList | Ragged
