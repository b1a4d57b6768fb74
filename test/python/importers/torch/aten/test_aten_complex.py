import math

import pytest
import torch
from operator_harness import check

pytestmark = pytest.mark.usefixtures("each_target")


def numbers(a, v, *shape, **options):
    return a.complex(v(*shape, **options), v(*shape, **options))


def arithmetic(a, v):
    z, w, x = numbers(a, v, "T", 3), numbers(a, v, 3), v("T", 1)
    for name in ("add", "sub", "mul", "div", "eq", "ne"):
        binary = getattr(a, name)
        yield binary.Tensor(z, w), binary.Tensor(x, z), binary.Scalar(x, 0.5 - 2j)
    yield a.add.Tensor(z, w, alpha=2j), a.rsub.Scalar(z, 1), a.addcmul(z, w, z, value=0.5)
    yield a.where.self(a.gt.Scalar(x, 0), z, x), a.lerp.Scalar(z, w, 0.25)
    yield a.polar(a.abs(x), x), a.view_as_real(z), a.view_as_complex(v("T", 2))
    yield a.real(z), a.imag(z), a.conj(z), a.mH(z), a.isreal(z), a.angle(x)
    yield a.mul.Tensor(a.sum(z), z), a.full([2], 1j), a.zeros_like(z)


def functions(a, v):
    z = numbers(a, v, "T", "B", low=-2, high=2)
    names = "abs angle sgn neg reciprocal square exp exp2 expm1 log log2 log10 log1p sqrt rsqrt"
    for name in (*names.split(), "sin", "cos", "tan", "sinh", "cosh", "tanh", "sigmoid"):
        yield getattr(a, name)(z)
    for exponent in (0, 2, 3, 0.5, -1, 1.5, 1j):
        yield a.pow.Tensor_Scalar(z, exponent)
    yield a.pow.Tensor_Tensor(z, a.arange(v.B)), a.pow.Scalar(2, z)


def special_values(a, v):
    parts = v.given([0.0, -0.0, 1.0, -4.0, 3e30, -2e-30, math.inf, math.nan])
    z = a.complex(a.unsqueeze(parts, 1), parts)
    yield a.isnan(z), a.isinf(z), a.isfinite(z), a.angle(z), a.log(a.abs(z))
    yield a.nan_to_num(z, 1.0, 2.0, 3.0), a._to_copy(z, dtype=torch.bool)
    finite = a.slice.Tensor(a.slice.Tensor(z, 0, 0, 6), 1, 0, 6)
    yield a.sqrt(finite), a.sgn(finite), a.view_as_real(a.div.Tensor(finite, finite))
    yield a.pow.Tensor_Tensor(a.zeros_like(z), a.full([], 2.5)), a.tanh(a.full([1], 90 + 1j))


def promotion(a, v):
    single, double = numbers(a, v, 2), numbers(a, v, 2, dtype=torch.float64)
    counts, wide = v(2, dtype=torch.int32), v(2, dtype=torch.float64)
    for other in (double, counts, wide, a.sum(double), a.sum(wide)):
        yield a.mul.Tensor(single, other), a.add.Tensor(other, a.sum(single))
    yield a.mul.Scalar(counts, 1j), a.mul.Scalar(wide, 1j), a.mul.Tensor(counts, a.sum(double))
    yield a._to_copy(double, dtype=torch.complex64), a._to_copy(counts, dtype=torch.complex128)


def moves(a, v):
    z, at = numbers(a, v, "T", "B", 4), v(5, dtype=torch.int64, low=0, high=4)
    yield a.permute(z, [2, 0, 1]), a.flip(z, [0, 2]), a.roll(z, [1], [0]), a.repeat(z, [1, 2, 1])
    yield a.cat([z, a.real(z)], 2), a.stack([z, z], 1), a.reshape(z, [-1, 2]), a.unfold(z, 0, 3, 2)
    yield a.pad(z, [1, 2], "constant", 0.5), a.pad(z, [2, 1], "reflect"), a.tril(z)
    yield a.index_select(z, 2, at), a.index_add(z, 2, at, numbers(a, v, "T", "B", 5))
    yield a.slice_scatter(z, a.conj(a.slice.Tensor(z, 2, 0, 2)), 2, 1, 3)
    yield a.select.int(a.select.int(a.select.int(z, 0, 1), 0, 0), 0, 3)
    yield a.masked_select(z, a.gt.Scalar(a.real(z), 0))


def sums(a, v):
    z, w = numbers(a, v, "T", "B", 4, low=-1, high=1), numbers(a, v, 5, 4)
    yield a.sum.dim_IntList(z, [0]), a.mean(z), a.cumsum(z, 0), a.diff(z)
    yield a.cumprod(z, 0), a.prod.dim_int(z, 2), a.prod(w), a.var.correction(z, [0]), a.std(z)
    yield a.logcumsumexp(z, 0), a.logaddexp(z, a.conj(z))
    yield a.var_mean(z, False), a.std_mean.correction(z, [2])
    yield a.linalg_vector_norm(z, 2, [2]), a.linalg_norm(w)
    yield a.linear(z, w, numbers(a, v, 5)), a.matmul(w, a.mH(w))
    yield a.matmul(a._to_copy(v("T", 5), dtype=torch.complex64), w)
    yield a.einsum("tbi,oi->bot", [z, w]), a.vdot(a.flatten.using_ints(w), a.flatten.using_ints(w))
    signal, filters = a.permute(z, [1, 2, 0]), numbers(a, v, 4, 4, 3)
    yield a.conv1d(signal, filters, numbers(a, v, 4), [1], [1]), a.conv_transpose1d(signal, filters)


@pytest.mark.parametrize("mode", ["dynamic", "constant"])
@pytest.mark.parametrize("suite", [arithmetic, functions, special_values, promotion, moves, sums])
def test_matches_pytorch(suite, mode):
    check(suite, mode)
