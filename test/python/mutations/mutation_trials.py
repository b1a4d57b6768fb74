"""Gives a program to the tools and runs the code, to see whether anything crashes."""

import os
import random
import re
import resource
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rnnexport._tools import find_tool

TOOL_SECONDS = 15
"""Of processor time, so that a busy machine makes no difference."""
MOST_BYTES = 4 << 30

_PIPELINES = ["--rnnexport-lower-to-linalg", "--canonicalize", "--rnnexport-from-upstream"]
_VARIANTS = [
    ["--target=cuda"],
    ["--target=cuda"],
    ["--target=cuda"],
    ["--quantize=int8"],
    ["--threads=1"],
    ["--target=cuda", "--quantize=float16"],
    ["--target=aarch64", "--quantize=int8"],
    ["--target=wasm32"],
]
_FOREIGN = {"--target=aarch64", "--target=wasm32"}
# What only a pass that met something unforeseen would say.
_INTERNAL = re.compile(
    r"failed to legalize|not bufferized|LLVM|does not dominate|converge"
    r"|'(memref|llvm|nvvm|gpu|vector|rnnabi|rnncpu|rnngpu)\.\w+|op (operand|result) #\d+ must be"
)


class Fault(Exception):
    pass


@dataclass
class Outcome:
    compiled: bool = False
    refusal: str = ""


def _limit() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (TOOL_SECONDS, TOOL_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # AddressSanitizer reserves terabytes.
    if "ASAN_OPTIONS" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))


def _run(command: list[str], **variables: str) -> subprocess.CompletedProcess:
    options = {"capture_output": True, "text": True, "errors": "replace", "preexec_fn": _limit}
    return subprocess.run(command, env={**os.environ, **variables}, **options)


def run_tool(tool: str, *arguments: object) -> subprocess.CompletedProcess:
    """Raises a `Fault` if the tool crashes or hangs."""
    command = [str(find_tool(tool)), *map(str, arguments)]
    done = _run(command, LLVM_DISABLE_SYMBOLIZATION="1")
    if done.returncode not in (0, 1) or re.search("LLVM ERROR|Sanitizer", done.stderr):
        what = "hangs" if done.returncode == -signal.SIGXCPU else f"crashes ({done.returncode})"
        raise Fault(f"{what}: {tool} {' '.join(command[1:])}\n{done.stderr[:2000]}")
    return done


def _is_internal(message: str) -> bool:
    return bool(_INTERNAL.search(message)) and "is not supported" not in message


def _refusal(tool: str, program: Path, *flags: object) -> str:
    """Empty if the tool takes the program."""
    done = run_tool(tool, program, *flags)
    if done.returncode == 0:
        return ""
    errors = re.findall(r"^(.*?)error: (.*)", done.stderr, re.M) or [("", done.stderr)]
    for place, message in errors:
        # A target's limit names the tensor.
        is_located = re.search(r":[1-9]\d*:\d+", place) or ", the limit on " in message
        if not is_located or _is_internal(message):
            command = " ".join(map(str, [tool, program, *flags]))
            raise Fault(f"internal or unlocated error: {command}\n{done.stderr[:600]}")
    return errors[0][1]


def _run_library(library: Path, flags: list[str], rng: random.Random) -> None:
    """A model for a GPU runs on the double of the driver, which checks each access."""
    double = find_tool("rnnexport-compile").parents[1] / "test" / "cuda_double"
    folders = os.pathsep.join(filter(None, [str(double), os.environ.get("LD_LIBRARY_PATH")]))
    caller = Path(__file__).with_name("mutation_calls.py")
    command = [sys.executable, "-S", str(caller), str(library), str(rng.getrandbits(32))]
    done = _run(command, LD_LIBRARY_PATH=folders, RNNEXPORT_CUDA_EXACT_MEMORY="1")
    is_endless = done.returncode == -signal.SIGXCPU
    # Nothing can stop a kernel.
    if done.returncode and not (is_endless and "--target=cuda" in flags):
        what = "cannot be stopped" if is_endless else f"crashes ({done.returncode})"
        raise Fault(f"its code {what}: {' '.join(flags)}\n{done.stderr[:600]}")


def compile_and_run(program: Path, flags: list[str], rng: random.Random) -> str:
    """Raises a `Fault`, whose first line says what went wrong. Returns a clean error, if any."""
    library = program.with_name("mutant.wasm" if "--target=wasm32" in flags else "mutant.so")
    refusal = _refusal("rnnexport-compile", program, *flags, "-o", library)
    if not refusal and not _FOREIGN & set(flags):
        _run_library(library, flags, rng)
    return refusal


def try_program(program: Path, rng: random.Random, share_run: float) -> Outcome:
    """Only that share of the compilations goes on to make code, which takes the longest."""

    def attempt(flags: list[str]) -> str:
        if rng.random() < share_run:
            return compile_and_run(program, flags, rng)
        return _refusal("rnnexport-compile", program, *flags, "--stop-after=passes")

    _refusal("rnnexport-opt", program, rng.choice(_PIPELINES), "-o", os.devnull)
    if refusal := attempt([]):
        return Outcome(refusal=refusal)
    if '"T"' in program.read_text():
        attempt(["--stream=T"])
    attempt(rng.choice(_VARIANTS))
    return Outcome(compiled=True)
