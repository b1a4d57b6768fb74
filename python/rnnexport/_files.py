"""Replaces files so that a full disk or an interruption leaves the old ones whole."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rnnexport._errors import CompileError, Error

# The first and last lines, as in lib/Target/Header.cpp.
_OUR_HEADER = re.compile(
    rb"(\xef\xbb\xbf)?/\* The C interface of a model compiled by rnnexport\. \*/"
    rb".*\n#endif /\* RNNEXPORT_HEADER_\w+ \*/\s*",
    re.S,
)


def check_header_beside(library: Path) -> None:
    """Refuses to save a library whose header would replace somebody else's file."""

    def is_ours(header: Path) -> bool:
        return _OUR_HEADER.fullmatch(header.read_bytes()) is not None

    check_companion(library, library.with_suffix(".h"), "header", is_ours, CompileError)


def check_companion(
    path: Path,
    companion: Path,
    role: str,
    is_ours: Callable[[Path], bool],
    failure: type[Error] = Error,
) -> None:
    """The user named only `path`, so a file that goes beside it may replace only one of ours."""
    with contextlib.suppress(OSError):
        if not os.path.lexists(companion) or (companion.is_file() and is_ours(companion)):
            return
    raise failure(
        f"cannot write {path}: its {role} would replace {companion}, which is not as rnnexport "
        "wrote it; move that away, or choose another name"
    )


def replace_files(files: Mapping[Path, bytes], failure: type[Error] = Error) -> None:
    """Writes every file under a temporary name, and only then renames them."""
    replace_in_steps(list(files.items()), failure)


def replace_in_steps(
    steps: Sequence[tuple[Path, bytes | None]], failure: type[Error] = Error
) -> None:
    """As `replace_files`, but in order. A path may come again, and None removes it."""
    drafts = [path.parent / f".rnnexport-{secrets.token_hex(8)}" for path, _ in steps]

    def finish() -> None:
        for (path, contents), draft in zip(steps, drafts, strict=True):
            with _writing(path, failure):
                if contents is None:
                    path.unlink(missing_ok=True)
                elif draft.exists():
                    draft.replace(path)

    try:
        for (path, contents), draft in zip(steps, drafts, strict=True):
            if contents is not None:
                with _writing(path, failure):
                    _write_new(draft, path, contents)
        try:
            finish()
        except (KeyboardInterrupt, SystemExit):
            # Stopping half way would pair a new file with an old one.
            finish()
            raise
    finally:
        for draft in drafts:
            with contextlib.suppress(OSError):
                draft.unlink()


def _write_new(draft: Path, path: Path, contents: bytes) -> None:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    with draft.open("xb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _writing(path: Path, failure: type[Error]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(f"cannot write {path}: {error.strerror}") from error
