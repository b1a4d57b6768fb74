"""Finds an operator's handler, and hands it its arguments.

A handler takes the schema's arguments in order, less those that cannot change a result. Its
annotations say which of them must be known when compiling.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from rnnexport._builder import checks, context, symbols, tensors
from rnnexport._builder.dtypes import DType
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.aten.promotion import DTYPE_CODES

Ints: TypeAlias = Sequence[int]
Sizes: TypeAlias = Sequence[Size]
_Handler = TypeVar("_Handler", bound=Callable[..., Any])

_ABOUT_STORAGE = "copy device implicit layout memory_format non_blocking pin_memory"
_ABOUT_KERNELS = "allow_tf32 benchmark cudnn_enable cudnn_enabled deterministic path"
_ABOUT_GRADIENTS = "requires_grad scale_grad_by_freq sparse sparse_grad"
WITHOUT_EFFECT = frozenset(f"{_ABOUT_STORAGE} {_ABOUT_KERNELS} {_ABOUT_GRADIENTS}".split())
_handlers: dict[str, tuple[Callable[..., Any], list[inspect.Parameter]]] = {}


def operator(overloads: str) -> Callable[[_Handler], _Handler]:
    """Registers a handler for each of the words in `overloads`, as `name` or `name.overload`."""

    def register(handler: _Handler) -> _Handler:
        parameters = list(inspect.signature(handler).parameters.values())
        for overload in overloads.split():
            _handlers[overload] = handler, [p for p in parameters if p.kind != p.KEYWORD_ONLY]
        return handler

    return register


def _key(name: str, overload: str) -> str:
    return name if overload in ("", "default") else f"{name}.{overload}"


def names() -> list[str]:
    """Every supported operator, as `name` or `name.overload`."""
    return sorted(_handlers)


def supports(name: str, overload: str = "") -> bool:
    return _key(name, overload) in _handlers


def accepts(name: str, overload: str, argument_names: Sequence[str]) -> bool:
    """Whether the operator is supported, and its handler takes all of these arguments."""
    if not supports(name, overload):
        return False
    _, parameters = _handlers[_key(name, overload)]
    count = sum(each not in WITHOUT_EFFECT for each in argument_names)
    return sum(p.default is p.empty for p in parameters) <= count <= len(parameters)


def call(name: str, overload: str, arguments: Mapping[str, Any]) -> Any:
    """Applies an operator to all of its schema's arguments, given by name and in order."""
    key = _key(name, overload)
    if not accepts(name, overload, list(arguments)):
        raise context.unsupported(f"the operator aten.{key} is not supported")
    handler, parameters = _handlers[key]
    given = [entry for entry in arguments.items() if entry[0] not in WITHOUT_EFFECT]
    values = []
    for (label, value), parameter in zip(given, parameters, strict=False):
        convert = _CONVERTERS.get(str(parameter.annotation).removesuffix(" | None"))
        what = f"argument '{label}' of aten.{key}"
        values.append(convert(value, what) if convert and value is not None else value)
    return handler(*values)


def _size(value: Any, _: str) -> Size:
    if isinstance(value, Tensor):
        return tensors.elements(value)[0]
    return value if isinstance(value, Sym) else int(value)


def _sizes(value: Any, what: str) -> list[Size]:
    return [_size(each, what) for each in (value if isinstance(value, list | tuple) else [value])]


def _float(value: Any, what: str) -> float:
    number = tensors.item(value) if isinstance(value, Tensor) else value
    if isinstance(number, Tensor):
        raise context.unsupported(f"{what} must be known when compiling")
    return float(checks.pin(number, what) if isinstance(number, Sym) else number)


def _dtype(value: Any, what: str) -> DType:
    if isinstance(value, np.dtype):
        return symbols.check_dtype(value)
    code = checks.pin(_size(value, what), what)
    if code not in DTYPE_CODES:
        raise context.unsupported(f"{what} is an element type that is not supported")
    return DTYPE_CODES[code]


_CONVERTERS: dict[str, Callable[[Any, str], object]] = {
    "Tensor": lambda value, _: tensors.as_tensor(value),
    "Size": _size,
    "Sizes": _sizes,
    "int": lambda value, what: checks.pin(_size(value, what), what),
    "Ints": lambda value, what: [checks.pin(size, what) for size in _sizes(value, what)],
    "bool": lambda value, what: checks.decide(tensors.truth(value), what),
    "float": _float,
    "DType": _dtype,
}
