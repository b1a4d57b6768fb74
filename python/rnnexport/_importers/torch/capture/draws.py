"""Random numbers, beside the operators that draw them.

One that decides nothing, as with teacher forcing or layer drop at a rate of 0, is not drawn.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from rnnexport._builder import draws, dtypes
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.abstract.values import new_tensor
from rnnexport._importers.torch.aten import sampling
from rnnexport._importers.torch.capture import aten_calls, calls, folding, numbers, run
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
    drawn, site = run.current().lessons.drawn, run.current().node
    if not (args and is_one and kwargs.keys() <= {"device", "dtype"}) or site in drawn:
        return aten_calls.apply("rand", args, kwargs, torch.rand)

    def draw_after_all() -> None:
        drawn.add(site)
        raise Restart

    return Draw("torch.rand", axes=shape, on_use=draw_after_all)


def _seed(number: Any) -> torch.Generator:
    sampling.seed(numbers.size(calls.call(int, number)))
    return torch.default_generator


def _state() -> torch.Tensor:
    state: torch.Tensor = run.current().world.real(new_tensor(draws.state()))
    return state


def _restore(saved: torch.Tensor) -> None:
    state = heap.read(run.current().world.ref(saved))
    if state.dtype != dtypes.I64:
        raise run.Definitive("a state of PyTorch's generator cannot be compiled; use manual_seed")
    draws.restore(state)


class _Fork:
    """`torch.random.fork_rng`."""

    saved: torch.Tensor

    def __enter__(self) -> None:
        self.saved = calls.inside(_state)

    def __exit__(self, *_: object) -> None:
        calls.inside(_restore, self.saved)


def _fork(devices: Any = None, enabled: bool = True, *_: Any, **__: Any) -> Any:
    return _Fork() if enabled else contextlib.nullcontext()


def _seed_by_chance() -> None:
    raise run.Definitive("torch.seed cannot be compiled; seed the compiled model instead")


def is_dropout_meant() -> bool:
    """Whether no part of the model is in training mode by oversight."""
    world = run.current().world
    return not _is_left_training(world.real(world.root), is_within_eval=False)


def _is_left_training(module: nn.Module, *, is_within_eval: bool) -> bool:
    is_wrapper = type(module).__module__.startswith("rnnexport.")
    if module.training and not is_wrapper:
        # Monte Carlo dropout turns single layers back on.
        return not (is_within_eval and "Dropout" in type(module).__name__)
    chooses_modes = type(module).train is not nn.Module.train
    return not chooses_modes and any(
        _is_left_training(child, is_within_eval=not is_wrapper) for child in module.children()
    )


_TABLE: dict[Any, Callable[..., Any]] = {
    **{
        function: functools.partial(_uniform, function, module.__name__, name == "uniform")
        for module in (random, np.random)
        for name in ("random", "rand", "random_sample", "uniform")
        if (function := getattr(module, name, None))
    },
    torch.rand: _torch_rand,
    torch.manual_seed: _seed,
    torch.seed: _seed_by_chance,
    torch.get_rng_state: _state,
    torch.random.fork_rng: _fork,
    torch.set_rng_state: _restore,
}
_FUNCTIONS = {id(function): replacement for function, replacement in _TABLE.items()}
