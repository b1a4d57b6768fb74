"""Encodes a call's structure as the plain tuples that the native extension reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum

from rnnexport._errors import LoadError
from rnnexport._runtime import results
from rnnexport._runtime.signature import Signature, TensorSpec
from rnnexport._structure import (
    Assembled,
    Constant,
    Container,
    FixedArray,
    Node,
    Omissible,
    PaddedTensor,
    Parameter,
    Scalar,
    Structure,
    Tensor,
)

# In the order of `Node::Kind` in Plan.h.
_Kind = IntEnum("_Kind", "TENSOR SCALAR CONSTANT FIXED_ARRAY TUPLE LIST DICT", start=0)


def structure_of(signature: Signature, text: str | None) -> Structure:
    """The library's structure, checked against its tensors, or else the plainest one."""
    if text is None:
        flat = Structure.flat([spec.name for spec in signature.inputs], len(signature.outputs))
        return Structure(flat.parameters, Tensor(0)) if len(signature.outputs) == 1 else flat
    structure = Structure.from_json(text)
    taken = [leaf for parameter in structure.parameters for leaf in _leaves(parameter.node)]
    if sorted(leaf.index for leaf in taken) != list(range(len(signature.inputs))):
        raise LoadError("the call structure does not match the model's inputs")
    if not all(_fits(leaf, signature.outputs) for leaf in _leaves(_returned(structure))):
        raise LoadError("the call structure does not match the model's outputs")
    return structure


def _sizes(spec: TensorSpec) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else -1 for size in spec.shape)


def encode_plan(signature: Signature, structure: Structure) -> object:
    ports = (
        tuple((spec.dtype, spec.dtype.name, spec.mutated, _sizes(spec)) for spec in specs)
        for specs in (signature.inputs, signature.outputs, signature.state)
    )
    parameters = tuple(map(_encode_parameter, structure.parameters))
    if structure.updates:
        # No call has this argument, so the extension hands each over to Python.
        parameters += (_encode_parameter(Parameter("", Constant(None), "keyword")),)
    return (*ports, parameters, _encode(_returned(structure)))


def _returned(structure: Structure) -> Node:
    """What the extension gives: the result, in a tuple with the contents of any updates."""
    contents = [update.contents for update in structure.updates]
    return Container("tuple", (structure.result, *contents)) if contents else structure.result


def scalar_outputs(structure: Structure) -> frozenset[int]:
    """The positions of the outputs that a call gives as Python numbers."""
    return frozenset(
        leaf.index for leaf in _leaves(_returned(structure)) if isinstance(leaf, Scalar)
    )


def value_of(node: Node) -> object:
    """The Python value of a parameter's default."""
    match node:
        case Constant(value):
            return value
        case FixedArray():
            return node.array()
        case Container("dict", items, keys):
            return dict(zip(keys, map(value_of, items), strict=True))
        case Container(_, items):
            return tuple(map(value_of, items))
    raise LoadError("the call structure has an input inside a default")


def _leaves(node: Node) -> Iterator[Tensor | Scalar]:
    if isinstance(node, Tensor | Scalar):
        yield node
        if isinstance(node, PaddedTensor):
            yield Scalar(node.rank_index)
    elif isinstance(node, Omissible):
        yield from _leaves(node.node)
    elif isinstance(node, Container | Assembled):
        for item in node.items:
            yield from _leaves(item)


def _fits(leaf: Tensor | Scalar, outputs: Sequence[TensorSpec]) -> bool:
    return 0 <= leaf.index < len(outputs) and (
        isinstance(leaf, Tensor) or not outputs[leaf.index].shape
    )


def _encode_parameter(parameter: Parameter) -> object:
    passing = (parameter.passing != "keyword", parameter.passing != "positional")
    default = () if parameter.default is None else (value_of(parameter.default),)
    return (parameter.name, *passing, _encode(parameter.node), *default)


def _encode(node: Node) -> tuple[int, int, object, tuple[object, ...]]:
    match node:
        case PaddedTensor(index, rank_index):
            parts: tuple[Node, ...] = Tensor(index), Scalar(rank_index)
            return _Kind.TUPLE, 0, results.unpadded, tuple(map(_encode, parts))
        case Tensor(index):
            return _Kind.TENSOR, index, None, ()
        case Scalar(index):
            return _Kind.SCALAR, index, None, ()
        case Constant(value):
            return _Kind.CONSTANT, 0, value, ()
        case FixedArray():
            return _Kind.FIXED_ARRAY, 0, node.array(), ()
        case Omissible(inner):
            # None does not fit, so the extension hands such a call over to Python.
            return _encode(inner)
        case Assembled(_, items):
            return _Kind.TUPLE, 0, results.assembler(node), tuple(map(_encode, items))
        case Container("namedtuple" | "dataclass", items):
            return _Kind.TUPLE, 0, results.maker(node), tuple(map(_encode, items))
        case Container(kind, items, keys):
            labels = keys if kind == "dict" else None
            return _Kind[kind.upper()], 0, labels, tuple(map(_encode, items))
