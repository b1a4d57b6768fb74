"""Trial runs of a model in eager PyTorch, which show what a trace cannot."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rnnexport._errors import CompileError, Error, UnsupportedError
from rnnexport._importers.export import advice, eager, locations
from rnnexport._importers.export.attributes import AttributeWatch, StateAttribute
from rnnexport._importers.export.inputs import AxisId, Call, resized
from rnnexport._importers.export.model_copy import copy_model
from rnnexport._importers.export.parameter_types import ParameterTypes
from rnnexport._importers.export.quantized import DirectUseGuard
from rnnexport._importers.export.snapshot import Change
from rnnexport._importers.export.surroundings import Surroundings
from rnnexport._importers.torch_private import dispatch, tracing

_MOST_GROUPS = 7
# Threads may add in another order on each run.
_NOISE = 1e-4


class Probe:
    """Runs throwaway copies of a model on its example inputs, resized."""

    def __init__(
        self, model: nn.Module, method: str, call: Call, surroundings: Surroundings
    ) -> None:
        self._model, self._method, self._call = copy_model(model), method, call
        self._surroundings = surroundings

    def state(self) -> list[StateAttribute]:
        """Run the example as it is, and report what the model might remember of it.

        Any caches that it fills outside the model stay filled.
        """
        surroundings, model = self._surroundings, self._fresh_model()
        with DirectUseGuard(model):
            result = self._run_example(model)
        if changes := surroundings.changes():
            self._require_caches(changes)
        model = self._fresh_model()
        # A class may keep a list of its subclasses.
        with self._undoing(), surroundings.watching():
            watch = AttributeWatch(model)
        with self._undoing():
            is_steady = _agree(result, self._run_example(model))
            state = watch.state()
            if not is_steady:
                self._require_steady()
        return state

    def _run_example(self, model: nn.Module) -> Any:
        try:
            return self._run(model, {})
        except Error:
            raise
        except Exception as error:
            message = f"the model fails on the example inputs: {type(error).__name__}: {error}"
            raise CompileError(message, locations.of_error(error)) from error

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
            for position, each in enumerate(self._call.inputs)
            for axis in each.axes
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

    def failure(self, sizes: Mapping[AxisId, int]) -> Exception | None:
        """What goes wrong when some axes of the example take other sizes."""
        try:
            with self._undoing():
                self._run(self._fresh_model(), sizes)
        except Exception as error:
            return error
        return None

    def parameter_types(self) -> ParameterTypes:
        seen, model = ParameterTypes(), self._fresh_model()
        args, kwargs = self._call.with_tensors(resized(self._call.inputs, {}))
        with self._undoing(), eager.running(), torch.random.fork_rng([]), seen.recording():
            eager.entry_point(model, self._method)(*args, **kwargs)
        return seen

    def after_a_call(self) -> nn.Module:
        with self._undoing():
            self._run(model := self._fresh_model(), {})
        return model

    def growable(
        self, groups: Sequence[Mapping[AxisId, int]], given: Mapping[AxisId, int]
    ) -> dict[AxisId, int]:
        """The most groups of sizes that the model accepts together, on top of the given ones.

        A batch of 1 looks just like a single channel until it is tried.
        """
        if len(groups) <= _MOST_GROUPS:
            counts = range(len(groups), 0, -1)
            for chosen in (c for n in counts for c in itertools.combinations(groups, n)):
                if self.failure({**given, **_union(chosen)}) is None:
                    return _union(chosen)
            return {}
        accepted: dict[AxisId, int] = {}
        for sizes in _likely_sets(groups):
            if sizes.keys() - accepted.keys() and not self.failure({**given, **accepted, **sizes}):
                accepted |= sizes
        return accepted

    def _fresh_model(self) -> nn.Module:
        return copy_model(self._model, shared=self._model.parameters())

    @contextlib.contextmanager
    def _undoing(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._surroundings.restore()

    def _run(
        self, model: nn.Module, sizes: Mapping[AxisId, int], *, other_values: bool = False
    ) -> Any:
        tensors = resized(self._call.inputs, sizes)
        if other_values:
            tensors = [x * 0.75 + 0.125 if x.is_floating_point() else x for x in tensors]
        args, kwargs = self._call.with_tensors(tensors)
        with eager.running(), torch.random.fork_rng([]), self._surroundings.watching():
            result = eager.entry_point(model, self._method)(*args, **kwargs)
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
    return bool(one.shape == other.shape and one.allclose(other, _NOISE, _NOISE, equal_nan=True))


def _union(groups: Iterable[Mapping[AxisId, int]]) -> dict[AxisId, int]:
    return {axis: size for group in groups for axis, size in group.items()}


def _likely_sets(groups: Sequence[Mapping[AxisId, int]]) -> Iterator[dict[AxisId, int]]:
    """Each group alone; then with one axis of all the other inputs, as a batch spans states."""
    yield from map(dict, groups)
    for index in sorted({min(group)[1] for group in groups}):
        for lead in groups:
            inputs = {position for position, _ in lead}
            others = (g for g in groups if min(g)[1] == index and min(g)[0] not in inputs)
            yield _union([lead, *others])
    yield _union(groups)
