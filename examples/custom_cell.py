"""Compiles a hand-written cell, whose loop over time is plain Python.

The loop stays a loop, so one compilation serves every length and batch size.
"""

import torch
from torch import Tensor, nn

import rnnexport


class NormalizedGatedUnit(nn.Module):
    """A minimal gated unit with layer normalisation, which PyTorch has no layer for."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.gate = nn.Linear(features + width, width)
        self.candidate = nn.Linear(features + width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        h = x.new_zeros(x.size(1), self.width)
        outputs = []
        for t in range(x.size(0)):
            forget = torch.sigmoid(self.gate(torch.cat([x[t], h], dim=1)))
            fresh = torch.tanh(self.norm(self.candidate(torch.cat([x[t], forget * h], dim=1))))
            h = (1 - forget) * h + forget * fresh
            outputs.append(h)
        return torch.stack(outputs), h


def main() -> None:
    torch.manual_seed(0)
    model = NormalizedGatedUnit(features=16, width=64).eval()
    compiled = rnnexport.compile(model, (torch.randn(5, 2, 16),))
    print(compiled.signature)

    for steps, batch in [(1, 1), (50, 3), (400, 8)]:
        x = torch.randn(steps, batch, 16)
        with torch.no_grad():
            torch.testing.assert_close(compiled(x), model(x))
        print(f"{steps} steps of a batch of {batch}: the same as PyTorch")


if __name__ == "__main__":
    main()
