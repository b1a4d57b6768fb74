"""What a function's text says of its variables: which are its own, and where each is needed."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import NamedTuple, TypeAlias

Function: TypeAlias = ast.FunctionDef | ast.Lambda
Names: TypeAlias = frozenset[str]

_DEFERRED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp)
_REFLECTION = frozenset({"locals", "vars", "eval", "exec"})
_NOTHING: Names = frozenset()


class _Exits(NamedTuple):
    """What is live where `break` and `continue` lead."""

    after: Names = _NOTHING
    head: Names = _NOTHING


class Definition:
    def __init__(self, node: Function, code: CodeType) -> None:
        self.node, self.code = node, code
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        if isinstance(node, ast.Lambda):
            self.body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        else:
            self.body = [*node.body, ast.copy_location(ast.Return(None), node.body[-1])]
        nodes = [each for statement in self.body for each in _own_nodes(statement)]
        outer = {n for x in nodes if isinstance(x, ast.Global | ast.Nonlocal) for n in x.names}
        parameters = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        self.variables = (parameters & {*code.co_varnames, *code.co_cellvars}).union(
            *map(bound_by, self.body)
        ) - outer
        self._nodes = nodes

    @functools.cached_property
    def binder(self) -> CodeType:
        """The code of a function that takes the same parameters, and gives them by name."""
        parameters = copy.deepcopy(self.node.args)
        parameters.defaults, parameters.kw_defaults = [], [None] * len(parameters.kwonlyargs)
        named = [each for each in ast.walk(parameters) if isinstance(each, ast.arg)]
        for each in named:
            each.annotation = None
        table = ast.Dict(
            [ast.Constant(each.arg) for each in named], [ast.Name(x.arg, ast.Load()) for x in named]
        )
        tree = ast.fix_missing_locations(ast.Expression(ast.Lambda(parameters, table)))
        found = (x for x in compile(tree, "", "eval").co_consts if isinstance(x, CodeType))
        return next(found).replace(co_qualname=self.code.co_qualname)

    @functools.cached_property
    def can_push(self) -> bool:
        """Whether a generator can hand each item straight to the loop that takes it."""
        statements = {id(each.value) for each in self._nodes if isinstance(each, ast.Expr)}
        yields = (each for each in self._nodes if isinstance(each, ast.Yield | ast.YieldFrom))
        has_handlers = any(isinstance(each, ast.ExceptHandler) for each in self._nodes)
        return not has_handlers and all(id(each) in statements for each in yields)

    @functools.cached_property
    def positions(self) -> frozenset[ast.AST]:
        """The expressions whose values are only walked by a loop, or used as an index."""
        walked = [x.iter for x in self._nodes if isinstance(x, ast.For | ast.comprehension)]
        keys = [each.slice for each in self._nodes if isinstance(each, ast.Subscript)]
        parts = [part for key in keys if isinstance(key, ast.Tuple) for part in key.elts]
        return frozenset([*walked, *keys, *parts])

    @functools.cached_property
    def liveness(self) -> Liveness:
        deferred = (each for each in self._nodes if isinstance(each, _DEFERRED))
        handlers = (
            x for n in self._nodes if isinstance(n, ast.Try) for x in n.handlers + n.finalbody
        )
        always = _used([*deferred, *handlers])
        if "super" in _used(self.body):
            always |= set(self.code.co_varnames[:1])
        if not _REFLECTION.isdisjoint(_used(self.body)):
            always |= self.variables
        return Liveness(self.body, frozenset(self.variables) - always)


class Liveness:
    """A variable that nothing will read need not be carried through a branch or a loop."""

    def __init__(self, body: Sequence[ast.stmt], mortal: Names) -> None:
        self.mortal = mortal
        """The variables that only this function's own statements read."""
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Names] = {}
        self.head: dict[ast.stmt, Names] = {}
        """For a loop, what is live between its trips."""
        self.on_exit: dict[ast.stmt, Names] = {}
        """What is live if the statement has met a `break` or a `continue`."""
        self._block(body, _NOTHING, _Exits())

    def _block(self, statements: Sequence[ast.stmt], live: Names, exits: _Exits) -> Names:
        for statement in reversed(statements):
            self.after[statement], self.on_exit[statement] = live, exits.after | exits.head
            live = self.before[statement] = self._statement(statement, live, exits)
        return live

    def _statement(self, node: ast.stmt, live: Names, exits: _Exits) -> Names:
        def either(*blocks: Sequence[ast.stmt]) -> Names:
            return _NOTHING.union(*(self._block(block, live, exits) for block in blocks))

        match node:
            case ast.Return() | ast.Raise():
                return _used([node])
            case ast.Break() | ast.Continue():
                return exits.after if isinstance(node, ast.Break) else exits.head
            case ast.If():
                return _used([node.test]) | either(node.body, node.orelse)
            case ast.For() | ast.While():
                return self._loop(node, live, either(node.orelse))
            case ast.With():
                if any("suppress" in ast.unparse(each) for each in node.items):
                    self.mortal -= live
                return _used(node.items) | either(node.body)
            case ast.Try():
                handled = either(node.finalbody, *(each.body for each in node.handlers))
                # An exception may skip any statement that would have set one of these.
                self.mortal -= handled if node.handlers else _NOTHING
                return handled | self._block(node.body, handled | either(node.orelse), exits)
            case ast.Match():
                return live | _used([node]) | either(*(case.body for case in node.cases))
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                return live.difference(*map(_targets, targets)) | _used([node])
        return live | _used([node])

    def _loop(self, node: ast.For | ast.While, live: Names, finished: Names) -> Names:
        read = _used([node.target if isinstance(node, ast.For) else node.test])
        rebound = _targets(node.target) if isinstance(node, ast.For) else _NOTHING
        head, wider = None, finished | read | self.head.get(node, _NOTHING)
        while head != wider:
            head = wider
            wider = head | (self._block(node.body, head, _Exits(live, head)) - rebound)
        self.head[node] = wider
        return wider | _used([node.iter]) if isinstance(node, ast.For) else wider


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All but the bodies of nested functions and classes."""
    yield node
    if not isinstance(node, _DEFERRED) or isinstance(node, ast.GeneratorExp):
        for child in ast.iter_child_nodes(node):
            yield from _own_nodes(child)


def _used(nodes: Iterable[ast.AST]) -> Names:
    found = set()
    for each in (inner for node in nodes for inner in ast.walk(node)):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Store):
            found.add(each.id)
        elif isinstance(each, ast.AugAssign) and isinstance(each.target, ast.Name):
            found.add(each.target.id)
        elif isinstance(each, ast.Nonlocal):
            found.update(each.names)
    return frozenset(found)


def _targets(node: ast.AST) -> Names:
    """The variables that assigning to this is sure to set."""
    if isinstance(node, ast.Tuple | ast.List):
        return _NOTHING.union(*map(_targets, node.elts))
    if isinstance(node, ast.Starred):
        return _targets(node.value)
    return frozenset([node.id] if isinstance(node, ast.Name) else [])


def bound_by(node: ast.AST) -> Names:
    """The variables of its function that a statement may set."""
    nodes = list(_own_nodes(node))
    own_targets = (each.target for each in nodes if isinstance(each, ast.comprehension))
    private = {id(name) for target in own_targets for name in ast.walk(target)}
    found = set()
    for each in nodes:
        if isinstance(each, ast.Name):
            found.add(None if isinstance(each.ctx, ast.Load) or id(each) in private else each.id)
        elif isinstance(each, ast.alias):
            found.add(each.asname or each.name.partition(".")[0])
        else:
            found.add(getattr(each, "name", None) or getattr(each, "rest", None))
    return frozenset(name for name in found if isinstance(name, str))
