"""The ways in which PyTorch rounds reals to levels, and turns levels back into reals.

They differ only at ties, but a model that was trained with one relies on it.
"""

from __future__ import annotations

import numpy as np

from rnnexport._builder import arith, checks, dtypes, layout, quantized, tensors
from rnnexport._builder.dtypes import F32, F64, I8, I32, U8, DType
from rnnexport._builder.quantized import Grid
from rnnexport._builder.tensors import Operand, Tensor

ACTIVATION = "an activation"


def name_of(x: Tensor) -> str:
    return getattr(x.source, "name", ACTIVATION)


def folding(x: Tensor) -> Tensor:
    """A scale or a zero point, as a constant if the model never changes it."""
    return x if x.data is None else tensors.constant(x.data)


def single(x: Tensor, what: str) -> Tensor:
    checks.require_equal(x.numel, 1, f"number of elements of {what}")
    return layout.view(folding(x), [])


def along(vector: Tensor, x: Tensor, axis: int) -> Tensor:
    """Shapes the parameters of each channel to broadcast against `x`."""
    axis = checks.axis(axis, x.rank)
    if vector.numel != 1:
        checks.require_equal(x.shape[axis], vector.numel, "number of channels to quantize")
    return layout.view(folding(vector), [vector.numel, *[1] * (x.rank - 1 - axis)])


def round_then_shift(x: Tensor, factor: Operand, zero_point: Operand) -> Tensor:
    return arith.add(arith.round_even(arith.multiply(x, factor)), arith.cast(zero_point, x.dtype))


def shift_then_round(x: Tensor, factor: Operand, zero_point: Operand) -> Tensor:
    return arith.round_even(arith.add(arith.multiply(x, factor), arith.cast(zero_point, x.dtype)))


def fuse_then_round(x: Tensor, factor: Operand, zero_point: Operand) -> Tensor:
    """With a fused multiply-add, which not every target has. In float64 the product is exact."""
    product = arith.multiply(arith.cast(x, F64), arith.cast(factor, F64))
    return arith.round_even(arith.cast(arith.add(product, arith.cast(zero_point, F64)), x.dtype))


def clamped(level: Tensor, low: Operand, high: Operand) -> Tensor:
    """NaN gives the lowest level."""
    level = arith.where(arith.greater(level, low), level, low)
    return arith.where(arith.less(level, high), level, high)


def as_integers(level: Tensor, dtype: DType) -> Tensor:
    """For whole numbers that have been clamped."""
    return arith.cast(arith.whole_to_int32(level) if dtype.itemsize < 4 else level, dtype)


def bytes_for(low: int, high: int) -> DType | None:
    fitting = (x for x in (U8, I8) if dtypes.limits(x)[0] <= low and high <= dtypes.limits(x)[1])
    return next(fitting, None)


def _can_hold(dtype: DType, zero_point: Tensor) -> bool:
    data = zero_point.data
    if dtype == I32:
        return data is not None and not data.any()
    if dtype not in (I8, U8) or zero_point.dtype == dtype:
        return dtype in (I8, U8)
    if data is not None:
        return bool(np.array_equal(data, dtypes.convert(data, dtype)))
    first, end = zero_point.limits or (None, None)
    low, high = dtypes.limits(dtype)
    return isinstance(first, int) and isinstance(end, int) and low <= first and end - 1 <= high


def restored(
    stored: Tensor, scale: Tensor, zero_point: Tensor, axis: int | None, name: str
) -> Tensor:
    """`(stored - zero_point) * scale`, in the form that keeps weights narrow if that can say it."""
    scale, zero_point = folding(scale), folding(zero_point)
    quantized.check_parameters(name, scale.data, None, stored.dtype)
    if tensors.static([scale.numel]) and _can_hold(stored.dtype, zero_point):
        offset = layout.broadcast_to(
            arith.cast(layout.flatten(zero_point), stored.dtype), [scale.numel]
        )
        return Grid(scale, offset, axis).dequantize(stored, name)
    scale, zero_point = (
        along(each, stored, axis or 0) if stored.rank else single(each, name)
        for each in (scale, zero_point)
    )
    wide = F64 if scale.dtype == F64 and axis is not None else F32
    centred = arith.subtract(arith.cast(stored, wide), arith.cast(zero_point, wide))
    return arith.cast(arith.multiply(centred, arith.cast(scale, wide)), F32)
