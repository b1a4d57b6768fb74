"""Python's operators, truth, `len` and subscripts."""

from __future__ import annotations

import ast
import collections
import operator
from collections.abc import Callable
from typing import Any

import torch

from rnnexport._builder import checks, sizes
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    draws,
    flow,
    iteration,
    numbers,
    prelude,
    run,
    sequences,
    tensor_methods,
    text,
)
from rnnexport._importers.torch.capture.proxies import Draw, Either, Message, OpenTuple, Range

_NAMES: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Pow: "pow",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_SEQUENCES = (list, tuple, collections.deque)
_MOST_KEYS = 64


def truth(value: Any) -> Size:
    if type(value) is bool or value is None:
        return int(bool(value))
    return numbers.truth(flow.deciding(lambda: _as_bool(flow.definite(value))))


def _as_bool(value: Any) -> Any:
    if isinstance(value, numbers.Symbolic):
        return numbers.from_truth(numbers.truth(value))
    if isinstance(value, torch.Tensor):
        return calls.call(torch.is_nonzero, value)
    if method := attributes.special(value, "__bool__"):
        return calls.call(method, value)
    has_length = isinstance(value, Range) or sequences.is_open(value)
    if has_length or attributes.special(value, "__len__"):
        return length(value) != 0
    return calls.outside(bool, value)


def length(value: Any) -> Any:
    def measure() -> Any:
        sized = flow.definite(value)
        if isinstance(sized, Range) and (found := iteration.counted(sized)):
            return numbers.real(found.length)
        if sequences.is_open(sized):
            return numbers.real(sequences.length(sized))
        method = attributes.special(sized, "__len__")
        return calls.call(method, sized) if method else len(sized)

    return flow.deciding(measure)


def unary(op: ast.unaryop, operand: Any) -> Any:
    name = f"__{_NAMES[type(op)]}__"

    def apply() -> Any:
        method = attributes.special(value := flow.definite(operand), name)
        return (
            calls.call(method, value) if method else calls.outside(getattr(operator, name), value)
        )

    return flow.deciding(apply)


def binary(op: ast.operator, left: Any, right: Any, *, in_place: bool = False) -> Any:
    name = _NAMES[type(op)]
    return flow.deciding(lambda: _binary(name, flow.definite(left), flow.definite(right), in_place))


def _binary(name: str, left: Any, right: Any, in_place: bool) -> Any:
    if numbers.is_number(left) and numbers.is_number(right):
        if isinstance(left, numbers.Symbolic) or isinstance(right, numbers.Symbolic):
            return numbers.apply(name, left, right)
    elif (special := _on_builtins(name, left, right, in_place)) is not NotImplemented:
        return special
    methods = [(f"__i{name}__", left, right)] * in_place
    methods += [(f"__{name}__", left, right), (f"__r{name}__", right, left)]
    return _dispatch(methods, getattr(operator, methods[0][0]), left, right)


def _dispatch(methods: list[tuple[str, Any, Any]], native: Any, left: Any, right: Any) -> Any:
    """Python's protocol, where it would run Python code."""
    if any(attributes.special(owner, name) for name, owner, _ in methods):
        for name, owner, other in methods:
            method = attributes.lookup(type(owner), name)
            if method and (result := calls.call(method, owner, other)) is not NotImplemented:
                return result
    return calls.outside(native, left, right)


def _on_builtins(name: str, left: Any, right: Any, in_place: bool) -> Any:
    if name == "add" and Message in (type(left), type(right)):
        return text.joined([left, right])
    if name == "mod" and type(left) is str and text.is_unknown(right):
        return text.with_percents(left, right)
    if name == "add" and in_place and type(left) in (list, collections.deque):
        sequences.extend(left, right)
        return left
    if name == "add" and OpenTuple in (type(left), type(right)):
        return OpenTuple([*left, *right])
    for items, times in ((left, right), (right, left)) if name == "mul" else ():
        if isinstance(items, list | tuple) and (
            sequences.is_dynamic(times) or sequences.is_open(items)
        ):
            result = sequences.repeated(items, times)
            if not (in_place and type(left) is list):
                return result
            left[:] = result
            return left
    return NotImplemented


def compare(op: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Is | ast.In):
        return _is(left, right) if isinstance(op, ast.Is) else _contains(right, left)
    if isinstance(op, ast.IsNot | ast.NotIn):
        positive = compare(ast.Is() if isinstance(op, ast.IsNot) else ast.In(), left, right)
        return numbers.from_truth(1 - truth(positive))
    name = _NAMES[type(op)]
    if Draw in (type(left), type(right)):
        return draws.compare(name, left, right)
    return flow.deciding(lambda: _compare(name, flow.definite(left), flow.definite(right)))


def _is(left: Any, right: Any) -> Any:
    for value, other in ((left, right), (right, left)):
        if type(value) is Either and other is None:
            return flow.holds(value, lambda option: option is None)
        if isinstance(value, numbers.Bool) and isinstance(other, bool):
            return value == other
    if Either in (type(left), type(right)):
        return flow.deciding(lambda: _is(flow.definite(left), flow.definite(right)))
    if left is not right and run.current().frames[-1].is_the_users:
        run.current().world.require_distinct(left, right)
    return left is right


def _compare(name: str, left: Any, right: Any) -> Any:
    if name in ("eq", "ne") and _are_alike_sequences(left, right):
        same = _same_items(left, right)
        return numbers.from_truth(same if name == "eq" else 1 - same)
    if (
        name in ("eq", "ne")
        and (left is None or right is None)
        and isinstance(left if right is None else right, torch.Tensor)
    ):
        return name == "ne"
    methods = [(f"__{name}__", left, right), (f"__{_MIRRORED[name]}__", right, left)]
    return _dispatch(methods, getattr(operator, name), left, right)


def _are_alike_sequences(left: Any, right: Any) -> bool:
    if not all(isinstance(each, list | tuple) for each in (left, right)):
        return False
    are_tuples = {isinstance(each, tuple | OpenTuple) for each in (left, right)}
    return len(are_tuples) == 1 and text.is_unknown([left, right])


def _same_items(left: Any, right: Any) -> Size:
    if sequences.is_open(left) or sequences.is_open(right):
        return truth(calls.call(prelude.same_items, left, right))
    if len(left) != len(right):
        return 0
    return sizes.all_of(*(_same(*pair) for pair in zip(left, right, strict=True)))


def _same(a: Any, b: Any) -> Size:
    return 1 if a is b else truth(compare(ast.Eq(), a, b))


def _contains(container: Any, value: Any) -> Any:
    def search() -> Any:
        items, item = flow.definite(container), flow.definite(value)
        if method := attributes.special(items, "__contains__"):
            return calls.call(method, items, item)
        if iteration.is_open(items) and not (type(items) is range and type(item) is int):
            return calls.call(prelude.contains, items, item)
        is_symbolic = isinstance(item, numbers.Symbolic | torch.Tensor)
        is_searched = isinstance(items, (*_SEQUENCES, range)) and (
            is_symbolic or text.is_unknown(items)
        )
        if is_searched or (
            isinstance(item, numbers.Symbolic) and isinstance(items, set | frozenset | dict)
        ):
            found: Size = 0
            for each in items:
                found = 1 if found == 1 else sizes.any_of(found, _same(each, item))
            return numbers.from_truth(found)
        return calls.outside(operator.contains, items, str(item) if type(item) is Message else item)

    return flow.deciding(search)


def _subscript(
    name: str, on_sequence: Callable[..., Any], owner: Any, key: Any, *value: Any
) -> Any:
    def apply() -> Any:
        container, item = flow.definite(owner), flow.definite(key)
        if method := attributes.special(container, name):
            return calls.call(method, container, item, *value)
        if isinstance(container, torch.Tensor) and name in tensor_methods.METHODS:
            return tensor_methods.METHODS[name](container, item, *value)
        if isinstance(container, _SEQUENCES):
            if sequences.is_open(container) or sequences.is_dynamic(item):
                return on_sequence(container, item, *value)
            if value and type(item) is slice:
                return calls.outside(
                    operator.setitem, container, item, flow.definite(iteration.to_list(*value))
                )
        elif isinstance(container, dict) and (position := _position(item)) is not None:
            return _by_key(
                container,
                position,
                type(item) is Message,
                lambda k: _subscript(name, on_sequence, container, k, *value),
            )
        elif isinstance(container, Range | range) and (
            type(container) is Range or sequences.is_dynamic(item)
        ):
            return sequences.get(iteration.to_list(container), item)
        return calls.outside(
            getattr(operator, name), container, str(item) if type(item) is Message else item, *value
        )

    return flow.deciding(apply)


def _position(key: Any) -> Size | None:
    """The run-time int that a key is, or spells as it does for a `ModuleList`."""
    if isinstance(key, numbers.Int):
        return numbers.size(key)
    parts = key.text.parts if type(key) is Message else ()
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Sym) else None


def _by_key(table: dict[Any, Any], position: Size, as_text: bool, use: Callable[[Any], Any]) -> Any:
    """Branches over the keys that a number from the data may be."""
    sequences.want_constant(position)
    keys = [
        k for k in table if (isinstance(k, str) and k.isdecimal() if as_text else type(k) is int)
    ]
    if sizes.example(position) is not None or len(keys) > _MOST_KEYS:
        fixed = checks.pin(position, "the key of a dict")
        return use(str(fixed) if as_text else fixed)

    def among(options: list[Any]) -> Any:
        if len(options) < 2:
            is_there = sizes.eq(position, int(options[0])) if options else 0
            checks.require(is_there, "KeyError: {}", position)
            return use(options[0])
        low, high = options[: len(options) // 2], options[len(options) // 2 :]
        return flow.branch(
            sizes.lt(position, int(high[0])), lambda: among(low), lambda: among(high)
        )

    return among(sorted(keys, key=int))


def get_item(owner: Any, key: Any) -> Any:
    return _subscript("__getitem__", sequences.get, owner, key)


def set_item(owner: Any, key: Any, value: Any) -> None:
    _subscript("__setitem__", sequences.put, owner, key, value)


def delete_item(owner: Any, key: Any) -> None:
    _subscript("__delitem__", sequences.delete, owner, key)
