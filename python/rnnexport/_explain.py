"""`explain`: everything that stands between a model and native code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from rnnexport import _api
from rnnexport._errors import CompileError, SourceLocation, UnsupportedError
from rnnexport._feedback import guesses
from rnnexport._importers.findings import Findings, Obstacle, PinnedAxis
from rnnexport._importers.request import Example
from rnnexport._interface import Interface
from rnnexport._runtime.entries import Entry
from rnnexport._streaming import Delay
from rnnexport._tools import Diagnostic


@dataclass(frozen=True)
class Remark:
    """A choice that the compiler made for speed, or declined."""

    location: SourceLocation | None
    choice: str
    """One of "pack", "fuse", "hoist", "on-chip" and "threads"."""
    taken: bool
    message: str
    """What happens, and if the choice was declined, why. The wording may change."""
    count: int
    """For how many ops at this place it holds."""

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        times = f" ({self.count} times)" if self.count > 1 else ""
        return f"{place}{self.choice}{'' if self.taken else ' declined'}: {self.message}{times}"


def _by_place(diagnostics: Sequence[Diagnostic]) -> list[Remark]:
    counts = Counter(
        (each.location, each.code or "", bool(each.taken), each.message) for each in diagnostics
    )
    remarks = [Remark(*fields, count) for fields, count in counts.items()]
    return sorted(remarks, key=lambda each: astuple(each.location or SourceLocation("")))


@dataclass(frozen=True)
class Report:
    """What `explain` found. Print it to read it."""

    unsupported: list[Obstacle]
    """Every obstacle, with its `location` and `reason`. Empty if `compile` refuses nothing."""
    pinned: list[PinnedAxis]
    """Each `axis` of an `input` that the model fixes to one `size`, with the `reason`."""
    limits: list[str]
    """Each line at which the compiled model takes fewer sizes than its source. `compile` warns."""
    remarks: list[Remark] = field(default_factory=list)
    """What the compiler chose, in the order of the source. Empty unless it was asked for."""
    likely_state: dict[str, str] = field(default_factory=dict)
    """The inputs that an output seems to be fed back to, in the form that `state` takes."""
    lookahead: int | None = None
    """For a model that streams, the most input steps that an output waits for."""
    delays: list[Delay] = field(default_factory=list)
    """The layers that add to it, each with its `location` and `steps`."""

    def __str__(self) -> str:
        count = len(self.unsupported)
        verdict = f"The model has {count} obstacle{'s' * (count > 1)}:"
        lines = [verdict if count else "The model compiles.", *map(str, self.unsupported)]
        if self.lookahead is not None:
            steps = f"{self.lookahead} step{'s' * (self.lookahead != 1)}"
            ending = ", to which these layers add:" if self.delays else "."
            lines += [f"It streams with {steps} of lookahead{ending}", *map(str, self.delays)]
        if self.pinned:
            lines += ["Pinned axes:", *map(str, self.pinned)]
        if self.limits:
            lines += ["Limits on sizes:", *self.limits]
        if self.likely_state:
            lines += [
                "These outputs seem to be fed back. To keep them as state:",
                f"state={self.likely_state}",
                guesses.as_flags(self.likely_state),
            ]
        if self.remarks:
            lines += ["Choices for speed:", *map(str, self.remarks)]
        return "\n".join(lines)


def explain(
    source: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    method: str = "forward",
    methods: Mapping[str, Sequence[Any] | Example] | None = None,
    state: Mapping[str, Any] | None = None,
    stream: Any = None,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    verify: bool = True,
    remarks: bool = False,
) -> Report:
    """Report what `compile` would refuse with the same arguments.

    It generates no code, except the library that `verify` compares with a PyTorch source.
    With `remarks`, the report also says what was packed, fused, hoisted, kept on chip or given
    to threads, and why the rest was not. An unreadable file or malformed arguments still raise.
    """
    findings = Findings()
    interface = Interface.read(args, kwargs, dynamic_shapes, method, methods, state, stream)
    choices: list[Diagnostic] = []
    options = _api.Options(target, threads, quantize, verify, choices if remarks else None)
    entries: dict[str, Entry] = {}
    delays: list[Delay] = []
    with findings.collecting(UnsupportedError, CompileError):
        if (imported := _api.try_to_import(source, interface, findings)) is not None:
            _api.check_program(imported, options)
            entries, delays = imported.program._entries(), list(imported.delays)
    streams = [x.signature.stream for x in entries.values() if x.signature.stream]
    return Report(
        findings.obstacles,
        findings.pinned,
        findings.limits,
        _by_place(choices),
        guesses.likely_pairs(entries),
        max((each.lookahead for each in streams), default=None),
        delays,
    )
