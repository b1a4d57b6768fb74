"""Modes for comparing with a quantized model, whose last steps PyTorch leaves to the processor."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rnnexport._importers.torch.private import dispatch, operators, quantized, script

_ROUNDS_FLOATS = ("quantize_per_", "fake_quant", "_fake_quant", "_fused_moving_", "fused_moving_")
_AVERAGES = ("mean", "avg_pool", "adaptive_avg_pool", "_adaptive_avg_pool", "upsample_bilinear")
_OUTPUT_SCALES = ("output_scale", "Y_scale_i", "scale")
_PRODUCT = re.compile(r"quantized::(linear|conv\dd|conv_transpose\dd)(?:_(relu|leaky_relu|tanh))?")
# Of the largest value, and of the scale. Both move a value by well under a hundredth of a level.
_SHIFT, _STRETCH = 2.0**-17, 2.0**-14


def moved(direction: int) -> contextlib.AbstractContextManager[Any]:
    """A mode in which each rounding leans up, for 1, or down, for -1.

    Nudging inputs and weights cannot show that, as the first rounding swallows the nudge.
    """

    def shifted(x: Tensor) -> Tensor:
        largest = x.nan_to_num(0, 0, 0).abs().max() if x.numel() else 0
        return x + direction * _SHIFT * largest

    def call(overload: Any, /, *args: Any, **kwargs: Any) -> Any:
        operator = operators.describe(overload)
        if operator is None or not args:
            return overload(*args, **kwargs)
        x, rest = args[0], args[1:]
        if operator.name.startswith(_ROUNDS_FLOATS) and isinstance(x, Tensor):
            return overload(shifted(x), *rest, **kwargs)
        if operator.name.startswith(_AVERAGES) and x.is_quantized:
            exact = shifted(overload(x.dequantize(), *rest, **kwargs))
            return torch.quantize_per_tensor(exact, x.q_scale(), x.q_zero_point(), x.dtype)
        given = operator.bind(args, kwargs)
        name = next((each for each in _OUTPUT_SCALES if given.get(each)), None)
        if operator.namespace != "quantized" or name is None or given.get("inplace"):
            return overload(*args, **kwargs)
        result = operator.call(given | {name: given[name] * (1 - direction * _STRETCH)})
        grid = given[name], result.q_zero_point()
        return torch._make_per_tensor_quantized_tensor(result.int_repr(), *grid)

    return dispatch.intercepting(call)


def exact_sums(source: Any) -> contextlib.AbstractContextManager[Any]:
    """A mode in which products do not saturate, as PyTorch's do without VNNI."""
    products: dict[int, tuple[Any, Callable[[Tensor], Tensor]]] = {}

    def call(overload: Any, /, *args: Any, **kwargs: Any) -> Any:
        operator = operators.describe(overload)
        found = _PRODUCT.fullmatch(operator.table_name) if operator else None
        if not found or isinstance(args[2], list) or not _may_saturate(args[0]):
            return overload(*args, **kwargs)
        x, held, scale, zero_point, *slope = args
        if hash(held) not in products:
            rank = None if found[1] == "linear" else x.dim() - 2
            products[hash(held)] = held, _product(held, rank)
        result = products[hash(held)][1](x.dequantize().double())
        result = getattr(torch.nn.functional, found[2])(result, *slope) if found[2] else result
        return torch.quantize_per_tensor(result.float(), scale, zero_point, x.dtype)

    return dispatch.intercepting(call) if _has_packed_weights(source) else contextlib.nullcontext()


def _may_saturate(x: Tensor) -> bool:
    """Or is empty, for which oneDNN's result has the wrong shape."""
    is_high = x.numel() == 0 or bool((x.int_repr() > 127).any())
    return is_high and torch.backends.quantized.engine != "qnnpack"


def _product(held: Any, rank: int | None) -> Callable[[Tensor], Tensor]:
    """A linear layer, or a convolution of that rank, in float64."""
    if rank is None:
        packed, options = quantized.unpack_linear(held), dict[str, Any]()
    else:
        packed, options = quantized.unpack_convolution(held, rank)
    weights = packed.weights.dequantize().double()
    bias = None if packed.bias is None else packed.bias.double()
    multiply: Any = torch.nn.functional.linear if rank is None else torch.convolution
    return lambda x: multiply(x, weights, bias, **options)


def _has_packed_weights(source: Any) -> bool:
    def holds(module: torch.nn.Module) -> bool:
        if not isinstance(module, torch.jit.ScriptModule):
            return any(map(script.is_script_object, vars(module).values()))
        methods = map(module._c._get_method, module._c._method_names())
        return any("quantized::" in str(method.graph) for method in methods)

    return isinstance(source, torch.nn.Module) and any(map(holds, source.modules()))
