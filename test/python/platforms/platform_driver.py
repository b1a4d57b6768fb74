"""Has programs/driver.c make the calls of some cases, and checks what it prints."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from platform_models import Call, Case, Outcome

PROGRAMS = Path(__file__).parent / "programs"
WITH_CHECKS = f"-I{PROGRAMS.parents[1] / 'runtime' / 'programs'}"
"""For a program that includes check.h."""
LLVM = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin"


# In the order of rnnexport_dtype, which counts from 1.
_DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
_CHECK_FAILED = 2


def output_of(*command: str | Path, **options: object) -> str:
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert finished.returncode == 0, (command, finished.stdout[-2000:], finished.stderr[-2000:])
    return finished.stdout


def save_all(cases: Sequence[Case], target: str, folder: Path, suffix: str) -> list[Path]:
    paths = [folder / f"{case.name}{suffix}" for case in cases]
    for case, path in zip(cases, paths, strict=True):
        case.compiled(target).save(path)
    return paths


def declared_in(header: Path) -> set[str]:
    """The functions that a model's header declares."""
    code = output_of(LLVM / "clang", "-E", "-P", "-ffreestanding", "-nostdlibinc", header)
    return set(re.findall(rf"\b({header.stem}_\w+)\(", code))


def uses_x18(library: Path) -> bool:
    """On AArch64, Apple's systems and Android keep that register for themselves."""
    code = output_of(LLVM / "llvm-objdump", "-d", "--no-show-raw-insn", library)
    assert re.search(r"\bx17\b", code)
    return re.search(r"\b[wx]18\b", code) is not None


def build_driver(cases: Sequence[Case], folder: Path, *flags: str) -> Path:
    """An object that defines `runCases`, as programs/driver.h says. The headers are in `folder`."""
    (folder / "cases.h").write_text(_tables(cases))
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-nostdlibinc"]
    files = [f"-I{folder}", f"-I{PROGRAMS}", PROGRAMS / "driver.c", "-o", folder / "driver.o"]
    output_of(LLVM / "clang", "-c", "-O1", *strict, *flags, *files)
    return folder / "driver.o"


def check_printed(cases: Sequence[Case], printed: str) -> None:
    """Compares with the native results. Other lines may come before and after the driver's."""
    found = re.findall(r"^case (\w+)\n(.*?)^end$", printed.replace("\r", ""), re.M | re.S)
    assert [name for name, _ in found] == [case.name for case in cases], printed[-2000:]
    for case, (_, text) in zip(cases, found, strict=True):
        case.check([_outcome(each) for each in re.split("^call ", text, flags=re.M)[1:]])


def _outcome(text: str) -> Outcome:
    status, *lines = text.splitlines()
    if int(status, 16) != 0:
        assert int(status, 16) == _CHECK_FAILED, text
        return "\n".join(lines)
    outputs = []
    for line in lines:
        description, _, data = line.partition(":")
        dtype, *shape = (int(word, 16) for word in description.split())
        elements = np.frombuffer(bytes.fromhex(data), _DTYPES.split()[dtype - 1])
        outputs.append(elements.reshape(shape))
    return outputs


def _tables(cases: Sequence[Case]) -> str:
    lines = [f'#include "{case.name}.h"' for case in cases] + ['#include "case.h"']
    for case in cases:
        calls = ",\n".join(
            _call(case, *each) for each in zip(case.calls, case.expected, strict=True)
        )
        lines.append(f"static const Call callsOf_{case.name}[] = {{{calls}}};")
    rows = ", ".join(f"CASE({case.name}, callsOf_{case.name})" for case in cases)
    return "\n".join([*lines, f"static const Case kCases[] = {{{rows}}};\n"])


def _call(case: Case, call: Call, expected: Outcome) -> str:
    prefix = case.name if call.method in ("forward", "flush") else f"{case.name}_{call.method}"
    fields = [
        f".flush = (Flush){prefix}_flush" if call.method == "flush" else f".run = (Run){prefix}_run"
    ]
    if call.inputs:
        fields.append(
            f".inputs = (const rnnexport_tensor[]){{{', '.join(map(_tensor, call.inputs))}}}"
        )
    if isinstance(expected, list) and expected:
        fields.append(f".outputCount = {len(expected)}")
        fields.append(f".outputBytes = {{{', '.join(str(each.nbytes) for each in expected)}}}")
    return f"{{{', '.join(fields)}}}"


def _tensor(array: np.ndarray) -> str:
    padded = array.tobytes() + bytes(8 - array.nbytes % 8)
    words = ",".join(map(hex, np.frombuffer(padded, np.uint64)))
    dtype, shape = f"RNNEXPORT_{array.dtype.name.upper()}", ", ".join(map(str, array.shape or [0]))
    data = f"(void *)(const uint64_t[]){{{words}}}"
    return f"{{{data}, {array.nbytes}, {dtype}, {array.ndim}, {{{shape}}}}}"
