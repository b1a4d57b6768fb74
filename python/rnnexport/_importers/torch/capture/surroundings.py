"""Guards what a model's code reaches outside its own copy: globals, closures, classes."""

from __future__ import annotations

import builtins
import contextlib
import cProfile
import dis
import functools
import os
import random
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.capture import advice
from rnnexport._importers.torch.capture.snapshot import Change, Name, Snapshot, is_library

_GENERATORS = {"random": random.random, "numpy.random": np.random.rand}
_DRAWS = frozenset({"next", "__next__", "send", "FOR_ITER"})
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_OUTER_WORLD = frozenset(
    map(id, (os.urandom, *(getattr(time, name + unit) for name in _CLOCKS for unit in ("", "_ns"))))
)


class Unfollowed(BaseException):
    """Stops a call before it does what cannot be undone. Models cannot catch it."""

    def __init__(self, error: UnsupportedError) -> None:
        self.error = error


class _Uses(NamedTuple):
    """The names in a function's code."""

    globals: frozenset[str]
    words: frozenset[str]
    """Its attributes and closure variables, and the strings that may name one."""
    lines: dict[str, int]
    may_draw: bool


class Surroundings:
    """Each run of a model under `watching` leaves all of this as it found it.

    Python says which function starts before it has done anything, and its code lists every name
    that it may use. What those lead to is remembered then.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        self._model = model
        self._functions: dict[CodeType, dict[str, Any]] = {}
        self._lines: dict[str, SourceLocation] = {}
        self._snapshots: list[Snapshot] = []
        self.source: SourceLocation | None = None
        """Where the model reads the clock or entropy, if it does."""

    def __enter__(self) -> Self:
        self.keep()
        return self

    def __exit__(self, *_: object) -> None:
        while self._snapshots:
            self.forget()

    def keep(self) -> None:
        """From now on, `changes` and `restore` go by the present moment."""
        self._snapshots.append(snapshot := Snapshot())
        snapshot.add(self._model, Name("self", "self"))
        for code, namespace in self._functions.items():
            _extend(snapshot, code, namespace)

    def forget(self) -> None:
        """Goes back to the moment before the last `keep`, or to the first."""
        self._snapshots.pop().restore()
        if self._snapshots:
            self.restore()

    def changes(self) -> list[Change]:
        return self._snapshots[-1].changes()

    def restore(self) -> None:
        self._snapshots[-1].restore()

    @contextlib.contextmanager
    def unchanged(self) -> Iterator[None]:
        """For a capture, which also takes the branches that the example does not."""
        caches = {id(change.holder) for change in self._snapshots[0].changes()}
        try:
            yield
            for change in self.changes():
                if id(change.holder) not in caches and not change.has_only_filled():
                    raise self.refusal(change)
        except Unfollowed as stop:
            raise stop.error from None
        finally:
            self.restore()

    def refusal(self, change: Change) -> UnsupportedError:
        name = change.name
        reason = advice.DRAWN if change.is_draw else advice.OUTSIDE
        location = self._lines.get(name.word) or self._lines.get(name.text.partition(".")[0])
        return UnsupportedError(reason.format(name=name.text), location)

    @contextlib.contextmanager
    def watching(self, on_entry: Callable[[FrameType], None] | None = None) -> Iterator[None]:
        """`on_entry` sees the first call of each of the user's functions."""
        entered: dict[int, CodeType] = {}

        def observe(frame: FrameType, event: str, callee: Any) -> None:
            if event == "call":
                if id(frame.f_code) not in entered:
                    entered[id(frame.f_code)] = frame.f_code
                    if _is_the_users(frame):
                        if not _is_importing(frame):
                            self.enter(frame.f_code, frame.f_globals)
                        if on_entry:
                            on_entry(frame)
            elif event == "c_call" and id(callee) in _OUTER_WORLD:
                self._note_draw(frame, callee)

        try:
            with profiled(observe):
                yield
        except Unfollowed as stop:
            raise stop.error from None

    def enter(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """One of the user's functions starts."""
        if self._functions.get(code) is namespace:
            return
        uses = _uses(code)
        self._functions[code] = namespace
        for word, line in {code.co_name: code.co_firstlineno, **uses.lines}.items():
            self._lines.setdefault(word, SourceLocation(code.co_filename, line))
        for snapshot in self._snapshots:
            _extend(snapshot, code, namespace)
        for name in self._snapshots[0].iterators if uses.may_draw else ():
            if name.word in uses.lines:
                location = SourceLocation(code.co_filename, uses.lines[name.word])
                raise Unfollowed(UnsupportedError(advice.ITERATOR.format(name=name.text), location))

    def _note_draw(self, frame: FrameType, callee: Any) -> None:
        """PyTorch's own use of the clock or of entropy does not count."""
        callers = (each for each, _ in traceback.walk_stack(frame))
        caller = next(
            f for f in callers if _is_the_users(f) or _package(f) in ("torch", "rnnexport")
        )
        if caller.f_code not in self._functions or _is_importing(frame):
            return
        location = SourceLocation(caller.f_code.co_filename, caller.f_lineno)
        # A RandomState asks for entropy even if it is given a seed.
        if callee is os.urandom and "RandomState" not in _uses(caller.f_code).lines:
            raise Unfollowed(UnsupportedError(advice.DRAWN.format(name="os.urandom"), location))
        self.source = self.source or location


@contextlib.contextmanager
def profiled(observe: Callable[[FrameType, str, Any], None] | None) -> Iterator[None]:
    previous = sys.getprofile()
    sys.setprofile(observe)
    try:
        yield
    finally:
        # A profiler written in C is given back as an object that cannot be installed.
        sys.setprofile(previous if callable(previous) else None)
        if isinstance(previous, cProfile.Profile):
            previous.enable()


def _extend(snapshot: Snapshot, code: CodeType, namespace: dict[str, Any]) -> None:
    uses = _uses(code)
    snapshot.mention(uses.words)
    for word in uses.globals | (uses.words if "globals" in uses.globals else frozenset()):
        if word in namespace or not hasattr(builtins, word):
            snapshot.add_global(namespace, word)
    if "globals" in uses.globals:
        snapshot.add_bindings(namespace)
    # These are the modules that it imports as it runs.
    own = {str(namespace.get("__name__"))} if "modules" in uses.words else set()
    for word in (uses.words | own) & sys.modules.keys():
        snapshot.add(sys.modules[word], Name(word, word))
    if "environ" in uses.lines:
        snapshot.add(os.environ, Name("os.environ", "environ"))
    # Other threads may draw too, so a model that has no word of it is not held to account.
    packages = (getattr(namespace.get(word), "__module__", None) for word in uses.globals)
    if any("rand" in str(word) for word in (*uses.lines, *packages)):
        for name, function in _GENERATORS.items():
            snapshot.add(function, Name(name, "random"))


@functools.lru_cache(maxsize=4096)
def _uses(code: CodeType) -> _Uses:
    found, words, lines, may_draw = set(), set(code.co_freevars), {}, False
    for step in dis.get_instructions(code):
        word, line = step.argval, step.positions and step.positions.lineno
        may_draw |= step.opname in _DRAWS or (isinstance(word, str) and word in _DRAWS)
        if not isinstance(word, str) or not line:
            continue
        if step.opname.endswith("_GLOBAL") or step.opname == "LOAD_NAME":
            found.add(word)
            words |= {word} & {"getattr", "setattr", "delattr", "vars"}
        elif step.opcode in dis.hasname or (step.opcode in dis.hasconst and word.isidentifier()):
            words.add(word)
        elif word not in code.co_freevars:
            continue
        if word not in lines or step.opname.startswith("STORE"):
            lines[word] = line
    return _Uses(frozenset(found), frozenset(words), lines, may_draw)


def _is_the_users(frame: FrameType) -> bool:
    is_library_code = is_library(frame.f_globals.get("__name__"))
    return not is_library_code and locations.is_user_file(frame.f_code.co_filename)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_importing(frame: FrameType) -> bool:
    """Whether a module is loading, within the run. Undoing that would leave it half made."""
    for each, _ in traceback.walk_stack(frame):
        if _package(each) == "rnnexport":
            return False
        if each.f_code.co_filename.startswith("<frozen importlib"):
            return True
    return False
