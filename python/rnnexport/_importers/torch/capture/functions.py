"""Makes a module of a function or a bound method."""

from __future__ import annotations

import dis
import functools
import inspect
from collections.abc import Callable
from types import CellType, FunctionType, MethodType
from typing import Any

from torch import nn

from rnnexport._errors import InputError
from rnnexport._importers.torch.capture import source as sources
from rnnexport._importers.torch.private import tracing


def as_module(source: Any, method: str) -> tuple[nn.Module, str, Callable[..., Any]]:
    """A module, the name of the method to call, and a function with the signature of that call."""
    if isinstance(source, nn.Module):
        model = tracing.uncompiled(source)
        function: Any = model
        for word in method.split("."):
            function = getattr(function, word, None)
        if not callable(function):
            raise InputError(f"{type(model).__name__} has no method '{method}'")
        return model, method, function.forward if isinstance(function, nn.Module) else function
    if method != "forward":
        raise InputError(f"a function has no method '{method}'")
    owner = getattr(source, "__self__", None)
    is_own = isinstance(owner, nn.Module) and getattr(owner, source.__name__, None) == source
    if is_own and source.__name__ != "forward":
        return as_module(owner, source.__name__)
    return _Holder(source), method, source


def entry_point(model: Any, method: str, get: Callable[[Any, str], Any] = getattr) -> Any:
    """What a dotted name leads to. Plain `forward` calls the model, so that its hooks run."""
    return model if method == "forward" else functools.reduce(get, method.split("."), model)


class _Holder(nn.Module):
    """The modules that a function names are its layers, and so may keep state."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._names: list[str] = []
        self._source = source
        if isinstance(source, FunctionType):
            for name, layer in _layers(source).items():
                if not hasattr(self, name):
                    self.add_module(name, layer)
                    self._names.append(name)
        elif isinstance(source, MethodType):
            self._source, self.self = source.__func__, source.__self__
        elif isinstance(source, functools.partial):
            self._source = (
                _Holder(source.func)
                if isinstance(source.func, FunctionType | MethodType)
                else source.func
            )
            self.args, self.keywords = source.args, source.keywords

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        if hasattr(self, "keywords"):
            return self._source(*self.args, *args, **(self.keywords | kwargs))
        if hasattr(self, "self"):
            return self._source(self.self, *args, **kwargs)
        layers = {name: getattr(self, name) for name in self._names}
        return _rebound(self._source, layers)(*args, **kwargs)


def _layers(function: FunctionType) -> dict[str, nn.Module]:
    codes = list(sources.nested_code(function.__code__))
    steps = [step for code in codes for step in dis.get_instructions(code)]
    named = {}
    # A copy of the globals would hide a write to one.
    if not any(
        step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") or step.argval == "globals"
        for step in steps
    ):
        used = (step.argval for step in steps if step.opname == "LOAD_GLOBAL")
        named = {name: function.__globals__.get(name) for name in used}
    named |= inspect.getclosurevars(function).nonlocals
    return {name: value for name, value in named.items() if isinstance(value, nn.Module)}


def _rebound(function: FunctionType, layers: dict[str, nn.Module]) -> FunctionType:
    """The function, with other values for some of the names that it uses."""
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    closure = tuple(CellType(layers[name]) if name in layers else cell for name, cell in cells)
    replaced = {name: layer for name, layer in layers.items() if name not in code.co_freevars}
    namespace = function.__globals__ | replaced if replaced else function.__globals__
    made = FunctionType(code, namespace, None, function.__defaults__, closure)
    made.__kwdefaults__ = function.__kwdefaults__
    return made
