"""Packed sequences become a layer's lengths."""

import pytest
import torch
from export_checks import Wrap, assert_same, compile_and_compare
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

SHAPES = ({0: "T", 1: "B"}, {0: "B"})


def ragged(steps, *lengths):
    """A time-major batch whose padding is NaN."""
    x, lengths = torch.randn(steps, len(lengths), 3), torch.tensor(lengths)
    return x.masked_fill((torch.arange(steps)[:, None] >= lengths)[..., None], torch.nan), lengths


def test_unsorted_rows_with_state_and_total_length():
    def run(m, x, lengths):
        packed = pack_padded_sequence(x, lengths.tolist(), enforce_sorted=False)
        first, state = m.lstm(packed)
        second, state = m.lstm(packed, state)
        fixed = pad_packed_sequence(first, True, -1.0, total_length=12)
        return fixed, pad_packed_sequence(second, total_length=x.size(0)), state

    model = Wrap(run, lstm=nn.LSTM(3, 4, bidirectional=True))
    calls = ragged(5, 2, 5, 3), ragged(1, 1), ragged(14, 4, 9, 9, 1)
    compiled = compile_and_compare(model, *calls, dynamic_shapes=SHAPES)
    with pytest.raises(rnnexport.InputError, match="total_length"):
        compiled(*ragged(14, 13))
    for lengths in ([0, 2], [2, 6]):
        with pytest.raises(rnnexport.InputError, match="length of [06] is out of range"):
            compiled(torch.randn(5, 2, 3), torch.tensor(lengths))


def test_sorted_rows_need_no_packed_data():
    model = Wrap(lambda m, *a: pad_packed_sequence(m.gru(pack_padded_sequence(*a))[0]))
    model.gru = nn.GRU(3, 4)
    program = rnnexport.import_model(model, ragged(5, 4, 2), dynamic_shapes=SHAPES)
    assert "lengths(" in str(program)
    assert "scatter" not in str(program)
    compiled, args = rnnexport.compile(program), ragged(9, 7, 7, 1)
    assert_same(compiled(*args), model(*args))
    with pytest.raises(rnnexport.InputError, match="decreasing"):
        compiled(*ragged(4, 1, 3))


def test_packed_input_whose_data_is_computed_on():
    def run(m, packed):
        y, h = m.gru(packed._replace(data=m.mix(packed.data)))
        return y.data, h

    def packed(*args):
        return (pack_padded_sequence(*ragged(*args), enforce_sorted=False),)

    model = Wrap(run, mix=nn.Linear(3, 2), gru=nn.GRU(2, 4, bidirectional=True))
    compile_and_compare(model, packed(5, 2, 5, 3), packed(1, 1), packed(9, 8, 1, 4, 8))
