"""Whole models that take a recording or an image at once, with much around their recurrence."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm


def _normalized(convolution: nn.Conv2d | nn.ConvTranspose2d, *after: nn.Module) -> nn.Module:
    norm: Any = nn.BatchNorm2d(convolution.out_channels)
    norm.running_mean.normal_(0, 0.1)
    norm.running_var.uniform_(0.1, 0.4)
    return nn.Sequential(convolution, norm, *after)


def _pooled_stack(channels: list[int], pools: list[tuple[int, int]]) -> nn.Module:
    return nn.Sequential(
        *(
            _normalized(nn.Conv2d(*sizes, 3, padding=1), nn.ReLU(), nn.MaxPool2d(pool))
            for sizes, pool in zip(pairwise(channels), pools, strict=True)
        )
    )


class TextReader(nn.Module):
    """A CRNN: a line of text, 32 pixels high, to scores for each character."""

    def __init__(self) -> None:
        super().__init__()
        self.features = _pooled_stack([1, 32, 64, 128, 128], [(2, 2), (2, 2), (2, 1), (2, 1)])
        self.lstm = nn.LSTM(2 * 128, 128, 2, bidirectional=True)
        self.head = nn.Linear(2 * 128, 97)

    def forward(self, image: Tensor) -> Any:
        columns = self.features(image).flatten(1, 2).permute(2, 0, 1)
        return self.head(self.lstm(columns)[0])


class SoundTagger(nn.Module):
    """Frames of 64 mel bands through 2-D convolutions and pooling, then a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.features = _pooled_stack([1, 24, 48, 96], [(2, 4), (2, 2), (1, 2)])
        self.gru = nn.GRU(4 * 96, 96, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * 96, 10)

    def forward(self, spectrogram: Tensor) -> Any:
        frames = self.features(spectrogram).transpose(1, 2).flatten(2)
        return self.head(self.gru(frames)[0])


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Any:
        return x + super().forward(x)  # type: ignore[no-untyped-call]


class _AlongTime(nn.Module):
    """A recurrent layer over (batch, channels, time)."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Any:
        return self.layer(x.permute(2, 0, 1))[0].permute(1, 2, 0)


def _causal(inputs: int, outputs: int, taps: int, stride: int = 1) -> nn.Module:
    convolution = weight_norm(nn.Conv1d(inputs, outputs, taps, stride))
    return nn.Sequential(nn.ReflectionPad1d((taps - stride, 0)), convolution)


def _codec_unit(width: int) -> nn.Module:
    narrow = _causal(width, width // 2, 3)
    return _Residual(nn.ELU(), narrow, nn.ELU(), weight_norm(nn.Conv1d(width // 2, width, 1)))


# The channels on the waveform's side of each change of rate, and its factor.
_CODEC_STAGES = (32, 2), (64, 4), (128, 5), (256, 8)


def codec_encoder() -> nn.Module:
    """In the manner of Encodec: a waveform to 128 numbers for each 320 samples."""
    layers = [_causal(1, 32, 7)]
    for width, stride in _CODEC_STAGES:
        layers += [_codec_unit(width), nn.ELU(), _causal(width, 2 * width, 2 * stride, stride)]
    memory = _Residual(_AlongTime(nn.LSTM(512, 512, 2)))
    return nn.Sequential(*layers, memory, nn.ELU(), _causal(512, 128, 7))


def codec_decoder() -> nn.Module:
    layers = [_causal(128, 512, 7), _Residual(_AlongTime(nn.LSTM(512, 512, 2)))]
    for width, stride in reversed(_CODEC_STAGES):
        widen = nn.ConvTranspose1d(2 * width, width, 2 * stride, stride, padding=stride // 2)
        layers += [nn.ELU(), weight_norm(widen), _codec_unit(width)]
    return nn.Sequential(*layers, nn.ELU(), _causal(32, 1, 7))


def _separable(stride: int) -> nn.Module:
    depthwise = nn.Conv2d(48, 48, 3, stride=(1, stride), padding=1, groups=48)
    return nn.Sequential(depthwise, _normalized(nn.Conv2d(48, 48, 1), nn.PReLU(48)))


class Enhancer(nn.Module):
    """A mask for 129 complex bins, from depthwise-separable convolutions around a GRU."""

    def __init__(self) -> None:
        super().__init__()
        first = _normalized(nn.Conv2d(2, 48, (1, 5), (1, 2), (0, 2)), nn.PReLU(48))
        self.encoder = nn.Sequential(first, _separable(2), _separable(1), _separable(1))
        self.gru = nn.GRU(48, 48)
        self.decoder = nn.Sequential(
            _separable(1),
            _normalized(nn.ConvTranspose2d(48, 48, (1, 3), (1, 2), (0, 1), groups=2), nn.PReLU(48)),
            nn.ConvTranspose2d(48, 2, (1, 5), (1, 2), (0, 2)),
        )

    def forward(self, spectrum: Tensor) -> Any:
        bands = self.encoder(spectrum)
        smooth = self.gru(bands[0].permute(1, 2, 0))[0].permute(2, 0, 1)
        return spectrum * self.decoder(bands + smooth).sigmoid()


class LearnedFilters(nn.Module):
    """A waveform through 64 filters of 401 taps, whose pooled magnitudes feed a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, 64, 401, stride=8)
        self.pool = nn.AvgPool1d(20)
        self.gru = nn.GRU(64, 128)
        self.head = nn.Linear(128, 35)

    def forward(self, wave: Tensor) -> Any:
        frames = self.pool(self.filters(wave).abs()).log1p()
        return self.head(self.gru(frames.permute(2, 0, 1))[0])


def dilated_stack() -> nn.Module:
    """Gated residual convolutions that see 511 steps, and a small LSTM."""

    def unit(dilation: int) -> nn.Module:
        wide = nn.Conv1d(48, 96, 3, padding=dilation, dilation=dilation)
        return _Residual(wide, nn.GLU(dim=1), nn.Conv1d(48, 48, 1))

    units = (unit(2**level) for level in range(8))
    return nn.Sequential(nn.Conv1d(8, 48, 1), *units, _AlongTime(nn.LSTM(48, 32)))


class Transcriber(nn.Module):
    """Frames of 80 features through dense layers and an LSTM, to scores for 500 tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(80, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU())
        self.lstm = nn.LSTM(384, 384)
        self.head = nn.Linear(384, 500)

    def forward(self, frames: Tensor) -> Any:
        return self.head(torch.relu(self.lstm(self.embed(frames))[0]))
