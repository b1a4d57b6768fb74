"""Operators that combine or order the elements along axes. `axes=None` means all of them."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    context,
    dtypes,
    layout,
    sizes,
    slicing,
    syntax,
    tensors,
)
from rnnexport._builder.dtypes import BOOL, F64, I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.syntax import Attribute
from rnnexport._builder.tensors import Operand, Tensor

Axes: TypeAlias = Sequence[int] | None

_ON_ARRAYS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "add": operator.add,
    "mul": operator.mul,
    "max": sizes.maximum,
    "min": sizes.minimum,
}


def combiner_attributes(x: Tensor, combiner: str) -> dict[str, Attribute]:
    if x.dtype == BOOL:
        combiner = {"add": "max", "mul": "min"}.get(combiner, combiner)
    return {"combiner": syntax.combiner(combiner), "is_unsigned": x.dtype in dtypes.UNSIGNED}


def _axes(x: Tensor, axes: Axes) -> tuple[int, ...]:
    return tuple(range(x.rank) if axes is None else sorted(checks.axes(axes, x.rank)))


def _keep(result: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    return layout.unsqueeze(result, *axes) if keep else result


def _fold(x: Tensor, combiner: str, axes: tuple[int, ...]) -> Tensor | None:
    array = x.known
    if array is None or array.size == 0:
        return None
    if array.dtype != object:
        wide = F64 if dtypes.is_float(x.dtype) else x.dtype
        with np.errstate(all="ignore"):
            folded = _ON_ARRAYS[combiner].reduce(array.astype(wide), axes, wide)
        return tensors.constant(folded, x.dtype)
    if len(axes) < x.rank:
        return None
    total = functools.reduce(_ON_SIZES[combiner], tensors.elements(x))
    return arith.cast(total, x.dtype)


def combine(x: Tensor, combiner: str, axes: Axes = None, keep: bool = False) -> Tensor:
    """Reduces by "add", "mul", "max" or "min". An empty axis gives the neutral element."""
    axes = _axes(x, axes)
    shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
    if all(x.shape[axis] == 1 for axis in axes):
        return x if keep else layout.view(x, shape)
    if dtypes.is_complex(x.dtype) and combiner == "add":
        return complexes.by_parts(lambda part: combine(part, combiner, axes, keep), x)
    attributes = combiner_attributes(x, combiner)
    result = _fold(x, combiner, axes) or tensors.operation(
        "rnnx.reduce", [x], x.dtype, shape, axes=axes, **attributes
    )
    return _keep(result, axes, keep)


def require_elements(x: Tensor, axes: Axes) -> None:
    for axis in _axes(x, axes):
        checks.require(sizes.gt(x.shape[axis], 0), "cannot reduce axis {}, which is empty", axis)


def count(x: Tensor, axes: Axes) -> Size:
    return sizes.product(x.shape[axis] for axis in _axes(x, axes))


def mean(x: Tensor, axes: Axes = None, keep: bool = False) -> Tensor:
    """Integers are rounded towards zero."""
    if dtypes.is_inexact(x.dtype):
        total = combine(arith.widen(x), "add", axes, keep)
        return arith.cast(arith.divide(total, count(x, axes)), x.dtype)
    total = combine(arith.cast(x, I64), "add", axes, keep)
    return arith.cast(arith.truncate_divide(total, count(x, axes)), x.dtype)


def _mean_in_double(x: Tensor, axes: Axes) -> Tensor:
    return mean(arith.cast(x, F64), axes, keep=True)


def centered(x: Tensor, axes: Axes) -> Tensor:
    """`x` less its mean. As with Welford's method, equal elements give exact zeros."""
    return arith.subtract(x, arith.cast(_mean_in_double(x, axes), x.dtype))


def variance_in_double(x: Tensor, axes: Axes, keep: bool, correction: Operand) -> Tensor:
    """In float64, as in PyTorch, so that it neither overflows nor suffers from a large mean."""
    wide = arith.widen(x)
    exact = _mean_in_double(wide, axes)
    rounded = arith.cast(exact, wide.dtype)
    offsets = arith.cast(arith.subtract(wide, rounded), F64)
    total = combine(arith.multiply(offsets, offsets), "add", axes, keep)
    if wide.dtype != F64:
        shift = layout.view(arith.subtract(exact, arith.cast(rounded, F64)), total.shape)
        total = arith.subtract(total, arith.multiply(arith.multiply(shift, shift), count(x, axes)))
    freedom = arith.maximum(arith.subtract(count(x, axes), correction), 0)
    return arith.divide(total, arith.cast(freedom, F64))


def variance(x: Tensor, axes: Axes = None, keep: bool = False) -> Tensor:
    return arith.cast(variance_in_double(x, axes, keep, 0), x.dtype)


def norm(x: Tensor, order: float, axes: Axes = None, keep: bool = False) -> Tensor:
    wide = arith.widen(x)
    if math.isinf(order):
        require_elements(x, axes)
        result = combine(arith.absolute(wide), "max" if order > 0 else "min", axes, keep)
    elif order == 0:
        result = combine(arith.cast(arith.not_equal(x, 0), wide.dtype), "add", axes, keep)
    else:
        powers = arith.power(wide if order == 2 else arith.absolute(wide), order)
        result = arith.power(combine(powers, "add", axes, keep), 1 / order)
    return arith.cast(result, x.dtype)


def log_sum_exp(x: Tensor, axes: Axes = None, keep: bool = False) -> Tensor:
    wide = arith.widen(x)
    peak = combine(wide, "max", axes, keep=True)
    peak = arith.where(arith.is_infinite(peak), 0.0, peak)
    total = combine(arith.exp(arith.subtract(wide, peak)), "add", axes, keep)
    return arith.cast(arith.add(arith.log(total), layout.view(peak, total.shape)), x.dtype)


def _ordered(x: Tensor) -> Tensor:
    return arith.cast(x, dtypes.U8) if x.dtype == BOOL else x


def position_of(x: Tensor, combiner: str, axis: int, keep: bool = False) -> Tensor:
    """The position of the first "max" or "min" along `axis`."""
    axis = checks.axis(axis, x.rank)
    require_elements(x, [axis])
    x = _ordered(x)
    shape = [*x.shape[:axis], *x.shape[axis + 1 :]]
    attributes = combiner_attributes(x, combiner)
    result = tensors.operation("rnnx.arg_reduce", [x], I64, shape, axis=axis, **attributes)
    result.limits = (0, x.shape[axis])
    return _keep(result, [axis], keep)


def cumulate(x: Tensor, combiner: str, axis: int) -> Tensor:
    axis = checks.axis(axis, x.rank)
    if dtypes.is_complex(x.dtype) and combiner == "add":
        return complexes.by_parts(lambda part: cumulate(part, combiner, axis), x)
    if (array := x.constant) is not None and dtypes.is_integer(x.dtype):
        return tensors.constant(_ON_ARRAYS[combiner].accumulate(array, axis, x.dtype))
    attributes = combiner_attributes(x, combiner)
    return tensors.operation("rnnx.cumulate", [x], x.dtype, x.shape, axis=axis, **attributes)


def cumulate_logarithms(x: Tensor, axis: int) -> Tensor:
    """The logarithm of the running sum of the exponentials."""
    axis, attributes = checks.axis(axis, x.rank), combiner_attributes(x, "add")
    return tensors.operation(
        "rnnx.cumulate", [x], x.dtype, x.shape, axis=axis, log=True, **attributes
    )


def sort(x: Tensor, axis: int, *, descending: bool = False) -> tuple[Tensor, Tensor]:
    """The values in stable order, and the positions that they came from."""
    axis, keys = checks.axis(axis, x.rank), _ordered(x)
    types = [tensors.tensor_type(dtype, x.shape) for dtype in (keys.dtype, I64)]
    unsigned = keys.dtype in dtypes.UNSIGNED
    attributes = {"axis": axis, "descending": descending, "is_unsigned": unsigned}
    values, order = context.emit_all("rnnx.sort", [tensors.value(keys)], types, attributes)
    positions = Tensor(I64, x.shape, order)
    positions.limits = (0, x.shape[axis])
    return arith.cast(Tensor(keys.dtype, x.shape, values), x.dtype), positions


def top_k(x: Tensor, k: Size, axis: int, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    values, positions = sort(x, axis, descending=largest)
    return slicing.narrow(values, axis, 0, k), slicing.narrow(positions, axis, 0, k)
