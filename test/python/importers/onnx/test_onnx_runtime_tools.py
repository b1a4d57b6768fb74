"""Files as ONNX Runtime's optimizer and quantizers leave them."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx_checks import assert_matches_runtime, floats
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import nn

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.rnn = nn.Conv1d(8, 16, 3, padding=1), nn.LSTM(16, 16)
        self.gate, self.head = nn.Linear(16, 16), nn.Linear(16, 16)

    def forward(self, x):
        y = self.rnn(self.conv(x).relu().permute(2, 0, 1))[0]
        return self.head(y[-1]).tanh(), nn.functional.silu(self.gate(y)) * y


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("tagger") / "model.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {"x": {2: "T"}}, "opset_version": 17}
    torch.onnx.export(Tagger().eval(), (torch.randn(2, 8, 5),), path, dynamo=False, **options)
    return path


def optimize(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def quantize_statically(source, target):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"x": floats(2, 8, 30)}])

        def get_next(self):
            return next(self.feeds, None)

    form, bytes_ = quantization.QuantFormat.QOperator, quantization.QuantType.QUInt8
    options = {"per_channel": True, "reduce_range": True, "activation_type": bytes_}
    quantization.quantize_static(source, target, Reader(), form, **options)


def quantize_blocks(source, target):
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=16)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def halve(source, target):
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


@pytest.mark.parametrize(
    ("tool", "operators", "atol"),
    [
        (optimize, {"FusedConv", "FusedGemm", "QuickGelu"}, 2e-5),
        (quantize_statically, {"QLinearConv", "QGemm", "QLinearMatMul", "QLinearMul"}, 2e-5),
        (quantize_blocks, {"MatMulNBits"}, 2e-5),
        # ONNX Runtime computes these in float32, where we round each result.
        (halve, {"Cast"}, np.finfo(np.float16).eps),
    ],
)
def test_what_the_tools_write(original, tmp_path, tool, operators, atol):
    tool(original, path := tmp_path / "model.onnx")
    model = onnx.load(path)
    assert operators <= {node.op_type for node in model.graph.node}
    compiled = rnnexport.compile(path)
    assert_matches_runtime(model, (floats(2, 8, 9),), compiled=compiled, atol=atol)
