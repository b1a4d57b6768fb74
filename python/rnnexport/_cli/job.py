"""A command's model and inputs, and the steps that the commands share."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rnnexport
from rnnexport import _dumps
from rnnexport._cli.inputs import UsageError, nested, read_inputs
from rnnexport._cli.progress import stage
from rnnexport._importers import sources
from rnnexport._verify import calls
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import Engine, OnnxRuntime
from rnnexport._verify.search import find_examples

_ELF = b"\x7fELF"


class Job:
    def __init__(self, options: argparse.Namespace, *, may_be_library: bool = False) -> None:
        self._options = options
        self.path: Path = options.model
        is_library = may_be_library and _is_library(self.path)
        self.kind = "library" if is_library else sources.kind_of(self.path)
        self._inputs = read_inputs(options.inputs)

    @property
    def has_framework(self) -> bool:
        return self.kind not in ("library", "mlir")

    def import_model(self) -> rnnexport.Program:
        with stage(f"importing {self.path.name}"):
            return rnnexport.import_model(self.path, **self._import_options())

    def explain(self) -> rnnexport.Report:
        with stage(f"importing and checking {self.path.name}"), self._dumping():
            options = self._import_options() | self._compile_options()
            return rnnexport.explain(self.path, **options, remarks=self._options.remarks)

    def profile(self) -> rnnexport.Profile:
        with stage(f"compiling and profiling {self.path.name}"), self._dumping():
            options = self._import_options() | self._compile_options()
            return rnnexport.profile(self.path, **options, seconds=self._options.seconds)

    def compile(self) -> rnnexport.CompiledModel:
        if self.kind == "library":
            return self.load(self.path)
        with stage(f"compiling {self.path.name} for {self._options.target}"), self._dumping():
            model = rnnexport.compile(
                self.path, **self._import_options(), **self._compile_options()
            )
        for spec in model.signature.inputs if self._options.static else ():
            if not all(isinstance(size, int) for size in spec.shape):
                raise UsageError(f"--static needs an example that gives the sizes of '{spec.name}'")
        return model

    def load(self, library: Path) -> rnnexport.CompiledModel:
        options = self._options
        shapes = options.dynamic or options.static
        if shapes or options.quantize or options.dump_ir or options.target != "cpu":
            raise UsageError(f"{library} is already compiled, so only --threads applies")
        return rnnexport.load(library, options.threads)

    def framework(self, model: rnnexport.CompiledModel) -> Engine:
        options = self._options
        if self.kind == "onnx":
            return OnnxRuntime(model, self.path, options.threads)
        self._require_torch()
        from rnnexport._verify.pytorch import PyTorch

        with stage(f"loading {self.path.name} into its framework"):
            return PyTorch(model, self.path, options.method, threads=options.threads)

    def given_arrays(self, model: rnnexport.CompiledModel) -> list[Array]:
        names = {parameter.name for parameter in calls.parameters_of(model)}
        named = nested(self._inputs.named, names.__contains__)
        return calls.flatten(model, (self._inputs.positional, named))

    def arrays(self, model: rnnexport.CompiledModel, framework: Engine | None) -> list[Array]:
        """The given inputs, or if there are none, some that the model accepts."""
        if self._inputs:
            return self.given_arrays(model)
        with stage("looking for sizes that the model accepts"):
            return find_examples(model, framework)

    def _import_options(self) -> dict[str, Any]:
        options, inputs = self._options, self._inputs
        args, kwargs = inputs.positional, inputs.named
        shapes = dict(options.dynamic or ())
        if self.kind in ("export", "torchscript"):
            self._require_torch()
            from rnnexport._verify.pytorch import to_torch

            args = list(map(to_torch, args))
            kwargs = {name: to_torch(value) for name, value in kwargs.items()}
            kwargs, shapes = (nested(values, lambda _: False) for values in (kwargs, shapes))
        return {
            "args": args,
            "kwargs": kwargs,
            "dynamic_shapes": shapes if shapes or options.static else None,
            "method": options.method,
        }

    def _compile_options(self) -> dict[str, Any]:
        names = ("target", "threads", "quantize", "verify")
        return {name: getattr(self._options, name) for name in names}

    def _require_torch(self) -> None:
        if importlib.util.find_spec("torch") is None:
            raise rnnexport.UnsupportedError(
                f"reading {self.path} needs PyTorch: install rnnexport's extra `torch`"
            )

    @contextlib.contextmanager
    def _dumping(self) -> Iterator[None]:
        before = os.environ.get(_dumps.VARIABLE, "")
        os.environ[_dumps.VARIABLE] = str(self._options.dump_ir or before)
        try:
            yield
        finally:
            os.environ[_dumps.VARIABLE] = before


def _is_library(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_ELF)) == _ELF
    return False
