"""usage: mutation_calls.py LIBRARY SEED. Calls each method of `mutant` on inputs of many sizes."""

import ctypes
import json
import math
import mmap
import random
import sys
import time

CALL_SECONDS = 0.5
_DEVICE_FAILED = 7
# In the order of rnnexport_dtype, with the bytes of some ordinary values.
_VALUES = {
    "bool": ["00", "01"],
    **{
        f"{sign}int{8 * size}": [
            n.to_bytes(size, "little", signed=True).hex() for n in range(-1, 5)
        ]
        for sign in ("", "u")
        for size in (1, 2, 4, 8)
    },
    "float16": ["0000", "0038", "00c0"],
    "bfloat16": ["0000", "003f", "00c0"],
    "float32": ["00000000", "0000003f", "000000c0"],
    "float64": ["0000000000000000", "000000000000e03f", "00000000000000c0"],
    "complex64": ["0000003f000000c0"],
    "complex128": ["000000000000e03f00000000000000c0"],
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("capacity", ctypes.c_size_t),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 8),
    )


_STOP_CHECK = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int32)


def _before_guard(data: bytes) -> ctypes.Array:
    """A copy that ends where the memory does."""
    room = -(-len(data) // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = mmap.mmap(-1, room + mmap.PAGESIZE)
    pages[room - len(data) : room] = data
    copy = (ctypes.c_char * len(data)).from_buffer(pages, room - len(data))
    guard = ctypes.c_void_p(ctypes.addressof(copy) + len(data))
    ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0)
    return copy


def _input(fields: dict, size: int | None, rng: random.Random) -> tuple[_Tensor, ctypes.Array]:
    shape = [
        fixed if isinstance(fixed, int) else rng.randint(0, 9) if size is None else size
        for fixed in fields["shape"]
    ]
    count = math.prod(shape)
    # One that is too large goes without its data, and must be refused.
    values = rng.choices(_VALUES[fields["dtype"]], k=count if count < 1 << 20 else 0)
    data = _before_guard(bytes.fromhex("".join(values)))
    dtype = list(_VALUES).index(fields["dtype"]) + 1
    return _Tensor(ctypes.addressof(data), len(data), dtype, len(shape), tuple(shape)), data


def _make_calls(path: str, rng: random.Random) -> None:
    """A call may fail. One that goes on is asked to stop, as the program may want that."""
    library = ctypes.CDLL(path)
    library.mutant_signature.restype = library.mutant_error.restype = ctypes.c_char_p
    signature = json.loads(library.mutant_signature())
    stream, deadline = ctypes.c_void_p(), 0.0
    if library.mutant_create(ctypes.byref(stream)) != 0:
        return

    def call(function: str, *arguments: object) -> None:
        if library[function](stream, *arguments) == _DEVICE_FAILED:
            sys.exit(library.mutant_error(stream).decode())

    check = _STOP_CHECK(lambda *_: time.process_time() > deadline)
    library.mutant_set_stop_check(stream, check, None)
    for method in signature.get("methods", [signature]):
        prefix = f"mutant_{method['symbol']}" if "symbol" in method else "mutant"
        for size in (3, 1, 0, 2, 37, None, None, None):
            inputs = [_input(fields, size, rng) for fields in method["inputs"]]
            tensors = (_Tensor * len(inputs))(*(tensor for tensor, _ in inputs))
            outputs = _Tensor * len(method["outputs"])
            deadline = time.process_time() + CALL_SECONDS
            call(f"{prefix}_run", tensors, outputs())
            if size != 3 and hasattr(library, f"{prefix}_flush"):
                call(f"{prefix}_flush", outputs())
            if time.process_time() > deadline:
                break
    library.mutant_destroy(stream)


if __name__ == "__main__":
    _make_calls(sys.argv[1], random.Random(sys.argv[2]))
