"""A model's inputs, from what it declares and what the user's examples add."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from rnnexport import _structure
from rnnexport._builder import checks, context, control, dtypes, program, sizes, symbolic, tensors
from rnnexport._builder.dtypes import DType
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers import axes
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx.files import ModelFile, dtype_of, quoted
from rnnexport._importers.onnx.graph import LOST, Binding
from rnnexport._importers.onnx.sequences import TensorList
from rnnexport._importers.onnx.values import ABSENT, Maybe, Value
from rnnexport._importers.request import Axis, Leaf, Request, is_tensor

_UNNAMED = ("", "?", "None", "none", "unk", "unknown", "dynamic", "-1")
"""What converters call an axis that they know nothing about. It is no name."""
_NONE = _structure.Constant(None)


class _Example(NamedTuple):
    """What the user gave for one input."""

    name: str
    is_given: bool
    value: Any
    leaves: Sequence[Leaf]

    @property
    def rank(self) -> int:
        return len(getattr(self.value, "shape", ()))

    def single(self) -> Leaf:
        if any(len(leaf.path) > 1 for leaf in self.leaves):
            raise InputError(f"the example for input {quoted(self.name)} must be an array")
        return self.leaves[0] if self.leaves else Leaf((self.name,), None, None)

    def items(self) -> Sequence[Leaf]:
        if self.value is None:
            raise context.unsupported("pass a list of arrays as its example, to fix its length")
        if not isinstance(self.value, list | tuple) or not all(map(is_tensor, self.value)):
            raise InputError(f"the example for input {quoted(self.name)} must be a list of arrays")
        return self.leaves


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
        examples = request.bind(names)
        leaves: dict[str | int, list[Leaf]] = {}
        for leaf in request.leaves(names):
            leaves.setdefault(leaf.path[0], []).append(leaf)
        for name in names:
            self.values[name] = LOST
            with context.at(f"input {quoted(name)}"), findings.collecting(UnsupportedError):
                given = _Example(name, name in examples, examples.get(name), leaves.get(name, []))
                self.values[name], node = self._value(given, declared[name])
                default = _NONE if isinstance(self.values[name], Maybe) else None
                self._parameters.append(_structure.Parameter(name, node, default=default))

    def structure(self, results: Sequence[_structure.Node]) -> _structure.Structure:
        result = _structure.Container("tuple", tuple(results))
        return _structure.Structure(tuple(self._parameters), result)

    def _value(self, given: _Example, declared: onnx.TypeProto) -> tuple[Value, _structure.Node]:
        match declared.WhichOneof("value"):
            case "tensor_type":
                return self._tensor(given.single(), declared.tensor_type)
            case "optional_type":
                return self._optional(given, declared.optional_type.elem_type)
            case "sequence_type" if declared.sequence_type.elem_type.HasField("tensor_type"):
                item = declared.sequence_type.elem_type.tensor_type
                added = [self._tensor(leaf, item) for leaf in given.items()]
                node = _structure.Container("list", tuple(node for _, node in added))
                return TensorList(tuple(x for x, _ in added)), node
        raise context.unsupported("only tensors, their sequences and optionals can be inputs")

    def _optional(self, given: _Example, held: onnx.TypeProto) -> tuple[Value, _structure.Node]:
        """A tensor whose sizes are all 0 stands for none. Without axes, the example decides."""
        declared = held.tensor_type
        is_array = given.value is None or is_tensor(given.value)
        if held.HasField("tensor_type") and is_array and (declared.shape.dim or given.rank):
            return self._omissible(given.single(), declared)
        if given.is_given and given.value is None:
            return ABSENT, _NONE
        return self._value(given, held)

    def _omissible(
        self, leaf: Leaf, declared: onnx.TypeProto.Tensor
    ) -> tuple[Value, _structure.Node]:
        dtype, (shape, example) = dtype_of(declared.elem_type), self._shape(leaf, declared)
        # Opening a static axis tells None from a tensor that is empty along its dynamic ones.
        opened = next((k for k, size in enumerate(shape) if isinstance(size, int)), None)
        passed = [None if k == opened else size for k, size in enumerate(shape)]
        node = _structure.Omissible(
            _structure.Tensor(len(context.builder().inputs)),
            (tuple(size if isinstance(size, int) else 0 for size in passed),),
        )
        x = program.add_input(leaf.name, dtype, passed, example, tied=False)
        present = sizes.any_of(*(size for size in x.shape if not isinstance(size, int)))

        def checked() -> list[Tensor]:
            if opened is not None and isinstance(size := shape[opened], int):
                checks.require_equal(x.shape[opened], size, f"size of axis {opened}")
            self._require_declared(leaf, x, shape)
            return [x]

        (content,) = control.cond(present, checked, lambda: [UNDEFINED])
        return Maybe(present, content), node

    def _shape(
        self, leaf: Leaf, declared: onnx.TypeProto.Tensor
    ) -> tuple[list[int | str | None], list[int] | None]:
        """The input's axes, and the sizes of its example."""
        example = None if leaf.example is None else [int(size) for size in leaf.example.shape]
        dims = _declared_dims(leaf.name, declared, example)
        self.axes[leaf.name] = _listed_axes(leaf, len(dims))
        shape = [
            self._axis(leaf, position, dim, example[position] if example else None)
            for position, dim in enumerate(dims)
        ]
        return shape, example

    def _require_declared(self, leaf: Leaf, x: Tensor, shape: Sequence[int | str | None]) -> None:
        # The sizes of an input that may be left out do not stand for those of others.
        roots = dict(self._roots) if context.scope().nested else self._roots
        for position, axis in self.axes[leaf.name].items():
            if not isinstance(shape[position], int):
                axes.require_declared(x.shape[position], axis, leaf.name, position, roots)

    def _tensor(
        self, leaf: Leaf, declared: onnx.TypeProto.Tensor
    ) -> tuple[Tensor, _structure.Node]:
        dtype = dtype_of(declared.elem_type)
        if leaf.example is not None and not leaf.is_tensor:
            return self._specialise(leaf, dtype, declared.shape), _structure.Constant(leaf.example)
        shape, example = self._shape(leaf, declared)
        node = _structure.Tensor(len(context.builder().inputs))
        x = program.add_input(leaf.name, dtype, shape, example, tied=False)
        self._require_declared(leaf, x, shape)
        return x if leaf.example is None else _with_example(x, leaf.example), node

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
            return listed.plain_name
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
