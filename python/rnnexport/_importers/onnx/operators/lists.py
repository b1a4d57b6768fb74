"""The operators on sequences."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rnnexport._builder import checks, indexing, layout, reduce, sizes, slicing, tensors
from rnnexport._builder.arith import cast
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx import loops
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.sequences import Appendix, Join, Run, TensorList
from rnnexport._importers.onnx.values import Value, as_tensor, content_of

_MAX_SEPARATE = 256
"""More items than this are made by a loop."""


@operator("SequenceEmpty", "SequenceConstruct")
def _construct(node: Node) -> TensorList:
    # The items carry their own type.
    node.ignore("dtype")
    return TensorList(tuple(node.tensors()))


@operator("SequenceInsert")
def _insert(node: Node) -> Value:
    if node.optional(2) is None:
        return node.growable().appended(node.tensor(1))
    return node.sequence().inserted(node.size(2), node.tensor(1))


@operator("SequenceErase")
def _erase(node: Node) -> Value:
    return node.sequence().erased(node.size(1) if node.optional(1) else -1)


@operator("SequenceAt")
def _at(node: Node) -> Tensor:
    return node.sequence().at(node.size(1))


@operator("SequenceLength")
def _length(node: Node) -> Tensor:
    return tensors.from_sizes(node.sequence().length())


@operator("ConcatFromSequence")
def _concat(node: Node) -> Tensor:
    return node.sequence().joined(Join(node.attribute("axis"), bool(node.attribute("new_axis"))))


def _generate(count: Size, width: int, items: Callable[[Size], Sequence[Tensor]]) -> list[Value]:
    """`width` sequences, to each of which every trip of a loop adds one item."""

    def trip(number: Size, lists: list[Value]) -> loops.Trip:
        pairs = zip(map(content_of, lists), items(number), strict=True)
        return loops.Trip([each.appended(x) for each, x in pairs if not isinstance(each, Tensor)])

    return loops.repeat(count, trip, [TensorList()] * width)


@operator("SequenceMap")
def _map(node: Node) -> Sequence[Value]:
    body, length = node.attribute("body"), node.sequence().length()
    inputs = [x.read() if isinstance(x, Appendix) else x for x in map(content_of, node.values())]
    lists = [x for x in inputs if not isinstance(x, Tensor)]
    for each in lists:
        length = checks.require_equal(each.length(), length, "length of a mapped sequence")

    def items(number: Size, *, repeats: bool = True) -> list[Tensor]:
        arguments = [x if isinstance(x, Tensor) else x.at(number) for x in inputs]
        results = node.frame.run_body(body, arguments, repeats=repeats)
        return [as_tensor(x, "a mapped item") for x in results]

    is_separate = any(isinstance(x, TensorList) and x.separate() is not None for x in lists)
    if not (is_separate and isinstance(length, int) and length <= _MAX_SEPARATE):
        return _generate(length, len(body.output), items)
    rows = [items(k, repeats=False) for k in range(length)]
    return [TensorList(tuple(row[k] for row in rows)) for k in range(len(body.output))]


def _split_evenly(x: Tensor, axis: int, each: Size) -> Value:
    checks.require(sizes.gt(each, 0), "the length of a piece must be positive")
    size = x.shape[axis]
    whole, rest = sizes.floordiv(size, each), sizes.mod(size, each)
    head, tail = slicing.split(x, [size - rest, rest], axis)

    def run(part: Tensor, count: Size, length: Size) -> Run:
        return Run(
            layout.view(part, [*x.shape[:axis], count, length, *x.shape[axis + 1 :]]), Join(axis)
        )

    if rest == 0:
        return TensorList((run(head, whole, each),))
    # A run of no pieces takes the size of the other, so that the two can be stacked.
    first = run(head, whole, sizes.select(sizes.eq(whole, 0), rest, each))
    if isinstance(rest, int):
        return TensorList((first, tail))
    return TensorList((first, run(tail, sizes.ne(rest, 0), sizes.select(rest, rest, each))))


def _split_by_lengths(x: Tensor, axis: int, lengths: Tensor) -> Value:
    checks.require_rank(lengths.shape, 1, "the lengths")
    count, size = lengths.shape[0], x.shape[axis]
    if isinstance(count, int) and count <= _MAX_SEPARATE:
        return TensorList(tuple(slicing.split(x, tensors.elements(lengths), axis)))
    lengths = cast(lengths, I64)
    indexing.require_range(lengths, 0, size + 1, "cannot split {} elements from {}", size)
    (total,) = tensors.elements(reduce.combine(lengths, "add"))
    checks.require_equal(size, total, f"size of axis {axis}, which is split")
    ends = reduce.cumulate(lengths, "add", 0)

    def piece(number: Size) -> list[Tensor]:
        (end,), (length,) = (
            tensors.elements(slicing.select(v, 0, number)) for v in (ends, lengths)
        )
        return [slicing.narrow(x, axis, end - length, length)]

    return _generate(count, 1, piece)[0]


@operator("SplitToSequence")
def _split(node: Node) -> Value:
    x, split, keep = node.tensor(), node.optional(1), node.attribute("keepdims")
    axis = checks.axis(node.attribute("axis"), x.rank)
    if split is not None and split.rank == 0 and not keep:
        # PyTorch exports `unbind` so. Unlike the standard, ONNX Runtime heeds keepdims here.
        split = None if checks.pin(node.size(1), "the length of a piece") == 1 else split
    if split is None:
        return TensorList((Run(layout.unsqueeze(x, axis + 1) if keep else x, Join(axis)),))
    if split.rank == 0:
        return _split_evenly(x, axis, node.size(1))
    return _split_by_lengths(x, axis, split)
