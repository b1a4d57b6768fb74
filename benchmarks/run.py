"""Times rnnexport beside PyTorch, ONNX Runtime, OpenVINO and IREE, within one process."""

import argparse
import contextlib
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import report
import torch
from engines import BY_HAND, ENGINES, FLOAT32, OURS, Call, UnavailableError
from timing import Peak, race
from workloads import SUITES, Model, Workload

import rnnexport

# The largest error allowed to us, and to a peer, in outputs of about 1 or less.
TOLERANCES = {None: (1e-5, 1e-4), "float16": (2e-3, 1e-4), "int8": (2e-2, 1e-1)}


class WrongResultError(Exception):
    """We disagree with the reference."""


def first_output(result: Any) -> np.ndarray:
    return np.asarray(result[0] if isinstance(result, tuple | list) else result)


def keep_agreeing(name: str, calls: dict[str, Call], model: Model) -> dict[str, Call]:
    """Drops a peer that is wrong, and raises if we are."""
    ours, theirs = TOLERANCES["int8" if model.is_int8_file else model.quantize]
    trusted = next(
        engine for engine in (FLOAT32, BY_HAND, "PyTorch", "ONNX Runtime") if engine in calls
    )
    # A stream moves on with each call, so each engine gets exactly one.
    outputs = {engine: first_output(call()) for engine, call in calls.items()}
    reference, kept = outputs[trusted], {}
    for engine, call in calls.items():
        error = np.abs(outputs[engine] - reference).max() / max(1, np.abs(reference).max())
        if error <= (ours if engine == OURS else theirs):
            kept[engine] = call
        elif engine == OURS:
            raise WrongResultError(f"{engine} is off by {error:.1e}")
        else:
            print(f"{name}: {engine} is off by {error:.1e}, and is left out", file=sys.stderr)
    return kept


def measure(
    workload: Workload, engines: Sequence[str], options: argparse.Namespace, peak: Peak
) -> dict[int, report.Row]:
    """A row for each number of threads. Each engine converts or compiles the model once."""
    torch.manual_seed(0)
    model = workload.build()
    starters, rows = {}, {}
    for engine in engines:
        with contextlib.suppress(UnavailableError):
            starters[engine] = ENGINES[engine](model)
    for threads in options.threads:
        calls = {}
        for engine, start in starters.items():
            with contextlib.suppress(UnavailableError):
                calls[engine] = start(threads)
        calls = keep_agreeing(workload.name, calls, model)
        seconds = race(calls, options.rounds, threads, after_round=peak.measure)
        rows[threads] = report.Row(workload.name, seconds, model.flops)
    return rows


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    add("--only", metavar="REGEX", type=re.compile, default="", help="the rows whose names match")
    add("--without", nargs="+", choices=["OpenVINO", "IREE"], default=[])
    add("--threads", type=int, nargs="+", default=[1], help="each number gets its own tables")
    add("--rounds", type=int, default=12)
    add("--output", type=Path, default=Path("build/benchmarks"))
    return parser.parse_args()


def main() -> int:
    options = parse()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    engines = [name for name in ENGINES if name not in options.without]
    peak, faults = Peak(), []
    results = {threads: report.Results(threads, options.output) for threads in options.threads}
    for suite in options.suites:
        for workload in (w for w in SUITES[suite] if options.only.search(w.name)):
            try:
                rows = measure(workload, engines, options, peak)
            except (WrongResultError, rnnexport.Error) as error:
                faults.append(f"{workload.name}: {error}")
                continue
            speedups = ", ".join(f"{row.speedup:.2f}" for row in rows.values())
            print(f"{workload.name}: {speedups}", file=sys.stderr, flush=True)
            for threads, row in rows.items():
                results[threads].add(suite, row, peak.flops)

    for each in results.values():
        if each.rows:
            print(each.finish(peak.flops))
        faults += [
            f"{row.name}: it passes the peak, so that or its count of operations is wrong"
            for row in each.rows
            if (row.share_of(each.threads * peak.flops) or 0) > 1
        ]
    for fault in faults:
        print(f"FAILED {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
