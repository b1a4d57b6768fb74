"""Tensors and scalars. A value that is known, or filled with one element, emits no IR till used."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from rnnexport._builder import checks, context, dtypes, sizes, symbolic, symbols, syntax
from rnnexport._builder.context import emit
from rnnexport._builder.dtypes import BOOL, F64, I64, Array, DType
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.syntax import INDEX, Attribute, Ssa, Type

if TYPE_CHECKING:
    from rnnexport._builder.quantized import Rounding

SMALL = 64
"""The most elements of a constant that is written inline, or of a tensor of symbols."""
_FOLDED = 1 << 16

Shape: TypeAlias = Sequence[Size]


class Tensor:
    """An immutable tensor. One with no axes is held in the IR as a scalar where possible."""

    def __init__(self, dtype: DType, shape: Shape, source: Ssa | Array | Tensor | symbols.Symbol):
        self.dtype = dtype
        self._shape = tuple(shape)
        checks.require_fixed_sizes_fit(self._shape)
        self.source = source
        """The value in the IR, the elements, the one element that fills it, or its symbol."""
        self.name = "constant"
        self.grows_along: int | None = None
        """For an empty vector: the axis along which it was joined to tensors of any rank."""
        self.limits: tuple[Size, Size] | None = None
        """For positions that the builder made: the least and one more than the greatest."""
        self.rounding: Rounding | None = None
        """For dynamically quantized weights: what a layer first does to their other operand."""
        self.interleaves: tuple[Tensor, Tensor] | None = None
        """For complex numbers seen as pairs: the parts that lie along its last axis."""
        self.joined_from: tuple[Tensor, Tensor] | None = None
        """For complex numbers: their real and imaginary parts, if they were made of those."""
        self.spell_out: Callable[[], Array] | None = None
        """For a pattern that the IR computes, such as an identity: makes its elements."""

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(map(sizes.resolve, self._shape))

    @property
    def rank(self) -> int:
        return len(self._shape)

    @property
    def numel(self) -> Size:
        return sizes.product(self._shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        return static(self._shape)

    @property
    def fill(self) -> Tensor | None:
        """The element, as a tensor with no axes, if there is only one to repeat."""
        if isinstance(self.source, Tensor):
            return self.source
        if isinstance(self.source, np.ndarray) and self.source.size == 1:
            return Tensor(self.dtype, (), self.source.reshape(()))
        return self if self.rank == 0 else None

    @property
    def known(self) -> Array | None:
        """The elements, if known when compiling. With dtype `object`, some of them are symbols."""
        if isinstance(self.source, Tensor):
            element, shape = self.source.known, self.static_shape
            if element is None or shape is None or math.prod(shape) > SMALL:
                return None
            return np.broadcast_to(element, shape)
        if not isinstance(self.source, np.ndarray):
            return None
        return _settle(self.source, self.dtype) if self.source.dtype == object else self.source

    @property
    def constant(self) -> Array | None:
        """The elements, if they are all plain numbers that fold."""
        known = self.known
        return None if known is None or known.dtype == object else known

    @property
    def data(self) -> Array | None:
        """Like `constant`, but also for parameters, and for large fills and patterns."""
        if self.spell_out:
            return self.spell_out()
        if isinstance(self.source, symbols.Symbol):
            return self.source.data
        if isinstance(self.source, Tensor):
            element, shape = self.source.constant, self.static_shape
            return None if element is None or shape is None else np.broadcast_to(element, shape)
        return self.constant

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self._shape)}"


class Scalar(Tensor):
    """A Python bool or float that is known only at run time. Such an int is a `Sym`."""


Number: TypeAlias = bool | int | float | complex | Sym | Scalar
Operand: TypeAlias = Tensor | Number


def static(shape: Shape) -> tuple[int, ...] | None:
    fixed = tuple(size for size in map(sizes.resolve, shape) if isinstance(size, int))
    return fixed if len(fixed) == len(shape) else None


def worth_folding(shape: Shape, *inputs: Array) -> bool:
    """Whether a result of this shape is small, or no larger than what it is made from."""
    fixed = static(shape)
    if any(array.dtype == object for array in inputs):
        return fixed is not None and math.prod(fixed) <= SMALL
    return fixed is not None and math.prod(fixed) <= max(_FOLDED, sum(a.size for a in inputs))


def _settle(array: Array, dtype: DType) -> Array:
    entries = [sizes.resolve(each) for each in array.flat]
    numbers = [each % 2**64 for each in entries if isinstance(each, int)]
    if len(numbers) == len(entries):
        return np.array(numbers, dtypes.U64).astype(dtype).reshape(array.shape)
    return np.array(entries, object).reshape(array.shape)


def constant(data: Array | Number, dtype: DType | None = None, name: str = "constant") -> Tensor:
    """A tensor that folds. It keeps `name` if it is too large to write inline."""
    array = np.asarray(data)
    array = array if dtype is None else dtypes.convert(array, dtype)
    tensor = Tensor(symbols.check_dtype(array.dtype), array.shape, array)
    tensor.name = name
    return tensor


def from_known(array: Array, dtype: DType) -> Tensor:
    """The inverse of `Tensor.known`."""
    array = np.asarray(array)
    return Tensor(dtype, array.shape, array) if array.dtype == object else constant(array, dtype)


def from_sizes(entries: Size | Sequence[Size], dtype: DType = I64) -> Tensor:
    """A vector of run-time integers or, from a single one, a tensor with no axes."""
    return from_known(_settle(np.array(entries, object), dtype), dtype)


def from_truth(condition: Size) -> bool | Scalar:
    condition = sizes.ne(condition, 0)
    if isinstance(condition, Sym):
        return Scalar(BOOL, (), np.array(condition, object))
    return bool(condition)


def is_number(value: object) -> bool:
    return isinstance(value, bool | int | float | complex | Sym | Scalar)


def as_tensor(value: Operand) -> Tensor:
    """A number becomes a tensor with no axes: bool, int64, float64 or complex128."""
    if isinstance(value, Scalar):
        return Tensor(value.dtype, (), value.source)
    if isinstance(value, Tensor):
        return value
    if isinstance(value, bool | float | complex | np.generic):
        return constant(value)
    return from_sizes(value)


def filled(shape: Shape, element: Tensor) -> Tensor:
    return Tensor(element.dtype, shape, element if shape else element.source)


def zeros(shape: Shape, dtype: DType) -> Tensor:
    checks.require_sizes(shape)
    return filled(shape, constant(0, dtype))


def with_shape(x: Tensor, shape: Shape) -> Tensor:
    """The same tensor, described by sizes that are known to equal its own."""
    result = copy.copy(x)
    pairs = zip(x.shape, shape, strict=True)
    result._shape = tuple(own if isinstance(own, int) else new for own, new in pairs)
    return result


def join(real: Tensor, imaginary: Tensor) -> Tensor:
    """Complex numbers from their parts, which have one shape and one type."""
    dtype, shape = dtypes.complex_of(real.dtype), real.shape
    if real.constant is not None and imaginary.constant is not None:
        array = real.constant.astype(dtype)
        array.imag = imaginary.constant
        return constant(array, name=real.name)
    if shape and real.fill and imaginary.fill:
        return filled(shape, join(real.fill, imaginary.fill))
    imaginary = with_shape(imaginary, shape)
    real = with_shape(real, imaginary.shape)
    if shape:
        result = operation("rnnx.complex", [real, imaginary], dtype, real.shape)
    else:
        result = Tensor(dtype, (), _joined_scalar(real, imaginary))
    result.joined_from = real, imaginary
    return result


def _joined_scalar(real: Tensor, imaginary: Tensor) -> Ssa:
    joined = scalar_type(dtypes.complex_of(real.dtype))
    return emit("rnnx.complex", [scalar(real), scalar(imaginary)], joined)


def parts(x: Tensor) -> tuple[Tensor, Tensor]:
    """The real and the imaginary part of complex numbers."""
    dtype, source = dtypes.part_of(x.dtype), x.source
    if x.joined_from:
        found = [with_shape(part, x.shape) for part in x.joined_from]
    elif isinstance(source, Tensor):
        found = [filled(x.shape, part) for part in parts(source)]
    elif isinstance(source, np.ndarray):
        found = [constant(np.array(part), name=x.name) for part in (source.real, source.imag)]
    elif isinstance(source, symbols.Symbol):
        found = [Tensor(dtype, x.shape, _stored_part(source, k)) for k in range(2)]
    else:
        types = [Type(syntax.element(dtype), source.type.shape)] * 2
        split = context.emit_all("rnnx.parts", [source], types, {})
        found = [Tensor(dtype, x.shape, part) for part in split]
    return found[0], found[1]


def _get(symbol: symbols.Symbol) -> Ssa:
    return context.emit_in_prologue("rnnexport.get", symbol.type, symbol=syntax.symbol(symbol.name))


def _stored_part(symbol: symbols.Symbol, position: int) -> Ssa:
    shape = symbol.data.shape
    return context.emit_in_prologue(
        "tensor.extract_slice",
        Type(symbol.type.element, shape),
        _get(symbol),
        operandSegmentSizes=syntax.segments([1, 0, 0, 0]),
        static_offsets=(*[0] * len(shape), position),
        static_sizes=(*shape, 1),
        static_strides=(1,) * (len(shape) + 1),
    )


def rearranged(
    x: Tensor, shape: Shape, fold: Callable[[Array], Array] | None, build: Callable[[], Ssa]
) -> Tensor:
    """The result of an op that only moves the elements of `x`, folded if possible."""
    known = x.known
    if (fill := x.fill) is not None and (x.rank > 0 or shape):
        result = filled(shape, fill)
    elif fold and known is not None and worth_folding(shape, known):
        result = from_known(np.asarray(fold(known), known.dtype), x.dtype)
    elif 0 in shape:
        result = filled(shape, constant(0, x.dtype))
    else:
        result = Tensor(x.dtype, shape, build())
    result.limits = x.limits
    return result


def tensor_type(dtype: DType, shape: Shape) -> Type:
    axes = (size if isinstance(size, int) else None for size in map(sizes.resolve, shape))
    return Type(syntax.element(dtype), tuple(axes))


def vector_type(dtype: DType) -> Type:
    return Type(syntax.element(dtype), (None,))


def scalar_type(dtype: DType) -> Type:
    return Type(syntax.element(dtype))


def dynamic_sizes(shape: Shape) -> list[Ssa]:
    return [sizes.index(size) for size in map(sizes.resolve, shape) if isinstance(size, Sym)]


def operation(
    name: str,
    operands: Sequence[Tensor | Ssa | None],
    dtype: DType,
    shape: Shape,
    /,
    **attributes: Attribute,
) -> Tensor:
    """Emits a pure op that gives one tensor. Absent operands are skipped."""
    values = [value(x) if isinstance(x, Tensor) else x for x in operands if x is not None]
    return Tensor(dtype, shape, emit(name, values, tensor_type(dtype, shape), **attributes))


def value(x: Tensor, wanted: Type | None = None) -> Ssa:
    """`x` as a tensor in the IR, whose type is `wanted` or else shows every size now known."""
    wanted = wanted or tensor_type(x.dtype, x.shape)
    result = _materialize(x)
    return result if result.type == wanted else emit("tensor.cast", [result], wanted)


def _materialize(x: Tensor) -> Ssa:
    source = x.source
    own = tensor_type(x.dtype, x.shape)
    if dtypes.is_complex(x.dtype) and not isinstance(source, Ssa):
        return emit("rnnx.complex", [value(part) for part in parts(x)], own)
    if isinstance(source, symbols.Symbol):
        return _get(source)
    if isinstance(source, Ssa):
        return emit("tensor.from_elements", [source], own) if source.type.shape is None else source
    if 0 in x.shape:
        return emit("tensor.empty", dynamic_sizes(x.shape), own)
    if isinstance(source, Tensor):
        return emit("tensor.splat", [scalar(source), *dynamic_sizes(x.shape)], own)
    array = x.constant
    if array is None:
        return emit("tensor.from_elements", [_convert_size(e, x.dtype) for e in source.flat], own)
    if array.size <= SMALL:
        return context.emit_in_prologue("arith.constant", own, value=syntax.dense_literal(array))
    return _get(symbols.declare("constant", x.name, array, array.shape))


def _convert_size(size: Size, dtype: DType) -> Ssa:
    size = sizes.resolve(size)
    if not isinstance(size, Sym):
        return scalar(from_sizes(size, dtype))
    if dtype == BOOL:
        return sizes.truth(size)
    return emit("arith.index_cast", [sizes.index(size)], scalar_type(dtype))


def scalar(x: Tensor, position: Sequence[Size] | None = None) -> Ssa:
    """An element of `x`, the first by default, as a scalar in the IR."""
    source = x.source
    if isinstance(source, Tensor):
        return scalar(source)
    if isinstance(source, Ssa) and source.type.shape is None:
        return source
    if isinstance(source, np.ndarray) and position is None:
        if source.dtype == object:
            return _convert_size(source.flat[0], x.dtype)
        if dtypes.is_complex(x.dtype):
            return _joined_scalar(*parts(x))
        literal = syntax.scalar_literal(source.reshape(-1)[:1])
        return context.emit_in_prologue("arith.constant", scalar_type(x.dtype), value=literal)
    indices = map(sizes.index, [0] * x.rank if position is None else position)
    return emit("tensor.extract", [value(x), *indices], scalar_type(x.dtype))


def _as_size(element: Ssa, x: Tensor) -> Size:
    if x.dtype == BOOL:
        return sizes.unknown(element)
    name = "arith.index_castui" if dtypes.is_unsigned(x.dtype) else "arith.index_cast"
    low, high = dtypes.limits(x.dtype) if x.dtype.itemsize < I64.itemsize else (-math.inf, math.inf)
    size = sizes.unknown(emit(name, [element], INDEX), low, high)
    if x.limits:
        sizes.assume(sizes.all_of(sizes.ge(size, x.limits[0]), sizes.lt(size, x.limits[1])))
    return sizes.resolve(size)


def elements(x: Tensor) -> list[Size]:
    """The elements of a small integer or bool tensor, such as a shape, in row-major order."""
    if dtypes.is_inexact(x.dtype):
        checks.fail("expected integers, got {}", x.dtype.name)
    shape = [checks.pin(size, "the length of a list of integers") for size in x.shape]
    if (known := x.known) is not None:
        return [sizes.resolve(each) for each in known.flat]
    if math.prod(shape) > SMALL**2:
        raise context.unsupported(f"a tensor of shape {shape} is too large to read as a list")
    if (data := x.data) is not None:
        return [int(each) for each in data.flat]
    return [_as_size(scalar(x, position), x) for position in np.ndindex(*shape)]


def item(x: Tensor) -> Number:
    """The only element of `x`, as Python would hold it."""
    checks.require_equal(x.numel, 1, "number of elements of a tensor used as a scalar")
    x = with_shape(x, [1] * x.rank)
    if x.dtype == BOOL:
        return from_truth(elements(x)[0])
    if dtypes.is_complex(x.dtype):
        if (data := x.data) is None:
            raise context.unsupported("a Python complex number must be known when compiling")
        return complex(data.flat[0])
    if not dtypes.is_float(x.dtype):
        return elements(x)[0]
    if (data := x.data) is not None:
        return float(data.flat[0])
    element = scalar(x)
    widened = element if x.dtype == F64 else emit("arith.extf", [element], scalar_type(F64))
    return Scalar(F64, (), widened)


def truth(x: Operand) -> Size:
    """Whether a number, or the only element of a tensor, is not zero."""
    if isinstance(x, Tensor) and dtypes.is_complex(x.dtype):
        return sizes.any_of(*map(truth, parts(x)))
    number = item(x) if isinstance(x, Tensor) else x
    if isinstance(number, Sym):
        return sizes.ne(number, 0)
    if not isinstance(number, Scalar):
        return int(bool(number))
    if number.dtype == BOOL:
        return elements(number)[0]
    operands = [scalar(number), scalar(constant(0.0))]
    predicate = syntax.float_predicate("une")
    return sizes.unknown(emit("arith.cmpf", operands, syntax.I1, predicate=predicate))


def stays_symbolic(size: Size, dtype: DType) -> bool:
    """Whether `size` fits `dtype`. Arithmetic on shapes is taken to fit 32 bits."""
    if dtype in (I64, BOOL) or not isinstance(size, Sym):
        return True
    low, high = sizes.bounds(size)
    if dtypes.limits(dtype)[0] <= low and high <= dtypes.limits(dtype)[1]:
        return True
    return dtype == dtypes.I32 and not symbolic.is_from_data(size)
