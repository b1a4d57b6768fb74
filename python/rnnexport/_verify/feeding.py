"""Runs a source as its compiled model does under `state`, by feeding its outputs back."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from rnnexport._errors import InputError
from rnnexport._feedback import names
from rnnexport._feedback.pairs import Feedback
from rnnexport._runtime.arrays import view_of
from rnnexport._runtime.entries import Entry
from rnnexport._structure import Container, Node, Omissible, Scalar, Tensor
from rnnexport._verify import calls
from rnnexport._verify.calls import Array, Given
from rnnexport._verify.engines import Bound, Call, Engine
from rnnexport._verify.measure import Nudge

_GONE = object()


def flatten(entry: Entry, given: Given, feedback: Feedback | None) -> list[Array]:
    """As `calls.flatten`, for the source's arguments, with or without those that became state."""
    if feedback is None:
        return calls.flatten(entry, given)
    whole = feedback.entries[entry.name]
    if len(given[0]) > len(whole.structure.parameters):
        raise InputError(
            f"got {len(given[0])} inputs, expected at most {len(whole.structure.parameters)}"
        )
    dropped = _positions(feedback, entry.name, "inputs").values()
    nodes = {parameter.name: parameter.node for parameter in whole.structure.parameters}
    values = {
        name: _without(value, nodes[name], dropped) if name in nodes else value
        for name, value in names.bound(whole, *given).items()
    }
    values = {name: value for name, value in values.items() if value is not _GONE}
    unnamed = [x.name for x in entry.structure.parameters if x.passing == "positional"]
    return calls.flatten(entry, ([values.pop(x) for x in unnamed if x in values], values))


class FedBack(Engine):
    """`source` works with `feedback.entries`, and this with those of the compiled model."""

    def __init__(self, entries: Mapping[str, Entry], source: Engine, feedback: Feedback) -> None:
        super().__init__(entries)
        self.name, self.smallest_size = source.name, source.smallest_size
        self.can_stir = source.can_stir
        self._source, self._feedback = source, feedback
        self._state = dict(feedback.initial)

    def example_of(self, method: str) -> list[Array] | None:
        with contextlib.suppress(InputError, KeyError):
            return flatten(self.entries[method], self._source.likes[method], self._feedback)
        return None

    def _with_state(self, call: Call) -> Call:
        arrays = list(call.arrays)
        inputs = _positions(self._feedback, call.method, "inputs")
        for name in sorted(inputs, key=inputs.__getitem__):
            arrays.insert(inputs[name], self._state[name])
        return Call(call.method, arrays)

    def to_time(self, call: Call) -> Callable[[], Any]:
        return self._source.to_time(self._with_state(call))

    def bind(self, call: Call) -> Bound:
        whole = self._feedback.entries[call.method]
        inputs = _positions(self._feedback, call.method, "inputs")
        outputs = _positions(self._feedback, call.method, "outputs")
        copies = [array.copy() for array in call.arrays]
        kept = [i for i in range(len(whole.signature.inputs)) if i not in inputs.values()]
        given = calls.arguments(self.entries[call.method], copies)

        def run() -> Any:
            bound = self._source.bind(self._with_state(Call(call.method, copies)))
            result = bound.call()
            found: dict[int, Any] = {}
            rest = _without(result, whole.structure.result, outputs.values(), found)
            values = names.bound(whole, *bound.given)
            for update in whole.structure.updates:
                contents = values[update.parameter]
                for key in update.path:
                    contents = names.items_of(contents)[key]
                _without(contents, update.contents, outputs.values(), found)
            new = {name: bound.inputs[position] for name, position in inputs.items()}
            new |= {name: found[position] for name, position in outputs.items()}
            self._state |= {name: _as_array(value) for name, value in new.items()}
            for position, copy in zip(kept, copies, strict=True):
                if whole.signature.inputs[position].mutated:
                    copy[...] = _as_array(bound.inputs[position])
            if rest is _GONE:
                return () if isinstance(whole.structure.result, Container) else None
            return rest

        return Bound(run, copies, given)

    def restart(self, seed: int | None) -> None:
        self._state = dict(self._feedback.initial)
        self._source.restart(seed)

    def prepare(self, *, is_forked: bool) -> None:
        self._source.prepare(is_forked=is_forked)

    def running(self) -> contextlib.AbstractContextManager[Any]:
        return self._source.running()

    def comparing(self) -> contextlib.AbstractContextManager[Any]:
        return self._source.comparing()

    def forking(self) -> contextlib.AbstractContextManager[Any]:
        return self._source.forking()

    def state(self) -> Mapping[str, Any]:
        return {**self._source.state(), **self._state}

    def disturb(self, nudge: Nudge) -> None:
        self._state = {name: nudge(value) for name, value in self._state.items()}
        self._source.disturb(nudge)


def _positions(feedback: Feedback, method: str, kind: str) -> dict[str, int]:
    """By state, which of the method's inputs or outputs it is."""
    found = {name: getattr(state, kind).get(method) for name, state in feedback.states.items()}
    return {name: position for name, position in found.items() if position is not None}


def _as_array(value: Any) -> Array:
    return np.array(value if isinstance(value, int | float) else view_of(value, "the state"))


def _without(
    value: Any, node: Node, dropped: Collection[int], found: dict[int, Any] | None = None
) -> Any:
    """The value as the compiler's pass leaves it. `found` gains what is taken out."""
    if not set(dropped) & set(names.positions_in(node)):
        return value
    if isinstance(node, Omissible):
        return _without(value, node.node, dropped, found)
    if isinstance(node, Tensor | Scalar):
        if found is not None:
            found[node.index] = value
        return _GONE
    assert isinstance(node, Container)
    items = names.items_of(value)
    rest = {key: _without(items.get(key), item, dropped, found) for key, item in names.keyed(node)}
    rest = {key: item for key, item in rest.items() if item is not _GONE}
    if not rest:
        return _GONE
    return rest if node.kind in ("dict", "dataclass") else tuple(rest.values())
