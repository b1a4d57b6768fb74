"""Activations, sums, products, averages and norms of quantized tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnnexport._builder import arith, checks, context, dtypes, indexing, linear, nn, tensors
from rnnexport._builder.dtypes import F32, I8, I32, I64, U8, Array
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap, tensor_ops
from rnnexport._importers.torch.abstract.quantized import Affine, Quantized
from rnnexport._importers.torch.abstract.values import new_tensor
from rnnexport._importers.torch.aten import levels
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.quantization import conversions
from rnnexport._importers.torch.quantization.conversions import made, values_of
from rnnexport._importers.torch.quantization.table import Call, on_quantized, operator

_ACTIVATIONS = "relu relu6 sigmoid tanh hardsigmoid hardtanh leaky_relu gelu threshold clamp"
_SCALED_ACTIVATIONS = "relu6 sigmoid hardswish elu celu leaky_relu clamp threshold"
_BINARY = "add add_relu mul mul_relu"
_BATCH_NORMS = "batch_norm batch_norm1d batch_norm2d batch_norm3d"
_WITH_A_NUMBER = "add_scalar add_scalar_relu mul_scalar mul_scalar_relu"


def _each(pattern: str, names: str) -> str:
    return " ".join(pattern.format(name) for name in names.split())


def bytes_of(call: Call, position: int) -> Quantized:
    q = call.quantized(position)
    if q.first.dtype not in (U8, I8):
        raise context.unsupported(f"{call.label} is not supported for qint32; dequantize first")
    return q


def centred(q: Quantized) -> Tensor:
    """Its levels less the zero point, as floats."""
    return conversions.dequantize(heap.read(q.levels), Affine(1.0, q.grid.zero_point))


def _looked_up(x: Tensor, every_level: Array, table: Array) -> Tensor:
    low, high = int(table.min()), int(table.max())
    if np.array_equal(table, every_level.clip(low, high)):
        return arith.clamp(x, low, high)
    positions = arith.subtract(arith.cast(x, I64), int(every_level[0]))
    # Processors gather whole words.
    words = tensors.constant(table, I32, "activation_table")
    return arith.cast(indexing.gather_in_range(words, [positions], 0), x.dtype)


@on_quantized(_each("{0}. {0}_.", _ACTIVATIONS))
@operator(_each("quantized::{}.", _SCALED_ACTIVATIONS))
@operator(_each("quantized::{0}.Scalar quantized::{0}.Scalar2", _BINARY))
@operator(_each("quantized::{}", _WITH_A_NUMBER))
def _level_by_level(call: Call) -> Quantized:
    """There are only 256 levels, so PyTorch itself says what becomes of each."""
    position = int(call.schema.overload == "Scalar2")
    q, own = bytes_of(call, position), call.schema.parameters[position]
    options = {name: call.known(name) for name in call.given if name != own}
    x = heap.read(q.levels)
    low, high = dtypes.limits(x.dtype)
    every_level = np.arange(low, high + 1).astype(x.dtype)
    try:
        table, scale, zero_point = private.apply_to_levels(
            call.label,
            call.schema.overload,
            every_level,
            (q.grid.scale, q.grid.zero_point),
            options,
        )
    except (RuntimeError, NotImplementedError) as error:
        checks.fail("PyTorch cannot apply {}: {}", call.label, str(error).partition("\n")[0])
    grid, result = Affine(scale, zero_point), _looked_up(x, every_level, table)
    if not (call.schema.written or options.get("inplace")):
        return made(result, grid, q.levels.layout)
    if grid != q.grid:
        raise context.unsupported(
            f"{call.label} would change a tensor's scale in place; use it without inplace"
        )
    tensor_ops.write(q.levels, result)
    return q


def _fused_values(q: Quantized) -> Tensor:
    """`fma(level, scale, -zero_point * scale)`, from parts that are short enough to be exact."""
    scale = np.float32(q.grid.scale)
    head = (scale.view(np.int32) & np.int32(-256)).view(F32)
    excess = float(-scale * np.float32(q.grid.zero_point)) + float(scale) * q.grid.zero_point
    steps = centred(q)
    rest = arith.add(arith.multiply(steps, float(scale - head)), excess)
    return arith.add(arith.multiply(steps, float(head)), rest)


@operator(_each("quantized::{}.", _BINARY))
def _combine(call: Call) -> Quantized:
    a, b, grid = bytes_of(call, 0), bytes_of(call, 1), call.grid(2)
    storage, factor = a.first.dtype, conversions.inverse(grid.scale)
    conversions.check(grid, storage)
    if "add" in call.schema.name:
        exact = arith.add(_fused_values(a), _fused_values(b))
    else:
        exact = arith.multiply(centred(a), centred(b))
        factor = arith.multiply(factor, float(np.float32(a.grid.scale) * np.float32(b.grid.scale)))
    level = levels.round_then_shift(exact, factor, grid.zero_point)
    result = conversions.stored(level, grid, storage, relu=call.schema.name.endswith("relu"))
    return made(result, grid, min(a.levels.layout, b.levels.layout))


@on_quantized("avg_pool1d avg_pool2d avg_pool3d upsample_bilinear2d")
@on_quantized("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d")
def _average(call: Call) -> Quantized:
    q = bytes_of(call, 0)
    mean = call.with_first(new_tensor(centred(q), q.levels.layout))
    level = levels.shift_then_round(heap.read(mean), 1.0, q.grid.zero_point)
    return made(conversions.stored(level, q.grid, q.first.dtype), q.grid, mean.layout)


@on_quantized("mean. mean.dim")
def _mean(call: Call) -> Any:
    """PyTorch averages the levels of the last axes, and the values along any others."""
    q = bytes_of(call, 0)
    rank = q.first.rank
    axes = (call.plain("dim") if "dim" in call.given else None) or range(rank)
    if sorted(checks.axes(axes, rank)) == list(range(rank - len(axes), rank)):
        return _average(call)
    return _rounded(heap.read(call.with_first(new_tensor(values_of(q)))), q.grid, q)


def _rounded(x: Tensor, grid: Affine, like: Quantized, *, relu: bool = False) -> Quantized:
    result = conversions.quantize(x, grid, like.first.dtype, relu=relu)
    return made(result, grid, like.levels.layout)


@on_quantized("eq ne lt le gt ge")
def _compare(call: Call) -> Any:
    operands = (call[name] for name in call.given)
    plain = [new_tensor(values_of(x)) if isinstance(x, Quantized) else x for x in operands]
    return Call(call.schema, dict(zip(call.given, plain, strict=True))).with_first(plain[0])


@operator("quantized::matmul")
def _matmul(call: Call) -> Quantized:
    a, b = call.quantized(0), call.quantized(1)
    return _rounded(linear.matmul(values_of(a), values_of(b)), call.grid(2), a)


@operator("quantized::softmax")
def _softmax(call: Call) -> Quantized:
    q = call.quantized(0)
    return _rounded(nn.softmax(values_of(q), call.known(1)), call.grid(2), q)


@operator("quantized::layer_norm quantized::group_norm quantized::instance_norm")
def _normalize(call: Call) -> Quantized:
    q = call.quantized(0)
    x, affine = values_of(q), (call.plain("weight"), call.plain("bias"), call.known("eps"))
    if "normalized_shape" in call.given:
        axes = range(x.rank - len(call.plain("normalized_shape")), x.rank)
        result = nn.normalize(x, axes, *affine)
    else:
        groups = call.known(1) if "num_groups" in call.given else checks.pin(x.shape[1], "channels")
        result = nn.group_norm(x, groups, *affine)
    return _rounded(result, call.grid(-2), q)


@operator(_each("quantized::{0} quantized::{0}_relu", _BATCH_NORMS))
def _batch_norm(call: Call) -> Quantized:
    q = call.quantized(0)
    scale, shift, mean, variance = map(call.plain, range(1, 5))
    result = nn.batch_norm(values_of(q), (mean, variance), scale, shift, call.known("eps"))
    return _rounded(result, call.grid(-2), q, relu=call.schema.name.endswith("relu"))
