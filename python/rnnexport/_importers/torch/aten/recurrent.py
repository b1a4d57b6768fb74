"""Recurrent layers and cells, with weights as PyTorch lists them."""

from __future__ import annotations

from collections.abc import Sequence

from rnnexport._builder import checks, layout, recurrent
from rnnexport._builder.recurrent import Activation, Cell, Weights
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.aten.sampling import refuse_dropout_between_layers
from rnnexport._importers.torch.aten.table import operator

CELLS = {
    "lstm": Cell("lstm"),
    "gru": Cell("gru"),
    "rnn_tanh": Cell("rnn"),
    "rnn_relu": Cell("rnn", [Activation("relu")]),
}


def run_layers(
    name: str,
    x: Tensor,
    state: Sequence[Tensor],
    parameters: Sequence[Tensor],
    *,
    has_biases: bool,
    layers: int,
    bidirectional: bool,
    lengths: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """The output and the final states for a time-major `x`. `name` is one of `CELLS`."""
    count, usual = layers * (2 if bidirectional else 1), 4 if has_biases else 2
    width = len(parameters) // max(count, 1)
    if width * count != len(parameters) or width not in (usual, usual + (name == "lstm")):
        checks.fail("{} tensors cannot be the weights of {} layers", len(parameters), layers)
    groups = [parameters[first : first + width] for first in range(0, len(parameters), width)]
    weights = [
        Weights(*group[:usual])._replace(projection=group[-1] if width > usual else None)
        for group in groups
    ]
    output, final = recurrent.stack(
        CELLS[name], x, state, weights, bidirectional=bidirectional, lengths=lengths
    )
    return output, *final


def _register(name: str) -> None:
    @operator(f"{name}.input")
    def layers(
        x: Tensor,
        state: Tensor | Sequence[Tensor],
        parameters: Sequence[Tensor],
        has_biases: bool,
        count: int,
        dropout: float,
        training: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> tuple[Tensor, ...]:
        refuse_dropout_between_layers(dropout, training and count > 1)
        checks.require_rank(x.shape, 3, "the input of a recurrent layer")
        output, *final = run_layers(
            name,
            layout.swap_axes(x, 0, int(batch_first)),
            [state] if isinstance(state, Tensor) else state,
            parameters,
            has_biases=has_biases,
            layers=count,
            bidirectional=bidirectional,
        )
        return layout.swap_axes(output, 0, int(batch_first)), *final

    @operator(f"{name}_cell")
    def cell(
        x: Tensor,
        state: Tensor | Sequence[Tensor],
        input_weights: Tensor,
        recurrent_weights: Tensor,
        input_bias: Tensor | None,
        recurrent_bias: Tensor | None,
    ) -> Tensor | tuple[Tensor, ...]:
        weights = Weights(input_weights, recurrent_weights, input_bias, recurrent_bias)
        if isinstance(state, Tensor):
            return recurrent.step(CELLS[name], x, [state], weights)[0]
        return tuple(recurrent.step(CELLS[name], x, state, weights))


for _name in CELLS:
    _register(_name)
