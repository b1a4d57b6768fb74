"""A compiled model and device memory through ctypes, with no need of the rnnexport package."""

import ctypes
import json
import math
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# In the order of rnnexport_dtype.
DTYPES = (
    *("unset", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)


class ModelError(Exception):
    """A call failed, with this message."""


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("capacity", c_size_t),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * 8),
    )

    def empty_array(self) -> Array:
        return np.empty(self.shape[: self.rank], DTYPES[self.dtype])


def describe(array: Array, address: int) -> Tensor:
    return Tensor(address, array.nbytes, DTYPES.index(array.dtype.name), array.ndim, array.shape)


class Gpu:
    """Makes a device's primary context current, which is the one that PyTorch uses too."""

    def __init__(self, number: int) -> None:
        self.number, self._driver = number, ctypes.CDLL("libcuda.so.1")
        self._allocations: list[int] = []
        device, context, name = c_int(), c_void_p(), ctypes.create_string_buffer(256)
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), number)
        self._call("cuDeviceGetName", name, len(name), device)
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxSetCurrent", context)
        self.name = name.value.decode()

    def wait(self) -> None:
        self._call("cuCtxSynchronize")

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(max(size, 1)))
        self._allocations.append(address.value)
        return address.value

    def free_all(self) -> None:
        self.wait()
        while self._allocations:
            self._call("cuMemFree_v2", c_uint64(self._allocations.pop()))

    def upload(self, array: Array) -> Tensor:
        address, host = self.allocate(array.nbytes), c_void_p(array.ctypes.data)
        self._call("cuMemcpyHtoD_v2", c_uint64(address), host, c_size_t(array.nbytes))
        self.wait()
        return describe(array, address)

    def download(self, tensor: Tensor) -> Array:
        array = tensor.empty_array()
        self.wait()
        host = c_void_p(array.ctypes.data)
        self._call("cuMemcpyDtoH_v2", host, c_uint64(tensor.data), c_size_t(array.nbytes))
        return array

    def _call(self, name: str, *arguments: object) -> None:
        if result := self._driver[name](*arguments):
            raise ModelError(f"{name} failed with CUDA error {result}")


class Model:
    """One stream of a library whose symbols start with its file's stem."""

    def __init__(self, path: Path, gpu: Gpu) -> None:
        self._library, self._name, self._gpu = ctypes.CDLL(str(path.resolve())), path.stem, gpu
        self._stream = c_void_p()
        self._function("error").restype = self._function("signature").restype = c_char_p
        self._output_count = len(json.loads(self._function("signature")())["outputs"])
        self._check(self._function("create")(byref(self._stream)))
        self._call("set_device", gpu.number)

    def close(self) -> None:
        self._function("destroy")(self._stream)

    def reset(self) -> None:
        self._call("reset")

    def run_from_host(self, arrays: Sequence[Array]) -> list[Array]:
        inputs = (Tensor * len(arrays))(*(describe(array, array.ctypes.data) for array in arrays))
        outputs = (Tensor * self._output_count)()
        self._call("run", inputs, outputs)
        results = [output.empty_array() for output in outputs]
        for result, output in zip(results, outputs, strict=True):
            ctypes.memmove(result.ctypes.data, output.data, result.nbytes)
        return results

    def run_on_device(self, arrays: Sequence[Array]) -> list[Array]:
        call, outputs = self.bind(arrays)
        call()
        return [self._gpu.download(output) for output in outputs]

    def bind(self, arrays: Sequence[Array]) -> tuple[Callable[[], None], Any]:
        """A function that queues a call on the default stream, and the outputs that it fills."""
        inputs = (Tensor * len(arrays))(*map(self._gpu.upload, arrays))
        outputs = (Tensor * self._output_count)()
        self._call("output_shapes", inputs, outputs)
        for output in outputs:
            if -1 not in (shape := output.shape[: output.rank]):
                output.capacity = math.prod(shape) * np.dtype(DTYPES[output.dtype]).itemsize
                output.data = self._gpu.allocate(output.capacity)
        run, stream = self._function("run_async"), self._stream
        return lambda: self._check(run(stream, inputs, outputs, None)), outputs

    def _function(self, name: str) -> Any:
        return getattr(self._library, f"{self._name}_{name}")

    def _call(self, name: str, *arguments: object) -> None:
        self._check(self._function(name)(self._stream, *arguments))

    def _check(self, status: int) -> None:
        if status != 0:
            raise ModelError(self._function("error")(self._stream).decode())
