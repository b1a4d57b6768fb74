"""Solving and inverting, as beamformers and multivariate distributions do."""

from __future__ import annotations

import functools
import math

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    context,
    dtypes,
    layout,
    linear,
    matrices,
    reduce,
    sizes,
    tensors,
)
from rnnexport._builder.dtypes import F32, F64, I32, I64
from rnnexport._builder.matrices import adjoint
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.aten import table

operator = functools.partial(table.operator, takes_complex=True)
Pair = tuple[Tensor, Tensor]


def _require_matrices(*operands: Tensor) -> None:
    for x in operands:
        if x.rank < 2 or dtypes.part_of(x.dtype) not in (F32, F64):
            message = "expected matrices of single or double precision, not {} of shape {}"
            checks.fail(message, x.dtype.name, x.shape)
    layout.common_dtype(operands)


def _square(a: Tensor) -> Tensor:
    _require_matrices(a)
    order = checks.require_equal(a.shape[-1], a.shape[-2], "number of columns of a square matrix")
    return tensors.with_shape(a, [*a.shape[:-2], order, order])


def _right_side(a: Tensor, b: Tensor) -> Tensor:
    _require_matrices(a, b)
    checks.require_equal(b.shape[-2], a.shape[-2], "number of equations")
    return tensors.with_shape(b, [*b.shape[:-2], a.shape[-2], b.shape[-1]])


def _identity(a: Tensor) -> Tensor:
    shape = a.shape[-2:]
    return arith.cast(arith.equal(layout.iota(shape, 0), layout.iota(shape, 1)), a.dtype)


def _status(failures: Tensor, must_pass: bool, message: str) -> Tensor:
    """LAPACK's: the first column that failed, counted from 1, or else 0."""
    if must_pass:
        arith.require_none(failures, message)
    beyond = failures.shape[-1] + 1
    numbers = arith.where(
        failures, arith.add(layout.iota(failures.shape, failures.rank - 1), 1), beyond
    )
    first = reduce.combine(arith.cast(numbers, I64), "min", [-1])
    return arith.cast(arith.where(arith.less(first, beyond), first, 0), I32)


def _holds_vectors(a: Tensor, b: Tensor) -> bool:
    if b.rank in (1, a.rank - 1):
        agrees = sizes.all_of(*map(sizes.eq, b.shape, a.shape[:-1]))
        return b.rank == 1 or checks.decide(agrees, "whether a right side holds vectors")
    return False


def _solve(a: Tensor, b: Tensor, must_pass: bool) -> Pair:
    x, factors = matrices.eliminate(a, _right_side(a, b))
    status = _status(arith.equal(factors, 0), must_pass, "a matrix is singular")
    is_solved = layout.unsqueeze(arith.equal(status, 0), -2, -1)
    return arith.cast(x if must_pass else arith.where(is_solved, x, math.nan), a.dtype), status


@operator("linalg_solve")
def _solution(a: Tensor, b: Tensor, left: bool) -> Tensor:
    a = _square(a)
    if not left:
        _require_matrices(b)
        return adjoint(_solve(adjoint(a), adjoint(b), True)[0])
    if _holds_vectors(a, b):
        return layout.squeeze(_solve(a, layout.unsqueeze(b, -1), True)[0], -1)
    return _solve(a, b, True)[0]


@operator("linalg_inv_ex")
def _inverse_and_status(a: Tensor, must_pass: bool) -> Pair:
    return _solve(a := _square(a), _identity(a), must_pass)


@operator("linalg_inv inverse")
def _inverse(a: Tensor) -> Tensor:
    return _inverse_and_status(a, True)[0]


@operator("linalg_solve_triangular")
def _triangular_solution(a: Tensor, b: Tensor, upper: bool, left: bool, is_unit: bool) -> Tensor:
    _require_matrices(a := _square(a), b)
    if not left:
        return adjoint(_triangular_solution(adjoint(a), adjoint(b), not upper, True, is_unit))
    x = matrices.substitute(a, _right_side(a, b), upper=upper, has_unit_diagonal=is_unit)
    return arith.cast(x, a.dtype)


@operator("linalg_cholesky_ex")
def _factor_and_status(a: Tensor, upper: bool, must_pass: bool) -> Pair:
    a = _square(a)
    lower, failures = matrices.cholesky(adjoint(a) if upper else a)
    status = _status(failures, must_pass, "a matrix is not positive definite")
    return arith.cast(adjoint(lower) if upper else lower, a.dtype), status


@operator("linalg_cholesky cholesky")
def _factor(a: Tensor, upper: bool) -> Tensor:
    return _factor_and_status(a, upper, True)[0]


@operator("cholesky_solve")
def _solution_by_factor(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    factor = _square(factor)
    lower = adjoint(factor) if upper else factor
    halfway = matrices.substitute(lower, _right_side(lower, b), upper=False)
    return arith.cast(matrices.substitute(adjoint(lower), halfway, upper=True), b.dtype)


def _pivots(a: Tensor) -> Tensor:
    a = _square(a)
    return matrices.eliminate(a, tensors.zeros([a.shape[-1], 0], a.dtype))[1]


def _product(x: Tensor) -> Tensor:
    product: Tensor = table.call(
        "prod", "dim_int", {"self": x, "dim": -1, "keep": False, "dtype": None}
    )
    return product


@operator("linalg_slogdet slogdet")
def _sign_and_log_of_determinant(a: Tensor) -> Pair:
    factors = _pivots(a)
    signs = (complexes.direction if dtypes.is_complex(a.dtype) else arith.sign)(factors)
    size = reduce.combine(arith.log(matrices.magnitude(factors)), "add", [-1])
    return arith.cast(_product(signs), a.dtype), arith.cast(size, dtypes.part_of(a.dtype))


@operator("linalg_det det")
def _determinant(a: Tensor) -> Tensor:
    return arith.cast(_product(_pivots(a)), a.dtype)


@operator("linalg_lstsq")
def _least_squares(a: Tensor, b: Tensor, _cutoff: object, driver: str | None) -> tuple[Tensor, ...]:
    """By the normal equations. They lose half the digits, which double precision has to spare."""
    _require_matrices(a)
    part = dtypes.part_of(a.dtype)
    if driver != "gels" or part != F32:
        raise context.unsupported("lstsq is supported only with driver='gels', in single precision")
    if _holds_vectors(a, b):
        x, *rest = _least_squares(a, layout.unsqueeze(b, -1), _cutoff, driver)
        return layout.squeeze(x, -1), *rest
    wide, b = matrices.in_double(a), matrices.in_double(_right_side(a, b))
    is_tall = checks.decide(sizes.gt(*a.shape[-2:]), "whether equations outnumber unknowns")
    short = adjoint(wide) if is_tall else wide
    gram = linear.matmul(short, adjoint(short))
    residuals = nothing = tensors.zeros([0], part)
    if is_tall:
        x = _solve(gram, linear.matmul(short, b), True)[0]
        misses = matrices.magnitude(arith.subtract(linear.matmul(wide, x), b))
        residuals = arith.cast(reduce.combine(arith.multiply(misses, misses), "add", [-2]), part)
    else:
        x = linear.matmul(adjoint(wide), _solve(gram, b, True)[0])
    return arith.cast(x, a.dtype), residuals, tensors.zeros([0], I64), nothing
