"""Runs a model in eager PyTorch, for inference and without Dynamo."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from rnnexport._importers.torch.loop_for import loop_for
from rnnexport._importers.torch.private import tracing


@contextlib.contextmanager
def running() -> Iterator[None]:
    # Only a model that has imported Dynamo can use it, and the import takes seconds.
    has_dynamo = "torch._dynamo" in sys.modules
    with (
        tracing.plain_control_flow(),
        torch.compiler.set_stance("force_eager") if has_dynamo else contextlib.nullcontext(),
        torch.no_grad(),
        warnings.catch_warnings(action="ignore"),
        _PythonControlFlow(),
    ):
        yield


class _PythonControlFlow(TorchFunctionMode):
    """Runs higher-order operators as plain Python, which spares a trial run from Dynamo."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if tracing.is_device_test_of_scan(func, sys._getframe(1)):
            return torch.device("cuda")
        construct = CONSTRUCTS.get(tracing.higher_order_name(func) or "")
        if construct is None:
            return func(*args, **(kwargs or {}))
        with self:
            return construct(*args, **tracing.higher_order_keywords(kwargs))


def _while_loop(test: Any, body: Any, carried: Any, extra: Any = ()) -> Any:
    carried = tuple(carried)
    while test(*carried, *extra):
        carried = tuple(tracing.flatten(body(*carried, *extra))[0])
    return carried


def _scan(step: Any, carried: Any, xs: Any, additional_inputs: Any = ()) -> Any:
    trips, count, carried = [], len(carried), tuple(carried)
    for rows in zip(*xs, strict=True):
        leaves, nesting = tracing.flatten(step(*carried, *rows, *additional_inputs))
        carried = tuple(leaves[:count])
        trips.append((None, *leaves[count:]))
    _, *columns = zip(*trips, strict=True)
    stacks = [None if each[0] is None else torch.stack(each) for each in columns]
    return nesting.unflatten([*carried, *stacks])


def _simple_loop_for(*args: Any) -> Any:
    results = loop_for(*args)
    return results if isinstance(results, tuple) else (results,)


CONSTRUCTS: dict[str, Callable[..., Any]] = {
    "cond": lambda test, then, other, operands: then(*operands) if test else other(*operands),
    "while_loop": _while_loop,
    "scan": _scan,
    "associative_scan": tracing.scan_by_halves,
    "map_impl": lambda function, xs, extra: _scan(function, [], xs, extra),
    "simple_loop_for": _simple_loop_for,
}
