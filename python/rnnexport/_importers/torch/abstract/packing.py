"""The tensors in which the items of a list cross a branch, a loop or a call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rnnexport._builder import context, layout, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import runs
from rnnexport._importers.torch.abstract.runs import (
    Kind,
    Lists,
    Packed,
    Pieces,
    Record,
    Rows,
    Zipped,
)
from rnnexport._importers.torch.abstract.values import Cell, Ref, Storage

_NO_ITEMS = Kind(I64, numbers=True)


@dataclass(frozen=True)
class Packing:
    """Items go as rows, or as data and lengths. Containers go field by field."""

    items: Kind
    site: object
    preferred_axis: int | None
    is_backwards: bool = False
    """Whether rows go last first, so that to prepend to the list is to append to the tensor."""

    @property
    def _fields(self) -> list[Packing]:
        inner = replace(self, is_backwards=False) if self._holds_lists else self
        return [replace(inner, items=field) for field in self.items.fields or [_NO_ITEMS]]

    @property
    def _holds_lists(self) -> bool:
        return isinstance(self.items.container, type)

    @property
    def axes(self) -> list[int]:
        """For each of the tensors, the axis along which it grows."""
        if self.items.container:
            return [axis for field in self._fields for axis in field.axes] + [0] * self._holds_lists
        if self.preferred_axis is not None and self.preferred_axis in self.items.uneven:
            return [self.preferred_axis, 0]
        return [min(self.items.uneven), 0] if self.items.uneven else [0]

    def pack(self, segments: Sequence[Any]) -> list[Tensor]:
        if self._holds_lists:
            inner, lengths = zip(*map(runs.inner_items, segments), strict=True)
            items = [item for each in inner for item in each]
            return [*self._fields[0].pack(items), layout.concat(lengths, 0)]
        if not segments:
            if self.items.container or self.items.rank:
                raise context.unsupported(
                    "a list of lists of tensors cannot start with an empty one"
                )
            return [tensors.zeros([0], self.items.dtype)]
        if found := runs.columns(segments):
            pairs = zip(self._fields, found[1], strict=True)
            return [part for field, column in pairs for part in field.pack(column)]
        if not self.items.uneven:
            return [runs.stacked(segments, backwards=self.is_backwards)]
        pieces = (runs.as_pieces(each, self.axes[0]) for each in segments)
        data, lengths = zip(*pieces, strict=True)
        return [layout.concat(data, self.axes[0]), layout.concat(lengths, 0)]

    def unpack(self, parts: Iterator[Tensor], shares: frozenset[Cell], born: int) -> Packed:
        def take() -> Ref:
            data = next(parts)
            return Ref(Storage(data, shares, born), data)

        if container := self.items.container:
            fields = tuple(field.unpack(parts, shares, born) for field in self._fields)
            if isinstance(container, Record):
                return Zipped(fields, container)
            return Lists(fields[0], take(), container)
        if not self.items.uneven:
            items = self.items
            return Rows(take(), 0, items.numbers, False, items.constant, self.is_backwards)
        guessed = len(self.items.uneven) > 1
        return Pieces(take(), self.axes[0], next(parts), site=self.site if guessed else None)
