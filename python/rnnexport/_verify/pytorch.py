"""A module, a TorchScript or an exported program, run by PyTorch."""

from __future__ import annotations

import contextlib
import copy
import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.export import ExportedProgram

from rnnexport._importers import sources
from rnnexport._importers.torch.capture import eager, functions
from rnnexport._importers.torch.capture.model_copy import copy_model
from rnnexport._importers.torch.export import from_program
from rnnexport._importers.torch.private import dispatch, script, stirring, ties, tracing
from rnnexport._importers.torch.script import archive
from rnnexport._runtime import TensorSpec
from rnnexport._runtime.arrays import view_of
from rnnexport._runtime.entries import Entry
from rnnexport._verify import calls, chance
from rnnexport._verify.calls import Given
from rnnexport._verify.engines import Bound, Call, Engine
from rnnexport._verify.measure import Nudge


class PyTorch(Engine):
    name = "PyTorch"
    can_stir = True

    def __init__(
        self,
        entries: Mapping[str, Entry],
        state: Sequence[TensorSpec],
        source: Any,
        methods: Mapping[str, str],
        likes: Mapping[str, Given] | None = None,
        threads: int | None = None,
    ) -> None:
        """`methods` has the source's name for each entry whose own is another."""
        super().__init__(entries, likes)
        self._state, self._threads = state, threads
        self._methods = {name: methods.get(name, name) for name in entries}
        self._modes: list[contextlib.AbstractContextManager[Any]] = []
        if isinstance(source, Path):
            load = from_program.load if sources.kind_of(source) == "export" else archive.load
            source = load(source)
        if sources.kind_of(source) == "capture":
            for name, method in self._methods.items():
                module, self._methods[name], _ = functions.as_module(source, method)
            source = module
        if isinstance(source, ExportedProgram):
            if source.example_inputs:
                self.likes.setdefault("forward", source.example_inputs)
            with warnings.catch_warnings(action="ignore"):
                source = source.module()
        self._source = _on_the_host(tracing.uncompiled(source))

    def prepare(self, *, is_forked: bool) -> None:
        # OpenMP's threads do not outlive a fork, and it would wait for them.
        if threads := 1 if is_forked else self._threads:
            torch.set_num_threads(threads)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with eager.running(), script.unoptimized(), contextlib.ExitStack() as stack:
            for mode in self._modes:
                stack.enter_context(mode)
            yield

    def forking(self) -> contextlib.AbstractContextManager[Any]:
        return tracing.LOCK

    def restart(self, seed: int | None) -> None:
        """Only a forked process is given a seed, so the user's generator stays as it is."""
        if seed is not None:
            torch.default_generator.manual_seed(seed)
            self._modes = [stirring.skipping(seed)] if chance.is_stirred(seed) else []

    def function(self, method: str) -> Any:
        return functions.entry_point(self._source, self._methods[method])

    def bind(self, call: Call) -> Bound:
        method, tensors = call.method, list(map(to_torch, call.arrays))
        args, kwargs = given = calls.arguments(
            self.entries[method], tensors, self.likes.get(method)
        )
        function = self.function(method)

        def run() -> Any:
            with torch.no_grad():
                return function(*args, **kwargs)

        return Bound(run, tensors, given)

    def comparing(self) -> contextlib.AbstractContextManager[Any]:
        return self._exact_sums

    @functools.cached_property
    def _exact_sums(self) -> contextlib.AbstractContextManager[Any]:
        return ties.exact_sums(self._source)

    def state(self) -> Mapping[str, Any]:
        found = ((spec, _find(self._source, spec.name)) for spec in self._state)
        return {
            spec.name: value if isinstance(value, torch.Tensor) else np.array(value, spec.dtype)
            for spec, value in found
            if isinstance(value, torch.Tensor)
            or (isinstance(value, int | float | complex) and not spec.shape)
        }

    def disturb(self, nudge: Nudge) -> None:
        self._modes = [dispatch.filled_memory(with_zeros=not nudge.ulps)]
        if nudge.ulps:
            self._modes.append(dispatch.stable_ties())
        if nudge.lean:
            self._modes.append(ties.moved(nudge.lean))
        if nudge.moves_halves:
            self._modes.append(dispatch.each_result(functools.partial(_move_half, nudge)))
        for tensor in _weights(self._source):
            is_inexact = tensor.is_floating_point() or tensor.is_complex()
            if is_inexact and tensor.layout == torch.strided:
                tensor.data = to_torch(nudge(view_of(tensor, "a weight")))


def to_torch(value: Any) -> Any:
    """A copy of an array as a tensor; anything else as it is."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.name == "bfloat16":
        return torch.tensor(value.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(value)


def _move_half(nudge: Nudge, tensor: torch.Tensor) -> None:
    if tensor.dtype in (torch.float16, torch.bfloat16) and tensor.layout == torch.strided:
        tensor.copy_(to_torch(nudge(view_of(tensor, "a result"))))


def _weights(source: Any) -> list[torch.Tensor]:
    return [*source.parameters(), *source.buffers()] if isinstance(source, nn.Module) else []


def _on_the_host(source: Any) -> Any:
    """A forked process cannot use a GPU, and its writes to shared memory would be the user's."""
    if all(tensor.is_cpu and not tensor.is_shared() for tensor in _weights(source)):
        return source
    is_scripted = isinstance(source, torch.jit.ScriptModule)
    return (copy.deepcopy(source) if is_scripted else copy_model(source)).cpu()


def _find(holder: Any, name: str) -> Any:
    """The attribute or item at a dotted name, or None."""
    for word in name.split("."):
        if isinstance(holder, Mapping):
            holder = next((item for key, item in holder.items() if str(key) == word), None)
        elif isinstance(holder, tuple | list):
            holder = holder[int(word)] if word.isdecimal() and int(word) < len(holder) else None
        else:
            holder = None if isinstance(holder, torch.Tensor) else getattr(holder, word, None)
    return holder
