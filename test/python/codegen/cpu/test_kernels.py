"""The generated kernels against NumPy, over the sizes at which their tiles and tails change."""

import itertools
import platform

import numpy as np
import pytest

from rnnexport._compiler import compile_mlir

# The second has narrower vectors and no fused multiply-add.
TARGETS = ["cpu", *(["x86-64-v2"] if platform.machine() == "x86_64" else [])]


def tensor_type(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def constant(name, array, element="f32"):
    data = array.tobytes().hex()
    return f'%{name} = arith.constant dense<"0x{data}"> : {tensor_type(array.shape, element)}'


def function(parameters, lines, results):
    arguments = ", ".join(f"%{name}: {kind}" for name, kind in parameters.items())
    names, kinds = ", ".join(f"%{name}" for name in results), ", ".join(results.values())
    body = "\n".join(lines)
    return f"func.func @f({arguments}) -> ({kinds}) {{\n{body}\nreturn {names} : {kinds}\n}}"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("dtype", "element"), [(np.float32, "f32"), (np.float64, "f64")])
def test_products_at_every_tile_shape(target, dtype, element):
    rng = np.random.default_rng(0)
    depth, rows_type = 301, tensor_type(["?", 301], element)
    layers, lines, results = [], [], {}
    for columns in (1, 3, 16, 33, 100, 113, 430):
        weights = rng.uniform(-0.1, 0.1, (depth, columns)).astype(dtype)
        bias = rng.uniform(-1, 1, columns).astype(dtype)
        layers.append((weights, bias))
        result = results[f"y{columns}"] = tensor_type(["?", columns], element)
        operands = (rows_type, *(tensor_type(a.shape, element) for a in (weights, bias)))
        lines += [
            constant(f"w{columns}", weights, element),
            constant(f"b{columns}", bias, element),
            f"%y{columns} = rnnx.matmul %x, %w{columns}, %b{columns}"
            f" : ({', '.join(operands)}) -> {result}",
        ]
    model = compile_mlir(function({"x": rows_type}, lines, results), {}, target=target, threads=3)
    for rows in (*range(14), 97, 1000):
        x = rng.standard_normal((rows, depth)).astype(dtype)
        for got, (weights, bias) in zip(model(x), layers, strict=True):
            want = x.astype(np.float64) @ weights + bias
            np.testing.assert_allclose(got, want, rtol=0, atol=50 * np.finfo(dtype).eps)


@pytest.mark.parametrize("target", TARGETS)
def test_products_of_two_inputs_at_every_tile_shape(target):
    kind = tensor_type("???")
    lines = [
        f"%plain = rnnx.matmul %a, %b : ({kind}, {kind}) -> {kind}",
        f"%turned = rnnx.matmul %a, %c {{transpose_rhs}} : ({kind}, {kind}) -> {kind}",
    ]
    text = function(dict.fromkeys("abc", kind), lines, dict.fromkeys(("plain", "turned"), kind))
    model = compile_mlir(text, {}, target=target)
    rng = np.random.default_rng(3)
    for rows, depth, columns in itertools.product(range(10), (0, 3, 16, 37), (1, 6, 16, 87)):
        a = rng.integers(-9, 10, (2, rows, depth)).astype(np.float32)
        b = rng.integers(-9, 10, (2, depth, columns)).astype(np.float32)
        for got in model(a, b, b.transpose(0, 2, 1).copy()):
            np.testing.assert_array_equal(got, a @ b)


def narrow_product(name, values, element, parameters, attributes):
    """The lines that multiply %x by dequantized weights and add %bias, giving %`name`."""
    weights, result = tensor_type(values.shape), tensor_type(["?", values.shape[1]])
    lines, operands, kinds = [constant(f"{name}_q", values, element)], "", ""
    for role, (array, kind) in parameters.items():
        lines.append(constant(f"{name}_{role}", array, kind))
        operands += f" {role}(%{name}_{role})"
        kinds += f", {tensor_type(array.shape, kind)}"
    rows, bias = tensor_type(["?", values.shape[0]]), tensor_type(values.shape[1:])
    return [
        *lines,
        f"%{name}_w = rnnexport.dequantize %{name}_q{operands} {{{attributes}}}"
        f" : ({tensor_type(values.shape, element)}{kinds}) -> {weights}",
        f"%{name} = rnnx.matmul %x, %{name}_w, %bias : ({rows}, {weights}, {bias}) -> {result}",
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_products_with_narrow_weights(target):
    rng = np.random.default_rng(2)
    shape = depth, columns = 67, 85
    bias = rng.uniform(-1, 1, columns).astype(np.float32)
    scale = rng.uniform(0.001, 0.002, columns).astype(np.float32)
    zero = rng.integers(0, 256, columns).astype(np.uint8)
    halves = rng.uniform(-0.2, 0.2, shape).astype(np.float16)
    unsigned = rng.integers(0, 256, shape).astype(np.uint8)
    signed = rng.integers(-127, 128, shape).astype(np.int8)
    # With a row of equal magnitudes, these make the largest sums possible.
    signed[:, 0], signed[:, 1] = 127, -127
    scaled = {"scale": (scale, "f32")}
    cases = {
        "half": (halves, "f16", {}, ""),
        "offset": (unsigned, "i8", {**scaled, "zero_point": (zero, "i8")}, "axis = 1, is_unsigned"),
        "plain": (signed, "i8", scaled, "axis = 1"),
        "by_depth": (signed, "i8", {"scale": (scale[:depth], "f32")}, "axis = 0"),
        "dot": (signed, "i8", scaled, "axis = 1, integer_products"),
        "coarse": (signed, "i8", scaled, "axis = 1, integer_products, rnnx.multiplies_state"),
    }
    lines = [constant("bias", bias)]
    for name, case in cases.items():
        lines += narrow_product(name, *case)
    results = dict.fromkeys(cases, tensor_type(["?", columns]))
    text = function({"x": tensor_type(["?", depth])}, lines, results)
    model = compile_mlir(text, {}, target=target)

    for rows in (*range(1, 14), 200):
        # Entries that are zero or as large as the largest survive rounding to any width.
        x = rng.integers(-1, 2, (rows, depth)).astype(np.float64)
        x[0], x[2:3], x[3:4] = -1, 0, 1
        x *= 2.0 ** rng.integers(-3, 1, (rows, 1))
        weights = [
            halves,
            (unsigned - zero.astype(int)) * scale,
            signed * scale,
            signed * scale[:depth, None],
            signed * scale,
            signed * scale,
        ]
        for got, weight in zip(model(x.astype(np.float32)), weights, strict=True):
            np.testing.assert_allclose(got, x @ weight + bias, rtol=2e-6, atol=2e-6)

    x = np.ones((3, depth), np.float32)
    x[1, 5] = np.nan
    for got in model(x):
        np.testing.assert_array_equal(np.isnan(got).mean(1), [0, 1, 0])


@pytest.fixture(scope="module", params=TARGETS)
def exp_and_tanh(request):
    kind = tensor_type("?")
    lines = [f"%e = math.exp %x : {kind}", f"%t = math.tanh %x : {kind}"]
    text = function({"x": kind}, lines, {"e": kind, "t": kind})
    return compile_mlir(text, {}, target=request.param)


def test_exp_and_tanh_are_accurate(exp_and_tanh):
    tiny = np.geomspace(1e-30, 1, 10_001)
    x = np.concatenate([np.linspace(-86, 88.7, 400_003), tiny, -tiny]).astype(np.float32)
    exp, tanh = exp_and_tanh(x)
    np.testing.assert_allclose(exp, np.exp(x.astype(np.float64)), rtol=5e-7)
    np.testing.assert_allclose(tanh, np.tanh(x.astype(np.float64)), rtol=5e-7)
    assert np.abs(tanh).max() == 1


@pytest.mark.parametrize("repeats", [1, 40])
def test_exp_and_tanh_at_the_extremes(exp_and_tanh, repeats):
    x = np.repeat(np.float32([-np.inf, -3e38, -200, 0, 89, 3e38, np.inf, np.nan]), repeats)
    exp, tanh = exp_and_tanh(x)
    np.testing.assert_array_equal(exp[::repeats], [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(tanh[::repeats], [-1, -1, -1, 0, 1, 1, 1, np.nan])


@pytest.mark.parametrize("target", TARGETS)
def test_reductions_at_every_tail_length(target):
    matrix, vector = tensor_type("??"), tensor_type("?")
    cases = {f"{kind}{axis}": (kind, axis) for kind in ("add", "max") for axis in (0, 1)}
    lines = [
        f"%{name} = rnnx.reduce %x {{combiner = #rnnx.combiner<{kind}>, axes = array<i64: {axis}>}}"
        f" : ({matrix}) -> {vector}"
        for name, (kind, axis) in cases.items()
    ]
    model = compile_mlir(
        function({"x": matrix}, lines, dict.fromkeys(cases, vector)), {}, target=target
    )
    rng = np.random.default_rng(1)
    for columns in range(1, 140):
        x = rng.integers(-99, 99, (3, columns)).astype(np.float32)
        x[1, rng.integers(columns)] = np.nan
        for got, (kind, axis) in zip(model(x), cases.values(), strict=True):
            np.testing.assert_array_equal(got, {"add": np.sum, "max": np.max}[kind](x, axis))
