"""Remembers what some objects lead to, so that changes can be named and undone."""

from __future__ import annotations

import collections
import contextlib
import functools
import io
import logging
import sys
import threading
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from rnnexport._importers.torch.capture import places
from rnnexport._importers.torch.capture.places import MISSING, Entries, Place
from rnnexport._importers.torch.private import tracing

_PACKAGES = frozenset({"mpmath", "numpy", "rnnexport", "sympy", "torch", "typing_extensions"})
_ATOMS = (bool, int, float, complex, str, bytes, range, np.generic, type(None))
_OUTPUTS = (io.IOBase, logging.Logger, logging.LoggerAdapter, logging.Handler, threading.Thread)
"""A model may print and log: those are effects on the world, which a compiled one does without."""
_LINKS: tuple[tuple[Any, tuple[str, ...]], ...] = (
    (MethodType, ("__self__", "__func__")),
    (BuiltinMethodType, ("__self__",)),
    (FunctionType, ("__defaults__", "__kwdefaults__")),
    ((staticmethod, classmethod), ("__func__",)),
    (property, ("fget", "fset")),
    (functools.partial, ("func", "args", "keywords")),
    (np.random.Generator, ("bit_generator",)),
)
_NAMESPACES = ("SimpleNamespace", "Namespace", "function")
_REFLECTION = frozenset({"getattr", "setattr", "delattr", "vars", "__dict__"})


@dataclass(frozen=True)
class Name:
    """How the user would spell the way to an object."""

    text: str
    word: str
    """The last variable or attribute in it."""

    def attribute(self, word: str) -> Name:
        return Name(f"{self.text}.{word}".lstrip("."), word)

    def item(self, key: object) -> Name:
        spelled = repr(key)[:40] if isinstance(key, _ATOMS) else "..."
        return Name(f"{self.text}[{spelled}]", self.word)


@dataclass(frozen=True)
class Change:
    name: Name
    holder: object
    place: Place | None = None
    """None for an attribute that was not there."""

    @property
    def is_draw(self) -> bool:
        return issubclass(type(self.holder), places.GENERATORS)

    def has_only_filled(self) -> bool:
        return self.place is None or self.place.has_only_filled()

    def is_equivalent(self) -> bool:
        return self.place is not None and self.place.is_equivalent()


class _Watched(NamedTuple):
    name: Name
    holder: object
    place: Place
    holds_attributes: bool = False

    def change(self) -> Change:
        name = self.name
        if isinstance(self.place, Entries) and (key := self.place.changed_key()) is not MISSING:
            name = name.attribute(str(key)) if self.holds_attributes else name.item(key)
        return Change(name, self.holder, self.place)


@dataclass(eq=False)
class _Table:
    """The attributes of an object, of which only those that code names are followed."""

    name: Name
    owner: Any
    entries: Mapping[str, Any]
    followed: set[str]

    @property
    def is_watched_whole(self) -> bool:
        """PyTorch's code names nothing, and hooks such as weight norm's set attributes."""
        return issubclass(type(self.owner), nn.Module)

    def place(self, word: str) -> Place:
        if isinstance(self.owner, type):
            return places.member(self.owner, word)
        return places.entry(self.entries, word)  # type: ignore[arg-type]


class Snapshot:
    """It follows code and data, but only through the attributes given to `mention`.

    That keeps out data sets, and whatever else an object holds for code that does not run.
    """

    def __init__(self) -> None:
        self.iterators: list[Name] = []
        """Those that were reached. They cannot be wound back."""
        self.words: set[str] = set()
        self._is_reflective = False
        self._seen: dict[int, object] = {}
        self._places: list[_Watched] = []
        self._tables: list[_Table] = []
        self._waiting: dict[str, list[tuple[Name, Any]]] = collections.defaultdict(list)
        self._queue: collections.deque[tuple[Name, Any]] = collections.deque()
        self._globals: set[tuple[int, str]] = set()

    def add(self, value: object, name: Name) -> None:
        self._queue.append((name, value))
        self._walk()

    def add_global(self, namespace: dict[str, Any], word: str) -> None:
        if (id(namespace), word) not in self._globals:
            self._globals.add((id(namespace), word))
            self._keep(Name(word, word), namespace, places.entry(namespace, word))
            self._walk()

    def add_bindings(self, namespace: dict[str, Any]) -> None:
        """Remembers what each name is bound to, without following any."""
        watched = _Watched(Name("", ""), namespace, Entries(namespace), holds_attributes=True)
        self._places.append(watched)

    def mention(self, words: Iterable[str]) -> None:
        """Follows these attributes and closure variables from now on, in every object."""
        fresh = set(words) - self.words
        self.words |= fresh
        if not self._is_reflective and fresh & _REFLECTION:
            self._is_reflective = True
            for table in self._tables:
                self._follow(table, table.entries)
        for word in fresh:
            for name, variable in self._waiting.pop(word, ()):
                self._keep(name, variable, places.cell(variable))
        for table in self._tables:
            self._follow(table, fresh & table.entries.keys())
        self._walk()

    def changes(self) -> list[Change]:
        with tracing.untraced():
            found = [each.change() for each in self._places if each.place.has_changed()]
        new = self._new_attributes()
        return found + [Change(table.name.attribute(word), table.owner) for table, word in new]

    def restore(self) -> None:
        with tracing.untraced():
            for each in self._places:
                each.place.restore()
        for table, word in self._new_attributes():
            table.place(word).write(MISSING)

    def _new_attributes(self) -> list[tuple[_Table, str]]:
        return [
            (table, word)
            for table in self._tables
            for word in table.entries.keys() - table.followed
            if self._is_named(table, word) and not table.is_watched_whole
        ]

    def _is_named(self, table: _Table, word: object) -> bool:
        # Python and PyTorch keep notes of their own under such names.
        if not isinstance(word, str) or (word.startswith("__") and word.endswith("__")):
            return False
        if isinstance(table.owner, ModuleType):
            # An import binds a package's attribute.
            return word in self.words and not isinstance(table.entries.get(word), ModuleType)
        return word in self.words or self._is_reflective

    def _keep(self, name: Name, holder: object, place: Place) -> None:
        self._places.append(_Watched(name, holder, place))
        self._queue.append((name, place.before))

    def _follow(self, table: _Table, words: Iterable[str]) -> None:
        for word in [each for each in words if each not in table.followed]:
            is_named, name = self._is_named(table, word), table.name.attribute(word)
            if is_named and not table.is_watched_whole:
                table.followed.add(word)
                self._keep(name, table.owner, table.place(word))
            elif is_named or word in self.words:
                self._queue.append((name, table.entries[word]))

    def _walk(self) -> None:
        with tracing.untraced() if self._queue else contextlib.nullcontext():
            while self._queue:
                name, value = self._queue.popleft()
                kind = type(value)
                if issubclass(kind, _ATOMS + _OUTPUTS) or id(value) in self._seen:
                    continue
                self._seen[id(value)] = value
                if kind is FunctionType and value.__name__ != "<lambda>":
                    name = Name(value.__name__, value.__name__)
                self._visit_contents(name, value)
                self._visit_links(name, value)
                self._visit_attributes(name, value)

    def _visit_contents(self, name: Name, value: Any) -> None:
        kind = type(value)
        if held := places.contents(value):
            self._places.append(_Watched(name, value, held))
            if issubclass(kind, torch.jit.ScriptModule):
                self._queue += ((name.attribute(key), x) for key, x in held.before.items())
        items: Iterable[tuple[Any, Any]] = ()
        if issubclass(kind, dict):
            items = list(dict.items(value))
        elif issubclass(kind, tuple | list | collections.deque | set | frozenset):
            items = enumerate(list(value))
        self._queue += ((name.item(k), x) for k, x in items if not issubclass(type(x), _ATOMS))
        if hasattr(kind, "__next__") and not kind.__dictoffset__:
            self.iterators.append(name)

    def _visit_links(self, name: Name, value: Any) -> None:
        kind = type(value)
        for kinds, words in _LINKS:
            if issubclass(kind, kinds):
                self._queue += ((name, getattr(value, word)) for word in words)
        if issubclass(kind, weakref.ref):
            self._queue.append((name, value()))
        elif kind is places.CACHE:
            self._queue += ((name, x) for x in places.held_by(value))
        elif kind is FunctionType:
            for word, variable in zip(
                value.__code__.co_freevars, value.__closure__ or (), strict=True
            ):
                if word in self.words:
                    self._keep(Name(word, word), variable, places.cell(variable))
                else:
                    self._waiting[word].append((Name(word, word), variable))
                    held = places.cell(variable).before
                    self._queue += [(name, held)] * isinstance(held, FunctionType)

    def _visit_attributes(self, name: Name, value: Any) -> None:
        kind = type(value)
        if issubclass(kind, type):
            for owner in (each for each in value.__mro__ if not is_library(each.__module__)):
                self._visit_class(owner, is_new=owner is value)
            return
        if issubclass(kind, ModuleType):
            if not is_library(getattr(value, "__name__", "")):
                self._add_table(name, value, vars(value))
            return
        package = str(kind.__module__).partition(".")[0]
        if package in _PACKAGES and not issubclass(kind, nn.Module):
            return
        self._queue.append((Name(kind.__name__, kind.__name__), kind))
        for owner in (each for each in kind.__mro__ if "__slots__" in vars(each)):
            for word, descriptor in vars(owner).items():
                if isinstance(descriptor, MemberDescriptorType):
                    self._keep(name.attribute(word), value, places.slot(value, descriptor))
        if issubclass(kind, torch.jit.ScriptModule):
            self._queue += ((name.attribute(key), x) for key, x in value.named_children())
        elif type(entries := _attributes(value)) is dict:
            self._visit_instance(name, value, entries)

    def _visit_class(self, owner: type, *, is_new: bool) -> None:
        name = Name(owner.__name__, owner.__name__)
        if not is_new:
            self._queue.append((name, owner))
            return
        self._add_table(name, owner, vars(owner))
        # Special methods and hooks run without being named.
        methods = (FunctionType, staticmethod, classmethod, property)
        self._queue += (
            (name.attribute(word), x) for word, x in vars(owner).items() if isinstance(x, methods)
        )

    def _visit_instance(self, name: Name, value: Any, entries: dict[str, Any]) -> None:
        kind = type(value)
        table = self._add_table(name, value, entries)
        if table.is_watched_whole:
            table.followed |= tracing.BOOKKEEPING
            self._places.append(_Watched(name, value, Entries(entries), holds_attributes=True))
            for registry in tracing.registries(value):
                self._places.append(_Watched(name, value, Entries(registry), holds_attributes=True))
                self._queue += ((name.attribute(str(key)), x) for key, x in registry.items())
        elif is_library(kind.__module__) and kind.__name__ not in _NAMESPACES:
            # The code of a queue, say, is not watched, so any of its attributes may change.
            for word in entries.keys() - table.followed:
                table.followed.add(word)
                self._keep(name, value, table.place(word))
        self._follow(table, entries)

    def _add_table(self, name: Name, owner: Any, entries: Mapping[str, Any]) -> _Table:
        self._tables.append(table := _Table(name, owner, entries, set()))
        if not table.is_watched_whole:
            self._follow(table, entries)
        return table


def is_library(module: object) -> bool:
    """Whether a module is Python's, or one that PyTorch brings."""
    package = str(module).partition(".")[0]
    return package in _PACKAGES or package in sys.stdlib_module_names


def _attributes(value: object) -> object:
    with contextlib.suppress(AttributeError, TypeError):
        return type(value).__getattribute__(value, "__dict__")
    return None
