"""Runs the nodes of a graph or a function through their converters."""

from __future__ import annotations

import enum
import functools
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import onnx

from rnnexport._builder import checks, context, control, layout, sizes, tensors
from rnnexport._builder.checks import Failure
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx import files, ordering
from rnnexport._importers.onnx.files import ModelFile, quoted
from rnnexport._importers.onnx.node import CONTRIBUTED, OPERATORS, Node, Schema
from rnnexport._importers.onnx.sequences import TensorList, Value

OLDEST_OPSET = 7
"""An older model may use the operators that had not changed by this opset."""
MAX_STEPS = 2 * files.MAX_NODES
"""Each attempt at a loop's body or at a branch counts its nodes again."""


class Lost(enum.Enum):
    """The result of a node that was refused."""

    VALUE = enum.auto()


LOST = Lost.VALUE
Binding: TypeAlias = Value | Lost | onnx.TensorProto | onnx.SparseTensorProto


class LostError(Exception):
    """A result depends on a node that has already been reported."""


class RanksDifferError(Exception):
    """The branches of an If cannot be joined, so the nodes after it must follow each one."""

    def __init__(self, condition: Size) -> None:
        self.condition = condition


@dataclass
class _Model:
    file: ModelFile
    findings: Findings
    steps: int = 0
    surveyed: set[files.FunctionKey] = field(default_factory=set)


def _standard_opset(imports: Sequence[onnx.OperatorSetIdProto]) -> int | None:
    return max((each.version for each in imports if each.domain in ("", "ai.onnx")), default=None)


@dataclass(frozen=True)
class Frame:
    """The names in scope, and the attributes of the function being called."""

    model: _Model
    opset: int | None
    values: ChainMap[str, Binding] = field(default_factory=ChainMap)
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    nodes: Sequence[onnx.NodeProto] = ()
    outputs: Sequence[str] = ()
    depth: int = 0
    location: str | None = None
    """Stands for each node's own, within the standard definition of an operator."""

    @staticmethod
    def outermost(file: ModelFile, findings: Findings) -> Frame:
        return Frame(_Model(file, findings), _standard_opset(file.proto.opset_import))

    @property
    def file(self) -> ModelFile:
        return self.model.file

    def attributes_of(self, node: onnx.NodeProto) -> dict[str, onnx.AttributeProto]:
        return {
            each.name: self.attributes[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in self.attributes
        }

    def run_graph(self, graph: onnx.GraphProto, inputs: Mapping[str, Binding]) -> list[Value]:
        own: dict[str, Binding] = {tensor.name: tensor for tensor in graph.initializer}
        own |= {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        inner = replace(self, values=self.values.new_child({**own, **inputs}))
        return inner._start(graph.node, [value.name for value in graph.output])

    def run_body(self, graph: onnx.GraphProto, arguments: Sequence[Value]) -> list[Value]:
        initialized = {tensor.name for tensor in graph.initializer}
        names = [value.name for value in graph.input]
        if len(names) < len(arguments) or not initialized.issuperset(names[len(arguments) :]):
            checks.fail("a graph takes {} inputs, but is given {}", len(names), len(arguments))
        return self.run_graph(graph, dict(zip(names, arguments, strict=False)))

    def call(
        self,
        function: onnx.FunctionProto,
        inputs: Sequence[Value | None],
        attributes: Mapping[str, onnx.AttributeProto],
        location: str | None = None,
    ) -> list[Value]:
        if len(inputs) > len(function.input):
            checks.fail("the function takes {} inputs, not {}", len(function.input), len(inputs))
        bound: dict[str, Any] = dict.fromkeys(function.input)
        bound.update(zip(function.input, inputs, strict=False))
        inner = replace(
            self,
            opset=_standard_opset(function.opset_import) or self.opset,
            values=ChainMap(bound),
            attributes={**{each.name: each for each in function.attribute_proto}, **attributes},
            location=location or self.location,
        )
        return inner._start(function.node, function.output)

    def users(self, name: str) -> Iterator[onnx.NodeProto | None]:
        """The nodes that read a value, through any Identity. None stands for the caller."""
        if name in self.outputs:
            yield None
        for node in self.nodes:
            if name and name in ordering.names_read(node):
                yield from self.users(node.output[0]) if node.op_type == "Identity" else [node]

    def where(self, node: onnx.NodeProto) -> str:
        label = node.name or next(iter(node.output), "")
        prefix = f"{self.file.path.name}: " if self.file.path else ""
        return self.location or f"{prefix}{quoted(node.op_type)[1:-1]} node {quoted(label)}"

    def _start(self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str]) -> list[Value]:
        self.file.check_depth(self.depth)
        order = ordering.schedule(self.file, nodes, outputs)
        return replace(self, nodes=order, outputs=outputs, depth=self.depth + 1)._run(0)

    def _run(self, first: int) -> list[Value]:
        for position in range(first, len(self.nodes)):
            node = self.nodes[position]
            with context.at(self.where(node)):
                try:
                    self._step(node)
                    continue
                except RanksDifferError as error:
                    condition = error.condition
                return self._fork(position, condition)
        results = [self._lookup(name) for name in self.outputs]
        if None in results:
            raise self.file.damaged("an output is missing")
        return [result for result in results if result is not None]

    def _fork(self, position: int, condition: Size) -> list[Value]:
        """Finishes the graph for an If whose branches give different ranks.

        Exporters write these for `squeeze`, and the nodes that follow seldom accept both ranks.
        """
        name = self.nodes[position].input[0]
        flag = self._lookup(name)
        shape = flag.shape if isinstance(flag, Tensor) else ()

        def finish(outcome: bool) -> list[Value]:
            settled = layout.view(tensors.constant(outcome), shape)
            return replace(self, values=self.values.new_child({name: settled}))._run(position)

        if sizes.example(condition) is None:
            branches = (functools.partial(finish, outcome) for outcome in (True, False))
            return control.cond(condition, *branches)
        point = context.checkpoint()
        outcome = checks.decide(condition, "the rank of a branch's result")
        try:
            return finish(outcome)
        except Failure as failure:
            # The example need not reach a nested graph, so it says nothing about that graph.
            if not point.scope.nested:
                raise
            context.rollback(point)
            checks.require(1 - condition if outcome else condition, "{}", str(failure))
        return finish(not outcome)

    def _lookup(self, name: str) -> Value | None:
        if not name:
            return None
        scope = next((each for each in self.values.maps if name in each), None)
        if scope is None:
            raise self.file.damaged(f"{quoted(name)} is used, but never defined")
        value = scope[name]
        if isinstance(value, onnx.TensorProto):
            value = scope[name] = tensors.constant(self.file.array(value), name=name)
        elif isinstance(value, onnx.SparseTensorProto):
            value = scope[name] = tensors.constant(self.file.sparse_array(value), name=name)
        if value is LOST:
            raise LostError
        return value

    def _step(self, node: onnx.NodeProto) -> None:
        self.model.steps += 1
        if self.model.steps > MAX_STEPS:
            raise self.file.too_large("nodes converted, counting repeats", MAX_STEPS)
        try:
            results = self._convert(node)
            if any(node.output[len(results) :]):
                raise context.unsupported(f"only {len(results)} outputs are supported")
            self.values.update(zip(node.output, results, strict=False))
            return
        except UnsupportedError as error:
            self.model.findings.refuse_at(error.location, error.message)
        except LostError:
            pass
        self._survey(node)
        self.values.update(dict.fromkeys(node.output, LOST))

    def _convert(self, proto: onnx.NodeProto) -> Sequence[Value]:
        if function := self.file.functions.get(files.function_key(proto)):
            inputs = [self._lookup(name) for name in proto.input]
            return self.call(function, inputs, self.attributes_of(proto))
        node = Node(proto, self._schema(proto), [self._lookup(name) for name in proto.input], self)
        results = OPERATORS[proto.op_type](node)
        node.require_all_read()
        return [results] if isinstance(results, Tensor | TensorList) else results

    def _schema(self, node: onnx.NodeProto) -> Schema:
        extended = CONTRIBUTED.get((node.domain, node.op_type))
        if extended and (schema := Schema.find(*extended)):
            return schema
        if node.domain not in ("", "ai.onnx"):
            raise context.unsupported(
                f"operators of domain {quoted(node.domain)} are not supported"
            )
        if node.op_type not in OPERATORS:
            raise context.unsupported(f"the operator {quoted(node.op_type)} is not supported")
        if self.opset is None:
            raise self.file.damaged("it uses standard operators, but does not import their opset")
        newest = onnx.defs.onnx_opset_version()
        if self.opset > newest:
            message = f"opset {self.opset} is newer than the installed onnx, which has {newest}"
            raise UnsupportedError(message, str(self.file.path or "ONNX model"))
        schema = Schema.find(node.op_type, max(self.opset, OLDEST_OPSET))
        if schema is None or schema.definition.since_version > self.opset:
            raise context.unsupported(f"{node.op_type} is not supported in opset {self.opset}")
        return schema

    def _survey(self, node: onnx.NodeProto) -> None:
        """Reports the unknown operators in and under a node that cannot be converted."""
        key = files.function_key(node)
        inner = [each for graph in files.subgraphs(node) for each in graph.node]
        if key not in self.file.functions:
            with context.at(self.where(node)), self.model.findings.collecting(UnsupportedError):
                self._schema(node)
        elif key not in self.model.surveyed:
            self.model.surveyed.add(key)
            inner += self.file.functions[key].node
        for each in inner:
            self._survey(each)
