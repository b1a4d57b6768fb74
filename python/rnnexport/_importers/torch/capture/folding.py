"""Has PyTorch compute, once, whatever depends on weights and constants alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from rnnexport._builder import context, dtypes, symbols, tensors
from rnnexport._builder.dtypes import Array
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch import strides, values
from rnnexport._importers.torch.abstract import heap, views
from rnnexport._importers.torch.abstract.values import Layout, Ref, new_tensor
from rnnexport._importers.torch.capture import numbers, run
from rnnexport._importers.torch.capture.proxies import Traced, Unusable

_SUFFIX = ".computed"
_ANONYMOUS = "constant"
_MOST_FROM_NOTHING, _MOST_FROM_WEIGHTS = 1 << 16, 1 << 26


class NotConstant(Exception):
    pass


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return change(value)
    items = [mapped(change, item) for item in value]
    if isinstance(value, list):
        return items
    return type(value)(items) if hasattr(value, "n_fields") else tuple(items)


def data_of(ref: Ref) -> Array | None:
    """Its elements, if they are known when compiling."""
    if ref.view is None:
        return heap.read(ref).data
    if (parent := data_of(ref.view.parent)) is None or ref.first.static_shape is None:
        return None
    point = context.checkpoint()
    data = ref.view.read(tensors.constant(parent)).data
    context.rollback(point)
    return data


def _ref(tensor: torch.Tensor) -> Ref | None:
    """None for a tensor of a kind that only PyTorch can work on."""
    try:
        return run.current().world.ref(tensor)
    except UnsupportedError:
        return None


def is_known(value: Any) -> bool:
    for leaf in leaves(value):
        if isinstance(leaf, torch.Tensor):
            if (ref := _ref(leaf)) and data_of(ref) is None:
                return False
        elif isinstance(leaf, numbers.Symbolic | Unusable):
            return False
    return True


def as_torch(data: Array) -> torch.Tensor:
    if data.dtype == dtypes.BF16:
        return torch.from_numpy(np.array(data).view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(np.array(data))


def concrete(value: Any) -> Any:
    """With a real copy of each tensor, all of which are known."""

    def convert(leaf: Any) -> Any:
        ref = _ref(leaf) if isinstance(leaf, torch.Tensor) else None
        return leaf if ref is None or (data := data_of(ref)) is None else as_torch(data)

    return mapped(convert, value)


def _weight_name(value: Any) -> str:
    for leaf in leaves(value):
        if isinstance(leaf, torch.Tensor) and (ref := _ref(leaf)):
            x = heap.current().peek(ref.storage)
            name = x.source.name if isinstance(x.source, symbols.Symbol) else x.name
            if name != _ANONYMOUS:
                return str(name).removesuffix(_SUFFIX) + _SUFFIX
    return _ANONYMOUS


def is_worth_keeping(result: Any, operands: Any) -> bool:
    """Whether it is no great burden on the library, beside what it was made from."""
    size = sum(leaf.numel() for leaf in leaves(result) if isinstance(leaf, torch.Tensor))
    if _weight_name(operands) != _ANONYMOUS:
        return size <= _MOST_FROM_WEIGHTS
    refs = (_ref(leaf) for leaf in leaves(operands) if isinstance(leaf, torch.Tensor))
    held = (heap.current().peek(ref.storage) for ref in refs if ref)
    stored = (x for x in held if x.fill is None and x.spell_out is None)
    return size <= max(_MOST_FROM_NOTHING, sum(math.prod(x.static_shape or ()) for x in stored))


def adopted(result: Any, operands: Any = ()) -> Any:
    """New tensors from PyTorch, as the model's own. Those that we cannot hold stay PyTorch's."""
    name = _weight_name(operands)

    def convert(leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf
        try:
            data = np.array(values.array(leaf, name), order="C")
        except UnsupportedError:
            return leaf
        ref = new_tensor(tensors.constant(data, name=name))
        if not leaf.is_contiguous():
            ref.layout, ref.find_strides = Layout.UNKNOWN, leaf.stride
        return run.current().world.real(ref)

    return mapped(convert, result)


def prepare_write(ref: Ref) -> None:
    """Lets a write of known values to a part of a known tensor fold too."""
    whole: Tensor = heap.load(ref.storage)
    data = whole.data if ref.view and whole.constant is None else None
    if data is not None and data.size <= _MOST_FROM_WEIGHTS:
        heap.store(ref.storage, tensors.constant(np.array(data)))


def typical(value: Any, device: str) -> Any:
    """With tensors of ones, in typical sizes and their own strides, to try an operator on."""

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, numbers.Symbolic):
            return 1.0 if leaf.kind is float else leaf.kind(strides.typical(numbers.size(leaf)))
        if type(leaf) is not Traced:
            return leaf.to(device) if isinstance(leaf, torch.Tensor) else leaf
        shape = list(map(strides.typical, leaf.ref.first.shape))
        dtype = values.torch_type(leaf.ref.first.dtype)
        if device != "meta":
            return torch.ones(shape, dtype=dtype)
        if (own := views.strides_of(leaf.ref)) is None:
            raise NotConstant
        return torch.empty_strided(
            shape, list(map(strides.typical, own)), dtype=dtype, device=device
        )

    return mapped(convert, value)
