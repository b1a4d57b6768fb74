"""Zeros in a Reshape, and axes that share a name."""

import itertools

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, parse, returning_all

import rnnexport


@pytest.mark.parametrize("allow_zero", [0, 1])
def test_reshape_to_a_shape_that_is_an_input(allow_zero):
    model = returning_all("float[A,B] x, int64[3] s", f"y = Reshape<allowzero={allow_zero}>(x, s)")
    valid = [((4, 6), [2, -1, 3]), ((0, 6), [0, 3, 2]), ((0, 6), [-1, 3, 2])]
    if allow_zero:
        valid += [((0, 6), [5, 0, 2]), ((4, 0), [0, 0, 0])]
    else:
        valid += [((4, 6), [0, 0, 1]), ((4, 6), [0, -1, 2]), ((4, 6), [-1, 0, 2])]
    compiled = assert_matches_runtime(model, *((floats(*x), np.array(s)) for x, s in valid))
    for shape in ([-1, -1, 6], [-2, -2, 6], [5, -1, 1], [0, 6, 1] if allow_zero else [0, 0, 2]):
        with pytest.raises(rnnexport.InputError):
            compiled(floats(4, 6), np.array(shape))


def test_a_computed_zero_copies_a_size():
    lines = """
        _shape = Shape(like)
        copied = Reshape(x, _shape)
        _rows = Shape<end=1>(like)
        _half = Div(_rows, two)
        _open = Concat<axis=0>(_half, rest)
        _halved = Reshape(x, _open)
        halved = Mul(_halved, _halved)
    """
    model = returning_all("float[A,B] x, float[C,D] like", lines, two=[2], rest=[-1])
    likes = ((0, 6), (4, 0), (0, 0), (1, 24), (12, 2))
    assert_matches_runtime(model, *((floats(4, 6), floats(*like)) for like in likes))


SWAPPED = """
    _columns = Shape<start=1>(x)
    _shape = Concat<axis=0>(_columns, rest)
    y = Reshape(x, _shape)
"""


def test_an_empty_tensor_copies_a_size_or_is_refused():
    model = returning_all("float[A,B] x", SWAPPED, rest=[-1])
    assert_matches_runtime(model, (floats(3, 2),), (floats(3, 0),), (floats(0, 2),))
    model = returning_all("float[A,B] x", SWAPPED + "z = MatMul(y, x)", rest=[-1])
    compiled = assert_matches_runtime(model, (floats(3, 2),))
    with pytest.raises(rnnexport.InputError, match="would copy size 3 from axis 0"):
        compiled(floats(3, 0))


def test_names_on_inputs_outputs_and_values_promise_nothing():
    model = parse(
        """g (float[N, N] a, float[N, 4] b) => (float[N] y, float[N, N] z) <float[N] p> {
            p = ReduceSum<keepdims=0>(a, one)
            q = ReduceSum<keepdims=0>(b, one)
            y = Concat<axis=0>(p, q)
            z = Transpose(b)
        }""",
        one=[1],
    )
    calls = (floats(2, 2), floats(2, 4)), (floats(3, 5), floats(7, 4))
    for example in ((), calls[0]):
        assert_matches_runtime(model, *calls, compiled=rnnexport.compile(model, example))


@pytest.mark.usefixtures("each_target")
def test_axes_of_one_name_broadcast():
    lines = """
        _masked = Mul(x, mask)
        _mixed = MatMul(_masked, w)
        y = Add(_mixed, x)
    """
    model = returning_all("float[B,T,3] x, float[B,T,1] mask", lines, w=floats(3, 3))
    shapes = list(itertools.product((1, 2), (1, 4)))
    calls = ((floats(*a, 3), floats(*b, 1)) for a, b in itertools.product(shapes, shapes))
    compiled = assert_matches_runtime(model, *calls)
    with pytest.raises(rnnexport.InputError, match="cannot broadcast"):
        compiled(floats(2, 4, 3), floats(3, 4, 1))


def test_axes_of_one_name_broadcast_in_a_loop():
    lines = """
        h = Loop(count, yes, start) <body = g (int64 i, bool c, old) => (bool more, new) {
            more = Identity(c)
            sum = Add(old, x)
            new = Tanh(sum)
        }>
    """
    model = returning_all("float[B,3] x, float[B,3] start", lines, count=np.int64(3), yes=True)
    assert_matches_runtime(
        model, *((floats(a, 3), floats(b, 3)) for a, b in ((2, 2), (1, 4), (4, 1)))
    )


def test_sizes_that_the_graph_forces_equal_cost_nothing():
    lines = "_sum = Add(a, b)  y = Concat<axis=2>(_sum, a, b)"
    model = returning_all("float[B,T,3] a, float[B,T,3] b", lines)
    text = str(rnnexport.import_model(model))
    assert text.count("arith.addf") == 1
    assert "rnnx.gather" not in text
    compiled = assert_matches_runtime(model, (floats(2, 4, 3), floats(2, 4, 3)))
    with pytest.raises(rnnexport.InputError):
        compiled(floats(2, 4, 3), floats(1, 4, 3))
