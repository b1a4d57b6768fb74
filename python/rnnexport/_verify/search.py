"""Finds inputs that a model accepts, when the user gives none."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np

from rnnexport._errors import InputError
from rnnexport._runtime import CompiledModel, Signature
from rnnexport._verify import calls, trials
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import Compiled, Engine, make_calls
from rnnexport._verify.worker import Stopped, Worker

_LIKELY_SIZES = (3, 1, 2, 4, 8, 16, 32, 40, 64, 80, 100, 128, 160, 224, 256, 257, 320, 400, 480)
_LONG_SIZES = (512, 576, 1000, 1024, 2048, 4096, 8000, 16000, 48000)
_SWEPT_SIZES = range(5, 1025)
_SECONDS, _SECONDS_PER_CALL = 30.0, 10.0


def find_examples(model: CompiledModel, source: Engine | None) -> list[Array]:
    """The source's own, or random ones that both sides accept, or else the likeliest."""
    if source is not None and source.like is not None:
        with contextlib.suppress(InputError):
            return calls.flatten(model, source.like)
    candidates, deadline = _candidates(model.signature), time.monotonic() + _SECONDS
    likeliest = next(candidates)
    with contextlib.ExitStack() as stack:
        engines = filter(None, (Compiled(model), source))
        workers = [stack.enter_context(contextlib.closing(Worker(each))) for each in engines]
        for arrays in itertools.chain([likeliest], candidates):
            if all(_accepts(worker, arrays) for worker in workers):
                return arrays
            if time.monotonic() > deadline:
                break
    return likeliest


def _accepts(worker: Worker, arrays: Sequence[Array]) -> bool:
    try:
        return worker.run(_SECONDS_PER_CALL, make_calls, [arrays])[1] is None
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
