"""Gets TorchScript from a module or a file."""

from __future__ import annotations

import ast
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import torch
from torch import _sources
from torch.jit import _recursive, _script, _serialization, _state

from rnnexport._importers.torch_private.tracing import quietly, replaced


def load(path: Path) -> torch.jit.ScriptModule:
    """`torch.jit.load`, which is private from PyTorch 2.16 on."""
    module: torch.jit.ScriptModule = _serialization.load(path, "cpu")
    return module


def script(
    model: torch.nn.Module, method: str, annotations: Callable[[CodeType], Mapping[str, str]]
) -> torch.jit.ScriptModule:
    """Like `torch.jit.script`, but for any one method, and with types for bare parameters."""
    read = _sources.get_source_lines_and_file
    annotated: list[Any] = []

    def read_annotated(function: Any, *options: Any) -> tuple[list[str], int, str | None]:
        lines, first, file = read(function, *options)
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code and "reversed" not in inspect.unwrap(function).__globals__:
            lines = _count_down(lines)
        if code and (types := annotations(code)) and not any("# type: (" in n for n in lines):
            annotated.append(function)
            lines = _annotate(lines, types)
        return lines, first, file

    def methods(module: torch.nn.Module) -> Any:
        if module is root and method != "forward":
            return [_recursive.make_stub_from_method(module, method)]
        return _recursive.infer_methods_to_compile(module)

    with quietly(), replaced(_sources, "get_source_lines_and_file", read_annotated):
        root = _script.call_prepare_scriptable_func(model)
        try:
            return _recursive.create_script_module(root, methods, share_types=False)  # type: ignore[no-any-return]
        finally:
            # What was compiled for these examples must not be reused for others.
            for function in annotated:
                _state._jit_caching_layer.pop(function, None)


def _nodes(lines: list[str]) -> Iterator[ast.AST]:
    """The syntax of a function's source, whose first line is counted as line 2."""
    opening = "if True:\n" if lines[0][0].isspace() else "\n"
    return ast.walk(ast.parse(opening + "".join(lines)))


def _count_down(lines: list[str]) -> list[str]:
    """Spells `reversed(range(...))`, which TorchScript lacks, as a range with a step of -1."""
    if not any("reversed(range(" in line for line in lines):
        return lines
    encoded = [line.encode() for line in lines]
    calls = (n for n in _nodes(lines) if isinstance(n, ast.Call) and n.lineno == n.end_lineno)
    for call in sorted(calls, key=lambda each: -(each.end_col_offset or 0)):
        match call:
            case ast.Call(ast.Name("reversed"), [ast.Call(ast.Name("range"), [_, *rest] as ends)]):
                *start, stop = map(ast.unparse, ends)
                if len(rest) < 2 and "reversed(" not in "".join([*start, stop]):
                    spelled = f"range(({stop}) - 1, ({''.join(start) or 0}) - 1, -1)".encode()
                    row = call.lineno - 2
                    line = encoded[row]
                    encoded[row] = line[: call.col_offset] + spelled + line[call.end_col_offset :]
    return [line.decode() for line in encoded]


def _annotate(lines: list[str], types: Mapping[str, str]) -> list[str]:
    """A function's source, with a type after each parameter that lacks one."""
    definition = next((n for n in _nodes(lines) if isinstance(n, ast.FunctionDef)), None)
    if definition is None:
        return lines
    encoded, defaults = [line.encode() for line in lines], definition.args.defaults[::-1]
    for parameter, default in itertools.zip_longest(definition.args.args[::-1], defaults):
        if parameter.annotation is None and (spelled := types.get(parameter.arg)):
            if default and ast.unparse(default) == "None" and not spelled.startswith(("No", "Op")):
                spelled = f"Optional[{spelled}]"
            row, end = parameter.lineno - 2, parameter.end_col_offset
            encoded[row] = encoded[row][:end] + f": {spelled}".encode() + encoded[row][end:]
    return [line.decode() for line in encoded]
