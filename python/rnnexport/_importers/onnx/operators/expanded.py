"""Operators that the standard defines as functions of simpler ones."""

from __future__ import annotations

import onnx

from rnnexport._builder import checks
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import code_of
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.values import Value


def _type_of(x: Tensor | None) -> bytes:
    if x is None:
        return b""
    shape = [size if isinstance(size, int) else None for size in x.shape]
    return bytes(onnx.helper.make_tensor_type_proto(code_of(x.dtype), shape).SerializeToString())


def _definition(node: Node, inputs: list[Tensor | None]) -> onnx.FunctionProto:
    schema = node.schema.definition
    function = onnx.FunctionProto()
    if schema.has_function:
        function.CopyFrom(schema.function_body)
        return function
    call = onnx.helper.make_node(node.kind, node.proto.input, node.proto.output)
    for name, given in node.given.items():
        call.attribute.append(given)
        call.attribute[-1].name = name
    built = schema.get_context_dependent_function(
        call.SerializeToString(), [_type_of(x) for x in inputs]
    )
    function.ParseFromString(built)
    return function


@operator(
    "AffineGrid",
    "Attention",
    "BlackmanWindow",
    "CausalConvWithState",
    "CenterCropPad",
    "HammingWindow",
    "HannWindow",
    "LinearAttention",
    "MeanVarianceNormalization",
    "RotaryEmbedding",
    "Shrink",
    "Swish",
)
def _expand(node: Node) -> list[Value]:
    inputs = [node.optional(position) for position in range(len(node.proto.input))]
    attributes = {}
    for name, formal in node.schema.attributes.items():
        if node.attribute(name) is not None:
            attributes[name] = node.given.get(name, formal.default_value)
    function = _definition(node, inputs)
    if not function.node:
        checks.fail("the inputs or attributes are not valid for this operator")
    # A definition computes only the optional results that the node asks for.
    for position in range(1, len(function.output)):
        if not node.wants(position):
            function.output[position] = function.output[0]
    return node.frame.call(function, inputs, attributes, node.frame.where(node.proto))
