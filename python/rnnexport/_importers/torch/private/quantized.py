"""Reads the weights of PyTorch's quantized modules, and swaps such modules for float ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.ao.nn.quantized.reference.modules import utils as reference_utils


class Packed(NamedTuple):
    """The content of an opaque object. Weights that are not quantized hold float16 values."""

    weights: Tensor
    bias: Tensor | None
    reduce_range: bool = True


def unpack_linear(packed: Any, *, reduce_range: bool = True) -> Packed:
    weights, bias = packed.__getstate__()[0]
    return Packed(weights, bias, reduce_range)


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
