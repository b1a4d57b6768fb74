"""The objects, tensors and constants that a model holds, read as the interpreter reaches them."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from rnnexport._builder import context
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.values import (
    ALWAYS,
    Attribute,
    DictCell,
    Items,
    ListCell,
    now,
)
from rnnexport._importers.torch.private import script

DEVICE = "cpu"


@dataclass(eq=False)
class Object:
    """A module, or another object that the model holds."""

    source: Any
    path: str
    attributes: dict[str, Attribute] = field(default_factory=dict)


class Model:
    """Its cells outlast the attempts to import it, each of which has its own builder."""

    def __init__(self, held: Held) -> None:
        self._held = held
        self._objects: dict[Hashable, Object] = {}
        self._methods: dict[tuple[Object, str], script.Function | None] = {}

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

    def values(self) -> Iterator[Any]:
        """What the attributes that have been reached so far hold now."""
        for owner in self._objects.values():
            yield from map(heap.current().peek, owner.attributes.values())

    def value(self, source: Any, path: str, *, lasting: bool = True) -> Any:
        """A list or a dict that is not `lasting` is made anew each time that it is reached."""

        def inner(key: object, item: Any) -> Any:
            return self.value(item, f"{path}.{key}", lasting=lasting)

        born = ALWAYS if lasting else now()
        if isinstance(source, torch.Tensor):
            return self._held.ref(source, path)
        if isinstance(source, bool | int | float | complex | str | enum.Enum | None):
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
        return self._objects.setdefault(script.identity(source), Object(source, path))
