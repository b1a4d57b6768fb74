"""Recurrent layers on each of the ways in which a GPU runs them."""

import pytest
import torch
from cuda_double import Result
from gpu_checks import assert_same, compile_and_compare, sequences
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

pytestmark = pytest.mark.usefixtures("exact_memory")


def count(cuda, counter, compiled, *args):
    before = getattr(cuda, counter)
    compiled(*args)
    return getattr(cuda, counter) - before


OPTIONS = {
    "lstm": lambda: nn.LSTM(5, 37),
    "lstm_of_one": lambda: nn.LSTM(5, 1),
    "lstm_projected": lambda: nn.LSTM(5, 24, proj_size=10, bidirectional=True),
    "lstm_stack": lambda: nn.LSTM(5, 16, num_layers=3, bidirectional=True, batch_first=True),
    "lstm_without_bias": lambda: nn.LSTM(5, 68, bias=False),
    "gru": lambda: nn.GRU(5, 50, num_layers=2),
    "gru_both_ways": lambda: nn.GRU(5, 32, bidirectional=True, batch_first=True),
    "rnn": lambda: nn.RNN(5, 132),
    "rnn_relu": lambda: nn.RNN(5, 67, nonlinearity="relu", bidirectional=True),
    "lstm_in_registers_and_shared_memory": lambda: nn.LSTM(5, 128),
    "gru_with_a_partial_run": lambda: nn.GRU(5, 126),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_layer_agrees_at_every_size(name):
    compile_and_compare(OPTIONS[name](), *sequences(5))


def test_initial_state_and_unbatched_input():
    layer = nn.LSTM(5, 20, num_layers=2, bidirectional=True)
    for batch in ((3,), ()):
        calls = [
            (torch.randn(steps, *batch, 5), tuple(torch.randn(2, 4, *batch, 20)))
            for steps in (4, 1, 9)
        ]
        compile_and_compare(layer, *calls)


@pytest.mark.parametrize("batch", [1, 4])
def test_static_sizes(batch):
    compile_and_compare(nn.GRU(5, 24), *sequences(5, (7, batch)), dynamic_shapes=(None,))


def test_double_precision():
    layer, x = nn.LSTM(5, 72).double(), torch.randn(6, 2, 5).double()
    compiled = compile_and_compare(layer, (x,))
    torch.testing.assert_close(compiled(x), layer(x), atol=1e-12, rtol=0)


def test_a_long_sequence_does_not_drift():
    compile_and_compare(nn.LSTM(5, 32), *sequences(5, (1500, 1)))


def test_a_batch_of_no_rows():
    compile_and_compare(nn.LSTM(5, 16, bidirectional=True), *sequences(5, (3, 2), (3, 0)))


def test_a_nan_stays_in_its_row():
    x = torch.randn(6, 3, 5)
    x[2, 1, 0] = torch.nan
    compile_and_compare(nn.GRU(5, 30), (x,))


@pytest.mark.parametrize("bidirectional", [False, True])
def test_launches_of_a_small_lstm_do_not_grow_with_the_length(cuda, bidirectional):
    layer = nn.LSTM(5, 64, bidirectional=bidirectional)
    compiled = compile_and_compare(layer, *sequences(5, (4, 2)))
    launches = {count(cuda, "launches", compiled, torch.randn(t, 2, 5)) for t in (1, 7, 120)}
    assert launches == {5 if bidirectional else 3}


def test_launches_do_not_grow_with_an_initial_state_either(cuda):
    calls = [(torch.randn(steps, 3, 5), tuple(torch.randn(2, 1, 3, 20))) for steps in (2, 9)]
    compiled = compile_and_compare(nn.LSTM(5, 20), *calls)
    assert {count(cuda, "launches", compiled, *args) for args in calls} == {3}


@pytest.mark.parametrize(
    "layer", [lambda: nn.LSTM(5, 256), lambda: nn.GRU(5, 190, bidirectional=True)]
)
def test_teams_of_blocks_give_way_to_steps_when_they_do_not_fit(cuda, layer):
    layer = layer()
    cuda.configure(multiprocessors=4)
    compiled = compile_and_compare(layer, *sequences(5, (5, 1)))
    assert cuda.cooperative_launches == 1
    assert len({count(cuda, "launches", compiled, torch.randn(t, 1, 5)) for t in (1, 6)}) == 1

    together = cuda.cooperative_launches
    x = torch.randn(3, 17, 5)
    assert_same(compiled(x), layer(x))
    assert cuda.cooperative_launches == together


def test_a_device_with_no_cooperative_launch_takes_steps(cuda):
    cuda.configure(cooperative_launch=0)
    compile_and_compare(nn.LSTM(5, 200), *sequences(5, (4, 1)))


def test_a_refused_cooperative_launch_gives_way_to_a_smaller_one(cuda):
    layer = nn.LSTM(5, 200)
    compiled = compile_and_compare(layer, *sequences(5, (2, 2)))
    cuda.fail("cuLaunchCooperativeKernel", result=Result.COOPERATIVE_LAUNCH_TOO_LARGE)
    # The refusal is remembered: two rows now share a team.
    for batch, tries in [(2, 2), (2, 1), (1, 1)]:
        x, before = torch.randn(3, batch, 5), cuda.calls("cuLaunchCooperativeKernel")
        assert_same(compiled(x), layer(x))
        assert cuda.calls("cuLaunchCooperativeKernel") - before == tries

    cuda.fail("cuLaunchCooperativeKernel", result=Result.COOPERATIVE_LAUNCH_TOO_LARGE)
    for tries in (1, 0):
        before = cuda.calls("cuLaunchCooperativeKernel")
        assert_same(compiled(x), layer(x))
        assert cuda.calls("cuLaunchCooperativeKernel") - before == tries


def test_the_least_shared_memory_of_any_device_is_enough(cuda):
    cuda.configure(compute_capability=86)
    compile_and_compare(nn.LSTM(5, 128), *sequences(5, (3, 2)))


@pytest.mark.parametrize("batch", [2, 35])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_large_layer_takes_one_launch_a_step_and_never_waits(cuda, kind, batch, monkeypatch):
    monkeypatch.delenv("RNNEXPORT_CUDA_EXACT_MEMORY")
    compiled = compile_and_compare(kind(5, 900), *sequences(5, (3, batch), (3, batch)))
    inputs = [torch.randn(steps, batch, 5) for steps in (1, 2)]
    short, long = (count(cuda, "launches", compiled, x) for x in inputs)
    assert long == short + 1
    assert count(cuda, "waits", compiled, inputs[0]) == count(cuda, "waits", compiled, inputs[1])


class Ragged(nn.Module):
    def __init__(self, layer, is_sorted):
        super().__init__()
        self.layer, self.is_sorted = layer, is_sorted

    def forward(self, x, lengths):
        y, state = self.layer(pack_padded_sequence(x, lengths, enforce_sorted=self.is_sorted))
        return pad_packed_sequence(y)[0], state


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("hidden", [20, 160])
def test_a_ragged_batch_ignores_its_padding(cuda, hidden, is_sorted):
    # Too few for a team for each row of the larger batches.
    cuda.configure(multiprocessors=8)
    calls = []
    for lengths in ([3, 6, 1], [1], [2, 2, 4, 3]):
        lengths = torch.tensor(sorted(lengths, reverse=True) if is_sorted else lengths)
        x = torch.randn(6, len(lengths), 5)
        x[torch.arange(6)[:, None] >= lengths] = torch.nan
        calls.append((x, lengths))
    compile_and_compare(Ragged(nn.LSTM(5, hidden, bidirectional=True), is_sorted), *calls)
