from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

class Stream:
    """One stream of a library. A subclass gives `_convert_and_call` and the two refusals.

    Methods are known by their positions among the plans.
    """

    _gives_torch: bool
    """What a method with no inputs does: it follows the last call that had any."""
    _gives_on_device: bool
    """Whether that call had device tensors, which a flush then gives too."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def __getattr__(self, name: str, /) -> Any:
        """A method that `_name_methods` was given."""
    def _open(
        self,
        path: str,
        name: str,
        threads: int,
        plans: tuple[tuple[str, bool, object], ...],
        main: int,
        /,
    ) -> None:
        """Each plan follows the prefix of its functions, and whether it is a flush.

        `main` is -1 if a call is refused.
        """
    def _bind(self, method: int, /) -> Callable[..., Any]: ...
    def _name_methods(self, positions: dict[str, int], /) -> None: ...
    def _run(
        self, method: int, inputs: tuple[NDArray[Any], ...], returns_torch: bool, /
    ) -> Any: ...
    def _run_flat(
        self, method: int, inputs: tuple[NDArray[Any], ...], /
    ) -> tuple[NDArray[Any], ...]:
        """Gives the outputs in the order of the signature, as `_nest` takes them."""
    def _nest(self, method: int, outputs: tuple[NDArray[Any], ...], /) -> Any: ...
    def _run_async(
        self,
        method: int,
        inputs: tuple[NDArray[Any] | tuple[int, int, tuple[int, ...]], ...],
        cuda_stream: int,
        allocate: Callable[[int, tuple[int, ...]], tuple[object, int, int] | None],
        copy: Callable[[int, tuple[int, ...], int], object],
        wrap: Callable[[Any], object],
        /,
    ) -> Any:
        """A device tensor is its address, size in bytes and shape. See `DeviceResults`."""
    def _set_device(self, device: int, /) -> None: ...
    def _get_device(self) -> int | None: ...
    def _interrupt(self) -> bool:
        """Makes the running and waiting calls raise `InterruptedError`. False if there are none."""
    def _reset(self) -> None: ...
    def _seed(self, key: int, /) -> None: ...
    def _get_state(self) -> list[NDArray[Any]]: ...
    def _set_state(self, state: tuple[NDArray[Any], ...], /) -> None: ...

class Device:
    """The primary context of a CUDA device, which this process then keeps for good.

    A model's library must have started the driver. Addresses, streams and events are integers.
    The methods leave the thread's own context as it was, release the GIL while the driver works,
    and raise `DeviceError`, as they always do in a forked process.
    """

    def __new__(cls, number: int, /) -> Device: ...
    @property
    def number(self) -> int: ...
    def check_not_forked(self) -> None: ...
    def synchronize(self) -> None: ...
    def allocate(self, size: int, /) -> int | None:
        """None if the device is out of memory."""
    def free(self, address: int, /) -> None: ...
    def upload(self, to: int, source: int, size: int, stream: int, /) -> None:
        """Like `download` and `copy`, it waits for the stream."""
    def download(self, to: int, source: int, size: int, stream: int, /) -> None: ...
    def copy(self, to: int, source: int, size: int, stream: int, /) -> None: ...
    def record_event(self, stream: int, /) -> int:
        """A new event, at the end of the stream's work so far."""
    def destroy_event(self, event: int, /) -> None: ...
    def wait_for_event(self, event: int, /) -> None: ...
    def is_event_done(self, event: int, /) -> bool: ...
    def order_after_event(self, stream: int, event: int, /) -> None: ...

def use_torch(tensor_type: type, to_torch: Callable[[NDArray[Any]], object], /) -> None:
    """Lets calls take and return torch tensors."""

def take_capsule(
    capsule: object, /
) -> tuple[
    object, int, tuple[int, int], tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, int
]:
    """Consumes a DLPack capsule, or raises `BufferError`.

    Gives an object that owns the tensor, then its address, device, type, shape, strides and flags.
    """

def make_capsule(
    owner: object,
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int, int],
    shape: tuple[int, ...],
    flags: int,
    is_versioned: bool,
    /,
) -> object:
    """A DLPack capsule for a dense tensor, which keeps `owner` alive."""

def sample(
    address: int, tallies: object, work: Callable[[], tuple[int, float]], /
) -> tuple[int, float]:
    """Returns `work()`, during which a timer tallies the values of the int64 at the address."""
