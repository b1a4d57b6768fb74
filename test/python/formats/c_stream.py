"""The C interface of a model with one float32 input and output, through ctypes."""

import ctypes

import numpy as np

FLOAT32 = 12


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_float)),
        ("capacity", ctypes.c_size_t),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 8),
    )


class CStream:
    def __init__(self, path):
        self._library, self._name, self._stream = ctypes.CDLL(path), path.stem, ctypes.c_void_p()

    def __enter__(self):
        assert self._library[f"{self._name}_create"](ctypes.byref(self._stream)) == 0
        return self

    def __exit__(self, *_):
        self.call("destroy")

    def call(self, function, *arguments):
        return self._library[f"{self._name}_{function}"](self._stream, *arguments)

    def run(self, x):
        data = x.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        return self._output_of(
            "run", ctypes.byref(Tensor(data, x.nbytes, FLOAT32, x.ndim, x.shape))
        )

    def flush(self):
        return self._output_of("flush")

    def _output_of(self, function, *inputs):
        result = Tensor()
        assert self.call(function, *inputs, ctypes.byref(result)) == 0
        return np.ctypeslib.as_array(result.data, result.shape[: result.rank]).copy()
