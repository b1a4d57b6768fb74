"""Examples of the layers, the cells and quantization."""

from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import onnxruntime
import torch
from conformance_format import TOLERANCE, Call, Example, Input, Numbers, Page, dense, one_op, page
from onnx import helper

STEPS, BATCH, FEATURES, HIDDEN = 3, 2, 3, 2
# For each of ONNX's gates, its position among ours.
ONNX_GATES = {"lstm": [0, 3, 1, 2], "gru": [1, 0, 2], "rnn": [0]}
ACTIVATIONS = {
    "lstm": ["gate_activation", "candidate_activation", "cell_activation"],
    "gru": ["gate_activation", "candidate_activation"],
    "rnn": ["activation"],
}


def onnx_runtime(op: str, inputs: dict[str, np.ndarray | None], outputs: int, **attributes):
    given = {name: array for name, array in inputs.items() if array is not None}
    names = [f"output{number}" for number in range(outputs)]
    node = helper.make_node(op, [name * (name in given) for name in inputs], names, **attributes)
    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in given.items()
    ]
    results = list(map(helper.make_empty_tensor_value_info, names))
    graph = helper.make_graph([node], op, described, results)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, given)


@dataclass
class Recurrence:
    op: str
    numbers: Numbers
    entry: str
    absent: tuple[str, ...] = ()
    peepholes: bool = False
    projection: bool = False
    lengths: np.ndarray | None = None
    reverse: bool = False
    clip: float | None = None
    flags: tuple[str, ...] = ()
    activations: list[tuple] = field(default_factory=list)
    dtype: type = np.float32
    weights_are_inputs: bool = False

    def __post_init__(self) -> None:
        self.kind, _, cell = self.op.removeprefix("rnnexport.").partition("_")
        self.is_cell = bool(cell)
        hidden = HIDDEN + self.projection
        width = len(ONNX_GATES[self.kind]) * hidden
        features = width if "input_weights" in self.absent else FEATURES
        shapes = {"x": (1 if cell else STEPS, BATCH, features), "h": (BATCH, HIDDEN)}
        shapes |= {"c": (BATCH, hidden)} if self.kind == "lstm" else {}
        shapes |= {"input_weights": (width, features), "recurrent_weights": (width, HIDDEN)}
        shapes |= {"input_bias": (width,), "recurrent_bias": (width,)}
        shapes |= {"projection": (HIDDEN, hidden)} if self.projection else {}
        shapes |= {"peepholes": (3 * hidden,)} if self.peepholes else {}
        self.given = {
            name: self.numbers(*shape, dtype=self.dtype)
            for name, shape in shapes.items()
            if name not in self.absent
        }
        neutral = {name: np.zeros(width) for name in ("input_bias", "recurrent_bias")}
        values = {"input_weights": np.eye(width), **neutral, **self.given}
        self.values = {name: array.astype(np.float32) for name, array in values.items()}
        self.states = [name for name in "hc" if name in shapes]

    def _from_pytorch(self) -> list[np.ndarray]:
        """ONNX has no projection."""
        layer = torch.nn.LSTM(FEATURES, HIDDEN + 1, proj_size=HIDDEN).double()
        values = {name: torch.tensor(array).double() for name, array in self.values.items()}
        ours = ["input_weights", "recurrent_weights", "input_bias", "recurrent_bias", "projection"]
        layer.load_state_dict(dict(zip(layer.state_dict(), map(values.get, ours), strict=True)))
        with torch.no_grad():
            y, (h, c) = layer(values["x"], (values["h"][None], values["c"][None]))
        return [y.numpy(), h[0].numpy(), c[0].numpy()]

    def _onnx_attributes(self) -> dict[str, object]:
        attributes = {"hidden_size": HIDDEN, "clip": self.clip}
        attributes["direction"] = "reverse" if self.reverse else "forward"
        if self.kind == "gru":
            attributes["linear_before_reset"] = int("reset_before_product" not in self.flags)
        if "couple_input_forget" in self.flags:
            attributes["input_forget"] = 1
        if self.activations:
            attributes["activations"] = [a[0].title().replace("_", "") for a in self.activations]
            attributes["activation_alpha"] = [a[1] for a in self.activations if a[1:]] or None
            attributes["activation_beta"] = [a[2] for a in self.activations if a[2:]] or None
        return attributes

    def _from_onnx_runtime(self) -> list[np.ndarray]:
        def reorder(name: str, order: list[int] = ONNX_GATES[self.kind]) -> np.ndarray:
            gates = np.split(self.values[name], len(order))
            return np.concatenate([gates[position] for position in order])[None]

        inputs = {
            "x": self.values["x"],
            "w": reorder("input_weights"),
            "r": reorder("recurrent_weights"),
            "b": np.hstack([reorder("input_bias"), reorder("recurrent_bias")]),
            "lengths": None if self.lengths is None else self.lengths.astype(np.int32),
            **{name: self.values[name][None] for name in self.states},
            **({"p": reorder("peepholes", [0, 2, 1])} if self.peepholes else {}),
        }
        count, attributes = 1 + len(self.states), self._onnx_attributes()
        y, *finals = onnx_runtime(self.kind.upper(), inputs, count, **attributes)
        if self.lengths is not None:
            # ONNX Runtime zeroes the state of a row that takes no step.
            for final, name in zip(finals, self.states, strict=True):
                final[0, self.lengths == 0] = self.values[name][self.lengths == 0]
        return [y[:, 0], *(final[0] for final in finals)]

    def _syntax(self) -> str:
        words = [self.op, "%x", f"state({', '.join(f'%{name}' for name in self.states)})"]
        named = list(self.given)[1 + len(self.states) :]
        if not self.is_cell:
            words.append(f"weights(%{named.pop(0)}, %{named.pop(0)})")
        words += [f"{name}(%{name})" for name in named]
        words += ["lengths(%lengths)"] * (self.lengths is not None) + ["reverse"] * self.reverse
        attributes = [*self.flags, *([f"clip = {self.clip}"] if self.clip else [])]
        for name, function in zip(ACTIVATIONS[self.kind], self.activations, strict=False):
            attributes.append(f"{name} = #rnnexport.activation<{', '.join(map(str, function))}>")
        return " ".join(words) + (f"\n    {{{', '.join(attributes)}}}" if attributes else "")

    def example(self) -> Example:
        fails = self.lengths is not None and max(self.lengths) > STEPS
        if fails:
            results = [np.zeros((STEPS, BATCH, HIDDEN)), *map(self.values.get, self.states)]
        else:
            results = self._from_pytorch() if self.projection else self._from_onnx_runtime()
        operands = {
            name: Input(array) if self.weights_are_inputs else array
            for name, array in self.given.items()
        }
        operands |= {name: Input(self.given[name], [0]) for name in self.states}
        x = self.given["x"]
        operands["x"] = Input(x[0], [0]) if self.is_cell else Input(x, [0, 1])
        if self.lengths is not None:
            operands["lengths"] = Input(self.lengths, [0])
        return one_op(
            self.entry,
            self._syntax(),
            operands,
            *(result.astype(self.dtype) for result in results[self.is_cell :]),
            dynamic=[(0, 1), (0,), (0,)][self.is_cell :],
            # A result of 16 bits may round the other way.
            tolerance=1e-3 if self.dtype == np.float16 else TOLERANCE,
            fails=fails,
        )


_COMMON = {
    "plain": {},
    "clip_and_one_bias": {"clip": 0.6, "absent": ("recurrent_bias",)},
}
_LAYERS = {
    "lengths": {"lengths": np.array([2, 0], np.int32), "absent": ("input_bias",)},
    "reverse": {"reverse": True, "weights_are_inputs": True},
    "reverse_with_lengths": {"reverse": True, "lengths": np.array([2, 3])},
}
_CELLS = {"no_input_weights": {"absent": ("input_weights",)}}
_OF_KIND = {
    "lstm": {
        "projection": {"projection": True},
        "peepholes": {"peepholes": True, "clip": 1.2},
        "coupled_with_activations": {
            "flags": ("couple_input_forget",),
            "activations": [("hard_sigmoid", 0.4, 0.45), ("softsign",), ("elu", 0.7)],
        },
    },
    "gru": {
        "reset_before_product": {"flags": ("reset_before_product",)},
        "activations": {"activations": [("hard_sigmoid", 0.4, 0.45), ("softsign",)]},
    },
    "rnn": {},
}
_FUNCTIONS = [
    ("sigmoid",),
    ("tanh",),
    ("relu",),
    ("softplus",),
    ("affine", 0.7, 0.2),
    ("leaky_relu", 0.3),
    ("thresholded_relu", 0.4),
    ("scaled_tanh", 1.3, 0.6),
]
_OF_OP = {
    "rnnexport.rnn": {
        "leaky_relu": {"activations": [("leaky_relu", 0.3)]},
        "f16": {"dtype": np.float16},
        "f64": {"dtype": np.float64},
        "length_out_of_range": {"lengths": np.array([2, STEPS + 1])},
    },
    "rnnexport.rnn_cell": {each[0]: {"activations": [each]} for each in _FUNCTIONS},
}


@page(*(f"rnnexport.{kind}{form}" for kind in ONNX_GATES for form in ("", "_cell")))
def _(op, numbers):
    kind, _, cell = op.removeprefix("rnnexport.").partition("_")
    variants = _COMMON | (_CELLS if cell else _LAYERS) | _OF_KIND[kind] | _OF_OP.get(op, {})
    examples = [Recurrence(op, numbers, name, **own).example() for name, own in variants.items()]
    return Page("ONNX Runtime and PyTorch" if kind == "lstm" else "ONNX Runtime", examples)


def f32(*values):
    return np.array(values if values[1:] else values[0], np.float32)


@page("rnnexport.quantize")
def _(op, numbers):
    def case(entry, x, scale, zero, attributes="", **onnx):
        (stored,) = onnx_runtime("QuantizeLinear", {"x": x, "s": scale, "z": zero}, 1, **onnx)
        operands = {"x": Input(x, [0]), "s": scale, "z": zero.view(np.int8)}
        syntax = f"{op} %x scale(%s) zero_point(%z) {attributes}".strip()
        return one_op(entry, syntax, operands, stored.view(np.int8), dynamic=(0,))

    ties, quarter = f32(-0.375, -0.125, 0.125, 0.375, 0.625, 0.3, 50, -50), f32(0.25)
    x, scales, zeros = numbers(2, 3), f32(0.011, 0.023, 0.037), np.int8([3, -7, 20])
    odd = f32(0.3, np.nan, -1.7)
    examples = [
        case("ties_and_limits", ties, quarter, np.array(3, np.int8)),
        case("unsigned", ties, quarter, np.array(131, np.uint8), "{is_unsigned}"),
        case("per_channel", x, scales, zeros, "{axis = 1}", axis=1),
        one_op(
            "by_reciprocal",
            f"{op} %x scale(%s) zero_point(%z) {{by_reciprocal}}",
            {"x": Input(ties), "s": Input(quarter), "z": Input(np.array(3, np.int8))},
            np.rint(ties * (1 / quarter) + 3).clip(-128, 127).astype(np.int8),
        ),
        one_op(
            "i32_and_nan",
            f"{op} %x scale(%s)",
            {"x": Input(odd), "s": f32(0.001)},
            np.nan_to_num(np.rint(odd / f32(0.001)), nan=-(2**31)).astype(np.int32),
        ),
    ]
    for name, dtype in {"f16": np.float16, "bf16": ml_dtypes.bfloat16}.items():
        examples.append(one_op(name, f"{op} %x", {"x": Input(x * 99)}, (x * 99).astype(dtype)))
    return Page("ONNX Runtime and NumPy", examples)


@page("rnnexport.dequantize")
def _(op, numbers):
    def case(entry, q, scale, zero, attributes="", **onnx):
        (real,) = onnx_runtime("DequantizeLinear", {"q": q, "s": scale, "z": zero}, 1, **onnx)
        operands = {"q": Input(q.view(np.int8)), "s": scale, "z": zero.view(np.int8)}
        syntax = f"{op} %q scale(%s) zero_point(%z) {attributes}".strip()
        return one_op(entry, syntax, operands, real)

    q, scales = (numbers(3, 4) * 127).astype(np.int8), f32(0.0011, 0.0023, 0.0037)
    wide, halves = np.int32([70001, -3]), numbers(3, dtype=np.float16)
    x = numbers(2, 4)
    weights = q * scales[:, None]
    text = f"""
        func.func @integer_products(%x: tensor<?x4xf32>) -> tensor<?x3xf32> {{
          %q = arith.constant {dense(q)}
          %s = arith.constant {dense(scales)}
          %w = {op} %q scale(%s) {{axis = 0, integer_products}}
              : (tensor<3x4xi8>, tensor<3xf32>) -> tensor<3x4xf32>
          %y = rnnx.matmul %x, %w {{transpose_rhs}}
              : (tensor<?x4xf32>, tensor<3x4xf32>) -> tensor<?x3xf32>
          return %y : tensor<?x3xf32>
        }}"""
    # Rounding a row of x to 8 bits moves each element by up to 1/254.
    tolerance = float(np.abs(weights).sum(1).max()) / 254
    product = Example("integer_products", text, [Call([x], [x @ weights.T])], tolerance)
    examples = [
        case("signed", q, f32(0.03), np.array(-5, np.int8)),
        case("unsigned", q.view(np.uint8), f32(0.03), np.array(131, np.uint8), "{is_unsigned}"),
        case("per_channel", q, scales * 10, np.int8([3, -7, 20]), "{axis = 0}", axis=0),
        one_op("i32", f"{op} %q scale(%s)", {"q": Input(wide), "s": f32(1e-3)}, f32(wide * 1e-3)),
        one_op("f16", f"{op} %q", {"q": Input(halves)}, halves.astype(np.float32)),
        product,
    ]
    return Page("ONNX Runtime and NumPy", examples)
