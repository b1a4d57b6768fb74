"""Quantized tensors, and the rules by which dynamic quantization rounds activations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rnnexport._builder import arith, checks, context, dtypes, layout, program, reduce, tensors
from rnnexport._builder.dtypes import F32, F64, I8, I32, U8, Array, DType
from rnnexport._builder.syntax import Attribute
from rnnexport._builder.tensors import Tensor

_INTEGER_STORAGE = (I8, U8, I32)
SMALLEST_TORCH_SCALE = float(np.float32(6.1e-5))


def check_parameters(
    name: str, scale: Array | None, zero_point: Array | None, dtype: DType
) -> None:
    """Checks those of a tensor's scale and zero point that are known."""
    if scale is not None and (bad := scale[~((scale > 0) & np.isfinite(scale))]).size:
        checks.fail("the scale of '{}' must be positive and finite, not {}", name, str(bad[0]))
    low, high = dtypes.limits(dtype)
    if (
        zero_point is not None
        and (bad := zero_point[(zero_point < low) | (zero_point > high)]).size
    ):
        message = "the zero point of '{}' is {}, which is out of range for {}"
        checks.fail(message, name, str(bad[0]), dtype.name)


def check_finite(name: str, weights: Array) -> None:
    if not np.isfinite(weights).all():
        checks.fail("'{}' holds a value that is not finite, so it cannot be quantized", name)


@dataclass(frozen=True)
class Grid:
    """The reals `(level - zero_point) * scale`, for a whole tensor or along one of its axes."""

    scale: Tensor
    zero_point: Tensor | None = None
    axis: int | None = None

    def quantize(
        self, x: Tensor, dtype: DType, name: str, *, by_reciprocal: bool = False
    ) -> Tensor:
        x = arith.cast(x, F32)
        return self._apply("quantize", x, dtype, name, by_reciprocal=by_reciprocal)

    def dequantize(self, levels: Tensor, name: str) -> Tensor:
        return self._apply("dequantize", levels, levels.dtype, name)

    def _apply(self, op: str, x: Tensor, storage: DType, name: str, **options: Attribute) -> Tensor:
        if storage not in _INTEGER_STORAGE:
            raise context.unsupported(f"quantizing '{name}' as {storage} is not supported")
        parameters = [arith.cast(self.scale, F32), *filter(None, [self.zero_point])]
        if self.zero_point and self.zero_point.dtype != storage:
            checks.fail("the zero point of '{}' must be of type {}", name, storage.name)
        check_parameters(name, parameters[0].data, None, storage)
        axis, channels = None, []
        if self.axis is not None and self.scale.numel != 1:
            axis = checks.axis(self.axis, x.rank)
            channels = [checks.pin(self.scale.numel, f"the number of scales of '{name}'")]
            checks.require_equal(x.shape[axis], channels[0], f"size of axis {axis} of '{name}'")
            x = tensors.with_shape(x, [*x.shape[:axis], *channels, *x.shape[axis + 1 :]])
        count = channels[0] if channels else 1
        for each in parameters:
            checks.require_equal(each.numel, count, f"number of scales or zero points of '{name}'")
        operands = [x, *(layout.view(each, channels) for each in parameters)]
        dtype = storage if op == "quantize" else F32
        return _emit(op, operands, dtype, axis=axis, is_unsigned=storage == U8, **options)


def _emit(op: str, operands: list[Tensor], dtype: DType, **options: Attribute) -> Tensor:
    groups = [[tensors.value(each)] for each in operands] + [[]] * (3 - len(operands))
    values, segments = context.segmented(*groups)
    shape = operands[0].shape
    result = tensors.tensor_type(dtype, shape)
    # Weights may be read in one region and used in another.
    if set(values) <= {each.results[0] for each in context.builder().prologue.values()}:
        value = context.emit_in_prologue(f"rnnexport.{op}", result, *values, **segments, **options)
    else:
        value = context.emit(f"rnnexport.{op}", values, result, **segments, **options)
    return Tensor(dtype, shape, value)


@dataclass(frozen=True)
class Rounding:
    """How a runtime rounds the other operand of a product with dynamically quantized weights."""

    choose: Callable[[Tensor], Grid]
    by_reciprocal: bool
    sees_padding: bool
    """Whether steps past the end of a sequence count towards the range."""

    def __call__(self, x: Tensor) -> Tensor:
        if x.dtype != F32:
            checks.fail("a quantized layer takes float32, not {}", x.dtype.name)
        grid, name = self.choose(x), "an activation"
        return grid.dequantize(grid.quantize(x, U8, name, by_reciprocal=self.by_reciprocal), name)


def _range(x: Tensor) -> tuple[Tensor, Tensor]:
    return arith.minimum(reduce.combine(x, "min"), 0.0), arith.maximum(
        reduce.combine(x, "max"), 0.0
    )


def _zero_point(low: Tensor, scale: Tensor, steps: int) -> Tensor:
    level = arith.round_even(arith.divide(arith.negate(low), scale))
    return arith.cast(arith.clamp(level, 0.0, float(steps)), U8)


def onnx_grid(x: Tensor) -> Grid:
    low, high = _range(x)
    scale = arith.where(arith.equal(low, high), 1.0, arith.divide(arith.subtract(high, low), 255.0))
    return Grid(scale, _zero_point(low, scale, 255))


def torch_rounding(*, reduce_range: bool) -> Rounding:
    steps = 127 if reduce_range else 255

    def choose(x: Tensor) -> Grid:
        low, high = (arith.cast(end, F64) for end in _range(x))
        scale = arith.divide(arith.subtract(high, low), float(steps))
        scale = arith.where(arith.equal(low, high), 0.1, scale)
        usable = arith.cast(arith.maximum(scale, SMALLEST_TORCH_SCALE), F32)
        return Grid(usable, _zero_point(low, scale, steps))

    return Rounding(choose, by_reciprocal=True, sees_padding=False)


ONNX_ROUNDING = Rounding(onnx_grid, by_reciprocal=False, sees_padding=True)


@dataclass(frozen=True)
class StoredWeights:
    """Weights as their source holds them: integers with a scale, or else float16."""

    name: str
    levels: Array
    scale: Array | None = None
    zero_point: Array | None = None
    axis: int | None = None
    rounding: Rounding | None = None

    def declare(self) -> Tensor:
        levels = program.parameter(self.name, self.levels)
        if self.scale is None or self.zero_point is None:
            return _emit("dequantize", [levels], F32)
        check_parameters(self.name, self.scale, self.zero_point, levels.dtype)
        scale = tensors.constant(self.scale, F32, f"{self.name}_scale")
        zero_point = tensors.constant(self.zero_point, levels.dtype, f"{self.name}_zero_point")
        weights = Grid(scale, zero_point, self.axis).dequantize(levels, self.name)
        weights.rounding = self.rounding
        return weights
