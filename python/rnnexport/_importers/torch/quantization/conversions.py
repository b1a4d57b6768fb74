"""Making quantized tensors, reading them, and moving their levels about."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from rnnexport._builder import arith, checks, context, dtypes, quantized, sizes, tensors
from rnnexport._builder.dtypes import F32, F64, I32, I64, DType
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap, lists, runs, tensor_ops, views
from rnnexport._importers.torch.abstract.quantized import STORAGE_CODES, Affine, Quantized
from rnnexport._importers.torch.abstract.values import Layout, ListCell, Ref, new_list, new_tensor
from rnnexport._importers.torch.aten import levels
from rnnexport._importers.torch.private.script import Schema
from rnnexport._importers.torch.quantization.table import Call, on_quantized, operator, refusal

_CAT = Schema("cat", "", ("tensors", "dim"), None, "Tensor")


def check(grid: Affine, storage: DType) -> None:
    scale, zero_point = np.array(grid.scale, F32), np.array(grid.zero_point)
    quantized.check_parameters(levels.ACTIVATION, scale, zero_point, storage)


def inverse(scale: Any) -> Tensor:
    return tensors.constant(np.float32(1) / np.array(scale, F32))


def stored(level: Tensor, grid: Affine, storage: DType, *, relu: bool = False) -> Tensor:
    """Whole floats, clamped to what the storage can hold."""
    low, high = dtypes.limits(storage)
    level = arith.cast(level, F64) if storage == I32 else level
    kept = levels.clamped(level, float(grid.zero_point if relu else low), float(high))
    return levels.as_integers(kept, storage)


def quantize(x: Tensor, grid: Affine, storage: DType, *, relu: bool = False) -> Tensor:
    check(grid, storage)
    if x.dtype != F32:
        checks.fail("only float32 can be quantized, not {}", x.dtype.name)
    factor, offset = inverse(grid.scale), tensors.constant(np.array(grid.zero_point, F32))
    if grid.axis is not None:
        factor, offset = (levels.along(each, x, grid.axis) for each in (factor, offset))
    is_fused = grid.axis is None and storage != I32
    level = (levels.fuse_then_round if is_fused else levels.shift_then_round)(x, factor, offset)
    if is_fused:
        level = arith.where(arith.is_nan(level), np.inf, level)
    return stored(level, grid, storage, relu=relu)


def dequantize(x: Tensor, grid: Affine) -> Tensor:
    scale = tensors.constant(np.array(grid.scale, F32))
    zero_point = tensors.constant(np.array(grid.zero_point, I64))
    return levels.restored(x, scale, zero_point, grid.axis, levels.name_of(x))


def values_of(q: Quantized) -> Tensor:
    return dequantize(heap.read(q.levels), q.grid)


def made(x: Tensor, grid: Affine, order: Layout = Layout.DENSE) -> Quantized:
    return Quantized((new_tensor(x, order), grid))


def _storage(call: Call) -> DType:
    if (code := call.known("dtype")) not in STORAGE_CODES:
        raise context.unsupported("a quantized tensor must be of type quint8, qint8 or qint32")
    return STORAGE_CODES[code]


@operator("quantize_per_tensor. quantize_per_tensor.tensor_qparams")
def _quantize_per_tensor(call: Call) -> Quantized:
    grid = call.grid(1)
    return made(quantize(call.plain(0), grid, _storage(call)), grid, call[0].layout)


def _channels(call: Call) -> Affine:
    scales, zero_points = call.plain(1).data, call.plain(2).data
    if scales is None or zero_points is None or dtypes.is_float(zero_points.dtype):
        raise context.unsupported(
            f"{call.label} needs scales and integer zero points that are known when compiling"
        )
    return Affine(tuple(scales.tolist()), tuple(zero_points.tolist()), call.known("axis"))


@operator("quantize_per_channel.")
def _quantize_per_channel(call: Call) -> Quantized:
    grid = _channels(call)
    return made(quantize(call.plain(0), grid, _storage(call)), grid, call[0].layout)


@operator("_make_per_tensor_quantized_tensor. _make_per_channel_quantized_tensor.")
def _from_levels(call: Call) -> Quantized:
    x, grid = call.plain(0), _channels(call) if "axis" in call.given else call.grid(1)
    if x.dtype not in STORAGE_CODES.values():
        checks.fail("{} cannot be the levels of a quantized tensor", x.dtype.name)
    check(grid, x.dtype)
    return made(x, grid, call[0].layout)


@operator("dequantize.self dequantize.tensor dequantize.tensors dequantize.list dequantize.any")
def _dequantize(call: Call) -> Any:
    def convert(value: Any) -> Any:
        value = heap.definite(value)
        if isinstance(value, Quantized):
            return new_tensor(values_of(value), value.levels.layout)
        if isinstance(value, Ref):
            return new_tensor(arith.cast(heap.read(value), F32), value.layout)
        if isinstance(value, ListCell):
            return new_list(*map(convert, lists.spelled_out(lists.segments_of(value))))
        return tuple(map(convert, value)) if isinstance(value, tuple) else value

    return convert(call[0])


@operator("int_repr.")
def _levels(call: Call) -> Ref:
    q = call[0] if isinstance(call[0], Quantized) else call.quantized(0)
    return new_tensor(heap.read(q.levels), q.levels.layout)


operator("q_scale")(lambda call: call.quantized(0).grid.scale)
operator("q_zero_point")(lambda call: call.quantized(0).grid.zero_point)


@on_quantized("size sym_size dim numel sym_numel")
def _measure(call: Call) -> Any:
    return call.with_first(call[0].levels)


def on_grid(value: Any, q: Quantized) -> Any:
    """What an operator has made of the levels of `q`, as quantized tensors. Positions stay."""
    if isinstance(value, ListCell):
        return new_list(*(on_grid(each, q) for each in lists.segments_of(value)))
    if isinstance(value, tuple):
        return tuple(on_grid(each, q) for each in value)
    if isinstance(value, runs.Rows | runs.Pieces):
        counter = new_tensor(tensors.zeros([runs.count(value)], dtypes.BOOL))
        grids = runs.Rows(counter, numbers=True, constant=(q.grid,))
        return runs.Zipped((value, grids), runs.Record(Quantized, (0, 1)))
    is_levels = isinstance(value, Ref) and value.first.dtype == q.first.dtype
    return q if value is q.levels else Quantized((value, q.grid)) if is_levels else value


_MOVES = " ".join(
    (
        *views.SINGLE,
        *views.SPLITS,
        "t_ transpose_ squeeze_ unsqueeze_ unbind contiguous clone flip repeat tile cpu",
        "index index_select max. max.dim min. min.dim topk sort pixel_shuffle pixel_unshuffle",
        "dropout dropout_ feature_dropout feature_dropout_",
        *(f"{name}{rank}d" for rank in (1, 2, 3) for name in ("max_pool", "reflection_pad")),
        *(
            f"{name}{rank}d"
            for rank in (1, 2, 3)
            for name in ("upsample_nearest", "_upsample_nearest_exact")
        ),
    )
)


@on_quantized(_MOVES)
def _move(call: Call) -> Any:
    # A second tensor, as for `view_as`, gives only its shape.
    plain = {k: x.levels if isinstance(x, Quantized) else x for k, x in call.given.items()}
    q = call.quantized(0)
    if call.schema.written not in (None, "self") or "dtype" in plain:
        raise refusal(call)
    return on_grid(Call(call.schema, plain).with_first(q.levels), q)


@on_quantized("to")
def _to(call: Call) -> Any:
    if "other" in call.given or call.known("dtype") not in (None, *STORAGE_CODES):
        raise refusal(call)
    q = call.quantized(0)
    return made(heap.read(q.levels), q.grid, q.levels.layout) if call.known("copy") else q


@on_quantized("pad constant_pad_nd")
def _pad(call: Call) -> Any:
    q, given = call.quantized(0), dict(call.given)
    if given.get("mode", "constant") == "constant":
        fill = tensors.constant(call.known("value") or 0.0, F32)
        given["value"] = tensors.item(quantize(fill, q.grid, q.first.dtype))
    return on_grid(Call(call.schema, given).with_first(q.levels), q)


def _parted(segment: Any, call: Call) -> tuple[Any, Affine]:
    """The levels and the grid of an item of a list, or of a run of items."""
    segment = runs.present(heap.definite(segment))
    if isinstance(segment, runs.Earlier):
        raise runs.NeedsEarlier(segment)
    if isinstance(segment, runs.Zipped) and segment.record.kind is Quantized:
        grids = segment.columns[1]
        assert isinstance(grids, runs.Rows)
        return segment.columns[0], grids.constant[0]
    if not isinstance(segment, Quantized) or segment.grid.axis is not None:
        checks.fail("{} needs every tensor to be quantized, with one scale", call.label)
    return segment.levels, segment.grid


def _regridded(part: Any, old: Affine, new: Affine) -> Any:
    if old == new:
        return part
    ref = part if isinstance(part, Ref) else part.ref
    moved = new_tensor(quantize(dequantize(heap.read(ref), old), new, ref.first.dtype), ref.layout)
    return moved if part is ref else dataclasses.replace(part, ref=moved)


def _joined(call: Call, schema: Schema, grid: Affine | None) -> Quantized:
    """The result has the grid of the first tensor, unless it is given one."""
    parts = [_parted(each, call) for each in lists.segments_of(call[0])]
    if not parts:
        checks.fail("cannot join an empty list of tensors")
    if grid is None and len({own for _, own in parts}) > 1:
        checks.decide(
            sizes.gt(runs.count(parts[0][0]), 0), "which quantized tensor is the first", True
        )
        parts = [each for each in parts if runs.count(each[0]) != 0]
    grid = grid or parts[0][1]
    pieces = new_list(*(_regridded(*each, grid) for each in parts))
    return Quantized((tensor_ops.apply(schema, [pieces, call["dim"]]), grid))


@on_quantized("cat. concat. concatenate. stack.")
def _join(call: Call) -> Quantized:
    return _joined(call, call.schema, None)


@operator("quantized::cat. quantized::cat_relu.")
def _join_on_grid(call: Call) -> Quantized:
    q = _joined(call, _CAT, None if call["scale"] is None else call.grid(2))
    if call.schema.name.endswith("relu"):
        return made(arith.maximum(heap.read(q.levels), q.grid.zero_point), q.grid, q.levels.layout)
    return q
