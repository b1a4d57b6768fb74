"""`explain`: everything that stands between a model and native code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rnnexport import _api
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings, Obstacle, PinnedAxis


@dataclass(frozen=True)
class Report:
    """What `explain` found. Print it to read it."""

    unsupported: list[Obstacle]
    """Every obstacle, with its `location` and `reason`. Empty only if the model compiles."""
    pinned: list[PinnedAxis]
    """Each `axis` of an `input` that the model fixes to one `size`, with the `reason`."""
    limits: list[str]
    """Each line at which the compiled model takes fewer sizes than its source. `compile` warns."""

    def __str__(self) -> str:
        count = len(self.unsupported)
        verdict = f"The model has {count} obstacle{'s' * (count > 1)}:"
        lines = [verdict if count else "The model compiles.", *map(str, self.unsupported)]
        if self.pinned:
            lines += ["Pinned axes:", *map(str, self.pinned)]
        if self.limits:
            lines += ["Limits on sizes:", *self.limits]
        return "\n".join(lines)


def explain(
    source: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    method: str = "forward",
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    verify: bool = True,
) -> Report:
    """Try `compile` with the same arguments, and report on it.

    An unreadable file or malformed arguments still raise.
    """
    findings = Findings()
    request = _api.make_request(args, kwargs, dynamic_shapes, method)
    options = _api.Options(target, threads, quantize, verify)
    with findings.collecting(UnsupportedError, CompileError):
        if (program := _api.find_program(source, request, findings)) is not None:
            _api.compile_program(program, source, request, options)
    return Report(findings.obstacles, findings.pinned, findings.limits)
