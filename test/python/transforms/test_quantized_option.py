"""`quantize="int8"`, against the float model."""

import pytest
import torch
from torch import nn
from torch.ao.quantization import quantize_dynamic

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")

WIDTH = 256


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


class Tagger(nn.Module):
    """Every kind of weight that is rounded, of which a hand-written cell holds the last."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(1000, WIDTH)
        self.conv = nn.Conv1d(WIDTH, WIDTH, 3, padding=1)
        self.gru = nn.GRU(WIDTH, WIDTH)
        self.mix = nn.Parameter(torch.randn(WIDTH, WIDTH) / WIDTH**0.5)

    def forward(self, tokens):
        x = self.gru(self.conv(self.embedding(tokens).permute(1, 2, 0)).permute(2, 0, 1))[0]
        h = x[0]
        for t in range(x.shape[0]):
            h = torch.tanh(x[t] + h @ self.mix / 2)
        return x, h


def test_weights_take_a_byte_each(tmp_path):
    model = Tagger().eval()
    tokens = torch.randint(1000, (9, 3))
    compiled = rnnexport.compile(
        model, (tokens,), dynamic_shapes=({0: "T", 1: "B"},), quantize="int8"
    )
    torch.testing.assert_close(compiled(tokens), model(tokens), atol=2e-2, rtol=0)
    compiled.save(tmp_path / "model.so")
    count = sum(each.numel() for each in model.parameters())
    # Code takes 125 kB on Arm and 190 kB with AVX-512. The smallest layer in float adds 196 kB.
    assert (tmp_path / "model.so").stat().st_size < count + 250_000


def test_rows_and_steps_are_independent():
    model = nn.LSTM(WIDTH, WIDTH).eval()
    x, zeros = torch.randn(12, 5, WIDTH), torch.zeros(1, 5, WIDTH)
    compiled = rnnexport.compile(model, (x, (zeros, zeros.clone())), quantize="int8")
    whole = compiled(x, (zeros, zeros))[0]
    torch.testing.assert_close(whole, model(x)[0], atol=2e-2, rtol=0)

    first, state = compiled(x[:7], (zeros, zeros))
    torch.testing.assert_close(
        torch.cat([first, compiled(x[7:], state)[0]]), whole, atol=1e-6, rtol=0
    )
    x[:, 1:] *= 1000
    x[7:] *= 1000
    torch.testing.assert_close(compiled(x, (zeros, zeros))[0][:7, 0], whole[:7, 0], atol=0, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_other_float_types_and_a_silent_channel(dtype):
    model = nn.Linear(WIDTH, 32).to(dtype)
    model.weight.data[3] = 0
    x = torch.randn(4, WIDTH).to(dtype)
    got = rnnexport.compile(model, (x,), quantize="int8")(x)
    torch.testing.assert_close(got, model(x), atol=3e-2, rtol=0)
    assert torch.equal(got[:, 3], model.bias[3].expand(4))
    assert (got - model(x)).abs().max() > 2e-3


def test_quantized_weights_are_not_rounded_again():
    model = quantize_dynamic(nn.Sequential(nn.Linear(WIDTH, 32)), dtype=torch.float16)
    x = torch.randn(4, WIDTH)
    torch.testing.assert_close(rnnexport.compile(model, (x,), quantize="int8")(x), model(x))


def test_errors_name_the_cause():
    model, x = nn.GRU(3, 4), torch.randn(2, 2, 3)
    model.weight_hh_l0.data[1, 1] = torch.nan
    with pytest.raises(rnnexport.CompileError, match="not finite: 'weight_hh_l0'"):
        rnnexport.compile(model, (x,), quantize="int8")
    with pytest.raises(rnnexport.CompileError, match="'int4'"):
        rnnexport.compile(model, (x,), quantize="int4")
