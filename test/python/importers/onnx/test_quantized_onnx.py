"""Quantized ONNX models, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

import rnnexport

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("each_target")]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def parse(text, **arrays):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in arrays.items())
    return model


def run_reference(model, **inputs):
    options = onnxruntime.SessionOptions()
    # With more threads, its LSTM takes a range for each thread's share of the batch.
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def floats(random, *shape, scale=1.0):
    return (scale * random.standard_normal(shape)).astype(np.float32)


def integers(random, dtype, *shape):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def test_quantize_and_dequantize_are_exact(random):
    model = parse(
        """(float[N, 3] x, float s, int32[N, 3] wide)
        => (uint8[N, 3] plain, int8[N, 3] each, float[N, 3] back, float[N, 3] from_wide,
            uint8[N, 3] dynamic, float scale, uint8 zero, float[N, 3] restored) {
          plain = QuantizeLinear(x, s)
          each = QuantizeLinear<axis = -1>(x, scales, zeros)
          back = DequantizeLinear(each, scales, zeros)
          from_wide = DequantizeLinear(wide, s)
          dynamic, scale, zero = DynamicQuantizeLinear(x)
          restored = DequantizeLinear(dynamic, scale, zero)
        }""",
        scales=np.array([0.5, 0.013, 1], np.float32),
        zeros=np.array([3, -100, 127], np.int8),
    )
    compiled = rnnexport.compile(model)
    ties = np.arange(-600, 600, dtype=np.float32).reshape(-1, 3) / 4
    for x in (ties, floats(random, 50, 3), np.zeros((2, 3), np.float32), np.abs(ties) + 1):
        inputs = {
            "x": x,
            "s": np.array(0.5, np.float32),
            "wide": integers(random, np.int32, *x.shape),
        }
        for got, want in zip(compiled(**inputs), run_reference(model, **inputs), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


def test_integer_products_are_exact_beyond_float_precision(random):
    depth = 2000
    model = parse(
        f"""(uint8[N, {depth}] a, uint8[N, 4, L] x) => (int32[N, 5] y, int32[N, 6, M] z) {{
          y = MatMulInteger(a, b, a_zero, b_zero)
          z = ConvInteger<pads = [2, 1], strides = [2], group = 2>(x, w, a_zero, a_zero)
        }}""",
        b=integers(random, np.uint8, depth, 5),
        a_zero=np.array(7, np.uint8),
        b_zero=np.arange(5, dtype=np.uint8),
        w=integers(random, np.uint8, 6, 2, 3),
    )
    inputs = {"a": integers(random, np.uint8, 3, depth), "x": integers(random, np.uint8, 3, 4, 9)}
    wanted = run_reference(model, **inputs)
    assert wanted[0].min() > 2**24
    for got, want in zip(rnnexport.compile(model)(**inputs), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_a_layer_takes_dequantized_weights(random):
    model = parse(
        """(float[T, B, 5] x) => (float[T, 2, B, 8] y) {
          w = DequantizeLinear(levels, scales, zeros)
          rounded = QuantizeLinear(weights, scale, zero)
          r = DequantizeLinear(rounded, scale, zero)
          y = GRU<hidden_size = 8, direction = "bidirectional">(x, w, r, bias)
        }""",
        levels=integers(random, np.int8, 2, 24, 5),
        scales=random.uniform(0.001, 0.004, 24).astype(np.float32),
        zeros=integers(random, np.int8, 24),
        weights=floats(random, 2, 24, 8, scale=0.3),
        scale=np.array(0.01, np.float32),
        zero=np.array(120, np.uint8),
        bias=floats(random, 2, 48),
    )
    x = floats(random, 6, 3, 5)
    np.testing.assert_allclose(rnnexport.compile(model)(x), run_reference(model, x=x), atol=1e-5)


def make_unsigned(model):
    """The quantizer writes an LSTM's weights as int8, whatever it is asked for."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            shifted = onnx.numpy_helper.to_array(tensor).view(np.uint8) ^ np.uint8(128)
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(shifted), tensor.name))


@pytest.mark.parametrize(
    "options",
    [
        {"weight_type": QuantType.QUInt8},
        # Its 8-bit signed weights saturate on AVX2.
        {"weight_type": QuantType.QInt8, "reduce_range": True, "per_channel": True},
    ],
)
def test_the_dynamic_quantizers_output_matches(options, random, tmp_path):
    model = parse(
        """(float[T, B, 5] x, int32[B] lengths, float[2, B, 8] h0)
        => (float[T, 2, B, 8] y, float[2, B, 8] c, float[T, 2, B, 8] ragged, float[2, B, 8] h,
            float[T, B, 12] product, float[B, 6, T] filtered) {
          y, unused, c = LSTM<hidden_size = 8, direction = "bidirectional", clip = 3.0>(
              x, w, r, bias, , h0, h0, peepholes)
          ragged, h = LSTM<hidden_size = 8, direction = "bidirectional">(x, w2, r2, bias, lengths)
          product = MatMul(x, matrix)
          channels = Transpose<perm = [1, 2, 0]>(x)
          filtered = Conv<pads = [1, 1]>(channels, filters, offsets)
        }""",
        w=floats(random, 2, 32, 5, scale=0.4),
        r=floats(random, 2, 32, 8, scale=0.4),
        w2=floats(random, 2, 32, 5, scale=0.4),
        r2=floats(random, 2, 32, 8, scale=0.4),
        bias=floats(random, 2, 64, scale=0.2),
        peepholes=floats(random, 2, 24, scale=0.2),
        matrix=floats(random, 5, 12),
        filters=floats(random, 6, 5, 3),
        offsets=floats(random, 6),
    )
    path = tmp_path / "quantized.onnx"
    quantize_dynamic(model, path, **options)
    model = onnx.load(path)
    if options["weight_type"] == QuantType.QUInt8:
        make_unsigned(model)
    kinds = {node.op_type for node in model.graph.node}
    assert {"DynamicQuantizeLSTM", "MatMulInteger", "ConvInteger"} <= kinds
    program = rnnexport.import_model(model)
    products = [
        line for line in str(program).splitlines() if "rnnx.matmul" in line or "rnnx.conv" in line
    ]
    assert products and not any("i32>" in line for line in products)

    compiled, runs = rnnexport.compile(program), []
    for lengths in ([5, 2, 4], [1], [3, 6], [2, 4, 1, 3], [4, 4]):
        inputs = {
            "x": floats(random, max(lengths) + 1, len(lengths), 5),
            "lengths": np.array(lengths, np.int32),
            "h0": floats(random, 2, len(lengths), 8),
        }
        pairs = zip(compiled(**inputs), run_reference(model, **inputs), strict=True)
        runs.append([np.abs(got - want).ravel() for got, want in pairs])
    for each in map(np.concatenate, zip(*runs, strict=True)):
        # A rounding tie may fall either way, and moves all that follows it in its run.
        assert np.quantile(each, 0.8) < 1e-5
        assert each.max() < 2e-2


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"scale": np.float32(0)}, "scale of 'w' must be positive and finite"),
        ({"scale": np.float32("inf")}, "scale of 'w' must be positive and finite"),
        ({"scale": np.ones(2, np.float32)}, "axis 1 of 'w'"),
        ({"zero": np.uint8(0)}, "zero point of 'w' must be of type int8"),
        ({"w": np.ones((2, 3), np.int64), "zero": np.int64(0)}, "'w' as int64 is not supported"),
    ],
)
def test_bad_parameters_name_the_tensor(arrays, message):
    arrays = {"w": np.ones((2, 3), np.int8), "scale": np.float32(1), "zero": np.int8(0)} | arrays
    model = parse(
        "(float[2, 3] x) => (float[2, 3] y) { v = DequantizeLinear(w, scale, zero) y = Add(x, v) }",
        **{name: np.asarray(array) for name, array in arrays.items()},
    )
    with pytest.raises(rnnexport.Error, match=message):
        rnnexport.compile(model)
