"""Hooks into PyTorch while a model runs or is traced."""

from __future__ import annotations

import contextlib
import inspect
import io
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import Any

import torch
import torch.fx.experimental._config as shape_config
from torch._higher_order_ops import utils as hop_utils
from torch._higher_order_ops.associative_scan import associative_scan, generic_associative_scan
from torch._ops import HigherOrderOperator
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils import _pytree

LOCK = threading.RLock()
"""PyTorch's tracing state is process-wide, so one thread traces at a time."""

_NOISY_LOGGERS = (
    "torch.export",
    "torch.fx.experimental.recording",
    "torch.fx.experimental.symbolic_shapes",
    "torch._subclasses.fake_tensor",
)

flatten: Callable[[Any], tuple[list[Any], Any]] = _pytree.tree_flatten
ASSOCIATIVE_SCAN = associative_scan


def exact_sizes() -> contextlib.AbstractContextManager[None]:
    """Trace without assuming that sizes exceed 1."""
    return shape_config.patch(backed_size_oblivious=True)  # type: ignore[attr-defined, no-any-return]


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """PyTorch logs tracebacks and prints half-built graphs for failures that we go on to handle."""
    with (
        LOCK,
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.ExitStack() as stack,
    ):
        for logger in map(logging.getLogger, _NOISY_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextlib.contextmanager
def plain_control_flow() -> Iterator[None]:
    """On this thread, `cond` and its kin reach a function mode without passing through Dynamo."""

    def call(function: Callable[..., Any], args: Any, kwargs: Any = None) -> Any:
        return function(*args, **(kwargs or {}))

    with (
        LOCK,
        replaced(hop_utils, "_hop_compile_and_call", call),
        replaced(hop_utils, "setup_compilation_env", contextlib.nullcontext),
    ):
        yield


@contextlib.contextmanager
def replaced(holder: object, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replace a function, for this thread only."""
    original, owner = getattr(holder, name), threading.get_ident()

    def choose(*args: Any, **kwargs: Any) -> Any:
        # A module that is first imported meanwhile may keep this function for ever.
        return (replacement if threading.get_ident() == owner else original)(*args, **kwargs)

    setattr(holder, name, choose)
    try:
        yield
    finally:
        owner = -1
        setattr(holder, name, original)


def higher_order_name(function: object) -> str | None:
    return function.name() if isinstance(function, HigherOrderOperator) else None


def is_device_test_of_scan(function: object, caller: FrameType) -> bool:
    """A pointwise `associative_scan` insists on a GPU, which a plain loop does not need."""
    return (
        caller.f_globals is associative_scan.__globals__
        and "_validate_input" in caller.f_code.co_qualname
        and getattr(function, "__self__", None) is torch.Tensor.device
    )


def scan_by_halves(combine: Any, xs: Any, additional_inputs: Any = ()) -> Any:
    """The operator `associative_scan`, with its results nested as Dynamo would nest them."""

    def join(*steps: torch.Tensor) -> Any:
        return flatten(combine(*steps, *additional_inputs))[0]

    leaves = list(generic_associative_scan(torch.vmap(join), xs))
    nesting = getattr(combine, "keywords", {}).get("spec")
    return leaves if nesting is None else nesting.unflatten(leaves)


def higher_order_keywords(keywords: Mapping[str, Any] | None) -> dict[str, Any]:
    """Without PyTorch's note of which operands are written, which we work out ourselves."""
    return {key: value for key, value in (keywords or {}).items() if key != "mutated_arg_indices"}


def call_without_data(body: Callable[..., Any], index: torch.Tensor, operands: Any) -> Any:
    """Call a loop body for the shapes of its results, without side effects if it allows that."""
    fake = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv())
    with contextlib.suppress(Exception), fake:
        return body(torch.empty_like(index), *operands)
    return body(index, *operands)


def forget_items(tensor: torch.Tensor) -> None:
    """Make the next `item()` of every traced tensor a new read, as a loop may have changed it."""
    if isinstance(tensor, FakeTensor):
        tensor.fake_mode.epoch += 1


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """Operators on real tensors just run, even in the middle of a trace."""
    with torch._C.DisableTorchFunction():
        yield


def uncompiled(model: torch.nn.Module) -> torch.nn.Module:
    """The module that `torch.compile` wrapped, if it did."""
    return getattr(model, "_orig_mod", model)


def unwrap_guards(module: torch.nn.Module) -> None:
    """An exported program's `module()` checks its inputs under a switch that only Dynamo reads."""
    is_guards = (type(module).__module__, type(module).__name__) == (
        "torch.export._unlift",
        "GuardsFn",
    )
    if is_guards and "forward" in vars(module):
        vars(module)["forward"] = inspect.getclosurevars(module.forward).nonlocals.get(
            "func", module.forward
        )


def attribute_tables(module: torch.nn.Module) -> tuple[dict[str, Any], dict[str, Any]]:
    """A module's own buffers, and its plain attributes without PyTorch's bookkeeping."""
    plain = {name: value for name, value in vars(module).items() if name not in BOOKKEEPING}
    return dict(module._buffers), plain


def registries(module: torch.nn.Module) -> list[dict[Any, Any]]:
    """The tables of its parameters, buffers, submodules and hooks."""
    names = ("_parameters", "_buffers", "_modules", "_forward_hooks", "_forward_pre_hooks")
    return [table for name in names if isinstance(table := vars(module).get(name), dict)]


BOOKKEEPING = {*vars(torch.nn.Module()), "_flat_weights", "_flat_weight_refs"}
