"""Times calls in turns, and measures the processor's peak rate of multiply-adds."""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

import rnnexport

SECONDS_PER_ROUND = 0.02
# Long enough for the previous engine's workers to stop spinning.
PAUSE_SECONDS = 0.05


def _times(call: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    stop = time.perf_counter() + seconds
    while (start := time.perf_counter()) < stop or not times:
        call()
        times.append(time.perf_counter() - start)
    return times


def race(
    calls: Mapping[str, Callable[[], object]],
    rounds: int,
    threads: int,
    after_round: Callable[[], object],
) -> dict[str, float]:
    """The median seconds per call in each one's best round."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            if threads > 1:
                time.sleep(PAUSE_SECONDS)
            call()
            best[name] = min(best[name], statistics.median(_times(call, SECONDS_PER_ROUND)))
        after_round()
    return best


_TRIPS = 500_000
# Enough independent sums for two units with a latency of six cycles. A processor with more units
# has more registers too, and gets more sums from vectors that are wider than its own.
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


def _multiply_adds(lanes: int) -> Callable[[], object]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "peak.mlir").write_text(_multiply_add_loop(lanes))
        return partial(rnnexport.compile(Path(folder, "peak.mlir")), np.array(0.5, np.float32))


class Peak:
    """The best rate of one core so far, over the vector widths that processors have.

    The clock and the load of a shared machine vary, so it is measured between the engines' rounds.
    """

    def __init__(self) -> None:
        self._loops = {lanes: _multiply_adds(lanes) for lanes in (4, 8, 16)}
        self.flops = 0.0

    def measure(self) -> None:
        for lanes, loop in self._loops.items():
            seconds = min(_times(loop, 0.002))
            self.flops = max(self.flops, 2 * lanes * _SUMS * _TRIPS / seconds)
