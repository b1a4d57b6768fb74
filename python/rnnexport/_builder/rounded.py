"""Recurrence under dynamic quantization, where the hidden state is rounded at every step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rnnexport._builder import (
    arith,
    context,
    control,
    layout,
    linear,
    nn,
    reduce,
    slicing,
    tensors,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor

if TYPE_CHECKING:
    from rnnexport._builder.recurrent import Cell, Weights


def advance(
    cell: Cell, from_input: Tensor, state: Sequence[Tensor], weights: Weights, seen: Tensor
) -> list[Tensor]:
    """The next state, given the input's product. The recurrent product reads `seen`."""
    if cell.kind == "gru":
        # The cell op would also blend in the rounded state, where the exact one belongs.
        from_hidden = linear.affine(seen, weights.recurrent, weights.recurrent_bias)
        a, u = (slicing.split(each, [seen.shape[1]] * 3, 1) for each in (from_input, from_hidden))
        reset, update = (nn.sigmoid(arith.add(a[k], u[k])) for k in range(2))
        fresh = arith.tanh(arith.add(a[2], arith.multiply(reset, u[2])))
        return [arith.add(fresh, arith.multiply(update, arith.subtract(state[0], fresh)))]
    assert weights.recurrent.rounding is not None
    given = [from_input, weights.recurrent.rounding(seen), *state[1:]]
    optional = [None, weights.recurrent, None, weights.recurrent_bias]
    optional += [None, weights.peepholes] if cell.kind == "lstm" else []
    operands, segments = context.segmented(
        *([tensors.value(each)] if each else [] for each in (*given, *optional))
    )
    types = [tensors.tensor_type(each.dtype, each.shape) for each in state]
    attributes = {**segments, **cell.attributes()}
    results = context.emit_all(f"rnnexport.{cell.kind}_cell", operands, types, attributes)
    return [Tensor(old.dtype, old.shape, new) for old, new in zip(state, results, strict=True)]


def layer(
    cell: Cell,
    x: Tensor,
    state: Sequence[Tensor],
    weights: Weights,
    lengths: Tensor | None,
    reverse: bool,
) -> tuple[Tensor, list[Tensor]]:
    """The whole input shares one range, as do all the rows of a step's hidden state."""
    assert weights.recurrent.rounding is not None
    sees_padding, steps = weights.recurrent.rounding.sees_padding, x.shape[0]
    ends = lengths and layout.unsqueeze(lengths, 1)
    if ends:
        limit = reduce.combine(ends, "max") if sees_padding else ends
        x = arith.where(arith.less(layout.iota([steps, 1, 1]), limit), x, 0.0)
    from_input = linear.affine(x, weights.input, weights.input_bias)

    def take_step(trip: Size, old: list[Any]) -> control.Step:
        time = steps - 1 - trip if reverse else trip
        row = slicing.select(from_input, 0, time, wrap=False)
        if ends is None:
            new = advance(cell, row, old, weights, old[0])
            return control.Step(new, [layout.unsqueeze(new[0], 0)])
        live = arith.less(time, ends)
        counted = arith.less_equal(time, ends) if sees_padding else live
        new = advance(cell, row, old, weights, arith.where(counted, old[0], 0.0))
        kept = [arith.where(live, *pair) for pair in zip(new, old, strict=True)]
        return control.Step(kept, [layout.unsqueeze(arith.where(live, new[0], 0.0), 0)])

    final, (output,) = control.loop_for(steps, take_step, state, [0])
    return layout.flip(output, [0]) if reverse else output, final
