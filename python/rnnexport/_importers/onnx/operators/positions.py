"""Operators that read or write at positions given by tensors."""

from __future__ import annotations

from rnnexport._builder import arith, checks, indexing, layout, sizes, slicing, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, operator


@operator("Gather")
def _gather(node: Node) -> Tensor:
    return indexing.gather(node.tensor(0), [node.tensor(1)], node.attribute("axis"))


@operator("GatherElements")
def _gather_elements(node: Node) -> Tensor:
    return indexing.take_along(node.tensor(0), node.tensor(1), node.attribute("axis"))


def _coordinates(indices: Tensor) -> list[Tensor]:
    """One index tensor per entry of the last axis."""
    count = checks.pin(indices.shape[checks.axis(-1, indices.rank)], "the length of an index")
    checks.require(count > 0, "an index cannot be empty")
    checks.require(count <= tensors.SMALL, "an index of length {} is too long", count)
    return [slicing.select(indices, -1, k) for k in range(count)]


@operator("GatherND")
def _gather_nd(node: Node) -> Tensor:
    x, indices = node.tensor(0), node.tensor(1)
    batch = node.attribute("batch_dims", 0)
    checks.require(0 <= batch < min(x.rank, indices.rank), "batch_dims is out of range")
    checks.require_shape(indices.shape[:batch], x.shape[:batch], "the indices")
    rows = [layout.iota(indices.shape[:-1], axis) for axis in range(batch)]
    return indexing.gather(x, rows + _coordinates(indices))


def _combiner(node: Node) -> str | None:
    combiners = {"none": None, "add": "add", "mul": "mul", "max": "max", "min": "min"}
    combiner: str | None = node.choice("reduction", combiners, "none")
    return combiner


@operator("Scatter", "ScatterElements")
def _scatter_elements(node: Node) -> Tensor:
    x, indices, updates = (node.tensor(position) for position in range(3))
    checks.require_shape(updates.shape, indices.shape, "the updates")
    return indexing.put_along(x, indices, updates, node.attribute("axis"), _combiner(node))


@operator("ScatterND")
def _scatter_nd(node: Node) -> Tensor:
    x, indices, updates = (node.tensor(position) for position in range(3))
    coordinates = _coordinates(indices)
    shape = [*indices.shape[:-1], *x.shape[len(coordinates) :]]
    checks.require_shape(updates.shape, shape, "the updates")
    return indexing.scatter(x, coordinates, updates, 0, _combiner(node))


@operator("NonZero")
def _nonzero(node: Node) -> Tensor:
    x = node.tensor()
    rows = layout.stack(indexing.nonzero(x if x.rank else layout.view(x, [1])), 0)
    return rows if x.rank else tensors.zeros([0, rows.shape[1]], I64)


@operator("Compress")
def _compress(node: Node) -> Tensor:
    x, mask, axis = node.tensor(0), node.tensor(1), node.attribute("axis")
    checks.require_rank(mask.shape, 1, "the condition")
    return indexing.gather(
        layout.flatten(x) if axis is None else x, indexing.nonzero(mask), axis or 0
    )


@operator("OneHot")
def _one_hot(node: Node) -> Tensor:
    indices, values = arith.cast(node.tensor(0), I64), node.tensor(2)
    (depth,) = tensors.elements(layout.reshape(arith.cast(node.tensor(1), I64), []))
    checks.require_shape(values.shape, [2], "the values")
    wrapped = arith.where(arith.less(indices, 0), arith.add(indices, depth), indices)
    hot = layout.move_axis(indexing.one_hot(wrapped, depth), -1, node.attribute("axis"))
    return arith.where(hot, slicing.select(values, 0, 1), slicing.select(values, 0, 0))


@operator("ReverseSequence")
def _reverse_sequence(node: Node) -> Tensor:
    x, lengths = node.tensor(0), node.tensor(1)
    time, batch = checks.axes([node.attribute("time_axis"), node.attribute("batch_axis")], x.rank)
    checks.require(time + batch == 1, "time and batch must be the first two axes")
    return reverse_sequences(x, lengths, time)


def reverse_sequences(x: Tensor, lengths: Tensor, time: int) -> Tensor:
    """Time and batch are the first two axes, in either order."""
    steps, lengths = x.shape[time], arith.cast(lengths, I64)
    checks.require_shape(lengths.shape, [x.shape[1 - time]], "the sequence lengths")
    if (fill := lengths.fill) and sizes.same(tensors.elements(fill)[0], steps):
        return layout.flip(x, [time])
    message = "a sequence length of {} is out of range: the input has {} steps"
    indexing.require_range(lengths, 0, steps + 1, message, steps)
    lengths = layout.unsqueeze(lengths, time)
    indices = [layout.iota(x.shape[:2], axis) for axis in range(2)]
    mirrored = arith.subtract(arith.subtract(lengths, 1), indices[time])
    indices[time] = arith.where(arith.less(indices[time], lengths), mirrored, indices[time])
    return indexing.gather_in_range(x, indices, 0)
