"""Batch norms and other constant scales that move into the weights before them."""

import torch
from torch import nn

import rnnexport


def trained_norm(channels):
    norm = nn.BatchNorm1d(channels)
    for tensor in (norm.weight, norm.bias, norm.running_mean):
        tensor.data.normal_()
    norm.running_var.uniform_(0.5, 2)
    return norm


class Normed(nn.Module):
    """All its axes have one size, so that a scale along the wrong one would still fit."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(6, 6, 3, padding=1, bias=False)
        self.grouped = nn.Conv1d(6, 6, 1, groups=2)
        self.linears = nn.ModuleList(nn.Linear(6, 6) for _ in range(3))
        self.norms = nn.ModuleList(trained_norm(6) for _ in range(5))
        self.matrix, self.factors = nn.Parameter(torch.randn(6, 6)), nn.Parameter(torch.rand(6) + 1)

    def forward(self, x):
        seen_twice = self.linears[2](x)
        return (
            self.norms[0](self.conv(x)),
            self.norms[1](self.grouped(x)),
            self.norms[2](self.linears[0](x).transpose(1, 2)),
            self.norms[3](self.linears[1](x)),
            self.norms[4](seen_twice.transpose(1, 2)) + seen_twice,
            self.factors - (self.factors + x @ self.matrix) / self.factors,
        )


def test_norms_after_convolutions_and_linear_layers():
    torch.manual_seed(0)
    model, x = Normed().eval().requires_grad_(False), torch.randn(6, 6, 6)
    torch.testing.assert_close(rnnexport.compile(model, (x,))(x), model(x), atol=1e-5, rtol=0)
