"""The names by which users know a method's inputs and outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rnnexport._runtime.entries import Entry
from rnnexport._structure import Container, Node, Omissible, Plain, Scalar, Tensor, entries_of

Path = tuple[Plain, ...]
Named = list[tuple[str, list[int]]]
"""Names, each with the positions of its tensors. Of two alike, the first is likelier."""


def keyed(node: Container) -> list[tuple[Plain, Node]]:
    keys = node.keys if node.kind in ("dict", "dataclass") else range(len(node.items))
    return list(zip(keys, node.items, strict=True))


def parts(node: Node, path: Path, *, by_name: bool = True) -> Iterator[tuple[Path, Node]]:
    """The node and all that is in it. A named tuple's items come by position, and `by_name`."""
    node = node.node if isinstance(node, Omissible) else node
    yield path, node
    if isinstance(node, Container):
        fields = (
            zip(node.keys, node.items, strict=True) if by_name and node.kind == "namedtuple" else ()
        )
        for key, item in (*keyed(node), *fields):
            yield from parts(item, (*path, key), by_name=by_name)


def positions_in(node: Node) -> list[int]:
    return list(
        dict.fromkeys(x.index for _, x in parts(node, ()) if isinstance(x, Tensor | Scalar))
    )


def _label(path: Path) -> str:
    return ".".join(map(str, path))


def of_inputs(entry: Entry) -> Named:
    named = [(spec.name, [i]) for i, spec in enumerate(entry.signature.inputs)]
    for parameter in entry.structure.parameters:
        for path, node in parts(parameter.node, (parameter.name,)):
            named.append((_label(path), positions_in(node)))
    return [pair for pair in named if pair[1]]


def of_constants(entry: Entry) -> set[str]:
    """The arguments that are compiled in, with and without the method's name."""
    return {
        prefix + _label(path)
        for parameter in entry.structure.parameters
        for path, node in parts(parameter.node, (parameter.name,))
        for prefix in ("", f"{entry.name}.")
        if not positions_in(node)
    }


def _output_labels(path: Path) -> list[str]:
    return [_label(("output", *path))] + [_label(path), f"output_{_label(path)}"] * bool(path)


def of_outputs(entry: Entry) -> Named:
    named = [(spec.name, [i]) for i, spec in enumerate(entry.signature.outputs)]
    for path, node in parts(entry.structure.result, ()):
        named += [(label, positions_in(node)) for label in _output_labels(path)]
        # An ONNX sequence `y` has the items `y.0`, `y.1` and so on.
        own = positions_in(node) if isinstance(node, Container) and node.kind == "list" else []
        if own and (first := entry.signature.outputs[own[0]].name).endswith(".0"):
            named.append((first.removesuffix(".0"), own))
    return [pair for pair in named if pair[1]]


def paths_to_output(entry: Entry, name: str) -> list[Path]:
    """Where in the result the meanings of a name lie, with positions for a named tuple's fields."""
    meanings = [positions for label, positions in of_outputs(entry) if label == name]
    found = [
        (positions_in(node), path)
        for path, node in parts(entry.structure.result, (), by_name=False)
    ]
    return [path for meaning in meanings for positions, path in found if positions == meaning]


def replacements(entry: Entry) -> dict[int, int]:
    """For an input in a list or a dict of the caller's, the output that a call leaves there."""
    parameters = {parameter.name: parameter.node for parameter in entry.structure.parameters}
    found: dict[int, int] = {}
    for update in entry.structure.updates:
        old = dict(parts(parameters[update.parameter], ()))
        for path, new in parts(update.contents, update.path):
            if isinstance(new, Tensor) and isinstance(given := old.get(path), Tensor):
                found[given.index] = new.index
    return found


def examples_of(entry: Entry, values: Mapping[str, Any]) -> dict[int, Any]:
    """By position, the examples that are among those of the parameters."""
    found: dict[int, Any] = {}

    def visit(node: Node, value: Any) -> None:
        if isinstance(node, Tensor | Scalar) and value is not None:
            found[node.index] = value
        elif isinstance(node, Omissible):
            visit(node.node, value)
        elif isinstance(node, Container):
            for key, item in keyed(node):
                visit(item, items_of(value).get(key))

    for parameter in entry.structure.parameters:
        visit(parameter.node, values.get(parameter.name))
    return found


def bound(entry: Entry, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    names = (each.name for each in entry.structure.parameters if each.passing != "keyword")
    return {**dict(zip(names, args, strict=False)), **kwargs}


def items_of(value: Any) -> Mapping[Any, Any]:
    return dict(enumerate(value)) if isinstance(value, tuple | list) else entries_of(value) or {}


def stars_in(pattern: str, name: str) -> tuple[str, ...] | None:
    """What each `*` stands for, or None if the name does not match."""
    match = re.fullmatch("(.*?)".join(map(re.escape, pattern.split("*"))), name, re.DOTALL)
    return match.groups() if match else None
