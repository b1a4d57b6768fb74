"""Calls that make or take quantized tensors, or that round to a grid.

PyTorch computes one ahead of time only as a last resort, since weights then become floats.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from rnnexport._builder import context, tensors
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch import quantization, values
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.quantized import Quantized
from rnnexport._importers.torch.abstract.values import new_list
from rnnexport._importers.torch.capture import (
    aten_calls,
    flow,
    folding,
    numbers,
    run,
    tensor_methods,
)
from rnnexport._importers.torch.capture.proxies import Either, Stretch, TracedQuantized
from rnnexport._importers.torch.private import overloads, script
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.private.hollow import Hollow
from rnnexport._importers.torch.quantization import conversions

_NAMESPACES = ("quantized", "quantized_decomposed")
_FUNCTIONS = ("quantize_per_", "dequantize", "_make_per_", "fake_quantize_", "_fake_quantize_")
_FUNCTIONS_THAT_OBSERVE = ("fused_moving_avg_obs_", "_fused_moving_avg_obs_")
_FORMATS = [
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
]
_ABOUT_SHAPE = ("size", "dim", "ndimension", "numel", "nelement", "is_contiguous", "stride")
_ON_LEVELS = (
    *_ABOUT_SHAPE,
    "__getitem__",
    "squeeze",
    "cpu",
    "detach_",
    "requires_grad_",
    "element_size",
)
"""Those of `tensor_methods.METHODS` that mean the same for the levels."""


def is_quantized(value: Any) -> bool:
    """False for a constant of a kind that only PyTorch can work on, such as one of 4 bits."""
    if issubclass(type(value), Hollow):
        return type(value) is TracedQuantized
    if not (issubclass(type(value), torch.Tensor) and value.is_quantized):
        return False
    return isinstance(run.current().world.abstract(value), Quantized)


def _may_be_quantized(value: Any) -> bool:
    if type(value) in (Either, Stretch):
        return quantization.holds_quantized(run.current().world.abstract(value))
    return is_quantized(value)


def _concerns(target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    namespace, name = overloads.qualified_name(target)
    if namespace in _NAMESPACES or name.startswith(_FUNCTIONS + _FUNCTIONS_THAT_OBSERVE):
        return True
    return any(map(_may_be_quantized, folding.leaves([args, kwargs])))


def check_module(module: torch.nn.Module) -> None:
    if type(module).__name__ == "HistogramObserver":
        raise run.Definitive(
            "a HistogramObserver is still observing; convert the model, or switch its observers "
            "off with model.apply(disable_observer)"
        )


def _abstract(value: Any, is_tensor: bool) -> Any:
    if isinstance(value, list):
        return new_list(*(_abstract(each, is_tensor) for each in value))
    if isinstance(value, torch.dtype):
        return private.TYPE_CODES.get(value) or values.element_type(value)
    if isinstance(value, torch.memory_format):
        return _FORMATS.index(value)
    if script.is_script_object(value):
        return quantization.Opaque(value, context.builder().layer)
    world = run.current().world
    if isinstance(value, torch.Tensor) and not is_quantized(value):
        return world.ref(value) if is_tensor else tensors.item(heap.read(world.ref(value)))
    if isinstance(value, torch.Tensor | Stretch):
        return world.abstract(value)
    return numbers.plain(value) if isinstance(value, numbers.Symbolic) else value


def apply(
    target: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    native: Callable[..., Any],
    *,
    is_method: bool = False,
) -> Any:
    """As `aten_calls.apply`, to which it leaves all other calls."""
    if _concerns(target, args, kwargs):
        args = list(map(aten_calls.settled, args))
        kwargs = {key: aten_calls.settled(x) for key, x in kwargs.items()}
        try:
            return _emit(target, args, kwargs, is_method)
        except UnsupportedError:
            is_traced = any(type(x) is TracedQuantized for x in folding.leaves([args, kwargs]))
            if is_traced or not folding.is_known([args, kwargs]):
                raise
    return aten_calls.apply(target, args, kwargs, native, is_method=is_method)


def _emit(target: Any, args: Sequence[Any], kwargs: Mapping[str, Any], is_method: bool) -> Any:
    match = next(overloads.matches(target, args, kwargs, is_method=is_method), None)
    if match is None:
        name = overloads.qualified_name(target)[1]
        raise run.Definitive(f"the function {name} is not supported with these arguments")
    given = [_abstract(x, overloads.takes_tensor(match, k)) for k, x in match.arguments.items()]
    result = quantization.apply(match.schema, given)
    run.current().work += 1
    return aten_calls.real_result(result, match)


def through_levels(function: Callable[..., Any], tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """For a function that only measures a tensor or moves its elements."""
    world = run.current().world
    q: Quantized = world.abstract(tensor)
    result = function(world.real(q.levels), *args, **kwargs)

    def on_grid() -> Any:
        if not isinstance(found := flow.definite(result), torch.Tensor):
            return found
        if q.grid.axis is not None and world.ref(found).first.shape != q.levels.first.shape:
            raise run.Definitive("a tensor with scales per channel cannot be cut; dequantize first")
        return world.real(conversions.on_grid(world.ref(found), q))

    return flow.deciding(on_grid)


def call_method(name: str, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    """One of `tensor_methods.METHODS`."""
    if name in ("is_floating_point", "is_complex"):
        return False
    if name == "to" and all(
        each is _dtype(tensor) or isinstance(each, str | torch.device | bool | None)
        for each in (*args, *kwargs.values())
    ):
        return tensor
    if name not in _ON_LEVELS:
        raise run.Definitive(f"{name} is not supported for a quantized tensor; dequantize it first")
    return through_levels(tensor_methods.METHODS[name], tensor, *args, **kwargs)


def _dtype(tensor: Any) -> torch.dtype:
    return private.QUANTIZED_TYPES[run.current().world.abstract(tensor).first.dtype]


def get_property(tensor: Any, name: str) -> Any:
    if name in ("is_quantized", "dtype"):
        return name == "is_quantized" or _dtype(tensor)
    return through_levels(tensor_methods.get_property, tensor, name)
