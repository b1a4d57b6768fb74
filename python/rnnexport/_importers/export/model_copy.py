"""Copies a module, so that tracing and trial runs never touch the user's."""

from __future__ import annotations

import contextlib
import copy
import functools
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
    cells = _detach_closures(everything, modules.keys(), memo)
    try:
        copied = copy.deepcopy(model, copies := dict(memo))
    except Exception:
        memo |= {id(value): value for value in attributes if not _can_copy(value, memo | modules)}
        copied = copy.deepcopy(model, copies := memo)
    for cell in cells:
        cell.cell_contents = copies[id(cell.cell_contents)]
    return copied


def _detach_closures(
    values: Iterable[Any], modules: Collection[int], memo: dict[int, Any]
) -> list[CellType]:
    """Give lambdas and hooks that refer to a module cells of their own, to point at its copy."""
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
            memo[id(old)] = functools.update_wrapper(new, old)
    return fresh


def _can_copy(value: Any, memo: dict[int, Any]) -> bool:
    try:
        copy.deepcopy(value, memo)
    except Exception:
        return False
    return True
