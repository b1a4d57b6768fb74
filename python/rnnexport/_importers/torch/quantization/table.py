"""Finds the handler of an operator, where that is not the one for plain tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rnnexport._builder import checks, context, tensors
from rnnexport._builder.symbolic import Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import forms, heap, runs, tensor_ops
from rnnexport._importers.torch.abstract.quantized import Affine, Quantized
from rnnexport._importers.torch.abstract.values import Items, ListCell
from rnnexport._importers.torch.private.script import Schema


@dataclass(frozen=True)
class Call:
    schema: Schema
    given: Mapping[str, Any]
    """All of the schema's arguments, in order."""

    def __getitem__(self, key: int | str) -> Any:
        return heap.definite(
            self.given[self.schema.parameters[key] if isinstance(key, int) else key]
        )

    @property
    def label(self) -> str:
        return self.schema.name if "::" in self.schema.name else f"aten::{self.schema.name}"

    def plain(self, key: int | str) -> Any:
        return tensor_ops.plain(self[key])

    def known(self, key: int | str) -> Any:
        """An argument that must be known when compiling, as Python would hold it."""
        value, what = self.plain(key), f"a scale, zero point or option of {self.label}"
        value = tensors.item(value) if isinstance(value, Tensor) else value
        if isinstance(value, Tensor):
            raise context.unsupported(
                f"{what} must be known when compiling; fake quantization takes any scale"
            )
        return checks.pin(value, what) if isinstance(value, Sym) else value

    def quantized(self, key: int | str) -> Quantized:
        value = self[key]
        if not isinstance(value, Quantized):
            checks.fail("{} needs a quantized tensor", self.label)
        if value.grid.axis is not None:
            raise context.unsupported(
                f"{self.label} is not supported for scales per channel; dequantize first"
            )
        return value

    def grid(self, position: int) -> Affine:
        """The result's, from a scale and the zero point after it."""
        return Affine(float(self.known(position)), int(self.known(position + 1)))

    def with_first(self, first: Any) -> Any:
        """Applies the operator for plain tensors."""
        if not tensor_ops.supports(self.schema):
            raise refusal(self)
        return tensor_ops.apply(self.schema, [first, *list(self.given.values())[1:]])


Handler = Callable[[Call], Any]
_own: dict[str, Handler] = {}
_on_quantized: dict[str, Handler] = {}


def _registering(table: dict[str, Handler], names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        table.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def operator(names: str) -> Callable[[Handler], Handler]:
    """Registers the handler of all calls of these operators, by `name` or `name.overload`.

    A name alone stands for every overload, and with only a dot for the default one.
    """
    return _registering(_own, names)


def on_quantized(names: str) -> Callable[[Handler], Handler]:
    """The same, for the calls of ordinary operators that have a quantized operand."""
    return _registering(_on_quantized, names)


def _find(table: Mapping[str, Handler], schema: Schema) -> Handler | None:
    return table.get(f"{schema.name}.{schema.overload}") or table.get(schema.name)


def is_own(schema: Schema) -> bool:
    return _find(_own, schema) is not None


def holds_quantized(value: Any) -> bool:
    """Whether it is a quantized tensor, or a list of them, on some path."""
    for _, option in forms.options_of(heap.narrowed(value)):
        if isinstance(option, ListCell):
            option = heap.current().peek(option)
        if isinstance(option, Items) and any(map(holds_quantized, option.segments)):
            return True
        kind = option.record.kind if isinstance(option, runs.Zipped) else type(option)
        if kind is Quantized:
            return True
    return False


def apply(schema: Schema, values: Sequence[Any]) -> Any:
    call = Call(schema, dict(zip(schema.parameters, values, strict=True)))
    if handler := _find(_own, schema):
        return handler(call)
    values = list(map(heap.definite, values))
    if not any(map(holds_quantized, values)) and tensor_ops.supports(schema):
        return tensor_ops.apply(schema, values)
    if handler := _find(_on_quantized, schema):
        return handler(call)
    raise refusal(call)


def refusal(call: Call) -> Exception:
    is_ordinary = "::" not in call.schema.name and any(map(holds_quantized, call.given.values()))
    where = " for quantized tensors" * is_ordinary
    overload = f".{call.schema.overload}" * bool(call.schema.overload)
    return context.unsupported(
        f"the operator {call.label}{overload} is not supported{where}; leave that part of the "
        'model in float, or compile the float model with quantize="int8"'
    )
