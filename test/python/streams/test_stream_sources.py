"""One model from each kind of source, and inputs besides the recording."""

import io

import onnx
import pytest
import torch
import torch.nn.functional as F
from export_checks import Wrap
from stream_checks import as_stream, assert_streams, join, offline, spans
from torch import nn

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.chomped = nn.Conv1d(3, 4, 3, padding=4, dilation=2)
        self.down = nn.Conv1d(4, 4, 3, stride=2, padding=1)
        self.norm = nn.LayerNorm(4)
        self.up = nn.ConvTranspose1d(4, 4, 4, stride=2, padding=1)

    def forward(self, x):
        x = self.chomped(x)[:, :, :-4]
        y = self.norm(self.down(F.pad(x, (2, 0), "replicate")).transpose(1, 2))
        y = self.up(y.cumsum(1).tanh().transpose(1, 2))
        return x + y[:, :, : x.size(2)], y.mean(2)


def exported(model, x):
    return torch.export.export(model, (x,), dynamic_shapes=({2: torch.export.Dim.AUTO},))


def traced_onnx(model, x):
    file, axes = io.BytesIO(), {"x": {2: "T"}}
    torch.onnx.export(model, (x,), file, dynamo=False, input_names=["x"], dynamic_axes=axes)
    return onnx.load_from_string(file.getvalue())


SOURCES = {
    "script": lambda model, _: torch.jit.script(model),
    "pt2": exported,
    "traced onnx": traced_onnx,
    "exported onnx": lambda model, x: torch.onnx.export(exported(model, x)).model_proto,
}


@pytest.mark.parametrize("convert", SOURCES.values(), ids=SOURCES)
def test_each_source_streams_alike(convert):
    model, x = Network().eval(), torch.randn(2, 3, 40)
    compiled = as_stream(convert(model, x), x)
    assert_streams(compiled, model, [torch.randn(2, 3, length) for length in (2, 5, 33, 60)])
    # Only the mean waits: it takes in the steps that the sum crops.
    assert compiled.lookahead == 3


def test_time_is_named_by_the_dim_of_an_exported_program():
    model, x = nn.Conv1d(3, 2, 3, padding=1), torch.randn(2, 3, 40)
    program = torch.export.export(model, (x,), dynamic_shapes=({2: torch.export.Dim("T")},))
    assert_streams(as_stream(program, dynamic_shapes=None), model, [x])


class Assignments(nn.Module):
    def forward(self, x):
        y, woven = x.clone(), x.new_zeros(2, 3, 2 * x.size(2))
        y[..., 1:] -= 0.5 * x[..., :-1]
        y[:, :2] = y[:, 1:].tanh()
        y[..., 0] = 3
        woven[..., 1::2] = x
        return y, woven


@pytest.mark.parametrize("kind", ["traced onnx", "exported onnx"])
def test_slices_that_onnx_assigns_to_by_scattering(kind):
    model, x = Assignments().eval(), torch.randn(2, 3, 40)
    compiled = as_stream(SOURCES[kind](model, x), x)
    assert_streams(compiled, model, [torch.randn(2, 3, length) for length in (1, 2, 33)])
    assert compiled.lookahead == 0


def test_sizes_that_pass_through_floats():
    def forward(m, x):
        length = x.size(2) + torch.tensor(0)
        turned = x * torch.arange(x.size(2), dtype=torch.float32).cos()
        return turned, m.down(x)[..., : torch.ceil(length / 3).long()]

    model, x = Wrap(forward, down=nn.Conv1d(3, 2, 4, 3, 3)), torch.randn(2, 3, 40)
    compiled = as_stream(traced_onnx(model, x), x)
    recordings = [torch.randn(2, 3, length) for length in (1, 2, 3, 31)]
    assert_streams(compiled, model, recordings)
    assert compiled.lookahead == 0


def test_a_size_that_float32_soon_rounds_wrongly_is_refused():
    def forward(_, x):
        return x[..., : torch.ceil(torch.as_tensor(441 * x.size(2) / 440)).long()]

    with pytest.raises(rnnexport.UnsupportedError, match="how floats round"):
        as_stream(Wrap(forward), torch.randn(2, 3, 40))


def test_padding_to_a_fixed_length_makes_each_step_wait_for_it():
    model = Wrap(lambda _, x: F.pad(x, (0, 20 - x.size(2))).flip(2).cumsum(2)[..., : x.size(2)])
    compiled = as_stream(model, torch.randn(2, 3, 9))
    assert_streams(compiled, model, [torch.randn(2, 3, length) for length in (1, 19, 20, 25)])
    assert compiled.lookahead == 19


def test_inputs_and_outputs_at_different_rates():
    def forward(m, wave, features):
        return wave * m.up(features), features + m.down(wave)

    model = Wrap(forward, up=nn.ConvTranspose1d(2, 1, 8, 4, 2), down=nn.Conv1d(1, 2, 12, 4, 4))
    wave, features = torch.randn(1, 1, 84), torch.randn(1, 2, 21)
    compiled = as_stream(model, wave, features, dynamic_shapes=({2: "4*T"}, {2: "T"}))
    for pattern in ([1], [0, 3, 1, 1, 9]):
        chunks = [
            (wave.narrow(2, 4 * start, 4 * size), features.narrow(2, start, size))
            for start, size in spans(21, pattern)
        ]
        torch.testing.assert_close(join(compiled, chunks), offline(model, wave, features))
    assert compiled.lookahead == 1


def test_a_first_state_and_a_condition_as_inputs():
    def forward(m, x, first, voice):
        summary = m.both_ways(voice)[0].mean(0)
        return m.gru(x + summary.repeat(len(x), 1, 1), first)

    model = Wrap(forward, gru=nn.GRU(4, 4), both_ways=nn.GRU(3, 2, bidirectional=True))
    others = torch.randn(1, 2, 4), torch.randn(7, 2, 3)
    compiled = as_stream(
        model, torch.randn(9, 2, 4), *others, dynamic_shapes=({0: "T"}, None, None)
    )
    assert_streams(compiled, model, [torch.randn(length, 2, 4) for length in (1, 25)], *others)


def test_a_models_own_state_moves_on_with_each_recording():
    def forward(m, x):
        both = torch.cat([m.last, x])
        y, m.h = m.gru(both[2:] - both[:-2], m.h)
        m.last = both[-2:]
        return y

    state = {"h": nn.Buffer(torch.randn(1, 2, 4)), "last": nn.Buffer(torch.randn(2, 2, 4))}
    model = Wrap(forward, gru=nn.GRU(4, 4), **state)
    compiled = as_stream(model, torch.randn(9, 2, 4), axis=0)
    for length, pattern in [(11, [1]), (1, [1]), (20, [0, 3, 1, 7])]:
        x = torch.randn(length, 2, 4)
        chunks = [(x.narrow(0, *span),) for span in spans(length, pattern)]
        torch.testing.assert_close(join(compiled, chunks), offline(model, x))
