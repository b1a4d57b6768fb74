"""Elementwise operators, with broadcasting.

Tensor operands share one element type, which numbers take on. Among numbers alone, the widest of
bool, int64, float64 and complex128 wins. Half-precision types are computed in float32.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rnnexport._builder import (
    checks,
    context,
    control,
    dtypes,
    layout,
    sizes,
    symbols,
    syntax,
    tensors,
)
from rnnexport._builder.context import emit
from rnnexport._builder.dtypes import BOOL, C128, F32, F64, I64, Array, DType
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.syntax import Attribute
from rnnexport._builder.tensors import Operand, Shape, Tensor

_MODULAR = (operator.add, operator.sub, operator.mul, sizes.select)
"""These give the same 64 bits whether or not their operands have wrapped around."""
_POWER_BITS = 6


def _emit(name: str, operands: Sequence[Tensor], dtype: DType, **attributes: Attribute) -> Tensor:
    """Broadcasts the operands and emits one op, on scalars if every element is the same."""
    shape = layout.broadcast_shapes(*(x.shape for x in operands))
    fills = [fill for x in operands if (fill := x.fill) is not None]
    if len(fills) == len(operands):
        scalars = [tensors.scalar(fill) for fill in fills]
        element = emit(name, scalars, tensors.scalar_type(dtype), **attributes)
        return tensors.filled(shape, Tensor(dtype, (), element))
    expanded = [layout.expand(x, shape) for x in operands]
    shape = list(min((x.shape for x in expanded), key=lambda s: sum(isinstance(n, Sym) for n in s)))
    expanded = [tensors.with_shape(x, shape) for x in expanded]
    if name in ("arith.cmpi", "arith.xori") and operator.is_(*map(tensors.value, expanded)):
        # MLIR would fold it to a constant, even one of dynamic shape, which nothing can lower.
        return _emit(name, [tensors.zeros(shape, expanded[0].dtype)] * 2, dtype, **attributes)
    return tensors.operation(name, expanded, dtype, shape, **attributes)


def _fold(
    function: Callable[..., Array], operands: Sequence[Tensor], dtype: DType
) -> Tensor | None:
    shape = layout.broadcast_shapes(*(x.shape for x in operands))
    uniform = all(x.fill is not None for x in operands)
    arrays = [a for x in operands if (a := ((uniform and x.fill) or x).constant) is not None]
    if len(arrays) < len(operands) or not (uniform or tensors.worth_folding(shape, *arrays)):
        return None
    with np.errstate(all="ignore"):
        result = tensors.constant(function(*arrays), dtype)
    return tensors.filled(shape, result) if uniform else result


def _symbolic(
    function: Callable[..., Size] | None, operands: Sequence[Tensor], dtype: DType
) -> Tensor | None:
    """Computes on symbols, if the operands are small and known, or are single integers."""
    shape = tensors.static(layout.broadcast_shapes(*(x.shape for x in operands)))
    if function is None or shape is None or math.prod(shape) > tensors.SMALL:
        return None
    arrays = []
    for x in operands:
        if x.dtype not in (BOOL, dtypes.I32, I64) or x.static_shape is None:
            return None
        if x.known is None and (x.numel != 1 or math.prod(shape) != 1 or x.dtype == dtypes.I32):
            return None
    for x in operands:
        elements = tensors.elements(x)
        if function not in _MODULAR:
            elements = [sizes.wrapped(each) for each in elements]
        array = np.array(elements, object).reshape(x.static_shape or ())
        arrays.append(np.broadcast_to(array, shape).flat)
    results = [sizes.resolve(function(*entries)) for entries in zip(*arrays, strict=True)]
    if dtype == BOOL:
        results = [sizes.ne(each, 0) for each in results]
    if not all(tensors.stays_symbolic(each, dtype) for each in results):
        return None
    return tensors.from_known(np.array(results, object).reshape(shape), dtype)


def cast(operand: Operand, dtype: DType) -> Tensor:
    """Integers wrap. A float is truncated to 64 bits, saturating, and NaN becomes 0.

    A complex number loses its imaginary part.
    """
    x = tensors.as_tensor(operand)
    source = x.dtype
    if source == symbols.check_dtype(dtype):
        return x
    folded = _fold(lambda array: dtypes.convert(array, dtype), [x], dtype)
    if not folded and x.known is not None and not dtypes.is_inexact(dtype):
        folded = _symbolic(lambda size: size, [x], dtype)
    if folded:
        return folded
    if dtype == BOOL:
        return not_equal(x, 0)
    if dtypes.is_complex(dtype):
        parts = tensors.parts(x) if dtypes.is_complex(source) else (x, tensors.zeros(x.shape, BOOL))
        return tensors.join(*(cast(part, dtypes.part_of(dtype)) for part in parts))
    if dtypes.is_complex(source):
        return cast(tensors.parts(x)[0], dtype)
    if dtypes.is_float(source):
        return _cast_float(x, dtype)
    unsigned = dtypes.is_unsigned(source)
    if dtypes.is_float(dtype):
        name = "arith.uitofp" if unsigned else "arith.sitofp"
        return cast(_emit(name, [x], dtypes.computed_as(dtype)), dtype)
    if source == BOOL or source.itemsize < dtype.itemsize:
        return _emit("arith.extui" if unsigned else "arith.extsi", [x], dtype)
    if source.itemsize > dtype.itemsize:
        return _emit("arith.trunci", [x], dtype)
    fill = x.fill
    if fill:
        return tensors.filled(x.shape, Tensor(dtype, (), tensors.scalar(fill)))
    return Tensor(dtype, x.shape, tensors.value(x))


def _cast_float(x: Tensor, dtype: DType) -> Tensor:
    if x.dtype.itemsize < F32.itemsize:
        return cast(_emit("arith.extf", [x], F32), dtype)
    if dtype == F64:
        return _emit("arith.extf", [x], F64)
    if dtypes.is_float(dtype):
        return cast(_emit("arith.truncf", [x], F32 if x.dtype == F64 else dtype), dtype)
    # A value out of range would convert to poison.
    wide = dtypes.U64 if dtype == dtypes.U64 else I64
    safe = clamp(where(is_nan(x), 0.0, x), *dtypes.exact_range(x.dtype, wide))
    return cast(_emit("arith.fptosi" if wide == I64 else "arith.fptoui", [safe], wide), dtype)


def whole_to_int32(x: Tensor) -> Tensor:
    """For floats that are known to be in range, which then need none of `cast`'s guards."""
    return cast(x, dtypes.I32) if x.known is not None else _emit("arith.fptosi", [x], dtypes.I32)


def widen(x: Tensor) -> Tensor:
    """Converts half precision to the float32 in which it is computed."""
    return cast(x, dtypes.computed_as(x.dtype))


def full(shape: Shape, element: Operand, dtype: DType) -> Tensor:
    checks.require_sizes(shape)
    return tensors.filled(shape, layout.reshape(cast(element, dtype), []))


def result_dtype(*operands: Operand) -> DType:
    typed = [x for x in operands if isinstance(x, Tensor) and not tensors.is_number(x)]
    if typed:
        return layout.common_dtype(typed)
    return max((tensors.as_tensor(x).dtype for x in operands), key=(BOOL, I64, F64, C128).index)


def _unify(operands: Sequence[Operand]) -> tuple[list[Tensor], DType]:
    """The operands in the type that they are computed in, and the type of the result."""
    dtype = result_dtype(*operands)
    return [cast(x, dtypes.computed_as(dtype)) for x in operands], dtype


def is_exactly(x: Tensor, number: float | None) -> bool:
    """Whether every element is known to be `number`, with its sign if that is a zero."""
    known = x.fill.constant if x.fill else None
    if known is None or number is None:
        return False
    return known.tobytes() == dtypes.convert(np.asarray(number), x.dtype).tobytes()


@dataclass(frozen=True)
class _Ops:
    """An op for each kind of element that has one, or a comparison's predicate for it.

    A name with no dialect is one of `arith`.
    """

    floats: str | None = None
    signed: str | None = None
    unsigned: str | None = None
    bools: str | None = None

    def find(self, dtype: DType) -> str | None:
        if dtypes.is_float(dtype):
            return self.floats
        return {"i": self.signed, "u": self.unsigned, "b": self.bools}[dtype.kind]


@dataclass(frozen=True)
class _Primitive:
    """An operator that is one op."""

    name: str
    ops: _Ops
    fold: Callable[..., Array]
    symbolic: Callable[..., Size] | None = None
    compares: bool = False
    neutral: float | None = None

    def __call__(self, *operands: Operand) -> Tensor:
        values, dtype = _unify(operands)
        if dtypes.is_complex(dtype):
            if self.name not in _ON_PARTS:
                raise context.unsupported(f"{self.name} is not supported for {dtype.name}")
            return _ON_PARTS[self.name](*(part for x in values for part in tensors.parts(x)))
        if (op := self.ops.find(dtype)) is None:
            checks.fail("{} is not defined for {}", self.name, dtype.name)
        if tensors.is_number(operands[-1]) and is_exactly(values[-1], self.neutral):
            return cast(operands[0], dtype)
        computed = BOOL if self.compares else values[0].dtype
        result = _fold(self.fold, values, computed) or _symbolic(self.symbolic, values, computed)
        if self.compares:
            is_float = dtypes.is_float(dtype)
            predicate = syntax.float_predicate(op) if is_float else syntax.integer_predicate(op)
            name = "arith.cmpf" if is_float else "arith.cmpi"
            return result or _emit(name, values, BOOL, predicate=predicate)
        return cast(result or _emit(op if "." in op else f"arith.{op}", values, computed), dtype)


def _math(name: str, fold: Callable[..., Array]) -> _Primitive:
    return _Primitive(name, _Ops(f"math.{name}"), fold)


def _truncated_quotient(a: Array, b: Array) -> Array:
    return np.asarray((a - np.fmod(a, b)) // b)


add = _Primitive("add", _Ops("addf", "addi", "addi", "ori"), np.add, operator.add, neutral=-0.0)
subtract = _Primitive(
    "subtract", _Ops("subf", "subi", "subi"), np.subtract, operator.sub, neutral=0
)
multiply = _Primitive(
    "multiply", _Ops("mulf", "muli", "muli", "andi"), np.multiply, operator.mul, neutral=1
)
divide = _Primitive("true division", _Ops("divf"), np.divide, neutral=1)
minimum = _Primitive(
    "minimum", _Ops("minimumf", "minsi", "minui", "andi"), np.minimum, sizes.minimum
)
maximum = _Primitive(
    "maximum", _Ops("maximumf", "maxsi", "maxui", "ori"), np.maximum, sizes.maximum
)

equal = _Primitive("==", _Ops("oeq", "eq", "eq", "eq"), np.equal, sizes.eq, compares=True)
not_equal = _Primitive("!=", _Ops("une", "ne", "ne", "ne"), np.not_equal, sizes.ne, compares=True)
less = _Primitive("<", _Ops("olt", "slt", "ult", "ult"), np.less, sizes.lt, compares=True)
less_equal = _Primitive(
    "<=", _Ops("ole", "sle", "ule", "ule"), np.less_equal, sizes.le, compares=True
)
greater = _Primitive(">", _Ops("ogt", "sgt", "ugt", "ugt"), np.greater, sizes.gt, compares=True)
greater_equal = _Primitive(
    ">=", _Ops("oge", "sge", "uge", "uge"), np.greater_equal, sizes.ge, compares=True
)

exp = _math("exp", np.exp)
expm1 = _math("expm1", np.expm1)
log = _math("log", np.log)
log1p = _math("log1p", np.log1p)
log2 = _math("log2", np.log2)
log10 = _math("log10", np.log10)
sqrt = _math("sqrt", np.sqrt)
rsqrt = _math("rsqrt", lambda array: 1 / np.sqrt(array))
sin = _math("sin", np.sin)
cos = _math("cos", np.cos)
tan = _math("tan", np.tan)
asin = _math("asin", np.arcsin)
acos = _math("acos", np.arccos)
atan = _math("atan", np.arctan)
atan2 = _math("atan2", np.arctan2)
sinh = _math("sinh", np.sinh)
cosh = _math("cosh", np.cosh)
tanh = _math("tanh", np.tanh)
asinh = _math("asinh", np.arcsinh)
acosh = _math("acosh", np.arccosh)
atanh = _math("atanh", np.arctanh)
erf = _math("erf", np.vectorize(math.erf, otypes=[F64]))
erfc = _math("erfc", np.vectorize(math.erfc, otypes=[F64]))
copysign = _math("copysign", np.copysign)

_negate = _Primitive("negation", _Ops("negf"), np.negative)
_absolute = _Primitive("abs", _Ops("math.absf", "math.absi"), np.abs, sizes.absolute)
_power = _math("powf", np.power)
_quotient = _Primitive(
    "division", _Ops(signed="divsi", unsigned="divui"), _truncated_quotient, sizes.truncdiv
)
_floored = _Primitive(
    "division", _Ops(signed="floordivsi", unsigned="divui"), np.floor_divide, sizes.floordiv
)
_fmod = _Primitive(
    "fmod", _Ops("remf", "remsi", "remui"), np.fmod, lambda a, b: a - sizes.truncdiv(a, b) * b
)
_and = _Primitive("bitwise and", _Ops(signed="andi", unsigned="andi"), np.bitwise_and)
_or = _Primitive("bitwise or", _Ops(signed="ori", unsigned="ori"), np.bitwise_or)
_xor = _Primitive("bitwise xor", _Ops(signed="xori", unsigned="xori"), np.bitwise_xor)
_both = _Primitive("and", _Ops(bools="andi"), np.logical_and, sizes.all_of)
_either = _Primitive("or", _Ops(bools="ori"), np.logical_or, sizes.any_of)
_shift_left = _Primitive("shift", _Ops(signed="shli", unsigned="shli"), np.left_shift)
_shift_right = _Primitive("shift", _Ops(signed="shrsi", unsigned="shrui"), np.right_shift)


def joined(real: Tensor, imaginary: Operand) -> Tensor:
    """Complex numbers from parts that broadcast."""
    return tensors.join(*layout.broadcast(real, cast(imaginary, real.dtype)))


def _complex_product(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    return joined(subtract(multiply(a, c), multiply(b, d)), add(multiply(a, d), multiply(b, c)))


def _complex_quotient(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """By Smith's method, which squares nothing and so does not overflow."""
    if is_exactly(d, 0.0):
        return joined(divide(a, c), divide(b, c))
    is_flat = greater_equal(absolute(c), absolute(d))
    long, short = where(is_flat, c, d), where(is_flat, d, c)
    first, second = where(is_flat, a, b), where(is_flat, b, negate(a))
    short = where(is_flat, short, negate(short))
    is_zero = equal(long, 0)
    slope = where(is_zero, 0.0, divide(short, long))
    scale = where(is_zero, 0.0, add(long, multiply(short, slope)))
    real, imaginary = add(first, multiply(second, slope)), subtract(second, multiply(first, slope))
    return joined(divide(real, scale), divide(imaginary, scale))


_ON_PARTS: dict[str, Callable[..., Tensor]] = {
    add.name: lambda a, b, c, d: joined(add(a, c), add(b, d)),
    subtract.name: lambda a, b, c, d: joined(subtract(a, c), subtract(b, d)),
    multiply.name: _complex_product,
    divide.name: _complex_quotient,
    equal.name: lambda a, b, c, d: logical_and(equal(a, c), equal(b, d)),
    not_equal.name: lambda a, b, c, d: logical_or(not_equal(a, c), not_equal(b, d)),
    _negate.name: lambda a, b: joined(negate(a), negate(b)),
}
"""For complex numbers, given the two parts of each operand in turn."""


def _rounding(name: str, fold: Callable[..., Array]) -> Callable[[Operand], Tensor]:
    primitive = _math(name, fold)
    return lambda x: primitive(x) if dtypes.is_float(result_dtype(x)) else tensors.as_tensor(x)


floor = _rounding("floor", np.floor)
ceil = _rounding("ceil", np.ceil)
trunc = _rounding("trunc", np.trunc)
round_even = _rounding("roundeven", np.rint)


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    dtype = result_dtype(a, b)
    operands = [cast(condition, BOOL), cast(a, dtype), cast(b, dtype)]
    if (fill := operands[0].fill) and (choice := fill.constant) is not None:
        return layout.broadcast(*operands)[1 if choice else 2]
    if dtypes.is_complex(dtype):
        pairs = zip(*map(tensors.parts, operands[1:]), strict=True)
        return joined(*(where(operands[0], *pair) for pair in pairs))
    return (
        _fold(np.where, operands, dtype)
        or _symbolic(sizes.select, operands, dtype)
        or _emit("arith.select", operands, dtype)
    )


def negate(x: Operand) -> Tensor:
    return _negate(x) if dtypes.is_inexact(result_dtype(x)) else subtract(0, x)


def absolute(x: Operand) -> Tensor:
    return tensors.as_tensor(x) if dtypes.is_unsigned(result_dtype(x)) else _absolute(x)


def sign(x: Operand) -> Tensor:
    """Gives 0 for NaN."""
    dtype = result_dtype(x)
    positive = cast(greater(x, 0), dtype)
    return positive if dtypes.is_unsigned(dtype) else subtract(positive, cast(less(x, 0), dtype))


def reciprocal(x: Operand) -> Tensor:
    return divide(1.0, x)


def clamp(x: Operand, low: Operand | None, high: Operand | None) -> Tensor:
    result = tensors.as_tensor(x)
    for bound, is_beyond, limit in ((low, less, maximum), (high, greater, minimum)):
        if bound is None:
            continue
        dtype = result_dtype(result, bound)
        # A bound of zero leaves the other zero as it is.
        is_zero = dtypes.is_float(dtype) and is_exactly(cast(bound, dtype), 0.0)
        result = where(is_beyond(result, bound), bound, result) if is_zero else limit(result, bound)
    return result


def is_nan(x: Operand) -> Tensor:
    return not_equal(x, x)


def is_infinite(x: Tensor) -> Tensor:
    return equal(absolute(x), math.inf) if dtypes.is_float(x.dtype) else full(x.shape, False, BOOL)


def logical_not(x: Operand) -> Tensor:
    return equal(x, False)


def logical_and(a: Operand, b: Operand) -> Tensor:
    return _both(cast(a, BOOL), cast(b, BOOL))


def logical_or(a: Operand, b: Operand) -> Tensor:
    return _either(cast(a, BOOL), cast(b, BOOL))


def logical_xor(a: Operand, b: Operand) -> Tensor:
    return not_equal(cast(a, BOOL), cast(b, BOOL))


def bitwise_and(a: Operand, b: Operand) -> Tensor:
    return logical_and(a, b) if result_dtype(a, b) == BOOL else _and(a, b)


def bitwise_or(a: Operand, b: Operand) -> Tensor:
    return logical_or(a, b) if result_dtype(a, b) == BOOL else _or(a, b)


def bitwise_xor(a: Operand, b: Operand) -> Tensor:
    return logical_xor(a, b) if result_dtype(a, b) == BOOL else _xor(a, b)


def bitwise_not(x: Operand) -> Tensor:
    return logical_not(x) if result_dtype(x) == BOOL else _xor(x, -1)


def _shift_in_range(a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    """Where the count is less than the width, and a count that always is."""
    dtype = result_dtype(a, b)
    count, last = cast(b, dtype), 8 * dtype.itemsize - 1
    valid = logical_and(greater_equal(count, 0), less_equal(count, last))
    return valid, where(valid, count, last)


def _unless_shifted_out(a: Operand, valid: Tensor, dtype: DType) -> Tensor:
    """LLVM merges a choice after a shift into a GPU instruction that cuts the count short."""
    return where(valid, cast(a, dtype), 0)


def shift_left(a: Operand, b: Operand) -> Tensor:
    valid, count = _shift_in_range(a, b)
    return _shift_left(_unless_shifted_out(a, valid, count.dtype), count)


def shift_right(a: Operand, b: Operand) -> Tensor:
    valid, count = _shift_in_range(a, b)
    is_unsigned = dtypes.is_unsigned(count.dtype)
    return _shift_right(_unless_shifted_out(a, valid, count.dtype) if is_unsigned else a, count)


def holds_anywhere(flags: Tensor) -> Size:
    """Whether any element of a bool tensor is true."""
    if (array := flags.constant) is not None:
        found: Size = int(array.any())
    elif flags.known is not None:
        found = sizes.any_of(*tensors.elements(flags))
    elif fill := flags.fill:
        found = sizes.all_of(tensors.truth(fill), flags.numel)
    else:
        attributes: syntax.Attributes = {
            "combiner": syntax.combiner("max"),
            "axes": tuple(range(flags.rank)),
        }
        found = tensors.truth(tensors.operation("rnnx.reduce", [flags], BOOL, (), **attributes))
    return found


def require_none(flags: Tensor, message: str) -> None:
    checks.require(1 - holds_anywhere(flags), message)


def _divide_integers(primitive: _Primitive, a: Operand, b: Operand) -> Tensor:
    dtype = result_dtype(a, b)
    divisor = cast(b, dtype)
    is_zero = equal(divisor, 0)
    require_none(is_zero, "integer division by zero")
    if dtypes.is_unsigned(dtype):
        return primitive(a, where(is_zero, 1, divisor))
    # The least integer divided by -1 traps. The result wraps instead.
    is_minus_one = equal(divisor, -1)
    result = primitive(a, where(logical_or(is_zero, is_minus_one), 1, divisor))
    return where(is_minus_one, negate(result), result)


def truncate_divide(a: Operand, b: Operand) -> Tensor:
    if dtypes.is_float(result_dtype(a, b)):
        return trunc(divide(a, b))
    return _divide_integers(_quotient, a, b)


def floor_divide(a: Operand, b: Operand) -> Tensor:
    """Rounds down, as Python does."""
    (x, y), dtype = _unify([a, b])
    if not dtypes.is_float(dtype):
        return _divide_integers(_floored, x, y)
    rest = _fmod(x, y)
    quotient = subtract(divide(subtract(x, rest), y), cast(_signs_differ(rest, y), x.dtype))
    ratio, whole = divide(x, y), floor(quotient)
    whole = where(greater(subtract(quotient, whole), 0.5), add(whole, 1.0), whole)
    return cast(where(equal(y, 0), ratio, copysign(whole, ratio)), dtype)


def _signs_differ(rest: Tensor, divisor: Tensor) -> Tensor:
    return logical_and(not_equal(rest, 0), not_equal(less(rest, 0), less(divisor, 0)))


def fmod(a: Operand, b: Operand) -> Tensor:
    """The remainder with the sign of `a`."""
    return _fmod(a, b) if dtypes.is_float(result_dtype(a, b)) else _divide_integers(_fmod, a, b)


def remainder(a: Operand, b: Operand) -> Tensor:
    """The remainder with the sign of `b`."""
    (x, y), dtype = _unify([a, b])
    if not dtypes.is_float(dtype):
        return subtract(x, multiply(floor_divide(x, y), y))
    rest = _fmod(x, y)
    return cast(where(_signs_differ(rest, y), add(rest, y), rest), dtype)


def power(a: Operand, b: Operand, *, as_in_c: bool = False) -> Tensor:
    """To the power of 0.5 or -0.5 is a root, which differs from C's at -0 and minus infinity."""
    (base, exponent), dtype = _unify([a, b])
    fixed = exponent.fill.data if exponent.fill else None
    number = None if fixed is None else fixed.item()
    if number in (0, 1, 2, 3, 4):
        result = functools.reduce(
            multiply, [base] * int(number) or [full(base.shape, 1, base.dtype)]
        )
    elif not dtypes.is_float(dtype):
        result = _integer_power(base, exponent)
    elif number in (0.5, -0.5):
        if as_in_c:
            base = where(equal(base, -math.inf), math.inf, add(base, 0.0))
        result = sqrt(base) if number > 0 else rsqrt(base)
    elif number in (-1, -2):
        result = power(reciprocal(base), -number)
    else:
        result = _power(base, exponent)
    return cast(layout.broadcast(result, exponent)[0], dtype)


def _multiply_by_low_bits(result: Tensor, square: Tensor, exponent: Tensor) -> list[Tensor]:
    """Squares and multiplies for a few bits of the exponent, and gives the rest of it too."""
    for bit in range(_POWER_BITS):
        result = where(bitwise_and(exponent, 1 << bit), multiply(result, square), result)
        square = multiply(square, square)
    return [result, square, _shift_right(exponent, _POWER_BITS)]


def _integer_power(base: Tensor, exponent: Tensor) -> Tensor:
    """Wraps around. Only a huge exponent takes a loop, as LLVM is slow on a long chain."""

    def step(_: Size, carried: list[Tensor]) -> control.Step:
        after = _multiply_by_low_bits(*carried)
        return control.Step(after, [], holds_anywhere(greater(after[2], 0)))

    state = _multiply_by_low_bits(full((), 1, base.dtype), base, exponent)
    if base.constant is not None and not (base.constant % 2).any():
        # An even number has become zero by now.
        result = where(greater(state[2], 0), 0, state[0])
    else:
        remains = holds_anywhere(greater(state[2], 0))
        result = control.loop_for(64, step, layout.broadcast(*state), proceed=remains)[0][0]
    is_unit = logical_or(equal(base, 1), equal(base, -1))
    return where(logical_and(less(exponent, 0), logical_not(is_unit)), 0, result)


def arange(start: Operand, stop: Operand, step: Operand, dtype: DType) -> Tensor:
    first, last, stride = (tensors.item(tensors.as_tensor(x)) for x in (start, stop, step))
    checks.require(tensors.truth(stride), "the step of a range cannot be zero")
    if (
        isinstance(first, int | Sym)
        and isinstance(last, int | Sym)
        and isinstance(stride, int | Sym)
    ):
        count, wide = layout.range_length(first, last, stride), I64
    else:
        span = subtract(cast(last, F64), cast(first, F64))
        count, wide = tensors.elements(cast(ceil(divide(span, stride)), I64))[0], F64
    positions = layout.iota([sizes.maximum(count, 0)])
    return cast(add(multiply(cast(positions, wide), stride), first), dtype)
