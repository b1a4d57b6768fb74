"""What a name in a graph stands for, and how that crosses a branch or a loop as tensors."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from rnnexport._builder import checks, context, control, sizes, slots, tensors
from rnnexport._builder.context import Scope
from rnnexport._builder.dtypes import BOOL, I64, DType
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.sequences import (
    Appendix,
    Items,
    ItemType,
    Ragged,
    Run,
    TensorList,
    common_type,
)

Content: TypeAlias = Tensor | TensorList | Ragged | Appendix


@dataclass(frozen=True, eq=False)
class Maybe:
    """An optional that may be empty. One that cannot be is just what it holds."""

    present: Size
    content: Content | None


ABSENT = Maybe(0, None)
Value: TypeAlias = Content | Maybe


def is_present(value: Value) -> Size:
    return sizes.resolve(value.present) if isinstance(value, Maybe) else 1


def content_of(value: Value) -> Content:
    """Fails the calls in which an optional is empty."""
    if not isinstance(value, Maybe):
        return value
    checks.require(value.present, "the optional is empty")
    return value.content or checks.fail("the optional is empty")


def as_tensor(value: Value, what: str) -> Tensor:
    content = content_of(value)
    if not isinstance(content, Tensor):
        checks.fail("{} must be a tensor, but is a sequence", what)
    return content


def _held(value: Value) -> Tensor | Items | None:
    content = value.content if isinstance(value, Maybe) else value
    return content.read() if isinstance(content, Appendix) else content


def _separate(content: Tensor | Items) -> list[Tensor] | None:
    if isinstance(content, Ragged):
        return None
    return [content] if isinstance(content, Tensor) else content.separate()


def _ranks(content: Tensor | Items) -> list[int]:
    if isinstance(content, Tensor):
        return [content.rank]
    return [len(item.shape) for item in content.item_types()]


def ranks_differ(a: Value, b: Value) -> bool:
    if a is b or (first := _held(a)) is None or (second := _held(b)) is None:
        return False
    left, right = _ranks(first), _ranks(second)
    if _separate(first) and _separate(second) and len(left) == len(right):
        return left != right
    return bool(left and right) and set(left) != set(right)


@dataclass(frozen=True)
class Form:
    """The tensors that stand for a value, on any of several paths.

    A sequence is its separate items while every path agrees on their number. Otherwise it is one
    stack or, if the items may differ in size, the two tensors of a `Ragged`.
    """

    is_optional: bool
    is_sequence: bool | None
    """None for an optional that is empty on every path."""
    count: int | None = None
    """The number of separate tensors."""
    item: ItemType | None = None
    backward: bool = False
    seen: tuple[ItemType, ...] = field(default=(), compare=False)

    @staticmethod
    def of(value: Value) -> Form:
        is_optional, content = isinstance(value, Maybe), _held(value)
        if content is None:
            return Form(is_optional, None)
        if isinstance(content, Tensor):
            return Form(is_optional, False, 1)
        seen = tuple(content.item_types())
        if (items := _separate(content)) is not None:
            return Form(is_optional, True, len(items), seen=seen)
        item = common_type((context.scope(), each) for each in seen)
        return Form(is_optional, True, None, item, content.grows_at_front, seen)

    def merged(self, other: Form, regions: Sequence[Scope]) -> Form:
        """One that holds the values of both, which `regions` made."""
        is_optional = self.is_optional or other.is_optional
        forms = [form for form in (self, other) if form.is_sequence is not None] or [self]
        if forms[0].is_sequence != forms[-1].is_sequence:
            checks.fail("a value is a tensor on one path, and a sequence on another")
        counts = {form.count for form in forms}
        if not forms[0].is_sequence or (len(counts) == 1 and None not in counts):
            return replace(forms[0], is_optional=is_optional)
        item = common_type(
            (region, each)
            for region, form in zip(regions, (self, other), strict=True)
            for each in form.seen
        )
        assert item is not None
        return Form(is_optional, True, None, item, self.backward or other.backward, (item,))

    def _stack(self, items: TensorList, dtype: DType, shape: Sequence[Size | None]) -> Tensor:
        if items.parts:
            return items.stacked(self.backward)
        empty = [0, *(0 if size is None else sizes.maximum(size, 0) for size in shape)]
        return tensors.filled(empty, tensors.constant(0, dtype))

    def pack(self, value: Value) -> list[slots.Value]:
        if self.is_sequence is None:
            return []
        flags = [tensors.from_sizes(is_present(value), BOOL)] * self.is_optional
        content = _held(value)
        if self.item is None:
            items = None if content is None else _separate(content)
            return [*flags, *([UNDEFINED] * (self.count or 0) if items is None else items)]
        content = content or TensorList()
        assert not isinstance(content, Tensor)
        if self.item.is_uniform:
            assert isinstance(content, TensorList)
            return [*flags, self._stack(content, *self.item)]
        ragged = content.as_ragged(self.item)
        return [*flags, ragged.data, self._stack(ragged.places, I64, [1 + len(self.item.shape)])]

    def unpack(self, source: Iterator[Any]) -> Value:
        if self.is_sequence is None:
            return ABSENT
        present = tensors.truth(next(source)) if self.is_optional else 1
        content = self._content(source)
        return content if content and present == 1 else Maybe(present, content)

    def _content(self, source: Iterator[Any]) -> Content | None:
        if self.item is None:
            items = tuple(itertools.islice(source, self.count))
            if UNDEFINED in items:
                return None
            return TensorList(items) if self.is_sequence else items[0]
        data = None if self.item.is_uniform else next(source)
        rows = TensorList((Run(next(source), backward=self.backward),))
        return rows if data is None else Ragged(data, rows, self.item)


def in_each(regions: Sequence[Scope], pair: Sequence[Any], read: Callable[[Any], Any]) -> list[Any]:
    found = []
    for region, value in zip(regions, pair, strict=True):
        with context.inside(region):
            found.append(read(value))
    return found


def join(
    condition: Size, regions: Sequence[Scope], pairs: Sequence[tuple[Value, Value]]
) -> list[Value]:
    """Emits a branch between two finished regions, which give these pairs of values."""
    forms: dict[int, Form] = {}
    packed: list[tuple[Any, Any]] = []
    for position, (a, b) in enumerate(pairs):
        if a is not b:
            first, second = in_each(regions, (a, b), Form.of)
            form = forms[position] = first.merged(second, regions)
            packed += zip(*in_each(regions, (a, b), form.pack), strict=True)
    source = iter(control.join(condition, regions, packed))
    return [forms[k].unpack(source) if k in forms else a for k, (a, _) in enumerate(pairs)]
