"""A model in the rnnexport dialect, and its saved form."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import ml_dtypes  # noqa: F401 (lets NumPy hold bfloat16 weights)
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport._compiler import WEIGHTS_FILE, file_of_weights
from rnnexport._errors import CompileError, LoadError
from rnnexport._feedback.pairs import Feedback
from rnnexport._files import check_companion, replace_files, replace_in_steps
from rnnexport._runtime.entries import Entry, read_entries
from rnnexport._tools import Diagnostic, run_tool
from rnnexport._unnamed import UnnamedFile

_ID_KEY = "rnnexport.weights_id"

_Form = Literal["text", "bytecode", "whole", "calls"]


class Program:
    """What `import_model` returns and `compile` accepts. It owns a copy of the weights.

    `str` of it gives MLIR, weights included.
    """

    def __init__(self, text: str, weights: Mapping[str, NDArray[Any]]) -> None:
        self._text, self._weights = text, dict(weights)

    def __str__(self) -> str:
        """MLIR that `rnnexport-opt` reads, weights included."""
        with file_of_weights(self._weights) as weights:
            return _print(self._text, "whole", weights=weights).content.decode()

    def __repr__(self) -> str:
        return f"<rnnexport.Program with {len(self._weights)} named tensors>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write MLIR text, or bytecode if the name ends in `.mlirbc`.

        The weights go beside it, under the same name followed by `.safetensors`, and the two
        open only together. Whenever the save is stopped, the path holds the old model or the new.
        """
        path = Path(path)
        form: _Form = "bytecode" if path.suffix == ".mlirbc" else "text"
        beside = path.parent / f"{path.name}.safetensors"
        weights_id = hashlib.sha256(safetensors.numpy.save(self._weights)).hexdigest()[:32]
        printed = _print(self._text, form, beside.name, weights_id)
        if printed.weights_file is None:
            replace_files({path: printed.content})
            return
        check_companion(path, beside, "weights", lambda _: _were_saved_by_us(beside, path))
        weights = safetensors.numpy.save(self._weights, {_ID_KEY: weights_id})
        steps: list[tuple[Path, bytes | None]] = [(beside, weights), (path, printed.content)]
        if beside.exists():
            # No rename replaces two files, so the new program first uses a spare copy.
            spare = path.parent / f"rnnexport-{secrets.token_hex(8)}.safetensors"
            interim = _print(self._text, form, spare.name, weights_id)
            steps = [(spare, weights), (path, interim.content), *steps, (spare, None)]
        replace_in_steps(steps)

    def _entries(self) -> dict[str, Entry]:
        return read_entries(json.loads(_print(self._text, "calls").content))

    def _with_state(self, feedback: Feedback) -> Program:
        options, stored = feedback.for_pass()
        try:
            text = _print(self._text, "text", options=options).content.decode()
        except CompileError as error:
            # Its place is in text that the user has not seen.
            raise CompileError(error.message) from None
        return Program(text, self._weights | stored)

    def _streamed(self, axis: str, on_diagnostic: Callable[[Diagnostic], None]) -> Program:
        options = [f"--stream={axis}", "--remarks"]
        with file_of_weights(self._weights) as weights:
            printed = _print(
                self._text, "text", weights=weights, options=options, on_diagnostic=on_diagnostic
            )
        return Program(printed.content.decode(), self._weights)

    @classmethod
    def _read(cls, path: Path) -> Program:
        saved = _read_program(path)
        name = saved.weights_file
        weights = {} if name is None else _read_weights(path, name, saved.weights_id)
        return cls(saved.content.decode(), weights)


@dataclass(frozen=True)
class _Printed:
    """A program, and the weights that it named before it was printed."""

    content: bytes
    weights_file: str | None
    weights_id: str | None


def _print(
    source: str | Path,
    form: _Form,
    weights_file: str = WEIGHTS_FILE,
    weights_id: str | None = None,
    *,
    weights: UnnamedFile | None = None,
    options: Sequence[str] = (),
    on_diagnostic: Callable[[Diagnostic], None] | None = None,
) -> _Printed:
    """Prints MLIR text or a file again. If it names weights, it now names these."""
    options = [*options, f"--print={form}", f"--weights={weights_file}", "--describe-weights=-"]
    options += [f"--weights-id={weights_id}"] if weights_id else []
    options += [f"--weights-from={weights.path}"] if weights else []
    descriptors = [weights.descriptor] if weights else []
    file, text = (source.absolute(), None) if isinstance(source, Path) else (None, source)
    output = run_tool(
        "rnnexport-compile",
        [file or "-", *options],
        stdin=text,
        pass_fds=descriptors,
        on_diagnostic=on_diagnostic,
    )
    description, _, content = output.partition(b"\n")
    named = {
        key: None if digits is None else os.fsdecode(bytes.fromhex(digits))
        for key, digits in json.loads(description).items()
    }
    return _Printed(content, named["file"], named["id"])


def _read_program(path: Path) -> _Printed:
    try:
        return _print(path, "text")
    except CompileError as error:
        raise LoadError(f"{path} is not a valid program: {error}") from error


def _read_weights(program: Path, name: str, weights_id: str | None) -> dict[str, NDArray[Any]]:
    path = program.parent / name
    if "\0" in name or not path.resolve().is_relative_to(program.parent.resolve()):
        raise LoadError(f"{program} names weights outside its folder: {name!r}")
    if not path.is_file():
        raise LoadError(f"{program} needs its weights in {path}, which is missing")
    try:
        with safetensors.safe_open(path, "np") as file:
            if _id_in(file) != weights_id:
                raise LoadError(
                    f"{path} was not saved with {program}: the two differ in {_ID_KEY}. "
                    "Restore the file that was, or import the model again"
                )
            return {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise LoadError(f"{path} is not a valid safetensors file: {error}") from error


def _id_in(file: Any) -> str | None:
    metadata: dict[str, str] = file.metadata() or {}
    return metadata.get(_ID_KEY)


def _were_saved_by_us(weights: Path, program: Path) -> bool:
    """Weights with no id count only if they belong to the program that is being replaced."""
    try:
        with safetensors.safe_open(weights, "np") as file:
            if _id_in(file) is not None:
                return True
        old = _read_program(program) if program.is_file() else None
    except (safetensors.SafetensorError, LoadError):
        return False
    return old is not None and old.weights_id is None and old.weights_file == weights.name
