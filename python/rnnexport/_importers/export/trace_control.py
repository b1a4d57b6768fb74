"""Traces `rnnexport.loop_for` in line, between marks, when the user runs `torch.export`.

Its body is `mark("enter", [trip])`, its nodes, and `mark("leave", pieces)`. A last mark lists its
count, then its results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from rnnexport._importers.export.markers import UNKNOWN, mark, stand_in
from rnnexport._importers.torch_private.shapes import example_value
from rnnexport._loop_for import as_pieces, concat_axes

Body = Callable[..., Any]


def loop_for(
    count: Any, body: Body, operands: Sequence[Any], concatenation_dims: Any = None
) -> tuple[Tensor, ...]:
    if not isinstance(count, Tensor):
        count = torch.scalar_tensor(count, dtype=torch.int64)
    count = count.reshape(())
    mark("enter", [trip := stand_in(count)])
    mark("leave", pieces := as_pieces(body(trip, *operands)))
    axes = concat_axes(concatenation_dims, pieces)
    results = [
        stand_in(piece, [UNKNOWN if i == axis else _outer(n) for i, n in enumerate(piece.shape)])
        for piece, axis in zip(pieces, axes, strict=True)
    ]
    mark("loop_for", [count, *results], 1, *axes)
    return tuple(results)


def _outer(size: Any) -> Any:
    """A size from inside a region, as seen from outside."""
    return UNKNOWN if example_value(size) is None else size
