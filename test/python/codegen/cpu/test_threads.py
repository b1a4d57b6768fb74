"""Loops whose directions and rows run on different threads."""

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves

import rnnexport

# Steps and rows: too little for threads, then fewer and more rows than a block has steps.
SIZES = [(1, 1), (2, 5), (300, 1), (130, 2), (101, 7), (41, 16), (9, 101)]


@pytest.fixture(autouse=True)
def _inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def check_on_any_threads(model, make_inputs, folder, atol=1e-5, **options):
    rnnexport.compile(model, make_inputs(4, 3), **options).save(folder / "model.so")
    alone, *others = (rnnexport.load(folder / "model.so", threads=n) for n in (1, 2, 3, 5, 8))
    for size in SIZES:
        inputs = make_inputs(*size)
        want = alone(*inputs)
        torch.testing.assert_close(
            tree_leaves(want), tree_leaves(model(*inputs)), atol=atol, rtol=0
        )
        for threaded in others:
            torch.testing.assert_close(threaded(*inputs), want, atol=0, rtol=0)


def sequences(width):
    return lambda steps, batch: (torch.randn(steps, batch, width),)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.GRU, {"hidden_size": 37, "bidirectional": True, "num_layers": 2}),
        (nn.LSTM, {"hidden_size": 48, "num_layers": 2, "proj_size": 32}),
    ],
)
def test_layers(kind, options, tmp_path):
    check_on_any_threads(kind(19, **options).eval(), sequences(19), tmp_path)


def test_int8_rounds_each_row_on_its_own_thread(tmp_path):
    model = nn.LSTM(67, 64, bidirectional=True).eval()
    check_on_any_threads(model, sequences(67), tmp_path, atol=5e-2, quantize="int8")


class Padded(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(19, 48, bidirectional=True)

    def forward(self, x, lengths, state):
        output, state = self.gru(pack_padded_sequence(x, lengths, enforce_sorted=False), state)
        return pad_packed_sequence(output, total_length=x.size(0))[0], state


def test_lengths_and_a_given_state(tmp_path):
    def make_inputs(steps, batch):
        lengths = torch.randint(1, steps + 1, (batch,))
        return torch.randn(steps, batch, 19), lengths, torch.randn(2, batch, 48)

    check_on_any_threads(Padded().eval(), make_inputs, tmp_path)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_state_that_comes_out_of_a_branch(is_given, tmp_path):
    """It may be None, so the loops start from whichever buffer the branch gave."""

    def make_inputs(steps, batch):
        state = torch.randn(4, batch, 48), torch.randn(4, batch, 48)
        return torch.randn(steps, batch, 19), state if is_given or steps == 4 else None

    model = nn.LSTM(19, 48, num_layers=2, bidirectional=True).eval()
    check_on_any_threads(model, make_inputs, tmp_path)


class Cell(nn.Module):
    """A loop written by hand, in which `mix` may let the rows see each other."""

    def __init__(self, mix):
        super().__init__()
        self.mix, self.from_input, self.from_state = mix, nn.Linear(19, 64), nn.Linear(64, 64)

    def forward(self, x):
        h, outputs = x.new_zeros(x.size(1), 64), []
        for t in range(x.size(0)):
            h = torch.tanh(self.from_input(x[t]) + self.mix(self.from_state(h)))
            outputs.append(h)
        return torch.stack(outputs)


def softmax_of_each_row(h):
    return h.softmax(1)


def minus_mean_of_rows(h):
    return h - h.mean(0)


def plus_first_row(h):
    return h + h[:1]


def reversed_rows(h):
    return h.flip(0)


def over_row_number(h):
    return h / (1 + torch.arange(h.size(0))[:, None])


def regrouped_rows(h):
    return h.reshape(64, -1).t()


@pytest.mark.parametrize(
    "mix",
    [
        softmax_of_each_row,
        minus_mean_of_rows,
        plus_first_row,
        reversed_rows,
        over_row_number,
        regrouped_rows,
    ],
)
def test_cells_whose_rows_may_meet(mix, tmp_path):
    check_on_any_threads(Cell(mix).eval(), sequences(19), tmp_path)
