"""Functions of complex numbers. `arith` has their sums, products and quotients."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from rnnexport._builder import arith, dtypes, layout, tensors
from rnnexport._builder.arith import add, divide, joined, multiply, subtract, where
from rnnexport._builder.tensors import Operand, Tensor, parts

_MOST_MULTIPLICATIONS = 4


def by_parts(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Applies a function that is linear, or only moves elements, to any tensor."""
    return tensors.join(*map(function, parts(x))) if dtypes.is_complex(x.dtype) else function(x)


def bilinear(function: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Applies a product of real tensors to complex ones. A part that is all zeros costs nothing."""
    (a, b), (c, d) = parts(x), parts(y)

    def term(left: Tensor, right: Tensor) -> Operand:
        is_zero = arith.is_exactly(left, 0.0) or arith.is_exactly(right, 0.0)
        return 0.0 if is_zero else function(left, right)

    return joined(subtract(function(a, c), term(b, d)), add(term(a, d), term(b, c)))


def conjugate(x: Tensor) -> Tensor:
    if not dtypes.is_complex(x.dtype):
        return x
    real, imaginary = parts(x)
    return tensors.join(real, arith.negate(imaginary))


def hypotenuse(a: Tensor, b: Tensor) -> Tensor:
    """Scaled by a power of two where the squares would overflow or vanish."""
    dtype, a, b = a.dtype, arith.absolute(arith.widen(a)), arith.absolute(arith.widen(b))
    edge, down, up = (450, 600, 600) if dtype == dtypes.F64 else (50, 70, 90)
    longer = where(arith.greater(a, b), a, b)
    is_large, is_small = arith.greater(longer, 2.0**edge), arith.less(longer, 2.0**-edge)

    def factor(sign: int) -> Tensor:
        rest = where(is_small, arith.cast(2.0 ** (sign * up), a.dtype), 1.0)
        return where(is_large, 2.0 ** (-sign * down), rest)

    across, upward = multiply(a, factor(1)), multiply(b, factor(1))
    length = multiply(
        arith.sqrt(add(multiply(across, across), multiply(upward, upward))), factor(-1)
    )
    is_infinite = arith.logical_or(arith.equal(a, math.inf), arith.equal(b, math.inf))
    return arith.cast(where(is_infinite, math.inf, length), dtype)


def magnitude(x: Tensor) -> Tensor:
    return hypotenuse(*parts(x))


def angle(x: Tensor) -> Tensor:
    return arith.atan2(*reversed(parts(x)))


def polar(length: Tensor, turn: Tensor) -> Tensor:
    return joined(multiply(length, arith.cos(turn)), multiply(length, arith.sin(turn)))


def direction(x: Tensor) -> Tensor:
    """Gives 0 for 0."""
    length = magnitude(x)
    return by_parts(lambda part: where(arith.equal(length, 0), 0.0, divide(part, length)), x)


def exp(x: Tensor) -> Tensor:
    real, imaginary = parts(x)
    across, upward = parts(polar(arith.exp(real), imaginary))
    return joined(across, where(arith.equal(imaginary, 0), imaginary, upward))


def expm1(x: Tensor) -> Tensor:
    real, imaginary = parts(x)
    half = arith.sin(multiply(imaginary, 0.5))
    across = subtract(
        multiply(arith.expm1(real), arith.cos(imaginary)), multiply(multiply(half, half), 2.0)
    )
    return joined(across, parts(exp(x))[1])


def log(x: Tensor) -> Tensor:
    return joined(arith.log(magnitude(x)), angle(x))


def log1p(x: Tensor) -> Tensor:
    (real, imaginary), (length, turn) = parts(x), parts(log(add(x, 1.0)))
    excess = add(multiply(real, add(real, 2.0)), multiply(imaginary, imaginary))
    is_near = arith.less(magnitude(x), 0.5)
    return joined(where(is_near, multiply(arith.log1p(excess), 0.5), length), turn)


def log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    """On the branch of the operand with the greater real part, as in PyTorch."""
    is_less = arith.less(parts(a)[0], parts(b)[0])
    small, large = where(is_less, a, b), where(is_less, b, a)
    total = add(large, log1p(exp(subtract(small, large))))
    return where(arith.equal(parts(large)[0], -math.inf), small, total)


def sqrt(x: Tensor) -> Tensor:
    real, imaginary = parts(x)
    long = arith.sqrt(add(multiply(magnitude(x), 0.5), multiply(arith.absolute(real), 0.5)))
    short = divide(arith.absolute(imaginary), multiply(long, 2.0))
    short = where(arith.equal(long, 0), 0.0, where(arith.is_infinite(imaginary), math.inf, short))
    is_left = arith.less(real, 0)
    upward = arith.copysign(where(is_left, long, short), imaginary)
    return joined(where(is_left, short, long), upward)


def power(base: Operand, exponent: Operand) -> Tensor:
    x, y = (arith.cast(each, arith.result_dtype(base, exponent)) for each in (base, exponent))
    fixed = y.fill.data if y.fill else None
    number = math.nan if fixed is None or fixed.imag.item() else fixed.real.item()
    if number in range(_MOST_MULTIPLICATIONS + 1):
        result = functools.reduce(multiply, [x] * int(number) or [arith.full(x.shape, 1, x.dtype)])
    elif number in (0.5, -0.5, -1, -2):
        result = sqrt(x) if number > 0 else arith.reciprocal(power(x, -number))
    else:
        at_zero = where(arith.equal(y, 0), arith.cast(1, x.dtype), 0)
        is_defined = arith.logical_or(arith.greater(parts(y)[0], 0), arith.equal(y, 0))
        is_plain = arith.logical_and(arith.equal(x, 0), is_defined)
        result = where(is_plain, at_zero, exp(multiply(y, log(x))))
    return layout.broadcast(result, y)[0]


def sinh(x: Tensor) -> Tensor:
    a, b = parts(x)
    return joined(multiply(arith.sinh(a), arith.cos(b)), multiply(arith.cosh(a), arith.sin(b)))


def cosh(x: Tensor) -> Tensor:
    a, b = parts(x)
    return joined(multiply(arith.cosh(a), arith.cos(b)), multiply(arith.sinh(a), arith.sin(b)))


def tanh(x: Tensor) -> Tensor:
    """By the theorem for sums, in which nothing overflows."""
    a, b = parts(x)
    level, slope, flatness = arith.tanh(a), arith.tan(b), arith.reciprocal(arith.cosh(a))
    both = multiply(level, slope)
    scale = add(multiply(both, both), 1.0)
    across = multiply(level, add(multiply(slope, slope), 1.0))
    return joined(
        divide(across, scale), divide(multiply(multiply(slope, flatness), flatness), scale)
    )


def turned(x: Tensor, quarters: int) -> Tensor:
    """Times i, or with -1 divided by it."""
    a, b = parts(x)
    return tensors.join(arith.negate(b), a) if quarters > 0 else tensors.join(b, arith.negate(a))
