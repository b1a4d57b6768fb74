"""PyTorch's strides, which decide whether `reshape` and `contiguous` give a view or a copy."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from rnnexport._builder import checks, context, sizes, symbolic
from rnnexport._builder.symbolic import Atom, Size
from rnnexport._builder.tensors import Shape

Strides = Sequence[Size]
_TYPICAL_SIZE = 7


def dense(shape: Shape, order: Sequence[int] | None = None) -> list[Size]:
    """`order` lists the axes from the outermost in memory."""
    order = range(len(shape)) if order is None else order
    spans = dict(zip(order, _spans([shape[axis] for axis in order])[1:], strict=True))
    return [spans[axis] for axis in range(len(shape))]


def _spans(shape: Shape) -> list[Size]:
    return [sizes.product(shape[start:]) for start in range(len(shape) + 1)]


def typical(size: Size) -> int:
    """Its value if no axis is short, when strides show the order of axes."""

    def evaluate(atom: Atom) -> Size:
        operands = [symbolic.substitute(each, evaluate) for each in atom.operands]
        if operands:
            return symbolic.OPERATIONS[atom.kind](*operands)
        return atom.example if (atom.example or 0) > 1 and atom.example else _TYPICAL_SIZE

    value = symbolic.substitute(sizes.resolve(size), evaluate)
    assert isinstance(value, int)
    return value


def are_dense(shape: Shape, strides: Strides, order: Sequence[int] | None = None) -> Size:
    triples = zip(shape, strides, dense(shape, order), strict=True)
    return sizes.all_of(*(sizes.any_of(sizes.eq(n, 1), sizes.eq(a, b)) for n, a, b in triples))


def can_view(shape: Shape, strides: Strides, new_shape: Shape) -> Size:
    """Two neighbouring axes must be one run in memory, unless the new shape parts them too."""
    spans, new_spans = _spans(shape), _spans(new_shape)
    return sizes.all_of(
        *(
            sizes.any_of(
                sizes.eq(shape[outer], 1),
                sizes.eq(shape[inner], 1),
                *(sizes.ne(size, 1) for size in shape[outer + 1 : inner]),
                sizes.eq(strides[outer], shape[inner] * strides[inner]),
                *(sizes.eq(spans[inner], span) for span in new_spans),
            )
            for outer, inner in itertools.combinations(range(len(shape)), 2)
        )
    )


def settle(is_view: Size, numel: Size) -> bool:
    """As it is for the example. Sizes that would have it the other way are refused."""
    what = "whether an in-place write reaches through this reshape or contiguous"
    outcome = sizes.example(sizes.ne(is_view, 0))
    if outcome is None:
        raise context.unsupported(f"{what} depends on data; write to a .clone() instead")
    agrees = sizes.any_of(sizes.eq(numel, 0), sizes.eq(is_view, outcome))
    advice = "write to a .clone(), or compile with an example of these sizes"
    checks.require(agrees, "{} differs from the example at these sizes; {}", what, advice)
    return bool(outcome)
