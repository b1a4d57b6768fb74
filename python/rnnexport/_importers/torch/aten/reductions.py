"""Operators that combine or order elements along axes."""

from __future__ import annotations

import functools
from collections.abc import Callable

from rnnexport._builder import (
    arith,
    checks,
    context,
    control,
    dtypes,
    indexing,
    layout,
    nn,
    reduce,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.dtypes import BOOL, F32, I64, U8, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Number, Operand, Tensor
from rnnexport._importers.torch.aten.promotion import accumulated, floating, unify
from rnnexport._importers.torch.aten.table import Ints, operator

Pair = tuple[Tensor, Tensor]


def _axes(x: Tensor, axes: Ints | None) -> Ints | None:
    """An empty list means every axis, and a tensor with no axes accepts axis 0."""
    checks.axes(axes or [], max(x.rank, 1))
    return axes if axes and x.rank else None


def _along(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    return function(x) if x.rank else layout.view(function(layout.flatten(x)), [])


def _require_float(x: Tensor, dtype: DType | None = None) -> Tensor:
    x = arith.cast(x, dtype or x.dtype)
    if not dtypes.is_inexact(x.dtype):
        checks.fail("expected a floating-point tensor, got {}", x.dtype.name)
    return x


def _register_total(name: str, overload: str, function: Callable[..., Tensor]) -> None:
    @operator(f"{name}.{overload}")
    def along(x: Tensor, axes: Ints | None, keep: bool, dtype: DType | None) -> Tensor:
        return function(accumulated(x, dtype), _axes(x, axes), keep)

    @operator(name)
    def whole(x: Tensor, dtype: DType | None) -> Tensor:
        return along(x, None, False, dtype)


_register_total("sum", "dim_IntList", lambda x, *rest: reduce.combine(x, "add", *rest))
_register_total("prod", "dim_int", lambda x, *rest: reduce.combine(x, "mul", *rest))
_register_total("mean", "dim", lambda x, *rest: reduce.mean(_require_float(x), *rest))


def _register_extreme(name: str) -> None:
    @operator(f"a{name} {name}")
    def value(x: Tensor, axes: Ints | None = None, keep: bool = False) -> Tensor:
        reduce.require_elements(x, _axes(x, axes))
        return reduce.combine(x, name, _axes(x, axes), keep)

    @operator(f"arg{name}")
    def position(x: Tensor, axis: int | None, keep: bool) -> Tensor:
        if axis is not None and x.rank:
            return reduce.position_of(x, name, axis, keep)
        return layout.view(reduce.position_of(layout.flatten(x), name, 0), [1] * x.rank * keep)

    @operator(f"{name}.dim")
    def both(x: Tensor, axis: int, keep: bool) -> Pair:
        return value(x, [axis], keep), position(x, axis, keep)


_register_extreme("max")
_register_extreme("min")


def _register_logical(name: str, combiner: str) -> None:
    @operator(f"{name} {name}.dim {name}.dims")
    def handler(x: Tensor, axes: Ints | None = None, keep: bool = False) -> Tensor:
        result = reduce.combine(arith.cast(x, BOOL), combiner, axes and _axes(x, axes), keep)
        return arith.cast(result, U8 if x.dtype == U8 else BOOL)


_register_logical("any", "max")
_register_logical("all", "min")


def _register_spread(name: str, finish: Callable[[Tensor], Tensor]) -> None:
    @operator(f"{name}.correction {name}.dim", takes_complex=True)
    def along(x: Tensor, axes: Ints | None, correction: Operand | None, keep: bool) -> Tensor:
        parts = tensors.parts(x) if dtypes.is_complex(x.dtype) else [_require_float(x)]
        lost = 1 if correction is None else correction
        each = (reduce.variance_in_double(part, _axes(x, axes), keep, lost) for part in parts)
        return arith.cast(finish(functools.reduce(arith.add, each)), dtypes.part_of(x.dtype))

    @operator(name, takes_complex=True)
    def whole(x: Tensor, unbiased: bool) -> Tensor:
        return along(x, None, unbiased, False)

    @operator(f"{name}_mean.correction {name}_mean.dim", takes_complex=True)
    def with_mean(x: Tensor, axes: Ints | None, correction: Operand | None, keep: bool) -> Pair:
        return along(x, axes, correction, keep), reduce.mean(x, _axes(x, axes), keep)

    @operator(f"{name}_mean", takes_complex=True)
    def whole_with_mean(x: Tensor, unbiased: bool) -> Pair:
        return with_mean(x, None, unbiased, False)


_register_spread("var", lambda variance: variance)
_register_spread("std", arith.sqrt)


@operator("linalg_vector_norm norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype norm.Scalar")
def norm(
    x: Tensor,
    order: float | None,
    axes: Ints | None = None,
    keep: bool = False,
    dtype: DType | None = None,
) -> Tensor:
    return reduce.norm(
        _require_float(x, dtype), 2 if order is None else order, _axes(x, axes), keep
    )


@operator("linalg_norm")
def vector_or_matrix_norm(
    x: Tensor, order: float | None, axes: Ints | None, keep: bool, dtype: DType | None
) -> Tensor:
    if order is not None and len(axes or x.shape) != 1:
        raise context.unsupported("the only matrix norm that is supported is the default one")
    return norm(x, order, axes, keep, dtype)


@operator("frobenius_norm.dim")
def _frobenius_norm(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    return norm(x, 2, axes, keep)


@operator("cosine_similarity")
def _cosine_similarity(a: Tensor, b: Tensor, axis: int, epsilon: float) -> Tensor:
    a, b = (
        arith.divide(x, arith.maximum(norm(x, 2, [axis], True), epsilon))
        for x in layout.broadcast(*unify(a, b))
    )
    return reduce.combine(arith.multiply(a, b), "add", [axis])


@operator("logsumexp")
def _log_sum_exp(x: Tensor, axes: Ints, keep: bool) -> Tensor:
    return reduce.log_sum_exp(floating(x), _axes(x, axes), keep)


@operator("count_nonzero count_nonzero.dim_IntList")
def _count_nonzero(x: Tensor, axes: Ints | None) -> Tensor:
    return reduce.combine(arith.cast(arith.cast(x, BOOL), I64), "add", _axes(x, axes))


@operator("equal")
def _equal(a: Tensor, b: Tensor) -> Number:
    if a.rank != b.rank:
        return False
    same_shape = sizes.all_of(*map(sizes.eq, a.shape, b.shape))

    def compare() -> list[Number]:
        matches = arith.equal(*unify(a, tensors.with_shape(b, a.shape)))
        return [tensors.item(reduce.combine(matches, "min"))]

    result: Number = control.cond(same_shape, compare, lambda: [False])[0]
    return result


@operator("cumsum")
def _cumulative_sum(x: Tensor, axis: int, dtype: DType | None) -> Tensor:
    return _along(accumulated(x, dtype), lambda x: reduce.cumulate(x, "add", axis))


@operator("cumprod")
def _cumulative_product(x: Tensor, axis: int, dtype: DType | None) -> Tensor:
    return _along(accumulated(x, dtype), lambda x: reduce.cumulate(x, "mul", axis))


@operator("logcumsumexp _logcumsumexp")
def _cumulative_log_sum_exp(x: Tensor, axis: int) -> Tensor:
    return _along(_require_float(x), lambda x: reduce.cumulate_logarithms(x, axis))


def _register_running_extreme(name: str) -> None:
    @operator(f"cum{name}")
    def handler(x: Tensor, axis: int) -> Pair:
        if x.rank == 0:
            return x, tensors.zeros([], I64)
        axis = checks.axis(axis, x.rank)
        values = reduce.cumulate(x, name, axis)
        # Of equal elements, and of NaNs, the last one counts.
        is_taken = arith.logical_or(arith.equal(x, values), arith.is_nan(x))
        positions = reduce.cumulate(
            arith.where(is_taken, layout.iota(x.shape, axis), 0), "max", axis
        )
        positions.limits = (0, x.shape[axis])
        return values, positions


_register_running_extreme("max")
_register_running_extreme("min")


@operator("diff")
def _difference(
    x: Tensor, order: int, axis: int, before: Tensor | None, after: Tensor | None
) -> Tensor:
    x = layout.concat(unify(*(each for each in (before, x, after) if each is not None)), axis)
    subtract = arith.not_equal if x.dtype == BOOL else arith.subtract
    for _ in range(order):
        x = subtract(slicing.slice_axis(x, axis, 1), slicing.slice_axis(x, axis, 0, -1))
    return x


@operator("sort")
def _sort(x: Tensor, axis: int, descending: bool) -> Pair:
    if x.rank == 0:
        return x, tensors.zeros([], I64)
    return reduce.sort(x, axis, descending=descending)


@operator("sort.stable")
def _stable_sort(x: Tensor, _stable: bool | None, axis: int, descending: bool) -> Pair:
    return _sort(x, axis, descending)


@operator("median.dim")
def _median_along(x: Tensor, axis: int, keep: bool) -> Pair:
    """The lower of two middle elements, or the first NaN."""
    if x.rank == 0:
        return x, tensors.zeros([], I64)
    reduce.require_elements(x, [axis])
    middle = slicing.narrow(reduce.sort(x, axis)[1], axis, sizes.floordiv(x.shape[axis] - 1, 2), 1)
    nans = arith.cast(arith.is_nan(x), I64)
    has_nan = arith.greater(reduce.combine(nans, "max", [axis], keep=True), 0)
    at = arith.where(has_nan, reduce.position_of(nans, "max", axis, keep=True), middle)
    value = indexing.take_along(x, at, axis)
    return (value, at) if keep else (layout.squeeze(value, axis), layout.squeeze(at, axis))


@operator("median")
def _median(x: Tensor) -> Tensor:
    return _median_along(layout.flatten(x), 0, False)[0]


@operator("argsort")
def _argsort(x: Tensor, axis: int, descending: bool) -> Tensor:
    return _sort(x, axis, descending)[1]


@operator("argsort.stable")
def _stable_argsort(x: Tensor, _stable: bool, axis: int, descending: bool) -> Tensor:
    return _sort(x, axis, descending)[1]


@operator("topk")
def _top_k(x: Tensor, k: Size, axis: int, largest: bool, _in_order: bool) -> Pair:
    return reduce.top_k(x, k, axis, largest=largest) if x.rank else _sort(x, axis, largest)


def _register_softmax(name: str, *, log: bool) -> None:
    @operator(f"{name}.int special_{name}")
    def handler(x: Tensor, axis: int, dtype: DType | None) -> Tensor:
        return _along(_require_float(x, dtype), lambda x: nn.softmax(x, axis, log=log))

    @operator(f"_{name}")
    def core(x: Tensor, axis: int, half_to_float: bool) -> Tensor:
        return handler(x, axis, F32 if half_to_float else None)


_register_softmax("softmax", log=False)
_register_softmax("log_softmax", log=True)
