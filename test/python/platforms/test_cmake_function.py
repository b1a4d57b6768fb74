"""`rnnexport_add_model`, as a project that has the Python package uses it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

BIN = Path(sys.executable).parent
SCALE = """
func.func @forward(%x: tensor<2xf32>) -> tensor<2xf32> {
  %factors = arith.constant dense<[FACTOR, 1.0]> : tensor<2xf32>
  %y = arith.mulf %x, %factors : tensor<2xf32>
  return %y : tensor<2xf32>
}
"""
ADD = """
<ir_version: 9, opset_import: ["": 17]>
model (float[N] x, float[N] total) => (float[N] y, float[N] next) {
  next = Add(x, total)
  y = Sin(next)
}
"""
MAIN = """
#include "adder.h"
#include "scale.h"
#include <stdio.h>

int main(void) {
  float x[adder_input_x_size_0] = {1, 2};
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 1, {2}}, scaled = {0}, sine = {0};
  scale_stream *scale;
  adder_stream *adder;
  if (scale_create(&scale) || adder_create(&adder) || scale_run(scale, &input, &scaled) ||
      adder_run(adder, &input, &sine) || adder_run(adder, &input, &sine))
    return 1;
  printf("%f %f", *(float *)scaled.data, *(float *)sine.data);
}
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package():
    return output_of(BIN / "rnnexport", "--cmake-dir").strip()


def configure(package, source, lines, *flags, languages="NONE"):
    head = f"cmake_minimum_required(VERSION 3.20)\nproject(App {languages})\n"
    (source / "CMakeLists.txt").write_text(f"{head}find_package(RNNExportModels REQUIRED)\n{lines}")
    folders = ["-S", source, "-B", source / "out", f"-DRNNExportModels_DIR={package}"]
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    command = ["cmake", "-G", "Ninja", *folders, *flags]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def test_a_program_follows_its_models(package, tmp_path):
    (source := tmp_path / "the app's folder").mkdir()
    (source / "main.c").write_text(MAIN)
    (source / "a model.mlir").write_text(SCALE.replace("FACTOR", "3.0"))
    onnx.save(onnx.parser.parse_model(ADD), source / "add.onnx")
    np.save(source / "first.npy", np.array([0.5, 0], "f4"))
    lines = """
        rnnexport_add_model(scale SOURCE "a model.mlir" SHARED THREADS 1)
        rnnexport_add_model(second SOURCE add.onnx NAME adder
          INPUTS x=zeros:2 total=first.npy STATE total=next OPTIONS --static)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE scale second)
    """
    configured = configure(package, source, lines, languages="C")
    assert configured.returncode == 0, configured.stderr

    def build():
        log = output_of("cmake", "--build", source / "out", "--target", "app")
        numbers = [float(word) for word in output_of(source / "out/app", cwd="/").split()]
        return log.count("Compiling the model"), pytest.approx(numbers, abs=1e-5)

    assert build() == (2, [3, np.sin(2.5)])
    assert build()[0] == 0
    (source / "a model.mlir").write_text(SCALE.replace("FACTOR", "5.0"))
    assert build() == (1, [5, np.sin(2.5)])
    np.save(source / "first.npy", np.array([1, 0], "f4"))
    assert build() == (1, [5, np.sin(3)])


def toolchain(system, processor, *more):
    return [f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_SYSTEM_PROCESSOR={processor}", *more]


@pytest.mark.parametrize(
    ("flags", "kind", "target", "files"),
    [
        (toolchain("Linux", "aarch64"), "", "aarch64", "m.a m.h"),
        (toolchain("Windows", "AMD64"), "SHARED", "x86-64-windows", "m.dll m.h m.lib"),
        (toolchain("Windows", "x86_64"), "", "x86-64-windows", "m.h m.lib"),
        (toolchain("Darwin", "arm64"), "SHARED", "aarch64-macos", "m.dylib m.h"),
        (
            toolchain("Darwin", "arm64", "-DCMAKE_OSX_ARCHITECTURES=x86_64"),
            "",
            "x86-64-macos",
            "m.a m.h",
        ),
        (
            toolchain("Android", "aarch64", "-DCMAKE_SYSTEM_VERSION=1"),
            "",
            "aarch64-android",
            "m.a m.h",
        ),
        (
            toolchain("Generic", "arm", "-DCMAKE_C_FLAGS=-mthumb -mcpu=cortex-m55+nodsp"),
            "",
            "cortex-m55",
            "m.a m.h",
        ),
        (toolchain("Generic", "cortex-m4"), "", "cortex-m4", "m.a m.h"),
        (toolchain("Linux", "x86_64"), "TARGET wasm32", "wasm32", "m.d.ts m.js m.wasm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_toolchain_gives_the_target(package, tmp_path, flags, kind, target, files):
    (tmp_path / "m.mlir").write_text(SCALE.replace("FACTOR", "3.0"))
    configured = configure(
        package, tmp_path, f"rnnexport_add_model(m SOURCE m.mlir {kind})", *flags
    )
    assert configured.returncode == 0, configured.stderr
    assert f"the model m for {target}\n" in output_of("cmake", "--build", tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out/m.rnnexport").iterdir()) == files.split()


@pytest.mark.parametrize(
    ("flags", "arguments", "words"),
    [
        (toolchain("Linux", "riscv64"), "SOURCE m.mlir", "Linux on riscv64"),
        (toolchain("Generic", "cortex-m0"), "SOURCE m.mlir", "no target for this toolchain"),
        ([], "SOURCE m.mlir TARGET cortex-m7 SHARED", "no SHARED"),
        ([], "SOURCE m.mlir THREAD 1", "does not know THREAD"),
        ([], "SOURCE m.mlir QUANTIZE", "needs a value after QUANTIZE"),
        ([], "SOURCE m.mlir NAME ../m", "cannot be '../m'"),
        ([], "THREADS 1", "needs a SOURCE"),
    ],
)
def test_mistakes_are_refused(package, tmp_path, flags, arguments, words):
    configured = configure(package, tmp_path, f"rnnexport_add_model(m {arguments})", *flags)
    assert configured.returncode != 0 and words in " ".join(configured.stderr.split())
