"""How a value crosses the boundary of a region."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from rnnexport._builder import context, dtypes, sizes, syntax, tensors
from rnnexport._builder.dtypes import BOOL, I64, DType
from rnnexport._builder.symbolic import Atom, Size
from rnnexport._builder.syntax import Ssa, Type
from rnnexport._builder.tensors import Operand, Tensor


class Undefined(enum.Enum):
    """A value that nothing reads. It takes the type of whatever it is joined with."""

    VALUE = enum.auto()


UNDEFINED = Undefined.VALUE
Value: TypeAlias = Operand | Undefined


@dataclass(frozen=True)
class Slot:
    """What is known of a value on every path. None is a size that differs between paths.

    A real tensor with no axes crosses as a scalar, and as an `index` if it is int64.
    """

    dtype: DType
    shape: tuple[Size | None, ...]
    is_number: bool
    non_negative: bool
    _atoms: dict[int, Atom] = field(default_factory=dict, init=False, compare=False)

    @staticmethod
    def of(value: Operand) -> Slot:
        x = tensors.as_tensor(value)
        counter = x.rank == 0 and x.dtype == I64
        non_negative = counter and sizes.holds(sizes.ge(tensors.elements(x)[0], 0))
        return Slot(x.dtype, x.shape, tensors.is_number(value), non_negative)

    @property
    def _is_scalar(self) -> bool:
        return not self.shape and not dtypes.is_complex(self.dtype)

    @property
    def type(self) -> Type:
        if self._is_scalar:
            return syntax.INDEX if self.dtype == I64 else tensors.scalar_type(self.dtype)
        axes = tuple(size if isinstance(size, int) else None for size in self.shape)
        return Type(syntax.element(self.dtype), axes)

    def widened(self, value: Value, what: str) -> Slot:
        """A slot that holds `value` too, by the facts of the current region."""
        if value is UNDEFINED:
            return replace(self)
        other = Slot.of(value)
        self.require_same_kind(other, what)
        shape = tuple(
            own if own is not None and size is not None and sizes.same(own, size) else None
            for own, size in zip(self.shape, other.shape, strict=True)
        )
        number = self.is_number and other.is_number
        return Slot(self.dtype, shape, number, self.non_negative and other.non_negative)

    def require_same_kind(self, other: Slot, what: str) -> None:
        if (self.dtype, len(self.shape)) != (other.dtype, len(other.shape)):
            first, second = (f"{each.dtype} with {len(each.shape)} axes" for each in (self, other))
            raise context.unsupported(f"{what} is {first} on one path, and {second} on another")

    def pack(self, value: Value) -> Ssa:
        if value is UNDEFINED:
            shape = [0 if size is None else sizes.maximum(size, 0) for size in self.shape]
            value = tensors.zeros(shape, self.dtype)
        x = tensors.as_tensor(value)
        if not self._is_scalar:
            return tensors.value(x, self.type)
        return sizes.index(tensors.elements(x)[0]) if self.dtype == I64 else tensors.scalar(x)

    def unpack(self, value: Ssa, *, fresh: bool = False) -> Operand:
        """Unless `fresh`, uses the same symbols each time, so that two regions can share facts."""
        atoms = {} if fresh else self._atoms
        if self.shape or self.dtype not in (BOOL, I64):
            shape = [
                sizes.measure(value, axis, atoms.setdefault(axis, sizes.new_size()))
                if size is None
                else size
                for axis, size in enumerate(self.shape)
            ]
            x = Tensor(self.dtype, shape, value)
        else:
            low = 0 if self.non_negative else -math.inf
            atom = Atom("flag", (), 0, 1) if self.dtype == BOOL else Atom("value", (), low)
            x = tensors.from_sizes(sizes.bind(atoms.setdefault(0, atom), value), self.dtype)
        return tensors.item(x) if self.is_number else x
