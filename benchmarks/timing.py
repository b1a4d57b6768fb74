"""Times calls in turns, and measures the processor's peak rate of multiply-adds."""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import rnnexport

SECONDS_PER_ROUND = 0.03
# Long enough for the previous engine's workers to stop spinning.
PAUSE_SECONDS = 0.05


def race(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median seconds per call in each one's best round."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(PAUSE_SECONDS)
            call()
            times: list[float] = []
            while len(times) < 3 or sum(times) < SECONDS_PER_ROUND:
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
            best[name] = min(best[name], statistics.median(times))
    return best


_TRIPS = 2_000_000
# Enough independent sums to hide the latency of a multiply-add.
_SUMS = 12


def _multiply_add_loop(lanes: int) -> str:
    vector = f"vector<{lanes}xf32>"
    join = "%total{next} = vector.reduction <add>, %sums#{n}, %total{n} : " + vector + " into f32"

    def each(template: str, separator: str = "\n") -> str:
        return separator.join(template.format(n=n, next=n + 1) for n in range(_SUMS))

    return f"""
    func.func @peak(%x: tensor<f32>) -> tensor<f32> {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %trips = arith.constant {_TRIPS} : index
      %total0 = tensor.extract %x[] : tensor<f32>
      %factor = vector.broadcast %total0 : f32 to {vector}
      {each("%start{n} = arith.constant dense<{n}.0> : " + vector)}
      %sums:{_SUMS} = scf.for %i = %zero to %trips step %one
          iter_args({each("%sum{n} = %start{n}", ", ")}) -> ({each(vector, ", ")}) {{
        {each("%next{n} = vector.fma %factor, %sum{n}, %factor : " + vector)}
        scf.yield {each("%next{n}", ", ")} : {each(vector, ", ")}
      }}
      {each(join)}
      %result = tensor.from_elements %total{_SUMS} : tensor<f32>
      return %result : tensor<f32>
    }}"""


def _multiply_add_rate(lanes: int, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "peak.mlir").write_text(_multiply_add_loop(lanes))
        model = rnnexport.compile(Path(folder, "peak.mlir"))
    streams = [model.clone() for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:

        def run_all() -> object:
            return list(pool.map(lambda stream: stream(np.array(0.5, np.float32)), streams))

        return 2 * lanes * _SUMS * _TRIPS * threads / race({"": run_all}, 10)[""]


def peak_flops(threads: int) -> float:
    """The best rate over the vector widths that processors have."""
    return max(_multiply_add_rate(lanes, threads) for lanes in (4, 8, 16))
