"""`reshape` and `contiguous` give a view or a copy, as sizes and strides allow.

That only shows if one side is written and the other is then read. Only there is it worked out.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
from torch.fx import Node

from rnnexport._builder import context
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch import strides
from rnnexport._importers.torch.export.aliasing import CHANNELS_LAST, may_copy
from rnnexport._importers.torch.export.regions import Block, Construct
from rnnexport._importers.torch.private import operators, shapes, tracing

_SIZE_QUERIES = ("sym_size", "sym_numel", "_assert_tensor_metadata")
_OWN_LAYOUT = (
    *("addmm", "bmm", "contiguous", "embedding", "index_select", "linear"),
    *("matmul", "mm", "new_empty", "new_full", "new_ones", "new_zeros", "repeat"),
)

_Use = tuple[frozenset[Node], object, bool]
"""The nodes behind an operand that may have copied, its user, and whether that writes it."""


def telling_nodes(block: Block) -> set[Node]:
    """Those for which a view would give other results than a copy."""
    if not any(block.written()):
        return set()

    @functools.cache
    def lineage(node: Node) -> tuple[Node, frozenset[Node]]:
        """The first node whose memory it may share, and those since that may have copied."""
        parent = next(itertools.islice(block.sharing(node), 1, None), None)
        if parent is None:
            return node, frozenset()
        root, doubts = lineage(parent)
        return root, doubts | {node} if may_copy(node) else doubts

    by_root: dict[Node, list[_Use]] = {}
    for operand, user, writes in _uses(block, is_repeated=False):
        root, doubts = lineage(operand)
        by_root.setdefault(root, []).append((doubts, user, writes))
    return {
        node
        for root, uses in by_root.items()
        if any(writes for _, _, writes in uses)
        for node in frozenset().union(*(doubts for doubts, _, _ in uses))
        if _tells(node, root, uses)
    }


def _tells(node: Node, root: Node, uses: Sequence[_Use]) -> bool:
    written: dict[bool, object] = {}
    for doubts, user, writes in itertools.dropwhile(lambda use: use[1] is not node, uses):
        if user is node:
            # The next trip of a loop makes it anew.
            written.pop(False, None)
            continue
        is_derived = node in doubts
        if written.get(not is_derived, user) is not user:
            return True
        if writes:
            written.setdefault(is_derived, user)
    # The caller, or the next call, reads an input or a buffer.
    return True in written and root.op in ("placeholder", "get_attr")


def _uses(block: Block, *, is_repeated: bool) -> Iterator[tuple[Node, object, bool]]:
    for step in block.steps:
        if isinstance(step, Construct):
            yield from ((x, step, False) for x in _nodes(step.operands))
            repeats = is_repeated or step.kind not in ("cond", "call")
            inner = [use for each in step.blocks for use in _uses(each, is_repeated=repeats)]
            # Within a loop, what comes before a node also comes after it.
            yield from inner * (1 if repeats == is_repeated else 2)
        elif (described := operators.describe(step.target)) and described.name not in _SIZE_QUERIES:
            for key, value in described.bind(step.args, step.kwargs).items():
                yield from ((x, step, key in described.written) for x in _nodes(value))
    yield from ((x, block, False) for x in _nodes(block.results))


def _nodes(value: Any) -> list[Node]:
    return [leaf for leaf in tracing.flatten(value)[0] if isinstance(leaf, Node)]


def is_view(node: Node, evaluate: Callable[[sympy.Basic], Size]) -> Size:
    """The condition on sizes under which PyTorch makes no copy, if there are any elements."""
    operator, source = operators.describe(node.target), node.args[0]
    assert operator is not None and isinstance(source, Node)
    if operator.name == "to":
        raise context.unsupported(
            "whether this in-place write reaches the source of `to` depends on its memory format; "
            "write to a .clone() instead"
        )
    before, after = source.meta["val"], node.meta["val"]
    shape, steps, new_shape = (
        [evaluate(_without_floors(shapes.expression(size))) for size in each]
        for each in (before.shape, before.stride(), after.shape)
    )
    if operator.name not in ("contiguous", "ravel"):
        return strides.can_view(shape, steps, new_shape)
    is_last = operator.bind(node.args, node.kwargs).get("memory_format") in CHANNELS_LAST
    return strides.are_dense(shape, steps, [0, *range(2, len(shape)), 1] if is_last else None)


def _without_floors(size: Any) -> Any:
    """Strides take each size to be at least 1, as it is where there are elements."""

    def is_floor(term: Any) -> bool:
        return type(term).__name__ == "Max" and len(term.args) == 2 and 1 in term.args

    return size.replace(is_floor, lambda term: next(x for x in term.args if x != 1))


def inputs_behind(node: Node) -> set[Node]:
    """The placeholders whose strides may decide those of a node's operand."""
    seen, waiting = set(), _nodes(node.args[0])
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            described = operators.describe(each.target)
            if not described or described.name not in (*_SIZE_QUERIES, *_OWN_LAYOUT):
                waiting += each.all_input_nodes
    return {each for each in seen if each.op == "placeholder"}
