"""Random numbers that decide nothing, as with teacher forcing or layer drop at a rate of 0."""

from __future__ import annotations

import functools
import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from rnnexport._importers.torch.capture import aten_calls, calls, folding
from rnnexport._importers.torch.capture.proxies import Draw

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def find(function: Any) -> Callable[..., Any] | None:
    return _FUNCTIONS.get(id(function))


def compare(name: str, left: Any, right: Any) -> Any:
    """With a `Draw` on one side. Only an outcome that is sure will do."""
    if name not in _MIRRORED:
        (left if type(left) is Draw else right).complain()
    if type(left) is not Draw:
        name, left, right = _MIRRORED[name], right, left
    if type(right) not in (int, float, bool) or left.low < right < left.high:
        left.complain()
    outcome = getattr(operator, name)((left.low + left.high) / 2, right)
    if left.axes is None:
        return outcome
    return aten_calls.call("full", left.axes, outcome, dtype=torch.bool)


def _uniform(native: Any, generator: str, takes_bounds: bool, /, *args: Any, **kwargs: Any) -> Any:
    are_bounds = len(args) == 2 and {*map(type, args)} <= {int, float} and args[0] < args[1]
    if kwargs or (args and not (takes_bounds and are_bounds)):
        return calls.natively(native, args, kwargs)
    return Draw(generator, *args)


def _torch_rand(*args: Any, **kwargs: Any) -> Any:
    shape = list(folding.leaves(args))
    is_one = all(type(size) is int for size in shape) and math.prod(shape) == 1
    if args and is_one and kwargs.keys() <= {"device", "dtype"}:
        return Draw("torch.rand", axes=shape)
    return aten_calls.apply("rand", args, kwargs, torch.rand)


_TABLE: dict[Any, Callable[..., Any]] = {
    **{
        function: functools.partial(_uniform, function, module.__name__, name == "uniform")
        for module in (random, np.random)
        for name in ("random", "rand", "random_sample", "uniform")
        if (function := getattr(module, name, None))
    },
    torch.rand: _torch_rand,
}
_FUNCTIONS = {id(function): replacement for function, replacement in _TABLE.items()}
