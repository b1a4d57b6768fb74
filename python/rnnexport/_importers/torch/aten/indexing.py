"""Operators that read or write at positions that tensors give."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import (
    arith,
    checks,
    context,
    dtypes,
    indexing,
    layout,
    reduce,
    slicing,
    tensors,
)
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten.table import operator

_COMBINERS = {
    "add": "add",
    "sum": "add",
    "mean": "add",
    "multiply": "mul",
    "prod": "mul",
    "amax": "max",
    "amin": "min",
}


@operator("embedding")
def _embedding(table: Tensor, words: Tensor, _padding_word: Size) -> Tensor:
    checks.require_rank(table.shape, 2, "an embedding table")
    return indexing.gather(table, [words], wrap=False)


@operator("index.Tensor _unsafe_index.Tensor index.Tensor_hacked_twin")
def _index(x: Tensor, key: Sequence[Tensor | None]) -> Tensor:
    return indexing.index(x, key)


@operator("index_put _unsafe_index_put index_put.hacked_twin")
def _index_put(
    x: Tensor, key: Sequence[Tensor | None], updates: Tensor, accumulate: bool
) -> Tensor:
    return indexing.index_put(x, key, arith.cast(updates, x.dtype), "add" if accumulate else None)


def _vector(index: Tensor) -> Tensor:
    if index.rank > 1:
        checks.fail("the index must be a vector, but its shape is {}", index.shape)
    return layout.flatten(index)


@operator("index_select")
def _index_select(x: Tensor, axis: int, index: Tensor) -> Tensor:
    return indexing.gather(x, [_vector(index)], axis, wrap=False)


@operator("index_copy")
def _index_copy(x: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
    return indexing.scatter(x, [_vector(index)], source, axis, wrap=False)


@operator("index_add")
def _index_add(x: Tensor, axis: int, index: Tensor, source: Tensor, alpha: Operand) -> Tensor:
    updates = arith.multiply(source, alpha)
    return indexing.scatter(x, [_vector(index)], updates, axis, "add", wrap=False)


@operator("index_fill.int_Scalar index_fill.int_Tensor")
def _index_fill(x: Tensor, axis: int, index: Tensor, fill: Operand) -> Tensor:
    return indexing.scatter(x, [_vector(index)], arith.cast(fill, x.dtype), axis)


@operator("gather")
def _gather(x: Tensor, axis: int, index: Tensor) -> Tensor:
    if x.rank <= 1 and index.rank <= 1:
        checks.axis(axis, 1)
        return indexing.gather(layout.flatten(x), [index], wrap=False)
    return indexing.take_along(x, index, axis, wrap=False)


@operator("take")
def _take(x: Tensor, index: Tensor) -> Tensor:
    return indexing.gather(layout.flatten(x), [index])


@operator("take_along_dim")
def _take_along(x: Tensor, index: Tensor, axis: int | None) -> Tensor:
    if axis is None:
        return _take(x, layout.flatten(index))
    checks.require_rank(index.shape, x.rank, "the index")
    axis = checks.axis(axis, x.rank)
    others = [
        layout.view(layout.iota([size]), [size, *[1] * (x.rank - 1 - k)])
        for k, size in enumerate(x.shape)
    ]
    return indexing.gather(x, [*others[:axis], index, *others[axis + 1 :]])


@operator("scatter.src scatter.value scatter.reduce scatter.value_reduce")
def _scatter(
    x: Tensor, axis: int, index: Tensor, source: Operand, mode: str | None = None
) -> Tensor:
    if mode is not None and mode not in _COMBINERS:
        checks.fail("unknown reduction '{}'", mode)
    if x.rank == 1 and index.rank == 0:
        index = layout.flatten(index)
    updates = arith.cast(source, x.dtype)
    if updates.rank:
        checks.require_rank(updates.shape, index.rank, "the source of a scatter")
        for k, size in enumerate(index.shape):
            updates = slicing.narrow(updates, k, 0, size)
    return indexing.put_along(x, index, updates, axis, mode and _COMBINERS[mode], wrap=False)


@operator("scatter_add")
def _scatter_add(x: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
    return _scatter(x, axis, index, source, "add")


@operator("scatter_reduce.two")
def _scatter_reduce(
    x: Tensor, axis: int, index: Tensor, source: Tensor, mode: str, include_self: bool
) -> Tensor:
    if not include_self:
        least, greatest = dtypes.limits(x.dtype)
        x = _scatter(x, axis, index, {"prod": 1, "amax": least, "amin": greatest}.get(mode, 0))
    result = _scatter(x, axis, index, source, mode)
    if mode != "mean":
        return result
    counts = _scatter(arith.full(x.shape, int(include_self), x.dtype), axis, index, 1, "add")
    divide = arith.divide if dtypes.is_float(x.dtype) else arith.floor_divide
    return divide(result, arith.maximum(counts, 1))


@operator("nonzero")
def _nonzero(x: Tensor) -> Tensor:
    if x.rank == 0:
        return tensors.zeros([tensors.truth(x), 0], I64)
    return layout.stack(indexing.nonzero(x), 1)


@operator("nonzero_numpy where")
def _nonzero_by_axis(x: Tensor) -> list[Tensor]:
    return indexing.nonzero(x if x.rank else layout.flatten(x))


@operator("masked_select")
def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = map(layout.flatten, layout.broadcast(x, mask))
    return indexing.index(x, [mask])


@operator("unique_consecutive")
def _unique_consecutive(
    x: Tensor, return_inverse: bool, return_counts: bool, dim: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    if dim is not None and x.rank > 1:
        raise context.unsupported("unique_consecutive takes a dim only for a vector")
    flat = layout.flatten(x)
    is_first = arith.equal(layout.iota(flat.shape), 0)
    is_new = arith.logical_or(is_first, arith.not_equal(flat, slicing.roll(flat, 1, 0)))
    (starts,) = indexing.nonzero(is_new)
    inverse = counts = tensors.zeros([0], I64)
    if return_inverse or dim is not None:
        runs = reduce.cumulate(arith.cast(is_new, I64), "add", 0)
        inverse = layout.view(arith.subtract(runs, 1), x.shape)
    if return_counts or dim is not None:
        bounds = layout.concat([starts, arith.full([1], flat.shape[0], I64)], 0)
        counts = arith.subtract(slicing.narrow(bounds, 0, 1, starts.shape[0]), starts)
    return indexing.gather_in_range(flat, [starts], 0), inverse, counts


@operator("masked_scatter")
def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = layout.broadcast(x, mask)
    (positions,) = indexing.nonzero(layout.flatten(mask))
    updates = slicing.narrow(layout.flatten(source), 0, 0, positions.shape[0])
    return layout.view(indexing.scatter(layout.flatten(x), [positions], updates), x.shape)


@operator("one_hot")
def _one_hot(classes: Tensor, depth: Size) -> Tensor:
    if depth == -1:
        reduce.require_elements(classes, None)
        depth = tensors.elements(reduce.combine(classes, "max"))[0] + 1
    indexing.require_range(classes, 0, depth, "class {} is out of range for {} classes", depth)
    return arith.cast(indexing.one_hot(classes, depth), I64)
