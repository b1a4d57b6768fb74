"""Every elementwise operator against the standard's definition, worked out in float64."""

import math

import numpy as np
import pytest
from accuracy import faults, pairs, tails
from onnx_checks import returning_all

import rnnexport

pytestmark = [
    pytest.mark.usefixtures("each_target"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

TYPES = {"float": np.float32, "double": np.float64}
NAMED_AS_IN_NUMPY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Floor IsInf IsNaN Log
    Reciprocal Round Sin Sinh Sqrt Tan Tanh"""


def softplus(x):
    return np.logaddexp(x, 0)


def definitions(x, a, b, largest):
    found = {f"{name}(x)": getattr(np, name.lower())(x) for name in NAMED_AS_IN_NUMPY.split()}
    found |= {f"Pow(x, {name})": np.pow(x, np.full_like(x, n)) for name, n in EXPONENTS.items()}
    return found | {
        "Neg(x)": -x,
        "Sign(x)": np.sign(x),
        "Erf(x)": np.vectorize(math.erf)(x),
        "Relu(x)": np.where(x < 0, 0, x),
        "LeakyRelu<alpha = 0.25>(x)": np.where(x < 0, x / 4, x),
        "ThresholdedRelu<alpha = 2.0>(x)": np.where(x > 2, x, 0),
        "Elu<alpha = 0.5>(x)": np.where(x > 0, x, np.expm1(x) / 2),
        "Selu<alpha = 0.5, gamma = 0.25>(x)": np.where(x > 0, x, np.expm1(x) / 2) / 4,
        "Softplus(x)": softplus(x),
        "Softsign(x)": x / (1 + abs(x)),
        "HardSigmoid<alpha = 0.25, beta = 0.5>(x)": np.clip(x / 4 + 0.5, 0, 1),
        "HardSwish(x)": x * (np.clip(x + 3, 0, 6) / 6),
        "Clip(x, zero)": np.where(x < 0, 0, np.minimum(x, largest)),
        "Add(x, zero)": x + 0.0,
        "Sub(zero, x)": 0.0 - x,
        "Mul(x, zero)": x * 0.0,
        "Div(zero, x)": 0.0 / x,
        "Cast<to = 9>(x)": x != 0,
        "Add(a, b)": a + b,
        "Sub(a, b)": a - b,
        "Mul(a, b)": a * b,
        "Div(a, b)": a / b,
        "Pow(a, b)": np.pow(a, b),
        "Mod<fmod = 1>(a, b)": np.fmod(a, b),
        "PRelu(a, b)": np.where(a < 0, a * b, a),
        "Max(a, b)": np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b)),
        "Less(a, b)": a < b,
        "Equal(a, b)": a == b,
    }


# As a float32, the last would be even.
EXPONENTS = {"half": 0.5, "minus_half": -0.5, "minus_two": -2, "cube": 3, "odd": 2**24 + 1}


def run(signature, nodes, arguments, **weights):
    lines = " ".join(f"y{position} = {node}" for position, node in enumerate(nodes))
    return rnnexport.compile(returning_all(signature, lines, 21, **weights))(*arguments)


@pytest.mark.parametrize("element", TYPES)
def test_floats(element):
    dtype = TYPES[element]
    arguments = [tails(dtype), *pairs(dtype)]
    wanted = definitions(*(x.astype(float) for x in arguments), np.finfo(dtype).max)
    signature = f"{element}[T] x, {element}[P] a, {element}[P] b"
    results = run(signature, wanted, arguments, zero=dtype(0), **EXPONENTS)
    problems = []
    for (node, precise), got in zip(wanted.items(), results, strict=True):
        rounded = precise if precise.dtype == bool else precise.astype(dtype)
        operands = arguments[1:] if "(a, b)" in node else arguments[:1]
        problem = faults(got, rounded, precise, operands)
        problems += [f"{node}: {problem}"] if problem else []
    assert not problems, "\n".join(problems)


def test_integers():
    a, b = pairs(np.int32)
    b = np.where(b == 0, 5, b)
    exponents = np.resize([0, 1, 31, 64, 65, 2**32, 2**32 + 3, 2**62 + 1], a.shape)
    nodes = ["Div(a, b)", "Mod(a, b)", "Mod<fmod = 1>(a, b)", "Pow(a, n)", "Abs(a)"]
    results = run("int32[P] a, int32[P] b, int64[P] n", nodes, (a, b, exponents))
    p, q = a.astype(np.int64), b.astype(np.int64)
    powers = [pow(int(base), int(n), 2**32) for base, n in zip(a, exponents, strict=True)]
    wanted = [(p - np.fmod(p, q)) // q, p % q, np.fmod(p, q), np.array(powers), abs(p)]
    for node, got, want in zip(nodes, results, wanted, strict=True):
        np.testing.assert_array_equal(got, want.astype(np.int32), node, strict=True)
