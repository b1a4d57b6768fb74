"""Results that are lists of run-time length."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rnnexport._builder.tensors import Operand
from rnnexport._importers.torch.abstract import heap, lists, quantized, runs
from rnnexport._importers.torch.abstract.packing import Packing
from rnnexport._importers.torch.abstract.runs import Lists, Packed, Pieces, Record, Zipped
from rnnexport._importers.torch.abstract.values import now
from rnnexport._structure import Assembled, Constant, Container, Node, Scalar, Tensor

_MOST_OUTPUTS = 64


def is_short(segments: Sequence[Any]) -> bool:
    """Whether each item can be an output of its own."""
    total = runs.total(segments)
    return lists.is_plain(segments) or (isinstance(total, int) and total <= _MOST_OUTPUTS)


def describe_list(
    segments: Sequence[Any], outputs: list[Operand], like: Callable[[Record], Container]
) -> Node:
    """Adds the tensors that hold the items to `outputs`."""

    def output(value: Operand, kind: Callable[[int], Node] = Tensor) -> Node:
        outputs.append(value)
        return kind(len(outputs) - 1)

    def describe(run: Packed) -> Node:
        if isinstance(run, Zipped) and run.record == runs.OPTIONAL:
            return Assembled("optional", tuple(map(describe, run.columns)))
        if isinstance(run, Zipped) and run.record.kind is quantized.Quantized:
            quantized.refuse_as_result()
        if isinstance(run, Zipped):
            return Assembled("records", tuple(map(describe, run.columns)), like(run.record))
        if isinstance(run, Lists):
            return Assembled("lists", (describe(run.inner), output(heap.read(run.lengths))))
        if isinstance(run, Pieces):
            parts = output(heap.read(run.ref)), output(run.lengths), Constant(run.axis)
            return Assembled("pieces", parts)
        if run.constant:
            return Assembled("repeated", (Constant(*run.constant), output(runs.count(run), Scalar)))
        return Assembled("numbers" if run.numbers else "rows", (output(runs.as_rows(run)),))

    axis = next((each.axis for each in segments if isinstance(each, Pieces)), None)
    packing = Packing(runs.kind(segments), None, axis)
    return describe(packing.unpack(iter(packing.pack(segments)), frozenset(), now()))
