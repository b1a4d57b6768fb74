"""Builds the parts of a result that are more than a tuple, a list or a dict of outputs."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
import sys
from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rnnexport._errors import LoadError
from rnnexport._runtime.cuda.array import DeviceArray
from rnnexport._structure import Assembled, Container, like_dataclass


def unpadded(tensor: Any, rank: int) -> object:
    shape = tensor.shape[len(tensor.shape) - rank :]
    return tensor._viewed_as(shape) if isinstance(tensor, DeviceArray) else tensor.reshape(shape)


def maker(like: Container) -> Callable[..., Any]:
    """A function from items to such a container."""
    match like.kind:
        case "namedtuple":
            return _named_tuple(like.name, like.keys)
        case "dataclass":
            return functools.partial(_dataclass, like.name, like.keys)
        case "dict":
            return lambda *items: dict(zip(like.keys, items, strict=True))
    return (lambda *items: list(items)) if like.kind == "list" else (lambda *items: items)


def assembler(node: Assembled) -> Callable[..., Any]:
    make = maker(node.like or Container("list", ()))
    assemblers: dict[str, Callable[..., Any]] = {
        "either": lambda position, *alternatives: alternatives[position],
        "rows": lambda x: _parts(x, ((row, ...) for row in range(x.shape[0]))),
        "numbers": _numbers,
        "pieces": lambda x, lengths, axis: _parts(
            x, ((*[slice(None)] * axis, span) for span in _spans(lengths))
        ),
        "repeated": lambda value, count: [value] * count,
        "lists": lambda items, lengths: [items[span] for span in _spans(lengths)],
        "records": lambda *columns: list(map(make, *columns)),
        "optional": lambda *columns: [
            x if is_set else None for is_set, x in zip(*columns, strict=True)
        ],
        "joined": lambda *lists: make(*itertools.chain(*lists)),
    }
    if node.how not in assemblers:
        raise LoadError(f"the call structure has an unknown kind of result, {node.how!r}")
    return assemblers[node.how]


def _numbers(vector: Any) -> Any:
    return (vector.numpy() if isinstance(vector, DeviceArray) else vector).tolist()


def _spans(lengths: Any) -> Iterable[slice]:
    return itertools.starmap(
        slice, itertools.pairwise([0, *itertools.accumulate(_numbers(lengths))])
    )


def _parts(x: Any, keys: Iterable[Any]) -> list[Any]:
    if not isinstance(x, DeviceArray):
        return [x[key] for key in keys]
    return list(map(x._beside, _parts(x.numpy(), keys)))


@functools.cache
def _named_tuple(name: str, fields: tuple[Any, ...]) -> type:
    """A class like the source's, which a loaded library cannot import."""
    make: Any = namedtuple
    try:
        kind: Any = make(name, fields, rename=True)
    except ValueError:
        kind = make("Result", fields, rename=True)
    # Pickle cannot find this class by name, so results travel with its description.
    kind.__reduce__ = lambda self: (_rebuild, (name, fields, tuple(self)))
    return kind  # type: ignore[no-any-return]


def _rebuild(name: str, fields: tuple[Any, ...], items: tuple[object, ...]) -> object:
    return _named_tuple(name, fields)(*items)


def _dataclass(name: str, fields: tuple[Any, ...], *items: object) -> object:
    """Its `__init__` is not run: the model has done that."""
    made: object = object.__new__(_loaded_class(name, fields) or _like_dataclass(name, fields))
    for field, item in zip(fields, items, strict=True):
        object.__setattr__(made, field, item)
    return made


def _loaded_class(name: str, fields: Sequence[Any]) -> type | None:
    """The source's own, if this process has it. Nothing is imported for it."""
    module, _, path = name.partition(":")
    try:
        kind = operator.attrgetter(path)(sys.modules[module])
    except (KeyError, AttributeError):
        return None
    is_dataclass = isinstance(kind, type) and dataclasses.is_dataclass(kind)
    return kind if is_dataclass and like_dataclass(kind).keys == fields else None


@functools.cache
def _like_dataclass(name: str, fields: tuple[Any, ...]) -> type:
    def reduce(self: object) -> tuple[object, ...]:
        return _dataclass, (name, fields, *(getattr(self, field) for field in fields))

    label = name.rpartition(":")[2].rpartition(".")[2]
    try:
        return dataclasses.make_dataclass(label, fields, namespace={"__reduce__": reduce})
    except (TypeError, ValueError) as error:
        raise LoadError(f"the call structure has a malformed dataclass: {error}") from error
