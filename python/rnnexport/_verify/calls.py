"""Moves between a method's flat list of tensors and its nested arguments and results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rnnexport._runtime.arguments import Arguments
from rnnexport._runtime.arrays import is_torch, view_of
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.plan import value_of
from rnnexport._structure import (
    Container,
    Node,
    Omissible,
    Plain,
    Scalar,
    Tensor,
    entries_of,
    remade,
    tensors_in,
)

Array: TypeAlias = NDArray[Any]
Given: TypeAlias = tuple[Sequence[Any], Mapping[str, Any]]
"""The positional and keyword arguments of a call."""
Path: TypeAlias = tuple[Plain, ...]


def flatten(entry: Entry, given: Given) -> list[Array]:
    """One array for each input in the signature. Raises `InputError` if they do not fit."""
    args, kwargs = _copied(given)
    return list(Arguments(entry.structure, entry.signature.inputs, args, kwargs).arrays)


def arguments(entry: Entry, arrays: Sequence[Any], like: Given | None = None) -> Given:
    """The arguments that hold these arrays or tensors, passed and nested as in `like`."""
    parameters = entry.structure.parameters
    if like is None:
        values = [(parameter, _nest(parameter.node, arrays, None)) for parameter in parameters]
        return (
            [value for parameter, value in values if parameter.passing != "keyword"],
            {each.name: value for each, value in values if each.passing == "keyword"},
        )
    nodes = {parameter.name: parameter.node for parameter in parameters}
    return (
        [_nest(each.node, arrays, value) for each, value in zip(parameters, like[0], strict=False)],
        {name: _nest(nodes[name], arrays, value) for name, value in like[1].items()},
    )


def packed_inputs(entry: Entry) -> set[int]:
    """The inputs that belong to a `PackedSequence`, whose sizes follow from its data."""

    def inputs(node: Node, is_packed: bool) -> Iterator[int]:
        if isinstance(node, Tensor) and is_packed:
            yield node.index
        if isinstance(node, Omissible):
            yield from inputs(node.node, is_packed)
        for item in node.items if isinstance(node, Container) else ():
            yield from inputs(item, getattr(node, "name", "") == "PackedSequence")

    return {
        index for parameter in entry.structure.parameters for index in inputs(parameter.node, False)
    }


def outputs(entry: Entry, result: Any, arrays: Sequence[Any]) -> dict[str, Array]:
    """A copy of all that a call with `arrays` gave, by name: results, then mutated inputs."""
    specs = entry.signature.inputs
    mutated = [(spec.name, x) for spec, x in zip(specs, arrays, strict=True) if spec.mutated]
    given = [pair for pair in results(entry, result) if not isinstance(pair[1], str | None)]
    return by_name([*given, *mutated])


def results(entry: Entry, result: Any) -> list[tuple[str, Any]]:
    """The leaves of a result, under the model's names where it nests as the model's does."""
    names = dict(_output_names(entry, entry.structure.result, ()))
    return [(names.get(path) or label("output", path), leaf) for path, leaf in leaves(result)]


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    entries = entries_of(value)
    if entries is not None or isinstance(value, tuple | list):
        for key, item in enumerate(value) if entries is None else entries.items():
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def label(root: str, path: Path) -> str:
    return ".".join(map(str, (root, *path)))


def by_name(values: Sequence[tuple[str, Any]]) -> dict[str, Array]:
    """A copy of each as an array. A name that is taken grows an underscore."""
    named: dict[str, Array] = {}
    for name, value in values:
        while name in named:
            name += "_"
        is_plain = isinstance(value, int | float | complex | np.ndarray | np.generic)
        array = view_of(value, name) if is_torch(value) else value if is_plain else repr(value)
        named[name] = np.array(array)
    return named


def _copied(value: Any) -> Any:
    """The caller's tensors stay as they are, and one that is given twice becomes two."""
    if (entries := entries_of(value)) is not None:
        return {key: _copied(item) for key, item in entries.items()}
    if isinstance(value, tuple | list):
        return tuple(map(_copied, value))
    if is_torch(value):
        return value.detach().cpu().contiguous().clone()
    return value.copy() if isinstance(value, np.ndarray) else value


def _nest(node: Node, arrays: Sequence[Any], like: Any) -> Any:
    match node:
        case Tensor(index):
            return arrays[index]
        case Scalar(index):
            return arrays[index].item()
        case Omissible(inner, shapes):
            given = tuple(tuple(arrays[index].shape) for index in tensors_in(inner))
            return None if given == shapes else _nest(inner, arrays, like)
        case Container("dict" | "dataclass", items, keys):
            old, pairs = entries_of(like) or {}, zip(keys, items, strict=True)
            new = {key: _nest(item, arrays, old.get(key)) for key, item in pairs}
            return remade(like, [new[key] for key in old]) if old else new
        case Container(kind, items):
            values = [_nest(item, arrays, like and like[i]) for i, item in enumerate(items)]
            return getattr(like, "_make", list if kind == "list" else tuple)(values)
    return value_of(node) if like is None else like


def _output_names(entry: Entry, node: Node, path: Path) -> Iterator[tuple[Path, str]]:
    match node:
        case Tensor(index) | Scalar(index):
            yield path, entry.signature.outputs[index].name
        case Container(kind, items, keys):
            is_keyed = kind in ("dict", "dataclass")
            for key, item in zip(keys if is_keyed else range(len(items)), items, strict=True):
                yield from _output_names(entry, item, (*path, key))
