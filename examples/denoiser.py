"""Compiles a denoiser that takes a waveform and gives one, for denoise_wav.c.

It is a Wiener filter whose gains follow the noise from frame to frame, so it needs no training.
A network that predicts the gains would take the place of `gains`.
"""

import sys

import torch
from torch import Tensor, nn

import rnnexport

FRAME, HOP = 512, 128


class Denoiser(nn.Module):
    window: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(FRAME))

    def gains(self, powers: Tensor) -> Tensor:
        """For [frames, bins]. The first frames are taken to hold only noise."""
        noise = powers[:8].mean(0) + 1e-10
        speech, gains = torch.zeros_like(noise), []
        for power in powers:
            ratio = (0.96 * speech + 0.04 * (power - noise).clamp(min=0)) / noise
            gain = (ratio / (1 + ratio)).clamp(min=0.05)
            speech = gain**2 * power
            noise = noise + 0.03 * (1 - gain) ** 4 * (power.minimum(4 * noise) + 1e-10 - noise)
            gains.append(gain)
        return torch.stack(gains)

    def forward(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(
            wave, FRAME, HOP, window=self.window, pad_mode="constant", return_complex=True
        )
        cleaned = self.gains(spectrum.abs().square().T).T * spectrum
        return torch.istft(cleaned, FRAME, HOP, window=self.window, length=len(wave))


def main(library: str) -> None:
    torch.manual_seed(0)
    rnnexport.compile(Denoiser().eval(), (0.1 * torch.randn(4000),)).save(library)


if __name__ == "__main__":
    main(sys.argv[1])
