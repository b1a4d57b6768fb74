"""Keeps the IR after each stage of a compilation, in the folder that `RNNEXPORT_DUMP` names."""

from __future__ import annotations

import os
import re
from pathlib import Path

from rnnexport._errors import CompileError

VARIABLE = "RNNEXPORT_DUMP"

_HEADING = re.compile(r"^// -----// IR Dump After .*?\(([\w-]+)\).*\n", re.M)
_OUR_FILES = re.compile(r"\d\d-[\w-]+\.dump\.mlir|model\.ptx")
_PRINTING = (
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
    "--mlir-print-ir-module-scope",
    "--mlir-elide-elementsattrs-if-larger=64",
    "--mlir-elide-resource-strings-if-larger=64",
)


class Dump:
    """One compilation's files, which take the place of the last one's."""

    def __init__(self, folder: Path, program: str) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for old in folder.iterdir():
                if _OUR_FILES.fullmatch(old.name):
                    old.unlink()
            (folder / "00-imported.dump.mlir").write_text(program, "utf-8")
        except OSError as error:
            raise CompileError(f"cannot dump the IR in {folder}: {error.strerror}") from error

    @classmethod
    def if_requested(cls, program: str) -> Dump | None:
        folder = os.environ.get(VARIABLE)
        return cls(Path(folder), program) if folder else None

    def options(self, target: str) -> list[str]:
        """What makes rnnexport-compile print its stages."""
        folder = self._folder
        files = [f"--dump-llvm={folder}/model.ll", f"--dump-asm={folder}/model.s"]
        if str(target).startswith("cuda"):
            files.append(f"--dump-ptx={folder}/model.ptx")
        return [*_PRINTING, *files]

    def keep(self, log: str) -> None:
        """Splits what rnnexport-compile printed into a file for each pass."""
        pieces = _HEADING.split(log)
        for number, (name, text) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True), 1):
            (self._folder / f"{number:02}-{name}.dump.mlir").write_text(text, "utf-8")
