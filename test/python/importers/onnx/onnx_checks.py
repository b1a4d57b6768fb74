"""Small models in ONNX's text format, compared with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import rnnexport

_RANDOM = np.random.default_rng(0)


def floats(*shape):
    return _RANDOM.uniform(-1, 1, shape).astype(np.float32)


def parse(text, opset=17, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} {text}")
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()
    )
    return model


def returning_all(signature, lines, opset=17, **weights):
    """A model that returns every value whose name does not start with an underscore."""
    model = parse(f"all ({signature}) => () {{ {lines} }}", opset, **weights)
    names = (name for node in model.graph.node for name in node.output)
    public = (name for name in names if name and not name.startswith("_"))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, public))
    return model


def assert_matches_runtime(model, *calls, compiled=None, atol=2e-5):
    """Each call is a tuple of arrays."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(model.SerializeToString(), options)
    compiled = compiled or rnnexport.compile(model)
    for call in calls:
        feed = dict(zip((each.name for each in peer.get_inputs()), call, strict=True))
        results = zip(model.graph.output, compiled(*call), peer.run(None, feed), strict=True)
        for output, got, want in results:
            _assert_close(got, want, output.name, atol)
    return compiled


def _assert_close(got, want, name, atol):
    if want is None:
        assert got is None, name
    elif isinstance(want, list):
        assert isinstance(got, list), name
        for own, other in zip(got, want, strict=True):
            _assert_close(own, other, name, atol)
    else:
        np.testing.assert_allclose(got, want, 1e-4, atol, err_msg=name, strict=True)
