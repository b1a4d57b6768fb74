"""Compares a stream with its offline source, on recordings of several lengths and cuts."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

from rnnexport._verify import chunks, trials
from rnnexport._verify.chunks import Cut
from rnnexport._verify.comparison import Comparison, Trial
from rnnexport._verify.engines import Call, Compiled, Engine, Seen, Stream

_MOST_CHUNKS = 200
_SECONDS_FOR_OTHER_LENGTHS = 10.0
# Enough for a ring of some frames to wrap around, once the stream has settled.
_FRAMES_BEYOND = 12


def comparison_for(ours: Compiled, theirs: Engine, tolerance: float | None = None) -> Comparison:
    is_streamed = any(entry.flush for entry in ours.entries.values())
    return (_StreamComparison if is_streamed else Comparison)(ours, theirs, tolerance)


def _cuts(frame: int) -> list[Cut]:
    """The last takes turns between the code for one frame and that for any chunk."""
    patterns = [(0, 3, 1, 2 * frame + 5), (frame,), (1,), (frame, frame, 0, 1, 3 * frame - 1)]
    return [Cut(lengths, _MOST_CHUNKS) for lengths in dict.fromkeys(patterns)]


class _StreamComparison(Comparison):
    """Each call of a streamed method is a whole recording."""

    def __init__(self, ours: Compiled, theirs: Engine, tolerance: float | None) -> None:
        super().__init__(ours, theirs, tolerance)
        self._turns = itertools.count()
        self._last: tuple[Call, tuple[list[Seen], str | None]] | None = None

    def describe(self, call: Call) -> str:
        sizes = super().describe(call)
        return f"{sizes} {call.cut}" if self._entries[call.method].flush else sizes

    def run(self, examples: Stream) -> Iterator[Trial]:
        usual = super().run(examples)
        yield from itertools.islice(usual, 2)
        streamed = [call for call in examples if self._entries[call.method].flush]
        deadline = time.monotonic() + _SECONDS_FOR_OTHER_LENGTHS
        for rank, recordings in enumerate(itertools.zip_longest(*map(self._recordings, streamed))):
            if rank > 1 and time.monotonic() > deadline:
                break
            for recording in filter(None, recordings):
                yield from self._try_cuts(recording)
        yield from usual

    def _recordings(self, example: Call) -> Iterator[Call]:
        """The example, one that settles, and those that end while outputs are still held back."""
        entry = self._entries[example.method]
        stream, given = chunks.stream_of(entry), tuple(x.shape for x in example.arrays)
        own = chunks.length_of(entry, example.arrays)
        # Whole frames more keep to any stride that the source needs its length to have.
        start = max(stream.settled, stream.lookahead) + _FRAMES_BEYOND * stream.frame
        long = own + max(-((own - start) // stream.frame), 1) * stream.frame
        short = (1, stream.lookahead, stream.lookahead + 1, stream.frame, 2 * stream.frame + 1, 2)
        yield example
        for length in dict.fromkeys([long, *short, long + 1]):
            sizes = {
                (i, axis): max(given[i][axis] + (length - own) * steps // stream.frame, 0)
                for i, axis, steps in chunks.rates(entry)
            }
            shapes = trials.with_sizes(given, sizes)
            if length not in (0, own) and trials.elements(shapes) <= trials.MOST_ELEMENTS:
                yield super()._drawn(example, shapes)

    def _try_cuts(self, recording: Call) -> Iterator[Trial]:
        yield (whole := self._try([recording]))
        if whole.refusal or whole.breakdown:
            return
        cuts = _cuts(chunks.stream_of(self._entries[recording.method]).frame)
        rows = [[recording._replace(cut=cut)] for cut in cuts]
        # A flush must leave nothing behind, wherever the recording ends.
        for row in (*rows, [recording, *rows[0]]):
            trial = self._try(row, len(row) - 1)
            if trial.is_our_refusal:
                trial = replace(trial, breakdown=f"{trial.refusal}, though it takes it whole")
            yield trial

    def _drawn(self, example: Call, shapes: trials.Shapes | None = None) -> Call:
        call = super()._drawn(example, shapes)
        if stream := self._entries[call.method].signature.stream:
            cuts = _cuts(stream.frame)
            return call._replace(cut=cuts[next(self._turns) % len(cuts)])
        return call

    def _other_sizes(self, examples: Stream, position: int) -> Iterator[tuple[int, trials.Shapes]]:
        """A stream that has taken no step has no recording, and so no results to compare."""
        timed = list(chunks.rates(self._entries[examples[position].method]))
        for _, shapes in super()._other_sizes(examples, position):
            if all(shapes[i][axis] for i, axis, _ in timed):
                yield position, shapes

    def _observe_source(self, stream: Stream) -> tuple[list[Seen], str | None]:
        """The source knows nothing of cuts, so it runs once for all those of a recording."""
        if len(stream) > 1:
            return super()._observe_source(stream)
        (call,) = stream
        last = self._last
        if not last or last[0].method != call.method or last[0].arrays is not call.arrays:
            last = self._last = call, super()._observe_source(stream)
        return last[1]
