"""Every option of the recurrent ops, against a NumPy transcription of their definitions."""

import functools
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import pytest

from rnnexport._compiler import WEIGHTS_FILE, compile_mlir
from rnnexport._errors import InputError

pytestmark = pytest.mark.usefixtures("each_target")

INPUTS, HIDDEN, PROJECTED = 3, 5, 2
GATES = {"lstm": 4, "gru": 3, "rnn": 1}
DTYPES = {"f32": np.float32, "f64": np.float64, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
ACTIVATIONS = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "affine, 0.5, 0.1": lambda x: 0.5 * x + 0.1,
    "leaky_relu, 0.3": lambda x: np.where(x < 0, 0.3 * x, x),
    "thresholded_relu, 0.25": lambda x: np.where(x > 0.25, x, 0),
    "scaled_tanh, 0.7, 1.5": lambda x: 0.7 * np.tanh(1.5 * x),
    "hard_sigmoid, 0.8, 0.4": lambda x: np.clip(0.8 * x + 0.4, 0, 1),
    "elu, 0.6": lambda x: np.where(x < 0, 0.6 * np.expm1(x), x),
    "softsign": lambda x: x / (1 + abs(x)),
    "softplus": lambda x: np.logaddexp(0, x),
}
BIASES = ("input_bias", "recurrent_bias")


@dataclass
class Case:
    """One op. `options` lists its optional operands and flags."""

    op: str
    options: tuple[str, ...] = BIASES
    clip: float | None = None
    activations: dict[str, str] = field(default_factory=dict)

    @property
    def kind(self):
        return self.op.removesuffix("_cell")

    @property
    def states(self):
        hidden = "projected" if "projection" in self.options else "hidden"
        return [hidden, "cell"] if self.kind == "lstm" else [hidden]

    def draw_weights(self, rng, dtype):
        rows = GATES[self.kind] * HIDDEN
        width = PROJECTED if "projection" in self.options else HIDDEN
        optional = dict.fromkeys(BIASES, (rows,))
        optional |= {"projection": (PROJECTED, HIDDEN), "peepholes": (3 * HIDDEN,)}
        shapes = {"input_weights": (rows, INPUTS), "recurrent_weights": (rows, width)}
        shapes |= {name: shape for name, shape in optional.items() if name in self.options}
        return {name: rng.uniform(-0.5, 0.5, shape).astype(dtype) for name, shape in shapes.items()}

    def activate(self, role, standard, x, *, clipped=True):
        if clipped and self.clip:
            x = np.clip(x, -self.clip, self.clip)
        return ACTIVATIONS[self.activations.get(role, standard)](x)

    def step(self, w, x, h, c=None):
        gate = functools.partial(self.activate, "gate_activation", "sigmoid")
        candidate = functools.partial(self.activate, "candidate_activation", "tanh")

        def recur(state):
            return state @ w["recurrent_weights"].T + w.get("recurrent_bias", 0)

        a = x @ w["input_weights"].T + w.get("input_bias", 0)
        s = np.split(a + recur(h), GATES[self.kind], axis=1)
        if self.kind == "rnn":
            return [self.activate("activation", "tanh", s[0])]
        if self.kind == "gru":
            r, z, last = gate(s[0]), gate(s[1]), np.s_[:, -HIDDEN:]
            first = "reset_before_product" in self.options
            n = candidate(a[last] + (recur(r * h)[last] if first else r * recur(h)[last]))
            return [(1 - z) * n + z * h]
        p = np.split(w.get("peepholes", np.zeros(3)), 3)
        i = gate(s[0] + p[0] * c)
        f = 1 - i if "couple_input_forget" in self.options else gate(s[1] + p[1] * c)
        c = f * c + i * candidate(s[2])
        h = gate(s[3] + p[2] * c) * self.activate("cell_activation", "tanh", c, clipped=False)
        return [h @ w["projection"].T if "projection" in w else h, c]

    def expect(self, weights, inputs):
        w = {name: array.astype(np.float64) for name, array in weights.items()}
        states = [inputs[name].astype(np.float64) for name in self.states]
        if self.op != self.kind:
            return self.step(w, inputs["frame"].astype(np.float64), *states)
        x = inputs["x"].astype(np.float64)
        output = np.zeros((len(x), *states[0].shape))
        for row, length in enumerate(inputs["lengths"]):
            times = range(length if "lengths" in self.options else len(x))
            for t in reversed(times) if "reverse" in self.options else times:
                new = self.step(w, x[t, [row]], *(state[[row]] for state in states))
                for state, value in zip(states, new, strict=True):
                    state[row] = value[0]
                output[t, row] = states[0][row]
        return [output, *states]

    def write(self, label, weights, types):
        """The op's text, and the types of its results."""
        is_layer = self.op == self.kind
        operands = {name: f"%{label}.{name}" for name in weights}
        if "lengths" in self.options:
            operands["lengths"] = "%lengths"
        values = ["%x" if is_layer else "%frame", *(f"%{name}" for name in self.states)]
        text = f"rnnexport.{self.op} {values[0]} state({', '.join(values[1:])})"
        results = [types[value] for value in values[1:]]
        values += operands.values()
        if is_layer:
            results.insert(0, results[0].replace("<", "<?x"))
            text += (
                f" weights({operands.pop('input_weights')}, {operands.pop('recurrent_weights')})"
            )
        text += "".join(f" {name}({value})" for name, value in operands.items())
        attributes = [f"{k} = #rnnexport.activation<{v}>" for k, v in self.activations.items()]
        attributes += [f"clip = {self.clip}"] if self.clip else []
        attributes += {"reverse", "couple_input_forget", "reset_before_product"} & {*self.options}
        signature = f"({', '.join(types[value] for value in values)}) -> ({', '.join(results)})"
        return (
            f"%{label}:{len(results)} = {text} {{{', '.join(attributes)}}} : {signature}",
            results,
        )


class Bench:
    """Several ops on the same inputs, compiled as one program."""

    def __init__(self, cases, element="f32"):
        self.cases, self.dtype, self.rng = cases, DTYPES[element], np.random.default_rng(0)
        self.weights = [case.draw_weights(self.rng, self.dtype) for case in cases]

        def tensor(shape):
            return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"

        types = {f"%{name}": tensor(shape) for name, shape in self.shapes("?", "?").items()}
        types["%lengths"] = "tensor<?xi64>"
        arguments = ", ".join(f"{name}: {kind}" for name, kind in types.items())
        stored, body, results = {}, [], {}
        for number, (case, weights) in enumerate(zip(cases, self.weights, strict=True)):
            for name, array in weights.items():
                key = f"op{number}.{name}"
                stored[key], types[f"%{key}"] = array, tensor(array.shape)
                body.append(f"%{key} = rnnexport.get @{key} : {tensor(array.shape)}")
            line, result_types = case.write(f"op{number}", weights, types)
            body.append(line)
            results |= {f"%op{number}#{k}": kind for k, kind in enumerate(result_types)}
        returned = ", ".join(results.values())
        lines = [
            f'module attributes {{rnnexport.weights = "{WEIGHTS_FILE}"}} {{',
            *(f"rnnexport.param @{key} : {tensor(array.shape)}" for key, array in stored.items()),
            f"func.func @main({arguments}) -> ({returned}) {{",
            *body,
            f"return {', '.join(results)} : {returned} }} }}",
        ]
        self.model = compile_mlir("\n".join(lines), stored)

    @staticmethod
    def shapes(steps, batch):
        widths = {"frame": INPUTS, "hidden": HIDDEN, "projected": PROJECTED, "cell": HIDDEN}
        return {"x": (steps, batch, INPUTS)} | {k: (batch, width) for k, width in widths.items()}

    def draw(self, steps, lengths):
        shapes = self.shapes(steps, len(lengths))
        inputs = {k: self.rng.normal(size=shape).astype(self.dtype) for k, shape in shapes.items()}
        return inputs | {"lengths": np.array(lengths, np.int64)}

    def check(self, inputs, tolerance=1e-5):
        results = iter(self.model(*inputs.values()))
        for case, weights in zip(self.cases, self.weights, strict=True):
            for expected in case.expect(weights, inputs):
                actual = next(results)
                assert (actual.dtype, actual.shape) == (self.dtype, expected.shape), case
                np.testing.assert_allclose(
                    actual.astype(np.float64), expected, tolerance, tolerance, err_msg=str(case)
                )


CUSTOM = {"gate_activation": "hard_sigmoid, 0.8, 0.4", "candidate_activation": "softsign"}
OPTIONS = [
    ("lstm", (*BIASES, "projection", "peepholes"), 0.4),
    ("lstm", ("input_bias", "couple_input_forget"), None, CUSTOM | {"cell_activation": "elu, 0.6"}),
    ("gru", BIASES, 0.4),
    ("gru", (*BIASES, "reset_before_product"), None, CUSTOM),
    ("rnn", ("recurrent_bias",), 0.4),
]


@pytest.mark.parametrize("suffix", ["", "_cell"])
def test_options(suffix):
    bench = Bench([Case(kind + suffix, *rest) for kind, *rest in OPTIONS])
    for steps, batch in [(6, 3), (1, 1), (0, 2), (4, 0)]:
        bench.check(bench.draw(steps, [steps] * batch))


def test_activations():
    bench = Bench([Case("rnn_cell", activations={"activation": name}) for name in ACTIVATIONS])
    inputs = bench.draw(1, [1] * 9)
    bench.check(inputs)
    inputs["frame"] *= 300
    bench.check(inputs, 1e-4)
    inputs["frame"][:] = np.nan
    assert all(np.isnan(result).all() for result in bench.model(*inputs.values()))


@pytest.fixture
def ragged(once_per_target):
    cases = [
        Case("lstm", (*BIASES, "projection", "lengths", "reverse")),
        Case("gru", (*BIASES, "lengths")),
        Case("rnn", ("lengths", "reverse")),
    ]
    return once_per_target(lambda: Bench(cases))


@pytest.mark.parametrize(("steps", "lengths"), [(5, [2, 5, 0, 1]), (0, [0, 0]), (3, [])])
def test_padding_has_no_influence(ragged, steps, lengths):
    inputs = ragged.draw(steps, lengths)
    for row, length in enumerate(lengths):
        inputs["x"][length:, row] = np.nan
    ragged.check(inputs)


@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_out_of_range_fails(ragged, length):
    with pytest.raises(InputError, match=f"length of sequence 1: expected 0 to 4, got {length}"):
        ragged.model(*ragged.draw(4, [4, length]).values())


@pytest.mark.parametrize("name", ["cell", "hidden", "lengths"])
def test_batch_sizes_must_agree(ragged, name):
    inputs = ragged.draw(4, [4, 4, 4])
    inputs[name] = inputs[name][:2]
    with pytest.raises(InputError, match=r"batch size of the \w+ of \w+: expected [23], got [23]"):
        ragged.model(*inputs.values())


# A 16-bit result is the exact one rounded once, so it is within half a unit in the last place.
@pytest.mark.parametrize(("element", "tolerance"), [("f64", 1e-12), ("f16", 5e-4), ("bf16", 4e-3)])
def test_element_types(element, tolerance):
    bench = Bench([Case("lstm", (*BIASES, "reverse")), Case("gru_cell")], element)
    bench.check(bench.draw(20, [20, 20]), tolerance)
