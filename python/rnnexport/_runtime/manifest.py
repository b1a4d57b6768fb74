"""Identifies and checks a library file. The system's loader would crash on a damaged one."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rnnexport._errors import LoadError

_MANIFEST_VERSION = 1
_NOTE_OWNER = b"rnnexport\0"
_MACHINES = {62: "x86_64", 183: "aarch64"}
_FOREIGN = {b"MZx\0": "Windows", b"\xcf\xfa\xed\xfe": "macOS or iOS", b"\0asm": "WebAssembly"}

# Identity, type, machine; where the segment table is, and its entries' size and number.
_ELF_HEADER = struct.Struct("<16sHH12xQ14xHH6x")
_ELF_IDENTITY = b"\x7fELF\x02\x01\x01"
_SHARED_OBJECT = 3
_SEGMENT = struct.Struct("<IIQQQQQQ")
_LOAD, _NOTE = 1, 4
_NOTE_HEADER = struct.Struct("<III")
_CHECKSUM = struct.Struct("<I")


@dataclass(frozen=True)
class Manifest:
    name: str
    """The prefix of the library's symbols."""
    machine: str
    signature: dict[str, Any]
    header: str


class _Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    size: int
    memory_size: int
    alignment: int


def foreign_platform(start: bytes) -> str | None:
    """What a file that starts so is for, if it is a library of another format than ELF."""
    return next((name for magic, name in _FOREIGN.items() if start.startswith(magic)), None)


def read_manifest(image: bytes) -> Manifest:
    """Raises `LoadError` unless `image` is a whole library from rnnexport."""
    if platform := foreign_platform(image):
        raise LoadError(
            f"it is a library for {platform}, and Python takes those for Linux; "
            'compile the model for the target "cpu" to run it here'
        )
    if not image.startswith(_ELF_IDENTITY):
        raise LoadError("not a library compiled by rnnexport")
    try:
        return _read(image)
    except (struct.error, OverflowError) as error:
        raise LoadError("the library is cut short or damaged") from error


def _read(image: bytes) -> Manifest:
    _, kind, machine, table, entry_size, count = _ELF_HEADER.unpack_from(image)
    if kind != _SHARED_OBJECT or machine not in _MACHINES or entry_size != _SEGMENT.size:
        raise LoadError("not a shared library compiled by rnnexport")
    segments = [
        _Segment(*_SEGMENT.unpack_from(image, table + i * entry_size)) for i in range(count)
    ]
    if any(segment.offset + segment.size > len(image) for segment in segments):
        raise LoadError("the library is cut short or damaged")

    for version, start, end in _our_notes(image, segments):
        if version != _MANIFEST_VERSION:
            raise LoadError(
                f"the library has format version {version}, "
                f"and this rnnexport reads version {_MANIFEST_VERSION}"
            )
        as_sealed = {table: _table_as_linked(segments), start: bytes(_CHECKSUM.size)}
        if _CHECKSUM.unpack_from(image, start) != (_checksum(image, segments, as_sealed),):
            raise LoadError("the library is damaged: its checksum does not match")
        fields = json.loads(image[start + _CHECKSUM.size : end])
        signature = json.loads(fields["signature"])
        return Manifest(fields["name"], _MACHINES[machine], signature, fields["header"])
    raise LoadError("not a library compiled by rnnexport, or a damaged one")


def _our_notes(image: bytes, segments: list[_Segment]) -> Iterator[tuple[int, int, int]]:
    """The type of each note that we own, and where its contents start and end."""
    for segment in segments:
        position = segment.offset
        while segment.kind == _NOTE and position < segment.offset + segment.size:
            owner_size, size, kind = _NOTE_HEADER.unpack_from(image, position)
            owner = position + _NOTE_HEADER.size
            start = owner + owner_size + -owner_size % 4
            if image[owner : owner + owner_size] == _NOTE_OWNER:
                yield kind, start, start + size
            position = start + size + -size % 4


def _table_as_linked(segments: list[_Segment]) -> bytes:
    """GNU strip moves a segment with no bytes to the first page. Ours follow the one before."""
    entries, end = [], 0
    for segment in segments:
        offset = segment.offset
        if segment.kind == _LOAD:
            if segment.size == 0 and segment.alignment:
                offset = end + (offset - end) % segment.alignment
            end = offset + segment.size
        entries.append(_SEGMENT.pack(*segment._replace(offset=offset)))
    return b"".join(entries)


def _checksum(image: bytes, segments: list[_Segment], patches: dict[int, bytes]) -> int:
    """The CRC-32 of all that is loaded after the ELF header, with each patch at its offset."""
    view, checksum = memoryview(image), 0
    for segment in segments:
        if segment.kind != _LOAD:
            continue
        start, end = max(segment.offset, _ELF_HEADER.size), segment.offset + segment.size
        for place, patch in sorted(patches.items()):
            if start <= place < end:
                checksum = zlib.crc32(patch, zlib.crc32(view[start:place], checksum))
                start = place + len(patch)
        checksum = zlib.crc32(view[start:end], checksum)
    return checksum
