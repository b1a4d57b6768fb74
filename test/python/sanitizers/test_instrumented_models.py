"""Shows that the models under scripts/sanitize really are checked. Skipped anywhere else."""

import os
import subprocess
import sys

import pytest

from rnnexport._compiler import compile_mlir

pytestmark = pytest.mark.skipif(
    "libclang_rt.asan" not in os.environ.get("LD_PRELOAD", ""), reason="needs scripts/sanitize"
)

# The module claims to check its index, and does not.
READS_A_TEMPORARY = """
module attributes {rnnexport.checked} {
func.func @f(%x: tensor<?xf32>, %at: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%size) : tensor<?xf32>
  %copy = scf.for %i = %c0 to %size step %c1 iter_args(%to = %empty) -> tensor<?xf32> {
    %element = tensor.extract %x[%i] : tensor<?xf32>
    %next = tensor.insert %element into %to[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %wide = tensor.extract %at[] : tensor<i64>
  %index = arith.index_cast %wide : i64 to index
  %value = tensor.extract %copy[%index] : tensor<?xf32>
  %y = tensor.from_elements %value : tensor<f32>
  return %y : tensor<f32>
} }"""
CALLER = """
import sys, numpy, rnnexport
model = rnnexport.load(sys.argv[1])
for at in (2, 3):
    print(model(numpy.float32([4, 5, 6]), numpy.array(at)), flush=True)
"""


def test_a_read_just_past_the_working_memory_is_reported(tmp_path):
    path = tmp_path / "model.so"
    compile_mlir(READS_A_TEMPORARY, {}).save(path)
    run = subprocess.run([sys.executable, "-c", CALLER, path], capture_output=True, text=True)
    assert run.stdout == "6.0\n"
    assert "heap-buffer-overflow" in run.stderr
    assert "0 bytes after 12-byte region" in run.stderr
