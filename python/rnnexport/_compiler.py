"""Turns a program into a compiled model, by running rnnexport-compile."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from rnnexport._errors import CompileError
from rnnexport._runtime.library import Library
from rnnexport._runtime.model import CompiledModel, check_threads
from rnnexport._tools import run_tool

WEIGHTS_FILE = "weights.safetensors"


def compile_mlir(
    text: str,
    weights: Mapping[str, NDArray[Any]],
    *,
    target: str = "cpu",
    threads: int | None = None,
) -> CompiledModel:
    """Compiles MLIR whose `rnnexport.weights` attribute, if it has one, is `WEIGHTS_FILE`."""
    check_threads(threads, CompileError)
    options = [f"--target={target}"] + ([] if threads is None else [f"--threads={threads}"])
    try:
        with tempfile.TemporaryDirectory(prefix="rnnexport-") as name:
            folder = Path(name)
            source, shared, relocatable = (folder / f"model.{end}" for end in ("mlir", "so", "o"))
            source.write_text(text, "utf-8")
            _write_weights(weights, folder / WEIGHTS_FILE)
            # The object is kept so that saving under another name only has to link.
            run_tool("rnnexport-compile", [source, "-o", shared, "-o", relocatable, *options])
            library = Library(shared.read_bytes(), relocatable.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise CompileError(f"cannot write the compiler's temporary files: {error}") from error
    return CompiledModel(library, threads)


def _write_weights(weights: Mapping[str, NDArray[Any]], path: Path) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    dense = {name: np.require(array, requirements="C") for name, array in weights.items()}
    safetensors.numpy.save_file(dense, path)
