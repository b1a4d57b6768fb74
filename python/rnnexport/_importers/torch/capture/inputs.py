"""A module's example inputs: their nesting, their tensors, and how each axis may vary."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from rnnexport import _structure
from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers.request import Leaf, Request
from rnnexport._importers.torch import locations

AxisId = tuple[int, int]
"""An input's position among the tensors, and one of its axes."""

_OPTIONAL = re.compile(r"^(\w+\.)?Optional\[|^None \||\| None$|^(\w+\.)?Union\[.*None(Type)?\]$")
_Kind = inspect.Parameter
_PASSING: dict[Any, _structure.Passing] = {
    _Kind.POSITIONAL_ONLY: "positional",
    _Kind.POSITIONAL_OR_KEYWORD: "either",
    _Kind.KEYWORD_ONLY: "keyword",
}


class Call:
    """One call of a function, with its tensors taken out."""

    def __init__(self, method: str, function: Callable[..., Any], request: Request) -> None:
        self.method, self.request = method, request
        try:
            signature = inspect.signature(function)
        except NameError as error:
            # From Python 3.14 on, an annotation is evaluated only when it is read.
            raise UnsupportedError(
                f"the annotations of {request.method} cannot be read, as {error}. "
                "Start its file with `from __future__ import annotations`",
                locations.of_error(error),
            ) from error
        try:
            signature.bind(*request.args, **request.kwargs)
        except TypeError as error:
            raise InputError(f"the example inputs do not fit {request.method}: {error}") from error
        declared = list(_spelled_out(signature, request))
        names = [parameter.name for parameter in declared]
        self.inputs = [
            dataclasses.replace(leaf, example=_as_tensor(leaf.example))
            for leaf in request.leaves(names if request.has_examples else [])
            if _is_input(leaf.example)
        ]
        _check_sizes(self.inputs)
        self._examples = request.bind(names)
        self.parameters = self._describe(declared)
        self.optional = [
            each.name
            for each in declared
            if each.name in request.starts_as_none
            or (_may_be_none(each) and not request.becomes_state(each.name))
        ]
        """The parameters that are declared to take None."""

    def _describe(self, declared: Sequence[inspect.Parameter]) -> tuple[_structure.Parameter, ...]:
        positions = iter(range(len(self.inputs)))

        def leaf(value: object, _: str) -> _structure.Node | None:
            return _structure.Tensor(next(positions)) if _is_input(value) else None

        parameters = []
        skipped = False
        for parameter in declared:
            name, default = parameter.name, _plain_default(parameter)
            node = default
            if name in self._examples:
                node = _structure.describe(self._examples[name], leaf, name)
            # Positions past a parameter that the compiled model lacks would be misread.
            skipped |= node is None
            if node is not None:
                passing = "keyword" if skipped else _PASSING[parameter.kind]
                parameters.append(_structure.Parameter(name, node, passing, default))
        return tuple(parameters)

    def bound(self, tensors: Sequence[Any]) -> dict[str, Any]:
        """The arguments by name, around other tensors."""
        remaining = iter(tensors)
        return {name: _refill(example, remaining) for name, example in self._examples.items()}

    def passed(self, bound: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The positional and keyword arguments."""
        keywords = {name: bound[name] for name in self.request.kwargs}
        return [value for name, value in bound.items() if name not in keywords], keywords

    def with_tensors(
        self, tensors: Sequence[torch.Tensor], omitted: str | None
    ) -> tuple[list[Any], dict[str, Any]]:
        return self.passed(self.bound(tensors) | ({omitted: None} if omitted else {}))


def _check_sizes(inputs: Sequence[Leaf]) -> None:
    roots: dict[str, int] = {}
    for leaf in inputs:
        for position, axis in leaf.dynamic_axes.items():
            size = leaf.example.shape[position]
            root, remainder = divmod(size - axis.offset, axis.scale)
            what = f"axis {position} of the example for '{leaf.name}'"
            if remainder or root < axis.minimum or root > (axis.maximum or root):
                raise InputError(f"{what} has size {size}, which its Dim does not allow")
            if axis.name and roots.setdefault(axis.name, root) != root:
                raise InputError(
                    f"{what} gives '{axis.name}' the size {root}, "
                    f"but an earlier axis gives it {roots[axis.name]}"
                )


def _may_be_none(parameter: inspect.Parameter) -> bool:
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    return parameter.default is None or bool(_OPTIONAL.search(annotation))


def _spelled_out(signature: inspect.Signature, request: Request) -> Iterator[inspect.Parameter]:
    """The parameters, with one for each example that `*args` or `**kwargs` would collect."""
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.kind is _Kind.VAR_POSITIONAL:
            for i in range(len(request.args) - position):
                yield _Kind(f"{parameter.name}_{i}", _Kind.POSITIONAL_ONLY)
        elif parameter.kind is _Kind.VAR_KEYWORD:
            extra = (name for name in request.kwargs if name not in signature.parameters)
            yield from (_Kind(name, _Kind.KEYWORD_ONLY) for name in extra)
        else:
            yield parameter


def _plain_default(parameter: inspect.Parameter) -> _structure.Node | None:
    parts = parameter.default if isinstance(parameter.default, tuple) else (parameter.default,)
    if not all(isinstance(part, _structure.Plain) for part in parts):
        return None
    return _structure.describe(parameter.default, lambda *_: None, parameter.name)


def _is_input(value: object) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray)


def _as_tensor(value: Any) -> torch.Tensor:
    tensor = value if isinstance(value, torch.Tensor) else torch.from_numpy(value.copy())
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        raise InputError("an example input must be a dense tensor that holds data")
    return tensor.detach().cpu().clone(memory_format=torch.contiguous_format)


def _refill(example: Any, tensors: Iterator[torch.Tensor]) -> Any:
    if _is_input(example):
        return next(tensors)
    entries = _structure.entries_of(example)
    if entries is not None or isinstance(example, tuple | list):
        parts = example if entries is None else entries.values()
        return _structure.remade(example, [_refill(item, tensors) for item in parts])
    return example


def resized(inputs: Sequence[Leaf], sizes: Mapping[AxisId, int]) -> list[torch.Tensor]:
    """Fresh copies of the examples, tiled or cut to new sizes."""
    tensors = [each.example.clone() for each in inputs]
    for (position, axis), size in sizes.items():
        tensor = tensors[position]
        if tensor.shape[axis] == 0:
            tensors[position] = tensor.new_ones(
                *tensor.shape[:axis], size, *tensor.shape[axis + 1 :]
            )
        else:
            tensors[position] = tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])
    return tensors
