"""One node as an operator's converter sees it, and the table of converters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import onnx
from onnx import AttributeProto

from rnnexport._builder import checks, context, tensors
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.sequences import Appendix, Items
from rnnexport._importers.onnx.values import Value, as_tensor, content_of

if TYPE_CHECKING:
    from rnnexport._importers.onnx.graph import Frame

Converter: TypeAlias = Callable[["Node"], Value | Sequence[Value]]
OPERATORS: dict[str, Converter] = {}


def operator(*names: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        OPERATORS.update(dict.fromkeys(names, converter))
        return converter

    return register


@dataclass(frozen=True)
class Schema:
    """One version of a standard operator."""

    definition: Any
    """An `OpSchema`, whose type stubs are incomplete."""
    input_names: Sequence[str]
    attributes: Mapping[str, Any]

    @staticmethod
    @functools.cache
    def find(name: str, opset: int) -> Schema | None:
        try:
            found = onnx.defs.get_schema(name, opset)
        except onnx.defs.SchemaError:
            return None
        return Schema(found, [formal.name for formal in found.inputs], found.attributes)


CONTRIBUTED: dict[tuple[str, str], tuple[str, int]] = {}
"""By domain and name: the standard operator, and its opset, that each other one extends."""


class Node:
    """Notes what a converter reads, so that whatever it leaves unread can be refused."""

    def __init__(
        self, proto: onnx.NodeProto, schema: Schema, inputs: Sequence[Value | None], frame: Frame
    ) -> None:
        self.proto, self.schema, self.frame = proto, schema, frame
        self.kind = proto.op_type
        self.version = schema.definition.since_version
        self.given = frame.attributes_of(proto)
        self._inputs = inputs
        self._unread_inputs = {k for k, value in enumerate(inputs) if value is not None}
        self._unread_attributes = set(self.given)

    def require_all_read(self) -> None:
        for name in sorted(self._unread_attributes):
            raise context.unsupported(f"the attribute {quoted(name)} is not supported")
        for position in sorted(self._unread_inputs):
            raise context.unsupported(f"input {position} is not supported")

    def ignore(self, *names: str) -> None:
        """For attributes that cannot change the result."""
        self._unread_attributes -= set(names)

    def attribute(self, name: str, default: Any = None) -> Any:
        """The given value, or else this opset's default, or else `default`."""
        self.ignore(name)
        formal = self.schema.attributes.get(name)
        if formal is None:
            if name in self.given:
                checks.fail("this opset has no attribute '{}'", name)
            return default
        proto = self.given.get(name, formal.default_value)
        if name not in self.given and formal.required:
            checks.fail("the attribute '{}' is missing", name)
        if name not in self.given and not proto.type:
            return default
        if proto.type != int(formal.type):
            checks.fail("the attribute '{}' must be of type {}", name, formal.type.name)
        return self._decode(proto)

    def _decode(self, proto: AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(proto)
        match proto.type:
            case AttributeProto.STRING:
                return value.decode(errors="replace")
            case AttributeProto.STRINGS:
                return [each.decode(errors="replace") for each in value]
            case AttributeProto.TENSOR:
                return self.frame.file.array(value)
            case AttributeProto.SPARSE_TENSOR:
                return self.frame.file.sparse_array(value)
        return value

    def choice(self, name: str, options: Mapping[Any, Any], default: Any = None) -> Any:
        """What `options` has for the attribute's value."""
        value = self.attribute(name, default)
        if value not in options:
            raise context.unsupported(f"{name}={quoted(str(value))} is not supported")
        return options[value]

    def require_default(self, name: str, value: object) -> None:
        self.choice(name, {value: None}, value)

    def value(self, position: int) -> Value | None:
        self._unread_inputs.discard(position)
        return self._inputs[position] if position < len(self._inputs) else None

    def values(self, first: int = 0) -> list[Value]:
        found = [self.value(position) for position in range(first, len(self._inputs))]
        present = [value for value in found if value is not None]
        if len(present) < len(found):
            checks.fail("an input is missing")
        return present

    def optional(self, position: int) -> Tensor | None:
        value = self.value(position)
        return None if value is None else as_tensor(value, f"input {position}")

    def tensor(self, position: int = 0) -> Tensor:
        return self.optional(position) or checks.fail("input {} is missing", position)

    def tensors(self, first: int = 0) -> list[Tensor]:
        return [self.tensor(position) for position in range(first, len(self._inputs))]

    def growable(self, position: int = 0) -> Items | Appendix:
        """A sequence to append to."""
        value = content_of(self.value(position) or self.tensor(position))
        if isinstance(value, Tensor):
            checks.fail("input {} must be a sequence, but is a tensor", position)
        return value

    def sequence(self, position: int = 0) -> Items:
        value = self.growable(position)
        return value.read() if isinstance(value, Appendix) else value

    def operand(self, name: str) -> Tensor | None:
        """An input by name, which older opsets have as an attribute."""
        if name in self.schema.input_names:
            return self.optional(self.schema.input_names.index(name))
        value = self.attribute(name)
        return None if value is None else tensors.constant(np.array(value))

    def sizes(self, name: str) -> list[Size] | None:
        if name not in self.schema.input_names:
            value = self.attribute(name)
            return None if value is None else np.ravel(value).tolist()
        found = self.operand(name)
        return None if found is None else tensors.elements(found)

    def required_sizes(self, name: str) -> list[Size]:
        found = self.sizes(name)
        return checks.fail("'{}' is missing", name) if found is None else found

    def size(self, position: int) -> Size:
        """The only element of an integer input."""
        x = self.tensor(position)
        checks.require_equal(x.numel, 1, f"number of elements of input {position}")
        return tensors.elements(tensors.with_shape(x, [1] * x.rank))[0]

    def ints(self, name: str) -> list[int] | None:
        """Integers that must be known when compiling. An input's example may stand in."""
        found = self.sizes(name)
        return None if found is None else [checks.pin(each, f"'{name}'") for each in found]

    def wants(self, position: int) -> bool:
        return position < len(self.proto.output) and bool(self.proto.output[position])
