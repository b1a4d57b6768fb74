"""Copies a module, so that tracing and trial runs never touch the user's."""

from __future__ import annotations

import copy
from collections.abc import Iterable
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
    layers = (module for module in model.modules() if isinstance(module, nn.RNNBase))
    for leaf in flatten([attributes, [list(vars(layer).values()) for layer in layers]])[0]:
        # Weight norm, or state from an earlier call, leaves results of autograd behind.
        if isinstance(leaf, torch.Tensor) and not leaf.is_leaf:
            memo.setdefault(id(leaf), leaf.detach().clone())
    try:
        return copy.deepcopy(model, dict(memo))
    except Exception:
        modules = {id(module): module for module in model.modules()}
        for value in attributes:
            if not _can_copy(value, memo | modules):
                memo[id(value)] = value
        return copy.deepcopy(model, memo)


def _can_copy(value: Any, memo: dict[int, Any]) -> bool:
    try:
        copy.deepcopy(value, memo)
    except Exception:
        return False
    return True
