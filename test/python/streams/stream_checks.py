"""Compares a stream with its source on whole recordings: what it gives, and when."""

import copy
import itertools
import math
from fractions import Fraction

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

import rnnexport


def as_stream(source, *args, axis=2, **options):
    options.setdefault("dynamic_shapes", ({axis: "T"},))
    return rnnexport.compile(source, args, stream="T", verify=False, **options)


def tensors(result):
    return [torch.as_tensor(each) for each in tree_leaves(result)]


def time_axes(compiled):
    return [output.time and output.time.axis for output in compiled.signature.outputs]


def sizes(results, axes):
    """The steps of each result that has a time axis."""
    return np.array([y.size(a) for y, a in zip(results, axes, strict=True) if a is not None])


def offline(model, *args):
    """None if the model does not take a recording of that length."""
    try:
        with torch.no_grad():
            return tensors(model(*copy.deepcopy(args)))
    except (RuntimeError, IndexError, ValueError):
        return None


def cuts(frame):
    """Patterns of chunk sizes. The last one leaves and regains the grid of frames."""
    return [1], [frame], [0, 7, 1, 3, 20], [10**6], [frame, 0, frame, frame, 1, 2 * frame - 1]


def spans(length, pattern):
    start = 0
    for size in itertools.cycle(pattern):
        if start == length:
            return
        yield start, min(size, length - start)
        start = min(start + size, length)


def join(compiled, chunks):
    """The results for a whole recording. Each chunk is the arguments of a call."""
    pieces = [*(tensors(compiled(*chunk)) for chunk in chunks), tensors(compiled.flush())]
    return [
        own[-1] if axis is None else torch.cat(own, axis)
        for own, axis in zip(zip(*pieces, strict=True), time_axes(compiled), strict=True)
    ]


def in_chunks(compiled, x, pattern, *others):
    axis = compiled.signature.inputs[0].time.axis
    return join(compiled, ((x.narrow(axis, *s), *others) for s in spans(x.size(axis), pattern)))


def assert_streams(compiled, model, recordings, *others, patterns=None, atol=2e-5):
    """Each recording that the model takes, cut in each way. `others` go with each chunk."""
    taken = [(x, want) for x in recordings if (want := offline(model, x, *others)) is not None]
    assert taken
    for x, want in taken:
        for pattern in patterns or cuts(compiled.signature.stream.frame):
            torch.testing.assert_close(
                in_chunks(compiled, x, pattern, *others),
                want,
                atol=atol,
                rtol=1e-4,
                equal_nan=True,
                msg=lambda text, case=(x.shape, pattern): f"{case}: {text}",
            )


def _common_steps(one, other, axis):
    steps = min(one.size(axis), other.size(axis))
    same = torch.isclose(one.narrow(axis, 0, steps), other.narrow(axis, 0, steps), 1e-12, 1e-14)
    return int(same.movedim(axis, 0)[..., None].flatten(1).all(1).cumprod(0).sum())


def determined(model, past, axis, axes, frame, horizon):
    """How many steps of each output no future changes, as the source alone shows it.

    The recording ends now, or soon, or goes on for `horizon` steps with values that are not known.
    """
    now = offline(model, past)
    counts = sizes(now, axes)
    for steps in (horizon, *range(1, min(frame, 6) + 3), frame):
        future = past.new_full((*past.shape[:axis], steps, *past.shape[axis + 1 :]), math.nan)
        if (then := offline(model, torch.cat([past, future], axis))) is not None:
            common = [
                _common_steps(*e) for e in zip(now, then, axes, strict=True) if e[2] is not None
            ]
            counts = np.minimum(counts, common)
    return counts


def assert_prompt(compiled, model, x):
    """Each step comes as soon as it is determined, and `lookahead` is the longest wait.

    The recording must be long enough for the pattern of waits to repeat.
    """
    axis, axes = compiled.signature.inputs[0].time.axis, time_axes(compiled)
    length, frame = x.size(axis), compiled.signature.stream.frame
    # Row n holds each output's steps after n steps of input.
    given = np.cumsum(
        [sizes(tensors(compiled(x.narrow(axis, *s))), axes) for s in [(0, 0), *spans(length, [1])]],
        axis=0,
    )
    compiled.reset()
    model, wait = copy.deepcopy(model).double(), 0
    for n in range(1, length + 1):
        past = x.narrow(axis, 0, n).double()
        if (whole := offline(model, past)) is None:
            continue
        if (given[n] < (owed := sizes(whole, axes))).any():
            known = determined(model, past, axis, axes, frame, length)
            assert (given[n] >= known).all(), f"after {n} steps: {given[n]} of {known}"
        wait = max(wait, int((given[n:] < owed).any(1).sum()))
    assert wait <= compiled.lookahead <= max(wait, _longest_lag(compiled, given))


def _longest_lag(compiled, given):
    """How far the input is ahead, at most, of the time of an output step when that comes."""
    frame = compiled.signature.stream.frame
    rates = [Fraction(y.time.steps, frame) for y in compiled.signature.outputs if y.time]
    return max(
        n + 1 - math.ceil((int(steps) + 1) / rate) if rate else 0
        for n, row in enumerate(given)
        for steps, rate in zip(row, rates, strict=True)
    )
