"""Trial runs of a model in eager PyTorch, which show what a trace cannot."""

from __future__ import annotations

import itertools
import logging
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rnnexport._errors import CompileError, Error, SourceLocation
from rnnexport._importers.export import locations
from rnnexport._importers.export.inputs import AxisId, Call, resized
from rnnexport._importers.export.model_copy import copy_model
from rnnexport._importers.export.parameter_types import ParameterTypes
from rnnexport._importers.torch_private import tracing
from rnnexport._loop_for import loop_for

_DEEPEST_ATTRIBUTE = 4
_MOST_GROUPS = 7
_MODULE_MEMBERS = frozenset(dir(nn.Module()))
_OPAQUE = (Tensor, nn.Module, types.ModuleType, type, logging.Logger)


@dataclass(frozen=True)
class StateAttribute:
    """A buffer or plain attribute that a call reads before it writes it."""

    module: str
    attribute: str
    location: SourceLocation | None
    fixed_tensors: bool
    """Whether it holds only tensors, whose number and shapes the call keeps."""
    changed: bool
    """Whether the example leaves it changed. If not, other inputs still might."""

    @property
    def name(self) -> str:
        return f"{self.module}.{self.attribute}".lstrip(".")


class Probe:
    """Runs throwaway copies of a model on its example inputs, resized."""

    def __init__(self, model: nn.Module, method: str, call: Call) -> None:
        self._model, self._method, self._call = copy_model(model), method, call

    def state(self) -> list[StateAttribute]:
        """Run the example as it is, and report what the model might remember of it."""
        model = self._fresh_model()
        modules = dict(model.named_modules())
        before = {path: _snapshot(module) for path, module in modules.items()}
        uses = {path: _watch(module) for path, module in modules.items()}
        try:
            self._run(model, {})
        except Error:
            raise
        except Exception as error:
            message = f"the model fails on the example inputs: {type(error).__name__}: {error}"
            raise CompileError(message, locations.of_error(error)) from error
        found = []
        for path, module in modules.items():
            read_first, written = (dict(log) for log in uses[path])
            for name, after in _snapshot(module).items():
                earlier = before[path].get(name, [])
                if name in read_first:
                    location = written.get(name) or read_first[name]
                    fixed, changed = _alike(earlier, after), _differ(earlier, after)
                    found.append(StateAttribute(path, name, location, fixed, changed))
        return found

    def failure(self, sizes: Mapping[AxisId, int]) -> Exception | None:
        """What goes wrong when some axes of the example take other sizes."""
        try:
            self._run(self._fresh_model(), sizes)
        except Exception as error:
            return error
        return None

    def parameter_types(self) -> ParameterTypes:
        seen, model = ParameterTypes(), self._fresh_model()
        with seen.recording():
            self._run(model, {})
        return seen

    def after_a_call(self) -> nn.Module:
        model = self._fresh_model()
        self._run(model, {})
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

    def _run(self, model: nn.Module, sizes: Mapping[AxisId, int]) -> None:
        args, kwargs = self._call.with_tensors(resized(self._call.inputs, sizes))
        with (
            tracing.plain_control_flow(),
            torch.compiler.set_stance("force_eager"),
            torch.no_grad(),
            torch.random.fork_rng([]),
            warnings.catch_warnings(action="ignore"),
            _PythonControlFlow(),
        ):
            entry_point(model, self._method)(*args, **kwargs)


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


def entry_point(model: nn.Module, method: str) -> Callable[..., Any]:
    """`forward` is reached through the module itself, so that its hooks run."""
    return model if method == "forward" else getattr(model, method)


def _watch(module: nn.Module) -> tuple[dict[str, Any], dict[str, Any]]:
    """Log where each attribute is written, and where it is read before any write."""
    read_first: dict[str, SourceLocation | None] = {}
    written: dict[str, SourceLocation | None] = {}
    if isinstance(module, torch.jit.ScriptModule):
        return read_first, written
    base: Any = type(module)

    def get(self: nn.Module, name: str) -> Any:
        if name not in written and name not in read_first and name not in _MODULE_MEMBERS:
            read_first[name] = locations.current()
        return base.__getattribute__(self, name)

    def put(self: nn.Module, name: str, value: Any) -> None:
        written.setdefault(name, locations.current())
        base.__setattr__(self, name, value)

    members = {"__getattribute__": get, "__setattr__": put, "__module__": base.__module__}
    module.__class__ = type(base)(base.__name__, (base,), members)
    return read_first, written


def _snapshot(module: nn.Module) -> dict[str, list[Any]]:
    """What each attribute holds. Writes in place do not show, but tracing sees those."""
    buffers, plain = tracing.attribute_tables(module)
    return {name: list(_contents(value, 0)) for name, value in (buffers | plain).items()}


def _contents(value: Any, depth: int) -> Iterator[Any]:
    """Plain values as bytes, and other objects as themselves."""
    if isinstance(value, bool | int | float | str | None):
        yield repr(value).encode()
    elif depth == _DEEPEST_ATTRIBUTE or isinstance(value, _OPAQUE):
        yield value
    elif isinstance(value, Mapping) or _is_plain_collection(value):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _contents(item, depth + 1)
    elif hasattr(value, "tobytes"):
        yield value.tobytes()
    else:
        yield value
        yield from _contents(dict(getattr(value, "__dict__", {})), depth + 1)


def _is_plain_collection(value: Any) -> bool:
    return isinstance(value, Sequence | set) and not isinstance(value, bytes | range)


def _differ(before: list[Any], after: list[Any]) -> bool:
    def key(item: Any) -> Any:
        return item if isinstance(item, bytes) else id(item)

    return list(map(key, before)) != list(map(key, after))


def _alike(before: list[Any], after: list[Any]) -> bool:
    def kind(item: Any) -> Any:
        return (item.shape, item.dtype) if isinstance(item, Tensor) else None

    return all(map(kind, before)) and list(map(kind, before)) == list(map(kind, after))


class _PythonControlFlow(TorchFunctionMode):
    """Runs higher-order operators as plain loops, which spares a trial run from Dynamo."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        construct = _CONSTRUCTS.get(tracing.higher_order_name(func) or "")
        if construct is None:
            return func(*args, **(kwargs or {}))
        with self:
            return construct(*args, **tracing.higher_order_keywords(kwargs))


def _while_loop(test: Any, body: Any, carried: Any, extra: Any = ()) -> Any:
    while test(*carried, *extra):
        carried = tracing.flatten(body(*carried, *extra))[0]
    return tuple(carried)


def _scan(step: Any, carried: Any, xs: Any, additional_inputs: Any = ()) -> Any:
    trips, count = [], len(carried)
    for rows in zip(*xs, strict=True):
        leaves, nesting = tracing.flatten(step(*carried, *rows, *additional_inputs))
        carried = leaves[:count]
        trips.append(leaves[count:])
    stacks = [None if each[0] is None else torch.stack(each) for each in zip(*trips, strict=True)]
    return nesting.unflatten([*carried, *stacks])


def _simple_loop_for(*args: Any) -> Any:
    results = loop_for(*args)
    return results if isinstance(results, tuple) else (results,)


_CONSTRUCTS: dict[str, Callable[..., Any]] = {
    "cond": lambda test, if_true, if_false, operands: (if_true if test else if_false)(*operands),
    "while_loop": _while_loop,
    "scan": _scan,
    "map_impl": lambda function, xs, extra: _scan(function, [], xs, extra),
    "simple_loop_for": _simple_loop_for,
}
