"""Opens a TorchScript file, after the checks that PyTorch's loader leaves out."""

from __future__ import annotations

import re
import warnings
import zipfile
import zlib
from pathlib import Path

import torch

from rnnexport._errors import LoadError
from rnnexport._importers.torch.private import scripting

MAX_CODE_BYTES = 16 << 20
MAX_SOURCE_NESTING = 200
MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 256 << 20
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"')


def load(path: Path) -> torch.jit.ScriptModule:
    try:
        with zipfile.ZipFile(path) as archive:
            _check(archive, path)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise LoadError(f"{path} is a truncated or damaged archive: {error}") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            return scripting.load(path)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise LoadError(f"PyTorch cannot load the TorchScript file {path}: {cause}") from error


def _check(archive: zipfile.ZipFile, path: Path) -> None:
    members = archive.infolist()
    allowed = max(MAX_EXPANSION * path.stat().st_size, _ALWAYS_ALLOWED_BYTES)
    if sum(member.file_size for member in members) > allowed:
        raise LoadError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the limit"
        )
    code = [member for member in members if member.filename.endswith(".py")]
    if sum(member.file_size for member in code) > MAX_CODE_BYTES:
        raise LoadError(f"{path} holds over {MAX_CODE_BYTES >> 20} MiB of code, which is the limit")
    # A file saved with checksums turned off holds zeros in their place.
    if all(member.CRC or not member.file_size for member in members) and (bad := archive.testzip()):
        raise LoadError(f"{path} is damaged: the checksum of {bad} is wrong")
    for member in code:
        if member.CRC and _nesting(archive.read(member)) > MAX_SOURCE_NESTING:
            raise LoadError(f"{path} nests code over {MAX_SOURCE_NESTING} deep, which is the limit")


def _nesting(code: bytes) -> int:
    """The depth of brackets or of indentation, on both of which PyTorch's parser recurses."""
    code = _STRING.sub(b"", code)
    deepest = max((len(line) - len(line.lstrip()) for line in code.splitlines()), default=0) // 2
    depth = 0
    for bracket in re.findall(rb"[][(){}]", code):
        depth = depth + 1 if bracket in b"([{" else max(depth - 1, 0)
        deepest = max(deepest, depth)
    return deepest
