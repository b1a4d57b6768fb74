"""Traces higher-order operators in line, between marks.

A body is then plain Python, free to use closures, modules and in-place writes. Each region is
`mark("enter", arguments)`, its nodes, and `mark("leave", results)`; a last mark names the
construct and lists its operands, then its results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from rnnexport._errors import UnsupportedError
from rnnexport._importers.export.markers import UNKNOWN, mark, stand_in
from rnnexport._importers.torch_private.shapes import SYMBOLIC, example_value, expression
from rnnexport._importers.torch_private.tracing import flatten
from rnnexport._loop_for import as_pieces, concat_axes

Body = Callable[..., Any]


def cond(predicate: Any, if_true: Body, if_false: Body, operands: Sequence[Any] = ()) -> Any:
    predicate = _as_tensor(predicate)
    branches = []
    for branch in (if_true, if_false):
        mark("enter", [])
        leaves, nesting = flatten(branch(*operands))
        branches.append((leaves, nesting, _leave(leaves)))
    (leaves, nesting, first), (other_leaves, other_nesting, second) = branches
    absent = [[leaf is None for leaf in side] for side in (leaves, other_leaves)]
    if nesting != other_nesting or absent[0] != absent[1]:
        raise UnsupportedError("the branches of cond return different structures")
    results = [stand_in(one, _joined(one, other)) for one, other in zip(first, second, strict=True)]
    mark("cond", [predicate, *results], 1)
    return nesting.unflatten(_restored(results, leaves))


def while_loop(test: Body, body: Body, carried: Sequence[Any], extra: Sequence[Any] = ()) -> Any:
    inits = [_as_tensor(value) for value in carried]
    _leave([test(*_restored(_enter(inits), carried), *extra)])
    leaves, nesting = flatten(body(*_restored(_enter(inits), carried), *extra))
    _leave(leaves)
    results = [stand_in(init) for init in inits]
    mark("while_loop", [*inits, *results], len(inits))
    return nesting.unflatten(_restored(results, carried))


def scan(
    step: Body, inits: Sequence[Tensor], xs: Sequence[Tensor], additional_inputs: Any = ()
) -> Any:
    arguments = [*(stand_in(init) for init in inits), *(stand_in(x, x.shape[1:]) for x in xs)]
    mark("enter", arguments)
    leaves, nesting = flatten(step(*arguments, *additional_inputs))
    pieces = _leave(leaves)[len(inits) :]
    results = [stand_in(init) for init in inits]
    results += [stand_in(piece, [xs[0].shape[0], *piece.shape]) for piece in pieces]
    mark("scan", [*inits, *xs, *results], len(inits) + len(xs), len(inits))
    remaining = iter(results)
    return nesting.unflatten([None if leaf is None else next(remaining) for leaf in leaves])


def map_rows(function: Body, xs: Sequence[Tensor], extra: Sequence[Any] = ()) -> Any:
    return scan(function, [], xs, extra)


def loop_for(
    count: Any, body: Body, operands: Sequence[Any], concatenation_dims: Any = None
) -> tuple[Tensor, ...]:
    count = _as_tensor(count).reshape(())
    pieces = _leave(as_pieces(body(*_enter([count]), *operands)))
    axes = concat_axes(concatenation_dims, pieces)
    results = [
        stand_in(piece, [UNKNOWN if i == axis else _outer(n) for i, n in enumerate(piece.shape)])
        for piece, axis in zip(pieces, axes, strict=True)
    ]
    mark("loop_for", [count, *results], 1, *axes)
    return tuple(results)


FUNCTIONS: dict[str, Body] = {
    "cond": cond,
    "while_loop": while_loop,
    "scan": scan,
    "map_impl": map_rows,
    "simple_loop_for": loop_for,
}


def _enter(like: Sequence[Tensor]) -> list[Tensor]:
    arguments = [stand_in(value) for value in like]
    mark("enter", arguments)
    return arguments


def _leave(leaves: Sequence[Any]) -> list[Tensor]:
    results = [_as_tensor(leaf) for leaf in leaves if leaf is not None]
    mark("leave", results)
    return results


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, bool | torch.SymBool):
        number = torch.sym_ite(value, 1, 0)
        return torch.scalar_tensor(number, dtype=torch.int64).bool()
    if isinstance(value, (int, float, *SYMBOLIC)):
        whole = isinstance(value, int | torch.SymInt)
        return torch.scalar_tensor(value, dtype=torch.int64 if whole else torch.float64)  # type: ignore[arg-type]
    raise UnsupportedError(f"a {type(value).__qualname__} cannot pass through cond or a loop")


def _restored(tensors: Sequence[Tensor], originals: Sequence[Any]) -> list[Any]:
    """Undo `_as_tensor`, and put back each None."""
    remaining = iter(tensors)

    def restore(original: Any) -> Any:
        if original is None:
            return None
        return next(remaining) if isinstance(original, Tensor) else next(remaining).item()

    return [restore(original) for original in originals]


def _outer(size: Any) -> Any:
    """A size from inside a region, as seen from outside."""
    return UNKNOWN if example_value(size) is None else size


def _joined(one: Tensor, other: Tensor) -> list[Any]:
    if (one.dim(), one.dtype) != (other.dim(), other.dtype):
        raise UnsupportedError("the branches of cond return tensors of different rank or dtype")
    pairs = zip(one.shape, other.shape, strict=True)
    return [size if expression(size) == expression(rival) else UNKNOWN for size, rival in pairs]
