"""The operators on sequences."""

from __future__ import annotations

from rnnexport._builder import checks, context, layout, sizes, slicing, tensors
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.sequences import Join, Run, TensorList

_MAX_PIECES = 4096


@operator("SequenceEmpty", "SequenceConstruct")
def _construct(node: Node) -> TensorList:
    # The elements carry their own type.
    node.ignore("dtype")
    return TensorList(tuple(node.tensors()))


def _position(node: Node, operand: int, count: int, last: int) -> int:
    position = checks.pin(node.size(operand), "the position in a sequence")
    if not -count <= position <= last:
        checks.fail("position {} is outside a sequence of {}", position, count)
    return position


@operator("SequenceInsert")
def _insert(node: Node) -> TensorList:
    if node.optional(2) is None:
        return node.sequence().appended(node.tensor(1))
    elements = node.sequence().elements()
    elements.insert(_position(node, 2, len(elements), len(elements)), node.tensor(1))
    return TensorList(tuple(elements))


@operator("SequenceErase")
def _erase(node: Node) -> TensorList:
    elements = node.sequence().elements()
    checks.require(len(elements), "the sequence is empty")
    del elements[_position(node, 1, len(elements), len(elements) - 1) if node.optional(1) else -1]
    return TensorList(tuple(elements))


@operator("SequenceAt")
def _at(node: Node) -> Tensor:
    return node.sequence().at(node.size(1))


@operator("SequenceLength")
def _length(node: Node) -> Tensor:
    return tensors.from_sizes(node.sequence().length())


@operator("ConcatFromSequence")
def _concat(node: Node) -> Tensor:
    return node.sequence().joined(Join(node.attribute("axis"), bool(node.attribute("new_axis"))))


@operator("SplitToSequence")
def _split(node: Node) -> TensorList:
    x, split, keep = node.tensor(), node.optional(1), node.attribute("keepdims")
    axis = checks.axis(node.attribute("axis"), x.rank)
    size = x.shape[axis]
    if split is None:
        return TensorList((Run(layout.unsqueeze(x, axis + 1) if keep else x, Join(axis)),))
    lengths = tensors.elements(split)
    if split.rank == 0:
        (each,) = lengths
        checks.require(sizes.gt(each, 0), "the length of a piece must be positive")
        if sizes.mod(size, each) == 0:
            return TensorList((Run(layout.unflatten(x, axis, [-1, each]), Join(axis)),))
        count = checks.pin(sizes.ceildiv(size, each), "the number of pieces")
        if count > _MAX_PIECES:
            raise context.unsupported(f"more than {_MAX_PIECES} uneven pieces are not supported")
        lengths = [sizes.minimum(each, size - k * each) for k in range(count)]
    return TensorList(tuple(slicing.split(x, lengths, axis)))
