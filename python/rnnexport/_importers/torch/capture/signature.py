"""The arguments and the result of the compiled call."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from rnnexport import _structure
from rnnexport._builder import checks, context, control, layout, program, sizes, symbolic, tensors
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._builder.tensors import Operand, Scalar, Tensor
from rnnexport._importers.axes import require_declared
from rnnexport._importers.torch.abstract import heap, inputs, lists, quantized, results
from rnnexport._importers.torch.abstract.values import (
    Cell,
    Choice,
    DictCell,
    Layout,
    ListCell,
    Ref,
    Storage,
)
from rnnexport._importers.torch.capture import run, sequences
from rnnexport._importers.torch.capture.inputs import AxisId, Call
from rnnexport._importers.torch.capture.mirrors import AttributeKey
from rnnexport._importers.torch.capture.proxies import OpenTuple
from rnnexport._importers.torch.values import element_type
from rnnexport._structure import Assembled, Container, Node, Plain


@dataclass(frozen=True)
class Omissions:
    """The parameters that also take None, which the caller passes as empty tensors."""

    names: Mapping[str, AxisId | None] = field(default_factory=dict)
    """Each with the static axis that is made dynamic to tell None, if its dynamic ones cannot."""
    ties: Mapping[AxisId, AxisId] = field(default_factory=dict)
    """Their axes that must equal those of other inputs."""
    labels: Mapping[AxisId, str] = field(default_factory=dict)


class Arguments:
    """Adds a call's inputs to the current program."""

    def __init__(self, call: Call, pinned: inputs.Pinned, omissions: Omissions) -> None:
        self._call, self._pinned, self._omissions = call, pinned, omissions
        roots: dict[str, Size] = {}
        self._declared = [
            self._add_omissible(position)
            if leaf.path[0] in omissions.names
            else inputs.add(leaf, pinned, roots)
            for position, leaf in enumerate(call.inputs)
        ]
        self.tensors = list(self._declared)
        absences = {name: self._absence(name, roots) for name in omissions.names}
        self._refs = [Ref(Storage(x), x, Layout.AS_INPUTS) for x in self.tensors]
        world = run.current().world
        self.values = call.bound(list(map(world.real, self._refs)))
        self._containers = [
            (name, path, container, _items(container))
            for name, value in self.values.items()
            for path, container in _containers(value, ())
        ]
        for name, absent in absences.items():
            options = ((1 - absent, world.abstract(self.values[name])), (absent, None))
            self.values[name] = world.real(Choice(options))

    def _add_omissible(self, position: int) -> Tensor:
        leaf, omissions = self._call.inputs[position], self._omissions
        shape: list[int | str | None] = list(leaf.example.shape)
        for axis in range(len(shape)):
            is_dynamic = axis in leaf.dynamic_axes and (leaf.name, axis) not in self._pinned
            if is_dynamic or (position, axis) in omissions.names.values():
                shape[axis] = omissions.labels.get((position, axis))
        dtype = element_type(leaf.example.dtype)
        return program.add_input(leaf.name, dtype, shape, leaf.example.shape, tied=False)

    def positions_of(self, name: str) -> list[int]:
        return [k for k, leaf in enumerate(self._call.inputs) if leaf.path[0] == name]

    def _absence(self, name: str, roots: dict[str, Size]) -> Size:
        """Whether the argument is None. If not, its sizes are checked, and can be relied on."""
        own, marker = self.positions_of(name), self._omissions.names[name]
        axes = [
            (k, axis)
            for k in own
            for axis, n in enumerate(self._declared[k].shape)
            if isinstance(n, Sym)
        ]
        actual = {(k, axis): self._declared[k].shape[axis] for k, axis in axes}
        absent = sizes.all_of(
            *(sizes.eq(actual[each], 0) for each in ([marker] if marker else axes))
        )
        ties = self._omissions.ties
        wanted = {
            each: self._declared[ties[each][0]].shape[ties[each][1]]
            for each in axes
            if each in ties
        }
        if marker:
            wanted[marker] = self._call.inputs[marker[0]].example.shape[marker[1]]

        def check() -> list[Any]:
            for k, axis in axes:
                leaf = self._call.inputs[k]
                what = f"axis {axis} of '{leaf.name}'"
                checks.require_equal(
                    actual[k, axis], wanted.get((k, axis), actual[k, axis]), f"size of {what}"
                )
                if (k, axis) != marker:
                    declared = leaf.dynamic_axes[axis]
                    require_declared(actual[k, axis], declared, leaf.name, axis, dict(roots))
            return []

        control.cond(1 - absent, check, list)
        for k in own:
            shape = [wanted.get((k, axis), n) for axis, n in enumerate(self._declared[k].shape)]
            self.tensors[k] = tensors.with_shape(self._declared[k], shape)
        return absent

    def write_back(self) -> None:
        for declared, x, ref in zip(self._declared, self.tensors, self._refs, strict=True):
            if (final := heap.read(ref)) is not x:
                if declared is not x:
                    raise run.Definitive("an argument that may be None cannot be written")
                program.write_back(x, final)

    def structure(self, result: Any, outputs: list[Operand]) -> _structure.Structure:
        describer = _Describer(outputs)
        node = describer.describe(run.current().world.abstract(result), "the result")
        updates = (describer.update(*each) for each in self._containers)
        dense = tuple(range(len(self._refs))) if heap.current().strides.matter else ()
        parameters = tuple(map(self._parameter, self._call.parameters))
        return _structure.Structure(parameters, node, tuple(filter(None, updates)), dense)

    def _parameter(self, parameter: _structure.Parameter) -> _structure.Parameter:
        if parameter.name not in self._omissions.names:
            return parameter
        own = (self._declared[k].shape for k in self.positions_of(parameter.name))
        shapes = tuple(tuple(n if isinstance(n, int) else 0 for n in shape) for shape in own)
        return dataclasses.replace(parameter, node=_structure.Omissible(parameter.node, shapes))

    def axis_of(self, size: Size) -> AxisId | None:
        """The axis of an input that a size is."""
        atom = symbolic.as_atom(size)
        entries = enumerate(context.builder().inputs)
        return next(
            ((k, n) for k, x in entries for n, own in x.free_axes.items() if own is atom), None
        )


def _items(container: Any) -> Any:
    entries = _structure.entries_of(container)
    return list(container) if entries is None else dict(entries)


def _containers(value: Any, path: tuple[Plain, ...]) -> Iterator[tuple[tuple[Plain, ...], Any]]:
    entries = _structure.entries_of(value)
    if entries is not None or isinstance(value, list):
        yield path, value
    if entries is not None or isinstance(value, list | tuple):
        for key, item in enumerate(value) if entries is None else entries.items():
            yield from _containers(item, (*path, key))


class _Describer:
    def __init__(self, outputs: list[Operand]) -> None:
        self._outputs = outputs
        self._known: dict[Ref, Node] = {}
        self._shares = False

    def _output(self, value: Operand) -> int:
        self._outputs.append(value)
        return len(self._outputs) - 1

    def update(
        self, name: str, path: tuple[Plain, ...], container: Any, old: Any
    ) -> _structure.Update | None:
        """A tensor that is a result already is not returned twice."""
        world, self._shares = run.current().world, True
        if id(container) in world.undecided or sequences.is_open(container):
            raise run.Definitive(
                f"what the model adds to '{name}' or takes from it depends on its inputs; "
                "return the new items instead"
            )
        describe = lambda item: self.describe(world.abstract(item), name)  # noqa: E731
        return _structure.Update.between(name, path, old, _items(container), describe)

    def describe(self, value: Any, path: str) -> Node:
        value = heap.narrowed(value)
        if isinstance(value, Choice):
            return self._choice(value, path)
        value = heap.definite(value)
        if isinstance(value, Ref):
            if not (self._shares and value in self._known):
                self._known[value] = _structure.Tensor(self._output(heap.read(value)))
            return self._known[value]
        if isinstance(value, Sym | Scalar):
            return _structure.Scalar(self._output(value))
        if isinstance(value, quantized.Quantized):
            quantized.refuse_as_result()
        if isinstance(value, tuple):
            like = _like(type(value), ())
            return dataclasses.replace(like, items=self._each(enumerate(value), path))
        if isinstance(value, ListCell | DictCell):
            return self._content(type(value), heap.load(value), path)
        real = run.current().world.real(value)
        if isinstance(real, torch.Tensor):
            run.current().world.ref(real)
        return _structure.describe(real, lambda *_: None, path)

    def _each(self, pairs: Any, path: str) -> tuple[Node, ...]:
        return tuple(self.describe(item, f"{path}[{key!r}]") for key, item in pairs)

    def _content(self, kind: type[Cell], content: Any, path: str) -> Node:
        if isinstance(content := heap.narrowed(content), Choice):
            nodes = [self._content(kind, option, path) for _, option in content.options]
            return self._either(content, nodes)
        if isinstance(content, dict):
            entries = {key: x for key, x in content.items() if not isinstance(key, AttributeKey)}
            like = _like(kind, tuple(entries), path)
            return dataclasses.replace(
                like, items=self._each(((k, entries[k]) for k in like.keys), path)
            )
        like, segments = _like(kind, ()), content.segments
        if results.is_short(segments):
            return dataclasses.replace(
                like, items=self._each(enumerate(lists.spelled_out(segments)), path)
            )
        items = results.describe_list(
            segments, self._outputs, lambda x: _like(x.kind, x.keys, path)
        )
        return items if like.kind == "list" else Assembled("joined", (items,), like)

    def _choice(self, choice: Choice, path: str) -> Node:
        options = [option for _, option in choice.options]
        if not all(isinstance(x, Ref) and x.first.dtype == options[0].first.dtype for x in options):
            return self._either(choice, [self.describe(option, path) for option in options])
        rank = max(option.first.rank for option in options)

        def padded(value: Any) -> list[Any]:
            if isinstance(value, Choice):
                condition, first, rest = value.parted()
                return control.cond(condition, lambda: padded(first), lambda: padded(rest))
            x = heap.read(value)
            return [layout.unsqueeze(x, *range(rank - x.rank)), x.rank]

        x, own_rank = padded(choice)
        if isinstance(own_rank, int):
            return _structure.Tensor(self._output(x))
        return _structure.PaddedTensor(self._output(x), self._output(own_rank))

    def _either(self, choice: Choice, nodes: Sequence[Node]) -> Node:
        position = sum(
            k * sizes.ne(condition, 0) for k, (condition, _) in enumerate(choice.options)
        )
        return Assembled("either", (_structure.Scalar(self._output(position)), *nodes))


def _like(abstract: Any, keys: tuple[Any, ...], path: str = "the result") -> Container:
    """A container with no items yet, for a class of tuples or of cells."""
    kind = getattr(abstract, "kind", {ListCell: list, DictCell: dict}.get(abstract, abstract))
    if issubclass(kind, tuple | OpenTuple):
        fields = tuple(getattr(kind, "_fields", ()))
        return (
            Container("namedtuple", (), fields, kind.__name__) if fields else Container("tuple", ())
        )
    if issubclass(kind, dict):
        for key in keys:
            if not isinstance(key, Plain):
                raise context.unsupported(f"{path} has a key of type {type(key).__qualname__}")
        return Container("dict", (), keys)
    if dataclasses.is_dataclass(kind):
        like = _structure.like_dataclass(kind)
        return dataclasses.replace(like, keys=tuple(key for key in keys if key in like.keys))
    if not issubclass(abstract, ListCell):
        raise _structure.refusal(path, kind)
    return Container("list", ())
