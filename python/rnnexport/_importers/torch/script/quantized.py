"""The nodes of quantized models. A dynamic layer becomes a float one that rounds its input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rnnexport._builder import context
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch import quantization
from rnnexport._importers.torch.abstract import heap, tensor_ops
from rnnexport._importers.torch.abstract.quantized import STORAGE_CODES, Quantized
from rnnexport._importers.torch.aten.recurrent import CELLS
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.private.script import Node, Schema
from rnnexport._importers.torch.quantization.layers import Opaque, dynamic_product
from rnnexport._importers.torch.script.model import Object

_CELLS = {f"quantized::quantized_{kind}_cell_dynamic": f"{kind}_cell" for kind in CELLS}
_LAYERS = {"aten::quantized_lstm": "lstm", "aten::quantized_gru": "gru"}
_QUESTIONS: dict[str, Callable[[Quantized], Any]] = {
    "prim::is_quantized": lambda _: True,
    "prim::dtype": lambda q: next(k for k, x in STORAGE_CODES.items() if x == q.first.dtype),
    "prim::shape": lambda q: tensor_ops.wrap(list(q.levels.first.shape), q.levels.layout),
    "aten::len": lambda q: q.levels.first.shape[0],
    "aten::is_floating_point": lambda _: False,
}


def supports(node: Node) -> bool:
    """Whether the node is one for this module, whatever its operands are."""
    if node.kind in _LAYERS:
        return node.schema is not None and node.schema.overload in ("input", "data")
    return node.kind.startswith("quantized::") or bool(
        node.schema and quantization.is_own(node.schema)
    )


def concerns(node: Node, values: Sequence[Any]) -> bool:
    if node.kind in _QUESTIONS:
        return isinstance(heap.definite(values[0]), Quantized)
    is_on_tensors = node.schema is not None and tensor_ops.supports(node.schema)
    return supports(node) or (is_on_tensors and any(map(quantization.holds_quantized, values)))


def apply(node: Node, values: Sequence[Any]) -> Any:
    if node.kind in _QUESTIONS:
        return _QUESTIONS[node.kind](heap.definite(values[0]))
    if node.schema is None:
        raise context.unsupported(f"the operator {node.kind} is not supported")
    if node.kind in _CELLS:
        (w_ih, b_ih), (w_hh, b_hh) = (
            dynamic_product(held, private.unpack_linear(held.source))
            for held in map(_opaque, values[2:4])
        )
        names = ("input", "hx", "w_ih", "w_hh", "b_ih", "b_hh")
        return _apply_float(_CELLS[node.kind], "", names, [*values[:2], w_ih, w_hh, b_ih, b_hh])
    if node.kind not in _LAYERS:
        operands = [_opaque(x) if isinstance(heap.definite(x), Object) else x for x in values]
        return quantization.apply(node.schema, operands)
    given = dict(zip(node.schema.parameters, values, strict=True))
    given = {key: value for key, value in given.items() if key not in ("dtype", "use_dynamic")}
    given["params"] = [x for held in tensor_ops.plain(given["params"]) for x in _direction(held)]
    given["has_biases"] = True
    return _apply_float(_LAYERS[node.kind], node.schema.overload, tuple(given), [*given.values()])


def _apply_float(name: str, overload: str, names: tuple[str, ...], values: list[Any]) -> Any:
    return tensor_ops.apply(Schema(name, overload, names, None, "Tensor"), values)


def _opaque(value: Any) -> Opaque:
    held = tensor_ops.plain(value)
    if not isinstance(held, Object):
        raise context.unsupported("quantized weights must be held by the model")
    return Opaque(held.source, held.path)


def _direction(value: Any) -> list[Tensor | None]:
    held = _opaque(value)
    products = private.unpack_layer(held.source)
    if not products:
        raise context.unsupported(f"'{held.path}' is in a legacy quantized format")
    w_ih, b_ih = dynamic_product(held, products[0], "_ih")
    w_hh, b_hh = dynamic_product(held, products[1], "_hh")
    return [w_ih, w_hh, b_ih, b_hh]
