"""Runs a compiled model and its source behind one interface."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rnnexport._errors import Error, InputError, LoadError
from rnnexport._runtime import CompiledModel
from rnnexport._verify import calls
from rnnexport._verify.calls import Array, Given
from rnnexport._verify.measure import Nudge

Stream = Sequence[Sequence[Array]]
"""The inputs of calls in a row."""
Seen = Mapping[str, Array]

ARGUMENT, STATE = "argument ", "state "
"""How the names of all but results start."""


class Bound(NamedTuple):
    """A call with its arguments in place."""

    call: Callable[[], Any]
    inputs: Sequence[Any]
    """The tensors among the arguments, which it may mutate."""
    given: Given


class Engine:
    name = ""
    smallest_size = 0

    def __init__(self, model: CompiledModel, like: Given | None = None) -> None:
        self.model = model
        self.like = like
        """Arguments of the classes that the source expects, if any are known."""

    def bind(self, arrays: Sequence[Array]) -> Bound:
        """A call on copies of the arrays, which are in the compiled model's order."""
        raise NotImplementedError

    def prepare(self, *, is_forked: bool) -> None:
        """Loads what calls need, in the process that will make them."""

    def running(self) -> contextlib.AbstractContextManager[Any]:
        """Calls are made inside this."""
        return contextlib.nullcontext()

    def forking(self) -> contextlib.AbstractContextManager[Any]:
        """The process is forked inside this."""
        return contextlib.nullcontext()

    def state(self) -> Mapping[str, Any]:
        """As much of the compiled model's state as can be found, by its names."""
        return {}

    def disturb(self, nudge: Nudge) -> None:
        """Nudges the weights, and settles what the framework leaves unspecified.

        A nudge of 0 settles it in one way, and any other in another.
        """

    def observe(self, arrays: Sequence[Array]) -> dict[str, Array]:
        """Makes a call, and gives all that it leaves behind: results, arguments and state."""
        call, _, (args, kwargs) = self.bind(arrays)
        with self.running():
            seen = calls.results(self.model, call())
        names = (parameter.name for parameter in calls.parameters_of(self.model))
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            for path, leaf in calls.leaves(value):
                seen.append((f"{ARGUMENT}'{calls.label(name, path)}'", leaf))
        seen += [(f"{STATE}'{name}'", value) for name, value in self.state().items()]
        return calls.by_name(seen)


class Compiled(Engine):
    name = "rnnexport"

    def bind(self, arrays: Sequence[Array]) -> Bound:
        copies = [array.copy() for array in arrays]
        args, kwargs = given = calls.arguments(self.model, copies, self.like)
        return Bound(functools.partial(self.model, *args, **kwargs), copies, given)

    def state(self) -> Mapping[str, Any]:
        state = self.model.state_dict() if self.model.signature.state else {}
        return {name: x for name, x in state.items() if state.get(f"{name}.is_set", True)}


class OnnxRuntime(Engine):
    name = "ONNX Runtime"
    # On empty inputs it departs from the specification, where it does not abort.
    smallest_size = 1

    def __init__(self, model: CompiledModel, path: Path, threads: int | None) -> None:
        super().__init__(model)
        self._path, self._threads = path, threads

    def prepare(self, *, is_forked: bool) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise Error("comparing with an ONNX model needs the package onnxruntime") from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = self._threads or int(is_forked)
        providers = ["CPUExecutionProvider"]
        try:
            self._session = onnxruntime.InferenceSession(self._path, options, providers)
        except Exception as error:
            raise LoadError(f"{self.name} cannot load {self._path}: {error}") from error

    def bind(self, arrays: Sequence[Array]) -> Bound:
        args, kwargs = given = calls.arguments(self.model, arrays)
        names = (parameter.name for parameter in calls.parameters_of(self.model))
        feed = {**dict(zip(names, args, strict=False)), **kwargs}
        for declared in self._session.get_inputs():
            if declared.name in feed and not isinstance(feed[declared.name], np.ndarray):
                element = declared.type.removeprefix("tensor(").removesuffix(")")
                dtype = "float32" if element == "float" else element
                feed[declared.name] = np.full([1] * len(declared.shape), feed[declared.name], dtype)
        return Bound(functools.partial(self._session.run, None, feed), arrays, given)


def make_calls(
    engine: Engine, stream: Stream, nudge: Nudge | None = None
) -> tuple[list[Seen], str | None]:
    """What each call leaves, up to one that fails, and why that one does."""
    is_ours = isinstance(engine, Compiled)
    if is_ours:
        engine.model.reset()
    if nudge is not None:
        engine.disturb(nudge)
    seen: list[Seen] = []
    for arrays in stream:
        try:
            seen.append(engine.observe([nudge(x) for x in arrays] if nudge else arrays))
        except Exception as error:
            if is_ours and not isinstance(error, InputError | MemoryError):
                raise
            return seen, error.message if isinstance(error, Error) else gist(error)
    return seen, None


def gist(error: Exception) -> str:
    """A framework's complaint, without the frames or nodes that led to it."""
    last = (str(error).strip() or type(error).__name__).splitlines()[-1]
    return last.rpartition("Status Message: ")[2][:200]
