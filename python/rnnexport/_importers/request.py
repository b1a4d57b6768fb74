"""What the user asked an importer for. Needs neither torch nor onnx."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rnnexport._errors import InputError
from rnnexport._structure import entries_of

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Axis:
    """A dynamic axis, of size `scale * n + offset` for some n in `[minimum, maximum]`.

    Axes with the same name share n. An unnamed axis stands alone.
    """

    name: str | None = None
    minimum: int = 0
    maximum: int | None = None
    scale: int = 1
    offset: int = 0
    required: bool = True
    """Whether it is an error for the model to pin this axis."""

    @property
    def is_derived(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    @property
    def plain_name(self) -> str | None:
        """The name, if the size is n itself."""
        return None if self.is_derived else self.name

    @property
    def formula(self) -> str:
        offset = f" {'-' if self.offset < 0 else '+'} {abs(self.offset)}" if self.offset else ""
        return f"{self.scale}*" * (self.scale != 1) + f"{self.name}{offset}"


FREE = Axis(required=False)


@dataclass(frozen=True)
class Leaf:
    """A tensor, a scalar or None within the inputs."""

    path: Path
    """The argument's name, then the keys and positions that lead to the leaf."""
    example: Any
    """None if the user gave no example for the argument."""
    axes: Mapping[int, Axis] | None
    """The dynamic axes, or None if the user left the choice to us."""

    @property
    def name(self) -> str:
        return _label(self.path)

    @property
    def is_tensor(self) -> bool:
        return is_tensor(self.example)

    @property
    def dynamic_axes(self) -> dict[int, Axis]:
        return {k: axis for k in range(self.example.ndim) if (axis := self.axis(k))}

    def axis(self, position: int) -> Axis | None:
        """How one axis varies, or None if it is static."""
        return FREE if self.axes is None else self.axes.get(position)


@dataclass(frozen=True)
class Example:
    """The example inputs of one of `methods`. Its fields mean what they do in `compile`."""

    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] | None = None
    dynamic_shapes: Any = None


@dataclass(frozen=True)
class Request:
    """One method's example inputs, and the options that bear on importing it."""

    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    dynamic_shapes: Any = None
    method: str = "forward"
    entry: str = "forward"
    """The method's name in the program."""
    becomes_state: Callable[[str], bool] = lambda _: False
    """Whether a part of that parameter will, so that no call can pass None for it."""
    starts_as_none: frozenset[str] = frozenset()
    """Those parameters among them that must take None all the same, on the first call."""

    @property
    def has_examples(self) -> bool:
        return bool(self.args or self.kwargs)

    def bind(self, names: Sequence[str]) -> dict[str, Any]:
        """The examples by parameter name, in the order of `names`."""
        if len(self.args) > len(names):
            raise InputError(f"got {len(self.args)} example inputs, but {_listed(names)}")
        bound = dict(zip(names, self.args, strict=False))
        for name, example in self.kwargs.items():
            if name not in names:
                raise InputError(f"got an example for '{name}', but {_listed(names)}")
            if name in bound:
                raise InputError(f"got two examples for input '{name}'")
            bound[name] = example
        return {name: bound[name] for name in names if name in bound}

    def leaves(self, names: Sequence[str]) -> list[Leaf]:
        """The leaves of the examples, in the order of `bind`, each with its axes.

        With no examples at all, each name gives one leaf, whose axes may be negative.
        """
        bound = self.bind(names) if self.has_examples else dict.fromkeys(names)
        shapes = self._shapes_by_name(list(bound))
        return [
            leaf if self.dynamic_shapes is not None else dataclasses.replace(leaf, axes=None)
            for name, example in bound.items()
            for leaf in _leaves((name,), example, shapes.get(name))
        ]

    def _shapes_by_name(self, names: list[str]) -> Mapping[str, Any]:
        shapes = self.dynamic_shapes
        if shapes is None:
            return {}
        if isinstance(shapes, Mapping):
            for key in shapes:
                if key not in names:
                    raise InputError(
                        f"dynamic_shapes has the key {key!r}, but {_listed(names)}; "
                        "give one entry per input, as in ({0: 'T'},)"
                    )
            return shapes
        if not isinstance(shapes, tuple | list) or len(shapes) != len(names):
            raise InputError(f"dynamic_shapes needs one entry per input, and {_listed(names)}")
        return dict(zip(names, shapes, strict=True))


def is_tensor(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _listed(names: Sequence[str]) -> str:
    return f"the inputs are ({', '.join(names)})"


def _label(path: Path) -> str:
    return ".".join(map(str, path))


def _leaves(path: Path, example: Any, shapes: Any) -> Iterator[Leaf]:
    children: Mapping[Any, Any]
    if (entries := entries_of(example)) is not None:
        children = entries
    elif isinstance(example, tuple | list):
        children = dict(enumerate(example))
    else:
        yield Leaf(path, example, _axes(_label(path), example, shapes))
        return
    if isinstance(shapes, tuple | list) and len(shapes) == len(children):
        shapes = dict(zip(children, shapes, strict=True))
    elif shapes is not None and not (
        entries is not None and isinstance(shapes, Mapping) and set(shapes) <= set(entries)
    ):
        raise InputError(f"dynamic_shapes does not nest as input '{_label(path)}' does")
    for key, child in children.items():
        yield from _leaves((*path, key), child, shapes.get(key) if shapes else None)


def _axes(name: str, example: Any, shapes: Any) -> dict[int, Axis]:
    if shapes is None:
        return {}
    rank = len(example.shape) if is_tensor(example) else None
    if rank is None and example is not None:
        raise InputError(f"input '{name}' is not a tensor, so its dynamic_shapes must be None")
    if isinstance(shapes, tuple | list) and rank in (None, len(shapes)):
        shapes = dict(enumerate(shapes))
    if not isinstance(shapes, Mapping):
        raise InputError(
            f"dynamic_shapes of input '{name}' must be a dict from axis to name, "
            f"or a sequence with one entry per axis, not {shapes!r}"
        )
    axes = {}
    for position, dim in shapes.items():
        if not isinstance(position, int) or (rank is not None and not -rank <= position < rank):
            raise InputError(f"dynamic_shapes names axis {position!r}, which '{name}' lacks")
        if (axis := _axis(dim)) is not None:
            axes[position % rank if rank else position] = axis
    return axes


def _axis(dim: Any) -> Axis | None:
    """Read a string, or one of the kinds of `torch.export.Dim` by its attributes."""
    if dim is None or isinstance(dim, int):
        return None
    if isinstance(dim, str):
        return Axis(dim or None)
    if hasattr(dim, "root") and (root := _axis(dim.root)) is not None:
        return dataclasses.replace(root, scale=int(dim.fn(1) - dim.fn(0)), offset=int(dim.fn(0)))
    if not (hasattr(dim, "min") and hasattr(dim, "max")):
        raise InputError(f"dynamic_shapes holds {dim!r}, which is not a string, a Dim or None")
    hint = getattr(getattr(dim, "type", None), "name", None)
    if hint == "STATIC":
        return None
    maximum = dim.max if isinstance(dim.max, int) else None
    return Axis(None if hint else dim.__name__, dim.min or 0, maximum, required=hint != "AUTO")
