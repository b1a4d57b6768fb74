"""Checks the compiled models in this folder on a GPU, and times them beside cuDNN.

Needs NVIDIA's driver, Python 3.10 or later and NumPy. With PyTorch it compares times, and with the
rnnexport package as well it makes calls with torch's CUDA tensors. Exits with 1 if a check fails.
"""

import argparse
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import package
from library import Array, Gpu, Model, ModelError

FOLDER = Path(__file__).parent
HAS_TORCH = importlib.util.find_spec("torch") is not None
TOLERANCE = 1e-4
WARM_UP_CALLS, ROUNDS = 3, 5


def error_of(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The worst error, over 1 + |expected|. Raises unless it is within the tolerance."""
    worst = 0.0
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            raise ModelError(
                f"output {index} is {ours.dtype}{list(ours.shape)}, "
                f"expected {theirs.dtype}{list(theirs.shape)}"
            )
        error = float(np.max(np.abs(ours - theirs) / (1 + np.abs(theirs)), initial=0))
        if not error <= TOLERANCE:
            raise ModelError(f"output {index} has an error of {error:.1e}")
        worst = max(worst, error)
    return worst


def check_refusal(run: Callable[[list[Array]], object], inputs: list[Array], words: str) -> None:
    try:
        run(inputs)
    except ModelError as error:
        if words not in str(error):
            raise
    else:
        raise ModelError(f"a call succeeded that should fail with '{words}'")


def check(run: Callable[[list[Array]], list[Array]], entry: dict[str, Any]) -> float:
    """Makes the packed calls in order, and gives the worst error."""
    worst = 0.0
    with np.load(FOLDER / f"{entry['name']}.npz") as arrays:
        for call in entry["calls"]:
            inputs = [arrays[name] for name in call["inputs"]]
            if "refusal" in call:
                check_refusal(run, inputs, call["refusal"])
            else:
                expected = [arrays[name] for name in call["outputs"]]
                worst = max(worst, error_of(run(inputs), expected))
    return worst


def median_microseconds(
    calls: Sequence[Callable[[], object]], gpu: Gpu, seconds: float
) -> list[float]:
    """From a call's start to the end of its work. The calls take turns, in rounds."""
    times: list[list[float]] = [[] for _ in calls]
    for call in [*calls] * WARM_UP_CALLS:
        call()
    gpu.wait()
    for call, own in [*zip(calls, times, strict=True)] * ROUNDS:
        stop = time.perf_counter() + seconds / ROUNDS
        while (start := time.perf_counter()) < stop or not own:
            call()
            gpu.wait()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) * 1e6 for own in times]


def peer_call(description: dict[str, Any], x: Array, device: str) -> Callable[[], Any]:
    import torch
    from layers import make_layer

    layer = make_layer(description).requires_grad_(False).to(device)
    tensor = torch.from_numpy(x).to(device)
    return lambda: layer(tensor)


def expected_outputs(description: dict[str, Any], x: Array) -> list[Array]:
    from layers import flatten

    return [tensor.numpy() for tensor in flatten(peer_call(description, x, "cpu")())]


def timings(
    model: Model, description: dict[str, Any], gpu: Gpu, options: argparse.Namespace
) -> Iterator[str]:
    random = np.random.RandomState(1)
    for batch in options.batches:
        x = random.standard_normal((options.steps, batch, description["input_size"]))
        x = x.astype(np.float32)
        ours, outputs = model.bind([x])
        calls = [ours, *([peer_call(description, x, options.peer)] if options.peer else [])]
        times = median_microseconds(calls, gpu, options.seconds)
        if HAS_TORCH:
            error_of([gpu.download(output) for output in outputs], expected_outputs(description, x))
        line = f"T={options.steps} B={batch:<3} rnnexport {times[0]:9.1f} us"
        if options.peer:
            peer = "PyTorch on the CPU" if options.peer == "cpu" else "cuDNN"
            line += f"   {peer} {times[1]:9.1f} us   {times[1] / times[0]:5.2f} times as fast"
        yield line


def try_model(entry: dict[str, Any], gpu: Gpu, options: argparse.Namespace) -> bool:
    name = entry["name"]
    try:
        model = Model(FOLDER / f"{name}.so", gpu)
        worst = check(model.run_from_host, entry)
        model.reset()
        worst = max(worst, check(model.run_on_device, entry))
        print(f"{name:20}passed, with a worst error of {worst:.1e}", flush=True)
        if package.obstacle() is None:
            worst = check(package.runner(FOLDER / f"{name}.so", gpu.number), entry)
            print(f"{'':20}and with torch's CUDA tensors: {worst:.1e}", flush=True)
        if entry["layer"] and options.seconds > 0:
            for line in timings(model, entry["layer"], gpu, options):
                print(f"{'':20}{line}", flush=True)
        model.close()
        gpu.free_all()
    except ModelError as error:
        print(f"{name:20}FAILED: {error}", flush=True)
        return False
    return True


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", metavar="NAME", nargs="+", help="these models (default: all)")
    add("--device", type=int, default=0, help="the number of the CUDA device")
    add("--steps", type=int, default=100, help="the length to time at")
    add("--batches", type=int, nargs="+", default=[1, 2, 4, 8, 16, 31, 64], help="to time at")
    add("--seconds", type=float, default=0.25, help="for each timing; 0 only checks")
    add("--peer", choices=["cuda", "cpu"], help="where PyTorch runs (default: cuda, if it can)")
    options = parser.parse_args()
    if options.peer and not HAS_TORCH:
        parser.error("--peer needs PyTorch, which is not installed")
    return options


def settle_peer(options: argparse.Namespace) -> str:
    """Sets where PyTorch runs, if anywhere, and says so."""
    if not HAS_TORCH:
        return "PyTorch is not installed, so the timed calls are compared with nothing."
    import torch

    if options.peer == "cpu":
        return f"PyTorch {torch.__version__}, on the CPU"
    if options.peer is None and not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} cannot use CUDA, so there is no cuDNN to compare with."
    options.peer = f"cuda:{options.device}"
    return f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, default settings"


def main() -> int:
    options = parse()
    pack = json.loads((FOLDER / "models.json").read_text())
    entries = {entry["name"]: entry for entry in pack["models"]}
    if unknown := set(options.only or ()) - set(entries):
        sys.exit(f"there is no model {min(unknown)}; choose from {', '.join(entries)}")
    try:
        gpu = Gpu(options.device)
    except (OSError, ModelError) as error:
        sys.exit(f"cannot use CUDA device {options.device}: {error}")
    print(f"{gpu.name}, models for {pack['target']}")
    print(settle_peer(options))
    if obstacle := package.obstacle():
        print(f"Skipping the calls with torch's CUDA tensors, since {obstacle}.")
    passed = [try_model(entries[name], gpu, options) for name in options.only or entries]
    print(f"{sum(passed)} of {len(passed)} models passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
