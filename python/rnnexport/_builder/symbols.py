"""Named tensors, whose data travels beside the program."""

from dataclasses import dataclass

import numpy as np

from rnnexport._builder import context, dtypes, syntax
from rnnexport._builder.dtypes import Array, DType
from rnnexport._builder.syntax import Op, Type

GENERATOR = "rnnexport.generator"
"""The buffer that holds the key and the counter of the random numbers."""
_RESERVED = ("", "__metadata__", GENERATOR)


@dataclass(eq=False)
class Symbol:
    kind: str
    name: str
    data: Array
    type: Type
    persistent: bool = True

    @property
    def shape(self) -> tuple[int | None, ...]:
        return (self.type.shape or ())[: self.data.ndim]

    @property
    def stored_data(self) -> Array:
        data = np.array(self.data, order="C")
        return data[..., None].view(data.real.dtype) if dtypes.is_complex(data.dtype) else data

    def declaration(self) -> Op:
        attributes: syntax.Attributes = {
            "sym_name": self.name,
            "type": self.type,
            "dtype": dtype_name(self.data.dtype),
            "non_persistent": not self.persistent,
        }
        return Op(f"rnnexport.{self.kind}", attributes=attributes)


def stored_type(dtype: DType, shape: tuple[int | None, ...]) -> Type:
    """That of an argument, a result or a symbol. A complex one has a last axis for its parts."""
    pair = (2,) if dtypes.is_complex(dtype) else ()
    return Type(syntax.element(dtypes.part_of(dtype)), (*shape, *pair))


def dtype_name(dtype: DType) -> str | None:
    """For a type that `stored_type` does not show."""
    return dtype.name if dtype in (*dtypes.UNSIGNED, *dtypes.COMPLEX) else None


def check_dtype(dtype: DType) -> DType:
    if dtype not in (*dtypes.ALL, *dtypes.COMPLEX):
        raise context.unsupported(f"the element type {dtype} is not supported")
    return np.dtype(dtype.name) if dtypes.is_integer(dtype) else dtype


def declare(kind: str, name: str, data: Array, shape: tuple[int | None, ...]) -> Symbol:
    """Returns the same symbol when given the same name and data again."""
    declared = context.builder().symbols
    wanted = stored_type(check_dtype(data.dtype), shape)
    unique, copies = name, 0
    while unique in _RESERVED or unique in declared:
        other = declared.get(unique)
        if other and (other.kind, other.type) == (kind, wanted) and _same(other.data, data):
            return other
        copies += 1
        unique = f"{name}_{copies}"
    declared[unique] = Symbol(kind, unique, data, wanted)
    return declared[unique]


def generator() -> Symbol:
    start = np.zeros(2, dtypes.I64)
    fresh = Symbol("buffer", GENERATOR, start, stored_type(start.dtype, start.shape))
    return context.builder().symbols.setdefault(GENERATOR, fresh)


def _same(a: Array, b: Array) -> bool:
    return a is b or (a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes())
