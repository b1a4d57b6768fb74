"""`compile` and `import_model`."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from rnnexport import _compiler, _streaming
from rnnexport._errors import CompileError, InputError, LoadError, UnsupportedError
from rnnexport._feedback.pairs import Feedback
from rnnexport._importers import sources
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Example, Request
from rnnexport._interface import Interface
from rnnexport._program import Program
from rnnexport._runtime import CompiledModel
from rnnexport._tools import Diagnostic

# Each is imported on demand, since it needs its framework.
_FRONT_ENDS = {
    "capture": "rnnexport._importers.torch.capture",
    "export": "rnnexport._importers.torch.export",
    "torchscript": "rnnexport._importers.torch.script",
    "onnx": "rnnexport._importers.onnx",
}

QUANTIZE_FORMATS = ("int8", "float16", "bfloat16")


def compile(
    source: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    method: str = "forward",
    methods: Mapping[str, Sequence[Any] | Example] | None = None,
    state: Mapping[str, Any] | None = None,
    stream: Any = None,
    target: str = "cpu",
    threads: int | None = None,
    quantize: str | None = None,
    verify: bool = True,
) -> CompiledModel:
    """Compile a model to native code.

    Args:
        source: an `nn.Module`, function or bound method, an `ExportedProgram`, `ScriptModule`,
            `ScriptFunction`, `onnx.ModelProto` or `Program`, or the path of a `.pt2`, TorchScript,
            ONNX or MLIR file. It is never changed, and shares no memory with the result.
        args: example inputs, optional where the source declares its inputs. Tensors may nest in
            tuples, lists, dicts and dataclasses. Numbers, strings and None are compiled in, and
            checked on each call.
        kwargs: example inputs by name.
        dynamic_shapes: one entry per input, such as `({0: "T", 1: "B"},)`. If omitted, every
            axis that the model leaves free stays dynamic.
        method: the method of a module to compile.
        methods: several methods over one set of weights and state, each with a tuple of example
            inputs or an `Example`, as in `{"encode": (x,), "reset": ()}`. A dotted name reaches
            into a layer. If `args` or `kwargs` are given too, `method` is one more.
        state: inputs that become state, each with the output that replaces it after a call, as
            in `{"h_in": "h_out"}`. A `*` stands for the same text in both. An input that the
            model changes in place needs no output: give None. The state starts as the input's
            example, or as zeros.
        stream: the name or `Dim` of a dynamic axis, such as "T". Calls then take successive chunks
            of a recording along it, and `flush` ends that. Joined, their results equal those of
            the source on the whole recording.
        target: "cpu" for this machine, "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64",
            "cuda" for NVIDIA GPUs from sm_80 on, or one such as "cuda:sm_90". A model for another
            system can only be saved: "x86-64-windows", "aarch64-macos", "x86-64-macos",
            "aarch64-ios", "aarch64-android", "cortex-m4", "cortex-m7", "cortex-m55" or "wasm32".
        threads: the most threads that a call may use. None allows every usable core.
        quantize: "int8", "float16" or "bfloat16" stores large weights so, with no calibration data.
        verify: compare the result with a PyTorch source, over several calls and sizes, and raise
            `UnsupportedError` if they differ.
    """
    options = Options(target, threads, quantize, verify)
    interface = Interface.read(args, kwargs, dynamic_shapes, method, methods, state, stream)
    return compile_program(import_program(source, interface), options)


def import_model(
    source: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    method: str = "forward",
    methods: Mapping[str, Sequence[Any] | Example] | None = None,
    state: Mapping[str, Any] | None = None,
    stream: Any = None,
) -> Program:
    """Translate a model to the rnnexport dialect. The arguments are those of `compile`."""
    interface = Interface.read(args, kwargs, dynamic_shapes, method, methods, state, stream)
    return import_program(source, interface).program


@dataclass(frozen=True)
class Imported:
    """A program, and what it was made from."""

    program: Program
    source: Any
    interface: Interface
    feedback: Feedback | None
    delays: Sequence[_streaming.Delay] = ()


def import_program(source: Any, interface: Interface) -> Imported:
    findings = Findings()
    if (imported := try_to_import(source, interface, findings)) is None:
        raise UnsupportedError("\n".join(map(str, findings.obstacles)))
    for limit in findings.limits:
        warnings.warn(limit, stacklevel=3)
    return imported


def try_to_import(source: Any, interface: Interface, findings: Findings) -> Imported | None:
    """None if `findings` now holds obstacles."""
    imported = _import_offline(source, interface, findings)
    if imported is None or interface.stream is None:
        return imported
    is_exported = _recognised(source)[1] == "export"
    streamed = _streaming.stream(
        imported.program, interface.stream, findings, has_lost_names=is_exported
    )
    return streamed and replace(imported, program=streamed[0], delays=streamed[1])


def _import_offline(source: Any, interface: Interface, findings: Findings) -> Imported | None:
    if (program := find_program(source, interface.requests, findings)) is None:
        return None
    if not interface.state:
        return Imported(program, source, interface, None)
    entries, (loaded, kind) = program._entries(), _recognised(source)
    if kind in ("capture", "torchscript"):
        from rnnexport._verify import first_state

        if (filled := first_state.fill_in(loaded, interface, entries)) is not None:
            findings.pinned.clear()
            findings.limits.clear()
            return _import_offline(source, filled, findings)
    feedback = Feedback(entries, interface.state, interface.givens(entries))
    return Imported(program._with_state(feedback), source, interface, feedback)


@dataclass(frozen=True)
class Options:
    """Those of `compile` that do not bear on importing."""

    target: str
    threads: int | None
    quantize: str | None
    verify: bool
    remarks: list[Diagnostic] | None = None
    """Where to put the optimization remarks, if they are wanted."""

    def __post_init__(self) -> None:
        if self.quantize not in (None, *QUANTIZE_FORMATS):
            formats = ", ".join(map(repr, QUANTIZE_FORMATS))
            raise CompileError(f"quantize must be None or one of {formats}, not {self.quantize!r}")

    def for_tool(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("target", "threads", "quantize", "remarks")}


def find_program(source: Any, requests: Sequence[Request], findings: Findings) -> Program | None:
    source, kind = _recognised(source)
    if kind == "mlir":
        program = source if isinstance(source, Program) else _read_program(source)
        _require_as_imported(program, requests)
        return program
    importer = front_end(kind)
    if hasattr(importer, "import_methods"):
        module = importer.import_methods(source, requests, findings)
    else:
        # It has only `forward`, and says so if it is asked for another.
        request = next((each for each in requests if each.method != "forward"), requests[0])
        module = importer.import_source(source, request, findings)
    return None if findings.obstacles else Program(module.text, module.weights)


def front_end(kind: str) -> ModuleType:
    try:
        return importlib.import_module(_FRONT_ENDS[kind])
    except ModuleNotFoundError as error:
        raise UnsupportedError(f"reading this model needs the package {error.name}") from error


def _require_as_imported(program: Program, requests: Sequence[Request]) -> None:
    fixed = "a program's shapes and methods were fixed when it was imported"
    if any(request.dynamic_shapes is not None for request in requests):
        raise InputError(fixed)
    if (asked := {request.method for request in requests}) != {"forward"}:
        entries = program._entries()
        if not asked <= entries.keys():
            raise InputError(f"{fixed}, and it has ({', '.join(entries)})")


def _read_program(path: Path) -> Program:
    try:
        return Program._read(path)
    except LoadError as error:
        if path.suffix in (".mlir", ".mlirbc"):
            raise
        # Any text comes here, such as an error page that was downloaded in place of a model.
        raise LoadError(
            f"{path} is not a .pt2, TorchScript or ONNX file. Read as MLIR: {error}"
        ) from error


def compile_program(imported: Imported, options: Options) -> CompiledModel:
    model = verified(imported, options) or build(imported.program, options)
    # A flush may come before any call, as after `load_state_dict`.
    model._gives_torch = model.lookahead is not None and imported.interface.has_torch_examples
    return model


def check_program(imported: Imported, options: Options) -> None:
    """Raises what `compile_program` would, but generates only the code that `verify` runs."""
    if verified(imported, options):
        return
    # A program that we did not import may hold any op, which only a late pass may refuse.
    needs_all = options.remarks is not None or _recognised(imported.source)[1] == "mlir"
    program = imported.program
    _compiler.check_mlir(
        program._text, program._weights, "passes" if needs_all else "checks", **options.for_tool()
    )


def build(program: Program, options: Options, *, profile: bool = False) -> CompiledModel:
    return _compiler.compile_mlir(
        program._text, program._weights, **options.for_tool(), profile=profile
    )


def verified(imported: Imported, options: Options) -> CompiledModel | None:
    """Compares with a PyTorch source, and returns the model if it is the one asked for."""
    source, kind = _recognised(imported.source)
    if not options.verify or kind not in ("capture", "export", "torchscript"):
        return None
    from rnnexport._verify import net

    is_final = options.target == "cpu" and options.quantize is None
    plain = options if is_final else replace(options, target="cpu", quantize=None, remarks=None)
    local = build(imported.program, plain)
    net.require_agreement(local, source, imported.interface, imported.feedback)
    return local if is_final else None


def _recognised(source: Any) -> tuple[Any, sources.Kind]:
    if isinstance(source, str | os.PathLike):
        source = Path(source)
    return source, "mlir" if isinstance(source, Program) else sources.kind_of(source)
