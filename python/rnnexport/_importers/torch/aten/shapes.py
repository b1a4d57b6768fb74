"""Operators that reshape, slice, join and pad."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import (
    arith,
    checks,
    context,
    indexing,
    layout,
    sizes,
    slicing,
    windows,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten.promotion import unify
from rnnexport._importers.torch.aten.table import Ints, Sizes, operator

_MAX_PIECES = 10_000


@operator("view reshape _unsafe_view view_copy")
def _reshape(x: Tensor, shape: Sizes) -> Tensor:
    return layout.reshape(x, shape)


@operator("view_as reshape_as")
def _reshape_as(x: Tensor, other: Tensor) -> Tensor:
    return layout.reshape(x, other.shape)


@operator("flatten.using_ints ravel")
def _flatten(x: Tensor, first: int = 0, last: int = -1) -> Tensor:
    return layout.flatten(x, first, last)


@operator("unflatten.int")
def _unflatten(x: Tensor, axis: int, parts: Sizes) -> Tensor:
    return layout.unflatten(x, axis, parts)


@operator("unsqueeze unsqueeze_copy")
def _unsqueeze(x: Tensor, axis: int) -> Tensor:
    return layout.unsqueeze(x, axis)


@operator("squeeze squeeze.dim squeeze.dims squeeze_copy squeeze_copy.dim squeeze_copy.dims")
def _squeeze(x: Tensor, axes: Ints | None = None) -> Tensor:
    return layout.squeeze_units(x, axes) if x.rank else x


@operator("permute permute_copy")
def _permute(x: Tensor, order: Ints) -> Tensor:
    return layout.transpose(x, order)


@operator("transpose.int transpose_copy.int swapaxes swapdims mT")
def _transpose(x: Tensor, first: int = -2, second: int = -1) -> Tensor:
    return layout.swap_axes(x, first, second) if x.rank else x


@operator("t t_copy numpy_T")
def _reverse_axes(x: Tensor) -> Tensor:
    return layout.transpose(x, range(x.rank)[::-1])


@operator("movedim.int movedim.intlist moveaxis.int moveaxis.intlist")
def _move_axes(x: Tensor, sources: Ints, targets: Ints) -> Tensor:
    if len(sources) != len(targets):
        checks.fail("cannot move axes {} to {}", sources, targets)
    sources = checks.axes(sources, x.rank)
    order = [axis for axis in range(x.rank) if axis not in sources]
    for target, source in sorted(zip(checks.axes(targets, x.rank), sources, strict=True)):
        order.insert(target, source)
    return layout.transpose(x, order)


@operator("expand expand_copy broadcast_to")
def _expand(x: Tensor, shape: Sizes) -> Tensor:
    own = [-1] * (len(shape) - x.rank) + list(x.shape)
    return layout.broadcast_to(x, [a if b == -1 else b for a, b in zip(own, shape, strict=False)])


@operator("expand_as")
def _expand_as(x: Tensor, other: Tensor) -> Tensor:
    return layout.broadcast_to(x, other.shape)


@operator("broadcast_tensors")
def _broadcast(operands: Sequence[Tensor]) -> list[Tensor]:
    return layout.broadcast(*operands)


@operator("repeat")
def _repeat(x: Tensor, repeats: Sizes) -> Tensor:
    return layout.tile(x, repeats)


@operator("tile")
def _tile(x: Tensor, repeats: Sizes) -> Tensor:
    return layout.tile(x, [*[1] * (x.rank - len(repeats)), *repeats])


@operator("repeat_interleave.self_int")
def _repeat_each(x: Tensor, count: Size, axis: int | None, length: Size | None) -> Tensor:
    result = layout.repeat_each(layout.flatten(x) if axis is None else x, count, axis or 0)
    if length is not None:
        checks.require_equal(result.shape[axis or 0], length, "output_size of repeat_interleave")
    return result


@operator("flip")
def _flip(x: Tensor, axes: Ints) -> Tensor:
    return layout.flip(x, axes) if x.rank else x


@operator("roll")
def _roll(x: Tensor, shifts: Sizes, axes: Ints) -> Tensor:
    if len(shifts) != max(len(axes), 1):
        checks.fail("cannot roll by {} along axes {}", shifts, axes)
    result = x if axes else layout.flatten(x)
    for shift, axis in zip(shifts, axes or [0], strict=True):
        result = slicing.roll(result, shift, axis)
    return layout.view(result, x.shape)


@operator("select.int select_copy.int")
def _select(x: Tensor, axis: int, position: Size) -> Tensor:
    return slicing.select(x, axis, position)


@operator("slice.Tensor slice_copy.Tensor")
def _slice(x: Tensor, axis: int, start: Size | None, stop: Size | None, step: Size) -> Tensor:
    checks.require(sizes.gt(step, 0), "the step of a slice must be positive, but is {}", step)
    return slicing.slice_axis(x, axis, start, stop, step)


@operator("narrow narrow.Tensor narrow_copy")
def _narrow(x: Tensor, axis: int, start: Size, length: Size) -> Tensor:
    size = x.shape[checks.axis(axis, x.rank)]
    return slicing.narrow(x, axis, sizes.select(sizes.lt(start, 0), start + size, start), length)


@operator("select_scatter")
def _select_scatter(x: Tensor, source: Tensor, axis: int, position: Size) -> Tensor:
    return slicing.assign(x, arith.cast(source, x.dtype), axis, position)


@operator("slice_scatter")
def _slice_scatter(
    x: Tensor, source: Tensor, axis: int, start: Size | None, stop: Size | None, step: Size
) -> Tensor:
    return slicing.assign_slice(x, arith.cast(source, x.dtype), axis, start, stop, step)


def _piece_count(count: Size) -> int:
    fixed = checks.pin(count, "the number of pieces that a tensor is split into")
    if fixed > _MAX_PIECES:
        raise context.unsupported(f"a split into {fixed} pieces is over the limit of {_MAX_PIECES}")
    return fixed


@operator("split_with_sizes split_with_sizes_copy unsafe_split_with_sizes split.sizes")
def _split_with_sizes(x: Tensor, lengths: Sizes, axis: int) -> list[Tensor]:
    return slicing.split(x, lengths, axis)


def _split_evenly(x: Tensor, length: Size, count: int, axis: int) -> list[Tensor]:
    last = x.shape[axis] - (count - 1) * length
    return slicing.split(x, [*[length] * (count - 1), last], axis)


@operator("split.Tensor split_copy.Tensor unsafe_split.Tensor")
def _split(x: Tensor, length: Size, axis: int) -> list[Tensor]:
    size = x.shape[checks.axis(axis, x.rank)]
    checks.require(sizes.gt(length, 0), "cannot split into pieces of size {}", length)
    count = _piece_count(sizes.maximum(sizes.ceildiv(size, length), 1))
    return _split_evenly(x, length, count, axis)


@operator("chunk unsafe_chunk")
def _chunk(x: Tensor, chunks: int, axis: int) -> list[Tensor]:
    size = x.shape[checks.axis(axis, x.rank)]
    if chunks < 1:
        checks.fail("cannot split into {} chunks", chunks)
    length = sizes.ceildiv(size, chunks)
    all_there = sizes.any_of(sizes.eq(size, 0), sizes.gt(size, (chunks - 1) * length))
    if checks.decide(all_there, "the number of chunks", default=True):
        return _split_evenly(x, length, _piece_count(chunks), axis)
    return _split(x, length, axis)


@operator("tensor_split.indices")
def _split_at(x: Tensor, cuts: Sizes, axis: int) -> list[Tensor]:
    bounds = zip([None, *cuts], [*cuts, None], strict=True)
    return [slicing.slice_axis(x, axis, start, stop) for start, stop in bounds]


@operator("tensor_split.sections")
def _split_in_sections(x: Tensor, sections: int, axis: int) -> list[Tensor]:
    size = x.shape[checks.axis(axis, x.rank)]
    lengths = [sizes.ceildiv(size - k, sections) for k in range(_piece_count(sections))]
    return slicing.split(x, lengths, axis)


@operator("unbind.int unbind_copy.int")
def _unbind(x: Tensor, axis: int) -> list[Tensor]:
    count = _piece_count(x.shape[checks.axis(axis, x.rank)])
    return [slicing.select(x, axis, position) for position in range(count)]


@operator("cat concat concatenate")
def _concat(pieces: Sequence[Tensor], axis: int) -> Tensor:
    for piece in pieces:
        if piece.shape == (0,):
            piece.grows_along = axis
    pieces = unify(*pieces) if pieces else []
    # An empty vector is left out whatever the rank of the others.
    kept = [piece for piece in pieces if piece.shape != (0,)]
    return layout.concat(kept, axis) if kept else layout.concat(pieces, 0)


@operator("stack")
def _stack(pieces: Sequence[Tensor], axis: int) -> Tensor:
    return _concat([layout.unsqueeze(piece, axis) for piece in pieces], axis)


def _with_rank(x: Tensor, rank: int) -> Tensor:
    return layout.unsqueeze(x, *range(rank - x.rank))


@operator("hstack")
def _hstack(pieces: Sequence[Tensor]) -> Tensor:
    return _concat([_with_rank(x, 1) for x in pieces], int(any(x.rank > 1 for x in pieces)))


@operator("vstack row_stack")
def _vstack(pieces: Sequence[Tensor]) -> Tensor:
    return _concat([_with_rank(x, 2) for x in pieces], 0)


@operator("unfold unfold_copy")
def _unfold(x: Tensor, axis: int, size: Size, step: Size) -> Tensor:
    return windows.unfold(x, axis, size, step)


@operator("diagonal diagonal_copy")
def _diagonal(x: Tensor, offset: int, first: int, second: int) -> Tensor:
    x = _move_axes(x, [first, second], [-2, -1])
    row, column = max(-offset, 0), max(offset, 0)
    length = sizes.maximum(sizes.minimum(x.shape[-2] - row, x.shape[-1] - column), 0)
    positions = [arith.add(layout.iota([length]), start) for start in (row, column)]
    return indexing.gather_in_range(x, positions, x.rank - 2)


@operator("tril")
def _lower_triangle(x: Tensor, diagonal: Size) -> Tensor:
    return slicing.triangle(x, diagonal, upper=False)


@operator("triu")
def _upper_triangle(x: Tensor, diagonal: Size) -> Tensor:
    return slicing.triangle(x, diagonal, upper=True)


@operator("pad")
def _pad(x: Tensor, amounts: Sizes, mode: str, fill: Operand | None) -> Tensor:
    if mode not in ("constant", "reflect", "replicate", "circular"):
        checks.fail("unknown padding mode '{}'", mode)
    low, high = amounts[0::2][::-1], amounts[1::2][::-1]
    if mode in ("reflect", "circular"):
        for size, before, after in zip(x.shape[::-1], amounts[0::2], amounts[1::2], strict=False):
            most = size - 1 if mode == "reflect" else size
            fits = sizes.all_of(sizes.le(before, most), sizes.le(after, most))
            message = "{} padding of {} and {} is too large for an axis of size {}"
            checks.require(fits, message, mode, before, after, size)
    if mode == "circular":
        # Unlike the other modes, this one wraps around what is left after cropping.
        before_crop, after_crop = ([sizes.minimum(n, 0) for n in side] for side in (low, high))
        x = slicing.pad(x, before_crop, after_crop)
        low, high = ([sizes.maximum(each, 0) for each in side] for side in (low, high))
    return slicing.pad(x, low, high, mode, 0 if fill is None else fill)


@operator("constant_pad_nd")
def _pad_constant(x: Tensor, amounts: Sizes, fill: Operand) -> Tensor:
    return _pad(x, amounts, "constant", fill)


@operator("reflection_pad1d reflection_pad2d reflection_pad3d")
def _pad_reflect(x: Tensor, amounts: Sizes) -> Tensor:
    return _pad(x, amounts, "reflect", None)


@operator("replication_pad1d replication_pad2d replication_pad3d")
def _pad_replicate(x: Tensor, amounts: Sizes) -> Tensor:
    return _pad(x, amounts, "replicate", None)
