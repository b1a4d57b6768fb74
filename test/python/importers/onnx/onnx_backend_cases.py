"""ONNX's own node tests, and a way to run many of them as one model."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

import rnnexport
from rnnexport._builder import dtypes
from rnnexport._importers.onnx import supported_operators

ELEMENT_TYPES = {helper.np_dtype_to_tensor_dtype(dtype) for dtype in dtypes.ALL}


def operators_in(graph):
    nested = (operators_in(a.g) for node in graph.node for a in node.attribute if a.HasField("g"))
    return {node.op_type for node in graph.node}.union(*nested)


@dataclass
class Case:
    name: str
    test: TestCase
    model: onnx.ModelProto

    def __post_init__(self):
        # Models have constant scales. Any axis might change if they came at run time.
        graph = self.model.graph
        if graph.node[0].op_type == "Resize" and "cubic" in self.name:
            for value, array in zip(graph.input[1:], self.arrays("input")[1:], strict=True):
                graph.initializer.append(numpy_helper.from_array(array, value.name))
            del graph.input[1:]

    def arrays(self, kind):
        """Newer releases of onnx make their cases in memory, where older ones ship files."""
        values = getattr(self.model.graph, kind)
        if self.test.model_dir is None:
            data = self.test.data_sets[0][kind == "output"][: len(values)]
            return list(map(_from_memory, data))
        folder = Path(self.test.model_dir, "test_data_set_0")
        return [_from_file(folder / f"{kind}_{k}.pb", each.type) for k, each in enumerate(values)]


def _from_memory(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return list(map(_from_memory, value))
    return None if value is None else np.asarray(value)


def _from_file(path, declared):
    proto, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[declared.WhichOneof("value")]
    return convert(proto.FromString(path.read_bytes()))


def _element_type(declared):
    held = getattr(declared, declared.WhichOneof("value")).elem_type
    return held if isinstance(held, int) else _element_type(held)


@functools.cache
def cases():
    """Those with only supported operators, and with numbers in and out."""
    found = []
    for test in sorted(load_model_tests(kind="node"), key=lambda test: test.name):
        model = test.model or onnx.load(Path(test.model_dir, "model.onnx"))
        types = {_element_type(v.type) for v in [*model.graph.input, *model.graph.output]}
        if types <= ELEMENT_TYPES and operators_in(model.graph) <= set(supported_operators()):
            found.append(Case(test.name.removeprefix("test_"), test, model))
    return found


def merged(group):
    """One model that calls each case as a function, so that each keeps its own opset."""
    functions, calls, inputs, outputs = [], [], [], []
    for case in group:
        graph = case.model.graph
        formal = [[value.name for value in values] for values in (graph.input, graph.output)]
        actual = [[f"{case.name}.{name}" for name in names] for names in formal]
        constants = [helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer]
        nodes, opsets = [*constants, *graph.node], case.model.opset_import
        functions.append(helper.make_function("case", case.name, *formal, nodes, opsets))
        calls.append(helper.make_node(case.name, *actual, domain="case"))
        inputs += map(helper.make_value_info, actual[0], (value.type for value in graph.input))
        outputs += map(helper.make_value_info, actual[1], (value.type for value in graph.output))
    return helper.make_model(helper.make_graph(calls, "all", inputs, outputs), functions=functions)


def mismatch(got, want):
    if got is None or want is None:
        return None if got is want else f"got {got}, expected {want}"
    if isinstance(want, list):
        pairs = zip(got, want, strict=True)
        return next(filter(None, (mismatch(*pair) for pair in pairs)), None)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"got {got.dtype}{got.shape}, expected {want.dtype}{want.shape}"
    if dtypes.is_float(want.dtype):
        atol = 2e-3 if want.dtype.itemsize == 2 else 1e-5
        wide = got.astype(np.float64), want.astype(np.float64)
        same = np.allclose(*wide, rtol=1e-3, atol=atol, equal_nan=True)
    else:
        same = np.array_equal(got, want)
    return None if same else f"got {got}, expected {want}"


def mismatches(group):
    """What is wrong with each output that differs from the expected one."""
    model = merged(group)
    arguments = tuple(array for case in group for array in case.arrays("input"))
    expected = [array for case in group for array in case.arrays("output")]
    results = rnnexport.compile(model, arguments)(*arguments)
    triples = zip(model.graph.output, results, expected, strict=True)
    return {value.name: why for value, got, want in triples if (why := mismatch(got, want))}
