"""Replaces files so that a full disk or an interruption leaves the old ones whole."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from rnnexport._errors import Error


def replace_files(files: Mapping[Path, bytes], failure: type[Error] = Error) -> None:
    """Writes every file under a temporary name, and only then renames them."""
    drafts = {path: path.parent / f".rnnexport-{secrets.token_hex(8)}" for path in files}
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise failure(f"cannot write {path}: it is a folder")
            with draft.open("xb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        try:
            for path, draft in drafts.items():
                draft.replace(path)
        except (KeyboardInterrupt, SystemExit):
            # Stopping half way would pair a new file with an old one.
            for path, draft in drafts.items():
                if draft.exists():
                    draft.replace(path)
            raise
    except OSError as error:
        raise failure(f"cannot write {path}: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
