"""Complex tensors: their own operators, and the others that take them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    control,
    dtypes,
    layout,
    linear,
    pairs,
    reduce,
    slicing,
    tensors,
)
from rnnexport._builder.complexes import turned
from rnnexport._builder.dtypes import F32, F64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten import (
    reductions,
    shapes,
    table,
)
from rnnexport._importers.torch.aten.promotion import floating, promote, unify
from rnnexport._importers.torch.aten.table import Ints, allow_complex, complex_operator, operator

allow_complex(module=shapes)
allow_complex("""
    zeros ones empty full zeros_like ones_like empty_like full_like new_zeros new_ones new_empty
    new_full empty_strided empty_permuted new_empty_strided fill zero scalar_tensor tensor as_tensor
    eye clone contiguous detach alias lift_fresh lift_fresh_copy resolve_conj resolve_neg positive
    cpu detach_copy alias_copy to _to_copy type_as copy item _local_scalar_dense is_nonzero size
    sym_size numel sym_numel dim _shape_as_tensor _assert_tensor_metadata
    embedding index _unsafe_index index_put _unsafe_index_put index_select index_copy index_add
    index_fill gather take take_along_dim scatter scatter_add masked_select masked_scatter nonzero
    nonzero_numpy where masked_fill atleast_1d atleast_2d meshgrid repeat_interleave pad_sequence
    pixel_shuffle pixel_unshuffle im2col col2im
    add sub subtract rsub mul multiply div divide true_divide neg negative reciprocal square addcmul
    addcdiv eq ne not_equal equal isnan logical_not logical_and logical_or logical_xor
    sum mean cumsum diff any all count_nonzero
    matmul mm bmm mv dot linalg_matmul linear addmm baddbmm addmv outer ger einsum tensordot
    convolution _convolution _convolution_mode conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d
""")


def _require_complex(x: Tensor) -> Tensor:
    if not dtypes.is_complex(x.dtype):
        checks.fail("expected a complex tensor, got {}", x.dtype.name)
    return x


def _require_parts(*parts: Tensor) -> None:
    if layout.common_dtype(parts) not in (F32, F64):
        checks.fail("the parts of complex numbers must be float32 or float64")


@operator("complex")
def _from_parts(real: Tensor, imaginary: Tensor) -> Tensor:
    _require_parts(real, imaginary)
    return arith.joined(real, imaginary)


@operator("polar")
def _polar(length: Tensor, turn: Tensor) -> Tensor:
    _require_parts(length, turn)
    return complexes.polar(length, turn)


@operator("view_as_complex view_as_complex_copy")
def _from_pairs(x: Tensor) -> Tensor:
    _require_parts(x)
    return pairs.as_complex(x)


@operator("view_as_real view_as_real_copy", takes_complex=True)
def _to_pairs(x: Tensor) -> Tensor:
    return pairs.as_real(_require_complex(x))


@operator("real", takes_complex=True)
def _real(x: Tensor) -> Tensor:
    return tensors.parts(x)[0] if dtypes.is_complex(x.dtype) else x


@operator("imag", takes_complex=True)
def _imaginary(x: Tensor) -> Tensor:
    return tensors.parts(_require_complex(x))[1]


@operator("conj _conj conj_physical _conj_physical _conj_copy", takes_complex=True)
def _conjugate(x: Tensor) -> Tensor:
    return complexes.conjugate(x)


@operator("mH adjoint matrix_H", takes_complex=True)
def _adjoint(x: Tensor) -> Tensor:
    return complexes.conjugate(layout.swap_axes(x, -2, -1) if x.rank else x)


INVERSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "real": lambda x, new: arith.joined(new, _imaginary(x)) if x.dtype != new.dtype else new,
    "imag": lambda x, new: arith.joined(_real(x), new),
    "view_as_real": lambda _, new: pairs.as_complex(new),
    "view_as_complex": lambda _, new: pairs.as_real(new),
    **dict.fromkeys(("conj", "_conj"), lambda _, new: _conjugate(new)),
    **dict.fromkeys(("mH", "adjoint", "matrix_H"), lambda _, new: _adjoint(new)),
}
"""For each of these views: the tensor that it looks into, once the view holds new elements."""


@operator("angle", takes_complex=True)
def _angle(x: Tensor) -> Tensor:
    if dtypes.is_complex(x.dtype):
        return complexes.angle(x)
    x = floating(x)
    return arith.where(
        arith.is_nan(x), x, arith.where(arith.less(x, 0), arith.cast(math.pi, x.dtype), 0.0)
    )


@operator("hypot")
def _hypotenuse(a: Tensor, b: Tensor) -> Tensor:
    return complexes.hypotenuse(*unify(a, b))


@operator("vdot", takes_complex=True)
def _inner_product(a: Tensor, b: Tensor) -> Tensor:
    return linear.matmul(complexes.conjugate(a), b)


@operator("isreal", takes_complex=True)
def _is_real(x: Tensor) -> Tensor:
    is_complex = dtypes.is_complex(x.dtype)
    return arith.equal(_imaginary(x), 0) if is_complex else arith.full(x.shape, True, dtypes.BOOL)


def _on_parts(name: str, x: Tensor, *rest: Any) -> list[Tensor]:
    """What the real operator gives for each part."""
    extra = {str(position): value for position, value in enumerate(rest)}
    return [table.call(name, "", {"self": part, **extra}) for part in tensors.parts(x)]


_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "abs absolute": complexes.magnitude,
    "sgn": complexes.direction,
    "exp": complexes.exp,
    "exp2": lambda x: complexes.exp(arith.multiply(x, math.log(2))),
    "expm1": complexes.expm1,
    "log": complexes.log,
    "log2": lambda x: arith.divide(complexes.log(x), math.log(2)),
    "log10": lambda x: arith.divide(complexes.log(x), math.log(10)),
    "log1p": complexes.log1p,
    "sqrt": complexes.sqrt,
    "rsqrt": lambda x: arith.reciprocal(complexes.sqrt(x)),
    "sinh": complexes.sinh,
    "cosh": complexes.cosh,
    "tanh": complexes.tanh,
    "sin": lambda x: turned(complexes.sinh(turned(x, 1)), -1),
    "cos": lambda x: complexes.cosh(turned(x, 1)),
    "tan": lambda x: turned(complexes.tanh(turned(x, 1)), -1),
    "sigmoid special_expit": lambda x: arith.reciprocal(
        arith.add(complexes.exp(arith.negate(x)), 1.0)
    ),
    "isinf": lambda x: arith.logical_or(*_on_parts("isinf", x)),
    "isfinite": lambda x: arith.logical_and(*_on_parts("isfinite", x)),
}
for _names, _function in _FUNCTIONS.items():
    complex_operator(_names)(_function)


@complex_operator("nan_to_num")
def _nan_to_num(x: Tensor, nan: float | None, high: float | None, low: float | None) -> Tensor:
    return tensors.join(*_on_parts("nan_to_num", x, nan, high, low))


@complex_operator("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _power(base: Operand, exponent: Operand) -> Tensor:
    return complexes.power(*promote(base, exponent))


@complex_operator("lerp.Scalar lerp.Tensor")
def _interpolate(start: Tensor, end: Tensor, weight: Operand) -> Tensor:
    a, b, share = promote(start, end, weight)
    return arith.add(a, arith.multiply(arith.subtract(b, a), share))


@complex_operator("linalg_vector_norm norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype norm.Scalar")
def _norm(
    x: Tensor,
    order: float | None,
    axes: Ints | None = None,
    keep: bool = False,
    dtype: DType | None = None,
) -> Tensor:
    return reductions.norm(complexes.magnitude(arith.cast(x, dtype or x.dtype)), order, axes, keep)


@complex_operator("linalg_norm")
def _vector_or_matrix_norm(
    x: Tensor, order: float | None, axes: Ints | None, keep: bool, dtype: DType | None
) -> Tensor:
    lengths = complexes.magnitude(arith.cast(x, dtype or x.dtype))
    return reductions.vector_or_matrix_norm(lengths, order, axes, keep, None)


def _accumulate(
    x: Tensor, axis: int, combine: Callable[[Tensor, Tensor], Tensor], neutral: float
) -> tuple[Tensor, Tensor]:
    """The total along an axis, which stays with size 1, and the running totals."""

    def step(position: Size, carried: list[Tensor]) -> control.Step:
        total = combine(carried[0], slicing.narrow(x, axis, position, 1))
        return control.Step([total], [total])

    axis = checks.axis(axis, x.rank)
    start = arith.full([*x.shape[:axis], 1, *x.shape[axis + 1 :]], neutral, x.dtype)
    (total,), (running,) = control.loop_for(x.shape[axis], step, [start], [axis])
    return total, running


@complex_operator("cumprod")
def _cumulative_product(x: Tensor, axis: int, dtype: DType | None) -> Tensor:
    x = arith.cast(x, dtype or x.dtype)
    return _accumulate(x, axis, arith.multiply, 1)[1] if x.rank else x


@complex_operator("prod.dim_int")
def _product_along(x: Tensor, axis: int, keep: bool, dtype: DType | None) -> Tensor:
    x = arith.cast(x, dtype or x.dtype)
    if not x.rank:
        return x
    return reduce.combine(_accumulate(x, axis, arith.multiply, 1)[0], "mul", [axis], keep)


@complex_operator("prod")
def _product(x: Tensor, dtype: DType | None) -> Tensor:
    return _product_along(layout.flatten(x), 0, False, dtype)


@complex_operator("logaddexp")
def _log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    return complexes.log_add_exp(*unify(a, b))


@complex_operator("logcumsumexp _logcumsumexp")
def _cumulative_log_sum_exp(x: Tensor, axis: int) -> Tensor:
    if not x.rank:
        return x
    wide = arith.cast(x, dtypes.complex_of(F64))
    return arith.cast(_accumulate(wide, axis, complexes.log_add_exp, -math.inf)[1], x.dtype)
