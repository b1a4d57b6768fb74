"""Times `x86-64` and `wasm32` against `cpu`, on one thread. Words choose among the workloads."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from timing import race
from workloads import SUITES, Model, Workload, layer, quantized, silero_vad

import rnnexport

ROUNDS = 100


def silero_at_16_khz() -> Model:
    model = silero_vad()
    # A plain number is compiled in.
    rate: Any = 16000
    return replace(model, inputs=model.inputs | {"sr": rate})


WORKLOADS = [
    Workload("Silero VAD", silero_at_16_khz),
    layer("LSTM", 1, 32, 128),
    layer("GRU", 13, 21, 200, batch=3),
    layer("LSTM", 256, 256, 100),
    layer("LSTM", 256, 256, 50, batch=16),
    quantized(layer("GRU", 256, 256, 100), "int8"),
    quantized(layer("GRU", 256, 256, 100), "bfloat16"),
    *SUITES["offline"][:2],
]


def compile_for(model: Model, target: str) -> rnnexport.CompiledModel:
    arrays = tuple(model.inputs.values())
    source: Any = onnx.load_from_string(model.onnx or b"") if model.from_onnx else model.module
    examples = arrays if model.from_onnx else tuple(map(torch.from_numpy, arrays))
    options = {"target": target, "threads": 1, "quantize": model.quantize, "verify": False}
    return rnnexport.compile(source, examples, dynamic_shapes=model.axes, **options)  # type: ignore[arg-type]


def seconds_under_node(model: Model) -> float:
    compiled = compile_for(model, "wasm32")
    arrays = [array for array in model.inputs.values() if np.ndim(array)]
    inputs = {
        spec.name: {"shape": array.shape, "values": array.ravel().tolist()}
        for spec, array in zip(compiled.signature.inputs, arrays, strict=True)
    }
    with tempfile.TemporaryDirectory() as folder:
        compiled.save(Path(folder, "model.wasm"))
        Path(folder, "package.json").write_text('{"type": "module"}')
        command = ["node", str(Path(__file__).with_name("time_wasm.mjs")), folder, str(ROUNDS)]
        return float(subprocess.check_output(command, input=json.dumps(inputs), text=True))


def row_of(workload: Workload) -> str:
    model = workload.build()
    calls = {
        target: partial(compile_for(model, target), *model.inputs.values())
        for target in ("cpu", "x86-64")
    }
    here, anywhere = (np.asarray(call()[0]) for call in calls.values())
    np.testing.assert_allclose(anywhere, here, atol=1e-5)
    seconds = race(calls, ROUNDS, threads=1, after_round=lambda: None)
    native, wasm = seconds["cpu"], seconds_under_node(model)
    ratios = f"{seconds['x86-64'] / native:.2f} | {wasm / native:.1f}"
    return f"| {workload.name} | {native * 1e6:.0f} | {ratios} |"


def main(words: list[str]) -> None:
    torch.manual_seed(0)
    print("| Model | `cpu`, µs | `x86-64` | `wasm32` |\n|---|--:|--:|--:|")
    for workload in WORKLOADS:
        if not words or any(word in workload.name for word in words):
            print(row_of(workload), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
