"""Conversions between NumPy and torch, which is only ever imported by the caller."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnexport._errors import InputError
from rnnexport._runtime import _native
from rnnexport._runtime.signature import TensorSpec, bfloat16


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def view_of(value: Any, label: str) -> NDArray[Any]:
    """A tensor or array as a plain array, which shares its memory unless it `is_lazy`."""
    if is_torch(value):
        return _view_of_torch(value, label)
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    where = " on the host" * hasattr(value, "__dlpack_device__")
    raise InputError(f"{label} is {describe_value(value)}, expected a tensor or an array{where}")


def is_lazy(value: Any) -> bool:
    """Whether torch has yet to conjugate or negate what lies in a tensor's memory."""
    return is_torch(value) and (value.is_conj() or value.is_neg())


def memory_of(tensor: Any) -> NDArray[Any]:
    """What lies in the memory of a tensor that `is_lazy`."""
    plain = sys.modules["torch"].empty(0, dtype=tensor.dtype)
    plain.set_(tensor.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride())
    return view_of(plain, "a tensor")


def dense(array: NDArray[Any], spec: TensorSpec, label: str) -> NDArray[Any]:
    """The array itself, or a copy with the layout and byte order that the model needs."""
    if array.dtype != spec.dtype and array.dtype.newbyteorder() != spec.dtype:
        raise InputError(f"{label} has dtype {array.dtype.name}, expected {spec.dtype.name}")
    return np.require(array, spec.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def describe_value(value: object) -> str:
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    length = f" of {len(value)}" if isinstance(value, tuple | list | dict) else ""
    return f"a {type(value).__name__}{length}"


def mark_changed(value: object) -> None:
    """Tells autograd of a write that it could not see."""
    if is_torch(value):
        sys.modules["torch"].autograd.graph.increment_version(value)


def allow_torch() -> None:
    """Lets calls take and give torch's tensors, if the caller has imported it."""
    if (torch := sys.modules.get("torch")) is None:
        return
    from_numpy = torch.from_numpy

    def to_torch(array: NDArray[Any]) -> object:
        if array.dtype.kind != "V":
            return from_numpy(array)
        return from_numpy(array.view(np.int16)).view(torch.bfloat16)

    _native.use_torch(torch.Tensor, to_torch)


def _view_of_torch(tensor: Any, label: str) -> NDArray[Any]:
    torch = sys.modules["torch"]
    allow_torch()
    if tensor.device.type != "cpu":
        raise InputError(f"{label} is on {tensor.device}, expected the CPU")
    try:
        tensor = tensor.detach().resolve_conj().resolve_neg()
        is_bfloat16 = tensor.dtype == torch.bfloat16
        array: NDArray[Any] = (tensor.view(torch.int16) if is_bfloat16 else tensor).numpy()
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{label} is not a dense tensor of a supported dtype: {error}") from error
    return array.view(bfloat16()) if is_bfloat16 else array
