"""Turns a program for whole recordings into one for chunks, and reads what the pass says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rnnexport._errors import CompileError, InputError, SourceLocation
from rnnexport._importers.findings import Findings
from rnnexport._program import Program
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.signature import offset_in
from rnnexport._tools import Diagnostic

# The places of a program that was read from the standard input, which the user has not seen.
_UNSEEN = "<stdin>"


@dataclass(frozen=True)
class Delay:
    """The lookahead that one layer of a stream adds to that of the layers before it."""

    location: SourceLocation | None
    layer: str | None
    """Its name in the model, if it has one."""
    steps: int
    """Of the streamed axis."""

    def __str__(self) -> str:
        names = dict.fromkeys(str(each) for each in (self.location, self.layer) if each)
        return ": ".join([*names, f"{self.steps} step{'s' * (self.steps != 1)}"])


def stream(
    program: Program, axis: str, findings: Findings, *, has_lost_names: bool
) -> tuple[Program, list[Delay]] | None:
    """None if `findings` now holds obstacles.

    If the source cannot keep the names of its axes, its only dynamic one is the one that is meant.
    """
    entries = program._entries()
    if streamed := {x.signature.stream.axis for x in entries.values() if x.signature.stream}:
        if axis not in streamed:
            raise InputError(f"the program is already a stream along '{min(streamed)}'")
        return program, []
    axis = _find_axis(entries, axis, findings, has_lost_names=has_lost_names)
    said: list[Diagnostic] = []
    try:
        program = program._streamed(axis, said.append)
    except CompileError:
        errors = [each for each in said if each.severity == "error"]
        if not errors:
            raise
        for error in errors:
            findings.refuse_at(_line_of(error), _with_notes(error))
        return None
    remarks = (each for each in said if each.code == "lookahead")
    return program, [Delay(_line_of(each), each.layer, each.steps) for each in remarks]


def _find_axis(
    entries: Mapping[str, Entry], axis: str, findings: Findings, *, has_lost_names: bool
) -> str:
    inputs = [spec for entry in entries.values() for spec in entry.signature.inputs]
    places = [
        (spec.name, position, size)
        for spec in inputs
        for position, size in enumerate(spec.shape)
        if not isinstance(size, int)
    ]
    labels = list(dict.fromkeys(label for *_, label in places if label))
    if any(offset_in(label, axis) is not None for label in labels):
        return axis
    # Only MLIR from elsewhere has dynamic axes and no labels.
    if places and not labels:
        if len(places) <= len(entries):
            return axis
        raise InputError(
            f"stream is '{axis}', but several axes are dynamic and none has a name. In the MLIR, "
            f'give the input a label for each axis, as in {{rnnexport.axes = ["{axis}", "B", ""]}}'
        )
    name, position, _ = places[0] if places else ("x", 0, None)
    if has_lost_names and labels == [f"{name}.{position}"]:
        return labels[0]
    names = f"they have ({', '.join(map(repr, labels))})" if labels else "none has a name"
    lines = [
        f"stream is '{axis}', but no dynamic axis of an input has that name: {names}. "
        f"{'Give one of those, or name' if labels else 'Name'} the axis of time when you import "
        f"the model, as in dynamic_shapes={{{name!r}: {{{position}: {axis!r}}}}}, or "
        f"--dynamic {name}:{position}={axis} on the command line",
        *map(str, findings.pinned),
    ]
    raise InputError("\n".join(lines))


def _line_of(diagnostic: Diagnostic) -> SourceLocation | None:
    place = diagnostic.location
    return SourceLocation(place.file, place.line) if place and place.file != _UNSEEN else None


def _with_notes(error: Diagnostic) -> str:
    notes = (x.message + (f" ({line})" if (line := _line_of(x)) else "") for x in error.notes)
    return "; ".join([error.message, *notes])
