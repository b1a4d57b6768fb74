"""One node as an operator's converter sees it, and the table of converters."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import onnx
from onnx import AttributeProto

from rnnexport._builder import checks, context, tensors
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.nibbles import Nibbles
from rnnexport._importers.onnx.sequences import Appendix, Items
from rnnexport._importers.onnx.values import Value, as_tensor, content_of

if TYPE_CHECKING:
    from rnnexport._importers.onnx.graph import Frame

Converter: TypeAlias = Callable[["Node"], Value | Sequence[Value]]
_C = TypeVar("_C", bound=Converter)
OPERATORS: dict[str, Converter] = {}


def operator(*names: str) -> Callable[[_C], _C]:
    def register(converter: _C) -> _C:
        OPERATORS.update(dict.fromkeys(names, converter))
        return converter

    return register


@dataclass(frozen=True)
class Schema:
    """One version of an operator."""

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


MICROSOFT = "com.microsoft"
CONTRIBUTED: dict[tuple[str, str], tuple[Schema, Converter]] = {}
"""ONNX Runtime's own operators, by domain and name. `onnx` has no schemas for them."""

_Attribute: Any = onnx.defs.OpSchema.Attribute
_Kind: Any = onnx.defs.OpSchema.AttrType
_WITHOUT_DEFAULT = {int: _Kind.INT, list[int]: _Kind.INTS, list[float]: _Kind.FLOATS}
_PLAIN_OPSET = 17


def _formal(name: str, default: Any) -> Any:
    if default in _WITHOUT_DEFAULT:
        return _Attribute(name, _WITHOUT_DEFAULT[default], required=default is int)
    return _Attribute(name, onnx.helper.make_attribute(name, default))


def contributed(
    *names: str, domain: str = MICROSOFT, like: str = "", **attributes: object
) -> Callable[[_C], _C]:
    """Registers operators with the inputs and attributes of a standard one, and with these.

    An attribute is given as its default, as `int` if it is required, or as the type of a list.
    """

    def register(converter: _C) -> _C:
        own = {name: _formal(name, default) for name, default in attributes.items()}
        base = Schema.find(like, _PLAIN_OPSET) or Schema(onnx.defs.OpSchema("", domain, 1), (), {})
        schema = Schema(base.definition, base.input_names, {**base.attributes, **own})
        CONTRIBUTED.update({(domain, name): (schema, converter) for name in names})
        return converter

    return register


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

    def with_inputs(self, *inputs: Tensor | None, kind: str = "") -> Node:
        """For the converter of a standard operator, which then reads this node's attributes."""
        other = copy.copy(self)
        other.kind, other._inputs, other._unread_inputs = kind or self.kind, inputs, set()
        return other

    def apply(self, kind: str, *inputs: Tensor | None, **attributes: object) -> Tensor:
        """The result of another operator of the default domain, at this node's location."""
        found = CONTRIBUTED.get(("", kind)) if kind not in OPERATORS else None
        schema, convert = found or (Schema.find(kind, _PLAIN_OPSET), OPERATORS[kind])
        assert schema is not None
        proto = onnx.helper.make_node(kind, [], ["result"])
        proto.attribute.extend(onnx.helper.make_attribute(*each) for each in attributes.items())
        node = Node(proto, schema, inputs, self.frame)
        results = convert(node)
        node.require_all_read()
        return as_tensor(results[0] if isinstance(results, Sequence) else results, "a result")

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

    def _read(self, position: int) -> Value | None:
        self._unread_inputs.discard(position)
        return self._inputs[position] if position < len(self._inputs) else None

    def value(self, position: int) -> Value | None:
        if isinstance(value := self._read(position), Nibbles):
            raise context.unsupported(f"input {position} has 4 bits, and must be dequantized first")
        return value

    def levels(self, position: int) -> Tensor | None:
        """Like `optional`, but it may also be `Nibbles`."""
        value = self._read(position)
        return value if isinstance(value, Nibbles) else self.optional(position)

    def name(self, position: int) -> str:
        """That of an input."""
        return str(self.proto.input[position]) if position < len(self.proto.input) else ""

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
