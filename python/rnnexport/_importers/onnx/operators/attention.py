"""ONNX Runtime's attention operators. Heads are held as [batch, heads, steps, features]."""

from __future__ import annotations

import math
from typing import Any

from rnnexport._builder import (
    arith,
    checks,
    context,
    indexing,
    layout,
    linear,
    nn,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.dtypes import I64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, contributed
from rnnexport._importers.onnx.operators.fusions import biased
from rnnexport._importers.onnx.operators.quantization import centred, scale_of, scaled
from rnnexport._importers.onnx.operators.transformers import by_head, by_step, rotated

_SHARED: dict[str, Any] = {
    "num_heads": int,
    "scale": 0.0,
    "unidirectional": 0,
    "mask_filter_value": -10000.0,
}
_SELF: dict[str, Any] = {**_SHARED, "do_rotary": 0, "past_present_share_buffer": 0}


def _scores(node: Node, query: Tensor, key: Tensor) -> Tensor:
    checks.require_shape(key.shape, [*query.shape[:2], key.shape[2], query.shape[3]], "the keys")
    width = checks.pin(query.shape[3], "the size of a head")
    products = linear.matmul(arith.widen(query), layout.swap_axes(arith.widen(key), 2, 3))
    return arith.multiply(products, node.attribute("scale") or 1 / math.sqrt(max(width, 1)))


def _with_bias(scores: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return scores
    checks.require_rank(bias.shape, 4, "the attention bias")
    checks.require_shape(bias.shape[2:], scores.shape[2:], "the last axes of the attention bias")
    return arith.add(scores, layout.broadcast_to(arith.cast(bias, scores.dtype), scores.shape))


def _weighted(weights: Tensor, value: Tensor) -> Tensor:
    checks.require_shape(value.shape[:3], [*weights.shape[:2], weights.shape[3]], "the values")
    return arith.cast(by_step(linear.matmul(weights, arith.widen(value))), value.dtype)


def _kept_by_bounds(bounds: Tensor, batch: Size, keys: Size) -> Tensor:
    """A mask of one axis holds where each row ends and then, if twice as long, where it starts."""
    bounds, places = arith.cast(bounds, I64), layout.iota([keys])
    kept = arith.less(places, layout.unsqueeze(slicing.narrow(bounds, 0, 0, batch), 1))
    has_starts = sizes.eq(bounds.shape[0], 2 * batch)
    starts = slicing.narrow(bounds, 0, sizes.select(has_starts, batch, 0), batch)
    starts = arith.where(tensors.from_truth(has_starts), layout.unsqueeze(starts, 1), 0)
    return arith.logical_and(kept, arith.greater_equal(places, starts))


def _with_mask(scores: Tensor, mask: Tensor | None, penalty: float) -> Tensor:
    if mask is None or (mask.rank == 2 and mask.shape[1] == 1):
        return scores
    batch, _, steps, keys = scores.shape
    if mask.rank == 1:
        kept = _kept_by_bounds(mask, batch, keys)
    elif mask.rank in (2, 3):
        checks.require_shape(mask.shape, [batch, *[steps] * (mask.rank - 2), keys], "the mask")
        kept = arith.greater(mask, 0)
    else:
        raise context.unsupported(f"a mask with {mask.rank} axes is not supported")
    added = arith.where(kept, arith.full((), 0, scores.dtype), penalty)
    return arith.add(scores, layout.unsqueeze(added, *range(1, 5 - kept.rank)))


def _attend(
    node: Node, heads: list[Tensor], past: Size, mask: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The result and the scores. The first `past` keys came before the first query."""
    query, key, value = heads
    scores = _with_bias(_scores(node, query, key), bias)
    scores = _with_mask(scores, mask, node.attribute("mask_filter_value"))
    if node.attribute("unidirectional"):
        steps, keys = scores.shape[2:]
        # A single query sees every key.
        reach = sizes.select(sizes.eq(steps, 1), keys, past)
        ahead = arith.subtract(layout.iota([steps, keys], 1), layout.iota([steps, keys], 0))
        scores = arith.where(arith.greater(ahead, reach), -math.inf, scores)
    return _weighted(nn.softmax(scores, -1), value), scores


def _self_attend(
    node: Node, projected: Tensor, mask: Tensor | None, past: Tensor | None, bias: Tensor | None
) -> list[Tensor]:
    node.require_default("do_rotary", 0)
    node.require_default("past_present_share_buffer", 0)
    checks.require_rank(projected.shape, 3, "the input")
    widths = node.attribute("qkv_hidden_sizes") or [sizes.floordiv(projected.shape[2], 3)] * 3
    checks.require_equal(len(widths), 3, "number of qkv_hidden_sizes")
    heads = [by_head(x, node.attribute("num_heads")) for x in slicing.split(projected, widths, 2)]
    if past is not None:
        checks.require_rank(past.shape, 5, "the past")
        checks.require_equal(past.shape[0], 2, "size of axis 0 of the past")
        heads[1:] = (layout.concat([slicing.select(past, 0, k), heads[k + 1]], 2) for k in range(2))
    y, _ = _attend(node, heads, past.shape[3] if past else 0, mask, bias)
    return [y, layout.stack(heads[1:], 0)] if node.wants(1) else [y]


@contributed("Attention", qkv_hidden_sizes=list[int], rotary_embedding_dim=0, **_SELF)
def _attention(node: Node) -> list[Tensor]:
    # It counts only with do_rotary, which is refused.
    node.ignore("rotary_embedding_dim")
    projected = linear.affine(node.tensor(0), node.tensor(1), node.optional(2), transposed=False)
    return _self_attend(node, projected, node.optional(3), node.optional(4), node.optional(5))


@contributed("QAttention", **_SELF)
def _quantized_attention(node: Node) -> list[Tensor]:
    sums = linear.matmul(centred(node, 0, 6, -2), centred(node, 1, 7, -1))
    product = scaled(sums, arith.multiply(scale_of(node, 3), scale_of(node, 4)))
    projected = arith.cast(biased(product, node.tensor(2)), node.tensor(2).dtype)
    return _self_attend(node, projected, node.optional(5), node.optional(8), None)


def _unpacked(x: Tensor, count: int) -> list[Tensor]:
    """From [batch, steps, heads, count, features] to several of [batch, steps, features]."""
    checks.require_rank(x.shape, 5, "a packed input")
    checks.require_equal(x.shape[3], count, "size of axis 3 of a packed input")
    return [layout.flatten(slicing.select(x, 3, k), 2) for k in range(count)]


@contributed("MultiHeadAttention", **_SHARED)
def _multi_head(node: Node) -> list[Tensor]:
    query, key, value = node.tensor(0), node.optional(1), node.optional(2)
    if key is None:
        inputs = _unpacked(query, 3)
    else:
        inputs = [query, key, value] if value else [query, *_unpacked(key, 2)]
    count, biases = node.attribute("num_heads"), node.optional(3)
    checks.require_rank(inputs[0].shape, 3, "the query")
    width, heads = inputs[0].shape[2], []
    for k, x in enumerate(inputs):
        # Keys and values that come by head have been projected in an earlier call.
        if x.rank != 4:
            checks.require_rank(x.shape, 3, "a key or a value")
            own = biases and slicing.narrow(biases, 0, k * width, x.shape[2])
            x = by_head(biased(x, own), count)
        heads.append(x)
    past: Size = 0
    if (past_key := node.optional(6)) is not None:
        heads[1:] = (layout.concat([node.tensor(6 + k), heads[k + 1]], 2) for k in range(2))
        past = past_key.shape[2]
    y, scores = _attend(node, heads, past, node.optional(4), node.optional(5))
    return [y, *heads[1:], arith.cast(scores, y.dtype)]


def _cached(past: Tensor | None, new: Tensor, starts: Tensor, total: Size) -> Tensor:
    """Each row of a cache up to its entry of `starts`, then the new steps, then zeros."""
    batch, heads, steps, _ = new.shape
    held = past.shape[2] if past else 0
    length = sizes.maximum(total, held)
    places, starts = layout.iota([length]), layout.unsqueeze(starts, 1)
    offsets = arith.subtract(places, starts)
    sources = arith.where(arith.less(offsets, steps), arith.add(offsets, held), held + steps)
    sources = arith.where(arith.less(offsets, 0), places, sources)
    blank = tensors.zeros([batch, heads, 1, new.shape[3]], new.dtype)
    whole = layout.concat([*filter(None, [past]), new, blank], 2)
    shape = [batch, heads, length]
    indices = [
        layout.iota(shape, 0),
        layout.iota(shape, 1),
        layout.expand(layout.unsqueeze(sources, 1), shape),
    ]
    return indexing.gather_in_range(whole, indices, 0)


def _grouped_heads(node: Node) -> list[Tensor]:
    counts = [node.attribute(name) for name in ("num_heads", "kv_num_heads", "kv_num_heads")]
    fits = min(counts) > 0 and counts[0] % counts[1] == 0
    checks.require(fits, "num_heads must be a multiple of kv_num_heads")
    if node.optional(1) is None:
        return slicing.split(by_head(node.tensor(), sum(counts)), counts, 1)
    return [by_head(node.tensor(k), count) for k, count in enumerate(counts)]


def _softmax_with_sink(scores: Tensor, sinks: Tensor | None) -> Tensor:
    """Each head has one more score, which takes weight but has no value."""
    extra = layout.reshape(arith.cast(sinks, scores.dtype), [-1, 1, 1]) if sinks else None
    column = layout.broadcast_to(extra or arith.full((), 0, scores.dtype), [*scores.shape[:3], 1])
    return slicing.narrow(nn.softmax(layout.concat([scores, column], 3), -1), 3, 0, scores.shape[3])


@contributed(
    "GroupQueryAttention",
    num_heads=int,
    kv_num_heads=int,
    scale=0.0,
    softcap=0.0,
    local_window_size=-1,
    do_rotary=0,
    rotary_interleaved=0,
    smooth_softmax=-1,
    qk_output=0,
    k_quant_type="NONE",
    v_quant_type="NONE",
)
def _group_query(node: Node) -> list[Tensor]:
    for name, plain in (("qk_output", 0), ("k_quant_type", "NONE"), ("v_quant_type", "NONE")):
        node.require_default(name, plain)
    query, key, value = _grouped_heads(node)
    (batch, heads, steps, _), total = query.shape, node.size(6)
    pasts = node.optional(3), node.optional(4)
    if any(pasts):
        checks.require_rank(node.tensor(3).shape, 4, "past_key")
        checks.require_shape(node.tensor(4).shape, node.tensor(3).shape, "past_value")
    ends = arith.add(layout.reshape(arith.cast(node.tensor(5), I64), [batch]), 1)
    # The rows of a first prompt may be padded. Later, all of them add the same number of steps.
    starts = arith.where(tensors.from_truth(sizes.eq(steps, total)), 0, arith.subtract(ends, steps))
    held = pasts[0].shape[2] if pasts[0] else 0
    message = "seqlens_k gives a row a past of {} steps, which the cache does not hold"
    indexing.require_range(starts, 0, held + 1, message)
    message = "seqlens_k gives a row {} steps, which total_sequence_length does not allow"
    indexing.require_range(ends, 1, sizes.maximum(total, held) + 1, message)
    checks.require(sizes.ge(total, steps), "total_sequence_length is less than the new steps")
    checks.require_sizes([batch, heads, steps, total])
    places = arith.add(layout.unsqueeze(starts, 1), layout.iota([steps]))

    # Without do_rotary, these inputs have no effect.
    *_, ids = map(node.optional, (7, 8, 9))
    interleaved = bool(node.attribute("rotary_interleaved"))
    if node.attribute("do_rotary"):
        angles, ids = (
            (node.tensor(7), node.tensor(8)),
            layout.broadcast_to(ids or places, places.shape),
        )
        query, key = (rotated(x, ids, angles, interleaved=interleaved) for x in (query, key))
    presents = [
        _cached(past, new, starts, total) for past, new in zip(pasts, (key, value), strict=True)
    ]
    key, value = (layout.repeat_each(x, sizes.floordiv(heads, x.shape[1]), 1) for x in presents)

    scores = _scores(node, query, key)
    if cap := node.attribute("softcap"):
        scores = arith.multiply(arith.tanh(arith.divide(scores, cap)), cap)
    if (bias := node.optional(10)) is not None:
        scores = _with_bias(scores, slicing.pad(bias, [0], [scores.shape[3] - bias.shape[-1]]))
    behind = arith.subtract(layout.unsqueeze(places, 1, 3), layout.iota(scores.shape[3:]))
    seen = arith.greater_equal(behind, 0)
    if (window := node.attribute("local_window_size")) >= 0:
        seen = arith.logical_and(seen, arith.less(behind, window))
    scores, sinks = arith.where(seen, scores, -math.inf), node.optional(11)
    has_sink = node.attribute("smooth_softmax") == 1 or sinks is not None
    weights = _softmax_with_sink(scores, sinks) if has_sink else nn.softmax(scores, -1)
    return [_weighted(weights, value), *presents]
