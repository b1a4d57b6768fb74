"""Runs a compiled model and its source behind one interface."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rnnexport._errors import Error, InputError, LoadError
from rnnexport._runtime import CompiledModel
from rnnexport._runtime.entries import Entry
from rnnexport._verify import calls, chunks
from rnnexport._verify.calls import Array, Given
from rnnexport._verify.chunks import Cut
from rnnexport._verify.measure import Nudge

Seen = Mapping[str, Array]


class Call(NamedTuple):
    method: str
    arrays: Sequence[Array]
    """In the order of the compiled method's inputs."""
    cut: Cut = Cut()
    """A streamed method takes them as a whole recording, which is cut so, and then flushed."""


Stream = Sequence[Call]
"""Calls in a row."""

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
    can_stir = False
    """Whether some seeds change even the numbers of a model that seeds itself."""

    def __init__(
        self, entries: Mapping[str, Entry], likes: Mapping[str, Given] | None = None
    ) -> None:
        self.entries = entries
        self.likes = dict(likes or {})
        """By method, arguments of the classes that the source expects, where any are known."""

    def bind(self, call: Call) -> Bound:
        """A call on copies of the arrays."""
        raise NotImplementedError

    def to_time(self, call: Call) -> Callable[[], Any]:
        """As `bind`, with none of the work that only a comparison needs."""
        return self.bind(call).call

    def example_of(self, method: str) -> list[Array] | None:
        """The source's own, if it has one that fits."""
        with contextlib.suppress(InputError, KeyError):
            return calls.flatten(self.entries[method], self.likes[method])
        return None

    def restart(self, seed: int | None) -> None:
        """Comes before each stream. A framework's own state restarts only with its process."""

    def prepare(self, *, is_forked: bool) -> None:
        """Loads what calls need, in the process that will make them."""

    def running(self) -> contextlib.AbstractContextManager[Any]:
        """Calls are made inside this."""
        return contextlib.nullcontext()

    def comparing(self) -> contextlib.AbstractContextManager[Any]:
        """Calls whose results are compared, and not timed, are made inside this too."""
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

    def observe(self, call: Call) -> dict[str, Array]:
        """Makes a call, and gives all that it leaves behind: results, arguments and state."""
        function, _, (args, kwargs) = self.bind(call)
        entry = self.entries[call.method]
        with self.comparing(), self.running():
            seen = calls.results(entry, function())
        names = (parameter.name for parameter in entry.structure.parameters)
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            for path, leaf in calls.leaves(value):
                seen.append((f"{ARGUMENT}'{calls.label(name, path)}'", leaf))
        seen += [(f"{STATE}'{name}'", value) for name, value in self.state().items()]
        return calls.by_name(seen)


class Compiled(Engine):
    name = "rnnexport"

    def __init__(self, model: CompiledModel, likes: Mapping[str, Given] | None = None) -> None:
        super().__init__(model._library.entries, likes)
        self.model = model

    def bind(self, call: Call) -> Bound:
        bound, entry = self._bind_once(call), self.entries[call.method]
        if entry.flush is None:
            return bound
        whole = functools.partial(chunks.run, self.model, entry, bound.given, call.cut)
        return bound._replace(call=whole)

    def to_time(self, call: Call) -> Callable[[], Any]:
        """For a stream it is one more chunk, and the recording has got under way."""
        once, entry = self._bind_once(call).call, self.entries[call.method]
        if stream := entry.signature.stream:
            for _ in range(-(-stream.settled // max(chunks.length_of(entry, call.arrays), 1))):
                once()
        return once

    def _bind_once(self, call: Call) -> Bound:
        copies, entry = [array.copy() for array in call.arrays], self.entries[call.method]
        args, kwargs = given = calls.arguments(entry, copies, self.likes.get(call.method))
        return Bound(
            functools.partial(self.model._bind(entry.position), *args, **kwargs), copies, given
        )

    def restart(self, seed: int | None) -> None:
        self.model.reset()
        if seed is not None:
            self.model.seed(seed)

    def state(self) -> Mapping[str, Any]:
        state = self.model.state_dict() if self.model.signature.state else {}
        return {name: x for name, x in state.items() if state.get(f"{name}.is_set", True)}


class OnnxRuntime(Engine):
    name = "ONNX Runtime"
    # On empty inputs it departs from the specification, where it does not abort.
    smallest_size = 1

    def __init__(self, entries: Mapping[str, Entry], path: Path, threads: int | None) -> None:
        super().__init__(entries)
        self._path, self._threads = path, threads

    def prepare(self, *, is_forked: bool) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise Error("comparing with an ONNX model needs the package onnxruntime") from error
        self._is_forked = is_forked
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = self._threads or int(is_forked)
        providers = ["CPUExecutionProvider"]
        try:
            self._session = onnxruntime.InferenceSession(self._path, options, providers)
        except Exception as error:
            raise LoadError(f"{self.name} cannot load {self._path}: {error}") from error

    def restart(self, seed: int | None) -> None:
        if seed is not None:
            # A session takes the seed when it is made.
            sys.modules["onnxruntime"].set_seed(seed)
            self.prepare(is_forked=self._is_forked)

    def bind(self, call: Call) -> Bound:
        entry, arrays = self.entries[call.method], call.arrays
        args, kwargs = given = calls.arguments(entry, arrays)
        names = (parameter.name for parameter in entry.structure.parameters)
        feed = {**dict(zip(names, args, strict=False)), **kwargs}
        for declared in self._session.get_inputs():
            if isinstance(feed.get(declared.name), int | float):
                element = declared.type.rpartition("(")[2].rstrip(")")
                dtype = "float32" if element == "float" else element
                feed[declared.name] = np.full([1] * len(declared.shape), feed[declared.name], dtype)
        feed = {name: value for name, value in feed.items() if value is not None}
        return Bound(functools.partial(self._session.run, None, feed), arrays, given)


def make_calls(
    engine: Engine, stream: Stream, seed: int | None = None, nudge: Nudge | None = None
) -> tuple[list[Seen], str | None]:
    """What each call leaves, up to one that fails, and why that one does."""
    is_ours = isinstance(engine, Compiled)
    engine.restart(seed)
    if nudge is not None:
        engine.disturb(nudge)
    seen: list[Seen] = []
    for call in stream:
        try:
            arrays = [nudge(x) for x in call.arrays] if nudge else call.arrays
            seen.append(engine.observe(call._replace(arrays=arrays)))
        except Exception as error:
            if is_ours and not isinstance(error, InputError | MemoryError):
                raise
            return seen, error.message if isinstance(error, Error) else gist(error)
    return seen, None


def gist(error: Exception) -> str:
    """A framework's complaint, without the frames or nodes that led to it."""
    last = (str(error).strip() or type(error).__name__).splitlines()[-1]
    return last.rpartition("Status Message: ")[2][:200]
