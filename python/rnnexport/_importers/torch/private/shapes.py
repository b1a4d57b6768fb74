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
