"""Models for whole recordings, each beside the copy with caches that one would write by hand.

A copy shares its model's weights, takes exactly one frame, and keeps its state in buffers.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Cache(nn.Module):
    """The `steps` frames before the newest."""

    past: Tensor

    def __init__(self, steps: int, *frame: int) -> None:
        super().__init__()
        self.register_buffer("past", torch.zeros(steps, *frame))

    def forward(self, frame: Tensor) -> Tensor:
        window = torch.cat([self.past, frame])
        self.past = window[len(frame) :]
        return window


class Ring(nn.Module):
    """The taps of a dilated convolution, from a history that is never moved."""

    past: Tensor

    def __init__(self, dilation: int, width: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.register_buffer("past", torch.zeros(2 * dilation, width))

    def forward(self, frame: Tensor, step: int) -> Tensor:
        oldest, middle = step % len(self.past), (step + self.dilation) % len(self.past)
        taps = torch.cat([self.past[oldest], self.past[middle], frame])
        self.past[oldest] = frame
        return taps


class DilatedStack(nn.Module):
    """Gated causal convolutions, and an LSTM."""

    WIDTH = 32

    def __init__(self) -> None:
        super().__init__()
        width = self.WIDTH
        self.dilations = [2**k for k in range(8)]
        self.convs = nn.ModuleList(
            nn.Conv1d(width, 2 * width, 3, dilation=dilation) for dilation in self.dilations
        )
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        for dilation, conv in zip(self.dilations, self.convs, strict=True):
            x = x + F.glu(conv(F.pad(x, (2 * dilation, 0))), 1)
        y: Tensor = self.lstm(x.mT)[0].mT
        return y


class DilatedStackByHand(nn.Module):
    """Each convolution is one product, with taps from a ring."""

    step: Tensor
    h: Tensor
    c: Tensor

    def __init__(self, model: DilatedStack) -> None:
        super().__init__()
        self.rings = nn.ModuleList(Ring(dilation, model.WIDTH) for dilation in model.dilations)
        self.products = nn.ModuleList()
        for conv in model.convs:
            assert isinstance(conv, nn.Conv1d)
            product = nn.Linear(3 * model.WIDTH, 2 * model.WIDTH)
            product.weight = nn.Parameter(conv.weight.mT.flatten(1))
            product.load_state_dict({"bias": conv.bias}, strict=False)
            self.products.append(product)
        self.lstm = model.lstm
        self.register_buffer("step", torch.tensor(0))
        self.register_buffer("h", torch.zeros(1, 1, model.WIDTH))
        self.register_buffer("c", torch.zeros(1, 1, model.WIDTH))

    def forward(self, frame: Tensor) -> Tensor:
        x, step = frame.flatten(), int(self.step)
        for ring, product in zip(self.rings, self.products, strict=True):
            x = x + F.glu(product(ring(x, step)), 0)
        self.step += 1
        y, (self.h, self.c) = self.lstm(x.view(1, 1, -1), (self.h, self.c))
        return torch.transpose(y, 1, 2)


class EncoderDecoder(nn.Module):
    """Convolutions over two frames and three bins, with skips, around two GRUs."""

    WIDTHS, BINS = (2, 16, 32, 32), (127, 63, 31, 15)

    def __init__(self) -> None:
        super().__init__()
        pairs = list(zip(self.WIDTHS, self.WIDTHS[1:], strict=False))
        self.encoder = nn.ModuleList(nn.Conv2d(a, b, (2, 3), (1, 2)) for a, b in pairs)
        self.decoder = nn.ModuleList(
            nn.ConvTranspose2d(b, a, (2, 3), (1, 2)) for a, b in reversed(pairs)
        )
        self.gru = nn.GRU(32 * 15, 64, 2, batch_first=True)
        self.widen = nn.Linear(64, 32 * 15)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for conv in self.encoder:
            x = F.leaky_relu(conv(F.pad(x, (0, 0, 1, 0))))
            skips.append(x)
        x = self.widen(self.gru(x.transpose(1, 2).flatten(2))[0])
        x = x.unflatten(2, (32, 15)).transpose(1, 2)
        for conv in self.decoder:
            x = F.leaky_relu(conv(x + skips.pop())[:, :, :-1])
        return x


class EncoderDecoderByHand(nn.Module):
    """Each layer keeps one frame of its input, and computes only the frame that it gives."""

    h: Tensor

    def __init__(self, model: EncoderDecoder) -> None:
        super().__init__()
        self.model = model
        shapes = list(zip(model.WIDTHS, model.BINS, strict=True))
        self.down = nn.ModuleList(Cache(1, *shape) for shape in shapes[:-1])
        self.up = nn.ModuleList(Cache(1, *shape) for shape in shapes[:0:-1])
        self.register_buffer("h", torch.zeros(2, 1, 64))

    def forward(self, frame: Tensor) -> Tensor:
        # The two frames count as channels, so every convolution is along frequency alone.
        x, skips = frame[:, :, 0], []
        for cache, conv in zip(self.down, self.model.encoder, strict=True):
            assert isinstance(conv, nn.Conv2d)
            weight = conv.weight.transpose(1, 2).flatten(1, 2)
            x = F.leaky_relu(F.conv1d(cache(x).view(1, -1, x.size(2)), weight, conv.bias, 2))
            skips.append(x)
        x, self.h = self.model.gru(x.view(1, 1, -1), self.h)
        x = self.model.widen(x).view(1, 32, 15)
        for cache, conv in zip(self.up, self.model.decoder, strict=True):
            assert isinstance(conv, nn.ConvTranspose2d)
            weight = conv.weight.flip(2).permute(2, 0, 1, 3).flatten(0, 1)
            both = cache(x + skips.pop()).view(1, -1, x.size(2))
            x = F.leaky_relu(F.conv_transpose1d(both, weight, conv.bias, 2))
        return x[:, :, None]


class SpectralMask(nn.Module):
    """A GRU masks a centred STFT, which is then inverted."""

    SIZE, HOP = 512, 128
    window: Tensor

    def __init__(self) -> None:
        super().__init__()
        bins = self.SIZE // 2 + 1
        self.gru, self.head = nn.GRU(bins, 64, batch_first=True), nn.Linear(64, bins)
        self.register_buffer("window", torch.hann_window(self.SIZE))

    def forward(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(
            wave, self.SIZE, self.HOP, window=self.window, pad_mode="constant", return_complex=True
        )
        mask = self.head(self.gru(spectrum.abs().mT)[0]).sigmoid()
        return torch.istft(spectrum * mask.mT, self.SIZE, self.HOP, window=self.window)


class SpectralMaskByHand(nn.Module):
    """The window for synthesis holds the division by the overlap."""

    synthesis: Tensor
    tail: Tensor
    has_started: Tensor
    h: Tensor

    def __init__(self, model: SpectralMask) -> None:
        super().__init__()
        self.model, self.cache = model, Cache(model.SIZE - model.HOP)
        hops = model.window.view(-1, model.HOP)
        self.register_buffer("synthesis", (hops / hops.square().sum(0)).flatten())
        self.register_buffer("tail", torch.zeros(model.SIZE - model.HOP))
        self.register_buffer("has_started", torch.zeros(()))
        self.register_buffer("h", torch.zeros(1, 1, 64))

    def forward(self, hop: Tensor) -> Tensor:
        model = self.model
        spectrum = torch.fft.rfft(self.cache(hop[0]) * model.window)
        hidden, h = model.gru(spectrum.abs().view(1, 1, -1), self.h)
        # The first centred frame needs two hops.
        self.h, self.has_started = h * self.has_started, torch.ones(())
        masked = spectrum * model.head(hidden.flatten()).sigmoid()
        wave: Tensor = torch.fft.irfft(masked) * self.synthesis + F.pad(self.tail, (0, model.HOP))
        self.tail = wave[model.HOP :]
        return wave[None, : model.HOP]
