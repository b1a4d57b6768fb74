"""Holds a program to what the user said of its inputs' axes."""

from __future__ import annotations

from collections.abc import Mapping

from rnnexport._builder import checks, context, program, sizes
from rnnexport._builder.symbolic import Size
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import FREE, Axis


def require_declared(
    size: Size, axis: Axis, argument: str, position: int, roots: dict[str, Size]
) -> None:
    """Check the bounds, and the relation to other axes, that the user's `Dim` states."""
    what = f"axis {position} of '{argument}'"
    if axis.name and axis.is_derived:
        program.label_derived_axis(argument, position, axis.formula)
    root = sizes.floordiv(size - axis.offset, axis.scale)
    root = roots.setdefault(axis.name, root) if axis.name else root
    checks.require_equal(size, root * axis.scale + axis.offset, f"size of {what}")
    least = axis.minimum * axis.scale + axis.offset
    checks.require(sizes.ge(size, least), "{} must be at least {}, but is {}", what, least, size)
    if axis.maximum is not None:
        most = axis.maximum * axis.scale + axis.offset
        checks.require(sizes.le(size, most), "{} must be at most {}, but is {}", what, most, size)


def report_pins(findings: Findings, axes: Mapping[str, Mapping[int, Axis]]) -> None:
    """Record the axes that the model fixed. `axes` has those the user listed, by input."""
    for pin in context.builder().pins:
        required = axes[pin.argument].get(pin.axis, FREE).required
        reason = f"{pin.location}: {pin.reason}" if pin.location else pin.reason
        findings.pin(pin.argument, pin.axis, pin.size, reason, required=required)
