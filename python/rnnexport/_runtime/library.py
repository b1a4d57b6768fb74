"""A compiled model's code and weights, which its streams share."""

from __future__ import annotations

import ctypes
import os
import platform
import secrets
import weakref
from pathlib import Path

from rnnexport._errors import CompileError, LoadError
from rnnexport._files import check_header_beside, replace_files
from rnnexport._runtime.manifest import read_manifest
from rnnexport._runtime.plan import encode_plan, scalar_outputs, structure_of
from rnnexport._runtime.signature import read_signature

_MFD_CLOEXEC = 1


def _memfd_create(name: bytes) -> int:
    """A Python that was built for an old C library, as conda-forge's is, has none in `os`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name, _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class _AnonymousFile:
    """A file in memory. Nothing can change it, and nothing is left of it afterwards."""

    def __init__(self, contents: bytes) -> None:
        try:
            self.descriptor = _memfd_create(b"rnnexport-model")
            weakref.finalize(self, os.close, self.descriptor).atexit = False
            self.path.write_bytes(contents)
        except OSError as error:
            raise LoadError(f"cannot keep a copy of the library: {error.strerror}") from error

    @property
    def path(self) -> Path:
        return Path(f"/proc/self/fd/{self.descriptor}")


class Library:
    """A private copy of a library, so that its file can be replaced while it runs."""

    def __init__(self, image: bytes, relocatable: bytes | None = None) -> None:
        self.manifest = read_manifest(image)
        self.signature = read_signature(self.manifest.signature)
        self.structure = structure_of(self.signature, self.manifest.signature.get("structure"))
        self.plan = encode_plan(self.signature, self.structure)
        self.scalar_outputs = scalar_outputs(self.structure)
        self._image = _AnonymousFile(image)
        self._relocatable = None if relocatable is None else _AnonymousFile(relocatable)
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
