"""Turns a program into a compiled model, by running rnnexport-compile."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rnnexport import _dumps
from rnnexport._errors import CompileError
from rnnexport._runtime.library import ForeignLibrary, Library, cannot_run
from rnnexport._runtime.model import CompiledModel, check_threads
from rnnexport._tools import Diagnostic, run_tool
from rnnexport._unnamed import UnnamedFile

WEIGHTS_FILE = "weights.safetensors"


def compile_mlir(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    *,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    remarks: list[Diagnostic] | None = None,
    profile: bool = False,
) -> CompiledModel:
    """Compiles MLIR, with `weights` in place of any weights file that it names.

    The optimization remarks are added to `remarks`, if it is given.
    """
    options = _options(target, threads, quantize) + _dumps.prepare(text, target)
    options += ["--profile"] if profile else []
    # The object is kept so that saving under another name only has to link.
    with _new_file() as shared, _new_file() as summary:
        relocatable = _new_file()
        options += [f"--shared-to={shared.path}", f"--object-to={relocatable.path}"]
        options += [f"--summary-to={summary.path}"]
        _run(text, weights, options, remarks, [shared, relocatable, summary])
        image, fields = shared.path.read_bytes(), summary.path.read_bytes()
    if image:
        return CompiledModel(Library(image, relocatable), threads)
    with relocatable:
        library = ForeignLibrary(relocatable.path.read_bytes(), json.loads(fields))
    return CompiledModel(library, threads)


def suffixes_of(target: str) -> dict[str, list[str]]:
    """Those of its libraries, the usual one first, each with those of the files beside it."""
    return {own: others for own, *others in _describe(target)["suffixes"]}


def check_outputs(paths: Sequence[Path], target: str) -> None:
    """Raises if saving would replace a file that is not ours."""
    outputs = [f"-o={path}" for path in paths]
    run_tool("rnnexport-compile", ["-", f"--target={target}", "--stop-after=outputs", *outputs])


def require_callable(target: str) -> None:
    """Raises before the long work what a call would raise after it."""
    if target != "cpu" and not _describe(target)["is_linux"]:
        raise cannot_run(target)


def _describe(target: str) -> Any:
    return json.loads(run_tool("rnnexport-compile", ["--describe-target", f"--target={target}"]))


def check_mlir(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    stop_after: Literal["checks", "passes"],
    *,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    remarks: list[Diagnostic] | None = None,
) -> None:
    """Raises what `compile_mlir` would up to that step, and generates no code."""
    options = _options(target, threads, quantize) + _dumps.prepare(text, target, has_code=False)
    _run(text, weights, [*options, f"--stop-after={stop_after}"], remarks, [])


def _options(target: str, threads: int | None, quantize: str | None) -> list[str]:
    check_threads(threads, CompileError)
    options = [f"--target={target}"] + ([] if threads is None else [f"--threads={threads}"])
    return options + ([f"--quantize={quantize}"] if quantize else [])


def _run(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    options: Sequence[str],
    remarks: list[Diagnostic] | None,
    outputs: Sequence[UnnamedFile],
) -> None:
    diagnostics: list[Diagnostic] = []
    with file_of_weights(weights) as file:
        arguments = ["-", f"--weights={WEIGHTS_FILE}", f"--weights-from={file.path}", *options]
        arguments += [] if remarks is None else ["--remarks"]
        try:
            run_tool(
                "rnnexport-compile",
                arguments,
                stdin=text,
                pass_fds=[each.descriptor for each in (file, *outputs)],
                on_diagnostic=diagnostics.append,
            )
        except CompileError as error:
            raise _naming_weights(error, diagnostics, weights) from error.__cause__
    if remarks is not None:
        remarks += [each for each in diagnostics if each.taken is not None]


def _naming_weights(
    error: CompileError, diagnostics: Sequence[Diagnostic], weights: Mapping[str, NDArray[Any]]
) -> CompileError:
    """By the time that the compiler rounds weights, it has folded their names away."""
    if not any(each.code == "weights-not-finite" for each in diagnostics):
        return error
    names = [f"'{name}'" for name, array in weights.items() if not np.isfinite(array).all()]
    return CompileError(f"{error.message}: {', '.join(names)}", error.location) if names else error


def _new_file() -> UnnamedFile:
    try:
        return UnnamedFile()
    except OSError as error:
        raise CompileError(f"cannot make the compiler's temporary files: {error}") from error


def file_of_weights(weights: Mapping[str, NDArray[Any]]) -> UnnamedFile:
    """As safetensors. Its library would need a folder to write in, or two more copies."""
    entries, start = {}, 0
    for name, array in weights.items():
        offsets = [start, start := start + array.nbytes]
        entries[name] = {"dtype": _dtype_of(array), "shape": array.shape, "data_offsets": offsets}
    header, file = json.dumps(entries).encode(), _new_file()
    try:
        with file.path.open("wb") as out:
            out.write(len(header).to_bytes(8, "little") + header)
            for array in weights.values():
                dense = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
                out.write(dense.reshape(-1).view(np.uint8).data)
    except OSError as error:
        raise CompileError(f"cannot write the compiler's temporary files: {error}") from error
    return file


def _dtype_of(array: NDArray[Any]) -> str:
    kind = array.dtype
    return {"bool": "BOOL", "bfloat16": "BF16"}.get(
        kind.name, f"{kind.kind.upper()}{8 * kind.itemsize}"
    )
