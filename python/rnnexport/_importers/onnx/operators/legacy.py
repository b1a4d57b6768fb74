"""Operators that ONNX dropped or took up late, which ONNX Runtime still runs."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import arith, layout, nn, tensors
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import OPERATORS, Node, contributed
from rnnexport._importers.onnx.values import Value


@contributed("ThresholdedRelu", domain="", like="ThresholdedRelu")
@contributed("DynamicSlice", domain="", like="Slice")
@contributed("GatherND", like="GatherND")
@contributed("Trilu", like="Trilu")
def _as_standard(node: Node) -> Value | Sequence[Value]:
    return OPERATORS[node.schema.definition.name](node)


@contributed("Affine", domain="", alpha=1.0, beta=0.0)
def _affine(node: Node) -> Tensor:
    return arith.add(arith.multiply(node.tensor(), node.attribute("alpha")), node.attribute("beta"))


@contributed("ScaledTanh", "ParametricSoftplus", domain="", alpha=1.0, beta=1.0)
def _stretched(node: Node) -> Tensor:
    function = arith.tanh if node.kind == "ScaledTanh" else nn.softplus
    result = function(arith.multiply(node.tensor(), node.attribute("beta")))
    return arith.multiply(result, node.attribute("alpha"))


@contributed("Scale", domain="", scale=1.0)
def _scale(node: Node) -> Tensor:
    return arith.multiply(node.tensor(), node.attribute("scale"))


@contributed("MemcpyFromHost", "MemcpyToHost", domain="")
def _copy(node: Node) -> Tensor:
    return node.tensor()


@contributed("Range")
def _range(node: Node) -> Tensor:
    start, limit = node.tensor(0), node.tensor(1)
    bounds = (start, limit, node.optional(2) or tensors.constant(1, start.dtype))
    return node.apply("Range", *(layout.reshape(each, []) for each in bounds))
