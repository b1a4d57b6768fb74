"""Operators that make tensors, read their shapes, or rearrange them."""

from __future__ import annotations

import numpy as np

from rnnexport._builder import (
    arith,
    checks,
    context,
    indexing,
    layout,
    sizes,
    slicing,
    symbolic,
    tensors,
)
from rnnexport._builder.dtypes import F32, I64
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import dtype_of
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.paths import UndecidedError
from rnnexport._importers.onnx.values import Value

_CONSTANT_TYPES = {
    "value": None,
    "sparse_value": None,
    "value_float": F32,
    "value_floats": F32,
    "value_int": I64,
    "value_ints": I64,
}


@operator("Constant")
def _constant(node: Node) -> Tensor:
    for name, dtype in _CONSTANT_TYPES.items():
        if name in node.given:
            data = np.asarray(node.attribute(name), dtype)
            return tensors.constant(data, name=node.proto.output[0])
    raise context.unsupported("a constant that is not numeric is not supported")


@operator("ConstantOfShape")
def _constant_of_shape(node: Node) -> Tensor:
    element = tensors.constant(node.attribute("value", np.zeros(1, F32)))
    return arith.full(node.required_sizes("input"), element, element.dtype)


@operator("Range")
def _range(node: Node) -> Tensor:
    # Floats are always stepped in double precision.
    node.ignore("stash_type")
    bounds = [node.tensor(position) for position in range(3)]
    return arith.arange(bounds[0], bounds[1], bounds[2], layout.common_dtype(bounds))


@operator("EyeLike")
def _eye_like(node: Node) -> Tensor:
    x, code = node.tensor(), node.attribute("dtype")
    checks.require_rank(x.shape, 2, "the input")
    offsets = arith.subtract(layout.iota(x.shape, 1), layout.iota(x.shape, 0))
    return arith.cast(
        arith.equal(offsets, node.attribute("k")), dtype_of(code) if code else x.dtype
    )


@operator("Identity")
def _identity(node: Node) -> Value:
    return node.value(0) or node.tensor()


@operator("Shape")
def _shape(node: Node) -> Tensor:
    return tensors.from_sizes(node.tensor().shape[node.attribute("start") : node.attribute("end")])


@operator("Size")
def _size(node: Node) -> Tensor:
    return tensors.from_sizes(node.tensor().numel)


def _copy_zero(node: Node, x: Tensor, axis: int, size: Size) -> Size:
    """A zero in a Reshape stands for the input's own size."""
    own = x.shape[axis]
    copies = sizes.all_of(sizes.eq(size, 0), sizes.ne(own, 0))
    if size == 0 or copies == 0 or symbolic.exact_quotient(own, size) is not None:
        return own if size == 0 else size
    only_if_empty = symbolic.exact_quotient(x.numel, size) is not None
    if only_if_empty and node.frame.is_combined(node.proto.output[0]):
        # To allow for that, later nodes could no longer tell which sizes are equal.
        message = "a 0 in the shape would copy size {} from axis {} of an empty tensor of shape {}"
        checks.require(1 - copies, message, own, axis, x.shape)
        return size
    return sizes.select(sizes.eq(size, 0), own, size)


@operator("Reshape")
def _reshape(node: Node) -> Tensor:
    x, shape = node.tensor(), list(map(sizes.wrapped, node.required_sizes("shape")))
    if not node.attribute("allowzero"):
        shape[: x.rank] = (_copy_zero(node, x, *entry) for entry in enumerate(shape[: x.rank]))
    if -1 not in shape and not all(sizes.holds(sizes.ge(size, 0)) for size in shape):
        rest = sizes.product(sizes.select(sizes.eq(size, -1), 1, size) for size in shape)
        missing = sizes.floordiv(x.numel, sizes.maximum(rest, 1))
        open_sizes = sum(sizes.eq(size, -1) for size in shape)
        message = "cannot reshape to {}: only one size may be -1, and only beside no 0"
        checks.require(sizes.le(open_sizes, sizes.ne(rest, 0)), message, shape)
        shape = [sizes.select(sizes.eq(size, -1), missing, size) for size in shape]
    return layout.reshape(x, shape)


def as_matrix(x: Tensor, axis: int) -> Tensor:
    """Merges the axes before `axis`, and the rest."""
    axis = axis if axis == x.rank else checks.axis(axis, x.rank)
    return layout.view(x, [sizes.product(x.shape[:axis]), sizes.product(x.shape[axis:])])


@operator("Flatten")
def _flatten(node: Node) -> Tensor:
    return as_matrix(node.tensor(), node.attribute("axis"))


@operator("Squeeze")
def _squeeze(node: Node) -> Tensor:
    x, axes = node.tensor(), node.ints("axes")
    if axes:
        return layout.squeeze(x, *axes)
    units = [sizes.eq(size, 1) for size in x.shape]
    for unit in units:
        if isinstance(unit, Sym):
            raise UndecidedError(unit, "the rank after a squeeze", default=False)
    return layout.squeeze(x, *(axis for axis, unit in enumerate(units) if unit))


@operator("Unsqueeze")
def _unsqueeze(node: Node) -> Tensor:
    axes = [checks.pin(axis, "'axes'") for axis in node.required_sizes("axes")]
    return layout.unsqueeze(node.tensor(), *axes)


@operator("Transpose")
def _transpose(node: Node) -> Tensor:
    x = node.tensor()
    return layout.transpose(x, node.attribute("perm", range(x.rank)[::-1]))


@operator("Expand")
def _expand(node: Node) -> Tensor:
    x, shape = node.tensor(), node.required_sizes("shape")
    checks.require_sizes(shape)
    whole = layout.broadcast_shapes(x.shape, shape)
    checks.require_room(whole)
    return layout.expand(x, whole)


@operator("Tile")
def _tile(node: Node) -> Tensor:
    x, repeats = node.tensor(), node.required_sizes("repeats")
    checks.require_equal(len(repeats), x.rank, "number of repeats")
    return layout.tile(x, repeats)


@operator("Concat")
def _concat(node: Node) -> Tensor:
    return layout.concat(node.tensors(), node.attribute("axis"))


@operator("Split")
def _split(node: Node) -> list[Tensor]:
    x, count = node.tensor(), len(node.proto.output)
    axis = checks.axis(node.attribute("axis"), x.rank)
    lengths = node.sizes("split")
    checks.require_equal(node.attribute("num_outputs", count), count, "num_outputs")
    if not lengths and node.version < 18:
        lengths = [sizes.floordiv(x.shape[axis], count)] * count
    elif not lengths:
        each = sizes.ceildiv(x.shape[axis], count)
        lengths = [*[each] * (count - 1), x.shape[axis] - each * (count - 1)]
    checks.require_equal(len(lengths), count, "number of pieces")
    return slicing.split(x, lengths, axis)


def _slice_axis(x: Tensor, axis: int, start: Size, stop: Size, step: Size) -> Tensor:
    size, step = x.shape[axis], sizes.wrapped(step)
    backward = sizes.lt(step, 0)
    if backward == 0:
        return slicing.slice_axis(x, axis, start, stop, step)
    start, stop = sizes.wrapped(start), sizes.wrapped(stop)
    # Unlike in Python, a start before the first element still takes that element.
    if start != -1:
        start = sizes.select(backward, sizes.maximum(start, -size), start)
    # ONNX Runtime reads the greatest integers as "to the end" in either direction.
    endless = sizes.any_of(*(sizes.eq(stop, 2**bits - 1) for bits in (31, 63)))
    stop = sizes.select(sizes.all_of(backward, endless), symbolic.INT64_MIN, stop)
    if isinstance(step, int):
        return slicing.slice_axis(x, axis, start, stop, step)
    return indexing.gather_in_range(x, [slicing.sliced_positions(size, start, stop, step)], axis)


@operator("Slice")
def _slice(node: Node) -> Tensor:
    x, starts, stops = node.tensor(), node.required_sizes("starts"), node.required_sizes("ends")
    axes = checks.axes(node.ints("axes") or range(len(starts)), x.rank)
    steps = node.sizes("steps") or [1] * len(starts)
    if not len(starts) == len(stops) == len(axes) == len(steps):
        checks.fail("starts, ends, axes and steps must have one length")
    for axis, start, stop, step in zip(axes, starts, stops, steps, strict=True):
        x = _slice_axis(x, axis, start, stop, step)
    return x


@operator("Pad")
def _pad(node: Node) -> Tensor:
    x, amounts = node.tensor(), node.required_sizes("pads")
    modes = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}
    given = node.ints("axes")
    axes = checks.axes(range(x.rank) if given is None else given, x.rank)
    checks.require_equal(len(amounts), 2 * len(axes), "number of pads")
    low, high = (dict(zip(axes, half, strict=False)) for half in (amounts, amounts[len(axes) :]))
    fill = node.operand("constant_value" if node.version >= 11 else "value")
    return slicing.pad(
        x,
        [low.get(axis, 0) for axis in range(x.rank)],
        [high.get(axis, 0) for axis in range(x.rank)],
        node.choice("mode", modes),
        0 if fill is None or 0 in fill.shape else fill,
        crop_first=node.attribute("mode") == "reflect",
    )


@operator("Trilu")
def _triangle(node: Node) -> Tensor:
    diagonal = node.size(1) if node.optional(1) else 0
    return slicing.triangle(node.tensor(), diagonal, upper=bool(node.attribute("upper")))


def _image_and_block(node: Node) -> tuple[Tensor, int]:
    x, block = node.tensor(), node.attribute("blocksize")
    checks.require_rank(x.shape, 4, "the input")
    checks.require(block > 0, "blocksize must be positive")
    return x, block


@operator("DepthToSpace")
def _depth_to_space(node: Node) -> Tensor:
    x, block = _image_and_block(node)
    parts, order = node.choice(
        "mode",
        {
            "DCR": ([block, block, -1], [0, 3, 4, 1, 5, 2]),
            "CRD": ([-1, block, block], [0, 1, 4, 2, 5, 3]),
        },
        "DCR",
    )
    moved = layout.transpose(layout.unflatten(x, 1, parts), order)
    return layout.flatten(layout.flatten(moved, 4, 5), 2, 3)


@operator("SpaceToDepth")
def _space_to_depth(node: Node) -> Tensor:
    x, block = _image_and_block(node)
    split = layout.unflatten(layout.unflatten(x, 3, [-1, block]), 2, [-1, block])
    return layout.flatten(layout.transpose(split, [0, 3, 5, 1, 2, 4]), 1, 3)
