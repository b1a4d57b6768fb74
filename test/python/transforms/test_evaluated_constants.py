"""What depends only on weights is computed when compiling, and equals PyTorch's result."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm, weight_norm

import rnnexport

FUNCTIONS = "exp expm1 sin cos tan atan sinh cosh tanh asinh erf erfc floor ceil round trunc sign"


class OfWeights(nn.Module):
    """Its rows are longer than one strip of the interpreter."""

    def __init__(self, dtype):
        super().__init__()
        self.w = nn.Parameter(torch.randn(5, 3, 300).to(dtype))
        self.register_buffer("counts", torch.randint(-100, 100, (4, 7), dtype=torch.int32))
        self.register_buffer("at", torch.tensor([4, 0, 4, 2]))
        self.register_buffer("odd", torch.tensor([0.0, -0.0, 6e-8, 7e4, -torch.inf, torch.nan]))

    def forward(self, unused):
        w, counts, few = self.w, self.counts, self.w[0, :, :9].float()
        return (
            *(getattr(torch, name)(w) for name in FUNCTIONS.split()),
            *(getattr(torch, name)(w.abs()) for name in ("log", "log1p", "sqrt", "rsqrt")),
            *(w.sum(axis) for axis in (0, 2, (0, 2))),
            *(w.amax(1), w.amin(), few.argmax(1), few.prod(0), w.softmax(0), w.log_softmax(2)),
            *(w.cumsum(2), *few.sort(1, descending=True), w.flip(0, 2)[:, ::2, 5:290:3]),
            *(w[self.at], few.T.index_add(0, self.at, few.T[:4]), few.triu(1), few @ few.T),
            functional.softplus(w),
            torch.where(w > 0, w, w[:1]),
            torch.cat([w, -w], 1).permute(2, 0, 1),
            *(functional.pad(few, (2, 3), mode) for mode in ("constant", "reflect", "circular")),
            functional.conv1d(few[None], few.reshape(3, 3, 3), stride=2, dilation=2),
            functional.conv_transpose1d(few[None], few.reshape(3, 3, 3), stride=2),
            *(functional.max_pool1d(few, 3, 2), functional.adaptive_avg_pool1d(few, 4)),
            *(counts // 7, counts % -3, counts >> 2, counts.to(torch.uint8) // 3, counts.abs()),
            *((counts * 3).to(torch.int8), (counts > 0).any(1), (counts < 50).sum(0), few.long()),
            *(self.odd.half(), self.odd.bfloat16(), self.odd.clamp(-1, 1), self.odd != self.odd),
        )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_operators_on_weights(dtype):
    torch.manual_seed(0)
    model = OfWeights(dtype).eval().requires_grad_(False)
    # Exported, since the importer of Python would run some of this in PyTorch.
    x = torch.zeros(1)
    actual = rnnexport.compile(torch.export.export(model, (x,)), verify=False)(x)
    loose = {"atol": 2e-2, "rtol": 2e-2} if dtype.itemsize == 2 else {"atol": 2e-5, "rtol": 2e-6}
    torch.testing.assert_close(actual, model(x), equal_nan=True, **loose)


class Reparametrized(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = weight_norm(nn.Conv1d(8, 32, 3))
        self.linear = spectral_norm(nn.Linear(32, 32))
        self.down, self.up = nn.Parameter(torch.randn(2, 32)), nn.Parameter(torch.randn(32, 2))

    def forward(self, x):
        steps = self.linear(self.conv(x).transpose(1, 2))
        state = torch.zeros(1, 32)
        for t in range(steps.shape[1]):
            state = torch.tanh(steps[:, t] + state @ (self.up @ self.down / 32))
        return state


def test_computed_weights_are_packed(each_target):
    torch.manual_seed(0)
    model, x = Reparametrized().eval().requires_grad_(False), torch.randn(1, 8, 5)
    program = torch.export.export(model, (x,))
    torch.testing.assert_close(rnnexport.compile(program)(x), model(x))
    if each_target == "cpu":
        remarks = str(rnnexport.explain(program, verify=False, remarks=True).remarks)
        assert "weights are packed" in remarks
        assert "not packed" not in remarks
