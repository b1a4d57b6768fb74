"""Imports a model's methods again and again, until they agree on its state and teach nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from rnnexport._builder import program
from rnnexport._builder.context import Pin
from rnnexport._builder.program import Module
from rnnexport._errors import CompileError, Error, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import FREE, Leaf, Request
from rnnexport._importers.torch.abstract import inputs, runs
from rnnexport._importers.torch.abstract.crossing import Lessons, Restart
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.state import State, Unsettled

_ATTEMPTS_PER_METHOD = 200


class NewPins(Restart):
    """An attempt has found that some axes are static."""


@dataclass(eq=False)
class Method:
    request: Request
    leaves: Mapping[str, Leaf]
    """Its tensors, by name."""
    pins: dict[tuple[str, int], Pin] = field(default_factory=dict, init=False)
    module: Module | None = field(default=None, init=False)
    """What its last attempt made, unless that met an obstacle."""
    error: Error | None = field(default=None, init=False)
    version: int | None = field(default=None, init=False)
    """That of the state in its last attempt, or None if it needs another."""

    @property
    def pinned(self) -> inputs.Pinned:
        return {axis: pin.size for axis, pin in self.pins.items()}

    def add_pins(self, pins: Sequence[Pin]) -> None:
        """Starts again with those axes static, so that state and loops get static shapes."""
        for pin in pins:
            inputs.require_example_fits(pin, self.leaves[pin.argument].example.shape)
        self.pins |= {(pin.argument, pin.axis): pin for pin in pins}
        if pins:
            raise NewPins


Own = TypeVar("Own", bound=Method)


class Methods(Generic[Own]):
    """`attempt` imports one method between `state.enter` and `state.leave`."""

    def __init__(
        self,
        methods: Sequence[Own],
        attempt: Callable[[Own], Module | None],
        held: Held,
        lessons: Lessons,
    ) -> None:
        self.all, self._attempt, self._lessons = methods, attempt, lessons
        self.state = State(held, lessons, len(methods))

    @property
    def succeeded(self) -> bool:
        return all(method.module for method in self.all)

    def settle(self, *, pins_reset_state: bool = True) -> None:
        """What stops a method counts only if it still does in all the states that others leave."""
        state, method = self.state, self.all[0]
        for _ in range(most := _ATTEMPTS_PER_METHOD * len(self.all)):
            stale = [each for each in self.all if each.version != state.version]
            if not stale:
                break
            method = method if method in stale else stale[0]
            method.module = method.error = method.version = None
            try:
                method.module = self._attempt(method)
            except Unsettled:
                continue
            except (Restart, runs.NeedsAxis) as lesson:
                if isinstance(lesson, runs.NeedsAxis):
                    self._lessons.learn_axis(lesson)
                if pins_reset_state or state.is_torn or not isinstance(lesson, NewPins):
                    state.reset()
                    method = self.all[0]
                continue
            except (UnsupportedError, CompileError) as error:
                method.error = error
            if state.is_torn:
                state.reset()
                break
            method.version = state.version
        else:
            raise UnsupportedError(f"the model's state does not settle in {most} passes")
        for each in self.all:
            if each.error is not None:
                raise each.error

    def loosen(self) -> None:
        """Frees the axes that were pinned to a size of the state that another method varies."""
        if len(self.all) == 1 or not self.succeeded or not self.state.has_dynamic_sizes:
            return
        saved = [method.pins for method in self.all]
        for method in self.all:
            if method.pins:
                method.pins, method.version = {}, None
        with contextlib.suppress(UnsupportedError, CompileError):
            self.settle(pins_reset_state=False)
        if not self.succeeded:
            self.state.reset()
            for method, pins in zip(self.all, saved, strict=True):
                method.pins, method.version = pins, None
            self.settle()

    def label(self, method: Own, name: str) -> str:
        """An input's name in a report."""
        return f"{method.request.entry}.{name}" if len(self.all) > 1 else name

    def report_pins(self, findings: Findings) -> None:
        for method in self.all:
            for pin in method.pins.values():
                reason = f"{pin.location}: {pin.reason}" if pin.location else pin.reason
                required = (method.leaves[pin.argument].axis(pin.axis) or FREE).required
                name = self.label(method, pin.argument)
                findings.pin(name, pin.axis, pin.size, reason, required=required)

    def link(self) -> Module:
        """`forward` comes first, so that it is what a library's plain `run` calls."""
        ordered = sorted(self.all, key=lambda method: method.request.entry != "forward")
        return program.link([method.module for method in ordered if method.module])
