"""Which nodes of a graph must run, and in what order."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence

import onnx

from rnnexport._importers.onnx.files import ModelFile, quoted, subgraphs

_ONE_TENSOR_AND_SETTINGS = ("Pad", "Reduce", "Reshape", "Slice", "Squeeze", "Tile", "Unsqueeze")


def names_read(node: onnx.NodeProto) -> set[str]:
    """The node's inputs, and the names that its graphs capture."""
    names = set(node.input)
    for graph in subgraphs(node):
        used = {value.name for value in graph.output}.union(*map(names_read, graph.node))
        own = {value.name for value in (*graph.input, *graph.initializer)}
        names |= used - own.union(*(inner.output for inner in graph.node))
    return names - {""}


def readers(order: Sequence[onnx.NodeProto]) -> dict[str, list[onnx.NodeProto]]:
    found: dict[str, list[onnx.NodeProto]] = {}
    for node in order:
        for name in names_read(node):
            found.setdefault(name, []).append(node)
    return found


def combined(order: Sequence[onnx.NodeProto]) -> set[str]:
    """The values that reach a node which reads the elements of several tensors."""
    found: set[str] = set()
    for node in reversed(order):
        names = names_read(node)
        takes_one = len(names) == 1 or node.op_type.startswith(_ONE_TENSOR_AND_SETTINGS)
        if not takes_one or not found.isdisjoint(node.output):
            found |= names
    return found


def schedule(
    file: ModelFile, nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]
) -> list[onnx.NodeProto]:
    """The nodes that `outputs` need. Some converters do not sort them, so this does."""
    producer: dict[str, int] = {}
    for position, node in enumerate(nodes):
        for name in filter(None, node.output):
            if name in producer:
                raise file.damaged(f"{quoted(name)} is defined twice")
            producer[name] = position

    waiting: dict[int, set[int]] = {}
    users: dict[int, list[int]] = {}
    pending = [producer[name] for name in outputs if name in producer]
    while pending:
        position = pending.pop()
        if position not in waiting:
            names = names_read(nodes[position])
            waiting[position] = {producer[name] for name in names if name in producer}
            for needed in waiting[position]:
                users.setdefault(needed, []).append(position)
                pending.append(needed)

    ready = sorted(position for position, needs in waiting.items() if not needs)
    order = []
    while ready:
        position = heapq.heappop(ready)
        order.append(nodes[position])
        for user in users.get(position, ()):
            waiting[user].remove(position)
            if not waiting[user]:
                heapq.heappush(ready, user)
    if len(order) < len(waiting):
        raise file.damaged("its nodes form a cycle")
    return order
