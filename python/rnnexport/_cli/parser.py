"""The commands, their options and their help."""

from __future__ import annotations

import argparse
import importlib.metadata
import re
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from rnnexport._api import QUANTIZE_FORMATS
from rnnexport._cli import commands

_INPUTS = """\
inputs, in the model's order or as NAME=INPUT:
  x.npy                 an array
  inputs.npz            several arrays, by name
  random:100,1,40       random float32 numbers in that shape
  zeros:2,8:int64       zeros, with another dtype
  16000, 0.5, true      a Python number or truth value; none is None
  hx.0=h.npy            an item of a tuple, or of a dict
"""
_EXAMPLES = {
    "compile": (
        "compile model.onnx -o model.so",
        "compile silero_vad.jit zeros:1,512 16000 -o vad.a --target aarch64 --threads 1",
        "compile model.onnx -o model.dll --target x86-64-windows",
        "compile lstm.pt x=x.npy --dynamic x:0=T,1=B --dump-ir stages",
        "compile silero_vad.jit zeros:1,512 16000 --methods reset_states",
        "compile denoiser.onnx --state 'cache_in_*=cache_out_*'",
        "compile denoiser.pt random:1,16000 --dynamic x:1=T --stream T",
    ),
    "import": ("import model.onnx -o model.mlir", "import lstm.pt random:7,1,40 | less"),
    "run": (
        "run model.so x.npy -o outputs.npz",
        "run model.onnx x=x.npy state=zeros:2,1,128",
        "run model.onnx x.npy --stream T --chunk 160",
    ),
    "verify": (
        "verify model.onnx",
        "verify lstm.pt x.npy --library lstm.so --tolerance 1e-5",
        "verify model.onnx --stream T",
    ),
    "bench": ("bench model.onnx random:100,1,40 --threads 1", "bench model.so inputs.npz"),
    "profile": ("profile model.onnx random:100,1,40", "profile lstm.pt x.npy --seconds 10"),
    "explain": ("explain model.onnx", "explain lstm.pt random:7,1,40 --remarks"),
}
_COMMANDS: dict[str, tuple[Callable[[argparse.Namespace], bool], str]] = {
    "compile": (commands.compile_model, "compile a model to a library and its C header"),
    "import": (commands.import_model, "translate a model to MLIR"),
    "run": (commands.run, "call a model or a compiled library once"),
    "verify": (commands.verify, "compare with the source framework at several sizes"),
    "bench": (commands.bench, "time a call, beside the source framework"),
    "profile": (commands.profile, "show where the time goes, by layer or source line"),
    "explain": (commands.explain, "list all that keeps a model from compiling"),
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Exits with status 2 on wrong usage."""
    parser = argparse.ArgumentParser(
        prog="rnnexport",
        description="Compiles recurrent models to native code.",
        epilog=_examples([lines[0] for lines in _EXAMPLES.values()]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    version = importlib.metadata.version("rnnexport")
    parser.add_argument("--version", action="version", version=f"rnnexport {version}")
    meaning = "print the folder for CMake's find_package(RNNExportModels) and exit"
    parser.add_argument("--cmake-dir", action=_PrintCMakeFolder, nargs=0, help=meaning)
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (command, summary) in _COMMANDS.items():
        own = choices.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"{_INPUTS}\n{_examples(_EXAMPLES[name])}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        own.set_defaults(command=command)
        _add_options(own, name)
        # Only a parser with no commands of its own takes inputs on both sides of an option.
        if arguments and arguments[0] == name:
            return own.parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


class _PrintCMakeFolder(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(Path(__file__).resolve().parent.parent / "_cmake")
        parser.exit()


def _examples(lines: Sequence[str]) -> str:
    return "examples:\n" + textwrap.indent("\n".join(lines), "  rnnexport ")


def _add_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    calls = name in ("run", "bench")
    kinds = "a .pt2, TorchScript, ONNX or MLIR file" + ", or a compiled library" * calls
    add("model", metavar="MODEL", type=Path, help=kinds)
    add("inputs", metavar="INPUT", nargs="*", default=[], help="see below")
    match name:
        case "compile":
            meaning = (
                "a .so, .a or .o; for Windows a .dll, .lib or .obj; for Apple a .dylib, .a or .o; "
                "for Cortex-M a .a or .o; or a .wasm; may be repeated "
                "(default: MODEL's name with the first of these)"
            )
            add("-o", "--output", type=Path, action="append", help=meaning)
        case "import":
            meaning = "a .mlir or .mlirbc, with the weights beside it (default: print it all)"
            add("-o", "--output", type=_path(".mlir", ".mlirbc"), help=meaning)
        case "run":
            meaning = "a .npz, or a .npy for a single output (default: print the outputs)"
            add("-o", "--output", type=_path(".npy", ".npz"), help=meaning)
        case "verify":
            add("--library", type=Path, help="check this .so rather than compile MODEL again")
            meaning = "allow errors up to X * (1 + |expected|) (default: by dtype, from 1e-4)"
            add("--tolerance", metavar="X", type=_tolerance, help=meaning)
        case "profile":
            meaning = "for how long to call the model (default: 2)"
            add("--seconds", metavar="S", type=_seconds, default=2.0, help=meaning)
        case "explain":
            meaning = "also say what was done for speed at each line, and why the rest was not"
            add("--remarks", action="store_true", help=meaning)
    add("--method", default="forward", help="the method that the inputs are for")
    meaning = "one more method of a TorchScript module, with its inputs; may be repeated"
    add("--methods", metavar=("NAME", "INPUT"), nargs="+", action="append", help=meaning)
    meaning = "keep an input as state, which an output replaces; takes * and may be repeated"
    add("--state", metavar="IN=OUT", action="append", help=meaning)
    meaning = "take a recording in chunks along the axis of that name (default: T)"
    add("--stream", metavar="AXIS", nargs="?", const="T", help=meaning)
    if name in ("run", "bench", "profile"):
        meaning = "the steps that each call of a stream takes (default: one frame)"
        add("--chunk", metavar="N", type=_count, help=meaning)
    shapes = parser.add_mutually_exclusive_group()
    meaning = "let only such axes vary; may be repeated (default: all that the model leaves free)"
    shapes.add_argument("--dynamic", metavar="x:0=T,1=B", type=_axes, action="append", help=meaning)
    shapes.add_argument("--static", action="store_true", help="fix all sizes to the inputs'")
    if name != "import":
        meaning = (
            "cpu (this machine, the default), x86-64, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, "
            "cuda (sm_80 and later) or cuda:sm_NN"
        )
        if name in ("compile", "explain"):
            meaning += (
                "; beyond Linux, x86-64-windows, aarch64-macos, x86-64-macos, aarch64-ios, "
                "aarch64-android, cortex-m4, cortex-m7, cortex-m55 or wasm32"
            )
        add("--target", default="cpu", help=meaning)
        most = 1 if name == "profile" else None
        meaning = f"the most threads (default: {most or 'every core'})"
        add("--threads", metavar="N", type=_count, default=most, help=meaning)
        add("--quantize", choices=QUANTIZE_FORMATS, help="store large weights in this type")
        add("--dump-ir", metavar="FOLDER", type=Path, help="keep the IR after each stage")
    if name == "verify":
        parser.set_defaults(verify=False)
    elif name != "import":
        usual = name != "profile"
        meaning = "compare what was compiled with its PyTorch source"
        meaning += f" (default: {'yes' if usual else 'no'})"
        add("--verify", action=argparse.BooleanOptionalAction, default=usual, help=meaning)


def _path(*suffixes: str) -> Callable[[str], Path]:
    def checked(text: str) -> Path:
        if Path(text).suffix not in suffixes:
            raise argparse.ArgumentTypeError(f"{text} must end in {' or '.join(suffixes)}")
        return Path(text)

    return checked


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not '{text}'")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text) or float(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive number, not '{text}'")
    return float(text)


def _tolerance(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected a number such as 1e-4, not '{text}'")
    return float(text)


def _axes(text: str) -> tuple[str, dict[int, str]]:
    name, _, axes = text.rpartition(":")
    found = [re.fullmatch(r"(-?\d+)(?:=(\w+))?", axis) for axis in axes.split(",")]
    if not name or not all(found):
        raise argparse.ArgumentTypeError(f"expected an input and its axes, as x:0=T,1=B: '{text}'")
    return name, {int(axis[1]): axis[2] or "" for axis in found if axis}
