"""Finds the overload of an operator that a call from Python means, as PyTorch's bindings do."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch._ops import OpOverload, OpOverloadPacket

from rnnexport._importers.torch.private import operators, script
from rnnexport._importers.torch.private.operators import Operator

_SYNONYMS = {"input": "self", "x": "self", "a": "self", "x1": "self", "x2": "other"}
_SYNONYMS |= {"axis": "dim", "keepdims": "keepdim", "dims": "dim", "dim": "dims"}
_CLASSES: dict[str, Any] = {
    "str": str,
    "ScalarType": torch.dtype,
    "Layout": torch.layout,
    "MemoryFormat": torch.memory_format,
    "Device": torch.device | str | int,
    "Generator": torch.Generator,
}
_NUMBERS: dict[str, Any] = {
    "bool": bool,
    "int": int,
    "SymInt": int,
    "float": int | float,
    "number": int | float | complex,
}
_TYPE_NAMES = {"Scalar": "number", "SymBool": "bool", "SymFloat": "float"}


class Match(NamedTuple):
    operator: Operator
    arguments: dict[str, Any]
    """All of them, in the schema's order."""

    @property
    def schema(self) -> script.Schema:
        return schema_of(self.operator)


@functools.cache
def schema_of(operator: Operator) -> script.Schema:
    parsed = script.parse_schema(str(operator.overload._schema))
    assert parsed is not None
    return parsed


def is_packet(function: object) -> bool:
    return isinstance(function, OpOverload | OpOverloadPacket)


def is_random(operator: Operator) -> bool:
    return torch.Tag.nondeterministic_seeded in operator.overload.tags


@functools.cache
def _candidates(target: Any) -> list[Operator]:
    if isinstance(target, OpOverload):
        found = [target]
    else:
        packet = getattr(torch.ops.aten, target, None) if isinstance(target, str) else target
        found = [getattr(packet, name) for name in packet.overloads()] if is_packet(packet) else []  # type: ignore[union-attr]
        # The others are TorchScript's, for numbers and lists.
        found = [each for each in found if torch._C._dispatch_has_kernel(each.name())]
    return [each for overload in found if (each := operators.describe(overload))]


def matches(
    target: Any, args: Sequence[Any], kwargs: Mapping[str, Any], *, is_method: bool = False
) -> Iterator[Match]:
    """Those that fit as they are, or else those for which numbers and tensors stand for each other.

    `target` is an ATen operator's name, or anything from `torch.ops`.
    """
    for is_lenient in (False, True):
        found = [
            Match(operator, bound)
            for operator in _candidates(target)
            if (bound := _bind(operator, args, kwargs, is_method, is_lenient)) is not None
        ]
        yield from found
        if found:
            return


@functools.cache
def _parameters(operator: Operator) -> list[tuple[Any, str]]:
    return [(each, str(each.real_type)) for each in operator.overload._schema.arguments]


def _bind(
    operator: Operator,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    is_method: bool,
    is_lenient: bool,
) -> dict[str, Any] | None:
    parameters, names = _parameters(operator), operator.parameters
    given = {k if k in names else _SYNONYMS.get(k, k): x for k, x in kwargs.items()}
    if is_method and "self" in names:
        given["self"], args = args[0], args[1:]
    positional = [
        (each, kind)
        for each, kind in parameters
        if not each.kwarg_only and not (is_method and each.name == "self")
    ]
    if len(positional) == 1 and positional[0][1] in ("List[int]", "List[SymInt]"):
        args = [args] if args and not isinstance(args[0], list | tuple) else args
    taken = {each.name: value for (each, _), value in zip(positional, args, strict=False)}
    if len(args) > len(positional) or taken.keys() & given.keys() or given.keys() - set(names):
        return None
    bound = {}
    for parameter, kind in parameters:
        if (name := parameter.name) in taken or name in given:
            value = taken[name] if name in taken else given[name]
            if parameter.N and kind.count("List") and _fits(value, "int", is_lenient):
                value = [value] * parameter.N
            if value is None and parameter.has_default_value() and not _fits(None, kind, False):
                value = parameter.default_value
            elif not _fits(value, kind, is_lenient):
                return None
            bound[name] = value
        elif parameter.has_default_value() or kind.startswith("Optional"):
            bound[name] = parameter.default_value
        else:
            return None
    return bound


def _fits(value: Any, kind: str, is_lenient: bool) -> bool:
    if kind.startswith("Optional["):
        return value is None or _fits(value, kind[9:-1], is_lenient)
    if kind.startswith("List["):
        return isinstance(value, list | tuple) and all(
            _fits(x, kind[5:-1], is_lenient) for x in value
        )
    kind = _TYPE_NAMES.get(kind, kind)
    if kind == "Tensor":
        is_run = getattr(type(value), "stands_for_items", False)
        return (
            isinstance(value, torch.Tensor)
            or is_run
            or (is_lenient and isinstance(value, int | float | complex))
        )
    if kind in _NUMBERS:
        return isinstance(value, _NUMBERS[kind]) or (
            is_lenient and isinstance(value, torch.Tensor | int)
        )
    return isinstance(value, _CLASSES.get(kind, ()))


def takes_tensor(match: Match, name: str) -> bool:
    return "Tensor" in next(kind for each, kind in _parameters(match.operator) if each.name == name)
