"""Types the attributes that start as None or empty, of which TorchScript cannot tell the type."""

from __future__ import annotations

import typing

import torch
from torch import nn

from rnnexport._importers.export.parameter_types import spell
from rnnexport._importers.torch_private.tracing import attribute_tables

_NAMES = {**vars(typing), "Tensor": torch.Tensor}


def declare(model: nn.Module, used: nn.Module) -> None:
    """Changes `model`, going by what a copy of it holds after a call."""
    later = dict(used.named_modules())
    for path, module in model.named_modules():
        if isinstance(module, torch.jit.ScriptModule) or path not in later:
            continue
        buffers, plain = attribute_tables(module)
        for name, value in (buffers | plain).items():
            is_blank = value is None or (type(value) in (list, dict) and not value)
            spelled = spell(getattr(later[path], name, None)) if is_blank else None
            if spelled and spelled != "None" and name not in type(module).__annotations__:
                hint = eval(f"Optional[{spelled}]" if value is None else spelled, dict(_NAMES))
                delattr(module, name)
                setattr(module, name, torch.jit.Attribute(value, hint))
