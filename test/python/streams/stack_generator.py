"""Random stacks of layers on [batch, channels, time], of each kind that streams."""

import random

import torch
import torch.nn.functional as F
from export_checks import Wrap
from torch import nn

WIDTH = 3


def convolution(rng):
    taps, stride, dilation = rng.randint(1, 5), rng.choice((1, 1, 2, 3)), rng.randint(1, 4)
    padding = rng.randint(0, (taps - 1) * dilation)
    mode = rng.choice(("zeros", "zeros", "reflect", "replicate"))
    groups = rng.choice((1, WIDTH))
    return nn.Conv1d(WIDTH, WIDTH, taps, stride, padding, dilation, groups, padding_mode=mode)


def pool(rng):
    taps = rng.randint(2, 5)
    sizes, rounds_up = (taps, rng.randint(1, 3), rng.randint(0, taps // 2)), rng.random() < 0.5
    if rng.random() < 0.5:
        return nn.MaxPool1d(*sizes, dilation=1, ceil_mode=rounds_up)
    return nn.AvgPool1d(*sizes, rounds_up, count_include_pad=rng.random() < 0.5)


def unfold(rng):
    size, step = rng.randint(1, 5), rng.randint(1, 3)
    return Wrap(lambda m, x: m.mix(x.unfold(2, size, step))[..., 0], mix=nn.Linear(size, 1))


def transposed_convolution(rng):
    taps, stride = rng.randint(1, 6), rng.randint(1, 3)
    padding, extra = rng.randint(0, (taps - 1) // 2), rng.randrange(min(stride, taps))
    return nn.ConvTranspose1d(WIDTH, WIDTH, taps, stride, padding, extra)


def upsampling(rng):
    times, mode = rng.randint(2, 3), rng.choice(("nearest", "linear", "repeat"))
    if mode == "repeat":
        return Wrap(lambda _, x: x.repeat_interleave(times, 2))
    return nn.Upsample(scale_factor=times, mode=mode)


def spectral_mask(rng):
    size, hop, centred = rng.choice((4, 6, 8)), rng.randint(1, 3), rng.random() < 0.7
    keeps_length = centred and rng.random() < 0.5

    def forward(m, x):
        how = {"n_fft": size, "hop_length": hop, "window": m.window, "center": centred}
        spectrum = torch.stft(x.flatten(0, 1), **how, return_complex=True)
        masked = spectrum * m.mask(spectrum.abs().mT).sigmoid().mT
        wave = torch.istft(masked, **how, length=x.size(2) if keeps_length else None)
        return wave.unflatten(0, x.shape[:2])

    bins = size // 2 + 1
    return Wrap(forward, window=nn.Parameter(torch.rand(size) + 0.5), mask=nn.Linear(bins, bins))


def cut(rng):
    part = slice(rng.randint(0, 3), rng.choice((None, -1, -3)), rng.choice((1, 1, 2)))
    return Wrap(lambda _, x: x[..., part])


def shift(rng):
    steps = rng.choice((-3, -1, 1, 2, 40))
    if steps < 0:
        return Wrap(lambda _, x: x + F.pad(x, (0, -steps))[..., -steps:])

    def forward(_, x):
        earlier = torch.zeros_like(x)
        earlier[..., steps:] = x[..., :-steps]
        return x - earlier

    return Wrap(forward)


def pad(rng):
    amounts = rng.randint(0, 4), rng.randint(0, 4)
    mode = rng.choice(("constant", "reflect", "replicate"))
    return Wrap(lambda _, x: F.pad(x, amounts, mode, 0.5 if mode == "constant" else None))


def join(rng):
    leads = rng.random() < 0.5

    def forward(m, x):
        learned = m.learned.expand(len(x), -1, -1)
        return torch.cat([learned, x, x[..., -1:]] if leads else [x[..., :1], x, learned], 2)

    return Wrap(forward, learned=nn.Parameter(torch.randn(WIDTH, rng.randint(1, 3))))


def running_mean(_):
    return Wrap(lambda _, x: x - 0.5 * x.cumsum(2) / torch.arange(1, x.size(2) + 1).to(x.dtype))


def recurrent_layer(rng):
    layer = rng.choice((nn.RNN, nn.GRU, nn.LSTM))(WIDTH, WIDTH, rng.randint(1, 2))
    return Wrap(lambda m, x: x + m.layer(x.permute(2, 0, 1))[0].permute(1, 2, 0), layer=layer)


def loop(rng):
    first = rng.randint(0, 1)

    def forward(m, x):
        state, states = x.new_zeros(len(x), WIDTH), []
        for t in range(first, x.size(2)):
            state = m.cell(x[..., t] - 0.5 * x[..., t - first], state)
            states.append(state + x[..., t])
        return torch.stack(states, 2)

    return Wrap(forward, cell=nn.GRUCell(WIDTH, WIDTH))


def time_in_the_batch(rng):
    order = rng.choice(((0, 2, 1), (2, 0, 1)))

    def forward(m, x):
        y = x.permute(order)
        across = m.layer(y.reshape(-1, WIDTH, 1))[0].sum(2)
        return (y + across.view(y.shape)).permute([order.index(axis) for axis in range(3)])

    return Wrap(forward, layer=nn.GRU(1, 2, batch_first=True, bidirectional=True))


def regrouping(rng):
    size = rng.randint(2, 3)

    def stack(m, x):
        return m.mix(F.pad(x, (0, -x.size(2) % size)).unflatten(2, (-1, size)))[..., 0]

    if rng.random() < 0.5:
        return Wrap(stack, mix=nn.Linear(size, 1))
    return Wrap(lambda m, x: m.mix(x[..., None]).flatten(2), mix=nn.Linear(1, size))


def branches(rng):
    stride, taps = rng.randint(1, 3), rng.randint(3, 5)
    detour = nn.Sequential(
        nn.Conv1d(WIDTH, WIDTH, taps, stride, rng.randint(0, 2)),
        nn.ConvTranspose1d(WIDTH, WIDTH, taps, stride, rng.randint(0, 1)),
    )

    def forward(m, x):
        y = m.detour(x)
        steps = min(x.size(2), y.size(2))
        return x[..., :steps] + y[..., :steps]

    return Wrap(forward, detour=detour)


KINDS = [
    *(convolution, pool, unfold, transposed_convolution, upsampling, spectral_mask, cut, shift),
    *(pad, join, running_mean, recurrent_layer, loop, time_in_the_batch, regrouping, branches),
]
DEPTH = 4


class Stack(nn.Module):
    """Successive seeds deal out `KINDS`, so that a few of them use each kind."""

    def __init__(self, seed):
        super().__init__()
        deck, hand = divmod(seed, len(KINDS) // DEPTH)
        kinds = random.Random(deck).sample(KINDS, len(KINDS))[hand * DEPTH :][:DEPTH]
        rng = random.Random(seed)
        self.kinds = [kind.__name__ for kind in kinds]
        self.layers = nn.ModuleList(kind(rng) for kind in kinds)
        self.tapped = rng.randrange(DEPTH - 1)
        self.eval()

    def forward(self, x):
        results = []
        for layer in self.layers:
            x = layer(x)
            results.append(x)
        return x, results[self.tapped], x.mean(2)
