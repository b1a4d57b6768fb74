"""The kinds of mutable object in Python, NumPy and PyTorch: how each is read, and put back."""

from __future__ import annotations

import array
import collections
import contextlib
import contextvars
import ctypes
import functools
import gc
import operator
import os
import pickle
import random
from collections.abc import Callable, Mapping, MutableMapping
from types import CellType, MemberDescriptorType
from typing import Any

import numpy as np
import torch

from rnnexport._importers.torch.private import script, tracing
from rnnexport._importers.torch.private.hollow import Hollow
from rnnexport._importers.torch.values import extent

MISSING = object()
_PLAIN = (bool, int, float, complex, str, bytes)
GENERATORS = (random.Random, np.random.RandomState, np.random.BitGenerator, torch.Generator)


def same(one: object, other: object) -> bool:
    """Whether no code could tell them apart, short of comparing the addresses of numbers."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and (
            all(map(operator.is_, one, other)) or all(map(same, one, other))
        )
    return isinstance(one, (*_PLAIN, np.generic)) and repr(one) == repr(other)


def _same_leaves(one: object, other: object) -> bool:
    """For containers that are copied on each read, as TorchScript's are."""
    (old, old_nesting), (new, nesting) = map(tracing.flatten, (one, other))
    return old_nesting == nesting and all(map(same, old, new))


class Place:
    """Something that a call may change, with what it held when first seen."""

    def __init__(
        self,
        read: Callable[[], Any],
        write: Callable[[Any], object],
        is_same: Callable[[Any, Any], bool] = same,
    ) -> None:
        self.read, self.write, self._is_same = read, write, is_same
        self.before = read()

    def has_changed(self) -> bool:
        return not self._is_same(self.before, self.read())

    def has_only_filled(self) -> bool:
        """Whether it has gained entries and lost none, as a cache does."""
        return False

    def is_equivalent(self) -> bool:
        """Whether all that changed is tensors made anew, with the same elements."""
        return _equivalent(self.before, self.read())

    def restore(self) -> None:
        if self.has_changed():
            self.write(self.before)


class Entries(Place):
    """Those of a dict."""

    def __init__(self, table: MutableMapping[Any, Any]) -> None:
        def write(before: Any) -> None:
            old = dict(zip(*before, strict=True))
            for key in [each for each in table if each not in old]:
                del table[key]
            # Emptying it is the only way to put its keys back in order.
            if tuple(table) != before[0]:
                table.clear()
            for key, item in old.items():
                table[key] = item

        super().__init__(lambda: (tuple(table), tuple(table.values())), write)

    def has_only_filled(self) -> bool:
        pairs = zip(self.before, self.read(), strict=True)
        return all(same(old, new[: len(old)]) for old, new in pairs)

    def changed_key(self) -> object:
        old, new = (dict(zip(*each, strict=True)) for each in (self.before, self.read()))
        changed = (k for k in old | new if not same(old.get(k, MISSING), new.get(k, MISSING)))
        return next(changed, MISSING)


class _Memo(Place):
    """Entries cannot be taken out of an `lru_cache`, so all go if there were none, or must."""

    def __init__(self, function: Any) -> None:
        def write(before: Any) -> None:
            held = tracing.flatten(held_by(function))[0]
            if not before.currsize or any(isinstance(x, Hollow | torch.SymInt) for x in held):
                function.cache_clear()

        super().__init__(function.cache_info, write, lambda old, new: old.misses == new.misses)

    def has_only_filled(self) -> bool:
        return True


def held_by(cache: Any) -> list[Any]:
    """The function and results of an `lru_cache`, without its table, which only it may change."""
    found = (x.values() if type(x) is dict else [x] for x in gc.get_referents(cache))
    return [each for group in found for each in group]


def _equivalent(one: object, other: object) -> bool:
    if type(one) is type(other) is tuple:
        return len(one) == len(other) and all(map(_equivalent, one, other))
    if one is not other and type(one) is type(other) is torch.Tensor:
        return one.dtype == other.dtype and torch.equal(one, other)
    return same(one, other)


def entry(table: MutableMapping[Any, Any], key: Any) -> Place:
    def write(value: Any) -> None:
        if value is MISSING:
            del table[key]
        else:
            table[key] = value

    return Place(lambda: table.get(key, MISSING), write)


def member(owner: type, name: str) -> Place:
    """An attribute of the class itself."""

    def write(value: Any) -> None:
        if value is MISSING:
            type.__delattr__(owner, name)
        else:
            type.__setattr__(owner, name, value)

    return Place(lambda: vars(owner).get(name, MISSING), write)


def slot(owner: object, descriptor: MemberDescriptorType) -> Place:
    def read() -> Any:
        with contextlib.suppress(AttributeError, ValueError):
            return descriptor.__get__(owner)
        return MISSING

    def write(value: Any) -> None:
        if value is MISSING:
            descriptor.__delete__(owner)
        else:
            descriptor.__set__(owner, value)

    return Place(read, write)


def cell(variable: CellType) -> Place:
    return slot(variable, vars(CellType)["cell_contents"])


def contents(value: Any) -> Place | None:
    """All that an object holds, but for its attributes. None if that cannot change."""
    kind = type(value)
    for kinds, make in _CONTENTS:
        if issubclass(kind, kinds):
            return make(value)
    return None


def _sequence(items: Any) -> Place:
    return Place(lambda: tuple(items), lambda old: (items.clear(), items.extend(old)))


def _buffer(data: Any) -> Place:
    return Place(lambda: data[:], lambda old: data.__setitem__(slice(None), old), operator.eq)


def _array(data: np.ndarray[Any, Any]) -> Place | None:
    def is_same(before: Any, after: Any) -> bool:
        return bool(before.tobytes() == after.tobytes())

    restore = functools.partial(np.copyto, data)
    return Place(lambda: np.array(data), restore, is_same) if data.flags.writeable else None


def _tensor(tensor: torch.Tensor) -> Place | None:
    """By its bytes, since a write through `.data` or NumPy leaves no other mark."""
    if extent(tensor) == (0, 0) or not tensor.is_cpu:
        return None
    original = tensor.detach()

    def read() -> Any:
        start, end = extent(tensor)
        return (start, tensor.shape, tensor.stride(), tensor.dtype), _memory(start, end).raw

    def write(before: Any) -> None:
        tensor.data = original
        _memory(*extent(original)).raw = before[1]

    return Place(read, write, operator.eq)


def _memory(start: int, end: int) -> ctypes.Array[ctypes.c_char]:
    return (ctypes.c_char * (end - start)).from_address(start)


def _generator(read: Callable[[], Any], write: Callable[[Any], object]) -> Place:
    return Place(read, write, lambda before, after: pickle.dumps(before) == pickle.dumps(after))


def _scripted(module: torch.jit.ScriptModule) -> Place:
    def write(before: Mapping[str, Any]) -> None:
        for name, value in before.items():
            setattr(module, name, value)

    return Place(lambda: script.data_attributes(module), write, _same_leaves)


CACHE = type(functools.cache(same))
_CONTENTS: tuple[tuple[Any, Callable[[Any], Place | None]], ...] = (
    ((dict, type(os.environ)), Entries),
    ((list, collections.deque), _sequence),
    (set, lambda x: Place(lambda: set(x), lambda old: (x.clear(), x.update(old)), operator.eq)),
    ((bytearray, array.array), _buffer),
    (np.ndarray, _array),
    (torch.Tensor, _tensor),
    (random.SystemRandom, lambda _: None),
    (random.Random, lambda x: Place(x.getstate, x.setstate, operator.eq)),
    (np.random.RandomState, lambda x: _generator(lambda: x.get_state(legacy=False), x.set_state)),
    (
        np.random.BitGenerator,
        lambda x: _generator(lambda: x.state, functools.partial(setattr, x, "state")),
    ),
    (torch.Generator, lambda x: Place(x.get_state, x.set_state, torch.equal)),
    (contextvars.ContextVar, lambda x: Place(lambda: x.get(None), x.set)),
    (CACHE, _Memo),
    (torch.jit.ScriptModule, _scripted),
)
