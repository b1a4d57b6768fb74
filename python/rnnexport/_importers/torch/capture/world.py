"""Keeps a model's Python objects in step with the heap.

The model's code runs on real lists, dicts and objects, so all that Python can do with them just
works. Each has a cell. At the edge of a branch or a loop, `sync` copies what has changed to the
heap, and `refresh` puts the heap's contents, for whichever path comes next, back in the objects.
"""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import nn

from rnnexport._builder import context
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Sym
from rnnexport._builder.tensors import Scalar
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.abstract import forms, heap, runs
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.quantized import Quantized
from rnnexport._importers.torch.abstract.values import (
    ABSENT,
    ALWAYS,
    POISON,
    Cell,
    Choice,
    Fields,
    Items,
    Opaque,
    Ref,
    Stored,
    Text,
    now,
)
from rnnexport._importers.torch.capture import advice, mirrors, numbers, sealed
from rnnexport._importers.torch.capture.mirrors import Access, Labelled, Reading
from rnnexport._importers.torch.capture.proxies import (
    DEAD,
    UNKNOWN_TEXT,
    Either,
    Forgotten,
    Message,
    Stretch,
    Traced,
    TracedQuantized,
    Unsettled,
)
from rnnexport._importers.torch.capture.sealed import Sealed
from rnnexport._importers.torch.private import modules

_ATOMS = frozenset({bool, int, float, str, bytes, type(None), torch.dtype, torch.device, range})
_BUILTIN = frozenset({dict, collections.OrderedDict, list, set})


@dataclass(eq=False)
class _Mirror:
    cell: Cell
    real: Any
    access: Access
    reading: Reading = ((), ())
    """What the object held when it last agreed with `content`."""
    content: Any = None
    depends_on_path: bool = False
    """Whether another path may show the same content as other values."""
    is_copy: bool = False

    def has_changed(self) -> bool:
        if type(self.real) in _BUILTIN and not self.real:
            return bool(self.reading[1])
        (keys, values), (old_keys, old_values) = self.access.read(self.real), self.reading
        if len(values) != len(old_values):
            return True
        return not (
            all(map(operator.is_, values, old_values)) and all(map(operator.is_, keys, old_keys))
        )


class World:
    """`recall` is told when the model reads a `Forgotten`."""

    def __init__(self, model: nn.Module, held: Held, recall: Callable[[str], NoReturn]) -> None:
        self._held, self._recall, self._classes = held, recall, mirrors.Classes()
        self._mirrors: dict[int, _Mirror] = {}
        self._by_cell: dict[Cell, _Mirror] = {}
        self._sealed: dict[int, Sealed] = {}
        self._proxies: dict[int, tuple[Any, Any]] = {}
        self._unread: list[_Mirror] = []
        self._copies: list[_Mirror] = []
        self.undecided: dict[int, Choice] = {}
        """By address, the containers whose keys or length depend on a choice."""
        self.has_markers = False
        """Whether any object may hold an `Either` or a `Stretch`."""
        self.has_forgotten = False
        self._open_values = 0
        """Counts the values given out, of which a path may know more than others do."""
        self._start = ALWAYS
        self.root = self.abstract(model, ALWAYS)
        self._lasting = dict(self._mirrors), dict(self._sealed), dict(self._proxies)

    def restart(self) -> None:
        """Forgets all but the model. `refresh` then gives that its first contents."""
        for each in self._lasting[1].values():
            each.restore()
        self._mirrors, self._sealed = dict(self._lasting[0]), dict(self._lasting[1])
        self._proxies = dict(self._lasting[2])
        self._by_cell = {mirror.cell: mirror for mirror in self._mirrors.values()}
        self._unread, self._copies, self._start = [], [], now()
        self.undecided = {key: x for key, x in self.undecided.items() if key in self._mirrors}

    # From Python's objects to the heap

    def abstract(self, value: Any, born: int | None = None) -> Any:
        """An object that is new to the world counts as made now, unless `born` says otherwise."""
        result = self._abstract(value, born, "")
        self._read_new(born)
        return result

    def ref(self, tensor: torch.Tensor, name: str = "") -> Ref:
        if type(tensor) is Traced:
            return tensor.ref
        if type(tensor) is TracedQuantized:
            raise context.unsupported("a quantized tensor cannot be used here; dequantize it first")
        ref = self._held.ref(tensor, name or "constant", self._start)
        self._proxies.setdefault(id(ref), (ref, tensor))
        return ref

    def _quantized(self, tensor: torch.Tensor, name: str) -> Quantized:
        value = self._held.quantized(tensor, name or "constant", self._start)
        self._proxies.setdefault(id(value), (value, tensor))
        return value

    def is_outside(self, storage: Cell) -> bool:
        """Whether it is that of a tensor that neither the model holds nor a call has made."""
        return isinstance(storage.initial, Stored) and storage.born != ALWAYS

    def _abstract(self, value: Any, born: int | None, name: str) -> Any:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if (mirror := self._mirrors.get(id(value))) is not None:
            return mirror.cell
        if kind in _UNWRAPPED:
            return _UNWRAPPED[kind](value)
        if issubclass(kind, torch.Tensor):
            try:
                return self._quantized(value, name) if value.is_quantized else self.ref(value, name)
            except UnsupportedError:
                return value
        if (parts := mirrors.parts_of(value)) is not None:
            label = self._classes.label(kind)
            return label(self._abstract(x, born, f"{name}.{k}") for k, x in enumerate(parts))
        if issubclass(kind, torch.jit.ScriptModule) or (access := mirrors.access_to(value)) is None:
            return self._seal(value, born, name)
        return self._watch(value, access, born, name).cell

    def _watch(self, value: Any, access: Access, born: int | None, name: str) -> _Mirror:
        cell = self._classes.cell(value, access)(born=now() if born is None else born, name=name)
        mirror = self._mirrors[id(value)] = self._by_cell[cell] = _Mirror(cell, value, access)
        self._unread.append(mirror)
        if isinstance(value, nn.Module):
            for own, tensor, kind in modules.own_tensors(value) if born == ALWAYS else ():
                self._held.register(tensor, f"{name}.{own}".lstrip("."), kind)
            for table in modules.registries(value):
                if id(table) not in self._mirrors:
                    self._watch(table, mirrors.REGISTRY, born, name)
        return mirror

    def _seal(self, value: Any, born: int | None, name: str) -> Any:
        if id(value) in self._sealed:
            return self._sealed[id(value)]
        held = sealed.held_by(value)
        if not held and not sealed.can_change(value):
            return value
        own = self._sealed[id(value)] = Sealed(value, now() if born is None else born, name)
        parts = [self._abstract(each, born, name) for each in held]
        if held and born is None:
            # A function is as old as the newest thing that it holds.
            own.born = max(
                getattr(x, "born", self._start if type(x) in _ATOMS else now()) for x in parts
            )
        return own

    def _read_new(self, born: int | None) -> None:
        while self._unread:
            mirror = self._unread.pop(0)
            mirror.cell.initial = self._read(mirror, born)
            if born is None:
                heap.current().contents[mirror.cell] = mirror.cell.initial

    def _read(self, mirror: _Mirror, born: int | None = None) -> Any:
        """The object's content now. Parts that have not changed stay the same values."""
        (old_keys, old_values), old = mirror.reading, mirror.content
        keys, values = mirror.reading = mirror.access.read(mirror.real)
        prefix = mirror.cell.name

        def convert(key: Any, value: Any) -> Any:
            return self._abstract(value, born, f"{prefix}.{key}".lstrip(".") if born else "")

        content: Any
        if mirror.access is mirrors.VARIABLE:
            content = self._abstract(values[0], born, prefix) if values else ABSENT
        elif mirror.access is mirrors.MEMBERS:
            content = frozenset(values)
        elif mirror.access is mirrors.ITEMS:
            segments = old.segments if isinstance(old, Items) else ()
            known = dict(zip(map(id, old_values), segments, strict=False))
            content = Items(
                tuple(
                    known[id(x)] if id(x) in known else convert(k, x) for k, x in enumerate(values)
                )
            )
        else:
            held = dict(zip(old_keys, old_values, strict=True)) if isinstance(old, dict) else {}
            content = (Fields if mirror.access in mirrors.FIELDS else dict)(
                (key, old[key] if key in held and held[key] is value else convert(key, value))
                for key, value in zip(keys, values, strict=True)
            )
        mirror.content = content
        mirror.depends_on_path |= any(type(value) is Either for value in values)
        return content

    def sync(self) -> None:
        for mirror in list(self._mirrors.values()):
            if mirror.has_changed():
                self._store(mirror)
        self._read_new(None)
        for each in self._sealed.values():
            each.check()

    def _store(self, mirror: _Mirror) -> None:
        content = self._read(mirror)
        if mirror.access is mirrors.VARIABLE:
            heap.current().contents[mirror.cell] = content
        else:
            heap.store(mirror.cell, content)

    def note_made(self, value: Any) -> None:
        self._sealed.setdefault(id(value), Sealed(value, now()))

    def require_new(self, value: Any) -> None:
        """For an iterator that is about to be drawn from."""
        (self._sealed.get(id(value)) or Sealed(value, self._start)).require_new()

    def forget(
        self, start: dict[Cell, Any], kept: Collection[str], *, only_the_model: bool = False
    ) -> set[str]:
        """Drops the attributes of layers set since `start`, in the hope that none is read."""
        contents, names = heap.current().contents, set[str]()
        for cell, content in list(contents.items()):
            mirror = self._by_cell.get(cell)
            old = start.get(cell, cell.initial)
            if content is old or mirror is None or mirror.access not in mirrors.FIELDS:
                continue
            is_layer = isinstance(cell, Opaque) or mirror.access is mirrors.REGISTRY
            if cell.born == ALWAYS or (is_layer and not only_the_model):
                changed = (
                    k for k in old | content if old.get(k, ABSENT) is not content.get(k, ABSENT)
                )
                dropped = dict.fromkeys((key for key in changed if key not in kept), POISON)
                contents[cell] = Fields(content | dropped)
                names |= dropped.keys()
        return names

    def check_copies(self, roots: Callable[[], Iterable[Any]]) -> None:
        """A list or an object that has crossed a branch is a copy, which no write may show."""
        for mirror in [each for each in self._copies if each.has_changed()]:
            self.sync()
            origins = mirror.cell.origins
            for other in _reachable([self.root, *map(self.abstract, roots())]):
                if other is not mirror.cell and not origins.isdisjoint(other.origins):
                    raise heap.StaleError(
                        advice.COPIED, context.builder().location, (mirror.cell, other)
                    )

    def require_distinct(self, *values: Any) -> None:
        """For two objects that `is` finds different, though one may be a copy of the other."""
        one, other = map(self._cell, values)
        views = (each.ref.view for each in values if type(each) is Traced)
        if one is other and any(view and view.has_crossed for view in views):
            raise context.unsupported(advice.IDENTITY)
        if one and other and one is not other and other not in one.apart:
            error = heap.StaleError(advice.IDENTITY, context.builder().location, (one, other))
            if error.sites and not one.origins.isdisjoint(other.origins):
                raise error

    def _cell(self, value: Any) -> Cell | None:
        if id(value) in self._mirrors:
            return self._mirrors[id(value)].cell
        ref = self._abstract(value, None, "") if isinstance(value, torch.Tensor) else None
        return ref.storage if isinstance(ref, Ref) else None

    # From the heap to Python's objects

    def real(self, value: Any, name: str = "") -> Any:
        self._open_values += isinstance(value, Sym | Scalar | Choice)
        value = heap.narrowed(value)
        if isinstance(value, Sym | Scalar):
            return numbers.real(value)
        if isinstance(value, Ref | Quantized | Choice | runs.Run):
            if id(value) not in self._proxies:
                self._proxies[id(value)] = value, self._proxy(value)
            return self._proxies[id(value)][1]
        if isinstance(value, Cell):
            return value.real if isinstance(value, Sealed) else self._object(value)
        if isinstance(value, tuple):
            parts = [self.real(each, name) for each in value]
            return value.remade(parts) if isinstance(value, Labelled) else tuple(parts)
        if value is POISON:
            self.has_forgotten = True
            return Forgotten(name, self._recall)
        if isinstance(value, Text):
            return Message(value)
        return DEAD if value is UNDEFINED else value

    def _proxy(self, value: Any) -> Any:
        if isinstance(value, Ref):
            return Traced.of(value)
        if isinstance(value, Quantized):
            return TracedQuantized.of(value)
        self.has_markers = True
        return Either(value) if isinstance(value, Choice) else Stretch(value)

    def _object(self, cell: Cell) -> Any:
        mirror = self._by_cell.get(cell)
        if mirror is None or self._mirrors.get(id(mirror.real)) is not mirror:
            made, access = (mirror.real, mirror.access) if mirror else mirrors.blank(cell)
            mirror = self._mirrors[id(made)] = self._by_cell[cell] = _Mirror(cell, made, access)
            mirror.is_copy = True
            self._write(mirror, heap.current().contents.setdefault(cell, cell.initial))
            twins = (self._by_cell.get(each) for each in cell.origins if cell.shares)
            self._copies += [x for x in twins if x and self._mirrors.get(id(x.real)) is x]
        return mirror.real

    def refresh(self) -> None:
        contents, copies = heap.current().contents, self._release()
        for mirror in list(self._mirrors.values()):
            content = contents.get(mirror.cell, mirror.cell.initial)
            is_stale = (
                content is not mirror.content or mirror.depends_on_path or mirror.has_changed()
            )
            if is_stale or (copies and not copies.isdisjoint(map(id, mirror.reading[1]))):
                self._write(mirror, content)

    def _release(self) -> set[int]:
        """Stops watching what only other paths have seen, and gives the addresses of the copies.

        Some of it may lie outside the model, and a change to that must stay, to be noticed.
        """
        contents = heap.current().contents
        gone = [
            x for x in self._mirrors.values() if x.cell.born != ALWAYS and x.cell not in contents
        ]
        for mirror in gone:
            del self._mirrors[id(mirror.real)]
            self.undecided.pop(id(mirror.real), None)
        self._copies = [each for each in self._copies if self._mirrors.get(id(each.real)) is each]
        return {id(mirror.real) for mirror in gone if mirror.is_copy}

    def _write(self, mirror: _Mirror, content: Any) -> None:
        mirror.content, known = content, heap.narrowed(content)
        addresses = {id(mirror.real), id(mirrors.attributes_of(mirror.real))}
        keys: Sequence[Any] = ()
        parts: Sequence[Any] = ()
        undecided = None
        if mirror.access is mirrors.VARIABLE:
            parts = [] if known is ABSENT else [known]
        elif isinstance(known, Choice):
            undecided, self.has_markers = known, True
        elif isinstance(known, dict):
            present = {k: x for k, v in known.items() if (x := heap.narrowed(v)) is not ABSENT}
            keys, parts = list(present), list(present.values())
            undecided = next(filter(may_be_absent, parts), None)
        elif known is not UNDEFINED:
            parts = known.segments if isinstance(known, Items) else list(known)
        names = [str(key) for key in keys] or [""] * len(parts)
        open_before, values = self._open_values, list(map(self.real, parts, names))
        if undecided is known and undecided and mirror.access is not mirrors.MEMBERS:
            keys, values = [UNKNOWN_TEXT], [Unsettled()]
        mirror.access.write(mirror.real, keys, values)
        mirror.reading = mirror.access.read(mirror.real)
        held = content.values() if isinstance(content, dict) else getattr(content, "segments", ())
        has_choice = any(isinstance(each, Choice) for each in (content, *held))
        mirror.depends_on_path = has_choice or self._open_values > open_before
        for address in addresses if type(mirror.real).__dictoffset__ else [id(mirror.real)]:
            self.undecided.pop(address, None)
            if undecided and not (address == id(mirror.real) and mirror.access in _OBJECTS):
                self.undecided[address] = undecided

    def attributes_named(self, names: Collection[str]) -> Iterator[Any]:
        """What every object holds under those names."""
        for mirror in list(self._mirrors.values()):
            if mirror.access in mirrors.FIELDS:
                pairs = zip(*mirror.access.read(mirror.real), strict=True)
                yield from (value for key, value in pairs if key in names)


_OBJECTS = (mirrors.ATTRIBUTES, mirrors.SLOTS)
_UNWRAPPED: dict[type, Callable[[Any], Any]] = {
    Traced: operator.attrgetter("ref"),
    TracedQuantized: operator.attrgetter("value"),
    Either: operator.attrgetter("choice"),
    Stretch: operator.attrgetter("run"),
    Message: operator.attrgetter("text"),
    Forgotten: lambda _: POISON,
    type(DEAD): lambda _: UNDEFINED,
    **dict.fromkeys((numbers.Int, numbers.Float, numbers.Bool), operator.attrgetter("value")),
}


def may_be_absent(value: Any) -> bool:
    return isinstance(value, Choice) and any(option is ABSENT for _, option in value.options)


def _reachable(values: list[Any]) -> set[Cell]:
    found: set[Cell] = set()
    while values:
        for _, value in forms.options_of(values.pop()):
            if isinstance(value, Cell) and value not in found:
                found.add(value)
                values.append(heap.current().peek(value))
            elif isinstance(value, tuple | dict):
                values += value.values() if isinstance(value, dict) else value
            elif isinstance(value, Items):
                values += value.segments
    return found
