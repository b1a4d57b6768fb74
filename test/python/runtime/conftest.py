import os
import subprocess
from pathlib import Path

import pytest

from rnnexport._compiler import compile_mlir

HERE = Path(__file__).parent
CLANG = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "clang"


@pytest.fixture(scope="session")
def compile_model():
    """Compiles one of the files in models/."""
    return lambda name, **options: compile_mlir(
        (HERE / "models" / f"{name}.mlir").read_text(), {}, **options
    )


@pytest.fixture(scope="session")
def fresh_running_sum(compile_model):
    return compile_model("running_sum")


@pytest.fixture
def running_sum(fresh_running_sum):
    return fresh_running_sum.clone()


@pytest.fixture(scope="session")
def count_up(compile_model):
    return compile_model("count_up")


@pytest.fixture
def build_program(tmp_path):
    """Builds one of the files in programs/ against the headers in the test's folder."""

    def build(source, *flags):
        program = tmp_path / "program"
        strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-fuse-ld=lld", f"-I{tmp_path}"]
        command = [CLANG, *strict, HERE / "programs" / source, *flags, "-lm", "-o", program]
        subprocess.run(command, check=True)
        return program

    return build
