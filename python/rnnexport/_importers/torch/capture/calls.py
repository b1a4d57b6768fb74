"""Calls a function: by interpreting its source where there is one, and else as it is."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from rnnexport._builder import checks, context
from rnnexport._builder.symbolic import Size
from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.capture import (
    advice,
    attributes,
    builtins,
    draws,
    flow,
    iteration,
    mirrors,
    places,
    prelude,
    run,
    sequences,
    source,
    statements,
    text,
    torch_calls,
)
from rnnexport._importers.torch.capture.definition import Definition
from rnnexport._importers.torch.capture.frames import Frame
from rnnexport._importers.torch.capture.proxies import (
    Draw,
    Either,
    Forgotten,
    Message,
    OpenTuple,
    Range,
    Stretch,
)
from rnnexport._importers.torch.capture.surroundings import profiled
from rnnexport._importers.torch.private import modules

_RUN_AS_THEY_ARE = frozenset({"numpy", "scipy", "sympy", "rnnexport", "typing_extensions"})
_OUR_OWN = tuple(
    f".capture.{name}" for name in ("arrays", "prelude", "eager", "functions", "scans")
)
_DICTS = (dict, collections.OrderedDict, collections.defaultdict)
_DEEPEST_RECURSION = 8
_DEEPEST_ARGUMENT = 8
_INERT = (ModuleType, int, float, str)
_is_outside: ContextVar[bool] = ContextVar("is_outside", default=False)

Args = Sequence[Any]
Kwargs = Mapping[str, Any]


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return apply(function, args, kwargs)


def apply(function: Any, args: Args, kwargs: Kwargs) -> Any:
    return flow.deciding(lambda: _apply(flow.definite(function), args, kwargs))


def _apply(function: Any, args: Args, kwargs: Kwargs) -> Any:
    kind = type(function)
    if function is attributes.call or function is Draw.item:
        return function(*args, **kwargs)
    if found := draws.find(function) or torch_calls.find(function):
        return found(*args, **kwargs)
    if kind is MethodType and not isinstance(function.__self__, mirrors.OUTPUTS):
        return _apply(function.__func__, (function.__self__, *args), kwargs)
    if kind is functools.partial:
        return _apply(function.func, (*function.args, *args), function.keywords | kwargs)
    if found := builtins.find(function, args):
        return found(*args, **kwargs)
    if kind is FunctionType:
        return interpret(function, args, kwargs)
    if kind is places.CACHE and text.is_unknown([args, dict(kwargs)]):
        return _apply(function.__wrapped__, args, kwargs)
    if method := attributes.special(function, "__call__"):
        return _apply(method, (function, *args), kwargs)
    if issubclass(kind, type):
        return instantiate(function, *args, **kwargs)
    return natively(function, args, kwargs)


def instantiate(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    make, initialise = kind.__new__, kind.__init__
    if FunctionType not in (type(make), type(initialise)) or issubclass(kind, BaseException):
        is_blind = issubclass(kind, BaseException) or kind in (slice, super, functools.partial)
        return outside(kind, *args, **kwargs) if is_blind else natively(kind, args, kwargs)
    made = object.__new__(kind) if make is object.__new__ else call(make, kind, *args, **kwargs)
    if issubclass(type(made), kind) and initialise is not object.__init__:
        call(initialise, made, *args, **kwargs)
    return made


def _definition(function: FunctionType) -> Definition | None:
    module = str(function.__globals__.get("__name__"))
    package, code = module.partition(".")[0], function.__code__
    is_plumbing = module == "functools" or (module, code.co_name) == ("contextlib", "inner")
    is_library = package in _RUN_AS_THEY_ARE or package in sys.stdlib_module_names
    is_written_for_us = module.endswith(_OUR_OWN) and code.co_name != "_rebound"
    if is_library and not (is_plumbing or is_written_for_us):
        return None
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return None
    return source.definition_of(function)


def interpret(function: Any, args: Args, kwargs: Kwargs) -> Any:
    definition = _definition(function)
    if definition is None:
        if _only_stores(function, args):
            return outside(function, *args, **kwargs)
        return natively(function, args, kwargs)
    active = run.current()
    if _only_computes_constants(function, [*args, *kwargs.values()]):
        return outside(function, *args, **kwargs)
    if not definition.is_generator:
        return _run(_bind(function, definition, args, kwargs))
    is_ours = function.__globals__ is vars(prelude)
    if not (
        definition.can_push and (is_ours or locations.is_user_file(definition.code.co_filename))
    ):
        active.world.note_made(generator := natively(function, args, kwargs))
        return generator
    frame = _bind(function, definition, args, kwargs)

    def push(consume: Callable[[Any], Size]) -> None:
        frame.consume = consume
        _run(frame)

    return iteration.Lazy(lambda: natively(function, args, kwargs), push, is_native=True)


def _only_computes_constants(function: FunctionType, arguments: Args) -> bool:
    """Python itself is much quicker at, say, filling a table from a few numbers."""
    is_plain = bool(arguments) and all(type(each) in (int, float, bool, str) for each in arguments)
    is_bare = not function.__closure__ and not function.__code__.co_flags & inspect.CO_GENERATOR
    names = function.__code__.co_names if is_plain and is_bare else ()
    used = (function.__globals__.get(name) for name in names)
    is_the_users = locations.is_user_file(function.__code__.co_filename)
    return (
        is_plain
        and is_bare
        and is_the_users
        and all(x is None or isinstance(x, _INERT) for x in used)
    )


def _only_stores(function: FunctionType, args: Args) -> bool:
    """Whether it is code that Python wrote for a named tuple or a dataclass."""
    name, owner = function.__name__, args[0] if args else None
    if name == "__init__":
        is_generated = function.__code__.co_filename == "<string>" and dataclasses.is_dataclass(
            owner
        )
        return is_generated and not hasattr(owner, "__post_init__")
    return name in ("__new__", "_replace") and hasattr(owner, "_fields")


def _bind(function: FunctionType, definition: Definition, args: Args, kwargs: Kwargs) -> Frame:
    binder = FunctionType(definition.binder, {}, None, function.__defaults__)
    binder.__kwdefaults__ = function.__kwdefaults__
    frame = Frame(function, definition, run.current().node)
    for name, value in binder(*args, **kwargs).items():
        frame.store(name, value)
    return frame


def _run(frame: Frame) -> Any:
    active, location = run.current(), context.builder().location
    node = active.node
    if active.depth > _DEEPEST_RECURSION or active.lessons.recursive:
        _check_recursion(frame)
    if frame.is_the_users:
        active.surroundings.enter(frame.function.__code__, frame.function.__globals__)
    active.frames.append(frame)
    try:
        statements.run_block(frame, frame.definition.body)
    except UnsupportedError as error:
        error.location = error.location or context.builder().location
        raise
    finally:
        active.frames.pop()
        active.node, context.builder().location = node, location
    return frame.result.cell_contents


def _check_recursion(frame: Frame) -> None:
    """Under a run-time condition, the calls would never end. Sizes can be fixed instead."""
    active, code = run.current(), frame.definition.code
    depths = {each.depth for each in active.frames if each.definition.code is code}
    is_known = code in active.lessons.recursive
    if len(depths - {active.depth}) > (0 if is_known and active.obstacles else _DEEPEST_RECURSION):
        if is_known:
            raise run.Definitive(advice.RECURSION.format(name=code.co_qualname))
        active.lessons.recursive.add(code)
        raise Restart


def natively(function: Any, args: Args, kwargs: Kwargs) -> Any:
    """Calls code that is not interpreted, on arguments that it can be trusted with."""
    world = run.current().world
    owner: Any = getattr(function, "__self__", None)
    for value in (owner, *args, *kwargs.values()):
        if hasattr(type(value), "__next__"):
            world.require_new(value)
    if sequences.is_open(owner):
        mirrors.ITEMS.write(owner, (), sequences.spelled_out(owner))
    args, kwargs = [settled(x) for x in args], {k: settled(x) for k, x in kwargs.items()}
    may_run_the_users = type(function) is FunctionType or any(map(callable, args))
    with (
        flow.undone_by(heap.Undecided)
        if world.has_markers and may_run_the_users
        else contextlib.nullcontext()
    ):
        result = outside(function, *args, **kwargs)
    if hasattr(type(result), "__next__") and all(result is not each for each in args):
        world.note_made(result)
    return result


def settled(value: Any, depth: int = 0) -> Any:
    """The value without our stand-ins. A container stays itself, since the callee may change it."""
    value = flow.definite(value)
    if type(value) in (Message, Range):
        return str(value) if type(value) is Message else value.fixed()
    is_dict, is_tuple = type(value) in _DICTS, type(value) in (tuple, OpenTuple)
    is_container = is_dict or is_tuple or sequences.is_builtin(value)
    if not (is_container and run.current().world.has_markers and depth <= _DEEPEST_ARGUMENT):
        return value
    old = list(value.values() if is_dict else value)
    new = [settled(each, depth + 1) for each in sequences.spelled_out(old)]
    if len(old) == len(new) and all(map(operator.is_, old, new)):
        return value
    if is_tuple:
        return tuple(new)
    (mirrors.ENTRIES if is_dict else mirrors.ITEMS).write(value, list(value), new)
    return value


def _handed_back(value: Any) -> Any:
    """A result for code that runs as it is, which cannot go on once for each option."""
    while True:
        try:
            return settled(value) if run.current().world.has_markers else value
        except heap.Undecided as undecided:
            what = "the kind of a result that code without source takes"
            any(checks.decide(condition, what) for condition, _ in undecided.choice.options)
            run.current().world.sync()
            run.current().world.refresh()


def outside(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs code that is not ours. Its calls of PyTorch, and of modules, come back to us."""
    if _is_outside.get():
        return function(*args, **kwargs)
    active, token = run.current(), _is_outside.set(True)
    try:
        with _Mode(), active.surroundings.watching(_check_entry):
            return function(*args, **kwargs)
    finally:
        _is_outside.reset(token)
        if (error := active.swallowed) is not None:
            active.swallowed = None
            raise error


def inside(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs our own code, on behalf of code that may not be ours."""
    if not _is_outside.get():
        return function(*args, **kwargs)
    token = _is_outside.set(False)
    try:
        with profiled(None), modules.without_mode(_Mode), _noting(), context.at(_native_line()):
            return function(*args, **kwargs)
    finally:
        _is_outside.reset(token)


def _native_line() -> SourceLocation | None:
    return locations.within(outside)


@contextlib.contextmanager
def _noting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if run.is_ours(error):
            run.current().swallowed = error
        raise


def _check_entry(frame: FrameType) -> None:
    """A function that runs as it is must not come across a stand-in that only we understand."""
    world, code = run.current().world, frame.f_code
    words = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    if not world.has_markers and not world.has_forgotten:
        return
    waiting = [*world.attributes_named(words), *frame.f_locals.values()]
    seen = set()
    with _noting():
        while waiting:
            if id(value := waiting.pop()) in seen:
                continue
            seen.add(id(value))
            if type(value) is Stretch:
                what = "a list whose length is known only at run time"
                raise context.unsupported(advice.NO_SOURCE.format(name=code.co_qualname, what=what))
            if type(value) in (Either, Forgotten):
                value.complain()
            flow.definite(value)
            if issubclass(type(value), list | tuple | dict):
                waiting += value.values() if isinstance(value, dict) else value


class _Mode(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return inside(lambda: _handed_back(torch_calls.from_mode(func, args, kwargs or {})))


@contextlib.contextmanager
def regaining_control() -> Iterator[None]:
    """A module is interpreted even where code that runs as it is has called it."""

    def call_module(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        return inside(lambda: _handed_back(torch_calls.call_module(module, *args, **kwargs)))

    with modules.intercepting_calls(call_module):
        yield
