"""Fourier transforms along the last axis, which are not scaled, and frames of a signal."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from rnnexport._builder import (
    arith,
    checks,
    context,
    dtypes,
    indexing,
    layout,
    sizes,
    slicing,
    tensors,
    windows,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor

_MOST_SHIFTED_SUMS = 16


def _require_points(length: Size) -> None:
    checks.require(sizes.gt(length, 0), "a Fourier transform needs 1 point or more, not {}", length)


def _fft(inputs: Sequence[Tensor], length: Size, bins: Size, count: int) -> list[Tensor]:
    dtype, shape = inputs[0].dtype, [*inputs[0].shape[:-1], bins]
    if dtype not in (dtypes.F32, dtypes.F64):
        checks.fail("a Fourier transform is not defined for {}", dtype.name)
    _require_points(length)
    operands = [*map(tensors.value, inputs), sizes.index(length)]
    types = [tensors.tensor_type(dtype, shape)] * count
    return [Tensor(dtype, shape, x) for x in context.emit_all("rnnx.fft", operands, types, {})]


def resized(x: Tensor, length: Size) -> Tensor:
    """Cut at its end, or extended by zeros."""
    _require_points(length)
    return tensors.with_shape(slicing.pad(x, [0], [length - x.shape[-1]]), [*x.shape[:-1], length])


def of_reals(x: Tensor) -> Tensor:
    """The first `n // 2 + 1` bins. The others are their conjugates."""
    return tensors.join(*_fft([x], x.shape[-1], sizes.floordiv(x.shape[-1], 2) + 1, 2))


def to_reals(x: Tensor, length: Size) -> Tensor:
    """The inverse of `of_reals`, times `length`."""
    _require_points(length)
    return _fft(tensors.parts(resized(x, sizes.floordiv(length, 2) + 1)), length, length, 1)[0]


def of_any(x: Tensor, *, inverse: bool = False) -> Tensor:
    """All the bins, of real or complex numbers."""
    order = -1 if inverse else 1
    if dtypes.is_complex(x.dtype):
        return tensors.join(*_fft(tensors.parts(x)[::order], x.shape[-1], x.shape[-1], 2)[::order])
    half = tensors.parts(of_reals(x))
    missing = sizes.floordiv(x.shape[-1] - 1, 2)
    tail = [layout.flip(slicing.narrow(part, -1, 1, missing), [-1]) for part in half]
    upward = [arith.negate(half[1]), tail[1]] if inverse else [half[1], arith.negate(tail[1])]
    whole = (layout.concat(pieces, -1) for pieces in ([half[0], tail[0]], upward))
    return tensors.join(*(tensors.with_shape(part, x.shape) for part in whole))


def scaled(x: Tensor, length: Size, exponent: float) -> Tensor:
    """Divided by a power of `length`."""
    if exponent == 0:
        return x
    factor = arith.cast(
        arith.power(arith.cast(length, dtypes.F64), -exponent), dtypes.part_of(x.dtype)
    )
    return weighted(x, factor)


def weighted(x: Tensor, factor: Tensor) -> Tensor:
    """The product, where either may be real and the other complex."""
    if dtypes.is_complex(x.dtype) and not dtypes.is_complex(factor.dtype):
        return tensors.join(*(arith.multiply(part, factor) for part in tensors.parts(x)))
    return arith.multiply(arith.cast(x, factor.dtype), factor)


def overlap_add(frames: Tensor, hop: Size) -> Tensor:
    """Turns [..., frames, width] into the sum of the frames, each `hop` after the last."""
    *batch, count, width = frames.shape
    length = (count - 1) * hop + width
    layers = sizes.resolve(sizes.ceildiv(width, hop))
    if not isinstance(layers, int) or layers > _MOST_SHIFTED_SUMS:
        positions = windows.unfold(layout.iota([length]), 0, width, hop)
        canvas = tensors.zeros([*batch, length], frames.dtype)
        return indexing.scatter(canvas, [positions], frames, -1, "add", wrap=False)
    # Each hop of the result takes one piece from each of the frames that reach it.
    padded = slicing.pad(frames, [layers - 1, 0], [layers - 1, layers * hop - width])
    pieces = (
        slicing.narrow(
            slicing.narrow(padded, -1, k * hop, hop), -2, layers - 1 - k, count + layers - 1
        )
        for k in range(layers)
    )
    return slicing.narrow(layout.flatten(functools.reduce(arith.add, pieces), -2), -1, 0, length)
