"""Turns a program into a compiled model, by running rnnexport-compile."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport._dumps import Dump
from rnnexport._errors import CompileError
from rnnexport._runtime.library import Library
from rnnexport._runtime.model import CompiledModel, check_threads
from rnnexport._tools import run_tool

WEIGHTS_FILE = "weights.safetensors"
_NOT_FINITE = "cannot quantize weights that are not finite"


def compile_mlir(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    *,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
) -> CompiledModel:
    """Compiles MLIR whose `rnnexport.weights` attribute, if it has one, is `WEIGHTS_FILE`."""
    check_threads(threads, CompileError)
    options = [f"--target={target}"] + ([] if threads is None else [f"--threads={threads}"])
    options += [f"--quantize={quantize}"] if quantize else []
    if dump := Dump.if_requested(text):
        options += dump.options(target)
    try:
        with tempfile.TemporaryDirectory(prefix="rnnexport-") as name:
            folder = Path(name)
            source, shared, relocatable = (folder / f"model.{end}" for end in ("mlir", "so", "o"))
            source.write_text(text, "utf-8")
            _write_weights(weights, folder / WEIGHTS_FILE)
            # The object is kept so that saving under another name only has to link.
            arguments: list[str | Path] = [source, "-o", shared, "-o", relocatable]
            run_tool("rnnexport-compile", [*arguments, *options], log=dump.keep if dump else None)
            library = Library(shared.read_bytes(), relocatable.read_bytes())
    except CompileError as error:
        raise _naming_weights(error, weights) from error.__cause__
    except (OSError, safetensors.SafetensorError) as error:
        raise CompileError(f"cannot write the compiler's temporary files: {error}") from error
    return CompiledModel(library, threads)


def _naming_weights(error: CompileError, weights: Mapping[str, NDArray[Any]]) -> CompileError:
    """By the time that the compiler rounds weights, it has folded their names away."""
    if _NOT_FINITE not in error.message:
        return error
    names = [f"'{name}'" for name, array in weights.items() if not np.isfinite(array).all()]
    detail = f"{_NOT_FINITE}: {', '.join(names)}" if names else _NOT_FINITE
    return CompileError(error.message.replace(_NOT_FINITE, detail), error.location)


def _write_weights(weights: Mapping[str, NDArray[Any]], path: Path) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    dense = {name: np.require(array, requirements="C") for name, array in weights.items()}
    safetensors.numpy.save_file(dense, path)
