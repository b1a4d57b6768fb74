"""The IR in memory, and its spelling as MLIR in generic form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from rnnexport._builder import dtypes
from rnnexport._builder.dtypes import Array, DType
from rnnexport._errors import SourceLocation


class Type(NamedTuple):
    """A scalar type or, with a shape in which None is dynamic, a tensor type."""

    element: str
    shape: tuple[int | None, ...] | None = None

    def __str__(self) -> str:
        if self.shape is None:
            return self.element
        axes = "".join("?x" if size is None else f"{size}x" for size in self.shape)
        return f"tensor<{axes}{self.element}>"


INDEX = Type("index")
I1 = Type("i1")
DYNAMIC = -(2**63)
"""Marks an entry of a slice's static offsets, sizes or strides that an operand supplies."""


def element(dtype: DType) -> str:
    if dtype == dtypes.BOOL:
        return "i1"
    if dtype == dtypes.BF16:
        return "bf16"
    if dtypes.is_complex(dtype):
        return f"complex<{element(dtypes.part_of(dtype))}>"
    return f"{'f' if dtypes.is_float(dtype) else 'i'}{8 * dtype.itemsize}"


@dataclass(frozen=True)
class Spelled:
    """An attribute that this module has already turned into text."""

    text: str


Attribute: TypeAlias = Spelled | Type | str | bool | int | float | tuple[int, ...] | None
"""True is a unit attribute. False and None are left out."""
Attributes: TypeAlias = Mapping[str, Attribute]

_INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_PREDICATES = {"oeq": 1, "ogt": 2, "oge": 3, "olt": 4, "ole": 5, "une": 13, "uno": 14}


def integer_predicate(name: str) -> int:
    return _INTEGER_PREDICATES.index(name)


def float_predicate(name: str) -> int:
    return _FLOAT_PREDICATES[name]


def quote(text: str) -> str:
    """A string literal in which no character of `text` has a meaning."""
    data = text.encode(errors="replace")
    plain = (chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in data)
    return f'"{"".join(plain)}"'


def symbol(name: str) -> Spelled:
    return Spelled(f"@{quote(name)}")


def strings(texts: Sequence[str]) -> Spelled:
    return Spelled(f"[{', '.join(map(quote, texts))}]")


def segments(lengths: Sequence[int]) -> Spelled:
    return Spelled(f"array<i32: {', '.join(map(str, lengths))}>")


def combiner(name: str) -> Spelled:
    return Spelled(f"#rnnx.combiner<{name}>")


def pad_mode(name: str) -> Spelled:
    return Spelled(f"#rnnx.pad_mode<{name}>")


def activation(name: str, coefficients: Sequence[float]) -> Spelled:
    words = [name, *(f"{number:.17e}" for number in coefficients)]
    return Spelled(f"#rnnexport.activation<{', '.join(words)}>")


def index_literal(number: int) -> Spelled:
    return Spelled(f"{(number + 2**63) % 2**64 - 2**63} : index")


def truth_literal(flag: bool) -> Spelled:
    return Spelled("true" if flag else "false")


def scalar_literal(array: Array) -> Spelled:
    if array.dtype == dtypes.BOOL:
        return truth_literal(array.item())
    return Spelled(f"{_numbers(array)[0]} : {element(array.dtype)}")


def dense_literal(array: Array) -> Spelled:
    rows = np.array(_numbers(array), object).reshape(array.shape).tolist()
    text = str(rows).replace("'", "") if array.size else ""
    return Spelled(f"dense<{text}> : {Type(element(array.dtype), array.shape)}")


def _numbers(array: Array) -> list[str]:
    flat = np.ascontiguousarray(array).reshape(-1)
    if flat.dtype == dtypes.BOOL:
        return [truth_literal(flag).text for flag in flat]
    if dtypes.is_float(flat.dtype):
        # Bit patterns are exact, and cover the infinities and NaN.
        return [f"0x{bits:X}" for bits in flat.view(f"u{flat.itemsize}").tolist()]
    return [str(number) for number in flat.view(f"i{flat.itemsize}").tolist()]


@dataclass(eq=False)
class Ssa:
    """The result of an op, or the argument of a block."""

    type: Type


@dataclass(eq=False)
class Block:
    arguments: list[Ssa] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    operands: Sequence[Ssa] = ()
    results: Sequence[Ssa] = ()
    attributes: Attributes = field(default_factory=dict)
    regions: Sequence[Block] = ()
    location: SourceLocation | None = None
    layer: str = ""


_EFFECTS = ("rnnexport.assert", "rnnexport.set", "rnnexport.write_back")


def walk(block: Block) -> Iterator[Op]:
    for op in block.ops:
        yield op
        for region in op.regions:
            yield from walk(region)


def remove_dead_ops(block: Block, live: set[Ssa]) -> None:
    """Keeps the terminator, the ops with effects, and what those need."""
    kept: list[Op] = []
    for op in reversed(block.ops):
        needed = not kept or op.name in _EFFECTS or not live.isdisjoint(op.results)
        if needed or any(inner.name in _EFFECTS for body in op.regions for inner in walk(body)):
            kept.append(op)
            live.update(op.operands)
            for region in op.regions:
                remove_dead_ops(region, live)
    block.ops = kept[::-1]


@dataclass
class Function:
    name: str
    body: Block
    attributes: Attributes
    argument_attributes: Sequence[Attributes]
    result_attributes: Sequence[Attributes]


def print_module(
    attributes: Attributes, symbols: Sequence[Op], functions: Sequence[Function]
) -> str:
    printer = _Printer()
    printer.lines.append(f"module attributes {_dictionary(attributes)} {{")
    for op in symbols:
        printer.op(op, "  ")
    for function in functions:
        printer.function(function)
    return "\n".join([*printer.lines, "}", ""])


def _attribute(value: Attribute) -> str:
    if isinstance(value, Spelled):
        return value.text
    if isinstance(value, Type):
        return str(value)
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, tuple):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    if isinstance(value, float):
        return scalar_literal(np.array(value)).text
    return f"{value} : i64"


def _dictionary(attributes: Attributes) -> str:
    entries = [
        name if value is True else f"{name} = {_attribute(value)}"
        for name, value in attributes.items()
        if value is not None and value is not False
    ]
    return f"{{{', '.join(entries)}}}"


def _location(location: SourceLocation | None, layer: str) -> str:
    if location is None:
        return ""
    if not location.line:
        return f" loc({quote(location.file)})"
    line = f"{quote(location.file)}:{location.line}:{location.column}"
    return f" loc({quote(layer)}({line}))" if layer else f" loc({line})"


def _types(values: Sequence[Ssa]) -> str:
    return f"({', '.join(str(value.type) for value in values)})"


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Ssa, str] = {}

    def _define(self, value: Ssa) -> str:
        self._names[value] = f"%{len(self._names)}"
        return self._names[value]

    def function(self, function: Function) -> None:
        body = function.body
        arguments = ", ".join(
            f"{self._define(value)}: {value.type} {_dictionary(attributes)}"
            for value, attributes in zip(body.arguments, function.argument_attributes, strict=True)
        )
        returned = zip(body.ops[-1].operands, function.result_attributes, strict=True)
        results = ", ".join(f"{value.type} {_dictionary(each)}" for value, each in returned)
        self.lines.append(
            f"  func.func {symbol(function.name).text}({arguments}) -> ({results})"
            f" attributes {_dictionary(function.attributes)} {{"
        )
        for op in body.ops:
            self.op(op, "    ")
        self.lines.append("  }")

    def op(self, op: Op, indent: str) -> None:
        results = ", ".join(map(self._define, op.results))
        operands = ", ".join(self._names[value] for value in op.operands)
        line = f'{indent}{results}{" = " if results else ""}"{op.name}"({operands})'
        if (properties := _dictionary(op.attributes)) != "{}":
            line += f" <{properties}>"
        for position, region in enumerate(op.regions):
            self.lines.append(line + (", {" if position else " ({"))
            arguments = ", ".join(f"{self._define(v)}: {v.type}" for v in region.arguments)
            self.lines.append(f"{indent}^entry({arguments}):")
            for inner in region.ops:
                self.op(inner, indent + "  ")
            line = indent + ("})" if region is op.regions[-1] else "}")
        signature = f"{_types(op.operands)} -> {_types(op.results)}"
        self.lines.append(f"{line} : {signature}{_location(op.location, op.layer)}")
