"""Moves between a model's flat list of tensors and its nested arguments and results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rnnexport._cli.inputs import Array, Inputs, nested
from rnnexport._runtime import CompiledModel
from rnnexport._runtime.arguments import Arguments
from rnnexport._runtime.arrays import is_torch, view_of
from rnnexport._runtime.plan import value_of
from rnnexport._structure import Constant, Container, Node, Parameter, Scalar, Tensor


def parameters_of(model: CompiledModel) -> Sequence[Parameter]:
    return model._library.structure.parameters


def flatten(model: CompiledModel, inputs: Inputs) -> list[Array]:
    """One array for each input in the signature. Raises `InputError` if they do not fit."""
    parameters = parameters_of(model)
    named = nested(inputs.named, {parameter.name for parameter in parameters}.__contains__)
    return list(Arguments(parameters, model.signature.inputs, inputs.positional, named).arrays)


def arguments(model: CompiledModel, arrays: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The positional and keyword arguments that hold these arrays or tensors."""
    values = [(parameter, _nest(parameter.node, arrays)) for parameter in parameters_of(model)]
    return (
        [value for parameter, value in values if parameter.passing != "keyword"],
        {parameter.name: value for parameter, value in values if parameter.passing == "keyword"},
    )


def outputs(model: CompiledModel, result: Any, arrays: Sequence[Any]) -> dict[str, Array]:
    """A copy of all that a call with `arrays` gave, by name: results, then mutated inputs."""
    given = list(_leaves(model, model._library.structure.result, result, "output"))
    specs = model.signature.inputs
    given += [(spec.name, array) for spec, array in zip(specs, arrays, strict=True) if spec.mutated]
    named: dict[str, Array] = {}
    for name, value in given:
        while name in named:
            name += "_"
        named[name] = np.array(view_of(value, name) if is_torch(value) else value)
    return named


def _nest(node: Node, arrays: Sequence[Any]) -> Any:
    match node:
        case Tensor(index):
            return arrays[index]
        case Scalar(index):
            return arrays[index].item()
        case Container(kind, items, keys):
            values = [_nest(item, arrays) for item in items]
            if kind == "dict":
                return dict(zip(keys, values, strict=True))
            return values if kind == "list" else tuple(values)
    return value_of(node)


def _leaves(model: CompiledModel, node: Node, value: Any, path: str) -> Iterator[tuple[str, Any]]:
    match node:
        case Tensor(index) | Scalar(index):
            yield model.signature.outputs[index].name, value
        case Container(_, items, keys):
            for key, item in zip(keys or range(len(items)), items, strict=True):
                part = value[key if isinstance(value, Mapping) or not keys else keys.index(key)]
                yield from _leaves(model, item, part, f"{path}.{key}")
        case Constant(None | str()):
            pass
        case _:
            yield path, value
