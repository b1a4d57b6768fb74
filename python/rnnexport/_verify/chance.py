"""What can be compared of a result that depends on random numbers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from rnnexport._verify import measure
from rnnexport._verify.calls import Array

Draws = Sequence[Array | None]
"""A result under each of some seeds. It may be missing under some."""

FEW_SEEDS = 3
MANY_SEEDS = 32
"""Both sides of a fair coin keep to opposite faces for so long once in 10^19 trials."""


def is_stirred(seed: int) -> bool:
    """Whether the source's draws are shifted, which shows chance in a model that seeds itself."""
    return seed >= FEW_SEEDS and seed % 2 == 1


def varies(draws: Draws) -> bool:
    first, *others = draws
    return any(x is not first and measure.distance(x, first).absolute != 0 for x in others)


def _kind(x: Array | None) -> str:
    return "missing" if x is None else f"{x.dtype} of rank {x.ndim}"


def _shape(x: Array | None) -> str:
    return "missing" if x is None else f"of shape {list(x.shape)}"


def _finiteness(x: Array | None) -> str:
    is_inexact = x is not None and (x.dtype.kind == "c" or measure.is_float(x.dtype))
    return "not finite" if x is not None and is_inexact and not np.isfinite(x).all() else "finite"


_TRAITS: tuple[Callable[[Array | None], str], ...] = (_kind, _shape, _finiteness)


def contrast(got: Draws, want: Draws, tolerance: float, *, can_stir: bool) -> str | None:
    """How a result that varies differs in something that chance leaves alone on both sides."""
    for trait in _TRAITS:
        ours, theirs = set(map(trait, got)), set(map(trait, want))
        if ours != theirs and len(ours) == len(theirs) == 1:
            return f"is {ours.pop()} under every seed, and {theirs.pop()} in the source"
    if not varies(got) and _always_changes(want, tolerance):
        return "is the same under every seed, but not in the source"
    unstirred = [x for seed, x in enumerate(want) if not is_stirred(seed)]
    is_fixed = can_stir and len(unstirred) > 1 and not varies(unstirred)
    if is_fixed and _always_changes(got, tolerance):
        return "varies with the seed, but not in the source"
    return None


def _always_changes(draws: Draws, tolerance: float) -> bool:
    steps = [measure.distance(*pair).scaled for pair in itertools.pairwise(draws)]
    return bool(steps) and min(steps) > tolerance
