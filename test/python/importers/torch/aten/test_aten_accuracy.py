"""Every elementwise operator, compiled and folded, against PyTorch's float64."""

import math
import platform

import numpy as np
import pytest
import torch
from accuracy import faults, pairs, tails
from operator_harness import TableCalls, numpy_dtype, to_numpy

import rnnexport
from rnnexport._builder import context, program, tensors
from rnnexport._compiler import compile_mlir

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
INTEGERS = (torch.uint8, torch.int8, torch.int64)

# A case is an overload and its arguments. X is the tails, and A and B are all pairs of edges.
X, A, B = "x", "a", "b"
PLAIN = """abs acos acosh asin asinh atan atanh ceil cos cosh elu erf erfc exp exp2 expm1 floor frac
    gelu hardshrink hardsigmoid hardswish hardtanh isfinite isinf isnan leaky_relu log log10 log1p
    log2 log_sigmoid logical_not logit mish nan_to_num neg reciprocal relu relu6 round rsqrt selu
    sigmoid sign signbit silu sin sinh softplus softshrink sqrt square tan tanh trunc"""
BINARY = """add.Tensor sub.Tensor mul.Tensor minimum maximum fmin fmax eq.Tensor ne.Tensor lt.Tensor
    ge.Tensor logical_and logical_xor div.Tensor pow.Tensor_Tensor"""
DIVISIONS = [
    *((name, A, B) for name in ("remainder.Tensor", "fmod.Tensor", "floor_divide")),
    ("div.Tensor_mode", A, B, {"rounding_mode": "trunc"}),
]
FLOAT_CASES = [
    *((name, X) for name in PLAIN.split()),
    *((name, A, B) for name in BINARY.split()),
    *((name, A, B) for name in ("atan2", "logaddexp", "xlogy.Tensor", "isclose")),
    *DIVISIONS,
    *((f"{name}.Tensor", X, n) for name in ("add", "sub", "mul", "div") for n in (0, -0.0, 1, -1)),
    *((f"{name}.Tensor", X, n) for name in ("add", "mul", "div") for n in (1e-45, 1e-38, 1e30)),
    *((f"{name}.Scalar", X, n) for name in ("rsub", "gt", "eq", "copysign") for n in (0, 0.1)),
    *(("pow.Tensor_Scalar", X, n) for n in (0, 1, 2, 3, 4, 7, -1, -2, -3, 0.5, -0.5, 0.375, 1e4)),
    *(("pow.Scalar", n, X) for n in (0, 1, 2, 10, -2, 0.5)),
    *(("lerp.Scalar", A, B, n) for n in (0, 0.25, 0.999, 1)),
    *((name, X, n) for name in ("clamp_min", "clamp_max") for n in (0, 1e-45, math.nan)),
    *((name, X, n) for name in ("remainder.Scalar", "floor_divide.Scalar") for n in (0.1, -2)),
    *(("_to_copy", X, {"dtype": each}) for each in (torch.bool, *FLOATS)),
    *(("round.decimals", X, {"decimals": n}) for n in (2, -1)),
    ("lerp.Tensor", B, B, A),
    ("add.Tensor", A, B, {"alpha": 0.25}),
    ("sub.Tensor", A, B, {"alpha": 0}),
    ("addcmul", A, A, B, {"value": 0.25}),
    ("addcdiv", B, A, B, {"value": 0.25}),
    ("clamp", X, 1, -1),
    ("clamp.Tensor", A, B, None),
    ("gelu", X, {"approximate": "tanh"}),
    ("celu", X, 2.0),
    ("softplus", X, 0.5, 10),
    ("logit", X, 1e-6),
    ("threshold", X, 0, 2),
    ("nan_to_num", X, -0.0, 1.0, 2.0),
]
BITWISE = "and or xor left_shift right_shift"
INTEGER_CASES = [
    *((name, X) for name in ("abs", "neg", "sign", "square", "relu", "bitwise_not", "signbit")),
    *((name, X) for name in ("log", "reciprocal", "sigmoid", "isfinite", "floor")),
    *((name, A, B) for name in BINARY.split()),
    *((f"bitwise_{name}.Tensor", A, B) for name in BITWISE.split()),
    *((name, A, "nonzero", *rest) for name, _, _, *rest in DIVISIONS),
    *(("pow.Tensor_Scalar", X, n) for n in (0, 3, 5, 64, 127, 0.5)),
    *(("pow.Scalar", n, X) for n in (2, 3)),
    *((f"{name}.Tensor", X, n) for name in ("add", "mul") for n in (0, 1, 300, 0.0, 1.0)),
    *((f"{name}.Scalar", X, n) for name in ("lt", "eq") for n in (-1, 300, 2.5)),
    *((name, X, n) for name in ("remainder.Scalar", "floor_divide.Scalar") for n in (-2, 3)),
    *(("_to_copy", X, {"dtype": each}) for each in (torch.bool, *INTEGERS, *FLOATS)),
    ("add.Tensor", A, B, {"alpha": 3}),
    ("clamp", X, 0.5, 7),
]


def has_signed_zeros(case):
    """PyTorch's own vary with the processor, where it chooses a zero or a product underflows."""
    name = case[0].partition(".")[0]
    is_fused = name == "lerp" or (name == "add" and isinstance(case[-1], dict))
    chooses = name in ("minimum", "maximum", "fmin", "fmax", "softshrink") or "clamp.Tensor" in case
    return not (is_fused or chooses)


def apply(aten, case, inputs):
    name, *arguments = case
    options = arguments.pop() if isinstance(arguments[-1], dict) else {}
    function = getattr(getattr(aten, name.partition(".")[0]), name.partition(".")[2] or "default")
    return function(*(inputs.get(x, x) if isinstance(x, str) else x for x in arguments), **options)


def to_torch(array):
    """With gaps between its elements, so that PyTorch uses C's functions and not its own."""
    dtype = getattr(torch, array.dtype.name)
    return torch.frombuffer(bytearray(array.repeat(2).tobytes()), dtype=dtype)[::2]


def precise_result(case, inputs):
    """Some of PyTorch's formulas cancel or overflow even in float64."""
    x = inputs[X]
    match case:
        case ("gelu", _):
            return x / 2 * torch.erfc(-x / math.sqrt(2))
        case ("gelu", _, _):
            return x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
        case ("hardswish", _):
            return x * ((x + 3).clamp(0, 6) / 6)
        case ("pow.Tensor_Scalar", _, -2 | -3):
            return x ** torch.full_like(x, case[2])
    return apply(torch.ops.aten, case, inputs)


def condition(case, arrays):
    """By how much more than most functions this one magnifies the rounding of its steps."""
    x = np.clip(np.nan_to_num(arrays[X].astype(float)), -800, 0)
    match case:
        case ("gelu", _):
            return 1 + x**2 / 4
        case ("gelu", _, _):
            return 1 - x**3 / 30
        case ("mish" | "silu", _):
            # Far out, they multiply x by a subnormal number.
            return np.where(x < -80, -x / 4, 1)
        case ("logaddexp", _, _):
            return 4
    return 1


def run_all(cases, arrays, folded, **options):
    with context.Builder():
        inputs = {
            name: tensors.constant(x)
            if folded
            else program.add_input(name, x.dtype, ["T" if name == X else "pairs"], x.shape)
            for name, x in arrays.items()
        }
        results = [apply(TableCalls(), case, inputs) for case in cases]
        module = program.finish([(f"y{position}", y) for position, y in enumerate(results)])
    return compile_mlir(module.text, module.weights, threads=1, **options)(
        *([] if folded else arrays.values())
    )


def sweep(dtype, folded, **options):
    cases = FLOAT_CASES if dtype.is_floating_point else INTEGER_CASES
    arrays = dict(
        zip((X, A, B), [tails(numpy_dtype(dtype)), *pairs(numpy_dtype(dtype))], strict=True)
    )
    if not dtype.is_floating_point:
        # PyTorch dies of a division of the least integer by -1.
        traps = (arrays[A] == torch.iinfo(dtype).min) & (arrays[B] == -1)
        arrays["nonzero"] = np.where((arrays[B] == 0) | traps, 5, arrays[B])
    same = {name: to_torch(x) for name, x in arrays.items()}
    wide = {name: to_torch(x.astype(float)) for name, x in arrays.items()}
    problems = []
    for case, got in zip(cases, run_all(cases, arrays, folded, **options), strict=True):
        source = apply(torch.ops.aten, case, same)
        problem = faults(
            got,
            to_numpy(source),
            to_numpy(precise_result(case, wide) if dtype.is_floating_point else source),
            [arrays[x] for x in case[1:] if isinstance(x, str)],
            slack=condition(case, arrays) if dtype.itemsize > 2 else 1,
            zeros_have_signs=has_signed_zeros(case),
        )
        problems += [f"{case}: {problem}"] if problem else []
    assert not problems, "\n".join(problems)


@pytest.mark.usefixtures("each_target")
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.float32, torch.float64, torch.uint8, torch.int64], ids=str
)
def test_compiled(dtype):
    sweep(dtype, folded=False)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs an x86 processor")
def test_without_fused_multiply_adds():
    sweep(torch.float32, folded=False, target="x86-64-v2")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int8], ids=str)
def test_folded(dtype):
    sweep(dtype, folded=True)


def test_erf_keeps_the_sign_of_zero():
    zeros = torch.tensor([-0.0, 0.0] * 20 + [-0.0])
    compiled = rnnexport.compile(lambda x: x.erf(), (zeros,))
    assert torch.equal(compiled(zeros).signbit(), zeros.signbit())
