"""Complex numbers as they lie in memory: real ones, with a last axis for the two parts."""

from __future__ import annotations

from rnnexport._builder import checks, dtypes, layout, slicing, symbols, tensors
from rnnexport._builder.dtypes import DType
from rnnexport._builder.syntax import Ssa, Type
from rnnexport._builder.tensors import Shape, Tensor


def as_complex(x: Tensor) -> Tensor:
    checks.require_equal(
        x.shape[checks.axis(-1, x.rank)], 2, "size of the axis of a number's parts"
    )
    return tensors.join(slicing.select(x, -1, 0), slicing.select(x, -1, 1))


def as_real(x: Tensor) -> Tensor:
    pairs = layout.stack(parts := tensors.parts(x), -1)
    pairs.interleaves = parts
    return pairs


def stored_type(dtype: DType, shape: Shape) -> Type:
    return symbols.stored_type(dtype, tensors.tensor_type(dtype, shape).shape or ())


def stored(x: Tensor, wanted: Type | None = None) -> Ssa:
    """Any tensor, as a result or the value of a symbol."""
    return tensors.value(as_real(x) if dtypes.is_complex(x.dtype) else x, wanted)


def loaded(dtype: DType, shape: Shape, value: Ssa) -> Tensor:
    """The inverse of `stored`."""
    if dtypes.is_complex(dtype):
        return as_complex(Tensor(dtypes.part_of(dtype), [*shape, 2], value))
    return Tensor(dtype, shape, value)
