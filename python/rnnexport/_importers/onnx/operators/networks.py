"""Products, convolutions, pooling and normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rnnexport._builder import arith, checks, dtypes, layout, linear, nn, reduce, sizes, windows
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._builder.windows import Window
from rnnexport._importers.onnx.files import code_of
from rnnexport._importers.onnx.node import Node, contributed, operator

_AUTO_PADS = {mode: mode for mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")}
_AUTO_PADS[""] = "NOTSET"


@operator("MatMul")
def _matmul(node: Node) -> Tensor:
    return linear.matmul(node.tensor(0), node.tensor(1))


@operator("Gemm")
def gemm(node: Node) -> Tensor:
    a, b, bias = node.tensor(0), node.tensor(1), node.optional(2)
    if node.schema.definition.since_version < 29 or a.rank == 0:
        checks.require_rank(a.shape, 2, "A")
    checks.require_rank(b.shape, 2, "B")
    alpha, beta = node.attribute("alpha"), node.attribute("beta")
    a = layout.swap_axes(a, -2, -1) if node.attribute("transA") and a.rank > 1 else a
    transposed = bool(node.attribute("transB"))
    bias = arith.multiply(bias, beta) if bias and beta else None
    if bias and bias.rank == 2 and bias.shape[0] == 1:
        bias = layout.squeeze(bias, 0)
    if alpha == 1:
        return linear.affine(a, b, bias, transposed=transposed)
    product = arith.multiply(linear.affine(a, b, None, transposed=transposed), alpha)
    return arith.add(product, layout.broadcast_to(bias, product.shape)) if bias else product


@operator("Einsum")
def _einsum(node: Node) -> Tensor:
    return linear.einsum(node.attribute("equation"), node.tensors())


def _explicit_window(node: Node, x: Tensor, kernel: Sequence[int]) -> Window:
    rank = len(kernel)
    checks.require_rank(x.shape, rank + 2, "the input")
    if list(node.attribute("kernel_shape", kernel)) != list(kernel):
        checks.fail("kernel_shape differs from the shape of the weights")
    strides, dilations = (node.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    pads = node.attribute("pads") or [0] * 2 * rank
    return Window(kernel, strides, dilations, pads[:rank], pads[rank:])


def _halved(totals: Sequence[Size], mode: str) -> list[Size]:
    """The share of each total padding that goes at the start."""
    return [sizes.floordiv(total + (mode != "SAME_UPPER"), 2) for total in totals]


def window_of(node: Node, x: Tensor, kernel: Sequence[int]) -> Window:
    window = _explicit_window(node, x, kernel)
    mode, ceil_mode = node.choice("auto_pad", _AUTO_PADS), bool(node.attribute("ceil_mode"))
    if mode == "NOTSET":
        return replace(window, ceil_mode=ceil_mode)
    if mode == "VALID":
        return replace(window, low=[0] * window.rank, high=[0] * window.rank, ceil_mode=ceil_mode)
    totals = [
        sizes.maximum((sizes.ceildiv(size, stride) - 1) * stride + span - size, 0)
        for size, stride, span in zip(x.shape[2:], window.strides, window.spans, strict=True)
    ]
    low = _halved(totals, mode)
    return replace(window, low=low, high=[a - b for a, b in zip(totals, low, strict=True)])


@operator("Conv")
def conv(node: Node) -> Tensor:
    x, weights = node.tensor(0), node.tensor(1)
    window = window_of(node, x, windows.kernel_size(weights))
    return windows.conv(x, weights, node.optional(2), window, node.attribute("group"))


@operator("ConvTranspose")
def _conv_transpose(node: Node) -> Tensor:
    x, weights = node.tensor(0), node.tensor(1)
    window = _explicit_window(node, x, windows.kernel_size(weights))
    extra = node.attribute("output_padding") or [0] * window.rank
    mode = node.choice("auto_pad", _AUTO_PADS)
    wanted = node.attribute("output_shape", [])[-window.rank :]
    axes = list(zip(x.shape[2:], window.strides, window.spans, strict=True))
    if not wanted and mode.startswith("SAME"):
        wanted = [size * stride for size, stride, _ in axes]
    if len(extra) != window.rank or len(wanted) not in (0, window.rank):
        checks.fail("output_padding and output_shape must have {} entries", window.rank)
    low, high = window.low, [a - b for a, b in zip(window.high, extra, strict=True)]
    if wanted:
        excess = [
            (size - 1) * stride + span - length
            for (size, stride, span), length in zip(axes, wanted, strict=True)
        ]
        low = _halved([sizes.maximum(a + b, 0) for a, b in zip(excess, extra, strict=True)], mode)
        high = [a - b for a, b in zip(excess, low, strict=True)]
    window = replace(window, low=low, high=high)
    return windows.conv_transpose(x, weights, node.optional(2), window, node.attribute("group"))


def _pooled(node: Node) -> tuple[Tensor, Window]:
    x = node.tensor()
    return x, window_of(node, x, node.attribute("kernel_shape"))


def _in_column_major_order(positions: Tensor, shape: Sequence[Size]) -> Tensor:
    result = arith.full((), 0, positions.dtype)
    for size in reversed(shape):
        result = arith.add(arith.multiply(result, size), arith.remainder(positions, size))
        positions = arith.floor_divide(positions, size)
    return result


@operator("MaxPool")
def max_pool(node: Node) -> list[Tensor]:
    x, window = _pooled(node)
    column_major = node.attribute("storage_order")
    values = windows.pool(x, "max", window)
    if not node.wants(1):
        return [values]
    positions = windows.max_pool_positions(x, window)
    if column_major:
        positions = _in_column_major_order(positions, x.shape[2:])
    planes = layout.view(
        layout.iota([sizes.product(x.shape[:2])]), [*x.shape[:2], *[1] * window.rank]
    )
    return [values, arith.add(positions, arith.multiply(planes, sizes.product(x.shape[2:])))]


@operator("AveragePool")
def average_pool(node: Node) -> Tensor:
    x, window = _pooled(node)
    return windows.average_pool(x, window, count_padding=bool(node.attribute("count_include_pad")))


def _order(node: Node) -> int:
    order: int = node.attribute("p")
    checks.require(order > 0, "p must be positive")
    return order


@operator("LpPool")
def _lp_pool(node: Node) -> Tensor:
    (x, window), order = _pooled(node), _order(node)
    total = windows.pool(arith.power(arith.absolute(arith.widen(x)), order), "add", window)
    return arith.cast(arith.power(total, 1 / order), x.dtype)


@operator("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def _global_pool(node: Node) -> Tensor:
    x = node.tensor()
    axes = range(2, x.rank)
    if node.kind == "GlobalLpPool":
        return reduce.norm(x, _order(node), axes, keep=True)
    if node.kind == "GlobalMaxPool":
        return reduce.combine(x, "max", axes, keep=True)
    return reduce.mean(x, axes, keep=True)


@operator("BatchNormalization")
def _batch_norm(node: Node) -> Tensor:
    node.require_default("training_mode", 0)
    node.require_default("spatial", 1)
    node.ignore("momentum")
    x, scale, shift, mean, variance = (node.tensor(position) for position in range(5))
    return nn.batch_norm(x, (mean, variance), scale, shift, node.attribute("epsilon"))


@operator("InstanceNormalization")
def _instance_norm(node: Node) -> Tensor:
    x = node.tensor()
    scale, shift = (nn.per_channel(node.tensor(position), x) for position in (1, 2))
    return nn.normalize(x, range(2, x.rank), scale, shift, node.attribute("epsilon"))


def _stashed(node: Node) -> Tensor:
    """The input in at least the precision that its statistics are asked to have."""
    x = node.tensor()
    wide = {code_of(dtype): dtype == dtypes.F64 for dtype in dtypes.FLOATS}
    as_double = node.choice("stash_type", wide, code_of(dtypes.F32))
    return arith.cast(x, dtypes.F64) if as_double else arith.widen(x)


@operator("GroupNormalization")
def _group_norm(node: Node) -> Tensor:
    x, groups = _stashed(node), node.attribute("num_groups")
    checks.require(groups > 0, "num_groups must be positive")
    scale, shift = node.tensor(1), node.tensor(2)
    if node.version < 21:
        members = sizes.floordiv(x.shape[checks.axis(1, x.rank)], groups)
        scale, shift = (layout.repeat_each(each, members, 0) for each in (scale, shift))
    result = nn.group_norm(x, groups, scale, shift, node.attribute("epsilon"))
    return arith.cast(result, node.tensor().dtype)


@operator("LayerNormalization", "RMSNormalization")
@contributed("LayerNormalization", domain="", like="LayerNormalization")
def layer_norm(node: Node) -> list[Tensor]:
    x, scale, epsilon = _stashed(node), node.tensor(1), node.attribute("epsilon")
    axes = range(checks.axis(node.attribute("axis"), x.rank), x.rank)
    centers = node.kind == "LayerNormalization"
    shift = node.optional(2) if centers else None
    result = arith.cast(nn.normalize(x, axes, scale, shift, epsilon, center=centers), scale.dtype)
    if not (node.wants(1) or node.wants(2)):
        return [result]
    spread = arith.add(reduce.variance(x, axes, keep=True), epsilon)
    dtype = node.choice("stash_type", {code_of(dtype): dtype for dtype in dtypes.FLOATS})
    statistics = (reduce.mean(x, axes, keep=True), arith.rsqrt(spread))
    return [result, *(arith.cast(each, dtype) for each in statistics)]


@operator("LpNormalization")
def _lp_norm(node: Node) -> Tensor:
    x = node.tensor()
    norm = reduce.norm(x, _order(node), [node.attribute("axis")], keep=True)
    return arith.where(arith.equal(norm, 0), 0.0, arith.divide(x, norm))


@operator("LRN")
def _local_response_norm(node: Node) -> Tensor:
    x, size = node.tensor(), node.attribute("size")
    window = Window([size], [1], [1], [(size - 1) // 2], [size // 2])
    squares = layout.move_axis(arith.power(arith.widen(x), 2), 1, -1)
    total = layout.move_axis(windows.pool(squares, "add", window), -1, 1)
    base = arith.add(arith.multiply(total, node.attribute("alpha") / size), node.attribute("bias"))
    scaled = arith.divide(arith.widen(x), arith.power(base, node.attribute("beta")))
    return arith.cast(scaled, x.dtype)
