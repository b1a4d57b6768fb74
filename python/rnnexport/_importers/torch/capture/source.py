"""Finds the syntax tree of a running function, and only ever that of the code which is running."""

from __future__ import annotations
import __future__

import ast
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from rnnexport._importers.torch.capture.definition import Definition, Function

_INHERITED_FLAGS = __future__.annotations.compiler_flag
_PYTEST_HELPER = "@pytest_ar"


def definition_of(function: FunctionType) -> Definition | None:
    code = function.__code__
    return _definition(code, code.co_filename, function.__globals__.get("__name__"))


@functools.lru_cache(maxsize=4096)
def _definition(code: CodeType, path: str, module: str | None) -> Definition | None:
    found = _search(code, module)
    if found is None:
        linecache.checkcache(path)
        found = _search(code, module)
    return None if found is None else Definition(found, code)


def _search(code: CodeType, module: str | None) -> Function | None:
    namespace = vars(sys.modules[module]) if module in sys.modules else None
    text = "".join(linecache.getlines(code.co_filename, namespace))
    try:
        file = _parsed(text, code.co_flags & _INHERITED_FLAGS)
    except (SyntaxError, ValueError):
        return None
    # Decorators rename the code of their wrappers, for the sake of tracebacks.
    line = code.co_firstlineno
    named = (x for x in file.functions if isinstance(x, ast.FunctionDef) and first_line(x) == line)
    if code.co_name != "<lambda>" and (written := next(named, None)):
        code = code.replace(co_name=written.name)
    return node if (node := locate(code, file.functions)) and file.compiles_to(code) else None


@functools.lru_cache(maxsize=256)
def _parsed(text: str, flags: int) -> _File:
    return _File(text, flags)


class _File:
    def __init__(self, text: str, flags: int) -> None:
        self._text, self._flags = text, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._whole = set(nested_code(self._compiled(text)))
        tree = _Mangler().visit(self._compiled(text, ast.PyCF_ONLY_AST))
        self.functions = [node for node in ast.walk(tree) if isinstance(node, Function)]

    def _compiled(self, source: Any, flags: int = 0) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return compile(source, "", "exec", self._flags | flags, dont_inherit=True)

    def compiles_to(self, code: CodeType) -> bool:
        # pytest rewrites the assertions of the files that it loads.
        if code in self._whole or any(_PYTEST_HELPER in x.co_names for x in nested_code(code)):
            return True
        # A notebook compiles one statement at a time, which gives slightly different code.
        statements = self._compiled(self._text, ast.PyCF_ONLY_AST).body
        around = next(each for each in statements if each.end_lineno >= code.co_firstlineno)
        return code in nested_code(self._compiled(ast.Module([around], [])))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def first_line(node: Function | ast.ClassDef) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def locate(code: CodeType, functions: list[Function]) -> Function | None:
    """The innermost of these that could have given the code."""
    found = [
        node
        for node in functions
        if getattr(node, "name", "<lambda>") == code.co_name
        and first_line(node) == code.co_firstlineno
    ]
    if len(found) > 1:
        found = [node for node in found if _spans(node, code)]
    return max(found, key=lambda node: node.col_offset, default=None)


def _spans(node: Function, code: CodeType) -> bool:
    body = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    used = [
        ((line, column), (last_line, last_column))
        for line, last_line, column, last_column in code.co_positions()
        if line and last_line and column is not None and last_column
    ]
    whole = (node.lineno, node.col_offset)
    return bool(used) and all(
        first == whole or start <= first <= last <= end for first, last in used
    )


class _Mangler(ast.NodeTransformer):
    """Renames `__name` within a class, as the compiler does."""

    def __init__(self) -> None:
        self._prefix = ""

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._prefix = self._prefix, f"_{node.name.lstrip('_')}"
        self.generic_visit(node)
        self._prefix = outer
        return node

    def _mangle(self, node: Any) -> ast.AST:
        field = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}[type(node)]
        name = getattr(node, field)
        if self._prefix and name.startswith("__") and not name.endswith("__"):
            setattr(node, field, self._prefix + name)
        return self.generic_visit(node)

    visit_Name = visit_Attribute = visit_arg = _mangle
