"""Times calls in turns, and measures the processor's peak rate of multiply-adds."""

import statistics
import time
from collections.abc import Callable, Mapping

from rnnexport._peak import peak_flops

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


class Peak:
    """The best rate of one core so far.

    The clock and the load of a shared machine vary, so it is measured between the engines' rounds.
    """

    flops = 0.0

    def measure(self) -> None:
        self.flops = max(self.flops, peak_flops(rounds=5))
