"""The kernels for AArch64, run under qemu."""

import subprocess

import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator

import rnnexport

WIDTH = 67


@pytest.fixture
def cross_compiled(tmp_path, build_program):
    torch.manual_seed(0)
    model = torch.nn.LSTM(WIDTH, 45, bidirectional=True).eval().requires_grad_(False)

    def build(target, quantize, model=model):
        example = (torch.randn(4, 2, WIDTH),)
        rnnexport.compile(model, example, target=target, quantize=quantize).save(
            tmp_path / "layer.a"
        )
        program = build_program("run_layer.c", tmp_path / "layer.a", "--target=aarch64-linux-gnu")

        def run(x, cpu):
            qemu = ["qemu-aarch64", "-cpu", cpu, "-L", "/usr/aarch64-linux-gnu"]
            command = [*qemu, program, *map(str, x.shape)]
            return subprocess.run(
                command, input=x.numpy().tobytes(), capture_output=True, timeout=120
            )

        return model, run

    return build


@pytest.mark.parametrize(
    ("target", "quantize", "cpu", "tolerance"),
    [
        ("aarch64", None, "cortex-a53", 1e-5),
        ("aarch64", "int8", "cortex-a53", 1e-2),
        ("aarch64+dot", "int8", "max", 2e-2),
        # A model that has no use for the dot product does not ask for it.
        ("aarch64+dot", None, "cortex-a53", 1e-5),
    ],
)
def test_an_lstm_matches_pytorch(cross_compiled, target, quantize, cpu, tolerance):
    model, run = cross_compiled(target, quantize)
    for batch in (1, 2, 3, 11):
        x = torch.randn(5, batch, WIDTH)
        finished = run(x, cpu)
        assert finished.returncode == 0, finished.stderr
        got = torch.frombuffer(bytearray(finished.stdout), dtype=torch.float32)
        torch.testing.assert_close(got, model(x)[0].flatten(), atol=tolerance, rtol=0)


def test_products_of_a_quantized_file_are_exact(cross_compiled):
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18]>
        g (float[T, B, {WIDTH}] x) => (float[T, B, 41] y) {{
          levels, scale, zero = DynamicQuantizeLinear(x)
          sums = MatMulInteger(levels, w, zero)
          y = Cast<to = 1>(sums)
        }}""")
    weights = random.integers(-128, 128, (WIDTH, 41), np.int8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    _, run = cross_compiled("aarch64+dot", None, model)
    x = torch.randn(5, 3, WIDTH) + 1
    assert b"needs Arm's dot product" in run(x, "cortex-a53").stderr
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x.numpy()})
    np.testing.assert_array_equal(np.frombuffer(run(x, "max").stdout, np.float32), expected.ravel())


def test_convolutions_match_pytorch(cross_compiled):
    model = torch.nn.Sequential(
        torch.nn.Conv1d(2, 20, 3, padding=2, dilation=2),
        torch.nn.ELU(),
        torch.nn.Conv1d(20, 20, 5, 2, groups=20),
        torch.nn.MaxPool1d(2),
        torch.nn.ConvTranspose1d(20, 9, 5, 3),
    ).requires_grad_(False)
    _, run = cross_compiled("aarch64", None, model)
    x = torch.randn(3, 2, 2011)
    got = torch.frombuffer(bytearray(run(x, "cortex-a53").stdout), dtype=torch.float32)
    torch.testing.assert_close(got, model(x).flatten(), atol=1e-5, rtol=0)


def test_subnormal_numbers_are_kept_where_they_are_seen(cross_compiled):
    class Levels(torch.nn.Linear):
        def forward(self, x):
            return (super().forward(x).softmax(2) + x.abs() + 1e-45).log()

    model = Levels(WIDTH, WIDTH).requires_grad_(False)
    model.bias[1:] -= 92
    _, run = cross_compiled("aarch64", None, model)
    x = torch.randn(5, 2, WIDTH) * 1e-40
    got = torch.frombuffer(bytearray(run(x, "cortex-a53").stdout), dtype=torch.float32)
    torch.testing.assert_close(got, model(x).flatten(), atol=1e-3, rtol=0)


def test_a_processor_without_the_dot_product_is_refused(cross_compiled):
    _, run = cross_compiled("aarch64+dot", "int8")
    assert b"needs Arm's dot product" in run(torch.randn(1, 1, WIDTH), "cortex-a53").stderr
