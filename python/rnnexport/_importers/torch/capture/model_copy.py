"""Copies a module, so that importing and trial runs never touch the user's."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
from collections import deque
from collections.abc import Iterable, Mapping
from types import CellType, FunctionType, MethodType
from typing import Any

import torch
from torch import nn

from rnnexport._importers.torch.private.tracing import attribute_tables, flatten, unwrap_guards


def copy_model(model: nn.Module, shared: Iterable[Any] = ()) -> nn.Module:
    """A deep copy, except for the `shared` objects and those that cannot be copied."""
    memo: dict[int, Any] = {id(each): each for each in shared}
    attributes = [
        value
        for module in model.modules()
        for table in attribute_tables(module)
        for value in table.values()
    ]
    everything = flatten([list(vars(module).values()) for module in model.modules()])[0]
    for leaf in everything:
        # Weight norm, or state from an earlier call, leaves results of autograd behind.
        if isinstance(leaf, torch.Tensor) and not leaf.is_leaf:
            memo.setdefault(id(leaf), leaf.detach().clone())
    modules = {id(module): module for module in model.modules()}
    try:
        copied = copy.deepcopy(model, copies := dict(memo))
    except Exception:
        memo |= {id(value): value for value in attributes if not _can_copy(value, memo | modules)}
        copied = copy.deepcopy(model, copies := memo)
    rebind = _Rebinder({key: copies.get(key, module) for key, module in modules.items()})
    still_shared = {key for key, value in copies.items() if id(value) == key}
    for module in copied.modules():
        if id(module) not in modules:
            unwrap_guards(module)
            _swap_functions(vars(module), rebind, still_shared)
    return copied


class _Rebinder:
    """Points the lambdas, hooks and wrappers that refer to a module at its copy."""

    def __init__(self, modules: Mapping[int, nn.Module]) -> None:
        self._made: dict[int, Any] = dict(modules)

    def __call__(self, value: Any) -> Any:
        if id(value) in self._made:
            return self._made[id(value)]
        if type(value) is MethodType:
            old = value.__func__, value.__self__
            new = [self(part) for part in old]
            return value if all(map(operator.is_, old, new)) else MethodType(*new)
        if type(value) is FunctionType and value.__closure__:
            # It may be in its own closure.
            self._made[id(value)] = value
            self._made[id(value)] = self._function(value, value.__closure__)
            return self._made[id(value)]
        return value

    def _function(self, old: FunctionType, cells: tuple[CellType, ...]) -> Any:
        closure = tuple(map(self._cell, cells))
        if all(map(operator.is_, closure, cells)):
            return old
        new = FunctionType(old.__code__, old.__globals__, None, old.__defaults__, closure)
        new.__kwdefaults__ = old.__kwdefaults__
        return functools.update_wrapper(new, old)

    def _cell(self, cell: CellType) -> CellType:
        with contextlib.suppress(ValueError):
            if (new := self(cell.cell_contents)) is not cell.cell_contents:
                return CellType(new)
        return cell


def _swap_functions(value: Any, rebind: _Rebinder, done: set[int]) -> Any:
    """From Python 3.14 on, `deepcopy` keeps a function whatever its memo says."""
    if isinstance(value, tuple):
        items = [_swap_functions(item, rebind, done) for item in value]
        if any(map(operator.is_not, items, value)):
            return getattr(value, "_make", type(value))(items)
    elif isinstance(value, dict | list | deque) and id(value) not in done:
        done.add(id(value))
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (swapped := _swap_functions(item, rebind, done)) is not item:
                value[key] = swapped
    return rebind(value) if type(value) in (FunctionType, MethodType) else value


def _can_copy(value: Any, memo: dict[int, Any]) -> bool:
    try:
        copy.deepcopy(value, memo)
    except Exception:
        return False
    return True
