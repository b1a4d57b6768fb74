"""Imports a method again and again, until an attempt teaches nothing new."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rnnexport._builder import context, program, sizes
from rnnexport._builder.checks import Failure
from rnnexport._builder.context import Pin
from rnnexport._builder.program import Module
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch.abstract import heap, inputs, runs
from rnnexport._importers.torch.abstract.crossing import Lessons, Restart
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.state import State
from rnnexport._importers.torch.abstract.values import Poisoned, now
from rnnexport._importers.torch.private import script
from rnnexport._importers.torch.private.script import Function
from rnnexport._importers.torch.script import signature
from rnnexport._importers.torch.script.interpreter import Interpreter
from rnnexport._importers.torch.script.model import Model
from rnnexport._structure import Structure

MAX_ATTEMPTS = 64


class Importer:
    def __init__(
        self, module: torch.jit.ScriptModule | None, function: Function, request: Request
    ) -> None:
        self._held, self._function = Held(), function
        self._model, self._owner = Model(self._held), []
        if module is not None:
            for name, tensor in (*module.named_buffers(), *module.named_parameters()):
                self._held.register(tensor, name, "parameter")
            self._owner = [self._model.value(script.root_object(module), "")]
        self._arguments = signature.Arguments(function, request)
        self._lessons = Lessons()
        self._pins: dict[tuple[str, int], Pin] = {}
        self._state = State(self._held, self._lessons)

    def run(self, findings: Findings) -> Module | None:
        for _ in range(MAX_ATTEMPTS):
            interpreter = Interpreter(self._model, self._lessons)
            try:
                with context.Builder(may_stretch=_may_stretch), heap.using(heap.Heap()):
                    module = self._attempt(interpreter)
            except Restart:
                continue
            except runs.NeedsAxis as need:
                self._lessons.learn_axis(need)
                continue
            for obstacle in interpreter.obstacles:
                findings.refuse(obstacle.location, obstacle.reason, obstacle.source_line)
            self._report_pins(findings)
            return None if findings.obstacles else module
        raise UnsupportedError(f"the model's state does not settle in {MAX_ATTEMPTS} passes")

    def _attempt(self, interpreter: Interpreter) -> Module | None:
        pinned = {axis: pin.size for axis, pin in self._pins.items()}
        arguments = self._arguments.declare(self._model, pinned)
        self._state.enter()
        heap.current().region_start = now()
        outputs: list[Operand] = []
        try:
            value = interpreter.call(self._function, self._owner + arguments)
        except Failure as failure:
            if interpreter.obstacles:
                return None
            raise CompileError(failure.message, failure.location) from None
        last = next((n.location for n in reversed(self._function.block.nodes) if n.location), None)
        with context.at(last):
            with _surviving(interpreter):
                if not self._state.leave(self._model.values()):
                    raise Restart
            with _surviving(interpreter):
                result = signature.describe_result(value, self._function.result, outputs)
            with _surviving(interpreter):
                self._arguments.write_back()
        self._fix_pinned_axes()
        if interpreter.obstacles:
            return None
        names = ["output"] if len(outputs) == 1 else [f"output_{k}" for k in range(len(outputs))]
        parameters, dense = self._arguments.describe(), self._arguments.dense_inputs()
        structure = Structure(parameters, result, (), dense).to_json()
        return program.finish(list(zip(names, outputs, strict=True)), structure=structure)

    def _fix_pinned_axes(self) -> None:
        """Starts again with the pinned axes static, so that state and loops get static shapes."""
        examples = {leaf.name: leaf.example.shape for leaf in self._arguments.leaves.values()}
        pins = context.builder().pins
        for pin in pins:
            inputs.require_example_fits(pin, examples[pin.argument])
            self._pins[pin.argument, pin.axis] = pin
        if pins:
            self._state = State(self._held, self._lessons)
            raise Restart

    def _report_pins(self, findings: Findings) -> None:
        leaves = {leaf.name: leaf for leaf in self._arguments.leaves.values()}
        for pin in self._pins.values():
            axis = leaves[pin.argument].axis(pin.axis)
            reason = f"{pin.location}: {pin.reason}" if pin.location else pin.reason
            findings.pin(
                pin.argument, pin.axis, pin.size, reason, required=bool(axis and axis.required)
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
