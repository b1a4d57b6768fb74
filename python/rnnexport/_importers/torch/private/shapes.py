"""The symbolic sizes of exported programs."""

from __future__ import annotations

from typing import Any

import sympy
import torch

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def expression(size: Any) -> sympy.Basic:
    """A number, symbolic or not, in terms of the symbols that are still free."""
    return size.node.expr if isinstance(size, SYMBOLIC) else sympy.sympify(size, strict=True)


def original_expression(size: Any) -> sympy.Basic:
    """The same, before any guard replaced its symbols."""
    return size.node._expr if isinstance(size, SYMBOLIC) else sympy.sympify(size, strict=True)


def example_value(size: Any) -> Any:
    """The number's value for the example inputs, or None if it depends on their data."""
    return size.node.hint if isinstance(size, SYMBOLIC) else size


def dim_name(size: Any) -> str | None:
    """That of the `Dim` that a size was exported with, such as `T` or `4*T`. Files keep none."""
    if not isinstance(size, torch.SymInt):
        return None
    known = size.node.shape_env
    sources = known.var_to_sources.get(original_expression(size), ())
    return next(filter(None, (known.source_name_to_debug_name.get(x.name) for x in sources)), None)
