"""Times what scripts/foreign-samples wrote, beside our own layer of the same size."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import race

import rnnexport


def measure(path: Path, threads: int) -> str | None:
    """A row of the table, for a sample that names a layer."""
    with np.load(path.with_suffix(".npz")) as arrays:
        layer, expected = json.loads(str(arrays["layer"])), arrays["output.0.0"]
        inputs = [arrays[name] for name in arrays if name.startswith("input.0.")]
    if layer is None:
        return None
    foreign = rnnexport.compile(path, threads=threads)
    result = foreign(*inputs)
    if not np.allclose(result[0] if isinstance(result, tuple) else result, expected, atol=1e-5):
        sys.exit(f"{path} gives a wrong result")
    module = getattr(torch.nn, layer.pop("kind"))(**layer).eval()
    own = rnnexport.compile(module, (torch.from_numpy(inputs[0]),), threads=threads)
    calls = {"foreign": partial(foreign, *inputs), "own": partial(own, inputs[0])}
    theirs, ours = race(calls, 8, threads, after_round=lambda: None).values()
    return f"| `{path.stem}` | {theirs * 1e6:.1f} | {ours * 1e6:.1f} | {theirs / ours:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print("| Sample | µs | Our layer, µs | Ratio |\n|---|--:|--:|--:|")
    for path in sorted(options.folder.glob("*.mlir")):
        if row := measure(path, options.threads):
            print(row, flush=True)


if __name__ == "__main__":
    main()
