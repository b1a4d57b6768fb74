"""Products, convolution, pooling, normalisation and resampling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from rnnexport._builder import (
    arith,
    checks,
    context,
    layout,
    linear,
    nn,
    reduce,
    sizes,
    slicing,
    tensors,
    windows,
)
from rnnexport._builder.dtypes import BOOL, F32, F64, I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._builder.windows import Window
from rnnexport._importers.torch.aten import sampling
from rnnexport._importers.torch.aten.elementwise import scaled
from rnnexport._importers.torch.aten.promotion import unify
from rnnexport._importers.torch.aten.table import Ints, Sizes, operator

_T = TypeVar("_T")
Triple = tuple[Tensor, Tensor, Tensor]


@operator("matmul mm bmm mv dot linalg_matmul")
def _matmul(a: Tensor, b: Tensor) -> Tensor:
    return linear.matmul(a, b)


@operator("linear")
def _linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    return linear.affine(x, weights, bias)


@operator("addmm baddbmm addmv")
def _add_product(bias: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float) -> Tensor:
    shift = None if beta == 0 else tensors.as_tensor(scaled(bias, beta))
    if alpha == 1:
        return linear.affine(a, b, shift, transposed=False)
    product = arith.multiply(linear.matmul(a, b), alpha)
    return product if shift is None else arith.add(product, shift)


@operator("outer ger")
def _outer(a: Tensor, b: Tensor) -> Tensor:
    return arith.multiply(*unify(layout.unsqueeze(a, 1), b))


@operator("bilinear")
def _bilinear(a: Tensor, b: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    product = linear.einsum("...i,oij,...j->...o", [a, weights, b])
    return product if bias is None else arith.add(product, bias)


@operator("einsum")
def _einsum(equation: str, operands: Sequence[Tensor]) -> Tensor:
    return linear.einsum(equation, operands)


@operator("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    causal: bool,
    scale: Operand | None,
    grouped: bool,
) -> Tensor:
    q, k, v = map(arith.widen, (query, key, value))
    if grouped:
        k, v = (layout.repeat_each(x, sizes.floordiv(q.shape[-3], x.shape[-3]), -3) for x in (k, v))
    factor = arith.rsqrt(arith.cast(q.shape[-1], F64)) if scale is None else scale
    scores = arith.multiply(
        linear.matmul(q, layout.swap_axes(k, -1, -2)), arith.cast(factor, q.dtype)
    )
    if causal:
        mask = slicing.triangle(arith.full(scores.shape[-2:], True, BOOL), 0, upper=False)
    if mask is None:
        weights = nn.softmax(scores, -1)
    else:
        bias = arith.where(mask, 0.0, -math.inf) if mask.dtype == BOOL else mask
        weights = nn.safe_softmax(arith.add(scores, arith.cast(bias, q.dtype)), -1)
    return arith.cast(linear.matmul(sampling.dropout(weights, dropout, True), v), query.dtype)


def per_axis(values: Sequence[_T], rank: int) -> list[_T]:
    if len(values) not in (1, rank):
        checks.fail("expected 1 or {} values, one per spatial axis, but got {}", rank, len(values))
    return list(values) * (rank // len(values))


def _batched(x: Tensor, rank: int, function: Callable[[Tensor], Tensor]) -> Tensor:
    return (
        function(x) if x.rank != rank + 1 else layout.squeeze(function(layout.unsqueeze(x, 0)), 0)
    )


@operator("convolution _convolution _convolution.deprecated")
def _convolution(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    strides: Ints,
    padding: Sizes,
    dilations: Ints,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Tensor:
    size = windows.kernel_size(weights)
    rank = len(size)
    low = high = per_axis(padding, rank)
    if transposed:
        high = [a - b for a, b in zip(low, per_axis(output_padding, rank), strict=True)]
    window = Window(size, per_axis(strides, rank), per_axis(dilations, rank), low, high)
    convolve = windows.conv_transpose if transposed else windows.conv
    return _batched(x, rank, lambda x: convolve(x, weights, bias, window, groups))


@operator("conv1d conv2d conv3d")
def _conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    strides: Ints,
    padding: Sizes,
    dilations: Ints,
    groups: int,
) -> Tensor:
    return _convolution(x, weights, bias, strides, padding, dilations, False, [0], groups)


@operator("conv1d.padding conv2d.padding conv3d.padding _convolution_mode")
def _conv_named_padding(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    strides: Ints,
    padding: str,
    dilations: Ints,
    groups: int,
) -> Tensor:
    if padding != "valid":
        if padding != "same" or set(strides) != {1}:
            checks.fail("padding '{}' is not defined for strides {}", padding, strides)
        size = windows.kernel_size(weights)
        totals = [(k - 1) * d for k, d in zip(size, per_axis(dilations, len(size)), strict=True)]
        x = slicing.pad(x, [each // 2 for each in totals], [each - each // 2 for each in totals])
    return _conv(x, weights, bias, strides, [0], dilations, groups)


@operator("conv_transpose1d conv_transpose2d.input conv_transpose3d.input")
def _conv_transpose(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    strides: Ints,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilations: Ints,
) -> Tensor:
    return _convolution(x, weights, bias, strides, padding, dilations, True, output_padding, groups)


def _register_pools(rank: int) -> None:
    def follows_sizes(size: Sizes, strides: Sizes, padding: Ints, ceil: bool) -> bool:
        """Whether the window is known only at run time, as for a pool over the whole length."""
        return tensors.static([*size, *strides]) is None and not any(padding) and not ceil

    def spread(x: Tensor, size: Sizes, strides: Sizes, dilations: Ints) -> Tensor:
        """With the elements of each window along further axes."""
        fields = (per_axis(each, rank) for each in (size, strides or size, dilations))
        for own in zip(*fields, strict=True):
            x = windows.unfold(x, -rank, *own)
        return x

    def window(size: Sizes, strides: Sizes, padding: Ints, dilations: Ints, ceil: bool) -> Window:
        size, strides = (
            [checks.pin(n, "the window of a pool") for n in x] for x in (size, strides)
        )
        fields = (size, strides or size, dilations, padding, padding)
        size, strides, dilations, low, high = (per_axis(each, rank) for each in fields)
        return Window(size, strides, dilations, low, high, ceil)

    @operator(f"max_pool{rank}d")
    def max_pool(
        x: Tensor, size: Sizes, strides: Sizes, padding: Ints, dilations: Ints, ceil: bool
    ) -> Tensor:
        if follows_sizes(size, strides, padding, ceil):
            return reduce.combine(spread(x, size, strides, dilations), "max", range(-rank, 0))
        return windows.pool(x, "max", window(size, strides, padding, dilations, ceil))

    @operator(f"max_pool{rank}d_with_indices")
    def max_pool_with_positions(
        x: Tensor, size: Ints, strides: Ints, padding: Ints, dilations: Ints, ceil: bool
    ) -> tuple[Tensor, Tensor]:
        moving = window(size, strides, padding, dilations, ceil)
        return windows.pool(x, "max", moving), windows.max_pool_positions(x, moving)

    @operator(f"avg_pool{rank}d")
    def average_pool(
        x: Tensor,
        size: Sizes,
        strides: Sizes,
        padding: Ints,
        ceil: bool,
        count_padding: bool,
        divisor: int | None = None,
    ) -> Tensor:
        if follows_sizes(size, strides, padding, ceil) and divisor is None:
            return reduce.mean(spread(x, size, strides, [1]), range(-rank, 0))
        moving = window(size, strides, padding, [1], ceil)
        if divisor is None:
            return windows.average_pool(x, moving, count_padding=count_padding)
        return arith.divide(windows.pool(x, "add", moving), divisor)

    @operator(f"adaptive_avg_pool{rank}d" + f" _adaptive_avg_pool{rank}d" * (rank > 1))
    def adaptive_average(x: Tensor, output: Sizes) -> Tensor:
        return windows.adaptive_pool(x, per_axis(output, rank), average=True)

    @operator(f"adaptive_max_pool{rank}d")
    def adaptive_max(x: Tensor, output: Sizes) -> tuple[Tensor, Tensor]:
        output = per_axis(output, rank)
        return windows.adaptive_pool(x, output, average=False), windows.adaptive_max_positions(
            x, output
        )


_register_pools(1)
_register_pools(2)
_register_pools(3)


def _trailing_axes(x: Tensor, shape: Sizes) -> range:
    axes = range(checks.axis(-len(shape), x.rank), x.rank)
    checks.require_shape(x.shape[axes.start :], shape, "the normalised part of the input")
    return axes


def _statistics(x: Tensor, axes: Ints, epsilon: Operand) -> tuple[Tensor, Tensor]:
    spread = arith.add(reduce.variance(x, axes, keep=True), epsilon)
    return reduce.mean(x, axes, keep=True), arith.rsqrt(spread)


@operator("layer_norm")
def _layer_norm(
    x: Tensor, shape: Sizes, scale: Tensor | None, shift: Tensor | None, epsilon: Operand
) -> Tensor:
    return nn.normalize(x, _trailing_axes(x, shape), scale, shift, epsilon)


@operator("native_layer_norm")
def _layer_norm_with_statistics(
    x: Tensor, shape: Sizes, scale: Tensor | None, shift: Tensor | None, epsilon: Operand
) -> Triple:
    result = _layer_norm(x, shape, scale, shift, epsilon)
    return result, *_statistics(x, _trailing_axes(x, shape), epsilon)


@operator("rms_norm")
def _rms_norm(x: Tensor, shape: Sizes, scale: Tensor | None, epsilon: Operand | None) -> Tensor:
    default = 2.0**-52 if x.dtype == F64 else 2.0**-23
    axes = _trailing_axes(x, shape)
    return nn.normalize(x, axes, scale, None, default if epsilon is None else epsilon, center=False)


@operator("group_norm")
def _group_norm(
    x: Tensor, groups: int, scale: Tensor | None, shift: Tensor | None, epsilon: Operand
) -> Tensor:
    return nn.group_norm(x, groups, scale, shift, epsilon)


@operator("native_group_norm")
def _group_norm_with_statistics(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    batch: Size,
    channels: Size,
    area: Size,
    groups: int,
    epsilon: Operand,
) -> Triple:
    result = nn.group_norm(x, groups, scale, shift, epsilon)
    grouped = layout.reshape(x, [batch, groups, sizes.floordiv(channels, groups) * area])
    mean, inverse = _statistics(grouped, [2], epsilon)
    return result, layout.squeeze(mean, 2), layout.squeeze(inverse, 2)


def _refuse_training(mean: Tensor | None, training: bool) -> None:
    if training and mean is not None:
        message = "a normalisation in training mode updates its statistics; call .eval() first"
        raise context.unsupported(message)


@operator("batch_norm")
def _batch_norm(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    _momentum: object,
    epsilon: Operand,
) -> Tensor:
    _refuse_training(mean, training)
    if mean is None or variance is None:
        wide, axes = arith.widen(x), [0, *range(2, x.rank)]
        mean, variance = reduce.mean(wide, axes), reduce.variance(wide, axes)
    return nn.batch_norm(x, (mean, variance), scale, shift, epsilon)


@operator("_native_batch_norm_legit_no_training")
def _batch_norm_with_statistics(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    _momentum: object,
    epsilon: Operand,
) -> Triple:
    nothing = tensors.zeros([0], x.dtype)
    return nn.batch_norm(x, (mean, variance), scale, shift, epsilon), nothing, nothing


@operator("native_batch_norm _native_batch_norm_legit")
def _native_batch_norm(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    momentum: object,
    epsilon: Operand,
) -> Triple:
    _refuse_training(mean, training)
    if mean is None or variance is None:
        return _batch_norm_of_batch(x, scale, shift, training, momentum, epsilon)
    return _batch_norm_with_statistics(x, scale, shift, mean, variance, momentum, epsilon)


@operator("_native_batch_norm_legit.no_stats")
def _batch_norm_of_batch(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    _training: bool,
    momentum: object,
    epsilon: Operand,
) -> Triple:
    mean, inverse = map(layout.flatten, _statistics(x, [0, *range(2, x.rank)], epsilon))
    return _batch_norm(x, scale, shift, None, None, True, momentum, epsilon), mean, inverse


@operator("instance_norm")
def _instance_norm(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    from_input: bool,
    momentum: object,
    epsilon: Operand,
) -> Tensor:
    _refuse_training(mean, from_input)
    if not from_input:
        return _batch_norm(x, scale, shift, mean, variance, False, momentum, epsilon)
    scale, shift = (each and nn.per_channel(each, x) for each in (scale, shift))
    return nn.normalize(x, range(2, x.rank), scale, shift, epsilon)


@operator("_weight_norm")
def _weight_norm(direction: Tensor, length: Tensor, axis: int) -> Tensor:
    others = [k for k in range(direction.rank) if k != axis]
    return arith.multiply(
        direction, arith.divide(length, reduce.norm(direction, 2, others, keep=True))
    )


def upsample(
    x: Tensor, output: Sizes | None, factors: Sequence[float | None] | None, mode: str
) -> Tensor:
    """`mode` is "nearest", "exact", "linear" or "aligned", which is linear between the corners."""
    real = F64 if x.dtype == F64 else F32
    checks.require_rank(x.shape, 2 + len(output or factors or ()), "the input of an upsampling")
    is_nearest = mode in ("nearest", "exact")
    # Repeating the outer axes last moves whole rows.
    for k, size in sorted(enumerate(x.shape[2:]), reverse=is_nearest):
        factor = factors[k] if factors else None
        if not isinstance(factor, int | float | None):
            raise context.unsupported("the scale factor of an upsampling must be constant")
        count = output[k] if output else _scaled_size(size, factor or 0)
        checks.require(sizes.gt(count, 0), "cannot resample to a size of {}", count)
        # PyTorch rounds the reciprocal of other factors, and may then pick another element.
        times = next((n for n in (1, 2, 4, 8, 16) if sizes.same(count, size * n)), None)
        if is_nearest and times and factor in (None, times):
            x = layout.repeat_each(x, times, k + 2)
            continue
        positions = arith.cast(layout.iota([count]), real)
        if mode == "aligned":
            ratio = arith.divide(arith.cast(size - 1, real), sizes.maximum(count - 1, 1))
        elif factor:
            ratio = arith.cast(1 / factor, real)
        else:
            ratio = arith.divide(arith.cast(size, real), count)
        centered = mode in ("exact", "linear")
        source = arith.multiply(arith.add(positions, 0.5 * centered), ratio)
        source = arith.subtract(source, 0.5 * (mode == "linear"))
        if mode != "exact":
            source = arith.where(sizes.eq(count, size), positions, source)
        x = windows.resample(x, k + 2, source, linear=mode in ("linear", "aligned"))
    return x


def _scaled_size(size: Size, factor: float) -> Size:
    numerator, denominator = float(factor).as_integer_ratio()
    if denominator <= 1024:
        return sizes.floordiv(size * numerator, denominator)
    return tensors.elements(arith.cast(arith.multiply(size, factor), I64))[0]


@operator("upsample_nearest1d.vec upsample_nearest2d.vec upsample_nearest3d.vec")
def _upsample_nearest(x: Tensor, output: Sizes | None, factors: Sequence[float] | None) -> Tensor:
    return upsample(x, output, factors, "nearest")


@operator("_upsample_nearest_exact1d.vec _upsample_nearest_exact2d.vec")
def _upsample_exact(x: Tensor, output: Sizes | None, factors: Sequence[float] | None) -> Tensor:
    return upsample(x, output, factors, "exact")


@operator("upsample_linear1d.vec upsample_bilinear2d.vec upsample_trilinear3d.vec")
def _upsample_linear(
    x: Tensor, output: Sizes | None, align_corners: bool, factors: Sequence[float] | None
) -> Tensor:
    return upsample(x, output, factors, "aligned" if align_corners else "linear")
