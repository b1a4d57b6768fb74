"""Does dyld's work ahead of time, so that a dylib's machine code runs in a Linux program."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

from platform_driver import LLVM, PROGRAMS, output_of

_SEGMENT, _INITIALIZERS = 0x19, 9
_STAND_INS = set(re.findall(r"darwin_(\w+)\(", (PROGRAMS / "libsystem.c").read_text()))


def load_commands(file: bytes) -> Iterator[tuple[int, bytes]]:
    position = 32
    for _ in range(*struct.unpack_from("<I", file, 16)):
        kind, size = struct.unpack_from("<II", file, position)
        yield kind, file[position : position + size]
        position += size


def as_assembly(dylib: Path) -> Path:
    """The image as it lies in memory, with each pointer and export left to Linux's linker."""
    image, initializers = _map(dylib.read_bytes())
    flat = dylib.with_suffix(".image")
    flat.write_bytes(image)

    def table(kind: str, pattern: str) -> list[tuple[int, str]]:
        text = output_of(LLVM / "llvm-objdump", "--macho", f"--{kind}", dylib)
        rows = re.findall(rf"\b0x([0-9A-F]{{8}}) +{pattern}$", text, re.M)
        return [(int(address, 16), name) for address, name in rows]

    def own(address: int) -> str:
        return f"image + {struct.unpack_from('<Q', image, address)[0]}"

    pointers = {address: own(address) for address, _ in table("rebase", "(pointer)")}
    imports = table("bind", r"pointer +0 \S+ +_?(\w+)") + table("lazy-bind", r"\S+ +_(\w+)")
    pointers |= {at: f"darwin_{name}" if name in _STAND_INS else name for at, name in imports}

    lines, start = ['.section .dylib, "awx"', ".balign 16384", "image:"], 0
    for address in sorted(pointers):
        lines += [f'.incbin "{flat}", {start}, {address - start}', f".quad {pointers[address]}"]
        start = address + 8
    lines.append(f'.incbin "{flat}", {start}')
    for address, name in table("exports-trie", r"_(\w+)"):
        lines += [f".globl {name}", f".set {name}, image + {address}"]
    lines += ['.section .init_array, "aw"', *(f".quad {own(at)}" for at in initializers)]
    dylib.with_suffix(".s").write_text("\n".join([*lines, ""]))
    return dylib.with_suffix(".s")


def _map(file: bytes) -> tuple[bytearray, list[int]]:
    """Also gives the addresses of the pointers to initializers."""
    image, initializers = bytearray(), []
    for kind, command in load_commands(file):
        if kind != _SEGMENT:
            continue
        address, size, offset, stored = struct.unpack_from("<4Q", command, 24)
        assert address == len(image)
        image += file[offset : offset + stored].ljust(size, b"\0")
        for start, length, flags in struct.iter_unpack("<32xQQ16xI12x", command[72:]):
            if flags & 0xFF == _INITIALIZERS:
                initializers += range(start, start + length, 8)
    return image, initializers
