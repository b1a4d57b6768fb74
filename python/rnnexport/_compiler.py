"""Turns a program into a compiled model, by running rnnexport-compile."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport import _dumps
from rnnexport._errors import CompileError
from rnnexport._runtime.library import Library
from rnnexport._runtime.model import CompiledModel, check_threads
from rnnexport._tools import Diagnostic, run_tool

WEIGHTS_FILE = "weights.safetensors"


def compile_mlir(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    *,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    remarks: list[Diagnostic] | None = None,
) -> CompiledModel:
    """Compiles MLIR, with `weights` in place of any weights file that it names.

    The optimization remarks are added to `remarks`, if it is given.
    """
    check_threads(threads, CompileError)
    options = [f"--target={target}"] + ([] if threads is None else [f"--threads={threads}"])
    options += [f"--quantize={quantize}"] if quantize else []
    options += [] if remarks is None else ["--remarks"]
    options += [f"--weights={WEIGHTS_FILE}", *_dumps.prepare(text, target)]
    diagnostics: list[Diagnostic] = []
    try:
        with tempfile.TemporaryDirectory(prefix="rnnexport-") as name:
            folder = Path(name)
            source, shared, relocatable = (folder / f"model.{end}" for end in ("mlir", "so", "o"))
            source.write_text(text, "utf-8")
            _write_weights(weights, folder / WEIGHTS_FILE)
            # The object is kept so that saving under another name only has to link.
            arguments: list[str | Path] = [source, "-o", shared, "-o", relocatable]
            run_tool("rnnexport-compile", [*arguments, *options], on_diagnostic=diagnostics.append)
            library = Library(shared.read_bytes(), relocatable.read_bytes())
    except CompileError as error:
        raise _naming_weights(error, diagnostics, weights) from error.__cause__
    except (OSError, safetensors.SafetensorError) as error:
        raise CompileError(f"cannot write the compiler's temporary files: {error}") from error
    if remarks is not None:
        remarks += [each for each in diagnostics if each.taken is not None]
    return CompiledModel(library, threads)


def _naming_weights(
    error: CompileError, diagnostics: Sequence[Diagnostic], weights: Mapping[str, NDArray[Any]]
) -> CompileError:
    """By the time that the compiler rounds weights, it has folded their names away."""
    if not any(each.code == "weights-not-finite" for each in diagnostics):
        return error
    names = [f"'{name}'" for name, array in weights.items() if not np.isfinite(array).all()]
    return CompileError(f"{error.message}: {', '.join(names)}", error.location) if names else error


def _write_weights(weights: Mapping[str, NDArray[Any]], path: Path) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    dense = {name: np.require(array, requirements="C") for name, array in weights.items()}
    safetensors.numpy.save_file(dense, path)
