"""Reads a model and its tensors, trusting neither."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import numpy_helper

from rnnexport._builder import context, dtypes
from rnnexport._builder.dtypes import Array, DType
from rnnexport._errors import LoadError
from rnnexport._importers.onnx.nibbles import STORAGE

MAX_FILE_BYTES = 2**31 - 1
"""Protocol buffers hold no more. Larger models keep their weights in external files."""
MAX_TENSOR_BYTES = 2**34
MAX_NODES = 200_000
MAX_NESTING = 24

FunctionKey = tuple[str, str, str]

_DTYPES = {int(onnx.helper.np_dtype_to_tensor_dtype(dtype)): dtype for dtype in dtypes.ALL}


def dtype_of(code: int) -> DType:
    if code not in _DTYPES:
        names = {number: name for name, number in onnx.TensorProto.DataType.items()}
        raise context.unsupported(f"the element type {names.get(code, code)} is not supported")
    return _DTYPES[code]


def code_of(dtype: DType) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def quoted(name: str | bytes) -> str:
    """A name from the model, fit for a message. Both ends stay, so that a path is still one."""
    spelled = repr(name)
    return spelled if len(spelled) <= 102 else f"{spelled[:34]}...{spelled[-65:]}"


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def function_key(node: onnx.NodeProto) -> FunctionKey:
    return node.domain, node.op_type, node.overload


class ModelFile:
    """A model within the limits, and the folder that its external data must lie in."""

    def __init__(self, source: onnx.ModelProto | Path) -> None:
        self.path = source if isinstance(source, Path) else None
        self.proto = self._parse(source) if isinstance(source, Path) else source
        self.functions = {(f.domain, f.name, f.overload): f for f in self.proto.functions}
        self._function_sizes: dict[tuple[FunctionKey, int], int] = {}
        if not self.proto.HasField("graph") or not self.proto.graph.output:
            raise self.damaged("it has no graph with outputs")
        if self.proto.ir_version >= 3 and not self.proto.opset_import:
            raise self.damaged("it imports no opset, so it may be truncated")
        self._graph_size(self.proto.graph, 0)

    def _error(self, message: str) -> LoadError:
        return LoadError(message, str(self.path or "ONNX model"))

    def damaged(self, cause: str) -> LoadError:
        return self._error(f"not a valid ONNX model: {cause}")

    def too_large(self, what: str, limit: int) -> LoadError:
        return self._error(f"the model is past the limit of {limit} {what}")

    def _parse(self, path: Path) -> onnx.ModelProto:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise self.too_large("bytes in one file", MAX_FILE_BYTES)
            return onnx.load_model_from_string(path.read_bytes())
        except OSError as error:
            raise self._error(f"cannot read it: {error.strerror}") from error
        except DecodeError as error:
            cause = "it is truncated, damaged, nested too deeply, or in another format"
            raise self.damaged(cause) from error

    def _check_text(self, names: Iterable[object]) -> None:
        if not all(isinstance(name, str) for name in names):
            raise self.damaged("a name is not UTF-8")

    def _graph_size(self, graph: onnx.GraphProto, depth: int) -> int:
        for values in (graph.input, graph.output, graph.initializer):
            self._check_text(value.name for value in values)
        return self._size(graph.node, depth)

    def _function_size(self, key: FunctionKey, depth: int) -> int:
        if (key, depth) not in self._function_sizes:
            function = self.functions[key]
            self._check_text([*function.input, *function.output])
            self._function_sizes[key, depth] = self._size(function.node, depth)
        return self._function_sizes[key, depth]

    def _size(self, nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        """Checks some nodes, and counts them with all those that they hold or call."""
        self.check_depth(depth)
        count = 0
        for node in nodes:
            self._check_text([node.op_type, node.domain, *node.input, *node.output])
            self._check_text(attribute.name for attribute in node.attribute)
            count += 1 + sum(self._graph_size(graph, depth + 1) for graph in subgraphs(node))
            if function_key(node) in self.functions:
                count += self._function_size(function_key(node), depth + 1)
            if count > MAX_NODES:
                raise self.too_large("nodes, with functions expanded", MAX_NODES)
        return count

    def check_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.too_large("nested graphs and calls", MAX_NESTING)

    def _byte_count(self, name: str, shape: Iterable[int], dtype: DType) -> int:
        if any(size < 0 for size in shape):
            raise self.damaged(f"tensor {quoted(name)} has a negative size")
        count = math.prod(shape) * dtype.itemsize
        if count > MAX_TENSOR_BYTES:
            raise self.too_large(f"bytes in one tensor, at {quoted(name)}", MAX_TENSOR_BYTES)
        return count

    def array(self, tensor: onnx.TensorProto) -> Array:
        dtype = dtype_of(tensor.data_type)
        count = self._byte_count(tensor.name, tensor.dims, dtype)
        try:
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                array = np.frombuffer(self._external(tensor, count), dtype).reshape(tensor.dims)
            else:
                array = numpy_helper.to_array(tensor)
        except ValueError as error:
            cause = f"tensor {quoted(tensor.name)} does not match its shape or offsets: {error}"
            raise self.damaged(cause) from error
        return array.view(np.uint8) != 0 if dtype == dtypes.BOOL else array

    def widened_nibbles(self, tensor: onnx.TensorProto) -> Array:
        """A tensor of 4-bit integers, with a byte for each."""
        count = self._byte_count(tensor.name, tensor.dims, dtypes.U8)
        packed = onnx.TensorProto()
        packed.CopyFrom(tensor)
        packed.data_type, packed.dims[:] = onnx.TensorProto.UINT8, [(count + 1) // 2]
        pairs = self.array(packed)
        # Each half goes to the top of a byte, so that a signed shift extends it.
        high = np.stack([pairs << 4, pairs], -1).view(STORAGE[tensor.data_type])
        return (high >> 4).reshape(-1)[:count].reshape(tensor.dims)

    def sparse_array(self, tensor: onnx.SparseTensorProto) -> Array:
        values, indices = self.array(tensor.values), self.array(tensor.indices)
        self._byte_count(tensor.values.name, tensor.dims, values.dtype)
        try:
            dense = np.zeros(tensor.dims, values.dtype)
            flat = indices if indices.ndim == 1 else np.ravel_multi_index(indices.T, dense.shape)
            dense.reshape(-1)[flat] = values
        except (ValueError, IndexError, TypeError) as error:
            name = quoted(tensor.values.name)
            raise self.damaged(f"sparse tensor {name} has bad indices: {error}") from error
        return dense

    def _external(self, tensor: onnx.TensorProto, count: int) -> bytes:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = str(entries.get("location", ""))
        what = f"the data of tensor {quoted(tensor.name)}, {quoted(location)},"
        if self.path is None:
            raise self._error(f"{what} is in another file: pass the model's path instead")
        offset = int(entries.get("offset", 0))
        try:
            folder = self.path.parent.resolve()
            file = (folder / location).resolve()
            if Path(location).is_absolute() or not file.is_relative_to(folder):
                raise self._error(f"{what} lies outside the model's folder")
            if not file.is_file():
                raise self._error(f"{what} is missing or is not a regular file")
            length = int(entries.get("length", count))
            if length != count or not 0 <= offset <= file.stat().st_size - count:
                raise self._error(f"{what} does not hold {count} bytes at offset {offset}")
            with file.open("rb") as stream:
                stream.seek(offset)
                return stream.read(count)
        except (OSError, RuntimeError) as error:
            raise self._error(f"{what} cannot be read: {error}") from error
