"""The insides of `nn.Module`, and the private functions that an interpreter must step over."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, MethodDescriptorType, MethodType, WrapperDescriptorType
from typing import Any

import torch
from torch import nn
from torch._functorch import vmap
from torch.autograd.function import FunctionCtx, _SingleLevelFunction
from torch.fx.experimental import symbolic_shapes
from torch.nn.modules import module as module_file
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

from rnnexport._importers.torch.private.tracing import replaced

IMMUTABLE = ("torch.utils._pytree.", "torch._ops.", "torch._C.")
"""The modules whose objects no model changes."""

_TABLES = ("_parameters", "_buffers", "_modules")
_OPERATOR_MODULES = ("_VariableFunctions", "_nn", "_special", "_linalg", "_fft")
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")

CALL = nn.Module._wrapped_call_impl
CALL_WITH_HOOKS = nn.Module._call_impl
REFRESH_WEIGHTS = nn.RNNBase._update_flat_weights
ASKS_FOR_OVERRIDES = (
    torch._C._has_torch_function,
    torch._C._has_torch_function_unary,
    torch._C._has_torch_function_variadic,
)
CHECKS = (torch._check, torch._check_value, torch._check_index, torch._check_type, torch._assert)
"""Each takes a condition and perhaps a message."""
CHECK_IS_SIZE = torch._check_is_size
GUARDS = (
    symbolic_shapes.guard_or_false,
    symbolic_shapes.guard_or_true,
    symbolic_shapes.guard_size_oblivious,
)
ON_TREES = (
    _pytree.tree_flatten,
    _pytree.tree_unflatten,
    _pytree.tree_leaves,
    _pytree.TreeSpec.unflatten,
)
"""These only move leaves about."""
VMAP = vmap.vmap_impl
MODES = (torch.overrides.TorchFunctionMode, TorchDispatchMode)
VARIABLE = torch.autograd.Variable


def registries(module: nn.Module) -> list[dict[str, Any]]:
    """The tables in which it keeps parameters, buffers and submodules."""
    return [table for name in _TABLES if isinstance(table := vars(module).get(name), dict)]


def own_tensors(module: nn.Module) -> Iterator[tuple[str, torch.Tensor, str]]:
    """Each with its name and its kind."""
    for name, parameter in module.named_parameters(recurse=False, remove_duplicate=False):
        yield name, parameter, "parameter"
    for name, buffer in module.named_buffers(recurse=False, remove_duplicate=False):
        is_saved = name not in module._non_persistent_buffers_set
        yield name, buffer, "buffer" if is_saved else "non_persistent_buffer"


def table_for(module: nn.Module, name: str) -> dict[str, Any] | None:
    """Where a plain value of that name is stored, unless PyTorch has more to do than store it."""
    own = vars(module)
    if "_modules" not in own or name in module._parameters or name in module._modules:
        return None
    return module._buffers if name in module._buffers else own


def is_registered_when_set(value: object) -> bool:
    is_marked = isinstance(value, torch.Tensor) and vars(value).keys() & {"_is_param", "_is_buffer"}
    return bool(is_marked) or issubclass(type(value), nn.Module | nn.Parameter)


def as_parameter(tensor: torch.Tensor) -> torch.Tensor:
    """Marks a tensor of another class as a parameter, as `nn.Parameter` does."""
    vars(tensor)["_is_param"] = True
    return tensor


def has_hooks(module: nn.Module) -> bool:
    everywhere = module_file._global_forward_hooks or module_file._global_forward_pre_hooks
    return bool(everywhere) or any(vars(module).get(name) for name in _HOOKS)


def intercepting_calls(call: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    return replaced(nn.Module, "_call_impl", call)


def without_mode(kind: type) -> contextlib.AbstractContextManager[Any]:
    if isinstance(torch.overrides._get_current_function_mode(), kind):
        return torch.overrides._pop_mode_temporarily()
    return contextlib.nullcontext()


def changes_nothing(mode: object) -> bool:
    """Whether a function or dispatch mode is one that has no bearing on values."""
    return type(mode).__name__ in ("DeviceContext", "TransformGetItemToIndex")


def refresh_weights(layer: nn.RNNBase, get: Callable[[str], Any]) -> None:
    """As PyTorch does where a weight has changed, but without reading what the last call left."""
    vars(layer)["_flat_weights"] = [get(name) for name in layer._flat_weights_names]


def is_operator(function: Any) -> bool:
    """Whether it is one of the functions or methods of tensors that PyTorch defines in C++."""
    kind = type(function)
    if kind in (MethodDescriptorType, WrapperDescriptorType):
        return function.__objclass__ is torch._C.TensorBase
    if kind is not BuiltinFunctionType:
        return False
    owners = (getattr(torch._C, name) for name in _OPERATOR_MODULES)
    return any(getattr(owner, function.__name__, None) is function for owner in owners)


def tensor_method(name: str) -> Any:
    return getattr(torch._C.TensorBase, name, None)


class Context(FunctionCtx):
    """What the `forward` of an `autograd.Function` may save things in. No backward pass comes."""

    def __init__(self, count: int) -> None:
        self.needs_input_grad = (False,) * count


def applied_function(function: Any) -> type | None:
    """The class whose `autograd.Function.apply` this is. Versions differ in its language."""
    owner = function.__self__ if type(function) in (MethodType, BuiltinFunctionType) else None
    if not (isinstance(owner, type) and issubclass(owner, torch.autograd.Function)):
        return None
    inherited = getattr(function, "__module__", None) in (None, torch.autograd.Function.__module__)
    return owner if inherited and function.__name__ == "apply" else None


def takes_context(function: Any) -> bool:
    return function.setup_context is _SingleLevelFunction.setup_context
