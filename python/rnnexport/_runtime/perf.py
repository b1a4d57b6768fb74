"""Lets Linux's `perf` find the symbols of a library that is loaded from a file with no name."""

from __future__ import annotations

import contextlib
import os
import secrets
import struct
from pathlib import Path

from rnnexport._unnamed import UnnamedFile

# perf sets this for the programs that it starts. It copies their libraries there.
_VARIABLE = "PERF_BUILDID_DIR"

# Where the section table is, its entries' size and number, and which holds the names.
_ELF_HEADER = struct.Struct("<40xQ10xHHH")
# Name, offset and size.
_SECTION = struct.Struct("<I20xQQ")
_WEIGHTS = b".rodata\0"


def file_for_library(image: bytes) -> UnnamedFile:
    """An empty file to load the library from. Under perf, its code is also left on disk."""
    if cache := os.environ.get(_VARIABLE):
        with contextlib.suppress(OSError, struct.error):
            folder = Path(cache, "rnnexport")
            folder.mkdir(parents=True, exist_ok=True)
            if not os.statvfs(folder).f_flag & os.ST_NOEXEC:
                return _file_with_twin(folder / f"model-{secrets.token_hex(8)}.so", image)
    return UnnamedFile()


def _file_with_twin(path: Path, image: bytes) -> UnnamedFile:
    start, end = _find_weights(image)
    flags = os.O_CREAT | os.O_EXCL
    file = UnnamedFile(os.open(path, flags | os.O_RDWR, 0o600))
    path.unlink()
    # That is how the kernel now spells the file's name, and so where perf will look.
    with os.fdopen(os.open(f"{path} (deleted)", flags | os.O_WRONLY, 0o600), "wb") as twin:
        twin.write(image[:start])
        twin.seek(end)
        twin.write(image[end:])
    return file


def _find_weights(image: bytes) -> tuple[int, int]:
    table, entry_size, count, names = _ELF_HEADER.unpack_from(image)
    _, names_start, _ = _SECTION.unpack_from(image, table + names * entry_size)
    for number in range(count):
        name, offset, size = _SECTION.unpack_from(image, table + number * entry_size)
        if image.startswith(_WEIGHTS, names_start + name):
            return offset, offset + size
    raise FileNotFoundError("the library has lost its table of sections")
