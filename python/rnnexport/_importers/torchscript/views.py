"""Tensors that share memory with another, and how a write to one reaches the other."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

from rnnexport._builder import checks, indexing, layout, sizes, slicing, tensors
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torchscript import heap
from rnnexport._importers.torchscript.values import Layout, Ref, Storage, View, new_tensor, now

Read = Callable[[Tensor], Tensor]

_KEEP_ORDER = {"view", "view_as", "unflatten", "squeeze", "unsqueeze", "alias", "detach"}
_RESHAPES = {"reshape", "reshape_as", "flatten", "ravel"}
_SWAPS = {"t", "transpose", "swapaxes", "swapdims", "mT", "numpy_T"}
_OTHERS = {"permute", "movedim", "moveaxis", "diagonal", "unfold", "expand", "expand_as"}
SINGLE = {*_KEEP_ORDER, *_RESHAPES, *_SWAPS, *_OTHERS, "broadcast_to", "select", "slice", "narrow"}
SPLITS = {"split", "split_with_sizes", "chunk", "tensor_split", "unsafe_chunk", "unsafe_split"}


def _view(parent: Ref, read: Read, write: Callable[[Tensor, Tensor], Tensor], order: Layout) -> Ref:
    seen = heap.read(parent)
    # The parent's shape may yet be changed in place, which its views do not follow.
    view = View(copy.copy(parent), read, write, seen, parent.doubts)
    return Ref(parent.storage, read(seen), min(order, parent.layout), view)


def _part_layout(parent: Ref, axis: int) -> Layout:
    leading = parent.first.shape[: checks.axis(axis, parent.first.rank)]
    return Layout.DENSE if all(size == 1 for size in leading) else Layout.IN_ORDER


def select(parent: Ref, axis: int, position: Size) -> Ref:
    return _view(
        parent,
        lambda x: slicing.select(x, axis, position),
        lambda x, part: slicing.assign(x, part, axis, position),
        _part_layout(parent, axis),
    )


def part(parent: Ref, axis: int, start: Size | None, stop: Size | None, step: Size = 1) -> Ref:
    whole = start in (None, 0) and stop in (None, 2**63 - 1)
    return _view(
        parent,
        lambda x: slicing.slice_axis(x, axis, start, stop, step),
        lambda x, new: slicing.assign_slice(x, new, axis, start, stop, step),
        _part_layout(parent, 0 if whole else axis) if step == 1 else Layout.IN_ORDER,
    )


def narrow(parent: Ref, axis: int, start: Size, length: Size) -> Ref:
    return _view(
        parent,
        lambda x: slicing.narrow(x, axis, start, length),
        lambda x, new: slicing.assign_slice(x, new, axis, start, start + length, 1),
        _part_layout(parent, axis),
    )


def reshaped(parent: Ref, read: Read) -> Ref:
    return _view(parent, read, lambda x, new: layout.view(new, x.shape), Layout.DENSE)


def _view_if_dense(parent: Ref, read: Read) -> Ref:
    ref = reshaped(parent, read)
    if ref.view and parent.layout == Layout.AS_INPUTS:
        ref.view = ref.view._replace(doubts=parent.doubts | {now()})
    return ref


def single(name: str, parent: Ref, arguments: Mapping[str, Any], read: Read) -> Ref:
    """The result of one of the `SINGLE` operators, which `read` applies."""

    def size(key: str) -> Any:
        value = arguments[key]
        return tensors.item(value) if isinstance(value, Tensor) else value

    if name == "select":
        return select(parent, checks.pin(size("dim"), "an axis"), size("index"))
    if name == "slice":
        checks.require(sizes.gt(size("step"), 0), "the step of a slice must be positive")
        axis = checks.pin(size("dim"), "an axis")
        return part(parent, axis, size("start"), size("end"), size("step"))
    if name in _RESHAPES and parent.layout < Layout.AS_INPUTS:
        return perhaps_copy(parent, read(heap.read(parent)))
    if name in _RESHAPES:
        return _view_if_dense(parent, read)
    if name in _KEEP_ORDER:
        return reshaped(parent, read)
    if name in _SWAPS:
        return _view(parent, read, lambda _, new: read(new), Layout.UNKNOWN)

    def scatter(x: Tensor, new: Tensor) -> Tensor:
        positions = read(layout.view(layout.iota([x.numel]), x.shape))
        if name == "permute":
            order = [axis % x.rank for axis in arguments["dims"]]
            return layout.transpose(new, [order.index(axis) for axis in range(x.rank)])
        flat = indexing.index_put(layout.view(x, [x.numel]), [positions], new)
        return layout.view(flat, x.shape)

    return _view(parent, read, scatter, Layout.UNKNOWN)


def perhaps_copy(parent: Ref, x: Tensor) -> Ref:
    """The result of an operator that PyTorch makes a copy or a view, as the strides allow."""
    # A view keeps its parent's order of axes in memory.
    return Ref(Storage(x, parent.storage.origins), x, min(parent.layout, Layout.IN_ORDER))


def contiguous(parent: Ref) -> Ref:
    if parent.layout >= Layout.AS_INPUTS:
        return parent if parent.layout == Layout.DENSE else _view_if_dense(parent, lambda x: x)
    x = heap.read(parent)
    return new_tensor(x, shares=frozenset() if _has_gaps(parent) else parent.storage.origins)


def _has_gaps(ref: Ref) -> bool:
    """Whether a view of a dense tensor is sure not to be dense itself, going by its positions."""
    if ref.view is None or ref.view.parent.layout < Layout.AS_INPUTS:
        return False
    shape = ref.view.parent.first.shape
    # A dynamic size may be 1, which makes any order dense.
    if (fixed := tensors.static(shape)) is None or not tensors.worth_folding(fixed):
        return False
    positions = ref.view.read(layout.view(layout.iota([ref.view.parent.first.numel]), shape)).data
    if positions is None:
        return False
    flat = positions.reshape(-1)
    return bool((flat[1:] - flat[:-1] != 1).any())
