"""Exports one method of a module, with its layers and loops whole."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
from torch.nn.utils.rnn import PackedSequence

from rnnexport import _structure
from rnnexport._errors import SourceLocation
from rnnexport._importers.export import eager, locations, markers
from rnnexport._importers.export.attributes import StateAttribute
from rnnexport._importers.export.containers import Containers
from rnnexport._importers.export.inputs import AxisId, Call, resized
from rnnexport._importers.export.model_copy import copy_model
from rnnexport._importers.export.session import Session
from rnnexport._importers.export.surroundings import Surroundings
from rnnexport._importers.export.trace_recurrent import check_packed_state_lazily, defer_lengths
from rnnexport._importers.torch_private import shapes, tracing


class NumberState(BaseException):
    """An attribute takes a number from the inputs, though the example leaves it as it was."""

    def __init__(self, state: StateAttribute) -> None:
        self.state = state


@dataclass(frozen=True)
class Capture:
    program: ExportedProgram
    """Takes the call's tensors, and returns the tensors and run-time scalars of its result."""
    structure: _structure.Structure
    session: Session
    state_names: Mapping[str, str]
    """The model's names for the program's parameters, buffers and constants."""


@dataclass(frozen=True)
class Subject:
    """What is traced."""

    model: nn.Module
    method: str
    call: Call
    state: Sequence[StateAttribute]
    surroundings: Surroundings


def capture(
    subject: Subject, sizes: Mapping[AxisId, int], tolerated: Collection[SourceLocation | None]
) -> Capture:
    """Trace with the axes in `sizes` dynamic and of those sizes, and all others static."""
    flat, inputs = _FlatModel(subject, sizes, tolerated), subject.call.inputs
    dims = tuple(
        {axis: Dim.AUTO for position, axis in sizes if position == index}
        for index in range(len(inputs))
    )
    tensors = tuple(resized(inputs, sizes))
    with (
        tracing.plain_control_flow(),
        tracing.exact_sizes(),
        torch.no_grad(),
        torch.random.fork_rng([]),
        tracing.quietly(),
        subject.surroundings.unchanged(),
    ):
        program = torch.export.export(flat, tensors, dynamic_shapes=(dims,) if dims else None)
    assert flat.traced.session is not None and flat.traced.structure is not None
    targets = (spec.target for spec in program.graph_signature.input_specs if spec.target)
    names = {target: flat.names.get(target, target.removeprefix("model.")) for target in targets}
    return Capture(program, flat.traced.structure, flat.traced.session, names)


@dataclass
class _Traced:
    """Export undoes writes to a module's attributes, but not to the objects that they hold."""

    session: Session | None = None
    structure: _structure.Structure | None = None


class _FlatModel(nn.Module):
    """The model as a function of flat tensors, with the state in its attributes as buffers."""

    def __init__(
        self,
        subject: Subject,
        dynamic: Collection[AxisId],
        tolerated: Collection[SourceLocation | None],
    ) -> None:
        super().__init__()
        model, state = copy_model(subject.model).cpu(), subject.state
        self.model, self.method, self.call = model, subject.method, subject.call
        self.watching = subject.surroundings.watching
        self.dynamic, self.tolerated, self.traced = dynamic, tolerated, _Traced()
        self.names: dict[str, str] = {}
        self.promoted: list[tuple[StateAttribute, Any, list[str]]] = []
        check_packed_state_lazily(model)
        self.unchanged = [each for each in state if not each.changed]
        for each in state:
            plain = tracing.attribute_tables(model.get_submodule(each.module))[1]
            if each.changed and each.attribute in plain:
                self._promote(each, plain[each.attribute])

    def _promote(self, state: StateAttribute, value: Any) -> None:
        leaves, nesting = tracing.flatten(value)
        buffers = [f"state_{len(self.names) + i}" for i in range(len(leaves))]
        for i, (buffer, leaf) in enumerate(zip(buffers, leaves, strict=True)):
            self.register_buffer(buffer, leaf.detach().clone())
            self.names[buffer] = state.name if leaf is value else f"{state.name}.{i}"
        self.promoted.append((state, nesting, buffers))

    def forward(self, *tensors: Tensor) -> list[Any]:
        self._assume_declared_sizes(tensors)
        inputs = self.call.inputs
        examples = {(i, axis): inputs[i].example.shape[axis] for i, axis in self.dynamic}
        session = self.traced.session = Session(tensors, examples, self.tolerated)
        args, kwargs = self.call.with_tensors(tensors)
        for packed in _packed_sequences([args, kwargs]):
            session.recurrent.declare(packed.batch_sizes, packed.sorted_indices)
        for state, nesting, buffers in self.promoted:
            value = nesting.unflatten(map(self.get_buffer, buffers))
            setattr(self.model.get_submodule(state.module), state.attribute, value)
        before = self._state()
        names = (parameter.name for parameter in self.call.parameters)
        containers = Containers({**dict(zip(names, args, strict=False)), **kwargs})
        with (
            session,
            tracing.intercepting_tolist(defer_lengths),
            shapes.assuming_nonzero(locations.is_user_file, session.add_guard),
        ):
            result = self._call_model(args, kwargs)
            session.review_guards()
            self._record_assignments(before)
        return self._flatten(result, containers)

    def _call_model(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        with shapes.data_dependences() as errors, _sizes_as_ints() as adapt, self.watching(adapt):
            result = eager.entry_point(self.model, self.method)(*args, **kwargs)
        for error in errors:
            # The model caught it, and so took a path that no real call would.
            if locations.of_error(error):
                raise error
        for state in self.unchanged:
            value = vars(self.model.get_submodule(state.module)).get(state.attribute)
            if any(isinstance(leaf, shapes.SYMBOLIC) for leaf in tracing.flatten(value)[0]):
                raise NumberState(state)
        return result

    def _assume_declared_sizes(self, tensors: Sequence[Tensor]) -> None:
        named: dict[tuple[str, int, int], Any] = {}
        for position, index in self.dynamic:
            size, axis = tensors[position].shape[index], self.call.inputs[position].axes[index]
            tracing.check(size >= axis.minimum * axis.scale + axis.offset)
            if axis.maximum is not None:
                tracing.check(size <= axis.maximum * axis.scale + axis.offset)
            if axis.name:
                tracing.check(size == named.setdefault((axis.name, axis.scale, axis.offset), size))

    def _state(self) -> dict[str, Tensor]:
        held = dict(self.model.named_buffers("model", remove_duplicate=False))
        for state, _, buffers in self.promoted:
            value = getattr(self.model.get_submodule(state.module), state.attribute)
            held.update(zip(buffers, tracing.flatten(value)[0], strict=True))
        return held

    def _record_assignments(self, before: Mapping[str, Tensor]) -> None:
        """Export itself notices only those to the root module's buffers."""
        after = self._state()
        for name, old in before.items():
            if (new := after[name]) is not old:
                for old_size, new_size in zip(old.shape, new.shape, strict=True):
                    tracing.check(old_size == new_size)
                markers.mark("assign", [old, new])

    def _flatten(self, result: Any, containers: Containers) -> list[Any]:
        outputs: list[Any] = []

        def leaf(value: object, _: str) -> _structure.Node | None:
            if not isinstance(value, (Tensor, *shapes.SYMBOLIC)):
                return None
            outputs.append(value)
            kind = _structure.Tensor if isinstance(value, Tensor) else _structure.Scalar
            return kind(len(outputs) - 1)

        def shared_leaf(value: object, path: str) -> _structure.Node | None:
            known = (i for i, x in enumerate(outputs) if x is value and isinstance(x, Tensor))
            return next(map(_structure.Tensor, known), None) or leaf(value, path)

        node = _structure.describe(result, leaf, "the result")
        updates = containers.updates(lambda name, x: _structure.describe(x, shared_leaf, name))
        self.traced.structure = _structure.Structure(self.call.parameters, node, updates)
        return outputs


@contextlib.contextmanager
def _sizes_as_ints() -> Iterator[Callable[[FrameType], None]]:
    """Gives a function to call as each of the user's starts, in which a size then is an `int`."""
    namespaces = []

    def adapt(frame: FrameType) -> None:
        if "isinstance" in frame.f_code.co_names and "isinstance" not in frame.f_globals:
            frame.f_globals["isinstance"] = shapes.is_instance
            namespaces.append(frame.f_globals)

    try:
        yield adapt
    finally:
        for namespace in namespaces:
            del namespace["isinstance"]


def _packed_sequences(value: Any) -> Iterator[PackedSequence]:
    if isinstance(value, PackedSequence):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _packed_sequences(item)
