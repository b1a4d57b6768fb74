"""Saved programs, .pt2 files, and files that hold no model."""

import codecs
import pickle
import subprocess
import sys

import pytest
import safetensors.torch
import torch
from export_checks import assert_agrees, sequences
from torch import nn
from torch.export import Dim, _patches

import rnnexport
from rnnexport._tools import run_tool


@pytest.fixture(scope="module")
def layer():
    torch.manual_seed(1)
    return nn.LSTM(3, 5, bidirectional=True).eval()


@pytest.fixture(scope="module")
def program(layer):
    return rnnexport.import_model(layer, sequences(3)[0])


def test_saved_programs_hold_the_same_model(tmp_path, layer, program):
    text, bytecode = tmp_path / 'a "b" é.mlir', tmp_path / "model.mlirbc"
    program.save(text)
    program.save(bytecode)
    assert bytecode.read_bytes().startswith(b"ML\xefR")
    assert len(list(tmp_path.iterdir())) == 4
    weights = safetensors.torch.load_file(f"{bytecode}.safetensors")
    torch.testing.assert_close(weights, dict(layer.state_dict()), atol=0, rtol=0)

    windows, inline = tmp_path / "windows.bin", tmp_path / "inline"
    windows.write_bytes(codecs.BOM_UTF8 + text.read_bytes().replace(b"\n", b"\r\n"))
    inline.write_text(str(program))
    for path in (text, bytecode, windows, inline):
        assert str(rnnexport.import_model(path)) == str(program)
    text.write_bytes(run_tool("rnnexport-opt", [text, "--rnnexport-decompose-rnn"]))
    assert_agrees(rnnexport.compile(str(text)), layer, *sequences(3))


def test_weights_must_lie_whole_beside_the_program(tmp_path, program):
    path, weights = tmp_path / "model.mlir", tmp_path / "model.mlir.safetensors"
    program.save(path)
    (tmp_path / "inner").mkdir()
    escaping = tmp_path / "inner" / "escaping.mlir"
    escaping.write_text(path.read_text().replace(weights.name, f"../{weights.name}"))
    with pytest.raises(rnnexport.LoadError, match="outside its folder"):
        rnnexport.compile(escaping)
    weights.write_bytes(weights.read_bytes()[:-5])
    with pytest.raises(rnnexport.LoadError, match=weights.name):
        rnnexport.compile(path)
    weights.unlink()
    with pytest.raises(rnnexport.LoadError, match="missing"):
        rnnexport.compile(path)
    with pytest.raises(rnnexport.Error, match="cannot write"):
        program.save(tmp_path / "absent" / "model.mlir")


def test_pt2_with_a_frozen_or_a_symbolic_length(tmp_path, layer):
    path, calls = tmp_path / "model.onnx", sequences(3, (6, 2), (1, 2), (20, 2))
    with path.open("wb") as file:
        torch.export.save(torch.export.export(layer, calls[0]), file)
    compiled = rnnexport.compile(path)
    assert_agrees(compiled, layer, calls[0])
    with pytest.raises(rnnexport.InputError, match="20"):
        compiled(*calls[2])
    with pytest.raises(rnnexport.UnsupportedError, match="exported with this size fixed"):
        rnnexport.compile(path, dynamic_shapes=({0: "T"},))

    # PyTorch caches how it traces the operator, whether patched or not.
    torch.ops.aten.lstm.input._dispatch_cache.clear()
    with _patches.register_lstm_while_loop_decomposition():
        symbolic = torch.export.export(layer, calls[0], dynamic_shapes=({0: Dim.DYNAMIC},))
    torch.ops.aten.lstm.input._dispatch_cache.clear()
    torch.export.save(symbolic, tmp_path / "model.pt2")
    assert_agrees(rnnexport.compile(tmp_path / "model.pt2"), layer, *calls)


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_checkpoints_are_never_unpickled(tmp_path):
    marker, zipped, plain = (tmp_path / name for name in ("marker", "zipped.pt2", "plain.onnx"))
    torch.save(Tripwire(marker), zipped)
    plain.write_bytes(pickle.dumps(Tripwire(marker)))
    for path in (zipped, plain):
        with pytest.raises(rnnexport.LoadError, match=f"{path.name}.*checkpoint.*nn.Module"):
            rnnexport.compile(path)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"PK\x03\x04 cut short", "truncated"),
        (b"\x7fELF\x02", "rnnexport.load"),
        (b"module { func.func @f(", "not a valid program"),
        (b"ML\xefR\x0d", "not a valid program"),
        (b"GIF89a", "not a .pt2"),
        (b"GIF89a\x01\x00", "not a .pt2, TorchScript, ONNX or MLIR file"),
        (b"<!DOCTYPE html>", "not a .pt2.*not a valid program"),
        (b"Bad Gateway", "not a .pt2.*not a valid program"),
        (b" \r\n", "empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (safetensors.torch.save({"w": torch.ones(1)}), "weights but no model"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "thing.pt2"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(rnnexport.LoadError, match=f"thing.pt2.*{cause}"):
        rnnexport.compile(path)


def test_compiling_a_program_imports_no_front_end(tmp_path, program):
    program.save(tmp_path / "model.mlir")
    script = """
import sys, rnnexport
assert not {"rnnexport._importers", "rnnexport._compiler"} & set(sys.modules)
rnnexport.import_model(sys.argv[1])
print([name for name in ("torch", "onnx") if name in sys.modules])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.mlir"]) == b"[]\n"
    )


def test_guards_on_inputs_that_a_star_collects():
    class Collects(nn.Module):
        def forward(self, first, *rest):
            return first[::2] + 1, rest[0][1::3] + 1

    axes = {"first": {0: Dim.AUTO}, "rest": ({0: Dim.AUTO},)}
    exported = torch.export.export(
        Collects(), (torch.randn(9), torch.randn(14)), dynamic_shapes=axes
    )
    assert any("rest" in guard for guard in exported._guards_code)
    assert_agrees(rnnexport.compile(exported), Collects(), (torch.randn(30), torch.randn(8)))
