"""The comparison with PyTorch accepts a tie that falls the other way, and no more."""

import pytest
import torch
from rounding_checks import assert_within_ties
from torch import nn
from torch.ao.nn import quantized as nnq

import rnnexport
from rnnexport._importers.torch.quantization import conversions

pytestmark = pytest.mark.filterwarnings("ignore")


def summed(x):
    """Half of these sums are ties, which PyTorch rounds one way in vectors and another in rests."""
    a, b = (torch.quantize_per_tensor(each, 0.1, 61, torch.quint8) for each in (x, x.flip(0)))
    return torch.ops.quantized.add(a, b, 0.2, 63).dequantize()


def test_a_tie_is_no_fault():
    x = torch.randn(20)
    assert (rnnexport.compile(summed, (x,))(x) - summed(x)).abs().max() < 0.21


def test_a_wrong_rounding_is_caught(monkeypatch):
    inverse = conversions.inverse
    monkeypatch.setattr(conversions, "inverse", lambda scale: inverse(scale * 1.3))
    with pytest.raises(rnnexport.UnsupportedError, match="differs from PyTorch"):
        rnnexport.compile(summed, (3 * torch.randn(20),))


@pytest.mark.parametrize("scripted", [False, True])
def test_sums_that_saturate_in_pytorch_are_exact(scripted):
    layer = nnq.Linear(32, 16)
    weights = torch.quantize_per_tensor(torch.randn(16, 32).sign(), 1 / 127, 0, torch.qint8)
    layer.set_weight_bias(weights, bias := torch.randn(16))
    layer.scale, layer.zero_point = 0.1, 128
    model = nn.Sequential(nnq.Quantize(0.0131, 128, torch.quint8), layer, nnq.DeQuantize()).eval()
    x = torch.randn(9, 32)
    exact = nn.functional.linear(model[0](x).dequantize(), weights.dequantize(), bias)
    want = torch.quantize_per_tensor(exact, 0.1, 128, torch.quint8).dequantize()
    compiled = rnnexport.compile(torch.jit.script(model) if scripted else model, (x,))
    assert_within_ties(compiled(x), want, 0.1)
    if not scripted:
        recurrent = rnnexport.compile(lambda x, h: (model(x + h), x), (x, 0 * x), state={"h": 1})
        assert_within_ties(recurrent(x)[0], want, 0.1)
