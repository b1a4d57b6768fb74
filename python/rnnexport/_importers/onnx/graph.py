"""Runs the nodes of a graph or a function through their converters."""

from __future__ import annotations

import enum
import functools
from collections import ChainMap, Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import onnx

from rnnexport._builder import checks, context, sizes, symbolic, tensors
from rnnexport._builder.checks import Failure
from rnnexport._builder.context import Scope
from rnnexport._builder.symbolic import Size
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx import files, namesakes, nibbles, ordering
from rnnexport._importers.onnx.files import ModelFile, quoted
from rnnexport._importers.onnx.node import (
    CONTRIBUTED,
    MICROSOFT,
    OPERATORS,
    Converter,
    Node,
    Schema,
)
from rnnexport._importers.onnx.paths import MAX_PATHS, Fork, Path, UndecidedError
from rnnexport._importers.onnx.values import Value, ranks_differ

OLDEST_OPSET = 7
"""An older model may use the operators that had not changed by this opset."""
NEWEST_OPSET = 29
"""A newer model may use the operators that have not changed since this opset."""
MAX_STEPS = 2 * files.MAX_NODES
"""Each attempt at a loop's body or at a branch counts its nodes again."""
_MAX_SPLITS = 16
"""How many conditions one node may depend on."""
_FOR_ONE_PROCESSOR = ("com.microsoft.nchwc", "com.ms.internal.nhwc")


class Lost(enum.Enum):
    """The result of a node that was refused."""

    VALUE = enum.auto()


LOST = Lost.VALUE
Binding: TypeAlias = Value | Lost | onnx.TensorProto | onnx.SparseTensorProto


class LostError(Exception):
    """A result depends on a node that has already been reported."""


Ending: TypeAlias = Callable[[Sequence[Sequence[Value]]], Callable[[list[Value]], list[Value]]]
"""From a graph's results on every path, makes a function that gives each the same ranks."""


@dataclass
class _Model:
    file: ModelFile
    findings: Findings
    steps: int = 0
    surveyed: set[files.FunctionKey] = field(default_factory=set)
    shortcuts: list[Size] = field(default_factory=list)
    """The conditions on which paths have split for speed."""


def _standard_opset(imports: Sequence[onnx.OperatorSetIdProto]) -> int | None:
    return max((each.version for each in imports if each.domain in ("", "ai.onnx")), default=None)


def _can_join(lists: Sequence[Sequence[Value]]) -> bool:
    return not any(
        ranks_differ(a, b) for other in lists[1:] for a, b in zip(lists[0], other, strict=True)
    )


@dataclass(frozen=True)
class Frame:
    """The names in scope, and the attributes of the function being called."""

    model: _Model
    opset: int | None
    values: ChainMap[str, Binding] = field(default_factory=ChainMap)
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    nodes: Sequence[onnx.NodeProto] = ()
    readers: Mapping[str, Sequence[onnx.NodeProto]] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    combined: Container[str] = ()
    depth: int = 0
    location: str | None = None
    """Stands for each node's own, within the standard definition of an operator."""
    scope: Scope | None = None
    """The region in which the current node stands."""
    caller: Scope | None = None
    """The region of the node that this graph belongs to."""
    repeats: bool = False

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

    def run_graph(
        self,
        graph: onnx.GraphProto,
        inputs: Mapping[str, Binding],
        ending: Ending | None = None,
        *,
        repeats: bool = False,
    ) -> list[Value]:
        own: dict[str, Binding] = {tensor.name: tensor for tensor in graph.initializer}
        own |= {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        inner = replace(self, values=self.values.new_child({**own, **inputs}), repeats=repeats)
        return inner._start(graph.node, [value.name for value in graph.output], ending)

    def run_body(
        self, graph: onnx.GraphProto, arguments: Sequence[Value], *, repeats: bool = False
    ) -> list[Value]:
        initialized = {tensor.name for tensor in graph.initializer}
        names = [value.name for value in graph.input]
        if len(names) < len(arguments) or not initialized.issuperset(names[len(arguments) :]):
            checks.fail("a graph takes {} inputs, but is given {}", len(names), len(arguments))
        return self.run_graph(graph, dict(zip(names, arguments, strict=False)), repeats=repeats)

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
            repeats=False,
        )
        return inner._start(function.node, function.output)

    def users(self, name: str) -> Iterator[onnx.NodeProto | None]:
        """The nodes that read a value, through any Identity. None stands for the caller."""
        if name in self.outputs:
            yield None
        for node in self.readers.get(name, ()):
            yield from self.users(node.output[0]) if node.op_type == "Identity" else [node]

    def is_combined(self, name: str) -> bool:
        """Whether a value, or one made from it, may meet another tensor in some node."""
        return self.caller is not None or name in self.combined

    def where(self, node: onnx.NodeProto) -> str:
        label = node.name or next(iter(node.output), "")
        prefix = f"{self.file.path.name}: " if self.file.path else ""
        return self.location or f"{prefix}{quoted(node.op_type)[1:-1]} node {quoted(label)}"

    def _start(
        self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], ending: Ending | None = None
    ) -> list[Value]:
        self.file.check_depth(self.depth)
        order = ordering.schedule(self.file, nodes, outputs)
        inner = replace(
            self,
            nodes=order,
            readers=ordering.readers(order),
            outputs=outputs,
            depth=self.depth + 1,
            caller=self.scope,
        )
        if self.scope is None:
            inner = replace(inner, combined=ordering.combined(order))
        root = Path(context.scope(), self.values)
        inner._run(root)
        return inner._finish(root, ending)

    def _run(self, root: Path) -> None:
        """Converts the nodes. One that splits the path waits for all that do not depend on it."""
        waiting = [(node, ordering.names_read(node)) for node in self.nodes]
        needed = Counter([*self.outputs, *(name for _, names in waiting for name in names)])
        may_split = False
        while waiting:
            pending, waiting = waiting, []
            delayed: set[str] = set()
            for node, names in pending:
                if delayed.isdisjoint(names) and self._advance(root, node, may_split):
                    for name in names:
                        needed[name] -= 1
                        if not needed[name]:
                            del needed[name]
                    with context.at(self.where(node)):
                        root.rejoin(needed, self._prefer_outside_loop)
                else:
                    waiting.append((node, names))
                    delayed.update(node.output)
                may_split = False
            may_split = True

    def _advance(self, root: Path, node: onnx.NodeProto, may_split: bool) -> bool:
        """False if the node was left for later."""
        with context.at(self.where(node)):
            if root.fork or may_split:
                root.advance(functools.partial(self._step_or_split, root, node, _MAX_SPLITS))
                return True
            try:
                self._on(root)._step(node)
            except UndecidedError:
                return False
        return True

    def _on(self, path: Path) -> Frame:
        return replace(self, values=path.values, scope=path.scope)

    def _step_or_split(
        self, root: Path, node: onnx.NodeProto, splits: int, path: Path, optional: bool
    ) -> None:
        frame = self._on(path)
        try:
            return frame._attempt(node) if optional else frame._step(node)
        except UndecidedError as cause:
            if not splits:
                raise context.unsupported(f"{cause.what} is known only at run time") from None
            if sum(1 for _ in root.ends()) < MAX_PATHS:
                path.split(cause)
            else:
                checks.decide(cause.condition, cause.what, cause.default)
        again = functools.partial(self._step_or_split, root, node, splits - 1)
        return path.advance(again, optional=optional)

    def _attempt(self, node: onnx.NodeProto) -> None:
        """Takes a step on a path that is no reason to refuse the whole model."""
        obstacles = self.model.findings.obstacles
        known = len(obstacles)
        try:
            self._step(node)
        except Failure:
            raise
        except CompileError as error:
            raise Failure("{}", [error.message]) from None
        if found := obstacles[known:]:
            del obstacles[known:]
            checks.fail("{}", found[0].reason)

    def _caller_can_split(self, fork: Fork) -> bool:
        unknowns = symbolic.unknowns(fork.cause.condition)
        return self.caller is not None and unknowns <= self.caller.unknowns.keys()

    def _prefer_outside_loop(self, fork: Fork) -> None:
        """Asks for two loops in place of a branch that every trip takes the same way."""
        if self.repeats and self._caller_can_split(fork):
            raise fork.cause

    def _finish(self, root: Path, ending: Ending | None) -> list[Value]:
        def results(path: Path) -> list[Value]:
            found = [self._on(path)._lookup(name) for name in self.outputs]
            if None in found:
                raise self.file.damaged("an output is missing")
            return [result for result in found if result is not None]

        if ending:
            align = ending([results(path) for path in root.ends()])
            return root.join_all(lambda path: align(results(path)), self._prefer_outside_loop)
        while root.fork and not _can_join([results(path) for path in root.ends()]):
            if self._caller_can_split(root.fork):
                raise root.fork.cause
            root.settle(root.fork)
        return root.join_all(results, self._prefer_outside_loop)

    def _lookup(self, name: str) -> Value | None:
        if not name:
            return None
        scope = next((each for each in self.values.maps if name in each), None)
        if scope is None:
            raise self.file.damaged(f"{quoted(name)} is used, but never defined")
        value = scope[name]
        if isinstance(value, onnx.TensorProto) and value.data_type in nibbles.STORAGE:
            levels = tensors.constant(self.file.widened_nibbles(value), name=name)
            value = scope[name] = nibbles.Nibbles.of(levels)
        elif isinstance(value, onnx.TensorProto):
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
        context.builder().stretches.clear()
        try:
            results = self._convert(node)
            self._offer_shortcut()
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

    def _offer_shortcut(self) -> None:
        """Asks for a path without the last node's broadcasts, unless one was not taken before."""
        active = context.builder()
        stretches, active.stretches = active.stretches, []
        if stretches and any(sizes.resolve(each) == 0 for each in self.model.shortcuts):
            return
        if cause := namesakes.shortcut(stretches):
            if cause.condition not in self.model.shortcuts:
                self.model.shortcuts.append(cause.condition)
            raise cause

    def _convert(self, proto: onnx.NodeProto) -> Sequence[Value]:
        if function := self.file.functions.get(files.function_key(proto)):
            inputs = [self._lookup(name) for name in proto.input]
            return self.call(function, inputs, self.attributes_of(proto))
        schema, convert = self._operator(proto)
        node = Node(proto, schema, [self._lookup(name) for name in proto.input], self)
        results = convert(node)
        node.require_all_read()
        return results if isinstance(results, Sequence) else [results]

    def _operator(self, node: onnx.NodeProto) -> tuple[Schema, Converter]:
        domain, kind = "" if node.domain == "ai.onnx" else node.domain, node.op_type
        is_standard = not domain and kind in OPERATORS
        # ONNX Runtime had some operators before the standard took them up.
        if (domain, kind) in CONTRIBUTED and not (
            is_standard and Schema.find(kind, self.opset or 1)
        ):
            return CONTRIBUTED[domain, kind]
        if is_standard:
            return self._schema(node), OPERATORS[kind]
        if domain in _FOR_ONE_PROCESSOR or (domain, kind) == (MICROSOFT, "EPContext"):
            raise UnsupportedError(
                "ONNX Runtime has optimized this model for one processor, in the domain "
                f"{quoted(domain)}. Pass the original model, or save it from CPUExecutionProvider "
                "with ORT_ENABLE_EXTENDED in place of ORT_ENABLE_ALL",
                str(self.file.path or "ONNX model"),
            )
        if domain not in ("", MICROSOFT):
            raise context.unsupported(f"operators of domain {quoted(domain)} are not supported")
        name = f"{domain}.{kind}" if domain else kind
        raise context.unsupported(f"the operator {quoted(name)} is not supported")

    def _schema(self, node: onnx.NodeProto) -> Schema:
        if self.opset is None:
            raise self.file.damaged("it uses standard operators, but does not import their opset")
        newest = onnx.defs.onnx_opset_version()
        if self.opset > newest:
            message = f"opset {self.opset} is newer than the installed onnx, which has {newest}"
            raise UnsupportedError(message, str(self.file.path or "ONNX model"))
        schema = Schema.find(node.op_type, max(self.opset, OLDEST_OPSET))
        if schema is None or schema.definition.since_version > min(self.opset, NEWEST_OPSET):
            raise context.unsupported(f"{node.op_type} is not supported in opset {self.opset}")
        return schema

    def _survey(self, node: onnx.NodeProto) -> None:
        """Reports the unknown operators in and under a node that cannot be converted."""
        key = files.function_key(node)
        inner = [each for graph in files.subgraphs(node) for each in graph.node]
        if key not in self.file.functions:
            with context.at(self.where(node)), self.model.findings.collecting(UnsupportedError):
                self._operator(node)
        elif key not in self.model.surveyed:
            self.model.surveyed.add(key)
            inner += self.file.functions[key].node
        for each in inner:
            self._survey(each)
