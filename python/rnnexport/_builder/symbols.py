"""Named tensors, whose data travels beside the program."""

from dataclasses import dataclass

import numpy as np

from rnnexport._builder import context, dtypes, syntax
from rnnexport._builder.dtypes import Array, DType
from rnnexport._builder.syntax import Op, Type

_RESERVED = ("", "__metadata__")


@dataclass(eq=False)
class Symbol:
    kind: str
    name: str
    data: Array
    type: Type
    persistent: bool = True

    def declaration(self) -> Op:
        attributes: syntax.Attributes = {
            "sym_name": self.name,
            "type": self.type,
            "dtype": unsigned_name(self.data.dtype),
            "non_persistent": not self.persistent,
        }
        return Op(f"rnnexport.{self.kind}", attributes=attributes)


def unsigned_name(dtype: DType) -> str | None:
    return dtype.name if dtype in dtypes.UNSIGNED else None


def check_dtype(dtype: DType) -> DType:
    if dtype not in dtypes.ALL:
        raise context.unsupported(f"the element type {dtype} is not supported")
    return np.dtype(dtype.name) if dtypes.is_integer(dtype) else dtype


def declare(kind: str, name: str, data: Array, shape: tuple[int | None, ...]) -> Symbol:
    """Returns the same symbol when given the same name and data again."""
    declared = context.builder().symbols
    wanted = Type(syntax.element(check_dtype(data.dtype)), shape)
    unique, copies = name, 0
    while unique in _RESERVED or unique in declared:
        other = declared.get(unique)
        if other and (other.kind, other.type) == (kind, wanted) and _same(other.data, data):
            return other
        copies += 1
        unique = f"{name}_{copies}"
    declared[unique] = Symbol(kind, unique, data, wanted)
    return declared[unique]


def _same(a: Array, b: Array) -> bool:
    return a is b or (a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes())
