"""Keeps the IR after each stage of a compilation, in the folder that `RNNEXPORT_DUMP` names."""

from __future__ import annotations

import os
import re
from pathlib import Path

from rnnexport._errors import CompileError

VARIABLE = "RNNEXPORT_DUMP"

_OUR_FILES = re.compile(r"\d{2,3}-[\w-]+\.dump\.mlir|model\.ptx")


def prepare(program: str, target: str, *, has_code: bool = True) -> list[str]:
    """The options that make rnnexport-compile dump its stages, if that is asked for.

    Its files take the place of the last compilation's.
    """
    if not (name := os.environ.get(VARIABLE)):
        return []
    folder = Path(name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.iterdir():
            if _OUR_FILES.fullmatch(old.name):
                old.unlink()
        (folder / "00-imported.dump.mlir").write_text(program, "utf-8")
    except OSError as error:
        raise CompileError(f"cannot dump the IR in {folder}: {error.strerror}") from error
    if not has_code:
        return [f"--dump-ir={folder}"]
    options = [
        f"--dump-ir={folder}",
        f"--dump-llvm={folder}/model.ll",
        f"--dump-asm={folder}/model.s",
    ]
    if str(target).startswith("cuda"):
        options.append(f"--dump-ptx={folder}/model.ptx")
    return options
