"""Imports one method of a module again and again, until an attempt teaches nothing new."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch
from torch import nn

from rnnexport._builder import checks, context, program, symbolic
from rnnexport._builder.context import Pin
from rnnexport._builder.program import Module
from rnnexport._builder.tensors import Operand
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.abstract import heap, inputs, runs
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.state import State
from rnnexport._importers.torch.abstract.values import ALWAYS, Cell, Poisoned, Storage, now
from rnnexport._importers.torch.capture import advice, attributes, calls, flow, run
from rnnexport._importers.torch.capture.inputs import AxisId, Call
from rnnexport._importers.torch.capture.probe import Probe
from rnnexport._importers.torch.capture.run import Lessons, Obstacle, Run
from rnnexport._importers.torch.capture.scripted import Scripted
from rnnexport._importers.torch.capture.signature import Arguments, Omissions
from rnnexport._importers.torch.capture.surroundings import Surroundings
from rnnexport._importers.torch.capture.versions import Versions
from rnnexport._importers.torch.capture.world import World
from rnnexport._importers.torch.private import tracing

MAX_ATTEMPTS = 200
_MOST_FALLBACKS = 8
_RECURSION_LIMIT = 10_000


@dataclass(frozen=True)
class _Reach:
    """What the program takes beyond calls like the example."""

    omissions: Omissions = dataclasses.field(default_factory=Omissions)
    stretches: bool = False


@dataclass
class _Outcome:
    obstacles: list[Obstacle]
    module: Module | None = None
    has_guesses: bool = False
    has_general: bool = False
    ties: dict[AxisId, AxisId] = dataclasses.field(default_factory=dict)
    labels: dict[AxisId, str] = dataclasses.field(default_factory=dict)
    limits: dict[str, set[AxisId]] = dataclasses.field(default_factory=dict)


class Importer:
    def __init__(
        self, model: nn.Module, method: str, call: Call, probe: Probe, surroundings: Surroundings
    ) -> None:
        self._model, self._method, self._call = model, method, call
        self._probe, self._surroundings = probe, surroundings
        self._held, self._lessons = Held(), Lessons()
        self._location = locations.current()
        self._scripted = Scripted(model, self._held)
        self._layer_names = {id(each): name for name, each in model.named_modules()}
        with context.Builder():
            self._world = World(model, self._held, lambda name: run.current().recall(name))
        # A buffer is state as soon as a call sets it, whether or not one reads it.
        buffers = {
            name.rpartition(".")[2] for name, _ in model.named_buffers(remove_duplicate=False)
        }
        self._lessons.carried |= buffers
        self._lessons.remembered |= buffers
        self._pins: dict[tuple[str, int], Pin] = {}
        self._limits: dict[str, set[AxisId]] = {}
        self._state = State(self._held, self._lessons)

    def run(self, findings: Findings) -> Module | None:
        with (
            _room_to_recurse(),
            tracing.plain_control_flow(),
            torch.no_grad(),
        ):
            outcome = self._unrolling_if_need_be()
            if not outcome.obstacles:
                outcome = self._widened(outcome)
        for each in outcome.obstacles:
            findings.refuse_at(each.error.location, each.error.message)
        leaves = {leaf.name: leaf for leaf in self._call.inputs}
        for pin in self._pins.values():
            reason = f"{pin.location}: {pin.reason}" if pin.location else pin.reason
            required = leaves[pin.argument].dynamic_axes[pin.axis].required
            findings.pin(pin.argument, pin.axis, pin.size, reason, required=required)
        for limit, axes in (self._limits | outcome.limits).items():
            if not findings.obstacles and self._probe.takes_other_sizes(axes):
                names = " and ".join(
                    f"axis {k} of '{self._call.inputs[i].name}'" for i, k in sorted(axes)
                )
                findings.limits.append(f"{limit}, which limits {names}")
        return None if findings.obstacles else outcome.module

    def _unrolling_if_need_be(self) -> _Outcome:
        """Python can do some things trip by trip that a loop cannot."""
        first = outcome = self._settled(_Reach())
        pins, limits = dict(self._pins), dict(self._limits)
        for _ in range(_MOST_FALLBACKS):
            loops: Iterator[Hashable] = (
                key for each in outcome.obstacles[:1] for key in each.loops
            )
            if (key := next((k for k in loops if k not in self._lessons.unrolled), None)) is None:
                break
            self._lessons.unrolled.add(key)
            outcome = self._settled(_Reach())
        if not outcome.obstacles:
            return outcome
        self._pins, self._limits = pins, limits
        return first

    def _widened(self, outcome: _Outcome) -> _Outcome:
        """Has the program take None, and sizes that broadcast, as far as the model compiles so."""
        reach = _Reach()
        if (
            outcome.has_guesses
            and (wider := self._tried(_Reach(stretches=True)))
            and wider.has_general
        ):
            reach, outcome = _Reach(stretches=True), wider
        plain, names = outcome, dict[str, AxisId | None]()
        for name, marker in self._omissible(plain):
            own = {k for k, x in enumerate(self._call.inputs) if x.path[0] in (*names, name)}
            ties = {
                axis: other
                for axis, other in plain.ties.items()
                if axis[0] in own and other[0] not in own
            }
            omissions = Omissions(names | {name: marker}, ties, plain.labels)
            if wider := self._tried(dataclasses.replace(reach, omissions=omissions)):
                names[name], outcome = marker, wider
        return outcome

    def _omissible(self, plain: _Outcome) -> Iterator[tuple[str, AxisId | None]]:
        for name in self._call.optional:
            own = [
                (k, x.example.shape) for k, x in enumerate(self._call.inputs) if x.path[0] == name
            ]
            if not own or not self._probe.accepts({}, omitted=name):
                continue
            axes = {(k, axis): size for k, shape in own for axis, size in enumerate(shape)}
            dynamic = [axis for axis in axes if axis in plain.labels]
            if dynamic and not self._probe.accepts(dict.fromkeys(dynamic, 0)):
                yield name, None
            elif marker := next((x for x, size in axes.items() if size and x not in dynamic), None):
                yield name, marker

    def _tried(self, reach: _Reach) -> _Outcome | None:
        saved = dict(self._pins), dict(self._limits), copy.copy(self._lessons.unrolled)
        self._state = State(self._held, self._lessons)
        with contextlib.suppress(UnsupportedError, CompileError):
            outcome = self._settled(reach)
            if not outcome.obstacles and self._pins == saved[0]:
                return outcome
        self._pins, self._limits, self._lessons.unrolled = saved
        return None

    def _settled(self, reach: _Reach) -> _Outcome:
        for _ in range(MAX_ATTEMPTS):
            active = Run(
                self._world, self._lessons, self._surroundings, self._scripted, self._layer_names
            )
            try:
                with (
                    context.Builder(),
                    heap.using(heap.Heap()),
                    run.using(active),
                    calls.regaining_control(),
                    self._surroundings.unchanged(),
                ):
                    return self._attempt(active, reach)
            except _Unsettled:
                continue
            except runs.NeedsAxis as need:
                self._lessons.learn_axis(need)
            except Restart:
                pass
            except RecursionError:
                raise UnsupportedError("the model's calls nest too deeply") from None
            self._state = State(self._held, self._lessons)
        raise UnsupportedError(f"the model's state does not settle in {MAX_ATTEMPTS} passes")

    def _attempt(self, active: Run, reach: _Reach) -> _Outcome:
        world, builder = self._world, context.builder()
        builder.location = self._location
        world.restart()
        pinned = {axis: pin.size for axis, pin in self._pins.items()}
        arguments = Arguments(self._call, pinned, reach.omissions)
        for leaf, entry in zip(self._call.inputs, builder.inputs, strict=True):
            asked = (k for k, axis in leaf.dynamic_axes.items() if axis.required)
            active.required_axes |= {entry.free_axes[k] for k in asked if k in entry.free_axes}
        self._state.enter()
        world.refresh()
        active.roots.append(tuple(arguments.values.values()))
        world.abstract(active.roots[0])
        heap.current().region_start = now()
        start = dict(heap.current().contents)

        def body() -> object:
            entry = (
                self._model
                if self._method == "forward"
                else attributes.get(self._model, self._method)
            )
            return calls.apply(entry, *self._call.passed(arguments.values))

        versions, outputs = Versions(body, stretches=reach.stretches), list[Operand]()
        structure = None
        with contextlib.suppress(run.Pinned), _surviving(active):
            result = versions.build()
            world.abstract(result)
            world.sync()
            self._fix_pinned_axes(arguments)
            if not active.obstacles:
                self._leave(start)
                structure = arguments.structure(result, outputs)
                arguments.write_back()
        self._fix_pinned_axes(arguments)
        if active.obstacles or structure is None:
            return _Outcome(active.obstacles)
        outcome = _Outcome(
            [], None, bool(versions.guesses), versions.has_general, limits=_limits(arguments)
        )
        for position, x in enumerate(arguments.tensors):
            for axis, size in enumerate(x.shape):
                if isinstance(size, symbolic.Sym):
                    outcome.labels[position, axis] = symbolic.brief(size)
                    if (other := arguments.axis_of(size)) and other[0] != position:
                        outcome.ties[position, axis] = other
        names = ["output"] if len(outputs) == 1 else [f"output_{k}" for k in range(len(outputs))]
        outcome.module = program.finish(
            list(zip(names, outputs, strict=True)), structure=structure.to_json()
        )
        return outcome

    def _leave(self, start: dict[Cell, object]) -> None:
        """Stores what the next call will read."""
        self._world.forget(start, self._lessons.remembered, only_the_model=True)
        writes = heap.current().writes
        for cell, write in writes.items():
            if isinstance(cell, Storage) and self._world.is_outside(cell):
                raise run.Definitive(advice.OUTSIDE.format(name="a tensor"), write.location)
        lasting = [
            write for cell, write in writes.items() if cell.born == ALWAYS and write.location
        ]
        with context.at(lasting[-1].location if lasting else None):
            if not self._state.leave([self._world.root, *self._scripted.model.values()]):
                raise _Unsettled

    def _fix_pinned_axes(self, arguments: Arguments) -> None:
        """Starts again with the pinned axes static, so that state and loops get static shapes."""
        examples = {leaf.name: leaf.example.shape for leaf in self._call.inputs}
        pins = context.builder().pins
        if run.current().obstacles:
            # After a statement was skipped, the example's own path may seem to fail.
            pins = [pin for pin in pins if examples[pin.argument][pin.axis] == pin.size]
        for pin in pins:
            inputs.require_example_fits(pin, examples[pin.argument])
            self._pins[pin.argument, pin.axis] = pin
        if pins:
            fixed = {
                (k, pin.axis)
                for pin in pins
                for k, x in enumerate(self._call.inputs)
                if x.name == pin.argument
            }
            self._limits |= {
                what: axes for what, axes in _limits(arguments).items() if axes & fixed
            }
            raise Restart


class _Unsettled(Exception):
    """The state has widened."""


def _limits(arguments: Arguments) -> dict[str, set[AxisId]]:
    found: dict[str, set[AxisId]] = {}
    for limit in context.builder().limits:
        axes = {axis for atom in limit.axes if (axis := arguments.axis_of(atom.sym))}
        if axes:
            found.setdefault(f"{limit.location}: {limit.what}", set()).update(axes)
    return found


@contextlib.contextmanager
def _surviving(active: Run) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        active.refuse(error)
    except Poisoned:
        if not active.obstacles:
            active.refuse(run.Definitive("a value that could not be compiled is used"))
    except heap.Undecided as undecided:
        active.refuse(UnsupportedError(f"{undecided.choice!r} cannot be used in this way"))
    except RecursionError:
        raise
    except Exception as error:
        is_failure = isinstance(error, checks.Failure)
        if run.is_ours(error) and not is_failure:
            raise
        if not active.obstacles:
            with context.at(None if is_failure else run.location_of(error)):
                failure = error if isinstance(error, checks.Failure) else flow.as_failure(error)
            refusal = UnsupportedError(advice.FAILS.format(why=failure.message), failure.location)
            refusal.__cause__ = error
            active.refuse(refusal)


@contextlib.contextmanager
def _room_to_recurse() -> Iterator[None]:
    """Each of the model's calls takes some thirty of the interpreter's."""
    with tracing.LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
