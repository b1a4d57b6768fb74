"""Gives in-place writes and views their meaning on the builder's immutable tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from rnnexport._builder import layout
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import aten
from rnnexport._importers.torch.private import operators
from rnnexport._importers.torch.private.operators import Operator

CHANNELS_LAST = (torch.channels_last, torch.channels_last_3d)

_RESHAPES = {"reshape", "reshape_as", "flatten", "ravel"}
_CONVERSIONS = {"to", "type_as"}
_DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}
_KEEP_ORDER = {
    *_RESHAPES,
    *_CONVERSIONS,
    *_DROPOUTS,
    *("view", "view_as", "unflatten", "squeeze", "unsqueeze", "alias", "detach", "contiguous"),
}
_PERMUTATIONS = {"permute", "transpose", "t", "swapaxes", "swapdims", "movedim", "mT", "numpy_T"}
_SPLITS = {"split", "split_with_sizes", "chunk", "tensor_split"}


@dataclass(eq=False)
class Storage:
    value: Tensor


@dataclass(frozen=True)
class ViewStep:
    operator: Operator
    arguments: Mapping[str, Any]
    apply: Callable[[Tensor], Any]
    piece: int | None = None
    """Which of the operator's several results."""

    def read(self, parent: Tensor) -> Tensor:
        result = self.apply(parent)
        return result if self.piece is None else result[self.piece]  # type: ignore[no-any-return]

    def write(self, parent: Tensor, value: Tensor) -> Tensor:
        """The parent, with this view of it replaced."""
        name = self.operator.name.rstrip("_")
        if name in _KEEP_ORDER:
            return layout.reshape(value, parent.shape)
        if name in aten.complexes.INVERSES:
            return aten.complexes.INVERSES[name](parent, value)
        if name in _PERMUTATIONS:
            order = self._permutation(parent.rank)
            return layout.transpose(value, [order.index(axis) for axis in range(parent.rank)])
        if name in ("select", "unbind", "slice", *_SPLITS):
            return self._scatter(name, parent, value)
        flat = layout.reshape(parent, [parent.numel])
        positions = self.read(layout.reshape(layout.iota(flat.shape), parent.shape))
        arguments = {"self": flat, "indices": [positions], "values": value, "accumulate": False}
        return layout.reshape(aten.call("index_put", "", arguments), parent.shape)

    def _permutation(self, rank: int) -> list[int]:
        numbered = torch.empty(*range(rank), device="meta")
        return list(self.operator.call({**self.arguments, "self": numbered}).shape)

    def _scatter(self, name: str, parent: Tensor, value: Tensor) -> Tensor:
        dim = self.arguments["dim"]
        common = {"self": parent, "src": value, "dim": dim}
        if name in ("select", "unbind"):
            index = self.arguments.get("index", self.piece)
            return aten.call("select_scatter", "", common | {"index": index})  # type: ignore[no-any-return]
        if name == "slice":
            bounds = {key: self.arguments[key] for key in ("start", "end", "step")}
        else:
            start = sum(piece.shape[dim] for piece in self.apply(parent)[: self.piece])
            bounds = {"start": start, "end": start + value.shape[dim], "step": 1}
        return aten.call("slice_scatter", "", common | bounds)  # type: ignore[no-any-return]


class Alias:
    """A tensor of the model: a storage, or a view of another alias."""

    def __init__(self, value: Tensor, parent: Alias | None = None, step: ViewStep | None = None):
        self.storage: Storage = parent.storage if parent else Storage(value)
        self._view = (parent, step) if parent and step else None
        self._first_value, self._first_contents = value, self.storage.value

    def read(self) -> Tensor:
        if self._view is None:
            return self.storage.value
        if self.storage.value is self._first_contents:
            return self._first_value
        parent, step = self._view
        return step.read(parent.read())

    def write(self, value: Tensor) -> None:
        if self._view is None:
            self.storage.value = value
        else:
            parent, step = self._view
            parent.write(step.write(parent.read(), value))


def shared_operand(node: Node) -> Node | None:
    """The operand whose memory a node's result may share in eager PyTorch, if any."""
    operator = operators.describe(node.target)
    if operator is None or not node.args:
        return None
    arguments = operator.bind(node.args, node.kwargs)
    source = arguments[operator.written[0]] if operator.written else node.args[0]
    if not isinstance(source, Node):
        return None
    if operator.written:
        return source
    if operator.name in _DROPOUTS:
        return None if arguments["train"] and arguments["p"] != 0 else source
    before, after = source.meta.get("val"), node.meta.get("val")
    if isinstance(before, torch.Tensor) and isinstance(after, torch.Tensor):
        if operator.name in _CONVERSIONS:
            return source if before.dtype == after.dtype and not arguments.get("copy") else None
        if may_copy(node) and _always_copies(operator.name, before, after, arguments):
            return None
    return source if operator.returns_view else None


def may_copy(node: Node) -> bool:
    """Whether the strides of a node's operand decide if the result shares its memory."""
    if (operator := operators.describe(node.target)) is None:
        return False
    if operator.name == "to":
        return _format(operator.bind(node.args, node.kwargs)) is not torch.preserve_format
    return operator.name in (*_RESHAPES, "contiguous")


def _format(arguments: Mapping[str, Any]) -> torch.memory_format:
    chosen: torch.memory_format | None = arguments.get("memory_format")
    return torch.preserve_format if chosen is None else chosen


def _always_copies(
    name: str, before: torch.Tensor, after: torch.Tensor, arguments: Mapping[str, Any]
) -> bool:
    """As far as that can be told from static sizes."""
    if not all(type(n) is int for n in (*before.shape, *before.stride(), *after.shape)):
        return False
    example = torch.empty_strided(before.shape, before.stride(), device="meta")
    if name in ("contiguous", "ravel"):
        return not example.is_contiguous() and _format(arguments) not in CHANNELS_LAST
    try:
        example.view(after.shape)
    except RuntimeError:
        return True
    return False
