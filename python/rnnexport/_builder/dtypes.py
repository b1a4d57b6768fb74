"""Element types, which are NumPy's."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, Any]

BOOL: DType = np.dtype(np.bool_)
I8: DType = np.dtype(np.int8)
I16: DType = np.dtype(np.int16)
I32: DType = np.dtype(np.int32)
I64: DType = np.dtype(np.int64)
U8: DType = np.dtype(np.uint8)
U16: DType = np.dtype(np.uint16)
U32: DType = np.dtype(np.uint32)
U64: DType = np.dtype(np.uint64)
F16: DType = np.dtype(np.float16)
BF16: DType = np.dtype(ml_dtypes.bfloat16)
F32: DType = np.dtype(np.float32)
F64: DType = np.dtype(np.float64)
C64: DType = np.dtype(np.complex64)
C128: DType = np.dtype(np.complex128)

FLOATS = (F16, BF16, F32, F64)
SIGNED = (I8, I16, I32, I64)
UNSIGNED = (U8, U16, U32, U64)
ALL = (BOOL, *SIGNED, *UNSIGNED, *FLOATS)
"""Those of real numbers."""
COMPLEX = (C64, C128)


def is_float(dtype: DType) -> bool:
    return dtype in FLOATS


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"


def is_inexact(dtype: DType) -> bool:
    return is_float(dtype) or is_complex(dtype)


def part_of(dtype: DType) -> DType:
    """The type of a number's real part."""
    return {C64: F32, C128: F64}.get(dtype, dtype)


def complex_of(dtype: DType) -> DType:
    return C128 if dtype in (F64, C128) else C64


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def is_unsigned(dtype: DType) -> bool:
    """Whether comparisons and extensions treat the type as unsigned, as they do bool."""
    return dtype.kind in "ub"


def computed_as(dtype: DType) -> DType:
    return F32 if dtype in (F16, BF16) else dtype


def limits(dtype: DType) -> tuple[float, float]:
    """The least and the greatest value, which for a float are the infinities."""
    if is_float(dtype):
        return -np.inf, np.inf
    if dtype == BOOL:
        return 0, 1
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def largest_float(dtype: DType) -> float:
    return float(np.nextafter(dtype.type(np.inf), dtype.type(0)))


def convert(array: Array, dtype: DType) -> Array:
    """Converts as compiled code does: floats saturate at 64 bits, and integers wrap."""
    with np.errstate(all="ignore"):
        if is_complex(array.dtype) and not is_complex(dtype) and dtype != BOOL:
            array = array.real
        if is_float(array.dtype) and is_integer(dtype):
            wide = U64 if dtype == U64 else I64
            array = np.clip(np.nan_to_num(array.astype(F64)), *exact_range(F64, wide)).astype(wide)
        return np.asarray(array.astype(dtype, copy=False))


def exact_range(source: DType, target: DType) -> tuple[float, float]:
    """The extreme floats of type `source` that the 64-bit integer type `target` can hold."""
    low, high = limits(target)
    return float(low), float(np.nextafter(source.type(high), source.type(0)))
