"""A model in the rnnexport dialect, and its saved form."""

from __future__ import annotations

import codecs
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (lets NumPy hold bfloat16 weights)
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport._compiler import WEIGHTS_FILE
from rnnexport._errors import CompileError, LoadError
from rnnexport._files import replace_files
from rnnexport._tools import run_tool

_WEIGHTS_ATTRIBUTE = re.compile(r'(?<=rnnexport\.weights = ")[^"]*')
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

        The weights go beside it, under the same name followed by `.safetensors`. Neither file
        is replaced until both are complete.
        """
        path = Path(path)
        weights_file = f"{path.name}.safetensors"
        flags = ["--emit-bytecode" if path.suffix == ".mlirbc" else _KEEP_LOCATIONS]
        program = run_tool("rnnexport-opt", flags, stdin=_naming(self._text, weights_file))
        files = {path: program}
        if _WEIGHTS_ATTRIBUTE.search(self._text):
            files = {path.parent / weights_file: safetensors.numpy.save(self._weights)} | files
        replace_files(files)

    @classmethod
    def _read(cls, path: Path) -> Program:
        content = path.read_bytes()
        marked = content.startswith(codecs.BOM_UTF8)
        try:
            text = run_tool(
                "rnnexport-opt",
                ["-" if marked else path.absolute(), _KEEP_LOCATIONS],
                stdin=content.removeprefix(codecs.BOM_UTF8) if marked else None,
            ).decode()
        except CompileError as error:
            raise LoadError(f"{path} is not a valid program: {error}") from error
        named = _WEIGHTS_ATTRIBUTE.search(text)
        return cls(text, _read_weights(path, _unescaped(named[0])) if named else {})


def _naming(text: str, weights_file: str) -> str:
    escaped = "".join(f"\\{byte:02X}" for byte in os.fsencode(weights_file))
    spelled = weights_file if re.fullmatch(r"[\w.-]+", weights_file, re.ASCII) else escaped
    return _WEIGHTS_ATTRIBUTE.sub(lambda _: spelled, text, count=1)


def _unescaped(spelled: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    return os.fsdecode(_ESCAPE.sub(byte, spelled.encode()))


def _read_weights(program: Path, name: str) -> dict[str, NDArray[Any]]:
    path = program.parent / name
    if "\0" in name or not path.resolve().is_relative_to(program.parent.resolve()):
        raise LoadError(f"{program} names weights outside its folder: {name!r}")
    if not path.is_file():
        raise LoadError(f"{program} needs its weights in {path}, which is missing")
    try:
        return dict(safetensors.numpy.load_file(path))
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise LoadError(f"{path} is not a valid safetensors file: {error}") from error
