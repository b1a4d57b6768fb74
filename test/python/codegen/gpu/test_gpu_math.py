"""Each math function of the kernels, in each float type, against a more precise reference."""

import functools
import math

import ml_dtypes
import numpy as np
import pytest
import torch

import rnnexport
from rnnexport._compiler import compile_mlir

pytestmark = [
    pytest.mark.usefixtures("cuda"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


def round_half_away(x):
    return np.copysign(np.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x)


EXACT = {
    "math.absf %x": np.abs,
    "math.ceil %x": np.ceil,
    "math.floor %x": np.floor,
    "math.round %x": round_half_away,
    "math.roundeven %x": np.rint,
    "math.trunc %x": np.trunc,
    "math.copysign %x, %y": np.copysign,
    "arith.remf %x, %y": np.fmod,
}
NAMED_AS_IN_NUMPY = """acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p
    log2 sin sinh sqrt tan tanh"""
ROUNDED = {
    **{f"math.{name} %x": getattr(np, name) for name in NAMED_AS_IN_NUMPY.split()},
    "math.erf %x": np.vectorize(math.erf),
    "math.erfc %x": np.vectorize(math.erfc),
    "math.rsqrt %x": lambda x: 1 / np.sqrt(x),
    "math.atan2 %x, %y": np.atan2,
    "math.powf %x, %y": np.pow,
    "arith.divf %x, %y": np.divide,
}
FUNCTIONS = EXACT | ROUNDED


def compile_lines(element, lines, results):
    """Each line is an op on tensors, less its type. %x and %y are the inputs."""
    kind = f"tensor<?x{element}>"
    kinds = ", ".join([kind] * len(results))
    body = "\n".join(f"{line} : {kind}" for line in lines)
    text = f"""func.func @f(%x: {kind}, %y: {kind}) -> ({kinds}) {{
        {body}
        return {", ".join(results)} : {kinds}
    }}"""
    return compile_mlir(text, {}, target="cuda")


def special_values(dtype):
    info = ml_dtypes.finfo(dtype)
    tiny, eps = float(info.tiny), float(info.eps)
    overflow = math.log(info.max)
    values = [0, 0.5, 1 - eps, 1, 1 + eps, 1.5, 2, 2.5, 3, math.pi / 2, math.pi, 1 / eps + 1]
    values += [info.smallest_subnormal, tiny / 3, tiny, info.max, math.inf, math.nan]
    values += [overflow - 0.01, overflow + 0.01, overflow + 1, 1e10]
    values = np.array([float(value) for value in values]).astype(dtype)
    return np.concatenate([values, -values])


def samples(dtype):
    """Pairs of special values, then of any bits, of ordinary sizes, and of sizes around one."""
    rng = np.random.default_rng(0)

    def draw():
        bits = np.frombuffer(rng.bytes(4000 * np.dtype(dtype).itemsize), dtype)
        ordinary = rng.standard_normal(4000) * 10 ** rng.uniform(-3, 3, 4000)
        return [bits, ordinary.astype(dtype), rng.uniform(-2, 2, 2000).astype(dtype)]

    x, y = (grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype)))
    return np.concatenate([x, *draw()]), np.concatenate([y, *draw()])


@functools.cache
def evaluate(element):
    results = [f"%r{position}" for position in range(len(FUNCTIONS))]
    lines = [f"{result} = {op}" for result, op in zip(results, FUNCTIONS, strict=True)]
    inputs = samples(TYPES[element])
    outputs = compile_lines(element, lines, results)(*inputs)
    return inputs, dict(zip(FUNCTIONS, outputs, strict=True))


def errors_in_ulps(actual, precise):
    """Infinite where the two differ in being NaN, or in the sign of a zero."""
    info = ml_dtypes.finfo(actual.dtype)
    rounded = precise.astype(np.float64).astype(actual.dtype).astype(np.float64)
    actual = actual.astype(np.float64)
    exponent = np.frexp(np.clip(abs(rounded), float(info.tiny), float(info.max)))[1]
    errors = abs(actual - rounded) / np.ldexp(float(info.eps), exponent - 1)
    errors[(actual == rounded) & (np.signbit(actual) != np.signbit(rounded))] = np.inf
    errors[np.isinf(actual) & (actual == rounded)] = 0
    errors[np.isnan(errors)] = np.inf
    errors[np.isnan(actual) & np.isnan(rounded)] = 0
    return errors


@pytest.mark.parametrize("op", FUNCTIONS, ids=lambda op: op.split()[0])
@pytest.mark.parametrize("element", TYPES)
def test_accuracy(element, op):
    inputs, outputs = evaluate(element)
    inputs = [x.astype(np.float64) for x in inputs[: op.count("%")]]
    actual, precise = outputs[op], FUNCTIONS[op](*(x.astype(np.longdouble) for x in inputs))
    errors = errors_in_ulps(actual, precise)
    allowed = 0 if op in EXACT else 1 if element in ("f16", "bf16") else 4
    worst = errors.argmax()
    assert errors[worst] <= allowed, ([x[worst] for x in inputs], actual[worst], precise[worst])


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_narrowing_rounds_once(element):
    """Rounding to f32 first would turn these near misses into ties."""
    dtype, kind = TYPES[element], f"tensor<?x{element}>"
    text = f"""func.func @f(%x: tensor<?xf64>) -> {kind} {{
        %y = arith.truncf %x : tensor<?xf64> to {kind}
        return %y : {kind}
    }}"""
    eps = float(ml_dtypes.finfo(dtype).eps)
    x = [1 + eps / 2, 1 + eps / 2 + 2**-50, -1 - 1.5 * eps + 2**-50, 1e300, math.nan]
    actual = compile_mlir(text, {}, target="cuda")(np.array(x)).astype(np.float64)
    np.testing.assert_array_equal(actual, [1, 1 + eps, -1 - eps, math.inf, math.nan])


class Gates(torch.nn.Module):
    def forward(self, x):
        return torch.sigmoid(x), torch.tanh(x)


def test_the_gates_of_a_recurrent_step():
    model = rnnexport.compile(Gates(), (torch.zeros(5),), target="cuda")
    x = torch.cat([torch.linspace(-20, 20, 40001), torch.from_numpy(special_values(np.float32))])
    for actual, precise in zip(model(x), Gates()(x.double()), strict=True):
        torch.testing.assert_close(actual.double(), precise, atol=1.5e-7, rtol=0, equal_nan=True)

    # A gate that is wide open or shut must not leak, over however many steps.
    sigmoid, tanh = model(torch.tensor([-math.inf, -200, 20, 200, math.inf]))
    assert sigmoid.tolist() == [0, 0, 1, 1, 1]
    assert tanh.tolist() == [-1, -1, 1, 1, 1]
