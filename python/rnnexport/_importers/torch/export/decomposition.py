"""Rewrites a call of an operator that the ATen table lacks in terms of those that it has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.fx import GraphModule

from rnnexport._builder import sizes
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Scalar, Tensor
from rnnexport._importers.torch import aten, values
from rnnexport._importers.torch.private import operators, tracing
from rnnexport._importers.torch.private.operators import Operator

_TYPICAL_SIZE = 24


@dataclass(frozen=True)
class Decomposition:
    graph: GraphModule
    operands: list[Any]
    guards: list[sympy.Basic]


def is_in_table(operator: Operator) -> bool:
    if operator.written:
        functional = operator.functional()
        return functional is not None and is_in_table(functional)
    return aten.supports(operator.table_name, operator.variant)


def decompose(operator: Operator, arguments: Mapping[str, Any]) -> Decomposition | None:
    """`arguments` hold the builder's values, but PyTorch's element types."""
    leaves, nesting = tracing.flatten(dict(arguments))
    positions = [i for i, leaf in enumerate(leaves) if isinstance(leaf, Tensor | Sym)]
    operands = [leaves[i] for i in positions]
    if not all(map(_can_trace, operands)):
        return None

    def function(*traced: Any) -> Any:
        replaced = dict(zip(positions, traced, strict=True))
        return operator.call(nesting.unflatten([replaced.get(*pair) for pair in enumerate(leaves)]))

    def make_arguments(dynamic_size: Callable[[int], Any]) -> list[Any]:
        symbols: dict[Size, Any] = {}

        def size(n: Size) -> Any:
            if isinstance(n, Sym) and n not in symbols:
                example = sizes.example(n) or 0
                symbols[n] = dynamic_size(example if example > 1 else _TYPICAL_SIZE)
            return symbols.get(n, n)

        return [
            torch.empty([size(n) for n in x.shape], dtype=values.torch_type(x.dtype))
            if isinstance(x, Tensor)
            else size(x)
            for x in operands
        ]

    try:
        with tracing.quietly():
            graph, guards = operators.trace_decomposed(function, make_arguments, is_in_table)
    except Exception:
        return None
    inner = (operators.describe(node.target) for node in graph.graph.nodes)
    if not all(each is None or is_in_table(each) or each.name == "sym_size" for each in inner):
        return None
    # An inequality only tells a size from 0 or 1, to choose strides.
    return Decomposition(graph, operands, [g for g in guards if not isinstance(g, sympy.Ne)])


def _can_trace(operand: Tensor | Sym) -> bool:
    if isinstance(operand, Sym):
        return sizes.holds(sizes.ge(operand, 0))
    return not isinstance(operand, Scalar)
