"""Compiles a module with TorchScript."""

from __future__ import annotations

import warnings

import torch
from torch.jit import _recursive


def script(model: torch.nn.Module, method: str) -> torch.jit.ScriptModule:
    """Like `torch.jit.script`, but for any one method, marked for export or not."""
    with warnings.catch_warnings(action="ignore"):
        if method == "forward":
            return torch.jit.script(model)  # type: ignore[no-any-return]
        return _recursive.create_script_module(  # type: ignore[no-any-return]
            model, lambda module: [_recursive.make_stub_from_method(module, method)], False
        )
