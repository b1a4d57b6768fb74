"""Copies a module, so that importing and trial runs never touch the user's."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
from collections import deque
from collections.abc import Collection, Iterable
from types import CellType, FunctionType
from typing import Any

import torch
from torch import nn

from rnnexport._importers.torch_private.tracing import attribute_tables, flatten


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
    functions, cells = _detach_closures(everything, modules.keys())
    try:
        copied = copy.deepcopy(model, copies := dict(memo))
    except Exception:
        memo |= {id(value): value for value in attributes if not _can_copy(value, memo | modules)}
        copied = copy.deepcopy(model, copies := memo)
    for cell in cells:
        cell.cell_contents = copies[id(cell.cell_contents)]
    still_shared = {key for key, value in copies.items() if id(value) == key}
    for module in copied.modules():
        if id(module) not in modules:
            _swap_functions(vars(module), functions, still_shared)
    return copied


def _detach_closures(
    values: Iterable[Any], modules: Collection[int]
) -> tuple[dict[int, Any], list[CellType]]:
    """Give lambdas and hooks that refer to a module cells of their own, to point at its copy."""
    functions: dict[int, Any] = {}
    fresh: list[CellType] = []

    def detached(cell: CellType) -> CellType:
        with contextlib.suppress(ValueError):
            if id(cell.cell_contents) in modules:
                fresh.append(CellType(cell.cell_contents))
                return fresh[-1]
        return cell

    for old in values:
        if isinstance(old, FunctionType) and old.__closure__:
            closure = tuple(map(detached, old.__closure__))
            new = FunctionType(old.__code__, old.__globals__, None, old.__defaults__, closure)
            new.__kwdefaults__ = old.__kwdefaults__
            functions[id(old)] = functools.update_wrapper(new, old)
    return functions, fresh


def _swap_functions(value: Any, functions: dict[int, Any], done: set[int]) -> Any:
    """From Python 3.14 on, `deepcopy` keeps a function whatever its memo says."""
    if isinstance(value, tuple):
        items = [_swap_functions(item, functions, done) for item in value]
        if any(map(operator.is_not, items, value)):
            return getattr(value, "_make", type(value))(items)
    elif isinstance(value, dict | list | deque) and id(value) not in done:
        done.add(id(value))
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (swapped := _swap_functions(item, functions, done)) is not item:
                value[key] = swapped
    return functions.get(id(value), value)


def _can_copy(value: Any, memo: dict[int, Any]) -> bool:
    try:
        copy.deepcopy(value, memo)
    except Exception:
        return False
    return True
