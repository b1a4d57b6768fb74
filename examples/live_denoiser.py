"""Trains a denoiser on whole recordings, and runs the same code on live chunks.

The model has no caches and no second `forward`. `stream="T"` is all that changes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import rnnexport

RATE, FRAME, HOP = 16000, 256, 128
CHUNK = 160


class Denoiser(nn.Module):
    """Masks a spectrum. The convolution sees one frame ahead, and the GRU all of the past."""

    window: Tensor

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        bins = FRAME // 2 + 1
        self.register_buffer("window", torch.hann_window(FRAME))
        self.conv = nn.Conv2d(1, 1, 3, padding=1)
        self.gru = nn.GRU(bins, width, batch_first=True)
        self.head = nn.Linear(width, bins)

    def forward(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(wave, FRAME, HOP, window=self.window, return_complex=True)
        levels = spectrum.abs().log1p().mT
        scores = self.conv(levels[:, None])[:, 0] + self.head(self.gru(levels)[0])
        masked = spectrum * scores.sigmoid().mT
        return torch.istft(masked, FRAME, HOP, window=self.window, length=wave.size(1))


def recordings(count: int, samples: int) -> tuple[Tensor, Tensor]:
    """Tones that swell and fade, with noise and without."""
    angle = 2 * torch.pi * torch.arange(samples) / RATE
    pitch, phase = 200 + 1800 * torch.rand(count, 1), 2 * torch.pi * torch.rand(count, 1)
    clean = 0.5 * (pitch * angle).sin() * (3 * angle + phase).sin().abs()
    return clean + 0.1 * torch.randn(count, samples), clean


def train() -> Denoiser:
    model = Denoiser()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(80):
        noisy, clean = recordings(8, 2048)
        optimizer.zero_grad()
        F.mse_loss(model(noisy), clean).backward()
        optimizer.step()
    return model.eval().requires_grad_(False)


def decibels(wave: Tensor, clean: Tensor) -> float:
    return float(10 * (clean.square().sum() / (wave - clean).square().sum()).log10())


def main() -> None:
    torch.manual_seed(0)
    model = train()
    noisy, clean = recordings(1, 2 * RATE + 77)

    live = rnnexport.compile(model, (noisy,), dynamic_shapes=({1: "T"},), stream="T")
    print(f"a sample waits for at most {live.lookahead} more")

    # A sound card's chunks need not fit the hop. Each call gives the samples that are final.
    pieces = [live(chunk) for chunk in noisy.split(CHUNK, 1)]
    pieces.append(live.flush())
    print(f"chunks of {CHUNK} give", *(piece.size(1) for piece in pieces[:8]), "...")

    denoised = torch.cat(pieces, 1)
    torch.testing.assert_close(denoised, model(noisy), atol=1e-5, rtol=0)
    print("joined, they are the same as the offline result")
    print(f"from {decibels(noisy, clean):.1f} dB to {decibels(denoised, clean):.1f} dB")


if __name__ == "__main__":
    main()
