"""Long reductions against float64, with a bound that does not grow with their length."""

import math

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import rnnexport

SILENCE = math.log(1e-10)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def compiled(function, x, **options):
    axes = ({0: "T"},)
    return rnnexport.compile(Function(function), (x,), dynamic_shapes=axes, verify=False, **options)


def errors_over(limit, got, exact):
    """The errors that exceed `limit`, relative to the largest element of each result."""
    errors = {k: float((got[k] - exact[k]).abs().max() / exact[k].abs().max()) for k in exact}
    return {name: error for name, error in errors.items() if not error <= limit}


def frames(count, width=6):
    """Half are equal, so the errors of a plain sum all have one sign."""
    torch.manual_seed(0)
    x = torch.randn(count, width) * 2 - 10
    return x.masked_fill(torch.rand(count, 1) < 0.5, SILENCE)


def sums(x):
    rows = x.T
    return {
        "all": x.sum(),
        "outer": x.mean(0),
        "inner": rows.mean(1),
        "middle": x.reshape(-1, 2, 3).transpose(0, 1).sum(1),
        "two axes": x.reshape(-1, 2, 3).sum((0, 2)),
        "variance": x.var(0),
        "norm": rows.norm(dim=1),
        "dot": rows[0] @ rows[1],
        "running line": x[:, 0].cumsum(0),
        "running rows": x.cumsum(0),
    }


def layers(x):
    channels = x.T[None]
    return {
        "softmax": (x / 8).softmax(0),
        "log_softmax": (channels / 8).log_softmax(2),
        "logsumexp": (x / 8).logsumexp(0),
        "group_norm": functional.group_norm(channels, 2),
        "adaptive pool": functional.adaptive_avg_pool1d(channels, 3),
        "matmul": x.T @ x,
    }


def test_sums_at_any_length(each_target):
    model = compiled(sums, frames(9))
    longest = 300_001 if each_target == "cpu" else 6001
    for count in (2, 31, 32, 33, 1025, longest):
        x = frames(count)
        assert errors_over(6e-7, model(x), sums(x.double())) == {}, count


def test_layers_over_a_long_axis():
    x = frames(300_001)
    assert errors_over(2e-6, compiled(layers, x[:9])(x), layers(x.double())) == {}


def test_counting_past_the_last_whole_float():
    count = 2**24 + 2**20
    model = compiled(lambda x: (x.sum(0), x.cumsum(0)[-1]), torch.ones(9, 1))
    assert [each.item() for each in model(torch.ones(count, 1))] == [count, count]


def test_infinities_survive_in_any_block(each_target):
    x = torch.ones(3000, 5)
    x[0, 0] = x[70, 2] = math.inf
    x[1500, 1] = x[2999, 2] = -math.inf
    x[99, 3], x[:, 4] = math.nan, 3e38
    got = compiled(lambda x: x.sum(0), x[:9])(x)
    torch.testing.assert_close(got, x.sum(0), equal_nan=True)


def test_float64_and_halves():
    def function(x):
        return x.sum(0), x.sum(), (x / 1000).half().sum(0), x.bfloat16().cumsum(0)[-1]

    x = frames(200_000).double() / 3
    columns, total, *halves = compiled(function, x[:9])(x)
    exact = [math.fsum(column) for column in x.T.tolist()]
    np.testing.assert_allclose([*columns, total], [*exact, math.fsum(exact)], rtol=1e-15)
    for got, narrow in zip(halves, ((x / 1000).half(), x.bfloat16()), strict=True):
        torch.testing.assert_close(got, narrow.double().sum(0).to(narrow.dtype))


def test_spread_ignores_the_mean_and_the_scale(each_target):
    def function(x):
        return x.std(1), functional.layer_norm(x[:1], (80,))

    torch.manual_seed(0)
    noise = torch.randn(80)
    x = torch.stack([torch.full((80,), SILENCE), noise + 1e6, noise * 1e25, noise * 1e-25])
    spread, normal = compiled(function, x)(x)
    torch.testing.assert_close(spread, x.double().std(1).float(), rtol=3e-7, atol=0)
    assert not normal.any()


def test_deep_weights_and_long_windows():
    x = frames(7, 100_000)
    weights = torch.rand(20, 100_000)

    def function(x):
        return {"linear": x @ weights.to(x).T, "pool": functional.avg_pool1d(x, 50_000, 25_000)}

    one, three = (compiled(function, x, threads=count) for count in (1, 3))
    assert errors_over(6e-7, one(x), function(x.double())) == {}
    assert torch.equal(one(x)["linear"], three(x)["linear"])
    assert torch.equal(one(x)["linear"][:1], three(x[:1])["linear"])


def test_deep_product_in_gpu_tiles(cuda):
    def function(x):
        return {"product": x[:, :32].T @ x}

    x = frames(600, 1024)
    got = compiled(function, x[:9], target="cuda")(x)
    assert errors_over(1e-6, got, function(x.double())) == {}


def test_onnx():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 18]>
        g (float[T, 6] x) => (float[1, 6] mean, float[T, 6] running)
        <int64[1] axes = {0}, int64 axis = {0}>
        { mean = ReduceMean(x, axes)  running = CumSum<reverse = 1>(x, axis) }"""
    )
    x = frames(300_000).numpy()
    mean, running = rnnexport.compile(model)(x)
    np.testing.assert_allclose(mean[0], x.mean(0, float), rtol=3e-7)
    np.testing.assert_allclose(running, x[::-1].cumsum(0, float)[::-1], rtol=1e-7)


def scans(x: torch.Tensor):
    h = x[:1].sum(0)
    for t in range(x.shape[0]):
        h = torch.tanh(h + x[t]).cumsum(0) / 4
    return x.cumsum(0), x.cumprod(1), x.cumsum(2), (x > 0).cumsum(1), h, x + 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_scripted_scans_along_each_axis(each_target):
    torch.manual_seed(0)
    axes = ({0: "A", 1: "B", 2: "C"},)
    example = (torch.randn(3, 4, 5),)
    model = rnnexport.compile(torch.jit.script(scans), example, dynamic_shapes=axes, threads=3)
    for shape in ((1, 1, 1), (0, 2, 3), (2, 0, 3), (2, 3, 0), (5, 7, 37), (9, 40, 64)):
        x = torch.randn(shape)
        torch.testing.assert_close(model(x), scans(x), atol=1e-4, rtol=1e-5)
