"""Subnormal numbers are kept where they can be seen, and a recurrence fades past them."""

import math

import pytest
import torch
from torch import nn
from torch._higher_order_ops.scan import scan

import rnnexport

TINY = torch.finfo(torch.float32).tiny


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_like_eager(model, *arguments, **options):
    compiled = rnnexport.compile(model.eval(), arguments, verify=False, **options)
    with torch.no_grad():
        wanted = model(*arguments)
    for position, (got, want) in enumerate(zip(compiled(*arguments), wanted, strict=True)):
        message = f"result {position}: {{}}".format
        torch.testing.assert_close(got, want, rtol=2e-5, atol=0, equal_nan=True, msg=message)


class Epsilons(nn.Module):
    """Everything here follows a layer, after which a result alone would not keep them."""

    def __init__(self, dtype):
        super().__init__()
        self.layer = nn.Linear(40, 40, bias=False, dtype=dtype)
        self.layer.weight.data = torch.eye(40, dtype=dtype).flip(0)
        self.tiny = torch.finfo(dtype).tiny
        self.least = self.tiny * torch.finfo(dtype).eps
        self.register_buffer("floor", torch.arange(1, 41, dtype=dtype) * self.least)

    def forward(self, p, scores):
        p, scores = self.layer(p), self.layer(scores)
        return (
            (p + self.least).log(),
            (1 - p + self.least).log(),
            (p + self.floor).log(),
            p.clamp(min=self.least),
            p / (p + self.tiny),
            p / p,
            p * p.reciprocal(),
            (p * 1e-20 * 1e-20).log2(),
            (p + self.tiny).rsqrt(),
            p * self.tiny**-0.9,
            p.sign(),
            p.ceil(),
            p > 0,
            p.bool(),
            p < self.tiny / 2,
            p.double().log(),
            p.sum(1).log(),
            torch.atan2(p, p.flip(1)),
            (torch.relu(p - self.tiny / 2) + self.least).log(),
            scores.exp().log(),
            (scores.softmax(1) + self.least).log()[:, :-1],
            (scores.sigmoid() + self.least).log(),
        )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_tiny_numbers_after_a_layer(dtype, each_target):
    model = Epsilons(dtype)
    p = torch.rand(3, 40, dtype=dtype) * model.tiny
    p[0, :20], p[1] = torch.tensor([0, 1, 0.3, 0.7]).repeat(5), p[1] / 1000
    scores = math.log(model.tiny) + torch.linspace(-6, 3, 120, dtype=dtype).view(3, 40)
    scores[:, 0] = 0
    assert_like_eager(model, p, scores)


def test_threads_keep_them_in_a_product():
    class Model(nn.Linear):
        def forward(self, x):
            return [super().forward(x).log()]

    model = Model(256, 512, bias=False)
    model.weight.data.uniform_(0.5, 1)
    assert_like_eager(model, torch.rand(600, 256) * 1e-39, threads=2)


def test_a_cell_keeps_them_on_each_step():
    class Model(nn.GRUCell):
        def forward(self, x, p):
            def step(state, row):
                state = nn.GRUCell.forward(self, row[0], state)
                return state, (state.sigmoid() * row[1] + 1e-45).log()

            return [scan(step, x.new_zeros(x.shape[1], 64), (x, p))[1]]

    p = torch.rand(50, 16, 64).round() * 1e-39
    assert_like_eager(Model(4, 64), torch.randn(50, 16, 4), p, threads=2)


class Envelope(nn.Module):
    def forward(self, x, p):
        def step(state, row):
            level, other = state
            level, other = 0.75 * level + row[0], 0.75 * other + row[0]
            return (level, other), ((level + 1e-45).log(), (row[1] + 1e-45).log() + other)

        zeros = x.new_zeros(x.shape[1:])
        (level, other), outputs = scan(step, (zeros, zeros.clone()), (x, p))
        return level, other, *outputs


@pytest.mark.parametrize("shape", [(), (19,)], ids=["scalar", "vector"])
def test_a_filter_keeps_them_only_where_they_are_seen(shape):
    x, p = torch.zeros(400, *shape), torch.zeros(400, *shape)
    x[0], p[::2] = 1, 1e-40
    level, other, *outputs = rnnexport.compile(Envelope(), (x, p))(x, p)
    eager_level, eager_other, *eager_outputs = Envelope()(x, p)
    torch.testing.assert_close(outputs, eager_outputs, rtol=1e-5, atol=0)
    assert torch.equal(level, eager_level)
    assert (eager_other > 0).all()
    assert (other == 0).all()


class Fading(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(4, 48, bias=False, bidirectional=True)

    def forward(self, x):
        y = self.layer(x)[0]
        return y, (y.abs() + 1e-45).log(), (x[..., 0].abs() + 1e-45).log()


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_layer_fades_to_zero_beside_an_epsilon(kind):
    x = torch.randn(400, 8, 4) * 0.5 ** torch.arange(400.0).clamp(max=135)[:, None, None]
    model = Fading(kind)
    y, levels, input_levels = rnnexport.compile(model, (torch.randn(5, 8, 4),), threads=2)(x)
    assert ((y == 0) | (y.abs() >= TINY)).all()
    assert (y[300:] == 0).all()
    torch.testing.assert_close(levels, (y.abs() + 1e-45).log())
    torch.testing.assert_close((y, input_levels), model(x)[::2])


def test_a_stream_fades_to_zero_beside_an_epsilon():
    class Smoother(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("level", torch.ones(19))

        def forward(self, x):
            self.level = 0.75 * self.level + x
            return self.level, (self.level * self.level + x + 1e-45).log()

    eager, x = Smoother(), torch.zeros(19)
    compiled = rnnexport.compile(Smoother(), (x,))
    for _ in range(400):
        (level, got), (eager_level, want) = compiled(x), eager(x)
        torch.testing.assert_close(got, want)
    assert (eager_level > 0).all()
    assert (level == 0).all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)
def test_they_survive_being_moved(dtype):
    class Moves(nn.Module):
        def forward(self, x, order):
            return x[order], x.flip(0), x[3].expand(len(x)).clone()

    x = (torch.arange(1, 38) / 64 * torch.finfo(dtype).tiny).to(dtype)
    assert x.all()
    assert_like_eager(Moves(), x, torch.randperm(len(x)))
