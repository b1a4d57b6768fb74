"""Convolution, pooling and resampling over the trailing axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    context,
    dtypes,
    indexing,
    layout,
    reduce,
    sizes,
    slicing,
    syntax,
    tensors,
)
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Shape, Tensor

_MAX_REACH = 1 << 30


@dataclass(frozen=True)
class Window:
    """How a window moves, with one entry per spatial axis. `low` and `high` are the padding."""

    size: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    low: Shape
    high: Shape
    ceil_mode: bool = False

    def __post_init__(self) -> None:
        if any(len(f) != self.rank for f in (self.strides, self.dilations, self.low, self.high)):
            checks.fail("strides, dilations and padding must each have {} entries", self.rank)
        if not self.size or min(*self.size, *self.strides, *self.dilations) < 1:
            checks.fail("the size, stride and dilation of a window must be positive")
        if max(*self.spans, *self.strides, *self.dilations) > _MAX_REACH:
            message = f"a window's span, stride or dilation of over {_MAX_REACH} is not supported"
            raise context.unsupported(message)

    @property
    def rank(self) -> int:
        return len(self.size)

    @property
    def spans(self) -> list[int]:
        return [(k - 1) * d + 1 for k, d in zip(self.size, self.dilations, strict=True)]


def kernel_size(weights: Tensor) -> list[int]:
    return [checks.pin(size, "the size of a convolution's kernel") for size in weights.shape[2:]]


def _place(x: Tensor, window: Window) -> tuple[list[Size], list[Size]]:
    """The number of windows along each axis, and the padding at the end that they need."""
    checks.axis(-window.rank, x.rank)
    counts, high = [], list(window.high)
    for amount in (*window.low, *window.high):
        if isinstance(amount, int) and abs(amount) > _MAX_REACH:
            raise context.unsupported(f"a window's padding of over {_MAX_REACH} is not supported")
    for k, (size, span) in enumerate(zip(x.shape[-window.rank :], window.spans, strict=True)):
        stride, start = window.strides[k], size + window.low[k]
        slack = start + high[k] - span + (stride - 1 if window.ceil_mode else 0)
        message = "a window of {} does not fit axis {}, whose size with padding is {}"
        checks.require(sizes.ge(slack, 0), message, span, x.rank - window.rank + k, start + high[k])
        counts.append(sizes.floordiv(slack, stride) + 1)
        if window.ceil_mode:
            # The last window must start before the padding at the end.
            counts[k] = sizes.minimum(counts[k], sizes.ceildiv(start, stride))
            checks.require(sizes.gt(counts[k], 0), "cannot pool an empty axis")
            high[k] = sizes.maximum((counts[k] - 1) * stride + span - start, 0)
    return counts, high


def _check_convolution(x: Tensor, weights: Tensor, window: Window, groups: int) -> list[int]:
    if window.rank > 3:
        raise context.unsupported(f"a convolution over {window.rank} axes is not supported")
    checks.require_rank(x.shape, window.rank + 2, "the input of a convolution")
    shape = [checks.pin(size, "the shape of a convolution's weights") for size in weights.shape]
    if groups < 1 or shape[2:] != list(window.size) or shape[0] % groups:
        checks.fail("weights of shape {} do not fit a convolution in {} groups", shape, groups)
    return shape


def _convolve(
    name: str, operands: Sequence[Tensor | None], shape: Shape, window: Window, groups: int
) -> Tensor:
    present = [x for x in operands if x is not None]
    if bias := operands[2]:
        checks.require_shape(bias.shape, shape[1:2], "the bias")
    strides, dilations = tuple(window.strides), tuple(window.dilations)
    dtype = layout.common_dtype(present)
    if dtypes.is_complex(dtype):
        sums = complexes.bilinear(
            lambda *pair: _convolve(name, [*pair, None], shape, window, groups), *present[:2]
        )
        return sums if bias is None else arith.add(sums, _along(bias, window.rank))
    return tensors.operation(
        name, present, dtype, shape, strides=strides, dilations=dilations, groups=groups
    )


def conv(
    x: Tensor, weights: Tensor, bias: Tensor | None, window: Window, groups: int = 1
) -> Tensor:
    filters, channels, *_ = _check_convolution(x, weights, window, groups)
    checks.require_equal(x.shape[1], channels * groups, "channels of a convolution's input")
    counts, high = _place(x, window)
    operands = [slicing.pad(x, window.low, high), weights, bias]
    return _convolve("rnnx.conv", operands, [x.shape[0], filters, *counts], window, groups)


def conv_transpose(
    x: Tensor, weights: Tensor, bias: Tensor | None, window: Window, groups: int = 1
) -> Tensor:
    """The window's padding is cropped from the result. Subtract output padding from `high`."""
    channels, filters, *_ = _check_convolution(x, weights, window, groups)
    checks.require_equal(x.shape[1], channels, "channels of a convolution's input")
    shape = [x.shape[0], filters * groups]
    for size, stride, span in zip(x.shape[2:], window.strides, window.spans, strict=True):
        checks.require(sizes.gt(size, 0), "a transposed convolution cannot take an empty axis")
        shape.append((size - 1) * stride + span)
    checks.require_room(shape)
    only_crops = all(sizes.holds(sizes.ge(each, 0)) for each in (*window.low, *window.high))
    operands = [x, weights, bias if only_crops else None]
    full = _convolve("rnnx.conv_transpose", operands, shape, window, groups)
    result = slicing.pad(full, [-each for each in window.low], [-each for each in window.high])
    if bias is None or only_crops:
        return result
    checks.require_shape(bias.shape, shape[1:2], "the bias")
    return arith.add(result, layout.view(bias, [shape[1], *[1] * window.rank]))


def pool(x: Tensor, combiner: str, window: Window) -> Tensor:
    """Combines each window by "add" or "max". Padding takes no part."""
    if dtypes.is_unsigned(x.dtype):
        return arith.cast(pool(arith.cast(x, I64), combiner, window), x.dtype)
    counts, high = _place(x, window)
    neutral = dtypes.limits(x.dtype)[0] if combiner == "max" else 0
    return tensors.operation(
        "rnnx.pool",
        [slicing.pad(x, window.low, high, fill=neutral)],
        x.dtype,
        [*x.shape[: -window.rank], *counts],
        combiner=syntax.combiner(combiner),
        window=tuple(window.size),
        strides=tuple(window.strides),
        dilations=tuple(window.dilations),
    )


def _taps(count: Size, size: Size, stride: Size, dilation: int) -> Tensor:
    """The position of each element of each window, as [count, size]."""
    starts = arith.multiply(layout.unsqueeze(layout.iota([count]), 1), stride)
    return arith.add(starts, arith.multiply(layout.iota([size]), dilation))


def _along(vector: Tensor, axes_after: int) -> Tensor:
    return layout.view(vector, [*vector.shape, *[1] * axes_after])


def average_pool(x: Tensor, window: Window, *, count_padding: bool) -> Tensor:
    total = pool(arith.widen(x), "add", window)
    divisor = arith.full((), 1, total.dtype)
    for k, size in enumerate(x.shape[-window.rank :]):
        low, high = window.low[k], window.high[k]
        if not window.ceil_mode and (count_padding or low == high == 0):
            divisor = arith.multiply(divisor, window.size[k])
            continue
        count = total.shape[k - window.rank]
        taps = _taps(count, window.size[k], window.strides[k], window.dilations[k])
        first, end = (0, low + size + high) if count_padding else (low, low + size)
        inside = arith.logical_and(arith.greater_equal(taps, first), arith.less(taps, end))
        counted = reduce.combine(arith.cast(inside, total.dtype), "add", [1])
        divisor = arith.multiply(divisor, _along(counted, window.rank - 1 - k))
    return arith.cast(arith.divide(total, divisor), x.dtype)


def unfold(x: Tensor, axis: int, size: Size, stride: Size, dilation: int = 1) -> Tensor:
    """Replaces `axis` by the windows along it, whose elements become a new last axis."""
    axis = checks.axis(axis, x.rank)
    if isinstance(size, int) and isinstance(stride, int):
        line = layout.iota([x.shape[axis]])
        (count,), _ = _place(line, Window([size], [stride], [dilation], [0], [0]))
    else:
        count = _count_windows(x.shape[axis], size, stride, dilation)
        if dilation == 1 and sizes.same(size, x.shape[axis]):
            return layout.move_axis(layout.unsqueeze(x, axis), axis + 1, -1)
    spread = indexing.gather_in_range(x, [_taps(count, size, stride, dilation)], axis)
    return layout.move_axis(spread, axis + 1, -1)


def _count_windows(length: Size, size: Size, stride: Size, dilation: int) -> Size:
    """Where their size or their stride is known only at run time."""
    is_positive = sizes.all_of(sizes.gt(size, 0), sizes.gt(stride, 0), dilation > 0)
    checks.require(is_positive, "the size, stride and dilation of a window must be positive")
    message = "a window of size {} does not fit an axis of size {}"
    fits = sizes.le(size - 1, sizes.floordiv(length - 1, dilation))
    checks.require(fits, message, size, length)
    return sizes.floordiv(length - (size - 1) * dilation - 1, stride) + 1


def _positions_of_maxima(x: Tensor, taps: Sequence[Tensor]) -> Tensor:
    """Where each window's maximum is. `taps` lists each window's elements along each axis."""
    first = x.rank - len(taps)
    values, flat = x, tensors.from_sizes(0)
    for k, positions in reversed(list(enumerate(taps))):
        values = indexing.gather_in_range(values, [positions], first + k)
        scaled = arith.multiply(positions, sizes.product(x.shape[first + k + 1 :]))
        flat = arith.add(flat, _along(scaled, 2 * (len(taps) - 1 - k)))
    order = [*range(first), *range(first, values.rank, 2), *range(first + 1, values.rank, 2)]
    values, flat = (
        layout.flatten(layout.transpose(each, order), x.rank)
        for each in layout.broadcast(values, flat)
    )
    best = reduce.position_of(values, "max", -1, keep=True)
    return layout.squeeze(indexing.take_along(flat, best, -1), -1)


def max_pool_positions(x: Tensor, window: Window) -> Tensor:
    """Where each window's maximum is, counted in row-major order over the spatial axes."""
    counts, _ = _place(x, window)
    reduce.require_elements(x, range(-window.rank, 0))
    taps = []
    for k, size in enumerate(x.shape[-window.rank :]):
        dilation = window.dilations[k]
        padded = _taps(counts[k], window.size[k], window.strides[k], dilation)
        own = arith.subtract(padded, window.low[k])
        # Padding is replaced by the window's first real element, which changes no maximum.
        start = slicing.narrow(own, 1, 0, 1)
        first = arith.maximum(start, arith.remainder(start, dilation))
        inside = arith.logical_and(arith.greater_equal(own, 0), arith.less(own, size))
        taps.append(arith.where(inside, own, arith.minimum(first, size - 1)))
    return _positions_of_maxima(x, taps)


def _adaptive_bounds(size: Size, count: Size) -> tuple[Tensor, Tensor]:
    """Where each of `count` evenly spread windows starts and ends."""
    scaled, parts = arith.multiply(layout.iota([count]), size), sizes.maximum(count, 1)
    ends = arith.floor_divide(arith.add(scaled, size + count - 1), parts)
    return arith.floor_divide(scaled, parts), ends


def adaptive_max_positions(x: Tensor, output: Shape) -> Tensor:
    """Like `max_pool_positions`, for the windows of `adaptive_pool`."""
    reduce.require_elements(x, range(-len(output), 0))
    taps = []
    for size, count in zip(x.shape[-len(output) :], output, strict=True):
        starts, ends = (_along(each, 1) for each in _adaptive_bounds(size, count))
        offsets = layout.iota([sizes.floordiv(size, sizes.maximum(count, 1)) + 2])
        taps.append(arith.minimum(arith.add(starts, offsets), arith.subtract(ends, 1)))
    return _positions_of_maxima(x, taps)


def adaptive_pool(x: Tensor, output: Shape, *, average: bool) -> Tensor:
    """The mean or the maximum of evenly spread windows over the last `len(output)` axes."""
    result = arith.widen(x)
    for axis, count in enumerate(output, checks.axis(-len(output), x.rank)):
        size = x.shape[axis]
        checks.require_sizes([count])
        reduce.require_elements(x, [axis])
        combiner = "add" if average else "max"
        if count == 1:
            result = reduce.combine(result, combiner, [axis], keep=True)
        elif count != size:
            shape = [*result.shape[:axis], count, *result.shape[axis + 1 :]]
            operands: list[Tensor | syntax.Ssa] = [result, sizes.index(count)]
            kind = syntax.combiner(combiner)
            result = tensors.operation(
                "rnnx.adaptive_pool", operands, result.dtype, shape, combiner=kind, axis=axis
            )
        if average and count != size:
            starts, ends = _adaptive_bounds(size, count)
            lengths = arith.cast(arith.subtract(ends, starts), result.dtype)
            result = arith.divide(result, _along(lengths, x.rank - 1 - axis))
    return arith.cast(result, x.dtype)


def resample(x: Tensor, axis: int, coordinates: Tensor, *, linear: bool) -> Tensor:
    """Reads `axis` at a vector of float coordinates: rounded down, or else interpolated."""
    axis = checks.axis(axis, x.rank)
    reduce.require_elements(x, [axis])
    last = x.shape[axis] - 1
    below = arith.clamp(arith.cast(coordinates, I64), 0, last)
    near = indexing.gather_in_range(x, [below], axis)
    if not linear:
        return near
    near = arith.widen(near)
    far = arith.widen(indexing.gather_in_range(x, [arith.minimum(arith.add(below, 1), last)], axis))
    fraction = arith.clamp(arith.subtract(coordinates, arith.cast(below, coordinates.dtype)), 0, 1)
    weight: Operand = _along(arith.cast(fraction, near.dtype), x.rank - 1 - axis)
    mixed = arith.add(arith.multiply(near, arith.subtract(1, weight)), arith.multiply(far, weight))
    return arith.cast(mixed, x.dtype)
