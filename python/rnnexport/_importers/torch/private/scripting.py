"""Gets TorchScript from a file."""

from __future__ import annotations

from pathlib import Path

import torch
from torch.jit import _serialization

from rnnexport._importers.torch.private.quantized import register_decomposed_operators


def load(path: Path) -> torch.jit.ScriptModule:
    """`torch.jit.load`, which is private from PyTorch 2.16 on."""
    register_decomposed_operators()
    module: torch.jit.ScriptModule = _serialization.load(path, "cpu")
    return module
