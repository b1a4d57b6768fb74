"""A call with device tensors, which runs on the caller's CUDA stream."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from rnnexport._errors import DeviceError, InputError
from rnnexport._runtime import _native
from rnnexport._runtime.arguments import Arguments
from rnnexport._runtime.arrays import is_lazy, is_torch, mark_changed
from rnnexport._runtime.cuda import dlpack
from rnnexport._runtime.cuda.array import DeviceArray
from rnnexport._runtime.cuda.device import LEGACY_STREAM, Event, open_device
from rnnexport._runtime.cuda.dlpack import Shape, View
from rnnexport._runtime.cuda.memory import pool_of
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.signature import TensorSpec

_chosen_stream: ContextVar[int | None] = ContextVar("cuda_stream", default=None)


@contextlib.contextmanager
def cuda_stream(stream: Any) -> Iterator[None]:
    """A context manager that runs the calls with device tensors on a CUDA stream.

    `stream` is a `CUstream` as an integer, or an object with `__cuda_stream__`. Without it, calls
    use the legacy default stream. Calls with torch tensors always use torch's current stream.
    """
    handle = stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else stream
    if type(handle) is not int or not 0 <= handle < 2**64:
        raise InputError(f"the stream is {stream!r}, expected the handle of a CUDA stream")
    token = _chosen_stream.set(handle or LEGACY_STREAM)
    try:
        yield
    finally:
        _chosen_stream.reset(token)


def is_on_device(value: Any) -> bool:
    if is_torch(value):
        return bool(value.is_cuda)
    where = getattr(value, "__dlpack_device__", None)
    return where is not None and where()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)


class InFlight:
    """Keeps a model's borrowed inputs alive until the work that reads them is done."""

    def __init__(self) -> None:
        self._calls: deque[tuple[Event, list[object]]] = deque()
        self._lock = threading.Lock()

    def __del__(self) -> None:
        for event, _ in self._calls:
            try:
                event.wait()
            except DeviceError:
                return

    def add(self, event: Event, owners: list[object]) -> None:
        self._calls.append((event, owners))
        if not self._lock.acquire(blocking=False):
            return
        try:
            while self._calls and self._calls[0][0].is_done():
                self._calls.popleft()
        finally:
            self._lock.release()


class DeviceCall:
    def __init__(self, model: _native.Stream, entry: Entry, arguments: Arguments) -> None:
        self._model, self._entry, self._arguments = model, entry, arguments
        self._device = self._settle_device()
        if arguments.aside:
            model._gives_torch = any(map(is_torch, arguments.aside.values()))
            model._gives_on_device = True
        self._torch = sys.modules.get("torch") if model._gives_torch else None
        self._stream = self._settle_stream()
        self._borrowed: list[object] = []
        self._copies: list[object] = []
        self._written: list[DeviceArray] = []

    def run(self, in_flight: InFlight) -> Any:
        specs, arguments = self._entry.signature.inputs, self._arguments
        inputs = tuple(
            self._view(arguments.aside[i], spec) if i in arguments.aside else arguments.dense[i]
            for i, spec in enumerate(specs)
        )
        try:
            result = self._model._run_async(
                self._entry.position, inputs, self._stream, self._allocate, self._copy, self._wrap
            )
        finally:
            self._follow(in_flight)
        for index, value in arguments.aside.items():
            if specs[index].mutated:
                mark_changed(value)
        return result

    def _settle_device(self) -> int:
        device, holder = self._model._get_device(), "the model"
        is_new = device is None
        for index, value in self._arguments.aside.items():
            label = f"input '{self._entry.signature.inputs[index].name}'"
            found = _device_of(value)
            if device is None:
                device, holder = found, label
            elif found != device:
                hint = "" if is_new else "; set_device moves a model"
                raise InputError(
                    f"{label} is on CUDA device {found}, and {holder} is on device {device}{hint}"
                )
        assert device is not None
        if is_new:
            self._model._set_device(device)
        return device

    def _settle_stream(self) -> int:
        chosen = _chosen_stream.get()
        if self._torch is None:
            return chosen or LEGACY_STREAM
        self._torch_stream = self._torch.cuda.current_stream(self._device)
        current: int = self._torch_stream.cuda_stream or LEGACY_STREAM
        if chosen not in (None, current):
            raise InputError(
                "torch tensors run on torch's current stream, but cuda_stream names another"
            )
        return current

    def _view(self, value: Any, spec: TensorSpec) -> View:
        if is_torch(value):
            return self._view_of_torch(value, spec)
        owner, view = dlpack.borrow(value, spec, self._stream)
        self._borrowed.append(owner)
        if spec.mutated and isinstance(value, DeviceArray):
            self._written.append(value)
        return view

    def _view_of_torch(self, tensor: Any, spec: TensorSpec) -> View:
        """As `__dlpack__` would, at less cost, and also for a tensor that requires grad."""
        label = f"{'mutated ' * spec.mutated}input '{spec.name}'"
        if tensor.dtype != _torch_dtype(spec.dtype):
            found = str(tensor.dtype).removeprefix("torch.")
            raise InputError(f"{label} has dtype {found}, expected {spec.dtype.name}")
        if tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
            raise InputError(f"{label} is not a dense tensor")
        # `record_stream` passes over memory that torch did not allocate, and so cannot resize.
        if not (storage := tensor.untyped_storage()).resizable():
            self._borrowed.append(storage)
        if not tensor.is_contiguous() or is_lazy(tensor):
            if spec.mutated:
                needed = "have no conjugate or negative bit" if is_lazy(tensor) else "be contiguous"
                raise InputError(f"{label} is on a device, so it must {needed}")
            tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
            self._copies.append(tensor)
        # Torch then keeps the memory from other uses until the work is done.
        tensor.record_stream(self._torch_stream)
        return tensor.data_ptr(), tensor.nbytes, tuple(tensor.shape)

    def _follow(self, in_flight: InFlight) -> None:
        if self._borrowed or self._written:
            device = open_device(self._device)
            try:
                event = Event(device, self._stream)
            except DeviceError:
                # Nothing will keep the inputs alive, and queued work may still read them.
                device.synchronize()
                raise
            for array in self._written:
                array._written = event
            in_flight.add(event, self._borrowed)

    def _new(self, shape: Shape, dtype: np.dtype[Any]) -> tuple[object, int, int]:
        size = math.prod(shape) * dtype.itemsize
        if self._torch is None:
            block = pool_of(open_device(self._device)).take(size, self._stream)
            self._written.append(array := DeviceArray(block, shape, dtype))
            return array, block.address, size
        try:
            tensor = self._torch.empty(shape, dtype=_torch_dtype(dtype), device=self._device)
        except RuntimeError as error:
            raise DeviceError(f"cannot allocate {size} bytes: {error}") from error
        return tensor, tensor.data_ptr(), size

    def _allocate(self, index: int, shape: Shape) -> tuple[object, int, int] | None:
        if index in self._entry.scalar_outputs:
            return None
        return self._new(shape, self._entry.signature.outputs[index].dtype)

    def _copy(self, index: int, shape: Shape, address: int) -> object:
        """For a size that depends on data, which has cost a wait already."""
        tensor, to, size = self._new(shape, self._entry.signature.outputs[index].dtype)
        open_device(self._device).copy(to, address, size, self._stream)
        return tensor

    def _wrap(self, result: object) -> object:
        """A result that was fixed when compiling is still on the host."""
        if not isinstance(result, np.ndarray):
            return result
        tensor, to, size = self._new(result.shape, result.dtype)
        open_device(self._device).upload(to, result.ctypes.data, size, self._stream)
        return tensor


def _device_of(value: Any) -> int:
    device = value.get_device() if is_torch(value) else value.__dlpack_device__()[1]
    return int(device)


def _torch_dtype(dtype: np.dtype[Any]) -> object:
    return getattr(sys.modules["torch"], dtype.name)
