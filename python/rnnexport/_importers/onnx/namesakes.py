"""Axes of inputs that share a name. They need not be equal, but they nearly always are."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import context, sizes, symbolic
from rnnexport._builder.symbolic import Size
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.paths import UndecidedError


def shortcut(stretches: Sequence[tuple[Size, Size]]) -> UndecidedError | None:
    """The equalities among such axes that would spare one of these broadcasts, if any do."""
    if not stretches:
        return None
    axes: dict[str, list[Size]] = {}
    for entry in context.builder().inputs:
        for atom in entry.free_axes.values():
            axes.setdefault(atom.label, []).append(sizes.resolve(atom.sym))
    gaps = [sizes.resolve(own - size) for own, size in stretches]
    involved = set().union(*map(symbolic.unknowns, gaps))
    groups = {
        label: group
        for label, group in axes.items()
        if len(set(group)) > 1 and any(involved & symbolic.unknowns(size) for size in group)
    }
    equal = sizes.all_of(*(sizes.eq(size, g[0]) for g in groups.values() for size in g[1:]))
    facts = context.scope().facts.copy()
    facts.assume(equal)
    if isinstance(equal, int) or all(facts.resolve(gap) != 0 for gap in gaps):
        return None
    what = f"equal sizes on the axes named {' and '.join(map(quoted, groups))}"
    return UndecidedError(equal, what, default=True, for_speed=True)
