"""Finds an operator's handler, and hands it its arguments.

A handler takes the schema's arguments in order, less those that cannot change a result. Its
annotations say which of them must be known when compiling.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from rnnexport._builder import checks, context, dtypes, symbols, tensors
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
_Table: TypeAlias = dict[str, tuple[Callable[..., Any], list[inspect.Parameter]]]
_handlers: _Table = {}
_complex_handlers: _Table = {}
_suit_complex: set[str] = set()


def _registering(overloads: str, *tables: _Table) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        parameters = list(inspect.signature(handler).parameters.values())
        entry = handler, [p for p in parameters if p.kind != p.KEYWORD_ONLY]
        for table in tables:
            table.update(dict.fromkeys(overloads.split(), entry))
        return handler

    return register


def operator(overloads: str, *, takes_complex: bool = False) -> Callable[[_Handler], _Handler]:
    """Registers a handler for each of the words in `overloads`, as `name` or `name.overload`.

    It is kept from complex numbers unless it `takes_complex`, or `allow_complex` names it.
    """
    return _registering(overloads, _handlers, *[_complex_handlers] * takes_complex)


def complex_operator(overloads: str) -> Callable[[_Handler], _Handler]:
    """Registers the handler for calls that involve complex numbers."""
    return _registering(overloads, _complex_handlers)


def allow_complex(operators: str = "", module: ModuleType | None = None) -> None:
    """For every overload of these, and all of that module: its handler suits complex numbers."""
    own = (key for key, (handler, _) in _handlers.items() if inspect.getmodule(handler) is module)
    _suit_complex.update(operators.split(), (key.partition(".")[0] for key in own))


def _is_complex(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_complex, value))
    dtype = value.dtype if isinstance(value, Tensor) else value
    return isinstance(value, complex) or (isinstance(dtype, np.dtype) and dtypes.is_complex(dtype))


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
    code = arguments.get("dtype")
    dtype = DTYPE_CODES.get(code) if isinstance(code, int) else code
    if _is_complex([dtype, *arguments.values()]):
        if key not in _complex_handlers and name not in _suit_complex:
            raise context.unsupported(f"aten.{key} is not supported for complex numbers")
        handler, parameters = _complex_handlers.get(key, _handlers[key])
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
    if isinstance(number, complex):
        raise context.unsupported(f"{what} must be a real number")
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
