"""Each op of arith and math: on tensors, in the body of a linalg op, and on scalars in a loop."""

import math
from dataclasses import dataclass

import numpy as np
from contract_harness import BF16, dynamic, element_type, static


@dataclass(frozen=True)
class Line:
    """An op on the inputs %a, %b and so on. `T` is their type, and `R` that of its result."""

    text: str
    expected: tuple


def line(text, *expected):
    return Line(text, expected)


def _spell(lines, type_for, inputs, prefix):
    """The ops, whose results are numbered from `prefix`0 on."""
    spelled, count = [], 0
    for each in lines:
        names = ", ".join(f"%{prefix}{count + k}" for k in range(len(each.expected)))
        text = each.text.replace("R", type_for(each.expected[-1].dtype))
        text = text.replace("T", type_for(inputs["a"].dtype)).replace("B", type_for(np.bool_))
        spelled.append(f"{names} = {text.replace('I', type_for(np.int32))}")
        count += len(each.expected)
    return "\n".join(spelled)


def in_each_form(name, lines, inputs):
    expected = [result for each in lines for result in each.expected]
    size, numbers = len(inputs["a"]), range(len(expected))
    kinds = [element_type(each.dtype) for each in expected]

    def listed(pattern):
        return ", ".join(pattern.format(k=k, kind=kinds[k]) for k in numbers)

    def on_tensors(extent):
        return _spell(lines, lambda dtype: f"tensor<{extent}x{element_type(dtype)}>", inputs, "y")

    wholes = {f"all_{key}": array for key, array in inputs.items()}
    scalars = _spell(lines, element_type, inputs, "r")
    empties = "%size = tensor.dim %all_a, %c0 : !all_a\n" + "\n".join(
        f"%e{k} = tensor.empty(%size) : !y{k}" for k in numbers
    )
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(inputs) + len(expected)))
    elements = ", ".join(f"%{key}: {element_type(x.dtype)}" for key, x in inputs.items())
    in_a_body = f"""{empties}
      {listed("%y{k}")} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins({", ".join(f"%{key}" for key in wholes)} : {", ".join(f"!{key}" for key in wholes)})
          outs({listed("%e{k}")} : {listed("!y{k}")}) {{
      ^bb0({elements}, {listed("%old{k}: {kind}")}):
        {scalars}
        linalg.yield {listed("%r{k}")} : {listed("{kind}")}
      }} -> ({listed("!y{k}")})"""
    reads = "\n".join(f"%{key} = tensor.extract %all_{key}[%i] : !all_{key}" for key in inputs)
    writes = "\n".join(f"%n{k} = tensor.insert %r{k} into %t{k}[%i] : !y{k}" for k in numbers)
    in_a_loop = f"""{empties}
      {listed("%y{k}")} = scf.for %i = %c0 to %size step %c1 iter_args({listed("%t{k} = %e{k}")})
          -> ({listed("!y{k}")}) {{
        {reads}
        {scalars}
        {writes}
        scf.yield {listed("%n{k}")} : {listed("!y{k}")}
      }}"""
    return {
        "static": static(name, on_tensors(size), expected, **inputs),
        "dynamic": dynamic(name, on_tensors("?"), expected, **inputs),
        "body": dynamic(f"{name}_in_a_body", in_a_body, expected, **wholes),
        "scalar": dynamic(f"{name}_in_a_loop", in_a_loop, expected, **wholes),
    }


_ORDERS = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
_ORDERS |= {"gt": np.greater, "ge": np.greater_equal}


def _round_away(x):
    return np.copysign(np.floor(np.abs(x) + 0.5), x)


_UNARY = {
    **{name: getattr(np, name) for name in ("cbrt", "ceil", "cos", "cosh", "exp", "exp2", "expm1")},
    **{name: getattr(np, name) for name in ("floor", "log", "log10", "log1p", "log2", "sin")},
    **{name: getattr(np, name) for name in ("sinh", "sqrt", "tan", "tanh", "trunc")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "cosh", "sin", "sinh", "tan")},
    "absf": np.abs,
    "atanh": np.arctanh,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "round": _round_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
_BINARY = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "math.atan2": np.arctan2,
    "math.copysign": np.copysign,
    "math.powf": np.power,
}


@np.errstate(all="ignore")
def float_cases(dtype):
    dtype = np.dtype(dtype)
    a = np.array([0.3, -0.7, 2.5, -1.5, 0.5, 3.25, np.nan, np.inf, 0, 1.1, -4, 1e-3, 7], dtype)
    b = np.array([1.5, 2, -0.4, -1.5, 3, np.nan, 1, -2, 0.25, 9, 3, -np.inf, 0.6], dtype)
    c = np.linspace(0.1, 100, len(a)).astype(dtype)
    n = np.array([2, 3, -2, -3, 0, 1, 0, -1, 4, 7, 5, 1, -1], "i4")
    x, y, z = (each.astype("f8") for each in (a, b, c))
    unordered = np.isnan(x) | np.isnan(y)
    bits = np.dtype(f"i{dtype.itemsize}")

    def own(values):
        return values.astype(dtype)

    lines = [line(f"math.{name} %a : T", own(f(x))) for name, f in _UNARY.items()]
    lines += [line(f"{name} %a, %b : T", own(f(x, y))) for name, f in _BINARY.items()]
    for name, f in _ORDERS.items():
        lines.append(line(f"arith.cmpf o{name}, %a, %b : T", f(x, y) & ~unordered))
        lines.append(line(f"arith.cmpf u{name}, %a, %b : T", f(x, y) | unordered))
    lines += [
        line("arith.cmpf uno, %a, %b : T", unordered),
        line("arith.cmpf ord, %a, %b : T", ~unordered),
        line("arith.negf %a : T", own(-x)),
        line("math.fma %a, %b, %c : T", own(x * y + z)),
        line("math.clampf %c to [%c, %c] : T", c),
        line("math.clampf %a to [%low, %c] : T", own(np.minimum(np.maximum(x, -z), z))),
        line("math.fpowi %a, %n : T, I", own(x**n)),
        line("math.sincos %a : T", own(np.sin(x)), own(np.cos(x))),
        line("math.isnan %a : T", np.isnan(x)),
        line("math.isinf %a : T", np.isinf(x)),
        line("math.isfinite %a : T", np.isfinite(x)),
        line("math.isnormal %a : T", np.isfinite(x) & (x != 0)),
        line("arith.fptosi %low : T to R", (-z).astype("i2")),
        line("arith.fptoui %c : T to R", z.astype("i8")),
        line("arith.sitofp %n : I to R", own(n)),
        line("arith.bitcast %c : T to R", c.view(bits)),
    ]
    for other in map(np.dtype, ("f2", BF16, "f4", "f8")):
        if other.itemsize != dtype.itemsize:
            cast = "extf" if other.itemsize > dtype.itemsize else "truncf"
            lines.append(line(f"arith.{cast} %a : T to R", a.astype(other)))
    inputs = {"a": a, "b": b, "c": c, "low": -c, "n": n}
    return in_each_form(f"floats_{element_type(dtype)}", lines, inputs)


def _truncating_quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _power(base, exponent):
    return base ** abs(exponent) if exponent >= 0 or abs(base) == 1 else 0


def integer_cases(dtype):
    """The reference computes with Python's integers, which never overflow."""
    dtype = np.dtype(dtype)
    width = 8 * dtype.itemsize
    least, most = -(2 ** (width - 1)), 2 ** (width - 1) - 1
    a = np.array([7, -7, 7, -7, least, most, 0, 1, -1, 100, least, 3, -1], dtype)
    b = np.array([2, 2, -2, -2, -1, 3, 5, -9, -3, width, 1, width - 1, most], dtype)
    n = np.array([0, 1, 2, 3, 1, 2, 0, -4, -3, -1, 2, 5, -2], dtype)

    def exactly(function, *operands, signed=True, to=dtype):
        views = operands if signed else [each.view(f"u{dtype.itemsize}") for each in operands]
        numbers = [function(*row) for row in zip(*(each.tolist() for each in views), strict=True)]
        return np.array([number % 2**64 for number in numbers], "u8").astype(to)

    signed = {
        "arith.addi": lambda x, y: x + y,
        "arith.subi": lambda x, y: x - y,
        "arith.muli": lambda x, y: x * y,
        "arith.andi": lambda x, y: x & y,
        "arith.ori": lambda x, y: x | y,
        "arith.xori": lambda x, y: x ^ y,
        "arith.divsi": _truncating_quotient,
        "arith.remsi": lambda x, y: x - y * _truncating_quotient(x, y),
        "arith.floordivsi": lambda x, y: x // y,
        "arith.ceildivsi": lambda x, y: -(-x // y),
        "arith.maxsi": max,
        "arith.minsi": min,
        "arith.shrsi": lambda x, y: x >> (y if 0 <= y < width else width),
    }
    unsigned = {
        "arith.divui": lambda x, y: x // y,
        "arith.remui": lambda x, y: x % y,
        "arith.ceildivui": lambda x, y: -(-x // y),
        "arith.maxui": max,
        "arith.minui": min,
        "arith.shli": lambda x, y: x << min(y, width),
        "arith.shrui": lambda x, y: x >> min(y, width),
    }
    counts = {
        "math.ctlz": lambda x: width - x.bit_length(),
        "math.cttz": lambda x: (x & -x).bit_length() - 1 if x else width,
        "math.ctpop": int.bit_count,
    }
    lines = [line(f"{op} %a, %b : T", exactly(f, a, b)) for op, f in signed.items()]
    lines += [
        line(f"{op} %a, %b : T", exactly(f, a, b, signed=False)) for op, f in unsigned.items()
    ]
    lines += [line(f"{op} %a : T", exactly(f, a, signed=False)) for op, f in counts.items()]
    ua, ub = (each.view(f"u{dtype.itemsize}") for each in (a, b))
    for name, f in _ORDERS.items():
        signs = {"": (a, b)} if name in ("eq", "ne") else {"s": (a, b), "u": (ua, ub)}
        lines += [line(f"arith.cmpi {s}{name}, %a, %b : T", f(*pair)) for s, pair in signs.items()]
    product = exactly(lambda x, y: x * y, a, b)
    lines += [
        line("math.absi %a : T", exactly(abs, a)),
        line("math.ipowi %a, %n : T", exactly(_power, a, n)),
        line("arith.xori %a, %a : T", a ^ a),
        line("arith.cmpi eq, %a, %a : T", a == a),
        line("arith.select %p, %a, %b : B, T", np.where(n > 0, a, b)),
        line("arith.addui_extended %a, %b : T, B", a + b, ua + ub < ua),
        line(
            "arith.mulsi_extended %a, %b : T", product, exactly(lambda x, y: x * y >> width, a, b)
        ),
        line(
            "arith.mului_extended %a, %b : T",
            product,
            exactly(lambda x, y: x * y >> width, a, b, signed=False),
        ),
        line("arith.sitofp %a : T to R", a.astype("f4")),
        line("arith.uitofp %a : T to R", ua.astype("f8")),
        line("arith.trunci %a : T to R", (a & 1).astype(bool)),
        line("arith.extui %p : B to R", (n > 0).astype(dtype)),
        line("arith.extsi %p : B to R", -(n > 0).astype(dtype)),
    ]
    if width < 64:
        lines.append(line("arith.extsi %a : T to R", a.astype("i8")))
        lines.append(line("arith.extui %a : T to R", ua.astype("i8")))
    inputs = {"a": a, "b": b, "n": n, "p": n > 0}
    return in_each_form(f"integers_{element_type(dtype)}", lines, inputs)


@np.errstate(all="ignore")
def rounding_cases(source, target):
    """The reference rounds to nearest, and then steps to a neighbour if the mode asks for it."""
    source, target = np.dtype(source), np.dtype(target)
    one = np.ones((), target)
    tie = 1 + (float(np.nextafter(one, one + one)) - 1) / 2
    a = np.array(
        [0.1, -0.1, 1 / 3, -2 / 3, 2, tie, -tie, 3.4e38, -3.4e38, 1e-30, np.inf, 0], source
    )
    x, nearest = a.astype("f8"), a.astype(target)

    def toward(limit):
        errs = np.sign(nearest.astype("f8") - x) == -np.sign(limit - x)
        return np.where(errs & (x != limit), np.nextafter(nearest, limit.astype(target)), nearest)

    up, down = toward(np.full_like(x, np.inf)), toward(np.full_like(x, -np.inf))
    modes = {
        "to_nearest_even": nearest,
        "upward": up,
        "downward": down,
        "toward_zero": np.where(x > 0, down, up),
        "to_nearest_away": np.where(np.abs(x) == tie, np.where(x > 0, up, down), nearest),
    }
    # As bits, which are compared exactly.
    bits = np.dtype(f"i{target.itemsize}")
    body = "\n".join(
        f"""%r{k} = arith.truncf %a {mode} : !a to tensor<{len(a)}x{element_type(target)}>
        %y{k} = arith.bitcast %r{k} : tensor<{len(a)}x{element_type(target)}> to !y{k}"""
        for k, mode in enumerate(modes)
    )
    name = f"rounding_{element_type(source)}_to_{element_type(target)}"
    return static(name, body, [each.view(bits) for each in modes.values()], a=a)
