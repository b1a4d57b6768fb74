"""ONNX Runtime's operators on weights of 2, 4 or 8 bits that have a scale for each block."""

from __future__ import annotations

import numpy as np

from rnnexport._builder import (
    arith,
    checks,
    dtypes,
    indexing,
    layout,
    linear,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.dtypes import F32, I64, U8
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.nibbles import Nibbles
from rnnexport._importers.onnx.node import Node, contributed
from rnnexport._importers.onnx.operators.grids import dequantize_by_arithmetic

_BITS = {bits: bits for bits in (2, 4, 8)}
_FLOAT4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
# The quantiles of a normal distribution that QLoRA defines.
_NORMAL_FLOAT4 = [
    *(-1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
]
_CODE_BOOKS = {0: np.concatenate([_FLOAT4, -_FLOAT4]), 1: np.array(_NORMAL_FLOAT4)}


def _unpacked(x: Tensor, bits: int, count: Size, *, high_first: bool = False) -> Tensor:
    """The first `count` integers that the bytes along the last axis hold."""
    if x.dtype != U8 or x.rank == 0:
        checks.fail("packed integers must be a tensor of uint8, not {}", repr(x))
    shifts = range(0, 8, bits)[:: -1 if high_first else 1]
    fields = (
        [arith.remainder(arith.shift_right(x, k), 2**bits) for k in shifts] if bits < 8 else [x]
    )
    return slicing.narrow(layout.flatten(layout.stack(fields, -1), -2), -1, 0, count)


def _dimensions(node: Node) -> tuple[int, int, int]:
    columns, depth, block = (node.attribute(name) for name in ("N", "K", "block_size"))
    checks.require(min(columns, depth, block) > 0, "N, K and block_size must be positive")
    return columns, depth, block


def _product(node: Node, weights: Tensor, bias: Tensor | None, *, transposed: bool) -> Tensor:
    x = node.tensor()
    return linear.affine(x, arith.cast(weights, x.dtype), bias, transposed=transposed)


@contributed("MatMulNBits", K=int, N=int, block_size=int, bits=4, accuracy_level=0)
def _matmul(node: Node) -> Tensor:
    # This only allows a runtime to round the other operand.
    node.ignore("accuracy_level")
    (columns, depth, block), bits = _dimensions(node), node.choice("bits", _BITS)
    blocks = -(-depth // block)
    levels = _unpacked(
        layout.reshape(node.tensor(1), [columns, blocks * block * bits // 8]), bits, depth
    )
    scales, zeros = layout.reshape(node.tensor(2), [columns, blocks]), node.optional(3)
    if zeros is None:
        zeros = arith.full(scales.shape, 2 ** (bits - 1), F32)
    elif dtypes.is_float(zeros.dtype):
        zeros = layout.reshape(zeros, scales.shape)
    else:
        zeros = _unpacked(layout.reshape(zeros, [columns, -(-blocks * bits // 8)]), bits, blocks)
    if (groups := node.optional(4)) is not None:
        own = [slicing.narrow(layout.flatten(groups), 0, 0, depth)]
        scales, zeros = (indexing.gather(each, own, 1, wrap=False) for each in (scales, zeros))
        block = 1
    weights = dequantize_by_arithmetic(levels, scales, zeros, 1, block)
    return _product(node, weights, node.optional(5), transposed=True)


@contributed("MatMulBnb4", K=int, N=int, block_size=int, quant_type=int, transB=1, training_mode=0)
def _matmul_by_code_book(node: Node) -> Tensor:
    node.ignore("training_mode")
    columns, depth, block = _dimensions(node)
    codes = _unpacked(layout.flatten(node.tensor(1)), 4, columns * depth, high_first=True)
    book = tensors.constant(node.choice("quant_type", _CODE_BOOKS), F32)
    values = indexing.gather_in_range(book, [arith.cast(codes, I64)], 0)
    weights = dequantize_by_arithmetic(values, layout.flatten(node.tensor(2)), None, 0, block)
    weights = layout.view(weights, [columns, depth])
    return _product(node, weights, None, transposed=bool(node.attribute("transB")))


@contributed("GatherBlockQuantized", gather_axis=0, quantize_axis=1, block_size=128, bits=4)
def _gather(node: Node) -> Tensor:
    table, indices, scales = node.levels(0) or node.tensor(), node.tensor(1), node.tensor(2)
    axis, along = (
        checks.axis(node.attribute(f"{k}_axis"), table.rank) for k in ("gather", "quantize")
    )
    zeros, bits, block = node.levels(3), node.choice("bits", _BITS), node.attribute("block_size")
    checks.require(block > 0, "block_size must be positive")
    checks.require_rank(scales.shape, table.rank, "the scales")
    is_packed = not isinstance(table, Nibbles)
    # Only the rows that are picked are expanded, where a block lies within a row.
    picks_first = axis != along and not (is_packed and axis == table.rank - 1)
    if picks_first:
        table, scales = (indexing.gather(each, [indices], axis) for each in (table, scales))
        zeros = zeros and indexing.gather(zeros, [indices], axis)
        along += indices.rank - 1 if along > axis else 0
    if is_packed:
        table = _unpacked(table, bits, sizes.resolve(table.shape[-1] * (8 // bits)))
        middle = arith.full(scales.shape, 2 ** (bits - 1), F32)
        zeros = _unpacked(zeros, bits, scales.shape[-1]) if zeros else middle
    rows = arith.cast(dequantize_by_arithmetic(table, scales, zeros, along, block), scales.dtype)
    return rows if picks_first else indexing.gather(rows, [indices], axis)
