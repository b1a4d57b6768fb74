"""A model's inputs, from what it declares and what the user's examples add."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from rnnexport import _structure
from rnnexport._builder import context, dtypes, program, symbolic, tensors
from rnnexport._builder.dtypes import DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers import axes
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx.files import ModelFile, dtype_of, quoted
from rnnexport._importers.onnx.graph import LOST, Binding
from rnnexport._importers.request import Axis, Leaf, Request

_UNNAMED = ("", "?", "None", "none", "unk", "unknown", "dynamic", "-1")
"""What converters call an axis that they know nothing about. It is no name."""


class Inputs:
    """Adds the arguments. An input with an initializer is one only if it has an example."""

    def __init__(self, file: ModelFile, request: Request, findings: Findings) -> None:
        self.values: dict[str, Binding] = {}
        self.axes: dict[str, dict[int, Axis]] = {}
        self._findings = findings
        self._parameters: list[_structure.Parameter] = []
        self._example_of_label: dict[str, int | None] = {}
        self._roots: dict[str, Size] = {}

        graph = file.proto.graph
        declared = {value.name: value.type for value in graph.input}
        if len(declared) < len(graph.input):
            raise file.damaged("two inputs have the same name")
        initialized = {tensor.name for tensor in graph.initializer}
        initialized.update(tensor.values.name for tensor in graph.sparse_initializer)
        names = [name for name in declared if name not in initialized]
        names += [name for name in declared if name in initialized and name in request.kwargs]
        leaves = {leaf.path: leaf for leaf in request.leaves(names)}
        for name in names:
            self.values[name] = LOST
            with context.at(f"input {quoted(name)}"), findings.collecting(UnsupportedError):
                if not declared[name].HasField("tensor_type"):
                    raise context.unsupported("only tensors are supported as inputs")
                if any(path[0] == name and len(path) > 1 for path in leaves):
                    raise InputError(f"the example for input {quoted(name)} must be an array")
                leaf = leaves.get((name,), Leaf((name,), None, None))
                self.values[name] = self._add(leaf, declared[name].tensor_type)

    def structure(self, results: Sequence[_structure.Node]) -> _structure.Structure:
        result = _structure.Container("tuple", tuple(results))
        return _structure.Structure(tuple(self._parameters), result)

    def _add(self, leaf: Leaf, declared: onnx.TypeProto.Tensor) -> Tensor:
        dtype = dtype_of(declared.elem_type)
        if leaf.example is not None and not leaf.is_tensor:
            return self._specialise(leaf, dtype, declared.shape)
        example = None if leaf.example is None else [int(size) for size in leaf.example.shape]
        dims = _declared_dims(leaf.name, declared, example)
        listed = self.axes[leaf.name] = _listed_axes(leaf, len(dims))
        shape = [
            self._axis(leaf, position, dim, example[position] if example else None)
            for position, dim in enumerate(dims)
        ]
        position = len(context.builder().inputs)
        self._parameters.append(_structure.Parameter(leaf.name, _structure.Tensor(position)))
        tensor = program.add_input(leaf.name, dtype, shape, example, tied=False)
        for position, axis in listed.items():
            if not isinstance(shape[position], int):
                what = f"axis {position} of '{leaf.name}'"
                axes.require_declared(tensor.shape[position], axis, what, self._roots)
        return tensor if leaf.example is None else _with_example(tensor, leaf.example)

    def _specialise(self, leaf: Leaf, dtype: DType, shape: onnx.TensorShapeProto) -> Tensor:
        label = f"the example for input {quoted(leaf.name)}"
        kinds = bool | int | float if dtypes.is_float(dtype) else bool | int
        if not isinstance(leaf.example, kinds):
            raise InputError(
                f"{label} must be an array or a number of type {dtype}, "
                f"not a {type(leaf.example).__qualname__}"
            )
        if any(dim.dim_value > 1 for dim in shape.dim):
            raise InputError(f"{label} is a number, but the model declares several elements")
        if not _fits(leaf.example, dtype):
            raise InputError(f"{label} is {leaf.example}, which overflows {dtype}")
        self._parameters.append(_structure.Parameter(leaf.name, _structure.Constant(leaf.example)))
        number = float(leaf.example) if dtypes.is_float(dtype) else leaf.example
        return tensors.constant(np.full([1] * len(shape.dim), number), dtype)

    def _axis(
        self, leaf: Leaf, position: int, dim: int | str | None, example: int | None
    ) -> int | str | None:
        listed = self.axes[leaf.name].get(position)
        if isinstance(dim, int):
            if listed:
                reason = "the model declares that size"
                self._findings.pin(leaf.name, position, dim, reason, required=listed.required)
            return dim
        if listed and listed.name:
            return listed.name if (listed.scale, listed.offset) == (1, 0) else None
        if example is None:
            return dim
        if leaf.axes is not None and not listed:
            return example
        # The examples may show that a converter gave one name to unrelated axes.
        return dim if dim and self._example_of_label.setdefault(dim, example) == example else None


def _fits(number: Any, dtype: DType) -> bool:
    if dtypes.is_float(dtype):
        return isinstance(number, float) or abs(number) <= sys.float_info.max
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return bool(low <= number <= high)


def _declared_dims(
    name: str, declared: onnx.TypeProto.Tensor, example: Sequence[int] | None
) -> list[int | str | None]:
    if not declared.HasField("shape"):
        if example is None:
            raise context.unsupported("the model does not declare its rank: pass an example")
        return [None] * len(example)
    dims: list[int | str | None] = []
    for dim in declared.shape.dim:
        # Some converters write 0 or -1 for an unknown size.
        label = None if dim.dim_param in _UNNAMED else str(dim.dim_param)
        dims.append(dim.dim_value if dim.dim_value > 0 else label)
    if example is not None and (
        len(example) != len(dims)
        or any(isinstance(d, int) and d != size for d, size in zip(dims, example, strict=True))
    ):
        shape = ", ".join(str(dim or "?") for dim in dims)
        raise InputError(
            f"the example for input {quoted(name)} has shape {example}, "
            f"but the model declares [{shape}]"
        )
    return dims


def _listed_axes(leaf: Leaf, rank: int) -> dict[int, Axis]:
    for position in leaf.axes or ():
        if not -rank <= position < rank:
            raise InputError(f"dynamic_shapes names axis {position}, which '{leaf.name}' lacks")
    return {position % rank: axis for position, axis in (leaf.axes or {}).items()}


def _with_example(tensor: Tensor, example: Any) -> Tensor:
    """Lets an operator that needs a constant, such as a list of axes, be fixed to the example."""
    shape = tensor.static_shape
    if dtypes.is_float(tensor.dtype) or shape is None or math.prod(shape) > tensors.SMALL:
        return tensor
    elements = tensors.elements(tensor)
    for element, value in zip(elements, np.ravel(example.tolist()), strict=True):
        if (atom := symbolic.as_atom(element)) and np.isfinite(value):
            atom.example = int(value)
    # As symbols, the entries of a shape keep their examples when it is sliced or joined.
    may_be_shape = tensor.dtype == dtypes.I64 and len(shape) == 1 and shape[0] <= program.MAX_RANK
    return tensors.from_sizes(elements) if may_be_shape else tensor
