"""Uses an installed rnnexport as a new user would. scripts/wheel runs this in an empty folder."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import rnnexport

PACKAGE = Path(rnnexport.__file__).parent


def run(command, launcher=()):
    subprocess.run([*launcher, *command.split()], check=True, stdout=subprocess.DEVNULL)


def prove_onnx():
    import onnx.parser

    assert importlib.util.find_spec("torch") is None
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        gru (float[T, B, 4] x) => (float[T, 1, B, 8] y) { y = GRU <hidden_size = 8> (x, w, r, b) }
    """)
    random = np.random.default_rng(0)
    for name, shape in (("w", (1, 24, 4)), ("r", (1, 24, 8)), ("b", (1, 48))):
        weights = random.normal(0, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, "gru.onnx")

    run("rnnexport import gru.onnx -o gru.mlir")
    run("rnnexport-opt gru.mlir --rnnexport-lower-to-linalg")
    run("rnnexport-compile gru.mlir -o gru.so -o gru.a")
    run("rnnexport verify gru.onnx --library gru.so")
    run("rnnexport compile gru.onnx -o arm.so --target aarch64")
    run("rnnexport-compile gru.mlir -o gpu.so --target cuda --dump-ptx gpu.ptx")
    assert "ex2.approx" in Path("gpu.ptx").read_text()


def prove_torch():
    import torch

    lstm, x = torch.nn.LSTM(5, 9).eval(), torch.randn(30, 2, 5)
    rnnexport.compile(lstm, (torch.randn(4, 3, 5),)).save("lstm.so")
    torch.testing.assert_close(rnnexport.load("lstm.so")(x), lstm(x))


def prove_old_glibc():
    """Runs under the sysroot's loader, in the folder that `prove_onnx` filled."""
    import onnxruntime

    assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
    loader, tools = sys.argv[2:], PACKAGE / "_bin"
    Path("old").mkdir()
    run("gru.mlir --rnnexport-lower-to-linalg", [*loader, tools / "rnnexport-opt"])
    run("gru.mlir -o old/gru.so", [*loader, tools / "rnnexport-compile"])
    assert Path("old/gru.so").read_bytes() == Path("gru.so").read_bytes()
    x = np.random.default_rng(1).normal(size=(20, 3, 4)).astype(np.float32)
    expected = onnxruntime.InferenceSession("gru.onnx").run(None, {"x": x})
    np.testing.assert_allclose(rnnexport.load("old/gru.so")(x), expected, atol=1e-5)


def main():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert (PACKAGE / "py.typed").exists()
    assert not any(map(shutil.which, ("cc", "gcc", "clang", "ld", "ld.lld", "as", "ar")))

    {"onnx": prove_onnx, "old-glibc": prove_old_glibc, "torch": prove_torch}[sys.argv[1]]()

    loaded = "".join(log.read_text() for log in Path().glob("loaded.*"))
    assert "_bin/rnnexport-compile" in loaded
    assert not re.findall(r"file=\S*lib(?:LLVM|MLIR|clang|lld)\S*", loaded)


if __name__ == "__main__":
    main()
