"""Operators that draw random numbers, and dropout."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from rnnexport._builder import arith, checks, context, draws, dtypes, layout, nn, sizes, tensors
from rnnexport._builder.dtypes import BOOL, F32, I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Shape, Tensor
from rnnexport._importers.torch.aten.table import Sizes, operator

_SELU_FLOOR = 1.7580993408473766
_KEPT_ON = re.compile(r"\btrain(ing)?\s*=\s*True\b")
_is_dropout_meant: ContextVar[Callable[[], bool]] = ContextVar("is_meant", default=bool)


@contextmanager
def dropout_is_meant_if(test: Callable[[], bool]) -> Iterator[None]:
    """Only a front end can tell dropout that a model keeps on from a forgotten `.eval()`."""
    token = _is_dropout_meant.set(test)
    try:
        yield
    finally:
        _is_dropout_meant.reset(token)


def keeps_dropout_on(source_line: str) -> bool:
    """For a graph that has no record of the mode that it was made in."""
    return bool(_KEPT_ON.search(source_line))


def _require_meant(what: str = "dropout") -> None:
    if not _is_dropout_meant.get()():
        raise context.unsupported(
            f"{what} is active, as in training; call .eval() first. To keep it on, "
            "call the function with training=True on one line"
        )


def refuse_dropout_between_layers(probability: float, training: bool) -> None:
    if training and probability > 0:
        raise context.unsupported("dropout is active between these layers; call .eval() first")


def _kept(shape: Shape, probability: float) -> Tensor:
    _require_meant()
    return draws.bernoulli(shape, 1 - probability)


def _without(x: Tensor, kept: Tensor, probability: float) -> Tensor:
    scale = arith.cast(0 if probability == 1 else 1 / (1 - probability), x.dtype)
    return arith.multiply(x, arith.where(kept, scale, 0))


def _channels(x: Tensor) -> Shape:
    checks.axis(1, x.rank)
    return [*x.shape[:2], *[1] * (x.rank - 2)]


def _alpha_dropout(x: Tensor, kept: Tensor, probability: float) -> Tensor:
    if probability == 1:
        return _without(x, kept, probability)
    scale = 1 / math.sqrt((_SELU_FLOOR**2 * probability + 1) * (1 - probability))
    wide = arith.widen(x)
    floored = arith.where(kept, wide, arith.subtract(arith.multiply(wide, 0.0), _SELU_FLOOR))
    return arith.cast(arith.multiply(arith.add(floored, _SELU_FLOOR * probability), scale), x.dtype)


def _register_dropout(
    name: str, shape: Callable[[Tensor], Shape], apply: Callable[[Tensor, Tensor, float], Tensor]
) -> Callable[[Tensor, float, bool], Tensor]:
    @operator(name, takes_complex=apply is _without)
    def handler(x: Tensor, probability: float, training: bool) -> Tensor:
        is_on = training and probability != 0
        return apply(x, _kept(shape(x), probability), probability) if is_on else x

    return handler


dropout = _register_dropout("dropout", lambda x: x.shape, _without)
_register_dropout("feature_dropout", _channels, _without)
_register_dropout("alpha_dropout", lambda x: x.shape, _alpha_dropout)
_register_dropout("feature_alpha_dropout", _channels, _alpha_dropout)


@operator("native_dropout")
def _dropout_and_mask(
    x: Tensor, probability: float, training: bool | None
) -> tuple[Tensor, Tensor]:
    if training is False or probability == 0:
        return x, arith.full(x.shape, True, BOOL)
    return _without(x, kept := _kept(x.shape, probability), probability), kept


def _no_generator(generator: object) -> None:
    if generator is not None:
        raise context.unsupported(
            "a torch.Generator cannot be compiled; leave it out, and seed the compiled model"
        )


@operator("rrelu")
def _randomised_relu(
    x: Tensor, low: float, high: float, training: bool, generator: object
) -> Tensor:
    if not training:
        return nn.leaky_relu(x, (low + high) / 2)
    _require_meant("the noise of rrelu")
    return nn.leaky_relu(x, _uniform(x, low, high, generator))


def _rand(shape: Shape, dtype: DType) -> Tensor:
    if dtypes.is_complex(dtype):
        return tensors.join(*(draws.uniform(shape, dtypes.part_of(dtype)) for _ in range(2)))
    return draws.uniform(shape, dtype)


def _randn(shape: Shape, dtype: DType) -> Tensor:
    return arith.cast(draws.normal(shape, dtype), dtype)


def _register_plain(name: str, draw: Callable[[Shape, DType], Tensor]) -> None:
    @operator(f"{name}.generator", takes_complex=True)
    def fresh(shape: Sizes, generator: object, dtype: DType | None) -> Tensor:
        _no_generator(generator)
        return draw(shape, dtype or F32)

    @operator(name, takes_complex=True)
    def plain(shape: Sizes, dtype: DType | None) -> Tensor:
        return fresh(shape, None, dtype)

    @operator(f"{name}_like.generator", takes_complex=True)
    def like(x: Tensor, generator: object, dtype: DType | None) -> Tensor:
        return fresh(x.shape, generator, dtype or x.dtype)

    @operator(f"{name}_like", takes_complex=True)
    def plain_like(x: Tensor, dtype: DType | None) -> Tensor:
        return like(x, None, dtype)


_register_plain("rand", _rand)
_register_plain("randn", _randn)


@operator("uniform", takes_complex=True)
def _uniform(x: Tensor, low: Operand, high: Operand, generator: object) -> Tensor:
    _no_generator(generator)
    if dtypes.is_complex(x.dtype):
        return tensors.join(*(_uniform(part, low, high, None) for part in tensors.parts(x)))
    return draws.uniform_between(x.shape, x.dtype, low, high)


def _normal(shape: Shape, dtype: DType, mean: Operand, spread: Operand) -> Tensor:
    noise = draws.normal(shape, dtype)
    mean, spread = (arith.cast(each, noise.dtype) for each in (mean, spread))
    is_valid = arith.greater_equal(arith.cast(spread, dtypes.part_of(noise.dtype)), 0)
    arith.require_none(arith.logical_not(is_valid), "a standard deviation is negative or NaN")
    return arith.cast(arith.add(arith.multiply(noise, spread), mean), dtype)


@operator("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor", takes_complex=True)
def _normal_around(mean: Operand, spread: Operand, generator: object) -> Tensor:
    _no_generator(generator)
    given = [tensors.as_tensor(x) for x in (mean, spread) if not tensors.is_number(x)]
    shape = layout.broadcast_shapes(*(x.shape for x in given))
    return _normal(shape, given[0].dtype, mean, spread)


@operator("normal.float_float", takes_complex=True)
def _normal_of_shape(
    mean: Operand, spread: Operand, shape: Sizes, generator: object, dtype: DType | None
) -> Tensor:
    _no_generator(generator)
    return _normal(shape, dtype or F32, mean, spread)


@operator("normal_functional", takes_complex=True)
def _normal_like(x: Tensor, mean: Operand, spread: Operand, generator: object) -> Tensor:
    return _normal_of_shape(mean, spread, x.shape, generator, x.dtype)


def _require_positive(number: Operand, what: str) -> None:
    checks.require(tensors.truth(arith.greater(number, 0)), "{} must be positive", what)


@operator("log_normal")
def _log_normal(x: Tensor, mean: Operand, spread: Operand, generator: object) -> Tensor:
    _require_positive(spread, "a standard deviation")
    return arith.cast(arith.exp(_normal_like(arith.widen(x), mean, spread, generator)), x.dtype)


@operator("exponential")
def _exponential(x: Tensor, rate: Operand, generator: object) -> Tensor:
    _no_generator(generator)
    _require_positive(rate, "a rate")
    return arith.cast(arith.divide(draws.exponential(x.shape, x.dtype), rate), x.dtype)


@operator("cauchy")
def _cauchy(x: Tensor, median: Operand, scale: Operand, generator: object) -> Tensor:
    _no_generator(generator)
    _require_positive(scale, "a scale")
    turn = arith.multiply(arith.subtract(draws.inner_uniform(x.shape, x.dtype), 0.5), math.pi)
    return arith.cast(arith.add(arith.multiply(arith.tan(turn), scale), median), x.dtype)


@operator("geometric")
def _geometric(x: Tensor, chance: float, generator: object) -> Tensor:
    _no_generator(generator)
    if not 0 < chance < 1:
        checks.fail("a probability must lie strictly between 0 and 1")
    waits = arith.divide(draws.exponential(x.shape, dtypes.F64), -math.log1p(-chance))
    return arith.cast(arith.ceil(waits), x.dtype)


@operator("bernoulli.p bernoulli.Tensor")
def _bernoulli_like(x: Tensor, chance: Operand, generator: object) -> Tensor:
    _no_generator(generator)
    return arith.cast(draws.bernoulli(x.shape, chance), x.dtype)


@operator("bernoulli")
def _bernoulli(chances: Tensor, generator: object) -> Tensor:
    return _bernoulli_like(chances, chances, generator)


@operator("multinomial")
def _multinomial(weights: Tensor, count: Size, replaces: bool, generator: object) -> Tensor:
    _no_generator(generator)
    if weights.rank not in (1, 2) or not dtypes.is_float(weights.dtype):
        checks.fail(
            "multinomial takes floats with 1 or 2 axes, not {} of shape {}",
            weights.dtype.name,
            weights.shape,
        )
    checks.require(sizes.gt(count, 0), "multinomial cannot draw {} samples", count)
    draw = draws.categories if replaces or count == 1 else draws.distinct_categories
    rows = layout.unsqueeze(weights, *range(2 - weights.rank))
    return layout.view(draw(rows, count), [*weights.shape[:-1], count])


@operator("randint.low_generator")
def _integers(
    low: Size, high: Size | None, shape: Sizes, generator: object, dtype: DType | None
) -> Tensor:
    _no_generator(generator)
    if (dtype := dtype or I64) != I64:
        is_float = dtypes.is_float(dtype)
        least, most = dtypes.limits(dtype)
        end = 2 ** draws.DIGITS[dtype] + 1 if is_float else min(int(most) + 1, 2**63 - 1)
        high = end if high is None else high
        fits = is_float or sizes.all_of(sizes.ge(low, int(least)), sizes.le(high, end))
        checks.require(fits, "integers from {} up to {} do not fit {}", low, high, dtype.name)
    return arith.cast(draws.integers(shape, low, high), dtype)


@operator("randint.low")
def _plain_integers(low: Size, high: Size, shape: Sizes, dtype: DType | None) -> Tensor:
    return _integers(low, high, shape, None, dtype)


@operator("randint.generator")
def _counts(high: Size, shape: Sizes, generator: object, dtype: DType | None) -> Tensor:
    return _integers(0, high, shape, generator, dtype)


@operator("randint")
def _plain_counts(high: Size, shape: Sizes, dtype: DType | None) -> Tensor:
    return _integers(0, high, shape, None, dtype)


@operator("randint_like.low_dtype")
def _integers_like(x: Tensor, low: Size, high: Size, dtype: DType | None) -> Tensor:
    return _integers(low, high, x.shape, None, dtype or x.dtype)


@operator("randint_like randint_like.Tensor")
def _counts_like(x: Tensor, high: Size, dtype: DType | None) -> Tensor:
    return _integers_like(x, 0, high, dtype)


@operator("random.from")
def _fill_with_integers(x: Tensor, low: Size, high: Size | None, generator: object) -> Tensor:
    return _integers(low, high, x.shape, generator, x.dtype)


@operator("random.to")
def _fill_with_counts(x: Tensor, high: Size, generator: object) -> Tensor:
    return _integers(0, high, x.shape, generator, x.dtype)


@operator("random")
def _fill_with_any_counts(x: Tensor, generator: object) -> Tensor:
    return _integers(0, None, x.shape, generator, x.dtype)


@operator("randperm.generator")
def _permutation(length: Size, generator: object, dtype: DType | None) -> Tensor:
    _no_generator(generator)
    return arith.cast(draws.permutation(length), dtype or I64)


@operator("randperm")
def _plain_permutation(length: Size, dtype: DType | None) -> Tensor:
    return _permutation(length, None, dtype)


def _least_normal(dtype: DType) -> float:
    return float(np.finfo(F32 if dtype == dtypes.BF16 else dtype).tiny)


@operator("_standard_gamma")
def _gamma(concentration: Tensor, generator: object) -> Tensor:
    _no_generator(generator)
    variates = arith.cast(arith.exp(draws.log_gamma(concentration)), concentration.dtype)
    return arith.maximum(variates, _least_normal(concentration.dtype))


@operator("_sample_dirichlet")
def _dirichlet(concentration: Tensor, generator: object) -> Tensor:
    _no_generator(generator)
    shares = arith.cast(nn.softmax(draws.log_gamma(concentration), -1), concentration.dtype)
    return arith.clamp(shares, _least_normal(shares.dtype), 1 - 2.0 ** -draws.DIGITS[shares.dtype])


def _as_count(count: Tensor, like: Tensor) -> Tensor:
    if not dtypes.is_float(like.dtype):
        checks.fail("cannot draw counts as {}", like.dtype.name)
    return arith.cast(count, like.dtype)


@operator("poisson")
def _poisson(rate: Tensor, generator: object) -> Tensor:
    _no_generator(generator)
    return _as_count(draws.poisson(rate), rate)


@operator("binomial")
def _binomial(trials: Tensor, chance: Tensor, generator: object) -> Tensor:
    _no_generator(generator)
    return _as_count(draws.binomial(trials, chance), trials)


@operator("manual_seed")
def seed(number: Size) -> None:
    draws.restore(tensors.from_sizes([number, 0]))
