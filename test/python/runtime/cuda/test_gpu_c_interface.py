"""The header and the libraries of a model for CUDA."""

import re
import subprocess
from pathlib import Path

import pytest
from cuda_double import environment, library_folder
from device_tensors import MODELS, compiled_file

from rnnexport._compiler import compile_mlir

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


@pytest.mark.parametrize(
    ("model", "file"),
    [*(("running_sum", f"sum.{ending}") for ending in ("so", "a", "o")), ("pairs", "pairs.so")],
)
def test_a_c_program(tmp_path, model, file):
    compiled_file(model).save(library := tmp_path / file)
    folders = [f"-I{tmp_path}", f"-I{HERE.parent / 'programs'}"]
    sources = [HERE / "programs" / f"{model}.c", library, library_folder() / "libcuda.so.1"]
    command = ["cc", "-std=c99", *STRICT, *folders, *sources, "-lm", "-ldl", "-pthread"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run(tmp_path / "a.out", env=environment(), check=True)


def test_only_a_model_for_cuda_knows_of_it(tmp_path):
    compiled_file("running_sum").save(tmp_path / "gpu.so")
    compile_mlir((MODELS / "running_sum.mlir").read_text(), {}).save(tmp_path / "cpu.so")
    both = '#include "cpu.h"\n#include "gpu.h"\n'
    command = ["cc", *STRICT, "-fsyntax-only", "-xc++", "-I.", "-"]
    subprocess.run(command, input=both, text=True, cwd=tmp_path, check=True)
    assert "gpu_run_async" in (tmp_path / "gpu.h").read_text()
    assert "run_async" not in (tmp_path / "cpu.h").read_text()
    assert not re.search(b"libcuda|libdl|dlopen", (tmp_path / "cpu.so").read_bytes())

    assert b".visible .entry" in (tmp_path / "gpu.so").read_bytes()
    dynamic = subprocess.check_output(["readelf", "-d", tmp_path / "gpu.so"], text=True)
    assert set(re.findall(r"\[lib(\w+)\.so", dynamic)) <= {"c", "dl", "m", "pthread"}
