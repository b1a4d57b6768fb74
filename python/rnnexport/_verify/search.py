"""Finds inputs that a model accepts, when the user gives none."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator

import numpy as np

from rnnexport._runtime import CompiledModel, Signature
from rnnexport._verify import trials
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import Call, Compiled, Engine, Stream, make_calls
from rnnexport._verify.worker import Stopped, Worker

_LIKELY_SIZES = (3, 1, 2, 4, 8, 16, 32, 40, 64, 80, 100, 128, 160, 224, 256, 257, 320, 400, 480)
_LONG_SIZES = (512, 576, 1000, 1024, 2048, 4096, 8000, 16000, 48000)
_SWEPT_SIZES = range(5, 1025)
_SECONDS, _SECONDS_PER_CALL = 30.0, 10.0


def find_examples(model: CompiledModel, source: Engine | None, known: Stream = ()) -> list[Call]:
    """A call of each method, starting with those that are known."""
    found = list(known)
    for method in model._library.entries:
        if all(call.method != method for call in known):
            found.append(find_example(model, method, source, found))
    return found


def find_example(
    model: CompiledModel, method: str, source: Engine | None, before: Stream = ()
) -> Call:
    """The source's own, or random inputs that both sides accept, or else the likeliest."""
    if source is not None and (own := source.example_of(method)) is not None:
        return Call(method, own)
    candidates = _candidates(model.methods[method].signature)
    likeliest, deadline = next(candidates), time.monotonic() + _SECONDS
    # A method may need the state that others leave.
    before = before if model.signature.state else ()
    with contextlib.ExitStack() as stack:
        engines = filter(None, (Compiled(model), source))
        workers = [stack.enter_context(contextlib.closing(Worker(each))) for each in engines]
        for arrays in itertools.chain([likeliest], candidates):
            if all(_accepts(worker, [*before, Call(method, arrays)]) for worker in workers):
                return Call(method, arrays)
            if time.monotonic() > deadline:
                break
    return Call(method, likeliest)


def _accepts(worker: Worker, stream: Stream) -> bool:
    try:
        return worker.run(_SECONDS_PER_CALL, make_calls, stream)[1] is None
    except Stopped:
        return False


def _candidates(signature: Signature) -> Iterator[list[Array]]:
    random = np.random.default_rng(0)
    for shapes in _likely_shapes(signature):
        pairs = zip(shapes, signature.inputs, strict=True)
        yield (arrays := [trials.random_array(shape, spec.dtype, random) for shape, spec in pairs])
        # Lengths and counts cannot be 0.
        if any(x.dtype.kind in "iu" and not x.all() for x in arrays):
            yield [np.ones_like(x) if x.dtype.kind in "iu" else x for x in arrays]


def _likely_shapes(signature: Signature) -> Iterator[trials.Shapes]:
    groups = trials.dynamic_axes(signature, ())
    everything = set().union(*groups)
    ones = tuple(
        tuple(size if isinstance(size, int) else 1 for size in spec.shape)
        for spec in signature.inputs
    )
    common = (*_LIKELY_SIZES, *_LONG_SIZES)
    lasts = {(i, axis) for i, axis in everything if axis == len(ones[i]) - 1}
    tried = itertools.chain(
        ([(group, n)] for n in common for group in (everything, *groups, lasts)),
        ([(group, n)] for n in _SWEPT_SIZES for group in groups),
        (
            [(first, m), (second, n)]
            for m, n in itertools.product(common, common)
            for first, second in itertools.combinations(groups, 2)
        ),
    )
    seen: set[trials.Shapes] = set()
    for choice in tried:
        shapes = trials.with_sizes(ones, {place: n for group, n in choice for place in group})
        if shapes not in seen and (not seen or trials.elements(shapes) <= trials.MOST_ELEMENTS):
            seen.add(shapes)
            yield shapes
