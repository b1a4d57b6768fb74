"""The layers whose weights PyTorch holds packed, in objects that only its kernels read."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import torch

from rnnexport._builder import arith, context, indexing, layout, linear, nn, program, tensors
from rnnexport._builder.dtypes import F32
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import aten, stored_weights
from rnnexport._importers.torch.abstract.quantized import Affine, Quantized
from rnnexport._importers.torch.abstract.values import Layout, Ref, new_tensor
from rnnexport._importers.torch.aten import levels
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.quantization import arithmetic, conversions
from rnnexport._importers.torch.quantization.table import Call, operator
from rnnexport._importers.torch.values import array

_PLUMBING = ("_packed_params", "_packed_weight")


class Opaque(NamedTuple):
    """One of those objects, and where the model holds it."""

    source: Any
    path: str

    def name(self, part: str) -> str:
        return ".".join([*(x for x in self.path.split(".") if x and x not in _PLUMBING), part])


def _opaque(call: Call, position: int) -> Opaque:
    if not isinstance(held := call[position], Opaque):
        raise context.unsupported("quantized weights must be held by the model")
    return held


def _integer_weights(held: Opaque, weights: torch.Tensor) -> tuple[Tensor, np.ndarray[Any, Any]]:
    """The levels less their zero points, with which a product's sums are exact, and the scales."""
    stored = stored_weights.stored(held.name("weight"), weights)
    assert stored.scale is not None
    return dataclasses.replace(stored, scale=np.ones_like(stored.scale)).declare(), stored.scale


def _requantized(
    call: Call, sums: Tensor, scales: np.ndarray[Any, Any], bias: torch.Tensor | None, axis: int
) -> Tensor:
    """The steps are those of PyTorch's kernels, so that ties fall the same way."""
    q, grid, held = call.quantized(0), call.grid(2), _opaque(call, 1)
    conversions.check(grid, storage := q.first.dtype)
    units = np.float32(q.grid.scale) * scales

    def per_channel(data: np.ndarray[Any, Any], part: str) -> Tensor:
        return levels.along(tensors.constant(data, F32, held.name(part)), sums, axis)

    if bias is not None:
        shifts = array(bias, held.name("bias"))
        shifts = shifts / units if units.ndim else shifts * (1 / units)
        is_whole = torch.backends.quantized.engine == "qnnpack"
        sums = arith.add(sums, per_channel(np.rint(shifts) if is_whole else shifts, "bias"))
    if call.schema.name.endswith(("leaky_relu", "tanh")):
        y = arith.multiply(sums, per_channel(units, "scale"))
        y = nn.leaky_relu(y, call.known(4)) if len(call.given) > 4 else arith.tanh(y)
        return conversions.quantize(y, grid, storage)
    factors = per_channel(units / np.float32(grid.scale), "scale")
    level = levels.round_then_shift(sums, factors, grid.zero_point)
    return conversions.stored(level, grid, storage, relu=call.schema.name.endswith("relu"))


@operator("quantized::linear quantized::linear_relu")
@operator("quantized::linear_leaky_relu quantized::linear_tanh")
def _linear(call: Call) -> Quantized:
    q, held = arithmetic.bytes_of(call, 0), _opaque(call, 1)
    packed = private.unpack_linear(held.source)
    weights, scales = _integer_weights(held, packed.weights)
    sums = linear.affine(arithmetic.centred(q), weights, None)
    return conversions.made(_requantized(call, sums, scales, packed.bias, -1), call.grid(2))


@operator("quantized::conv1d quantized::conv2d.new quantized::conv3d.new")
@operator("quantized::conv1d_relu quantized::conv2d_relu.new quantized::conv3d_relu.new")
@operator("quantized::conv_transpose1d quantized::conv_transpose2d quantized::conv_transpose3d")
def _convolve(call: Call) -> Quantized:
    q, held = arithmetic.bytes_of(call, 0), _opaque(call, 1)
    packed, options = private.unpack_convolution(held.source, q.first.rank - 2)
    weights, scales = _integer_weights(held, packed.weights)
    operands = {"input": arithmetic.centred(q), "weight": weights, "bias": None}
    sums = aten.call("convolution", "", operands | options)
    result = _requantized(call, sums, scales, packed.bias, 1)
    return conversions.made(result, call.grid(2), Layout.UNKNOWN)


@operator("quantized::linear_unpack.")
def _unpack(call: Call) -> tuple[Quantized, Ref | None]:
    held = _opaque(call, 0)
    weights, bias, _ = private.unpack_linear(held.source)
    stored = stored_weights.stored(held.name("weight"), weights)
    q = conversions.made(program.parameter(stored.name, stored.levels), Affine.of(weights))
    name = held.name("bias")
    return q, None if bias is None else new_tensor(program.parameter(name, array(bias, name)))


def dynamic_product(held: Opaque, packed: private.Packed, suffix: str = "") -> list[Tensor | None]:
    """The weights and the bias of a product that `quantize_dynamic` has made."""
    weights = stored_weights.dynamic(held.name(f"weight{suffix}"), packed).declare()
    name = held.name(f"bias{suffix}")
    return [
        weights,
        None if packed.bias is None else program.parameter(name, array(packed.bias, name)),
    ]


@operator("quantized::linear_dynamic quantized::linear_dynamic_fp16")
@operator("quantized::linear_relu_dynamic quantized::linear_relu_dynamic_fp16")
def _dynamic_linear(call: Call) -> Ref:
    held, reduce_range = _opaque(call, 1), len(call.given) > 2 and bool(call.known(2))
    weights, bias = dynamic_product(
        held, private.unpack_linear(held.source, reduce_range=reduce_range)
    )
    assert weights is not None
    result = linear.affine(call.plain(0), weights, bias)
    return new_tensor(nn.relu(result) if "relu" in call.schema.name else result)


@operator("quantized::embedding_byte")
def _embedding(call: Call) -> Ref:
    held, words = _opaque(call, 0), call.plain(1)
    if call.known(2):
        raise context.unsupported("a pruned quantized embedding is not supported")
    table, scales, shifts = (
        indexing.gather(program.parameter(held.name(part), data), [words], wrap=False)
        for part, data in zip(
            ("weight", "weight_scale", "weight_shift"),
            private.unpack_embedding(held.source),
            strict=True,
        )
    )
    scaled = arith.multiply(arith.cast(table, F32), layout.unsqueeze(scales, -1))
    return new_tensor(arith.add(scaled, layout.unsqueeze(shifts, -1)))
