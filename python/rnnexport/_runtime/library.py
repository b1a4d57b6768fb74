"""A compiled model's code and weights, which its streams share."""

from __future__ import annotations

import platform
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rnnexport._errors import CompileError, LoadError
from rnnexport._files import check_header_beside, replace_files
from rnnexport._runtime.entries import main_entry, read_entries
from rnnexport._runtime.manifest import read_manifest
from rnnexport._runtime.perf import file_for_library
from rnnexport._runtime.plan import encode_plan
from rnnexport._unnamed import UnnamedFile


class Code:
    """What a library has on any platform."""

    def __init__(self, signature: Mapping[str, Any]) -> None:
        self.entries = read_entries(signature)
        self.main = main_entry(self.entries)
        flushes = {x.flush.name: x.flush for x in self.entries.values() if x.flush}
        self.callables = self.entries | flushes
        self.numbered = [*self.entries.values(), *flushes.values()]


class Library(Code):
    """A private copy of a library for Linux, so that its file can be replaced while it runs."""

    def __init__(self, image: bytes, relocatable: UnnamedFile | None = None) -> None:
        self.manifest = read_manifest(image)
        super().__init__(self.manifest.signature)
        self.plans = tuple(
            (
                self.manifest.name + entry.suffix,
                entry.is_flush,
                encode_plan(entry.signature, entry.structure),
            )
            for entry in self.numbered
        )
        try:
            self._image = file_for_library(image)
            self._image.path.write_bytes(image)
        except OSError as error:
            raise LoadError(f"cannot keep a copy of the library: {error.strerror}") from error
        self._relocatable = relocatable
        # The loader knows a library by its path, and descriptors are reused. A path that
        # spells out a random number keeps it from handing back an earlier library.
        detour = "".join("./" if secrets.randbits(1) else "/" for _ in range(64))
        self._loader_path = f"/proc/self/fd/{detour}{self._image.descriptor}"

    def __reduce__(self) -> tuple[object, ...]:
        return Library, (self._image.path.read_bytes(),)

    def loader_path(self) -> str:
        if "android" in self.main.signature.target:
            raise cannot_run(self.main.signature.target)
        if self.manifest.machine != platform.machine():
            raise LoadError(
                f"the model is compiled for {self.manifest.machine}, "
                f"and this machine is {platform.machine()}"
            )
        return self._loader_path

    def save(self, path: Path) -> None:
        if path.suffix not in (".so", ".a", ".o"):
            raise CompileError(f"cannot save {path}: the name must end in .so, .a or .o")
        if self._relocatable is not None:
            _link(self._relocatable, path)
        elif path.suffix == ".so":
            check_header_beside(path)
            header = self.manifest.header.encode()
            files = {path: self._image.path.read_bytes(), path.with_suffix(".h"): header}
            replace_files(files, CompileError)
        else:
            raise CompileError(f"cannot save {path}: a loaded model can only be saved as a .so")


class ForeignLibrary(Code):
    """A model for another system than Linux. It is kept as an object, and linked when saved."""

    def __init__(self, relocatable: bytes, summary: Mapping[str, Any]) -> None:
        super().__init__({**summary["signature"], "footprint": summary.get("footprint")})
        self._relocatable, self._summary = relocatable, summary

    def __reduce__(self) -> tuple[object, ...]:
        return ForeignLibrary, (self._relocatable, self._summary)

    def loader_path(self) -> str:
        raise cannot_run(self.main.signature.target)

    def save(self, path: Path) -> None:
        try:
            with UnnamedFile() as file:
                file.path.write_bytes(self._relocatable)
                _link(file, path)
        except OSError as error:
            raise CompileError(f"cannot write the compiler's temporary files: {error}") from error


def cannot_run(target: str) -> LoadError:
    return LoadError(
        f"a model for {target} cannot run in Python, which takes those for Linux; "
        'save it and use it there, or compile it for the target "cpu" to run it here'
    )


def _link(relocatable: UnnamedFile, path: Path) -> None:
    from rnnexport._tools import run_tool

    arguments: list[str | Path] = [relocatable.path, "-o", path]
    run_tool("rnnexport-compile", arguments, pass_fds=[relocatable.descriptor])
