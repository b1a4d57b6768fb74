"""Weights of 16 bits, whether the model holds them so or `quantize` rounds them."""

import copy
import platform

import pytest
import torch
from torch import nn

import rnnexport

OLDEST = "x86-64-v2" if platform.machine() == "x86_64" else "cpu"
HALVES = pytest.mark.parametrize("name", ["float16", "bfloat16"])


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


class EveryKind(nn.Module):
    """The biases are drawn in 16 bits, so that only the weights are ever rounded."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(1500, 130)
        self.conv = nn.Conv1d(130, 250, 5, padding=2)
        self.gru = nn.GRU(250, 200)
        self.linear = nn.Linear(200, 803)
        self.up = nn.ConvTranspose1d(803, 90, 3, stride=2)
        for each in self.parameters():
            if each.dim() == 1:
                each.data = torch.randint(-100, 100, each.shape) / 256

    def forward(self, tokens):
        x = self.gru(self.conv(self.embedding(tokens).permute(1, 2, 0)).permute(2, 0, 1))[0]
        return self.up(self.linear(x).permute(1, 2, 0))


def assert_takes_two_bytes_each(compiled, model, folder):
    compiled.save(folder / "model.so")
    count = sum(each.numel() for each in model.parameters())
    # Widening even the smallest layer would add more than this room for code and padding.
    assert (folder / "model.so").stat().st_size < 2 * count + 400_000


@HALVES
def test_rounding_to_16_bits(name, tmp_path, each_target):
    model, tokens = EveryKind().eval().requires_grad_(False), torch.randint(1500, (5, 2))
    compiled = rnnexport.compile(model, (tokens,), quantize=name, verify=False)
    rounded = copy.deepcopy(model).to(getattr(torch, name)).float()
    torch.testing.assert_close(compiled(tokens), rounded(tokens))
    if each_target == "cpu":
        assert_takes_two_bytes_each(compiled, model, tmp_path)


@HALVES
def test_models_of_16_bits(name, tmp_path):
    model = EveryKind().eval().requires_grad_(False).to(getattr(torch, name))
    tokens = torch.randint(1500, (5, 1))
    compiled = rnnexport.compile(model, (tokens,), verify=False)
    exact, ulp = copy.deepcopy(model).float()(tokens), torch.finfo(getattr(torch, name)).eps
    torch.testing.assert_close(compiled(tokens).float(), exact, atol=2 * ulp, rtol=0)
    assert_takes_two_bytes_each(compiled, model, tmp_path)


def test_a_model_of_16_bits_can_be_rounded_further(tmp_path):
    model, x = nn.LSTM(256, 256).half().eval(), torch.randn(3, 1, 256).half()
    compiled = rnnexport.compile(model, (x,), quantize="int8", verify=False)
    torch.testing.assert_close(compiled(x), model(x), atol=2e-2, rtol=0)
    compiled.save(tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < 8 * 256 * 256 + 180_000


@pytest.mark.parametrize("target", ["cpu", OLDEST])
def test_every_float16_is_widened_exactly(target):
    """The older target has no instruction for it."""
    model = nn.Linear(1, 2**16, bias=False).half().requires_grad_(False)
    model.weight.copy_(torch.arange(2**16).to(torch.int16).view(torch.float16)[:, None])
    x = torch.ones(1, 1).half()
    actual = rnnexport.compile(model, (x,), target=target, verify=False)(x)
    torch.testing.assert_close(actual, model.weight.T, atol=0, rtol=0, equal_nan=True)


@pytest.mark.parametrize("scale", [1e7, 1e-7])
def test_weights_that_do_not_fit_float16_stay(scale):
    model, x = nn.Linear(64, 64, bias=False).requires_grad_(False), torch.randn(2, 64)
    model.weight *= scale
    compiled = rnnexport.compile(model, (x,), quantize="float16", verify=False)
    torch.testing.assert_close(compiled(x) / scale, model(x) / scale)


def test_shared_weights_are_held_once(tmp_path):
    layer, x = nn.Linear(512, 512), torch.randn(2, 512)
    model = nn.Sequential(layer, nn.Tanh(), layer, nn.Tanh(), layer)
    rnnexport.compile(model, (x,), quantize="float16", verify=False).save(tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < 2 * 512 * 512 + 180_000
