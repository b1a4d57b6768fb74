"""PyTorch's reference and dynamically quantized modules, against PyTorch."""

import math

import pytest
import torch
from torch import Tensor, nn
from torch.ao.nn.quantized import reference
from torch.ao.quantization import (
    default_dynamic_qconfig,
    float16_dynamic_qconfig,
    per_channel_dynamic_qconfig,
    quantize_dynamic,
)
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import rnnexport

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("each_target")]

WIDTH, HIDDEN = 7, 10
SHAPES = ({0: "T", 1: "B"}, {0: "B"})


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def inputs(steps, batch):
    lengths = torch.randint(1, steps + 1, (batch,))
    lengths[0] = steps
    x = torch.randn(steps, batch, WIDTH)
    # Padding that would ruin the range, if it counted.
    x[torch.arange(steps)[:, None] >= lengths] *= 5
    return x, lengths


class Layers(nn.Module):
    """Independent uses of each layer, so that a rounding tie in one cannot hide another."""

    def __init__(self, **lstm_options):
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, HIDDEN, 2, bidirectional=True, **lstm_options)
        self.gru = nn.GRU(WIDTH, HIDDEN, batch_first=True)
        self.packed = nn.GRU(WIDTH, HIDDEN, bidirectional=True)
        self.linear = nn.Linear(WIDTH, HIDDEN)

    def forward(self, x: Tensor, lengths: Tensor):
        y, (h, c) = self.lstm(x)
        packed, last = self.packed(pack_padded_sequence(x, lengths, enforce_sorted=False))
        return (
            y,
            h,
            c,
            self.gru(x.transpose(0, 1))[0],
            pad_packed_sequence(packed)[0],
            last,
            self.linear(x),
        )


class Cells(nn.Module):
    """Loops in Python, so it is imported through TorchScript."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTMCell(WIDTH, HIDDEN)
        self.gru = nn.GRUCell(WIDTH, HIDDEN)
        self.rnn = nn.RNNCell(WIDTH, HIDDEN, nonlinearity="relu")

    def forward(self, x: Tensor, lengths: Tensor):
        h, c = self.lstm(x[0])
        g, r = self.gru(x[0]), self.rnn(x[0])
        for t in range(1, x.shape[0]):
            h, c = self.lstm(x[t], (h, c))
            g, r = self.gru(x[t], g), self.rnn(x[t], r)
        return h, c, g, r


def differences(source, model):
    """For each result, the absolute differences over several sizes."""
    compiled = rnnexport.compile(source, inputs(5, 3), dynamic_shapes=SHAPES)
    runs = []
    for args in (inputs(*size) for size in ((5, 3), (1, 1), (4, 6), (7, 2), (3, 4))):
        pairs = list(zip(compiled(*args), model(*args), strict=True))
        assert all(got.shape == want.shape for got, want in pairs)
        runs.append([(got - want).abs().flatten() for got, want in pairs])
    return [torch.cat(each) for each in zip(*runs, strict=True)]


def affine(dtype, scale, zero_point):
    return {
        "qscheme": torch.per_tensor_affine,
        "dtype": dtype,
        "scale": scale,
        "zero_point": zero_point,
    }


def per_channel(weights, axis):
    return {
        "qscheme": torch.per_channel_affine,
        "dtype": torch.qint8,
        "scale": (weights.abs().amax(1 - axis) / 120).tolist(),
        "zero_point": torch.randint(-4, 5, (weights.shape[axis],)).tolist(),
        "axis": axis,
    }


SCHEMES = [
    lambda _: affine(torch.qint8, 0.002, -3),
    lambda weights: per_channel(weights, 0),
    lambda _: affine(torch.quint8, 0.004, 130),
    lambda weights: per_channel(weights, 1),
    lambda _: affine(torch.float16, 1.0, 0),
    lambda _: affine(torch.qint32, 0.001, 5),
    lambda _: {"qscheme": None, "dtype": torch.qint8},
]


def as_reference(model):
    """Each weight takes the next scheme."""
    schemes = iter(SCHEMES * 5)
    for name, layer in model.named_children():
        kind = getattr(reference, type(layer).__name__)
        table = {n: next(schemes)(w) for n, w in layer.named_parameters() if "weight" in n}
        options = table.get("weight") or {**table, "is_decomposed": False}
        setattr(model, name, kind.from_float(layer, options))
    return model.eval()


@pytest.mark.parametrize("make", [Layers, Cells])
def test_reference_modules_match(make):
    model = as_reference(make())
    assert max(each.max() for each in differences(model, model)) < 1e-5


def test_a_reference_weight_that_is_read_directly_is_refused():
    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = reference.Linear(WIDTH, HIDDEN)

        def forward(self, x):
            y = self.linear(x.to(self.linear.weight.dtype)) + self.linear.weight.new_ones(1)
            return y @ self.linear.weight

    with pytest.raises(rnnexport.UnsupportedError, match=r"(?s)'linear.weight'.*y @ self"):
        rnnexport.import_model(Tied(), (torch.ones(2, WIDTH),))


def test_reference_projection_is_quantized_too():
    names = ("weight_ih_l0", "weight_hh_l0", "weight_hr_l0")
    table = {name: affine(torch.qint8, 0.02, 1) for name in names} | {"is_decomposed": False}
    model = reference.LSTM(WIDTH, HIDDEN, proj_size=4, weight_qparams_dict=table).eval()
    x = torch.randn(5, 2, WIDTH)
    program = rnnexport.import_model(model, (x,))
    assert str(program).count("rnnexport.dequantize") == len(names)
    torch.testing.assert_close(rnnexport.compile(program)(x), model(x), atol=1e-5, rtol=0)
    assert type(model) is reference.LSTM


def dynamic(model, qconfig):
    return quantize_dynamic(model.eval(), {name: qconfig for name, _ in model.named_children()})


@pytest.mark.parametrize(
    ("make", "qconfig", "scripted"),
    [
        (Layers, default_dynamic_qconfig, False),
        (Layers, per_channel_dynamic_qconfig, True),
        (Layers, float16_dynamic_qconfig, True),
        (Cells, per_channel_dynamic_qconfig, False),
        (Cells, default_dynamic_qconfig, True),
        (Cells, float16_dynamic_qconfig, False),
    ],
)
def test_dynamic_quantization_matches(make, qconfig, scripted, tmp_path):
    source = model = dynamic(make(), qconfig)
    if scripted:
        source = tmp_path / "model.pt"
        torch.jit.script(model).save(source)
    for each in differences(source, model):
        # A rounding tie may fall either way, and moves all that follows it in its run.
        assert each.quantile(0.6) < 1e-5
        assert each.max() < (1e-5 if qconfig is float16_dynamic_qconfig else 3e-2)


@pytest.mark.skipif("qnnpack" not in torch.backends.quantized.supported_engines, reason="no engine")
def test_dynamic_quantization_follows_the_engine(monkeypatch):
    monkeypatch.setattr(torch.backends.quantized, "engine", "qnnpack")
    model, x = quantize_dynamic(nn.Sequential(nn.Linear(WIDTH, HIDDEN))), torch.randn(5, WIDTH)
    torch.testing.assert_close(rnnexport.compile(model, (x,))(x), model(x))


def test_dynamic_ranges_at_their_edges():
    model = dynamic(nn.Sequential(nn.Linear(WIDTH, HIDDEN, bias=False)), default_dynamic_qconfig)
    x = torch.randn(3, WIDTH)
    compiled = rnnexport.compile(model, (x,))
    for each in (0 * x, x.abs(), -x.abs(), 1e-4 * x, 1e6 * x):
        want = model(each)
        assert (compiled(each) - want).abs().max() <= 1e-5 * want.abs().max()


@pytest.mark.parametrize(
    ("options", "first_weight", "message"),
    [
        (affine(torch.qint8, 0.0, 0), 0.0, "scale of '0.weight_ih'"),
        (affine(torch.qint8, -1.0, 0), 0.0, "scale of '0.weight_ih'"),
        (affine(torch.qint8, math.nan, 0), 0.0, "scale of '0.weight_ih'"),
        (affine(torch.quint8, 1.0, 256), 0.0, "zero point of '0.weight_ih' is 256"),
        (affine(torch.qint8, 1.0, 0), math.inf, "'0.weight_ih' holds a value that is not finite"),
        (affine(torch.quint4x2, 1.0, 0), 0.0, "'0.weight_ih'.*quint4x2"),
    ],
)
def test_bad_parameters_name_the_tensor(options, first_weight, message):
    table = {"weight_ih": options, "weight_hh": options, "is_decomposed": False}
    cell = reference.GRUCell(WIDTH, HIDDEN, weight_qparams_dict=table)
    cell.weight_ih.data[0, 0] = first_weight
    with pytest.raises(rnnexport.Error, match=message):
        rnnexport.compile(nn.Sequential(cell), (torch.randn(2, WIDTH),))


def test_an_unknown_scheme_names_the_tensor():
    cell = reference.GRUCell(WIDTH, HIDDEN)
    cell.weight_hh_qscheme = torch.per_tensor_symmetric
    with pytest.raises(rnnexport.UnsupportedError, match="scheme of 'weight_hh'"):
        rnnexport.compile(cell, (torch.randn(2, WIDTH),))
