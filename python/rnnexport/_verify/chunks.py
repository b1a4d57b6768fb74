"""Feeds a whole recording to a stream in chunks, and joins what it gives."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rnnexport._errors import InputError
from rnnexport._runtime import CompiledModel
from rnnexport._runtime.arguments import Arguments
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.signature import StreamSpec, offset_in
from rnnexport._verify.calls import Array, Given


class Cut(NamedTuple):
    """A way to cut a recording. Lengths are steps of the streamed axis."""

    lengths: tuple[int, ...] = ()
    """Those of the chunks, over and over. With none, the recording is one chunk."""
    most: int | None = None
    """The middle of a recording is one chunk, if it would take more than about this many."""

    def __str__(self) -> str:
        return f"in chunks of {', '.join(map(str, self.lengths))}" if self.lengths else "whole"

    def ends(self, total: int) -> Iterator[int]:
        """Where each chunk but the last ends."""
        period = sum(self.lengths)
        rounds = range(0, total, period) if period else range(0)
        lengths: Iterable[int] = itertools.cycle(self.lengths)
        if self.most and len(rounds) > 2 * (half := self.most // len(self.lengths) // 2 + 1):
            middle = (len(rounds) - 2 * half) * period
            lengths = itertools.chain(self.lengths * half, [middle], lengths)
        return itertools.takewhile(total.__gt__, itertools.accumulate(lengths))


def stream_of(entry: Entry) -> StreamSpec:
    assert entry.signature.stream is not None
    return entry.signature.stream


class Pace(NamedTuple):
    """How the time axis of one input follows the streamed axis."""

    input: int
    axis: int
    steps: int
    frame: int
    offset: int
    """How many more steps than its rate gives it has, from the first chunk on."""

    def steps_at(self, position: int) -> int:
        return max(position * self.steps // self.frame + self.offset, 0) if position else 0


def paces(entry: Entry) -> list[Pace]:
    stream, found = entry.signature.stream, []
    for index, spec in enumerate(entry.signature.inputs):
        if stream and spec.time and spec.time.steps:
            offset = offset_in(spec.shape[spec.time.axis], stream.axis) or 0
            found.append(Pace(index, spec.time.axis, spec.time.steps, stream.frame, offset))
    return found


def length_of(entry: Entry, arrays: Sequence[Array]) -> int:
    """The steps of the streamed axis in a whole recording."""
    for spec, array in zip(entry.signature.inputs, arrays, strict=True):
        if array.ndim != len(spec.shape):
            raise InputError(
                f"input '{spec.name}' has rank {array.ndim}, expected rank {len(spec.shape)}"
            )
    return min(
        max(int(arrays[x.input].shape[x.axis]) - x.offset, 0) * x.frame // x.steps
        for x in paces(entry)
    )


def one_chunk(entry: Entry, arrays: Sequence[Array], start: int, length: int) -> list[Array]:
    """Those steps of a recording, which repeats if it is too short."""
    if length_of(entry, arrays) == 0:
        raise InputError("the inputs have no step to make a chunk of")
    chunk = list(arrays)
    for pace in paces(entry):
        steps = np.arange(pace.steps_at(start), pace.steps_at(start + length))
        chunk[pace.input] = arrays[pace.input].take(steps, pace.axis, mode="wrap")
    return chunk


def under_way(
    model: CompiledModel, entry: Entry, arrays: Sequence[Array], length: int | None
) -> list[Array]:
    """Starts a recording, and gives a chunk that it can go on with. By default, one frame."""
    stream = stream_of(entry)
    start = (stream.settled // stream.frame + 1) * stream.frame
    model._run_flat(entry.position, tuple(one_chunk(entry, arrays, 0, start)))
    return one_chunk(entry, arrays, start, length or stream.frame)


def run(model: CompiledModel, entry: Entry, given: Given, cut: Cut) -> Any:
    """What the source would return on the whole recording."""
    assert entry.flush is not None
    arguments = Arguments(entry.structure, entry.signature.inputs, *given)
    pieces = []
    for views in _views(entry, arguments.arrays, cut):
        chunk = tuple(np.require(view, requirements="C") for view in views)
        pieces.append(model._run_flat(entry.position, chunk))
        for spec, view, array in zip(entry.signature.inputs, views, chunk, strict=True):
            if spec.mutated:
                view[...] = array
    pieces.append(model._run_flat(entry.flush.position, ()))
    joined = []
    for spec, parts in zip(entry.signature.outputs, zip(*pieces, strict=True), strict=True):
        try:
            joined.append(np.concatenate(parts, spec.time.axis) if spec.time else parts[-1])
        except ValueError as error:
            raise InputError(f"the pieces of '{spec.name}' do not join: {error}") from error
    outputs = tuple(np.require(array, requirements="C") for array in joined)
    return arguments.write_back(model._nest(entry.position, outputs))


def _views(entry: Entry, arrays: Sequence[Array], cut: Cut) -> Iterator[list[Array]]:
    timed = paces(entry)
    ends = itertools.chain([0], cut.ends(length_of(entry, arrays)), [None])
    for start, end in itertools.pairwise(ends):
        views = list(arrays)
        for pace in timed:
            span = slice(pace.steps_at(start or 0), end and pace.steps_at(end))
            views[pace.input] = arrays[pace.input][(*[slice(None)] * pace.axis, span)]
        yield views
