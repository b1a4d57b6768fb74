"""A compiled model's code and weights, which its streams share."""

from __future__ import annotations

import platform
import secrets
from pathlib import Path

from rnnexport._errors import CompileError, LoadError
from rnnexport._files import check_header_beside, replace_files
from rnnexport._runtime.entries import main_entry, read_entries
from rnnexport._runtime.manifest import read_manifest
from rnnexport._runtime.perf import file_for_library
from rnnexport._runtime.plan import encode_plan
from rnnexport._unnamed import UnnamedFile


class Library:
    """A private copy of a library, so that its file can be replaced while it runs."""

    def __init__(self, image: bytes, relocatable: UnnamedFile | None = None) -> None:
        self.manifest = read_manifest(image)
        self.entries = read_entries(self.manifest.signature)
        self.main = main_entry(self.entries)
        flushes = {x.flush.name: x.flush for x in self.entries.values() if x.flush}
        self.callables = self.entries | flushes
        self.numbered = [*self.entries.values(), *flushes.values()]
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
            from rnnexport._tools import run_tool

            run_tool(
                "rnnexport-compile",
                [self._relocatable.path, "-o", path],
                pass_fds=[self._relocatable.descriptor],
            )
        elif path.suffix == ".so":
            check_header_beside(path)
            header = self.manifest.header.encode()
            files = {path: self._image.path.read_bytes(), path.with_suffix(".h"): header}
            replace_files(files, CompileError)
        else:
            raise CompileError(f"cannot save {path}: a loaded model can only be saved as a .so")
