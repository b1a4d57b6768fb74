"""QuantizeLinear and DequantizeLinear: for a whole tensor, along an axis, or in blocks."""

from __future__ import annotations

import onnx

from rnnexport._builder import arith, checks, context, dtypes, layout, quantized, sizes, slicing
from rnnexport._builder.dtypes import F32, I8, I16, I32, U8, U16
from rnnexport._builder.quantized import Grid
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx import nibbles
from rnnexport._importers.onnx.files import code_of, dtype_of
from rnnexport._importers.onnx.nibbles import Nibbles
from rnnexport._importers.onnx.node import Node, contributed, operator

_NIBBLE_LIMITS = {I8: (-8, 7), U8: (0, 15)}


def spread(parameter: Tensor, x: Tensor, axis: int, block: int) -> Tensor:
    """Scales or zero points in float32, shaped to broadcast over `x`."""
    parameter = arith.cast(parameter, F32)
    if not block and parameter.numel == 1:
        return layout.view(parameter, [])
    axis = checks.axis(axis, x.rank)
    size = x.shape[axis]
    if not block:
        checks.require_shape(parameter.shape, [size], "the scales or zero points")
        return layout.view(parameter, [size, *[1] * (x.rank - 1 - axis)])
    checks.require(block > 0, "block_size must be positive")
    shape = [*x.shape[:axis], sizes.ceildiv(size, block), *x.shape[axis + 1 :]]
    checks.require_shape(parameter.shape, shape, "the scales or zero points")
    repeated = layout.repeat_each(parameter, sizes.minimum(block, size), axis)
    return slicing.narrow(repeated, axis, 0, size)


def dequantize_by_arithmetic(
    levels: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int, block: int
) -> Tensor:
    """For the grids that the dialect has no op for."""
    x = arith.cast(levels, F32)
    if zero_point is not None:
        x = arith.subtract(x, spread(zero_point, x, axis, block))
    return arith.multiply(x, spread(scale, x, axis, block))


@operator("QuantizeLinear")
@contributed("QuantizeLinear", like="QuantizeLinear")
def _quantize(node: Node) -> Tensor:
    # This concerns only the 8-bit floats, which are refused.
    node.ignore("saturate")
    node.choice("precision", {0: None, onnx.TensorProto.FLOAT: None}, 0)
    x, scale, zero_point, name = node.tensor(), node.tensor(1), node.levels(2), node.name(0)
    axis, block = node.attribute("axis", 1), node.attribute("block_size", 0)
    if (weights := x.data) is not None:
        quantized.check_finite(name, weights)
    code = node.attribute("output_dtype") or code_of(zero_point.dtype if zero_point else U8)
    is_nibbles = code in nibbles.STORAGE or isinstance(zero_point, Nibbles)
    dtype = nibbles.STORAGE[code] if code in nibbles.STORAGE else dtype_of(code)
    if not (block or is_nibbles or dtype in (I16, U16)):
        return Grid(scale, zero_point, axis).quantize(x, dtype, name)
    if dtype not in (I8, U8, I16, U16):
        raise context.unsupported(f"quantizing '{name}' in blocks as {dtype} is not supported")
    if zero_point and zero_point.dtype != dtype:
        checks.fail("the zero point of '{}' must be of type {}", name, dtype.name)
    quantized.check_parameters(name, None if block else scale.data, None, dtype)
    steps = arith.round_even(arith.divide(arith.cast(x, F32), spread(scale, x, axis, block)))
    if zero_point is not None:
        steps = arith.add(steps, spread(zero_point, x, axis, block))
    low, high = _NIBBLE_LIMITS[dtype] if is_nibbles else dtypes.limits(dtype)
    steps = arith.clamp(
        arith.where(arith.is_nan(steps), float(low), steps), float(low), float(high)
    )
    levels = arith.cast(arith.whole_to_int32(steps), dtype)
    return Nibbles.of(levels) if is_nibbles else levels


@operator("DequantizeLinear")
@contributed("DequantizeLinear", like="DequantizeLinear")
def _dequantize(node: Node) -> Tensor:
    levels, scale, zero_point = node.levels(0) or node.tensor(), node.tensor(1), node.levels(2)
    axis, block, name = node.attribute("axis", 1), node.attribute("block_size", 0), node.name(0)
    dtype = dtype_of(node.attribute("output_dtype") or code_of(scale.dtype))
    if not block and levels.dtype not in (I16, U16):
        return arith.cast(Grid(scale, zero_point, axis).dequantize(levels, name), dtype)
    if levels.dtype not in (I8, U8, I16, U16, I32):
        checks.fail("'{}' must hold integers, not {}", name, levels.dtype.name)
    if zero_point and zero_point.dtype != levels.dtype:
        checks.fail("the zero point of '{}' must be of type {}", name, levels.dtype.name)
    # A quantizer of blocks gives a scale the sign of the block's largest weight.
    quantized.check_parameters(name, None if block else scale.data, None, levels.dtype)
    return arith.cast(dequantize_by_arithmetic(levels, scale, zero_point, axis, block), dtype)
