"""The methods of a library or a program, as their signature describes them."""

from __future__ import annotations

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


def read_entries(data: Mapping[str, Any]) -> dict[str, Entry]:
    """A signature that lists no methods is that of a lone `forward`."""
    entries = {}
    for position, own in enumerate(data.get("methods", [data])):
        name, suffix = own.get("name", "forward"), f"_{own['symbol']}" if "symbol" in own else ""
        signature = read_signature({**data, **own})
        structure = structure_of(signature, own.get("structure"))
        entries[name] = Entry(
            name, position, suffix, signature, structure, scalar_outputs(structure)
        )
    return entries


def main_entry(entries: Mapping[str, Entry]) -> Entry:
    """`forward`, or else the first."""
    return entries.get("forward") or next(iter(entries.values()))
