"""`compile` and `import_model`."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rnnexport import _compiler
from rnnexport._errors import CompileError, InputError, LoadError, UnsupportedError
from rnnexport._importers import sources
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request, is_tensor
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
        target: "cpu" for this machine, "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64",
            "cuda" for NVIDIA GPUs from sm_80 on, or one such as "cuda:sm_90".
        threads: the most threads that a call may use. None allows every usable core.
        quantize: "int8", "float16" or "bfloat16" stores large weights so, with no calibration data.
        verify: compare the result with a PyTorch source, over several calls and sizes, and raise
            `UnsupportedError` if they differ.
    """
    options = Options(target, threads, quantize, verify)
    request = make_request(args, kwargs, dynamic_shapes, method)
    return compile_program(import_program(source, request), source, request, options)


def import_model(
    source: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    method: str = "forward",
) -> Program:
    """Translate a model to the rnnexport dialect. The arguments are those of `compile`."""
    return import_program(source, make_request(args, kwargs, dynamic_shapes, method))


def import_program(source: Any, request: Request) -> Program:
    findings = Findings()
    if (program := find_program(source, request, findings)) is None:
        raise UnsupportedError("\n".join(map(str, findings.obstacles)))
    for limit in findings.limits:
        warnings.warn(limit, stacklevel=3)
    return program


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


def make_request(args: Any, kwargs: Any, dynamic_shapes: Any, method: str) -> Request:
    if not isinstance(args, tuple | list) or hasattr(args, "_fields"):
        hint = "; write (x,) for one input" if is_tensor(args) or isinstance(args, tuple) else ""
        raise InputError(f"args must be a tuple of inputs, not a {type(args).__qualname__}{hint}")
    if not isinstance(kwargs, Mapping | None):
        raise InputError(f"kwargs must be a dict of inputs, not a {type(kwargs).__qualname__}")
    return Request(tuple(args), dict(kwargs or {}), dynamic_shapes, method)


def find_program(source: Any, request: Request, findings: Findings) -> Program | None:
    """The source as a program, or None if `findings` now holds obstacles."""
    source, kind = _recognised(source)
    if kind == "mlir":
        if request.dynamic_shapes is not None or request.method != "forward":
            raise InputError("a program's shapes and method were fixed when it was imported")
        return source if isinstance(source, Program) else _read_program(source)
    try:
        importer = importlib.import_module(_FRONT_ENDS[kind])
    except ModuleNotFoundError as error:
        raise UnsupportedError(f"reading this model needs the package {error.name}") from error
    module = importer.import_source(source, request, findings)
    return None if findings.obstacles else Program(module.text, module.weights)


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


def compile_program(
    program: Program, source: Any, request: Request, options: Options
) -> CompiledModel:
    """The program that `find_program` gave for the other arguments, as native code."""
    if local := verified(program, source, request, options):
        return local
    return build(program, options)


def check_program(program: Program, source: Any, request: Request, options: Options) -> None:
    """Raises what `compile_program` would, but generates only the code that `verify` runs."""
    if verified(program, source, request, options):
        return
    # A program that we did not import may hold any op, which only a late pass may refuse.
    needs_all = options.remarks is not None or _recognised(source)[1] == "mlir"
    _compiler.check_mlir(
        program._text, program._weights, "passes" if needs_all else "checks", **options.for_tool()
    )


def build(program: Program, options: Options, *, profile: bool = False) -> CompiledModel:
    return _compiler.compile_mlir(
        program._text, program._weights, **options.for_tool(), profile=profile
    )


def verified(
    program: Program, source: Any, request: Request, options: Options
) -> CompiledModel | None:
    """Compares with a PyTorch source, and returns the model if it is the one asked for."""
    source, kind = _recognised(source)
    if not options.verify or kind not in ("capture", "export", "torchscript"):
        return None
    from rnnexport._verify import net

    is_final = options.target == "cpu" and options.quantize is None
    plain = options if is_final else replace(options, target="cpu", quantize=None, remarks=None)
    net.require_agreement(local := build(program, plain), source, request)
    return local if is_final else None


def _recognised(source: Any) -> tuple[Any, sources.Kind]:
    if isinstance(source, str | os.PathLike):
        source = Path(source)
    return source, "mlir" if isinstance(source, Program) else sources.kind_of(source)
