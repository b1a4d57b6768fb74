"""Random numbers. Each draw takes the next ones from the generator in the stream's state."""

from __future__ import annotations

import math
from collections.abc import Callable

from rnnexport._builder import (
    arith,
    checks,
    context,
    control,
    dtypes,
    indexing,
    layout,
    program,
    reduce,
    sizes,
    slicing,
    symbols,
    tensors,
)
from rnnexport._builder.arith import add, cast, divide, multiply, subtract, where
from rnnexport._builder.dtypes import BF16, F16, F32, F64, I32, I64, U32, U64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Shape, Tensor

DIGITS = {BF16: 8, F16: 11, F32: 24, F64: 53}


def state() -> Tensor:
    """The key and the counter."""
    return program.read(symbols.generator())


def restore(saved: Tensor) -> None:
    program.write(symbols.generator(), saved)


def _words(count: Size, salt: int) -> tuple[Tensor, Tensor]:
    """Two vectors of int32. Another `salt` gives other numbers from the same state."""
    before = state()
    key, counter = (Tensor(I64, (), tensors.scalar(before, [k])) for k in range(2))
    if salt:
        key = tensors.operation("arith.xori", [key, tensors.from_sizes(salt)], I64, ())
    operands = [tensors.scalar(key), tensors.scalar(counter), *tensors.dynamic_sizes([count])]
    types = [tensors.tensor_type(I32, [count])] * 2
    first, second = context.emit_all("rnnx.random_bits", operands, types, {})
    restore(add(before, tensors.from_sizes([0, count])))
    return Tensor(I32, [count], first), Tensor(I32, [count], second)


def _count(shape: Shape) -> Size:
    checks.require_sizes(shape)
    return sizes.resolve(sizes.product(shape))


def _long_words(count: Size, salt: int) -> Tensor:
    high, low = (cast(cast(each, U32), U64) for each in _words(count, salt))
    return arith.bitwise_or(arith.shift_left(high, 32), low)


def _leading(words: Tensor, bits: int) -> Tensor:
    """As a number that is not negative, and has a signed type, which converts faster."""
    signed, unsigned = (I32, U32) if words.dtype == I32 else (I64, U64)
    return cast(arith.shift_right(cast(words, unsigned), 8 * signed.itemsize - bits), signed)


def _between_0_and_1(words: Tensor) -> Tensor:
    """Neither end occurs, and small numbers have all the digits that the words allow."""
    dtype, bits = (F32, 31) if words.dtype == I32 else (F64, 63)
    middles = multiply(add(cast(_leading(words, bits), dtype), 0.5), 2.0**-bits)
    return arith.minimum(middles, 1 - 2.0 ** -DIGITS[dtype])


def _words_for(dtype: DType, count: Size, salt: int) -> Tensor:
    if not dtypes.is_float(dtype):
        checks.fail("cannot draw real numbers as {}", dtype.name)
    return _long_words(count, salt) if dtype == F64 else _words(count, salt)[0]


def uniform(shape: Shape, dtype: DType, salt: int = 0) -> Tensor:
    """From 0 up to, but not including, 1."""
    words = _words_for(dtype, _count(shape), salt)
    whole = cast(_leading(words, DIGITS[dtype]), dtypes.computed_as(dtype))
    return layout.view(cast(multiply(whole, 2.0 ** -DIGITS[dtype]), dtype), shape)


def uniform_between(
    shape: Shape, dtype: DType, low: Operand, high: Operand, salt: int = 0
) -> Tensor:
    span = subtract(cast(high, F64), cast(low, F64))
    is_ordered = tensors.truth(arith.greater_equal(span, 0))
    checks.require(is_ordered, "the lower end of a uniform distribution is above its upper end")
    shares = uniform(shape, wide := dtypes.computed_as(dtype), salt)
    numbers = cast(add(multiply(shares, cast(span, wide)), cast(low, wide)), dtype)
    # Rounding may reach the upper end.
    return where(arith.greater_equal(numbers, cast(high, dtype)), cast(low, dtype), numbers)


def inner_uniform(shape: Shape, dtype: DType, salt: int = 0) -> Tensor:
    """Strictly between 0 and 1, in the type in which `dtype` is computed."""
    return layout.view(_between_0_and_1(_words_for(dtype, _count(shape), salt)), shape)


def exponential(shape: Shape, dtype: DType) -> Tensor:
    """Positive, with a mean of 1, in the type in which `dtype` is computed."""
    return arith.negate(arith.log(inner_uniform(shape, dtype)))


def normal(shape: Shape, dtype: DType, salt: int = 0) -> Tensor:
    """By Box and Muller's method, in the type in which `dtype` is computed."""
    if dtypes.is_complex(dtype):
        parts = (normal(shape, dtypes.part_of(dtype), salt) for _ in range(2))
        return tensors.join(*(multiply(part, math.sqrt(0.5)) for part in parts))
    count = _count(shape)
    if dtypes.computed_as(dtype) == F32:
        words = list(_words(count, salt))
    else:
        words = [_words_for(dtype, count, salt) for _ in range(2)]
    length, turn = map(_between_0_and_1, words)
    length = arith.sqrt(multiply(arith.log(length), -2.0))
    return layout.view(multiply(length, arith.cos(multiply(turn, 2 * math.pi))), shape)


def bernoulli(shape: Shape, chance: Operand, salt: int = 0) -> Tensor:
    """Of type bool."""
    given = tensors.as_tensor(chance)
    is_valid = arith.logical_and(arith.greater_equal(given, 0), arith.less_equal(given, 1))
    arith.require_none(arith.logical_not(is_valid), "a probability must be between 0 and 1")
    dtype = F64 if given.dtype == F64 and not tensors.is_number(chance) else F32
    return arith.less(
        inner_uniform(shape, dtype, salt), layout.broadcast_to(cast(given, dtype), shape)
    )


def integers(shape: Shape, low: Size, high: Size | None) -> Tensor:
    """From `low` up to, but not including, `high`, or up to the greatest int64."""
    if high is not None:
        checks.require(sizes.lt(low, high), "cannot draw integers from {} up to {}", low, high)
    span = cast(tensors.from_sizes((2**63 if high is None else high) - low), U64)
    words = _long_words(_count(shape), 0)
    offsets = words if arith.is_exactly(span, 0) else arith.fmod(words, span)
    result = layout.view(add(cast(offsets, I64), low), shape)
    result.limits = None if high is None else (low, high)
    return result


def permutation(length: Size) -> Tensor:
    return reduce.sort(_long_words(_count([length]), 0), 0)[1]


def _require_amounts(x: Tensor, what: str) -> None:
    is_valid = arith.logical_and(arith.greater_equal(x, 0), arith.less(x, math.inf))
    arith.require_none(arith.logical_not(is_valid), f"{what} is negative, infinite or NaN")


def _require_weights(weights: Tensor, totals: Tensor) -> None:
    _require_amounts(weights, "a probability")
    arith.require_none(arith.equal(totals, 0), "the probabilities to draw by are all zero")


def _count_not_above(rows: Tensor, bounds: Tensor) -> Tensor:
    """For each of [R, N] bounds, how many of its [R, C] rising row lie at or below it."""
    if bounds.shape[1] == 1:
        return reduce.combine(cast(arith.less_equal(rows, bounds), I64), "add", [1], keep=True)
    row, last = layout.iota(bounds.shape, 0), rows.shape[1] - 1

    def halve(carried: list[Tensor]) -> list[Operand]:
        passed, left = carried[0], tensors.elements(tensors.as_tensor(carried[1]))[0]
        step = sizes.floordiv(left, 2)
        probe = arith.minimum(add(passed, step - 1), last)
        is_passed = arith.less_equal(indexing.gather_in_range(rows, [row, probe], 0), bounds)
        return [where(is_passed, add(passed, step), passed), left - step]

    start = [tensors.zeros(bounds.shape, I64), rows.shape[1]]
    found: Tensor = control.while_loop(lambda x: arith.greater(x[1], 1), halve, start)[0]
    return found


def categories(weights: Tensor, count: Size, salt: int = 0) -> Tensor:
    """For each row of a matrix, `count` positions, each as likely as its share of the row."""
    reduce.require_elements(weights, [1])
    running = reduce.cumulate(cast(weights, F64), "add", 1)
    totals = slicing.narrow(running, 1, weights.shape[1] - 1, 1)
    _require_weights(weights, totals)
    bounds = multiply(uniform([weights.shape[0], count], F64, salt), totals)
    positions = arith.minimum(_count_not_above(running, bounds), weights.shape[1] - 1)
    positions.limits = (0, weights.shape[1])
    return positions


def distinct_categories(weights: Tensor, count: Size) -> Tensor:
    """The same without replacement: the first to finish, in a race at those rates."""
    message = "cannot draw {} of {} categories without replacement"
    checks.require(sizes.le(count, weights.shape[1]), message, count, weights.shape[1])
    wide = arith.widen(weights)
    _require_weights(wide, reduce.combine(wide, "max", [1]))
    speeds = subtract(arith.log(wide), arith.log(exponential(wide.shape, wide.dtype)))
    return reduce.top_k(speeds, count, 1)[1]


def log_gamma(concentration: Tensor) -> Tensor:
    """The logarithms of gamma variates, in float64, by Marsaglia and Tsang's method."""
    alpha, shape = cast(concentration, F64), concentration.shape
    _require_amounts(alpha, "a concentration")
    is_small = arith.less(alpha, 1)
    center = subtract(where(is_small, add(alpha, 1.0), alpha), 1 / 3)
    spread = arith.rsqrt(multiply(center, 9.0))

    def try_again(carried: list[Tensor]) -> list[Tensor]:
        x = normal(shape, F64)
        cube = arith.power(add(multiply(spread, x), 1.0), 3)
        gain = multiply(center, add(subtract(1.0, cube), arith.log(cube)))
        # A cube that is not positive gives NaN or minus infinity, and so is not taken.
        bound = add(multiply(multiply(x, x), 0.5), gain)
        is_taken = arith.less(arith.log(inner_uniform(shape, F64)), bound)
        return [where(arith.logical_and(is_taken, arith.equal(carried[0], 0)), cube, carried[0])]

    def is_unfinished(carried: list[Tensor]) -> Operand:
        return tensors.from_truth(arith.holds_anywhere(arith.equal(carried[0], 0)))

    (cubes,) = control.while_loop(is_unfinished, try_again, [tensors.zeros(shape, F64)])
    shrinking = where(is_small, divide(exponential(shape, F64), alpha), 0.0)
    return subtract(arith.log(multiply(center, cubes)), shrinking)


def _while_any_is_left(
    step: Callable[[list[Tensor]], list[Tensor]], *start: Tensor
) -> list[Tensor]:
    """Repeats a step while the first of the tensors has a positive element."""

    def is_unfinished(carried: list[Tensor]) -> Operand:
        return tensors.from_truth(arith.holds_anywhere(arith.greater(carried[0], 0)))

    return control.while_loop(is_unfinished, step, list(start))


def binomial(trials: Tensor, chance: Tensor) -> Tensor:
    """In float64. Draws the median of the trials' uniform numbers, which settles half of them."""
    _require_amounts(trials, "a number of trials")
    trials, chance = layout.broadcast(arith.floor(cast(trials, F64)), cast(chance, F64))

    def halve(carried: list[Tensor]) -> list[Tensor]:
        left, share, found = carried
        rank = arith.ceil(multiply(left, 0.5))
        ranks = layout.stack([rank, add(subtract(left, rank), 1.0)], 0)
        logs = log_gamma(arith.maximum(ranks, 1.0))
        odds = arith.exp(subtract(slicing.select(logs, 0, 1), slicing.select(logs, 0, 0)))
        median = arith.reciprocal(add(odds, 1.0))
        is_hit = arith.less(median, share)
        above = divide(subtract(share, median), subtract(1.0, median))
        return [
            arith.maximum(where(is_hit, subtract(left, rank), subtract(rank, 1.0)), 0.0),
            where(is_hit, above, divide(share, median)),
            where(is_hit, add(found, rank), found),
        ]

    found = _while_any_is_left(halve, trials, chance, tensors.zeros(trials.shape, F64))[2]
    return where(arith.is_nan(chance), math.nan, found)


def poisson(rate: Tensor) -> Tensor:
    """In float64. Draws the time of a late arrival. If that is too late, a binomial ends it."""
    _require_amounts(rate, "a rate")

    def leap(carried: list[Tensor]) -> list[Tensor]:
        time, found, open_count, share = carried
        count = arith.ceil(time)
        arrival = arith.exp(log_gamma(arith.maximum(count, 1.0)))
        is_in_time = arith.less(arrival, time)
        ends = arith.logical_and(arith.greater(time, 0), arith.logical_not(is_in_time))
        return [
            where(is_in_time, subtract(time, arrival), 0.0),
            where(is_in_time, add(found, count), found),
            where(ends, subtract(count, 1.0), open_count),
            where(ends, divide(time, arrival), share),
        ]

    zeros = tensors.zeros(rate.shape, F64)
    _, found, open_count, share = _while_any_is_left(leap, cast(rate, F64), zeros, zeros, zeros)
    return add(found, binomial(open_count, share))
