"""Runs a compiled model beside its source, at several sizes and for a bounded time."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from rnnexport._verify import calls, measure, trials
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import ARGUMENT, STATE, Compiled, Engine, Seen, Stream, make_calls
from rnnexport._verify.measure import Distance, Nudge
from rnnexport._verify.worker import Stopped, Worker

Verdict = Literal["ok", "ill-conditioned", "wrong"]

_CALLS_IN_A_ROW = 3
_MOST_SIZES = 40
_SECONDS_FOR_THE_EXAMPLE, _SECONDS_FOR_OTHER_SIZES = 30.0, 10.0
# Other sizes may take this many times as long as the example, and so may we beside the source.
_SLOWDOWN, _LEAST_SECONDS = 20, 1.0
_LEAST_SECONDS_FOR_US = 10.0
_NO_NUDGE = Nudge(ulps=0, seed=0, gain=8.0)


@dataclass(frozen=True)
class Finding:
    """How one result, argument or state compares after one call."""

    name: str
    stream: Stream
    """The calls up to that one."""
    got: Array | None
    want: Array | None
    distance: Distance
    verdict: Verdict


@dataclass(frozen=True)
class Trial:
    """Calls in a row at one size."""

    arrays: Sequence[Array]
    findings: Sequence[Finding] = ()
    refusal: str | None = None
    """Why not even the first call could be compared."""
    is_our_refusal: bool = False
    breakdown: str | None = None
    """How the compiled model crashed or hung, on calls that the source made."""


class Comparison:
    def __init__(self, ours: Compiled, theirs: Engine, tolerance: float | None = None) -> None:
        self._model, self._tolerance = ours.model, tolerance
        self._ours, self._theirs, self._replay = Worker(ours), Worker(theirs), Worker(theirs)
        self._has_state = bool(ours.model.signature.state)
        self._random = np.random.default_rng(1)
        self._seconds = _SECONDS_FOR_THE_EXAMPLE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (self._ours, self._theirs, self._replay):
            worker.close()

    def describe(self, arrays: Sequence[Array]) -> str:
        pairs = zip(self._model.signature.inputs, arrays, strict=True)
        return " ".join(f"{spec.name}{list(array.shape)}" for spec, array in pairs) or "no inputs"

    def run(self, examples: Sequence[Array]) -> Iterator[Trial]:
        """The trial of the examples themselves, then those of other sizes."""
        given = tuple(array.shape for array in examples)

        def drawn(shapes: trials.Shapes) -> list[Array]:
            return trials.drawn_like(examples, shapes, self._random)

        yield (first := self._try([examples]))
        if first.refusal is None:
            self._seconds = max(_SLOWDOWN * self._theirs.seconds, _LEAST_SECONDS)
        self._seconds = min(self._seconds, _SECONDS_FOR_OTHER_SIZES)
        deadline = time.monotonic() + _SECONDS_FOR_OTHER_SIZES
        yield self._try([examples, *(drawn(given) for _ in range(_CALLS_IN_A_ROW - 1))])
        smallest, packed = self._theirs.engine.smallest_size, calls.packed_inputs(self._model)
        others = trials.other_shapes(self._model.signature, examples, smallest, packed)
        for shapes in itertools.islice(others, _MOST_SIZES):
            if time.monotonic() > deadline:
                return
            # State may depend on the sizes of earlier calls, so the stream changes size.
            sizes = [shapes, shapes, given, shapes] if self._has_state else [shapes]
            trial = self._try(stream := list(map(drawn, sizes)))
            if trial.refusal and (fitted := trials.with_lengths_fitted(stream[0], examples)):
                trial = self._try([fitted, fitted] if self._has_state else [fitted])
            yield trial

    def _observe(
        self, worker: Worker, seconds: float, stream: Stream
    ) -> tuple[list[Seen], str | None]:
        try:
            return worker.run(seconds, make_calls, stream)
        finally:
            # Otherwise its calls go on in one row, which shows any state that we have missed.
            if self._has_state and worker is self._theirs:
                worker.close()

    def _try(self, stream: Stream) -> Trial:
        arrays, source = stream[0], self._theirs.engine.name
        try:
            wanted, refusal = self._observe(self._theirs, self._seconds * len(stream), stream)
        except Stopped as stop:
            wanted, refusal = [], str(stop)
        if not wanted:
            return Trial(arrays, refusal=f"{source} refuses it: {refusal}")
        seconds = max(_SLOWDOWN * self._theirs.seconds, _LEAST_SECONDS_FOR_US)
        try:
            found, refusal = self._observe(self._ours, seconds, stream[: len(wanted)])
        except Stopped as stop:
            # Rounding can keep a loop that ends on data going, on values that nobody chose.
            if stop.is_timeout and self._seconds < _SECONDS_FOR_THE_EXAMPLE:
                return Trial(arrays, refusal=f"the compiled model gives up: {stop}")
            return Trial(arrays, breakdown=str(stop))
        if not found:
            reason = f"the compiled model refuses it: {refusal}"
            return Trial(arrays, refusal=reason, is_our_refusal=True)
        findings: list[Finding] = []
        for count, (got, want) in enumerate(zip(found, wanted, strict=False), 1):
            findings += self._judge(stream[:count], got, want)
            # From here on, the two would start from different states.
            if any(finding.verdict != "ok" for finding in findings):
                break
        return Trial(arrays, findings)

    def _judge(self, stream: Stream, got: Seen, want: Seen) -> Iterator[Finding]:
        # Only the state that both sides can name is compared. The rest shows in later calls.
        names = [n for n in {**want, **got} if not n.startswith(STATE) or (n in got and n in want)]
        distances = {name: measure.distance(got.get(name), want.get(name)) for name in names}
        far = {n: d.scaled for n, d in distances.items() if d.scaled > self._allowed(n, want)}
        wrong = self._beyond_rounding(stream, far, want) if far else {}
        for name, distance in distances.items():
            verdict: Verdict = "ill-conditioned" if name in far else "ok"
            verdict = "wrong" if name in wrong else verdict
            if distance.absolute or not name.startswith(ARGUMENT):
                yield Finding(name, stream, got.get(name), want.get(name), distance, verdict)

    def _allowed(self, name: str, want: Seen) -> float:
        if self._tolerance is not None:
            return self._tolerance
        return measure.default_tolerance([want[name].dtype]) if name in want else 0.0

    def _beyond_rounding(
        self, stream: Stream, errors: Mapping[str, float], want: Seen
    ) -> Mapping[str, float]:
        """The errors that are larger than the source's own moves when its inputs are nudged."""
        stream = stream if self._has_state else stream[-1:]
        if (steady := self._replayed(stream, _NO_NUDGE)) is None:
            return errors

        def unexplained(nudge: Nudge) -> dict[str, float]:
            moved = self._replayed(stream, nudge) or steady
            return {
                name: error
                for name, error in errors.items()
                if name not in steady.keys() | moved.keys()
                or error > nudge.gain * measure.distance(moved.get(name), steady.get(name)).scaled
            }

        # A source that moves with no nudge reads something that the compiled model does not.
        if unexplained(_NO_NUDGE) != errors:
            return errors
        for nudge in measure.nudges(array.dtype for array in want.values()):
            if not (errors := unexplained(nudge)):
                break
        return errors

    def _replayed(self, stream: Stream, nudge: Nudge) -> Seen | None:
        """What the last call leaves, in a fresh copy of the source."""
        try:
            seen, refusal = self._replay.run(self._seconds * len(stream), make_calls, stream, nudge)
        except Stopped:
            return None
        finally:
            self._replay.close()
        return seen[-1] if refusal is None else None
