"""Products of operands that are bytes already are taken in integers, and exactly."""

import platform

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import rnnexport

OLDEST = "x86-64-v2" if platform.machine() == "x86_64" else "cpu"
# The range of the weights, and of their zero points: one for each kind of kernel.
WEIGHTS = [
    (np.uint8, (0, 127), (63, 64)),
    (np.int8, (-128, 127), (0, 0)),
    (np.uint8, (0, 255), (0, 255)),
]


def draw(random, dtype, ends, shape):
    """Two thirds lie at the ends, where pairs of products would saturate."""
    low, high = ends
    return np.clip(random.integers(2 * low - high, 2 * high - low + 1, shape), *ends).astype(dtype)


def check(op, x_shape, w_shape, dtype, columns, target="cpu", **attributes):
    random, nodes, constants = np.random.default_rng(0), [], []
    for k, (stored, ends, zero_ends) in enumerate(WEIGHTS):
        zero_points = draw(random, stored, zero_ends, [columns] if op == "MatMulInteger" else [])
        constants.append(numpy_helper.from_array(draw(random, stored, ends, w_shape), f"w{k}"))
        constants.append(numpy_helper.from_array(zero_points, f"z{k}"))
        nodes.append(helper.make_node(op, ["x", f"w{k}", "z", f"z{k}"], [f"s{k}"], **attributes))
        nodes.append(helper.make_node("Cast", [f"s{k}"], [f"y{k}"], to=onnx.TensorProto.FLOAT))
    code, limits = helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), np.iinfo(dtype)
    inputs = [
        helper.make_tensor_value_info(*each) for each in (("x", code, x_shape), ("z", code, []))
    ]
    outputs = [
        helper.make_tensor_value_info(f"y{k}", onnx.TensorProto.FLOAT, None) for k in range(3)
    ]
    graph = helper.make_graph(nodes, "g", inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])

    compiled = rnnexport.compile(model, target=target)
    for size, zero_point in ((1, 3), (14, 120)):
        shape = [size if each == "T" else each for each in x_shape]
        x = draw(random, dtype, (limits.min, limits.max), shape)
        feed = {"x": x, "z": np.array(zero_point, dtype)}
        expected = ReferenceEvaluator(model).run(None, feed)
        for got, wanted in zip(compiled(**feed), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
    return model


@pytest.mark.parametrize(("dtype", "target"), [(np.uint8, "cpu"), (np.int8, OLDEST)])
def test_matrices(dtype, target):
    model = check("MatMulInteger", ["T", 67], [67, 41], dtype, 41, target)
    remarks = rnnexport.explain(model, target=target, remarks=True).remarks
    assert sum("product of integers" in str(each) for each in remarks) == len(WEIGHTS)


@pytest.mark.parametrize("channels", [8, 7])
def test_padded_convolutions(channels):
    """Windows are read in place only if their channels make whole steps."""
    shapes = [2, channels, 5, "T"], [33, channels, 3, 3]
    check("ConvInteger", *shapes, np.uint8, 33, pads=[1, 2, 0, 2], strides=[2, 1], dilations=[1, 2])


@pytest.mark.parametrize("ending", ["Cast<to = 1>(biased)", "Neg(biased)"])
def test_sums_that_get_a_bias_as_integers(ending):
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
        g (uint8[T, 67] x, uint8 z) => ({"float" if "Cast" in ending else "int32"}[T, 24] y) {{
          sums = MatMulInteger(x, w, z)  biased = Add(sums, b)  y = {ending} }}""")
    model.graph.initializer.extend(
        numpy_helper.from_array(draw(random, *rest), name)
        for name, *rest in (
            ("w", np.int8, (-128, 127), (67, 24)),
            ("b", np.int32, (-(2**26) - 1, 2**26 + 1), 24),
        )
    )
    feed = {"x": draw(random, np.uint8, (0, 255), (9, 67)), "z": np.array(3, np.uint8)}
    (wanted,) = ReferenceEvaluator(model).run(None, feed)
    np.testing.assert_array_equal(rnnexport.compile(model)(**feed)[0], wanted, strict=True)
    assert "product of integers" in str(rnnexport.explain(model, remarks=True).remarks)
