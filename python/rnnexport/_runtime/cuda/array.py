"""The results of a call whose device tensors are not torch's."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from rnnexport._runtime import _native
from rnnexport._runtime.cuda import dlpack
from rnnexport._runtime.cuda.driver import LEGACY_STREAM, Event
from rnnexport._runtime.cuda.memory import Block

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
        self._block.device.copy_and_wait(
            "cuMemcpyDtoHAsync_v2",
            array.ctypes.data,
            self._block.address,
            array.nbytes,
            LEGACY_STREAM,
        )
        return array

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
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only exported in place; numpy() makes a copy")
        if not isinstance(stream, int | None) or (stream or 0) < _NO_STREAM:
            raise ValueError(f"the stream is {stream!r}, expected the handle of a CUDA stream")
        stream = stream or LEGACY_STREAM
        self._block.note_use_on(stream)
        if stream != _NO_STREAM and self._written is not None:
            self._written.precede(stream)
        return _native.make_capsule(
            self._block,
            self._block.address if math.prod(self._shape) else 0,
            self.device,
            dlpack.type_of(self._dtype),
            self._shape,
            max_version is not None and max_version[0] >= dlpack.VERSION[0],
        )

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a DeviceArray is on a CUDA device; numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled or copied; numpy() copies it to the host")

    def __repr__(self) -> str:
        return f"<DeviceArray {self._dtype}{list(self._shape)} on CUDA device {self.device}>"
