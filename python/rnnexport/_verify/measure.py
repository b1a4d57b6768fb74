"""How far two results are apart, and how far rounding alone could put them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rnnexport._verify.calls import Array

_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
_TOLERANCE = 1e-4


class Distance(NamedTuple):
    """Another shape or dtype, a NaN for a number, or a missing value, is infinitely far."""

    absolute: float
    scaled: float
    """The largest error over `1 + |expected|`. Any error in an integer counts as infinite."""
    position: tuple[int, ...] = ()


class Nudge(NamedTuple):
    """Moves each float by some ulps, up or down at random."""

    ulps: int
    seed: int
    gain: float
    """An error is put down to rounding if it is within this many times the source's own move."""
    lean: int = 0
    """The way that a quantized model rounds what lies next to a tie: up for 1, and down for -1."""
    moves_halves: bool = False
    """Whether each half-precision result inside the model moves too, as under autocast."""

    def __call__(self, array: Array) -> Array:
        if array.dtype.kind == "c":
            return from_parts(self(parts_of(array)))
        if not is_float(array.dtype):
            return array
        bits = np.array(array).view(f"i{array.itemsize}")
        step = np.random.default_rng(self.seed).choice([-self.ulps, self.ulps], array.shape)
        # Zeros and infinities are exact, and masks and paddings rely on that.
        magnitude = bits & np.iinfo(bits.dtype).max
        moved = np.array(bits + step, bits.dtype).view(array.dtype)
        return np.where(
            (magnitude > abs(self.ulps)) & np.isfinite(array) & np.isfinite(moved), moved, array
        )


def nudges(dtypes: Iterable[np.dtype[np.generic]]) -> list[Nudge]:
    """One ulp shows a smooth model's conditioning. More are needed to carry it over a threshold."""
    if any(dtype.name in _TOLERANCES for dtype in dtypes):
        steps = [(1, 4.0), (2, 2.0)]
    else:
        steps = [(1, 64.0), (4, 16.0), (16, 4.0), (64, 2.0)]
    leaning = [Nudge(0, 0, 3.0, lean) for lean in (1, -1)]
    plain = [Nudge(sign * ulps, ulps, gain) for ulps, gain in steps for sign in (1, -1)]
    return leaning + plain + [Nudge(sign, 1, 2.0, moves_halves=True) for sign in (1, -1)]


def is_float(dtype: np.dtype[np.generic]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def parts_of(array: Array) -> Array:
    """A complex array as a real one, with a last axis of 2."""
    return np.stack([array.real, array.imag], -1)


def from_parts(parts: Array) -> Array:
    return np.ascontiguousarray(parts).view(f"c{2 * parts.itemsize}")[..., 0]


def default_tolerance(dtypes: Iterable[np.dtype[np.generic]]) -> float:
    return max(_TOLERANCES.get(dtype.name, _TOLERANCE) for dtype in dtypes)


def distance(got: Array | None, want: Array | None) -> Distance:
    if got is None or want is None or (got.shape, got.dtype) != (want.shape, want.dtype):
        return Distance(np.inf, np.inf)
    same = got == want
    if same.all():
        return Distance(0.0, 0.0)
    is_exact = want.dtype.kind in "biu"
    if not is_exact and want.dtype.kind != "c" and not is_float(want.dtype):
        return Distance(np.inf, np.inf)
    wide = "complex128" if want.dtype.kind == "c" else "float64"
    ours, theirs = got.astype(wide), want.astype(wide)
    same |= np.isnan(ours) & np.isnan(theirs)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = abs(ours - theirs)
        scaled = np.inf if is_exact else errors / (1 + abs(theirs))
        errors, scaled = (np.where(np.isnan(each), np.inf, each) for each in (errors, scaled))
    errors, scaled = (np.where(same, 0, each) for each in (errors, scaled))
    index = tuple(map(int, np.unravel_index(scaled.argmax(), scaled.shape)))
    return Distance(float(errors.max()), float(scaled.max()), index)
