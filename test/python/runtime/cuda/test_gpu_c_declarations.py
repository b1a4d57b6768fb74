"""The double only mirrors our reading of the driver, so NVIDIA's own header has the last word."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CLANG = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "clang"
HEADERS = [
    *Path(sysconfig.get_path("purelib")).glob("nvidia/*/include/cuda.h"),
    *Path("/usr/local").glob("cuda/include/cuda.h"),
]

pytestmark = pytest.mark.skipif(not HEADERS, reason="there is no cuda.h")


def compile_with(assertions):
    folders = [HEADERS[0].parent, HERE.parents[3] / "runtime", HERE / "programs"]
    return subprocess.run(
        [CLANG, "-xc++", "-std=c++17", "-fsyntax-only", *(f"-I{f}" for f in folders), "-"],
        input='#include "declarations.cpp"\n'
        + "".join(f"static_assert({a});\n" for a in assertions),
        capture_output=True,
        text=True,
    )


def test_the_runtime_agrees_with_the_header():
    result = compile_with([])
    assert result.returncode == 0, result.stderr


def test_a_disagreement_is_noticed():
    assert "static assertion failed" in compile_with(['SYMBOL(cuMemFree) == "cuMemFree"']).stderr
