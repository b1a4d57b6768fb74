"""Less common operators, each made of a few others."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import (
    arith,
    checks,
    indexing,
    layout,
    linear,
    nn,
    reduce,
    sizes,
    slicing,
    tensors,
    windows,
)
from rnnexport._builder.dtypes import I32, I64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten.layers import per_axis, upsample
from rnnexport._importers.torch.aten.promotion import floating, unify
from rnnexport._importers.torch.aten.table import Ints, Sizes, operator

_NO_REDUCTION, _MEAN = 0, 1


@operator("fmax")
def _greater_number(a: Tensor, b: Tensor) -> Tensor:
    a, b = unify(a, b)
    return arith.where(arith.logical_or(arith.is_nan(a), arith.less(a, b)), b, a)


@operator("fmin")
def _lesser_number(a: Tensor, b: Tensor) -> Tensor:
    a, b = unify(a, b)
    return arith.where(arith.logical_or(arith.is_nan(a), arith.greater(a, b)), b, a)


@operator("signbit")
def _sign_bit(x: Tensor) -> Tensor:
    return arith.less(arith.copysign(1.0, floating(x)), 0)


@operator("logit special_logit")
def _logit(x: Tensor, margin: float | None) -> Tensor:
    x = floating(x)
    p = arith.widen(x) if margin is None else arith.clamp(arith.widen(x), margin, 1 - margin)
    return arith.cast(arith.log(arith.divide(p, arith.subtract(1.0, p))), x.dtype)


@operator("xlogy.Tensor xlogy.Scalar_Other xlogy.Scalar_Self")
def _times_log(a: Operand, b: Operand) -> Tensor:
    x, y = map(floating, unify(a, b))
    vanishes = arith.logical_and(arith.equal(x, 0), arith.equal(y, y))
    return arith.where(vanishes, 0.0, arith.multiply(x, arith.log(y)))


@operator("_safe_softmax")
def _safe_softmax(x: Tensor, axis: int, dtype: DType | None) -> Tensor:
    return nn.safe_softmax(arith.cast(x, dtype or x.dtype), axis)


@operator("aminmax")
def _extremes(x: Tensor, axis: int | None, keep: bool) -> tuple[Tensor, Tensor]:
    axes = None if axis is None else [axis]
    reduce.require_elements(x, axes)
    return reduce.combine(x, "min", axes, keep), reduce.combine(x, "max", axes, keep)


@operator("mse_loss")
def _squared_error(a: Tensor, b: Tensor, reduction: int) -> Tensor:
    errors = arith.power(arith.subtract(*unify(a, b)), 2)
    if reduction == _NO_REDUCTION:
        return errors
    return reduce.mean(errors) if reduction == _MEAN else reduce.combine(errors, "add")


@operator("cdist _cdist_forward")
def _distances(a: Tensor, b: Tensor, order: float, _method: object) -> Tensor:
    return reduce.norm(
        arith.subtract(layout.unsqueeze(a, -2), layout.unsqueeze(b, -3)), order, [-1]
    )


@operator("tensordot")
def _contract(a: Tensor, b: Tensor, left: Ints, right: Ints) -> Tensor:
    left, right = checks.axes(left, a.rank), checks.axes(right, b.rank)
    if len(left) != len(right):
        checks.fail("cannot contract axes {} with axes {}", left, right)
    a = layout.transpose(a, [*(k for k in range(a.rank) if k not in left), *left])
    b = layout.transpose(b, [*right, *(k for k in range(b.rank) if k not in right)])
    return linear.contract(a, b, 0, len(left))


@operator("atleast_1d")
def _at_least_vector(x: Tensor) -> Tensor:
    return layout.unsqueeze(x, *range(1 - x.rank))


@operator("atleast_2d")
def _at_least_matrix(x: Tensor) -> Tensor:
    return layout.unsqueeze(x, *range(2 - x.rank))


@operator("meshgrid meshgrid.indexing")
def _grid(vectors: Sequence[Tensor], order: str = "ij") -> list[Tensor]:
    axes = list(range(len(vectors)))
    if order == "xy":
        axes[:2] = axes[:2][::-1]
    elif order != "ij":
        checks.fail("unknown indexing '{}' of meshgrid", order)
    lines = (
        layout.view(vector, [vector.numel if k == axis else 1 for k in range(len(axes))])
        for vector, axis in zip(vectors, axes, strict=True)
    )
    return layout.broadcast(*lines)


@operator("pixel_shuffle")
def _channels_to_space(x: Tensor, factor: int) -> Tensor:
    parts = layout.unflatten(x, -3, [-1, factor, factor])
    parts = layout.move_axis(layout.move_axis(parts, -3, -1), -4, -3)
    return layout.flatten(layout.flatten(parts, -2), -3, -2)


@operator("pixel_unshuffle")
def _space_to_channels(x: Tensor, factor: int) -> Tensor:
    parts = layout.unflatten(layout.unflatten(x, -2, [-1, factor]), -1, [-1, factor])
    return layout.flatten(layout.move_axis(layout.move_axis(parts, -3, -4), -1, -3), -5, -3)


@operator("repeat_interleave.Tensor")
def _repeated_positions(counts: Tensor, length: Size | None) -> Tensor:
    checks.require_rank(counts.shape, 1, "the counts of repeat_interleave")
    indexing.require_range(counts, 0, 2**31, "cannot repeat an element {} times")
    wide = arith.cast(counts, I64)
    total = tensors.elements(reduce.combine(wide, "add"))[0]
    if length is not None:
        total = checks.require_equal(total, length, "output_size of repeat_interleave")
    # Each element's end adds one to all later positions.
    ends, one = reduce.cumulate(wide, "add", 0), tensors.constant(1, I64)
    checks.require_sizes([total])
    steps = indexing.scatter(tensors.zeros([total + 1], I64), [ends], one, 0, "add", wrap=False)
    return arith.cast(slicing.narrow(reduce.cumulate(steps, "add", 0), 0, 0, total), counts.dtype)


@operator("repeat_interleave.self_Tensor")
def _repeat_by_counts(x: Tensor, counts: Tensor, axis: int | None, length: Size | None) -> Tensor:
    x, axis = (layout.flatten(x), 0) if axis is None else (x, checks.axis(axis, x.rank))
    positions = _repeated_positions(layout.broadcast_to(counts, [x.shape[axis]]), length)
    return indexing.gather(x, [positions], axis, wrap=False)


@operator("bucketize.Tensor")
def _bucket(x: Tensor, edges: Tensor, narrow: bool, right: bool) -> Tensor:
    checks.require_rank(edges.shape, 1, "the boundaries")
    ends_before = (arith.less if right else arith.less_equal)(
        *unify(layout.unsqueeze(x, -1), edges)
    )
    passed = arith.cast(arith.logical_not(ends_before), I32 if narrow else I64)
    return reduce.combine(passed, "add", [-1])


@operator("isin.Tensor_Tensor")
def _is_in(x: Tensor, members: Tensor, _unique: bool, invert: bool) -> Tensor:
    x, members = unify(x, members)
    matches = arith.equal(layout.unsqueeze(x, -1), layout.flatten(members))
    return arith.not_equal(reduce.combine(matches, "max", [-1]), invert)


@operator("pad_sequence")
def _pad_sequences(rows: Sequence[Tensor], batch_first: bool, fill: Operand, side: str) -> Tensor:
    if side not in ("left", "right"):
        checks.fail("unknown padding side '{}'", side)
    longest: Size = 0
    for row in rows:
        longest = sizes.maximum(longest, row.shape[checks.axis(0, row.rank)])
    padded = []
    for row in rows:
        none: list[Size] = [0] * row.rank
        gap = [longest - row.shape[0], *none[1:]]
        low, high = (gap, none) if side == "left" else (none, gap)
        padded.append(slicing.pad(arith.cast(row, rows[0].dtype), low, high, fill=fill))
    return layout.stack(padded, 0 if batch_first else 1)


def _patches(x: Tensor, size: Sizes, dilations: Ints, strides: Sizes) -> Tensor:
    """Turns padded [..., H, W] into [..., elements of a window, windows]."""
    for own in zip(*(per_axis(each, 2) for each in (size, strides, dilations)), strict=True):
        x = windows.unfold(x, -2, *own)
    return layout.swap_axes(layout.flatten(layout.flatten(x, -2), -3, -2), -1, -2)


@operator("im2col")
def _unfold_image(
    x: Tensor, size: Sizes, dilations: Ints, padding: Sizes, strides: Sizes
) -> Tensor:
    padded = slicing.pad(x, per_axis(padding, 2), per_axis(padding, 2))
    return layout.flatten(_patches(padded, size, dilations, strides), -3, -2)


@operator("col2im")
def _overlap_add(
    x: Tensor, output: Sizes, size: Sizes, dilations: Ints, padding: Sizes, strides: Sizes
) -> Tensor:
    size, padding = per_axis(size, 2), per_axis(padding, 2)
    area = [n + 2 * extra for n, extra in zip(per_axis(output, 2), padding, strict=True)]
    checks.require_sizes(area)
    positions = _patches(
        layout.view(layout.iota([sizes.product(area)]), area), size, dilations, strides
    )
    patches = layout.unflatten(x, -2, [-1, sizes.product(size)])
    checks.require_equal(x.shape[-1], positions.shape[-1], "number of blocks to fold")
    canvas = tensors.zeros([*patches.shape[:-2], sizes.product(area)], x.dtype)
    summed = layout.unflatten(indexing.scatter(canvas, [positions], patches, -1, "add"), -1, area)
    crop = [-each for each in padding]
    return slicing.pad(summed, crop, crop)


@operator("upsample_nearest1d upsample_nearest2d")
def _upsample_to_size(
    x: Tensor, output: Sizes, first: float | None, second: float | None = None
) -> Tensor:
    return upsample(x, output, [first, second], "nearest")
