"""The objects, tensors and constants that a model holds, read as the interpreter reaches them."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator
from typing import Any

import torch

from rnnexport._builder import context
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.export.values import array
from rnnexport._importers.torch_private import script
from rnnexport._importers.torchscript.primitives import DEVICE
from rnnexport._importers.torchscript.values import (
    ALWAYS,
    Attribute,
    Cell,
    DictCell,
    Items,
    Layout,
    ListCell,
    Object,
    Ref,
    Storage,
    Stored,
    now,
)


class Model:
    """Its cells outlast the attempts to import it, each of which has its own builder."""

    def __init__(self, module: torch.jit.ScriptModule | None) -> None:
        named = [*module.named_buffers(), *module.named_parameters()] if module is not None else []
        self._names = {_identity(tensor): name for name, tensor in reversed(named)}
        self._objects: dict[Hashable, Object] = {}
        self._tensors: dict[Hashable, Ref] = {}
        self._memory: dict[int, Cell] = {}
        self._methods: dict[tuple[Object, str], script.Function | None] = {}
        self._sources: list[object] = []
        self.root = self.value(script.root_object(module), "") if module is not None else None

    def attribute(self, owner: Object, name: str) -> Attribute:
        if name not in owner.attributes:
            path = f"{owner.path}.{name}".lstrip(".")
            try:
                source = script.get_attribute(owner.source, name)
            except (AttributeError, RuntimeError) as error:
                raise context.unsupported(f"the attribute '{path}' cannot be read") from error
            owner.attributes[name] = Attribute(self.value(source, path), born=ALWAYS, name=path)
        return owner.attributes[name]

    def method(self, owner: Object, name: str) -> script.Function | None:
        if (owner, name) not in self._methods:
            self._methods[owner, name] = script.read_method(owner.source, name)
        return self._methods[owner, name]

    def attributes(self) -> Iterator[Attribute]:
        """Those that have been reached so far."""
        for owner in self._objects.values():
            yield from owner.attributes.values()

    def value(self, source: Any, path: str, *, lasting: bool = True) -> Any:
        """A list or a dict that is not `lasting` is made anew each time that it is reached."""

        def inner(key: object, item: Any) -> Any:
            return self.value(item, f"{path}.{key}", lasting=lasting)

        born = ALWAYS if lasting else now()
        if isinstance(source, torch.Tensor):
            return self._tensor(source, path)
        if isinstance(source, bool | int | float | str | enum.Enum | None):
            return source
        if isinstance(source, torch.device):
            return DEVICE
        if isinstance(source, tuple):
            return tuple(inner(*pair) for pair in enumerate(source))
        if isinstance(source, list):
            items = Items(tuple(inner(*pair) for pair in enumerate(source)))
            return ListCell(items, born=born, name=path)
        if isinstance(source, dict):
            return DictCell({k: inner(k, v) for k, v in source.items()}, born=born, name=path)
        if isinstance(source, complex):
            raise context.unsupported("complex numbers are not supported")
        return self._objects.setdefault(script.identity(source), Object(source, path))

    def _tensor(self, source: torch.Tensor, path: str) -> Ref:
        data, key = array(source, path), _identity(source)
        if key not in self._tensors:
            # Keeping the source alive keeps its address from being used again.
            self._sources.append(source)
            name = self._names.get(key, path)
            memory = self._memory.setdefault(source.untyped_storage().data_ptr(), Cell(born=ALWAYS))
            storage = Storage(None, frozenset([memory] if data.size else []), ALWAYS, name)
            first = Tensor(data.dtype, data.shape, data)
            layout = Layout.DENSE if source.is_contiguous() else Layout.UNKNOWN
            self._tensors[key] = Ref(storage, first, layout, born=ALWAYS)
            is_weight = key in self._names and data.size > 0
            storage.initial = Stored(name, data, is_weight)
        return self._tensors[key]


def _identity(tensor: torch.Tensor) -> Hashable:
    if tensor.layout != torch.strided or tensor.numel() == 0:
        return id(tensor)
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
