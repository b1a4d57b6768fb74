"""LSTM, GRU and RNN."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rnnexport._builder import arith, checks, context, layout, recurrent, sizes, slicing, tensors
from rnnexport._builder.recurrent import Activation, Cell, Weights
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.node import Node, operator

_GATE_ORDER = {"LSTM": (0, 2, 3, 1), "GRU": (1, 0, 2), "RNN": (0,)}
"""Which of ONNX's blocks each gate of the dialect is."""
_PEEPHOLE_ORDER = (0, 2, 1)
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_USUAL = {"LSTM": ["sigmoid", "tanh", "tanh"], "GRU": ["sigmoid", "tanh"], "RNN": ["tanh"]}
_ACTIVATIONS = {
    "sigmoid": Activation("sigmoid"),
    "tanh": Activation("tanh"),
    "relu": Activation("relu"),
    "softsign": Activation("softsign"),
    "softplus": Activation("softplus"),
    "leakyrelu": Activation("leaky_relu", (0.01,)),
    "thresholdedrelu": Activation("thresholded_relu", (1.0,)),
    "elu": Activation("elu", (1.0,)),
    "affine": Activation("affine", (1.0, 0.0)),
    "hardsigmoid": Activation("hard_sigmoid", (0.2, 0.5)),
    "scaledtanh": Activation("scaled_tanh", (1.0, 1.0)),
}


def _activations(node: Node, directions: int) -> list[list[Activation]]:
    """The functions of each direction. Those that need a coefficient take the next one."""
    usual = _USUAL[node.kind]
    names = node.attribute("activations") or usual * directions
    # The default of an RNN lists two functions, whatever its direction.
    if len(names) != len(usual) * directions and (node.kind, len(names)) != ("RNN", 2):
        checks.fail("expected {} activations, got {}", len(usual) * directions, len(names))
    given = [iter(node.attribute(f"activation_{name}", ())) for name in ("alpha", "beta")]
    functions = []
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise context.unsupported(f"the activation {quoted(name)} is not supported")
        kind, defaults = _ACTIVATIONS[name.lower()]
        functions.append(Activation(kind, tuple(map(next, given, defaults))))
    each = [functions[k * len(usual) : (k + 1) * len(usual)] for k in range(directions)]
    return [[] if [function.name for function in own] == usual else own for own in each]


def _cell(node: Node, activations: Sequence[Activation]) -> Cell:
    clip = node.attribute("clip")
    checks.require(clip is None or clip > 0, "clip must be positive")
    return Cell(
        node.kind.lower(),
        activations,
        clip,
        couple_input_forget=bool(node.attribute("input_forget")),
        reset_before_product=not node.attribute("linear_before_reset", 1),
    )


def _reordered(x: Tensor, order: Sequence[int]) -> Tensor:
    blocks = slicing.split(x, [sizes.floordiv(x.shape[0], len(order))] * len(order), 0)
    return layout.concat([blocks[k] for k in order], 0)


def in_gate_order(x: Tensor, kind: str) -> Tensor:
    return _reordered(x, _GATE_ORDER[kind])


def _weights(node: Node, directions: int) -> list[Weights]:
    order = _GATE_ORDER[node.kind]
    inputs, hiddens = node.tensor(1), node.tensor(2)
    biases, peepholes = node.optional(3), node.operand("P")
    checks.require_rank(inputs.shape, 3, "W")
    checks.require_rank(hiddens.shape, 3, "R")
    hidden = node.attribute("hidden_size") or checks.pin(hiddens.shape[2], "the hidden size")
    rows = len(order) * hidden
    checks.require_shape(inputs.shape[:2], [directions, rows], "W")
    checks.require_shape(hiddens.shape, [directions, rows, hidden], "R")
    if biases:
        checks.require_shape(biases.shape, [directions, 2 * rows], "B")
    if peepholes:
        checks.require_shape(peepholes.shape, [directions, 3 * hidden], "P")

    def of_direction(k: int) -> Weights:
        own = [slicing.select(inputs, 0, k), slicing.select(hiddens, 0, k)]
        own += slicing.split(slicing.select(biases, 0, k), [rows, rows], 0) if biases else []
        peeps = peepholes and _reordered(slicing.select(peepholes, 0, k), _PEEPHOLE_ORDER)
        return Weights(*(_reordered(each, order) for each in own))._replace(peepholes=peeps)

    return [of_direction(k) for k in range(directions)]


def _lengths(node: Node, x: Tensor) -> Tensor | None:
    """None if every row is known to be whole, as converters often spell out."""
    lengths = node.optional(4)
    if lengths is None:
        return None
    checks.require_shape(lengths.shape, x.shape[1:2], "sequence_lens")
    known = lengths.fill or (lengths if lengths.known is not None else None)
    whole = known and all(sizes.same(each, x.shape[0]) for each in tensors.elements(known))
    return None if whole else lengths


@operator("LSTM", "GRU", "RNN")
def _layer(node: Node) -> list[Tensor]:
    return convert_layer(node, lambda _: recurrent.layer)


def convert_layer(
    node: Node, runner: Callable[[int], Callable[..., tuple[Tensor, list[Tensor]]]]
) -> list[Tensor]:
    """`runner` gives, for each direction, a function like `recurrent.layer`."""
    reversals = node.choice("direction", _DIRECTIONS)
    batch_first = node.choice("layout", {0: False, 1: True}, 0)

    def swapped(x: Tensor, name: str) -> Tensor:
        checks.require_rank(x.shape, 3, name)
        return layout.swap_axes(x, 0, 1) if batch_first else x

    x = swapped(node.tensor(), "X")
    names = ["initial_h", "initial_c"] if node.kind == "LSTM" else ["initial_h"]
    states = [(state := node.operand(name)) and swapped(state, name) for name in names]
    for state in filter(None, states):
        checks.require_equal(state.shape[0], len(reversals), "directions of the initial state")
    lengths = _lengths(node, x)
    weights, activations = _weights(node, len(reversals)), _activations(node, len(reversals))

    outputs, finals = [], []
    for k, reverse in enumerate(reversals):
        start = [state and slicing.select(state, 0, k) for state in states]
        cell = _cell(node, activations[k])
        output, final = runner(k)(cell, x, start, weights[k], lengths=lengths, reverse=reverse)
        if lengths is not None:
            # As in ONNX Runtime, a row that takes no step ends with a zero state.
            idle = layout.unsqueeze(arith.equal(lengths, 0), 1)
            final = [arith.where(idle, 0.0, state) for state in final]
        outputs.append(output)
        finals.append(final)
    if batch_first:
        joined = layout.stack([layout.swap_axes(output, 0, 1) for output in outputs], 2)
    else:
        joined = layout.stack(outputs, 1)
    return [joined, *(layout.stack(rows, int(batch_first)) for rows in zip(*finals, strict=True))]
