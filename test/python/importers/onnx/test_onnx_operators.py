"""What ONNX's own cases leave out: dynamic sizes, old opsets, and folding."""

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

LEAST, MOST = -(2**63), 2**63 - 1


def test_padding_repeats_only_what_cropping_leaves():
    lines = [f'{mode} = Pad<mode="{mode}">(x, pads)' for mode in ("wrap", "edge", "reflect")]
    model = returning_all("float[N] x, int64[2] pads", "\n".join(lines), opset=19)
    calls = [(floats(6), np.array(pads)) for pads in ([-2, 3], [2, -3], [-1, -1])]
    compiled = assert_matches_runtime(model, *calls)
    # ONNX Runtime refuses to reflect further than the axis is long.
    assert compiled(np.arange(5, dtype="f"), np.array([-2, 3]))[2].tolist() == [2, 3, 4, 3, 2, 3]


def test_opset_9_has_attributes_where_later_ones_have_inputs():
    lines = """
        sliced = Slice<starts=[1, -3], ends=[100, -1], axes=[0, 2]>(x)
        _wide = Unsqueeze<axes=[0, 4]>(x)
        squeezed = Squeeze<axes=[4]>(_wide)
        left, right = Split<axis=1, split=[1, 3]>(x)
        half, other = Split<axis=1>(x)
        padded = Pad<pads=[0, 1, 2, 0, 0, -1], value=1.5>(x)
        clipped = Clip<min=-0.25>(x)
        top, where = TopK<k=2, axis=1>(x)
        summed = ReduceSum<axes=[0, 2], keepdims=0>(x)
        soft = Softmax(x)
        hard = Hardmax(x)
        kept = Dropout<ratio=0.3>(x)
        larger = Upsample<mode="linear">(_image, scales)
        _image = Unsqueeze<axes=[0]>(x)
    """
    model = returning_all("float[N,4,T] x", lines, opset=9, scales=np.float32([1, 1, 2, 1.5]))
    assert_matches_runtime(model, (floats(2, 4, 5),), (floats(3, 4, 3),))


def test_windows_over_dynamic_axes():
    lines = """
        same = Conv<auto_pad="SAME_LOWER", strides=[2], group=2>(x, w, b)
        up = ConvTranspose<strides=[3], dilations=[2], pads=[1, 2], output_padding=[1], group=2>(
            x, w, b)
        doubled = ConvTranspose<auto_pad="SAME_UPPER", strides=[2], group=2>(x, w, b)
        most, at = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1, pads=[1, 0]>(x)
        mean = AveragePool<kernel_shape=[4], strides=[3], auto_pad="SAME_UPPER">(x)
        norm = GlobalLpPool<p=3>(x)
        nearest = Resize<nearest_mode="floor">(x, "", shrink)
        corners = Resize<mode="cubic", coordinate_transformation_mode="align_corners">(
            _image, "", shrink_image)
        _image = Unsqueeze(x, zero)
        grouped = GroupNormalization<num_groups=2>(x, b, b)
    """
    weights = {"w": floats(4, 2, 4), "b": floats(4), "zero": [0]}
    scales = {"shrink": np.float32([1, 1, 0.7]), "shrink_image": np.float32([1, 1, 0.8, 0.6])}
    model = returning_all("float[N,4,T] x", lines, opset=21, **weights, **scales)
    assert_matches_runtime(model, (floats(2, 4, 10),), (floats(1, 4, 7),))


def test_shapes_and_positions_over_dynamic_axes():
    lines = """
        copied = Reshape(x, copy_first)
        reshaped = Reshape(x, shape)
        back = Slice(x, minus_one, least, one, minus_two)
        clamped = Slice(x, least, least, one, minus_one)
        from_end = Slice(x, most, zero, one, minus_one)
        first, second = Split<axis=1, num_outputs=2>(x)
        stretched = Add(x, y)
        reversed = ReverseSequence<batch_axis=0, time_axis=1>(x, lengths)
        running = CumSum<exclusive=1, reverse=1>(x, axis)
        _positive = Greater(x, y)
        found = NonZero(_positive)
        last = ArgMax<axis=1, select_last_index=1>(x)
        product = Einsum<equation="bti,bsi->bts">(x, x)
    """
    vectors = {"zero": 0, "one": 1, "minus_one": -1, "minus_two": -2, "least": LEAST, "most": MOST}
    constants = {name: [value] for name, value in vectors.items()}
    signature = "float[N,T,2] x, float[A,B,2] y, int64[N] lengths, int64[2] shape"
    model = returning_all(signature, lines, opset=18, copy_first=[0, -1], axis=1, **constants)
    assert_matches_runtime(
        model,
        (floats(2, 5, 2), floats(1, 5, 2), np.array([3, 5]), np.array([-1, 4])),
        (floats(3, 2, 2), floats(3, 1, 2), np.array([1, 2, 2]), np.array([0, -1])),
    )


def test_axes_given_at_run_time_are_fixed_to_the_example():
    model = returning_all("float[N,M] x, int64[1] axes", "y = ReduceSum(x, axes)")
    with pytest.raises(rnnexport.UnsupportedError, match="'axes' must be known when compiling"):
        rnnexport.import_model(model)
    compiled = rnnexport.compile(model, (floats(2, 3), np.array([1])))
    assert_matches_runtime(model, (floats(4, 2), np.array([1])), compiled=compiled)
    with pytest.raises(rnnexport.InputError, match="'axes'.*expected 1, got 0"):
        compiled(floats(4, 2), np.array([0]))


@pytest.mark.parametrize("shape", ["4,6", "N,6"])
def test_two_thousand_nodes_of_shape_arithmetic_fold(shape):
    lines = "_x0 = Identity(x)" + "".join(
        f"""
        _shape{k} = Shape(_x{k})
        _narrow{k} = Cast<to=6>(_shape{k})
        _rows{k} = Gather(_narrow{k}, zero)
        _twice{k} = Add(_rows{k}, _rows{k})
        _again{k} = Sub(_twice{k}, _rows{k})
        _wide{k} = Cast<to=7>(_again{k})
        _new{k} = Concat<axis=0>(_wide{k}, rest)
        _x{k + 1} = Reshape(_x{k}, _new{k})
        """
        for k in range(250)
    )
    model = returning_all(f"float[{shape}] x", lines + "y = Tanh(_x250)", zero=[0], rest=[-1])
    text = str(rnnexport.import_model(model))
    assert "math.tanh" in text
    assert not any(word in text for word in ("arith.", "rnnx.", "assert"))
