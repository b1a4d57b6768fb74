"""Python's arithmetic on bools, ints and floats, which may be known only at run time."""

from __future__ import annotations

import functools
from collections.abc import Callable

from rnnexport._builder import arith, checks, context, dtypes, sizes, tensors
from rnnexport._builder.dtypes import BOOL, F64, I64
from rnnexport._builder.tensors import Number, Operand, Tensor


def _is_float(*operands: Operand) -> bool:
    return dtypes.is_float(arith.result_dtype(*operands))


def _numeric(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Counts a bool as an int."""

    def apply(*operands: Operand) -> Tensor:
        dtype = F64 if _is_float(*operands) else I64
        return function(*(arith.cast(each, dtype) for each in operands))

    return apply


def _real(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *operands: function(*(arith.cast(each, F64) for each in operands))


def _dividing(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def divide(a: Operand, b: Operand) -> Tensor:
        checks.require(tensors.truth(b), "division by zero")
        return function(a, b)

    return divide


def _integer(rounding: Callable[[Operand], Tensor]) -> Callable[[Operand], Tensor]:
    def convert(x: Operand) -> Tensor:
        if _is_float(x):
            fits = tensors.truth(arith.less(arith.absolute(x), 2.0**63))
            checks.require(fits, "cannot convert NaN or so large a float to an integer")
        return arith.cast(rounding(x), I64)

    return convert


def _power(base: Operand, exponent: Operand) -> Tensor:
    whole = not _is_float(base, exponent)
    if whole and not sizes.holds(tensors.truth(arith.less(exponent, 0))):
        message = "an int to a negative power is supported only if the power is constant"
        checks.require(tensors.truth(arith.greater_equal(exponent, 0)), message)
        return _numeric(arith.power)(base, exponent)
    return _real(functools.partial(arith.power, as_in_c=True))(base, exponent)


def _modulo(a: Operand, b: Operand) -> Tensor:
    rest = arith.remainder(a, b)
    return arith.copysign(rest, b) if _is_float(a, b) else rest


def _over_all(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return _numeric(lambda *operands: functools.reduce(function, operands))


_REAL_FUNCTIONS = "acos asin atan atan2 cos cosh erf exp expm1 log log10 log1p log2 sin sinh sqrt"
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **{name: _real(getattr(arith, name)) for name in (*_REAL_FUNCTIONS.split(), "tan", "tanh")},
    "add": _over_all(arith.add),
    "sub": _numeric(arith.subtract),
    "mul": _numeric(arith.multiply),
    "truediv": _dividing(_real(arith.divide)),
    "floordiv": _dividing(_numeric(arith.floor_divide)),
    "mod": _dividing(_numeric(_modulo)),
    "pow": _power,
    "neg": _numeric(arith.negate),
    "pos": _numeric(tensors.as_tensor),
    "abs": _numeric(arith.absolute),
    "min": _over_all(arith.minimum),
    "max": _over_all(arith.maximum),
    "eq": arith.equal,
    "ne": arith.not_equal,
    "lt": arith.less,
    "le": arith.less_equal,
    "gt": arith.greater,
    "ge": arith.greater_equal,
    "and": arith.bitwise_and,
    "or": arith.bitwise_or,
    "xor": arith.bitwise_xor,
    "not": lambda x: arith.logical_not(arith.cast(x, BOOL)),
    "invert": _numeric(arith.bitwise_not),
    "lshift": _numeric(arith.shift_left),
    "rshift": _numeric(arith.shift_right),
    "floor": _integer(arith.floor),
    "ceil": _integer(arith.ceil),
    "trunc": _integer(tensors.as_tensor),
    "round": _integer(arith.round_even),
    "int": _integer(tensors.as_tensor),
    "float": _real(tensors.as_tensor),
    "bool": lambda x: arith.cast(x, BOOL),
    "isnan": arith.is_nan,
    "isinf": _real(arith.is_infinite),
    "ite": arith.where,
}
_ALIASES = {"div": "truediv", "remainder": "mod", "sum": "add"}


def _key(name: str) -> str:
    name = name.strip("_").removeprefix("sym_").lower()
    return _ALIASES.get(name, name)


def supports(name: str) -> bool:
    return _key(name) in _FUNCTIONS


def apply(name: str, *operands: Operand) -> Number:
    """Applies a function of `operator`, `math` or `builtins`, also by ATen's name for it."""
    if not supports(name):
        raise context.unsupported(f"the function '{name}' on numbers is not supported")
    numbers = [tensors.item(each) if isinstance(each, Tensor) else each for each in operands]
    return tensors.item(_FUNCTIONS[_key(name)](*numbers))
