"""Reading, writing and extending rectangular parts of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnnexport._builder import arith, checks, context, layout, sizes, symbolic, syntax, tensors
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.syntax import Attribute, Ssa
from rnnexport._builder.tensors import Operand, Shape, Tensor

_INT32_MAX = 2**31 - 1
_LONGEST_FIXED_STEP = 1 << 14


class Span(NamedTuple):
    offset: Size
    length: Size
    step: Size = 1


def _spans(x: Tensor, axis: int, span: Span) -> list[Span]:
    resolved = Span(*map(sizes.resolve, span))
    return [resolved if k == axis else Span(0, size) for k, size in enumerate(x.shape)]


def _as_key(spans: Sequence[Span]) -> tuple[slice, ...] | None:
    fixed = [each for span in spans if (each := tensors.static(span)) is not None]
    if len(fixed) < len(spans):
        return None
    return tuple(slice(offset, offset + length * step, step) for offset, length, step in fixed)


def _emit_slice_op(
    name: str, operands: Sequence[Ssa], spans: Sequence[Span], result: syntax.Type
) -> Ssa:
    columns = list(zip(*spans, strict=True))
    dynamic = [tensors.dynamic_sizes(column) for column in columns]
    values, attributes = context.segmented(*([each] for each in operands), *dynamic)
    for key, column in zip(("offsets", "sizes", "strides"), columns, strict=True):
        attributes[f"static_{key}"] = tuple(
            syntax.DYNAMIC if isinstance(entry, Sym) else entry for entry in column
        )
    return context.emit(name, values, result, **attributes)


def _read(x: Tensor, axis: int, span: Span, *, drop: bool = False) -> Tensor:
    spans = _spans(x, axis, span)
    shape = [each.length for k, each in enumerate(spans) if k != axis or not drop]
    if spans[axis] == Span(0, x.shape[axis]):
        return layout.view(x, shape)
    key = _as_key(spans)

    def build() -> Ssa:
        if not shape:
            return tensors.scalar(x, [span.offset])
        result = tensors.tensor_type(x.dtype, shape)
        return _emit_slice_op("tensor.extract_slice", [tensors.value(x)], spans, result)

    if key is None:
        return tensors.rearranged(x, shape, None, build)
    return tensors.rearranged(
        x, shape, lambda a: a[key].reshape(tensors.static(shape) or ()), build
    )


def with_stated_sizes(x: Tensor) -> Tensor:
    """The same tensor, whose sizes the compiler can then tell without computing it."""
    if x.static_shape is not None:
        return x
    whole, spans = tensors.value(x), _spans(x, 0, Span(0, x.shape[0]))
    stated = _emit_slice_op("tensor.extract_slice", [whole], spans, whole.type)
    return Tensor(x.dtype, x.shape, stated)


def _write(x: Tensor, axis: int, span: Span, source: Tensor, *, drop: bool = False) -> Tensor:
    layout.common_dtype([x, source])
    shape = [each.length for k, each in enumerate(_spans(x, axis, span)) if k != axis or not drop]
    source = layout.broadcast_to(source, shape)
    spans = _spans(x, axis, span)
    if spans[axis] == Span(0, x.shape[axis]):
        return layout.view(source, x.shape)
    if 0 in source.shape:
        return x
    key, old, new = _as_key(spans), x.known, source.known
    if key and old is not None and new is not None and tensors.worth_folding(x.shape, old, new):
        merged = old.astype(object if new.dtype == object else old.dtype)
        merged[key] = new.reshape(merged[key].shape)
        return tensors.from_known(merged, x.dtype)
    if source.rank == 0:
        operands: list[Tensor | Ssa] = [tensors.scalar(source), x, sizes.index(span.offset)]
        return tensors.operation("tensor.insert", operands, x.dtype, x.shape)
    target = tensors.value(x)
    values = [tensors.value(source, tensors.tensor_type(x.dtype, shape)), target]
    return Tensor(
        x.dtype, x.shape, _emit_slice_op("tensor.insert_slice", values, spans, target.type)
    )


def _as_computed(position: Size, size: Size) -> Size:
    """`position` as 64 bits hold it, so that no check on it is proved away by mistake."""
    if symbolic.is_counted(position):
        return sizes.resolve(position)
    inside = sizes.all_of(sizes.ge(position, -size), sizes.le(position, size))
    return sizes.resolve(position) if sizes.holds(inside) else sizes.wrapped(position)


def _bound(position: Size | None, size: Size, default: Size) -> Size:
    """Counts a negative position from the end, and keeps the result within the axis."""
    if position is None:
        return default
    position = _as_computed(position, size)
    # Exporters write the extreme integers to mean "to the end".
    if isinstance(position, int) and abs(position) in (_INT32_MAX, _INT32_MAX + 1):
        message = "cannot slice an axis of size {} at {}, which may stand for its end"
        checks.require(sizes.le(size, _INT32_MAX), message, size, position)
        return size if position > 0 else 0
    if isinstance(position, int) and abs(position) >= sizes.MAX_AXIS:
        return size if position > 0 else 0
    wrapped = sizes.maximum(position + size, 0)
    return sizes.select(sizes.lt(position, 0), wrapped, sizes.minimum(position, size))


def _within_reach(step: Size, size: Size) -> Size:
    """A positive step that takes the same elements, and is safe to multiply by a stride."""
    if isinstance(step, int) and step <= _LONGEST_FIXED_STEP:
        return step
    return sizes.minimum(step, sizes.maximum(size, 1))


def python_span(size: Size, start: Size | None, stop: Size | None, step: Size) -> Span:
    step = sizes.wrapped(step)
    checks.require(sizes.gt(step, 0), "the step of a slice must be positive, but is {}", step)
    first, last = _bound(start, size, 0), _bound(stop, size, size)
    step = _within_reach(step, size)
    length = sizes.ceildiv(sizes.maximum(last - first, 0), step)
    return Span(first, length, 1 if length in (0, 1) else step)


def sliced_positions(size: Size, start: Size, stop: Size, step: Size) -> Tensor:
    """The positions that `[start:stop:step]` takes from an axis, for a step of either sign."""
    start, stop, step = map(sizes.wrapped, (start, stop, step))
    checks.require(step, "the step of a slice cannot be zero")
    forward = sizes.gt(step, 0)
    first, last = (
        sizes.select(forward, _bound(each, size, 0), _bound(-1 - each, size, 0))
        for each in (start, stop)
    )
    stride = sizes.maximum(sizes.absolute(sizes.clamp(step, -size, size)), 1)
    length = sizes.floordiv(sizes.maximum(last - first, 0) + stride - 1, stride)
    counted = arith.add(arith.multiply(layout.iota([length]), stride), first)
    return arith.where(tensors.from_truth(forward), counted, arith.subtract(size - 1, counted))


def slice_axis(
    x: Tensor, axis: int, start: Size | None = None, stop: Size | None = None, step: Size = 1
) -> Tensor:
    """`x[start:stop:step]` along `axis`, as in Python. A negative step must be constant."""
    axis = checks.axis(axis, x.rank)
    if isinstance(step := sizes.resolve(step), int) and step < 0:
        start, stop = (None if each is None else -1 - each for each in (start, stop))
        return slice_axis(layout.flip(x, [axis]), axis, start, stop, min(-step, sizes.MAX_AXIS))
    return _read(x, axis, python_span(x.shape[axis], start, stop, step))


def assign_slice(
    x: Tensor, source: Tensor, axis: int, start: Size | None, stop: Size | None, step: Size = 1
) -> Tensor:
    """`x` after `x[start:stop:step] = source` along `axis`."""
    axis = checks.axis(axis, x.rank)
    return _write(x, axis, python_span(x.shape[axis], start, stop, step), source)


def narrow(x: Tensor, axis: int, start: Size, length: Size) -> Tensor:
    axis = checks.axis(axis, x.rank)
    size = x.shape[axis]
    start, length = _as_computed(start, size), _as_computed(length, size)
    ends = [
        sizes.all_of(sizes.ge(n, 0), sizes.le(n, size)) for n in (start, length, start + length)
    ]
    message = "cannot take {} elements from position {} of axis {}, whose size is {}"
    checks.require(sizes.all_of(*ends), message, length, start, axis, size)
    return _read(x, axis, Span(start, length))


def checked_position(position: Size, size: Size, axis: int, *, wrap: bool) -> Size:
    # A number plus a little cannot wrap around into the axis.
    if not any(symbolic.is_counted(position - atom.sym) for atom in symbolic.atoms(position)):
        position = _as_computed(position, size)
    wrapped = sizes.select(sizes.lt(position, 0), position + size, position) if wrap else position
    message = "index {} is out of range for axis {}, whose size is {}"
    checks.require_position(wrapped, size, message, position, axis, size)
    return sizes.resolve(wrapped)


def select(x: Tensor, axis: int, position: Size, *, wrap: bool = True) -> Tensor:
    """`x[position]` along `axis`."""
    axis = checks.axis(axis, x.rank)
    offset = checked_position(position, x.shape[axis], axis, wrap=wrap)
    if x.interleaves and axis == x.rank - 1 and isinstance(offset, int):
        return tensors.with_shape(x.interleaves[offset], x.shape[:-1])
    return _read(x, axis, Span(offset, 1), drop=True)


def assign(x: Tensor, source: Tensor, axis: int, position: Size, *, wrap: bool = True) -> Tensor:
    """`x` after `x[position] = source` along `axis`."""
    axis = checks.axis(axis, x.rank)
    offset = checked_position(position, x.shape[axis], axis, wrap=wrap)
    return _write(x, axis, Span(offset, 1), source, drop=True)


def split(x: Tensor, lengths: Shape, axis: int) -> list[Tensor]:
    axis = checks.axis(axis, x.rank)
    for length in lengths:
        checks.require_sizes([length])
    checks.require_equal(x.shape[axis], sum(lengths), f"size of axis {axis}, which is split")
    pieces: list[Tensor] = []
    offset: Size = 0
    for length in lengths:
        pieces.append(_read(x, axis, Span(offset, length)))
        offset += length
    return pieces


def roll(x: Tensor, shift: Size, axis: int) -> Tensor:
    size = x.shape[checks.axis(axis, x.rank)]
    moved = sizes.mod(sizes.wrapped(shift), sizes.maximum(size, 1))
    sizes.assume(sizes.le(moved, size))
    head, tail = split(x, [size - moved, moved], axis)
    return layout.concat([tail, head], axis)


def pad(
    x: Tensor,
    low: Shape,
    high: Shape,
    mode: str = "constant",
    fill: Operand = 0,
    *,
    crop_first: bool = False,
) -> Tensor:
    """Pads the last `len(low)` axes, and crops where an amount is negative.

    `mode` is "constant", "reflect", "replicate" or "circular". With `crop_first`, and always if
    it is circular, the padding repeats only what the cropping has left.
    """
    if len(low) > x.rank or len(low) != len(high):
        checks.fail("cannot pad a tensor of shape {} by {} and {}", x.shape, low, high)
    low, high = ([*[0] * (x.rank - len(side)), *map(_as_padding, side)] for side in (low, high))
    lengths = [size + a + b for size, a, b in zip(x.shape, low, high, strict=True)]
    checks.require_sizes(lengths)
    before, after = ([sizes.maximum(amount, 0) for amount in side] for side in (low, high))
    offsets = [kept - amount for kept, amount in zip(before, low, strict=True)]
    if crop_first or mode == "circular":
        kept = [length - a - b for length, a, b in zip(lengths, before, after, strict=True)]
        checks.require_sizes(kept)
        for axis, span in enumerate(map(Span, offsets, kept)):
            x = _read(x, axis, span)
        return _extend(x, before, after, mode, fill)
    for axis, (size, length) in enumerate(zip(x.shape, lengths, strict=True)):
        # What one side adds, the other may crop, so both can be huge though the result is not.
        if mode == "constant" and not all(map(_is_ordinary, (low[axis], high[axis]))):
            before[axis], after[axis] = (sizes.minimum(s[axis], length) for s in (before, after))
            offsets[axis] = sizes.minimum(offsets[axis], size)
    x = _extend(x, before, after, mode, fill)
    for axis, (offset, length) in enumerate(zip(offsets, lengths, strict=True)):
        x = _read(x, axis, Span(offset, length))
    return x


def _is_ordinary(amount: Size) -> bool:
    return not symbolic.is_from_data(amount) and symbolic.is_modest(amount, 1 << 20)


def _as_padding(amount: Size) -> Size:
    if not _is_ordinary(amount := sizes.wrapped(amount)):
        limits = sizes.ge(amount, -checks.MAX_ELEMENTS), sizes.le(amount, checks.MAX_ELEMENTS)
        checks.require(sizes.all_of(*limits), "a padding of {} is too large", amount)
    return amount


def _extend(x: Tensor, low: Shape, high: Shape, mode: str, fill: Operand) -> Tensor:
    amounts = [a + b for a, b in zip(low, high, strict=True)]
    if all(amount == 0 for amount in amounts):
        return x
    if mode != "constant":
        least = 2 if mode == "reflect" else 1
        for axis, (size, amount) in enumerate(zip(x.shape, amounts, strict=True)):
            enough = sizes.any_of(sizes.eq(amount, 0), sizes.ge(size, least))
            message = "{} padding needs at least {} elements on axis {}, but there are {}"
            checks.require(enough, message, mode, least, axis, size)
    shape = [size + amount for size, amount in zip(x.shape, amounts, strict=True)]
    element = layout.reshape(arith.cast(fill, x.dtype), [])
    array, number, widths = x.constant, element.constant, tensors.static([*low, *high])
    foldable = mode == "constant" and array is not None and number is not None
    if foldable and widths and tensors.worth_folding(shape):
        pairs = np.reshape(widths, (2, -1)).T
        return tensors.constant(
            np.pad(np.asarray(array), pairs, constant_values=np.asarray(number))
        )
    operands, attributes = context.segmented(
        [tensors.value(x)],
        [sizes.index(amount) for amount in low],
        [sizes.index(amount) for amount in high],
        [tensors.scalar(element)] if mode == "constant" else [],
    )
    options: dict[str, Attribute] = {**attributes, "mode": syntax.pad_mode(mode)}
    return tensors.operation("rnnx.pad", operands, x.dtype, shape, **options)


def triangle(x: Tensor, diagonal: Operand, *, upper: bool) -> Tensor:
    """Zeroes what lies below, or with `upper` false above, a diagonal of the last two axes."""
    checks.axis(-2, x.rank)
    offsets = arith.subtract(layout.iota(x.shape[-2:], 1), layout.iota(x.shape[-2:], 0))
    keep = (arith.greater_equal if upper else arith.less_equal)(offsets, diagonal)
    return arith.where(keep, x, 0)
