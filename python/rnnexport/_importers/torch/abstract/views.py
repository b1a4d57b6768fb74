"""Tensors that share memory with another, and how a write to one reaches the other."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

from rnnexport._builder import (
    arith,
    checks,
    context,
    dtypes,
    indexing,
    layout,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import strides
from rnnexport._importers.torch.abstract import heap, placement
from rnnexport._importers.torch.abstract.placement import Placement
from rnnexport._importers.torch.abstract.values import Layout, Ref, Storage, View, new_tensor, now
from rnnexport._importers.torch.aten.complexes import INVERSES
from rnnexport._importers.torch.strides import Strides

Read = Callable[[Tensor], Tensor]

_KEEP_ORDER = {"view", "view_as", "unflatten", "squeeze", "unsqueeze", "alias", "detach"}
_RESHAPES = {"reshape", "reshape_as", "flatten", "ravel"}
_SWAPS = {"t", "transpose", "swapaxes", "swapdims", "mT", "numpy_T"}
_ADJOINTS = {"mH", "adjoint", "matrix_H"}
_PERMUTATIONS = {"permute", "movedim", "moveaxis"}
_OTHERS = {*_PERMUTATIONS, "diagonal", "unfold", "expand", "expand_as"}
SINGLE = {*_KEEP_ORDER, *_RESHAPES, *_SWAPS, *_OTHERS, "broadcast_to", "select", "slice", "narrow"}
SINGLE |= INVERSES.keys()
SPLITS = {"split", "split_with_sizes", "chunk", "tensor_split", "unsafe_chunk", "unsafe_split"}


def _view(
    parent: Ref,
    read: Read,
    write: Callable[[Tensor, Tensor], Tensor],
    order: Layout,
    restride: Callable[[Strides], Strides | None],
    place: Callable[[Placement, Tensor], Placement | None],
) -> Ref:
    seen = heap.read(parent)
    first = read(seen)
    # The parent's shape may yet be changed in place, which its views do not follow.
    view = View(copy.copy(parent), read, write, seen, parent.doubts, lambda at: place(at, first))
    view = view._replace(is_turned=order == Layout.UNKNOWN or _is_turned(parent))

    def find_strides() -> Strides | None:
        own = strides_of(view.parent)
        return None if own is None else restride(own)

    ref = Ref(parent.storage, first, min(order, parent.layout), view, now(), find_strides)
    if parent.view and parent.view.positions:
        # A write to it would otherwise gather and scatter all of the parent.
        return _straight(ref, placement_of(ref) or positions(ref))
    return ref


def _straight(ref: Ref, where: Tensor | Placement) -> Ref:
    """The same view, as one that goes to the whole in one step."""
    direct = at(whole(ref), where)
    direct.layout, direct.find_strides = ref.layout, ref.find_strides
    direct.view = direct.view and direct.view._replace(doubts=ref.doubts)
    return direct


def _is_turned(ref: Ref) -> bool:
    return ref.view is not None and ref.view.is_turned


def _part_layout(parent: Ref, axis: int) -> Layout:
    leading = parent.first.shape[: checks.axis(axis, parent.first.rank)]
    return Layout.DENSE if all(size == 1 for size in leading) else Layout.IN_ORDER


def select(parent: Ref, axis: int, position: Size) -> Ref:
    return _view(
        parent,
        lambda x: slicing.select(x, axis, position),
        lambda x, part: slicing.assign(x, part, axis, position),
        _part_layout(parent, axis),
        lambda own: [each for k, each in enumerate(own) if k != axis % len(own)],
        lambda at, _: placement.selected(at, axis, position),
    )


def part(parent: Ref, axis: int, start: Size | None, stop: Size | None, step: Size = 1) -> Ref:
    whole = start in (None, 0) and stop in (None, 2**63 - 1)
    return _view(
        parent,
        lambda x: slicing.slice_axis(x, axis, start, stop, step),
        lambda x, new: slicing.assign_slice(x, new, axis, start, stop, step),
        _part_layout(parent, 0 if whole else axis) if step == 1 else Layout.IN_ORDER,
        lambda own: [each * step if k == axis % len(own) else each for k, each in enumerate(own)],
        lambda at, _: placement.along(
            at, axis, slicing.python_span(at.shape[axis], start, stop, step)
        ),
    )


def narrow(parent: Ref, axis: int, start: Size, length: Size) -> Ref:
    return _view(
        parent,
        lambda x: slicing.narrow(x, axis, start, length),
        lambda x, new: slicing.assign_slice(x, new, axis, start, start + length, 1),
        _part_layout(parent, axis),
        list,
        lambda at, _: placement.along(at, axis, slicing.Span(start, length)),
    )


def reshaped(parent: Ref, read: Read) -> Ref:
    old = parent.first

    def restride(own: Strides) -> Strides | None:
        """Known where only axes of size 1 come and go."""
        kept = [(size, step) for size, step in zip(old.shape, own, strict=True) if size != 1]
        if [size for size, _ in kept] != [size for size in ref.first.shape if size != 1]:
            return None
        steps = (step for _, step in kept)
        return [1 if size == 1 else next(steps) for size in ref.first.shape]

    ref = _view(
        parent,
        read,
        lambda x, new: layout.view(new, x.shape),
        Layout.DENSE,
        restride,
        lambda at, x: placement.reshaped(at, x.shape),
    )
    # Each write to a part of it would copy all of it out of the whole, and back.
    is_split = sum(n != 1 for n in ref.first.shape) > sum(n != 1 for n in old.shape)
    is_written = parent.storage in heap.current().writes
    if is_split and is_written and _is_turned(parent) and (found := placement_of(ref)):
        return _straight(ref, found)
    return ref


def whole(ref: Ref) -> Ref:
    return ref if ref.view is None else whole(ref.view.parent)


def positions(ref: Ref) -> Tensor:
    """Where each of its elements lies in the `whole`, in row-major order."""
    if ref.view is None:
        return layout.view(layout.iota([ref.first.numel]), ref.first.shape)
    if ref.view.changes_numbers:
        raise context.unsupported(
            "a view between real and complex numbers, or a conjugate, cannot be written after it "
            "has crossed a branch or a loop; take the view there, or write to a .clone()"
        )
    return ref.view.positions or ref.view.read(positions(ref.view.parent))


def placement_of(ref: Ref) -> Placement | None:
    """The same as a few numbers, if strides can say it."""
    if ref.view is None:
        return Placement.of_whole(ref.first.shape)
    above = placement_of(ref.view.parent)
    found = above and ref.view.place and ref.view.place(above)
    return found._replace(shape=ref.first.shape) if found else None


def at(parent: Ref, where: Tensor | Placement, *, has_crossed: bool = False) -> Ref:
    """The inverse of `positions` and of `placement_of`."""
    known = where if isinstance(where, Placement) else None
    places = copy.copy(where.positions() if isinstance(where, Placement) else where)
    places.limits = (0, parent.first.numel)

    def write(x: Tensor, new: Tensor) -> Tensor:
        return layout.view(indexing.scatter(layout.flatten(x), [places], new, wrap=False), x.shape)

    def read(x: Tensor) -> Tensor:
        return indexing.gather_in_range(layout.flatten(x), [places], 0)

    ref = _view(parent, read, write, Layout.UNKNOWN, lambda _: None, lambda *_: known)
    ref.view = ref.view and ref.view._replace(positions=places, has_crossed=has_crossed)
    return ref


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
    if name == "narrow":
        axis = checks.axis(checks.pin(size("dim"), "an axis"), parent.first.rank)
        start = size("start")
        start = sizes.select(sizes.lt(start, 0), start + parent.first.shape[axis], start)
        return narrow(parent, axis, start, size("length"))
    if name in INVERSES:
        return _of_complex(name, parent, read)
    if name in _RESHAPES and parent.layout < Layout.AS_INPUTS:
        return _reshape(name, parent, read)
    if name in _RESHAPES:
        return _view_if_dense(parent, read)
    if name in _KEEP_ORDER:
        return reshaped(parent, read)
    return _rearranged(name, parent, arguments, read)


def _of_complex(name: str, parent: Ref, read: Read) -> Ref:
    if name != "view_as_complex" and not dtypes.is_complex(parent.first.dtype):
        is_swap = name in _ADJOINTS
        return _rearranged("mT", parent, {}, read) if is_swap else reshaped(parent, read)

    def restride(own: Strides) -> Strides:
        if name == "view_as_complex":
            return [sizes.floordiv(each, 2) for each in own[:-1]]
        if name in _ADJOINTS:
            return [*own[:-2], *own[-2:][::-1]]
        doubled = [2 * each for each in own]
        return {"real": doubled, "imag": doubled, "view_as_real": [*doubled, 1]}.get(name, own)

    order = Layout.IN_ORDER if name in ("real", "imag") else Layout.DENSE
    order = Layout.UNKNOWN if name in _ADJOINTS else order
    seen = heap.read(parent)
    view = View(copy.copy(parent), read, INVERSES[name], seen, parent.doubts, changes_numbers=True)

    def find_strides() -> Strides | None:
        own = strides_of(view.parent)
        return None if own is None else restride(own)

    return Ref(parent.storage, read(seen), min(order, parent.layout), view, now(), find_strides)


def _rearranged(name: str, parent: Ref, arguments: Mapping[str, Any], read: Read) -> Ref:
    def order(rank: int) -> list[int] | None:
        if name not in (*_SWAPS, *_PERMUTATIONS):
            return None
        numbered = read(tensors.zeros([axis + 2 for axis in range(rank)], parent.first.dtype))
        return [size - 2 for size in numbered.static_shape or ()]

    def permuted(own: Strides) -> Strides | None:
        axes = order(len(own))
        return None if axes is None else [own[axis] for axis in axes]

    def place(at: Placement, _: Tensor) -> Placement | None:
        axes = order(len(at.shape))
        return None if axes is None else placement.permuted(at, axes)

    if name in _SWAPS:
        return _view(parent, read, lambda _, new: read(new), Layout.UNKNOWN, permuted, place)

    def scatter(x: Tensor, new: Tensor) -> Tensor:
        positions = read(layout.view(layout.iota([x.numel]), x.shape))
        if name == "permute":
            axes = [axis % x.rank for axis in arguments["dims"]]
            return layout.transpose(new, [axes.index(axis) for axis in range(x.rank)])
        flat = indexing.index_put(layout.view(x, [x.numel]), [positions], new)
        return layout.view(flat, x.shape)

    return _view(parent, read, scatter, Layout.UNKNOWN, permuted, place)


def strided(parent: Ref, shape: list[Size], steps: Strides) -> Ref:
    """`as_strided`, for a dense parent, and within it."""
    checks.require_equal(len(steps), len(shape), "number of strides")
    checks.require_sizes(shape)
    last = sum((n - 1) * step for n, step in zip(shape, steps, strict=True))
    is_inside = sizes.any_of(sizes.eq(sizes.product(shape), 0), sizes.lt(last, parent.first.numel))
    is_valid = sizes.all_of(is_inside, *(sizes.ge(step, 0) for step in steps))
    checks.require(is_valid, "as_strided reaches outside its tensor")
    places = tensors.zeros(shape, dtypes.I64)
    for axis, step in enumerate(steps):
        places = arith.add(places, arith.multiply(layout.iota(shape, axis), step))
    ref = _rearranged(
        "as_strided", parent, {}, lambda x: indexing.gather_in_range(layout.flatten(x), [places], 0)
    )
    ref.find_strides = lambda: steps
    return ref


def perhaps_copy(parent: Ref, x: Tensor) -> Ref:
    """The result of an operator that PyTorch makes a copy or a view, as the strides allow."""
    storage = Storage(x, parent.storage.origins, site=heap.current().strides.site)
    # A view keeps its parent's order of axes in memory.
    return Ref(storage, x, min(parent.layout, Layout.IN_ORDER))


def strides_of(ref: Ref) -> Strides | None:
    if ref.layout >= Layout.AS_INPUTS:
        return strides.dense(ref.first.shape)
    return ref.find_strides() if ref.find_strides else None


def _settled(parent: Ref, is_view: Callable[[Strides], Size]) -> bool | None:
    """Whether the running operator makes a view, if that matters and can be told."""
    known = heap.current().strides
    if not known.is_exact or (own := strides_of(parent)) is None:
        return None
    known.matter = True
    return strides.settle(is_view(own), parent.first.numel)


def _reshape(name: str, parent: Ref, read: Read) -> Ref:
    x, shape = read(heap.read(parent)), parent.first.shape

    def is_view(own: Strides) -> Size:
        if name == "ravel":
            return strides.are_dense(shape, own)
        return strides.can_view(shape, own, x.shape)

    if (outcome := _settled(parent, is_view)) is None:
        return perhaps_copy(parent, x)
    return reshaped(parent, read) if outcome else new_tensor(x)


def contiguous(parent: Ref, *, channels_last: bool = False) -> Ref:
    if parent.layout >= Layout.AS_INPUTS and not channels_last:
        return parent if parent.layout == Layout.DENSE else _view_if_dense(parent, lambda x: x)
    x = heap.read(parent)
    order = [0, *range(2, x.rank), 1] if channels_last else None
    is_same = _settled(parent, lambda own: strides.are_dense(x.shape, own, order))
    if is_same:
        return parent
    is_copy = is_same is False or (not channels_last and _has_gaps(parent))
    shares = frozenset() if is_copy else parent.storage.origins
    ref = Ref(Storage(x, shares, site=heap.current().strides.site), x)
    if channels_last:
        ref.layout, ref.find_strides = Layout.UNKNOWN, lambda: strides.dense(x.shape, order)
    return ref


def _has_gaps(ref: Ref) -> bool:
    """Whether a view of a dense tensor is sure not to be dense itself, going by its positions."""
    if ref.view is None or ref.view.changes_numbers or ref.view.parent.layout < Layout.AS_INPUTS:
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
