"""Reads TorchScript graphs and objects into plain Python, and changes neither."""

from __future__ import annotations

import contextlib
import functools
import linecache
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.torch.private import operators

MAX_DEPTH = 64
MAX_NODES = 200_000

_CALL_MARK = "rnnexport::call"
_WITH_SCHEMAS = ("aten::", "quantized::", "quantized_decomposed::")
_ANSWERED_BY_PLACE = ("prim::requires_grad", "aten::is_grad_enabled")
_PLACE = re.compile(r'File "([^\n]+)", line (\d+)')
_TRACED_PLACE = re.compile(r"^(.+)\((\d+)\): ", re.MULTILINE)
_TORCH_ELSEWHERE = re.compile(r"(-packages|__torch__|pytorch)/torch/|/torch/nn/")
_MARKED_LINE = re.compile(r"^(.*)\n *~+( <--- HERE)?$", re.MULTILINE)


@dataclass(frozen=True)
class Schema:
    name: str
    """With its namespace, unless that is ATen's."""
    overload: str
    parameters: tuple[str, ...]
    written: str | None
    """The parameter that it changes."""
    result: str
    """The types that it returns."""

    @property
    def returns_tensor(self) -> bool:
        return "Tensor" in self.result


@dataclass(eq=False)
class Node:
    """Its inputs and outputs are the numbers of variables."""

    kind: str
    inputs: list[int]
    outputs: list[int]
    blocks: list[Block]
    schema: Schema | None
    attribute: Any
    """A constant, the name of a member or of a context manager, or the types to test for."""
    location: SourceLocation | None
    source_line: str


@dataclass
class Block:
    inputs: list[int]
    nodes: list[Node]
    outputs: list[int]

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()


@dataclass(frozen=True)
class Type:
    kind: str
    contained: tuple[Type, ...] = ()
    fields: tuple[str, ...] = ()
    name: str = ""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    keyword_only: bool
    has_default: bool
    default: Any = field(compare=False)


@dataclass
class Function:
    """A function, or a method whose block takes `self` before the parameters."""

    block: Block
    parameters: list[Parameter]
    result: Type


def read_function(source: Any) -> Function:
    return _read(source, 0)


def read_method(owner: Any, name: str) -> Function | None:
    return _read(owner._get_method(name), 1) if name in method_names(owner) else None


def method_names(owner: Any) -> list[str]:
    return list(owner._method_names()) if is_script_object(owner) else []


def root_object(module: torch.jit.ScriptModule) -> Any:
    return module._c


def has_hooks(owner: Any) -> bool:
    return bool(owner._get_forward_hooks() or owner._get_forward_pre_hooks())


def is_script_object(value: object) -> bool:
    return isinstance(value, torch._C.ScriptObject)


def get_attribute(owner: Any, name: str) -> Any:
    return owner.getattr(name) if is_script_object(owner) else getattr(owner, name)


def data_attributes(module: torch.jit.ScriptModule) -> dict[str, Any]:
    """What the module itself holds, but for other objects. Lists and dicts come as copies."""
    iterators = torch._C._jit_debug_module_iterators(module._c)  # type: ignore[attr-defined]
    named = iterators["named_attributes"]
    return {name: value for name, value in named if not is_script_object(value)}


def unoptimized() -> contextlib.AbstractContextManager[None]:
    """TorchScript's optimizer has faults of its own, and takes long over each new size."""
    return torch.jit.optimized_execution(False)  # type: ignore[attr-defined]


def identity(owner: Any) -> Hashable:
    """Equal for two wrappers of one object."""
    return hash(owner) if isinstance(owner, torch._C.ScriptModule) else id(owner)


def functional_overload(schema: Schema) -> str | None:
    """The overload of the operator that returns what this one writes."""
    try:
        packet = getattr(torch.ops.aten, schema.name)
        operator = operators.describe(getattr(packet, schema.overload or "default"))
        functional = operator.functional() if operator else None
    except (AttributeError, RuntimeError):
        return None
    return functional.variant if functional else None


def _read(function: Any, skipped: int) -> Function:
    graph = _inlined(function.graph)
    parameters = [
        Parameter(a.name, _type(a.type), a.kwarg_only, a.has_default_value(), a.default_value)
        for a in function.schema.arguments[skipped:]
    ]
    return Function(_Reader().block(graph, 0), parameters, _type(function.schema.returns[0].type))


def _inlined(source: Any) -> Any:
    """A copy with its calls inlined, and a mark where each began, since inlining hides that."""
    graph = source.copy()
    for call in (
        *graph.findAllNodes("prim::CallFunction"),
        *graph.findAllNodes("prim::CallMethod"),
    ):
        mark = graph.create(_CALL_MARK, 0)
        mark.copyMetadata(call)
        mark.insertBefore(call)
    torch._C._jit_pass_inline(graph)
    return graph


def _type(source: Any) -> Type:
    kind = source.kind().removesuffix("Type")
    if kind not in ("Tuple", "List", "Dict", "Optional"):
        return Type(kind)
    contained = tuple(map(_type, source.containedTypes()))
    text = source.str().removeprefix("NamedTuple(")
    if text == source.str():
        return Type(kind, contained)
    while (flatter := re.sub(r"\([^()]*\)", "", text)) != text:
        text = flatter
    fields = tuple(re.findall(r"(\w+) : ", text))
    return Type(kind, contained, fields, source.annotation_str.rpartition(".")[2])


@functools.cache
def parse_schema(text: str) -> Schema | None:
    if text == "(no schema)":
        return None
    schema = torch._C.parse_schema(text)
    written = (a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write)
    return Schema(
        schema.name.removeprefix("aten::"),
        schema.overload_name,
        tuple(argument.name for argument in schema.arguments),
        next(written, None),
        ", ".join(str(result.type) for result in schema.returns),
    )


def _place(description: str) -> tuple[SourceLocation | None, str]:
    """Where a node came from, and the text of that line."""
    if match := _PLACE.search(description):
        marked = _MARKED_LINE.search(description, match.end())
        return _location(match[1], match[2]), marked[1].strip() if marked else ""
    frames = _TRACED_PLACE.findall(description)
    if not frames:
        return None, ""
    location = _location(*next((each for each in frames if not _in_torch(each[0])), frames[0]))
    return location, linecache.getline(location.file, location.line).strip()


def _in_torch(file: str) -> bool:
    """The path may be another machine's, and a user's folder may be named `torch` too."""
    return file.startswith(f"{torch.__path__[0]}/") or bool(_TORCH_ELSEWHERE.search(file))


def _location(file: str, line: str) -> SourceLocation:
    """Errors quote the line from the file, so a name must not lead them to a device or a pipe."""
    with contextlib.suppress(OSError):
        if Path(file).exists() and not Path(file).is_file():
            file = f"<{file}>"
    return SourceLocation(file, int(line))


def _attribute(node: Any) -> Any:
    if node.kind() == "prim::isinstance":
        return tuple(map(_type, node.tys("types")))
    if node.kind() == "prim::Enter":
        return node.input().type().annotation_str
    if node.kind() != "prim::Constant":
        return node.s("name") if node.hasAttribute("name") else None
    return None if node.output().type().kind() == "FunctionType" else node.output().toIValue()


class _Reader:
    def __init__(self) -> None:
        self._count = 0
        self._call: tuple[SourceLocation, str] | None = None
        """The place of the call being read, which stands for any place in PyTorch's own code."""

    def block(self, source: Any, depth: int) -> Block:
        nodes = []
        for each in source.nodes():
            if each.kind() == _CALL_MARK:
                location, line = _place(each.sourceRange())
                self._call = (location, line) if location and not _in_torch(location.file) else None
            else:
                nodes.append(self._node(each, depth))
        return Block(_numbers(source.inputs()), nodes, _numbers(source.outputs()))

    def _node(self, source: Any, depth: int) -> Node:
        location, line = _place(source.sourceRange())
        if location and _in_torch(location.file) and source.kind() not in _ANSWERED_BY_PLACE:
            location, line = self._call or (location, line)
        self._count += 1
        if self._count > MAX_NODES:
            raise UnsupportedError(f"the model has over {MAX_NODES} nodes, which is the limit")
        if depth > MAX_DEPTH:
            message = f"branches and loops nest over {MAX_DEPTH} deep, which is the limit"
            raise UnsupportedError(message, location)
        return Node(
            source.kind(),
            _numbers(source.inputs()),
            _numbers(source.outputs()),
            [self.block(each, depth + 1) for each in source.blocks()],
            parse_schema(source.schema()) if source.kind().startswith(_WITH_SCHEMAS) else None,
            _attribute(source),
            location,
            line,
        )


def _numbers(values: Any) -> list[int]:
    return [value.unique() for value in values]
