"""Arithmetic, logic, activations and casts."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from rnnexport._builder import arith, checks, dtypes, layout, nn, tensors
from rnnexport._builder.dtypes import BOOL, F64, I64, DType
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.onnx.files import dtype_of
from rnnexport._importers.onnx.node import OPERATORS, Node, operator

_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "Abs": arith.absolute,
    "Acos": arith.acos,
    "Acosh": arith.acosh,
    "Asin": arith.asin,
    "Asinh": arith.asinh,
    "Atan": arith.atan,
    "Atanh": arith.atanh,
    "BitwiseNot": arith.bitwise_not,
    "Ceil": arith.ceil,
    "Cos": arith.cos,
    "Cosh": arith.cosh,
    "Erf": arith.erf,
    "Exp": arith.exp,
    "Floor": arith.floor,
    "HardSwish": nn.hard_swish,
    "IsNaN": arith.is_nan,
    "Log": arith.log,
    "Mish": nn.mish,
    "Neg": arith.negate,
    "Not": arith.logical_not,
    "Reciprocal": arith.reciprocal,
    "Relu": nn.relu,
    "Round": arith.round_even,
    "Sigmoid": nn.sigmoid,
    "Sign": lambda x: arith.where(arith.is_nan(x), x, arith.sign(x)),
    "Sin": arith.sin,
    "Sinh": arith.sinh,
    "Softplus": nn.softplus,
    "Softsign": nn.softsign,
    "Sqrt": arith.sqrt,
    "Tan": arith.tan,
    "Tanh": arith.tanh,
}


def _divide(a: Tensor, b: Tensor) -> Tensor:
    return arith.divide(a, b) if dtypes.is_float(a.dtype) else arith.truncate_divide(a, b)


def _rectify(x: Tensor, slope: Operand) -> Tensor:
    """Unlike PyTorch's, this leaves a zero as it is."""
    return arith.where(arith.less(x, 0), arith.multiply(x, slope), x)


def _holds(dtype: DType, x: Tensor) -> bool:
    """Whether a cast to `dtype` keeps every element of `x`."""
    if x.data is not None and dtypes.is_float(dtype) >= dtypes.is_float(x.dtype):
        return bool(np.array_equal(dtypes.convert(x.data, dtype), x.data, equal_nan=True))
    return np.can_cast(dtypes.computed_as(x.dtype), dtype)


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    """The operands may differ in type, and the result has that of the base."""
    wide = dtypes.computed_as(base.dtype)
    if not _holds(wide, exponent):
        wide = F64 if any(dtypes.is_float(x.dtype) for x in (base, exponent)) else I64
    result = arith.power(arith.cast(base, wide), arith.cast(exponent, wide), as_in_c=True)
    return arith.cast(result, base.dtype)


_BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Add": arith.add,
    "And": arith.logical_and,
    "BitwiseAnd": arith.bitwise_and,
    "BitwiseOr": arith.bitwise_or,
    "BitwiseXor": arith.bitwise_xor,
    "Div": _divide,
    "Equal": arith.equal,
    "Greater": arith.greater,
    "GreaterOrEqual": arith.greater_equal,
    "Less": arith.less,
    "LessOrEqual": arith.less_equal,
    "Mul": arith.multiply,
    "Or": arith.logical_or,
    "Pow": _power,
    "PRelu": _rectify,
    "Sub": arith.subtract,
    "Xor": arith.logical_xor,
}

for _name in _UNARY:
    OPERATORS[_name] = lambda node: _UNARY[node.kind](node.tensor())
for _name in _BINARY:
    OPERATORS[_name] = lambda node: _BINARY[node.kind](node.tensor(0), node.tensor(1))


@operator("Sum", "Mean", "Max", "Min")
def _variadic(node: Node) -> Tensor:
    first, others = node.tensor(), node.tensors(1)
    combine = {"Max": arith.maximum, "Min": arith.minimum}.get(node.kind, arith.add)
    total = functools.reduce(combine, others, first)
    return arith.divide(total, len(others) + 1) if node.kind == "Mean" else total


@operator("Cast", "CastLike")
def _cast(node: Node) -> Tensor:
    # These concern only the 8-bit floats, which are refused.
    node.ignore("saturate", "round_mode")
    dtype = dtype_of(node.attribute("to")) if node.kind == "Cast" else node.tensor(1).dtype
    x = node.tensor()
    return arith.full(x.shape, x.fill, dtype) if x.fill else arith.cast(x, dtype)


@operator("Mod")
def _mod(node: Node) -> Tensor:
    function = arith.fmod if node.attribute("fmod") else arith.remainder
    return function(node.tensor(0), node.tensor(1))


@operator("BitShift")
def _shift(node: Node) -> Tensor:
    shift = node.choice("direction", {"LEFT": arith.shift_left, "RIGHT": arith.shift_right})
    return tensors.as_tensor(shift(node.tensor(0), node.tensor(1)))


@operator("Where")
def _where(node: Node) -> Tensor:
    return arith.where(node.tensor(0), node.tensor(1), node.tensor(2))


@operator("Clip")
def _clip(node: Node) -> Tensor:
    x = node.tensor()
    low, high = (
        bound and layout.reshape(arith.cast(bound, x.dtype), [])
        for bound in (node.operand("min"), node.operand("max"))
    )
    if not dtypes.is_float(x.dtype):
        return arith.clamp(x, low, high)
    # A bound that is left out is finite, so it still clips an infinity.
    largest = dtypes.largest_float(x.dtype)
    return arith.clamp(x, low or -largest, high or largest)


@operator("IsInf")
def _is_infinite(node: Node) -> Tensor:
    x = node.tensor()
    found = arith.full(x.shape, False, BOOL)
    for name, infinity in (("detect_negative", -math.inf), ("detect_positive", math.inf)):
        if node.attribute(name):
            found = arith.logical_or(found, arith.equal(x, infinity))
    return found


@operator("LeakyRelu")
def _leaky_relu(node: Node) -> Tensor:
    return _rectify(node.tensor(), node.attribute("alpha"))


@operator("ThresholdedRelu")
def _thresholded_relu(node: Node) -> Tensor:
    x = node.tensor()
    return arith.where(arith.greater(x, node.attribute("alpha")), x, 0)


@operator("Elu", "Selu")
def _elu(node: Node) -> Tensor:
    return nn.elu(node.tensor(), node.attribute("alpha"), node.attribute("gamma", 1.0))


@operator("Celu")
def _celu(node: Node) -> Tensor:
    alpha = node.attribute("alpha")
    checks.require(alpha != 0, "alpha cannot be zero")
    return nn.elu(node.tensor(), alpha, input_scale=1 / alpha)


@operator("Gelu")
def _gelu(node: Node) -> Tensor:
    approximate = node.choice("approximate", {"none": False, "tanh": True})
    return nn.gelu(node.tensor(), approximate=approximate)


@operator("HardSigmoid")
def _hard_sigmoid(node: Node) -> Tensor:
    return nn.ramp(node.tensor(), node.attribute("alpha"), node.attribute("beta"))
