"""The concatenating loop. It imports torch only when called, since `rnnexport` exports it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rnnexport._errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


def loop_for(
    n: int | Tensor,
    body: Callable[..., Tensor | Sequence[Tensor]],
    operands: Sequence[Any] = (),
    concat_dims: int | Sequence[int] | None = None,
) -> Any:
    """Call `body(i, *operands)` for i from 0 to n - 1, and concatenate what it returns.

    `i` is a rank-0 tensor. Result k joins every iteration's k-th piece along `concat_dims[k]`,
    or axis 0 where that is missing. Pieces may differ in size along that axis. One result is
    returned bare, several as a tuple. With `n = 0`, each result is empty along its axis.
    It runs eagerly too, and compiling keeps the loop a loop.
    """
    import torch

    if torch.compiler.is_exporting():
        results = _trace(n, body, operands, concat_dims)
    else:
        results = _run(torch.as_tensor(n).reshape(()), body, operands, concat_dims)
    return results[0] if len(results) == 1 else results


def _run(count: Tensor, body: Any, operands: Sequence[Any], dims: Any) -> tuple[Tensor, ...]:
    import torch

    from rnnexport._importers.torch.private.tracing import call_without_data

    if count.is_floating_point() or count < 0:
        raise InputError(f"loop_for needs a whole count of 0 or more, not {count.item()}")
    if count == 0:
        pieces = as_pieces(call_without_data(body, count, operands))
        return tuple(
            torch.empty(*piece.shape[:axis], 0, *piece.shape[axis + 1 :], dtype=piece.dtype)
            for piece, axis in zip(pieces, concat_axes(dims, pieces), strict=True)
        )
    trips = [as_pieces(body(i, *operands)) for i in torch.arange(int(count), dtype=count.dtype)]
    columns = zip(*trips, strict=True)
    return tuple(map(torch.cat, columns, concat_axes(dims, trips[0])))


def _trace(count: Any, body: Any, operands: Sequence[Any], dims: Any) -> tuple[Tensor, ...]:
    """Traces one trip in line, between marks, when the user runs `torch.export`.

    The body is `mark("enter", [trip])`, its nodes, and `mark("leave", pieces)`. A last mark lists
    the count, then the results.
    """
    import torch

    from rnnexport._importers.torch.markers import UNKNOWN, mark, stand_in
    from rnnexport._importers.torch.private.shapes import example_value

    def outer(size: Any) -> Any:
        """A size from inside the body, as seen from outside."""
        return UNKNOWN if example_value(size) is None else size

    if not isinstance(count, torch.Tensor):
        count = torch.scalar_tensor(count, dtype=torch.int64)
    count = count.reshape(())
    mark("enter", [trip := stand_in(count)])
    mark("leave", pieces := as_pieces(body(trip, *operands)))
    axes = concat_axes(dims, pieces)
    results = [
        stand_in(piece, [UNKNOWN if i == axis else outer(n) for i, n in enumerate(piece.shape)])
        for piece, axis in zip(pieces, axes, strict=True)
    ]
    mark("loop_for", [count, *results], 1, *axes)
    return tuple(results)


def as_pieces(returned: Any) -> tuple[Tensor, ...]:
    pieces = tuple(returned) if isinstance(returned, tuple | list) else (returned,)
    if not all(getattr(piece, "ndim", 0) > 0 for piece in pieces):
        raise InputError("the body of loop_for must return tensors of rank 1 or more")
    return pieces


def concat_axes(dims: int | Sequence[int] | None, pieces: Sequence[Any]) -> list[int]:
    """One axis per piece, counted from the front."""
    given = [dims] if isinstance(dims, int) else list(dims or ())
    if len(given) > len(pieces):
        raise InputError(f"loop_for has {len(given)} concat_dims for {len(pieces)} results")
    axes = []
    for axis, piece in zip(given + [0] * len(pieces), pieces, strict=False):
        if not -len(piece.shape) <= axis < len(piece.shape):
            raise InputError(f"loop_for cannot join rank {len(piece.shape)} along axis {axis}")
        axes.append(axis % len(piece.shape))
    return axes
