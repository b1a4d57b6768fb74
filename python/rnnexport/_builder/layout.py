"""Operators that change a tensor's shape or the order of its elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rnnexport._builder import checks, context, sizes, symbolic, tensors
from rnnexport._builder.context import emit
from rnnexport._builder.dtypes import I64, DType
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.syntax import Attribute, Ssa
from rnnexport._builder.tensors import Shape, Tensor


def _emit(name: str, x: Tensor, shape: Shape, *extra: Ssa, **attributes: Attribute) -> Ssa:
    result = tensors.tensor_type(x.dtype, shape)
    return emit(name, [tensors.value(x), *extra], result, **attributes)


def _same_size_as(old: Shape, new: Shape) -> tuple[int, ...] | None:
    """For each new axis, an old one of the same size, or -1."""
    if not any(isinstance(size, Sym) for size in new):
        return None
    free = list(range(len(old)))
    matches = []
    for size in new:
        matches.append(next((axis for axis in free if old[axis] == size), -1))
        free = [axis for axis in free if axis != matches[-1]]
    return tuple(matches)


def view(x: Tensor, shape: Shape) -> Tensor:
    """Reshapes to a shape that is known to have as many elements."""
    new = tuple(map(sizes.resolve, shape))
    if new == x.shape:
        return x

    def build() -> Ssa:
        if not new:
            return tensors.scalar(x)
        matches = _same_size_as(x.shape, new)
        return _emit("rnnx.reshape", x, new, *tensors.dynamic_sizes(new), same_size_as=matches)

    return tensors.rearranged(x, new, lambda array: array.reshape(tensors.static(new) or ()), build)


def reshape(x: Tensor, shape: Shape) -> Tensor:
    """One size may be the constant -1, which stands for whatever is left."""
    new = list(map(sizes.resolve, shape))
    message = "cannot reshape a tensor of shape {} to {}"
    given = list(new)
    if -1 in new:
        given.remove(-1)
    for size in given:
        checks.require(sizes.ge(size, 0), message, x.shape, new)
    checks.require_sizes(given)
    total, rest = x.numel, sizes.product(given)
    if -1 in new:
        if symbolic.exact_quotient(total, rest) is None:
            checks.require(sizes.gt(rest, 0), message, x.shape, new)
        missing = sizes.floordiv(total, rest)
        checks.require(sizes.eq(total, missing * rest), message, x.shape, new)
        new[new.index(-1)] = missing
    else:
        # Cancelling shared sizes leaves an equation simple enough to learn from.
        old = list(x.shape)
        for size in x.shape:
            if isinstance(size, Sym) and size in given:
                old.remove(size)
                given.remove(size)
        reduced = sizes.eq(sizes.product(old), sizes.product(given))
        checks.require(sizes.eq(total, rest) if reduced == 0 else reduced, message, x.shape, new)
    return view(x, new)


def flatten(x: Tensor, first: int = 0, last: int = -1) -> Tensor:
    shape = x.shape or (1,)
    first, last = checks.axis(first, len(shape)), checks.axis(last, len(shape))
    if first > last:
        checks.fail("cannot flatten from axis {} back to axis {}", first, last)
    return view(x, [*shape[:first], sizes.product(shape[first : last + 1]), *shape[last + 1 :]])


def unflatten(x: Tensor, axis: int, parts: Shape) -> Tensor:
    axis = checks.axis(axis, x.rank)
    inner = reshape(tensors.zeros([x.shape[axis]], x.dtype), parts).shape
    return view(x, [*x.shape[:axis], *inner, *x.shape[axis + 1 :]])


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    """`axes` are positions in the result."""
    shape = list(x.shape)
    for axis in sorted(checks.axes(axes, x.rank + len(axes))):
        shape.insert(axis, 1)
    return view(x, shape)


def squeeze(x: Tensor, *axes: int) -> Tensor:
    """Drops `axes`, whose sizes must be 1."""
    dropped = checks.axes(axes, x.rank)
    for axis in dropped:
        checks.require_equal(x.shape[axis], 1, f"size of the squeezed axis {axis}")
    return view(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def squeeze_units(x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    """Drops those of `axes` whose size is 1. The example decides for a dynamic size."""
    units = [
        axis
        for axis in (range(x.rank) if axes is None else checks.axes(axes, x.rank))
        if checks.decide(sizes.eq(x.shape[axis], 1), "the rank after a squeeze", default=False)
    ]
    return squeeze(x, *units)


def transpose(x: Tensor, permutation: Sequence[int]) -> Tensor:
    order = checks.axes(permutation, x.rank)
    if len(order) != x.rank:
        checks.fail("{} does not order the axes of a tensor of shape {}", permutation, x.shape)
    old = x.shape
    shape = [old[axis] for axis in order]
    moved = [axis for axis in order if old[axis] != 1]
    if moved == sorted(moved):
        return view(x, shape)
    return tensors.rearranged(
        x,
        shape,
        lambda array: array.transpose(order),
        lambda: _emit("rnnx.transpose", x, shape, permutation=order),
    )


def swap_axes(x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(x.rank))
    first, second = checks.axis(first, x.rank), checks.axis(second, x.rank)
    order[first], order[second] = second, first
    return transpose(x, order)


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = list(range(x.rank))
    order.insert(checks.axis(target, x.rank), order.pop(checks.axis(source, x.rank)))
    return transpose(x, order)


def flip(x: Tensor, axes: Sequence[int]) -> Tensor:
    flipped = tuple(sorted(a for a in checks.axes(axes, x.rank) if x.shape[a] != 1))
    if not flipped:
        return x
    return tensors.rearranged(
        x,
        x.shape,
        lambda array: np.flip(array, flipped),
        lambda: _emit("rnnx.reverse", x, x.shape, axes=flipped),
    )


def iota(shape: Shape, axis: int = 0) -> Tensor:
    """Each element is its own position along `axis`."""
    checks.require_room([shape[axis]])
    fixed = tensors.static(shape)
    if fixed is not None and len(fixed) == 1 and tensors.worth_folding(shape):
        result = tensors.constant(np.arange(fixed[0]), I64)
    elif shape[axis] == 1:
        result = tensors.zeros(shape, I64)
    else:
        result = tensors.operation("rnnx.iota", tensors.dynamic_sizes(shape), I64, shape, axis=axis)
    result.limits = (0, shape[axis])
    return result


def range_length(start: Size, stop: Size, step: Size) -> Size:
    """The length of Python's `range`, for a step that is not zero."""
    start, stop, step = map(sizes.wrapped, (start, stop, step))
    if step == 1 and sizes.holds(sizes.ge(start, 0)) and symbolic.is_from_data(stop):
        return sizes.maximum(stop, start) - start
    span = sizes.resolve(stop - start)
    if isinstance(span, Sym) and (not symbolic.is_counted(span) or not symbolic.is_counted(step)):
        forward, span = sizes.gt(step, 0), sizes.wrapped(span)
        is_empty = sizes.select(forward, sizes.le(stop, start), sizes.ge(stop, start))
        in_order = sizes.select(forward, sizes.gt(span, 0), sizes.lt(span, 0))
        in_order = sizes.all_of(in_order, sizes.ne(span, symbolic.INT64_MIN))
        message = "the ends of a range, {} and {}, are too far apart"
        checks.require(sizes.any_of(is_empty, in_order), message, start, stop)
        # Unlike the span itself, this cannot overflow when it is divided or negated.
        inner = sizes.select(forward, sizes.maximum(span, 1) - 1, sizes.minimum(span, -1) + 1)
        return sizes.select(is_empty, 0, sizes.floordiv(inner, step) + 1)
    return sizes.maximum(sizes.ceildiv(span, step), 0)


def _may_stretch(size: Size, other: Size) -> bool:
    rule = context.builder().may_stretch
    if not isinstance(size, Sym):
        return size == 1
    if sizes.holds(sizes.ne(size, 1)) or sizes.same(size, other):
        return False
    return rule is not None and rule(size, other)


def _broadcast_size(a: Size, b: Size, shapes: Sequence[Shape]) -> Size:
    if a == 1 or b == 1 or sizes.same(a, b):
        return b if a == 1 or (b != 1 and isinstance(b, int)) else a
    units = [size for size, other in ((a, b), (b, a)) if _may_stretch(size, other)]
    message = "cannot broadcast shapes " + " and ".join(["{}"] * len(shapes))
    fits = sizes.any_of(sizes.eq(a, b), *(sizes.eq(size, 1) for size in units))
    checks.require(fits, message, *shapes)
    if len(units) == 2:
        return sizes.select(sizes.eq(a, 1), b, a)
    return sizes.resolve(b if a in units or isinstance(b, int) else a)


def broadcast_shapes(*shapes: Shape) -> list[Size]:
    result: list[Size] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            result[axis] = _broadcast_size(sizes.resolve(result[axis]), sizes.resolve(size), shapes)
    result = list(map(sizes.resolve, result))
    if sum(map(symbolic.is_from_data, result)) > 1 and tuple(result) not in map(tuple, shapes):
        checks.require_room(result)
    return result


def _stretch(x: Tensor, axis: int, size: Size) -> Tensor:
    """Broadcasts an axis whose size is `size` or 1, of which only a run can tell."""
    shape = [*x.shape[:axis], size, *x.shape[axis + 1 :]]
    if x.fill is None:
        context.builder().stretches.append((x.shape[axis], size))
    last = tensors.filled([size], tensors.from_sizes(x.shape[axis] - 1))
    positions = tensors.operation("arith.minsi", [iota([size]), last], I64, [size])
    return tensors.rearranged(
        x, shape, None, lambda: _emit("rnnx.gather", x, shape, tensors.value(positions), axis=axis)
    )


def expand(x: Tensor, shape: Shape) -> Tensor:
    """Broadcasts to a shape that `broadcast_shapes` gave."""
    extra = len(shape) - x.rank
    for axis, size in enumerate(shape[extra:]):
        own = x.shape[axis]
        is_open = isinstance(own, Sym) and not sizes.holds(sizes.ne(own, 1))
        if is_open and context.builder().may_stretch and not sizes.same(own, size):
            x = _stretch(x, axis, size)
    x = tensors.with_shape(x, shape[extra:])
    kept = [own if own != 1 else size for own, size in zip(x.shape, shape[extra:], strict=True)]
    new = [sizes.resolve(size) for size in (*shape[:extra], *kept)]
    if new == [1] * extra + list(x.shape):
        return view(x, new)
    return tensors.rearranged(
        x,
        new,
        lambda array: np.broadcast_to(array, tensors.static(new) or ()),
        lambda: _emit("rnnx.broadcast", x, new, *tensors.dynamic_sizes(new)),
    )


def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    message = "cannot broadcast shape {} to {}"
    if x.rank > len(shape):
        checks.fail(message, x.shape, shape)
    if tuple(shape) != x.shape:
        checks.require_sizes(shape)
    for own, size in zip(x.shape[::-1], shape[::-1], strict=False):
        unit = sizes.eq(own, 1) if _may_stretch(own, size) else 0
        checks.require(sizes.any_of(sizes.eq(own, size), unit), message, x.shape, shape)
    return expand(x, shape)


def broadcast(*operands: Tensor) -> list[Tensor]:
    shape = broadcast_shapes(*(x.shape for x in operands))
    return [expand(x, shape) for x in operands]


def tile(x: Tensor, repeats: Shape) -> Tensor:
    """Repeats the whole tensor. Extra entries of `repeats` add leading axes."""
    if len(repeats) < x.rank:
        checks.fail("cannot repeat a tensor of shape {} by {}", x.shape, repeats)
    shape = (1,) * (len(repeats) - x.rank) + x.shape
    checks.require_sizes([*shape, *repeats])
    narrow: list[Size] = []
    wide: list[Size] = []
    for size, count in zip(shape, map(sizes.resolve, repeats), strict=True):
        narrow += [1] * (count != 1) + [size] * (size != 1)
        wide += [count] * (count != 1) + [size] * (size != 1)
    tiled = expand(view(x, narrow), wide)
    return view(tiled, [size * count for size, count in zip(shape, repeats, strict=True)])


def repeat_each(x: Tensor, count: Size, axis: int) -> Tensor:
    """Repeats each element `count` times along `axis`."""
    axis = checks.axis(axis, x.rank)
    repeats: list[Size] = [1] * (x.rank + 1)
    repeats[axis + 1] = count
    return flatten(tile(unsqueeze(x, axis + 1), repeats), axis, axis + 1)


def common_dtype(operands: Sequence[Tensor]) -> DType:
    for x in operands:
        if x.dtype != operands[0].dtype:
            checks.fail("element types differ: {} and {}", operands[0].dtype.name, x.dtype.name)
    return operands[0].dtype


def concat(pieces: Sequence[Tensor], axis: int) -> Tensor:
    if not pieces:
        checks.fail("there is nothing to concatenate")
    dtype, axis = common_dtype(pieces), checks.axis(axis, pieces[0].rank)
    shape = list(pieces[0].shape)
    for piece in pieces[1:]:
        checks.require_rank(piece.shape, len(shape), "a concatenated tensor")
        shape[axis] = piece.shape[axis]
        shape = checks.require_shape(piece.shape, shape, "a concatenated tensor")
    kept = [
        tensors.with_shape(piece, [*shape[:axis], piece.shape[axis], *shape[axis + 1 :]])
        for piece in [piece for piece in pieces if piece.shape[axis] != 0] or pieces[:1]
    ]
    if len(kept) == 1:
        return kept[0]
    shape[axis] = sum(piece.shape[axis] for piece in kept)
    arrays = [array for piece in kept if (array := piece.known) is not None]
    is_static = all(piece.static_shape is not None for piece in kept)
    has_sizes = any(array.dtype == object for array in arrays)
    if is_static and has_sizes and tensors.worth_folding(shape, *arrays):
        # A shape with one entry that depends on data still has other entries worth knowing.
        lists = (np.array(tensors.elements(piece), object) for piece in kept)
        arrays = [a.reshape(piece.static_shape or ()) for a, piece in zip(lists, kept, strict=True)]
    if len(arrays) == len(kept) and tensors.worth_folding(shape, *arrays):
        return tensors.from_known(np.concatenate(arrays, axis), dtype)
    return tensors.operation("tensor.concat", kept, dtype, shape, dim=axis)


def stack(pieces: Sequence[Tensor], axis: int) -> Tensor:
    return concat([unsqueeze(piece, axis) for piece in pieces], axis)
