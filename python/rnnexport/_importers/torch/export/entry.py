"""Builds the entry function around an exported graph: its inputs, state, checks and results."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, OutputKind
from torch.fx import Node

from rnnexport import _structure
from rnnexport._builder import context, program, tensors
from rnnexport._builder.program import Module
from rnnexport._builder.symbols import Symbol
from rnnexport._builder.tensors import Tensor
from rnnexport._importers import axes
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Axis
from rnnexport._importers.torch import values
from rnnexport._importers.torch.aten import fake_quantize
from rnnexport._importers.torch.export import layouts, regions
from rnnexport._importers.torch.export.aliasing import Alias, Storage
from rnnexport._importers.torch.export.walker import LOST, Walker
from rnnexport._importers.torch.private import operators, shapes

_RESULTS = (OutputKind.USER_OUTPUT, OutputKind.LOSS_OUTPUT)


@dataclass(frozen=True)
class Argument:
    """A tensor that the caller passes."""

    name: str
    axes: Mapping[int, Axis]
    """What the user said of the axes that may be dynamic."""


@dataclass(frozen=True)
class Export:
    """An exported program, with what must be known beside it."""

    program: ExportedProgram
    arguments: Sequence[Argument]
    structure: _structure.Structure
    guards: Sequence[sympy.Basic]
    """The conditions on sizes that the graph relies on."""


def build(export: Export, findings: Findings) -> Module | None:
    with context.Builder(may_stretch=None):
        entry = _Entry(export, findings)
        with entry.walker.surviving():
            return entry.build()
    return None


class _Entry:
    def __init__(self, export: Export, findings: Findings) -> None:
        self._export, self._findings = export, findings
        self._signature = export.program.graph_signature
        self._block = regions.arrange(export.program.graph_module)
        self._placeholders = {node.name: node for node in self._block.parameters}
        self.walker = Walker(self._block, findings)
        self._inputs: list[tuple[Tensor, Alias]] = []
        self._buffers: list[tuple[Symbol, Tensor, Alias]] = []
        self._by_target: dict[str | None, Alias] = {}
        self._labels: dict[Any, str] = {}
        self._argument_nodes: list[Node] = []
        self._traced_sizes: list[tuple[Any, Any, str]] = []

    def build(self) -> Module | None:
        self._add_inputs()
        for traced_size in self._traced_sizes:
            self.walker.match_size(*traced_size)
        self._add_state()
        for guard in self._export.guards:
            with self.walker.surviving():
                values.require(guard, self.walker.symbols, self._labels)
        self.walker.run(self._block)
        outputs = self._finish_outputs()
        axes.report_pins(self._findings, {each.name: each.axes for each in self._export.arguments})
        if self._findings.obstacles:
            return None
        names = ["output"] if len(outputs) == 1 else [f"output_{i}" for i in range(len(outputs))]
        named = list(zip(names, outputs, strict=True))
        behind = {each for node in self.walker.telling for each in layouts.inputs_behind(node)}
        dense = tuple(i for i, node in enumerate(self._argument_nodes) if node in behind)
        structure = dataclasses.replace(self._export.structure, dense_inputs=dense)
        return program.finish(named, structure=structure.to_json())

    def _add_inputs(self) -> None:
        specs = (spec for spec in self._signature.input_specs if spec.kind == InputKind.USER_INPUT)
        arguments = iter(self._export.arguments)
        roots: dict[str, Any] = {}
        for node in (self._placeholders[spec.arg.name] for spec in specs):
            traced = node.meta.get("val")
            self._argument_nodes += [node] * isinstance(traced, torch.SymInt | torch.Tensor)
            if isinstance(traced, torch.SymInt):
                tensor = program.add_input(
                    next(arguments).name, values.element_type(torch.int64), []
                )
                self.walker.bind(node, tensors.item(tensor))
            elif isinstance(traced, torch.Tensor):
                argument = next(arguments)
                with context.at(f"input '{argument.name}'"):
                    values.element_type(traced.dtype)
                self._add_tensor(node, traced, argument, roots)
            else:
                self.walker.bind(node, traced)

    def _add_tensor(
        self, node: Node, traced: torch.Tensor, argument: Argument, roots: dict[str, Any]
    ) -> None:
        shape: list[int | str | None] = []
        formulas: dict[int, str] = {}
        for position, size in enumerate(traced.shape):
            expression = shapes.expression(size)
            plain_name = argument.axes.get(position, Axis()).plain_name
            if not argument.axes.get(position, Axis()).name and (own := shapes.dim_name(size)):
                if expression.is_Symbol:
                    plain_name = own
                else:
                    formulas[position] = own
            shape.append(plain_name if expression.free_symbols else int(expression))
            label = plain_name or f"{argument.name}.shape[{position}]"
            self._labels.setdefault(shapes.original_expression(size), label)
        example = [shapes.example_value(size) for size in traced.shape]
        dtype = values.element_type(traced.dtype)
        tensor = program.add_input(
            argument.name, dtype, shape, None if None in example else example
        )
        for position, formula in formulas.items():
            program.label_derived_axis(argument.name, position, formula)
        for position, axis in argument.axes.items():
            axes.require_declared(tensor.shape[position], axis, argument.name, position, roots)
        self.walker.bind(node, tensor)
        self._inputs.append((tensor, self.walker.lookup(node)))
        self._by_target[node.name] = self.walker.lookup(node)
        for position, size in enumerate(traced.shape):
            what = f"axis {position} of '{argument.name}'"
            self._traced_sizes.append((shapes.expression(size), tensor.shape[position], what))

    def _add_state(self) -> None:
        specs = [spec for spec in self._signature.input_specs if spec.kind != InputKind.USER_INPUT]
        tied: dict[Any, list[InputSpec]] = {}
        for spec in specs:
            tied.setdefault(_identity(self._data(spec), spec), []).append(spec)
        written = self._written_specs()
        for group in tied.values():
            nodes = [self._placeholders[spec.arg.name] for spec in group]
            is_written = any(spec.arg.name in written or spec.target in written for spec in group)
            alias: Any = LOST
            if is_written or any(node.users for node in nodes):
                with self.walker.surviving():
                    self._refuse_overlap(group, specs if is_written else [])
                    alias = self._declare(group[0], is_written)
            for spec, node in zip(group, nodes, strict=True):
                self.walker.bind(node, alias)
                self._by_target[spec.target] = alias

    def _data(self, spec: InputSpec) -> Any:
        exported = self._export.program
        return exported.state_dict.get(spec.target or "", exported.constants.get(spec.target or ""))

    def _name(self, spec: InputSpec) -> str:
        return spec.target or spec.arg.name

    def _written_specs(self) -> set[str | None]:
        """The placeholders' names, or the targets, of all that a call may change."""
        block = self._block
        shared = (node for target in block.written() for node in block.sharing(target))
        mutations = (spec for spec in self._signature.output_specs if spec.kind not in _RESULTS)
        names = (n.name for n in shared if n.op == "placeholder" and not self._is_idle(n))
        return {*names, *(spec.target for spec in mutations)}

    def _is_idle(self, node: Node) -> bool:
        """Whether a placeholder is a statistic of observers that are all switched off for good."""
        specs = {spec.arg.name: spec for spec in self._signature.input_specs}

        def is_off(user: Node) -> bool:
            described = operators.describe(user.target)
            if described is None or described.name not in fake_quantize.OBSERVING:
                return False
            switch = described.bind(user.args, user.kwargs)["observer_on"]
            if switch.name not in specs or any(x.target != user.target for x in switch.users):
                return False
            data = self._data(specs[switch.name])
            return data is not None and not data.any()

        return all(map(is_off, node.users))

    def _refuse_overlap(self, group: Sequence[InputSpec], others: Sequence[InputSpec]) -> None:
        own = values.extent(self._data(group[0]))
        for other in others:
            start, end = values.extent(self._data(other))
            if other not in group and max(start, own[0]) < min(end, own[1]):
                raise context.unsupported(
                    f"'{self._name(group[0])}' is written, and shares memory with "
                    f"'{self._name(other)}'; give each a tensor of its own"
                )

    def _declare(self, spec: InputSpec, is_written: bool) -> Alias:
        name = self._name(spec)
        if spec.kind == InputKind.TOKEN:
            raise context.unsupported("operators with ordered side effects are not supported")
        data = values.array(self._data(spec), name)
        if spec.kind == InputKind.BUFFER or is_written:
            persistent = spec.kind == InputKind.PARAMETER or bool(spec.persistent)
            symbol = program.buffer(name, data, persistent=persistent)
            if not is_written:
                return Alias(Tensor(data.dtype, data.shape, symbol))
            first = program.read(symbol)
            self._buffers.append((symbol, first, Alias(first)))
            return self._buffers[-1][2]
        if spec.kind == InputKind.PARAMETER:
            return Alias(program.parameter(name, data))
        return Alias(tensors.constant(data, name=name))

    def _finish_outputs(self) -> list[Any]:
        finals: dict[Storage, Any] = {}
        outputs = []
        for spec, result in zip(self._signature.output_specs, self._block.results, strict=True):
            if spec.kind not in _RESULTS:
                finals[self._by_target[spec.target].storage] = self.walker.read(result)
            elif isinstance(result, Node):
                outputs.append(self.walker.read(result))
        for symbol, first, alias in self._buffers:
            if (final := finals.get(alias.storage, alias.read())) is not first:
                program.write(symbol, final)
        for argument, alias in self._inputs:
            if (final := finals.get(alias.storage, alias.read())) is not argument:
                program.write_back(argument, final)
        return outputs


def _identity(data: Any, spec: InputSpec) -> Any:
    """Equal for tied tensors."""
    start, end = values.extent(data)
    return (start, data.dtype, data.shape, data.stride()) if start < end else spec.arg.name
