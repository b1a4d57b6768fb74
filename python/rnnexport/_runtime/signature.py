"""What a compiled model takes, returns and remembers."""

from __future__ import annotations

import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_OF_STREAMS = "rnnexport.stream."


@dataclass(frozen=True)
class TimeAxis:
    """The axis of an input or an output along which a stream's chunks follow one another."""

    axis: int
    steps: int | None
    """How many the tensor has for each frame, or None if data decide that."""
    spare: int
    """A chunk of n frames gives at most `n * steps + spare` of an output, and a flush `spare`."""


@dataclass(frozen=True)
class StreamSpec:
    """How a model takes a recording in chunks. Steps are those of the streamed axis."""

    axis: str
    lookahead: int
    """The most steps that an output waits for."""
    frame: int
    """After how many steps the pattern of all rates repeats."""
    settled: int
    """From this step on, a chunk of one frame that starts on a frame takes the fastest path."""

    def __str__(self) -> str:
        steps = f"{self.lookahead} step{'s' * (self.lookahead != 1)}"
        return f"along {self.axis} with {steps} of lookahead, in frames of {self.frame}"


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's name, element type and shape. A dynamic size is its label, or None."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]
    mutated: bool = False
    """Whether the model writes to this input."""
    time: TimeAxis | None = None
    """Set if the tensor comes in chunks."""

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{self.name}: {self.dtype}[{sizes}]" + " (mutated)" * self.mutated


@dataclass(frozen=True)
class Footprint:
    """What a model takes of a microcontroller's flash and RAM."""

    code_bytes: int
    constant_bytes: int
    """The weights and all other constants."""
    stream_bytes: int
    variable_bytes: int
    """RAM that all streams share."""
    needs_working_memory: bool
    """Whether a stream needs more than `stream_bytes`, as the sizes of its calls decide."""
    stack_bytes: int | None
    """A bound for any call, without the C library's functions and a stop check."""

    @property
    def flash_bytes(self) -> int:
        return self.code_bytes + self.constant_bytes

    def __str__(self) -> str:
        ram = [f"{self.stream_bytes:,} bytes for a stream"]
        ram += ["plus working memory that depends on the calls' sizes"] * self.needs_working_memory
        ram += [f"{self.variable_bytes:,} of variables"] * (self.variable_bytes != 0)
        ram += [] if self.stack_bytes is None else [f"and at most {self.stack_bytes:,} of stack"]
        return (
            f"flash: {self.flash_bytes:,} bytes ({self.code_bytes:,} of code, "
            f"{self.constant_bytes:,} of weights and constants)\nRAM: {', '.join(ram)}"
        )


@dataclass(frozen=True)
class Signature:
    """A model's tensors, flattened and in the order of its C interface."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    state: tuple[TensorSpec, ...]
    target: str
    memory_bytes: int | None = field(default=None, compare=False)
    """All the memory that a stream takes on one thread, or None if its calls decide that."""
    stream: StreamSpec | None = None
    """Set if calls take a recording in chunks."""
    footprint: Footprint | None = field(default=None, compare=False)
    """Set if the target is a microcontroller."""

    def __str__(self) -> str:
        inputs, outputs, state = (
            ", ".join(map(str, specs)) for specs in (self.inputs, self.outputs, own_state(self))
        )
        text = f"({inputs}) -> ({outputs})" + (f" with state ({state})" if state else "")
        return f"{text}, streamed {self.stream}" if self.stream else text


def own_state(signature: Signature) -> list[TensorSpec]:
    """That of the source, without what streaming has added."""
    return [spec for spec in signature.state if not spec.name.startswith(_OF_STREAMS)]


def offset_in(label: object, axis: str) -> int | None:
    """The 2 of a label such as `4*T + 2`. None if that is not the size of a streamed input."""
    found = re.fullmatch(rf"(?:\d+\*)?{re.escape(axis)}( [-+] \d+)?", str(label))
    return int((found[1] or "0").replace(" ", "")) if found else None


def read_signature(data: Mapping[str, Any]) -> Signature:
    """From the JSON that a library carries."""
    inputs, outputs, state = (
        tuple(map(_read_spec, data[group])) for group in ("inputs", "outputs", "state")
    )
    memory = data.get("memory")
    total = None if memory is None else memory["bytes"] + memory["bytes_per_thread"]
    fields = data.get("stream")
    stream = fields and StreamSpec(*(fields[x] for x in ("axis", "lookahead", "frame", "settled")))
    footprint = Footprint(**sizes) if (sizes := data.get("footprint")) else None
    return Signature(inputs, outputs, state, data["target"], total, stream, footprint)


def bfloat16() -> np.dtype[Any]:
    """NumPy lacks this type, and few models need the package that adds it."""
    dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    return dtype


def _read_spec(data: Mapping[str, Any]) -> TensorSpec:
    dtype = bfloat16() if data["dtype"] == "bfloat16" else np.dtype(data["dtype"])
    if time := data.get("time"):
        time = TimeAxis(time["axis"], None if time["steps"] < 0 else time["steps"], time["spare"])
    return TensorSpec(data["name"], dtype, tuple(data["shape"]), data.get("mutated", False), time)
