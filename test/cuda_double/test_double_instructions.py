"""Each instruction of the double against NumPy, or against exact arithmetic in Python."""

import itertools
import math
import re
import subprocess
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from cuda_double import HEADER, PTXAS

COUNT = 32 * 19 + 5
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = [f"{sign}{bits}" for sign in "su" for bits in (16, 32, 64)]
MODES = ("rn", "rz", "rm", "rp")
ROWS = []

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def dtype_of(name):
    if name in FLOATS:
        return np.dtype(FLOATS[name])
    # A count is a u32 that is usually small.
    return np.dtype({"count": "uint32"}.get(name) or f"{'u' * (name[0] != 's')}int{name[1:]}")


def bits_of(name):
    return 8 * dtype_of(name).itemsize


def row(text, types, reference, exact=False):
    """`text` computes d from a, b and c. An exact reference gets Python's numbers, one by one."""
    if ";" not in text:
        text = f"{text} {', '.join('dabc'[: len(types.split())])};"
    ROWS.append((text, types.split(), reference, exact))


def kernel(text, types, name="k"):
    lines = [".reg .pred p, q; .reg .b16 h<4>; .reg .b32 i, r<4>; .reg .b64 at;"]
    lines.append("mov.u32 i, %tid.x;")
    for register, kind in zip("dabc", types, strict=False):
        lines.append(f".reg .b{max(bits_of(kind), 16)} {register};")
    for register, kind in reversed(list(zip("dabc", types, strict=False))):
        bits = bits_of(kind)
        lines.append(f"ld.param.b64 at, [{register}s]; mad.wide.u32 at, i, {bits // 8}, at;")
        stores = register == "d"
        lines.append(f"{text} st.b{bits} [at], d;" if stores else f"ld.b{bits} {register}, [at];")
    parameters = ", ".join(f".param .u64 {register}s" for register in "dabc"[: len(types)])
    return f".visible .entry {name}({parameters}) {{\n" + "\n".join(lines) + "\nret;\n}\n"


def module(kernels):
    return HEADER.replace("sm_80", "sm_90") + "".join(kernels)


def run(device, text, types, inputs):
    device.configure(compute_capability=90)
    function = device.function(device.load(module([kernel(text, types)])), "k")
    result = device.empty(inputs[0].shape, dtype_of(types[0]))
    device.launch(function, 1, len(inputs[0]), result, *map(device.upload, inputs))
    return result.read()


def samples(name, position):
    """Edge cases, which two operands pair in all ways, then random values of all sizes."""
    dtype, random = dtype_of(name), np.random.default_rng(position)
    values = np.frombuffer(random.bytes(COUNT * dtype.itemsize), dtype).copy()
    if name in FLOATS:
        info = ml_dtypes.finfo(dtype)
        edges = [0.0, -0.0, 1, -1, 2.5, -0.5, math.inf, -math.inf, math.nan, info.max, 2.0**31]
        edges += [info.smallest_subnormal, -info.smallest_normal]
        values[::2] = random.normal(size=COUNT)[::2] * 2.0 ** random.integers(-3, 14, COUNT)[::2]
    elif name == "count":
        edges = [0, 1, 8, 15, 16, 17, 31, 32, 33, 63, 64, 257, 2**32 - 1]
        values %= 70
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = [0, 1, 2, 3, 7, 127, low, low + 1, high, high - 1, high // 2, high // 2 + 1]
        edges.append(-1 if low else 128)
        values[::2] >>= random.integers(0, bits_of(name), COUNT).astype(dtype)[::2]
    pairs = itertools.product(edges, repeat=2)
    values[: len(edges) ** 2] = [pair[position % 2] for pair in pairs]
    return values


def rounded(value, name, mode="rn"):
    """Rounds a rational number to a format."""
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return float(value)
    info, value = ml_dtypes.finfo(FLOATS[name]), Fraction(value)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    result = to_integer(value / step, mode) * step
    sign = 1 if value > 0 else -1
    if abs(result) > float(info.max):
        overflows = mode in ("rn", "rp" if value > 0 else "rm")
        return sign * (math.inf if overflows else float(info.max))
    return math.copysign(float(result), sign)


def to_integer(value, mode):
    return {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode](value)


def arithmetic(function, name, mode):
    def reference(*operands):
        if not all(map(math.isfinite, operands)):
            # Where an operand is infinite, only the others' signs matter.
            signs = [np.sign(x) if math.isfinite(x) and x else np.float64(x) for x in operands]
            return function(*signs)
        try:
            exact = function(*map(Fraction, operands))
        except ZeroDivisionError:
            return function(*map(np.float64, operands))
        if exact == 0 and mode == "rm" and function in (add, subtract, fma):
            opposite = [-operands[0], operands[1], -operands[2]] if function is fma else None
            return -function(*(opposite or [-x for x in operands]))
        return rounded(exact, name, mode) if exact else function(*operands)

    return reference


def add(a, b):
    return a + b


def subtract(a, b):
    return a - b


def fma(a, b, c):
    return a * b + c


def quotient(a, b):
    return math.trunc(Fraction(a, b))


def clamped(value, name):
    return max(min(value, np.iinfo(dtype_of(name)).max), np.iinfo(dtype_of(name)).min)


def float_to_integer(source, target, mode):
    def reference(a):
        if math.isnan(a):
            return 1 << bits_of(target) - 1 if "64" in source + target else 0
        return clamped(a if math.isinf(a) else to_integer(a, mode), target)

    return reference


def flushed(a):
    return np.where(abs(a) < np.finfo(a.dtype).smallest_normal, a * 0, a)


def extreme(pick):
    """Like `pick`, but -0 is less than 0."""
    return lambda a, b: np.where(a == b, np.copysign(a, pick(*np.copysign(1, [a, b]))), pick(a, b))


def field(name):
    def reference(a, start, length):
        start, length, last = start % 256, length % 256, bits_of(name) - 1
        sign = name[0] == "s" and length and a >> min(start + length - 1, last) & 1
        inside = (i < length and start + i <= last for i in range(last + 1))
        return sum((a >> start + i & 1 if each else sign) << i for i, each in enumerate(inside))

    return reference


def inserted(a, b, start):
    return b & ~(511 << start % 256) | (a & 511) << start % 256


def permuted(a, b, c):
    data = (b << 32 | a).to_bytes(8, "little")
    picks = [(data[c >> shift & 7], c >> shift & 8) for shift in (0, 4, 8, 12)]
    return int.from_bytes([255 * (byte >> 7) if sign else byte for byte, sign in picks], "little")


def dot(first, second):
    def reference(a, b, c):
        a, b = a.view(dtype_of(f"{first}8")), b.view(dtype_of(f"{second}8"))
        return (a.astype(int) * b).reshape(-1, 4).sum(1) + c

    return reference


def compare(text, name, reference):
    row(f"setp.{text}.{name} p, a, b; selp.b32 d, 1, 0, p;", f"u32 {name} {name}", reference)


COMPARISONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
}


def add_integer_rows(t):
    n, same = bits_of(t), f"{t} {t} {t}"
    for name, function in {"add": add, "sub": subtract, "min": min, "max": max}.items():
        row(f"{name}.{t}", same, function, True)
    row(f"mul.lo.{t}", same, np.multiply)
    row(f"mad.lo.{t}", f"{same} {t}", fma)
    row(f"mul.hi.{t}", same, lambda a, b: a * b >> n, True)
    row(f"mad.hi.{t}", f"{same} {t}", lambda a, b, c: (a * b >> n) + c, True)
    row(f"div.{t}", same, lambda a, b: quotient(a, b) if b else -1, True)
    row(f"rem.{t}", same, lambda a, b: a - quotient(a, b) * b if b else -1, True)
    row(f"shr.{t}", f"{t} {t} count", lambda a, b: a >> min(b, n), True)
    for name, function in COMPARISONS.items():
        compare(name, t, function)
    if n < 64:
        wide = f"{t[0]}{2 * n}"
        row(f"mul.wide.{t}", f"{wide} {t} {t}", lambda a, b: a * b, True)
        row(f"mad.wide.{t}", f"{wide} {t} {t} {wide}", fma, True)
    if n > 16:
        row(f"bfe.{t}", f"{t} {t} count count", field(t), True)
        carried = f"add.cc.{t} d, a, b; addc.{t} d, c, 0;"
        row(carried, f"u{n} u{n} u{n} u{n}", lambda a, b, c: c + (a + b >> n), True)
        borrowed = f"sub.cc.{t} d, a, b; subc.{t} d, c, 0;"
        row(borrowed, f"u{n} u{n} u{n} u{n}", lambda a, b, c: c - (a < b), True)


def add_bit_rows(n):
    t = f"b{n}"
    for name in ("and", "or", "xor"):
        row(f"{name}.{t}", f"{t} {t} {t}", getattr(np, f"bitwise_{name}"))
    row(f"not.{t}", f"{t} {t}", np.invert)
    row(f"neg.s{n}", f"s{n} s{n}", np.negative)
    row(f"abs.s{n}", f"s{n} s{n}", np.abs)
    row(f"shl.{t}", f"{t} {t} count", lambda a, b: a << min(b, n), True)
    if n > 16:
        row(f"clz.{t}", f"u32 {t}", lambda a: n - a.bit_length(), True)
        row(f"popc.{t}", f"u32 {t}", int.bit_count, True)
        row(f"brev.{t}", f"{t} {t}", lambda a: int(f"{a:0{n}b}"[::-1], 2), True)
        row(f"bfi.{t} d, a, b, c, 9;", f"{t} {t} {t} count", inserted, True)


def add_float_rows(t):
    same = f"{t} {t} {t}"
    for mode in MODES if bits_of(t) > 16 else ["rn"]:
        row(f"add.{mode}.{t}", same, arithmetic(add, t, mode), True)
        row(f"sub.{mode}.{t}", same, arithmetic(subtract, t, mode), True)
        row(f"mul.{mode}.{t}", same, arithmetic(lambda a, b: a * b, t, mode), True)
        row(f"fma.{mode}.{t}", f"{same} {t}", arithmetic(fma, t, mode), True)
        if bits_of(t) > 16:
            row(f"div.{mode}.{t}", same, arithmetic(lambda a, b: a / b, t, mode), True)
            row(f"rcp.{mode}.{t}", f"{t} {t}", arithmetic(lambda a: 1 / a, t, mode), True)
    row(f"neg.{t}", f"{t} {t}", np.negative)
    row(f"abs.{t}", f"{t} {t}", np.abs)
    row(f"min.{t}", same, extreme(np.fmin))
    row(f"max.{t}", same, extreme(np.fmax))
    for name, function in COMPARISONS.items():
        compare(name, t, function)
        compare(f"{name}u", t, lambda a, b, f=function: f(a, b) | np.isnan(a) | np.isnan(b))
    compare("nan", t, lambda a, b: np.isnan(a) | np.isnan(b))
    compare("num", t, lambda a, b: ~(np.isnan(a) | np.isnan(b)))
    for mode, function in zip(MODES, (np.rint, np.trunc, np.floor, np.ceil), strict=True):
        row(f"cvt.{mode}i.{t}.{t}", f"{t} {t}", function)
    if t != "f64":
        row(f"min.NaN.{t}", same, extreme(np.minimum))
        row(f"max.NaN.{t}", same, extreme(np.maximum))
    if bits_of(t) > 16:
        row(f"sqrt.rn.{t}", f"{t} {t}", np.sqrt)
        row(f"copysign.{t}", same, lambda a, b: np.where(np.signbit(a), -abs(b), abs(b)))
        for name, test in {"finite": np.isfinite, "infinite": np.isinf}.items():
            row(f"testp.{name}.{t} p, a; selp.b32 d, 1, 0, p;", f"u32 {t}", test)


def add_conversion_rows(to, source):
    types = f"{to} {source}"
    if to not in FLOATS and source not in FLOATS:
        row(f"cvt.{to}.{source}", types, int, True)
        if not np.can_cast(dtype_of(source), dtype_of(to)):
            row(f"cvt.sat.{to}.{source}", types, lambda a: clamped(a, to), True)
    elif to not in FLOATS:
        for mode in MODES:
            row(f"cvt.{mode}i.{to}.{source}", types, float_to_integer(source, to, mode), True)
    elif source not in FLOATS or bits_of(to) < bits_of(source):
        for mode in MODES:
            row(f"cvt.{mode}.{to}.{source}", types, lambda a, m=mode: rounded(a, to, m), True)
    elif bits_of(to) > bits_of(source):
        row(f"cvt.{to}.{source}", types, float, True)


for name in INTEGERS:
    add_integer_rows(name)
for bits in (16, 32, 64):
    add_bit_rows(bits)
for name in FLOATS:
    add_float_rows(name)
for pair in itertools.permutations(["s8", "u8", *INTEGERS, *FLOATS], 2):
    if "bf16" not in pair or not {"s8", "u8"} & set(pair):
        add_conversion_rows(*pair)
for signs in itertools.product("su", repeat=2):
    row("dp4a.{}32.{}32".format(*signs), "u32 u32 u32 u32", dot(*signs))

WORDS, SHIFT = "b32 b32 b32 b32", "b32 b32 b32 count"
row("prmt.b32", WORDS, permuted, True)
row("lop3.b32 d, a, b, c, 0x1a;", WORDS, lambda a, b, c: (a & b | c) ^ a)
row("shf.l.wrap.b32", SHIFT, lambda a, b, c: (b << 32 | a) << c % 32 >> 32, True)
row("shf.r.wrap.b32", SHIFT, lambda a, b, c: (b << 32 | a) >> c % 32, True)
row("shf.l.clamp.b32", SHIFT, lambda a, b, c: (b << 32 | a) << min(c, 32) >> 32, True)
row("shf.r.clamp.b32", SHIFT, lambda a, b, c: (b << 32 | a) >> min(c, 32), True)
row("szext.clamp.s32", "s32 s32 count", lambda a, b: field("s32")(a, 0, min(b, 32)), True)
row("cvt.s64.s8", "s64 s64", lambda a: a.astype(np.int8))
row("mov.b64 {r0, r1}, a; mov.b64 d, {r1, r0};", "b64 b64", lambda a: a << 32 | a >> 32)
row(
    "mov.b64 {h0, _, _, h3}, a; mov.b32 d, {h3, h0};",
    "b32 b64",
    lambda a: a << 16 | a >> 48,
)
row(
    "setp.lo.u32 p, a, 99; setp.hs.xor.u32 p|q, a, b, !p; selp.b32 d, 1, 0, p; @q add.u32 d, d, 2;",
    "u32 u32 u32",
    lambda a, b: ((a >= b) ^ (a >= 99)) + 2 * ((a < b) ^ (a >= 99)),
)
row("mul.ftz.f32", "f32 f32 f32", lambda a, b: flushed(flushed(a) * flushed(b)))
row("add.sat.f32", "f32 f32 f32", lambda a, b: np.where(a + b > 0, np.fmin(a + b, 1), 0))
row("cvt.sat.f32.f32", "f32 f32", lambda a: np.where(a > 0, np.fmin(a, 1), 0))
row("cvt.rn.relu.f16.f32", "f16 f32", lambda a: np.where(a <= 0, 0, a))
for name in ("f16", "bf16"):
    upper = "mov.b32 r0, {b, a}; mov.b32 r1, {a, b};"
    same = f"{name} {name} {name}"
    row(f"{upper} sub.rn.{name}x2 r0, r0, r1; mov.b32 {{_, d}}, r0;", same, subtract)
    row(f"{upper} sub.rn.{name}x2 r0, r1, r0; mov.b32 {{d, _}}, r0;", same, subtract)
    compared = f"{upper} setp.lt.{name}x2 p|q, r0, r1; selp.b32 d, 1, 0, q;"
    row(compared, f"u32 {name} {name}", np.less)
    row(f"cvt.rn.{name}x2.f32 r0, a, b; mov.b32 {{_, d}}, r0;", f"{name} f32 f32", lambda a, b: a)


def canonical_bits(values):
    if values.dtype.kind in "iu":
        return values
    return np.where(np.isnan(values), values.dtype.type("nan"), values).view(f"u{values.itemsize}")


def opcode_of(text):
    """The first that is not only there to pack operands."""
    opcodes = re.findall(r"(?:^|; )(\w+)", text)
    return next((opcode for opcode in opcodes if opcode != "mov"), "mov")


@pytest.mark.parametrize("opcode", sorted({opcode_of(text) for text, *_ in ROWS}))
def test_results_are_exact(device, opcode):
    for text, types, reference, exact in ROWS:
        if opcode_of(text) != opcode:
            continue
        inputs = [samples(name, position) for position, name in enumerate(types[1:])]
        if not exact:
            expected = reference(*inputs)
        elif types[0] in FLOATS:
            expected = np.array([*map(reference, *(each.tolist() for each in inputs))])
        else:
            results = map(reference, *(each.tolist() for each in inputs))
            expected = np.array([int(each) % 2**64 for each in results], np.uint64)
        expected, actual = expected.astype(dtype_of(types[0])), run(device, text, types, inputs)
        wrong = np.flatnonzero(canonical_bits(actual) != canonical_bits(expected))
        assert not wrong.size, (text, [each[wrong[0]] for each in (actual, expected, *inputs)])


# The documented bounds, as relative and absolute errors.
APPROXIMATIONS = {
    "ex2.approx.ftz.f32": (np.exp2, 2**-22, 0),
    "lg2.approx.f32": (np.log2, 2**-22, 2**-22),
    "rcp.approx.ftz.f32": (np.reciprocal, 2**-23, 0),
    "rsqrt.approx.f32": (lambda a: a**-0.5, 2**-22.9, 0),
    "sqrt.approx.f32": (np.sqrt, 2**-23, 0),
    "div.approx.f32 d, 0f40400000, a;": (lambda a: 3 / a, 2**-22, 0),
    "div.full.f32 d, 0f40400000, a;": (lambda a: 3 / a, 2**-22, 0),
    "sin.approx.f32": (np.sin, 0, 2**-20.5),
    "cos.approx.f32": (np.cos, 0, 2**-20.5),
    "tanh.approx.f32": (np.tanh, 2**-11, 0),
    "tanh.approx.f16": (np.tanh, 0, 2**-10.987),
    "ex2.approx.f16": (np.exp2, 2**-9.9, 0),
    "rcp.approx.ftz.f64": (np.reciprocal, 2**-20, 0),
}


def approximation(text):
    name = text.split()[0].split(".")[-1]
    return text if ";" in text else f"{text} d, a;", [name, name]


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_an_approximation_errs_within_its_bound(device, name):
    function, relative, absolute = APPROXIMATIONS[name]
    text, types = approximation(name)
    a = np.linspace(0.01, 6, 1000).astype(dtype_of(types[0]))
    actual, expected = run(device, text, types, [a]), function(a.astype(np.float64))
    np.testing.assert_allclose(actual.astype(np.float64), expected, rtol=relative, atol=absolute)
    assert np.max(abs(actual - expected) / (relative * abs(expected) + absolute)) > 0.6
    np.testing.assert_array_equal(run(device, text, types, [a]), actual)


def test_approximations_keep_special_values(device):
    a = np.float32([0, -np.inf, np.inf, np.nan, 3, -200])
    result = run(device, *approximation("ex2.approx.ftz.f32"), [a])
    np.testing.assert_array_equal(result, [1, 0, np.inf, np.nan, 8, 0])


LANE = np.arange(64) % 32
SHUFFLES = {
    "shfl.sync.bfly.b32 d, a, 5, 31, -1;": LANE ^ 5,
    "shfl.sync.idx.b32 d, a, 35, 31, -1;": LANE * 0 + 3,
    "shfl.sync.idx.b32 d, a, 2, 0x181f, -1;": LANE // 8 * 8 + 2,
    "shfl.sync.up.b32 d, a, 3, 0, -1;": np.where(LANE < 3, LANE, LANE - 3),
    "shfl.sync.down.b32 d, a, 3, 0x101f, -1;": np.where(LANE % 16 > 12, LANE, LANE + 3),
    "shfl.sync.down.b32 d|p, a, 3, 31, -1; @!p and.b32 d, a, 32;": (LANE + 3) * (LANE < 29),
}
VOTES = {
    "vote.sync.ballot.b32 d, p, -1;": [0xFFFFFFFF, 0xFF],
    "vote.sync.all.pred q, p, -1; selp.b32 d, 1, 0, q;": [1, 0],
    "vote.sync.any.pred q, !p, -1; selp.b32 d, 1, 0, q;": [0, 1],
    "vote.sync.uni.pred q, !p, -1; selp.b32 d, 1, 0, q;": [1, 0],
}


@pytest.mark.parametrize("text", SHUFFLES)
def test_shuffles(device, text):
    threads = np.arange(64, dtype=np.uint32)
    result = run(device, text, ["u32", "u32"], [threads])
    np.testing.assert_array_equal(result, threads - LANE + SHUFFLES[text])


@pytest.mark.parametrize("text", VOTES)
def test_votes(device, text):
    threads = np.arange(64, dtype=np.uint32)
    result = run(device, f"setp.lt.u32 p, a, 40; {text}", ["u32", "u32"], [threads])
    np.testing.assert_array_equal(result, np.repeat(VOTES[text], 32))


ATOMICS = {
    "add.u32": add,
    "add.f32": lambda a, b: flushed(flushed(a) + flushed(b)),
    "add.f64": add,
    "exch.b64": lambda a, b: b,
    "and.b32": np.bitwise_and,
    "or.b64": np.bitwise_or,
    "xor.b32": np.bitwise_xor,
    "min.s32": np.minimum,
    "max.u64": np.maximum,
    "inc.u32": lambda a, b: np.where(a >= b, 0, a + 1),
    "dec.u32": lambda a, b: np.where((a == 0) | (a > b), b, a - 1),
    "cas.b32": lambda a, b: np.where(a == b, 77, a),
}


def atomic(name):
    n, last = name[-2:], ", 77" * name.startswith("cas")
    text = f"st.b{n} [at], a; atom.{name} d, [at], b{last}; ld.b{n} d, [at];"
    return text, [name[-3:]] * 3


@pytest.mark.parametrize("name", ATOMICS)
def test_atomics(device, name):
    inputs = [samples(name[-3:], position) for position in range(2)]
    np.testing.assert_array_equal(run(device, *atomic(name), inputs), ATOMICS[name](*inputs))


@pytest.mark.skipif(not PTXAS, reason="ptxas is not installed")
def test_all_these_instructions_assemble(tmp_path):
    cases = [each[:2] for each in ROWS]
    cases += [*map(approximation, APPROXIMATIONS), *map(atomic, ATOMICS)]
    cases += [(text, ["u32", "u32"]) for text in (*SHUFFLES, *VOTES)]
    source = tmp_path / "all.ptx"
    source.write_text(module(kernel(*case, f"k{index}") for index, case in enumerate(cases)))
    subprocess.run([PTXAS, "-O0", "-arch=sm_90", source, "-o", tmp_path / "out"], check=True)
