"""The ES module beside a WebAssembly model, and its types."""

import ctypes
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import rnnexport
from rnnexport._compiler import compile_mlir

HERE = Path(__file__).parent
MODELS = HERE.parent / "runtime/models"
CASES = re.findall(r'^  async "(.+)"\(\) \{$', (HERE / "web/cases.js").read_text(), re.M)
FLOAT32 = 12
NAMES = r"""
!t = tensor<1xf32>
func.func @forward(%a: !t {rnnexport.name = "__proto__"}, %b: !t {rnnexport.name = "constructor"},
                   %c: !t {rnnexport.name = "*/ \22\0A\\ é\E2\80\A8😀${x}"})
    -> (!t {rnnexport.name = "21"}, !t {rnnexport.name = "__proto__"}, !t {rnnexport.name = "7"},
        !t {rnnexport.name = "then"}, !t {rnnexport.name = "then"}) {
  return %a, %b, %c, %a, %b : !t, !t, !t, !t, !t
}
"""


def write_native_state(text, path):
    """What the C interface saves once `total` is [2, 3, 4] and `last` is a row of ones."""
    compile_mlir(text, {}).save(path.with_suffix(".so"))
    library, stream = ctypes.CDLL(path.with_suffix(".so")), ctypes.c_void_p()
    assert library.native_create(ctypes.byref(stream)) == 0
    x, calls = np.ones(3, "f4"), np.zeros(3, "f4")
    layout = "PNii8q"
    inputs = struct.pack(layout, x.ctypes.data, 12, FLOAT32, 2, 1, 3, *[0] * 6)
    inputs += struct.pack(layout, calls.ctypes.data, 12, FLOAT32, 1, 3, *[0] * 7)
    assert library.native_run(stream, inputs, ctypes.create_string_buffer(len(inputs))) == 0
    saved = ctypes.create_string_buffer(library.native_state_size(stream))
    assert library.native_save_state(stream, saved, ctypes.c_size_t(len(saved))) == 0
    library.native_destroy(stream)
    path.write_bytes(saved.raw)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    shutil.copytree(HERE / "web", folder, dirs_exist_ok=True)
    (folder / "package.json").write_text('{"type": "module"}')
    files = {"sum": "running_sum", "count": "count_up", "methods": "methods", "draw": "generator"}
    texts = {name: (MODELS / f"{file}.mlir").read_text() for name, file in files.items()}
    for name, text in (texts | {"names": NAMES}).items():
        compile_mlir(text, {}, target="wasm32").save(folder / f"{name}.wasm")
    conv, x = torch.nn.Conv1d(2, 3, 6, stride=2, padding=2), torch.randn(1, 2, 8)
    options = {"dynamic_shapes": ({2: "T"},), "stream": "T", "verify": False}
    rnnexport.compile(conv, (x,), **options, target="wasm32").save(folder / "chunks.wasm")

    write_native_state(texts["sum"], folder / "native.state")
    return folder


@pytest.mark.parametrize("case", CASES)
def test_under_node(folder, case):
    # An optimizer would hide allocations, and a collection would undo them.
    flags = ["--expose-gc", "--no-opt", "--no-sparkplug", "--min-semi-space-size=64"]
    subprocess.run(["node", *flags, "cases.js", case], cwd=folder, check=True, timeout=120)


def test_the_types_fit_the_model(folder):
    options = ["--strict", "--noEmit", "--target", "es2022", "--module", "es2022"]
    # Neither a browser's types nor Node's are needed.
    options += ["--lib", "es2020"]
    subprocess.run(["tsc", *options, "typed.ts"], cwd=folder, check=True, timeout=120)
