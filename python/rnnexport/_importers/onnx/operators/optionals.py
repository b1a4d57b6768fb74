"""The operators on optionals."""

from __future__ import annotations

from rnnexport._builder import tensors
from rnnexport._builder.dtypes import BOOL
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.values import ABSENT, Value, content_of, is_present


@operator("Optional")
def _optional(node: Node) -> Value:
    # An empty one takes the type of whatever it is joined with.
    node.ignore("type")
    return node.value(0) or ABSENT


@operator("OptionalHasElement")
def _has_element(node: Node) -> Tensor:
    return tensors.from_sizes(is_present(node.value(0) or ABSENT), BOOL)


@operator("OptionalGetElement")
def _get_element(node: Node) -> Value:
    return content_of(node.value(0) or ABSENT)
