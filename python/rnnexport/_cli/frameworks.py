"""Runs a model's file in the framework that it came from."""

from __future__ import annotations

import copy
import functools
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rnnexport._cli import calls
from rnnexport._cli.inputs import Array
from rnnexport._errors import Error, LoadError
from rnnexport._runtime import CompiledModel

Bound = tuple[Callable[[], Any], Sequence[Any]]
"""A call with its arguments in place, and the flat inputs that it may mutate."""


class Engine(Protocol):
    name: str

    def reset(self) -> None: ...

    def bind(self, arrays: Sequence[Array]) -> Bound:
        """A call on copies of the arrays, which are in the compiled model's order."""


class Compiled:
    name = "rnnexport"

    def __init__(self, model: CompiledModel) -> None:
        self.model = model

    def reset(self) -> None:
        self.model.reset()

    def bind(self, arrays: Sequence[Array]) -> Bound:
        copies = [array.copy() for array in arrays]
        args, kwargs = calls.arguments(self.model, copies)
        return functools.partial(self.model, *args, **kwargs), copies


class OnnxRuntime:
    name = "ONNX Runtime"

    def __init__(self, path: Path, model: CompiledModel, threads: int | None) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise Error("comparing with an ONNX model needs the package onnxruntime") from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or 0
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise LoadError(f"{self.name} cannot load {path}: {error}") from error
        self._model = model

    def reset(self) -> None:
        """An ONNX model has no state."""

    def bind(self, arrays: Sequence[Array]) -> Bound:
        args, kwargs = calls.arguments(self._model, arrays)
        names = (parameter.name for parameter in calls.parameters_of(self._model))
        feed = dict(zip(names, args, strict=False)) | kwargs
        for declared in self._session.get_inputs():
            if declared.name in feed and not isinstance(feed[declared.name], np.ndarray):
                element = declared.type.removeprefix("tensor(").removesuffix(")")
                dtype = "float32" if element == "float" else element
                feed[declared.name] = np.full([1] * len(declared.shape), feed[declared.name], dtype)
        return functools.partial(self._session.run, None, feed), arrays


class PyTorch:
    name = "PyTorch"

    def __init__(
        self, path: Path, kind: str, method: str, model: CompiledModel, threads: int | None
    ) -> None:
        import torch

        from rnnexport._importers.export import from_program
        from rnnexport._importers.torchscript import archive

        if threads is not None:
            torch.set_num_threads(threads)
        self._model, self._method = model, method
        self._load: Callable[[], Any] = functools.partial(archive.load, path)
        if kind == "export":
            self._load = functools.partial(copy.deepcopy, from_program.load(path).module())
        self._module = self._fresh()

    def _fresh(self) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return self._load()

    def reset(self) -> None:
        if self._model.signature.state:
            self._module = self._fresh()

    def bind(self, arrays: Sequence[Array]) -> Bound:
        import torch

        tensors = list(map(to_torch, arrays))
        args, kwargs = calls.arguments(self._model, tensors)
        function = (
            self._module if self._method == "forward" else getattr(self._module, self._method)
        )

        def call() -> Any:
            with torch.no_grad():
                return function(*args, **kwargs)

        return call, tensors


def to_torch(value: Any) -> Any:
    """A copy of an array as a tensor; anything else as it is."""
    import torch

    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.name == "bfloat16":
        return torch.tensor(value.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(value)


def gist(error: Exception) -> str:
    """A framework's complaint, without the frames or nodes that led to it."""
    last = (str(error).strip() or type(error).__name__).splitlines()[-1]
    return last.rpartition("Status Message: ")[2][:200]
