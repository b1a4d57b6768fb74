"""The command line, from a folder with an awkward name."""

import codecs
import contextlib
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import torch

import rnnexport
from rnnexport._cli import main, parser
from rnnexport._tools import run_tool

X = np.random.default_rng(0).normal(size=(5, 2, 4)).astype(np.float32)
H = np.random.default_rng(1).normal(size=(1, 2, 8)).astype(np.float32)
COMMANDS = ["compile", "import", "run", "verify", "bench", "profile", "explain"]


def save_gru(path, last="Identity", features=4):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        gru (float[T, B, {features}] x, float[1, B, 8] "h.0")
            => (float[T, 1, B, 8] y, float[1, B, 8] file) {{
            y, h = GRU <hidden_size = 8> (x, w, r, b, "", "h.0")
            file = {last}(h)
        }}""")
    random = np.random.default_rng(0)
    for name, shape in {"w": (1, 24, features), "r": (1, 24, 8), "b": (1, 48)}.items():
        weights = random.normal(0, shape[-1] ** -0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "mes modèles"
    folder.mkdir()
    with contextlib.chdir(folder):
        save_gru("gru é.onnx")
        np.save("x.npy", X)
        np.save("h.npy", H)
        assert main(["compile", "gru é.onnx", "-o", "gru.so", "-o", "a b.a", "-o", "é.o"]) == 0
        yield folder


@pytest.fixture(scope="module")
def expected():
    return onnxruntime.InferenceSession("gru é.onnx").run(None, {"x": X, "h.0": H})


def assert_outputs(expected):
    with np.load("out.npz") as outputs:
        assert outputs.files == ["y", "file"]
        for name, want in zip(outputs.files, expected, strict=True):
            np.testing.assert_allclose(outputs[name], want, atol=1e-5)
    Path("out.npz").unlink()


def test_each_kind_of_library_is_written():
    assert Path("a b.a").read_bytes().startswith(b"!<arch>")
    assert Path("é.o").read_bytes().startswith(b"\x7fELF")
    assert "a_b_run" in Path("a b.h").read_text()


@pytest.mark.parametrize(
    "inputs",
    ["x.npy h.npy", "h.0=h.npy x=x.npy", "named.npz", "unnamed.npz", "x=odd.npy h.0=h.npy"],
)
def test_inputs_in_any_order_and_layout(cli, expected, inputs):
    np.savez_compressed("named.npz", **{"h.0": H.astype(">f4"), "x": np.asfortranarray(X)})
    np.savez("unnamed.npz", arr_1=H, arr_0=X)
    np.save("odd.npy", np.asfortranarray(X.astype(">f4")))
    assert "y: float32[5, 1, 2, 8]" in cli(f"run gru.so -o out.npz {inputs}")
    assert_outputs(expected)


def test_imported_text_runs_with_crlf_and_a_mark(cli, expected):
    cli("import 'gru é.onnx' -o 'my gru.mlir'")
    program = Path("my gru.mlir")
    program.write_bytes(codecs.BOM_UTF8 + program.read_bytes().replace(b"\n", b"\r\n"))
    cli("run 'my gru.mlir' x.npy h.npy -o out.npz --dump-ir 'the stages'")
    assert_outputs(expected)

    stages = sorted(Path("the stages").glob("*.mlir"))
    assert len(stages) > 10
    assert "rnnexport.gru" in stages[0].read_text()
    assert "llvm.func" in stages[-1].read_text()
    assert b"linalg." in run_tool("rnnexport-opt", [stages[len(stages) // 2]])
    assert "define " in Path("the stages/model.ll").read_text()


def test_shapes_can_be_chosen(cli):
    assert "tensor<5x2x4xf32>" in cli("import 'gru é.onnx' x.npy h.npy --static")
    assert "tensor<?x2x4xf32>" in cli("import 'gru é.onnx' x.npy h.npy --dynamic x:0=T")


def test_verify_tries_several_sizes(cli):
    report = cli("verify 'gru é.onnx' --library gru.so")
    sizes = np.array(re.findall(r"^compared x\[(\d+), (\d+)", report, re.M), int)
    assert len(set(sizes[:, 0])) > 2 < len(set(sizes[:, 1]))
    assert (sizes[:, 0] != sizes[:, 1]).any()
    errors = dict(re.findall(r"^  (\w+) +(\S+)  ok", report, re.M))
    assert list(errors) == ["y", "file"]
    assert 0 < float(errors["y"]) < 1e-5


def test_verify_names_the_output_that_differs(cli):
    save_gru("other.onnx", last="Neg")
    report = cli("verify other.onnx x.npy h.npy --library gru.so", status=1)
    assert re.search(r"y +\S+  ok.*\n +file +\S+  TOO LARGE", report)


def test_quantizing(cli):
    save_gru("wide.onnx", features=256)
    report = cli("verify wide.onnx --quantize int8")
    assert float(re.search(r"^  y +(\S+)  ok", report, re.M)[1]) > 1e-4


class Stateful(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(4, 8)
        self.register_buffer("total", torch.zeros(8))

    def forward(self, x, hx: tuple[torch.Tensor, torch.Tensor], gain: float):
        y, _ = self.lstm(x, hx)
        self.total.add_(y.mean((0, 1)))
        return y * gain + self.total


@pytest.mark.parametrize("name", ["script.pt", "exported.pt2"])
def test_pytorch_files_with_state_and_nested_inputs(cli, name):
    torch.manual_seed(0)
    model, x, h = Stateful().eval().requires_grad_(False), torch.tensor(X), torch.tensor(H)
    if name == "script.pt":
        torch.jit.save(torch.jit.script(model), name)
    else:
        torch.export.save(torch.export.export(model, (x, (h, h.clone()), -0.5)), name)
    inputs = "x.npy hx.0=h.npy hx.1=zeros:1,2,8 gain=-0.5"
    cli(f"compile {name} {inputs} -o stateful.so")
    cli(f"run stateful.so {inputs} -o y.npy")
    np.testing.assert_allclose(np.load("y.npy"), model(x, (h, 0 * h), -0.5), atol=1e-5)
    report = cli(f"verify {name} {inputs} --library stateful.so")
    assert "agrees with PyTorch" in report
    assert ("compared x[5, 3, 4]" in report) == (name == "script.pt")


def test_bench_times_both_sides(cli):
    report = cli("bench 'gru é.onnx' random:20,1,4 zeros:1,1,8 --threads 1")
    assert re.search(r"rnnexport +[\d.]+ us.*\nONNX Runtime +[\d.]+ us", report)


def test_profile_names_the_node(cli):
    out = cli("profile 'gru é.onnx' x.npy h.npy --seconds 0.1")
    assert "GRU node" in out and "of peak" in out


def test_explain_fails_on_an_obstacle(cli):
    save_gru("unsupported.onnx", last="Det")
    assert "Det" in cli("explain unsupported.onnx", status=1)
    assert "The model compiles" in cli("explain 'gru é.onnx'")


def test_explain_shows_choices_by_node(cli):
    assert "pack" not in cli("explain 'gru é.onnx'")
    assert re.search(r"GRU node.*: pack: 8 x \d+ weights", cli("explain 'gru é.onnx' --remarks"))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("build gru.so", 2, "invalid choice"),
        ("compile 'gru é.onnx' -o gru.dll", 2, "must end in .so or .a or .o"),
        ("compile 'gru é.onnx' --threads 0", 2, "positive integer"),
        ("compile 'gru é.onnx' --dynamic T", 2, "x:0=T"),
        ("compile 'gru é.onnx' --target pdp11", 1, "pdp11"),
        ("compile 'gru é.onnx' -o nowhere/gru.so", 1, "no folder nowhere"),
        ("compile missing.onnx", 1, "cannot read missing.onnx"),
        ("compile x.npy", 1, "x.npy is not a"),
        ("compile .", 1, "not a regular file"),
        ("verify gru.so", 2, "--library"),
        ("run gru.so x.npy h.npy --quantize int8", 2, "already compiled"),
        ("run gru.so x.npy h.npy -o y.npy", 2, "2 outputs"),
        ("run gru.so x=x.npy x=x.npy", 2, "given twice"),
        ("run gru.so random:5x2", 2, "random:100,1,40"),
        ("run gru.so random:5:float33", 2, "float33"),
        ("run gru.so x.npy", 1, "'h.0' is missing"),
        ("run gru.so x.npy zeros:1,3,8", 1, "3"),
        ("run gru.so x.npy zeros:1,2,8:float64", 1, "expected float32"),
        ("run gru.so x.npy missing.npy", 1, "cannot read missing.npy: No such file"),
        ("run gru.so x.npy gru.h", 1, "not a .npy or .npz"),
        ("run gru.so x.npy short.npy", 1, "cannot read short.npy"),
        ("run gru.so x.npy objects.npy", 1, "cannot read objects.npy"),
    ],
)
def test_mistakes(cli, line, status, message):
    Path("short.npy").write_bytes(Path("h.npy").read_bytes()[:-5])
    np.save("objects.npy", np.array([{}]))
    assert message in cli(line, status)


def test_the_examples_in_the_help_and_the_manual_parse(cli):
    manual = (Path(__file__).parents[3] / "docs" / "cli.md").read_text()
    for command in COMMANDS:
        for text in (cli(f"{command} --help"), manual):
            examples = re.findall(rf"^ *rnnexport ({command} [^|#\n]*)", text, re.M)
            assert examples
            for example in examples:
                assert parser.parse(shlex.split(example)).model.suffix


def test_stages_show_only_on_a_terminal():
    command = [sys.executable, "-m", rnnexport.__name__, "run", "gru.so", "x.npy", "h.npy"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    reader, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"running ..." in os.read(reader, 1000)
    os.close(reader)
    os.close(terminal)


def test_static_is_refused_where_a_size_is_unknown(cli):
    assert "gives the sizes of 'x'" in cli("compile 'gru é.onnx' --static", status=2)


def test_verify_passes_a_number_in_the_declared_type_and_rank(cli):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        scale (float[N] x, float16[1] gain) => (float[N] y) {
            wide = Cast <to = 1> (gain)
            y = Mul(x, wide)
        }""")
    onnx.save(model, "scale.onnx")
    assert "agrees with" in cli("verify scale.onnx random:4 0.5")
