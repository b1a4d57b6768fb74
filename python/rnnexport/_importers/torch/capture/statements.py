"""Runs statements."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rnnexport._builder import checks, sizes
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.abstract.values import POISON, Poisoned
from rnnexport._importers.torch.capture import (
    attributes,
    calls,
    expressions,
    flow,
    iteration,
    numbers,
    operators,
    patterns,
    run,
)
from rnnexport._importers.torch.capture.definition import bound_by
from rnnexport._importers.torch.capture.expressions import assign, evaluate
from rnnexport._importers.torch.capture.frames import Frame
from rnnexport._importers.torch.capture.proxies import DEAD

Block = Sequence[ast.stmt]


def run_block(frame: Frame, block: Block) -> None:
    for position, statement in enumerate(block):
        frame.reach(statement)
        with _surviving(frame, statement), run.owning_faults():
            if isinstance(statement, ast.If):
                if _if(frame, statement, block[position + 1 :]):
                    return
            else:
                _RUNNERS.get(type(statement), _unsupported)(frame, statement)
            run.current().world.check_copies(_roots)
        run.current().stop_if_pinned()
        if (leaving := frame.leaving.cell_contents) is not False:
            if leaving is not True and (rest := block[position + 1 :]):
                _unless_leaving(frame, rest)
            return


def _roots() -> Iterator[Any]:
    active = run.current()
    return iter([*active.roots, *(frame.cells() for frame in active.frames)])


def _unless_leaving(frame: Frame, block: Block) -> None:
    def left() -> None:
        frame.leaving.cell_contents = True
        frame.keep_only(frame.definition.liveness.on_exit[block[-1]])

    def go_on() -> None:
        _clear_flags(frame)
        _arm(frame, block, block[-1])

    frame.reach(block[0])
    flow.branch(numbers.truth(frame.leaving.cell_contents), left, go_on)


def _clear_flags(frame: Frame) -> None:
    frame.leaving.cell_contents = frame.stopping.cell_contents = False
    frame.returned.cell_contents, frame.result.cell_contents = False, DEAD


def _arm(frame: Frame, block: Block, last: ast.stmt) -> None:
    """Runs a block that ends where `last` does, and drops the variables that are then dead."""
    run_block(frame, block)
    liveness, leaving = frame.definition.liveness, frame.leaving.cell_contents
    exits = frozenset() if leaving is False else liveness.on_exit[last]
    frame.keep_only(liveness.after[last] | exits)


@contextlib.contextmanager
def _surviving(frame: Frame, statement: ast.stmt) -> Iterator[None]:
    """Records an obstacle in one of the user's statements, and goes on to look for more."""
    active = run.current()
    try:
        yield
        return
    except UnsupportedError as error:
        if not frame.is_the_users:
            raise
        active.refuse(error)
    except Exception as error:
        if not run.is_ours(error):
            run.location_of(error)
        is_echo = isinstance(error, checks.Failure) or not run.is_ours(error)
        if not frame.is_the_users or not (isinstance(error, Poisoned) or (is_echo and _is_lost())):
            raise
    lost = active.world.real(POISON)
    for name in bound_by(statement) & frame.variables.keys():
        frame.store(name, lost)
    if isinstance(statement, ast.Return):
        _leave(frame, lost)


def _is_lost() -> bool:
    """Whether an error may only follow from a statement that was skipped."""
    return bool(run.current().obstacles) and not run.current().depth


def _unsupported(_: Frame, node: ast.stmt) -> None:
    raise run.Definitive(f"the statement {type(node).__name__} is not supported")


def _always_leaves(block: Block) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue)


def _if(frame: Frame, node: ast.If, rest: Block) -> bool:
    """True if it has run the `rest` too, as part of the one arm that gets there."""
    condition = expressions.test(frame, node.test)
    if not isinstance(condition, Sym):
        run_block(frame, node.body if condition else node.orelse)
        return False
    blocks: list[Block] = [node.body, node.orelse]
    takes_rest = bool(rest) and any(map(_always_leaves, blocks))
    if takes_rest:
        blocks = [block if _always_leaves(block) else [*block, *rest] for block in blocks]
    arms = (
        functools.partial(_arm, frame, each, rest[-1] if takes_rest else node) for each in blocks
    )
    frame.reach(node)
    flow.branch(condition, *arms)
    return takes_rest


def _loop(frame: Frame, node: ast.For | ast.While) -> None:
    liveness = frame.definition.liveness
    live = liveness.head[node]

    def trip(*item: Any) -> Size:
        _clear_flags(frame)
        if isinstance(node, ast.For):
            assign(frame, node.target, *item)
        run_block(frame, node.body)
        goes_on = 1 - numbers.truth(frame.stopping.cell_contents)
        frame.leaving.cell_contents = False
        if not node.orelse:
            frame.stopping.cell_contents = False
        frame.keep_only(live if goes_on == 1 else live | liveness.after[node])
        frame.reach(node)
        return goes_on

    if isinstance(node, ast.For):
        iterable = evaluate(frame, node.iter)
        frame.keep_only(live | liveness.after[node])
        frame.reach(node)
        iteration.each(iterable, trip)
    else:
        frame.keep_only(live | liveness.after[node])
        iteration.repeat(lambda: expressions.test(frame, node.test), trip)
    if node.orelse:
        frame.leaving.cell_contents = frame.stopping.cell_contents
        _otherwise(frame, node)
    else:
        frame.leaving.cell_contents = frame.stopping.cell_contents = frame.returned.cell_contents


def _otherwise(frame: Frame, node: ast.For | ast.While) -> None:
    def stopped() -> None:
        frame.leaving.cell_contents = frame.stopping.cell_contents = frame.returned.cell_contents
        _arm(frame, [], node)

    def finished() -> None:
        _clear_flags(frame)
        _arm(frame, node.orelse, node)

    flow.branch(numbers.truth(frame.stopping.cell_contents), stopped, finished)


def _leave(frame: Frame, result: Any) -> None:
    frame.result.cell_contents = result
    for flag in (frame.leaving, frame.stopping, frame.returned):
        flag.cell_contents = True


def _return(frame: Frame, node: ast.Return) -> None:
    _leave(frame, None if node.value is None else evaluate(frame, node.value))
    if run.current().depth:
        frame.keep_only(frozenset())


def _jump(frame: Frame, node: ast.Break | ast.Continue) -> None:
    frame.leaving.cell_contents, frame.stopping.cell_contents = True, isinstance(node, ast.Break)
    frame.keep_only(frame.definition.liveness.before[node])


def _expression(frame: Frame, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Yield | ast.YieldFrom):
        evaluate(frame, node.value)
        return

    def hand_over(item: Any) -> Size:
        assert frame.consume is not None
        goes_on = frame.consume(item)
        frame.returned.cell_contents = numbers.from_truth(1 - goes_on)
        return goes_on

    value = None if node.value.value is None else evaluate(frame, node.value.value)
    if isinstance(node.value, ast.Yield):
        hand_over(value)
    else:
        iteration.each(value, hand_over)
    frame.leaving.cell_contents = frame.stopping.cell_contents = frame.returned.cell_contents


def _assign(frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        value = evaluate(frame, node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(frame, target, value)


def _update(frame: Frame, node: ast.AugAssign) -> None:
    load, store = expressions.place(frame, node.target)
    old, operand = load(), evaluate(frame, node.value)
    frame.reach(node)
    store(operators.binary(node.op, old, operand, in_place=True))


def _delete(frame: Frame, node: ast.Delete | ast.Tuple | ast.List) -> None:
    for target in node.targets if isinstance(node, ast.Delete) else node.elts:
        match target:
            case ast.Name(name):
                frame.delete(name)
            case ast.Attribute(owner, name):
                attributes.delete(evaluate(frame, owner), name)
            case ast.Subscript(owner, key):
                operators.delete_item(evaluate(frame, owner), evaluate(frame, key))
            case ast.Tuple() | ast.List():
                _delete(frame, target)


def _assert(frame: Frame, node: ast.Assert) -> None:
    def fail() -> None:
        message = ast.unparse(node.test) if node.msg is None else evaluate(frame, node.msg)
        frame.reach(node)
        error = AssertionError(message)
        run.location_of(error)
        raise error

    if __debug__:
        flow.branch(1 - expressions.test(frame, node.test), fail, lambda: None)


def _raise(frame: Frame, node: ast.Raise) -> None:
    if node.exc is None:
        raise frame.handling[-1] if frame.handling else RuntimeError("no exception to raise again")
    error = evaluate(frame, node.exc)
    frame.reach(node)
    raise error


def _try(frame: Frame, node: ast.Try) -> None:
    try:
        _try_and_handle(frame, node)
    except BaseException as error:
        if not run.is_ours(error):
            _finally(frame, node.finalbody)
        raise
    _finally(frame, node.finalbody)


def _handler(frame: Frame, node: ast.Try, error: BaseException) -> ast.ExceptHandler | None:
    fitting = (
        x for x in node.handlers if x.type is None or isinstance(error, evaluate(frame, x.type))
    )
    return next(fitting, None)


def _try_and_handle(frame: Frame, node: ast.Try) -> None:
    def swallows(error: BaseException) -> bool:
        handler = _handler(frame, node, error)
        return handler is not None and not isinstance(handler.body[-1], ast.Raise)

    try:
        with _catching(swallows):
            run_block(frame, node.body)
    except Exception as error:
        if run.is_ours(error) or (handler := _handler(frame, node, error)) is None:
            raise
        _clear_flags(frame)
        if handler.name:
            frame.store(handler.name, error)
        frame.handling.append(error)
        try:
            run_block(frame, handler.body)
        finally:
            frame.handling.pop()
        if handler.name:
            frame.store(handler.name, DEAD)
    else:
        if node.orelse:
            _unless_leaving(frame, node.orelse)


@contextlib.contextmanager
def _catching(swallows: Callable[[BaseException], bool]) -> Iterator[None]:
    """An operator that is sure to fail raises what PyTorch would, if that is going to be caught."""
    handlers = run.current().handlers
    handlers.append(swallows)
    try:
        yield
    except checks.Failure as failure:
        if swallows(error := RuntimeError(failure.message)):
            raise error from failure
        raise
    finally:
        handlers.pop()


def _finally(frame: Frame, block: Block) -> None:
    flags = (frame.leaving, frame.stopping, frame.returned, frame.result)
    saved = [flag.cell_contents for flag in flags]
    _clear_flags(frame)
    run_block(frame, block)
    if frame.leaving.cell_contents is not False:
        raise run.Definitive("leaving a `finally` block early is not supported")
    for flag, value in zip(flags, saved, strict=True):
        flag.cell_contents = value


def _with(frame: Frame, node: ast.With, position: int = 0) -> None:
    if position == len(node.items):
        run_block(frame, node.body)
        return
    item = node.items[position]
    manager = evaluate(frame, item.context_expr)
    leave = attributes.get(manager, "__exit__")
    entered = calls.call(attributes.get(manager, "__enter__"))
    ignores = isinstance(manager, contextlib.suppress)
    try:
        with _catching(lambda error: ignores and leave(type(error), error, None)):
            if item.optional_vars:
                assign(frame, item.optional_vars, entered)
            _with(frame, node, position + 1)
    except BaseException as error:
        if run.is_ours(error):
            # It may have changed a setting of the process.
            with contextlib.suppress(Exception):
                leave(None, None, None)
        elif calls.call(leave, type(error), error, error.__traceback__):
            return
        raise
    calls.call(leave, None, None, None)


def _match(frame: Frame, node: ast.Match) -> None:
    subject = evaluate(frame, node.subject)

    def attempt(cases: Sequence[ast.match_case]) -> None:
        if not cases:
            return _arm(frame, [], node)
        case = cases[0]
        fits = flow.deciding(
            lambda: numbers.from_truth(patterns.match(frame, case.pattern, subject))
        )
        if (guard := case.guard) is not None:
            fits = flow.branch(
                numbers.truth(fits),
                lambda: numbers.from_truth(expressions.test(frame, guard)),
                bool,
            )
        taken = sizes.resolve(numbers.truth(fits))
        return flow.branch(taken, lambda: _arm(frame, case.body, node), lambda: attempt(cases[1:]))

    attempt(node.cases)


def _import(frame: Frame, node: ast.Import | ast.ImportFrom) -> None:
    namespace: dict[str, Any] = {}
    code = compile(ast.Module([node], []), frame.function.__code__.co_filename, "exec")
    exec(code, frame.function.__globals__, namespace)
    for name, value in namespace.items():
        frame.store(name, value)


def _define(frame: Frame, node: ast.FunctionDef | ast.ClassDef) -> None:
    decorators = [evaluate(frame, each) for each in node.decorator_list]
    made = expressions.make_function(frame, node)
    if isinstance(node, ast.ClassDef):
        args, kwargs = expressions.arguments(frame, node.bases, node.keywords)
        made = frame.load("__build_class__")(made, node.name, *args, **kwargs)
    for decorator in reversed(decorators):
        made = calls.call(decorator, made)
    frame.store(node.name, made)


_RUNNERS: dict[type, Callable[[Frame, Any], None]] = {
    **dict.fromkeys((ast.Pass, ast.Global, ast.Nonlocal), lambda *_: None),
    **dict.fromkeys((ast.For, ast.While), _loop),
    **dict.fromkeys((ast.Break, ast.Continue), _jump),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), _assign),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
    **dict.fromkeys((ast.FunctionDef, ast.ClassDef), _define),
    ast.Return: _return,
    ast.Expr: _expression,
    ast.AugAssign: _update,
    ast.Delete: _delete,
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.Try: _try,
    ast.With: _with,
    ast.Match: _match,
}
