"""The little that Python needs of the CUDA driver, which a model's library has started."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from rnnexport._errors import DeviceError

# The handles of the default streams. DLPack numbers them in the same way.
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

# A test compares these with the toolkit's header.
CUDA_ERROR_OUT_OF_MEMORY = 2
CUDA_ERROR_NOT_READY = 600
CU_EVENT_DISABLE_TIMING = 2
FUNCTIONS: dict[str, list[Any]] = {
    "cuGetErrorString": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuCtxSynchronize": [],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemcpyHtoDAsync_v2": [c_uint64, c_void_p, c_size_t, c_void_p],
    "cuMemcpyDtoHAsync_v2": [c_void_p, c_uint64, c_size_t, c_void_p],
    "cuMemcpyDtoDAsync_v2": [c_uint64, c_uint64, c_size_t, c_void_p],
    "cuStreamSynchronize": [c_void_p],
    "cuStreamWaitEvent": [c_void_p, c_void_p, c_uint],
    "cuEventCreate": [POINTER(c_void_p), c_uint],
    "cuEventRecord": [c_void_p, c_void_p],
    "cuEventQuery": [c_void_p],
    "cuEventSynchronize": [c_void_p],
    "cuEventDestroy_v2": [c_void_p],
}


class Device:
    """A device's primary context, which this process then keeps for good."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._process = os.getpid()
        self._driver = ctypes.CDLL("libcuda.so.1")
        for name, parameters in FUNCTIONS.items():
            getattr(self._driver, name).argtypes = parameters
        handle, self._context = c_int(), c_void_p()
        self._check("cuDeviceGet", byref(handle), number)
        self._check("cuDevicePrimaryCtxRetain", byref(self._context), handle)

    def call(self, name: str, *arguments: object, allow: int = 0) -> bool:
        """Calls the driver in the device's context. False stands for the error `allow`."""
        with self._current():
            return self._check(name, *arguments, allow=allow)

    def copy_and_wait(self, name: str, to: int, source: int, size: int, stream: int) -> None:
        if size > 0:
            self.call(name, to, source, size, stream)
            self.call("cuStreamSynchronize", stream)

    def check_not_forked(self) -> None:
        if os.getpid() != self._process:
            raise DeviceError("a forked process cannot use its parent's device memory")

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        self.check_not_forked()
        self._check("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent_v2(byref(c_void_p()))

    def _check(self, name: str, *arguments: object, allow: int = 0) -> bool:
        result: int = getattr(self._driver, name)(*arguments)
        if result in (0, allow):
            return result == 0
        meaning = c_char_p()
        self._driver.cuGetErrorString(result, byref(meaning))
        reason = (meaning.value or b"unknown error").decode()
        raise DeviceError(f"{name} failed on CUDA device {self.number}: {reason} ({result})")


@functools.cache
def open_device(number: int) -> Device:
    return Device(number)


class Event:
    """The end of the work that a stream has been given so far.

    The collector runs the finalizers of a cycle, or of an exiting Python, in any order. So another
    may use an event after its own has run, and then waits for the whole device.
    """

    def __init__(self, device: Device, stream: int) -> None:
        self._device, self._handle = device, c_void_p()
        device.call("cuEventCreate", byref(self._handle), CU_EVENT_DISABLE_TIMING)
        device.call("cuEventRecord", self._handle, stream)

    def __del__(self) -> None:
        handle, self._handle.value = self._handle.value, None
        # The device may have failed, or Python may be on its way out.
        try:
            if handle:
                self._device.call("cuEventDestroy_v2", handle)
        except Exception:
            pass

    def is_done(self) -> bool:
        if not self._handle:
            return self._device.call("cuCtxSynchronize")
        return self._device.call("cuEventQuery", self._handle, allow=CUDA_ERROR_NOT_READY)

    def wait(self) -> None:
        if self._handle:
            self._device.call("cuEventSynchronize", self._handle)
        else:
            self._device.call("cuCtxSynchronize")

    def precede(self, stream: int) -> None:
        """Makes the stream's later work wait, but not the host."""
        if self._handle:
            self._device.call("cuStreamWaitEvent", stream, self._handle, 0)
        else:
            self.wait()
