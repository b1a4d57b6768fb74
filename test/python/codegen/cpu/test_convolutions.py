"""Random graphs of convolutions, which take every path through layouts, bands and kernels.

RNNEXPORT_SEEDS=0:500 tries other seeds.
"""

import math
import os
import random

import pytest
import torch
from torch import nn
from torch.nn import functional

import rnnexport

SEEDS = range(*map(int, os.environ.get("RNNEXPORT_SEEDS", "0:12").split(":")))
WIDTHS = [1, 2, 3, 4, 6, 8, 12, 16, 20, 32, 48]


class Apply(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def convolution(rng, rank, channels):
    groups = rng.choice([1, 1, 1, channels, math.gcd(channels, 2), math.gcd(channels, 4)])
    filters = groups * (rng.choice([1, 1, 2]) if groups == channels > 1 else rng.choice(WIDTHS))
    size, stride, dilation = (
        [rng.choice(choices) for _ in range(rank)]
        for choices in ([1, 2, 3, 3, 5], [1, 1, 1, 2, 3], [1, 1, 1, 2])
    )
    options = {"stride": stride, "dilation": dilation, "groups": groups}
    if rng.random() < 0.25:
        options["output_padding"] = [rng.randrange(each) for each in stride]
        kind = getattr(nn, f"ConvTranspose{rank}d")
    else:
        options["padding_mode"] = rng.choice(["zeros", "zeros", "reflect", "replicate", "circular"])
        kind = getattr(nn, f"Conv{rank}d")
    padding = [rng.randrange(each) for each in size]
    return kind(channels, filters, size, padding=padding, **options)


def neighbour(rng, rank, channels):
    same = getattr(nn, f"Conv{rank}d")(channels, channels, 3, padding=1)
    window = [rng.choice([1, 2, 3]) for _ in range(rank)]
    pool = getattr(nn, f"{rng.choice(['Max', 'Avg'])}Pool{rank}d")
    return rng.choice([
        nn.ELU(),
        nn.LeakyReLU(0.1),
        nn.PReLU(channels),
        pool(window),
        nn.Sequential(nn.ReLU(), pool(window, stride=rng.choice([1, 2, 4]))),
        nn.GroupNorm(math.gcd(channels, 4), channels),
        nn.Upsample(scale_factor=2),
        nn.Softmax(1),
        Apply(lambda x, layer: x + layer(x.tanh()), same),
        Apply(lambda x, layer: torch.cat([layer(x).sin(), x], 1), same),
        Apply(lambda x, layer: torch.cat([x[..., :2], layer(x)], -1), same),
        Apply(lambda x, layer: functional.glu(torch.cat([x, layer(x)], 1), 1), same),
        Apply(lambda x, layer: layer(x.movedim(1, -1)).movedim(-1, 1), nn.Linear(channels, 16)),
        Apply(lambda x: x * x.mean(-1, keepdim=True).sigmoid()),
        Apply(lambda x: x.flip(-1)[..., 1:] + torch.arange(x.shape[-1] - 1).cos()),
        Apply(lambda x: x.unflatten(1, (math.gcd(channels, 2), -1)).transpose(1, 2).flatten(1, 2)),
        Apply(lambda x: x.transpose(2, -1)),
    ])  # fmt: skip


def random_case(seed):
    """A model, and inputs that it takes: the example, a small one and one of many bands."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rank, channels = rng.choice([1, 1, 2, 2, 2, 3]), rng.choice(WIDTHS)
    inner = [rng.choice([5, 8, 17]) for _ in range(rank - 1)]
    long = 3001 // math.prod(inner) + 20
    sizes = [(2, 61), (1, 23), (rng.choice([1, 3]), long)]
    axis = rng.randrange(rank)
    inputs = [torch.randn(b, channels, *inner[:axis], t, *inner[axis:]) for b, t in sizes]
    layers, values = [], inputs
    while len(layers) < 6:
        make = convolution if len(layers) % 2 == seed % 2 else neighbour
        layer = make(rng, rank, values[0].shape[1]).eval().requires_grad_(False)
        try:
            results = [layer(each) for each in values]
        except (RuntimeError, ValueError):
            continue
        if all(min(each.shape[2:]) > 1 and each.numel() < 1e6 for each in results):
            layers.append(layer)
            values = results
    return nn.Sequential(*layers).eval(), inputs, {0: "B", 2 + axis: "T"}


def assert_close(got, want):
    peak = float(want.abs().max())
    torch.testing.assert_close(got, want, atol=2e-5 * peak, rtol=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_matches_pytorch_on_any_threads(seed, tmp_path):
    model, inputs, axes = random_case(seed)
    if seed % 3 == 0:
        inputs, axes = inputs[-1:], {}
    target = "x86-64-v2" if seed % 5 == 4 and os.uname().machine == "x86_64" else "cpu"
    compiled = rnnexport.compile(
        model, inputs[:1], dynamic_shapes=(axes,), target=target, verify=False
    )
    compiled.save(tmp_path / "model.so")
    alone = rnnexport.load(tmp_path / "model.so", threads=1)
    for x in inputs:
        assert_close(compiled(x), model(x))
        assert torch.equal(compiled(x), alone(x))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (lambda: nn.Conv1d(1, 20, 4099, 7), (2, 1, 4500)),
        (lambda: nn.Conv1d(300, 20, 9, dilation=2), (2, 300, 40)),
        (lambda: nn.Conv1d(3, 20, 700, dilation=2), (1, 3, 1500)),
        (lambda: nn.Conv2d(5, 40, (3, 2)).double(), (3, 5, 140, 4)),
    ],
    ids=["one long run", "many runs", "too many runs", "float64"],
)
def test_deep_windows_are_summed_whole(layer, shape):
    torch.manual_seed(0)
    model = layer().requires_grad_(False)
    x = torch.randn(shape, dtype=model.weight.dtype)
    compiled = rnnexport.compile(model, (x,), verify=False)
    assert_close(compiled(x), model(x))
    assert torch.equal(compiled(x[:1]), compiled(x)[:1])


def test_cropped_transposed_convolutions():
    chance = random.Random(0)
    torch.manual_seed(0)
    x, layers, crops = torch.randn(2, 4, 6, 9), [], []
    for _ in range(12):
        size, stride, dilation = ([chance.randint(1, n) for _ in "hw"] for n in (5, 3, 2))
        groups = chance.choice([1, 2])
        layers.append(nn.ConvTranspose2d(4, 6, size, stride, dilation=dilation, groups=groups))
        ends = (sorted(chance.sample(range(n + 1), 2)) for n in layers[-1](x).shape[1:])
        crops.append((slice(None), *(slice(*each) for each in ends)))

    class Cropped(nn.ModuleList):
        def forward(self, x):
            return [layer(x)[crop] for layer, crop in zip(self, crops, strict=True)]

    model = Cropped(layers).requires_grad_(False)
    compiled = rnnexport.compile(model, (x,), dynamic_shapes=({},), verify=False)
    for got, want in zip(compiled(x), model(x), strict=True):
        assert_close(got, want)


def test_a_transposed_convolution_whose_padding_leaves_little():
    torch.manual_seed(0)
    model = nn.ConvTranspose2d(3, 5, (7, 4), (3, 1), (3, 1), (1, 0)).requires_grad_(False)
    compiled = rnnexport.compile(
        model, (torch.randn(2, 3, 5, 6),), dynamic_shapes=({0: "B", 2: "H", 3: "W"},), verify=False
    )
    for shape in ((1, 3, 1, 1), (2, 3, 2, 37), (1, 3, 19, 9)):
        x = torch.randn(shape)
        assert_close(compiled(x), model(x))


def test_both_directions_of_a_tiny_layer():
    torch.manual_seed(0)
    model, x = nn.GRU(4, 4, 2, bidirectional=True).requires_grad_(False), torch.randn(17, 1, 4)
    compiled = rnnexport.compile(model, (x,), dynamic_shapes=({},), verify=False)
    torch.testing.assert_close(compiled(x), model(x), atol=2e-6, rtol=0)


def test_attention_does_not_depend_on_the_threads(tmp_path):
    def attend(x):
        return (x @ x.flip(0).transpose(-1, -2) / 8).softmax(-1) @ x.cos()

    torch.manual_seed(0)
    compiled = rnnexport.compile(attend, (torch.randn(2, 9, 24),), verify=False)
    compiled.save(tmp_path / "model.so")
    alone = rnnexport.load(tmp_path / "model.so", threads=1)
    for x in (torch.randn(1, 301, 24), torch.randn(3, 7, 24), torch.randn(2, 0, 24)):
        torch.testing.assert_close(compiled(x), attend(x), atol=1e-5, rtol=1e-5)
        assert torch.equal(compiled(x), alone(x))


@pytest.mark.parametrize("name", ["sin", "cos", "expm1"])
def test_a_function_is_accurate_near_its_zeros_and_far_out(name):
    torch.manual_seed(0)
    zeros = torch.arange(-50_000, 50_000, dtype=torch.float64) * (math.pi / 2)
    x = torch.cat([zeros.float(), torch.randn(50_001) * torch.logspace(-30, 12, 50_001)])
    compiled = rnnexport.compile(lambda x: getattr(x, name)(), (x[:5],), verify=False)
    torch.testing.assert_close(compiled(x), getattr(x.double(), name)().float(), atol=0, rtol=5e-7)
