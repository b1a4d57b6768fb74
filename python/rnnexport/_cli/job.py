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
from rnnexport import _api, _compiler, _dumps
from rnnexport._cli.inputs import Inputs, UsageError, nested, read_inputs
from rnnexport._cli.progress import stage
from rnnexport._feedback.pairs import Feedback
from rnnexport._importers import sources
from rnnexport._interface import Interface
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.manifest import foreign_platform
from rnnexport._verify import feeding
from rnnexport._verify.engines import Call, Engine, OnnxRuntime
from rnnexport._verify.search import find_example, find_examples

_ELF = b"\x7fELF"


class Job:
    def __init__(self, options: argparse.Namespace, *, will_call: bool = False) -> None:
        """A command that will call the model may also be given a library."""
        self._options = options
        self.path: Path = options.model
        is_library = will_call and _is_library(self.path)
        if will_call and not is_library:
            _compiler.require_callable(options.target)
        self.kind = "library" if is_library else sources.kind_of(self.path)
        self._inputs = _inputs_by_method(options)
        self._imported: _api.Imported | None = None

    @property
    def has_framework(self) -> bool:
        return self.kind not in ("library", "mlir")

    def import_model(self) -> rnnexport.Program:
        with stage(f"importing {self.path.name}"):
            return self._import().program

    def explain(self) -> rnnexport.Report:
        with stage(f"importing and checking {self.path.name}"), self._dumping():
            options = self._import_options() | self._compile_options()
            return rnnexport.explain(self.path, **options, remarks=self._options.remarks)

    def profile(self) -> rnnexport.Profile:
        with stage(f"compiling and profiling {self.path.name}"), self._dumping():
            options = self._import_options() | self._compile_options()
            return rnnexport.profile(
                self.path, **options, seconds=self._options.seconds, chunk=self._options.chunk
            )

    def compile(self) -> rnnexport.CompiledModel:
        if self.kind == "library":
            return self.load(self.path)
        with stage(f"compiling {self.path.name} for {self._options.target}"), self._dumping():
            options = _api.Options(**self._compile_options())
            model = _api.compile_program(self._import(), options)
        for method in model._library.entries.values() if self._options.static else ():
            for spec in method.signature.inputs:
                if not all(isinstance(size, int) for size in spec.shape):
                    raise UsageError(
                        f"--static needs an example that gives the sizes of '{spec.name}'"
                    )
        return model

    def load(self, library: Path) -> rnnexport.CompiledModel:
        options = self._options
        # To compare with a library, the source must be run as it was compiled.
        interface = (options.state or options.methods) and self.kind == "library"
        shapes = options.dynamic or options.static
        if interface or shapes or options.quantize or options.dump_ir or options.target != "cpu":
            raise UsageError(f"{library} is already compiled, so only --threads applies")
        model = rnnexport.load(library, options.threads)
        if options.stream and model.lookahead is None:
            raise UsageError(f"{library} was not compiled with --stream")
        return model

    def chunk_length(self, entry: Entry) -> int | None:
        """None if the method is no stream."""
        if stream := entry.signature.stream:
            return int(self._options.chunk or stream.frame)
        if self._options.chunk:
            raise UsageError("--chunk applies only to a stream; make one with --stream")
        return None

    def framework(self, model: rnnexport.CompiledModel) -> Engine:
        options, feedback, entries = self._options, self._feedback(), model._library.entries
        own = feedback.entries if feedback else entries
        if own.keys() != entries.keys() or not {*(feedback.states if feedback else ())} <= {
            spec.name for spec in model.signature.state
        }:
            raise UsageError("the library was not compiled with these --methods and --state")
        engine: Engine
        if self.kind == "onnx":
            engine = OnnxRuntime(own, self.path, options.threads)
        else:
            self._require_torch()
            from rnnexport._verify.pytorch import PyTorch

            methods = {"forward": options.method} if list(entries) == ["forward"] else {}
            with stage(f"loading {self.path.name} into its framework"):
                engine = PyTorch(
                    own, model.signature.state, self.path, methods, threads=options.threads
                )
        return feeding.FedBack(entries, engine, feedback) if feedback else engine

    def given_call(self, model: rnnexport.CompiledModel, method: str | None = None) -> Call:
        """With the inputs that were given for that method, by default the first that is named."""
        method, feedback = method or next(iter(self._inputs)), self._feedback()
        entry, inputs = self._entry(model, method), self._inputs[method]
        parameters = (feedback.entries[entry.name] if feedback else entry).structure.parameters
        named = nested(inputs.named, {parameter.name for parameter in parameters}.__contains__)
        return Call(entry.name, feeding.flatten(entry, (inputs.positional, named), feedback))

    def main_call(self, model: rnnexport.CompiledModel, framework: Engine | None) -> Call:
        """The given inputs, or if there are none, some that the model accepts."""
        method, inputs = next(iter(self._inputs.items()))
        if inputs:
            return self.given_call(model)
        with stage("looking for sizes that the model accepts"):
            return find_example(model, self._entry(model, method).name, framework)

    def calls(self, model: rnnexport.CompiledModel, framework: Engine | None) -> list[Call]:
        """The same for every method."""
        known = [self.given_call(model, method) for method, given in self._inputs.items() if given]
        with stage("looking for sizes that the model accepts"):
            return find_examples(model, framework, known)

    def _entry(self, model: rnnexport.CompiledModel, method: str) -> Entry:
        entries = model._library.entries
        if method not in entries and len(entries) > 1:
            raise UsageError(
                f"the model has no method '{method}'; give --method one of ({', '.join(entries)})"
            )
        return entries.get(method, model._library.main)

    def _import(self) -> _api.Imported:
        if self._imported is None:
            self._imported = _api.import_program(
                self.path, Interface.read(**self._import_options())
            )
        return self._imported

    def _feedback(self) -> Feedback | None:
        return self._import().feedback if self._options.state else None

    def _import_options(self) -> dict[str, Any]:
        options = self._options
        examples = {method: self._example(method) for method in self._inputs}
        plain = rnnexport.Example() if options.methods else examples[options.method]
        state: dict[str, list[str]] = {}
        for name, _, output in (pair.partition("=") for pair in options.state or ()):
            state.setdefault(name, []).extend(filter(None, [output]))
        return {
            "args": plain.args,
            "kwargs": plain.kwargs,
            "dynamic_shapes": plain.dynamic_shapes,
            "method": options.method,
            "methods": examples if options.methods else None,
            "state": state,
            "stream": options.stream,
        }

    def _example(self, method: str) -> rnnexport.Example:
        options, inputs = self._options, self._inputs[method]
        args, kwargs = inputs.positional, inputs.named
        shapes = {}
        for name, axes in options.dynamic or ():
            owners = [
                each for each in self._inputs if options.methods and name.startswith(f"{each}.")
            ]
            if max(owners, key=len, default=next(iter(self._inputs))) == method:
                shapes[name.removeprefix(f"{method}.") if owners else name] = axes
        if self.kind in ("export", "torchscript"):
            self._require_torch()
            from rnnexport._verify.pytorch import to_torch

            args = list(map(to_torch, args))
            kwargs = {name: to_torch(value) for name, value in kwargs.items()}
            kwargs, shapes = (nested(values, lambda _: False) for values in (kwargs, shapes))
        elif self.kind == "onnx" and any("." in name for name in (*kwargs, *shapes)):
            # A dot may be part of a name, or pick an item of a sequence.
            is_input = _api.front_end(self.kind).input_names(self.path).__contains__
            kwargs, shapes = (nested(values, is_input) for values in (kwargs, shapes))
        return rnnexport.Example(args, kwargs, shapes if shapes or options.static else None)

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


def _inputs_by_method(options: argparse.Namespace) -> dict[str, Inputs]:
    """The inputs that follow no `--methods` are those of `--method`, which then comes first."""
    words: dict[str, list[str]] = {}
    if options.inputs or not options.methods or options.method != "forward":
        words[options.method] = list(options.inputs)
    for names, *own in options.methods or ():
        first, *others = names.split(",")
        if own and words.get(first):
            raise UsageError(f"the method '{first}' is given inputs twice")
        words.setdefault(first, []).extend(own)
        words |= {name: words.get(name, []) for name in others}
    return {method: read_inputs(own) for method, own in words.items()}


def _is_library(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(len(_ELF))
            return start == _ELF or foreign_platform(start) is not None
    return False
