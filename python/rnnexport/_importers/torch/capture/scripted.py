"""TorchScript modules and functions that Python code holds, run by TorchScript's own importer."""

from __future__ import annotations

import collections
from typing import Any

import torch

from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.values import Attribute, DictCell, ListCell
from rnnexport._importers.torch.capture import run
from rnnexport._importers.torch.private import script
from rnnexport._importers.torch.script.interpreter import Interpreter
from rnnexport._importers.torch.script.model import Model, Object


class Scripted:
    def __init__(self, root: torch.nn.Module, held: Held) -> None:
        self.model = Model(held)
        for name, module in root.named_modules():
            if isinstance(module, torch.jit.ScriptModule):
                self.model.value(script.root_object(module), name)
                for own, tensor in (*module.named_buffers(name), *module.named_parameters(name)):
                    held.register(tensor, own, "parameter")

    def _object(self, native: Any) -> Object:
        found: Object = self.model.value(native, "scripted")
        return found

    def _attribute(self, module: torch.jit.ScriptModule, name: str) -> Attribute | None:
        is_data = name in script.data_attributes(module)
        return (
            self.model.attribute(self._object(script.root_object(module)), name)
            if is_data
            else None
        )

    def get(self, module: torch.jit.ScriptModule, name: str) -> Any:
        cell = self._attribute(module, name)
        return getattr(module, name) if cell is None else run.current().world.real(heap.load(cell))

    def put(self, module: torch.jit.ScriptModule, name: str, value: Any) -> None:
        if (cell := self._attribute(module, name)) is None:
            raise run.Definitive(f"'{name}' cannot be set on a scripted module")
        heap.store(cell, run.current().world.abstract(value))

    def call(self, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        active = run.current()
        is_method = isinstance(callee, torch.ScriptMethod)
        owner = [self._object(callee.owner)] if is_method else []
        function = (
            self.model.method(owner[0], callee.name) if is_method else script.read_function(callee)
        )
        assert function is not None
        given = dict(zip((each.name for each in function.parameters), args, strict=False)) | kwargs
        values = [
            active.world.abstract(float(x) if p.type.kind == "Float" and type(x) is int else x)
            for p in function.parameters
            for x in [given.get(p.name, p.default)]
        ]
        active.world.sync()
        interpreter = Interpreter(self.model, active.lessons)
        result = interpreter.call(function, [*owner, *map(_copied, values)])
        for obstacle in interpreter.obstacles:
            active.refuse(run.Definitive(obstacle.reason, obstacle.location))
        active.work += 1
        active.world.refresh()
        real, declared = active.world.real(result), function.result
        make: Any = collections.namedtuple
        return make(declared.name, declared.fields)(*real) if declared.fields else real


def _copied(value: Any) -> Any:
    """A script gets a copy of each list and dict."""
    kind = next((each for each in (ListCell, DictCell) if isinstance(value, each)), None)
    return value if kind is None else kind(heap.load(value))
