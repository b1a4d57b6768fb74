"""Scans as loops. The interpreter runs these in place of PyTorch's recursion and of native code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from rnnexport._importers.torch.loop_for import loop_for
from rnnexport._importers.torch.private import tracing

_HALVES = (torch.float16, torch.bfloat16)


def associative_scan(
    combine_fn: Callable[[Any, Any], Any],
    xs: Any,
    dim: int,
    reverse: bool = False,
    combine_mode: str = "pointwise",
) -> Any:
    """In either mode, the function sees one step of each tensor."""
    if combine_mode not in ("pointwise", "generic"):
        raise ValueError(f"combine_mode must be 'pointwise' or 'generic', not '{combine_mode}'")
    leaves, nesting = tracing.flatten(xs)
    count = len(leaves)

    def combine(*both: torch.Tensor) -> Any:
        return combine_fn(nesting.unflatten(both[:count]), nesting.unflatten(both[count:]))

    axis = dim + leaves[0].dim() if dim < 0 else dim
    return nesting.unflatten(accumulate(combine, leaves, (), axis, reverse))


def accumulate(
    combine: Callable[..., Any],
    xs: Sequence[torch.Tensor],
    additional_inputs: Sequence[Any] = (),
    axis: int = 0,
    reverse: bool = False,
) -> list[torch.Tensor]:
    length = xs[0].size(axis)
    for x in xs:
        if x.size(axis) != length:
            raise ValueError("the tensors of an associative_scan differ in length")
    # Step after step, a total of 16 bits would lose far more than PyTorch's tree does.
    given, xs = xs, [x.float() if x.dtype in _HALVES else x for x in xs]
    totals = [x.new_zeros(x.shape[:axis] + x.shape[axis + 1 :]) for x in xs]

    def step(trip: torch.Tensor) -> list[torch.Tensor]:
        position = length - 1 - int(trip) if reverse else int(trip)
        rows, is_first = [x.select(axis, position) for x in xs], trip == 0

        def after_first(values: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            return [torch.where(is_first, *pair) for pair in zip(rows, values, strict=True)]

        # No neutral element is known, and the function need not be defined for zeros.
        joined = combine(*after_first(totals), *rows, *additional_inputs)
        totals[:] = after_first(tracing.flatten(joined)[0])
        pairs = zip(totals, given, strict=True)
        return [(y.to(x.dtype) if x.dtype in _HALVES else y).unsqueeze(axis) for y, x in pairs]

    stacks = tracing.flatten(loop_for(length, step, (), [axis] * len(xs)))[0]
    return [stack.flip(axis) for stack in stacks] if reverse else stacks


def recursive_filter(x: torch.Tensor, flipped: torch.Tensor, padded: torch.Tensor) -> torch.Tensor:
    """The heart of torchaudio's `lfilter`. `padded` takes the results, after the earlier ones."""
    order = flipped.size(1) - 1
    recent = [padded[:, :, k].clone() for k in range(order)]

    def step(trip: torch.Tensor) -> torch.Tensor:
        y = x[:, :, int(trip)]
        for k, earlier in enumerate(recent):
            y = y - flipped[:, k] * earlier
        recent[:] = [*recent, y][1:]
        return y.unsqueeze(2)

    padded[:, :, order:] = loop_for(x.size(2), step, (), [2])
    return padded
