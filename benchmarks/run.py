"""Times rnnexport beside PyTorch, ONNX Runtime, OpenVINO and IREE, within one process."""

import argparse
import contextlib
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import report
import torch
from engines import ENGINES, FLOAT32, OURS, Call, UnavailableError
from timing import peak_flops, race
from workloads import SUITES, Workload

# The largest error allowed to us, and to a peer.
FLOAT32_TOLERANCES = 1e-5, 1e-4
INT8_TOLERANCES = 2e-2, 1e-1


def first_output(result: Any) -> np.ndarray:
    return np.asarray(result[0] if isinstance(result, tuple | list) else result)


def keep_agreeing(name: str, calls: dict[str, Call], int8: bool) -> dict[str, Call]:
    """Drops a peer that is wrong, and stops if we are."""
    ours, theirs = INT8_TOLERANCES if int8 else FLOAT32_TOLERANCES
    trusted = next(engine for engine in (FLOAT32, "PyTorch", "ONNX Runtime") if engine in calls)
    reference = first_output(calls[trusted]())
    kept = {}
    for engine, call in calls.items():
        error = np.abs(first_output(call()) - reference).max()
        if error <= (ours if engine == OURS else theirs):
            kept[engine] = call
        elif engine == OURS:
            sys.exit(f"{name}: {engine} is off by {error:.1e}")
        else:
            print(f"{name}: {engine} is off by {error:.1e}, and is left out", file=sys.stderr)
    return kept


def measure(
    workload: Workload, engines: Sequence[str], threads: int, rounds: int, peak: float
) -> report.Row:
    torch.manual_seed(0)
    model = workload.build()
    calls = {}
    for engine in engines:
        with contextlib.suppress(UnavailableError):
            calls[engine] = ENGINES[engine](model, threads)
    seconds = race(keep_agreeing(workload.name, calls, model.int8), rounds)
    share = None if model.flops is None else model.flops / seconds[OURS] / peak
    return report.Row(workload.name, seconds, share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--without", nargs="+", choices=["OpenVINO", "IREE"], default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)

    engines = [name for name in ENGINES if name not in options.without]
    peak = peak_flops(options.threads)
    title = f"threads = {options.threads}, float32 FMA peak = {peak / 1e9:.0f} GFLOP/s"
    sections, everything = [title], []
    print(title, flush=True)
    for suite in options.suites:
        rows = [measure(w, engines, options.threads, options.rounds, peak) for w in SUITES[suite]]
        everything += rows
        sections.append(f"### {suite}\n{report.table(rows)}")
        print(f"\n{sections[-1]}", flush=True)

    options.output.mkdir(parents=True, exist_ok=True)
    stem = options.output / f"threads-{options.threads}"
    stem.with_suffix(".md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    report.plot(everything, title, stem.with_suffix(".png"))


if __name__ == "__main__":
    main()
