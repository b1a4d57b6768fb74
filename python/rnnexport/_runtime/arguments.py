"""The general form of a call: converts any valid arguments, and explains invalid ones."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnexport._errors import InputError
from rnnexport._runtime.arrays import (
    dense,
    describe_value,
    is_lazy,
    is_torch,
    mark_changed,
    memory_of,
    view_of,
)
from rnnexport._runtime.plan import value_of
from rnnexport._runtime.signature import TensorSpec
from rnnexport._structure import (
    Constant,
    Container,
    FixedArray,
    Node,
    Omissible,
    Parameter,
    Plain,
    Scalar,
    Structure,
    Tensor,
    entries_of,
    tensors_in,
)

# The effort after which NumPy gives up deciding whether two arrays overlap.
_OVERLAP_EFFORT: Any = 100_000


class Arguments:
    """One call's arguments as the dense arrays that the model takes.

    The tensors that `set_aside` picks are left as they are, in `aside`.
    """

    def __init__(
        self,
        structure: Structure,
        specs: Sequence[TensorSpec],
        args: Sequence[object],
        kwargs: Mapping[str, object],
        set_aside: Callable[[object], bool] | None = None,
    ) -> None:
        self.has_torch = False
        self.aside: dict[int, object] = {}
        self._set_aside = set_aside
        self._specs = specs
        self._given: dict[int, object] = {}
        self._views: dict[int, NDArray[Any]] = {}
        self._updates, parameters = structure.updates, structure.parameters
        self._values: dict[str, Any] = {}
        for parameter, value in zip(parameters, _bind(parameters, args, kwargs), strict=True):
            self._values[parameter.name] = value
            self._flatten(parameter.node, value, parameter.name)
        for index in structure.dense_inputs:
            self._check_dense(index)
        self.dense = {
            i: dense(self._views[i], spec, f"input '{spec.name}'")
            for i, spec in enumerate(specs)
            if i not in self.aside
        }
        self.arrays = tuple(self.dense.values())
        self._mutated = [i for i in self.dense if specs[i].mutated]
        for index in self._mutated:
            self._check_writable(index)

    def write_back(self, returned: Any) -> Any:
        """Passes on what the model did to copies of its arguments, and gives its result."""
        for index in self._mutated:
            given: Any = self._given[index]
            new = self.dense[index]
            if is_lazy(given):
                new = np.conj(new) if given.is_conj() else new
                self._memory(index)[...] = -new if given.is_neg() else new
            elif new is not self._views[index]:
                self._views[index][...] = new
            mark_changed(given)
        if not self._updates:
            return returned
        result, *contents = returned
        targets = [
            functools.reduce(_part, update.path, self._values[update.parameter])
            for update in self._updates
        ]
        for update, target, items in zip(self._updates, targets, contents, strict=True):
            for key in update.kept:
                items[key] = _part(target, key)
            if isinstance(target, list):
                target[:] = items
            elif isinstance(target, MutableMapping):
                target.clear()
                target.update(items)
            elif entries_of(target) is not None:
                for key, item in items.items():
                    object.__setattr__(target, key, item)
        return result

    def _memory(self, index: int) -> NDArray[Any]:
        given = self._given[index]
        return memory_of(given) if is_lazy(given) else self._views[index]

    def _check_dense(self, index: int) -> None:
        given, is_host = self._given[index], index in self._views
        if not (self._memory(index).flags.c_contiguous if is_host else _is_contiguous(given)):
            raise InputError(
                f"input '{self._specs[index].name}' must be contiguous: the model writes in place "
                "through reshape or contiguous, so its results depend on the input's strides"
            )

    def _flatten(self, node: Node, value: object, path: str) -> None:
        self.has_torch |= is_torch(value)
        match node:
            case Tensor(index) | Scalar(index):
                spec = self._specs[index]
                if isinstance(value, np.generic) and isinstance(node, Scalar):
                    value = value.item()
                self._given[index] = value
                if isinstance(value, int | float | complex) and not spec.shape and not spec.mutated:
                    self._views[index] = _number_as_array(value, spec.dtype, path)
                elif self._set_aside is not None and self._set_aside(value):
                    self.aside[index] = value
                else:
                    self._views[index] = view_of(value, f"argument '{path}'")
            case Constant(expected):
                _check_constant(value, expected, path)
            case FixedArray():
                _check_fixed_array(value, node.array(), path)
            case Omissible(inner, shapes) if value is None:
                for index, shape in zip(tensors_in(inner), shapes, strict=True):
                    empty = np.zeros(shape, self._specs[index].dtype)
                    self._given[index] = self._views[index] = empty
            case Omissible(inner):
                self._flatten(inner, value, path)
            case Container():
                for item, (key, part) in zip(node.items, _parts(node, value, path), strict=True):
                    self._flatten(item, part, f"{path}[{key!r}]")

    def _check_writable(self, index: int) -> None:
        view, label = self._memory(index), f"mutated input '{self._specs[index].name}'"
        if not view.flags.writeable or isinstance(self._given[index], np.generic):
            raise InputError(f"{label} is read-only")
        if _overlaps_itself(view):
            raise InputError(f"{label} has elements that share memory")
        for other in self._views:
            if other != index and _overlap(view, self._memory(other)):
                raise InputError(f"{label} overlaps input '{self._specs[other].name}'")


def _part(container: Any, key: Plain) -> Any:
    entries = entries_of(container)
    return (container if entries is None else entries)[key]


def _is_contiguous(device_tensor: Any) -> bool:
    """Those that are not torch's are refused later if they are not."""
    return not is_torch(device_tensor) or device_tensor.is_contiguous()


def _bind(
    parameters: Sequence[Parameter], args: Sequence[object], kwargs: Mapping[str, object]
) -> list[object]:
    names = ", ".join(parameter.name for parameter in parameters)
    positional = [i for i, parameter in enumerate(parameters) if parameter.passing != "keyword"]
    if len(args) > len(positional):
        raise InputError(
            f"got {len(args)} positional arguments, expected at most {len(positional)} ({names})"
        )
    values = dict(zip(positional, args, strict=False))
    by_name = {p.name: i for i, p in enumerate(parameters) if p.passing != "positional"}
    for name, value in kwargs.items():
        if name not in by_name:
            raise InputError(f"unexpected keyword argument '{name}'; the model takes ({names})")
        if by_name[name] in values:
            raise InputError(f"argument '{name}' is given twice")
        values[by_name[name]] = value
    for index, parameter in enumerate(parameters):
        if index in values:
            continue
        if parameter.default is None:
            raise InputError(f"argument '{parameter.name}' is missing; the model takes ({names})")
        values[index] = value_of(parameter.default)
    return [values[index] for index in range(len(parameters))]


def _parts(node: Container, value: object, path: str) -> list[tuple[Plain, object]]:
    """The items of `value`, with their keys, in the order of the node's."""
    entries = entries_of(value)
    if node.kind not in ("dict", "dataclass"):
        if isinstance(value, tuple | list) and len(value) == len(node.items):
            return list(enumerate(value))
        found, expected = describe_value(value), f"a {node.kind} of {len(node.items)}"
    elif entries is None:
        found, expected = describe_value(value), f"a {node.kind} with keys {list(node.keys)}"
    elif set(entries) == set(node.keys):
        return [(key, entries[key]) for key in node.keys]
    else:
        found, expected = f"a {node.kind} with keys {list(entries)}", f"keys {list(node.keys)}"
    raise InputError(f"argument '{path}' is {found}, expected {expected}")


def _number_as_array(number: complex, dtype: np.dtype[Any], path: str) -> NDArray[Any]:
    is_lossy = (
        (dtype.kind == "b" and not isinstance(number, bool))
        or (dtype.kind in "iu" and isinstance(number, float))
        or (dtype.kind != "c" and isinstance(number, complex))
    )
    if is_lossy:
        raise InputError(f"argument '{path}' is {number!r}, expected a value of type {dtype}")
    try:
        return np.array(number, dtype)
    except OverflowError as error:
        raise InputError(f"argument '{path}' is {number}, which overflows {dtype}") from error


def _check_constant(value: object, expected: Plain, path: str) -> None:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(expected, float):
        is_same = isinstance(value, int | float) and (
            value == expected or (math.isnan(expected) and value != value)
        )
    else:
        is_same = isinstance(value, type(expected)) and value == expected
    if not is_same or isinstance(value, bool) != isinstance(expected, bool):
        raise InputError(
            f"argument '{path}' is {describe_value(value)}, "
            f"but the model was compiled for {expected!r}"
        )


def _check_fixed_array(value: object, expected: NDArray[Any], path: str) -> None:
    is_number = isinstance(value, int | float | complex)
    array = np.asarray(value) if is_number else view_of(value, f"argument '{path}'")
    if array.dtype.kind not in "biufc" or not np.array_equal(array, expected, equal_nan=True):
        raise InputError(
            f"argument '{path}' is {array!r}, but the model was compiled for {expected!r}"
        )


def _overlaps_itself(array: NDArray[Any]) -> bool:
    """False if each axis steps over all that the finer ones cover, as in any slice."""
    covered = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < covered and array.size > 0:
            return True
        covered += stride * (size - 1)
    return False


def _overlap(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return np.shares_memory(first, second, max_work=_OVERLAP_EFFORT)
    except np.exceptions.TooHardError:
        return True
