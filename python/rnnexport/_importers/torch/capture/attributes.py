"""Python's protocol for attributes, where it would run Python code."""

from __future__ import annotations

from types import FunctionType, ModuleType
from typing import Any

import torch
from torch import nn

from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.values import ABSENT
from rnnexport._importers.torch.capture import (
    calls,
    flow,
    mirrors,
    numbers,
    quantized_calls,
    run,
    tensor_methods,
)
from rnnexport._importers.torch.capture.proxies import Draw, Either, Forgotten, Message, Range
from rnnexport._importers.torch.capture.world import may_be_absent
from rnnexport._importers.torch.private import modules


def lookup(kind: type, name: str, after: type | None = None) -> Any:
    owners = kind.__mro__[kind.__mro__.index(after) + 1 :] if after else kind.__mro__
    return next((vars(owner)[name] for owner in owners if name in vars(owner)), None)


def special(value: Any, name: str) -> FunctionType | None:
    """A special method, if it is written in Python, and not by us."""
    if isinstance(value, numbers.Symbolic | Message | Range):
        return None
    method = lookup(type(value), name)
    return method if type(method) is FunctionType else None


def is_open(owner: Any) -> bool:
    """Whether its methods depend on a choice."""
    return type(owner) is Either or id(owner) in run.current().world.undecided


def call(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return flow.deciding(lambda: calls.apply(get(flow.definite(owner), name), args, kwargs))


def get(owner: Any, name: str, *default: Any) -> Any:
    if type(owner) is Draw and name == "item":
        return owner.item

    def find() -> Any:
        try:
            return _get(flow.definite(owner), name)
        except AttributeError:
            if not default:
                raise
            return default[0]

    return flow.deciding(find)


def has(owner: Any, name: str) -> Any:
    def test() -> bool:
        try:
            _get(flow.definite(owner), name)
        except AttributeError:
            return False
        return True

    return flow.deciding(test)


def _present(value: Any) -> Any:
    if type(value) is Forgotten:
        value.complain()
    if type(value) is Either:
        known = heap.narrowed(value.choice)
        if known is ABSENT or may_be_absent(known):
            value.complain()
    return value


def _get(owner: Any, name: str) -> Any:
    kind = type(owner)
    if issubclass(kind, ModuleType | type | numbers.Symbolic):
        return getattr(owner, name)
    if kind is Message:
        return getattr(str(owner), name)
    if issubclass(kind, torch.Tensor) and tensor_methods.is_property(name):
        if quantized_calls.is_quantized(owner):
            return quantized_calls.get_property(owner, name)
        return tensor_methods.get_property(owner, name)
    if issubclass(kind, torch.jit.ScriptModule):
        return run.current().scripted.get(owner, name)
    if kind is super:
        found = lookup(owner.__self_class__, name, owner.__thisclass__)
        is_property = isinstance(found, property) and not isinstance(owner.__self__, type)
        return calls.call(found.fget, owner.__self__) if is_property else getattr(owner, name)
    try:
        if method := special(owner, "__getattribute__"):
            return calls.call(method, owner, name)
        return plainly(owner, name)
    except AttributeError:
        if (method := special(owner, "__getattr__")) is None:
            raise
    if method is nn.Module.__getattr__:
        return _present(method(owner, name))
    return calls.call(method, owner, name)


def plainly(owner: Any, name: str) -> Any:
    """`object.__getattribute__`."""
    descriptor = lookup(kind := type(owner), name)
    if isinstance(descriptor, property) and descriptor.fget and not special(descriptor, "__get__"):
        return calls.call(descriptor.fget, owner)
    getter = special(descriptor, "__get__")
    if getter and (hasattr(descriptor, "__set__") or name not in mirrors.attributes_of(owner)):
        return calls.call(getter, descriptor, owner, kind)
    base: Any = object if special(owner, "__getattribute__") else kind
    return _present(base.__getattribute__(owner, name))


def put(owner: Any, name: str, value: Any) -> None:
    def store() -> None:
        target = flow.definite(owner)
        method = special(target, "__setattr__")
        if isinstance(target, torch.Tensor) and tensor_methods.is_property(name):
            tensor_methods.set_property(target, name, value)
        elif isinstance(target, torch.jit.ScriptModule):
            run.current().scripted.put(target, name, value)
        elif method:
            calls.call(method, target, name, value)
        elif isinstance(target, type | ModuleType):
            setattr(target, name, value)
        else:
            put_plainly(target, name, value)

    flow.deciding(store)


def put_plainly(owner: Any, name: str, value: Any) -> None:
    """`object.__setattr__`."""
    descriptor = lookup(type(owner), name)
    if isinstance(descriptor, property) and descriptor.fset:
        calls.call(descriptor.fset, owner, value)
    elif setter := special(descriptor, "__set__"):
        calls.call(setter, descriptor, owner, value)
    else:
        base: Any = object if special(owner, "__setattr__") else type(owner)
        base.__setattr__(owner, name, value)


def put_in_module(module: nn.Module, name: str, value: Any) -> None:
    """`nn.Module.__setattr__`, which has no need to know which option an `Either` is."""
    table = modules.table_for(module, name)
    if table is None or flow.holds(value, modules.is_registered_when_set) is not False:
        calls.interpret(nn.Module.__setattr__, (module, name, value), {})
    elif table is mirrors.attributes_of(module):
        put_plainly(module, name, value)
    else:
        table[name] = value


def delete(owner: Any, name: str) -> None:
    def remove() -> None:
        target = flow.definite(owner)
        if method := special(target, "__delattr__"):
            calls.call(method, target, name)
        else:
            _present(mirrors.attributes_of(target).get(name))
            delattr(target, name)

    flow.deciding(remove)
