"""The tensors that a model holds."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import torch

from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract.values import ALWAYS, Cell, Layout, Ref, Storage, Stored
from rnnexport._importers.torch.values import array, extent


class Held:
    """Gives one `Ref` for each, however it is reached. Those that overlap share an origin."""

    def __init__(self) -> None:
        self._roles: dict[Hashable, tuple[str, Any]] = {}
        self._refs: dict[Hashable, Ref] = {}
        # Keeping the sources alive keeps their addresses from being used again.
        self._sources: dict[int, list[tuple[torch.Tensor, Ref]]] = {}

    def register(self, tensor: torch.Tensor, name: str, kind: str) -> None:
        self._roles.setdefault(_identity(tensor), (name, kind))

    def is_persistent(self, name: str) -> bool:
        return (name, "non_persistent_buffer") not in self._roles.values()

    def ref(self, source: torch.Tensor, path: str, born: int = ALWAYS) -> Ref:
        data, key = array(source, path), _identity(source)
        if key not in self._refs:
            name, kind = self._roles.get(key, (path, "constant"))
            neighbours = self._sources.setdefault(source.untyped_storage().data_ptr(), [])
            shares = [ref.storage for other, ref in neighbours if _overlap(source, other)]
            stored = Stored(name, data, kind if data.size else "constant")
            storage = Storage(stored, frozenset[Cell](shares), born, name)
            layout = Layout.DENSE if source.is_contiguous() else Layout.UNKNOWN
            first = Tensor(data.dtype, data.shape, data)
            self._refs[key] = Ref(storage, first, layout, None, born, source.stride)
            neighbours.append((source, self._refs[key]))
        return self._refs[key]


def _overlap(one: torch.Tensor, other: torch.Tensor) -> bool:
    starts, ends = zip(extent(one), extent(other), strict=True)
    return bool(max(starts) < min(ends))


def _identity(tensor: torch.Tensor) -> Hashable:
    if extent(tensor) == (0, 0):
        return id(tensor)
    return (
        tensor.data_ptr(),
        tensor.dtype,
        tensor.shape,
        tensor.stride(),
        tensor.is_conj(),
        tensor.is_neg(),
    )
