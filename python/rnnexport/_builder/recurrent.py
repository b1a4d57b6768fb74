"""Recurrent layers and cells. Inputs are time-major, and gates are in PyTorch's order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rnnexport._builder import (
    arith,
    checks,
    context,
    dtypes,
    indexing,
    layout,
    linear,
    rounded,
    slicing,
    syntax,
    tensors,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.syntax import Attribute, Ssa
from rnnexport._builder.tensors import Tensor

_GATES = {"lstm": 4, "gru": 3, "rnn": 1}
_ACTIVATION_NAMES = {
    "lstm": ("gate_activation", "candidate_activation", "cell_activation"),
    "gru": ("gate_activation", "candidate_activation"),
    "rnn": ("activation",),
}


class Activation(NamedTuple):
    """A function by its name in the dialect, with exactly the coefficients that it takes."""

    name: str
    coefficients: tuple[float, ...] = ()


@dataclass(frozen=True)
class Cell:
    """An "lstm", "gru" or "rnn", and its options. No `activations` means the usual ones."""

    kind: str
    activations: Sequence[Activation] = ()
    clip: float | None = None
    couple_input_forget: bool = False
    reset_before_product: bool = False

    def attributes(self) -> dict[str, Attribute]:
        named = zip(_ACTIVATION_NAMES[self.kind], self.activations, strict=False)
        return {
            **{name: syntax.activation(*activation) for name, activation in named},
            "clip": None if self.clip is None else float(self.clip),
            "couple_input_forget": self.couple_input_forget,
            "reset_before_product": self.reset_before_product,
        }


class Weights(NamedTuple):
    input: Tensor
    recurrent: Tensor
    input_bias: Tensor | None = None
    recurrent_bias: Tensor | None = None
    projection: Tensor | None = None
    peepholes: Tensor | None = None


def _state_widths(cell: Cell, x: Tensor, weights: Weights) -> list[int]:
    """Checks the weights against each other and the input, and gives each state's width."""
    present = [each for each in weights if each is not None]
    if not dtypes.is_float(layout.common_dtype([x, *present])):
        checks.fail("a recurrent layer is not defined for {}", x.dtype.name)
    for each in present:
        for size in each.shape:
            if checks.pin(size, "the size of a recurrent layer's weights") == 0:
                checks.fail("the weights of a recurrent layer cannot be empty")
    checks.require_rank(weights.input.shape, 2, "the input weights")
    checks.require_rank(weights.recurrent.shape, 2, "the recurrent weights")
    rows, output = weights.recurrent.static_shape or (0, 0)
    hidden = rows // _GATES[cell.kind] if weights.projection else output
    gates, width = _GATES[cell.kind] * hidden, weights.input.shape[1]
    shapes: list[list[Size]] = [[gates, width], [gates, output], [gates], [gates]]
    shapes += [[output, hidden], [3 * hidden]]
    for name, operand, shape in zip(weights._fields, weights, shapes, strict=True):
        if operand is not None:
            checks.require_shape(operand.shape, shape, f"the layer's {name} tensor")
    checks.require_equal(x.shape[-1], width, "width of a recurrent layer's input")
    return [output, hidden] if cell.kind == "lstm" else [output]


def _checked(
    cell: Cell, x: Tensor, state: Sequence[Tensor | None] | None, weights: Weights
) -> tuple[Tensor, list[Tensor]]:
    """The input and the whole initial state, with one batch size."""
    widths = _state_widths(cell, x, weights)
    given = state or [None] * len(widths)
    if len(given) != len(widths):
        checks.fail("the {} takes {} state tensors, but got {}", cell.kind, len(widths), len(given))
    for each, width in zip(given, widths, strict=True):
        if each is not None:
            layout.common_dtype([x, each])
            batch, _ = checks.require_shape(each.shape, [x.shape[-2], width], "the initial state")
            x = tensors.with_shape(x, [*x.shape[:-2], batch, x.shape[-1]])
    shapes = [[x.shape[-2], width] for width in widths]
    states = [
        tensors.with_shape(each, shape) if each else tensors.zeros(shape, x.dtype)
        for each, shape in zip(given, shapes, strict=True)
    ]
    return x, states


def _operands(
    cell: Cell, x: Tensor, state: Sequence[Tensor | None] | None, weights: Weights
) -> tuple[list[list[Ssa]], list[list[Size]]]:
    """The groups of operands that layers and cells share, and the shapes of the states."""
    x, states = _checked(cell, x, state, weights)
    shapes = [[x.shape[-2], each.shape[1]] for each in states]
    operands = [x, *states, *weights[: 6 if cell.kind == "lstm" else 4]]
    return [[] if each is None else [tensors.value(each)] for each in operands], shapes


def _emit(
    name: str,
    groups: Sequence[Sequence[Ssa]],
    dtype: dtypes.DType,
    shapes: Sequence[tensors.Shape],
    options: syntax.Attributes,
) -> list[Tensor]:
    operands, segments = context.segmented(*groups)
    types = [tensors.tensor_type(dtype, shape) for shape in shapes]
    results = context.emit_all(f"rnnexport.{name}", operands, types, {**segments, **options})
    return [Tensor(dtype, shape, result) for shape, result in zip(shapes, results, strict=True)]


def step(
    cell: Cell, x: Tensor, state: Sequence[Tensor | None] | None, weights: Weights
) -> list[Tensor]:
    """The state after one step on `x`, which is [B, I]. An absent state is zeros."""
    checks.require_rank(x.shape, 2, "the input of a recurrent cell")
    if weights.recurrent.rounding:
        x, states = _checked(cell, x, state, weights)
        from_input = linear.affine(x, weights.input, weights.input_bias)
        return rounded.advance(cell, from_input, states, weights, states[0])
    groups, shapes = _operands(cell, x, state, weights)
    return _emit(f"{cell.kind}_cell", groups, x.dtype, shapes, cell.attributes())


def layer(
    cell: Cell,
    x: Tensor,
    state: Sequence[Tensor | None] | None,
    weights: Weights,
    *,
    lengths: Tensor | None = None,
    reverse: bool = False,
) -> tuple[Tensor, list[Tensor]]:
    """The output and the final state of one direction over `x`, which is [T, B, I]."""
    checks.require_rank(x.shape, 3, "the input of a recurrent layer")
    if lengths is not None:
        if not dtypes.is_integer(lengths.dtype):
            checks.fail("sequence lengths must be integers, but are {}", lengths.dtype.name)
        checks.require_shape(lengths.shape, x.shape[1:2], "the sequence lengths")
        lengths = arith.cast(lengths, dtypes.I64)
        message = "a sequence length of {} is out of range: the input has {} steps"
        indexing.require_range(lengths, 0, x.shape[0] + 1, message, x.shape[0])
    if weights.recurrent.rounding:
        return rounded.layer(cell, *_checked(cell, x, state, weights), weights, lengths, reverse)
    groups, shapes = _operands(cell, x, state, weights)
    groups.append([] if lengths is None else [tensors.value(lengths)])
    options = {**cell.attributes(), "reverse": reverse}
    output, *final = _emit(cell.kind, groups, x.dtype, [[x.shape[0], *shapes[0]], *shapes], options)
    return output, final


def stack(
    cell: Cell,
    x: Tensor,
    state: Sequence[Tensor] | None,
    weights: Sequence[Weights],
    *,
    bidirectional: bool = False,
    lengths: Tensor | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Stacked layers. Weights, and the first axis of each state, go by layer, then direction."""
    for each in state or ():
        checks.require_rank(each.shape, 3, "the initial state")
        checks.require_equal(each.shape[0], len(weights), "size of axis 0 of the initial state")
    directions = 2 if bidirectional else 1
    finals = []
    for first in range(0, len(weights), directions):
        outputs = []
        for row in range(first, first + directions):
            start = [slicing.select(each, 0, row) for each in state or ()]
            output, final = layer(
                cell, x, start, weights[row], lengths=lengths, reverse=row > first
            )
            outputs.append(output)
            finals.append(final)
        x = layout.concat(outputs, 2)
    return x, [layout.stack(rows, 0) for rows in zip(*finals, strict=True)]
