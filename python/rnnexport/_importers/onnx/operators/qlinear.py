"""The operators that take and give bytes with a scale, as static quantizers write them."""

from __future__ import annotations

from rnnexport._builder import (
    arith,
    checks,
    layout,
    linear,
    nn,
    quantized,
    reduce,
    tensors,
    windows,
)
from rnnexport._builder.arith import add, divide, multiply, subtract
from rnnexport._builder.dtypes import F32, I8, I32, U8, DType
from rnnexport._builder.quantized import Grid
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, contributed, operator
from rnnexport._importers.onnx.operators import networks
from rnnexport._importers.onnx.operators.quantization import (
    centred,
    scale_of,
    scale_of_rows,
    scaled,
)
from rnnexport._importers.onnx.operators.shapes import as_matrix


def _reals(node: Node, position: int) -> Tensor:
    """An input that its scale and its zero point follow."""
    grid = Grid(node.tensor(position + 1), node.optional(position + 2))
    return grid.dequantize(node.tensor(position), node.name(position))


def _rounded(node: Node, x: Tensor, position: int, dtype: DType) -> Tensor:
    """`x` on the grid whose scale is at `position`."""
    grid = Grid(node.tensor(position), node.optional(position + 1))
    return grid.quantize(x, dtype, node.proto.output[0])


def _checked(node: Node, position: int, scale: Tensor) -> Tensor:
    quantized.check_parameters(node.name(position), scale.data, None, I32)
    return scale


def _requantized(node: Node, sums: Tensor, scale: Tensor, position: int) -> Tensor:
    """Multiplies by one ratio of scales, as runtimes do, so that ties round as theirs."""
    name, zero_point = node.proto.output[0], node.optional(position + 1)
    own = scale_of(node, position)
    quantized.check_parameters(name, own.data, None, I32)
    steps = scaled(sums, divide(scale, own))
    dtype = (zero_point or node.tensor()).dtype
    return Grid(tensors.constant(1.0, F32), zero_point).quantize(steps, dtype, name)


def _product_scale(node: Node, first: Tensor) -> Tensor:
    return multiply(_checked(node, 0, first), _checked(node, 3, scale_of(node, 4)))


def _channels_first(node: Node, x: Tensor) -> Tensor:
    return layout.move_axis(x, -1, 1) if node.attribute("channels_last") else x


def _channels_as_given(node: Node, x: Tensor) -> Tensor:
    return layout.move_axis(x, 1, -1) if node.attribute("channels_last") else x


@operator("QLinearMatMul")
def _matmul(node: Node) -> Tensor:
    sums = linear.matmul(centred(node, 0, 2, -2), centred(node, 3, 5, -1))
    return _requantized(node, sums, _product_scale(node, scale_of_rows(node, 1)), 6)


@contributed("QGemm", alpha=1.0, transA=0, transB=0)
def _gemm(node: Node) -> Tensor:
    transposed, bias = bool(node.attribute("transB")), node.optional(6)
    a, b = centred(node, 0, 2, 0), centred(node, 3, 5, 0 if transposed else 1)
    for x, name in ((a, "A"), (b, "B")):
        checks.require_rank(x.shape, 2, name)
    a = layout.swap_axes(a, 0, 1) if node.attribute("transA") else a
    sums = linear.affine(a, b, bias and arith.cast(bias, F32), transposed=transposed)
    alpha = node.attribute("alpha")
    scale = multiply(_product_scale(node, scale_of(node, 1)), alpha)
    return _requantized(node, sums, scale, 7) if node.optional(7) else scaled(sums, scale)


@operator("QLinearConv")
@contributed("QLinearConv", like="QLinearConv", channels_last=0)
def _conv(node: Node) -> Tensor:
    # The product is taken in integers only if it reads the dequantized bytes themselves.
    levels = node.with_inputs(_channels_first(node, node.tensor()), node.optional(2))
    x, weights, bias = centred(levels, 0, 1, 1), centred(node, 3, 5, 0), node.optional(8)
    window = networks.window_of(node, x, windows.kernel_size(weights))
    sums = windows.conv(x, weights, bias and arith.cast(bias, F32), window, node.attribute("group"))
    scale = _product_scale(node, scale_of(node, 1))
    scale = nn.per_channel(scale, sums) if scale.rank else scale
    return _channels_as_given(node, _requantized(node, sums, scale, 6))


def _levels_and_grid(node: Node, position: int) -> tuple[Tensor, Tensor, Tensor]:
    """An input, its scale and its zero point, in float32."""
    x = node.tensor(position)
    if x.dtype not in (I8, U8):
        checks.fail("'{}' must be int8 or uint8, not {}", node.name(position), x.dtype.name)
    return arith.cast(x, F32), *_scalar_grid(node, position + 1, node.name(position))


def _scalar_grid(node: Node, position: int, name: str) -> tuple[Tensor, Tensor]:
    scale, zero_point = node.tensor(position), node.optional(position + 1)
    quantized.check_parameters(name, scale.data, None, I32)
    zero = layout.reshape(arith.cast(zero_point or 0, F32), [])
    return layout.reshape(arith.cast(scale, F32), []), zero


@contributed("QLinearAdd", "QLinearMul")
def _binary(node: Node) -> Tensor:
    """Scales are often in simple ratios, which make many ties. These round as ONNX Runtime's."""
    (a, a_scale, a_zero), (b, b_scale, b_zero) = (_levels_and_grid(node, k) for k in (0, 3))
    name = node.proto.output[0]
    scale, zero = _scalar_grid(node, 6, name)
    if node.kind == "QLinearMul":
        product = multiply(subtract(a, a_zero), subtract(b, b_zero))
        steps = add(multiply(product, divide(multiply(a_scale, b_scale), scale)), zero)
    else:
        a_ratio, b_ratio = divide(a_scale, scale), divide(b_scale, scale)
        offset = subtract(zero, add(multiply(a_ratio, a_zero), multiply(b_ratio, b_zero)))
        steps = add(multiply(a, a_ratio), add(multiply(b, b_ratio), offset))
    return Grid(tensors.constant(1.0, F32)).quantize(steps, node.tensor().dtype, name)


def _unary(node: Node, result: Tensor) -> Tensor:
    return _rounded(node, result, 3, node.tensor().dtype)


@contributed("QLinearSigmoid")
def _sigmoid(node: Node) -> Tensor:
    return _unary(node, nn.sigmoid(_reals(node, 0)))


@contributed("QLinearLeakyRelu", alpha=0.01)
def _leaky_relu(node: Node) -> Tensor:
    return _unary(node, nn.leaky_relu(_reals(node, 0), node.attribute("alpha")))


@contributed("QLinearSoftmax", axis=-1, opset=int)
def _softmax(node: Node) -> Tensor:
    x = _reals(node, 0)
    axis = checks.axis(node.attribute("axis"), x.rank)
    if node.attribute("opset") >= 13:
        return _unary(node, nn.softmax(x, axis))
    return _unary(node, layout.view(nn.softmax(as_matrix(x, axis), 1), x.shape))


@contributed("QLinearAveragePool", like="AveragePool", channels_last=0)
def _average_pool(node: Node) -> Tensor:
    pooled = networks.average_pool(node.with_inputs(_channels_first(node, _reals(node, 0))))
    return _unary(node, _channels_as_given(node, pooled))


@contributed("QLinearGlobalAveragePool", channels_last=0)
def _global_average_pool(node: Node) -> Tensor:
    x = _reals(node, 0)
    axes = range(1, x.rank - 1) if node.attribute("channels_last") else range(2, x.rank)
    return _unary(node, reduce.mean(x, axes, keep=True))


@contributed("NhwcMaxPool", like="MaxPool")
def _max_pool(node: Node) -> Tensor:
    pooled, *_ = networks.max_pool(node.with_inputs(layout.move_axis(node.tensor(), -1, 1)))
    return layout.move_axis(pooled, 1, -1)


@contributed("QLinearConcat", axis=int)
def _concat(node: Node) -> Tensor:
    dtype = node.tensor(2).dtype
    pieces = [_rounded(node, _reals(node, k), 0, dtype) for k in range(2, len(node.proto.input), 3)]
    return layout.concat(pieces, node.attribute("axis"))


@contributed("QLinearWhere")
def _where(node: Node) -> Tensor:
    chosen = arith.where(node.tensor(), _reals(node, 1), _reals(node, 4))
    return _rounded(node, chosen, 7, node.tensor(1).dtype)
