"""Resize and Upsample, one axis at a time."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from rnnexport._builder import (
    arith,
    checks,
    dtypes,
    indexing,
    layout,
    reduce,
    sizes,
    slicing,
    symbolic,
    tensors,
    windows,
)
from rnnexport._builder.arith import add, divide, multiply, subtract
from rnnexport._builder.dtypes import F32, I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, operator


class _Axis(NamedTuple):
    """Maps each position of a resized axis to a coordinate in the original."""

    old: Size
    new: Size
    scale: Tensor

    def whole_scale(self) -> int | None:
        count = symbolic.exact_quotient(self.new, self.old) if self.old != 0 else None
        known = self.scale.constant
        return count if isinstance(count, int) and (known is None or known == count) else None

    def _positions(self) -> Tensor:
        return arith.cast(layout.iota([self.new]), F32)

    def asymmetric(self) -> Tensor:
        return divide(self._positions(), self.scale)

    def centers(self) -> Tensor:
        return divide(add(self._positions(), 0.5), self.scale)

    def half_pixel(self) -> Tensor:
        return subtract(self.centers(), 0.5)

    def symmetric(self) -> Tensor:
        lost = subtract(self.old, divide(self.new, self.scale))
        return add(self.half_pixel(), multiply(lost, 0.5))

    def pytorch(self) -> Tensor:
        return arith.where(arith.greater(self.new, 1), self.half_pixel(), 0.0)

    def corners(self) -> Tensor:
        return divide(multiply(self._positions(), self.old - 1), sizes.maximum(self.new - 1, 1))


_COORDINATES = {
    "asymmetric": _Axis.asymmetric,
    "tf_half_pixel_for_nn": _Axis.centers,
    "half_pixel": _Axis.half_pixel,
    "half_pixel_symmetric": _Axis.symmetric,
    "pytorch_half_pixel": _Axis.pytorch,
    "align_corners": _Axis.corners,
}
_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "floor": arith.floor,
    "ceil": arith.ceil,
    "round_prefer_floor": lambda at: arith.ceil(subtract(at, 0.5)),
    "round_prefer_ceil": lambda at: arith.floor(add(at, 0.5)),
}
# With these, the nearest of a whole scale repeats each element.
_REPEATING = [
    (_Axis.asymmetric, _ROUNDINGS["floor"]),
    (_Axis.centers, _ROUNDINGS["floor"]),
    *(
        (coordinates, _ROUNDINGS[rounding])
        for coordinates in (_Axis.half_pixel, _Axis.pytorch)
        for rounding in ("round_prefer_floor", "round_prefer_ceil")
    ),
]


def _scaled(size: Size, scale: Tensor) -> _Axis:
    checks.require(tensors.truth(arith.greater(scale, 0)), "a scale must be positive")
    if (known := scale.constant) is not None and float(known).is_integer():
        return _Axis(size, size * int(known), scale)
    (new,) = tensors.elements(arith.cast(multiply(scale, size), I64))
    return _Axis(size, new, scale)


def _resized_axes(node: Node, x: Tensor) -> dict[int, _Axis]:
    node.require_default("keep_aspect_ratio_policy", "stretch")
    axes = checks.axes(node.attribute("axes") or range(x.rank), x.rank)
    scales = node.operand("scales")
    if wanted := node.sizes("sizes"):
        checks.require_equal(len(wanted), len(axes), "number of sizes")
        return {
            axis: _Axis(x.shape[axis], new, divide(arith.cast(new, F32), x.shape[axis]))
            for axis, new in zip(axes, wanted, strict=True)
            if not sizes.same(new, x.shape[axis])
        }
    if scales is None:
        checks.fail("scales or sizes must be given")
    checks.require_shape(scales.shape, [len(axes)], "the scales")
    factors = (arith.cast(slicing.select(scales, 0, k), F32) for k in range(len(axes)))
    return {
        axis: _scaled(x.shape[axis], factor)
        for axis, factor in zip(axes, factors, strict=True)
        if factor.constant != 1
    }


def _cubic_weight(distance: Tensor, a: float) -> Tensor:
    near = add(multiply(subtract(multiply(distance, a + 2), a + 3), arith.power(distance, 2)), 1.0)
    far = subtract(multiply(add(multiply(subtract(distance, 5.0), distance), 8.0), distance), 4.0)
    return arith.where(arith.less_equal(distance, 1.0), near, multiply(far, a))


def _cubic(x: Tensor, axis: int, at: Tensor, a: float, *, exclude_outside: bool) -> Tensor:
    reduce.require_elements(x, [axis])
    values, weights = [], []
    for offset in range(-1, 3):
        tap = add(arith.floor(at), float(offset))
        position = arith.cast(tap, I64)
        inside = arith.clamp(position, 0, x.shape[axis] - 1)
        weight = _cubic_weight(arith.absolute(subtract(at, tap)), a)
        if exclude_outside:
            weight = arith.where(arith.equal(position, inside), weight, 0.0)
        values.append(indexing.gather_in_range(x, [inside], axis))
        weights.append(layout.unsqueeze(arith.cast(weight, x.dtype), *range(1, x.rank - axis)))
    total = functools.reduce(add, map(multiply, values, weights))
    return divide(total, functools.reduce(add, weights)) if exclude_outside else total


@operator("Resize", "Upsample")
def _resize(node: Node) -> Tensor:
    x = node.tensor()
    node.require_default("antialias", 0)
    # Only the refused tf_crop_and_resize reads these.
    node.operand("roi")
    node.ignore("extrapolation_value")
    mode = node.choice("mode", {name: name for name in ("nearest", "linear", "cubic")})
    coordinates = node.choice("coordinate_transformation_mode", _COORDINATES, "asymmetric")
    rounding = node.choice("nearest_mode", _ROUNDINGS, "floor")
    a, exclude_outside = node.attribute("cubic_coeff_a", -0.75), node.attribute("exclude_outside")
    result = x
    if mode != "nearest":
        result = arith.widen(x) if dtypes.is_float(x.dtype) else arith.cast(x, F32)
    axes = _resized_axes(node, x)
    checks.require_sizes([axes[k].new if k in axes else size for k, size in enumerate(x.shape)])
    repeats = mode == "nearest" and (coordinates, rounding) in _REPEATING
    # Repeating the outer axes last moves whole rows.
    for axis, resized in sorted(axes.items(), reverse=True) if repeats else axes.items():
        if repeats and (count := resized.whole_scale()):
            result = layout.repeat_each(result, count, axis)
            continue
        at = coordinates(resized)
        if mode == "cubic":
            result = _cubic(result, axis, at, a, exclude_outside=exclude_outside)
            continue
        if mode == "nearest" and node.version < 11:
            # Before there was a choice, shrinking rounded up.
            at = arith.where(arith.less(resized.scale, 1.0), arith.ceil(at), at)
        at = rounding(at) if mode == "nearest" else at
        result = windows.resample(result, axis, at, linear=mode == "linear")
    return arith.cast(result, x.dtype)
