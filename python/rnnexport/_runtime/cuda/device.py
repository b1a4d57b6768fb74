"""The CUDA devices that Python has opened, and events on them."""

from __future__ import annotations

import functools

from rnnexport._runtime._native import Device

# The handles of the default streams. DLPack numbers them in the same way.
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2


@functools.cache
def open_device(number: int) -> Device:
    return Device(number)


class Event:
    """The end of the work that a stream has been given so far.

    The collector runs the finalizers of a cycle, or of an exiting Python, in any order. So another
    may use an event after its own has run, and then waits for the whole device.
    """

    _handle: int | None = None

    def __init__(self, device: Device, stream: int) -> None:
        self._device, self._handle = device, device.record_event(stream)

    def __del__(self) -> None:
        handle, self._handle = self._handle, None
        # The device may have failed, or Python may be on its way out.
        try:
            if handle is not None:
                self._device.destroy_event(handle)
        except Exception:
            pass

    def is_done(self) -> bool:
        if self._handle is not None:
            return self._device.is_event_done(self._handle)
        self.wait()
        return True

    def wait(self) -> None:
        if self._handle is not None:
            self._device.wait_for_event(self._handle)
        else:
            self._device.synchronize()

    def precede(self, stream: int) -> None:
        """Makes the stream's later work wait, but not the host."""
        if self._handle is not None:
            self._device.order_after_event(stream, self._handle)
        else:
            self.wait()
