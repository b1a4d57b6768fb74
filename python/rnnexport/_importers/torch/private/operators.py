"""What the schema of an ATen operator says, and how PyTorch decomposes it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import _decomp
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext

from rnnexport._importers.torch.private import tracing


@dataclass(frozen=True)
class Operator:
    overload: Any
    namespace: str
    name: str
    variant: str
    parameters: tuple[str, ...]
    written: tuple[str, ...]
    """The parameters whose tensors it changes."""
    returns_view: bool
    """Whether its result may share memory with its first argument, which it does not change."""

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}.{self.variant or 'default'}"

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Every argument by name, in the schema's order."""
        given = dict(zip(self.parameters, args, strict=False)) | dict(kwargs)
        if "input" in given and "input" not in self.parameters:
            given["self"] = given.pop("input")
        schema = self.overload._schema.arguments
        return {each.name: given.get(each.name, each.default_value) for each in schema}

    def call(self, arguments: Mapping[str, Any]) -> Any:
        keywords = {each.name for each in self.overload._schema.arguments if each.kwarg_only}
        positional = (value for name, value in arguments.items() if name not in keywords)
        return self.overload(*positional, **{name: arguments[name] for name in keywords})

    def functional(self) -> Operator | None:
        """The operator that returns what this one writes."""
        name = self.name.replace("__i", "__") if self.name.endswith("__") else self.name.rstrip("_")
        name = "normal_functional" if self.name == "normal_" else name
        packet = getattr(getattr(torch.ops, self.namespace), name, None)
        inputs = {each.name: each for each in self.overload._schema.arguments if not each.is_out}
        for variant in packet.overloads() if packet else ():
            candidate = describe(getattr(packet, variant))
            assert candidate is not None
            types = {each.name: each.type for each in candidate.overload._schema.arguments}
            fits = all(types.get(name) == each.type for name, each in inputs.items())
            if fits and not candidate.written and set(types) - set(inputs) <= _FACTORY_OPTIONS:
                return candidate
        return None

    def out_of_place(self) -> Operator:
        """For `squeeze_` and its kin, which change only a tensor's shape, the plain view."""
        changes_shape = torch.Tag.inplace_view in self.overload.tags
        return (self.functional() or self) if changes_shape else self


_FACTORY_OPTIONS = {"dtype", "layout", "device", "pin_memory"}


@functools.cache
def describe(target: Any) -> Operator | None:
    if not isinstance(target, OpOverload):
        return None
    schema = target._schema
    namespace, name = schema.name.split("::")
    written = tuple(a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write)
    aliasing = any(result.alias_info is not None for result in schema.returns)
    if torch.Tag.inplace_view in target.tags:
        written = ()
    parameters = tuple(argument.name for argument in schema.arguments)
    variant = schema.overload_name
    return Operator(target, namespace, name, variant, parameters, written, aliasing and not written)


def trace_decomposed(
    function: Callable[..., Any],
    make_arguments: Callable[[Callable[[int], Any]], list[Any]],
    is_kept: Callable[[Operator], bool],
) -> tuple[torch.fx.GraphModule, list[Any]]:
    """Trace a function down to the operators that are kept, and return the guards it needs.

    `make_arguments` is given a function that makes a dynamic size from an example value.
    """
    environment = ShapeEnv()
    mode = FakeTensorMode(shape_env=environment, allow_non_fake_inputs=True)
    context: Any = StatelessSymbolicContext(dynamic_sizes=[DimDynamic.DYNAMIC])

    def dynamic_size(example: int) -> Any:
        with torch._subclasses.fake_tensor.unset_fake_temporarily():
            sample = torch.empty(example, device="meta")
        return mode.from_tensor(sample, symbolic_context=context).shape[0]

    with tracing.LOCK, tracing.exact_sizes(), mode, torch.no_grad():
        table = _decompositions(is_kept)
        graph = make_fx(function, table, "symbolic")(*make_arguments(dynamic_size))
    return graph, [guard.expr for guard in environment.guards]


@functools.cache
def _decompositions(is_kept: Callable[[Operator], bool]) -> dict[Any, Callable[..., Any]]:
    described = ((op, describe(op), rule) for op, rule in _decomp.decomposition_table.items())
    return {op: rule for op, operator, rule in described if operator and not is_kept(operator)}
