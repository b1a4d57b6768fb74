"""The operators of `quantize_dynamic`, as float ones whose weights round their other operand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rnnexport._builder import context, program
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import stored_weights
from rnnexport._importers.torch.abstract import tensor_ops
from rnnexport._importers.torch.aten.recurrent import CELLS
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.private.script import Node, Schema
from rnnexport._importers.torch.script.model import Object
from rnnexport._importers.torch.values import array

_LINEAR = ("quantized::linear_dynamic", "quantized::linear_dynamic_fp16")
_CELLS = {f"quantized::quantized_{kind}_cell_dynamic": f"{kind}_cell" for kind in CELLS}
_LAYERS = {"aten::quantized_lstm": "lstm", "aten::quantized_gru": "gru"}


def supports(node: Node) -> bool:
    if node.kind in _LAYERS:
        return node.schema is not None and node.schema.overload in ("input", "data")
    return node.kind in _LINEAR or node.kind in _CELLS


def apply(node: Node, values: Sequence[Any]) -> Any:
    if node.kind in _LINEAR:
        x, held, *flags = values
        reduce_range = bool(flags) and tensor_ops.plain(flags[0]) is True
        operands = [x, *_linear(held, reduce_range=reduce_range)]
        return _apply_float("linear", "", ("input", "weight", "bias"), operands)
    if node.kind in _CELLS:
        (w_ih, b_ih), (w_hh, b_hh) = (_linear(each, reduce_range=True) for each in values[2:4])
        names = ("input", "hx", "w_ih", "w_hh", "b_ih", "b_hh")
        return _apply_float(_CELLS[node.kind], "", names, [*values[:2], w_ih, w_hh, b_ih, b_hh])
    assert node.schema is not None
    given = dict(zip(node.schema.parameters, values, strict=True))
    given = {key: value for key, value in given.items() if key not in ("dtype", "use_dynamic")}
    given["params"] = [x for held in tensor_ops.plain(given["params"]) for x in _direction(held)]
    given["has_biases"] = True
    return _apply_float(_LAYERS[node.kind], node.schema.overload, tuple(given), [*given.values()])


def _apply_float(name: str, overload: str, names: tuple[str, ...], values: list[Any]) -> Any:
    return tensor_ops.apply(Schema(name, overload, names, None, "Tensor"), values)


def _object(value: Any) -> Object:
    held = tensor_ops.plain(value)
    if not isinstance(held, Object):
        raise context.unsupported("quantized weights must be held by the model")
    return held


def _declare(path: str, suffix: str, packed: private.Packed) -> tuple[Tensor, Tensor | None]:
    weights = stored_weights.dynamic(f"{path}.weight{suffix}", packed).declare()
    name = f"{path}.bias{suffix}"
    return weights, None if packed.bias is None else program.parameter(
        name, array(packed.bias, name)
    )


def _linear(value: Any, *, reduce_range: bool) -> tuple[Tensor, Tensor | None]:
    held = _object(value)
    return _declare(held.path, "", private.unpack_linear(held.source, reduce_range=reduce_range))


def _direction(value: Any) -> list[Tensor | None]:
    held = _object(value)
    products = private.unpack_layer(held.source)
    if not products:
        raise context.unsupported(f"'{held.path}' is in a legacy quantized format")
    w_ih, b_ih = _declare(held.path, "_ih", products[0])
    w_hh, b_hh = _declare(held.path, "_hh", products[1])
    return [w_ih, w_hh, b_ih, b_hh]
