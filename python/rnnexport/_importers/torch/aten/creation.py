"""New tensors, conversions, sizes and assertions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rnnexport._builder import arith, checks, layout, sizes, tensors
from rnnexport._builder.dtypes import F32, F64, I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Number, Operand, Tensor
from rnnexport._importers.torch.aten.promotion import result_type
from rnnexport._importers.torch.aten.table import Sizes, operator

_LARGEST_KNOWN_IDENTITY = 1 << 22


def _register_fill(name: str, overload: str, element: int) -> None:
    @operator(name + overload)
    def fresh(shape: Sizes, dtype: DType | None) -> Tensor:
        return arith.full(shape, element, dtype or F32)

    @operator(f"{name}_like")
    def like(x: Tensor, dtype: DType | None) -> Tensor:
        return arith.full(x.shape, element, dtype or x.dtype)

    @operator(f"new_{name}")
    def new(x: Tensor, shape: Sizes, dtype: DType | None) -> Tensor:
        return arith.full(shape, element, dtype or x.dtype)


_register_fill("zeros", "", 0)
_register_fill("ones", "", 1)
_register_fill("empty", ".memory_format", 0)


@operator("empty_strided empty_permuted")
def _empty_in_any_order(shape: Sizes, _order: Sizes, dtype: DType | None) -> Tensor:
    return tensors.zeros(shape, dtype or F32)


@operator("new_empty_strided")
def _new_empty_strided(x: Tensor, shape: Sizes, _strides: Sizes, dtype: DType | None) -> Tensor:
    return tensors.zeros(shape, dtype or x.dtype)


@operator("full")
def _full(shape: Sizes, element: Operand, dtype: DType | None) -> Tensor:
    return arith.full(shape, element, dtype or result_type(element))


@operator("full_like fill.Scalar fill.Tensor")
def _full_like(x: Tensor, element: Operand, dtype: DType | None = None) -> Tensor:
    return arith.full(x.shape, element, dtype or x.dtype)


@operator("new_full")
def _new_full(x: Tensor, shape: Sizes, element: Operand, dtype: DType | None) -> Tensor:
    return arith.full(shape, element, dtype or x.dtype)


@operator("zero")
def _zero(x: Tensor) -> Tensor:
    return tensors.zeros(x.shape, x.dtype)


@operator("scalar_tensor")
def _scalar_tensor(element: Operand, dtype: DType | None) -> Tensor:
    return arith.cast(element, dtype or F32)


def _leaves(data: Any) -> list[Operand]:
    return [x for each in data for x in _leaves(each)] if isinstance(data, list | tuple) else [data]


def _from_lists(data: Any, dtype: DType) -> Tensor:
    if not isinstance(data, list | tuple):
        return arith.cast(data, dtype)
    rows = [_from_lists(each, dtype) for each in data]
    return layout.stack(rows, 0) if rows else tensors.zeros([0], dtype)


@operator("tensor tensor.float tensor.int tensor.bool")
@operator("as_tensor as_tensor.list as_tensor.float as_tensor.int as_tensor.bool")
def _tensor(data: Any, dtype: DType | None) -> Tensor:
    return _from_lists(data, dtype or result_type(*_leaves(data) or [0.0]))


@operator("arange.start_step")
def _arange(start: Operand, stop: Operand, step: Operand, dtype: DType | None) -> Tensor:
    start, stop, step = (tensors.item(tensors.as_tensor(each)) for each in (start, stop, step))
    progress = arith.multiply(arith.cast(arith.subtract(stop, start), F64), step)
    if all(isinstance(each, Size) for each in (start, stop, step)):
        # The difference could wrap around.
        rises, falls = (arith.cast(f(stop, start), I64) for f in (arith.greater, arith.less))
        progress = arith.multiply(arith.subtract(rises, falls), arith.sign(step))
    ordered = tensors.truth(arith.greater_equal(progress, 0))
    checks.require(ordered, "the step of a range leads away from its end")
    return arith.arange(start, stop, step, dtype or result_type(start, stop, step))


@operator("arange.start")
def _arange_from(start: Operand, stop: Operand, dtype: DType | None) -> Tensor:
    return _arange(start, stop, 1, dtype)


@operator("arange")
def _arange_to(stop: Operand, dtype: DType | None) -> Tensor:
    return _arange(0, stop, 1, dtype)


@operator("linspace")
def _linspace(start: Operand, stop: Operand, count: Size, dtype: DType | None) -> Tensor:
    checks.require_sizes([count])
    first, last = arith.cast(start, F64), arith.cast(stop, F64)
    steps = arith.multiply(arith.cast(layout.iota([count]), F64), arith.subtract(last, first))
    values = arith.add(first, arith.divide(steps, sizes.maximum(count - 1, 1)))
    return arith.cast(values, dtype or F32)


@operator("eye.m")
def _eye(rows: Size, columns: Size, dtype: DType | None) -> Tensor:
    checks.require_sizes([rows, columns])
    diagonal = arith.equal(layout.iota([rows, columns], 0), layout.iota([rows, columns], 1))
    identity = arith.cast(diagonal, dtype or F32)
    if (shape := identity.static_shape) and math.prod(shape) <= _LARGEST_KNOWN_IDENTITY:
        identity.spell_out = lambda: np.eye(shape[0], shape[1], dtype=identity.dtype)
    return identity


@operator("eye")
def _square_eye(size: Size, dtype: DType | None) -> Tensor:
    return _eye(size, size, dtype)


@operator("clone contiguous detach alias lift_fresh lift_fresh_copy resolve_conj resolve_neg")
@operator("positive cpu detach_copy alias_copy")
def _identity(x: Tensor) -> Tensor:
    return x


@operator("to.dtype to.device to.dtype_layout to.prim_Device to.prim_dtype to.prim_other _to_copy")
def _convert(x: Tensor, dtype: DType | None = None) -> Tensor:
    return arith.cast(x, dtype or x.dtype)


@operator("to.other type_as")
def _convert_like(x: Tensor, other: Tensor) -> Tensor:
    return arith.cast(x, other.dtype)


@operator("copy")
def _copy(x: Tensor, source: Tensor) -> Tensor:
    return layout.broadcast_to(arith.cast(source, x.dtype), x.shape)


@operator("item _local_scalar_dense")
def _item(x: Tensor) -> Number:
    return tensors.item(x)


@operator("is_nonzero")
def _is_nonzero(x: Tensor) -> Number:
    return tensors.from_truth(tensors.truth(x))


@operator("size sym_size")
def _shape(x: Tensor) -> list[Size]:
    return list(x.shape)


@operator("size.int sym_size.int")
def _size(x: Tensor, axis: int) -> Size:
    return x.shape[checks.axis(axis, x.rank)]


@operator("numel sym_numel")
def _numel(x: Tensor) -> Size:
    return x.numel


@operator("dim")
def _rank(x: Tensor) -> int:
    return x.rank


@operator("_shape_as_tensor")
def _shape_as_tensor(x: Tensor) -> Tensor:
    return tensors.from_sizes(x.shape)


@operator("_assert_scalar _assert_async.msg _assert_async")
def _assert(condition: Operand, message: str = "an assertion in the model failed") -> None:
    checks.require(tensors.truth(condition), "{}", message)


@operator("sym_constrain_range")
def _constrain_range(size: Size, low: Size | None, high: Size | None) -> None:
    if low is not None:
        checks.require(sizes.ge(size, low), "expected a value of at least {}, got {}", low, size)
    if high is not None:
        checks.require(sizes.le(size, high), "expected a value of at most {}, got {}", high, size)


@operator("sym_constrain_range_for_size")
def _constrain_size(size: Size, low: Size | None, high: Size | None) -> None:
    _constrain_range(size, 0 if low is None else low, high)


@operator("_assert_tensor_metadata")
def _assert_metadata(x: Tensor, shape: Sizes | None, _strides: object, dtype: DType | None) -> None:
    if shape is not None:
        checks.require_shape(x.shape, shape, "a tensor")
    if dtype is not None and dtype != x.dtype:
        checks.fail("expected a tensor of {}, got {}", dtype.name, x.dtype.name)
