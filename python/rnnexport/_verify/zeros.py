"""Finds the zeros that a PyTorch model takes None for, so that such an argument can be state."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rnnexport._errors import Error, InputError
from rnnexport._feedback import names
from rnnexport._importers.request import Request, is_tensor
from rnnexport._interface import Interface
from rnnexport._runtime.arrays import view_of
from rnnexport._runtime.entries import Entry
from rnnexport._structure import Constant, entries_of, remade
from rnnexport._verify import calls, measure
from rnnexport._verify.engines import Engine
from rnnexport._verify.pytorch import PyTorch, to_torch
from rnnexport._verify.worker import Stopped, Worker

_SECONDS = 60.0


def fill_in(source: Any, interface: Interface, entries: Mapping[str, Entry]) -> Interface | None:
    """Gives an example to each parameter that is to be state but was imported as None, if any."""
    requests, is_changed = interface.by_entry(entries), False
    methods = {name: request.method for name, request in requests.items()}
    for key, outputs in interface.state.items():
        unset = {
            method: parameter.name
            for method, entry in entries.items()
            for parameter in entry.structure.parameters
            if parameter.node == Constant(None)
            and key in (parameter.name, f"{method}.{parameter.name}")
        }
        found = (
            _find(PyTorch(entries, (), source, methods), requests[method], parameter, outputs)
            for method, parameter in unset.items()
        )
        zeros = next((each for each in found if each is not None), None)
        for method, parameter in unset.items():
            if zeros is None:
                raise InputError(
                    f"'{parameter}' is None in the example, and zeros like its output do not give "
                    "the same results; give an example with the first value of that state"
                )
            requests[method] = _with_example(requests[method], entries[method], parameter, zeros)
            is_changed = True
    return replace(interface, requests=tuple(requests.values())) if is_changed else None


def _find(engine: PyTorch, request: Request, parameter: str, outputs: Sequence[str]) -> Any:
    """Zeros like one of those results, with which the method computes what it does with None."""
    entry = engine.entries[request.entry]
    if (first := _result(engine, request)) is None:
        return None
    for label in (output.removeprefix(f"{entry.name}.") for output in outputs):
        for path in names.paths_to_output(entry, label):
            part = first[0]
            for key in path:
                part = names.items_of(part)[key]
            zeros = _each_tensor(part, lambda x: to_torch(np.zeros_like(x)))
            second = _result(engine, _with_example(request, entry, parameter, zeros))
            if second is not None and _agree(first, second):
                return zeros
    return None


def _result(engine: PyTorch, request: Request) -> tuple[Any] | None:
    """From a process of its own, which leaves the model as it is. None if the call fails."""
    engine.likes = {request.entry: (request.args, request.kwargs)}
    with contextlib.closing(Worker(engine)) as worker, contextlib.suppress(Stopped, Error):
        return (worker.run(_SECONDS, _call, request.entry),)
    return None


def _call(engine: Engine, method: str) -> Any:
    assert isinstance(engine, PyTorch)
    args, kwargs = _each_tensor(
        engine.likes[method], lambda x: copy.deepcopy(to_torch(x).detach().cpu())
    )
    with engine.running():
        result = engine.function(method)(*args, **kwargs)
    return _each_tensor(result, lambda x: np.array(view_of(x, "a result")))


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


def _with_example(request: Request, entry: Entry, parameter: str, zeros: Any) -> Request:
    given = list(names.bound(entry, request.args, request.kwargs))
    args, kwargs = list(request.args), dict(request.kwargs)
    if parameter in given[: len(args)]:
        args[given.index(parameter)] = zeros
    else:
        kwargs[parameter] = zeros
    shapes = request.dynamic_shapes
    if shapes is not None:
        in_order = [x.name for x in entry.structure.parameters if x.name in given]
        shapes = dict(
            shapes if isinstance(shapes, Mapping) else zip(in_order, shapes, strict=False)
        )
        shapes[parameter] = _free_axes(zeros)
    return replace(request, args=tuple(args), kwargs=kwargs, dynamic_shapes=shapes)


def _free_axes(value: Any) -> Any:
    if is_tensor(value):
        return [torch.export.Dim.AUTO] * value.ndim
    return [_free_axes(item) for item in names.items_of(value).values()] or None
