"""Changes valid programs at random, and reports each mutant that verifies and then crashes a tool,
hangs it, gets an internal error, or gives code that crashes. A mutant's number is its seed.
"""

import argparse
import collections
import contextlib
import functools
import importlib
import random
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mutation_edits import fill_symbols, mutate
from mutation_trials import Fault, Outcome, run_tool, try_program

TESTS = Path(__file__).parents[2]
_FUNCTION = re.compile(r'^  "func\.func".*?^  \}\) .*?$\n', re.M | re.S)
# These are for the inputs of single passes, and are no part of a program.
_LOWERED = re.compile(r"memref|rnnabi|rnncpu|rnngpu|\"(llvm|gpu|vector|bufferization)\.")


@dataclass
class Result:
    number: int
    origin: str
    text: str
    outcome: Outcome | None = None
    """None if the mutant does not verify, or has a fault."""
    fault: str = ""


def _single_entries(module: str) -> Iterator[str]:
    entries = [each for each in _FUNCTION.findall(module) if '"private"' not in each]
    for kept in entries:
        yield _FUNCTION.sub(
            lambda m, kept=kept: m[0] * (m[0] == kept or m[0] not in entries), module
        )


def _prepare(program: str) -> str:
    for alias, meaning in re.findall(r"^(#\w+) = (.*)\n", program, re.M):
        program = re.sub(rf"{alias}\b", meaning, program.replace(f"{alias} = {meaning}\n", ""))
    # A program with the first two promises that it checks its own sizes and indices.
    program = re.sub(r"rnnexport\.(version|checked|weights)", r"source.\1", program)
    return _label_time(fill_symbols(program))


def _label_time(program: str) -> str:
    arguments = re.search(r'"func\.func"\(\) <\{(function_type = \((.*?)\) ->)', program)
    if arguments and "?" in arguments[2] and '"T"' not in program:
        labels = [
            ", ".join(f'"{"T" if n == sizes.index("?") else f"A{n}"}"' for n in range(len(sizes)))
            if "?" in sizes
            else ""
            for sizes in (re.findall(r"(\d+|\?)x", each) for each in arguments[2].split(", "))
        ]
        attributes = ", ".join(
            f"{{rnnexport.axes = [{each}]}}" if each else "{}" for each in labels
        )
        at = arguments.start(1)
        return f"{program[:at]}arg_attrs = [{attributes}], {program[at:]}"
    return program


@functools.cache
def programs_in(path: Path) -> list[str]:
    """One for each entry, with a time axis if it can have one."""
    printed = run_tool(
        "rnnexport-opt", path, "--split-input-file", "--mlir-print-op-generic"
    ).stdout
    modules = printed.split("// -----\n")
    entries = [entry for module in modules for entry in _single_entries(module)]
    return [_prepare(entry) for entry in entries if not _LOWERED.search(entry)]


def try_mutant(number: int, files: Sequence[Path], share_run: float) -> Result:
    rng = random.Random(number)
    path = rng.choice(files)
    text, edits = mutate(rng.choice(programs_in(path)), rng)
    result = Result(number, f"{path.name} after {', '.join(edits)}", text)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "mutant.mlir"
        program.write_text(text)
        try:
            verified = run_tool("rnnexport-opt", program)
            if verified.returncode == 0:
                result.text = verified.stdout
                program.write_text(result.text)
                result.outcome = try_program(program, rng, share_run)
        except Fault as fault:
            # Such a program does not verify, and the verifier is not ours.
            if not re.search(r"mlir::(?!rnn)\w+::\w+Op::verify", str(fault)) or result.text != text:
                result.fault = str(fault).replace(f"{folder}/", "")
    return result


def write_contract_cases(folder: Path) -> Path:
    """The programs that the tests of the input contract build."""
    sys.path.append(str(TESTS / "python" / "foreign"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, cases in importlib.import_module("test_contract_ops").GROUPS.items():
        (folder / f"{name}.mlir").write_text("\n// -----\n".join(case.text for case in cases))
    return folder


def find_files(places: Sequence[Path]) -> list[Path]:
    found = [sorted(place.rglob("*.mlir")) if place.is_dir() else [place] for place in places]
    return [path for paths in found for path in paths if programs_in(path)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "places", nargs="*", type=Path, help="files or folders (default: all tests)"
    )
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutant")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--run", type=float, default=0.5, help="the share that goes on to code")
    parser.add_argument("--keep", type=Path, default=Path("build/mutants"), help="for faulty ones")
    parser.add_argument("--refusals", action="store_true", help="print the clean errors too")
    options = parser.parse_args()
    places = options.places or [TESTS, write_contract_cases(options.keep / "contract")]
    files, counts = find_files(places), collections.Counter()
    options.keep.mkdir(parents=True, exist_ok=True)
    # An interrupt ends the run with its counts.
    with contextlib.suppress(KeyboardInterrupt):
        for number in range(options.first, options.first + options.count):
            result = try_mutant(number, files, options.run)
            counts["mutants"] += 1
            counts["verified"] += bool(result.outcome or result.fault)
            counts["compiled"] += bool(result.outcome and result.outcome.compiled)
            counts["faults"] += bool(result.fault)
            if result.fault:
                (options.keep / f"{number}.mlir").write_text(result.text)
                print(f"{number}: {result.origin}: {result.fault}", flush=True)
            elif options.refusals and result.outcome and result.outcome.refusal:
                print(f"{number} is refused: {result.outcome.refusal}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    return int(counts["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
