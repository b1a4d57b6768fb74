"""Runs a compiled model beside its source, at several sizes and for a bounded time."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from rnnexport._runtime.signature import own_state
from rnnexport._verify import calls, chance, measure, trials
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import (
    ARGUMENT,
    STATE,
    Call,
    Compiled,
    Engine,
    Seen,
    Stream,
    make_calls,
)
from rnnexport._verify.measure import Distance, Nudge
from rnnexport._verify.worker import Stopped, Worker

Verdict = Literal["ok", "ill-conditioned", "wrong"]

_GENERATOR = "rnnexport.generator"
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
    remark: str | None = None
    """For one that varies by chance, and so has no distance: that it does, or what is wrong."""


@dataclass(frozen=True)
class Trial:
    """Calls in a row at one size."""

    call: Call
    """The one that it is about."""
    findings: Sequence[Finding] = ()
    refusal: str | None = None
    """Why that call could not be compared."""
    is_our_refusal: bool = False
    breakdown: str | None = None
    """How the compiled model crashed or hung, on calls that the source made."""


class Comparison:
    def __init__(self, ours: Compiled, theirs: Engine, tolerance: float | None = None) -> None:
        self._entries, self._tolerance = ours.entries, tolerance
        self._ours, self._theirs, self._replay = Worker(ours), Worker(theirs), Worker(theirs)
        state = {spec.name for spec in own_state(ours.model.signature)}
        self._has_state = bool(state - {_GENERATOR})
        self._seed = 0 if _GENERATOR in state else None
        self._random = np.random.default_rng(1)
        self._seconds = _SECONDS_FOR_THE_EXAMPLE
        self._draws: dict[tuple[Worker, int], list[Seen]] = {}
        """What the current stream leaves, by side and seed."""
        self.uncompared: dict[str, str | None] = dict.fromkeys(ours.entries)
        """The methods of which no call has been compared, each with the first reason."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (self._ours, self._theirs, self._replay):
            worker.close()

    def describe(self, call: Call) -> str:
        pairs = zip(self._entries[call.method].signature.inputs, call.arrays, strict=True)
        sizes = " ".join(f"{spec.name}{list(array.shape)}" for spec, array in pairs)
        return f"{call.method}({sizes})" if len(self._entries) > 1 else sizes or "no inputs"

    def run(self, examples: Stream) -> Iterator[Trial]:
        """The trial of the examples, one for each method, then those of other values and sizes."""
        examples = self._in_working_order(examples)
        yield (first := self._try(examples, len(examples) - 1))
        if first.refusal is None:
            self._seconds = max(_SLOWDOWN * self._theirs.seconds, _LEAST_SECONDS)
        self._seconds = min(self._seconds, _SECONDS_FOR_OTHER_SIZES)
        deadline = time.monotonic() + _SECONDS_FOR_OTHER_SIZES
        yield self._try([*examples, *map(self._drawn, examples * (_CALLS_IN_A_ROW - 1))])
        if len(examples) > 1 and self._has_state:
            picks = self._random.integers(len(examples), size=_CALLS_IN_A_ROW * len(examples))
            for start in (examples, []):
                yield self._try([*start, *(self._drawn(examples[k]) for k in picks)])
        each_method = (self._other_sizes(examples, k) for k in range(len(examples)))
        for position, shapes in filter(None, itertools.chain(*itertools.zip_longest(*each_method))):
            if time.monotonic() > deadline:
                return
            yield self._try_resized(examples, position, shapes)

    def _in_working_order(self, examples: Stream) -> list[Call]:
        """A call that the source refuses may need others before it. If not, it is left out."""
        order, moved = list(examples), set[str]()
        while len(order) > 1:
            seen, refusal = self._observe_source(order)
            if refusal is None:
                break
            call = order.pop(len(seen))
            if call.method in moved:
                self.uncompared[call.method] = f"{self._theirs.engine.name} refuses it: {refusal}"
            else:
                moved.add(call.method)
                order.append(call)
        return order

    def _drawn(self, example: Call, shapes: trials.Shapes | None = None) -> Call:
        shapes = shapes or tuple(array.shape for array in example.arrays)
        return Call(example.method, trials.drawn_like(example.arrays, shapes, self._random))

    def _other_sizes(self, examples: Stream, position: int) -> Iterator[tuple[int, trials.Shapes]]:
        method, arrays, _ = examples[position]
        entry, smallest = self._entries[method], self._theirs.engine.smallest_size
        others = trials.other_shapes(entry.signature, arrays, smallest, calls.packed_inputs(entry))
        return ((position, shapes) for shapes in itertools.islice(others, _MOST_SIZES))

    def _try_resized(self, examples: Stream, position: int, shapes: trials.Shapes) -> Trial:
        example = examples[position]

        def attempt(rounds: Sequence[Call]) -> Trial:
            """Each round has every method's call, with that one in the example's place."""
            if not self._has_state:
                return self._try(rounds[:1])
            stream = [
                own if other is example else self._drawn(other)
                for own in rounds
                for other in examples
            ]
            return self._try(stream, position)

        # State may depend on the sizes of earlier calls, so the stream changes size.
        sizes = [shapes, shapes, None, shapes] if self._has_state else [shapes]
        trial = attempt(rounds := [self._drawn(example, each) for each in sizes])
        if trial.refusal and (
            fitted := trials.with_lengths_fitted(rounds[0].arrays, example.arrays)
        ):
            trial = attempt([rounds[0]._replace(arrays=fitted)] * 2)
        return trial

    def _observe(
        self, worker: Worker, seconds: float, stream: Stream, seed: int | None
    ) -> tuple[list[Seen], str | None]:
        try:
            return worker.run(seconds, make_calls, stream, seed)
        finally:
            # Otherwise its calls go on in one row, which shows any state that we have missed.
            if self._has_state and worker is self._theirs:
                worker.close()

    def _observe_source(self, stream: Stream) -> tuple[list[Seen], str | None]:
        try:
            return self._observe(self._theirs, self._seconds * len(stream), stream, self._seed)
        except Stopped as stop:
            return [], str(stop)

    def _try(self, stream: Stream, needed: int = 0) -> Trial:
        """The calls after the one at `needed` count only as far as both sides accept them."""
        trial = self._compare(stream, needed)
        if trial.call.method in self.uncompared and self.uncompared[trial.call.method] is None:
            self.uncompared[trial.call.method] = trial.refusal
        return trial

    def _compare(self, stream: Stream, needed: int) -> Trial:
        call, source = stream[needed], self._theirs.engine.name
        wanted, refusal = self._observe_source(stream)
        if len(wanted) <= needed:
            return Trial(call, refusal=f"{source} refuses it: {refusal}")
        stream = stream[: len(wanted)]
        seconds = max(_SLOWDOWN * self._theirs.seconds, _LEAST_SECONDS_FOR_US)
        try:
            found, refusal = self._observe(self._ours, seconds, stream, self._seed)
        except Stopped as stop:
            # Rounding can keep a loop that ends on data going, on values that nobody chose.
            if stop.is_timeout and self._seconds < _SECONDS_FOR_THE_EXAMPLE:
                return Trial(call, refusal=f"the compiled model gives up: {stop}")
            return Trial(call, breakdown=str(stop))
        if len(found) <= needed:
            reason = f"the compiled model refuses it: {refusal}"
            return Trial(stream[len(found)], refusal=reason, is_our_refusal=True)
        self._draws = {(self._ours, 0): found, (self._theirs, 0): wanted}
        findings: list[Finding] = []
        for count, (got, want) in enumerate(zip(found, wanted, strict=False), 1):
            self.uncompared.pop(stream[count - 1].method, None)
            by_chance = self._left_to_chance(stream, count, seconds, got, want)
            findings += self._judge(stream[:count], got, want, by_chance)
            # From here on, the two would start from different states.
            if any(finding.verdict != "ok" for finding in findings):
                break
        return Trial(call, findings)

    def _left_to_chance(
        self, stream: Stream, count: int, seconds: float, got: Seen, want: Seen
    ) -> dict[str, str | None]:
        """The names that vary with the seed after that many calls, and what is wrong with each."""
        if self._seed is None:
            return {}

        def under(worker: Worker, seeds: int) -> list[Seen]:
            for seed in range(seeds):
                if (worker, seed) not in self._draws:
                    self._draws[worker, seed] = []
                    with contextlib.suppress(Stopped):
                        self._draws[worker, seed] = self._observe(worker, seconds, stream, seed)[0]
            runs = (self._draws[worker, seed] for seed in range(seeds))
            return [run[count - 1] for run in runs if len(run) >= count]

        for seeds in (chance.FEW_SEEDS, chance.MANY_SEEDS):
            ours, theirs = under(self._ours, seeds), under(self._theirs, seeds)
            varying, is_suspect = {}, False
            for name in _shared_names(got, want):
                mine, yours = ([seen.get(name) for seen in side] for side in (ours, theirs))
                allowed = self._allowed(name, want)
                if chance.varies(mine) or chance.varies(yours):
                    varying[name] = chance.contrast(
                        mine, yours, allowed, can_stir=self._theirs.engine.can_stir
                    )
                else:
                    is_suspect |= measure.distance(mine[0], yours[0]).scaled > allowed
            if not is_suspect and not any(varying.values()):
                break
        return varying

    def _judge(
        self, stream: Stream, got: Seen, want: Seen, by_chance: Mapping[str, str | None]
    ) -> Iterator[Finding]:
        names = [name for name in _shared_names(got, want) if name not in by_chance]
        distances = {name: measure.distance(got.get(name), want.get(name)) for name in names}
        far = {n: d.scaled for n, d in distances.items() if d.scaled > self._allowed(n, want)}
        wrong = self._beyond_rounding(stream, far, want) if far else {}
        for name, distance in distances.items():
            verdict: Verdict = "ill-conditioned" if name in far else "ok"
            verdict = "wrong" if name in wrong else verdict
            if distance.absolute or not name.startswith(ARGUMENT):
                yield Finding(name, stream, got.get(name), want.get(name), distance, verdict)
        for name, fault in by_chance.items():
            distance = Distance(np.inf, np.inf) if fault else Distance(0.0, 0.0)
            yield Finding(
                name,
                stream,
                got.get(name),
                want.get(name),
                distance,
                "wrong" if fault else "ok",
                fault or "varies with the seed",
            )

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
            seen, refusal = self._replay.run(
                self._seconds * len(stream), make_calls, stream, self._seed, nudge
            )
        except Stopped:
            return None
        finally:
            self._replay.close()
        return seen[-1] if refusal is None else None


def _shared_names(got: Seen, want: Seen) -> list[str]:
    """Only the state that both sides can name is compared. The rest shows in later calls."""
    return [n for n in {**want, **got} if not n.startswith(STATE) or (n in got and n in want)]
