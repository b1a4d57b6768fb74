"""What the user asks a model's interface to be: its methods, their examples, state and stream."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rnnexport._errors import InputError
from rnnexport._feedback import names, pairs
from rnnexport._importers.request import Example, Request, is_tensor
from rnnexport._runtime.arrays import is_torch
from rnnexport._runtime.entries import Entry
from rnnexport._structure import entries_of


@dataclass(frozen=True)
class Interface:
    requests: tuple[Request, ...]
    state: pairs.Wishes
    stream: str | None = None
    """The name of the axis along which calls take chunks."""

    @classmethod
    def read(
        cls,
        args: Any,
        kwargs: Any,
        dynamic_shapes: Any,
        method: str,
        methods: Any,
        state: Any,
        stream: Any = None,
    ) -> Interface:
        """From the arguments of `compile`. Beside `methods`, the others describe one more."""
        wishes, axis = pairs.read_wishes(state), _axis_name(stream)

        def request(example: Example, name: str, entry: str, label: str) -> Request:
            becomes_state = functools.partial(pairs.may_name, wishes, entry)
            return Request(
                *_inputs(example, label), example.dynamic_shapes, name, entry, becomes_state
            )

        plain = Example(args, kwargs, dynamic_shapes)
        if methods is None:
            return cls((request(plain, method, "forward", ""),), wishes, axis)
        if not isinstance(methods, Mapping) or not methods:
            raise InputError(
                "methods must be a dict from names to example inputs, "
                "as in {'encode': (x,), 'reset': ()}"
            )
        requests = {}
        for name, given in methods.items():
            if not isinstance(name, str) or not name:
                raise InputError(f"methods has the key {name!r}, expected the name of a method")
            example = given if isinstance(given, Example) else Example(given)
            requests[name] = request(example, name, name, f" of '{name}'")
        extra = request(plain, method, method, "")
        if _says_anything(extra) and method in requests and _says_anything(requests[method]):
            raise InputError(f"'{method}' has examples both in methods and outside it")
        if _says_anything(extra):
            requests = {method: extra, **requests} | {method: extra}
        elif method != "forward":
            requests = {method: extra, **requests}
        return cls(tuple(requests.values()), wishes, axis)

    @property
    def has_torch_examples(self) -> bool:
        return any(_holds_torch((each.args, each.kwargs)) for each in self.requests)

    def by_entry(self, entries: Mapping[str, object]) -> dict[str, Request]:
        """The requests under the names that a program's methods have."""
        if len(self.requests) > 1:
            return {request.entry: request for request in self.requests}
        (request,) = self.requests
        return {
            next(
                (x for x in (request.method, request.entry) if x in entries), next(iter(entries))
            ): request
        }

    def givens(self, entries: Mapping[str, Entry]) -> pairs.Givens:
        """The examples, as far as they are the first values of state."""
        return {
            name: names.bound(entries[name], each.args, each.kwargs)
            | dict.fromkeys(each.starts_as_none)
            for name, each in self.by_entry(entries).items()
            if name in entries
        }


def _axis_name(stream: Any) -> str | None:
    """A `torch.export.Dim` is known by its attributes. One that is derived stands for its root."""
    dim = getattr(stream, "root", stream)
    name = getattr(dim, "__name__", dim) if hasattr(dim, "min") and hasattr(dim, "max") else dim
    if name is None or (isinstance(name, str) and name and "\0" not in name):
        return name
    raise InputError(f"stream is {stream!r}, expected the name of an axis, such as 'T', or its Dim")


def _holds_torch(value: Any) -> bool:
    items = value if (entries := entries_of(value)) is None else list(entries.values())
    return any(map(_holds_torch, items)) if isinstance(items, tuple | list) else is_torch(value)


def _says_anything(request: Request) -> bool:
    return request.has_examples or request.dynamic_shapes is not None


def _inputs(example: Example, label: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    args, kwargs = example.args, example.kwargs
    if not isinstance(args, tuple | list) or hasattr(args, "_fields"):
        hint = "; write (x,) for one input" if is_tensor(args) or isinstance(args, tuple) else ""
        if label and isinstance(args, Mapping):
            hint = "; write rnnexport.Example(kwargs=...) for inputs by name"
        raise InputError(
            f"args{label} must be a tuple of inputs, not a {type(args).__qualname__}{hint}"
        )
    if not isinstance(kwargs, Mapping | None):
        raise InputError(
            f"kwargs{label} must be a dict of inputs, not a {type(kwargs).__qualname__}"
        )
    return tuple(args), dict(kwargs or {})
