"""Matrix products."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    context,
    dtypes,
    layout,
    reduce,
    sizes,
    tensors,
)
from rnnexport._builder.tensors import Tensor


def _product(
    a: Tensor, b: Tensor, bias: Tensor | None = None, *, transposed: bool = False
) -> Tensor:
    dtype = layout.common_dtype([a, b] if bias is None else [a, b, bias])
    if dtype == dtypes.BOOL:
        checks.fail("cannot multiply matrices of bool")
    if dtypes.is_complex(dtype):
        product = complexes.bilinear(lambda x, y: _product(x, y, transposed=transposed), a, b)
        return product if bias is None else arith.add(product, bias)
    inner, columns = b.shape[-2:][:: -1 if transposed else 1]
    checks.require_equal(a.shape[-1], inner, "inner size of a matrix product")
    shape = [*a.shape[:-1], columns]
    return tensors.operation("rnnx.matmul", [a, b, bias], dtype, shape, transpose_rhs=transposed)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """As in NumPy: vectors are allowed, and leading axes broadcast."""
    if a.rank == 0 or b.rank == 0:
        checks.fail("cannot multiply tensors of shapes {} and {} as matrices", a.shape, b.shape)
    if b.rank == 1:
        return layout.squeeze(matmul(a, layout.unsqueeze(b, -1)), -1)
    if a.rank == 1:
        return layout.squeeze(matmul(layout.unsqueeze(a, 0), b), -2)
    if b.rank > 2:
        batch = layout.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a = layout.expand(a, [*batch, *a.shape[-2:]])
        if all(size == 1 for size in b.shape[:-2]):
            return _product(a, layout.view(b, b.shape[-2:]))
        b = layout.expand(b, [*batch, *b.shape[-2:]])
    return _product(a, b)


def affine(x: Tensor, weights: Tensor, bias: Tensor | None, *, transposed: bool = True) -> Tensor:
    """`x @ weights.T + bias` or, with `transposed` false, `x @ weights + bias`."""
    x = weights.rounding(x) if weights.rounding else x
    if weights.rank != 2 or x.rank == 0:
        product = matmul(x, weights)
        return product if bias is None else arith.add(product, bias)
    columns = weights.shape[0 if transposed else 1]
    fused = bias is not None and bias.rank == 1 and sizes.same(bias.shape[0], columns)
    rows = layout.unsqueeze(x, 0) if x.rank == 1 else x
    product = _product(rows, weights, bias if fused else None, transposed=transposed)
    product = layout.view(product, [*x.shape[:-1], columns])
    if bias is None or fused:
        return product
    return arith.add(product, layout.broadcast_to(bias, product.shape))


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand's axes and of the result's. An ellipsis is numbered."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    well_formed = all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", t) for t in (*terms, right))
    if len(terms) != len(ranks) or not well_formed:
        checks.fail("the equation '{}' does not describe {} operands", equation, len(ranks))

    def labels(term: str, spare: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(str(k) for k in range(spare if dots else 0, 0, -1)), *after]

    spares = [rank - len(term.replace(".", "")) for term, rank in zip(terms, ranks, strict=True)]
    inputs = [labels(term, spare) for term, spare in zip(terms, spares, strict=True)]
    once = "".join(
        sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
    )
    output = labels(right if arrow else f"...{once}", max(spares))
    known = {label for each in inputs for label in each}
    if list(map(len, inputs)) != list(ranks) or len(known.intersection(output)) != len(output):
        checks.fail("the equation '{}' does not fit operands of ranks {}", equation, ranks)
    if any(len(set(each)) != len(each) for each in inputs):
        raise context.unsupported(f"einsum '{equation}' takes a diagonal, which is not supported")
    return inputs, output


def _arrange(x: Tensor, labels: Sequence[str], order: Sequence[str]) -> Tensor:
    """Sums the axes that `order` lacks, and puts the rest in that order."""
    x = reduce.combine(x, "add", [axis for axis, label in enumerate(labels) if label not in order])
    kept = [label for label in labels if label in order]
    return layout.transpose(x, [kept.index(label) for label in order])


def einsum(equation: str, operands: Sequence[Tensor]) -> Tensor:
    inputs, output = _parse(equation, [x.rank for x in operands])
    a, left = operands[0], inputs[0]
    for position, (b, right) in enumerate(zip(operands[1:], inputs[1:], strict=True), 2):
        needed = {*output, *(label for later in inputs[position:] for label in later)}
        batch = [label for label in left if label in right and label in needed]
        inner = [label for label in left if label in right and label not in needed]
        rows = [label for label in left if label not in right and label in needed]
        columns = [label for label in right if label not in left and label in needed]
        a, b = _arrange(a, left, batch + rows + inner), _arrange(b, right, batch + inner + columns)
        a = contract(a, b, len(batch), len(inner))
        left = batch + rows + columns
    return _arrange(a, left, output)


def contract(a: Tensor, b: Tensor, batch: int, inner: int) -> Tensor:
    """Multiplies [batch, rows, inner] by [batch, inner, columns], each a group of axes."""
    rows, columns = a.shape[batch : a.rank - inner], b.shape[batch + inner :]
    shared = layout.broadcast_shapes(a.shape[a.rank - inner :], b.shape[batch : batch + inner])
    a = layout.expand(a, [*a.shape[: a.rank - inner], *shared])
    b = layout.expand(b, [*b.shape[:batch], *shared, *columns])
    a = layout.view(a, [*a.shape[:batch], sizes.product(rows), sizes.product(shared)])
    b = layout.view(b, [*b.shape[:batch], sizes.product(shared), sizes.product(columns)])
    product = matmul(a, b)
    return layout.view(product, [*product.shape[:batch], *rows, *columns])
