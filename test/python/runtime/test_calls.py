"""The arguments and results of a call from Python."""

import collections
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import rnnexport
from rnnexport._compiler import compile_mlir
from rnnexport._structure import (
    Constant,
    Container,
    FixedArray,
    Parameter,
    Scalar,
    Structure,
    Tensor,
    describe,
)

X = np.arange(6, dtype="f").reshape(2, 3)
TOTAL = np.array([1, 2, 3], "f")
Pair = collections.namedtuple("Pair", "left right")


def identity(types, structure=None, attributes=None):
    """A model that returns its inputs."""
    tensors = [f"tensor<{text}>" for text in types]
    marked = [f"{tensor} {(attributes or {}).get(i, '')}" for i, tensor in enumerate(tensors)]
    escaped = structure and structure.to_json().replace("\\", "\\\\").replace('"', '\\"')
    return compile_mlir(
        f"""func.func @f({", ".join(f"%{i}: {text}" for i, text in enumerate(marked))})
            -> ({", ".join(marked)})
            {f'attributes {{rnnexport.structure = "{escaped}"}}' if structure else ""} {{
          return {", ".join(f"%{i}" for i in range(len(types)))} : {", ".join(tensors)}
        }}""",
        {},
    )


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        X,
        X[::-1],
        X[:0],
        np.asfortranarray(X),
        X.astype(">f4"),
        misaligned(X),
        np.broadcast_to(TOTAL, (4, 3)),
        X.view(np.recarray),
    ],
)
def test_numpy_in_any_layout(running_sum, x):
    y, _ = running_sum(x, np.zeros(3, "f"))
    assert type(y) is np.ndarray
    assert y.flags.owndata
    assert_array_equal(y, np.asarray(x) + TOTAL, strict=True)


def test_torch_in_gives_torch_out(running_sum):
    plain = torch.from_numpy(X)
    for x in (
        plain,
        plain,
        plain.T.contiguous().T,
        torch.nn.Parameter(plain),
        plain.clone().requires_grad_(),
    ):
        running_sum.reset()
        y, _ = running_sum(x=x, calls=torch.zeros(3))
        torch.testing.assert_close(y, torch.from_numpy(X + TOTAL), rtol=0, atol=0)


def test_every_element_type():
    dtypes = {"i1": np.bool, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f64": np.float64}
    dtypes |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
    model = identity(
        [f"?x{name}" for name in [*dtypes, "i8"]], attributes={8: '{rnnexport.dtype = "uint8"}'}
    )
    arrays = [np.array([1, 0, 100]).astype(dtype) for dtype in [*dtypes.values(), np.uint8]]
    for got, want in zip(model(*arrays), arrays, strict=True):
        assert_array_equal(got, want, strict=True)
    tensors = [torch.tensor([1, 0, 100]).to(getattr(torch, a.dtype.name)) for a in arrays]
    torch.testing.assert_close(list(model(*tensors)), tensors, rtol=0, atol=0)


@pytest.mark.parametrize("target", ["x86-64-v2", "cpu"])
def test_rounding_to_half_precision(target):
    model = compile_mlir(
        """func.func @f(%x: tensor<?xf32>, %h: tensor<?xf16>)
            -> (tensor<?xf16>, tensor<?xbf16>, tensor<?xf32>) {
          %half = arith.truncf %x : tensor<?xf32> to tensor<?xf16>
          %brain = arith.truncf %x : tensor<?xf32> to tensor<?xbf16>
          %wide = arith.extf %h : tensor<?xf16> to tensor<?xf32>
          return %half, %brain, %wide : tensor<?xf16>, tensor<?xbf16>, tensor<?xf32>
        }""",
        {},
        target=target,
    )
    halves = np.arange(2**16, dtype="u2").view("f2")
    # Every tie for both formats, and its neighbours, apart from denormals.
    bits = (np.arange(2**20, dtype="u4")[:, None] << 12) + np.array([0, 1, 4095], "u4")
    x = bits[bits & 0x7F800000 != 0].view("f4")
    with np.errstate(all="ignore"):
        wanted = x.astype("f2"), x.astype(ml_dtypes.bfloat16), halves
        for got, want in zip(model(x, halves), wanted, strict=True):
            assert_array_equal(got.astype("f4"), want.astype("f4"))


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((X.astype("d"), TOTAL), {}, "input 'x' has dtype float64, expected float32"),
        ((X[0], TOTAL), {}, r"input 'x' has rank 1, expected rank 2 with shape \[\?, 3\]"),
        ((np.zeros((1,) * 20, "f"), TOTAL), {}, "input 'x' has rank 20"),
        ((X[:, :2], TOTAL), {}, "input 'x' has size 2 on axis 1, expected 3"),
        ((X.tolist(), TOTAL), {}, "argument 'x' is a list of 2, expected a tensor"),
        ((None, TOTAL), {}, "argument 'x' is None"),
        ((torch.empty(2, 3, device="meta"), TOTAL), {}, "argument 'x' is on meta"),
        ((torch.eye(3).to_sparse(), TOTAL), {}, "argument 'x' is not a dense tensor"),
        ((X,), {}, "argument 'calls' is missing"),
        ((X, TOTAL, X), {}, "got 3 positional arguments, expected at most 2"),
        ((X, TOTAL), {"x": X}, "argument 'x' is given twice"),
        ((X, TOTAL), {"self": X}, "unexpected keyword argument 'self'"),
        ((X, X[1]), {}, "mutated input 'calls' overlaps input 'x'"),
        ((X[::-1], X[1, ::-1]), {}, "mutated input 'calls' overlaps input 'x'"),
        ((X, np.frombuffer(bytes(12), "f")), {}, "mutated input 'calls' is read-only"),
        ((X, torch.zeros(1).expand(3)), {}, "mutated input 'calls' has elements that share"),
    ],
)
def test_wrong_arguments(running_sum, args, kwargs, message):
    with pytest.raises(rnnexport.InputError, match=message):
        running_sum(*args, **kwargs)


def test_mutated_inputs_are_written_back(running_sum):
    table = np.zeros((3, 4), "f")
    swapped, tensor = np.zeros(3, ">f4"), torch.zeros(3)
    for calls in (table[:, 0], swapped, tensor):
        running_sum(X, calls)
    # Columns of one table interleave without overlapping.
    running_sum(table[:, 1:2].T, table[:, 2])
    assert_array_equal(table, [[1, 0, 1, 0]] * 3)
    assert swapped.tolist() == tensor.tolist() == [1, 1, 1]
    assert tensor._version > 0


def test_results_whose_size_depends_on_data(count_up):
    results = [count_up(n) for n in (np.array(3), np.int64(0), 100_000, torch.tensor(2))]
    for result, n in zip(results, (3, 0, 100_000, 2), strict=True):
        assert result.tolist() == list(range(n))
    with pytest.raises(rnnexport.InputError, match="cannot allocate|overflows"):
        count_up(2**58)
    with pytest.raises(rnnexport.InputError, match="overflows int64"):
        count_up(2**63)
    with pytest.raises(rnnexport.InputError, match="is 1.5, expected a value of type int64"):
        count_up(1.5)


@pytest.fixture(scope="module")
def nested():
    def holder(kind, *items, **labels):
        return Container(kind, items, **labels)

    rate = FixedArray.of(np.array(16000))
    parameters = (
        Parameter("batch", holder("dict", holder("list", Tensor(0), Constant(None)), keys=("é",))),
        Parameter("numbers", holder("tuple", Scalar(1), Scalar(2), Scalar(3)), "positional"),
        Parameter("rate", rate, default=rate),
        Parameter("mode", Constant("fast"), "keyword", default=Constant("fast")),
        Parameter("gain", Constant(2.0), "keyword", default=Constant(1.0)),
    )
    pair = holder("namedtuple", Tensor(0), Constant(None), keys=Pair._fields, name="Pair")
    result = holder("dict", pair, holder("list", Scalar(1), Scalar(2), Scalar(3)), keys=("z", 1))
    return identity(["?x3xf32", "i64", "f64", "i1"], Structure(parameters, result))


@pytest.mark.parametrize(
    "args",
    [
        ({"é": [X, None]}, (2**62, 0.5, True)),
        ({"é": (X, None)}, [2**62, 0.5, True], np.array(16000)),
        (collections.OrderedDict(é=Pair(X, None)), (np.int64(2**62), np.float32(0.5), True), 16000),
    ],
)
def test_nesting_is_kept(nested, args):
    result = pickle.loads(pickle.dumps(nested(*args, gain=2.0)))
    assert list(result) == ["z", 1]
    assert_array_equal(result["z"].left, X)
    assert result["z"].right is None
    assert [(type(n), n) for n in result[1]] == [(int, 2**62), (float, 0.5), (bool, True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"batch": {"e": [X, None]}}, r"keys \['e'\], expected keys \['é'\]"),
        ({"batch": [X]}, "'batch' is a list of 1, expected a dict"),
        ({"batch": {"é": [X]}}, "is a list of 1, expected a list of 2"),
        ({"batch": {"é": [X, X]}}, r"\[1\]' is a ndarray, but the model was compiled for None"),
        ({"rate": np.array(8000)}, r"array\(8000\), but the model was compiled for array\(16000\)"),
        ({"mode": "slow"}, "'mode' is 'slow', but the model was compiled for 'fast'"),
        ({"gain": None}, "'gain' is 1.0, but the model was compiled for 2.0"),
        ({"numbers": ()}, "unexpected keyword argument 'numbers'"),
    ],
)
def test_structure_is_checked(nested, change, message):
    kwargs = {"batch": {"é": [X, None]}, "gain": 2.0} | change
    kwargs = {name: value for name, value in kwargs.items() if value is not None}
    with pytest.raises(rnnexport.InputError, match=message):
        nested(kwargs.pop("batch"), (1, 0.5, True), **kwargs)


def test_calls_leak_no_references(nested):
    watched = X.copy(), X.copy()[::-1], torch.ones(2, 3), X.astype("d")

    def counts():
        for x in watched[:3]:
            nested({"é": [x, None]}, (1, 0.5, True), gain=2.0)
        with pytest.raises(rnnexport.InputError):
            nested({"é": [watched[3], None]}, (1, 0.5, True), gain=2.0)
        return [sys.getrefcount(thing) for thing in (*watched, X.dtype, nested)]

    assert counts() == counts()


def test_a_structure_must_match_its_model():
    with pytest.raises(rnnexport.Error, match="does not match the model's outputs"):
        identity(["f32"], Structure((Parameter("x", Tensor(0)),), Tensor(1)))


def test_opaque_objects_are_refused_by_name():
    with pytest.raises(rnnexport.UnsupportedError, match=r"x\['a'\]\[1\] is a range"):
        describe({"a": (1, range(2))}, lambda value, path: None, "x")
