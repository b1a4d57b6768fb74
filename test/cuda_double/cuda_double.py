"""Controls the double of the CUDA driver, which README.md describes."""

import contextlib
import ctypes
import enum
import functools
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from rnnexport._tools import find_tool

PTXAS = shutil.which("ptxas")
HEADER = ".version 7.8\n.target sm_80\n.address_size 64\n"


class Result(enum.IntEnum):
    """Values of `CUresult`."""

    SUCCESS = 0
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    NOT_INITIALIZED = 3
    NO_DEVICE = 100
    INVALID_DEVICE = 101
    INVALID_CONTEXT = 201
    INVALID_PTX = 218
    UNSUPPORTED_PTX_VERSION = 222
    INVALID_HANDLE = 400
    NOT_FOUND = 500
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    LAUNCH_OUT_OF_RESOURCES = 701
    LAUNCH_TIMEOUT = 702
    CONTEXT_IS_DESTROYED = 709
    MISALIGNED_ADDRESS = 716
    LAUNCH_FAILED = 719
    COOPERATIVE_LAUNCH_TOO_LARGE = 720
    NOT_SUPPORTED = 801
    UNKNOWN = 999


COUNTERS = {
    *("launches", "cooperative_launches", "instructions", "waits", "queued", "faults"),
    *("allocations", "pinned_allocations", "bytes_to_device", "bytes_to_host", "bytes_on_device"),
    *("live_bytes", "live_pinned_bytes", "live_allocations", "live_modules", "live_streams"),
    *("live_events", "context_references", "bytes_loaded"),
}


class DriverError(Exception):
    def __init__(self, result, message):
        self.result = Result(result)
        super().__init__(f"{self.result.name}: {message}")


@functools.cache
def library_folder():
    if folder := os.environ.get("RNNEXPORT_CUDA_DOUBLE"):
        return Path(folder)
    return find_tool("rnnexport-compile").parent.parent / "test" / "cuda_double"


@functools.cache
def load_library():
    """Loads the double, so that `dlopen("libcuda.so.1")` finds it from now on."""
    library = ctypes.CDLL(str(library_folder() / "libcuda.so.1"))
    if not hasattr(ctypes.CDLL("libcuda.so.1"), "cudaDoubleReset"):
        pytest.skip("this process has already loaded a real CUDA driver")
    library.cudaDoubleSet.restype = ctypes.c_bool
    library.cudaDoubleGet.restype = ctypes.c_int64
    library.cudaDoubleLastFault.restype = ctypes.c_char_p
    return library


def environment(*, fail=None, **settings):
    """The environment of a subprocess that uses the double. `fail` is (function, call, result)."""
    variables = {f"CUDA_DOUBLE_{name.upper()}": str(int(value)) for name, value in settings.items()}
    if fail:
        variables["CUDA_DOUBLE_FAIL"] = "{}:{:d}:{:d}".format(*fail)
    folders = [str(library_folder()), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {**os.environ, **variables, "LD_LIBRARY_PATH": os.pathsep.join(folders)}


def _to_c(argument):
    if isinstance(argument, DeviceArray):
        return ctypes.c_uint64(argument.address)
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    if isinstance(argument, int):
        return ctypes.c_int64(argument)
    return argument.encode() if isinstance(argument, str) else argument


class DeviceArray:
    """An exact allocation, which is freed when the test ends."""

    def __init__(self, cuda, shape, dtype):
        self.cuda, self.shape, self.dtype = cuda, shape, np.dtype(dtype)
        self.nbytes = int(np.prod(shape)) * self.dtype.itemsize
        self.address = cuda.create("cuMemAlloc_v2", self.nbytes)

    def read(self):
        """Waits for all streams, then copies it to the host."""
        array = np.empty(self.shape, self.dtype)
        self.cuda.call("cuCtxSynchronize")
        self.cuda.call("cuMemcpyDtoH_v2", array, self, self.nbytes)
        return array


class CudaDouble:
    """What the fixture `cuda` gives a test."""

    def __init__(self):
        self.library = load_library()
        self.library.cudaDoubleReset()
        self._cleanups = contextlib.ExitStack()

    def close(self):
        """Finishes all work, and returns the message of a fault that no test expected."""
        self.library.cudaDoubleFinish()
        self._cleanups.close()
        fault = self.fault
        self.library.cudaDoubleReset()
        return fault

    def configure(self, **settings):
        for name, value in settings.items():
            if not self.library.cudaDoubleSet(name.encode(), ctypes.c_int64(value)):
                raise KeyError(name)

    def __getattr__(self, name):
        if name not in COUNTERS:
            raise AttributeError(name)
        return self.library.cudaDoubleGet(name.encode())

    def _checked_name(self, function):
        if not any(hasattr(self.library, function + suffix) for suffix in ("", "_v2")):
            raise KeyError(function)
        return function.encode()

    def calls(self, function):
        """How often a function of the driver has been called."""
        return self.library.cudaDoubleGet(self._checked_name(function))

    def fail(self, function, call=1, result=Result.UNKNOWN):
        """Makes the function's `call`-th call from now fail."""
        self.library.cudaDoubleFail(self._checked_name(function), ctypes.c_int64(call), int(result))

    @property
    def fault(self):
        """The last fault's message, or an empty string."""
        return self.library.cudaDoubleLastFault().decode()

    def recover(self):
        """Forgets the faults so far, and makes the contexts work again."""
        self.library.cudaDoubleRecover()

    @contextlib.contextmanager
    def expect_fault(self, pattern, result=None):
        """The body must cause such a fault. A `DriverError` from it is caught."""
        returned = None
        try:
            yield
        except DriverError as error:
            returned = error.result
        fault = self.fault
        self.recover()
        assert re.search(pattern, fault), f"expected {pattern!r}, but the fault was {fault!r}"
        assert result in (None, returned)

    # The rest is for tests that call the driver themselves.

    def call(self, function, *arguments):
        """Integers, strings, arrays and device arrays are converted."""
        if result := getattr(self.library, function)(*map(_to_c, arguments)):
            raise DriverError(result, self.fault or function)

    def query(self, function, *arguments, kind=ctypes.c_int):
        """Calls a function whose first argument receives its result."""
        result = kind()
        self.call(function, ctypes.byref(result), *arguments)
        return result.value

    def create(self, function, *arguments):
        """Returns a new handle or address, which is released when the test ends."""
        handle = self.query(function, *arguments, kind=ctypes.c_uint64)
        release = {
            "cuMemAlloc_v2": "cuMemFree_v2",
            "cuMemAllocHost_v2": "cuMemFreeHost",
            "cuStreamCreate": "cuStreamDestroy_v2",
            "cuEventCreate": "cuEventDestroy_v2",
            "cuModuleLoadDataEx": "cuModuleUnload",
        }[function]
        self._cleanups.callback(getattr(self.library, release), _to_c(handle))
        return handle

    def use_device(self, device=0):
        """Makes a device's primary context current until the test ends."""
        self.call("cuInit", 0)
        context = self.query("cuDevicePrimaryCtxRetain", device, kind=ctypes.c_uint64)
        self._cleanups.callback(self.library.cuDevicePrimaryCtxRelease_v2, device)
        self.call("cuCtxPushCurrent_v2", context)
        self._cleanups.callback(self.library.cuCtxPopCurrent_v2, None)
        return context

    def empty(self, shape, dtype=np.float32):
        return DeviceArray(self, shape, dtype)

    def upload(self, array):
        array = np.asarray(array, order="C")
        copy = self.empty(array.shape, array.dtype)
        self.call("cuMemcpyHtoD_v2", copy, array, array.nbytes)
        self.call("cuStreamSynchronize", 0)
        return copy

    def load(self, ptx):
        """Returns a module. If that fails, the error's message is the JIT's log."""
        log = ctypes.create_string_buffer(1000)
        options = (ctypes.c_int * 2)(5, 6)
        values = (ctypes.c_void_p * 2)(ctypes.addressof(log), len(log))
        try:
            return self.create("cuModuleLoadDataEx", ptx, 2, options, values)
        except DriverError as error:
            raise DriverError(error.result, log.value.decode()) from None

    def function(self, module, name):
        return self.query("cuModuleGetFunction", module, name, kind=ctypes.c_uint64)

    def launch(self, function, blocks, threads, *arguments, shared=0, stream=0, together=False):
        """Queues a kernel. Its arguments are device arrays and NumPy scalars."""
        values = [
            np.array(each.address, np.uint64) if isinstance(each, DeviceArray) else np.array(each)
            for each in arguments
        ]
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = [(*np.atleast_1d(each).tolist(), 1, 1)[:3] for each in (blocks, threads)]
        common = (function, *sizes[0], *sizes[1], shared, stream, pointers)
        if together:
            self.call("cuLaunchCooperativeKernel", *common)
        else:
            self.call("cuLaunchKernel", *common, None)
