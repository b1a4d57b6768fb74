"""How a model's tensors nest in a Python call and in its result.

An importer builds a `Structure` and stores its JSON in the entry function's
`rnnexport.structure` attribute. The compiled library carries it to each call.
"""

from __future__ import annotations

import base64
import copy
import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rnnexport._errors import LoadError, UnsupportedError

FORMAT_VERSION = 2
"""A structure that needs nothing new is written as version 1."""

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
    """As an argument, any of a tuple, a list and a named tuple will do for another."""

    kind: Literal["tuple", "list", "namedtuple", "dict", "dataclass"]
    items: tuple[Node, ...]
    keys: tuple[Plain, ...] = ()
    """A dict's keys, or the fields of a named tuple or a dataclass."""
    name: str = ""
    """A named tuple's class, or a dataclass as `module:name`."""


@dataclass(frozen=True)
class Assembled:
    """A result whose nesting only a call can tell. `how` says what its items are.

    - "either": a position, then the alternatives, of which that one is the result;
    - "rows" or "numbers": a tensor, which gives a list of its rows or of its elements;
    - "pieces": a tensor, the lengths into which it is cut, and the axis;
    - "repeated": a value and a count;
    - "lists": a list, and the lengths of the lists into which it is cut;
    - "records": a list for each item of `like`, which the list's items resemble;
    - "optional": a list of bools, and the items, of which those are set and the others None;
    - "joined": lists that follow one another. The whole is a tuple if `like` is one.
    """

    how: Literal[
        "either", "rows", "numbers", "pieces", "repeated", "lists", "records", "optional", "joined"
    ]
    items: tuple[Node, ...]
    like: Container | None = None


@dataclass(frozen=True)
class Omissible:
    """An argument that may be None. Each of its tensors is then passed empty, in this shape."""

    node: Node
    shapes: tuple[tuple[int, ...], ...]


Node: TypeAlias = Tensor | Scalar | Constant | FixedArray | Container | Assembled | Omissible
_KINDS = ("tuple", "list", "namedtuple", "dict", "dataclass")


@dataclass(frozen=True)
class Parameter:
    name: str
    node: Node
    passing: Passing = "either"
    default: Node | None = None
    """Stands in for an omitted argument, and is checked like one. Holds no `Tensor` or `Scalar`."""


@dataclass(frozen=True)
class Update:
    """What a call leaves in a list, a dict or a dataclass that it was given."""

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
        nodes = (self.result, *(each.node for each in self.parameters))
        if self.updates or self.dense_inputs or any(map(_needs_version_2, nodes)):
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


def entries_of(value: Any) -> Mapping[Any, Any] | None:
    """Those of a dict, or the fields of a dataclass."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def like_dataclass(kind: type) -> Container:
    """With no items yet."""
    keys = tuple(field.name for field in dataclasses.fields(kind))
    return Container("dataclass", (), keys, f"{kind.__module__}:{kind.__qualname__}")


def remade(like: Any, items: Sequence[Any]) -> Any:
    """A container of the same class and keys, around other items."""
    entries = entries_of(like)
    if entries is None:
        return getattr(like, "_make", type(like))(items)
    if isinstance(like, Mapping):
        return dict(zip(entries, items, strict=True))
    made = copy.copy(like)
    for key, item in zip(entries, items, strict=True):
        object.__setattr__(made, key, item)
    return made


def tensors_in(node: Node) -> list[int]:
    if isinstance(node, Omissible):
        return tensors_in(node.node)
    own = [node.index] if isinstance(node, Tensor) else []
    return own + [each for item in getattr(node, "items", ()) for each in tensors_in(item)]


def _needs_version_2(node: Node) -> bool:
    if isinstance(node, Container):
        return node.kind == "dataclass" or any(map(_needs_version_2, node.items))
    return isinstance(node, Assembled | Omissible)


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
    if (entries := entries_of(value)) is not None:
        items = tuple(describe(item, leaf, f"{path}.{key}") for key, item in entries.items())
        return dataclasses.replace(like_dataclass(type(value)), items=items)
    if isinstance(value, tuple | list):
        items = tuple(describe(item, leaf, f"{path}[{i}]") for i, item in enumerate(value))
        if fields := getattr(value, "_fields", None):
            return Container("namedtuple", items, tuple(fields), type(value).__name__)
        return Container("tuple" if isinstance(value, tuple) else "list", items)
    if (node := leaf(value, path)) is not None:
        return node
    if isinstance(value, Plain):
        return Constant(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        return FixedArray.of(np.asarray(value))
    raise refusal(path, type(value))


def refusal(path: str, kind: type) -> UnsupportedError:
    return UnsupportedError(
        f"{path} is a {kind.__qualname__}; only tensors, numbers, strings, None, and tuples, "
        "lists, dicts and dataclasses of them can be passed or returned"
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
        case Assembled(how, items, like):
            own: dict[str, object] = {"assembled": list(map(_encode, items)), "how": how}
            return own | ({"like": _encode(like)} if like else {})
        case Omissible(inner, shapes):
            return {"omissible": _encode(inner), "shapes": shapes}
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
        case {"assembled": list(items), "how": how}:
            like = _decode_container(data["like"]) if "like" in data else None
            return Assembled(how, tuple(map(_decode, items)), like)
        case {"omissible": inner, "shapes": list(shapes)}:
            return Omissible(_decode(inner), tuple(map(tuple, shapes)))
    node = _decode_container(data)
    if node.kind not in ("tuple", "list") and len(node.keys) != len(node.items):
        raise ValueError(f"a {node.kind} with {len(node.keys)} keys has {len(node.items)} items")
    return node


def _decode_container(data: Mapping[str, Any]) -> Container:
    kind: Any = next((each for each in _KINDS if each in data), None)
    if kind is None:
        raise ValueError(f"unknown node {data!r}")
    items, keys = tuple(map(_decode, data[kind])), tuple(data.get("keys", ()))
    return Container(kind, items, keys, data.get("name", ""))


def _decode_parameter(data: Mapping[str, Any]) -> Parameter:
    default = _decode(data["default"]) if "default" in data else None
    return Parameter(str(data["name"]), _decode(data["node"]), data["passing"], default)
