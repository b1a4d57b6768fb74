"""Turns PyTorch's tensors, element types and size expressions into the builder's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy
import torch

from rnnexport._builder import checks, context, dtypes, sizes, tensors
from rnnexport._builder.dtypes import Array, DType
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch.aten import numbers

_DTYPES: dict[torch.dtype, DType] = {
    getattr(torch, each.name): each for each in (*dtypes.ALL, *dtypes.COMPLEX)
}


def element_type(dtype: torch.dtype) -> DType:
    if dtype not in _DTYPES:
        raise context.unsupported(f"the element type {dtype} is not supported")
    return _DTYPES[dtype]


def torch_type(dtype: DType) -> torch.dtype:
    return getattr(torch, dtype.name)  # type: ignore[no-any-return]


def array(tensor: object, name: str) -> Array:
    """A tensor's elements. The array shares its memory."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise context.unsupported(f"'{name}' is a {type(tensor).__qualname__}, not a plain tensor")
    assert isinstance(tensor, torch.Tensor)
    if tensor.is_meta or tensor.layout != torch.strided:
        raise context.unsupported(f"'{name}' is not a dense tensor that holds data")
    dtype = element_type(tensor.dtype)
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    return np.asarray((tensor.view(torch.int16) if dtype == dtypes.BF16 else tensor).numpy()).view(
        dtype
    )


def extent(data: Any) -> tuple[int, int]:
    """The addresses that a tensor spans."""
    if type(data) not in (torch.Tensor, torch.nn.Parameter) or data.layout != torch.strided:
        return 0, 0
    if data.is_meta or data.numel() == 0:
        return 0, 0
    last = sum((size - 1) * stride for size, stride in zip(data.shape, data.stride(), strict=True))
    return data.data_ptr(), data.data_ptr() + (last + 1) * data.element_size()


def _folded(combine: Callable[[Size, Size], Size]) -> Callable[..., Size]:
    return lambda *operands: functools.reduce(combine, operands)


def _power(base: Size, exponent: Size) -> Size:
    if not isinstance(exponent, int) or exponent < 0:
        raise context.unsupported("a size raised to a negative or dynamic power is not supported")
    return sizes.product([base] * exponent)


_FUNCTIONS: dict[str, Callable[..., Size]] = {
    "Add": _folded(lambda a, b: a + b),
    "Mul": _folded(lambda a, b: a * b),
    "Min": _folded(sizes.minimum),
    "Max": _folded(sizes.maximum),
    "Abs": sizes.absolute,
    "Identity": sizes.resolve,
    "CeilDiv": sizes.ceildiv,
    **dict.fromkeys(("FloorDiv", "CleanDiv"), sizes.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), sizes.mod),
    **dict.fromkeys(("Pow", "PowByNatural"), _power),
    "Equality": sizes.eq,
    "Unequality": sizes.ne,
    "StrictLessThan": sizes.lt,
    "LessThan": sizes.le,
    "StrictGreaterThan": sizes.gt,
    "GreaterThan": sizes.ge,
    "And": sizes.all_of,
    "Or": sizes.any_of,
    "Not": lambda truth: sizes.eq(truth, 0),
    "BooleanTrue": lambda: 1,
    "BooleanFalse": lambda: 0,
}
_REAL_FUNCTIONS = {
    "IntTrueDiv": "truediv",
    "FloatTrueDiv": "truediv",
    "FloatPow": "pow",
    "ToFloat": "float",
    "TruncToInt": "int",
    "FloorToInt": "floor",
    "CeilToInt": "ceil",
    "RoundToInt": "round",
    "OpaqueUnaryFn_sqrt": "sqrt",
    "Add": "add",
    "Mul": "mul",
    "Min": "min",
    "Max": "max",
    "Equality": "eq",
    "Unequality": "ne",
    "StrictLessThan": "lt",
    "LessThan": "le",
    "StrictGreaterThan": "gt",
    "GreaterThan": "ge",
}


def evaluate(expression: sympy.Basic, symbols: Mapping[Any, Any]) -> Any:
    """An expression's value: a size, a truth value as 0 or 1, or a float."""
    if expression.is_Symbol:
        if expression not in symbols:
            raise context.unsupported("a size is used outside the branch or loop that computes it")
        return symbols[expression]
    if expression.is_Number:
        return int(expression) if expression.is_Integer else float(expression)
    kind = type(expression).__name__
    operands = [evaluate(operand, symbols) for operand in expression.args]
    if kind in _FUNCTIONS and all(isinstance(operand, Size) for operand in operands):
        return _FUNCTIONS[kind](*operands)
    if kind not in _REAL_FUNCTIONS:
        raise context.unsupported(f"the size expression {expression} is not supported")
    apply = functools.partial(numbers.apply, _REAL_FUNCTIONS[kind])
    value = apply(*operands) if len(operands) == 1 else functools.reduce(apply, operands)
    return tensors.truth(value) if expression.is_Relational else value


def require(condition: sympy.Basic, symbols: Mapping[Any, Any], labels: Mapping[Any, str]) -> None:
    """Check a condition on sizes, and report those sizes by their labels if it fails."""
    involved = sorted(condition.free_symbols, key=lambda symbol: labels.get(symbol, ""))
    named = {symbol: sympy.Symbol(labels.get(symbol, str(symbol))) for symbol in involved}
    holds = evaluate(condition, symbols)
    relation = getattr(condition, "rel_op", None)
    parts = condition.args if relation else (condition,)
    text = f" {relation} ".join(str(part.xreplace(named)) for part in parts)
    details = [detail for symbol in involved for detail in (str(named[symbol]), symbols[symbol])]
    actual = ", ".join(["{} is {}"] * len(involved))
    checks.require(holds, "the model needs {}, but " + actual, text, *details)
