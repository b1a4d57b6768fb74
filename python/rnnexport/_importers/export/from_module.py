"""Imports an `nn.Module`: by tracing where that is faithful, and else through TorchScript."""

from __future__ import annotations

import dataclasses
import functools
import warnings
from collections.abc import Iterable, Sequence

from torch import nn

from rnnexport._builder.program import Module
from rnnexport._errors import Error, InputError, SourceLocation
from rnnexport._importers import stand_ins
from rnnexport._importers.export import advice, attribute_types, entry, locations, quantized
from rnnexport._importers.export.attributes import StateAttribute
from rnnexport._importers.export.capture import Capture, NumberState, Subject, capture
from rnnexport._importers.export.inputs import AxisId, Call
from rnnexport._importers.export.model_copy import copy_model
from rnnexport._importers.export.probe import Probe
from rnnexport._importers.export.session import Guard, PythonDependence, RankDependence
from rnnexport._importers.export.surroundings import Surroundings
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Axis, Request
from rnnexport._importers.torch_private import scripting, shapes, tracing

_GROWN = 13
"""Stands in for a dynamic size of 0 or 1, which tracing could not tell from a fixed one."""
_STRETCH = 4
_LONGEST_CAUSE = 600


class _Done(Exception):
    """The import ends here, with a module or else with obstacles recorded."""

    def __init__(self, module: Module | None = None) -> None:
        self.module = module


def import_module(model: nn.Module, request: Request, findings: Findings) -> Module | None:
    surroundings = Surroundings(model)
    model, stored = quantized.with_stand_ins(tracing.uncompiled(model), findings)
    if findings.obstacles:
        return None
    if not callable(getattr(model, request.method, None)):
        raise InputError(f"{type(model).__name__} has no method '{request.method}'")
    try:
        with stand_ins.standing_for(stored), surroundings:
            return _ModuleImport(model, request, findings, surroundings).run()
    except _Done as done:
        return done.module


class _ModuleImport:
    def __init__(
        self, model: nn.Module, request: Request, findings: Findings, surroundings: Surroundings
    ) -> None:
        self._model, self._request, self._findings = model, request, findings
        self._call = Call(getattr(model, request.method), request)
        self._surroundings = surroundings
        self._probe = Probe(model, request.method, self._call, surroundings)
        self._axes: dict[AxisId, Axis] = {
            (position, index): axis
            for position, each in enumerate(self._call.inputs)
            for index, axis in each.axes.items()
        }
        self._example = {(i, k): self._call.inputs[i].example.shape[k] for i, k in self._axes}
        self._sizes = dict(self._example)
        """The axes that are still dynamic, with the sizes to trace them at."""
        self._lengthened: set[AxisId] = set()
        self._pins: dict[AxisId, str] = {}
        self._tolerated: set[SourceLocation | None] = set()

    def run(self) -> Module | None:
        self._check_example()
        state = self._probe.state()
        for each in state:
            if each.changed and not each.fixed_tensors:
                self._script_for_state(each)
        self._grow_unit_axes()
        while (captured := self._capture(state)) is None or self._pin_from(captured):
            pass
        for (position, index), reason in sorted(self._pins.items()):
            name, size = self._call.inputs[position].name, self._example[position, index]
            required = self._axes[position, index].required
            self._findings.pin(name, index, size, reason, required=required)
        return entry.build(self._export(captured), self._findings)

    def _check_example(self) -> None:
        roots: dict[str, int] = {}
        for (position, index), axis in self._axes.items():
            size = self._example[position, index]
            root, remainder = divmod(size - axis.offset, axis.scale)
            what = f"axis {index} of the example for '{self._call.inputs[position].name}'"
            if remainder or root < axis.minimum or root > (axis.maximum or root):
                raise InputError(f"{what} has size {size}, which its Dim does not allow")
            if axis.name and roots.setdefault(axis.name, root) != root:
                raise InputError(
                    f"{what} gives '{axis.name}' the size {root}, "
                    f"but an earlier axis gives it {roots[axis.name]}"
                )

    def _grown(self, axes: Iterable[AxisId]) -> dict[AxisId, int]:
        """Larger sizes for these axes and for all that share their names."""
        names = {self._axes[axis].name for axis in axes} - {None}
        grown = {}
        for key, axis in self._axes.items():
            if key in axes or axis.name in names:
                grown[key] = min(_GROWN, axis.maximum or _GROWN) * axis.scale + axis.offset
        return grown

    def _grow_unit_axes(self) -> None:
        units = [axis for axis, size in self._example.items() if size < 2]
        required = self._grown([axis for axis in units if self._axes[axis].required])
        if required and self._probe.failure(required) is not None:
            names = dict.fromkeys(self._axes[axis].name or axis for axis in required)
            groups = [
                {k: n for k, n in required.items() if (self._axes[k].name or k) == name}
                for name in names
            ]
            required = self._probe.growable(groups, {})
        # Tensors of one shape, such as h and c, are tried together, which keeps trials few.
        alike: dict[object, list[AxisId]] = {}
        for position, index in units:
            if not self._axes[position, index].required:
                shape = self._call.inputs[position].example.shape
                alike.setdefault((shape, index), []).append((position, index))
        self._sizes |= required | self._probe.growable(
            [*map(self._grown, alike.values())], required
        )
        for axis in units:
            if self._sizes[axis] < 2:
                self._pin([axis], "the model fails with another size")

    def _pin(self, axes: Iterable[AxisId], reason: str) -> None:
        for axis in axes:
            self._sizes.pop(axis, None)
            self._pins.setdefault(axis, reason)

    def _capture(self, state: Sequence[StateAttribute]) -> Capture | None:
        """A trace, or None after learning something that the next attempt must allow for."""
        subject = Subject(self._model, self._request.method, self._call, state, self._surroundings)
        try:
            return capture(subject, self._sizes, self._tolerated)
        except RankDependence as dependence:
            self._pin(dependence.axes, f"{dependence.location}: a rank depends on it")
        except PythonDependence as dependence:
            self._settle(dependence.axes, dependence.location)
        except NumberState as found:
            self._script_for_state(found.state)
        except Error:
            raise
        except Exception as error:
            reason = advice.TRACE.format(cause=_cause(error))
            reason = advice.DATA if shapes.depends_on_data(error) else reason
            self._script_or_refuse(locations.of_error(error), reason)
        return None

    def _settle(self, axes: Sequence[AxisId], location: SourceLocation | None) -> None:
        """Decide what to do about Python code that loops or branches on these axes."""
        required = any(self._axes[axis].required for axis in axes)
        is_loop = locations.loops(location)
        if axes and not required and not any(map(self._is_free, axes)):
            self._pin(axes, f"{location}: the model needs this size")
            return
        if required or is_loop:
            self._script_or_refuse(location, advice.LOOP if is_loop else advice.SIZE)
        self._try_script()
        self._tolerated.add(location)
        message = f"{location}: the compiled model accepts only sizes that take the example's path"
        warnings.warn(message, stacklevel=1)

    def _is_free(self, axis: AxisId) -> bool:
        """Whether the model runs with another size there, alone or with the axes that match it."""
        size = self._sizes[axis]
        matching = [other for other, n in self._sizes.items() if n == size]
        groups = [[axis]] if len(matching) == 1 else [[axis], matching]
        name = self._axes[axis].name
        if name and len(named := [k for k in matching if self._axes[k].name == name]) > 1:
            groups.insert(0, named)
        return any(
            self._probe.failure(self._sizes | dict.fromkeys(group, other)) is None
            for group in groups
            for other in (size + 1, 2 * size)
        )

    def _pin_from(self, captured: Capture) -> bool:
        """Note the axes that the trace fixed. True if it must be made again."""
        session = captured.session
        for guard in session.guards:
            if not session.holds_for_example(guard):
                axes = session.axes_of(guard.condition)
                self._pin((a for a in axes if self._sizes[a] != self._example[a]), _reason(guard))
                return True
        if self._lengthen(session.coincidences()):
            return True
        for axis, guard in session.pins.items():
            if guard.location not in self._tolerated and self._is_free(axis):
                self._try_script()
            self._pins.setdefault(axis, _reason(guard))
        return False

    def _lengthen(self, axes: Sequence[AxisId]) -> bool:
        """Trace these axes at a larger size from now on, once, if the model allows it."""
        longer = {axis: self._sizes[axis] * _STRETCH for axis in set(axes) - self._lengthened}
        self._lengthened.update(longer)
        bounded = any(self._axes[axis].maximum or self._axes[axis].offset for axis in longer)
        if not longer or bounded or self._probe.failure(self._sizes | longer):
            return False
        self._sizes |= longer
        return True

    def _export(self, captured: Capture) -> entry.Export:
        arguments = [
            entry.Argument(each.name, each.axes, each.example.shape) for each in self._call.inputs
        ]
        structure, guards = captured.structure, captured.session.guards
        return entry.Export(captured.program, arguments, structure, guards, captured.state_names)

    @functools.cached_property
    def _scripted(self) -> tuple[Module | None, Findings]:
        from rnnexport._importers import torchscript

        findings = Findings()
        try:
            types = self._probe.parameter_types()
            model = copy_model(self._model).cpu()
            attribute_types.declare(model, self._probe.after_a_call())
            findings.scripted = scripting.script(model, self._request.method, types.of)
        except Exception as error:
            findings.refuse("", _cause(error))
            return None, findings
        with findings.collecting(Error):
            request = dataclasses.replace(self._request, shares_containers=True)
            return torchscript.import_source(findings.scripted, request, findings), findings
        return None, findings

    def _try_script(self) -> None:
        module, findings = self._scripted
        if not findings.obstacles:
            self._findings.pinned += findings.pinned
            self._findings.scripted = findings.scripted
            raise _Done(module)

    def _script_for_state(self, state: StateAttribute) -> None:
        reason = advice.STATE.format(name=state.name)
        self._script_or_refuse(state.location, reason)

    def _script_or_refuse(self, location: SourceLocation | None, reason: str) -> None:
        self._try_script()
        first, *others = self._scripted[1].obstacles
        self._findings.refuse_at(location, advice.SCRIPT.format(reason=reason, cause=first))
        self._findings.obstacles += others
        raise _Done


def _reason(guard: Guard) -> str:
    place = f"{guard.location}: " if guard.location else ""
    return f"{place}{guard.operator or 'the model'} needs this size"


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:_LONGEST_CAUSE]}"
