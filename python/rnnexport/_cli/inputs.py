"""Reads the inputs that a command line names."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (lets NumPy know bfloat16 by name)
import numpy as np

from rnnexport._errors import Error, LoadError
from rnnexport._verify.calls import Array
from rnnexport._verify.trials import random_array

_WORDS = {"true": True, "false": False, "none": None}
_GENERATED = re.compile(r"(random|zeros):((?:\d+(?:,\d+)*)?)(?::(\w+))?")
# What numpy.savez calls the arrays that it is given by position.
_UNNAMED = re.compile(r"arr_(\d+)")


class UsageError(Error):
    """The command line is wrong, whatever the files hold."""


@dataclass
class Inputs:
    positional: list[Any] = field(default_factory=list)
    named: dict[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.positional or self.named)


def read_inputs(words: Iterable[str]) -> Inputs:
    inputs, random = Inputs(), np.random.default_rng(0)
    for word in words:
        for name, value in _read(word, random):
            if name is None:
                inputs.positional.append(value)
            elif name in inputs.named:
                raise UsageError(f"the input '{name}' is given twice")
            else:
                inputs.named[name] = value
    return inputs


def nested(values: Mapping[str, Any], is_whole: Callable[[str], bool]) -> dict[str, Any]:
    """Gathers `hx.0` and `hx.1` into a tuple `hx`, and `a.b` into a dict, unless `is_whole`."""
    whole = {name: value for name, value in values.items() if "." not in name or is_whole(name)}
    groups: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        if name not in whole:
            head, _, rest = name.partition(".")
            groups.setdefault(head, {})[rest] = value
    for head, group in groups.items():
        if head in whole:
            raise UsageError(f"the input '{head}' is given both whole and in parts")
        items = nested(group, lambda _: False)
        if all(key.isdecimal() for key in items):
            if missing := {str(i) for i in range(len(items))} - set(items):
                raise UsageError(f"item {min(missing)} of the input '{head}' is missing")
            whole[head] = tuple(items[str(i)] for i in range(len(items)))
        else:
            whole[head] = items
    return whole


def _read(word: str, random: np.random.Generator) -> Iterator[tuple[str | None, Any]]:
    name: str | None = None
    text = word
    if "=" in word and not _exists(word):
        name, _, text = word.partition("=")
    value = _read_file(Path(text)) if _exists(text) else _literal(text, random)
    if not isinstance(value, dict):
        yield name, value
        return
    unnamed = {int(match[1]): key for key in value if (match := _UNNAMED.fullmatch(key))}
    for position, key in sorted(unnamed.items()):
        yield name and f"{name}.{position}", value.pop(key)
    for key, array in value.items():
        yield key if name is None else f"{name}.{key}", array


def _exists(text: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(text).is_file()
    return False


def _literal(text: str, random: np.random.Generator) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    if not text.startswith(("random:", "zeros:")):
        return _read_file(Path(text))
    if (match := _GENERATED.fullmatch(text)) is None:
        raise UsageError(f"'{text}' is not written as random:100,1,40 or zeros:8:int64")
    shape = tuple(int(size) for size in match[2].split(",") if size)
    try:
        dtype = np.dtype(match[3] or "float32")
        return np.zeros(shape, dtype) if match[1] == "zeros" else random_array(shape, dtype, random)
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot make '{text}': {error}") from error


def _read_file(path: Path) -> Array | dict[str, Array]:
    try:
        with path.open("rb") as file:
            if not file.read(6).startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
                raise ValueError("it is not a .npy or .npz file")
            file.seek(0)
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return _plain(loaded)
            return {name: _plain(loaded[name]) for name in loaded.files}
    # NumPy, zipfile and zlib report damage with many kinds of exception.
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise LoadError(f"cannot read {path}: {cause or error}") from error


def _plain(array: object) -> Array:
    """In this machine's byte order and row-major, whatever the file's."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
        raise ValueError("it holds something other than an array of numbers")
    return array.astype(array.dtype.newbyteorder("="), order="C")
