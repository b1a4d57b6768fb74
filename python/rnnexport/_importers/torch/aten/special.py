"""The special functions that densities and entropies need. They work in float64."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from rnnexport._builder import arith
from rnnexport._builder.arith import add, divide, multiply, subtract, where
from rnnexport._builder.dtypes import F64
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.aten.promotion import floating
from rnnexport._importers.torch.aten.table import operator

_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_FAR = 10
"""From here on, the asymptotic series have all the digits of float64."""
_Function = Callable[[Tensor], Tensor]


def _in_double(names: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        @operator(names)
        def handler(x: Tensor) -> Tensor:
            return arith.cast(function(arith.cast(x, F64)), floating(x).dtype)

        return function

    return register


def polynomial(x: Tensor, rising: Sequence[float]) -> Tensor:
    total = arith.cast(rising[-1], F64)
    for factor in reversed(rising[:-1]):
        total = add(multiply(total, x), factor)
    return total


def _mirrored(x: Tensor) -> tuple[Tensor, Tensor]:
    """x, or 1 - x if it is negative, and the angle for Euler's reflection formula."""
    turn = multiply(subtract(x, arith.round_even(x)), math.pi)
    return where(arith.less(x, 0), subtract(1.0, x), x), turn


@_in_double("lgamma special_gammaln")
def _log_gamma(x: Tensor) -> Tensor:
    y, turn = _mirrored(x)
    is_near = arith.less(y, _FAR)
    far = where(is_near, add(y, _FAR), y)
    steps = where(is_near, functools.reduce(multiply, (add(y, k) for k in range(_FAR))), 1.0)
    series = polynomial(arith.power(far, -2), [b / (n * (n - 1)) for n, b in _BERNOULLI.items()])
    rest = add(divide(series, far), (math.log(2 * math.pi) - 1) / 2)
    stirling = add(multiply(subtract(far, 0.5), subtract(arith.log(far), 1.0)), rest)
    is_root = arith.logical_or(arith.equal(y, 1), arith.equal(y, 2))
    right = where(is_root, 0.0, subtract(stirling, arith.log(steps)))
    left = subtract(math.log(math.pi), add(arith.log(arith.absolute(arith.sin(turn))), right))
    return where(arith.is_infinite(x), math.inf, where(arith.less(x, 0), left, right))


@_in_double("digamma special_digamma special_psi")
def _digamma(x: Tensor) -> Tensor:
    y, turn = _mirrored(x)
    far = add(y, _FAR)
    steps = functools.reduce(add, map(arith.reciprocal, [y, *(add(y, k) for k in range(1, _FAR))]))
    series = polynomial(arith.power(far, -2), [0, *(b / n for n, b in _BERNOULLI.items())])
    right = subtract(arith.log(far), add(add(divide(0.5, far), series), steps))
    left = where(arith.equal(turn, 0), math.nan, subtract(right, divide(math.pi, arith.tan(turn))))
    return where(arith.less(x, 0), left, right)


@_in_double("erfinv special_erfinv")
def _inverse_error_function(x: Tensor) -> Tensor:
    """Winitzki's estimate, and then Halley's method."""
    size, shape = arith.absolute(x), 0.147
    spread = divide(add(arith.log1p(size), arith.log1p(arith.negate(size))), -shape)
    middle = subtract(2 / (math.pi * shape), multiply(spread, shape / 2))
    square = subtract(arith.sqrt(add(multiply(middle, middle), spread)), middle)
    y = where(arith.less(size, 1e-3), size, arith.sqrt(square))
    for _ in range(3):
        in_tail = subtract(subtract(1.0, size), arith.erfc(y))
        miss = where(arith.less(size, 0.5), subtract(arith.erf(y), size), in_tail)
        step = multiply(multiply(miss, math.sqrt(math.pi) / 2), arith.exp(multiply(y, y)))
        y = subtract(y, divide(step, add(multiply(y, step), 1.0)))
    return arith.copysign(where(arith.equal(size, 1), math.inf, y), x)
