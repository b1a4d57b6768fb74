"""ONNX Runtime's own operators, and the QLinear ones, node by node against it."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

_RANDOM = np.random.default_rng(1)


def model_of(signature, lines, opset=17, **weights):
    return returning_all(signature, lines.replace("ms.", "com.microsoft."), opset, **weights)


def levels(dtype, *shape, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = limits.min if low is None else low, limits.max if high is None else high
    return _RANDOM.integers(low, high, shape, dtype, endpoint=True)


def small(*shape):
    """Weights whose products cannot saturate ONNX Runtime's sums."""
    return levels(np.int8, *shape, low=-60, high=60)


def scales(*shape, size=0.02):
    return (size * _RANDOM.uniform(0.5, 1, shape)).astype(np.float32)


def test_fused_products_and_activations():
    lines = """
        scaled = ms.FusedMatMul<alpha=0.3, transB=1>(x, x)
        turned = ms.FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)
        vector = ms.FusedMatMul<transB=1>(x, b)
        leaky = ms.FusedGemm<activation="LeakyRelu", activation_alpha=0.2, transB=1>(m, w, b)
        hard = ms.FusedGemm<activation="HardSigmoid", activation_alpha=0.4, activation_beta=0.3,
                            alpha=2.0>(m, w)
        bent = ms.FusedGemm<activation="ScaledTanh", activation_alpha=0.4,
                            activation_beta=3.0>(m, w)
        _plain = Conv<pads=[1, 0], strides=[2]>(x, k, c)
        clipped = ms.FusedConv<activation="Clip", activation_params=[-0.2, 0.4], pads=[1, 0],
                               strides=[2]>(x, k, c, _plain)
        ramp = ms.FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4]>(x, k)
        exact = ms.Gelu(x)
        shifted = ms.BiasGelu(x, b)
        fast = ms.FastGelu(x, b)
        quick = ms.QuickGelu<alpha=1.3>(x)
        affine = Affine<alpha=0.5, beta=2.0>(x)
        soft = ParametricSoftplus<alpha=0.5, beta=2.0>(x)
        cut = ThresholdedRelu<alpha=0.1>(x)
        lower = ms.Trilu<upper=0>(x)
        norm = LayerNormalization<axis=-1>(x, b, b)
        rms = SimplifiedLayerNormalization<epsilon=0.01>(x, b)
        skip, "", "", total = ms.SkipLayerNormalization(x, exact, b, g, g)
        simple, "", "", sum = ms.SkipSimplifiedLayerNormalization<epsilon=0.01>(x, exact, g, b)
    """
    weights = {
        "w": floats(4, 4),
        "b": floats(4),
        "g": floats(4),
        "k": floats(5, 3, 2),
        "c": floats(5),
    }
    model = model_of("float[B,3,4] x, float[N,4] m", lines, 9, **weights)
    assert_matches_runtime(model, (floats(2, 3, 4), floats(5, 4)), (floats(1, 3, 4), floats(1, 4)))


def test_fusions_that_onnx_runtime_has_only_for_gpus():
    lines = """
        each = ms.BiasSoftmax<axis=2, is_inner_broadcast=1>(x, by_row)
        whole = ms.BiasSoftmax<axis=2, is_inner_broadcast=0>(x, by_column)
        gelu = ms.GemmFastGelu(x, w, b)
    """
    spelled = """
        _a = Add(x, by_row)  each = Softmax(_a)
        _b = Add(x, by_column)  whole = Softmax(_b)
        _c = MatMul(x, w)  gelu = ms.FastGelu(_c, b)
    """
    weights = {
        "by_row": floats(2, 1, 4),
        "by_column": floats(3, 4),
        "w": floats(4, 5),
        "b": floats(5),
    }
    fused, plain = (model_of("float[2,3,4] x", text, **weights) for text in (lines, spelled))
    assert_matches_runtime(plain, (floats(2, 3, 4),), compiled=rnnexport.compile(fused))


def test_embeddings():
    lines = """
        y, counts, total = ms.EmbedLayerNormalization(
            ids, kinds, words, places, two, g, b, kinds, ids)
        plain, none = ms.EmbedLayerNormalization<epsilon=0.01>(ids, "", words, places, "", g, b)
        q, q_counts = ms.QEmbedLayerNormalization(
            ids, kinds, qw, qp, qs, qg, qb, kinds, s, t, s, t, s, z, o, o, z, z)
    """
    weights = {"words": floats(9, 6), "places": floats(9, 6), "two": floats(2, 6)}
    weights |= {"g": floats(6), "b": floats(6), "s": scales(), "t": scales()}
    shapes = {"qw": (9, 6), "qp": (9, 6), "qs": (2, 6), "qg": (6,), "qb": (6,), "z": (), "o": ()}
    weights |= {name: levels(np.uint8, *shape) for name, shape in shapes.items()}
    model = model_of("int32[B,T] ids, int32[B,T] kinds", lines, **weights)
    ids, kinds = (levels(np.int32, 2, 5, low=0, high=high) for high in (8, 1))
    compiled = assert_matches_runtime(model, (ids, kinds))
    with pytest.raises(rnnexport.InputError, match="out of range"):
        compiled(ids + 9, kinds)


def test_attention():
    lines = """
        ends_only = ms.Attention<num_heads=2>(x, w, b, ends)
        _bounds = Concat<axis=0>(ends, starts)
        bounded = ms.Attention<num_heads=2, scale=0.3, mask_filter_value=-2.0>(x, w, b, _bounds)
        uneven = ms.Attention<num_heads=2, qkv_hidden_sizes=[6, 6, 12]>(x, w, b, square)
        causal, present = ms.Attention<num_heads=2, unidirectional=1>(x, w, b, mask, past)
        biased = ms.Attention<num_heads=2>(x, w, b, "", "", bias)
        _levels, _scale, _zero = DynamicQuantizeLinear(x)
        quantized, q_present = ms.QAttention<num_heads=2, unidirectional=1>(
            _levels, qw, b, _scale, s, mask, _zero, z, past)
        _keys = Gather(past, zero)
        _values = Gather(past, one)
        _other = Sin(x)
        own, keys, values = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(
            x, _other, x, b, mask, "", _keys, _values)
        cross = ms.MultiHeadAttention<num_heads=2>(x, _keys, _values)
        both = ms.MultiHeadAttention<num_heads=2, scale=0.2>(x, x, _other, "", ends, bias)
        turned = ms.RotaryEmbedding(x, ids, cos, sin)
        paired = ms.RotaryEmbedding<interleaved=1>(_keys, offset, cos, sin)
        partly = ms.RotaryEmbedding<num_heads=1, rotary_embedding_dim=4>(x, ids, cos, sin)
    """
    signature = """float[3,5,8] x, int32[3] ends, int32[3] starts, int32[3,5,5] square,
        int32[3,L] mask, float[2,3,2,P,4] past, float[1,2,5,5] bias, int64[3,5] ids"""
    weights = {"w": floats(8, 24), "b": floats(24), "qw": small(8, 24), "s": scales(24)}
    weights |= {"z": np.zeros(24, np.int8), "cos": floats(16, 2), "sin": floats(16, 2)}
    model = model_of(signature, lines, zero=0, one=1, offset=[3], **weights)

    def call(batch, steps, past):
        square = levels(np.int32, batch, steps, steps, low=0, high=1)
        mask = levels(np.int32, batch, past + steps, low=0, high=1)
        square[..., 0] = mask[:, 0] = 1
        ends = np.int32([steps, (steps + 1) // 2, 1][:batch])
        given = floats(batch, steps, 8), ends, ends // 2, square, mask, floats(2, batch, 2, past, 4)
        return *given, floats(1, 2, steps, steps), levels(np.int64, batch, steps, low=0, high=15)

    assert_matches_runtime(model, call(3, 5, 2), call(3, 5, 4))


def test_grouped_attention_with_a_cache():
    lines = """
        y, keys, values = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1>(
            q, k, v, past_keys, past_values, lengths, total, cos, sin)
        _packed = Concat<axis=2>(q, k, v)
        near, _k, _v = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2, local_window_size=2,
            softcap=0.5, scale=0.4, smooth_softmax=1>(
            _packed, "", "", past_keys, past_values, lengths, total)
    """
    signature = """float[B,T,64] q, float[B,T,32] k, float[B,T,32] v, float[B,2,P,16] past_keys,
        float[B,2,P,16] past_values, int32[B] lengths, int32 total"""
    model = model_of(signature, lines, cos=floats(12, 8), sin=floats(12, 8))

    def call(steps, past, *lengths):
        new = [floats(len(lengths), steps, width) for width in (64, 32, 32)]
        caches = [floats(len(lengths), 2, past, 16) for _ in range(2)]
        return *new, *caches, np.int32(lengths) - 1, np.array(max(lengths), np.int32)

    compiled = assert_matches_runtime(model, call(4, 0, 4, 4), call(1, 5, 6, 3), call(3, 8, 5))
    with pytest.raises(rnnexport.InputError, match="a past of 6 steps"):
        compiled(*call(1, 5, 7))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_qlinear_products_are_exact(dtype):
    lines = """
        product = QLinearMatMul(m, s, z, w, each, zeros, wide, o)
        gemm = ms.QGemm<alpha=0.5, transB=1>(m, s, z, w, each, zeros, bias, wide, o)
        real = ms.QGemm(m, s, z, w, t, zero)
        to_float = ms.MatMulIntegerToFloat(m, w, s, each, z, zeros, b)
        dynamic = ms.DynamicQuantizeMatMul(real, w, each, zeros, b)
        conv = QLinearConv<pads=[2, 1], strides=[2]>(x, s, z, k, each, zeros, wide, o, bias)
        depthwise = QLinearConv<group=32, auto_pad="SAME_UPPER">(x, s, z, d, t, zero, s, o)
        _last = Transpose<perm=[0, 2, 1]>(x)
        last = ms.QLinearConv<channels_last=1, pads=[1, 1]>(_last, s, z, k, t, zero, wide, o, bias)
        pooled = ms.NhwcMaxPool<kernel_shape=[2], pads=[1, 0]>(_last)
    """
    weights = {"w": small(32, 32), "k": small(32, 32, 3), "d": small(32, 1, 3), "b": floats(32)}
    weights |= {"s": scales(), "t": scales(), "each": scales(32), "wide": scales(size=0.2)}
    weights |= {"z": levels(dtype), "o": levels(dtype), "bias": levels(np.int32, 32) >> 20}
    name = np.dtype(dtype).name
    signature = f"{name}[N,32] m, {name}[B,32,T] x"
    model = model_of(signature, lines, zero=np.int8(0), zeros=np.zeros(32, np.int8), **weights)
    assert_matches_runtime(model, (levels(dtype, 7, 32), levels(dtype, 2, 32, 9)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_other_qlinear_operators(dtype):
    lines = """
        sum = ms.QLinearAdd(x, s, z, row, t, o, wide, z)
        ties = ms.QLinearAdd(x, s, z, row, half, o, s, o)
        product = ms.QLinearMul(x, s, z, row, t, o, wide, z)
        gate = ms.QLinearSigmoid(x, s, z, unit, least)
        leaky = ms.QLinearLeakyRelu<alpha=0.2>(x, s, z, t, o)
        soft = ms.QLinearSoftmax<axis=1, opset=13>(x, s, z, unit, least)
        flat = ms.QLinearSoftmax<axis=1, opset=11>(x, s, z, unit, least)
        mean = ms.QLinearAveragePool<kernel_shape=[3], pads=[1, 1], strides=[2]>(x, s, z, t, o)
        last = ms.QLinearAveragePool<kernel_shape=[2], channels_last=1>(x, s, z, t, o)
        whole = ms.QLinearGlobalAveragePool(x, s, z, t, o)
        joined = ms.QLinearConcat<axis=1>(s, z, x, s, z, x, t, o)
        chosen = ms.QLinearWhere(keep, x, s, z, row, t, o, wide, z)
    """
    weights = {"s": scales(), "t": scales(), "wide": scales(size=0.05), "unit": np.float32(1 / 256)}
    weights |= {"z": levels(dtype), "o": levels(dtype), "least": dtype(np.iinfo(dtype).min)}
    signature = f"{np.dtype(dtype).name}[B,4,6] x"
    model = model_of(
        signature,
        lines,
        half=weights["s"] / 2,
        row=levels(dtype, 6),
        keep=floats(4, 1) > 0,
        **weights,
    )
    assert_matches_runtime(model, (levels(dtype, 5, 4, 6),))


def test_weights_in_blocks():
    lines = """
        plain = ms.MatMulNBits<K=40, N=6, block_size=16>(x, four, s)
        offset = ms.MatMulNBits<K=40, N=6, block_size=16>(x, four, s, packed, "", b)
        grouped = ms.MatMulNBits<K=40, N=6, block_size=16>(x, four, s, s, groups)
        wide = ms.MatMulNBits<K=40, N=6, block_size=16, bits=8>(x, eight, s, bytes)
        narrow = ms.MatMulNBits<K=40, N=6, block_size=16, bits=2>(x, two, s)
        float4 = ms.MatMulBnb4<K=40, N=6, block_size=16, quant_type=0>(x, codes, peaks)
        normal = ms.MatMulBnb4<K=40, N=6, block_size=16, quant_type=1>(x, codes, peaks)
        rows = ms.GatherBlockQuantized<block_size=16>(table, ids, s, halves)
        unsigned = ms.GatherBlockQuantized<block_size=16>(pairs, ids, even, packed)
        _blocks = DequantizeLinear<axis=1, block_size=16>(table, s, halves)
        blocks = Gather(_blocks, ids)
        _rounded = QuantizeLinear(x, step, half)
        rounded = DequantizeLinear(_rounded, step, half)
        _fine = ms.QuantizeLinear(x, tiny, word)
        fine = ms.DequantizeLinear(_fine, tiny, word)
    """
    shapes = {"four": (6, 3, 8), "eight": (6, 3, 16), "two": (6, 3, 4), "packed": (6, 2)}
    shapes |= {"bytes": (6, 3), "codes": (120,), "pairs": (6, 32)}
    weights = {name: levels(np.uint8, *shape) for name, shape in shapes.items()}
    for name, shape in {"table": (6, 41), "halves": (6, 3), "half": ()}.items():
        weights[name] = levels(np.int8, *shape, low=-8, high=7).astype(ml_dtypes.int4)
    weights |= {"s": floats(6, 3) / 9, "b": floats(6), "peaks": floats(15), "word": np.uint16(999)}
    weights |= {"groups": levels(np.int32, 40, low=0, high=2), "step": np.float32(0.1)}
    weights |= {"even": floats(6, 4)}
    model = model_of("float[B,T,40] x, int64[B,T] ids", lines, 21, tiny=scales() / 99, **weights)
    assert_matches_runtime(model, (floats(2, 3, 40), levels(np.int64, 2, 3, low=0, high=5)))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("y = ms.Inverse(x)", "the operator 'com.microsoft.Inverse' is not supported"),
        ("y = ms.Gelu<fast=1>(x)", "the attribute 'fast' is not supported"),
        ("y = ms.Gelu(x, x)", "input 1 is not supported"),
        ("y = ms.Attention(x, w)", "the attribute 'num_heads' is missing"),
        ("y = ms.Attention<num_heads=1, do_rotary=1>(x, w)", "do_rotary='1' is not supported"),
        ('y = ms.FusedGemm<activation="Exp">(w, w)', "the activation 'Exp' is not supported"),
        ("y = Cast<to=1>(nibbles)", "4 bits, and must be dequantized first"),
        ("y = ms.nchwc.ReorderInput(x)", "one processor.*com.microsoft.nchwc.*ORT_ENABLE_EXTENDED"),
    ],
)
def test_refusals(lines, message):
    model = model_of("float[1,2,3] x", lines, 21, w=floats(3, 3))
    model.graph.initializer.append(onnx.helper.make_tensor("nibbles", 22, [2], [1, -2]))
    with pytest.raises(rnnexport.Error, match=message):
        rnnexport.import_model(model)
