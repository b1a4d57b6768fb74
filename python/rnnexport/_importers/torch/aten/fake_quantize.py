"""Fake quantization, which rounds a tensor to a grid and leaves it float."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rnnexport._builder import (
    arith,
    checks,
    context,
    control,
    dtypes,
    layout,
    quantized,
    reduce,
    sizes,
)
from rnnexport._builder.dtypes import BOOL, F32, F64, I32
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten import levels
from rnnexport._importers.torch.aten.table import Sizes, operator

OBSERVING = ("fused_moving_avg_obs_fake_quant", "_fused_moving_avg_obs_fq_helper")
"""These write their `STATISTICS`, which `FUNCTIONAL` returns after the result and its mask."""
FUNCTIONAL = "_fused_moving_avg_obs_fq_helper_functional"
STATISTICS = ("running_min", "running_max", "scale", "zero_point")


def _faked(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int | None, low: int, high: int
) -> tuple[Tensor, Tensor]:
    """The result, and where it was not clamped."""
    if not dtypes.is_float(x.dtype) or low > high:
        checks.fail("cannot fake-quantize {} to the range from {} to {}", x.dtype.name, low, high)
    name, wide = levels.name_of(x), arith.widen(x)
    scale, zero_point = arith.cast(levels.folding(scale), F32), levels.folding(zero_point)
    quantized.check_parameters(name, scale.data, None, I32)
    if axis is None:
        step = levels.single(scale, "a scale")
        offset = zero_point = arith.cast(levels.single(zero_point, "a zero point"), I32)
    else:
        step, offset = (levels.along(each, x, axis) for each in (scale, zero_point))
    is_whole = not dtypes.is_float(offset.dtype)
    rounding = levels.round_then_shift if is_whole else levels.fuse_then_round
    level = rounding(wide, arith.cast(arith.reciprocal(step), wide.dtype), offset)
    kept = levels.clamped(level, float(low), float(high))
    storage = levels.bytes_for(low, high)
    if storage and is_whole and x.dtype == F32:
        result = levels.restored(levels.as_integers(kept, storage), scale, zero_point, axis, name)
    else:
        dtype = F32 if axis is None else wide.dtype
        centred = arith.subtract(arith.cast(kept, dtype), arith.cast(offset, dtype))
        result = arith.cast(arith.multiply(centred, arith.cast(step, dtype)), x.dtype)
    return result, arith.equal(level, kept)


@operator("fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine.tensor_qparams")
def _per_tensor(x: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int) -> Tensor:
    return _faked(x, scale, zero_point, None, low, high)[0]


@operator("fake_quantize_per_tensor_affine_cachemask")
def _per_tensor_with_mask(
    x: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int
) -> tuple[Tensor, Tensor]:
    return _faked(x, scale, zero_point, None, low, high)


@operator("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams")
def _per_tensor_if_enabled(
    x: Tensor, scale: Tensor, zero_point: Tensor, is_enabled: Tensor, low: int, high: int
) -> tuple[Tensor, ...]:
    results = control.cond(
        is_enabled, lambda: _faked(x, scale, zero_point, None, low, high), lambda: _untouched(x)
    )
    return tuple(results)


def _untouched(x: Tensor) -> tuple[Tensor, Tensor]:
    return x, arith.full(x.shape, True, BOOL)


@operator("fake_quantize_per_channel_affine")
def _per_channel(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int
) -> Tensor:
    return _faked(x, scale, zero_point, axis, low, high)[0]


@operator("fake_quantize_per_channel_affine_cachemask")
def _per_channel_with_mask(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int
) -> tuple[Tensor, Tensor]:
    return _faked(x, scale, zero_point, axis, low, high)


@operator("quantized_decomposed::fake_quant_per_channel")
def _per_channel_decomposed(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int
) -> Tensor:
    return _per_channel(x, scale, arith.cast(levels.folding(zero_point), I32), axis, low, high)


def _nearest_level(zero_point: Tensor, low: int, high: int) -> Tensor:
    whole = arith.round_even(levels.folding(zero_point))
    return arith.cast(arith.clamp(whole, low, high), I32)


@operator("_fake_quantize_learnable_per_tensor_affine")
def _learnable_per_tensor(
    x: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int, _gradient_factor: object
) -> Tensor:
    return _per_tensor(x, scale, _nearest_level(zero_point, low, high), low, high)


@operator("_fake_quantize_learnable_per_channel_affine")
def _learnable_per_channel(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    low: int,
    high: int,
    _gradient_factor: object,
) -> Tensor:
    return _per_channel(x, scale, _nearest_level(zero_point, low, high), axis, low, high)


@operator("resize")
def _resize(x: Tensor, shape: Sizes) -> Tensor:
    """Observers resize their buffers on each call, which changes nothing after the first."""
    if len(shape) != x.rank or not all(map(sizes.same, x.shape, shape)):
        raise context.unsupported(
            "resizing a tensor in place is not supported; if an observer does it, call the model "
            "once first"
        )
    return x


def _averaged(x: Tensor, ends: Sequence[Tensor], rate: float, axis: int | None) -> list[Tensor]:
    """The least and the greatest value so far, moved towards those of `x`."""
    others = [k for k in range(x.rank) if axis is None or k != checks.axis(axis, x.rank)]
    reduce.require_elements(x, others)
    moved = []
    for old, combiner in zip(ends, ("min", "max"), strict=True):
        seen = arith.cast(layout.view(reduce.combine(x, combiner, others), old.shape), old.dtype)
        blended = arith.add(old, arith.multiply(arith.subtract(seen, old), rate))
        moved.append(arith.where(arith.is_infinite(old), seen, blended))
    return moved


def _chosen_grid(
    least: Tensor, greatest: Tensor, low: int, high: int, *, symmetric: bool
) -> tuple[Tensor, Tensor]:
    """The scale and the zero point for a range. Each step has the precision that PyTorch's has."""

    def wide(x: Operand) -> Tensor:
        return arith.cast(x, F64)

    steps, smallest = high - low, quantized.SMALLEST_TORCH_SCALE
    least, greatest = (arith.cast(levels.folding(each), F32) for each in (least, greatest))
    spans_zero = arith.logical_and(arith.less(least, 0.0), arith.greater(greatest, 0.0))
    is_centred = arith.logical_and(spans_zero, symmetric)
    reach = -(steps // 2 + 1.0), float(steps // 2)
    step = arith.maximum(arith.divide(least, reach[0]), arith.divide(greatest, reach[1]))
    least = arith.where(is_centred, arith.multiply(step, reach[0]), arith.minimum(least, 0.0))
    greatest = arith.where(is_centred, arith.multiply(step, reach[1]), arith.maximum(greatest, 0.0))

    span = arith.subtract(wide(greatest), wide(least))
    scale = arith.cast(arith.divide(span, float(steps)), F32)
    scale = arith.where(arith.is_infinite(arith.reciprocal(scale)), 0.1, scale)
    gain = arith.where(arith.less(scale, smallest), arith.divide(smallest, scale), 1.0)
    scale = arith.maximum(scale, smallest)
    below, above = (
        arith.divide(wide(arith.multiply(x, gain)), wide(scale)) for x in (least, greatest)
    )
    from_below = arith.less(
        arith.subtract(float(abs(low)), below), arith.add(above, float(abs(high)))
    )
    offset = arith.where(
        from_below, arith.subtract(float(low), below), arith.subtract(float(high), above)
    )
    return scale, _nearest_level(arith.where(is_centred, (low + high) / 2, offset), low, high)


def _replacing(old: Tensor, new: Tensor) -> Tensor:
    """The old tensor itself if nothing changes, so that it need not become state."""
    new = layout.view(arith.cast(new, old.dtype), old.shape)
    is_same = old.data is not None and new.data is not None and np.array_equal(old.data, new.data)
    return old if is_same else new


@operator(FUNCTIONAL)
def _observe_and_fake(
    x: Tensor,
    observes: Tensor,
    fakes: Tensor,
    least: Tensor,
    greatest: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    rate: float,
    low: int,
    high: int,
    channel_axis: int,
    per_channel: bool,
    symmetric: bool,
) -> tuple[Tensor, ...]:
    axis = channel_axis if per_channel else None
    if least.numel == 0:
        raise context.unsupported(
            "this observer has seen no data, and its buffers are empty; call the model once first"
        )
    if axis is not None:
        levels.along(least, x, axis)
    ends = control.cond(
        observes, lambda: _averaged(x, (least, greatest), rate, axis), lambda: (least, greatest)
    )

    # Even with the observer off, the grid comes from the range, and not from the stored scale.
    def fake() -> list[Tensor]:
        grid = _chosen_grid(ends[0], ends[1], low, high, symmetric=symmetric)
        return [*_faked(x, *grid, axis, low, high), *map(_replacing, (scale, zero_point), grid)]

    result, mask, *grid = control.cond(fakes, fake, lambda: (*_untouched(x), scale, zero_point))
    return result, mask, *ends, *grid
