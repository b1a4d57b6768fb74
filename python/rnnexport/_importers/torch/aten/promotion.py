"""PyTorch's element types, and its rules for mixing them."""

from __future__ import annotations

import functools

import numpy as np

from rnnexport._builder import arith, context, dtypes, tensors
from rnnexport._builder.dtypes import BOOL, F32, I64, DType
from rnnexport._builder.tensors import Operand, Tensor

DTYPE_CODES: dict[int, DType] = {
    0: dtypes.U8,
    1: dtypes.I8,
    2: dtypes.I16,
    3: dtypes.I32,
    4: I64,
    5: dtypes.F16,
    6: F32,
    7: dtypes.F64,
    9: dtypes.C64,
    10: dtypes.C128,
    11: BOOL,
    15: dtypes.BF16,
    27: dtypes.U16,
    28: dtypes.U32,
    29: dtypes.U64,
}
"""The numbers by which TorchScript names element types."""


def _category(dtype: DType) -> int:
    return (dtype != BOOL) + dtypes.is_inexact(dtype) + dtypes.is_complex(dtype)


def _join(a: DType, b: DType) -> DType:
    if dtypes.is_complex(a) or dtypes.is_complex(b):
        return dtypes.complex_of(_join(dtypes.part_of(a), dtypes.part_of(b)))
    if a == b or _category(a) != _category(b):
        return max(a, b, key=_category)
    if dtypes.is_float(a):
        return F32 if a.itemsize == b.itemsize else max(a, b, key=lambda each: each.itemsize)
    return np.promote_types(a, b)


def result_type(*operands: Operand) -> DType:
    """Tensors with no axes, and then numbers, count only if they are of a higher category."""
    tiers: tuple[list[DType], ...] = ([], [], [])
    for operand in operands:
        x = tensors.as_tensor(operand)
        if tensors.is_number(operand):
            tiers[2].append({dtypes.F64: F32, dtypes.C128: dtypes.C64}.get(x.dtype, x.dtype))
        else:
            tiers[x.rank == 0].append(x.dtype)
    return functools.reduce(_before, (functools.reduce(_join, tier) for tier in tiers if tier))


def _before(first: DType, later: DType) -> DType:
    if not (dtypes.is_float(first) and dtypes.is_complex(later)):
        return max(first, later, key=_category)
    if first == dtypes.F16:
        raise context.unsupported("the element type complex32 is not supported")
    return dtypes.complex_of(first)


def promote(*operands: Operand, floating: bool = False) -> list[Operand]:
    """Casts tensors to the common type. Numbers keep their precision, for half types."""
    dtype = result_type(*operands, 0.0) if floating else result_type(*operands)
    only_numbers = all(map(tensors.is_number, operands))
    return [
        x if tensors.is_number(x) and not only_numbers else arith.cast(x, dtype) for x in operands
    ]


def unify(*operands: Operand) -> list[Tensor]:
    """Casts tensors and numbers alike to the common type."""
    dtype = result_type(*operands)
    return [arith.cast(x, dtype) for x in operands]


def floating(x: Tensor) -> Tensor:
    return x if dtypes.is_inexact(x.dtype) else arith.cast(x, F32)


def accumulated(x: Tensor, dtype: DType | None) -> Tensor:
    """Sums and products of integers are int64, unless `dtype` says otherwise."""
    return arith.cast(x, dtype or (x.dtype if dtypes.is_inexact(x.dtype) else I64))
