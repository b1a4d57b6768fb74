"""Where a view lies in its whole tensor, as an offset and strides in row-major order.

Each function follows one kind of view from its parent, and gives None if strides cannot.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from rnnexport._builder import arith, checks, layout, sizes, slicing, symbolic
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Shape, Tensor
from rnnexport._importers.torch import strides


class Placement(NamedTuple):
    offset: Size
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]

    @staticmethod
    def of_whole(shape: Shape) -> Placement:
        return Placement(0, tuple(shape), tuple(strides.dense(shape)))

    @staticmethod
    def from_numbers(numbers: Sequence[Size]) -> Placement:
        rank = len(numbers) // 2
        result = Placement(numbers[0], tuple(numbers[1 : rank + 1]), tuple(numbers[rank + 1 :]))
        for size in result.shape:
            sizes.assume(sizes.all_of(sizes.ge(size, 0), sizes.le(size, sizes.MAX_AXIS)))
        return result

    @property
    def numbers(self) -> tuple[Size, ...]:
        return tuple(map(sizes.resolve, (self.offset, *self.shape, *self.strides)))

    def positions(self) -> Tensor:
        """As arithmetic that the compiler does where it is needed, with no table in memory."""
        moves = (
            arith.multiply(layout.iota(self.shape, axis), stride)
            for axis, stride in enumerate(self.strides)
        )
        return functools.reduce(arith.add, moves, arith.full(self.shape, self.offset, I64))


def along(parent: Placement, axis: int, span: slicing.Span) -> Placement:
    axis %= len(parent.shape)
    shape, steps = list(parent.shape), list(parent.strides)
    shape[axis], steps[axis] = span.length, steps[axis] * span.step
    offset = parent.offset + span.offset * parent.strides[axis]
    return Placement(offset, tuple(shape), tuple(steps))


def selected(parent: Placement, axis: int, position: Size) -> Placement:
    axis %= len(parent.shape)
    position = slicing.checked_position(position, parent.shape[axis], axis, wrap=True)
    others = [k for k in range(len(parent.shape)) if k != axis]
    return permuted(along(parent, axis, slicing.Span(position, 1)), others)


def permuted(parent: Placement, order: Sequence[int]) -> Placement:
    shape, steps = (tuple(each[axis] for axis in order) for each in parent[1:])
    return Placement(parent.offset, shape, steps)


def reshaped(parent: Placement, shape: Shape) -> Placement | None:
    parent = permuted(parent, [k for k, size in enumerate(parent.shape) if size != 1])
    new = [size for size in shape if size != 1]
    first = _common_start(parent.shape, new)
    last = _common_start(parent.shape[first:][::-1], new[first:][::-1])
    end = len(parent.shape) - last
    changed = _regrouped(permuted(parent, range(first, end)), new[first : len(new) - last])
    if changed is None:
        return None
    steps = iter([*parent.strides[:first], *changed, *parent.strides[end:]])
    return Placement(
        parent.offset, tuple(shape), tuple(0 if n == 1 else next(steps) for n in shape)
    )


def _common_start(old: Shape, new: Shape) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((k for k, pair in pairs if not sizes.same(*pair)), min(len(old), len(new)))


def _regrouped(old: Placement, shape: Shape) -> list[Size] | None:
    spans = strides.dense(shape)
    if len(old.shape) == 1:
        return [span * old.strides[0] for span in spans]
    is_possible = sizes.any_of(
        sizes.eq(sizes.product(shape), 0), strides.can_view(old.shape, old.strides, shape)
    )
    if is_possible != 1 and not _splits_if_even(old.shape, shape):
        return None
    checks.require(is_possible, "cannot view a strided tensor of shape {} as {}", old.shape, shape)
    axes = list(zip(old.shape, strides.dense(old.shape), old.strides, strict=True))
    return [
        sum(sizes.mod(sizes.floordiv(span, own), size) * stride for size, own, stride in axes)
        for span in spans
    ]


def _splits_if_even(old: Shape, new: Shape) -> bool:
    """As `view(n // 2, 2, -1)` does with `[n, m]`, where nothing proves that `n` is even."""
    if len(old) != 2 or len(new) < 3:
        return False
    count, rest = (symbolic.as_atom(sizes.resolve(size)) for size in (new[0], new[-1]))
    if not (count and rest and count.kind == rest.kind == "floordiv"):
        return False
    return count.operands[1] == sizes.product(new[1:-1])
