"""How a model's tensors nest in a Python call and in its result.

An importer builds a `Structure` and stores its JSON in the entry function's
`rnnexport.structure` attribute. The compiled library carries it to each call.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rnnexport._errors import LoadError, UnsupportedError

FORMAT_VERSION = 2
"""A structure with neither updates nor dense inputs is written as version 1."""

Plain: TypeAlias = bool | int | float | str | None
Passing: TypeAlias = Literal["positional", "keyword", "either"]


@dataclass(frozen=True)
class Tensor:
    """The entry function's `index`-th user input or output. State is not counted."""

    index: int


@dataclass(frozen=True)
class PaddedTensor(Tensor):
    """An output with leading axes of size 1 to drop, down to the rank that another output gives."""

    rank_index: int


@dataclass(frozen=True)
class Scalar:
    """A Python bool, int or float, carried as that rank-0 input or output.

    Its Python type follows from the tensor's element type.
    """

    index: int


@dataclass(frozen=True)
class Constant:
    """A specialised argument, checked on each call, or a result known when compiling."""

    value: Plain


@dataclass(frozen=True)
class FixedArray:
    """A specialised example array, checked on each call, or an array as a default."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, array: NDArray[Any]) -> FixedArray:
        little_endian = array.dtype.newbyteorder("<")
        return cls(little_endian.str, array.shape, array.astype(little_endian).tobytes())

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class Container:
    """A tuple, list, named tuple or dict. As an argument, any of the first three will do."""

    kind: Literal["tuple", "list", "namedtuple", "dict"]
    items: tuple[Node, ...]
    keys: tuple[Plain, ...] = ()
    """A dict's keys or a named tuple's fields."""
    name: str = ""
    """A named tuple's class."""


Node: TypeAlias = Tensor | Scalar | Constant | FixedArray | Container


@dataclass(frozen=True)
class Parameter:
    name: str
    node: Node
    passing: Passing = "either"
    default: Node | None = None
    """Stands in for an omitted argument, and is checked like one. Holds no `Tensor` or `Scalar`."""


@dataclass(frozen=True)
class Update:
    """What a call leaves in a list or a dict that it was given."""

    parameter: str
    path: tuple[Plain, ...]
    """The keys and positions that lead to it within the argument."""
    contents: Node
    """A container of outputs, with None for the items that are kept."""
    kept: tuple[Plain, ...]

    @classmethod
    def between(
        cls,
        parameter: str,
        path: tuple[Plain, ...],
        before: Any,
        after: Any,
        describe: Callable[[Any], Node],
    ) -> Update | None:
        """From a list's or a dict's items before and after the call. None if all are the same."""
        old, new = (x if isinstance(x, dict) else dict(enumerate(x)) for x in (before, after))
        kept = tuple(key for key, item in new.items() if key in old and old[key] is item)
        if kept == tuple(old) == tuple(new):
            return None
        items = tuple(Constant(None) if key in kept else describe(new[key]) for key in new)
        is_dict = isinstance(after, dict)
        contents = Container("dict", items, tuple(new)) if is_dict else Container("list", items)
        return cls(parameter, path, contents, kept)


@dataclass(frozen=True)
class Structure:
    """Parameters, with those that can be passed by position first, and the result."""

    parameters: tuple[Parameter, ...]
    result: Node
    updates: tuple[Update, ...] = ()
    dense_inputs: tuple[int, ...] = ()
    """The inputs that must be contiguous, since the source's results depend on their strides."""

    @classmethod
    def flat(cls, input_names: Sequence[str], outputs: int) -> Structure:
        """Tensors in, by position or name, and a tuple of tensors out, as in ONNX."""
        parameters = tuple(Parameter(name, Tensor(i)) for i, name in enumerate(input_names))
        return cls(parameters, Container("tuple", tuple(map(Tensor, range(outputs)))))

    def to_json(self) -> str:
        parameters = [
            {"name": p.name, "node": _encode(p.node), "passing": p.passing}
            | ({} if p.default is None else {"default": _encode(p.default)})
            for p in self.parameters
        ]
        whole = {"version": 1, "parameters": parameters, "result": _encode(self.result)}
        if self.updates or self.dense_inputs:
            updates = [[x.parameter, x.path, _encode(x.contents), x.kept] for x in self.updates]
            whole |= {"version": FORMAT_VERSION, "updates": updates, "dense": self.dense_inputs}
        return json.dumps(whole, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Structure:
        try:
            whole = json.loads(text)
            if whole["version"] > FORMAT_VERSION:
                raise LoadError(
                    f"the call structure has version {whole['version']}, "
                    f"and this rnnexport reads up to {FORMAT_VERSION}"
                )
            parameters = tuple(map(_decode_parameter, whole["parameters"]))
            updates = tuple(
                Update(name, tuple(path), _decode(contents), tuple(kept))
                for name, path, contents, kept in whole.get("updates", ())
            )
            return cls(parameters, _decode(whole["result"]), updates, tuple(whole.get("dense", ())))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise LoadError(f"the call structure is malformed: {error!r}") from error


def describe(value: object, leaf: Callable[[object, str], Node | None], path: str) -> Node:
    """The node for a nested Python value, visiting its leaves in order.

    `leaf(value, path)` is asked about everything that is not a container. Where it returns
    None, a plain value or an array is specialised, and anything else is refused by name.
    """
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, Plain):
                raise UnsupportedError(f"{path} has a key of type {type(key).__qualname__}")
        items = tuple(describe(item, leaf, f"{path}[{key!r}]") for key, item in value.items())
        return Container("dict", items, tuple(value))
    if isinstance(value, tuple | list):
        items = tuple(describe(item, leaf, f"{path}[{i}]") for i, item in enumerate(value))
        if fields := getattr(value, "_fields", None):
            return Container("namedtuple", items, tuple(fields), type(value).__name__)
        return Container("tuple" if isinstance(value, tuple) else "list", items)
    if (node := leaf(value, path)) is not None:
        return node
    if isinstance(value, Plain):
        return Constant(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return FixedArray.of(np.asarray(value))
    raise UnsupportedError(
        f"{path} is a {type(value).__qualname__}; only tensors, numbers, strings, None, "
        "and tuples, lists and dicts of them can be passed or returned"
    )


def _encode(node: Node) -> dict[str, object]:
    match node:
        case PaddedTensor(index, rank_index):
            return {"padded": index, "rank": rank_index}
        case Tensor(index):
            return {"tensor": index}
        case Scalar(index):
            return {"scalar": index}
        case Constant(value):
            return {"constant": value}
        case FixedArray(dtype, shape, data):
            return {"array": base64.b64encode(data).decode(), "dtype": dtype, "shape": shape}
        case Container(kind, items, keys, name):
            labels = {"keys": keys, "name": name}
            return {kind: list(map(_encode, items))} | {k: v for k, v in labels.items() if v}


def _decode(data: Mapping[str, Any]) -> Node:
    match data:
        case {"tensor": int(index)}:
            return Tensor(index)
        case {"padded": int(index), "rank": int(rank_index)}:
            return PaddedTensor(index, rank_index)
        case {"scalar": int(index)}:
            return Scalar(index)
        case {"constant": value} if isinstance(value, Plain):
            return Constant(value)
        case {"array": str(encoded), "dtype": str(dtype), "shape": list(shape)}:
            return FixedArray.of(
                FixedArray(dtype, tuple(shape), base64.b64decode(encoded)).array(),
            )
    for kind in ("tuple", "list", "namedtuple", "dict"):
        if kind in data:
            items, keys = tuple(map(_decode, data[kind])), tuple(data.get("keys", ()))
            if kind in ("namedtuple", "dict") and len(keys) != len(items):
                raise ValueError(f"a {kind} with {len(keys)} keys has {len(items)} items")
            return Container(kind, items, keys, data.get("name", ""))
    raise ValueError(f"unknown node {data!r}")


def _decode_parameter(data: Mapping[str, Any]) -> Parameter:
    default = _decode(data["default"]) if "default" in data else None
    return Parameter(str(data["name"]), _decode(data["node"]), data["passing"], default)
