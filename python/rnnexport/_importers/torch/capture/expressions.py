"""Evaluates expressions, and assigns to targets."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from types import CellType, FunctionType
from typing import Any

from rnnexport._builder import checks, sizes
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    flow,
    iteration,
    numbers,
    operators,
    run,
    sequences,
    source,
    text,
)
from rnnexport._importers.torch.capture.definition import Function
from rnnexport._importers.torch.capture.frames import Frame
from rnnexport._importers.torch.capture.proxies import DEAD, Forgotten

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(frame: Frame, node: ast.expr) -> Any:
    value = _EVALUATORS.get(type(node), _unsupported)(frame, node)
    if type(value) is Forgotten:
        value.complain()
    return value


def _unsupported(_: Frame, node: ast.expr) -> None:
    raise run.Definitive(f"the expression {type(node).__name__} is not supported")


def test(frame: Frame, node: ast.expr) -> Size:
    """An expression's truth, which is all that a branch needs to join."""
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return 1 - test(frame, operand)
        case ast.BoolOp(op, [first, *others]):
            rest = others[0] if len(others) == 1 else ast.BoolOp(op, others)
            settled = isinstance(op, ast.Or)
            goes_on = sizes.ne(test(frame, first), settled)
            return numbers.truth(
                flow.branch(goes_on, lambda: numbers.from_truth(test(frame, rest)), lambda: settled)
            )
    value = evaluate(frame, node)
    frame.reach(node)
    return operators.truth(value)


def place(frame: Frame, node: ast.expr) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """How to read and to write a target, whose own parts are evaluated once."""
    if isinstance(node, ast.Name):
        return lambda: evaluate(frame, node), functools.partial(frame.store, node.id)
    assert isinstance(node, ast.Attribute | ast.Subscript)
    owner = evaluate(frame, node.value)
    key = node.attr if isinstance(node, ast.Attribute) else evaluate(frame, node.slice)
    is_item = isinstance(node, ast.Subscript)
    get, put = (
        (operators.get_item, operators.set_item) if is_item else (attributes.get, attributes.put)
    )
    frame.reach(node)
    return lambda: get(owner, key), lambda value: put(owner, key, value)


def assign(frame: Frame, target: ast.expr, value: Any) -> None:
    if not isinstance(target, ast.Tuple | ast.List):
        place(frame, target.value if isinstance(target, ast.Starred) else target)[1](value)
        return
    star = next((k for k, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
    items = flow.deciding(lambda: sequences.unpacked(value, len(target.elts), star))
    for part, item in zip(target.elts, items, strict=True):
        assign(frame, part, item)


def _items(frame: Frame, nodes: Sequence[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            more = iteration.to_list(evaluate(frame, node.value))
            items += flow.deciding(functools.partial(flow.definite, more))
        else:
            items.append(evaluate(frame, node))
    return items


def arguments(
    frame: Frame, nodes: Sequence[ast.expr], keywords: Sequence[ast.keyword]
) -> tuple[list[Any], dict[str, Any]]:
    args, kwargs = _items(frame, nodes), dict[str, Any]()
    for keyword in keywords:
        value = evaluate(frame, keyword.value)
        more = {keyword.arg: value} if keyword.arg else _entries(value)
        if repeated := kwargs.keys() & more.keys():
            raise TypeError(f"got multiple values for keyword argument '{min(repeated)}'")
        kwargs |= more
    return args, kwargs


def _entries(mapping: Any) -> dict[Any, Any]:
    entries: dict[Any, Any] = calls.call(dict, mapping)
    if id(entries) in run.current().world.undecided:
        raise run.Definitive("`**` needs a dict whose keys are known when compiling")
    return entries


def _call(frame: Frame, node: ast.Call) -> Any:
    if isinstance(node.func, ast.Attribute):
        # The owner may be an `Either`, whose options then each make the whole call.
        owner, name = evaluate(frame, node.func.value), node.func.attr
        is_open = attributes.is_open(owner)
        frame.reach(node.func)
        function = (
            functools.partial(attributes.call, owner, name)
            if is_open
            else attributes.get(owner, name)
        )
    else:
        function = evaluate(frame, node.func)
    args, kwargs = arguments(frame, node.args, node.keywords)
    frame.reach(node)
    if function is super and not args:
        parameters = frame.definition.node.args
        args = [
            frame.load("__class__"),
            frame.load([*parameters.posonlyargs, *parameters.args][0].arg),
        ]
    if sequences.is_open(args):
        if function is zip:
            return sequences.transposed(args)
        args = sequences.spelled_out(args)
    return calls.apply(function, args, kwargs)


def _binary(frame: Frame, node: ast.BinOp) -> Any:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    frame.reach(node)
    return operators.binary(node.op, left, right)


def _unary(frame: Frame, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return numbers.from_truth(test(frame, node))
    operand = evaluate(frame, node.operand)
    frame.reach(node)
    return operators.unary(node.op, operand)


def _boolean(frame: Frame, node: ast.BoolOp, position: int = 0) -> Any:
    value = evaluate(frame, node.values[position])
    if position == len(node.values) - 1:
        return value
    frame.reach(node.values[position])
    goes_on = sizes.ne(operators.truth(value), isinstance(node.op, ast.Or))
    return flow.branch(goes_on, lambda: _boolean(frame, node, position + 1), lambda: value)


def _compare(frame: Frame, node: ast.Compare) -> Any:
    def chain(left: Any, position: int) -> Any:
        right = evaluate(frame, node.comparators[position])
        frame.reach(node)
        result = operators.compare(node.ops[position], left, right)
        if position == len(node.ops) - 1:
            return result
        return flow.branch(
            operators.truth(result), lambda: chain(right, position + 1), lambda: result
        )

    return chain(evaluate(frame, node.left), 0)


def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    arms = (functools.partial(evaluate, frame, each) for each in (node.body, node.orelse))
    return flow.branch(test(frame, node.test), *arms)


def _dict(frame: Frame, node: ast.Dict) -> dict[Any, Any]:
    made = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            made.update(_entries(evaluate(frame, value)))
        else:
            made.update([(evaluate(frame, key), evaluate(frame, value))])
    return made


def _named(frame: Frame, node: ast.NamedExpr) -> Any:
    frame.store(node.target.id, value := evaluate(frame, node.value))
    return value


def _formatted(frame: Frame, node: ast.FormattedValue) -> Any:
    value = evaluate(frame, node.value)
    spec = "" if node.format_spec is None else str(evaluate(frame, node.format_spec))
    conversion = None if node.conversion < 0 else chr(node.conversion)
    return calls.outside(text.formatted, value, conversion, spec)


def make_function(frame: Frame, node: Function | ast.ClassDef) -> FunctionType:
    """A real function, from the code that the compiler made for it."""
    name, line = getattr(node, "name", "<lambda>"), source.first_line(node)
    nested = list(source.nested_code(frame.function.__code__))[1:]
    codes = [code for code in nested if (code.co_name, code.co_firstlineno) == (name, line)]
    if len(codes) > 1:
        lambdas: Any = [x for x in ast.walk(frame.definition.node) if isinstance(x, ast.Lambda)]
        codes = [code for code in codes if source.locate(code, lambdas) is node]
    closure = tuple(frame.variables.get(each, CellType()) for each in codes[0].co_freevars)
    made = FunctionType(codes[0], frame.function.__globals__, None, None, closure)
    if not isinstance(node, ast.ClassDef):
        made.__defaults__ = tuple(evaluate(frame, each) for each in node.args.defaults) or None
        keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        made.__kwdefaults__ = {k.arg: evaluate(frame, x) for k, x in keywords if x} or None
    return made


class _Clauses:
    """The `for` and `if` clauses of a comprehension, in a scope of their own."""

    def __init__(self, frame: Frame, node: Comprehension) -> None:
        self._node, self.first = node, evaluate(frame, node.generators[0].iter)
        targets = (name for each in node.generators for name in ast.walk(each.target))
        self._names = [each.id for each in targets if isinstance(each, ast.Name)]
        self._frame = frame.with_variables(self._names)
        deferred = (ast.Lambda, ast.GeneratorExp)
        self._is_captured = any(isinstance(x, deferred) and x is not node for x in ast.walk(node))

    def _element(self) -> Any:
        if isinstance(self._node, ast.DictComp):
            return evaluate(self._frame, self._node.key), evaluate(self._frame, self._node.value)
        return evaluate(self._frame, self._node.elt)

    def _iterable(self, depth: int) -> Any:
        clause = self._node.generators[depth]
        iterable = evaluate(self._frame, clause.iter) if depth else self.first
        self._frame.reach(clause.iter)
        return iterable

    def _passes(self, clause: ast.comprehension) -> Size:
        if len(clause.ifs) > 1:
            return test(self._frame, ast.BoolOp(ast.And(), clause.ifs))
        return test(self._frame, clause.ifs[0]) if clause.ifs else 1

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        frames = run.current().frames
        frames.append(self._frame)
        try:
            yield
        finally:
            frames.pop()

    def _unbind(self, target: ast.expr) -> None:
        for name in () if self._is_captured else ast.walk(target):
            if isinstance(name, ast.Name):
                self._frame.store(name.id, DEAD)

    def push(self, consume: Callable[[Any], Size]) -> None:
        with self._running():
            self._push(consume, 0, CellType(True))

    def _push(self, consume: Callable[[Any], Size], depth: int, goes_on: CellType) -> Any:
        if depth == len(self._node.generators):
            return numbers.from_truth(consume(self._element()))
        clause, is_inner = self._node.generators[depth], depth > 0

        def trip(item: Any) -> Size:
            assign(self._frame, clause.target, item)
            more = flow.branch(
                self._passes(clause), lambda: self._push(consume, depth + 1, goes_on), lambda: True
            )
            goes_on.cell_contents = more if is_inner else True
            self._unbind(clause.target)
            return numbers.truth(more)

        run.current().world.abstract(goes_on)
        iteration.each(self._iterable(depth), trip)
        return goes_on.cell_contents

    @property
    def is_one_to_one(self) -> bool:
        first, *others = self._node.generators
        is_sequence = iteration.is_open(self.first) and not isinstance(self.first, iteration.Lazy)
        return is_sequence and not others and not first.ifs

    def positions(self) -> iteration.Counted | None:
        """If it `is_one_to_one`."""
        source, target = iteration.counted(self.first), self._node.generators[0].target
        assert source is not None

        def item(position: Size) -> Any:
            with self._running():
                assign(self._frame, target, source.item(position))
                element = self._element()
                self._unbind(target)
                return element

        return iteration.Counted(source.length, item)

    def pull(self, depth: int = 0) -> Iterator[Any]:
        if depth == len(self._node.generators):
            yield self._element()
            return
        clause = self._node.generators[depth]
        for item in iteration.pulled(self._iterable(depth)):
            assign(self._frame, clause.target, item)
            if checks.decide(
                self._passes(clause), "the filter of a generator that is used in this way"
            ):
                yield from self.pull(depth + 1)


def _generator(frame: Frame, node: Comprehension) -> iteration.Lazy:
    clauses = _Clauses(frame, node)
    is_open = iteration.is_open(clauses.first)
    positions = clauses.positions if clauses.is_one_to_one else None
    return iteration.Lazy(clauses.pull, clauses.push, is_open=is_open, positions=positions)


def _collected(kind: type) -> Callable[[Frame, Comprehension], Any]:
    def collect(frame: Frame, node: Comprehension) -> Any:
        items = iteration.to_list(_generator(frame, node))
        return items if kind is list else calls.call(kind, items)

    return collect


def _slice(frame: Frame, node: ast.Slice) -> slice:
    return slice(*(x and evaluate(frame, x) for x in (node.lower, node.upper, node.step)))


_EVALUATORS: dict[type, Callable[[Frame, Any], Any]] = {
    ast.Constant: lambda _, node: node.value,
    ast.Name: lambda frame, node: frame.load(node.id),
    ast.Attribute: lambda frame, node: place(frame, node)[0](),
    ast.Subscript: lambda frame, node: place(frame, node)[0](),
    ast.List: lambda frame, node: _items(frame, node.elts),
    ast.Tuple: lambda frame, node: sequences.as_tuple(_items(frame, node.elts)),
    ast.Set: lambda frame, node: calls.call(set, _items(frame, node.elts)),
    ast.JoinedStr: lambda frame, node: text.joined(_items(frame, node.values)),
    ast.FormattedValue: _formatted,
    ast.Dict: _dict,
    ast.Slice: _slice,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Lambda: make_function,
    ast.GeneratorExp: _generator,
    ast.ListComp: _collected(list),
    ast.SetComp: _collected(set),
    ast.DictComp: _collected(dict),
}
