"""Runs a graph on the builder's values, node by node."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from rnnexport._builder import checks, context, sizes, symbolic, tensors
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Atom, Size
from rnnexport._errors import CompileError, SourceLocation, UnsupportedError
from rnnexport._importers.findings import Obstacle
from rnnexport._importers.torch import aten
from rnnexport._importers.torch.abstract import forms, heap, lists, loops, runs, tensor_ops
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.crossing import Lessons, Restart
from rnnexport._importers.torch.abstract.heap import definite
from rnnexport._importers.torch.abstract.values import POISON, DictCell, ListCell, Poisoned, Ref
from rnnexport._importers.torch.private.script import Block, Function, Node
from rnnexport._importers.torch.script import primitives, quantized
from rnnexport._importers.torch.script.model import Model, Object

MAX_STEPS = 1_000_000

Variables = dict[int, Any]


class _StaysALoop(Exception):
    """Unrolling does not end soon, or does not help."""


class _Unroll(Exception):
    def __init__(self, loop: Node) -> None:
        self.loop = loop


class Interpreter:
    """Makes one attempt at a model. It records each obstacle and carries on."""

    def __init__(self, model: Model, lessons: Lessons) -> None:
        self._model, self._lessons = model, lessons
        self.obstacles: list[Obstacle] = []
        self._trips: dict[Atom, Node | None] = {}
        """The trip number of each loop, with the loop if it is short enough to unroll."""
        self._steps = 0
        self._modes: set[object] = set()
        """What the modules' attributes `training` have held when read."""
        self._lines: dict[SourceLocation | None, str] = {}

    def call(self, function: Function, arguments: Sequence[Any]) -> Any:
        self._lines |= {node.location: node.source_line for node in function.block.walk()}
        return self._block(function.block, {}, arguments)[0]

    def refuse(
        self,
        error: UnsupportedError,
    ) -> None:
        if isinstance(error, heap.StaleError) and not error.sites <= self._lessons.exact:
            self._lessons.exact |= error.sites
            raise Restart from error
        line = self._lines.get(error.location, "")
        self.obstacles.append(Obstacle(str(error.location or ""), error.message, line))

    def _block(self, block: Block, variables: Variables, arguments: Sequence[Any]) -> list[Any]:
        variables.update(zip(block.inputs, arguments, strict=True))
        self._steps += len(block.nodes)
        if self._steps > MAX_STEPS:
            raise CompileError(
                f"the model takes over {MAX_STEPS} steps to read, which is the limit"
            )
        for node in block.nodes:
            with context.at(node.location):
                results = self._surviving(node, variables)
            variables.update(zip(node.outputs, results, strict=False))
        return [variables[each] for each in block.outputs]

    def _surviving(self, node: Node, variables: Variables) -> Sequence[Any]:
        try:
            return self._deciding(node, variables)
        except UnsupportedError as error:
            self.refuse(error)
        except Poisoned:
            for inner in (each for block in node.blocks for each in block.walk()):
                if not _is_known(inner):
                    self.refuse(UnsupportedError(_unknown(inner), inner.location))
        for each in Block([], [node], []).walk():
            if isinstance(target := _target(each, variables), ListCell | DictCell):
                heap.store(target, POISON)
        return [POISON] * len(node.outputs)

    def _deciding(self, node: Node, variables: Variables) -> Sequence[Any]:
        brancher = Brancher(node, self._lessons)
        try:
            return self._node(node, variables, brancher)
        except heap.Undecided as undecided:
            if node.blocks:
                message = f"a list of unknown length cannot hold {undecided.choice!r}"
                raise context.unsupported(message) from None
            choice = undecided.choice
        results = brancher.split(choice, lambda: self._deciding(node, variables))
        target = _target(node, variables)
        is_tensor = any(isinstance(option, Ref) for _, option in forms.options_of(target))
        return [target] if is_tensor else results

    def _node(self, node: Node, variables: Variables, brancher: Brancher) -> Sequence[Any]:
        values = [variables[each] for each in node.inputs]
        if not _is_known(node):
            raise context.unsupported(_unknown(node))
        match node.kind:
            case "prim::If":
                arms = (functools.partial(self._block, b, variables, ()) for b in node.blocks)
                return brancher.branch(tensors.truth(definite(values[0])), *arms)
            case "prim::Loop":
                return self._loop(node, variables, values)
            case "prim::TupleUnpack":
                return definite(values[0])  # type: ignore[no-any-return]
            case "prim::ListUnpack":
                segments = lists.segments_of(definite(values[0]))
                what = "number of items to unpack"
                checks.require_equal(runs.total(segments), len(node.outputs), what)
                return [lists.get(brancher, segments, k) for k in range(len(node.outputs))]
            case "prim::Constant":
                return [self._model.value(node.attribute, "constant", lasting=False)]
            case "prim::isinstance":
                return [any(primitives.is_instance(values[0], each) for each in node.attribute)]
            case "prim::Uninitialized":
                return [UNDEFINED]
            case "prim::GetAttr" | "prim::SetAttr" | "prim::CallMethod":
                return [self._member(node, definite(values[0]), values[1:])]
            case "prim::ModuleContainerIndex":
                container, index = map(definite, values)
                self._want_constant(container, index)
                return [heap.load(self._model.attribute(container, str(primitives.key(index))))]
            case "aten::__getitem__" | "aten::_set_item" | "prim::TupleIndex":
                self._want_constant(*map(definite, values[:2]))
        result = self._operator(node, values, brancher)
        return result if len(node.outputs) > 1 else [result]

    def _operator(self, node: Node, values: list[Any], brancher: Brancher) -> Any:
        if quantized.concerns(node, values):
            return quantized.apply(node, values)
        if handler := primitives.find(node.kind, values, brancher):
            return handler()
        name, schema = node.kind.partition("::")[2], node.schema
        if aten.numbers.supports(name) and not (schema and schema.returns_tensor):
            operands = [tensor_ops.plain(each) for each in values]
            if all(isinstance(each, tensors.Operand) for each in operands):
                result = _wrapping(name, aten.numbers.apply(name, *operands))
                is_float = schema is not None and schema.result == "float"
                return aten.numbers.apply("float", result) if is_float else result
        if schema is None or not tensor_ops.supports(schema):
            raise context.unsupported(_unknown(node))
        with aten.sampling.dropout_is_meant_if(functools.partial(self._keeps_dropout_on, node)):
            return tensor_ops.apply(schema, values)

    def _keeps_dropout_on(self, node: Node) -> bool:
        """A traced module never reads its mode, so there only the line can tell."""
        return self._modes == {False} or aten.sampling.keeps_dropout_on(node.source_line)

    def _member(self, node: Node, owner: Any, values: Sequence[Any]) -> Any:
        name = node.attribute
        if node.kind == "prim::CallMethod":
            method = self._model.method(owner, name) if isinstance(owner, Object) else None
            if method is None:
                raise context.unsupported(f"calling the method '{name}' is not supported")
            return self.call(method, [owner, *values])
        if isinstance(owner, DictCell):
            if not values:
                return primitives.entries(owner)[name]
            return heap.store(owner, primitives.entries(owner) | {name: values[0]})
        cell = self._model.attribute(owner, name)
        if name == "training":
            self._modes.add(heap.load(cell))
        return heap.store(cell, values[0]) if values else heap.load(cell)

    def _want_constant(self, container: Any, index: Any) -> None:
        """Unrolls a short loop whose trip picks from items that each exist by themselves."""
        if isinstance(container, ListCell) and not lists.is_plain(lists.segments_of(container)):
            return
        if isinstance(index, symbolic.Sym):
            for atom in symbolic.unknowns(sizes.resolve(index)):
                if loop := self._trips.get(atom):
                    raise _Unroll(loop)

    def _loop(self, node: Node, variables: Variables, values: Sequence[Any]) -> list[Any]:
        count, proceed = sizes.resolve(definite(values[0])), tensors.truth(definite(values[1]))
        is_short = loops.is_short(count)
        known = len(self.obstacles)

        def body(trip: Size, carried: Sequence[Any]) -> tuple[Size, Sequence[Any]]:
            self._trips |= dict.fromkeys(symbolic.unknowns(trip), node if is_short else None)
            goes_on, *results = self._block(node.blocks[0], variables, [trip, *carried])
            return tensors.truth(definite(goes_on)), results

        loop = loops.Loop(body, count, node, self._lessons)
        if count == loops.UNBOUNDED and proceed == 1:
            return self._while(loop, values[2:])
        if not is_short:
            return loop.rolled(proceed, values[2:])
        if not any(each.schema and each.schema.returns_tensor for each in node.blocks[0].walk()):
            # It only works out numbers, such as a shape, and those then fold.
            return loop.unrolled(proceed, values[2:])
        point, trial = context.checkpoint(), heap.current().fork()
        try:
            with heap.using(trial):
                results = loop.rolled(proceed, values[2:])
            if len(self.obstacles) == known:
                heap.current().adopt(trial)
                return results
        except (UnsupportedError, Poisoned):
            pass
        except _Unroll as unroll:
            if unroll.loop is not node:
                raise
        context.rollback(point)
        del self.obstacles[known:]
        return loop.unrolled(proceed, values[2:])

    def _while(self, loop: loops.Loop, values: Sequence[Any]) -> list[Any]:
        """Scripting makes one of each `for` with a `break` or `continue`, so it may be short."""
        known, point = len(self.obstacles), context.checkpoint()

        def body(trip: Size, carried: Sequence[Any]) -> tuple[Size, Sequence[Any]]:
            if not loops.is_short(trip + 1) or len(self.obstacles) > known:
                raise _StaysALoop
            return loop.body(trip, carried)

        for attempt in (loop.rolled, dataclasses.replace(loop, body=body).unrolled):
            trial = heap.current().fork()
            with contextlib.suppress(UnsupportedError, Poisoned, _StaysALoop):
                with heap.using(trial):
                    results = attempt(1, values)
                if len(self.obstacles) == known:
                    heap.current().adopt(trial)
                    return results
            context.rollback(point)
            del self.obstacles[known:]
        return loop.rolled(1, values)


_STRUCTURAL = {
    *("prim::If", "prim::Loop", "prim::TupleUnpack", "prim::ListUnpack", "prim::Constant"),
    *("prim::Uninitialized", "prim::GetAttr", "prim::SetAttr", "prim::CallMethod"),
    *("prim::isinstance", "prim::ModuleContainerIndex"),
}


def _wrapping(name: str, result: tensors.Number) -> tensors.Number:
    """Hides a result that may wrap around, or a loop that carries it would infer its sign."""
    if name not in ("add", "mul", "__lshift__") or not isinstance(result, symbolic.Sym):
        return result
    is_step = any(symbolic.is_counted(result - atom.sym) for atom in symbolic.atoms(result))
    return result if is_step else sizes.wrapped(result)


def _target(node: Node, variables: Variables) -> Any:
    """What the node changes in place, if anything."""
    if node.schema is None or node.schema.written is None:
        return None
    return variables.get(node.inputs[node.schema.parameters.index(node.schema.written)])


def _is_known(node: Node) -> bool:
    """False if no values could make the node supported."""
    if node.kind == "prim::Enter":
        return bool(node.attribute.startswith("__torch__.torch.autograd."))
    if node.kind in _STRUCTURAL or primitives.knows(node.kind) or quantized.supports(node):
        return True
    if node.schema and tensor_ops.supports(node.schema):
        return True
    return aten.numbers.supports(node.kind.partition("::")[2])


def _unknown(node: Node) -> str:
    if node.kind == "prim::PythonOp":
        return (
            "a call to Python code, such as a method marked @torch.jit.ignore, cannot be compiled"
        )
    if node.kind == "prim::Enter":
        return "a `with` statement is supported only for torch.no_grad"
    overload = f".{node.schema.overload}" if node.schema and node.schema.overload else ""
    return f"the operator {node.kind}{overload} is not supported"
