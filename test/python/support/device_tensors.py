"""Stand-ins for other libraries' device tensors, over the double's memory."""

import ctypes
import functools
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from rnnexport._compiler import compile_mlir

MODELS = Path(__file__).parents[1] / "runtime" / "models"
Deleter = ctypes.CFUNCTYPE(None, c_void_p)
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@functools.cache
def compiled_file(name):
    """One of the CPU runtime's test models. Tests run only its clones."""
    return compile_mlir((MODELS / f"{name}.mlir").read_text(), {}, target="cuda")


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Legacy(ctypes.Structure):
    NAME = b"dltensor"
    _fields_ = (("tensor", DLTensor), ("context", c_void_p), ("deleter", Deleter))


class Versioned(ctypes.Structure):
    NAME = b"dltensor_versioned"
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    )


# What has been exported and not yet deleted, by address.
_exports = {}


@Deleter
def _delete(address):
    _exports.pop(address)[0].borrowers -= 1


class Producer:
    """Exports a copy of `array`, which lies `offset` bytes into its allocation."""

    def __init__(self, cuda, array, *, device=0, offset=0, strides=None, flags=0, version=(1, 1)):
        self.array, self.device, self.offset = np.asarray(array), device, offset
        self.strides, self.flags, self.version = strides, flags, version
        contents = bytes(offset) + self.array.tobytes()
        self.memory = cuda.upload(np.frombuffer(contents or b"\0", np.uint8))
        self.streams, self.borrowers = [], 0

    def read(self):
        flat = self.memory.read()[self.offset :]
        return flat.view(self.array.dtype).reshape(self.array.shape)

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream=None, max_version=None):
        assert max_version[0] == 1
        return self.export(Versioned(version=self.version, flags=self.flags), stream)

    def export(self, managed, stream):
        array, sizes = self.array, c_int64 * self.array.ndim
        kind = TYPE_CODES[array.dtype.kind], array.itemsize * 8, 1
        layout = sizes(*array.shape), self.strides and sizes(*self.strides), self.offset
        managed.tensor = DLTensor(self.memory.address, (2, self.device), array.ndim, *kind, *layout)
        managed.deleter = _delete
        _exports[ctypes.addressof(managed)] = self, managed
        self.streams.append(stream)
        self.borrowers += 1
        return new_capsule(ctypes.addressof(managed), managed.NAME, None)


class LegacyProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.export(Legacy(), stream)


def consume(cuda, capsule, form, stream):
    """Reads a float32 tensor on `stream`, and waits for that stream alone."""
    tensor = form.from_address(capsule_pointer(capsule, form.NAME)).tensor
    array = np.empty(tensor.shape[: tensor.ndim], np.float32)
    assert (tensor.device[0], tensor.code, tensor.bits, tensor.lanes) == (2, 2, 32, 1)
    assert [4 * stride for stride in tensor.strides[: tensor.ndim]] == list(array.strides)
    cuda.call("cuMemcpyDtoHAsync_v2", array, tensor.data + tensor.byte_offset, array.nbytes, stream)
    cuda.call("cuStreamSynchronize", stream)
    return array


class TorchStandIn(torch.Tensor):
    """A CPU tensor that answers as a CUDA one would, since torch cannot start on the double."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda = True

    @classmethod
    def install(cls, cuda, monkeypatch, stream):
        empty = torch.empty
        current = SimpleNamespace(cuda_stream=stream)
        monkeypatch.setattr(cls, "double", cuda, raising=False)
        monkeypatch.setattr(torch.cuda, "current_stream", lambda device: current)
        monkeypatch.setattr(
            torch, "empty", lambda shape, dtype, device: cls.of(empty(shape, dtype=dtype))
        )
        return current

    @classmethod
    def of(cls, tensor):
        self = tensor.as_subclass(cls)
        self.host, self.recorded = tensor.detach(), []
        self.memory = Producer(cls.double, self.host.numpy())
        return self

    def numpy(self):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def get_device(self):
        return 0

    def data_ptr(self):
        assert self.is_contiguous()
        return self.memory.memory.address

    def record_stream(self, stream):
        self.recorded.append(stream)

    def detach(self):
        return self

    def resolve_neg(self):
        return self

    def contiguous(self):
        return self.of(self.host.contiguous())

    def cpu(self):
        return torch.from_numpy(self.memory.read())
