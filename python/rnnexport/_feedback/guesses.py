"""The inputs and outputs that look like state."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping

from rnnexport._feedback import names
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.signature import Signature, TensorSpec

_DIRECTIONS = {
    *("in", "input", "inputs", "out", "output", "outputs", "old", "new", "prev", "previous"),
    *("next", "past", "present", "init", "initial", "final", "last", "updated", "n", "r", "o", "i"),
    *("key_values", "cached"),
}
_OF_STATE = re.compile(r"state|cache|hidden|past|mem|buffer|^[hc]x?(?![a-z])", re.IGNORECASE)


def likely_pairs(entries: Mapping[str, Entry]) -> dict[str, str]:
    """In the form that `state` takes."""
    pairs: dict[str, str] = {}
    for method, entry in entries.items():
        prefix = f"{method}." * (len(entries) > 1)
        pairs |= {prefix + old: new for old, new in _pairs_in(entry.signature).items()}
    return pairs


def _pairs_in(signature: Signature) -> dict[str, str]:
    """By name where that tells, and then in order among the tensors of one shape."""
    # The signal usually comes first, on both sides.
    inputs = [x for i, x in enumerate(signature.inputs) if i or _OF_STATE.search(x.name)]
    takes_signal = len(inputs) < len(signature.inputs)
    outputs = list(signature.outputs[takes_signal:])
    found: dict[str, str] = {}
    # Mere numbers, as in `input_2` and `output_1`, may count from different starts.
    numbered = [x for x in inputs if _stem(x.name).isdecimal()]
    numbers_tell = {_stem(x.name) for x in numbered} <= {_stem(x.name) for x in outputs}
    for stem in (_stem, lambda name: _stem(name).removesuffix("0").removesuffix("n")):
        for old in (x for x in inputs if numbers_tell or x not in numbered):
            alike = [new for new in outputs if stem(old.name) == stem(new.name) and _fits(old, new)]
            if len(alike) == 1 and old.name not in found:
                found[old.name] = alike[0].name
                outputs.remove(alike[0])
    rest = [x for x in inputs if x.name not in found and x.shape and x.dtype.kind not in "biu"]
    for old in rest:
        group = [other for other in rest if _kind(other) == _kind(old)]
        alike = [new for new in outputs if _kind(new) == _kind(old)]
        if len(group) == len(alike):
            found[old.name] = alike[group.index(old)].name
    return {spec.name: found[spec.name] for spec in inputs if spec.name in found}


def _stem(name: str) -> str:
    words = re.findall(r"key_values|[A-Z]?[a-z]+|[A-Z]+|\d+", name)
    return "".join(word.lower() for word in words if word.lower() not in _DIRECTIONS)


def _kind(spec: TensorSpec) -> object:
    return spec.dtype, [size if isinstance(size, int) else None for size in spec.shape]


def _fits(old: TensorSpec, new: TensorSpec) -> bool:
    sizes = zip(old.shape, new.shape, strict=False)
    is_alike = (old.dtype, len(old.shape)) == (new.dtype, len(new.shape))
    return is_alike and all(
        a == b or not (isinstance(a, int) and isinstance(b, int)) for a, b in sizes
    )


def as_flags(pairs: Mapping[str, str]) -> str:
    """For a command line. Those that differ only in one number share a pattern."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for old, new in pairs.items():
        pattern = re.sub(r"\d+", "*", old, count=1), re.sub(r"\d+", "*", new, count=1)
        is_general = names.stars_in(pattern[0], old) == names.stars_in(pattern[1], new)
        groups[pattern if is_general else (old, new)].append((old, new))
    chosen = (pattern if len(members) > 1 else members[0] for pattern, members in groups.items())
    # A value that starts with a dash would pass for another flag.
    flags = (("=" if old.startswith("-") else " ", f"{old}={new}") for old, new in chosen)
    return " ".join(f"--state{joint}{shlex.quote(value)}" for joint, value in flags)
