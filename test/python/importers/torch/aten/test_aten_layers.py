import math

import pytest
import torch
from operator_harness import check

pytestmark = pytest.mark.usefixtures("each_target")


def reductions(a, v):
    x = v("T", "B", 5)
    yield (
        a.sum(x),
        a.sum.dim_IntList(x, [0, -1], True),
        a.sum.dim_IntList(x, [], dtype=torch.double),
    )
    yield (
        a.mean(x),
        a.mean.dim(x, [1]),
        a.prod.dim_int(x, 2),
        a.amax(x, [0, 1]),
        a.amin(x, [2], True),
    )
    yield a.max(x), *a.max.dim(x, 0), *a.min.dim(x, -1, True), a.argmax(x), a.argmin(x, None, True)
    yield a.var.correction(x, [0], correction=0), a.std.dim(x, [0, 2], True, True), a.var(x, False)
    yield a.var_mean.correction(x, [2], correction=1.5)
    for order in (0, 1, 2, 3, -1.5, math.inf, -math.inf):
        yield a.linalg_vector_norm(x, order, [0])
    yield a.norm.Scalar(x), a.linalg_norm(x, None, [1, 2]), a.logsumexp(x, [0], True)
    yield a.cumsum(x, 0), a.cumprod(x, 2), a.diff(x, 2, 0), a.cosine_similarity(x, v(5), 2)
    yield a.logcumsumexp(a.mul.Scalar(x, 40), 0), a.logcumsumexp(x, 2), a.cummin(a.round(x), 0)
    yield a.softmax.int(x, 0), a._log_softmax(x, -1, False)
    yield a.sort(x, 0, True)
    yield a.topk(x, 3, 0, False)
    scalar = v()
    yield a.sum.dim_IntList(scalar, [0]), a.argmax(scalar, 0), a.cumsum(scalar, 0)
    yield a.sum.dim_IntList(v("T", 0), [1]), a.mean.dim(v("T", 0), [1])


def reductions_by_type(a, v):
    for dtype in (torch.bool, torch.uint8, torch.int32, torch.float16, torch.bfloat16):
        x = v(
            "T",
            3,
            dtype=dtype,
            low=0 if dtype == torch.uint8 else -3,
            high=200 if dtype == torch.uint8 else 3,
        )
        yield a.sum.dim_IntList(x, [0]), a.amax(x, [0]), a.any.dim(x, 1), a.all(x), a.cumsum(x, 0)
        yield *a.min.dim(x, 0), *a.sort.stable(x, stable=True, dim=0), a.count_nonzero(x)
        yield a.cummax(x, 0), a.cummin(x, 1)
        if dtype.is_floating_point:
            yield a.mean(x), a.softmax.int(x, 0), a.var.dim(x, [0]), a.layer_norm(x, [3])
    odd = v.given([[1.0, math.nan, 2.0], [-math.inf, -math.inf, -math.inf], [2.0, 2.0, math.inf]])
    yield a.logcumsumexp(odd, 0), a.logcumsumexp(odd, 1), a.cummax(odd, 1), a.cummin(odd, 0)
    yield *a.max.dim(odd, 1), a.argmin(odd, 1), a.logsumexp(odd, [1]), a.argsort(odd, 1)


def products(a, v):
    x, w, bias = v("T", "B", 5), v(4, 5), v(4)
    yield a.linear(x, w, bias), a.linear(v(5), w), a.matmul(x, v(5)), a.matmul(v(5), v("B", 5, 2))
    yield a.matmul(v("T", 1, 2, 3), v("B", 3, 2)), a.matmul(x, v(1, 1, 5, 2)), a.dot(v("T"), v("T"))
    rows, square = v("B", "T"), v("T", 4)
    yield a.addmm(bias, rows, square), a.addmm(v("B", 1), rows, square, beta=0.5, alpha=2)
    yield a.bmm(x, v("T", 5, 2)), a.baddbmm(v(2), x, v("T", 5, 2), beta=2), a.outer(v("T"), bias)
    yield a.einsum("tbi,oi->bot", [x, w]), a.einsum("...i,...i", [x, x])
    yield (
        a.einsum("tbi,ubi,u->t", [x, x, v("T")]),
        a.bilinear(x, x, v(4, 5, 5, low=-1, high=1), bias),
    )
    for dtype in (torch.float64, torch.bfloat16, torch.int64):
        yield a.mm(v("T", 3, dtype=dtype), v(3, 2, dtype=dtype))
    q = v("B", 2, "T", 4)
    yield a.scaled_dot_product_attention(q, q, q, is_causal=True)
    yield a.scaled_dot_product_attention(q, q, q, v("T", 1, dtype=torch.bool), scale=0.3)


def convolutions(a, v):
    x, image, bias = v("B", 4, "T"), v("B", 2, 6, "T"), v(6)
    yield a.conv1d(x, v(6, 4, 3), bias), a.conv1d(x, v(6, 2, 3), None, [2], [3], [2], 2)
    yield (
        a.conv1d(v(4, "T"), v(4, 1, 2), None, groups=4),
        a.conv1d.padding(x, v(6, 4, 3), bias, [1], "same", [2]),
    )
    yield (
        a.conv2d(image, v(6, 2, 2, 3), bias, [2, 1], [0, 1]),
        a.conv2d(image, v(6, 1, 3, 2), bias, [1, 3], [2], [2, 1], 2),
    )
    yield a.conv_transpose1d(x, v(4, 3, 3), bias, [3], [1], [2], 2, [2])
    yield a.convolution(image, v(2, 6, 2, 3), bias, [2, 2], [1, 1], [1, 1], True, [0, 1], 1)
    yield a.conv3d(v("B", 1, 3, 3, "T"), v(6, 1, 2, 2, 2), bias)


def pools(a, v):
    x, image = v("B", 2, "T"), v("B", 2, 5, "T")
    for ceil in (False, True):
        yield (
            a.max_pool1d(x, [3], [2], [1], [2], ceil),
            a.max_pool2d(image, [2], [], [0], [1], ceil),
        )
        yield a.max_pool2d_with_indices(image, [2, 3], [2, 2], [1, 1], [1, 2], ceil)
        yield (
            a.avg_pool1d(x, [3], [2], [1], ceil, False),
            a.avg_pool2d(image, [2, 4], [], [1], ceil),
        )
    yield a.avg_pool2d(image, [2], [1], divisor_override=3), a.max_pool1d(v(2, "T"), [2])
    yield a.adaptive_avg_pool1d(x, [5]), a.adaptive_avg_pool2d(image, [1, 9])
    yield a.adaptive_max_pool2d(image, [2, 3])
    yield a.upsample_nearest1d.vec(x, None, [2.5]), a.upsample_nearest2d.vec(image, [3, 9], None)
    yield (
        a._upsample_nearest_exact1d.vec(x, [5], None),
        a.upsample_linear1d.vec(x, None, False, [1.7]),
    )
    yield a.upsample_bilinear2d.vec(image, [8, v.B], True, None)


def norms(a, v):
    x, scale, shift, mean, variance = v("B", 6, "T"), v(6), v(6), v(6), v(6, low=0.5)
    yield a.batch_norm(x, scale, shift, mean, variance, False, 0.1, 1e-3, False)
    yield a.batch_norm(x, None, None, None, None, True, 0.1, 1e-3, False)
    yield a._native_batch_norm_legit_no_training(x, None, shift, mean, variance, 0.1, 1e-5)
    yield a._native_batch_norm_legit.no_stats(x, scale, None, True, 0.1, 1e-5)
    yield a.instance_norm(x, scale, shift, None, None, True, 0.1, 1e-5, False)
    yield a.group_norm(x, 2, scale, shift), a.layer_norm(x, [6, v.T])
    yield a.native_group_norm(x, None, shift, v.B, 6, v.T, 3, 1e-5)
    y = v("T", "B", 6)
    yield a.native_layer_norm(y, [6], scale, shift, 1e-2)
    yield a.rms_norm(y, [6], scale), a._weight_norm(v(3, 2, 4), v(3, 1, 1))


def recurrences(a, v):
    def weights(rows, width, hidden, *, bias=True):
        shapes = [(rows, width), (rows, hidden), *[(rows,)] * (2 * bias)]
        return [v(*shape, low=-0.6, high=0.6) for shape in shapes]

    x, step = v("T", "B", 3), v("B", 3)
    projected = [w for _ in range(2) for w in (*weights(16, 3, 2), v(2, 4, low=-1, high=1))]
    yield a.lstm.input(x, [v(2, "B", 2), v(2, "B", 4)], projected, True, 1, 0.5, True, True, False)
    deep = weights(12, 3, 4, bias=False) + weights(12, 4, 4, bias=False)
    yield a.gru.input(v("B", "T", 3), v(2, "B", 4), deep, False, 2, 0.5, False, False, True)
    yield a.rnn_relu.input(x, v(1, "B", 4), weights(4, 3, 4), True, 1, 0.0, False, False, False)
    h = v("B", 4)
    yield a.lstm_cell(step, [h, v("B", 4)], *weights(16, 3, 4))
    yield (
        a.gru_cell(step, h, *weights(12, 3, 4)),
        a.rnn_tanh_cell(step, h, *weights(4, 3, 4, bias=False)),
    )


def composites(a, v):
    x, y, unit = v("T", "B"), v("B"), v("T", low=0, high=1)
    holed = a.masked_fill.Scalar(x, a.gt.Scalar(x, 1), math.nan)
    yield a.fmax(holed, y), a.fmin(y, holed), a.signbit(x), a.logit(unit, 0.2)
    yield a.xlogy.Tensor(a.relu(x), a.relu(y)), a.rrelu(x), a.aminmax(x, dim=0), a.aminmax(x)
    yield a.meshgrid([unit, y]), a.meshgrid.indexing([unit, y, v(2)], indexing="xy")
    yield (
        a.atleast_2d(y),
        a.atleast_1d(v()),
        a.tensordot(v("T", 2, "B"), v("B", 3, "T"), [0, 2], [2, 0]),
    )
    yield a.pixel_shuffle(v("B", 8, 2, "T"), 2), a.pixel_unshuffle(v("B", 1, 4, 6), 2)
    counts, edges = v("T", dtype=torch.int64, low=0, high=4), v.given([-1.0, 0.0, 0.0, 2.0])
    yield a.repeat_interleave.Tensor(counts), a.repeat_interleave.self_Tensor(x, counts, 0)
    yield a.bucketize.Tensor(a.round(x), edges), a.bucketize.Tensor(holed, edges, right=True)
    yield a.isin.Tensor_Tensor(counts, v.given([1, 3], torch.int64), invert=True)
    yield a.pad_sequence([x, v(9, "B")], True, 0.5), a.cdist(x, v(4, "B")), a.mse_loss(x, a.abs(x))
    yield a.im2col(v("B", 2, 4, "T"), [2, 3], [2, 1], [1, 0], [1, 2])
    yield a.col2im(v("B", 8, "T"), [1, 2 * v.T], [1, 4], [1, 1], [0, 1], [1, 2])
    yield a.upsample_nearest1d(v("B", 2, "T"), [2 * v.T], 2.0), a._safe_softmax(a.log(a.relu(x)), 1)
    yield a.native_batch_norm(x, None, None, y, a.abs(y), False, 0.1, 0.01)


SUITES = [
    composites,
    reductions,
    reductions_by_type,
    products,
    convolutions,
    pools,
    norms,
    recurrences,
]


@pytest.mark.parametrize("suite", SUITES)
def test_matches_pytorch(suite):
    check(suite)


@pytest.mark.parametrize("suite", [products, convolutions])
def test_matches_pytorch_with_static_sizes(suite):
    check(suite, "static")


def test_reductions_fold():
    check(reductions, "constant")
