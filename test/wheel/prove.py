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

# How a file starts, up to the field that names its processor.
ELF_X86_64 = rb"\x7fELF.{14}\x3e\0"
ELF_AARCH64 = rb"\x7fELF.{14}\xb7\0"
ELF_ARM = rb"\x7fELF.{14}\x28\0"
MACHO_X86_64 = rb"\xcf\xfa\xed\xfe\x07\0\0\x01"
MACHO_AARCH64 = rb"\xcf\xfa\xed\xfe\x0c\0\0\x01"
ARCHIVE = rb"!<arch>\n.*"

# For each target: the suffix of its linked form, how that starts, and the files beside it.
TARGETS = {
    "x86-64": (".so", ELF_X86_64, [".h"]),
    "aarch64": (".so", ELF_AARCH64, [".h"]),
    "x86-64-windows": (".dll", rb"MZ.*PE\0\0\x64\x86", [".h", ".lib"]),
    "x86-64-macos": (".dylib", MACHO_X86_64, [".h"]),
    "aarch64-macos": (".dylib", MACHO_AARCH64, [".h"]),
    "aarch64-ios": (".dylib", MACHO_AARCH64, [".h"]),
    "aarch64-android": (".so", ELF_AARCH64, [".h"]),
    "cortex-m4": (".a", ARCHIVE + ELF_ARM, [".h"]),
    "cortex-m7": (".a", ARCHIVE + ELF_ARM, [".h"]),
    "cortex-m55": (".a", ARCHIVE + ELF_ARM, [".h"]),
    "wasm32": (".wasm", rb"\0asm", [".js", ".d.ts"]),
}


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
    run("rnnexport-compile gru.mlir -o gpu.so --target cuda --dump-ptx gpu.ptx")
    assert "ex2.approx" in Path("gpu.ptx").read_text()


def prove_targets():
    """Runs in the folder that `prove_onnx` filled. It needs each back end and linker."""
    for target, (suffix, start, companions) in TARGETS.items():
        Path(target).mkdir()
        path = Path(target, "gru").with_suffix(suffix)
        rnnexport.compile("gru.onnx", target=target).save(path)
        assert re.match(start, path.read_bytes(), re.DOTALL), path
        assert all(path.with_suffix(each).stat().st_size for each in companions), path
    run("rnnexport verify gru.onnx --library x86-64/gru.so")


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

    parts = {
        "onnx": prove_onnx,
        "old-glibc": prove_old_glibc,
        "targets": prove_targets,
        "torch": prove_torch,
    }
    parts[sys.argv[1]]()

    loaded = "".join(log.read_text() for log in Path().glob("loaded.*"))
    assert "_bin/rnnexport-compile" in loaded
    assert not re.findall(r"file=\S*lib(?:LLVM|MLIR|clang|lld|xml2)\S*", loaded)


if __name__ == "__main__":
    main()
