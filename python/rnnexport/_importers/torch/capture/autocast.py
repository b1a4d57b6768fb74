"""`torch.autocast`. A trial of each operator in PyTorch shows which type it works in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from rnnexport._importers.torch.capture import folding, tensor_methods
from rnnexport._importers.torch.private.overloads import Match

_ELIGIBLE = (torch.float32, torch.bfloat16, torch.float16)


def apply(match: Match, emit: Callable[[Match], Any]) -> Any:
    if not torch.is_autocast_enabled("cpu") or match.operator.written:
        return emit(match)
    wanted = _result_types(match)
    with torch.autocast("cpu", enabled=False):
        if not wanted or wanted == _result_types(match):
            return emit(match)
        working = wanted[0].to_real()
        if working not in _ELIGIBLE:
            return emit(match)
        operands = folding.mapped(lambda x: _converted(x, working), match.arguments)
        result, remaining = emit(match._replace(arguments=operands)), iter(wanted)
        return folding.mapped(lambda x: _converted(x, next(remaining, working)), result)


def _result_types(match: Match) -> list[torch.dtype] | None:
    try:
        with torch.random.fork_rng([]):
            tried = match.operator.call(folding.typical(match.arguments, "cpu"))
    except Exception:
        return None
    return [leaf.dtype for leaf in folding.leaves(tried) if isinstance(leaf, torch.Tensor)]


def _converted(value: Any, dtype: torch.dtype) -> Any:
    is_eligible = isinstance(value, torch.Tensor) and tensor_methods.dtype_of(value) in _ELIGIBLE
    return tensor_methods.METHODS["to"](value, dtype) if is_eligible else value
