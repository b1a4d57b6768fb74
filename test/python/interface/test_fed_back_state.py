"""`state=`, against a loop that passes the outputs back by hand."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import rnnexport
from rnnexport import CompileError, InputError, UnsupportedError, _api
from rnnexport._cli import main

CHUNKS = list(torch.randn(3, 5, 2, 4, generator=torch.Generator().manual_seed(1)))
X = CHUNKS[0]
ODD = 'a "b":0=\\41,é*'


@pytest.fixture(scope="module")
def onnx_file(tmp_path_factory):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        model (float[T, B, 4] x, float[1, B, 4] cache_in_0, float[P, B, 4] cache_in_1, int64[1] odd)
            => (float[T, B, 4] y, float[1, B, 4] cache_out_0, float[Q, B, 4] cache_out_1,
                int64[1] oddn) {
            cache_out_1 = Concat <axis = 0> (cache_in_1, x)
            mean = ReduceMean <axes = [0]> (cache_out_1)
            mixed = Add(mean, cache_in_0)
            cache_out_0 = Tanh(mixed)
            y = Mul(x, mixed)
            one = Constant <value_ints = [1]> ()
            oddn = Add(odd, one)
        }""")
    model.graph.input[3].name = model.graph.node[-1].input[0] = ODD
    onnx.save(model, path := tmp_path_factory.mktemp("state") / "model.onnx")
    return path


def test_onnx_state_that_grows_or_has_an_odd_name(each_target, onnx_file):
    session = onnxruntime.InferenceSession(onnx_file)
    kept = {"cache_in_0": X[:1].numpy(), "cache_in_1": X[:0].numpy(), ODD: np.array([0])}
    examples = {"x": X.numpy(), "cache_in_0": kept["cache_in_0"]}
    state = {"cache_in_*": "cache_out_*", ODD: "oddn"}
    compiled = rnnexport.compile(onnx_file, kwargs=examples, state=state)
    first = dict(kept)
    for x in CHUNKS:
        y, *new = session.run(None, {"x": x.numpy(), **kept})
        kept = dict(zip(kept, new, strict=True))
        assert_close(compiled(x.numpy()), (y,))
        compiled = compiled.clone()
    assert_close(compiled.state_dict(), kept)
    compiled.reset()
    assert_close(compiled.state_dict(), first)


def test_explain_suggests_pairs(onnx_file):
    report = rnnexport.explain(onnx_file)
    state = {"cache_in_0": "cache_out_0", "cache_in_1": "cache_out_1"}
    assert report.likely_state == state
    assert "--state 'cache_in_*=cache_out_*'" in str(report)
    assert not rnnexport.explain(onnx_file, state=state).likely_state


def test_the_command_line(onnx_file, tmp_path, capsys):
    model, library = str(onnx_file), str(tmp_path / "model.so")
    words = ["x=random:5,2,4", "--state", "cache_in_*=cache_out_*"]
    assert main(["compile", model, *words, "-o", library]) == 0
    assert "with state (cache_in_0: float32[1, ?, 4], cache_in_1" in capsys.readouterr().out
    inputs = ["random:5,2,4", "zeros:1,2,4", "zeros:0,2,4", "zeros:1:int64", *words[1:]]
    assert main(["verify", model, *inputs, "--library", library]) == 0
    assert "state 'cache_in_1'" in capsys.readouterr().out
    inputs[1] = "random:1,2,4"
    assert main(["verify", model, *inputs, "--library", library]) == 1
    assert main(["import", model, "--state", "cache_*=nothing_*"]) == 1
    assert "pairs nothing" in capsys.readouterr().err


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 6)

    def forward(self, x, hx: tuple[torch.Tensor, torch.Tensor] | None = None, gain: float = 1.0):
        return self.lstm(x * gain, hx)


def saved(model, args):
    return rnnexport.import_model(model, args)


@pytest.mark.parametrize(
    ("convert", "state"),
    [
        (lambda model, _: model, {"hx": 1}),
        (lambda model, _: torch.jit.script(model), {"hx.0": "output_1", "hx.1": "output.1.1"}),
        (torch.export.export, {"hx": "output_1"}),
        (saved, {"hx": "output.1"}),
    ],
)
def test_nested_state_of_each_source(convert, state):
    model, hx = Layer().eval(), (torch.randn(1, 2, 6), torch.randn(1, 2, 6))
    source = convert(model, (X, hx))
    compiled = rnnexport.compile(source, (X, hx), state=state, verify=source is model)
    assert [spec.name for spec in compiled.signature.inputs] == ["x"]
    for x in CHUNKS:
        y, hx = model(x, hx)
        assert_close(compiled(x), (y,))
    assert_close(list(map(torch.from_numpy, compiled.state_dict().values())), list(hx))


@pytest.mark.parametrize(
    ("model", "args", "shapes"),
    [(nn.LSTM(4, 6), (X,), ({0: "T", 1: "B"},)), (torch.jit.script(Layer()), (X, None), None)],
)
def test_none_starts_as_zeros(model, args, shapes):
    compiled = rnnexport.compile(
        model, args, dynamic_shapes=shapes, state={"hx": "output_1"}, verify=False
    )
    assert_close(torch.cat([compiled(x)[0] for x in CHUNKS]), model(torch.cat(CHUNKS))[0])


def lengthens(x, past: torch.Tensor | None = None):
    whole = x if past is None else torch.cat([past, x])
    return whole.mean(0), whole


def differences(x, past: torch.Tensor | None = None):
    """None is not zeros here, but an example of zeros does not show that."""
    first = x[:1] if past is None else past
    return x - torch.cat([first, x[:-1]]), x[-1:]


def layered(x, past):
    new = [(x if h is None else h + x, total + x) for h, total in past]
    return new[0][0] * new[0][1], new


@pytest.mark.parametrize(
    ("step", "past"),
    [(torch.jit.script(lengthens), None), (differences, None), (layered, [(None, X)])],
)
def test_state_starts_as_none_does(step, past):
    compiled = rnnexport.compile(step, (0 * X, past), state={"past": 1}, verify=step is differences)
    for x in CHUNKS:
        y, past = step(x, past)
        assert_close(compiled(x), (y,))
        compiled = compiled.clone()


def test_none_that_nothing_can_stand_for_is_refused():
    with pytest.raises(InputError, match="give an example with the first value"):
        rnnexport.import_model(torch.jit.script(differences), (0 * X, None), state={"past": 1})
    with pytest.raises(InputError, match="names the output 'new'"):
        rnnexport.import_model(differences, (X,), state={"past": "new"})
    with pytest.raises(InputError, match="'gain', which is compiled in"):
        rnnexport.import_model(Layer(), (X,), state={"gain": 0})


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> model {text}')


def test_only_an_axis_that_grows_starts_empty():
    model = parsed("""(float[T, B] x, float[T, B] past, float[1, C] h)
        => (float[?, B] present, float[?, ?] hn) {
            present = Concat <axis = 0> (past, x)
            mean = ReduceMean <axes = [0]> (x)
            hn = Add(h, mean)
        }""")
    compiled = rnnexport.compile(model, (X[:, 0].numpy(),), state={"past": "present", "h": "hn"})
    assert [x.shape for x in compiled.state_dict().values()] == [(0, 4), (1, 1)]


def test_the_command_line_verifies_sequences_and_optionals(tmp_path, capsys):
    model = parsed("""(float[4] x, seq(float[4]) line, optional(float[4]) gain)
        => (float[4] y, bool has, seq(float[4]) later) {
            zero = Constant <value_int = 0> ()
            y = SequenceAt(line, zero)
            has = OptionalHasElement(gain)
            rest = SequenceErase(line, zero)
            later = SequenceInsert(rest, x)
        }""")
    model.opset_import[0].version = 18
    onnx.save(model, path := str(tmp_path / "model.onnx"))
    inputs = ["random:4", "line.0=random:4", "line.1=random:4", "gain=none"]
    assert main(["verify", path, *inputs, "--state", "line=later"]) == 0
    assert "state 'line.1'" in capsys.readouterr().out


def test_mere_numbers_in_names_do_not_mislead_explain():
    model = parsed("""(float[3] input_1, float[2] input_2, float[2] input_3)
        => (float[3] output_0, float[2] output_1, float[2] output_2) {
            output_0 = Neg(input_1)
            output_1 = Neg(input_2)
            output_2 = Neg(input_3)
        }""")
    assert rnnexport.explain(model).likely_state == {"input_2": "output_1", "input_3": "output_2"}


def test_a_saved_program_starts_as_if_given_none(tmp_path):
    model = Layer().eval()
    saved(model, (X, model(X)[1])).save(tmp_path / "plain.mlir")
    rnnexport.import_model(tmp_path / "plain.mlir", state={"hx": 1}).save(tmp_path / "kept.mlir")
    compiled = rnnexport.compile(tmp_path / "kept.mlir")
    pieces = [compiled(x, gain=1.0)[0] for x in CHUNKS]
    assert_close(torch.cat(pieces), model(torch.cat(CHUNKS))[0])


@dataclasses.dataclass
class Inputs:
    x: torch.Tensor
    total: torch.Tensor


class Result(NamedTuple):
    total: torch.Tensor
    nothing: None
    y: torch.Tensor


def test_the_rest_of_a_container_stays():
    def step(given, limit=math.inf, big=10**30):
        return Result(given.total + given.x.sum(), None, given.x.clamp(max=limit) + given.total)

    compiled = rnnexport.compile(
        step, (Inputs(X, torch.tensor(2.0)),), state={"given.total": "total"}
    )
    assert_close(compiled({"x": X}).y, X + 2)
    result = compiled({"x": X}, math.inf, 10**30)
    assert result._fields == ("nothing", "y")
    assert_close(result.y, X + 2 + X.sum())


def test_complex_state():
    def step(x, h):
        h = h * 0.5j + x
        return h.real, h

    h = torch.randn(5, 2, 4, dtype=torch.complex64)
    compiled = rnnexport.compile(step, (X, h), dynamic_shapes={}, state={"h": 1})
    for x in CHUNKS:
        y, h = step(x, h)
        assert_close(compiled(x), (y,))


def test_inputs_that_the_model_changes_in_place():
    def step(x, cache, position, history):
        cache[position] = x
        position += 1
        history[0] = history[0] + cache.sum()
        return 2 * history[0]

    args = torch.randn(1, 8), torch.randn(512, 8), torch.tensor([3]), [torch.ones(())]
    options = {
        "state": {"cache": None, "position": "position", "history": None},
        "dynamic_shapes": {},
    }
    report = rnnexport.explain(step, args, **options, verify=False, remarks=True)
    assert any("updated in place" in remark.message for remark in report.remarks)
    compiled = rnnexport.compile(step, args, **options)
    for x in torch.randn(4, 1, 8):
        assert_close(compiled(x), step(x, *args[1:]))


def test_methods_share_state_by_name():
    class Model(Layer):
        def peek(self, hx):
            return hx[0].sum()

        def prime(self, x):
            return self.lstm(x)[1]

    model, hx = Model().eval(), (torch.zeros(1, 2, 6), torch.zeros(1, 2, 6))
    methods = {"forward": (X, hx), "peek": (hx,), "prime": (X,)}
    state = {"hx": ["forward.output.1", "prime.output"]}
    compiled = rnnexport.compile(model, methods=methods, state=state, verify=False)
    assert compiled.prime(X) == ()
    y, hx = model(CHUNKS[1], model.prime(X))
    assert_close(compiled(CHUNKS[1]), (y,))
    assert_close(compiled.peek(), hx[0].sum())

    own = rnnexport.compile(model, methods=methods, state={"forward.hx": 1}, verify=False)
    assert list(own.state_dict()) == ["forward.hx.0", "forward.hx.1"]
    assert_close(own.peek(hx), hx[0].sum())


def test_verify_finds_state_that_is_fed_back_wrongly(monkeypatch):
    def step(x, h):
        return x + h, h + 1

    program = rnnexport.import_model(lambda x, h: (x + h, h + 2), (X, X))
    monkeypatch.setattr(_api, "find_program", lambda *_: program)
    with pytest.raises(UnsupportedError, match="state 'h' is"):
        rnnexport.compile(step, (X, X), state={"h": 1})


@pytest.mark.parametrize(
    ("state", "error", "message"),
    [
        (["h"], InputError, "state must be a dict"),
        ({"g": "output_1"}, InputError, r"the inputs are \(x, h\)"),
        ({"h": "new"}, InputError, r"the outputs are \(output_0, output_1\)"),
        ({"h": "output"}, InputError, "1 tensors, with 'output', which has 2"),
        ({"h": [0, 1]}, InputError, "two outputs"),
        ({"h": None}, CompileError, "does not write to it"),
        ({"h": 0}, CompileError, "'h' cannot become state: .* does not fit"),
    ],
)
def test_wrong_pairs(state, error, message):
    with pytest.raises(error, match=message):
        rnnexport.import_model(lambda x, h: (x + h, h + 1), (X, X[0]), state=state)
