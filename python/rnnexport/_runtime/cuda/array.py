"""The results of a call whose device tensors are not torch's."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from rnnexport._runtime import _native
from rnnexport._runtime.cuda import dlpack
from rnnexport._runtime.cuda.device import LEGACY_STREAM, Event
from rnnexport._runtime.cuda.memory import Block, pool_of

_NO_STREAM = -1


class DeviceArray:
    """A dense array on a CUDA device. Pass it to any `from_dlpack`, or to a compiled model."""

    def __init__(self, block: Block, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._block, self._shape, self._dtype = block, shape, dtype
        self._written: Event | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def device(self) -> int:
        """The number of the CUDA device."""
        return self._block.device.number

    def numpy(self) -> NDArray[Any]:
        """A copy on the host. Waits for the call that made the array."""
        array = np.empty(self._shape, self._dtype)
        if self._written is not None:
            self._written.wait()
        self._block.device.download(
            array.ctypes.data, self._block.address, array.nbytes, LEGACY_STREAM
        )
        return array

    def _viewed_as(self, shape: tuple[int, ...]) -> DeviceArray:
        """Changes the shape of a result that nobody else has seen yet."""
        self._shape = shape
        return self

    def _beside(self, array: NDArray[Any]) -> DeviceArray:
        """A copy of a host array, on this one's device."""
        array = np.array(array, order="C")
        block = pool_of(self._block.device).take(array.nbytes, LEGACY_STREAM)
        block.device.upload(block.address, array.ctypes.data, array.nbytes, LEGACY_STREAM)
        return DeviceArray(block, array.shape, array.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        here = self.__dlpack_device__()
        there = here if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        if there not in (here, (dlpack.CPU, 0)):
            raise BufferError(f"{self!r} can be exported only to its own device or to the CPU")
        if there != here and copy is False:
            raise BufferError("a DeviceArray cannot be exported to the CPU without a copy")
        if not isinstance(stream, int | None) or (stream or 0) < _NO_STREAM:
            raise ValueError(f"the stream is {stream!r}, expected the handle of a CUDA stream")
        owner: Block | NDArray[Any]
        if there != here:
            owner = self.numpy()
            address = owner.ctypes.data
        else:
            stream = stream or LEGACY_STREAM
            owner = self._copy_for(stream) if copy else self._lend_to(stream)
            address = owner.address
        return _native.make_capsule(
            owner,
            address if math.prod(self._shape) else 0,
            there,
            dlpack.type_of(self._dtype),
            self._shape,
            0 if owner is self._block else dlpack.IS_COPY,
            max_version is not None and max_version[0] >= dlpack.VERSION[0],
        )

    def _lend_to(self, stream: int) -> Block:
        self._block.note_use_on(stream)
        if stream != _NO_STREAM and self._written is not None:
            self._written.precede(stream)
        return self._block

    def _copy_for(self, stream: int) -> Block:
        """Waits, so that no later write to this array can reach the copy."""
        device, size = self._block.device, math.prod(self._shape) * self._dtype.itemsize
        working = LEGACY_STREAM if stream == _NO_STREAM else stream
        source, copy = self._lend_to(working), pool_of(device).take(size, working)
        copy.note_use_on(stream)
        device.copy(copy.address, source.address, size, working)
        return copy

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a DeviceArray is on a CUDA device; numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled or copied; numpy() copies it to the host")

    def __repr__(self) -> str:
        return f"<DeviceArray {self._dtype}{list(self._shape)} on CUDA device {self.device}>"
