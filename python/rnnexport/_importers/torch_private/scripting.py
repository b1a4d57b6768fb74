"""Compiles a module with TorchScript."""

from __future__ import annotations

import ast
import inspect
import itertools
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import torch
from torch import _sources
from torch.jit import _recursive, _script, _state

from rnnexport._importers.torch_private.tracing import quietly, replaced


def script(
    model: torch.nn.Module, method: str, annotations: Callable[[CodeType], Mapping[str, str]]
) -> torch.jit.ScriptModule:
    """Like `torch.jit.script`, but for any one method, and with types for bare parameters."""
    read = _sources.get_source_lines_and_file
    annotated: list[Any] = []

    def read_annotated(function: Any, *options: Any) -> tuple[list[str], int, str | None]:
        lines, first, file = read(function, *options)
        code = getattr(inspect.unwrap(function), "__code__", None)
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


def _annotate(lines: list[str], types: Mapping[str, str]) -> list[str]:
    """A function's source, with a type after each parameter that lacks one."""
    opening = "if True:\n" if lines[0][0].isspace() else "\n"
    tree = ast.parse(opening + "".join(lines))
    definition = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)), None)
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
