"""Finds how state starts where a PyTorch model is given None for it."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rnnexport._errors import Error, InputError
from rnnexport._feedback import names, pairs
from rnnexport._importers.request import Request, is_tensor
from rnnexport._interface import Interface
from rnnexport._runtime.arrays import view_of
from rnnexport._runtime.entries import Entry
from rnnexport._structure import Constant, Omissible, entries_of, remade
from rnnexport._verify import calls, measure, trials
from rnnexport._verify.engines import Engine
from rnnexport._verify.pytorch import PyTorch, to_torch
from rnnexport._verify.worker import Stopped, Worker

_SECONDS = 60.0
_OTHER_SIZES = 3
_NONE = Constant(None)


def fill_in(source: Any, interface: Interface, entries: Mapping[str, Entry]) -> Interface | None:
    """Gives an example to each parameter that is to be state but holds None, if there is any.

    Zeros spare the library a branch. Where they will not do, the parameter goes on taking None.
    """
    requests, is_changed = interface.by_entry(entries), False
    _require_omissible(requests, entries)
    original = dict(requests)
    methods = {name: request.method for name, request in requests.items()}
    for key, outputs in interface.state.items():
        unset = {
            method: parameter
            for method, entry in entries.items()
            for parameter in entry.structure.parameters
            if key in (parameter.name, f"{method}.{parameter.name}")
            and any(node == _NONE for _, node in names.parts(parameter.node, ()))
        }
        if unset:
            pairs.require_outputs(entries, [output for output in outputs if output != key])
        probes = [
            _Probe(PyTorch(entries, (), source, methods), original[method], parameter.name)
            for method, parameter in unset.items()
        ]
        found = [(probe, *each) for probe in probes for each in probe.later_values(outputs)]
        candidates = (probe.zeros_like(later, path) for probe, later, path in found)
        zeros = next(
            (x for x in candidates if all(each.stands_for_none(x) for each in probes)), None
        )
        for method, parameter in unset.items():
            if zeros is None and parameter.node != _NONE and not found:
                continue
            if zeros is None and (parameter.node != _NONE or not found):
                raise _refusal(parameter.name)
            example = found[0][1] if zeros is None else zeros
            request = _with_example(requests[method], entries[method], parameter.name, example)
            kept = {parameter.name} if zeros is None else set()
            requests[method] = replace(request, starts_as_none=request.starts_as_none | kept)
            is_changed = True
    return replace(interface, requests=tuple(requests.values())) if is_changed else None


def _require_omissible(requests: Mapping[str, Request], entries: Mapping[str, Entry]) -> None:
    for method, request in requests.items():
        for each in entries[method].structure.parameters:
            if each.name in request.starts_as_none and not isinstance(each.node, Omissible):
                raise _refusal(each.name)


def _refusal(parameter: str) -> InputError:
    return InputError(
        f"the example has None for '{parameter}', and zeros like its output do not give "
        "the same results; give an example with the first value of that state"
    )


class _Probe:
    """Calls of one method, with other values for one of its parameters."""

    def __init__(self, engine: PyTorch, request: Request, parameter: str) -> None:
        self._engine, self._request, self._parameter = engine, request, parameter
        self._entry = engine.entries[request.entry]
        self._given = self._value_in(request)

    def _value_in(self, request: Request) -> Any:
        return names.bound(self._entry, request.args, request.kwargs).get(self._parameter)

    def later_values(self, outputs: Sequence[str]) -> Iterator[tuple[Any, names.Path]]:
        """What may replace the parameter after a call and fills a None, with its place."""
        result = self._result(self._request)
        for label in (output.removeprefix(f"{self._entry.name}.") for output in outputs):
            for path in names.paths_to_output(self._entry, label) if result else ():
                later = _at(result, (0, *path))
                if _count(_merged(self._given, later)) > _count(self._given):
                    yield _each_tensor(later, to_torch), path

    def zeros_like(self, later: Any, path: names.Path) -> Any:
        """They are empty along an axis that the next call lengthens."""
        result = self._result(self._request, later)
        grown = dict(calls.leaves(_at(result, (0, *path)))) if result else {}
        places = (place for place, leaf in calls.leaves(later) if is_tensor(leaf))

        def zeros(x: torch.Tensor) -> torch.Tensor:
            after = getattr(grown.get(next(places)), "shape", ())
            sizes = zip(x.shape, after if len(after) == x.ndim else x.shape, strict=True)
            return x.new_zeros([0 if new > old else old for old, new in sizes])

        return _merged(self._given, _each_tensor(later, zeros))

    def stands_for_none(self, value: Any) -> bool:
        """One example would not tell: it may be zeros itself."""
        for request, is_resized in self._variations():
            if (wanted := self._result(request)) is None:
                continue
            got = self._result(request, _merged(self._value_in(request), value))
            # State of the example's sizes need not fit inputs of others.
            if is_resized and (got is None or _shapes(got) != _shapes(wanted)):
                continue
            if got is None or not _agree(wanted, got):
                return False
        return True

    def _variations(self) -> Iterator[tuple[Request, bool]]:
        request, entry, random = self._request, self._entry, np.random.default_rng(0)
        yield request, False
        given = request.args, request.kwargs
        examples = calls.flatten(entry, given)
        own = tuple(x.shape for x in examples)
        others = trials.other_shapes(entry.signature, examples, 1, calls.packed_inputs(entry))
        for shapes in (own, own, *itertools.islice(others, _OTHER_SIZES)):
            arrays = trials.drawn_like(examples, shapes, random)
            args, kwargs = calls.arguments(entry, arrays, given)
            yield replace(request, args=tuple(args), kwargs=kwargs), shapes != own

    def _result(self, request: Request, value: Any = None) -> tuple[Any] | None:
        """From a process of its own, which leaves the model as it is. None if the call fails."""
        if value is not None:
            request = _with_example(request, self._entry, self._parameter, value)
        self._engine.likes = {request.entry: (request.args, request.kwargs)}
        with contextlib.closing(Worker(self._engine)) as worker:
            with contextlib.suppress(Stopped, Error):
                return worker.run(_SECONDS, _call, request.entry)
            return None


def _call(engine: Engine, method: str) -> tuple[Any] | None:
    assert isinstance(engine, PyTorch)
    args, kwargs = _each_tensor(
        engine.likes[method], lambda x: copy.deepcopy(to_torch(x).detach().cpu())
    )
    try:
        with engine.running():
            result = engine.function(method)(*args, **kwargs)
    except Exception:
        return None
    return (_each_tensor(result, lambda x: np.array(view_of(x, "a result"))),)


def _at(value: Any, path: names.Path) -> Any:
    for key in path:
        value = names.items_of(value).get(key)
    return value


def _count(value: Any) -> int:
    return sum(is_tensor(leaf) for _, leaf in calls.leaves(value))


def _merged(given: Any, other: Any) -> Any:
    """What was given, with the other's parts in place of each None."""
    if items := names.items_of(given):
        others = names.items_of(other)
        return remade(given, [_merged(item, others.get(key)) for key, item in items.items()])
    return other if given is None else given


def _shapes(result: Any) -> dict[calls.Path, Any]:
    return {path: np.shape(leaf) for path, leaf in calls.leaves(result)}


def _agree(first: Any, second: Any) -> bool:
    one, other = (
        calls.by_name([(str(path), leaf) for path, leaf in calls.leaves(x)])
        for x in (first, second)
    )
    return all(
        measure.distance(other.get(name), x).scaled <= measure.default_tolerance([x.dtype])
        for name, x in one.items()
    )


def _each_tensor(value: Any, change: Callable[[Any], Any]) -> Any:
    if entries_of(value) is not None or isinstance(value, tuple | list):
        return remade(value, [_each_tensor(x, change) for x in names.items_of(value).values()])
    return change(value) if is_tensor(value) else value


def _with_example(request: Request, entry: Entry, parameter: str, example: Any) -> Request:
    given = list(names.bound(entry, request.args, request.kwargs))
    args, kwargs = list(request.args), dict(request.kwargs)
    if parameter in given[: len(args)]:
        args[given.index(parameter)] = example
    else:
        kwargs[parameter] = example
    shapes = request.dynamic_shapes
    if shapes is not None:
        in_order = [x.name for x in entry.structure.parameters if x.name in given]
        shapes = dict(
            shapes if isinstance(shapes, Mapping) else zip(in_order, shapes, strict=False)
        )
        shapes[parameter] = _free_axes(example)
    return replace(request, args=tuple(args), kwargs=kwargs, dynamic_shapes=shapes)


def _free_axes(value: Any) -> Any:
    if is_tensor(value):
        return [torch.export.Dim.AUTO] * value.ndim
    return [_free_axes(item) for item in names.items_of(value).values()] or None
