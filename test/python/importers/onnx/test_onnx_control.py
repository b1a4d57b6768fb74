"""If, Loop, Scan, sequences and functions."""

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, parse, returning_all

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


def test_loops_capture_names_exit_early_and_grow():
    lines = """
        _true = Constant<value=bool {1}>()
        last, rows = Loop(n, go, x) <body = g (int64 i, bool c, float[N] h)
                                       => (bool more, float[N] next, float[N] row) {
            index = Cast<to=1>(i)
            small = Less(index, limit)
            next = If(small) <
                then_branch = t () => (float[N] a) { a = Mul(h, x) },
                else_branch = e () => (float[N] b) { b = Add(h, index) }>
            row = Tanh(next)
            stop = Add(limit, limit)
            more = Less(index, stop)
        }>
        grown = Loop("", _true, x) <body = g (int64 i, bool c, float[M] h)
                                        => (bool more, float[K] longer) {
            longer = Concat<axis=0>(h, x)
            more = Less(i, n)
        }>
    """
    model = returning_all("float[N] x, int64 n, bool go, float limit", lines)
    calls = [
        (floats(size), np.array(n), np.array(True), np.array(1.5, np.float32))
        for size, n in ((3, 2), (1, 9))
    ]
    compiled = assert_matches_runtime(model, *calls)
    x, n, _, limit = calls[0]
    last, rows, _ = compiled(x, n, np.array(False), limit)
    np.testing.assert_array_equal(last, x)
    assert rows.shape == (0, 3)


def test_a_carried_value_may_start_as_a_scalar():
    lines = """
        total, partial = Loop(n, "", zero) <body = g (int64 i, bool c, h) => (bool d, next, row) {
            d = Identity(c)
            picked = Gather(x, i)
            next = Add(h, picked)
            row = Neg(next)
        }>
    """
    model = returning_all("float[T,N] x, int64 n", lines, zero=np.float32(0))
    compiled = assert_matches_runtime(model, *((floats(4, 3), np.array(n)) for n in (1, 4)))
    with pytest.raises(rnnexport.InputError, match="must take that trip"):
        compiled(floats(4, 3), np.array(0))


def test_a_keras_cell_with_int32_counters_and_a_float_shape():
    lines = """
        _shape = Shape(x)
        _floats = Cast<to=1>(_shape)
        _batch = Slice(_floats, zero, one)
        _narrow = Cast<to=6>(_batch)
        _state_shape = Concat<axis=0>(_narrow, width)
        _wide = Cast<to=7>(_state_shape)
        _h = Expand(nothing, _wide)
        _steps = Gather(_shape, one)
        _count = Squeeze(_steps)
        _end = Cast<to=6>(_count)
        _go = Less(start, _end)
        _x = Transpose<perm=[1,0,2]>(x)
        _t, h, _all = Loop(_count, _go, start, _h) <
            body = g (int64 i, bool c, int32 t, float[?,4] h0)
                => (bool more, int32 t1, float[?,4] h1, float[?,4] out) {
                row = Gather(_x, t)
                a = MatMul(row, w)
                u = MatMul(h0, r)
                s = Add(a, u)
                h1 = Tanh(s)
                out = Identity(h1)
                t1 = Add(t, step)
                more = Less(t1, _end)
            }>
        y = Transpose<perm=[1,0,2]>(_all)
    """
    counters = {"start": np.int32(0), "step": np.int32(1), "width": np.int32([4])}
    weights = {"w": floats(2, 4), "r": floats(4, 4), "nothing": np.float32(0)}
    model = returning_all("float[N,T,2] x", lines, 13, zero=[0], one=[1], **counters, **weights)
    assert_matches_runtime(model, (floats(3, 5, 2),), (floats(1, 1, 2),))


def test_scan_axes_and_directions():
    lines = """
        total, sums, products = Scan(h, x, y) <
            num_scan_inputs=2, scan_input_axes=[1, 0], scan_input_directions=[1, 0],
            scan_output_axes=[-1, 0], scan_output_directions=[0, 1],
            body = g (float[N] s, float[N] a, float[N] b) => (float[N] t, float[N] u, float[N] v) {
                scaled = Mul(s, b)
                t = Add(scaled, a)
                u = Identity(t)
                v = Mul(a, h)
            }>
    """
    model = returning_all("float[N] h, float[N,T] x, float[T,N] y", lines)
    calls = ((floats(n), floats(n, t), floats(t, n)) for n, t in ((2, 5), (3, 1)))
    assert_matches_runtime(model, *calls)


def test_scan_of_opset_8_takes_a_batch_and_lengths():
    lines = """
        total, sums = Scan(n, h, x) <num_scan_inputs=1, directions=[1],
            body = g (float[2] s, float[2] a) => (float[2] t, float[2] u) {
                t = Add(s, a)
                u = Mul(t, a)
            }>
    """
    model = returning_all("int64[N] n, float[N,2] h, float[N,T,2] x", lines, opset=8)
    assert_matches_runtime(model, (np.array([2, 4, 1]), floats(3, 2), floats(3, 4, 2)))


APPENDING_LOOP = """
    _true = Constant<value=bool {1}>()
    _empty = SequenceEmpty()
    _rows = SplitToSequence<keepdims=0>(x)
    count = SequenceLength(_rows)
    _start = SequenceConstruct(first)
    _stacked, _ragged = Loop(count, _true, _start, _empty) <
        body = g (int64 i, bool c, seq(float[3]) a, seq(float[K]) b)
            => (bool more, seq(float[3]) a2, seq(float[K]) b2) {
            more = Identity(c)
            row = SequenceAt(_rows, i)
            a2 = SequenceInsert(a, row)
            end = Unsqueeze(i, zero)
            head = Slice(row, zero, end)
            b1 = SequenceInsert(b, head)
            b2 = SequenceInsert(b1, row)
        }>
    columns = ConcatFromSequence<axis=-1, new_axis=1>(_stacked)
    flat = ConcatFromSequence<axis=0>(_stacked)
    _same = Identity(_ragged)
    ragged = ConcatFromSequence<axis=0>(_same)
"""


def test_sequences_around_a_loop():
    model = returning_all("float[T,3] x, float[3] first", APPENDING_LOOP, zero=[0])
    assert_matches_runtime(model, (floats(5, 3), floats(3)), (floats(1, 3), floats(3)))


def test_sequences_of_known_length():
    lines = """
        _pieces = SplitToSequence<axis=1>(x, two)
        _fewer = SequenceErase(_pieces, one)
        _more = SequenceInsert(_fewer, x, one)
        joined = ConcatFromSequence<axis=1>(_more)
        last = SequenceAt(_pieces, two)
        _columns = SplitToSequence<axis=-1>(x)
        picked = SequenceAt(_columns, i)
    """
    model = returning_all("float[T,5] x, int64 i", lines, one=1, two=2)
    assert_matches_runtime(model, (floats(3, 5), np.array(-2)))


SQUEEZE_IF_UNIT = """
    _width = Shape<start=1>(x)
    _unit = Equal(_width, one)
    _y = If(_unit) <
        then_branch = t () => (float[N] a) { a = Squeeze(x, one) },
        else_branch = e () => (float[N,M] b) { b = Identity(x) }>
"""


def test_the_rank_that_later_nodes_accept_wins():
    lines = SQUEEZE_IF_UNIT + "joined = Concat<axis=0>(_y, tail)"
    model = returning_all("float[N,M] x", lines, one=[1], tail=floats(2))
    compiled = assert_matches_runtime(model, (floats(3, 1),))
    with pytest.raises(rnnexport.InputError):
        compiled(floats(3, 2))


def test_a_branch_that_the_example_skips_keeps_its_own_shapes():
    lines = f"""
        y = If(narrow) <
            then_branch = t () => (float[K] joined) {{
                {SQUEEZE_IF_UNIT}
                joined = Concat<axis=0>(_y, tail)
            }},
            else_branch = e () => (float[K] sums) {{ sums = ReduceSum<keepdims=0>(x, one) }}>
    """
    model = returning_all("float[N,M] x, bool narrow", lines, one=[1], tail=floats(2))
    wide, narrow = (floats(2, 3), np.array(False)), (floats(3, 1), np.array(True))
    assert_matches_runtime(model, wide, narrow, compiled=rnnexport.compile(model, wide))


def test_functions_pass_attributes_and_omit_inputs():
    model = parse(
        """
        main (float[N] x) => (float[N] y, float[N] z) {
            y = local.outer<slope=0.5>(x)
            z = local.inner(x, top)
        }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        outer <slope> (a) => (b) { b = local.inner<alpha: float = @slope>(a) }
        <domain: "local", opset_import: ["": 17]>
        inner <alpha: float = 0.25> (a, high) => (c) {
            b = LeakyRelu<alpha: float = @alpha>(a)
            c = Clip(b, "", high)
        }
    """,
        top=np.float32(0.1),
    )
    x = floats(9)
    y, z = rnnexport.compile(model)(x)
    np.testing.assert_allclose(y, np.where(x > 0, x, x / 2))
    np.testing.assert_allclose(z, np.where(x > 0, x, x / 4).clip(None, 0.1))
