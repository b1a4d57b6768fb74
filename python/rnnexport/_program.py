"""A model in the rnnexport dialect, and its saved form."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (lets NumPy hold bfloat16 weights)
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport._compiler import WEIGHTS_FILE
from rnnexport._errors import CompileError, LoadError
from rnnexport._files import check_companion, replace_files, replace_in_steps
from rnnexport._tools import run_tool

_ID_KEY = "rnnexport.weights_id"
_WEIGHTS_ATTRIBUTES = re.compile(
    r'^(?P<before> *module .*?)rnnexport\.weights = "(?P<file>[^"]*)"'
    r'(?:, rnnexport\.weights_id = "(?P<id>[^"]*)")?',
    re.M,
)
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")
_KEEP_LOCATIONS = "--mlir-print-debuginfo"


class Program:
    """What `import_model` returns and `compile` accepts. It owns a copy of the weights."""

    def __init__(self, text: str, weights: Mapping[str, NDArray[Any]]) -> None:
        self._text, self._weights = _naming(text, WEIGHTS_FILE), dict(weights)

    def __str__(self) -> str:
        """MLIR that `rnnexport-opt` reads, weights included."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            safetensors.numpy.save_file(self._weights, folder / WEIGHTS_FILE)
            arguments = ["--rnnexport-load-weights=folder=."]
            return run_tool("rnnexport-opt", arguments, stdin=self._text, cwd=folder).decode()

    def __repr__(self) -> str:
        return f"<rnnexport.Program with {len(self._weights)} named tensors>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write MLIR text, or bytecode if the name ends in `.mlirbc`.

        The weights go beside it, under the same name followed by `.safetensors`, and the two
        open only together. Whenever the save is stopped, the path holds the old model or the new.
        """
        path = Path(path)
        flags = ["--emit-bytecode" if path.suffix == ".mlirbc" else _KEEP_LOCATIONS]
        if not _WEIGHTS_ATTRIBUTES.search(self._text):
            replace_files({path: run_tool("rnnexport-opt", flags, stdin=self._text)})
            return
        beside = path.parent / f"{path.name}.safetensors"
        check_companion(path, beside, "weights", lambda _: _were_saved_by_us(beside, path))
        weights_id = hashlib.sha256(safetensors.numpy.save(self._weights)).hexdigest()[:32]
        weights = safetensors.numpy.save(self._weights, {_ID_KEY: weights_id})

        def pair(file: Path) -> list[tuple[Path, bytes | None]]:
            text = _naming(self._text, file.name, weights_id)
            return [(file, weights), (path, run_tool("rnnexport-opt", flags, stdin=text))]

        if beside.exists():
            # No rename replaces two files, so the new program first uses a spare copy.
            spare = path.parent / f"rnnexport-{secrets.token_hex(8)}.safetensors"
            replace_in_steps([*pair(spare), *pair(beside), (spare, None)])
        else:
            replace_in_steps(pair(beside))

    @classmethod
    def _read(cls, path: Path) -> Program:
        text = _read_text(path)
        named = _WEIGHTS_ATTRIBUTES.search(text)
        weights = _read_weights(path, _unescaped(named["file"]), named["id"]) if named else {}
        return cls(text, weights)


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    marked = content.startswith(codecs.BOM_UTF8)
    try:
        return run_tool(
            "rnnexport-opt",
            ["-" if marked else path.absolute(), _KEEP_LOCATIONS],
            stdin=content.removeprefix(codecs.BOM_UTF8) if marked else None,
        ).decode()
    except CompileError as error:
        raise LoadError(f"{path} is not a valid program: {error}") from error


def _naming(text: str, weights_file: str, weights_id: str | None = None) -> str:
    escaped = "".join(f"\\{byte:02X}" for byte in os.fsencode(weights_file))
    spelled = weights_file if re.fullmatch(r"[\w.-]+", weights_file, re.ASCII) else escaped
    attributes = f'rnnexport.weights = "{spelled}"'
    attributes += f', {_ID_KEY} = "{weights_id}"' if weights_id else ""
    return _WEIGHTS_ATTRIBUTES.sub(lambda old: old["before"] + attributes, text, count=1)


def _unescaped(spelled: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    return os.fsdecode(_ESCAPE.sub(byte, spelled.encode()))


def _read_weights(program: Path, name: str, spelled_id: str | None) -> dict[str, NDArray[Any]]:
    path = program.parent / name
    if "\0" in name or not path.resolve().is_relative_to(program.parent.resolve()):
        raise LoadError(f"{program} names weights outside its folder: {name!r}")
    if not path.is_file():
        raise LoadError(f"{program} needs its weights in {path}, which is missing")
    try:
        with safetensors.safe_open(path, "np") as file:
            if _id_in(file) != (spelled_id and _unescaped(spelled_id)):
                raise LoadError(
                    f"{path} was not saved with {program}: the two differ in {_ID_KEY}. "
                    "Restore the file that was, or import the model again"
                )
            return {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise LoadError(f"{path} is not a valid safetensors file: {error}") from error


def _id_in(file: Any) -> str | None:
    metadata: dict[str, str] = file.metadata() or {}
    return metadata.get(_ID_KEY)


def _were_saved_by_us(weights: Path, program: Path) -> bool:
    """Weights with no id count only if they belong to the program that is being replaced."""
    try:
        with safetensors.safe_open(weights, "np") as file:
            if _id_in(file) is not None:
                return True
        named = program.is_file() and _WEIGHTS_ATTRIBUTES.search(_read_text(program))
    except (safetensors.SafetensorError, LoadError):
        return False
    return bool(named and named["id"] is None and _unescaped(named["file"]) == weights.name)
