"""Linear quantization, and what ONNX Runtime's dynamic quantizer writes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import onnx

from rnnexport._builder import (
    arith,
    checks,
    context,
    layout,
    linear,
    quantized,
    recurrent,
    slicing,
    tensors,
    windows,
)
from rnnexport._builder.dtypes import F32, I8, I32, U8, DType
from rnnexport._builder.quantized import Grid
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import code_of, dtype_of
from rnnexport._importers.onnx.node import CONTRIBUTED, Node, operator
from rnnexport._importers.onnx.operators import networks, positions, recurrence

_LSTM_INPUTS = 8
# Sums that float32 holds exactly, and those that it may round, as a later cast would.
_LARGEST_EXACT, _LARGEST_BIASED = 2**24, 2**30
# It adds four inputs to the LSTM of opset 7.
CONTRIBUTED["com.microsoft", "DynamicQuantizeLSTM"] = ("LSTM", 7)


def _grid(node: Node) -> Grid:
    node.require_default("block_size", 0)
    return Grid(node.tensor(1), node.optional(2), node.attribute("axis"))


@operator("QuantizeLinear")
def _quantize(node: Node) -> Tensor:
    # This concerns only the 8-bit floats, which are refused.
    node.ignore("saturate")
    node.choice("precision", {0: None, onnx.TensorProto.FLOAT: None}, 0)
    x, grid, name = node.tensor(), _grid(node), node.proto.input[0]
    if (weights := x.data) is not None:
        quantized.check_finite(name, weights)
    implied = grid.zero_point.dtype if grid.zero_point else U8
    return grid.quantize(x, dtype_of(node.attribute("output_dtype") or code_of(implied)), name)


@operator("DequantizeLinear")
def _dequantize(node: Node) -> Tensor:
    grid = _grid(node)
    dtype = dtype_of(node.attribute("output_dtype") or code_of(grid.scale.dtype))
    return arith.cast(grid.dequantize(node.tensor(), node.proto.input[0]), dtype)


@operator("DynamicQuantizeLinear")
def _quantize_dynamically(node: Node) -> list[Tensor]:
    x = arith.cast(node.tensor(), F32)
    grid = quantized.onnx_grid(x)
    assert grid.zero_point is not None
    return [grid.quantize(x, U8, node.proto.input[0]), grid.scale, grid.zero_point]


def _is_standard(user: onnx.NodeProto, op_type: str) -> bool:
    return user.op_type == op_type and user.domain in ("", "ai.onnx")


def _casts_to_float(node: Node, user: onnx.NodeProto | None) -> bool:
    if user is None or not _is_standard(user, "Cast"):
        return False
    return node.frame.attributes_of(user).get("to", onnx.AttributeProto()).i == code_of(F32)


def _ends_as_float(node: Node, user: onnx.NodeProto | None) -> bool:
    """Whether a user of some sums casts them to float, perhaps after adding a bias."""
    last = node.frame.users(user.output[0]) if user and _is_standard(user, "Add") else [user]
    return all(_casts_to_float(node, each) for each in last)


def _largest_sum(node: Node, column_axis: int) -> float:
    """As far as constant weights bound it."""
    weights, zero_point = node.tensor(1).data, node.optional(3)
    offsets = np.zeros(1, I32) if zero_point is None else zero_point.data
    if weights is None or offsets is None or weights.ndim < 2 or not weights.size:
        return math.inf
    columns = np.moveaxis(weights, column_axis, -1).reshape(-1, weights.shape[column_axis])
    if offsets.size not in (1, columns.shape[1]):
        return math.inf
    magnitudes = np.abs(columns.astype(np.int16) - offsets.reshape(-1).astype(np.int16))
    return int(magnitudes.sum(0, dtype=np.int64).max()) * 255


def _product(node: Node, axes: tuple[int, int], multiply: Callable[..., Tensor]) -> Tensor:
    """Where floats will do, it is a product of dequantized operands, which is packed."""

    def sums_in(dtype: DType) -> Tensor:
        return multiply(*(_centred(node, k, axis, dtype) for k, axis in enumerate(axes)))

    users = list(node.frame.users(node.proto.output[0]))
    if all(_casts_to_float(node, user) for user in users):
        return sums_in(F32)
    limit = _LARGEST_BIASED if all(_ends_as_float(node, user) for user in users) else _LARGEST_EXACT
    if _largest_sum(node, axes[1]) <= limit:
        return arith.whole_to_int32(sums_in(F32))
    return sums_in(I32)


def _centred(node: Node, position: int, axis: int, dtype: DType) -> Tensor:
    """An operand of an integer product less its zero point, which may vary along `axis`."""
    x, zero_point = node.tensor(position), node.optional(position + 2)
    name = node.proto.input[position]
    if x.dtype not in (I8, U8) or (zero_point and zero_point.dtype != x.dtype):
        checks.fail("'{}' and its zero point must both be int8 or both uint8", name)
    is_vector = zero_point is not None and zero_point.rank == 1 and zero_point.numel != 1
    is_simple = zero_point is None or zero_point.rank <= 1
    if dtype == F32 and is_simple and (x.data is not None or not is_vector):
        count = checks.pin(zero_point.numel, "the number of zero points") if zero_point else 1
        ones = tensors.constant(np.ones(count, F32), name=f"{name}_scale")
        return Grid(ones, zero_point, axis).dequantize(x, name)
    if zero_point is None:
        return arith.cast(x, dtype)
    if is_vector:
        trailing = x.rank - 1 - checks.axis(axis, x.rank)
        zero_point = layout.view(zero_point, [*zero_point.shape, *[1] * trailing])
    offsets = layout.broadcast_to(arith.cast(zero_point, dtype), x.shape)
    return arith.subtract(arith.cast(x, dtype), offsets)


@operator("MatMulInteger")
def _matmul(node: Node) -> Tensor:
    return _product(node, (-2, -1), linear.matmul)


@operator("ConvInteger")
def _conv(node: Node) -> Tensor:
    def convolve(x: Tensor, weights: Tensor) -> Tensor:
        window = networks.window_of(node, x, windows.kernel_size(weights))
        return windows.conv(x, weights, None, window, node.attribute("group"))

    return _product(node, (1, 0), convolve)


def _restore(node: Node, position: int, direction: int, levels: Tensor) -> Tensor:
    """Dequantizes W or R for one direction, once its gates are in the dialect's order."""
    name, first = node.proto.input[position], _LSTM_INPUTS + 2 * (position - 1)
    parameters = []
    for given in (node.tensor(first), node.tensor(first + 1)):
        shape = [node.tensor(position).shape[0], levels.shape[0]][: max(given.rank, 1)]
        checks.require_shape(given.shape, shape, f"the scale or zero point of '{name}'")
        own = slicing.select(given, 0, direction)
        parameters.append(recurrence.in_gate_order(own, "LSTM") if own.rank else own)
    weights = Grid(parameters[0], parameters[1], 0).dequantize(levels, name)
    weights.rounding = quantized.ONNX_ROUNDING
    return weights


def _run_direction(
    node: Node,
    direction: int,
    cell: recurrent.Cell,
    x: Tensor,
    state: Sequence[Tensor | None],
    weights: recurrent.Weights,
    *,
    lengths: Tensor | None,
    reverse: bool,
) -> tuple[Tensor, list[Tensor]]:
    weights = weights._replace(
        input=_restore(node, 1, direction, weights.input),
        recurrent=_restore(node, 2, direction, weights.recurrent),
    )
    if not (reverse and lengths):
        return recurrent.layer(cell, x, state, weights, lengths=lengths, reverse=reverse)
    # Rows that take a step together share a range, and here they all start together.
    x = positions.reverse_sequences(x, lengths, 0)
    output, final = recurrent.layer(cell, x, state, weights, lengths=lengths)
    return positions.reverse_sequences(output, lengths, 0), final


@operator("DynamicQuantizeLSTM")
def _lstm(node: Node) -> list[Tensor]:
    if node.tensor().dtype != F32:
        raise context.unsupported("the input of a quantized LSTM must be float32")
    inputs = [node.optional(position) for position in range(_LSTM_INPUTS)]
    for position, name in ((1, "W"), (2, "R")):
        checks.require_rank(node.tensor(position).shape, 3, name)
        inputs[position] = layout.swap_axes(node.tensor(position), 1, 2)
    plain = Node(node.proto, node.schema, inputs, node.frame)
    plain.kind = "LSTM"
    results = recurrence.convert_layer(plain, lambda k: functools.partial(_run_direction, node, k))
    plain.require_all_read()
    node.ignore(*node.given)
    return results
