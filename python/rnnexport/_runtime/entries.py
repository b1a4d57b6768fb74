"""The methods of a library or a program, as their signature describes them."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rnnexport._runtime.plan import scalar_outputs, structure_of
from rnnexport._runtime.signature import Signature, read_signature
from rnnexport._structure import Structure


@dataclass(frozen=True)
class Entry:
    name: str
    position: int
    suffix: str
    """What follows the model's name in the names of its C functions."""
    signature: Signature
    structure: Structure
    scalar_outputs: frozenset[int]
    flush: Entry | None
    """If it takes a recording in chunks, what ends that."""
    is_flush: bool


def read_entries(data: Mapping[str, Any]) -> dict[str, Entry]:
    """A signature that lists no methods is that of a lone `forward`. Flushes are numbered last."""
    methods = data.get("methods", [data])
    later = itertools.count(len(methods))

    def read(own: Mapping[str, Any], position: int) -> Entry:
        name, suffix = own.get("name", "forward"), f"_{own['symbol']}" if "symbol" in own else ""
        stream = own.get("stream")
        signature = read_signature({**data, **own, "stream": stream})
        structure = structure_of(signature, own.get("structure"))
        flush = stream and read(stream["flush"], next(later))
        scalars, is_flush = scalar_outputs(structure), position >= len(methods)
        return Entry(name, position, suffix, signature, structure, scalars, flush, is_flush)

    return {entry.name: entry for entry in map(read, methods, itertools.count())}


def main_entry(entries: Mapping[str, Entry]) -> Entry:
    """`forward`, or else the first."""
    return entries.get("forward") or next(iter(entries.values()))
