"""The function mode that sees each PyTorch call of a model while it is traced."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.overrides import TorchFunctionMode

from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.export import locations, trace_control
from rnnexport._importers.export.inputs import AxisId
from rnnexport._importers.export.trace_recurrent import RecurrentTracer
from rnnexport._importers.torch_private import shapes, tracing

_LONG = 1 << 30
_WRITES = re.compile(r".*[a-z0-9]_|__setitem__|__i(?!n|ter)[a-z]+__")


@dataclass(frozen=True)
class Guard:
    """A condition on sizes that the traced graph relies on."""

    condition: sympy.Basic
    location: SourceLocation | None = None
    operator: str = ""
    """The PyTorch function that needs it, or empty if the model's own code does."""


class SizeDependence(BaseException):
    """Stops a trace that is about to depend on the example's sizes. Models cannot catch it."""

    def __init__(self, axes: list[AxisId], location: SourceLocation | None) -> None:
        self.axes, self.location = axes, location


class PythonDependence(SizeDependence):
    """Python code loops or branches on a dynamic size."""


class RankDependence(SizeDependence):
    """A rank depends on a dynamic size being 1, as it is for the user's example."""


class Session(TorchFunctionMode):
    """Redirects recurrent and higher-order functions, and notes where each guard arises."""

    def __init__(
        self,
        tensors: Sequence[torch.Tensor],
        example_sizes: Mapping[AxisId, int],
        tolerated: Collection[SourceLocation | None],
    ) -> None:
        super().__init__()
        self.recurrent = RecurrentTracer()
        self.guards: list[Guard] = []
        self.pins: dict[AxisId, Guard] = {}
        self._tolerated = tolerated
        self._depth = 0
        self._substitutes: dict[str, Any] = {
            **self.recurrent.functions,
            "max_pool1d": _max_pool1d,
            "contiguous": _contiguous,
        }
        self._graph = tracing.traced_graph()
        self._log = shapes.GuardLog(tensors)
        self._sizes = {axis: tensors[axis[0]].shape[axis[1]] for axis in example_sizes}
        self._symbols = {shapes.original_expression(n): axis for axis, n in self._sizes.items()}
        self._example = {symbol: example_sizes[axis] for symbol, axis in self._symbols.items()}

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        if name in ("__get__", "__set__"):
            return _access_property(func, *args)
        if name == "_set_grad_enabled":
            return None
        self.review_guards()
        result = self.recurrent.intercept(name, args, sys._getframe(1).f_code)
        if result is None:
            result = self._call(func, name.partition(".")[0], args, kwargs or {})
        self._locate_new_nodes()
        return result

    def _call(self, func: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if construct := trace_control.FUNCTIONS.get(tracing.higher_order_name(func) or ""):
            self._depth += 1
            with self:
                result = construct(*args, **tracing.higher_order_keywords(kwargs))
            self._depth -= 1
            return result
        if self._depth and args and _WRITES.fullmatch(name) and tracing.is_folded(args[0]):
            advice = "a branch or a loop cannot write a torch.tensor(number); use torch.full((), n)"
            raise UnsupportedError(advice, locations.current())
        if name in ("squeeze", "squeeze_") and args:
            self._check_squeeze(args[0], args[1:] or kwargs.get("dim"))
        self._log.operator = name
        try:
            result = self._substitutes.get(name, func)(*args, **kwargs)
            if name == "__getitem__":
                result = self._with_static_units(result)
        finally:
            self._log.operator = ""
        self.review_guards(name)
        return result

    def _with_static_units(self, tensor: torch.Tensor) -> torch.Tensor:
        """Let a slice such as `[:1]` of a dynamic axis broadcast, as a size of 1 does."""
        for dim, size in enumerate(tensor.shape):
            is_unit = isinstance(size, torch.SymInt) and shapes.example_value(size) == 1
            if is_unit and self._stays_one(shapes.expression(size)):
                tensor = tensor.select(dim, 0).unsqueeze(dim)
        return tensor

    def _check_squeeze(self, tensor: torch.Tensor, dims: Any) -> None:
        """Settle whether each dynamic axis to squeeze has size 1, as the user's example does."""
        chosen = range(tensor.dim()) if dims is None else tracing.flatten(dims)[0]
        for dim in chosen if tensor.dim() else ():
            size = shapes.expression(tensor.shape[dim])
            if size.free_symbols:
                is_unit = size.xreplace(self._example) == 1
                if is_unit and not self._stays_one(size):
                    raise RankDependence(self.axes_of(size), locations.current())
                tracing.check(tensor.shape[dim] == 1 if is_unit else tensor.shape[dim] != 1)
                self.review_guards()

    def axes_of(self, expression: sympy.Basic) -> list[AxisId]:
        """The input axes that an expression depends on, with those known to equal them."""
        return [
            axis
            for symbol, axis in self._symbols.items()
            if symbol in expression.free_symbols
            or shapes.expression(self._sizes[axis]).free_symbols & expression.free_symbols
        ]

    def holds_for_example(self, guard: Guard) -> bool:
        return bool(guard.condition.xreplace(self._example) != sympy.false)

    def coincidences(self) -> list[AxisId]:
        """The axes behind sizes that an operator took to be 1, as they are only in this trace."""
        traced = {
            symbol: shapes.example_value(self._sizes[axis])
            for symbol, axis in self._symbols.items()
        }
        return [
            axis
            for guard in self.guards
            if guard.operator and isinstance(guard.condition, sympy.Eq)
            for side in guard.condition.args
            if side.xreplace(traced) == 1 and not self._stays_one(side)
            for axis in self.axes_of(side)
        ]

    def _stays_one(self, size: sympy.Basic) -> bool:
        """A slice such as `[-1:]` has size 1 however long the axis is."""
        return bool(size.xreplace(dict.fromkeys(self._symbols, _LONG)) == 1)

    def add_guard(self, condition: sympy.Basic, file: str, line: int) -> None:
        if (guard := Guard(condition, SourceLocation(file, line))) not in self.guards:
            self.guards.append(guard)

    def review_guards(self, operator: str = "") -> None:
        for condition, file, line in self._log.take():
            if locations.is_user_file(file):
                guard = Guard(condition, SourceLocation(file, line))
                self._review_python_guard(guard)
            else:
                guard = Guard(condition, locations.current(), operator)
                if operator in ("split", "unbind", "tolist"):
                    self._review_python_guard(guard)
            self.guards.append(guard)
            for axis in self.axes_of(condition):
                if not shapes.expression(self._sizes[axis]).free_symbols:
                    self.pins.setdefault(axis, guard)

    def _review_python_guard(self, guard: Guard) -> None:
        if guard.location in self._tolerated or locations.only_validates(guard.location):
            return
        if not _only_excludes_empty(guard.condition):
            raise PythonDependence(self.axes_of(guard.condition), guard.location)

    def _locate_new_nodes(self) -> None:
        location = None
        for node in reversed(self._graph.nodes):
            if locations.LOCATION_KEY in node.meta:
                return
            location = node.meta[locations.LOCATION_KEY] = location or locations.current()


def _access_property(accessor: Any, tensor: torch.Tensor, *value: Any) -> Any:
    """Export loses track of a tensor that is reached through `.data`."""
    if getattr(accessor.__self__, "__name__", "") != "data":
        return accessor(tensor, *value)
    if value:
        advice = "assigning to .data is not supported; assign to the attribute, or use copy_"
        raise UnsupportedError(advice, locations.current())
    return tensor.detach()


def _only_excludes_empty(condition: sympy.Basic) -> bool:
    if len(condition.free_symbols) != 1 or not isinstance(condition, sympy.Rel):
        return False
    symbol = next(iter(condition.free_symbols))
    return condition.canonical in (sympy.Ne(symbol, 0), symbol > 0, symbol >= 1)


def _contiguous(input: torch.Tensor, memory_format: Any = torch.contiguous_format) -> torch.Tensor:
    """PyTorch's own leaves no node where the example needs no copy, though other sizes may."""
    view = torch.ops.aten.alias.default(input)
    return torch.ops.aten.contiguous.default(view, memory_format=memory_format)  # type: ignore[no-any-return]


def _max_pool1d(
    input: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> torch.Tensor:
    """PyTorch's own would freeze the length."""
    options = zip(
        (1, 1, 0, 1), (kernel_size, stride or kernel_size, padding, dilation), strict=True
    )
    pairs: list[Any] = [(neutral, *tracing.flatten(option)[0]) for neutral, option in options]
    kernel_size, stride, padding, dilation = pairs
    planes = input.unsqueeze(-2)
    return torch.max_pool2d(planes, kernel_size, stride, padding, dilation, ceil_mode).select(-2, 0)
