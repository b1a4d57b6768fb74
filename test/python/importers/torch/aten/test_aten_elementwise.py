import math

import pytest
import torch
from operator_harness import check

pytestmark = pytest.mark.usefixtures("each_target")

INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
SPECIAL = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 30.0, -100.0, math.inf, -math.inf, math.nan]


def functions(a, v):
    x, unit, positive = v("T", "B"), v("T", low=-0.99, high=0.99), v("T", low=1.01, high=9)
    names = "neg abs sign floor ceil round trunc frac square exp expm1 exp2 sin cos tan atan sinh"
    for name in (*names.split(), "cosh", "asinh", "tanh", "sigmoid", "erf", "erfc", "reciprocal"):
        yield getattr(a, name)(x)
    for name in ("asin", "acos", "atanh"):
        yield getattr(a, name)(unit)
    for name in ("log", "log1p", "log2", "log10", "sqrt", "rsqrt", "acosh"):
        yield getattr(a, name)(positive)
    yield a.round.decimals(x, decimals=1)
    yield a.sqrt(v("T", dtype=torch.int32, low=0, high=50))


def special_values(a, v):
    x = v.given(SPECIAL)
    names = "isnan isinf isfinite sign round relu sigmoid tanh exp log sqrt erf expm1 nan_to_num"
    for name in (*names.split(), "softplus", "elu", "leaky_relu", "hardtanh", "log_sigmoid"):
        yield getattr(a, name)(x)
    y = a.unsqueeze(x, 1)
    yield a.maximum(x, y), a.minimum(x, y), a.clamp(x, -1, 1), a.logaddexp(x, y)
    yield a.eq.Tensor(x, y), a.ne.Tensor(x, y), a.le.Tensor(x, y), a.isclose(x, y, 0.5, 0.1, True)
    yield a.atan2(x, y), a.remainder.Tensor(x, y), a.floor_divide(x, y), a.pow.Tensor_Tensor(x, y)
    yield a._to_copy(x, dtype=torch.bool), a.logical_not(x), a.threshold(x, 1, 7)


def activations(a, v):
    x = v("T", 4, "B", low=-7, high=7)
    names = "relu relu6 silu mish hardsigmoid hardswish selu gelu log_sigmoid hardshrink softshrink"
    for name in names.split():
        yield getattr(a, name)(x)
    yield a.gelu(x, approximate="tanh"), a.elu(x, 0.7, 1.3, 0.4), a.celu(x, 2.0)
    yield a.leaky_relu(x, 0.2), a.hardtanh(x, -0.5, 2), a.softplus(x, 2, 3), a.glu(x, 1)
    yield a.prelu(x, v(4)), a.prelu(x, v(1)), a.dropout(x, 0.5, False)
    yield a.native_dropout(x, 0.5, False)
    for dtype in (torch.float16, torch.bfloat16, torch.float64):
        y = v("T", dtype=dtype)
        yield a.gelu(y), a.sigmoid(y), a.tanh(y), a.softplus(y), a.leaky_relu(y), a.exp(y)


def arithmetic(a, v):
    x, y, row, scalar = v("T", "B"), v("T", 1), v("B", low=0.5), v()
    yield a.add.Tensor(x, y, alpha=2.5), a.sub.Tensor(y, row), a.rsub.Scalar(x, 2, 3)
    yield a.mul.Tensor(x, scalar), a.div.Tensor(x, row), a.add.Tensor(scalar, 1.5)
    yield a.mul.Tensor(x, v.T), a.add.Tensor(x, a.item(scalar)), a.fmod.Tensor(x, row)
    for mode in (None, "floor", "trunc"):
        yield a.div.Tensor_mode(x, y, rounding_mode=mode)
    for exponent in (0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.7, 5):
        yield a.pow.Tensor_Scalar(row, exponent)
    yield a.pow.Scalar(2, x), a.remainder.Scalar(x, -0.7), a.copysign.Tensor(row, y)
    yield a.clamp(x, None, 1), a.clamp.Tensor(x, y, row), a.clamp_min(x, 0.2)
    yield a.addcmul(x, y, row, value=2), a.addcdiv(x, y, row), a.lerp.Tensor(x, y, row)
    mask = v("T", 1, dtype=torch.bool)
    yield a.where.self(mask, x, row), a.where.Scalar(mask, 1, 2.5)
    yield a.masked_fill.Scalar(x, mask, -math.inf), a.masked_fill.Tensor(x, mask, scalar)


def integers(a, v):
    for dtype in (torch.uint8, torch.int32, torch.int64):
        signed = dtype != torch.uint8
        x = v("T", 1, dtype=dtype, low=-120 * signed, high=250)
        y = v.given([1, 2, 7, 200] + [-1, -3] * signed, dtype)
        yield a.add.Tensor(x, y), a.mul.Tensor(x, y), a.neg(x), a.abs(x), a.sign(x)
        yield a.floor_divide(x, y), a.div.Tensor_mode(x, y, rounding_mode="trunc")
        yield a.remainder.Tensor(x, y), a.fmod.Tensor(x, y), a.div.Tensor(x, y)
        yield a.maximum(x, y), a.lt.Tensor(x, y), a.bitwise_xor.Tensor(x, y), a.bitwise_not(x)
        yield a.bitwise_left_shift.Tensor(x, y), a.bitwise_right_shift.Tensor(x, y)
        yield a.pow.Tensor_Scalar(x, 7)
    base = v.given([[-2], [-1], [0], [1], [3]], torch.int64)
    yield a.pow.Tensor_Tensor(base, v.given([-2, -1, 0, 5, 33, 64, 101], torch.int64))


def single_integers(a, v):
    """These are computed as symbols, like sizes."""
    x, flag = v("T"), v(dtype=torch.bool)
    count = a.scalar_tensor(v.T, dtype=torch.int64)
    yield x
    for number in (-7, 9):
        n = v.given(number, torch.int64)
        for divisor in (count, a.neg(count), 2, -4):
            yield (
                a.floor_divide(n, divisor),
                a.remainder.Tensor(n, a.add.Tensor(a.sub.Tensor(n, n), divisor)),
            )
            yield a.div.Tensor_mode(n, divisor, rounding_mode="trunc")
        yield a.abs(n), a.clamp(n, -2, 3), a.minimum(n, count), a.where.self(flag, n, count)
        yield a.logical_or(flag, a.gt.Tensor(n, count)), a.logical_xor(flag, a.eq.Scalar(n, 9))
        yield a._to_copy(n, dtype=torch.uint8), a._to_copy(flag, dtype=torch.int64)


def logic(a, v):
    p, q, x = v("T", 1, dtype=torch.bool), v("B", dtype=torch.bool), v("T", "B")
    for name in ("logical_and", "logical_or", "logical_xor", "maximum"):
        yield getattr(a, name)(p, q)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "add", "mul", "lt", "ge", "eq"):
        yield getattr(a, name).Tensor(p, q)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        yield getattr(a, name).Scalar(a.round(x), 1)
    yield a.bitwise_not(p), a.logical_and(x, p), a.add.Tensor(p, 1), a.mul.Tensor(p, 0.5)


def promotion(a, v):
    values = [v("T", dtype=dtype, low=0, high=9) for dtype in (torch.bool, *INTEGERS, *FLOATS)]
    for first, second in ((1, 2), (1, 4), (0, 3), (5, 6), (6, 7), (7, 9), (4, 8), (2, 7)):
        yield a.add.Tensor(values[first], values[second])
    wide, long = v(dtype=torch.float64), v(dtype=torch.int64, low=0)
    for x in (values[0], values[2], values[6], values[8]):
        yield a.mul.Tensor(x, wide), a.mul.Tensor(x, long), a.mul.Tensor(x, 2.5)
    yield a.add.Tensor(wide, long), a.eq.Scalar(v.given([0.1], torch.float16), 0.1)


def casts(a, v):
    every = (torch.bool, *INTEGERS, *FLOATS)
    for source in (torch.bool, torch.uint8, torch.int8, torch.int64, *FLOATS):
        x = v(5, dtype=source, low=0 if source == torch.uint8 else -100, high=127)
        yield [a._to_copy(x, dtype=target) for target in every]
    large = v.given([2**32 - 1, 5], torch.uint32)
    yield a.to.dtype(large, torch.int64), a.to.dtype(large, torch.float64)


SUITES = [
    functions,
    special_values,
    activations,
    arithmetic,
    integers,
    single_integers,
    logic,
    promotion,
    casts,
]


@pytest.mark.parametrize("mode", ["dynamic", "constant"])
@pytest.mark.parametrize("suite", SUITES)
def test_matches_pytorch(suite, mode):
    check(suite, mode)
