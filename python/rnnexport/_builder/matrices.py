"""Systems of equations, over the last two axes of real or complex tensors.

Each is a loop over the columns that works on the whole batch, in double precision.
"""

from __future__ import annotations

from rnnexport._builder import (
    arith,
    complexes,
    control,
    dtypes,
    indexing,
    layout,
    reduce,
    slicing,
    tensors,
)
from rnnexport._builder.arith import divide, multiply, subtract, where
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor


def in_double(x: Tensor) -> Tensor:
    wide = dtypes.complex_of(dtypes.F64) if dtypes.is_complex(x.dtype) else dtypes.F64
    return arith.cast(x, wide)


def adjoint(x: Tensor) -> Tensor:
    return complexes.conjugate(layout.swap_axes(x, -2, -1))


def magnitude(x: Tensor) -> Tensor:
    return complexes.magnitude(x) if dtypes.is_complex(x.dtype) else arith.absolute(x)


def _row(x: Tensor, k: Size) -> Tensor:
    return slicing.narrow(x, -2, k, 1)


def _column(x: Tensor, k: Size) -> Tensor:
    return slicing.narrow(x, -1, k, 1)


def _with_batch(x: Tensor, other: Tensor) -> Tensor:
    batch = layout.broadcast_shapes(x.shape[:-2], other.shape[:-2])
    return layout.expand(x, [*batch, *x.shape[-2:]])


def eliminate(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """By Gauss and Jordan's method: the x of `a @ x = b`, and the factors of the determinant."""
    if (order := a.shape[-1]) == 0:
        return in_double(b := _with_batch(b, a)), in_double(tensors.zeros(b.shape[:-1], a.dtype))
    rows = layout.iota([order, 1])

    def step(k: Size, carried: list[Tensor]) -> control.Step:
        (both,) = carried
        candidates = where(arith.less(rows, k), -1.0, magnitude(_column(both, k)))
        best = reduce.position_of(candidates, "max", -2, keep=True)
        own = _row(both, k)
        chosen = indexing.take_along(both, layout.expand(best, own.shape), -2)
        both, pivot = where(arith.equal(rows, best), own, both), _column(chosen, k)
        scaled = divide(chosen, where(arith.equal(pivot, 0), 1.0, pivot))
        cleared = subtract(both, multiply(_column(both, k), scaled))
        factor = where(arith.equal(best, k), pivot, arith.negate(pivot))
        return control.Step([where(arith.equal(rows, k), scaled, cleared)], [factor])

    start = in_double(layout.concat([_with_batch(a, b), _with_batch(b, a)], -1))
    (end,), (factors,) = control.loop_for(order, step, [start], [-1])
    return slicing.narrow(end, -1, order, b.shape[-1]), layout.squeeze(factors, -2)


def substitute(a: Tensor, b: Tensor, *, upper: bool, has_unit_diagonal: bool = False) -> Tensor:
    """The x of `a @ x = b`, where only one triangle of `a` is read."""
    a, order = in_double(a), a.shape[-1]
    rows = layout.iota([order, 1])

    def step(trip: Size, carried: list[Tensor]) -> control.Step:
        (x,), k = carried, order - 1 - trip if upper else trip
        column = _column(a, k)
        solved = _row(x, k) if has_unit_diagonal else divide(_row(x, k), _row(column, k))
        is_open = arith.less(rows, k) if upper else arith.greater(rows, k)
        rest = where(is_open, subtract(x, multiply(column, solved)), x)
        return control.Step([where(arith.equal(rows, k), solved, rest)])

    solution: Tensor = control.loop_for(order, step, [in_double(_with_batch(b, a))])[0][0]
    return solution


def cholesky(a: Tensor) -> tuple[Tensor, Tensor]:
    """The lower factor, from the lower triangle, and for each column whether it failed."""
    if a.shape[-1] == 0:
        return a, tensors.zeros(a.shape[:-1], dtypes.BOOL)
    rows = layout.iota([a.shape[-1], 1])

    def step(k: Size, carried: list[Tensor]) -> control.Step:
        column = _column(carried[0], k)
        square = _row(tensors.parts(column)[0] if dtypes.is_complex(a.dtype) else column, k)
        root = arith.cast(arith.sqrt(square), column.dtype)
        below = where(arith.greater(rows, k), divide(column, root), 0.0)
        rest = subtract(carried[0], multiply(below, adjoint(below)))
        failed = arith.logical_not(arith.greater(square, 0))
        return control.Step([rest], [where(arith.equal(rows, k), root, below), failed])

    _, (lower, failures) = control.loop_for(a.shape[-1], step, [in_double(a)], [-1, -1])
    return tensors.with_shape(lower, a.shape), layout.squeeze(failures, -2)
