"""The operators that PT2E quantization leaves in a graph. Their levels are plain integers."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeVar

from rnnexport._builder import arith, checks, dtypes, layout, quantized, reduce, sizes, tensors
from rnnexport._builder.dtypes import F16, F32, F64, I8, I64, U8, DType
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten import levels, table
from rnnexport._importers.torch.aten.promotion import unify

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


def _operator(names: str) -> Callable[[_Handler], _Handler]:
    return table.operator(" ".join(f"quantized_decomposed::{name}" for name in names.split()))


def _stored(level: Tensor, low: Operand, high: Operand, dtype: DType) -> Tensor:
    if not dtypes.is_integer(dtype):
        checks.fail("cannot quantize to {}", dtype.name)
    low, high = (arith.cast(end, level.dtype) for end in (low, high))
    kept = arith.where(arith.is_nan(level), 0.0, levels.clamped(level, low, high))
    return levels.as_integers(kept, dtype)


def _inverse(scale: Tensor, x: Tensor) -> Tensor:
    scale = levels.folding(scale)
    quantized.check_parameters(levels.name_of(x), scale.data, None, I64)
    return arith.reciprocal(scale)


def _restored(
    stored: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int | None, dtype: DType | None
) -> Tensor:
    offset = zero_point or tensors.constant(0, I64)
    result = levels.restored(stored, scale, offset, axis, levels.name_of(stored))
    return arith.cast(result, dtype or F32)


@_operator("quantize_per_tensor quantize_per_tensor.tensor quantize_per_tensor.tensor2")
def _quantize(
    x: Tensor, scale: Tensor, zero_point: Tensor, low: Tensor, high: Tensor, dtype: DType
) -> Tensor:
    scale, zero_point, low, high = (
        levels.single(each, "a parameter of quantize_per_tensor")
        for each in (scale, zero_point, low, high)
    )
    factor = arith.cast(_inverse(arith.cast(scale, F64), x), F32)
    level = levels.round_then_shift(arith.cast(x, F32), factor, zero_point)
    return _stored(level, low, high, dtype)


@_operator("dequantize_per_tensor dequantize_per_tensor.tensor dequantize_per_tensor.tensor2")
def _dequantize(
    stored: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    _low: object,
    _high: object,
    _storage: object,
    dtype: DType | None,
) -> Tensor:
    scale, zero_point = levels.single(scale, "a scale"), levels.single(zero_point, "a zero point")
    if dtype in (None, F32):
        return _restored(stored, scale, zero_point, None, dtype)
    centred = arith.subtract(arith.cast(stored, dtype), tensors.item(zero_point))
    return arith.multiply(centred, tensors.item(scale))


@_operator("quantize_per_channel")
def _quantize_channels(
    x: Tensor, scales: Tensor, zero_points: Tensor, axis: int, low: int, high: int, dtype: DType
) -> Tensor:
    wide, factors = unify(arith.cast(x, F32), levels.along(_inverse(scales, x), x, axis))
    level = levels.round_then_shift(wide, factors, levels.along(zero_points, x, axis))
    return _stored(level, low, high, dtype)


@_operator("dequantize_per_channel")
def _dequantize_channels(
    stored: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    axis: int,
    _low: object,
    _high: object,
    _storage: object,
    dtype: DType | None,
) -> Tensor:
    return _restored(stored, scales, zero_points, axis, dtype)


@_operator("quantize_per_token")
def _quantize_tokens(
    x: Tensor, scales: Tensor, zero_points: Tensor, low: int, high: int, dtype: DType
) -> Tensor:
    product = arith.multiply(*unify(x, _inverse(scales, x)))
    return _stored(arith.round_even(arith.add(*unify(product, zero_points))), low, high, dtype)


@_operator("dequantize_per_token")
def _dequantize_tokens(
    stored: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    _low: object,
    _high: object,
    _storage: object,
    dtype: DType,
) -> Tensor:
    if stored.data is not None and stored.rank == 2 and scales.shape == (stored.shape[0], 1):
        return _restored(stored, scales, zero_points, 0, dtype)
    centred = arith.subtract(*unify(stored, zero_points))
    return arith.cast(arith.multiply(*unify(centred, scales)), dtype)


def _in_groups(x: Tensor, scales: Tensor, size: int) -> Tensor:
    """One row for each group."""
    checks.require_rank(x.shape, 2, "a tensor that is quantized in groups")
    width = checks.pin(x.shape[1], "the width of a tensor that is quantized in groups")
    size = min(size, width) if scales.shape[-1] == 1 else size
    if size < 1 or width % size:
        checks.fail("a row of {} elements cannot be cut into groups of {}", width, size)
    return layout.view(x, [sizes.floordiv(x.numel, size), size])


@_operator("quantize_per_channel_group")
def _quantize_groups(
    x: Tensor, scales: Tensor, zero_points: Tensor, low: int, high: int, dtype: DType, size: int
) -> Tensor:
    rows = _in_groups(x, scales, size)
    scales, zero_points = (levels.along(each, rows, 0) for each in (scales, zero_points))
    return layout.view(_quantize_tokens(rows, scales, zero_points, low, high, dtype), x.shape)


@_operator("dequantize_per_channel_group")
def _dequantize_groups(
    stored: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    _low: object,
    _high: object,
    _storage: object,
    size: int,
    dtype: DType,
) -> Tensor:
    rows = _restored(_in_groups(stored, scales, size), scales, zero_points, 0, dtype)
    return layout.view(rows, stored.shape)


def _range(x: Tensor, axis: int | None) -> tuple[Tensor, Tensor]:
    """It includes zero."""
    axes = None if axis is None else [checks.axis(axis, x.rank)]
    reduce.require_elements(x, axes)
    least, greatest = (reduce.combine(x, end, axes, axis is not None) for end in ("min", "max"))
    return arith.minimum(least, 0.0), arith.maximum(greatest, 0.0)


def _chosen(scale: Tensor, zero_point: Tensor, low: int, high: int) -> tuple[Tensor, Tensor]:
    zero_point = copy.copy(arith.cast(zero_point, I64))
    zero_point.limits = (low, high + 1)
    return arith.cast(scale, F64), zero_point


def _at_least(scale: Tensor, epsilon: float) -> Tensor:
    return layout.view(arith.maximum(arith.cast(scale, F32), epsilon), [1])


@_operator("choose_qparams.tensor")
def _choose(
    x: Tensor, low: int, high: int, epsilon: float, _storage: object
) -> tuple[Tensor, Tensor]:
    least, greatest = _range(x, None)
    scale = _at_least(arith.divide(arith.subtract(greatest, least), float(high - low)), epsilon)
    offset = arith.subtract(float(low), arith.round_even(arith.divide(*unify(least, scale))))
    return _chosen(scale, levels.clamped(offset, float(low), float(high)), low, high)


@_operator("choose_qparams_symmetric.tensor")
def _choose_symmetric(
    x: Tensor, low: int, high: int, epsilon: float, storage: DType
) -> tuple[Tensor, Tensor]:
    least, greatest = _range(x, None)
    scale = arith.divide(arith.maximum(arith.negate(least), greatest), (high - low) / 2)
    middle = arith.full([1], 128 if storage == U8 else 0, I64)
    return arith.cast(_at_least(scale, epsilon), F64), middle


@_operator("choose_qparams_per_token")
def _choose_for_tokens(x: Tensor, storage: DType) -> tuple[Tensor, Tensor]:
    if storage != I8:
        checks.fail("choose_qparams_per_token takes int8, not {}", storage.name)
    largest = _range(arith.absolute(x), -1)[1]
    largest = arith.cast(largest, F32) if x.dtype == F16 else largest
    scales = arith.divide(arith.maximum(largest, 1e-5), 127.0)
    return scales, tensors.zeros(scales.shape, scales.dtype)


@_operator("choose_qparams_per_token_asymmetric _choose_qparams_per_token_asymmetric_impl")
def _choose_asymmetric_for_tokens(x: Tensor, _storage: object) -> tuple[Tensor, Tensor]:
    least, greatest = _range(x, -1)
    scales = arith.maximum(arith.divide(arith.subtract(greatest, least), 255.0), 2.0**-23)
    below, above = arith.divide(least, scales), arith.divide(greatest, scales)
    from_below = arith.greater(arith.add(arith.add(below, -128.0), arith.add(above, 127.0)), 0.0)
    offsets = arith.where(from_below, arith.subtract(-128.0, below), arith.subtract(127.0, above))
    return _chosen(scales, arith.round_even(levels.clamped(offsets, -128.0, 127.0)), -128, 127)


@_operator("convert_element_type.no_fuse")
def _convert(x: Tensor, dtype: DType) -> Tensor:
    return arith.cast(x, dtype)
