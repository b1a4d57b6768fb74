"""Exports one method of a module, with its layers and loops whole."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
from torch.nn.utils.rnn import PackedSequence

from rnnexport import _structure
from rnnexport._errors import SourceLocation
from rnnexport._importers.export import locations, markers
from rnnexport._importers.export.inputs import AxisId, Call, resized
from rnnexport._importers.export.model_copy import copy_model
from rnnexport._importers.export.probe import StateAttribute, entry_point
from rnnexport._importers.export.session import Session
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
    result: _structure.Node
    session: Session
    state_names: Mapping[str, str]
    """The model's names for the program's parameters, buffers and constants."""


def capture(
    model: nn.Module,
    method: str,
    call: Call,
    state: Sequence[StateAttribute],
    sizes: Mapping[AxisId, int],
    tolerated: Collection[SourceLocation | None],
) -> Capture:
    """Trace with the axes in `sizes` dynamic and of those sizes, and all others static."""
    flat = _FlatModel(copy_model(model), method, call, state, sizes, tolerated)
    dims = tuple(
        {axis: Dim.AUTO for position, axis in sizes if position == index}
        for index in range(len(call.inputs))
    )
    tensors = tuple(resized(call.inputs, sizes))
    with tracing.plain_control_flow(), tracing.exact_sizes(), torch.no_grad(), tracing.quietly():
        program = torch.export.export(flat, tensors, dynamic_shapes=(dims,) if dims else None)
    assert flat.traced.session is not None and flat.traced.result is not None
    targets = (spec.target for spec in program.graph_signature.input_specs if spec.target)
    names = {target: flat.names.get(target, target.removeprefix("model.")) for target in targets}
    return Capture(program, flat.traced.result, flat.traced.session, names)


@dataclass
class _Traced:
    """Export undoes writes to a module's attributes, but not to the objects that they hold."""

    session: Session | None = None
    result: _structure.Node | None = None


class _FlatModel(nn.Module):
    """The model as a function of flat tensors, with the state in its attributes as buffers."""

    def __init__(
        self,
        model: nn.Module,
        method: str,
        call: Call,
        state: Sequence[StateAttribute],
        dynamic: Collection[AxisId],
        tolerated: Collection[SourceLocation | None],
    ) -> None:
        super().__init__()
        self.model, self.method, self.call = model.cpu(), method, call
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
        with session, tracing.intercepting_tolist(defer_lengths):
            result = self._call_model(args, kwargs)
            session.review_guards()
            self._record_assignments(before)
        return self._flatten(result)

    def _call_model(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        with shapes.data_dependences() as errors:
            result = entry_point(self.model, self.method)(*args, **kwargs)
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

    def _flatten(self, result: Any) -> list[Any]:
        outputs: list[Any] = []

        def leaf(value: object, _: str) -> _structure.Node | None:
            if not isinstance(value, (Tensor, *shapes.SYMBOLIC)):
                return None
            outputs.append(value)
            kind = _structure.Tensor if isinstance(value, Tensor) else _structure.Scalar
            return kind(len(outputs) - 1)

        self.traced.result = _structure.describe(result, leaf, "the result")
        return outputs


def _packed_sequences(value: Any) -> Iterator[PackedSequence]:
    if isinstance(value, PackedSequence):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _packed_sequences(item)
