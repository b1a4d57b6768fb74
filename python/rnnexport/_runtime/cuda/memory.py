"""Device memory for results, which is kept for reuse because freeing it waits for the device."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections import defaultdict

from rnnexport._errors import DeviceError
from rnnexport._runtime._native import Device
from rnnexport._runtime.cuda.device import PER_THREAD_STREAM

_MOST_SPARE_BYTES = 256 << 20
_SMALLEST_BLOCK = 512


class Block:
    """One allocation, which goes back to its pool with its last reference."""

    def __init__(self, pool: Pool, address: int, size: int, stream: int) -> None:
        self.device, self.address = pool.device, address
        self._pool, self._size = pool, size
        # The only stream that has used the block, or None.
        self._stream = None if stream == PER_THREAD_STREAM else stream

    def __del__(self) -> None:
        self._pool.put_back(self.address, self._size, self._stream)

    def note_use_on(self, stream: int) -> None:
        if stream != self._stream:
            self._stream = None


class Pool:
    """A spare block is free at once for the one stream that used it, and else after a wait."""

    def __init__(self, device: Device) -> None:
        self.device = device
        # Reentrant, since collecting garbage can put a block back at any time. A forked
        # child must not take it, since it may have been held at the fork.
        self._lock = threading.RLock()
        self._spare: defaultdict[tuple[int, int | None], list[int]] = defaultdict(list)
        self._spare_bytes = 0

    def take(self, size: int, stream: int) -> Block:
        self.device.check_not_forked()
        # Eight sizes to each power of two let nearby lengths share blocks.
        step = max(_SMALLEST_BLOCK, 1 << max(size.bit_length() - 4, 0))
        size = max(-(-size // step), 1) * step
        address = self._take_spare(size, stream)
        if address is None and (address := self._take_spare(size, None)) is not None:
            self.device.synchronize()
        return Block(self, address or self._allocate(size), size, stream)

    def put_back(self, address: int, size: int, stream: int | None) -> None:
        with contextlib.suppress(DeviceError):
            self.device.check_not_forked()
            with self._lock:
                self._spare[size, stream].append(address)
                self._spare_bytes += size
            if self._spare_bytes > _MOST_SPARE_BYTES:
                self._free_spares()

    def _take_spare(self, size: int, stream: int | None) -> int | None:
        with self._lock:
            if not (addresses := self._spare.get((size, stream))):
                return None
            self._spare_bytes -= size
            return addresses.pop()

    def _allocate(self, size: int) -> int:
        def attempt() -> int | None:
            return self.device.allocate(size) if size < 2**63 else None

        if (address := attempt()) is None:
            self._free_spares()
            if (address := attempt()) is None:
                raise DeviceError(f"cannot allocate {size} bytes: the CUDA device is out of memory")
        return address

    def _free_spares(self) -> None:
        empty: defaultdict[tuple[int, int | None], list[int]] = defaultdict(list)
        with self._lock:
            spare, self._spare, self._spare_bytes = self._spare, empty, 0
        self.device.synchronize()
        for addresses in spare.values():
            for address in addresses:
                self.device.free(address)


@functools.cache
def pool_of(device: Device) -> Pool:
    return Pool(device)
