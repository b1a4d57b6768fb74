"""Reading and writing at positions that tensors give. Every position is checked.

With `wrap`, a negative position counts from the end. A `combiner`, one of "add", "mul", "max" and
"min", merges an update with the old element in place of replacing it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rnnexport._builder import (
    arith,
    checks,
    context,
    dtypes,
    layout,
    reduce,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.dtypes import BOOL, I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.syntax import Ssa
from rnnexport._builder.tensors import Tensor


def _as_positions(index: Tensor) -> Tensor:
    if not dtypes.is_integer(index.dtype):
        checks.fail("an index must be an integer, but is {}", index.dtype.name)
    return arith.cast(index, I64)


def require_range(x: Tensor, low: Size, high: Size, message: str, *details: checks.Detail) -> Size:
    """Requires low <= x < high, and returns a lower bound. The first `{}` is the bad element."""
    if x.limits and sizes.holds(
        sizes.all_of(sizes.ge(x.limits[0], low), sizes.le(x.limits[1], high))
    ):
        return x.limits[0]
    if 0 in x.shape:
        return 0
    x = arith.cast(x, I64)
    least, greatest = (tensors.elements(reduce.combine(x, each))[0] for each in ("min", "max"))
    inside = sizes.all_of(sizes.ge(least, low), sizes.lt(greatest, high))
    checks.require(inside, message, sizes.select(sizes.lt(least, low), least, greatest), *details)
    return least


def _checked(index: Tensor, size: Size, axis: int, *, wrap: bool) -> Tensor:
    index = _as_positions(index)
    message = "index {} is out of range for axis {}, whose size is {}"
    least = require_range(index, -size if wrap else 0, size, message, axis, size)
    if wrap and not sizes.holds(sizes.ge(least, 0)):
        return arith.where(arith.less(index, 0), arith.add(index, size), index)
    return index


def _prepare(x: Tensor, indices: Sequence[Tensor], axis: int, *, wrap: bool) -> list[Tensor]:
    if axis + len(indices) > x.rank:
        checks.fail("too many indices for a tensor of shape {}", x.shape)
    numbered = enumerate(indices, axis)
    return layout.broadcast(*(_checked(index, x.shape[k], k, wrap=wrap) for k, index in numbered))


def _single(indices: Sequence[Tensor]) -> Size | None:
    """The position, if one index holds just one."""
    if len(indices) == 1 and indices[0].numel == 1:
        return tensors.elements(_as_positions(indices[0]))[0]
    return None


def _gathered_shape(x: Tensor, indices: Sequence[Tensor], axis: int) -> list[Size]:
    return [*x.shape[:axis], *indices[0].shape, *x.shape[axis + len(indices) :]]


def _values(indices: Sequence[Tensor]) -> list[Ssa]:
    wanted = tensors.tensor_type(I64, indices[0].shape)
    return [tensors.value(index, wanted) for index in indices]


def gather_in_range(x: Tensor, indices: Sequence[Tensor], axis: int) -> Tensor:
    """`gather` for int64 indices of one shape that are in range by construction."""
    shape = _gathered_shape(x, indices, axis)
    arrays = [array for index in indices if (array := index.constant) is not None]
    key = (*[slice(None)] * axis, *arrays, ...)

    def build() -> Ssa:
        operands = [tensors.value(x), *_values(indices)]
        return context.emit("rnnx.gather", operands, tensors.tensor_type(x.dtype, shape), axis=axis)

    fold = (lambda array: array[key]) if len(arrays) == len(indices) else None
    return tensors.rearranged(x, shape, fold, build)


def gather(x: Tensor, indices: Sequence[Tensor], axis: int = 0, *, wrap: bool = True) -> Tensor:
    """Indexes consecutive axes from `axis` on. The indices' common shape takes their place."""
    axis = checks.axis(axis, x.rank)
    if (position := _single(indices)) is not None:
        picked = slicing.select(x, axis, position, wrap=wrap)
        return layout.view(picked, _gathered_shape(x, indices, axis))
    return gather_in_range(x, _prepare(x, indices, axis, wrap=wrap), axis)


def scatter(
    x: Tensor,
    indices: Sequence[Tensor],
    updates: Tensor,
    axis: int = 0,
    combiner: str | None = None,
    *,
    wrap: bool = True,
) -> Tensor:
    """Writes where `gather` would read. `updates` is broadcast to the shape of that result."""
    axis = checks.axis(axis, x.rank)
    layout.common_dtype([x, updates])
    position = None if combiner else _single(indices)
    if position is not None:
        updates = layout.broadcast_to(updates, _gathered_shape(x, indices, axis))
        source = layout.view(updates, [*x.shape[:axis], *x.shape[axis + 1 :]])
        return slicing.assign(x, source, axis, position, wrap=wrap)
    indices = _prepare(x, indices, axis, wrap=wrap)
    updates = layout.broadcast_to(updates, _gathered_shape(x, indices, axis))
    if 0 in updates.shape:
        return x
    attributes = reduce.combiner_attributes(x, combiner) if combiner else {}
    operands: list[Tensor | Ssa] = [x, updates, *_values(indices)]
    return tensors.operation("rnnx.scatter", operands, x.dtype, x.shape, axis=axis, **attributes)


def _coordinates(x: Tensor, index: Tensor, axis: int) -> list[Tensor]:
    """One index per axis of `x`: `index` for `axis`, and its own position for the others."""
    checks.require_rank(index.shape, x.rank, "the index")
    axis = checks.axis(axis, x.rank)
    for other in range(x.rank):
        fits = 1 if other == axis else sizes.le(index.shape[other], x.shape[other])
        message = "an index of shape {} is too large for a tensor of shape {}"
        checks.require(fits, message, index.shape, x.shape)
    return [index if k == axis else layout.iota(index.shape, k) for k in range(x.rank)]


def take_along(x: Tensor, index: Tensor, axis: int, *, wrap: bool = True) -> Tensor:
    """PyTorch's `gather` and ONNX's GatherElements."""
    return gather(x, _coordinates(x, index, axis), wrap=wrap)


def put_along(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    axis: int,
    combiner: str | None = None,
    *,
    wrap: bool = True,
) -> Tensor:
    """PyTorch's `scatter` and ONNX's ScatterElements. `updates` has the shape of `index`."""
    return scatter(x, _coordinates(x, index, axis), updates, 0, combiner, wrap=wrap)


def nonzero(x: Tensor) -> list[Tensor]:
    """For each axis, the positions of the elements that are not zero, in row-major order."""
    mask = layout.flatten(arith.cast(x, BOOL))
    if (array := mask.constant) is not None:
        flat = tensors.constant(np.flatnonzero(array), I64)
    else:
        found = context.emit("rnnx.nonzero", [tensors.value(mask)], tensors.vector_type(I64))
        flat = Tensor(I64, [sizes.measure(found, 0)], found)
        sizes.assume(sizes.le(flat.shape[0], mask.shape[0]))
    coordinates: list[Tensor] = []
    for axis, size in reversed(list(enumerate(x.shape))):
        rest = arith.floor_divide(flat, sizes.maximum(size, 1)) if axis else None
        own = arith.subtract(flat, arith.multiply(rest, size)) if rest else flat
        coordinates.insert(0, tensors.with_shape(own, own.shape))
        coordinates[0].limits = (0, size)
        flat = rest or flat
    return coordinates


def _group(x: Tensor, key: Sequence[Tensor | None]) -> tuple[list[Tensor], int, list[int]]:
    """Turns masks into positions, and finds the order that makes the indexed axes adjacent."""
    indexed: dict[int, Tensor] = {}
    axis = 0
    for entry in key:
        if entry is not None and entry.dtype in (BOOL, dtypes.U8):
            if entry.rank == 0:
                raise context.unsupported("a mask with no axes is not supported as an index")
            checks.require_shape(entry.shape, x.shape[axis : axis + entry.rank], "the mask")
            indexed.update(enumerate(nonzero(entry), axis))
            axis += entry.rank
            continue
        if entry is not None:
            indexed[axis] = entry
        axis += 1
    if axis > x.rank or not indexed:
        checks.fail("cannot apply {} indices to a tensor of shape {}", len(indexed), x.shape)
    if max(indexed) - min(indexed) < len(indexed):
        return list(indexed.values()), min(indexed), list(range(x.rank))
    return list(indexed.values()), 0, [*indexed, *(k for k in range(x.rank) if k not in indexed)]


def index(x: Tensor, key: Sequence[Tensor | None]) -> Tensor:
    """NumPy's advanced indexing. None stands for a whole axis."""
    indices, axis, order = _group(x, key)
    return gather(layout.transpose(x, order), indices, axis)


def index_put(
    x: Tensor, key: Sequence[Tensor | None], updates: Tensor, combiner: str | None = None
) -> Tensor:
    """`x` after `x[key] = updates`."""
    if updates.numel == 1:
        updates = layout.view(updates, [])
        mask = key[-1] if all(entry is None for entry in key[:-1]) else None
        if mask is not None and mask.dtype == BOOL and not combiner:
            first, last = len(key) - 1, len(key) - 1 + mask.rank
            checks.require_shape(mask.shape, x.shape[first:last], "the mask")
            spread = layout.view(mask, [*x.shape[first:last], *[1] * (x.rank - last)])
            return arith.where(spread, updates, x)
    indices, axis, order = _group(x, key)
    rank = x.rank - len(indices) + max(each.rank for each in indices)
    updates = layout.squeeze(updates, *range(updates.rank - rank))
    result = scatter(layout.transpose(x, order), indices, updates, axis, combiner)
    return layout.transpose(result, [order.index(k) for k in range(x.rank)])


def one_hot(positions: Tensor, depth: Size) -> Tensor:
    """A bool tensor with a new last axis. A position out of range gives a row of false."""
    checks.require_sizes([depth])
    return arith.equal(layout.unsqueeze(arith.cast(positions, I64), -1), layout.iota([depth]))
