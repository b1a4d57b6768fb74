"""One attempt at a scripted method, which is repeated until it teaches nothing new."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import torch

from rnnexport._builder import context, program, sizes
from rnnexport._builder.checks import Failure
from rnnexport._builder.program import Module
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings, Obstacle
from rnnexport._importers.request import Request
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.crossing import Lessons
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.methods import Method, Methods
from rnnexport._importers.torch.abstract.values import Poisoned, now
from rnnexport._importers.torch.private import script
from rnnexport._importers.torch.private.script import Function
from rnnexport._importers.torch.script import signature
from rnnexport._importers.torch.script.interpreter import Interpreter
from rnnexport._importers.torch.script.model import Model, Object
from rnnexport._structure import Structure


class Callee(NamedTuple):
    request: Request
    function: Function
    owner: torch.jit.ScriptModule | None = None
    path: str = ""
    """The owner's name within the model."""


@dataclass(eq=False)
class _Method(Method):
    function: Function
    owner: list[Object]
    arguments: signature.Arguments
    obstacles: list[Obstacle] = field(default_factory=list)


class Importer:
    def __init__(self, module: torch.jit.ScriptModule | None, callees: Sequence[Callee]) -> None:
        held, self._lessons = Held(), Lessons()
        self._model = Model(held)
        if module is not None:
            for name, tensor in (*module.named_buffers(), *module.named_parameters()):
                held.register(tensor, name, "parameter")
        methods = list(map(self._method, callees))
        self._methods = Methods(methods, self._attempt, held, self._lessons)

    def _method(self, callee: Callee) -> _Method:
        request, function, module, path = callee
        owner = [] if module is None else [self._model.value(script.root_object(module), path)]
        arguments = signature.Arguments(function, request)
        leaves = {leaf.name: leaf for leaf in arguments.leaves.values()}
        return _Method(request, leaves, function, owner, arguments)

    def run(self, findings: Findings) -> Module | None:
        self._methods.settle()
        self._methods.loosen()
        for method in self._methods.all:
            for obstacle in () if method.module else method.obstacles:
                findings.refuse(obstacle.location, obstacle.reason, obstacle.source_line)
        self._methods.report_pins(findings)
        return None if findings.obstacles else self._methods.link()

    def _attempt(self, method: _Method) -> Module | None:
        interpreter = Interpreter(self._model, self._lessons)
        method.obstacles = interpreter.obstacles
        with context.Builder(may_stretch=_may_stretch), heap.using(heap.Heap()):
            return self._build(method, interpreter)

    def _build(self, method: _Method, interpreter: Interpreter) -> Module | None:
        function, state, entry = method.function, self._methods.state, method.request.entry
        arguments = method.arguments.declare(self._model, method.pinned)
        state.enter()
        heap.current().region_start = now()
        outputs: list[Operand] = []
        try:
            value = interpreter.call(function, method.owner + arguments)
        except Failure as failure:
            if interpreter.obstacles:
                return None
            raise CompileError(failure.message, failure.location) from None
        method.add_pins(context.builder().pins)
        last = next((n.location for n in reversed(function.block.nodes) if n.location), None)
        with context.at(last):
            with _surviving(interpreter):
                state.leave(self._model.values(), entry)
            with _surviving(interpreter):
                result = signature.describe_result(value, function.result, outputs)
            with _surviving(interpreter):
                method.arguments.write_back()
        method.add_pins(context.builder().pins)
        if interpreter.obstacles:
            return None
        names = ["output"] if len(outputs) == 1 else [f"output_{k}" for k in range(len(outputs))]
        parameters, dense = method.arguments.describe(), method.arguments.dense_inputs()
        structure = Structure(parameters, result, (), dense).to_json()
        return program.finish(
            list(zip(names, outputs, strict=True)), structure=structure, name=entry
        )


def _may_stretch(size: Size, other: Size) -> bool:
    """Dynamic sizes that are equal in the example are taken to be equal always, which is faster."""
    return sizes.example(size) is None or sizes.example(size) != sizes.example(other)


@contextmanager
def _surviving(interpreter: Interpreter) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        interpreter.refuse(error)
    except Poisoned:
        pass
