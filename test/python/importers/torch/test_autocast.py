"""Under `torch.autocast`, results have PyTorch's types, and its values within their error."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import rnnexport


class Mixed(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.dtype, self.conv, self.head = dtype, nn.Conv1d(6, 8, 3), nn.Linear(8, 5)
        self.cell, self.norm = nn.GRUCell(8, 8), nn.LayerNorm(8)

    def forward(self, x):
        with torch.autocast("cpu", self.dtype):
            y = self.conv(x).relu()
            padded = F.pad(y, (1, 1), "reflect")
            h = self.cell(y[..., 0], self.cell(y[..., -1]).float())
            scores = torch.einsum("bct,bc->bt", padded, h)
            with torch.autocast("cpu", enabled=False):
                exact = self.head(x.mean(2)[:, :1].expand(-1, 8))
            return y, padded, h, scores, self.head(self.norm(h)), torch.cat([y, padded], 2), exact


@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_types_and_values(dtype, is_exported):
    torch.manual_seed(0)
    model, x = Mixed(dtype).eval(), torch.randn(2, 6, 9)
    compiled = rnnexport.compile(torch.export.export(model, (x,)) if is_exported else model, (x,))
    x = x if is_exported else torch.randn(3, 6, 14)
    (*rounded, exact), (*wanted, wanted_exact) = compiled(x), model(x)
    error = 4 * torch.finfo(dtype).eps
    torch.testing.assert_close(rounded, wanted, atol=error, rtol=error)
    torch.testing.assert_close(exact, wanted_exact)
