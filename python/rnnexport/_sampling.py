"""Reads the marks and the counters of a model that was compiled with `--profile`."""

from __future__ import annotations

import ctypes
import json
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rnnexport._errors import Error, InputError, SourceLocation
from rnnexport._runtime import CompiledModel, _native

# As in lib/Codegen/CPU/Profile/Symbols.h.
_PREFIX = "rnnexport_model_profile"


@dataclass(frozen=True)
class Site:
    """One op of the compiled model."""

    operation: str
    layer: str | None
    location: SourceLocation | None
    arithmetic: str | None
    samples: int
    multiply_adds: float
    """For each call."""


def take_samples(
    model: CompiledModel, call: Callable[[], object], seconds: float
) -> tuple[list[Site], float]:
    """Repeats the call for about that long. Also gives the mean time of one."""
    call = _repeatable(model, call)
    library = ctypes.CDLL(model._library.loader_path())

    def address(part: str) -> int:
        return ctypes.addressof(ctypes.c_char.in_dll(library, f"{_PREFIX}_{part}"))

    described = json.loads(ctypes.string_at(address("sites")))
    counts = np.ctypeslib.as_array(
        (ctypes.c_int64 * len(described)).from_address(address("counts"))
    )
    counts[:] = 0
    tallies = np.zeros_like(counts)

    def repeat() -> tuple[int, float]:
        made, elapsed, start = 0, 0.0, time.perf_counter()
        while elapsed < seconds:
            call()
            made, elapsed = made + 1, time.perf_counter() - start
        return made, elapsed

    try:
        made, elapsed = _native.sample(address("current"), tallies, repeat)
    except OSError as error:
        raise Error(f"cannot start a timer to take samples: {error.strerror}") from error
    sites = [
        Site(
            fields["operation"].replace("_", " "),
            fields.get("layer"),
            SourceLocation(fields["file"], fields["line"]) if "file" in fields else None,
            fields.get("arithmetic"),
            int(samples),
            int(count) / made,
        )
        for fields, samples, count in zip(described, tallies, counts, strict=True)
    ]
    return sites, elapsed / made


def _repeatable(model: CompiledModel, call: Callable[[], object]) -> Callable[[], object]:
    """Warms the model up. State that grows, or that fills up, is reset as it must be."""

    def from_the_start() -> None:
        model.reset()
        call()

    def going_on() -> None:
        try:
            call()
        except InputError:
            from_the_start()

    def state_sizes() -> list[int]:
        return [array.size for array in model.state_dict().values()]

    call()
    if not model.signature.state:
        return call
    before = state_sizes()
    going_on()
    return going_on if state_sizes() == before else from_the_start
