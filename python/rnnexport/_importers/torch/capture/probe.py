"""Trial runs of a model in eager PyTorch, which show what an import cannot."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rnnexport._errors import CompileError, Error, UnsupportedError
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.capture import advice, eager, functions
from rnnexport._importers.torch.capture.inputs import AxisId, Call, resized
from rnnexport._importers.torch.capture.model_copy import copy_model
from rnnexport._importers.torch.capture.quantized import DirectUseGuard
from rnnexport._importers.torch.capture.snapshot import Change
from rnnexport._importers.torch.capture.surroundings import Surroundings
from rnnexport._importers.torch.private import dispatch, tracing

# Threads may add in another order on each run.
_NOISE = 1e-4


class _Fails(CompileError):
    """The model raises on its example."""


def check_all(model: nn.Module, calls: Sequence[Call], surroundings: Surroundings) -> list[Probe]:
    """A method that fails in a fresh model, as a decoder may, is tried after the others."""
    probes = [Probe(model, call, surroundings) for call in calls]
    pending, passed = list(probes), list[Probe]()
    while pending:
        errors, count = dict[Probe, _Fails](), len(passed)
        for probe in pending:
            for earlier in ([], list(passed)) if passed else ([],):
                probe.earlier = earlier
                try:
                    probe.check()
                except _Fails as error:
                    errors[probe] = error
                    surroundings.restore()
                else:
                    passed.append(probe)
                    break
        pending = [probe for probe in pending if probe not in passed]
        if len(passed) == count:
            first = errors[pending[0]]
            raise CompileError(first.message, first.location) from first.__cause__
    return probes


class Probe:
    """Runs throwaway copies of a model on a method's example inputs, resized."""

    def __init__(self, model: nn.Module, call: Call, surroundings: Surroundings) -> None:
        self._model, self.call, self._surroundings = model, call, surroundings
        self.earlier: Sequence[Probe] = ()
        """The calls that this one needs before it."""

    def check(self) -> None:
        """Runs the example as it is, and refuses a model that remembers it outside itself.

        Any caches that it fills outside the model stay filled.
        """
        with DirectUseGuard(model := self._fresh_model()):
            result = self._run_example(model)
        changes = self._surroundings.changes()
        if all(change.is_draw for change in changes):
            # The import will tell whether the draws decide anything.
            self._surroundings.restore()
        else:
            self._require_caches(changes)
        with self._undoing():
            if not _agree(result, self._run_example(self._fresh_model())):
                self._require_steady()

    def _run_example(self, model: nn.Module) -> Any:
        try:
            return self._run(model, {})
        except Error:
            raise
        except Exception as error:
            entry = self.call.request.entry
            inputs = "the example inputs" + f" of {entry}" * (entry != "forward")
            message = f"the model fails on {inputs}: {type(error).__name__}: {error}"
            raise _Fails(message, locations.of_error(error)) from error

    def _require_caches(self, changes: Sequence[Change]) -> None:
        """A cache stays as it is once filled, and results are the same with it as without."""
        surroundings = self._surroundings
        surroundings.keep()
        self._result({}, other_values=True)
        for change in surroundings.changes():
            if not change.is_equivalent():
                raise surroundings.refusal(change)
        sizes = {
            (position, axis): each.example.shape[axis]
            for position, each in enumerate(self.call.inputs)
            for axis in each.dynamic_axes
        }
        alike = [[axis for axis in sizes if sizes[axis] == n] for n in sorted({*sizes.values()})]
        trials = [{}, *({axis: 2 * sizes[axis] for axis in group} for group in alike)]
        filled = [self._result(each, other_values=True) for each in trials]
        surroundings.forget()
        for each, result in zip(trials, filled, strict=True):
            if not _agree(result, self._result(each, other_values=True)):
                raise surroundings.refusal(changes[0])
        self._result({})
        surroundings.keep()

    def _require_steady(self) -> None:
        with dispatch.filled_memory(with_zeros=True):
            if not _agree(self._result({}), self._result({})):
                raise UnsupportedError(advice.UNSTEADY, self._surroundings.source)

    def _result(self, sizes: Mapping[AxisId, int], *, other_values: bool = False) -> Any:
        """Or the class of the model's error. What it changes outside itself stays changed."""
        self._surroundings.restore()
        try:
            return self._run(self._fresh_model(), sizes, other_values=other_values)
        except Exception as error:
            return type(error)

    def accepts(self, sizes: Mapping[AxisId, int], omitted: str | None = None) -> bool:
        """Whether the model runs with some axes resized, or with None for a parameter."""
        try:
            with self._undoing():
                self._run(self._fresh_model(), sizes, omitted=omitted)
        except Exception:
            return False
        return True

    def takes_other_sizes(self, axes: Collection[AxisId]) -> bool:
        """Whether the model runs with other sizes there, alone or with the axes that match them."""
        inputs = self.call.inputs
        given = {(i, k): x.example.shape[k] for i, x in enumerate(inputs) for k in x.dynamic_axes}
        groups = [[axis] for axis in axes]
        groups += [[other for other in given if given[other] == given[axis]] for axis in axes]
        return any(
            self.accepts({axis: scale * given[axis] + extra for axis in group})
            for group in groups
            for scale, extra in ((1, 1), (2, 0))
        )

    def _fresh_model(self) -> nn.Module:
        model = copy_model(self._model, shared=self._model.parameters())
        for probe in self.earlier:
            # Each has run in a fresh model, which need not mean that it runs after another.
            with contextlib.suppress(Exception):
                probe._run(model, {})
        return model

    @contextlib.contextmanager
    def _undoing(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._surroundings.restore()

    def _run(
        self,
        model: nn.Module,
        sizes: Mapping[AxisId, int],
        *,
        other_values: bool = False,
        omitted: str | None = None,
    ) -> Any:
        tensors = resized(self.call.inputs, sizes)
        if other_values:
            tensors = [x * 0.75 + 0.125 if x.is_floating_point() else x for x in tensors]
        args, kwargs = self.call.with_tensors(tensors, omitted)
        with eager.running(), torch.random.fork_rng([]), self._surroundings.watching():
            result = functions.entry_point(model, self.call.method)(*args, **kwargs)
        # It may be a view of something that is about to be put back.
        return [x.clone() if isinstance(x, Tensor) else x for x in tracing.flatten(result)[0]]


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_agree, one, other))
    if not isinstance(one, Tensor | float) or not isinstance(other, Tensor | float):
        return type(one) is type(other) and (not isinstance(one, int | str | type) or one == other)
    one, other = map(torch.as_tensor, (one, other))
    if one.is_quantized or one.layout != torch.strided or one.dtype != other.dtype:
        return bool(one.dtype == other.dtype)
    if one.is_floating_point() and one.itemsize == 1:
        one, other = one.float(), other.float()
    return bool(one.shape == other.shape and one.allclose(other, _NOISE, _NOISE, equal_nan=True))
