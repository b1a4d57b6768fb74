"""Reads the call structure and the input constraints of an `ExportedProgram` made by the user."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from rnnexport import _structure
from rnnexport._errors import InputError, LoadError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch.export.entry import Argument, Export
from rnnexport._importers.torch.private import programs, shapes

_RUN_TIME = (torch.Tensor, *shapes.SYMBOLIC)
_ASSUMED_MINIMUM = 2
"""Export gives every dynamic size this lower bound, and does not enforce it."""
_FROZEN = "the program was exported with this size fixed; export it with dynamic_shapes"


def load(path: Path) -> ExportedProgram:
    try:
        return programs.load(path)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise LoadError(f"{path} is not a .pt2 file that torch can read: {cause}") from error


def describe(program: ExportedProgram, request: Request, findings: Findings) -> Export:
    if request.method != "forward":
        raise InputError(f"an exported program has no method '{request.method}'")
    inputs, keywords = _inputs(program)
    parameters = _parameters(inputs, keywords)
    arguments = list(_arguments(inputs, request, findings))
    structure = _structure.Structure(parameters, _result(program))
    guards = [*_ranges(program), *_guards(program, inputs)]
    try:
        program = programs.without_vmap(program)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UnsupportedError(
            f"PyTorch cannot trace through the program's vmap ({cause}); compile the module instead"
        ) from error
    return Export(program, arguments, structure, guards)


def _traced_values(program: ExportedProgram, specs: Sequence[Any]) -> list[Any]:
    nodes = {node.name: node for node in program.graph.nodes}
    return [
        spec.arg.value
        if isinstance(spec.arg, ConstantArgument)
        else nodes[spec.arg.name].meta["val"]
        for spec in specs
    ]


def _inputs(program: ExportedProgram) -> tuple[dict[str, Any], set[str]]:
    """The traced inputs by name, and the names of those passed by keyword."""
    specs = [s for s in program.graph_signature.input_specs if s.kind == InputKind.USER_INPUT]
    args, kwargs = programs.nested_inputs(program, _traced_values(program, specs))
    names = [name for name in programs.argument_names(program) if name not in kwargs]
    names += [f"input_{i}" for i in range(len(names), len(args))]
    return dict(zip(names, args, strict=False)) | kwargs, set(kwargs)


def _numbering() -> Any:
    count = 0

    def leaf(value: object, _: str) -> _structure.Node | None:
        nonlocal count
        if not isinstance(value, _RUN_TIME):
            return None
        count += 1
        return (_structure.Tensor if isinstance(value, torch.Tensor) else _structure.Scalar)(
            count - 1
        )

    return leaf


def _parameters(inputs: Mapping[str, Any], keywords: set[str]) -> tuple[_structure.Parameter, ...]:
    leaf = _numbering()
    return tuple(
        _structure.Parameter(
            name,
            _structure.describe(value, leaf, name),
            "keyword" if name in keywords else "either",
        )
        for name, value in inputs.items()
    )


def _result(program: ExportedProgram) -> _structure.Node:
    specs = [s for s in program.graph_signature.output_specs if s.kind == OutputKind.USER_OUTPUT]
    result = programs.nested_outputs(program, _traced_values(program, specs))
    return _structure.describe(result, _numbering(), "the result")


def _arguments(
    inputs: Mapping[str, Any], request: Request, findings: Findings
) -> Iterator[Argument]:
    declared = dataclasses.replace(request, args=(), kwargs=inputs)
    for leaf in declared.leaves(list(inputs)):
        if isinstance(leaf.example, _RUN_TIME):
            asked = leaf.dynamic_axes if leaf.is_tensor and leaf.axes else {}
            for position, axis in asked.items():
                size = shapes.expression(getattr(leaf.example, "shape", ())[position])
                if not size.free_symbols:
                    findings.pin(leaf.name, position, int(size), _FROZEN, required=axis.required)
            yield Argument(leaf.name, asked)


def _ranges(program: ExportedProgram) -> Iterator[sympy.Basic]:
    traced = (node.meta.get("val") for node in program.graph.find_nodes(op="placeholder"))
    sizes = (size for value in traced for size in getattr(value, "shape", [value]))
    symbolic = (shapes.expression(size) for size in sizes if isinstance(size, torch.SymInt))
    known = {symbol for size in symbolic for symbol in size.free_symbols}
    for size, bounds in program.range_constraints.items():
        if size.is_Symbol and size in known:
            if bounds.lower > _ASSUMED_MINIMUM:
                yield sympy.Ge(size, bounds.lower, evaluate=False)
            if isinstance(bounds.upper, sympy.Integer):
                yield sympy.Le(size, bounds.upper, evaluate=False)


class _ByParameter(dict[str, Any]):
    """Guards reach an input through the `*rest` or `**options` that collects it, of any name."""

    def __missing__(self, parameter: str) -> Any:
        names = (f"{parameter}_{position}" for position in itertools.count())
        return [self[name] for name in itertools.takewhile(self.__contains__, names)] or self


def _guards(program: ExportedProgram, inputs: Mapping[str, Any]) -> Iterator[sympy.Basic]:
    named = _ByParameter({"args": list(inputs.values()), **inputs})
    for text in programs.guard_texts(program):
        try:
            condition = programs.parse_guard(text, named, shapes.expression)
        except ValueError as error:
            raise UnsupportedError(f"the program's guard `{text}` is not supported") from error
        if not _only_concerns_layout(condition):
            yield condition


def _only_concerns_layout(condition: sympy.Basic) -> bool:
    """Whether a guard merely says that a size is not 1, which PyTorch tests to choose strides."""
    if not isinstance(condition, sympy.Ne) or "Mod" in str(condition):
        return False
    gap = sympy.factor_terms(condition.lhs - condition.rhs)
    return condition.rhs == 1 or (gap.is_Mul and any(map(_is_size_less_one, gap.args)))


def _is_size_less_one(factor: sympy.Basic) -> bool:
    constant, rest = factor.as_coeff_Add()
    return bool(constant == -1 or (constant == 0 and not rest.is_Atom))
