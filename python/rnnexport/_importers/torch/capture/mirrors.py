"""How each kind of mutable Python object is read, written and made anew."""

from __future__ import annotations

import array
import collections
import contextlib
import enum
import functools
import gc
import io
import logging
import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import (
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from rnnexport._importers.torch.abstract.values import Attribute, Cell, DictCell, ListCell, Opaque
from rnnexport._importers.torch.capture import places
from rnnexport._importers.torch.capture.arrays import Array
from rnnexport._importers.torch.capture.proxies import Range
from rnnexport._importers.torch.private import modules

OUTPUTS = (io.IOBase, logging.Logger, logging.LoggerAdapter, logging.Handler)
_UNWATCHED = (*OUTPUTS, threading.Thread, type, ModuleType, FunctionType, enum.Enum, BaseException)
_SEALED = (*places.GENERATORS, np.ndarray, bytearray, array.array, functools.partial)
_UNWATCHED_PACKAGES = ("rnnexport.", "sympy.", "typing.", "inspect.", *modules.IMMUTABLE)

Reading = tuple[tuple[Any, ...], tuple[Any, ...]]
"""An object's keys, if it has any, and its values."""


@dataclass(frozen=True)
class AttributeKey:
    """Sets the attributes of a dict apart from its entries."""

    name: str

    def __str__(self) -> str:
        return self.name


class Access(NamedTuple):
    read: Callable[[Any], Reading]
    write: Callable[[Any, Sequence[Any], Sequence[Any]], object]


def _read_variable(cell: CellType) -> Reading:
    try:
        return (), (cell.cell_contents,)
    except ValueError:
        return (), ()


def _write_variable(cell: CellType, _: Sequence[Any], values: Sequence[Any]) -> None:
    if values:
        cell.cell_contents = values[0]
    else:
        with contextlib.suppress(ValueError):
            del cell.cell_contents


def _base(value: Any) -> Any:
    """Its builtin class, whose methods a subclass may have given another meaning."""
    kinds = (collections.OrderedDict, dict, list, collections.deque, set)
    return next(kind for kind in kinds if issubclass(type(value), kind))


def _read_items(items: Any) -> Reading:
    return (), tuple(items if type(items) is list else _base(items).__iter__(items))


def _write_items(items: Any, _: Sequence[Any], values: Sequence[Any]) -> None:
    base = _base(items)
    base.clear(items)
    (base.update if base is set else base.extend)(items, values)


def _read_entries(table: Any) -> Reading:
    return tuple(table), tuple(table.values())


def _write_entries(table: Any, keys: Sequence[Any], values: Sequence[Any]) -> None:
    base = _base(table)
    # A loop may be walking it.
    if len(keys) != base.__len__(table) or not all(map(operator.is_, keys, base.keys(table))):
        base.clear(table)
    for key, value in zip(keys, values, strict=True):
        base.__setitem__(table, key, value)


def _read_both(table: Any) -> Reading:
    base, own = _base(table), attributes_of(table)
    own = {} if own is table else own
    return (*base.keys(table), *map(AttributeKey, own)), (*base.values(table), *own.values())


def _write_both(table: Any, keys: Sequence[Any], values: Sequence[Any]) -> None:
    pairs = list(zip(keys, values, strict=True))
    entries = {key: value for key, value in pairs if not isinstance(key, AttributeKey)}
    attributes_of(table).clear()
    _write_entries(table, list(entries), list(entries.values()))
    attributes_of(table).update((k.name, x) for k, x in pairs if isinstance(k, AttributeKey))


def attributes_of(value: Any) -> dict[str, Any]:
    return object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}


def _slots(kind: type) -> dict[str, MemberDescriptorType]:
    tables = (vars(owner) for owner in kind.__mro__ if "__slots__" in vars(owner))
    return {n: x for table in tables for n, x in table.items() if type(x) is MemberDescriptorType}


def _read_slotted(value: Any) -> Reading:
    held = {name: places.slot(value, slot).before for name, slot in _slots(type(value)).items()}
    held = {name: item for name, item in held.items() if item is not places.MISSING}
    return _read_entries(held | attributes_of(value))


def _write_slotted(value: Any, keys: Sequence[Any], values: Sequence[Any]) -> None:
    held = dict(zip(keys, values, strict=True))
    for name, slot in _slots(type(value)).items():
        place, item = places.slot(value, slot), held.pop(name, places.MISSING)
        if item is not place.before:
            place.write(item)
    _write_entries(attributes_of(value), list(held), list(held.values()))


VARIABLE = Access(_read_variable, _write_variable)
ITEMS = Access(_read_items, _write_items)
MEMBERS = Access(lambda members: ((), tuple(set.__iter__(members))), _write_items)
ENTRIES = Access(_read_entries, _write_entries)
REGISTRY = Access(lambda table: _read_entries(table), _write_entries)
"""A module's table of parameters or buffers, which counts as attributes."""
SUBCLASSED_ENTRIES = Access(_read_both, _write_both)
ATTRIBUTES = Access(
    lambda value: _read_entries(attributes_of(value)),
    lambda value, keys, values: _write_entries(attributes_of(value), keys, values),
)
SLOTS = Access(_read_slotted, _write_slotted)
FIELDS = (REGISTRY, ATTRIBUTES, SLOTS)


def access_to(value: Any) -> Access | None:
    kind = type(value)
    if kind is CellType:
        return VARIABLE
    if issubclass(kind, list | collections.deque | set):
        return MEMBERS if issubclass(kind, set) else ITEMS
    if issubclass(kind, dict):
        is_builtin = kind in (dict, collections.defaultdict, collections.OrderedDict)
        return ENTRIES if is_builtin else SUBCLASSED_ENTRIES
    is_elsewhere = f"{kind.__module__}.".startswith(_UNWATCHED_PACKAGES)
    if issubclass(kind, _UNWATCHED + _SEALED) or (is_elsewhere and not issubclass(kind, nn.Module)):
        return None
    if _slots(kind):
        return SLOTS
    return ATTRIBUTES if kind.__dictoffset__ else None


class Copyable(Cell):
    """The cells of one class of objects, of which a branch or a loop may need a new one."""

    kind: type
    access: Access
    blank: Callable[[], Any]

    def __repr__(self) -> str:
        return f"a {self.kind.__qualname__}"


def blank(cell: Cell) -> tuple[Any, Access]:
    """A new object for a cell that a branch or a loop has made."""
    if isinstance(cell, Copyable):
        return cell.blank(), cell.access
    return ([], ITEMS) if isinstance(cell, ListCell) else ({}, ENTRIES)


class Labelled(tuple[Any, ...]):
    """An immutable object that holds others: a named tuple, a bound method or a dict's view."""

    kind: type

    def remade(self, parts: Sequence[Any]) -> Any:
        if self.kind in _VIEWS:
            return _VIEWS[self.kind](*parts)
        if self.kind in _PARTS:
            return self.kind(*parts)
        is_builtin = self.kind is torch.Size or hasattr(self.kind, "n_fields")
        return self.kind(parts) if is_builtin else tuple.__new__(self.kind, parts)


_PARTS: dict[type, tuple[str, ...]] = {
    slice: ("start", "stop", "step"),
    Range: ("start", "stop", "step"),
    Array: ("tensor",),
    MethodType: ("__func__", "__self__"),
}


_VIEWS: dict[type, Callable[[Any], Any]] = {
    type(getattr(kind(), name)()): getattr(kind, name)
    for kind in (dict, collections.OrderedDict)
    for name in ("keys", "values", "items")
}


def viewed(value: Any) -> Any:
    """The dict that a view shows, or else the value itself."""
    return gc.get_referents(value)[0] if type(value) in _VIEWS else value


def parts_of(value: Any) -> Sequence[Any] | None:
    """For an object that is a `Labelled`."""
    if type(value) in _VIEWS:
        return [viewed(value)]
    if issubclass(type(value), tuple):
        return tuple(tuple.__iter__(value))
    return [getattr(value, name) for name in _PARTS[type(value)]] if type(value) in _PARTS else None


class Classes:
    """Paths can merge two values only if they are of one class, so each of Python's has its own."""

    def __init__(self) -> None:
        self._made: dict[object, Any] = {}

    def label(self, kind: type) -> type[tuple[Any, ...]]:
        if kind is not tuple and kind not in self._made:
            self._made[kind] = type(kind.__name__, (Labelled,), {"kind": kind})
        return tuple if kind is tuple else self._made[kind]

    def cell(self, value: Any, access: Access) -> type[Cell]:
        kind = type(value)
        if access is VARIABLE:
            return Attribute
        if kind in (list, dict):
            return ListCell if kind is list else DictCell
        option = next((getattr(value, n) for c, n in _OPTIONS if issubclass(kind, c)), None)
        if (key := (kind, id(option) if callable(option) else option)) not in self._made:
            base = ListCell if access is ITEMS else DictCell
            is_copyable = access not in FIELDS or (
                not issubclass(kind, nn.Module) and _allocator(kind) in (object, SimpleNamespace)
            )
            blank = staticmethod(functools.partial(_blank, kind, option))
            members = {"kind": kind, "access": access, "blank": blank}
            bases = (Copyable, base) if is_copyable else (Copyable, Opaque, base)
            self._made[key] = type(kind.__name__, bases, members)
        return self._made[key]  # type: ignore[no-any-return]


_OPTIONS = ((collections.deque, "maxlen"), (collections.defaultdict, "default_factory"))


def _allocator(kind: type) -> Any:
    """The builtin class that gives its objects their memory."""
    owners = (each for each in kind.__mro__ if "__new__" in vars(each))
    return next(each for each in owners if not isinstance(vars(each)["__new__"], staticmethod))


def _blank(kind: type, option: Any) -> Any:
    made = _allocator(kind).__new__(kind)
    if isinstance(made, collections.deque):
        collections.deque.__init__(made, (), option)
    elif isinstance(made, collections.defaultdict):
        made.default_factory = option
    return made
