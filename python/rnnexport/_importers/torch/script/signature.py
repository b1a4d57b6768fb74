"""The arguments and the result of the compiled method."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from rnnexport import _structure
from rnnexport._builder import checks, context, program
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Operand, Scalar, Tensor
from rnnexport._errors import InputError
from rnnexport._importers.request import Path, Request
from rnnexport._importers.torch.abstract import heap, inputs, lists, quantized, results, runs
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.crossing import Lessons
from rnnexport._importers.torch.abstract.values import (
    Choice,
    DictCell,
    Layout,
    ListCell,
    Ref,
    Storage,
    new_list,
)
from rnnexport._importers.torch.private.script import Function, Parameter, Type
from rnnexport._importers.torch.script.model import Model

_ACCEPTED: dict[str, Any] = {
    "Tensor": torch.Tensor | np.ndarray,
    "Int": int,
    "Float": float | int,
    "Number": float | int,
    "Bool": bool,
    "String": str,
    "None": type(None),
    "Tuple": tuple | list,
    "List": tuple | list,
    "Dict": Mapping,
}


class Arguments:
    def __init__(self, function: Function, request: Request) -> None:
        self._parameters = function.parameters
        names = [parameter.name for parameter in self._parameters]
        self._examples = request.bind(names)
        missing = [
            p.name for p in self._parameters if p.name not in self._examples and not p.has_default
        ]
        if missing:
            raise InputError(
                f"TorchScript does not record the shapes of inputs, so give an example for "
                f"{', '.join(map(repr, missing))}"
                + f" of {request.method}"
                * (request.method != "forward")
            )
        leaves = request.leaves(names) if request.has_examples else []
        self.leaves = {
            leaf.path: leaf for leaf in leaves if leaf.is_tensor and _is_input(leaf.example)
        }
        self._inputs: list[tuple[Tensor, Ref]] = []

    def declare(self, model: Model, pinned: inputs.Pinned) -> list[Any]:
        """Adds the inputs to the current program, and gives the value of each parameter."""
        roots: dict[str, Size] = {}
        added = {path: inputs.add(leaf, pinned, roots) for path, leaf in self.leaves.items()}
        refs = {path: Ref(Storage(x), x, Layout.AS_INPUTS) for path, x in added.items()}
        self._inputs = [(added[path], refs[path]) for path in added]
        return [
            _convert(self._examples[p.name], p.type, (p.name,), refs)
            if p.name in self._examples
            else model.value(p.default, p.name, lasting=False)
            for p in self._parameters
        ]

    def dense_inputs(self) -> tuple[int, ...]:
        return tuple(range(len(self._inputs))) if heap.current().strides.matter else ()

    def write_back(self) -> None:
        for x, ref in self._inputs:
            if (final := heap.read(ref)) is not x:
                program.write_back(x, final)

    def describe(self) -> tuple[_structure.Parameter, ...]:
        positions = iter(range(len(self.leaves)))

        def leaf(value: object, _: str) -> _structure.Node | None:
            return _structure.Tensor(next(positions)) if _is_input(value) else None

        described, skipped = [], False
        for parameter in self._parameters:
            node = default = _plain_default(parameter)
            if parameter.name in self._examples:
                node = _structure.describe(self._examples[parameter.name], leaf, parameter.name)
            skipped |= node is None
            if node is not None:
                passing: _structure.Passing = (
                    "keyword" if skipped or parameter.keyword_only else "either"
                )
                described.append(_structure.Parameter(parameter.name, node, passing, default))
        return tuple(described)


def _is_input(value: object) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray)


def _plain_default(parameter: Parameter) -> _structure.Node | None:
    if parameter.has_default and isinstance(parameter.default, _structure.Plain):
        return _structure.Constant(parameter.default)
    return None


def _convert(example: Any, declared: Type, path: Path, refs: Mapping[Path, Ref]) -> Any:
    if declared.kind == "Optional":
        return None if example is None else _convert(example, declared.contained[0], path, refs)
    if isinstance(example, np.generic):
        example = example.item()
    fits = isinstance(example, _ACCEPTED.get(declared.kind, ()))
    if not fits or (declared.kind == "Tuple" and len(example) != len(declared.contained)):
        name = ".".join(map(str, path))
        raise InputError(
            f"the example for '{name}' is a {type(example).__qualname__} that does not fit the "
            f"declared type, {declared.kind}"
        )
    if declared.kind not in ("Tuple", "List", "Dict"):
        return refs.get(path, float(example) if declared.kind == "Float" else example)
    items = {
        key: _convert(item, _item_type(declared, key), (*path, key), refs)
        for key, item in (example.items() if declared.kind == "Dict" else enumerate(example))
    }
    if declared.kind == "Dict":
        return DictCell(items)
    return tuple(items.values()) if declared.kind == "Tuple" else new_list(*items.values())


def _item_type(declared: Type, key: Any) -> Type:
    if declared.kind == "Optional":
        return _item_type(declared.contained[0], key)
    if not declared.contained:
        return declared
    return declared.contained[key if declared.kind == "Tuple" else -1]


def _settled(value: Any) -> Any:
    """Joins the options of a result as far as they agree in form. The example picks the rest."""
    value = heap.narrowed(value)
    if isinstance(value, Choice):
        value = _joined(value)
    while isinstance(value, Choice):
        condition, first, rest = value.parted()
        value = first if checks.decide(condition, f"whether the result is {value!r}") else rest
    return heap.definite(value)


def _joined(value: Any) -> Any:
    if not isinstance(value, Choice):
        return value
    condition, first, rest = value.parted()
    return Brancher(value, Lessons()).branch(condition, lambda: [first], lambda: [_joined(rest)])[0]


def _container(declared: Type, record: runs.Record) -> _structure.Container:
    """Of the items in a list of run-time length."""
    item = _item_type(declared, 0)
    if record.kind is tuple and len(item.fields) == len(record.keys):
        return _structure.Container("namedtuple", (), item.fields, item.name)
    if record.kind is DictCell:
        return _structure.Container("dict", (), record.keys)
    return _structure.Container("tuple" if record.kind is tuple else "list", ())


def describe_result(value: Any, declared: Type, outputs: list[Operand]) -> _structure.Node:
    """Adds the tensors and run-time numbers of a result to `outputs`."""
    value = _settled(value)

    def each(entries: Sequence[tuple[Any, Any]]) -> tuple[_structure.Node, ...]:
        return tuple(describe_result(v, _item_type(declared, k), outputs) for k, v in entries)

    if isinstance(value, Ref):
        outputs.append(heap.read(value))
        return _structure.Tensor(len(outputs) - 1)
    if isinstance(value, Sym | Scalar):
        outputs.append(value)
        return _structure.Scalar(len(outputs) - 1)
    if isinstance(value, ListCell):
        segments = lists.segments_of(value)
        if not results.is_short(segments):
            return results.describe_list(segments, outputs, functools.partial(_container, declared))
        return _structure.Container("list", each([*enumerate(lists.spelled_out(segments))]))
    if isinstance(value, DictCell) and declared.kind != "Class":
        entries = _settled(heap.load(value))
        return _structure.Container("dict", each([*entries.items()]), tuple(entries))
    if isinstance(value, quantized.Quantized):
        quantized.refuse_as_result()
    if isinstance(value, tuple):
        named = declared.contained[0] if declared.kind == "Optional" else declared
        kind: Any = "namedtuple" if named.fields else "tuple"
        return _structure.Container(kind, each([*enumerate(value)]), named.fields, named.name)
    if not isinstance(value, _structure.Plain):
        raise context.unsupported("only tensors, numbers and containers of them can be returned")
    return _structure.Constant(value)
