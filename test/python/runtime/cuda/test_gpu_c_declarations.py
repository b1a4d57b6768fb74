"""The double only mirrors our reading of the driver, so NVIDIA's own header has the last word."""

import ctypes
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from rnnexport._runtime.cuda import driver

HERE = Path(__file__).parent
CLANG = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "clang"
HEADERS = [
    *Path(sysconfig.get_path("purelib")).glob("nvidia/*/include/cuda.h"),
    *Path("/usr/local").glob("cuda/include/cuda.h"),
]

pytestmark = pytest.mark.skipif(not HEADERS, reason="there is no cuda.h")


def compile_with(assertions):
    folders = [HEADERS[0].parent, HERE.parents[3] / "lib" / "Runtime", HERE / "programs"]
    return subprocess.run(
        [CLANG, "-xc++", "-std=c++17", "-fsyntax-only", *(f"-I{f}" for f in folders), "-"],
        input='#include "declarations.cpp"\n'
        + "".join(f"static_assert({a});\n" for a in assertions),
        capture_output=True,
        text=True,
    )


def digit_of(kind):
    is_number = kind in (ctypes.c_int, ctypes.c_uint, ctypes.c_uint64, ctypes.c_size_t)
    return str(ctypes.sizeof(kind)) if is_number else "9"


def test_the_runtime_and_python_agree_with_the_header():
    assertions = [f"{name} == {getattr(driver, name)}" for name in dir(driver) if name[:2] == "CU"]
    for symbol, parameters in driver.FUNCTIONS.items():
        name = symbol.removesuffix("_v2")
        assertions.append(f'SYMBOL({name}) == "{symbol}"')
        assertions.append(f"parameterDigits({name}) == {''.join(map(digit_of, parameters)) or 0}")
    result = compile_with(assertions)
    assert result.returncode == 0, result.stderr


def test_a_disagreement_is_noticed():
    assert "static assertion failed" in compile_with(['SYMBOL(cuMemFree) == "cuMemFree"']).stderr
