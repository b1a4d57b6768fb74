"""Hard arguments for elementwise operators, and their results' errors relative to float64."""

import math

import ml_dtypes
import numpy as np

# In units of the last place. Half precision is computed in float32, and rounded once.
ALLOWED = {2: 1, 4: 8, 8: 8}


def is_float(dtype):
    return np.dtype(dtype).kind not in "biu"


def edges(dtype):
    """Zeros, subnormal numbers, ties, and the ends of the range, with both signs."""
    if not is_float(dtype):
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 65, 100, 127, 2**31 + 1, 2**53 + 1]
        values += [-each for each in values] + [info.min, info.min + 1, info.max - 1, info.max]
        return np.array(sorted({each for each in values if info.min <= each <= info.max}), dtype)
    info = ml_dtypes.finfo(dtype)
    tiny, eps = float(info.tiny), float(info.eps)
    values = [0, float(info.smallest_subnormal), tiny / 3, tiny, math.sqrt(tiny) / 3, eps, 0.1, 0.5]
    values += [1 - eps, 1, 2, 2.5, 3, 30, 1 / eps + 1, float(info.max), math.inf]
    return np.array([*values, *(-each for each in values), math.nan]).astype(dtype)


def tails(dtype):
    """The edges, then each range in which a function cancels, underflows or overflows."""
    if not is_float(dtype):
        return edges(dtype)
    info = ml_dtypes.finfo(dtype)
    least, most = math.log(info.smallest_subnormal), math.log(info.max)
    rng = np.random.default_rng(0)
    ranges = [(0, 1), (1, 7), (7, 30), (most - 3, most + 1), (most, 1 - least), (9, 10.1)]
    values = [rng.uniform(*each, 12) for each in ranges]
    values += [np.exp(rng.uniform(least, most, 40))]
    values += [centre + np.array([[-1], [1]]) * 0.1 ** np.arange(1, 8) for centre in (1, 3)]
    sizes = np.concatenate([each.ravel() for each in values])
    return np.concatenate([edges(dtype), sizes.astype(dtype), (-sizes).astype(dtype)])


def pairs(dtype, other=None):
    return [each.ravel() for each in np.meshgrid(edges(dtype), edges(other or dtype))]


def ulps(got, want):
    """Infinite where the two differ in being NaN or infinite, or in the sign of a zero."""
    info = ml_dtypes.finfo(got.dtype)
    with np.errstate(all="ignore"):
        got, want = got.astype(float), want.astype(got.dtype).astype(float)
        exponent = np.frexp(np.clip(abs(want), float(info.tiny), float(info.max)))[1]
        errors = abs(got - want) / np.ldexp(float(info.eps), exponent - 1)
    errors[np.isnan(errors)] = np.inf
    errors[got == want] = np.where(np.signbit(got) == np.signbit(want), 0, np.inf)[got == want]
    errors[np.isnan(got) & np.isnan(want)] = 0
    return errors


def faults(got, source, precise, arguments, *, slack=1, zeros_have_signs=True):
    """Describes the elements that are close neither to `precise` nor to the source's own."""
    if (got.dtype, got.shape) != (source.dtype, source.shape):
        return f"{got.dtype}{got.shape} for {source.dtype}{source.shape}"
    wrong = got != source
    if is_float(got.dtype):
        allowed = ALLOWED[got.itemsize] * slack
        wrong = np.minimum(ulps(got, source), ulps(got, precise)) > allowed
        if not zeros_have_signs:
            wrong &= (got != 0) | (source != 0)
    lines = [
        f"at {[x[i].item() for x in arguments]}: {got[i]!s} for {source[i]!s} or {precise[i]!s}"
        for i in np.flatnonzero(wrong)[:3]
    ]
    return f"{wrong.sum()} wrong, " + "; ".join(lines) if lines else None
