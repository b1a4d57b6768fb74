"""The products and activations that ONNX Runtime's graph optimizer fuses."""

from __future__ import annotations

from rnnexport._builder import arith, checks, context, layout, linear, nn, tensors
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.node import Node, contributed
from rnnexport._importers.onnx.operators import networks

_ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh", "HardSwish"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "ParametricSoftplus", "ScaledTanh"), ("alpha", "beta")),
    "Selu": ("alpha", "gamma"),
    "Clip": ("min", "max"),
}
"""Those that may be fused into a product, with their coefficients in order."""


def _coefficients(kind: str) -> tuple[str, ...]:
    if kind not in _ACTIVATIONS:
        raise context.unsupported(f"the activation {quoted(kind)} is not supported")
    return _ACTIVATIONS[kind]


def _matrices(node: Node, position: int) -> Tensor:
    x, name = node.tensor(position), "AB"[position]
    if node.attribute(f"transBatch{name}") and x.rank > 2:
        x = layout.move_axis(x, 0, -2)
    return layout.swap_axes(x, -2, -1) if node.attribute(f"trans{name}") and x.rank > 1 else x


@contributed(
    "FusedMatMul", "TransposeMatMul", alpha=1.0, transA=0, transB=0, transBatchA=0, transBatchB=0
)
def _matmul(node: Node) -> Tensor:
    product = linear.matmul(_matrices(node, 0), _matrices(node, 1))
    return arith.multiply(product, node.attribute("alpha"))


@contributed(
    "FusedGemm",
    like="Gemm",
    activation="",
    activation_alpha=0.0,
    activation_beta=0.0,
    activation_gamma=0.0,
)
def _gemm(node: Node) -> Tensor:
    product, kind = networks.gemm(node), node.attribute("activation")
    if not kind:
        return product
    names = {name: f"activation_{name}" for name in _coefficients(kind)}
    given = {name: node.attribute(own) for name, own in names.items() if own in node.given}
    return node.apply(kind, product, **given)


@contributed("FusedConv", like="Conv", activation="", activation_params=list[float])
def _conv(node: Node) -> Tensor:
    y, kind = networks.conv(node), node.attribute("activation")
    if (residual := node.optional(3)) is not None:
        y = arith.add(
            y, tensors.with_shape(residual, checks.require_shape(residual.shape, y.shape, "Z"))
        )
    if not kind:
        return y
    names, given = _coefficients(kind), node.attribute("activation_params", [])
    checks.require_equal(len(given), len(names), "number of activation_params")
    if kind == "Clip":
        return arith.clamp(y, *given)
    return node.apply(kind, y, **dict(zip(names, given, strict=True)))


def biased(x: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return x
    checks.require_shape(bias.shape, x.shape[-1:], "the bias")
    return arith.add(x, arith.cast(bias, x.dtype))


@contributed("Gelu", "BiasGelu", "FastGelu")
def _gelu(node: Node) -> Tensor:
    x = node.tensor()
    total = biased(arith.widen(x), None if node.kind == "Gelu" else node.optional(1))
    return arith.cast(nn.gelu(total, approximate=node.kind == "FastGelu"), x.dtype)


@contributed("GemmFastGelu")
def _gemm_gelu(node: Node) -> Tensor:
    product = linear.affine(node.tensor(0), node.tensor(1), node.optional(2), transposed=False)
    return nn.gelu(product, approximate=True)


@contributed("QuickGelu", alpha=1.702)
def _quick_gelu(node: Node) -> Tensor:
    x = arith.widen(node.tensor())
    gate = nn.sigmoid(arith.multiply(x, node.attribute("alpha")))
    return arith.cast(arith.multiply(x, gate), node.tensor().dtype)


@contributed("BiasSoftmax", axis=1, is_inner_broadcast=int)
def _softmax(node: Node) -> Tensor:
    """All the axes from `axis` on are one row. The rows of the bias repeat, each or as a whole."""
    x, bias = node.tensor(0), node.tensor(1)
    rows = layout.flatten(x, checks.axis(node.attribute("axis"), x.rank))
    own = layout.reshape(bias, [-1, rows.shape[-1]])
    if node.attribute("is_inner_broadcast"):
        grouped, own = (
            layout.reshape(rows, [own.shape[0], -1, own.shape[1]]),
            layout.unsqueeze(own, 1),
        )
    else:
        grouped = layout.reshape(rows, [-1, *own.shape])
    return layout.view(nn.softmax(arith.add(grouped, own), -1), x.shape)
