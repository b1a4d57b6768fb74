"""The parts of an `ExportedProgram` that have no public accessor."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule
from torch.utils._sympy import functions

from rnnexport._importers.torch.private.quantized import register_decomposed_operators
from rnnexport._importers.torch.private.tracing import quietly

_BINARY: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.Div: functions.IntTrueDiv,
    ast.FloorDiv: functions.FloorDiv,
    ast.Mod: functions.PythonMod,
    ast.Eq: sympy.Eq,
    ast.NotEq: sympy.Ne,
    ast.Lt: sympy.Lt,
    ast.LtE: sympy.Le,
    ast.Gt: sympy.Gt,
    ast.GtE: sympy.Ge,
    ast.And: sympy.And,
    ast.Or: sympy.Or,
    ast.USub: operator.neg,
    ast.Not: sympy.Not,
}
_CALLS: dict[str, Callable[..., Any]] = {
    "min": sympy.Min,
    "max": sympy.Max,
    "abs": sympy.Abs,
    "float": functions.ToFloat,
    "torch.sym_float": functions.ToFloat,
    "math.trunc": functions.TruncToInt,
    "math.floor": functions.FloorToInt,
    "math.ceil": functions.CeilToInt,
}


def load(path: Path) -> ExportedProgram:
    register_decomposed_operators()
    with quietly(), path.open("rb") as file:
        return torch.export.load(file)


def without_vmap(program: ExportedProgram) -> ExportedProgram:
    """Export records how `vmap` wraps tensors, as in a generic `associative_scan`."""
    graphs = (x.graph for x in program.graph_module.modules() if isinstance(x, GraphModule))
    targets = (node.target for graph in graphs for node in graph.nodes)
    if all(getattr(target, "__name__", "") != "_add_batch_dim" for target in targets):
        return program
    with quietly():
        traced: ExportedProgram = program.run_decompositions({})
    return traced


def nested_inputs(program: ExportedProgram, leaves: Sequence[Any]) -> tuple[Any, Any]:
    """The program's positional and keyword arguments, around the given leaves."""
    return program.call_spec.in_spec.unflatten(leaves)  # type: ignore[no-any-return]


def nested_outputs(program: ExportedProgram, leaves: Sequence[Any]) -> Any:
    return program.call_spec.out_spec.unflatten(leaves)


def argument_names(program: ExportedProgram) -> list[str]:
    signature = program.module_call_graph[0].signature
    return list((signature and signature.forward_arg_names) or ())


def guard_texts(program: ExportedProgram) -> list[str]:
    return list(program._guards_code)


def parse_guard(text: str, inputs: Mapping[str, Any], size: Callable[[Any], Any]) -> sympy.Basic:
    """Read a guard such as `L['x'].size()[0] > 4` without running it. Raises `ValueError`."""

    def read(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value if isinstance(value, str) else sympy.sympify(value)
            case ast.Name("L"):
                return inputs
            case ast.Subscript(value, index):
                key = read(index)
                return read(value)[key if isinstance(key, str) else int(key)]
            case ast.Call(ast.Attribute(value, "size"), []):
                return [size(each) for each in read(value).shape]
            case ast.Attribute(value, name) if not name.startswith("_"):
                return getattr(read(value), name)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _BINARY[type(op)](size(read(left)), size(read(right)))
            case ast.BoolOp(op, operands):
                return _BINARY[type(op)](*map(read, operands))
            case ast.UnaryOp(op, operand):
                return _BINARY[type(op)](size(read(operand)))
            case ast.Call(function, operands, []):
                return _CALLS[ast.unparse(function)](*(size(read(each)) for each in operands))
        raise ValueError(text)

    try:
        return sympy.sympify(read(ast.parse(text, mode="eval").body), strict=True)
    except (SyntaxError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(text) from error
