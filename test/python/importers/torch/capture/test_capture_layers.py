"""Recurrent layers stay whole, with every option."""

import copy
import random

import pytest
import torch
from export_checks import TIME_BATCH, Wrap, assert_same, compile_and_compare, sequences
from torch import nn
from torch.nn.utils import parametrizations

import rnnexport

SIZES = (1, 7, 33, 129)


def random_layer(choose, kind):
    hidden = choose(SIZES)
    options = {name: choose((False, True)) for name in ("bias", "batch_first", "bidirectional")}
    if kind is nn.RNN:
        options["nonlinearity"] = choose(("tanh", "relu"))
    if kind is nn.LSTM:
        options["proj_size"] = choose([0, *(size for size in SIZES if size < hidden)])
    return kind(choose(SIZES), hidden, choose((1, 2)), **options).eval()


def layer_inputs(layer, steps, batch, with_state):
    """A batch of () means no batch axis."""
    lead = (*batch, steps) if layer.batch_first else (steps, *batch)
    rows = layer.num_layers * (1 + layer.bidirectional)
    x, h = torch.randn(*lead, layer.input_size), torch.randn(rows, *batch, layer.hidden_size)
    if isinstance(layer, nn.LSTM):
        h = (torch.randn(rows, *batch, layer.proj_size or layer.hidden_size), h)
    return (x, h) if with_state else (x,)


def as_double(value):
    return value.double() if isinstance(value, torch.Tensor) else tuple(map(as_double, value))


@pytest.mark.parametrize("seed", range(12))
def test_random_layers_agree_with_float64(seed):
    choose = random.Random(seed).choice
    layer = random_layer(choose, (nn.LSTM, nn.GRU, nn.LSTM, nn.RNN)[seed % 4])
    batched, with_state = seed % 5 != 4, choose((False, True))
    example = layer_inputs(layer, choose((1, 7)), (choose((1, 7)),) * batched, with_state)
    compiled, exact = rnnexport.compile(layer, example), copy.deepcopy(layer).double()
    for steps, batch in zip(SIZES, (33, 129, 1, 7), strict=True):
        args = layer_inputs(layer, steps, (batch,) * batched, with_state)
        got, want = as_double(compiled(*args)), exact(*as_double(args))
        torch.testing.assert_close(got, want, atol=1e-5, rtol=0)


def test_program_does_not_depend_on_the_example():
    layer = nn.LSTM(3, 4, 2, bidirectional=True).eval()
    texts = {
        str(rnnexport.import_model(layer, (torch.randn(steps, batch, 3),)))
        for steps, batch in ((1, 1), (5, 2), (900, 5))
    }
    assert len(texts) == 1
    assert texts.pop().count("rnnexport.lstm ") == 4


def test_cells_batched_or_not():
    def step(m, x):
        h, c = m.lstm(x)
        return m.lstm(x, (h, c)), m.gru(x, h), m.rnn(x[0]), m.gru(x[0], h[0])

    cells = {
        "lstm": nn.LSTMCell(3, 5, bias=False),
        "gru": nn.GRUCell(3, 5),
        "rnn": nn.RNNCell(3, 2, nonlinearity="relu"),
    }
    compile_and_compare(Wrap(step, **cells), (torch.randn(1, 3),), (torch.randn(9, 3),))


class Scaled(nn.GRU):
    def forward(self, x):
        return 2 * super().forward(x)[0]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_subclasses_and_reparametrised_weights():
    model = Wrap(
        lambda m, x: m.old(m.new(m.scaled(x))[0]),
        scaled=Scaled(3, 4),
        new=parametrizations.weight_norm(nn.LSTM(4, 5), "weight_hh_l0"),
        old=nn.utils.weight_norm(nn.GRU(5, 2), "weight_ih_l0"),
    )
    compile_and_compare(model, *sequences(3), dynamic_shapes=TIME_BATCH)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_other_float_types(dtype):
    layer, x = nn.GRU(3, 4).to(dtype).eval(), torch.randn(5, 2, 3, dtype=dtype)
    got = rnnexport.compile(layer, (x,))(x)[0]
    want = copy.deepcopy(layer).double()(x.double())[0]
    assert got.dtype == dtype
    torch.testing.assert_close(got.double(), want, atol=8 * torch.finfo(dtype).eps, rtol=0)


def test_strided_front_end_whose_example_shrinks_to_one_step():
    def run(m, x):
        features = nn.functional.max_pool1d(m.conv(x), 2).transpose(1, 2)
        y = m.head(m.gru(features)[0])
        return y - y[:, :1], y[:, -1:].squeeze(1)

    layers = {"conv": nn.Conv1d(2, 3, 3, 2), "gru": nn.GRU(3, 4, batch_first=True)}
    model = Wrap(run, head=nn.Linear(4, 2), **layers)
    shapes = ({0: "B", 2: "T"},)
    compiled = rnnexport.compile(model, (torch.randn(2, 2, 5),), dynamic_shapes=shapes)
    for x in (torch.randn(1, 2, 5), torch.randn(3, 2, 40)):
        assert_same(compiled(x), model(x))
