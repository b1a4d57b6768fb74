"""Borrows device tensors through DLPack."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rnnexport._errors import InputError
from rnnexport._runtime import _native
from rnnexport._runtime.signature import TensorSpec

Shape = tuple[int, ...]
View = tuple[int, int, Shape]
"""A dense tensor's address, size in bytes and shape."""

CPU, CUDA, CUDA_MANAGED = 1, 2, 13
VERSION = (1, 0)
_READ_ONLY, IS_COPY = 1, 2
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
# Of the types that a model can have, NumPy calls only bfloat16 "V".
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}


def type_of(dtype: np.dtype[Any]) -> tuple[int, int, int]:
    """DLPack's code, bits and lanes."""
    return _TYPE_CODES[dtype.kind], dtype.itemsize * 8, 1


def borrow(value: Any, spec: TensorSpec, stream: int) -> tuple[object, View]:
    """What keeps the tensor alive, and where it is. It is ready for work on `stream`."""
    label = f"{'mutated ' * spec.mutated}input '{spec.name}'"
    try:
        try:
            capsule = value.__dlpack__(stream=stream, max_version=VERSION)
        except TypeError:
            capsule = value.__dlpack__(stream=stream)
        owner, address, device, dtype, shape, strides, flags = _native.take_capsule(capsule)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{label} cannot be read through DLPack: {error}") from error
    if device[0] not in (CUDA, CUDA_MANAGED):
        raise InputError(f"{label} claims to be on a CUDA device, but its capsule does not")
    if dtype != type_of(spec.dtype):
        raise InputError(f"{label} has dtype {_type_name(*dtype)}, expected {spec.dtype.name}")
    if strides is not None and not _is_dense(shape, strides):
        raise InputError(
            f"{label} has shape {list(shape)} and strides {list(strides)}, "
            "but a device tensor must be contiguous"
        )
    if spec.mutated and flags & (_READ_ONLY | IS_COPY):
        raise InputError(f"{label} is {'read-only' if flags & _READ_ONLY else 'only a copy'}")
    return owner, (address, math.prod(shape) * spec.dtype.itemsize, shape)


def _type_name(code: int, bits: int, lanes: int) -> str:
    name = _TYPE_NAMES.get(code, f"{code} of DLPack with bits ")
    return ("bool" if (name, bits) == ("bool", 8) else f"{name}{bits}") + f"x{lanes}" * (lanes != 1)


def _is_dense(shape: Shape, strides: Shape) -> bool:
    expected = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != expected:
            return 0 in shape
        expected *= size
    return True
