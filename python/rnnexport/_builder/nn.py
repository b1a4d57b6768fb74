"""Activations and normalisations. Half precision is widened once, and rounded once."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec

from rnnexport._builder import arith, checks, dtypes, layout, reduce, tensors
from rnnexport._builder.arith import add, divide, exp, multiply, subtract, where
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor

_P = ParamSpec("_P")


def _in_full_precision(
    function: Callable[Concatenate[Tensor, _P], Tensor],
) -> Callable[Concatenate[Tensor, _P], Tensor]:
    @functools.wraps(function)
    def widened(x: Tensor, /, *args: _P.args, **kwargs: _P.kwargs) -> Tensor:
        if not dtypes.is_float(x.dtype):
            checks.fail("{} is not defined for {}", function.__name__, x.dtype.name)
        return arith.cast(function(arith.widen(x), *args, **kwargs), x.dtype)

    return widened


def relu(x: Tensor) -> Tensor:
    return arith.clamp(x, 0, None)


def leaky_relu(x: Tensor, slope: Operand) -> Tensor:
    return where(arith.greater(x, 0), x, multiply(x, slope))


@_in_full_precision
def sigmoid(x: Tensor) -> Tensor:
    return divide(1.0, add(exp(arith.negate(x)), 1.0))


@_in_full_precision
def silu(x: Tensor) -> Tensor:
    return multiply(x, sigmoid(x))


@_in_full_precision
def elu(
    x: Tensor, alpha: Operand = 1.0, scale: Operand = 1.0, input_scale: Operand = 1.0
) -> Tensor:
    negative = multiply(arith.expm1(multiply(x, input_scale)), alpha)
    return multiply(where(arith.greater(x, 0), x, negative), scale)


@_in_full_precision
def gelu(x: Tensor, *, approximate: bool = False) -> Tensor:
    # 1 + tanh and 1 + erf would cancel where x is negative.
    if approximate:
        cubic = add(x, multiply(arith.power(x, 3), 0.044715))
        return multiply(x, sigmoid(multiply(cubic, math.sqrt(8 / math.pi))))
    return multiply(multiply(x, 0.5), arith.erfc(multiply(x, -math.sqrt(0.5))))


@_in_full_precision
def softplus(x: Tensor) -> Tensor:
    return add(relu(x), arith.log1p(exp(arith.negate(arith.absolute(x)))))


@_in_full_precision
def log_sigmoid(x: Tensor) -> Tensor:
    return subtract(arith.clamp(x, None, 0), arith.log1p(exp(arith.negate(arith.absolute(x)))))


@_in_full_precision
def softsign(x: Tensor) -> Tensor:
    return divide(x, add(arith.absolute(x), 1.0))


@_in_full_precision
def mish(x: Tensor) -> Tensor:
    return multiply(x, arith.tanh(softplus(x)))


@_in_full_precision
def hard_sigmoid(x: Tensor) -> Tensor:
    return multiply(arith.clamp(add(x, 3.0), 0.0, 6.0), 1 / 6)


@_in_full_precision
def ramp(x: Tensor, slope: float, offset: float) -> Tensor:
    return arith.clamp(add(multiply(x, slope), offset), 0.0, 1.0)


@_in_full_precision
def hard_swish(x: Tensor) -> Tensor:
    return multiply(x, hard_sigmoid(x))


@_in_full_precision
def softmax(x: Tensor, axis: int, *, log: bool = False) -> Tensor:
    axis = checks.axis(axis, x.rank)
    return tensors.operation("rnnx.softmax", [x], x.dtype, x.shape, axis=axis, log=log)


def safe_softmax(x: Tensor, axis: int) -> Tensor:
    """Gives zeros, not NaN, where every element along `axis` is masked out by minus infinity."""
    masked = arith.equal(reduce.combine(x, "max", [axis], keep=True), -math.inf)
    return where(masked, 0.0, softmax(x, axis))


def _scale_and_shift(x: Tensor, scale: Tensor | None, shift: Tensor | None) -> Tensor:
    for combine, operand in ((multiply, scale), (add, shift)):
        if operand is not None:
            x = combine(x, layout.broadcast_to(arith.cast(operand, x.dtype), x.shape))
    return x


def per_channel(vector: Tensor, x: Tensor) -> Tensor:
    """Shapes a vector to broadcast along axis 1 of `x`."""
    channels = x.shape[checks.axis(1, x.rank)]
    checks.require_equal(channels, vector.numel, "number of channels")
    return layout.view(vector, [channels, *[1] * (x.rank - 2)])


@_in_full_precision
def normalize(
    x: Tensor,
    axes: Sequence[int],
    scale: Tensor | None,
    shift: Tensor | None,
    epsilon: Operand,
    *,
    center: bool = True,
) -> Tensor:
    """Layer normalisation over `axes` or, without `center`, RMS normalisation."""
    centered = reduce.centered(x, axes) if center else x
    spread = reduce.mean(multiply(centered, centered), axes, keep=True)
    return _scale_and_shift(multiply(centered, arith.rsqrt(add(spread, epsilon))), scale, shift)


@_in_full_precision
def batch_norm(
    x: Tensor,
    statistics: tuple[Tensor, Tensor],
    scale: Tensor | None,
    shift: Tensor | None,
    epsilon: Operand,
) -> Tensor:
    """Normalises each channel by a given mean and variance."""
    mean, variance, factor, offset = (
        per_channel(arith.cast(each, x.dtype), x) if each else arith.full((), unit, x.dtype)
        for each, unit in zip((*statistics, scale, shift), (0, 1, 1, 0), strict=True)
    )
    factor = multiply(factor, arith.rsqrt(add(variance, epsilon)))
    return add(multiply(subtract(x, mean), factor), offset)


@_in_full_precision
def group_norm(
    x: Tensor, groups: Size, scale: Tensor | None, shift: Tensor | None, epsilon: Operand
) -> Tensor:
    """`scale` and `shift` have one entry per channel. One group per channel is instance norm."""
    grouped = layout.unflatten(x, 1, [groups, -1])
    normal = layout.view(normalize(grouped, range(2, grouped.rank), None, None, epsilon), x.shape)
    return _scale_and_shift(
        normal, scale and per_channel(scale, x), shift and per_channel(shift, x)
    )
