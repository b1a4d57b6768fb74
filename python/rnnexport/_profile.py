"""`profile`: where a compiled model's time goes."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from rnnexport import _api, _compiler
from rnnexport._errors import InputError, SourceLocation, UnsupportedError
from rnnexport._importers.request import Example
from rnnexport._interface import Interface
from rnnexport._peak import peak_flops
from rnnexport._sampling import Site, take_samples
from rnnexport._verify import chunks, feeding
from rnnexport._verify.engines import Call, Compiled
from rnnexport._verify.search import find_example

# With fewer, the time of a row is not known to within 5%.
_FEWEST_SAMPLES = 400
# A part of a row with less of the time is not printed.
_LEAST_PRINTED = 0.005


@dataclass(frozen=True)
class ProfileRow:
    """A layer or a source line, or one kind of operation in it."""

    name: str
    location: SourceLocation | None
    seconds: float
    """For each call."""
    share_of_time: float
    operations: float
    """Two for each multiply-add that its products do in a call."""
    share_of_peak: float | None
    """None without products of floats, or with too little time to measure."""
    parts: list[ProfileRow] = field(default_factory=list)
    """The same for each kind of operation in a layer."""


@dataclass(frozen=True)
class Profile:
    """What `profile` measured. Print it to read it."""

    rows: list[ProfileRow]
    """One for each layer or source line, the slowest first."""
    seconds: float
    """The mean time of a call."""
    peak: float
    """The most float32 operations a second that the threads could do on this machine."""
    threads: int
    """How many the calls could use."""
    inputs: str
    """The types and shapes of the inputs that were timed."""

    def __str__(self) -> str:
        lines = [
            f"Inputs: {self.inputs or 'none'}",
            f"A call takes {self.seconds * 1e6:,.1f} us on {self.threads} "
            f"thread{'s' * (self.threads > 1)}. The peak is {self.peak / 1e9:.1f} GFLOP/s.",
            f"{'time':>6} {'us':>12} {'MFLOP':>11} {'of peak':>7}  layer or line",
        ]
        for row in self.rows:
            if len(row.parts) == 1:
                lines.append(_line(row, f"{row.name}: {row.parts[0].name}"))
                continue
            lines.append(_line(row, row.name))
            shown = (part for part in row.parts if part.share_of_time >= _LEAST_PRINTED)
            lines += [_line(part, f"  {part.name}") for part in shown]
        return "\n".join(lines)


def _line(row: ProfileRow, name: str) -> str:
    operations = f"{row.operations / 1e6:,.3f}" if row.operations else "-"
    peak = "-" if row.share_of_peak is None else f"{row.share_of_peak:.0%}"
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return f"{row.share_of_time:6.1%} {row.seconds * 1e6:12,.2f} {operations:>11} {peak:>7}  {name}"


def profile(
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
    threads: int | None = 1,
    quantize: str | None = None,
    verify: bool = False,
    seconds: float = 2.0,
    chunk: int | None = None,
) -> Profile:
    """Compile a model for a CPU, and measure where its time goes on the example inputs.

    It is called again and again for about `seconds`. The other arguments are those of `compile`.
    Without examples, it gets small random inputs. Of several methods, it times the first.
    A stream is given `chunk` steps of the examples on each call, or else one frame.
    """
    if str(target).startswith("cuda"):
        raise UnsupportedError(
            "only a model for a CPU can be profiled; NVIDIA's Nsight Systems times the kernels of "
            "one for CUDA"
        )
    if not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
        raise InputError(f"seconds is {seconds!r}, expected a positive number")
    if chunk is not None and (type(chunk) is not int or chunk < 1):
        raise InputError(f"chunk is {chunk!r}, expected a positive integer or None")
    _compiler.require_callable(target)
    options = _api.Options(target, threads, quantize, verify)
    interface = Interface.read(args, kwargs, dynamic_shapes, method, methods, state, stream)
    imported = _api.import_program(source, interface)
    _api.verified(imported, options)
    model = _api.build(imported.program, options, profile=True)
    entries = model._library.entries
    name, request = next(iter(imported.interface.by_entry(entries).items()))
    if request.has_examples:
        given = request.args, request.kwargs
        call = Call(name, feeding.flatten(entries[name], given, imported.feedback))
    else:
        call = find_example(model, name, None)
    if entries[name].flush:
        call = Call(name, chunks.under_way(model, entries[name], call.arrays, chunk))
    elif chunk is not None:
        raise InputError("chunk applies only to a stream")

    sites, each_call = take_samples(model, Compiled(model).to_time(call), seconds)
    usable = len(os.sched_getaffinity(0))
    threads = min(threads or usable, usable)
    peak = peak_flops(target) * threads
    named = zip(entries[name].signature.inputs, call.arrays, strict=True)
    inputs = ", ".join(f"{spec.name}: {x.dtype}{list(x.shape)}" for spec, x in named)
    return Profile(_tabulate(sites, each_call, peak), each_call, peak, threads, inputs)


def _place_of(site: Site) -> str:
    line = site.location and f"{PurePath(site.location.file).name}:{site.location.line}"
    if site.layer and line:
        return f"{site.layer} ({line})"
    return site.layer or line or site.operation


def _tabulate(sites: Sequence[Site], seconds: float, peak: float) -> list[ProfileRow]:
    total = max(sum(site.samples for site in sites), 1)

    def row(name: str, members: Sequence[Site], parts: Iterable[ProfileRow] = ()) -> ProfileRow:
        samples = sum(site.samples for site in members)
        time = seconds * samples / total
        kinds = {site.arithmetic for site in members if site.multiply_adds}
        # A vector holds half as many float64 numbers.
        load = sum(2 * x.multiply_adds * (1 + (x.arithmetic == "float64")) for x in members)
        has_share = kinds and "integer" not in kinds and samples >= _FEWEST_SAMPLES
        first = members[0]
        return ProfileRow(
            name,
            first.location or (SourceLocation(first.layer) if first.layer else None),
            time,
            samples / total,
            2 * sum(site.multiply_adds for site in members),
            load / time / peak if has_share else None,
            _slowest_first(parts),
        )

    places: defaultdict[object, list[Site]] = defaultdict(list)
    for site in sites:
        if site.samples or site.multiply_adds:
            places[site.location, _place_of(site)].append(site)
    rows = []
    for members in places.values():
        kinds: defaultdict[str, list[Site]] = defaultdict(list)
        for site in members:
            if site.layer or site.location:
                kinds[site.operation].append(site)
        rows.append(row(_place_of(members[0]), members, (row(*kind) for kind in kinds.items())))
    return _slowest_first(rows)


def _slowest_first(rows: Iterable[ProfileRow]) -> list[ProfileRow]:
    return sorted(rows, key=lambda row: -row.seconds)
