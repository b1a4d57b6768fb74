"""Resolves what the user wrote as `state`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rnnexport._errors import InputError
from rnnexport._feedback import names
from rnnexport._runtime.arrays import view_of
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.signature import TensorSpec
from rnnexport._structure import Omissible

Wishes: TypeAlias = Mapping[str, Sequence[str]]
"""For each input or pattern, the outputs that replace it. With none, it is changed in place."""
Givens: TypeAlias = Mapping[str, Mapping[str, Any]]
"""The examples of each method, by parameter."""

_MOST_LISTED = 12


@dataclass
class FedState:
    input: str
    method: str | None
    """Set if the input of that name in other methods is not meant."""
    inputs: dict[str, int] = field(default_factory=dict)
    """Its position in each method that has it, as in `outputs`."""
    outputs: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.input if self.method is None else f"{self.method}.{self.input}"


def read_wishes(state: Any) -> Wishes:
    if not isinstance(state, Mapping | None):
        raise InputError(
            f"state must be a dict from inputs to outputs, not a {type(state).__qualname__}"
        )
    wishes = {}
    for key, value in (state or {}).items():
        outputs = value if isinstance(value, tuple | list) else [] if value is None else [value]
        if not isinstance(key, str) or not all(isinstance(x, str | int) for x in outputs):
            raise InputError(
                f"state holds {key!r}: {value!r}, expected the names of an input and an output"
            )
        wishes[key] = list(map(str, outputs))
    return wishes


def may_name(wishes: Wishes, method: str, parameter: str) -> bool:
    """Whether any wish is for that parameter, or for a part of it."""
    heads = (key.removeprefix(f"{method}.").partition(".")[0] for key in wishes)
    return any(names.stars_in(head, parameter) is not None for head in heads)


def require_outputs(entries: Mapping[str, Entry], outputs: Sequence[str]) -> None:
    known = {
        prefix + label
        for method, entry in entries.items()
        for label, _ in names.of_outputs(entry)
        for prefix in ("", f"{method}.")
    }
    for output in outputs:
        if output not in known:
            raise _no_such_output(entries, output)


def _no_such_input(entries: Mapping[str, Entry], key: str) -> InputError:
    if any(key in names.of_constants(entry) for entry in entries.values()):
        return InputError(f"state names '{key}', which is compiled in; give it a tensor as example")
    return InputError(f"state names the input '{key}', but {_listed(entries, 'inputs')}")


def _no_such_output(entries: Mapping[str, Entry], output: str) -> InputError:
    return InputError(f"state names the output '{output}', but {_listed(entries, 'outputs')}")


class Feedback:
    def __init__(self, entries: Mapping[str, Entry], wishes: Wishes, givens: Givens) -> None:
        self.entries = entries
        """The methods as they are before the change."""
        self._inputs = {method: names.of_inputs(entry) for method, entry in entries.items()}
        self._outputs = {method: names.of_outputs(entry) for method, entry in entries.items()}
        self.states: dict[str, FedState] = {}
        for key, outputs in wishes.items():
            for name, own in self._expanded(key, outputs):
                self._add(name, own)
        examples = {
            method: names.examples_of(entry, givens.get(method, {}))
            for method, entry in entries.items()
        }
        self.initial = {name: self._first_value(x, examples) for name, x in self.states.items()}

    def for_pass(self) -> tuple[list[str], dict[str, NDArray[Any]]]:
        """The options for the compiler, and the first values that it cannot make by itself."""
        options, stored = [], {}
        for name, state in self.states.items():
            given = ":".join(map(_escaped, filter(None, (state.method, state.input))))
            outputs = [
                f"={_escaped(method)}:{_escaped(self.entries[method].signature.outputs[i].name)}"
                for method, i in state.outputs.items()
            ]
            options += [f"--state={given}{output}" for output in outputs or [""]]
            first = self.initial[name]
            if any(first.tobytes()) or any(x.shape != first.shape for x in self._specs(state)):
                options.append(f"--stored-state={_escaped(name)}")
                is_complex = first.dtype.kind == "c"
                stored[name] = np.stack([first.real, first.imag], -1) if is_complex else first
        return options, stored

    def _specs(self, state: FedState) -> list[TensorSpec]:
        return [self.entries[method].signature.inputs[i] for method, i in state.inputs.items()]

    def _find(
        self, table: Mapping[str, names.Named], name: str, methods: Sequence[str]
    ) -> tuple[str | None, dict[str, list[list[int]]]]:
        """The method that the name starts with, if it does, and its meanings in each method."""
        attempts: list[tuple[str | None, Sequence[str], str]] = [(None, methods, name)]
        attempts += [(x, [x], name[len(x) + 1 :]) for x in table if name.startswith(f"{x}.")]
        for owner, searched, rest in attempts:
            found = {x: [own for label, own in table[x] if label == rest] for x in searched}
            if any(found.values()):
                return owner, {method: own for method, own in found.items() if own}
        return None, {}

    def _expanded(self, key: str, outputs: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
        """A pattern stands for the inputs that match it, and for which there is such an output."""
        methods = list(self.entries)
        if "*" not in key or self._find(self._inputs, key, methods)[1]:
            yield key, outputs
            return
        if any(output.count("*") != key.count("*") for output in outputs):
            raise InputError(
                f"state pairs '{key}' with '{outputs[0]}', which has another number of stars"
            )
        inputs = {
            f"{method}." * key.startswith(f"{method}.") + spec.name: None
            for method, entry in self.entries.items()
            for spec in entry.signature.inputs
        }
        count = 0
        for name in inputs:
            if (stars := names.stars_in(key, name)) is not None:
                own = [_filled(output, stars) for output in outputs]
                if all(self._find(self._outputs, output, methods)[1] for output in own):
                    count += 1
                    yield name, own
        if not count:
            raise InputError(
                f"state has the pattern '{'='.join([key, *outputs[:1]])}', which pairs nothing; "
                f"{_listed(self.entries, 'inputs')}, and {_listed(self.entries, 'outputs')}"
            )

    def _add(self, key: str, outputs: Sequence[str]) -> None:
        owner, readers = self._find(self._inputs, key, list(self.entries))
        if not readers:
            raise _no_such_input(self.entries, key)
        first, (positions, *_) = next(iter(readers.items()))
        labels = [self.entries[first].signature.inputs[i].name for i in positions]
        states = [FedState(label, owner) for label in labels]
        states = [self.states.setdefault(state.name, state) for state in states]
        for state in states:
            for method in self.entries if owner is None else [owner]:
                own = [spec.name for spec in self.entries[method].signature.inputs]
                if state.input in own:
                    state.inputs[method] = own.index(state.input)
        for output in outputs:
            writers = self._find(self._outputs, output, list(readers))[1]
            if not writers and output != key:
                raise _no_such_output(self.entries, output)
            for method, meanings in writers.items():
                fitting = next((x for x in meanings if len(x) == len(states)), None)
                if fitting is None:
                    raise InputError(
                        f"state pairs '{key}', which has {len(states)} tensors, "
                        f"with '{output}', which has {len(meanings[0])}"
                    )
                for state, position in zip(states, fitting, strict=True):
                    if state.outputs.setdefault(method, position) != position:
                        raise InputError(f"state gives '{state.name}' two outputs of one method")
        for state in states:
            for method, position in state.inputs.items():
                if (left := names.replacements(self.entries[method]).get(position)) is not None:
                    state.outputs.setdefault(method, left)

    def _first_value(
        self, state: FedState, examples: Mapping[str, Mapping[int, Any]]
    ) -> NDArray[Any]:
        for (method, position), spec in zip(state.inputs.items(), self._specs(state), strict=True):
            if (example := examples[method].get(position)) is not None:
                return _as_state(example, spec)
        method = next(iter(state.inputs))
        entry, spec = self.entries[method], self._specs(state)[0]
        for parameter in entry.structure.parameters:
            own = names.positions_in(parameter.node)
            if isinstance(parameter.node, Omissible) and state.inputs[method] in own:
                return np.zeros(parameter.node.shapes[own.index(state.inputs[method])], spec.dtype)
        sizes = {
            label: size
            for i, example in examples[method].items()
            for label, size in zip(entry.signature.inputs[i].shape, np.shape(example), strict=False)
            if isinstance(label, str)
        }
        new = entry.signature.outputs[state.outputs[method]] if method in state.outputs else spec
        new_shape = new.shape if len(new.shape) == len(spec.shape) else spec.shape
        shape = [_first_size(*pair, sizes) for pair in zip(spec.shape, new_shape, strict=True)]
        return np.zeros(shape, spec.dtype)


def _listed(entries: Mapping[str, Entry], kind: str) -> str:
    labels = [
        f"{method}." * (len(entries) > 1) + spec.name
        for method, entry in entries.items()
        for spec in getattr(entry.signature, kind)
    ]
    shown = labels[:_MOST_LISTED] + ["..."] * (len(labels) > _MOST_LISTED)
    return f"the {kind} are ({', '.join(shown)})"


def _first_size(old: int | str | None, new: int | str | None, sizes: Mapping[str, int]) -> int:
    """An axis starts empty if it grows, and at 1 if nothing settles it."""
    if isinstance(old, str) and not isinstance(new, int) and _grows(old, new):
        return 0
    for size in (old, new):
        if isinstance(size, int):
            return size
        if size is not None and size in sizes:
            return sizes[size]
    return 1


def _grows(old: str, new: str | None) -> bool:
    """Whether the formula for the new size adds to the old. Without one, the name may tell."""
    if new is None:
        return bool(re.match(r"past_?(\w+_)?(seq|len)", old, re.IGNORECASE))
    label = re.escape(old)
    return bool(re.search(rf"(?<![\w.*]){label} \+ |\+ {label}(?![\w.*])", new))


def _as_state(example: Any, spec: TensorSpec) -> NDArray[Any]:
    label = f"the example for '{spec.name}'"
    example = example.cpu() if hasattr(example, "cpu") else example
    array = np.asarray(example) if isinstance(example, int | float) else view_of(example, label)
    if array.ndim != len(spec.shape) or any(
        isinstance(size, int) and size != given
        for size, given in zip(spec.shape, array.shape, strict=True)
    ):
        raise InputError(f"{label} has shape {list(array.shape)}, but the input is {spec}")
    return np.array(array, spec.dtype, order="C")


def _filled(pattern: str, stars: Sequence[str]) -> str:
    first, *pieces = pattern.split("*")
    return first + "".join(star + piece for star, piece in zip(stars, pieces, strict=True))


def _escaped(name: str) -> str:
    return "".join(f"\\{byte:02X}" for byte in name.encode(errors="replace"))
