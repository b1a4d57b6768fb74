"""What a compiled model takes, returns and remembers."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's name, element type and shape. A dynamic size is its label, or None."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]
    mutated: bool = False
    """Whether the model writes to this input."""

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{self.name}: {self.dtype}[{sizes}]" + " (mutated)" * self.mutated


@dataclass(frozen=True)
class Signature:
    """A model's tensors, flattened and in the order of its C interface."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    state: tuple[TensorSpec, ...]
    target: str
    memory_bytes: int | None = field(default=None, compare=False)
    """All the memory that a stream takes on one thread, or None if its calls decide that."""

    def __str__(self) -> str:
        inputs, outputs, state = (
            ", ".join(map(str, specs)) for specs in (self.inputs, self.outputs, self.state)
        )
        return f"({inputs}) -> ({outputs})" + (f" with state ({state})" if state else "")


def read_signature(data: Mapping[str, Any]) -> Signature:
    """From the JSON that a library carries."""
    inputs, outputs, state = (
        tuple(map(_read_spec, data[group])) for group in ("inputs", "outputs", "state")
    )
    memory = data.get("memory")
    total = None if memory is None else memory["bytes"] + memory["bytes_per_thread"]
    return Signature(inputs, outputs, state, data["target"], total)


def bfloat16() -> np.dtype[Any]:
    """NumPy lacks this type, and few models need the package that adds it."""
    dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    return dtype


def _read_spec(data: Mapping[str, Any]) -> TensorSpec:
    dtype = bfloat16() if data["dtype"] == "bfloat16" else np.dtype(data["dtype"])
    return TensorSpec(data["name"], dtype, tuple(data["shape"]), data.get("mutated", False))
