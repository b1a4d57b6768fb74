"""Packed sequences: the live rows of each step, one step after another, and their counts."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from rnnexport._builder import arith, checks, indexing, layout, reduce, sizes, slicing, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten import recurrent, sampling
from rnnexport._importers.torch.private.script import Schema

_unpacked: weakref.WeakKeyDictionary[Tensor, tuple[Tensor, Tensor, Tensor]]
_unpacked = weakref.WeakKeyDictionary()
"""For packed data: its counts, and the padded tensor and lengths that it was made from."""


def supports(schema: Schema) -> bool:
    layers = schema.name in recurrent.CELLS and schema.overload == "data"
    return layers or schema.name in ("_pack_padded_sequence", "_pad_packed_sequence")


def apply(schema: Schema, arguments: Sequence[Any]) -> tuple[Tensor, ...]:
    if schema.name == "_pack_padded_sequence":
        return _pack_padded(*arguments)
    if schema.name == "_pad_packed_sequence":
        return _pad_packed(*arguments)
    data, counts, state, parameters, has_biases, layers, dropout, training, both_ways = arguments
    sampling.refuse_dropout_between_layers(dropout, training and layers > 1)
    padded, lengths = _unpack(data, counts)
    output, *final = recurrent.run_layers(
        schema.name,
        padded,
        [state] if isinstance(state, Tensor) else state,
        parameters,
        has_biases=has_biases,
        layers=layers,
        bidirectional=both_ways,
        lengths=lengths,
    )
    return _pack(output, lengths, counts, data.shape[0]), *final


def _live(steps: Size, lengths: Tensor) -> Tensor:
    return arith.less(layout.iota([steps, lengths.shape[0]]), lengths)


def _pack(padded: Tensor, lengths: Tensor, counts: Tensor, total: Size) -> Tensor:
    live = _live(padded.shape[0], lengths)
    # Dead rows are sent to one spare place past the end.
    places = arith.where(live, _places(counts, lengths.shape[0]), total)
    spare = tensors.zeros([total + 1, *padded.shape[2:]], padded.dtype)
    data = slicing.slice_axis(indexing.index_put(spare, [places], padded), 0, 0, total)
    _unpacked[data] = counts, padded, lengths
    return data


def _places(counts: Tensor, batch: Size) -> Tensor:
    starts = arith.subtract(reduce.cumulate(counts, "add", 0), counts)
    return arith.add(layout.unsqueeze(starts, 1), layout.iota([batch]))


def _first(vector: Tensor) -> Size:
    size = tensors.elements(slicing.select(vector, 0, 0))[0]
    checks.require(sizes.gt(size, 0), "cannot pack or unpack an empty sequence")
    return size


def _unpack(data: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """The padded tensor, whose dead rows hold anything, and the lengths."""
    if data in _unpacked and _unpacked[data][0] is counts:
        return _unpacked[data][1:]
    batch = _first(counts)
    live = arith.less(layout.iota([batch]), layout.unsqueeze(counts, 1))
    lengths = reduce.combine(arith.cast(live, I64), "add", [0])
    return indexing.index(data, [arith.where(live, _places(counts, batch), 0)]), lengths


def _pack_padded(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    x, lengths = layout.swap_axes(x, 0, int(batch_first)), arith.cast(lengths, I64)
    (batch,) = checks.require_shape(lengths.shape, x.shape[1:2], "the sequence lengths")
    message = "a sequence length of {} is out of range: it must be from 1 to {}"
    indexing.require_range(lengths, 1, x.shape[0] + 1, message, x.shape[0])
    rises = arith.less(slicing.slice_axis(lengths, 0, 0, -1), slicing.slice_axis(lengths, 0, 1))
    arith.require_none(rises, "lengths must be in decreasing order unless enforce_sorted is False")
    padded = slicing.narrow(x, 0, 0, _first(lengths))
    counts = reduce.combine(arith.cast(_live(padded.shape[0], lengths), I64), "add", [1])
    total = tensors.elements(reduce.combine(lengths, "add"))[0]
    checks.require(sizes.ge(total, batch), "every sequence must have a step")
    return _pack(padded, lengths, counts, total), counts


def _pad_packed(
    data: Tensor, counts: Tensor, batch_first: bool, fill: Operand, total_length: Size
) -> tuple[Tensor, Tensor]:
    padded, lengths = _unpack(data, counts)
    steps = padded.shape[0]
    live = layout.unsqueeze(_live(steps, lengths), *range(2, padded.rank))
    fill = arith.cast(fill, padded.dtype)
    extra = sizes.select(sizes.gt(total_length, 0), total_length - steps, 0)
    checks.require(sizes.ge(extra, 0), "total_length is below the longest length, {}", steps)
    after = [extra] + [0] * (padded.rank - 1)
    padded = slicing.pad(arith.where(live, padded, fill), [0] * padded.rank, after, fill=fill)
    return layout.swap_axes(padded, 0, int(batch_first)), lengths
