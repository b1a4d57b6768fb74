"""Operators that draw random numbers."""

from __future__ import annotations

import numpy as np

from rnnexport._builder import arith, checks, context, control, draws, dtypes, nn, sizes, tensors
from rnnexport._builder.dtypes import BOOL, F32, DType
from rnnexport._builder.tensors import Shape, Tensor
from rnnexport._importers.onnx.files import dtype_of
from rnnexport._importers.onnx.node import Node, operator


def _salt(node: Node) -> int:
    """A node's own seed changes its numbers, which still follow the stream's generator."""
    seed = node.attribute("seed")
    return 0 if seed is None else ~int(np.float64(seed).view(np.int64))


def _dtype(node: Node, default: DType) -> DType:
    code = node.attribute("dtype")
    return default if code is None else dtype_of(code)


def _result(node: Node) -> tuple[Shape, DType]:
    if node.kind.endswith("Like"):
        return node.tensor().shape, _dtype(node, node.tensor().dtype)
    return node.attribute("shape"), _dtype(node, F32)


@operator("RandomUniform", "RandomUniformLike")
def _uniform(node: Node) -> Tensor:
    bounds = node.attribute("low"), node.attribute("high")
    return draws.uniform_between(*_result(node), *bounds, _salt(node))


@operator("RandomNormal", "RandomNormalLike")
def _normal(node: Node) -> Tensor:
    shape, dtype = _result(node)
    noise = arith.multiply(draws.normal(shape, dtype, _salt(node)), node.attribute("scale"))
    return arith.cast(arith.add(noise, node.attribute("mean")), dtype)


@operator("Bernoulli")
def _bernoulli(node: Node) -> Tensor:
    x = node.tensor()
    return arith.cast(draws.bernoulli(x.shape, x, _salt(node)), _dtype(node, x.dtype))


@operator("Multinomial")
def _multinomial(node: Node) -> Tensor:
    scores, count = node.tensor(), node.attribute("sample_size")
    checks.require_rank(scores.shape, 2, "the input")
    checks.require(count > 0, "sample_size must be positive")
    positions = draws.categories(nn.softmax(arith.widen(scores), 1), count, _salt(node))
    return arith.cast(positions, _dtype(node, dtypes.I32))


def _follows_training_mode(node: Node) -> bool:
    """PyTorch's exporter leaves a model in its mode, and notes where each node comes from."""
    notes = {entry.key: entry.value for entry in node.proto.metadata_props}
    is_layer = (
        "torch.nn.modules." in notes.get("pkg.torch.onnx.class_hierarchy", "").split(",")[-2:][0]
    )
    return is_layer or ".training" in notes.get("pkg.torch.onnx.stack_trace", "").split("File")[-1]


@operator("Dropout")
def _dropout(node: Node) -> list[Tensor]:
    x, ratio, training, salt = node.tensor(), node.operand("ratio"), node.optional(2), _salt(node)
    share = arith.cast(0.5 if ratio is None else tensors.item(ratio), F32)
    drops = 0 if training is None else sizes.all_of(tensors.truth(training), tensors.truth(share))
    if drops == 1 and _follows_training_mode(node):
        raise context.unsupported("dropout is active, as in training; export after .eval()")

    def drop() -> list[Tensor]:
        checks.require(tensors.truth(arith.less(share, 1)), "the ratio must be less than 1")
        kept = draws.bernoulli(x.shape, chance := arith.subtract(1.0, share), salt)
        wide = arith.widen(x)
        scale = arith.where(kept, arith.reciprocal(arith.cast(chance, wide.dtype)), 0.0)
        return [arith.cast(arith.multiply(wide, scale), x.dtype), kept]

    def keep() -> list[Tensor]:
        return [x, arith.full(x.shape, True, BOOL)]

    result, kept = control.cond(tensors.from_truth(drops), drop, keep)
    return [result, kept if node.version >= 10 else arith.cast(kept, x.dtype)]
