"""Attempts at the methods of a module, and the wider forms of them that are worth trying."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from rnnexport._builder import checks, context, program, symbolic
from rnnexport._builder.program import Module
from rnnexport._builder.tensors import Operand
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.methods import Method, Methods
from rnnexport._importers.torch.abstract.values import ALWAYS, Cell, Poisoned, Storage, now
from rnnexport._importers.torch.capture import advice, attributes, calls, flow, functions, run
from rnnexport._importers.torch.capture.inputs import AxisId, Call
from rnnexport._importers.torch.capture.probe import Probe
from rnnexport._importers.torch.capture.run import Lessons, Obstacle, Run
from rnnexport._importers.torch.capture.scripted import Scripted
from rnnexport._importers.torch.capture.signature import Arguments, Omissions
from rnnexport._importers.torch.capture.surroundings import Surroundings
from rnnexport._importers.torch.capture.versions import Versions
from rnnexport._importers.torch.capture.world import World
from rnnexport._importers.torch.private import tracing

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
    has_guesses: bool = False
    has_general: bool = False
    ties: dict[AxisId, AxisId] = dataclasses.field(default_factory=dict)
    labels: dict[AxisId, str] = dataclasses.field(default_factory=dict)
    limits: dict[str, set[AxisId]] = dataclasses.field(default_factory=dict)


@dataclass(eq=False)
class _Method(Method):
    call: Call
    probe: Probe
    reach: _Reach = dataclasses.field(default_factory=_Reach)
    outcome: _Outcome = dataclasses.field(default_factory=lambda: _Outcome([]))
    limits: dict[str, set[AxisId]] = dataclasses.field(default_factory=dict)
    """Those that pinned axes are behind."""


class Importer:
    def __init__(
        self, model: nn.Module, probes: Sequence[Probe], surroundings: Surroundings
    ) -> None:
        self._model, self._surroundings = model, surroundings
        held, self._lessons = Held(), Lessons()
        self._location = locations.current()
        self._scripted = Scripted(model, held)
        self._layer_names = {id(each): name for name, each in model.named_modules()}
        with context.Builder():
            self._world = World(model, held, lambda name: run.current().recall(name))
        # A buffer is state as soon as a call sets it, whether or not one reads it.
        buffers = {
            name.rpartition(".")[2] for name, _ in model.named_buffers(remove_duplicate=False)
        }
        self._lessons.carried |= buffers
        self._lessons.remembered |= buffers
        methods = [
            _Method(x.call.request, {leaf.name: leaf for leaf in x.call.inputs}, x.call, x)
            for x in probes
        ]
        self._methods = Methods(methods, self._attempt, held, self._lessons)

    def run(self, findings: Findings) -> Module | None:
        methods = self._methods
        with (
            _room_to_recurse(),
            tracing.plain_control_flow(),
            torch.no_grad(),
        ):
            self._settle_unrolling_if_need_be()
            methods.loosen()
            for method in methods.all if methods.succeeded else ():
                self._widen(method)
        for each in self._obstacles():
            findings.refuse_at(each.error.location, each.error.message)
        methods.report_pins(findings)
        for method in methods.all:
            self._report_limits(method, findings)
        return None if findings.obstacles else methods.link()

    def _obstacles(self) -> list[Obstacle]:
        failed = (method for method in self._methods.all if not method.module)
        return [each for method in failed for each in method.outcome.obstacles]

    def _report_limits(self, method: _Method, findings: Findings) -> None:
        for limit, axes in (method.limits | method.outcome.limits).items():
            if not findings.obstacles and method.probe.takes_other_sizes(axes):
                names = " and ".join(
                    f"axis {k} of '{self._methods.label(method, method.call.inputs[i].name)}'"
                    for i, k in sorted(axes)
                )
                findings.limits.append(f"{limit}, which limits {names}")

    def _checkpoint(self) -> Callable[[], None]:
        """Gives a function that puts back what is known of each method now."""
        saved = [
            (each, {k: copy.copy(x) if isinstance(x, dict) else x for k, x in vars(each).items()})
            for each in self._methods.all
        ]
        version, unrolled = self._methods.state.version, set(self._lessons.unrolled)

        def restore() -> None:
            for method, fields in saved:
                vars(method).update(fields)
            self._lessons.unrolled = unrolled
            if self._methods.state.version != version:
                self._methods.state.reset()

        return restore

    def _settle_unrolling_if_need_be(self) -> None:
        """Python can do some things trip by trip that a loop cannot."""
        self._methods.settle()
        restore = self._checkpoint()
        for _ in range(_MOST_FALLBACKS * len(self._methods.all)):
            loops = (key for each in self._obstacles()[:1] for key in each.loops)
            if (key := next((k for k in loops if k not in self._lessons.unrolled), None)) is None:
                break
            self._lessons.unrolled.add(key)
            for method in self._methods.all:
                method.version = method.version if method.module else None
            self._methods.settle()
        if not self._methods.succeeded:
            restore()

    def _widen(self, method: _Method) -> None:
        """Has the method take None, and sizes that broadcast, as far as the model compiles so."""
        if method.outcome.has_guesses:
            self._try(method, _Reach(stretches=True))
        plain = method.outcome
        for name, marker in _omissible(method, plain):
            names = {**method.reach.omissions.names, name: marker}
            own = {k for k, x in enumerate(method.call.inputs) if x.path[0] in names}
            ties = {
                axis: other
                for axis, other in plain.ties.items()
                if axis[0] in own and other[0] not in own
            }
            omissions = Omissions(names, ties, plain.labels)
            self._try(method, dataclasses.replace(method.reach, omissions=omissions))

    def _try(self, method: _Method, reach: _Reach) -> None:
        restore, pins = self._checkpoint(), [dict(each.pins) for each in self._methods.all]
        is_for_stretches = reach.stretches != method.reach.stretches
        method.reach, method.version = reach, None
        with contextlib.suppress(UnsupportedError, CompileError):
            self._methods.settle()
            is_of_use = method.outcome.has_general or not is_for_stretches
            if (
                self._methods.succeeded
                and is_of_use
                and pins == [x.pins for x in self._methods.all]
            ):
                return
        restore()

    def _attempt(self, method: _Method) -> Module | None:
        active = Run(
            self._world, self._lessons, self._surroundings, self._scripted, self._layer_names
        )
        method.outcome = _Outcome(active.obstacles)
        try:
            with (
                context.Builder(),
                heap.using(heap.Heap()),
                run.using(active),
                calls.regaining_control(),
                self._surroundings.unchanged(),
            ):
                return self._build(method, active)
        except RecursionError:
            raise UnsupportedError("the model's calls nest too deeply") from None

    def _build(self, method: _Method, active: Run) -> Module | None:
        world, builder, call = self._world, context.builder(), method.call
        builder.location = self._location
        world.restart()
        arguments = Arguments(call, method.pinned, method.reach.omissions)
        for leaf, entry in zip(call.inputs, builder.inputs, strict=True):
            asked = (k for k, axis in leaf.dynamic_axes.items() if axis.required)
            active.required_axes |= {entry.free_axes[k] for k in asked if k in entry.free_axes}
        self._methods.state.enter()
        world.refresh()
        active.roots.append(tuple(arguments.values.values()))
        world.abstract(active.roots[0])
        heap.current().region_start = now()
        start = dict(heap.current().contents)

        def body() -> object:
            entry = functions.entry_point(self._model, call.method, attributes.get)
            return calls.apply(entry, *call.passed(arguments.values))

        versions, outputs = Versions(body, stretches=method.reach.stretches), list[Operand]()
        structure = None
        with contextlib.suppress(run.Pinned), _surviving(active):
            result = versions.build()
            world.abstract(result)
            world.sync()
            _fix_pinned_axes(method, arguments)
            if not active.obstacles:
                self._leave(method, start)
                structure = arguments.structure(result, outputs)
                arguments.write_back()
        _fix_pinned_axes(method, arguments)
        if active.obstacles or structure is None:
            return None
        method.outcome = outcome = _Outcome(
            [], bool(versions.guesses), versions.has_general, limits=_limits(arguments)
        )
        for position, x in enumerate(arguments.tensors):
            for axis, size in enumerate(x.shape):
                if isinstance(size, symbolic.Sym):
                    outcome.labels[position, axis] = symbolic.brief(size)
                    if (other := arguments.axis_of(size)) and other[0] != position:
                        outcome.ties[position, axis] = other
        names = ["output"] if len(outputs) == 1 else [f"output_{k}" for k in range(len(outputs))]
        return program.finish(
            list(zip(names, outputs, strict=True)),
            structure=structure.to_json(),
            name=method.request.entry,
        )

    def _leave(self, method: _Method, start: dict[Cell, object]) -> None:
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
            held = [self._world.root, *self._scripted.model.values()]
            self._methods.state.leave(held, method.request.entry)


def _omissible(method: _Method, plain: _Outcome) -> Iterator[tuple[str, AxisId | None]]:
    call, probe = method.call, method.probe
    for name in call.optional:
        own = [(k, x.example.shape) for k, x in enumerate(call.inputs) if x.path[0] == name]
        if not own or not probe.accepts({}, omitted=name):
            continue
        axes = {(k, axis): size for k, shape in own for axis, size in enumerate(shape)}
        dynamic = [axis for axis in axes if axis in plain.labels]
        if dynamic and not probe.accepts(dict.fromkeys(dynamic, 0)):
            yield name, None
        elif marker := next((x for x, size in axes.items() if size and x not in dynamic), None):
            yield name, marker


def _fix_pinned_axes(method: _Method, arguments: Arguments) -> None:
    pins = context.builder().pins
    if run.current().obstacles:
        # After a statement was skipped, the example's own path may seem to fail.
        pins = [x for x in pins if method.leaves[x.argument].example.shape[x.axis] == x.size]
    fixed = {
        (k, pin.axis)
        for pin in pins
        for k, x in enumerate(method.call.inputs)
        if x.name == pin.argument
    }
    if fixed:
        method.limits |= {what: axes for what, axes in _limits(arguments).items() if axes & fixed}
    method.add_pins(pins)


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
