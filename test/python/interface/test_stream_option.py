"""`stream`, for each kind of source and in each function that takes it."""

import inspect
import itertools

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import torch
from torch import nn
from torch.export import Dim

import rnnexport

ALONG_T = {"dynamic_shapes": ({2: "T"},), "stream": "T"}


class Delayed(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.first = nn.Conv1d(3, width, 5, stride=2, padding=2)
        self.second = nn.Conv1d(width, width, 3, padding=1)

    def forward(self, x):
        y = self.first(x).tanh()
        return self.second(y)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(i for i, line in enumerate(lines) if text in line)


def streamed(model, x, lengths=(0, 3, 1, 2, 2, 2, 2, 2, 2), axis=2):
    join = torch.cat if isinstance(x, torch.Tensor) else np.concatenate
    ends = [0, *np.cumsum(lengths), x.shape[axis]]
    chunks = (x[(*[slice(None)] * axis, slice(*span))] for span in itertools.pairwise(ends))
    return join([*map(model, chunks), model.flush()], axis)


@pytest.fixture
def x():
    return torch.randn(1, 3, 23)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_script_whose_dim_bounds_the_recording_and_not_the_chunk(x):
    model, time = Delayed().eval(), Dim("T", min=4)
    options = {"dynamic_shapes": ({2: time},), "stream": time}
    compiled = rnnexport.compile(torch.jit.script(model), (x,), **options)
    assert compiled.flush().shape == (1, 4, 0)
    first = compiled(x[..., :3])
    with pytest.raises(rnnexport.InputError, match="at least 4"):
        compiled.flush()
    torch.testing.assert_close(torch.cat([first, streamed(compiled, x[..., 3:])], 2), model(x))


def test_a_pt2_file_streams_along_its_only_dynamic_axis(x, tmp_path):
    model, shapes = Delayed().eval(), ({2: Dim("T", min=4)},)
    torch.export.save(torch.export.export(model, (x,), dynamic_shapes=shapes), tmp_path / "m.pt2")
    compiled = rnnexport.compile(tmp_path / "m.pt2", stream="T")
    torch.testing.assert_close(streamed(compiled, x), model(x))


def test_inputs_are_cut_in_step_to_be_verified(x):
    def gated(x, gate):
        return nn.functional.avg_pool1d(x, 3, 1) * gate

    time, gate = Dim("T", min=3), torch.randn(1, 3, 21)
    compiled = rnnexport.compile(
        gated, (x, gate), dynamic_shapes=({2: time}, {2: time - 2}), stream=time
    )
    torch.testing.assert_close(compiled(x[..., :5], gate[..., :3]), gated(x, gate)[..., :3])
    with pytest.raises(rnnexport.InputError, match="'gate' is out of step"):
        compiled(x[..., :5], gate[..., :3])


def test_onnx_has_its_own_names(x):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        smooth (float[batch, 3, samples] x) => (float[batch, 3, frames] y) {
            y = AveragePool <kernel_shape = [3], strides = [2], pads = [1, 1]> (x)
        }""")
    with pytest.raises(rnnexport.InputError, match=r"they have \('batch', 'samples'\).*dynamic_sh"):
        rnnexport.compile(model, stream="T")
    compiled = rnnexport.compile(model, stream="samples")
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"x": x.numpy()}
    )
    chunks = np.split(x.numpy(), [0, 1, 8], 2)
    pieces = [y for (y,) in (*map(compiled, chunks), compiled.flush())]
    np.testing.assert_allclose(np.concatenate(pieces, 2), expected, atol=1e-6)


def test_programs_stream_before_or_after_they_are_saved(x, tmp_path):
    model = Delayed(width=64).eval()
    rnnexport.import_model(model, (x,), dynamic_shapes=({2: "T"},)).save(tmp_path / "whole.mlir")
    program = rnnexport.import_model(tmp_path / "whole.mlir", stream="T")
    program.save(tmp_path / "live.mlir")
    text = (tmp_path / "live.mlir").read_text()
    assert "rnnexport.param @second.weight : tensor<64x64x3xf32> loc" in text
    compiled = rnnexport.compile(tmp_path / "live.mlir", stream="T")
    torch.testing.assert_close(streamed(compiled, x), model(x))
    with pytest.raises(rnnexport.InputError, match="already a stream along 'T'"):
        rnnexport.import_model(program, stream="B")


def test_int8_streams_as_it_runs_whole(x, each_target):
    model, options = Delayed(width=64).eval(), {"quantize": "int8", "verify": False}
    compiled = rnnexport.compile(model, (x,), **ALONG_T, **options)
    error = (streamed(compiled, x) - model(x)).abs().max()
    assert 1e-5 < error < 2e-2


def test_a_restored_stream_flushes_the_kind_of_its_examples(x):
    model = Delayed().eval()
    compiled = rnnexport.compile(model, (x,), **ALONG_T, verify=False)
    other = compiled.clone()
    first = other(x)
    compiled.load_state_dict(other.state_dict())
    torch.testing.assert_close(torch.cat([first, compiled.flush()], 2), model(x))


def test_state_that_is_fed_back_goes_from_recording_to_recording():
    gru, x, h = nn.GRU(3, 4).eval(), torch.randn(9, 1, 3), torch.randn(1, 1, 4)
    options = {"dynamic_shapes": ({0: "T"}, None), "state": {"hx": 1}, "stream": "T"}
    compiled = rnnexport.compile(gru, (x, h), **options)
    for _ in range(2):
        expected, h = gru(x, h)
        pieces = [y for (y,) in (*map(compiled, x.split(4)), compiled.flush())]
        torch.testing.assert_close(torch.cat(pieces), expected)


def test_each_streamed_method_has_its_flush(x, tmp_path):
    model, along = Delayed().eval(), {"dynamic_shapes": ({2: "T"},)}
    y = model.first(x)
    methods = {
        "first": rnnexport.Example((x,), **along),
        "second": rnnexport.Example((y,), **along),
    }
    compiled = rnnexport.compile(model, methods=methods, stream="T")
    early = compiled.first(x), compiled.second(y)
    torch.testing.assert_close(torch.cat([early[0], compiled.first_flush()], 2), y)
    torch.testing.assert_close(torch.cat([early[1], compiled.second_flush()], 2), model.second(y))
    with pytest.raises(rnnexport.InputError, match=r"one of \(first_flush, second_flush\)"):
        compiled.flush()
    compiled.save(tmp_path / "m.so")
    header = (tmp_path / "m.h").read_text()
    assert "m_second_flush(" in header and "#define m_second_lookahead 1\n" in header


class Greedy(nn.Module):
    def forward(self, x):
        y = x - x.mean(2, keepdim=True)
        return y + x.flip(2)


def test_every_obstacle_is_listed_with_its_line(x):
    report = rnnexport.explain(Greedy(), (x,), **ALONG_T)
    places = [f"{__file__}:{line_of(Greedy.forward, word)}" for word in ("mean", "flip")]
    assert [each.location for each in report.unsupported] == places
    assert report.lookahead is None
    with pytest.raises(rnnexport.UnsupportedError, match=r"(?s)x\.mean\(2.*x\.flip\(2"):
        rnnexport.compile(Greedy(), (x,), **ALONG_T)


def test_explain_gives_the_lookahead_of_each_layer(x):
    report = rnnexport.explain(Delayed().eval(), (x,), **ALONG_T, verify=False)
    lines = [line_of(Delayed.forward, layer) for layer in ("first", "second")]
    assert [(each.location.line, each.steps) for each in report.delays] == [(n, 2) for n in lines]
    assert report.lookahead == 4 and "4 steps of lookahead" in str(report)


@pytest.mark.parametrize("value", [2, "", True, Dim.AUTO])
def test_what_names_no_axis_is_refused(value, x):
    with pytest.raises(rnnexport.InputError, match="expected the name of an axis"):
        rnnexport.import_model(Delayed().eval(), (x,), stream=value)


def test_a_profile_times_one_frame(x):
    profile = rnnexport.profile(Delayed().eval(), (x,), **ALONG_T, seconds=0.05)
    assert profile.inputs == "x: float32[1, 3, 2]"
    assert sum(row.operations for row in profile.rows) == pytest.approx(2 * 4 * (15 + 12), rel=0.01)
