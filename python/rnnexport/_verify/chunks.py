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
from rnnexport._runtime.signature import StreamSpec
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


def rates(entry: Entry) -> Iterator[tuple[int, int, int]]:
    """For each input with a time axis: its position, that axis, and its steps for each frame."""
    for index, spec in enumerate(entry.signature.inputs):
        if spec.time and spec.time.steps:
            yield index, spec.time.axis, spec.time.steps


def length_of(entry: Entry, arrays: Sequence[Array]) -> int:
    frame = stream_of(entry).frame
    for spec, array in zip(entry.signature.inputs, arrays, strict=True):
        if array.ndim != len(spec.shape):
            raise InputError(
                f"input '{spec.name}' has rank {array.ndim}, expected rank {len(spec.shape)}"
            )
    return min(int(arrays[i].shape[axis]) * frame // steps for i, axis, steps in rates(entry))


def one_chunk(entry: Entry, arrays: Sequence[Array], length: int | None) -> list[Array]:
    """The start of a recording, which repeats if it is too short. By default, one frame."""
    frame, chunk = stream_of(entry).frame, list(arrays)
    if length_of(entry, arrays) == 0:
        raise InputError("the inputs have no step to make a chunk of")
    for i, axis, steps in rates(entry):
        chunk[i] = arrays[i].take(range((length or frame) * steps // frame), axis, mode="wrap")
    return chunk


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
    frame, timed = stream_of(entry).frame, list(rates(entry))
    ends = itertools.chain([0], cut.ends(length_of(entry, arrays)), [None])
    for start, end in itertools.pairwise(ends):
        views = list(arrays)
        for i, axis, steps in timed:
            span = (None if step is None else step * steps // frame for step in (start, end))
            views[i] = arrays[i][(*[slice(None)] * axis, slice(*span))]
        yield views
