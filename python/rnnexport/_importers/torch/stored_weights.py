"""Takes the integers out of PyTorch's quantized tensors."""

from __future__ import annotations

import dataclasses

import numpy as np
import torch

from rnnexport._builder import context, quantized
from rnnexport._builder.quantized import StoredWeights
from rnnexport._importers.torch.private.quantized import Packed


def stored(name: str, weights: torch.Tensor) -> StoredWeights:
    """`weights` is a quantized tensor, or else holds float16 values."""
    if not weights.is_quantized:
        halves = weights.detach().half().numpy()
        quantized.check_finite(name, halves)
        return StoredWeights(name, halves)
    if weights.dtype not in (torch.qint8, torch.quint8, torch.qint32):
        raise context.unsupported(f"quantizing '{name}' as {weights.dtype} is not supported")
    levels, scheme = weights.int_repr().numpy(), weights.qscheme()
    if scheme == torch.per_tensor_affine:
        return StoredWeights(
            name, levels, np.array(weights.q_scale(), np.float32), np.array(weights.q_zero_point())
        )
    if scheme != torch.per_channel_affine:
        raise context.unsupported(f"the scheme of '{name}', {scheme}, is not supported")
    scales = weights.q_per_channel_scales().float().numpy()
    zero_points = weights.q_per_channel_zero_points().numpy()
    return StoredWeights(name, levels, scales, zero_points, weights.q_per_channel_axis())


def dynamic(name: str, packed: Packed) -> StoredWeights:
    """Weights from `quantize_dynamic`. In int8, a product with them rounds its other operand."""
    # QNNPACK, the default engine on Arm, ignores the request for a reduced range.
    reduce_range = packed.reduce_range and torch.backends.quantized.engine != "qnnpack"
    rounding = quantized.torch_rounding(reduce_range=reduce_range)
    weights = stored(name, packed.weights)
    return (
        dataclasses.replace(weights, rounding=rounding) if packed.weights.is_quantized else weights
    )
