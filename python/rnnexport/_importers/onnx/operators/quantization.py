"""Integer products, and what ONNX Runtime's dynamic quantizer writes."""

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
from rnnexport._importers.onnx.files import code_of
from rnnexport._importers.onnx.node import Node, contributed, operator
from rnnexport._importers.onnx.operators import networks, positions, recurrence

_LSTM_INPUTS = 8
# Sums that float32 holds exactly, and those that it may round, as a later cast would.
_LARGEST_EXACT, _LARGEST_BIASED = 2**24, 2**30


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
        return multiply(*(centred(node, k, k + 2, axis, dtype) for k, axis in enumerate(axes)))

    users = list(node.frame.users(node.proto.output[0]))
    if all(_casts_to_float(node, user) for user in users):
        return sums_in(F32)
    limit = _LARGEST_BIASED if all(_ends_as_float(node, user) for user in users) else _LARGEST_EXACT
    if _largest_sum(node, axes[1]) <= limit:
        return arith.whole_to_int32(sums_in(F32))
    return sums_in(I32)


def centred(node: Node, position: int, zero_position: int, axis: int, dtype: DType = F32) -> Tensor:
    """An operand of an integer product less its zero point, which may vary along `axis`."""
    x, zero_point, name = node.tensor(position), node.optional(zero_position), node.name(position)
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


def _with_bias(x: Tensor, bias: Tensor | None) -> Tensor:
    return arith.add(x, layout.broadcast_to(arith.cast(bias, x.dtype), x.shape)) if bias else x


def scale_of(node: Node, position: int) -> Tensor:
    """In float32, and with no axes if there is only one."""
    scale = arith.cast(node.tensor(position), F32)
    return layout.view(scale, []) if scale.numel == 1 else scale


def scale_of_rows(node: Node, position: int) -> Tensor:
    scale = scale_of(node, position)
    return layout.unsqueeze(scale, 1) if scale.rank == 1 else scale


def scaled(sums: Tensor, scale: Tensor) -> Tensor:
    return arith.multiply(sums, layout.broadcast_to(scale, sums.shape) if scale.rank else scale)


@contributed("MatMulIntegerToFloat")
def _matmul_to_float(node: Node) -> Tensor:
    sums = linear.matmul(centred(node, 0, 4, -2), centred(node, 1, 5, -1))
    product = scaled(sums, arith.multiply(scale_of_rows(node, 2), scale_of(node, 3)))
    return arith.cast(_with_bias(product, node.optional(6)), node.tensor(2).dtype)


@contributed("DynamicQuantizeMatMul")
def _dynamic_matmul(node: Node) -> Tensor:
    levels, scale, zero_point = _quantize_dynamically(node)
    rows = centred(node.with_inputs(levels, zero_point), 0, 1, -2)
    sums = linear.matmul(rows, centred(node, 1, 3, -1))
    return _with_bias(scaled(sums, arith.multiply(scale, scale_of(node, 2))), node.optional(4))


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


@contributed("DynamicQuantizeLSTM", like="LSTM")
def _lstm(node: Node) -> list[Tensor]:
    if node.tensor().dtype != F32:
        raise context.unsupported("the input of a quantized LSTM must be float32")
    inputs = [node.optional(position) for position in range(_LSTM_INPUTS)]
    for position, name in ((1, "W"), (2, "R")):
        checks.require_rank(node.tensor(position).shape, 3, name)
        inputs[position] = layout.swap_axes(node.tensor(position), 1, 2)
    plain = node.with_inputs(*inputs, kind="LSTM")
    return recurrence.convert_layer(plain, lambda k: functools.partial(_run_direction, node, k))
