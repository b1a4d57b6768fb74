"""Integers at the ends of 64 bits, as inputs and as constants: the exact result, or an error."""

import itertools
import math
import random
import re

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

LEAST, MOST = -(2**63), 2**63 - 1
EDGES = [LEAST, LEAST + 1, -(2**62), -(2**49), -4, -1, 0, 1, 2, 3, 2**49, 2**62, MOST - 1, MOST]
LISTS = {"zero": [0], "one": [1], "four": [4], "last": [-1], "hot": np.float32([2, 5])}


class InvalidError(Exception):
    """The operator has no result, or none that the limits on sizes allow."""


def require(condition):
    if not condition:
        raise InvalidError


def sized(*shape):
    require(min(shape) >= 0 and math.prod(filter(None, shape)) < 2**30)
    return shape


def wrap(n):
    return (n - LEAST) % 2**64 + LEAST


def sliced(x, a, b, c):
    require(c)
    if c < 0:
        a, b = max(a, -x.shape[1]), LEAST if b == MOST else b
    return x[:, a:b:c]


def counted(x, a, b, c):
    require(c)
    count = max(-((a - b) // c), 0)
    return np.array([a + k * c for k in range(*sized(count))], np.int64)


def padded(x, a, b):
    require(max(abs(a), abs(b)) <= 2**48)
    result = np.zeros(sized(len(x), x.shape[1] + a + b), x.dtype)
    for k in range(x.shape[1]):
        if 0 <= k + a < result.shape[1]:
            result[:, k + a] = x[:, k]
    return result


def wrapped_around(x, a, b):
    kept = x.shape[1] + min(a, 0) + min(b, 0)
    require(max(abs(a), abs(b)) < 9 and (kept > 0 or (kept == 0 and max(a, b) <= 0)))
    return x[:, max(-a, 0) + (np.arange(x.shape[1] + a + b) - max(a, 0)) % max(kept, 1)]


def reshaped(x, *shape):
    require(min(shape) >= -1 and shape.count(-1) < 2 and not {0, -1} <= set(shape))
    rest = math.prod(sized(1, *(size for size in shape if size != -1)))
    require(x.size % rest == 0 if -1 in shape else x.size == rest)
    return x.reshape(shape)


def taken(x, *positions):
    require(all(-x.shape[1] <= each < x.shape[1] for each in positions))
    return x[:, positions]


def largest(x, a):
    require(0 <= a <= x.shape[1])
    return -np.sort(-x)[:, :a]


def second_piece(x, a, b):
    require(min(a, b) >= 0 and a + b == x.shape[1])
    return x[:, a:]


def one_hot(x, a, b):
    return np.float32([[5 if k in (a, a + b) else 2 for k in range(*sized(b))]]).reshape(1, b)


def resized(x, a):
    sized(len(x), a)
    require(x.shape[1])
    return x[:, np.arange(a) * x.shape[1] // max(a, 1)]


def powers(x, a):
    return np.zeros(sized(wrap(len(x) * a), 2), np.float32)


def trips(x, a):
    return np.arange(*sized(max(a, 0)))


CASES = {
    "slice": ("y = Slice(x, a, b, one, c)", sliced),
    "slice_of_products": (
        "_a = Mul(a, four) _b = Add(b, one) _c = Mul(c, last) y = Slice(x, _a, _b, one, _c)",
        lambda x, a, b, c: sliced(x, wrap(4 * a), wrap(b + 1), wrap(-c)),
    ),
    "range": ("_a = Squeeze(a) _b = Squeeze(b) _c = Squeeze(c) y = Range(_a, _b, _c)", counted),
    "pad": ("_p = Concat<axis=0>(zero, a, zero, b) y = Pad(x, _p)", padded),
    "wrap": ('_p = Concat<axis=0>(zero, a, zero, b) y = Pad<mode="wrap">(x, _p)', wrapped_around),
    "tile": (
        "_r = Concat<axis=0>(a, b) y = Tile(x, _r)",
        lambda x, a, b: np.tile(x, sized(*x.shape, a, b)[2:]),
    ),
    "expand": (
        "_s = Concat<axis=0>(a, b, one, one) _e = Expand(x, _s) y = Exp(_e)",
        lambda x, a, b: np.exp(np.broadcast_to(x, sized(a, b, *x.shape))),
    ),
    "reshape": ("_s = Concat<axis=0>(a, b, c) y = Reshape<allowzero=1>(x, _s)", reshaped),
    "constant_of_shape": (
        "_s = Concat<axis=0>(a, b, c) _z = ConstantOfShape(_s) y = Flatten<axis=0>(_z)",
        lambda x, a, b, c: np.zeros(sized(a, b, c), np.float32).reshape(1, a * b * c),
    ),
    "scaled_shape": (
        "_n = Shape<end=1>(x) _m = Mul(_n, a) _t = Add(one, one) _s = Concat<axis=0>(_m, _t)"
        " y = ConstantOfShape(_s)",
        powers,
    ),
    "gather": ("_i = Concat<axis=0>(a, b) y = Gather<axis=1>(x, _i)", taken),
    "gather_of_product": (
        "_i = Mul(a, four) _p = Gather<axis=1>(x, _i) _q = Gather<axis=1>(x, a) y = Add(_p, _q)",
        lambda x, a: taken(x, wrap(4 * a)) + taken(x, a),
    ),
    "top_k": ("y, _i = TopK(x, a)", largest),
    "split": ("_s = Concat<axis=0>(a, b) _p, y = Split<axis=1>(x, _s)", second_piece),
    "one_hot": ("y = OneHot(a, b, hot)", one_hot),
    "resize": (
        'y = Resize<axes=[1], coordinate_transformation_mode="asymmetric", nearest_mode="floor">'
        "(x, , , a)",
        resized,
    ),
    "trips": (
        "y = Loop(a, ) <body = g (int64 _i, bool _c) => (bool _d, int64 _o) {"
        " _d = Identity(_c) _o = Identity(_i) }>",
        trips,
    ),
}
MAY_REFUSE = {"range": "too far apart", "scaled_shape": "too large|negative", "reshape": "reshape"}
"""Where an intermediate result overflows, or an empty tensor leaves a size open."""


def arguments_of(name):
    return [letter for letter in "abc" if re.search(rf"\b{letter}\b", CASES[name][0])]


def check(name, x, values, call):
    """Returns whether there was a result to compare."""
    try:
        want = CASES[name][1](x, *values)
    except InvalidError:
        with pytest.raises(rnnexport.InputError):
            call()
        return False
    try:
        got = call()
    except rnnexport.InputError as error:
        may_refuse = name in MAY_REFUSE and (max(map(abs, values)) > 4 or not x.size)
        assert may_refuse and re.search(MAY_REFUSE[name], str(error)), (name, values, error)
        return False
    np.testing.assert_allclose(got, want, 1e-5, strict=True, err_msg=f"{name} {x.shape} {values}")
    return True


def compile_cases(cases):
    """One model, in which `choice` picks a case. Values of None stand for the inputs."""
    lines, constants = [], dict(LISTS)
    for k, (name, values) in enumerate(cases):
        own = re.sub(r"\b(_\w+|y)\b", rf"\1_{k}", CASES[name][0])
        for letter, value in zip("abc", values or (), strict=False):
            own = re.sub(rf"\b{letter}\b", f"{letter}{k}", own)
            constants[f"{letter}{k}"] = [value]
        rank = {"range": 1, "trips": 1, "expand": 4, "reshape": 3}.get(name, 2)
        kind = np.int64 if rank == 1 else np.float32
        constants |= {f"k{k}": np.int64(k), f"none{k}": np.zeros([0] * rank, kind)}
        lines.append(f"""_is{k} = Equal(choice, k{k})
            result{k} = If(_is{k}) <then_branch = t () => (y_{k}) {{ {own} }},
                else_branch = e () => (other{k}) {{ other{k} = Identity(none{k}) }}>""")
    inputs = "int64 choice, float[M,N] x, int64[1] a, int64[1] b, int64[1] c"
    compiled = rnnexport.compile(returning_all(inputs, "\n".join(lines), 19, **constants))

    def run(k, x, values=()):
        return compiled(np.array(k), x, *np.array([*values, 0, 0, 0])[:3, None])[k]

    return run


TENSORS = [floats(2, 3), floats(0, 3), floats(4, 0)]


def test_as_inputs():
    run = compile_cases([(name, None) for name in CASES])
    for k, name in enumerate(CASES):
        values = itertools.product(EDGES, repeat=len(arguments_of(name)))
        calls = list(itertools.product(TENSORS, values))
        calls = random.Random(k).sample(calls, min(len(calls), 1500))
        compared = [check(name, x, v, lambda k=k, x=x, v=v: run(k, x, v)) for x, v in calls]
        assert any(compared), name


def test_as_constants(seed=0):
    rng = random.Random(seed)
    names = [*CASES, *CASES, *["slice"] * 12]
    cases = [(name, rng.choices(EDGES, k=len(arguments_of(name)))) for name in names]
    cases += [("slice", [1, MOST, MOST]), ("slice", [-1, LEAST, LEAST]), ("reshape", [2**62, 4, 0])]
    run = compile_cases(cases)
    for (k, (name, values)), x in itertools.product(enumerate(cases), TENSORS):
        check(name, x, values, lambda k=k, x=x: run(k, x))


@pytest.mark.usefixtures("each_target")
def test_slices_match_onnx_runtime():
    model = returning_all(
        "float[A,B,C] x, int64[1] a, int64[1] b, int64[1] c", "y = Slice(x, a, b, one, c)", **LISTS
    )
    ends, steps = (LEAST, -2, 1, 2**31 - 1, MOST), (-(2**31), -2, 1, 2**31, MOST)
    calls = itertools.product(ends, ends, steps)
    assert_matches_runtime(model, *((floats(2, 4, 3), *np.array(v)[:, None]) for v in calls))


@pytest.mark.parametrize(
    "line",
    [
        f"y = MaxPool<kernel_shape=[2], strides=[{MOST}], ceil_mode=1>(x)",
        f"y = AveragePool<kernel_shape=[{2**62}], pads=[{2**62}, {2**62}]>(x)",
        f"y = Conv<dilations=[{2**62}]>(x, w)",
        f"y = Conv<pads=[{MOST}, {MOST}]>(x, w)",
        f"y = Conv<pads=[{LEAST}, {LEAST}]>(x, w)",
        f"y = ConvTranspose<strides=[{2**62}]>(x, w)",
        f"y = ConvTranspose<output_padding=[{MOST}]>(x, w)",
        f"y = ConvTranspose<output_shape=[{MOST}]>(x, w)",
        f"y = LRN<size={MOST}>(x)",
    ],
)
def test_huge_windows_are_refused(line):
    model = returning_all("float[1,1,T] x", line, w=floats(1, 1, 5))
    with pytest.raises(rnnexport.Error, match=r"node 'y'.*(of over|too large)"):
        rnnexport.import_model(model)


def test_an_empty_tensor_cannot_be_endless():
    lines = "_sum = Add(a, b)  y = Tanh(_sum)"
    compiled = rnnexport.compile(returning_all("float[A,1,C] a, float[1,B,C] b", lines))
    assert compiled(floats(2**15, 1, 0), floats(1, 2**15, 0))[0].shape == (2**15, 2**15, 0)
    for rows, columns in ((2**60, 1), (2**30, 2**30)):
        with pytest.raises(rnnexport.InputError):
            compiled(np.empty((rows, 1, 0), "f4"), np.empty((1, columns, 0), "f4"))


def test_a_power_of_a_size_wraps_as_it_does_in_64_bits():
    lines = """
        _n = Shape(x)
        _square = Mul(_n, _n)
        _fourth = Mul(_square, _square)
        _counted = Range(zero, _fourth, one)
        _first = Gather(x, zero)
        y = Gather(_counted, zero)
        z = Identity(_first)
    """
    compiled = rnnexport.compile(returning_all("float[N] x", lines, **LISTS))
    assert compiled(floats(2))[0].tolist() == [0]
    with pytest.raises(rnnexport.InputError, match="out of range|too large"):
        compiled(floats(2**16))
