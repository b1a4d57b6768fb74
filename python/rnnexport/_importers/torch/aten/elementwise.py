"""Arithmetic, logic and activations."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from rnnexport._builder import arith, checks, dtypes, layout, nn, sizes, slicing, tensors
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten.promotion import floating, promote, result_type, unify
from rnnexport._importers.torch.aten.table import operator

Function = Callable[..., Tensor]


def _unary(names: str, function: Function, prepare: Callable[[Tensor], Tensor] | None) -> None:
    @operator(names)
    def handler(x: Tensor) -> Tensor:
        return function(prepare(x) if prepare else x)


def _binary(
    names: str, function: Function, prepare: Callable[..., list[Operand] | list[Tensor]]
) -> None:
    @operator(names)
    def handler(a: Operand, b: Operand) -> Tensor:
        return function(*prepare(a, b))


def _as_floats(*operands: Operand) -> list[Operand]:
    return promote(*operands, floating=True)


def _both(names: str) -> str:
    return " ".join(f"{name}.Tensor {name}.Scalar" for name in names.split())


def _register_plain_functions() -> None:
    reals = "acos acosh asin asinh atan atanh cos cosh erf erfc exp expm1 log log10 log1p log2"
    for name in (*reals.split(), "reciprocal", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh"):
        _unary(name, getattr(arith, name), floating)
    functions: dict[str, Function]
    functions = {
        "sigmoid special_expit": nn.sigmoid,
        "exp2": lambda x: arith.power(2.0, x),
    }
    for names, function in functions.items():
        _unary(names, function, floating)
    functions = {
        "neg negative": arith.negate,
        "abs absolute": arith.absolute,
        "sign sgn": arith.sign,
        "floor": arith.floor,
        "ceil": arith.ceil,
        "trunc fix": arith.trunc,
        "round": arith.round_even,
        "frac": lambda x: arith.subtract(x, arith.trunc(x)),
        "square": lambda x: arith.multiply(*unify(x, x, 1)[:2]),
        "isnan": arith.is_nan,
        "isinf": arith.is_infinite,
        "isfinite": lambda x: arith.less(arith.absolute(floating(x)), math.inf),
        "logical_not": arith.logical_not,
        "bitwise_not": arith.bitwise_not,
        "relu": nn.relu,
        "relu6": lambda x: arith.clamp(x, 0, 6),
        "silu": nn.silu,
        "mish": nn.mish,
        "hardsigmoid": nn.hard_sigmoid,
        "hardswish": nn.hard_swish,
        "log_sigmoid": nn.log_sigmoid,
        "selu": lambda x: nn.elu(x, 1.6732632423543772, 1.0507009873554805),
    }
    for names, function in functions.items():
        _unary(names, function, None)
    functions = {
        _both("mul multiply"): arith.multiply,
        "floor_divide floor_divide.Scalar": arith.floor_divide,
        "pow.Tensor_Scalar": arith.power,
        "pow.Tensor_Tensor pow.Scalar": functools.partial(arith.power, as_in_c=True),
        _both("bitwise_and __and__"): arith.bitwise_and,
        _both("bitwise_or __or__"): arith.bitwise_or,
        _both("bitwise_xor __xor__"): arith.bitwise_xor,
        _both("__lshift__") + " bitwise_left_shift.Tensor": arith.shift_left,
        _both("__rshift__") + " bitwise_right_shift.Tensor": arith.shift_right,
        "bitwise_left_shift.Tensor_Scalar": arith.shift_left,
        "bitwise_right_shift.Tensor_Scalar": arith.shift_right,
        "minimum min.other clamp_max.Tensor": arith.minimum,
        "maximum max.other clamp_min.Tensor": arith.maximum,
        "clamp_max": lambda x, high: arith.clamp(x, None, high),
        "clamp_min": lambda x, low: arith.clamp(x, low, None),
        "logical_and": arith.logical_and,
        "logical_or": arith.logical_or,
        "logical_xor": arith.logical_xor,
    }
    for names, function in functions.items():
        _binary(names, function, promote)
    functions = {
        _both("div divide true_divide"): arith.divide,
        "atan2 arctan2": arith.atan2,
        _both("copysign"): arith.copysign,
        "logaddexp": functools.partial(_rounded_once, _log_add_exp),
    }
    for names, function in functions.items():
        _binary(names, function, _as_floats)
    functions = {
        "eq": arith.equal,
        "ne not_equal": arith.not_equal,
        "lt less": arith.less,
        "le less_equal": arith.less_equal,
        "gt greater": arith.greater,
        "ge greater_equal": arith.greater_equal,
    }
    for names, function in functions.items():
        _binary(_both(names), function, unify)
    _binary(_both("remainder") + " remainder.Scalar_Tensor", arith.remainder, unify)
    _binary(_both("fmod"), arith.fmod, unify)


def _rounded_once(function: Function, *operands: Operand) -> Tensor:
    """Applies a function of several steps to half precision as float32."""
    wide = (x if tensors.is_number(x) else arith.widen(tensors.as_tensor(x)) for x in operands)
    return arith.cast(function(*wide), arith.result_dtype(*operands))


def _log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    gap = arith.where(arith.equal(a, b), 0.0, arith.absolute(arith.subtract(a, b)))
    return arith.add(arith.maximum(a, b), arith.log1p(arith.exp(arith.negate(gap))))


_register_plain_functions()


def scaled(x: Operand, factor: Operand) -> Operand:
    if isinstance(factor, int | float) and factor == 1:
        return x
    product = arith.multiply(x, factor)
    return tensors.item(product) if tensors.is_number(x) else product


@operator(_both("add"))
def _add(a: Operand, b: Operand, alpha: Operand) -> Tensor:
    return _rounded_once(lambda a, b: arith.add(a, scaled(b, alpha)), *promote(a, b))


@operator(_both("sub subtract"))
def _subtract(a: Operand, b: Operand, alpha: Operand) -> Tensor:
    return _rounded_once(lambda a, b: arith.subtract(a, scaled(b, alpha)), *promote(a, b))


@operator(_both("rsub"))
def _subtract_from(a: Operand, b: Operand, alpha: Operand) -> Tensor:
    return _subtract(b, a, alpha)


@operator("div.Tensor_mode div.Scalar_mode divide.Tensor_mode divide.Scalar_mode")
def _divide(a: Operand, b: Operand, rounding: str | None) -> Tensor:
    if rounding is None:
        return arith.divide(*_as_floats(a, b))
    if rounding not in ("floor", "trunc"):
        checks.fail("unknown rounding mode '{}'", rounding)
    return (arith.floor_divide if rounding == "floor" else arith.truncate_divide)(*promote(a, b))


@operator("addcmul")
def _add_product(x: Tensor, a: Tensor, b: Tensor, factor: Operand) -> Tensor:
    return _rounded_once(
        lambda x, a, b: arith.add(x, arith.multiply(scaled(a, factor), b)), *unify(x, a, b)
    )


@operator("addcdiv")
def _add_quotient(x: Tensor, a: Tensor, b: Tensor, factor: Operand) -> Tensor:
    return _rounded_once(
        lambda x, a, b: arith.add(x, arith.divide(scaled(a, factor), b)), *unify(x, a, b)
    )


@operator(_both("lerp"))
def _interpolate(start: Tensor, end: Tensor, weight: Operand) -> Tensor:
    def from_nearer_end(a: Tensor, b: Tensor, weight: Operand) -> Tensor:
        weight = arith.cast(weight, a.dtype)
        is_early = arith.less(arith.absolute(weight), 0.5)
        share = arith.where(is_early, weight, arith.subtract(weight, 1.0))
        return arith.add(arith.where(is_early, a, b), arith.multiply(arith.subtract(b, a), share))

    return _rounded_once(from_nearer_end, *promote(start, end, weight))


@operator("round.decimals")
def _round(x: Tensor, decimals: int) -> Tensor:
    wide, scale = arith.widen(x), 10.0 ** abs(decimals)
    up, down = (arith.multiply, arith.divide)[:: 1 if decimals >= 0 else -1]
    return arith.cast(down(arith.round_even(up(wide, scale)), scale), x.dtype)


@operator("clamp clamp.Tensor clip clip.Tensor")
def _clamp(x: Tensor, low: Operand | None, high: Operand | None) -> Tensor:
    dtype = result_type(*(each for each in (x, low, high) if each is not None))
    low, high = (None if each is None else arith.cast(each, dtype) for each in (low, high))
    return arith.clamp(arith.cast(x, dtype), low, high)


@operator("where.self where.ScalarSelf where.ScalarOther where.Scalar")
def _where(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    return arith.where(condition, *unify(a, b))


@operator(_both("masked_fill"))
def _masked_fill(x: Tensor, mask: Tensor, fill: Operand) -> Tensor:
    return arith.where(mask, arith.cast(fill, x.dtype), x)


@operator("nan_to_num")
def _nan_to_num(x: Tensor, nan: float | None, high: float | None, low: float | None) -> Tensor:
    if not dtypes.is_float(x.dtype):
        return x
    largest = dtypes.largest_float(x.dtype)
    result = arith.where(arith.equal(x, math.inf), largest if high is None else high, x)
    result = arith.where(arith.equal(x, -math.inf), -largest if low is None else low, result)
    return arith.where(arith.is_nan(x), 0.0 if nan is None else nan, result)


@operator("isclose")
def _is_close(a: Tensor, b: Tensor, relative: float, absolute: float, equal_nan: bool) -> Tensor:
    close = arith.equal(a, b)
    a, b = floating(a), floating(b)
    gap = arith.absolute(arith.subtract(a, b))
    allowed = arith.add(arith.multiply(arith.absolute(b), relative), absolute)
    within = arith.logical_and(arith.less_equal(gap, allowed), arith.less(gap, math.inf))
    both_nan = arith.logical_and(arith.logical_and(arith.is_nan(a), arith.is_nan(b)), equal_nan)
    return arith.logical_or(arith.logical_or(close, within), both_nan)


@operator("hardtanh")
def _hardtanh(x: Tensor, low: Operand, high: Operand) -> Tensor:
    return arith.clamp(x, low, high)


@operator("leaky_relu")
def _leaky_relu(x: Tensor, slope: Operand) -> Tensor:
    return nn.leaky_relu(x, slope)


@operator("prelu")
def _prelu(x: Tensor, slope: Tensor) -> Tensor:
    return nn.leaky_relu(
        x, layout.view(slope, []) if slope.numel == 1 else nn.per_channel(slope, x)
    )


@operator("_prelu_kernel")
def _prelu_shaped(x: Tensor, slope: Tensor) -> Tensor:
    return nn.leaky_relu(x, slope)


@operator("elu")
def _elu(x: Tensor, alpha: Operand, scale: Operand, input_scale: Operand) -> Tensor:
    return nn.elu(x, alpha, scale, input_scale)


@operator("celu")
def _celu(x: Tensor, alpha: float) -> Tensor:
    if alpha == 0:
        checks.fail("the alpha of celu cannot be zero")
    return nn.elu(x, alpha, 1.0, 1 / alpha)


@operator("gelu")
def _gelu(x: Tensor, approximate: str) -> Tensor:
    if approximate not in ("none", "tanh"):
        checks.fail("unknown approximation '{}' of gelu", approximate)
    return nn.gelu(x, approximate=approximate == "tanh")


@operator("softplus")
def _softplus(x: Tensor, beta: Operand, threshold: Operand) -> Tensor:
    wide = arith.widen(x)
    steep = arith.multiply(wide, beta)
    smooth = arith.divide(nn.softplus(steep), beta)
    return arith.cast(arith.where(arith.greater(steep, threshold), wide, smooth), x.dtype)


@operator("threshold")
def _threshold(x: Tensor, threshold: Operand, fill: Operand) -> Tensor:
    return arith.where(arith.less_equal(x, threshold), fill, x)


@operator("hardshrink")
def _hardshrink(x: Tensor, bound: Operand) -> Tensor:
    return arith.where(arith.less_equal(arith.absolute(x), bound), 0.0, x)


@operator("softshrink")
def _softshrink(x: Tensor, bound: float) -> Tensor:
    return arith.subtract(x, arith.clamp(x, -bound, bound))


@operator("glu")
def _glu(x: Tensor, axis: int) -> Tensor:
    half = sizes.floordiv(x.shape[checks.axis(axis, x.rank)], 2)
    value, gate = slicing.split(x, [half, half], axis)
    return arith.multiply(value, nn.sigmoid(gate))
