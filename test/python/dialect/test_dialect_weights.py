"""Reading a program's weights from the safetensors file beside it."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from rnnexport._errors import CompileError
from rnnexport._tools import run_tool

ELEMENTS = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.uint16,
    "i32": np.int32,
    "i64": np.uint64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
PAIR = "rnnexport.param @w : tensor<2xf32>"


def load(folder, symbols, name="w.safetensors"):
    source = folder / "model.mlir"
    source.write_text(f'module attributes {{rnnexport.weights = "{name}"}} {{\n{symbols}\n}}')
    return run_tool("rnnexport-opt", [source, "--rnnexport-load-weights"]).decode()


def framed(header):
    return struct.pack("<Q", len(header)) + header


def file_with(**changes):
    entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | changes
    return framed(json.dumps({"w": entry}).encode()) + bytes(8)


@pytest.mark.parametrize(("element", "dtype"), ELEMENTS.items())
def test_every_element_type(tmp_path, element, dtype):
    array = np.array([1, 0, 1], dtype)
    safetensors.numpy.save_file({"b": array, "none": array[:0]}, tmp_path / "w.safetensors")
    unsigned = f'{{dtype = "{array.dtype}"}}' if array.dtype.kind == "u" else ""
    symbols = [f"rnnexport.buffer @{key} : tensor<?x{element}> {unsigned}" for key in ("b", "none")]
    text = load(tmp_path, "\n".join(symbols))
    plain = text.replace(".000000e+00", "").replace("true", "1").replace("false", "0")
    assert f"dense<[1, 0, 1]> : tensor<3x{element}>" in plain
    assert f"dense<> : tensor<0x{element}>" in plain
    assert "rnnexport.weights" not in text


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "header is cut short"),
        (struct.pack("<Q", 2**64 - 1) + b"{}", "header is cut short"),
        (framed(b"{"), "header is not a table"),
        (framed(b"[" * 100_000), "header is not a table"),
        (framed(b"{}"), 'has no tensor "w"'),
        (file_with()[:-1], "points outside the file"),
        (file_with(data_offsets=[8, 0]), "is malformed"),
        (file_with(shape=[-2]), "is malformed"),
        (file_with(data_offsets=[0, 4]), '4 bytes of "w" do not make'),
        (file_with(dtype="I32"), 'holds "w" as I32, expected F32'),
        (file_with(shape=[1], data_offsets=[0, 4]), "as a 'tensor<1xf32>', expected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(tmp_path, contents, message):
    (tmp_path / "w.safetensors").write_bytes(contents)
    with pytest.raises(CompileError, match=message):
        load(tmp_path, PAIR)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CompileError, match="'w.safetensors' cannot be read"):
        load(tmp_path, PAIR)


def test_the_file_stays_within_the_folder(tmp_path):
    outside, folder = tmp_path / "model-weights", tmp_path / "model"
    outside.write_bytes(file_with())
    folder.mkdir()
    (folder / "link").symlink_to(outside)
    for name in (outside, "../model-weights", "link"):
        with pytest.raises(CompileError, match="must lie within the program's folder"):
            load(folder, PAIR, name)
