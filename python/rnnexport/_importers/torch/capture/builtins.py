"""The functions of Python and its library that need to know of symbolic values."""

from __future__ import annotations

import ast
import builtins
import collections
import copy
import functools
import itertools
import logging
import math
import operator
import warnings
from collections.abc import Callable, Sequence
from types import BuiltinMethodType, MethodDescriptorType, MethodWrapperType, WrapperDescriptorType
from typing import Any

import numpy as np
import torch

from rnnexport._builder import checks
from rnnexport._importers.torch.aten import numbers as number_table
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    flow,
    iteration,
    iterators,
    mirrors,
    numbers,
    operators,
    prelude,
    run,
    sequences,
    text,
)
from rnnexport._importers.torch.capture.arrays import Array
from rnnexport._importers.torch.capture.proxies import (
    Message,
    OpenTuple,
    Range,
    Stretch,
    Traced,
    TracedQuantized,
)

Function = Callable[..., Any]
_STANDS_FOR: dict[type, type] = {Message: str, Range: range, OpenTuple: tuple}
_STANDS_FOR |= {Traced: torch.Tensor, TracedQuantized: torch.Tensor}
_STANDS_FOR |= {Array: np.ndarray}
_STORING = frozenset(
    {"append", "appendleft", "insert", "pop", "popleft", "reverse", "copy", "clear"}
)
_LOG_CALLS = ("debug", "info", "warning", "error", "exception", "critical", "log")
_MOST_SORTED = 16


def find(function: Any, args: Sequence[Any]) -> Function | None:
    if (found := _FUNCTIONS.get(id(function))) is not None:
        return found
    kind = type(function)
    if kind in (MethodDescriptorType, WrapperDescriptorType) and args:
        method = _method(function, args[0])
        return method and (lambda _, /, *rest, **kwargs: method(*rest, **kwargs))
    owner = getattr(function, "__self__", None) if kind in _BOUND else None
    if isinstance(owner, mirrors.OUTPUTS) and not function.__name__.startswith(
        ("is", "get", "read")
    ):
        return _ignore
    return None if owner is None else _method(function, owner, is_bound=True)


_BOUND = (BuiltinMethodType, MethodWrapperType, type(find.__get__(find)))


def _method(function: Any, owner: Any, *, is_bound: bool = False) -> Function | None:
    """A method of a builtin class, without its `self`."""
    name = function.__name__
    bound = function if is_bound else functools.partial(function, owner)
    if name in _OBJECT_METHODS and getattr(function, "__objclass__", None) is object:
        return functools.partial(_OBJECT_METHODS[name], owner)
    if owner is itertools.chain and name == "from_iterable":
        return _generator(function, prelude.flattened)
    if name == "__call__" and getattr(function, "__objclass__", None) is type:
        return functools.partial(calls.instantiate, owner)
    if issubclass(type(owner), list | collections.deque):
        return _list_method(bound, flow.definite(owner), name)
    if issubclass(type(owner), dict) and name == "update":
        return functools.partial(_update, bound, owner)
    if issubclass(type(owner), dict):
        return functools.partial(_dict_method, bound, owner)
    if type(owner) is str and name == "format":
        return functools.partial(_format, owner)
    if type(owner) is str and name == "join":
        return functools.partial(_join, owner)
    if type(owner) is torch.device and name in ("__enter__", "__exit__"):
        return _ignore
    if type(owner) is torch.Size and name == "numel":
        return functools.partial(math.prod, owner)
    return None


def _list_method(bound: Function, items: Any, name: str) -> Function | None:
    def storing(*args: Any) -> Any:
        takes_position = name in ("insert", "pop") and args and sequences.is_dynamic(args[0])
        if sequences.is_open(items) or takes_position:
            return sequences.METHODS[name](items, *args)
        return bound(*args)

    def sort(**options: Any) -> None:
        items[:] = _sorted(items, **options)

    def search(*args: Any) -> Any:
        if len(args) == 1 and (sequences.is_open(items) or text.is_unknown([list(items), args])):
            return calls.call(prelude.SEARCHES[name], items, *args)
        return calls.natively(bound, args, {})

    others: dict[str, Function] = {
        **dict.fromkeys(prelude.SEARCHES, search),
        "extend": functools.partial(sequences.extend, items),
        "sort": sort,
    }
    return storing if name in _STORING else others.get(name)


def _dict_method(bound: Function, table: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Only a key is looked at."""
    flow.definite(table)
    keys = [str(key) if type(key) is Message else key for key in map(flow.definite, args[:1])]
    return calls.outside(bound, *keys, *args[1:], **kwargs)


def _update(bound: Function, table: Any, /, *args: Any, **kwargs: Any) -> Any:
    flow.definite(table)
    return calls.outside(bound, _dict(*args, **kwargs))


def _shallow_copy(value: Any) -> Any:
    """The items are not looked at."""
    value = flow.definite(value)
    return value.copy() if type(value) in (list, dict) else calls.natively(copy.copy, [value], {})


def _format(template: str, /, *args: Any, **kwargs: Any) -> Any:
    function: Function = text.with_braces if text.is_unknown([args, kwargs]) else str.format
    return calls.outside(function, template, *args, **kwargs)


def _join(separator: str, iterable: Any) -> Any:
    items = flow.definite(iteration.to_list(iterable))
    if not text.is_unknown(items):
        return separator.join(items)
    parts = [
        text.formatted(x) if text.is_unknown(x) else x for item in items for x in (separator, item)
    ]
    return text.joined(parts[1:])


def _ignore(*_: Any, **__: Any) -> None:
    """A compiled model does not print, log or choose a device."""


def _class_of(value: Any) -> type:
    if isinstance(value, numbers.Symbolic):
        return value.kind
    return _STANDS_FOR.get(type(value), type(value))


def is_instance(value: Any, kinds: Any) -> Any:
    def test(option: Any) -> bool:
        if type(option) is not Traced and _class_of(option) is not type(option):
            return issubclass(_class_of(option), kinds)
        return isinstance(option, kinds)

    return flow.holds(value, test)


def _type(*args: Any) -> Any:
    return _class_of(flow.definite(args[0])) if len(args) == 1 else type(*args)


def _scalar(value: Any) -> Any:
    value = flow.definite(value)
    value = value.tensor if type(value) is Array else value
    return calls.call(torch.Tensor.item, value) if isinstance(value, torch.Tensor) else value


def _on_numbers(function: Function, name: str) -> Function:
    def apply(*args: Any, **kwargs: Any) -> Any:
        operands = list(map(_scalar, args))
        if kwargs or not any(isinstance(each, numbers.Symbolic) for each in operands):
            return calls.natively(function, operands, kwargs)
        if name == "log" and len(operands) == 2:
            return operator.truediv(*map(apply, operands))
        if name in _DOMAINS:
            checks.require(numbers.truth(_DOMAINS[name](operands[0]) ^ True), "math domain error")
        floats = function.__module__ == "math" and name in ("pow", "abs")
        return numbers.apply(name, *(numbers.apply("float", x) if floats else x for x in operands))

    return apply


_DOMAINS: dict[str, Callable[[Any], Any]] = {
    "sqrt": lambda x: x < 0,
    **dict.fromkeys(("log", "log2", "log10"), lambda x: x <= 0),
    **dict.fromkeys(("acos", "asin"), lambda x: abs(x) > 1),
    "log1p": lambda x: x <= -1,
}
"""Where each function raises."""


def _index(value: Any) -> Any:
    value = _scalar(value)
    return numbers.real(numbers.size(value)) if numbers.is_number(value) else operator.index(value)


def _range(*args: Any) -> Any:
    bounds = list(map(_index, args))
    if not any(isinstance(each, numbers.Symbolic) for each in bounds):
        return range(*bounds)
    whole = slice(*bounds)
    start, step = (0 if whole.start is None else whole.start), (1 if len(args) < 3 else whole.step)
    checks.require(numbers.size(step), "the step of a range cannot be zero")
    return Range(start, whole.stop, step)


def _extreme(name: str, /, *args: Any, **options: Any) -> Any:
    items = args if len(args) > 1 else flow.definite(args[0])
    if type(items) in (list, tuple, torch.Size) and items and not options:
        items = [each if type(each) is Stretch else flow.definite(each) for each in items]
        kinds = {numbers.kind_of(each) if numbers.is_number(each) else None for each in items}
        if kinds == {int}:
            return numbers.apply(name, items[0], *items)
        if kinds == {float}:
            test = "gt" if name == "max" else "lt"
            return functools.reduce(
                lambda a, b: numbers.apply("ite", numbers.apply(test, b, a), b, a), items
            )
    return calls.call(prelude.extreme, items, name == "max", **options)


def _sorted(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    items = flow.definite(iteration.to_list(iterable))
    if sequences.is_open(items):
        return calls.call(prelude.by_numbers, items, key, reverse)
    keys = items if key is None else [calls.call(key, item) for item in items]
    if text.is_unknown(keys) and len(items) <= _MOST_SORTED:
        return calls.call(prelude.in_order, items, keys, reverse)
    order = calls.outside(sorted, range(len(items)), key=keys.__getitem__, reverse=reverse)
    return [items[position] for position in order]


def _next(source: Any, *default: Any) -> Any:
    node = run.current().node
    is_only_use = isinstance(node, ast.Call) and isinstance(node.args[0], ast.GeneratorExp)
    if is_only_use and isinstance(source, iteration.Lazy):
        return calls.call(prelude.first, source, *default)
    is_caught = any(swallows(StopIteration()) for swallows in run.current().handlers)
    if isinstance(source, iteration.Lazy) and not default and not is_caught:
        return source.advance()
    return calls.natively(next, (source, *default), {})


def _dict(*args: Any, **kwargs: Any) -> Any:
    """The values are not looked at."""
    sources = list(map(flow.definite, args))
    if sources and not hasattr(sources[0], "keys"):
        sources = [sequences.spelled_out(flow.definite(iteration.to_list(sources[0])))]
    return calls.outside(dict, *sources, **kwargs)


def _size(sizes: Any = ()) -> torch.Size:
    return torch.Size(list(map(_index, sequences.spelled_out(iteration.to_list(sizes)))))


def _text(function: Function, conversion: str | None) -> Function:
    def convert(*args: Any, **kwargs: Any) -> Any:
        if args and text.is_unknown(args[0]):
            return text.formatted(args[0], conversion, *args[1:])
        return calls.natively(function, args, kwargs)

    return convert


def _in_scope(function: Function) -> Function:
    def evaluate(code: Any, *tables: Any) -> Any:
        frame = run.current().frames[-1]
        return calls.natively(
            function, (code, *(tables or (frame.function.__globals__, frame.values()))), {}
        )

    return evaluate


def _arange(*args: Any, **kwargs: Any) -> Any:
    """NumPy's is as good as a range wherever it only gives positions."""
    active = run.current()
    are_ints = all(numbers.is_number(x) and numbers.kind_of(x) is int for x in args)
    is_open = are_ints and not kwargs and any(isinstance(x, numbers.Symbolic) for x in args)
    if is_open and active.node in active.frames[-1].definition.positions:
        return _range(*args)
    return calls.natively(np.arange, args, kwargs)


def _interpreted(function: Function) -> Function:
    return lambda *args, **kwargs: calls.call(function, *args, **kwargs)


def _generator(native: Function, own: Function) -> Function:
    return lambda *args, **kwargs: iterators.from_prelude(native, own, args, kwargs)


def _with_name(function: Callable[[], Function]) -> Function:
    return lambda owner, name, *rest: function()(owner, str(flow.definite(name)), *rest)


_OBJECT_METHODS: dict[str, Function] = {
    "__setattr__": lambda *args: attributes.put_plainly(*args),
    "__getattribute__": lambda *args: attributes.plainly(*args),
}
_MATH = (
    name for name in dir(math) if callable(getattr(math, name)) and number_table.supports(name)
)
_TABLE: dict[Any, Function] = {
    **{getattr(math, name): _on_numbers(getattr(math, name), name) for name in _MATH},
    math.fabs: _on_numbers(math.fabs, "abs"),
    math.isfinite: lambda x: abs(_scalar(x)) < math.inf,
    int: _on_numbers(int, "int"),
    float: _on_numbers(float, "float"),
    bool: lambda value=False: numbers.from_truth(operators.truth(value)),
    len: lambda value: operators.length(value),
    isinstance: is_instance,
    type: _type,
    range: _range,
    operator.index: _index,
    operator.getitem: lambda *args: operators.get_item(*args),
    operator.not_: lambda value: numbers.from_truth(1 - operators.truth(value)),
    min: functools.partial(_extreme, "min"),
    max: functools.partial(_extreme, "max"),
    sum: _interpreted(prelude.total),
    any: _interpreted(prelude.any_of),
    all: _interpreted(prelude.all_of),
    functools.reduce: _interpreted(prelude.reduced),
    sorted: _sorted,
    list: lambda items=(): iteration.to_list(items),
    tuple: lambda items=(): sequences.as_tuple(flow.definite(iteration.to_list(items))),
    dict: _dict,
    torch.Size: _size,
    iter: lambda *args: iteration.iterator(*args) if len(args) == 1 else iter(*args),
    next: _next,
    enumerate: lambda *args, **kwargs: iterators.enumerated(*args, **kwargs),
    zip: lambda *args, **kwargs: iterators.zipped(*args, **kwargs),
    map: lambda *args: iterators.mapped(*args),
    filter: lambda *args: iterators.filtered(*args),
    reversed: lambda items: iterators.backwards(items),
    itertools.count: lambda *args, **kwargs: iterators.counting(*args, **kwargs),
    itertools.repeat: lambda *args, **kwargs: iterators.repeating(*args, **kwargs),
    **{native: _generator(native, own) for native, own in prelude.ITERTOOLS.items()},
    np.arange: _arange,
    getattr: _with_name(lambda: attributes.get),
    hasattr: _with_name(lambda: attributes.has),
    setattr: _with_name(lambda: attributes.put),
    delattr: _with_name(lambda: attributes.delete),
    str: _text(str, "s"),
    repr: _text(repr, "r"),
    format: _text(format, None),
    print: _ignore,
    warnings.warn: _ignore,
    **{getattr(logging, name): _ignore for name in _LOG_CALLS},
    id: lambda value: id(flow.definite(value)),
    copy.copy: _shallow_copy,
    locals: lambda: run.current().frames[-1].values(),
    vars: lambda *owner: vars(*owner) if owner else run.current().frames[-1].values(),
    globals: lambda: run.current().frames[-1].function.__globals__,
    builtins.eval: _in_scope(builtins.eval),
    builtins.exec: _in_scope(builtins.exec),
}
_FUNCTIONS = {id(function): replacement for function, replacement in _TABLE.items()}
