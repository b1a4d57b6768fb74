"""The TorchScript front end: files, and scripted or traced modules and functions.

It is an abstract interpreter. It runs the inlined graph on the builder's values, folds what is
known, and emits branches and loops for the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from rnnexport._builder.program import Module
from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch.private import script
from rnnexport._importers.torch.script import archive, attempts


def import_methods(source: Any, requests: Sequence[Request], findings: Findings) -> Module | None:
    try:
        loaded = archive.load(source) if isinstance(source, Path) else source
        module = loaded if isinstance(loaded, torch.jit.ScriptModule) else None
        find = _function if module is None else _find_method
        return attempts.Importer(module, [find(loaded, each) for each in requests]).run(findings)
    except UnsupportedError as error:
        findings.refuse_at(error.location, _naming(source, error.message))
    except RecursionError:
        findings.refuse("", _naming(source, "the model nests too deeply for Python's stack"))
    return None


def _naming(source: Any, message: str) -> str:
    return f"{source}: {message}" if isinstance(source, Path) else message


def _function(source: Any, request: Request) -> attempts.Callee:
    if request.method != "forward":
        raise InputError(f"a function has no method '{request.method}'")
    return attempts.Callee(request, script.read_function(source))


def _find_method(module: torch.jit.ScriptModule, request: Request) -> attempts.Callee:
    layers = dict(module.named_modules(remove_duplicate=False))
    path, _, name = request.method.rpartition(".")
    if request.method in layers:
        path, name = request.method, "forward"
    elif path not in layers:
        raise InputError(f"the module has no layer '{path}'")
    owner = script.root_object(layers[path])
    if (function := script.read_method(owner, name)) is None:
        raise InputError(
            f"the module has no scripted method '{request.method}'; "
            f"{path or 'it'} has ({', '.join(script.method_names(owner))})"
        )
    if name == "forward" and script.has_hooks(owner):
        raise UnsupportedError(
            "hooks on the outermost module are not supported; wrap it in another"
        )
    return attempts.Callee(request, function, layers[path], path)
