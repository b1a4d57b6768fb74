"""LSTM, GRU and RNN with random weights: ONNX's own cases repeat one weight."""

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
WIDTH, HIDDEN = 5, 6
OPTIONS = {
    "LSTM": [
        "clip=0.4",
        "input_forget=1",
        'activations=["HardSigmoid", "Elu", "ScaledTanh", "Sigmoid", "LeakyRelu", "Affine"],'
        "activation_alpha=[0.3, 0.9, 1.2, 0.1, 0.7], activation_beta=[0.4, 0.8, 0.2]",
    ],
    "GRU": [
        "linear_before_reset=1",
        "clip=0.4",
        'activations=["HardSigmoid", "Softsign", "Sigmoid", "Softplus"]',
    ],
    "RNN": ["clip=0.4", 'activations=["ThresholdedRelu", "Elu"], activation_alpha=[0.2, 0.7]'],
}


def weights(kind, directions):
    rows = GATES[kind] * HIDDEN
    shapes = {"W": (rows, WIDTH), "R": (rows, HIDDEN), "B": (2 * rows,), "P": (3 * HIDDEN,)}
    return {name: floats(directions, *shape) / 2 for name, shape in shapes.items()}


def layer(kind, name, operands, options):
    outputs = ", ".join(f"{name}_{each}" for each in ("yhc" if kind == "LSTM" else "yh"))
    return f"{outputs} = {kind}<hidden_size={HIDDEN}, {options}>({operands})\n"


@pytest.mark.parametrize("kind", GATES)
def test_options_in_both_directions_with_lengths(kind):
    operands = "x, W, R, B, n, h" + (", c, P" if kind == "LSTM" else "")
    lines = "".join(
        layer(kind, f"option{k}", operands, f'direction="bidirectional", {options}')
        for k, options in enumerate(OPTIONS[kind])
    )
    state = f"float[2,N,{HIDDEN}]"
    signature = f"float[T,N,{WIDTH}] x, int32[N] n, {state} h, {state} c"
    model = returning_all(signature, lines, **weights(kind, 2))
    calls = [
        (floats(steps, len(n), WIDTH), np.int32(n), *floats(2, 2, len(n), HIDDEN))
        for steps, n in ((7, [3, 7, 0, 1]), (1, [1]))
    ]
    compiled = assert_matches_runtime(model, *calls)
    x, _, h, c = calls[1]
    with pytest.raises(rnnexport.InputError, match="sequence length of 2"):
        compiled(x, np.int32([2]), h, c)


@pytest.mark.parametrize("kind", GATES)
def test_weights_as_inputs_and_omitted_operands(kind):
    given = weights(kind, 1)
    signature = ", ".join(f"float{list(given[name].shape)} {name}" for name in "WR")
    lines = layer(kind, "back", "x, W, R", 'direction="reverse"')
    lines += f'"", last = {kind}<hidden_size={HIDDEN}>(x, W, R, "", "")'
    model = returning_all(f"float[T,N,{WIDTH}] x, {signature}", lines)
    assert_matches_runtime(model, (floats(4, 3, WIDTH), given["W"], given["R"]))


def test_batch_first_layout_moves_states_too():
    """ONNX Runtime refuses this layout, so it is held to the other one."""
    lines = layer("LSTM", "usual", 'x, W, R, B, "", h, c', 'direction="bidirectional"')
    lines += "".join(f"_{name} = Transpose<perm=[1,0,2]>({name})\n" for name in "xhc")
    lines += layer("LSTM", "moved", '_x, W, R, B, "", _h, _c', 'direction="bidirectional",layout=1')
    signature = f"float[T,N,{WIDTH}] x, float[2,N,{HIDDEN}] h, float[2,N,{HIDDEN}] c"
    compiled = rnnexport.compile(returning_all(signature, lines, **weights("LSTM", 2)))
    y, h, c, *moved = compiled(floats(4, 3, WIDTH), *floats(2, 2, 3, HIDDEN))
    expected = (y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1))
    for got, want in zip(moved, expected, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-6, strict=True)


def test_computed_weights_and_whole_lengths_fold():
    given = weights("GRU", 1)
    lines = """
        _W = Transpose<perm=[0,2,1]>(flipped)
        _steps = Shape<end=1>(x)
        _batch = Shape<start=1, end=2>(x)
        _wide = Expand(_steps, _batch)
        _lengths = Cast<to=6>(_wide)
    """ + layer("GRU", "out", "x, _W, R, B, _lengths", "linear_before_reset=1")
    given["flipped"] = given.pop("W").swapaxes(1, 2)
    model = returning_all(f"float[T,N,{WIDTH}] x", lines, **given)
    text = str(rnnexport.import_model(model))
    assert "rnnx.transpose" not in text
    assert "xi64>" not in text
    assert_matches_runtime(model, (floats(4, 3, WIDTH),))
