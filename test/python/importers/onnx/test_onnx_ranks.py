"""Ranks that depend on sizes: a Squeeze with no axes, and PyTorch's If around a Squeeze."""

import itertools
import pickle

import numpy as np
import pytest
from device_tensors import Producer
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

LISTS = {"zero": [0], "one": [1], "last": [-1], "rows": [-1, 3]}
SIZES = [(floats(b, t, 3),) for b, t in itertools.product((1, 2, 3), (1, 3))]

SQUEEZE_IF_UNIT = """
    _width = Shape<start=1, end=2>(x)
    _unit = Equal(_width, one)
    _y = If(_unit) <
        then_branch = t () => (a) { a = Squeeze(x, one) },
        else_branch = e () => (b) { b = Identity(x) }>
"""


@pytest.mark.usefixtures("each_target")
def test_nodes_after_a_squeeze_see_each_rank():
    lines = """
        squeezed = Squeeze(x)
        broadcast = Add(squeezed, x)
        widened = Unsqueeze(squeezed, one)
        matrix = Reshape(squeezed, rows)
        doubled = Concat<axis=0>(squeezed, squeezed)
        shape = Shape(squeezed)
        product = MatMul(squeezed, w)
        summed = ReduceSum<keepdims=0>(squeezed, zero)
        turned = Transpose(squeezed)
        again = Squeeze(summed)
    """
    model = returning_all("float[B,T,3] x", lines, w=floats(3, 5), **LISTS)
    assert_matches_runtime(model, *SIZES)


def test_an_example_does_not_fix_the_rank():
    model = returning_all(
        "float[B,T,3] x", SQUEEZE_IF_UNIT + "y = Neg(_y)  z = Squeeze(x)", **LISTS
    )
    for example in (SIZES[0], SIZES[-1]):
        assert_matches_runtime(model, *SIZES, compiled=rnnexport.compile(model, example))


def test_paths_end_where_their_ranks_agree():
    lines = """
        _squeezed = Squeeze(x)
        _matrix = Reshape(_squeezed, rows)
        y = MatMul(_matrix, w)
    """
    model = returning_all("float[B,1,3] x", lines, w=floats(3, 5), **LISTS)
    assert str(rnnexport.import_model(model)).count("rnnx.matmul") == 1
    compiled = assert_matches_runtime(model, (floats(1, 1, 3),), (floats(4, 1, 3),))
    assert [spec.shape for spec in compiled.signature.outputs] == [("B", 5)]


def test_a_rank_that_later_nodes_refuse_fails_only_its_own_calls():
    lines = "_squeezed = Squeeze(x)  y = Gemm(_squeezed, w)"
    model = returning_all("float[B,T,3] x", lines, w=floats(3, 5))
    compiled = assert_matches_runtime(model, (floats(1, 4, 3),), (floats(4, 1, 3),))
    for shape in ((1, 1, 3), (2, 2, 3)):
        with pytest.raises(rnnexport.InputError, match="Gemm node 'y': A must have 2 axes"):
            compiled(floats(*shape))


def test_squeezes_in_loops_and_branches():
    lines = """
        _count = Shape<end=1>(x)
        total, steps = Loop(_count, yes, start) <
          body = g (int64 i, bool c, sum) => (bool more, next, step) {
            more = Identity(c)
            row = Gather(x, i)
            step = Squeeze(row)
            scaled = MatMul(step, w)
            next = Add(sum, scaled)
        }>
        chosen = If(flag) <
            then_branch = t () => (a) { a = Squeeze(x) },
            else_branch = e () => (b) { b = Neg(start) }>
    """
    inputs = "float[T,B,3] x, float[B,3] start, bool flag"
    model = returning_all(inputs, lines, w=floats(3, 3), yes=True)
    calls = itertools.product((1, 4), (1, 2), (True, False))
    assert_matches_runtime(
        model, *((floats(t, b, 3), floats(b, 3), np.array(f)) for t, b, f in calls)
    )


def test_a_rank_that_depends_on_data():
    model = returning_all("float[N] x", "_found = NonZero(x)  y = Squeeze(_found)")
    assert_matches_runtime(model, *((np.float32(x),) for x in ([0, 0], [0, 2, 0], [1, 0, 3])))


def test_the_rank_is_an_output_of_its_own_and_is_saved(tmp_path):
    model = returning_all("float[B,T,3] x", "y = Squeeze(x)  z = Neg(x)")
    rnnexport.import_model(model).save(tmp_path / "m.mlir")
    compiled = rnnexport.compile(tmp_path / "m.mlir")
    outputs = [(spec.name, len(spec.shape)) for spec in compiled.signature.outputs]
    assert outputs == [("y", 3), ("z", 3), ("y.rank", 0)]
    compiled.save(tmp_path / "m.so")
    assert "2  y.rank: int64 []" in (tmp_path / "m.h").read_text()
    for copy in (rnnexport.load(tmp_path / "m.so"), pickle.loads(pickle.dumps(compiled))):
        assert_matches_runtime(model, *SIZES, compiled=copy)


def test_a_result_on_a_device_has_its_true_rank(cuda):
    cuda.use_device()
    compiled = rnnexport.compile(returning_all("float[B,3] x", "y = Squeeze(x)"), target="cuda")
    for x in (floats(1, 3), floats(2, 3)):
        (y,) = compiled(Producer(cuda, x))
        np.testing.assert_array_equal(y.numpy(), x.squeeze(), strict=True)


def test_too_many_ranks_are_checked_on_each_call():
    model = returning_all("float[A,B,C,D,E,F] x", "y = Squeeze(x)")
    compiled, refused = rnnexport.compile(model), 0
    for shape in itertools.product((1, 2), repeat=6):
        x = floats(*shape)
        try:
            np.testing.assert_array_equal(compiled(x)[0], x.squeeze(), strict=True)
        except rnnexport.InputError as error:
            refused += "the rank after a squeeze" in str(error)
            assert 1 in shape
    assert 0 < refused <= 32
