"""`--stream` on each command."""

import contextlib
import re

import numpy as np
import onnx.parser
import onnxruntime
import pytest

from rnnexport._cli import main

X = np.random.default_rng(0).normal(size=(1, 2, 41)).astype(np.float32)


def save_convolution(path, last="Tanh"):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        net (float[1, 2, T] x) => (float[1, 3, N] y) {{
            z = Conv <strides = [2], pads = [1, 3]> (x, w, b)
            y = {last} (z)
        }}""")
    random = np.random.default_rng(1)
    for name, shape in {"w": (3, 2, 5), "b": (3,)}.items():
        weights = random.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    model.graph.node[0].name, model.graph.node[1].name = "down", "last"
    onnx.save(model, path)


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("streams")):
        save_convolution("net.onnx")
        np.save("x.npy", X)
        assert main(["compile", "net.onnx", "--stream", "T"]) == 0
        assert main(["import", "net.onnx", "--stream", "T", "-o", "net.mlir"]) == 0
        yield


@pytest.mark.parametrize("words", ["net.so", "net.so --chunk 7", "net.mlir --chunk 100"])
def test_run_joins_the_pieces(cli, words):
    cli(f"run {words} x.npy -o y.npy")
    (expected,) = onnxruntime.InferenceSession("net.onnx").run(None, {"x": X})
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-5)


def test_verify_compares_with_the_offline_source(cli):
    printed = cli("verify net.onnx --library net.so --stream")
    assert re.search(r"compared x\[1, 2, \d+\] in chunks of 2\n", printed)
    assert "agrees with ONNX Runtime" in printed


def test_explain_gives_delays_or_obstacles(cli):
    assert re.search(
        r"3 steps of lookahead.*\n.*down.*: 3 steps", cli("explain net.onnx --stream T")
    )
    save_convolution("whole.onnx", "Softmax <axis = 2>")
    assert re.search("obstacles?:\n.*last", cli("explain whole.onnx --stream T", 1))


def test_bench_times_a_chunk(cli):
    assert "x: float32[1, 2, 6]" in cli("bench net.so x.npy --chunk 6")


def test_wrong_usage(cli):
    assert "they have ('T')" in cli("compile net.onnx --stream time", 1)
    cli("compile net.onnx -o whole.so")
    assert "not compiled with --stream" in cli("verify net.onnx --library whole.so --stream T", 2)
    assert "only to a stream" in cli("run whole.so x.npy --chunk 2", 2)
