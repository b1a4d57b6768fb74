"""Tells which importer reads a source. Files are judged by content, and none is unpickled."""

from __future__ import annotations

import codecs
import functools
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, MethodType
from typing import Literal

from rnnexport._errors import LoadError, UnsupportedError
from rnnexport._importers import foreign

Kind = Literal["capture", "export", "torchscript", "onnx", "mlir"]

_MLIR_BYTECODE = b"ML\xefR"
_HEAD = 1 << 16
# The tags of ModelProto's fields, as protobuf writes them.
_ONNX_TAGS = b"\x08\x12\x1a\x22\x28\x32\x3a\x42\x72"
_WEIGHTS_ADVICE = (
    "Build the model, load the weights into it, and pass the nn.Module; or save it with "
    "torch.export.save, torch.jit.save or torch.onnx.export"
)
_CHECKPOINT = f"a pickled checkpoint, which rnnexport never unpickles. {_WEIGHTS_ADVICE}"
_FOREIGN = {
    b"\x80": _CHECKPOINT,
    b"\x7fELF": "a compiled library; open it with rnnexport.load",
    b"version https://git-lfs": "a Git LFS pointer; fetch the model itself with `git lfs pull`",
}
_CLASSES: tuple[tuple[str, str, Kind], ...] = (
    ("torch.jit", "ScriptModule", "torchscript"),
    ("torch.jit", "ScriptFunction", "torchscript"),
    ("torch.nn", "Module", "capture"),
    ("torch.export", "ExportedProgram", "export"),
    ("onnx", "ModelProto", "onnx"),
)


def kind_of(source: object) -> Kind:
    if isinstance(source, Path):
        try:
            return _kind_of_file(source)
        except OSError as error:
            raise LoadError(f"cannot read {source}: {error.strerror or error}") from error
    # On its PyTorch back end, a Keras layer is an nn.Module too.
    if isinstance(source, getattr(sys.modules.get("keras"), "Layer", ())):
        raise UnsupportedError(
            "cannot compile a Keras model as it is. Lower it through JAX, as "
            "docs/other-compilers.md shows, or convert it to ONNX"
        )
    for package, name, kind in _CLASSES:
        # An object of a package's class exists only if that package was imported.
        if package in sys.modules and isinstance(source, getattr(sys.modules[package], name)):
            return kind
    if isinstance(source, FunctionType | MethodType | functools.partial) and "torch" in sys.modules:
        return "capture"
    advice = _WEIGHTS_ADVICE
    if not isinstance(source, Mapping):
        advice = (
            "Pass an nn.Module, a function or a method, an ExportedProgram, TorchScript, "
            "an onnx.ModelProto, an rnnexport.Program, or the path of one"
        )
    raise UnsupportedError(f"cannot compile a {type(source).__qualname__}. {advice}")


def _kind_of_file(path: Path) -> Kind:
    if path.exists() and not path.is_file():
        raise LoadError(f"{path} is {foreign.describe_folder(path) or 'not a regular file'}")
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if len(head) < _HEAD and not head.strip():
        raise LoadError(f"{path} is empty")
    if head.startswith(b"PK"):
        return _kind_of_archive(path)
    if head[4:10] == b'\0\0\0\0{"':
        raise LoadError(f"{path} holds safetensors weights but no model. {_WEIGHTS_ADVICE}")
    for magic, description in _FOREIGN.items():
        if head.startswith(magic):
            raise LoadError(f"{path} is {description}")
    if named := foreign.describe_file(path, head):
        raise LoadError(f"{path} is {named}")
    if head.startswith(_MLIR_BYTECODE) or _is_text(head):
        return "mlir"
    if head[0] in _ONNX_TAGS:
        return "onnx"
    # A comment or a string may hold any byte.
    if path.suffix == ".mlir":
        return "mlir"
    raise LoadError(f"{path} is not a .pt2, TorchScript, ONNX or MLIR file")


def _is_text(head: bytes) -> bool:
    """Any text may be a program: only the compiler's parser can tell. ONNX holds smaller bytes."""
    return min(head) >= ord("\t") or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _kind_of_archive(path: Path) -> Kind:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] or name for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise LoadError(f"{path} is a truncated or damaged zip archive") from error
    if any(name.startswith("data/aotinductor/") for name in members):
        raise LoadError(f"{path} is an AOTInductor package; save it with torch.export.save instead")
    if members & {"archive_format", "serialized_exported_program.json"}:
        return "export"
    if "constants.pkl" in members:
        return "torchscript"
    if "data.pkl" in members:
        raise LoadError(f"{path} is {_CHECKPOINT}")
    if named := foreign.describe_archive(path, members):
        raise LoadError(f"{path} is {named}")
    raise LoadError(f"{path} is a zip archive that holds no .pt2 or TorchScript model")
