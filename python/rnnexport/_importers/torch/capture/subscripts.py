"""`x[key]` for a tensor, step by step as PyTorch does it."""

from __future__ import annotations

from typing import Any

import torch

from rnnexport._builder import context, dtypes
from rnnexport._builder.dtypes import BOOL, U8
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.capture import (
    aten_calls,
    flow,
    numbers,
    quantized_calls,
    run,
    sequences,
    tensor_methods,
)
from rnnexport._importers.torch.capture.proxies import Range

_LONGEST_TUPLE = 32


def _form(tensor: torch.Tensor) -> Tensor:
    return run.current().world.ref(tensor).first


def _parts(key: Any) -> list[Any]:
    key = flow.definite(key)
    is_short_list = type(key) is list and len(key) < _LONGEST_TUPLE and not sequences.is_open(key)
    nests = (torch.Tensor, list, tuple, slice, type(None), type(Ellipsis))
    if isinstance(key, tuple) or (is_short_list and any(isinstance(each, nests) for each in key)):
        return list(map(_part, key))
    return [_part(key)]


def _part(item: Any) -> Any:
    item = flow.definite(item)
    if type(item) is slice:
        return slice(*map(_bound, (item.start, item.stop, item.step)))
    if type(item) is Range:
        return aten_calls.call("arange", item.start, item.stop, item.step)
    item = aten_calls.settled(item)
    if isinstance(item, list):
        return tensor_methods.new_tensor(item, dtype=None if item else torch.int64)
    if isinstance(item, torch.Tensor) and _form(item).rank == 0:
        number = aten_calls.call("item", item)
        return number != 0 if _form(item).dtype == U8 else number
    return item


def _bound(value: Any) -> Any:
    return None if flow.definite(value) is None else numbers.real(sequences.index(value))


def _axes_taken(part: Any) -> int:
    if isinstance(part, torch.Tensor):
        return _form(part).rank if _form(part).dtype in (BOOL, U8) else 1
    return int(part is not None and part is not Ellipsis and not isinstance(part, bool))


def _narrowed(tensor: torch.Tensor, key: Any) -> tuple[torch.Tensor, list[Any]]:
    """The view that integers and slices give, and the tensors that then index it, by axis."""
    parts = _parts(key)
    spare = _form(tensor).rank - sum(map(_axes_taken, parts))
    if spare < 0:
        raise IndexError(f"too many indices for a tensor with {_form(tensor).rank} axes")
    axis, indices = 0, list[Any]()
    for part in parts:
        if part is Ellipsis:
            axis, indices = axis + spare, indices + [None] * spare
        elif type(part) is slice:
            if any(each is not None for each in (part.start, part.stop, part.step)):
                step = 1 if part.step is None else part.step
                tensor = aten_calls.call("slice", tensor, axis, part.start, part.stop, step)
            axis, indices = axis + 1, [*indices, None]
        elif part is None or isinstance(part, bool):
            tensor = aten_calls.call("unsqueeze", tensor, axis)
            mask = None if part is None else tensor_methods.new_tensor([part])
            axis, indices = axis + 1, [*indices, mask]
        elif isinstance(part, torch.Tensor):
            if dtypes.is_float(_form(part).dtype):
                raise IndexError("tensors used as indices must hold integers or bools")
            axis, indices = axis + _axes_taken(part), [*indices, part]
        elif isinstance(part, int):
            tensor = aten_calls.call("select", tensor, axis, part)
        else:
            raise context.unsupported(f"a tensor cannot be indexed by a {type(part).__name__}")
    while indices and indices[-1] is None:
        indices.pop()
    return tensor, indices


def get(tensor: torch.Tensor, key: Any) -> Any:
    if quantized_calls.is_quantized(tensor):
        return quantized_calls.through_levels(get, tensor, key)
    view, indices = _narrowed(tensor, key)
    if indices:
        return aten_calls.call("index", view, indices)
    return aten_calls.call("alias", view) if view is tensor else view


def put(tensor: torch.Tensor, key: Any, value: Any) -> None:
    value = aten_calls.settled(value)
    view, indices = _narrowed(tensor, key)
    if not isinstance(value, torch.Tensor):
        value = tensor_methods.new_tensor(value, dtype=tensor_methods.dtype_of(view))
    while _form(value).rank > (0 if indices else _form(view).rank) and _form(value).shape[0] == 1:
        value = aten_calls.call("select", value, 0, 0)
    while not indices and _form(value).rank > _form(view).rank:
        value = aten_calls.call("view", value, tensor_methods.shape_of(value)[1:])
    if indices:
        aten_calls.call("index_put_", view, indices, value)
    else:
        aten_calls.call("copy_", view, value)
