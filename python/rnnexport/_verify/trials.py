"""Makes inputs of other sizes and values than the examples'."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Hashable, Iterator, Sequence

import numpy as np

from rnnexport._runtime import Signature
from rnnexport._verify.calls import Array
from rnnexport._verify.measure import from_parts, is_float, parts_of

Shapes = tuple[tuple[int, ...], ...]
Place = tuple[int, int]
"""An input and one of its axes."""

# Twice a size is a multiple of any stride that the size is.
_RESIZES = (lambda n: 1, lambda n: n + 1, lambda n: 0, lambda n: 2 * n + 15, lambda n: 2 * n)
MOST_ELEMENTS = 1 << 24


def other_shapes(
    signature: Signature, examples: Sequence[Array], smallest: int, fixed: Collection[int]
) -> Iterator[Shapes]:
    """Shrinks and stretches the dynamic axes, alone and together, but for the `fixed` inputs."""
    given = tuple(array.shape for array in examples)
    alone = dynamic_axes(signature, fixed)
    # A model may tie axes without naming them, so those of one size are tried as a group too.
    alike: dict[int | None, set[Place]] = {}
    for i, axis in sorted(set().union(*alone)):
        for key in (given[i][axis], None):
            alike.setdefault(key, set()).add((i, axis))
    seen = {given}
    for groups in (alike.values(), alone):
        for resize, group in itertools.product(_RESIZES, groups):
            sizes = {(i, axis): max(resize(given[i][axis]), smallest) for i, axis in group}
            shapes = with_sizes(given, sizes)
            if shapes not in seen and elements(shapes) <= max(MOST_ELEMENTS, elements(given)):
                seen.add(shapes)
                yield shapes


def random_array(
    shape: tuple[int, ...], dtype: np.dtype[np.generic], random: np.random.Generator
) -> Array:
    """Integers are 0 or 1, which suits indices and masks alike."""
    if dtype.kind == "c":
        return from_parts(random.normal(size=(*shape, 2))).astype(dtype)
    is_integer = dtype.kind in "biu"
    return np.asarray(
        random.integers(0, 2, shape) if is_integer else random.normal(size=shape), dtype
    )


def drawn_like(
    examples: Sequence[Array], shapes: Shapes, random: np.random.Generator
) -> list[Array]:
    """New values within the examples' ranges, which keeps indices and domains valid."""
    return [_like(example, shape, random) for example, shape in zip(examples, shapes, strict=True)]


def with_lengths_fitted(arrays: Sequence[Array], examples: Sequence[Array]) -> list[Array] | None:
    """Takes vectors of integers for lengths along a resized axis. None if that changes nothing."""
    resized = [
        (old, new)
        for array, example in zip(arrays, examples, strict=True)
        for old, new in zip(example.shape, array.shape, strict=True)
        if old != new and array.ndim > 1
    ]
    fitted = list(arrays)
    for i, (array, example) in enumerate(zip(arrays, examples, strict=True)):
        if array.dtype.kind in "iu" and array.size and example.size:
            longest = example.max()
            if fitting := [pair for pair in resized if pair[0] >= longest]:
                limit = min(min(fitting)[1], np.iinfo(array.dtype).max)
                fitted[i] = np.asarray(np.where(array == longest, limit, np.minimum(array, limit)))
    return None if all(map(np.array_equal, fitted, arrays)) else fitted


def dynamic_axes(signature: Signature, fixed: Collection[int]) -> list[set[Place]]:
    """Those that share a name are one group."""
    groups: dict[Hashable, set[Place]] = {}
    for i, spec in enumerate(signature.inputs):
        for axis, label in enumerate(spec.shape):
            if not isinstance(label, int) and i not in fixed:
                groups.setdefault(label or (i, axis), set()).add((i, axis))
    return list(groups.values())


def with_sizes(shapes: Shapes, sizes: dict[Place, int]) -> Shapes:
    return tuple(
        tuple(sizes.get((i, axis), size) for axis, size in enumerate(shape))
        for i, shape in enumerate(shapes)
    )


def elements(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes))


def _like(example: Array, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    if example.dtype.kind == "c":
        return from_parts(_like(parts_of(example), (*shape, 2), random))
    if not is_float(example.dtype):
        return _tiled(example, shape)
    values = example[np.isfinite(example)].astype(np.float64)
    if not shape:
        return example
    if not values.any():
        return random_array(shape, example.dtype, random)
    drawn = random.choice(values, shape)
    if values.min() == values.max():
        drawn *= random.uniform(0.5, 1, shape)
    elif (values != values.round()).any():
        # Equal elements would make ties, which frameworks break as they please.
        drawn += (random.choice(values, shape) - drawn) * random.uniform(0, 0.1, shape)
    return drawn.astype(example.dtype)


def _tiled(example: Array, shape: tuple[int, ...]) -> Array:
    """Stretching, unlike drawing, keeps lengths sorted and masks in one piece."""
    if not example.size:
        return np.zeros(shape, example.dtype)
    pairs = zip(example.shape, shape, strict=True)
    return np.asarray(example[np.ix_(*(np.arange(new) * old // max(new, 1) for old, new in pairs))])
