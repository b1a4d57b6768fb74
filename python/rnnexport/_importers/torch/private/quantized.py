"""Reaches into PyTorch's quantized tensors, packed weights and quantized modules."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.ao.nn.quantized.reference.modules import utils as reference_utils

from rnnexport._builder.dtypes import F32, I8, I32, U8, Array
from rnnexport._importers.torch.private import operators, tracing

QUANTIZED_TYPES = {I8: torch.qint8, U8: torch.quint8, I32: torch.qint32}
TYPE_CODES = {torch.qint8: 12, torch.quint8: 13, torch.qint32: 14, torch.quint4x2: 16}


class Packed(NamedTuple):
    """The content of an opaque object. Weights that are not quantized hold float16 values."""

    weights: Tensor
    bias: Tensor | None
    reduce_range: bool = True


def unpack_linear(packed: Any, *, reduce_range: bool = True) -> Packed:
    weights, bias = packed.__getstate__()[0]
    return Packed(weights, bias, reduce_range)


def unpack_convolution(packed: Any, rank: int) -> tuple[Packed, dict[str, Any]]:
    """With the options of ATen's `convolution`. One of rank 1 is held as an image of one row."""
    weights, bias = packed.unpack()
    if rank == 1:
        weights = _reshaped(weights, weights.int_repr().squeeze(2))
    options = {name: getattr(packed, name)()[-rank:] for name in ("stride", "padding", "dilation")}
    options["transposed"] = packed.transpose()
    options["output_padding"] = packed.output_padding()[-rank:]
    return Packed(weights, bias), options | {"groups": packed.groups()}


def _reshaped(old: Tensor, levels: Tensor) -> Tensor:
    if old.qscheme() == torch.per_tensor_affine:
        return torch._make_per_tensor_quantized_tensor(levels, old.q_scale(), old.q_zero_point())
    grid = old.q_per_channel_scales(), old.q_per_channel_zero_points(), old.q_per_channel_axis()
    return torch._make_per_channel_quantized_tensor(levels, *grid)


def unpack_embedding(packed: Any) -> tuple[Array, Array, Array]:
    """The levels, and for each row what they are multiplied by and what is then added."""
    weights = torch.ops.quantized.embedding_bag_unpack(packed)
    scales = weights.q_per_channel_scales().numpy().astype(F32)
    zero_points = weights.q_per_channel_zero_points().numpy().astype(F32)
    return weights.int_repr().numpy(), scales, -zero_points * scales


def apply_to_levels(
    name: str, overload: str, levels: Array, grid: tuple[float, int], options: Mapping[str, Any]
) -> tuple[Array, float, int]:
    """The levels, the scale and the zero point that an operator on one quantized tensor gives."""
    namespace, _, own = name.partition("::")
    packet = getattr(getattr(torch.ops, namespace), own)
    operator = operators.describe(getattr(packet, overload or "default"))
    assert operator is not None
    with tracing.quietly():
        x = torch._make_per_tensor_quantized_tensor(torch.from_numpy(np.array(levels)), *grid)
        arguments = {key: options.get(key, x) for key in operator.parameters}
        if overload == "Tensor":
            arguments["b"] = torch.tensor(arguments["b"], dtype=torch.float64)
        result = operator.call(arguments)
    return result.int_repr().numpy(), result.q_scale(), result.q_zero_point()


def register_decomposed_operators() -> None:
    """A file that uses `quantized_decomposed` loads only once this module has defined it."""
    with contextlib.suppress(ImportError), tracing.quietly():
        importlib.import_module("torch.ao.quantization.fx._decomposed")


def unpack_layer(packed: Any) -> list[Packed]:
    """The input and recurrent weights of one direction. Empty for PyTorch's legacy format."""
    _, _, _, flags, products = packed.__getstate__()[0]
    return [unpack_linear(each, reduce_range=bool(flags and flags[0])) for each in products]


def unpack_module(module: Any) -> list[Packed]:
    """The weights of a dynamically quantized module, in the order of its float counterpart's."""
    if hasattr(module, "_all_weight_values"):
        return [each for held in module._all_weight_values for each in unpack_layer(held.param)]
    if hasattr(module, "_packed_weight_ih"):
        return [unpack_linear(module._packed_weight_ih), unpack_linear(module._packed_weight_hh)]
    reduce_range = (module.version or 0) >= 4
    return [unpack_linear(module._packed_params._packed_params, reduce_range=reduce_range)]


def quantize_reference(module: Any, name: str) -> Tensor:
    """A weight of a reference module, rounded by PyTorch itself."""
    suffixes = ("", "_qscheme", "_dtype", "_scale", "_zero_point", "_axis_int")
    arguments = [getattr(module, name + suffix) for suffix in suffixes]
    with torch.no_grad():
        if isinstance(module, reference_utils.ReferenceQuantizedModule):
            return module.get_quantized_weight()  # type: ignore[no-any-return]
        return reference_utils._quantize_weight(*arguments)


def become(module: nn.Module, other: nn.Module) -> None:
    """Turns one module into another in place, keeping its hooks and its mode."""
    kept = {key: value for key, value in vars(module).items() if "hook" in key or key == "training"}
    module.__dict__ = vars(other) | kept
    module.__class__ = type(other)
