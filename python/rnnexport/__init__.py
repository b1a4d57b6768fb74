"""Compiles recurrent models ahead of time to native code.

Importing this package, or loading a compiled model, imports neither torch nor the compiler.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from rnnexport._errors import (
    CompileError,
    DeviceError,
    Error,
    InputError,
    LoadError,
    UnsupportedError,
)
from rnnexport._runtime import CompiledModel, DeviceArray, cuda_stream, load

if TYPE_CHECKING:
    from rnnexport._api import compile, import_model
    from rnnexport._explain import Report, explain
    from rnnexport._importers.request import Example
    from rnnexport._importers.torch.loop_for import loop_for
    from rnnexport._profile import Profile, profile
    from rnnexport._program import Program

__version__ = "0.1.0"

__all__ = [
    "CompileError",
    "CompiledModel",
    "DeviceArray",
    "DeviceError",
    "Error",
    "Example",
    "InputError",
    "LoadError",
    "Profile",
    "Program",
    "Report",
    "UnsupportedError",
    "compile",
    "cuda_stream",
    "explain",
    "import_model",
    "load",
    "loop_for",
    "profile",
]

_DEFERRED = {
    "compile": "_api",
    "import_model": "_api",
    "Example": "_importers.request",
    "Report": "_explain",
    "explain": "_explain",
    "loop_for": "_importers.torch.loop_for",
    "Profile": "_profile",
    "profile": "_profile",
    "Program": "_program",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFERRED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_DEFERRED[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
