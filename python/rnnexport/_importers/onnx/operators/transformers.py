"""The embeddings and normalisations that ONNX Runtime's optimizer for transformers fuses."""

from __future__ import annotations

from collections.abc import Callable

from rnnexport._builder import arith, checks, indexing, layout, nn, reduce, sizes, slicing, tensors
from rnnexport._builder.dtypes import F32, I32, I64
from rnnexport._builder.quantized import Grid
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, contributed
from rnnexport._importers.onnx.operators import networks
from rnnexport._importers.onnx.operators.fusions import biased

_EPSILON = 1e-12


def _inverse_deviation(x: Tensor, axes: range, epsilon: float, *, center: bool) -> Tensor:
    centered = reduce.centered(x, axes) if center else x
    spread = reduce.mean(arith.multiply(centered, centered), axes, keep=True)
    return arith.cast(arith.rsqrt(arith.add(spread, epsilon)), F32)


@contributed("SimplifiedLayerNormalization", domain="", like="LayerNormalization")
def _simplified_norm(node: Node) -> list[Tensor]:
    (y, *_), x = networks.layer_norm(node), arith.widen(node.tensor())
    axes = range(checks.axis(node.attribute("axis"), x.rank), x.rank)
    return [y, _inverse_deviation(x, axes, node.attribute("epsilon"), center=False)]


@contributed("SkipLayerNormalization", "SkipSimplifiedLayerNormalization", epsilon=_EPSILON)
def _skip_norm(node: Node) -> list[Tensor]:
    x, center = node.tensor(), node.kind == "SkipLayerNormalization"
    skip = layout.broadcast_to(arith.widen(node.tensor(1)), x.shape)
    total = biased(arith.add(arith.widen(x), skip), node.optional(4 if center else 3))
    shift, epsilon = node.optional(3) if center else None, node.attribute("epsilon")
    last = range(checks.axis(-1, x.rank), x.rank)
    y = nn.normalize(total, last, node.tensor(2), shift, epsilon, center=center)
    return [
        arith.cast(y, x.dtype),
        arith.cast(reduce.mean(total, last, keep=True), F32),
        _inverse_deviation(total, last, epsilon, center=center),
        arith.cast(total, x.dtype),
    ]


def _embed(
    node: Node, positions: Tensor | None, restore: Callable[[Tensor, int], Tensor]
) -> list[Tensor]:
    """`restore` gives the floats for some of the input at a position."""
    words, segments, mask = node.tensor(0), node.optional(1), node.optional(7)
    checks.require_rank(words.shape, 2, "input_ids")

    def rows(position: int, ids: Tensor) -> Tensor:
        checks.require_rank(node.tensor(position).shape, 2, "an embedding")
        return restore(indexing.gather(node.tensor(position), [ids], wrap=False), position)

    total = rows(2, words)
    placed = rows(3, positions or layout.iota(words.shape[1:]))
    total = arith.add(total, layout.broadcast_to(placed, total.shape))
    if segments is not None:
        checks.require_shape(segments.shape, words.shape, "segment_ids")
        total = arith.add(total, rows(4, segments))
    scale, shift = (restore(node.tensor(position), position) for position in (5, 6))
    y = nn.normalize(total, [2], scale, shift, node.attribute("epsilon"))
    if mask is None:
        return [y, tensors.zeros(words.shape[:1], I32), total]
    checks.require_shape(mask.shape, words.shape, "the mask")
    return [y, reduce.combine(arith.cast(arith.equal(mask, 1), I32), "add", [1]), total]


@contributed("EmbedLayerNormalization", epsilon=_EPSILON, mask_index_type=1)
def _embed_norm(node: Node) -> list[Tensor]:
    # This only says whether the count of each row's tokens is an output.
    node.ignore("mask_index_type")
    y, counts, total = _embed(node, node.optional(8), lambda x, _: arith.widen(x))
    dtype = node.tensor(2).dtype
    return [arith.cast(y, dtype), counts, arith.cast(total, dtype)]


@contributed("QEmbedLayerNormalization", epsilon=_EPSILON)
def _quantized_embed_norm(node: Node) -> list[Tensor]:
    def restore(levels: Tensor, position: int) -> Tensor:
        grid = Grid(node.tensor(position + 6), node.optional(position + 11))
        return grid.dequantize(levels, node.name(position))

    return _embed(node, None, restore)[:2]


def rotated(
    x: Tensor, positions: Tensor, caches: tuple[Tensor, Tensor], *, interleaved: bool
) -> Tensor:
    """Turns the first features of each head, in pairs, by the angles of their step."""
    cos, sin = (
        layout.unsqueeze(arith.widen(indexing.gather(each, [positions], wrap=False)), -3)
        for each in caches
    )
    half = checks.require_equal(sin.shape[-1], cos.shape[-1], "width of the sines")
    turned, rest = slicing.split(arith.widen(x), [2 * half, x.shape[-1] - 2 * half], -1)
    axis = -1 if interleaved else -2
    pairs = layout.unflatten(turned, -1, [half, 2] if interleaved else [2, half])
    a, b = (slicing.select(pairs, axis, k) for k in range(2))
    first = arith.subtract(arith.multiply(a, cos), arith.multiply(b, sin))
    second = arith.add(arith.multiply(b, cos), arith.multiply(a, sin))
    turned = layout.flatten(layout.stack([first, second], axis), -2)
    return arith.cast(layout.concat([turned, rest], -1), x.dtype)


def by_head(x: Tensor, heads: Size) -> Tensor:
    """From [batch, steps, features] to [batch, heads, steps, features of one head]."""
    checks.require_rank(x.shape, 3, "a sequence of features")
    checks.require(sizes.gt(heads, 0), "the number of heads must be positive")
    return layout.swap_axes(layout.unflatten(x, 2, [heads, -1]), 1, 2)


def by_step(x: Tensor) -> Tensor:
    """The inverse of `by_head`."""
    return layout.flatten(layout.swap_axes(x, 1, 2), 2)


@contributed(
    "RotaryEmbedding",
    interleaved=0,
    is_packed_batching=0,
    num_heads=0,
    rotary_embedding_dim=0,
    scale=1.0,
)
def _rotary(node: Node) -> Tensor:
    node.require_default("is_packed_batching", 0)
    node.require_default("scale", 1.0)
    x, positions, cos, sin = (node.tensor(position) for position in range(4))
    checks.require_shape(sin.shape, cos.shape, "sin_cache")
    checks.require_rank(cos.shape, 2, "cos_cache")
    heads, width = node.attribute("num_heads"), node.attribute("rotary_embedding_dim")
    if width:
        cos, sin = (slicing.narrow(each, 1, 0, width // 2) for each in (cos, sin))
    if x.rank != 4:
        checks.require_rank(x.shape, 3, "the input")
        checks.require(sizes.gt(cos.shape[1], 0), "cos_cache is empty")
        x = by_head(x, heads if width else sizes.floordiv(x.shape[-1], 2 * cos.shape[1]))
    if positions.rank < 2:
        offset = layout.reshape(arith.cast(positions, I64), [])
        positions = arith.add(layout.iota(x.shape[2:3]), offset)
    else:
        positions = layout.broadcast_to(positions, [x.shape[0], x.shape[2]])
    y = rotated(x, positions, (cos, sin), interleaved=bool(node.attribute("interleaved")))
    return y if node.tensor().rank == 4 else by_step(y)
