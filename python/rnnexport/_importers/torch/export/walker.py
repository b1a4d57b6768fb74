"""Translates the nodes of an exported graph, recording each obstacle and carrying on."""

from __future__ import annotations

import contextlib
import functools
import operator as builtin_operators
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import sympy
import torch
from torch.fx import Node

from rnnexport._builder import arith, checks, context, sizes, syntax, tensors
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Scalar, Tensor
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.torch import aten, locations, strides, values
from rnnexport._importers.torch.aten import fake_quantize, numbers
from rnnexport._importers.torch.export import autocast, constructs, decomposition, layouts, regions
from rnnexport._importers.torch.export.aliasing import (
    Alias,
    Storage,
    ViewStep,
    may_copy,
    shared_operand,
)
from rnnexport._importers.torch.export.regions import Block, Construct
from rnnexport._importers.torch.private import operators, shapes, tracing
from rnnexport._importers.torch.private.operators import Operator

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SIZE_QUERIES = ("sym_size", "sym_numel")
_Rule = Literal["autocast", "widening"]
"""Under the second, nodes that were traced in half precision may be given float32."""


class _Lost(Exception):
    """A value is missing because of an obstacle that is already recorded."""


LOST = object()


class Walker:
    def __init__(self, block: Block, findings: Findings) -> None:
        self._findings = findings
        self.telling = layouts.telling_nodes(block)
        """The nodes that may make a view or a copy, where it matters which."""
        self._values: ChainMap[Any, Any] = ChainMap()
        """By node, and by PyTorch's symbol for a size."""
        self._rules: frozenset[_Rule] = frozenset()

    @property
    def symbols(self) -> Mapping[Any, Any]:
        return self._values

    def bind(self, node: Node, value: Any) -> None:
        self._values[node] = bound = _aliased(value)
        self._bind_symbols(node.meta.get("val"), bound)

    def _bind_symbols(self, traced: Any, value: Any) -> None:
        pairs: Any = ()
        if isinstance(value, Alias) and isinstance(traced, torch.Tensor):
            pairs = zip(traced.shape, value.read().shape, strict=False)
        elif isinstance(value, list | tuple) and isinstance(traced, list | tuple):
            pairs = zip(traced, value, strict=False)
        elif isinstance(traced, shapes.SYMBOLIC) and tensors.is_number(value):
            for symbol in (shapes.original_expression(traced), shapes.expression(traced)):
                if symbol.is_Symbol:
                    self._values.setdefault(symbol, value)
        for pair in pairs:
            self._bind_symbols(*pair)

    def match_size(self, expression: sympy.Basic, size: Size, what: str) -> None:
        """Require an input's size to fit its expression, which may introduce a symbol."""
        for symbol in expression.free_symbols - self._values.keys():
            offset, scale = expression.subs(symbol, 0), expression.coeff(symbol)
            if offset.is_Integer and scale.is_Integer and scale > 0:
                self._values[symbol] = sizes.floordiv(size - int(offset), int(scale))
        if expression.free_symbols <= self._values.keys():
            checks.require_equal(size, values.evaluate(expression, self._values), f"size of {what}")

    def lookup(self, node: Node) -> Any:
        value = self._values[node] if node in self._values else self._escaped(node)
        if value is LOST:
            raise _Lost
        return value

    def _escaped(self, node: Node) -> Any:
        """Tracing may name an outer value by a node inside a region that has ended."""
        traced = node.meta.get("val")
        if isinstance(traced, shapes.SYMBOLIC):
            expression = shapes.expression(traced)
            if expression.free_symbols <= self._values.keys() and isinstance(traced, torch.SymInt):
                return values.evaluate(expression, self._values)
            return self._translate(node)
        if (source := shared_operand(node)) is None:
            raise context.unsupported("a tensor leaves a branch or a loop other than as its result")
        described = operators.describe(node.target)
        return self.lookup(source) if described and described.written else self._translate(node)

    def read(self, argument: Any) -> Any:
        """The current value of a node's argument."""
        if isinstance(argument, Node):
            return self.read(self.lookup(argument))
        if isinstance(argument, list | tuple):
            return [self.read(each) for each in argument]
        return argument.read() if isinstance(argument, Alias) else argument

    def run(self, block: Block) -> None:
        for node, outer in block.captures.items():
            self.bind(node, self.lookup(outer) if isinstance(outer, Node) else outer)
        for step in block.steps:
            node = step if isinstance(step, Node) else step.node
            with context.at(locations.of_node(node)), context.in_layer(locations.layer_of(node)):
                is_kept_on = functools.partial(_keeps_dropout_on, node)
                with aten.sampling.dropout_is_meant_if(is_kept_on):
                    self._run_step(step, node)

    def call(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """Run a block in a scope of its own, and read its results."""
        outer, self._values = self._values, self._values.new_child()
        try:
            for node, value in zip(block.parameters, arguments, strict=True):
                self.bind(node, value)
            self.run(block)
            return [self.read(result) for result in block.results]
        finally:
            self._values = outer

    @contextlib.contextmanager
    def under(self, rule: _Rule) -> Iterator[None]:
        outer, self._rules = self._rules, self._rules | {rule}
        try:
            yield
        finally:
            self._rules = outer

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """Record an obstacle instead of stopping at it."""
        try:
            yield
        except _Lost:
            pass
        except (UnsupportedError, CompileError) as error:
            # A region that always fails is no obstacle: the run may never reach it.
            if isinstance(error, checks.Failure) and context.scope().nested:
                raise
            self._findings.refuse_at(error.location or context.builder().location, error.message)

    def _run_step(self, step: Node | Construct, node: Node) -> None:
        results = [node] if isinstance(step, Node) or step.results is None else step.results
        with self.surviving():
            if isinstance(step, Node):
                self.bind(node, self._translate(node))
            elif step.results is None:
                self.bind(node, constructs.translate(self, step))
            else:
                for result, value in zip(results, constructs.translate(self, step), strict=True):
                    self.bind(result, value)
            return
        for block in step.blocks if isinstance(step, Construct) else ():
            self._survey(block)
        for result in results:
            self._bind_unknown(result)

    def _survey(self, block: Block) -> None:
        """Look for obstacles in a region of a construct that could not be translated."""
        outer, self._values = self._values, self._values.new_child()
        with contextlib.suppress(checks.Failure), context.inside(context.new_region()):
            saved = {storage: storage.value for storage in self.written_by([block])}
            for node in (*block.parameters, *block.captures):
                self._bind_unknown(node)
            with self.surviving():
                self.run(Block(steps=block.steps))
            for storage, value in saved.items():
                storage.value = value
        self._values = outer

    def _bind_unknown(self, node: Node) -> None:
        """Give a node some value of its type, so that its users are still examined."""
        try:
            self.bind(node, self._unknown(node.meta.get("val")))
        except UnsupportedError:
            self._values[node] = LOST

    def _unknown(self, traced: Any) -> Any:
        if isinstance(traced, list | tuple):
            return [self._unknown(each) for each in traced]
        if isinstance(traced, torch.Tensor):
            dtype, shape = values.element_type(traced.dtype), self._unknown(tuple(traced.shape))
            (value,) = context.append("unknown", (), [tensors.tensor_type(dtype, shape)])
            return Tensor(dtype, shape, value)
        if isinstance(traced, torch.SymInt):
            with contextlib.suppress(UnsupportedError):
                return values.evaluate(shapes.expression(traced), self._values)
            return sizes.unknown(context.append("unknown", (), [syntax.INDEX])[0])
        if isinstance(traced, shapes.SYMBOLIC) or traced is None:
            raise context.unsupported("a value of unknown type")
        return traced

    def written_by(self, blocks: Sequence[Block]) -> list[Storage]:
        """The storages outside these blocks that they may write."""
        found: dict[Storage, None] = {}
        for block in blocks:
            for target in block.written():
                known = (self._values.get(node) for node in block.sharing(target))
                if alias := next((each for each in known if isinstance(each, Alias)), None):
                    found[alias.storage] = None
        return list(found)

    def _translate(self, node: Node) -> Any:
        if node.op == "get_attr":
            return self._attribute(node)
        if node.target is builtin_operators.getitem:
            sequence, position = node.args
            assert isinstance(sequence, Node)
            return self.lookup(sequence)[position]
        if (operator := operators.describe(node.target)) is not None:
            return self._operator(node, operator)
        name = getattr(node.target, "__name__", str(node.target))
        if not isinstance(node.meta.get("val"), (*shapes.SYMBOLIC, int, float)):
            raise context.unsupported(f"the function {name} is not supported")
        return numbers.apply(name, *tracing.flatten(self.read(node.args))[0])

    def _attribute(self, node: Node) -> Any:
        value = builtin_operators.attrgetter(str(node.target))(node.graph.owning_module)
        if isinstance(value, torch.nn.Module):
            return value
        return tensors.constant(values.array(value, node.name), name=node.name)

    def _operator(self, node: Node, operator: Operator) -> Any:
        given = operator.bind(node.args, node.kwargs)
        if operator.name == "_assert_scalar":
            return self._check(given["self"], given["assert_msg"])
        arguments = {name: self.read(value) for name, value in given.items()}
        if operator.name in fake_quantize.OBSERVING:
            return self._observe(operator, given, arguments)
        if operator.written:
            return self._write(operator, given, arguments)
        dtype = getattr(node.meta.get("val"), "dtype", None)
        if "widening" in self._rules and dtype in (torch.float16, torch.bfloat16):
            dtype = None
        if {"dtype", "pin_memory"} <= arguments.keys():
            # The table cannot know what the default dtype was while tracing.
            arguments["dtype"] = dtype or arguments["dtype"]
        emit = functools.partial(self._apply, operator)
        if "autocast" in self._rules:
            result = autocast.apply(emit, arguments, node.meta.get("val"))
        else:
            result = emit(arguments)
        if dtype and isinstance(result, Tensor) and result.dtype != values.element_type(dtype):
            raise context.unsupported(f"{operator} gives {dtype} under autocast or a default dtype")
        if (source := shared_operand(node)) is None or (may_copy(node) and not self._is_view(node)):
            return result

        def replay(parent: Tensor) -> Any:
            return self._apply(operator, {**arguments, operator.parameters[0]: parent})

        parent = self.lookup(source)
        if isinstance(result, Tensor):
            return Alias(result, parent, ViewStep(operator, arguments, replay))
        steps = (ViewStep(operator, arguments, replay, i) for i in range(len(result)))
        return [Alias(piece, parent, step) for piece, step in zip(result, steps, strict=True)]

    def _is_view(self, node: Node) -> bool:
        if node not in self.telling:
            return False
        condition = layouts.is_view(node, lambda size: values.evaluate(size, self._values))
        return strides.settle(condition, self.read(node.args[0]).numel)

    def _check(self, condition: Any, message: str) -> None:
        holds = tensors.truth(self.read(condition))
        relation = _RELATIONS.get(getattr(getattr(condition, "target", None), "__name__", ""))
        sides = self.read(condition.args) if relation else []
        if relation and all(isinstance(side, Size) for side in sides):
            checks.require(holds, "the model needs {} {} {}", sides[0], relation, sides[1])
        else:
            checks.require(holds, "{}", message)

    def _write(
        self, operator: Operator, given: Mapping[str, Any], arguments: dict[str, Any]
    ) -> Any:
        functional = operator.functional()
        if functional is None or not all(isinstance(given[key], Node) for key in operator.written):
            raise context.unsupported(f"the operator {operator} is not supported")
        targets = [self.lookup(given[key]) for key in operator.written]
        results = self._apply(
            functional, {key: arguments.get(key) for key in functional.parameters}
        )
        for target, result in zip(targets, tracing.flatten(results)[0], strict=True):
            old = target.read()
            shape = checks.require_shape(result.shape, old.shape, "a result written in place")
            target.write(tensors.with_shape(arith.cast(result, old.dtype), shape))
        return targets[0] if len(targets) == 1 else targets

    def _observe(
        self, operator: Operator, given: Mapping[str, Any], arguments: dict[str, Any]
    ) -> Any:
        result, mask, *statistics = aten.call(fake_quantize.FUNCTIONAL, "", arguments)
        for name, new in zip(fake_quantize.STATISTICS, statistics, strict=True):
            if new is not arguments[name]:
                self.lookup(given[name]).write(new)
        return [result, mask] if operator.name.endswith("helper") else result

    def _apply(self, operator: Operator, arguments: Mapping[str, Any]) -> Any:
        if operator.name in _SIZE_QUERIES:
            x = arguments["self"]
            return x.shape[arguments["dim"]] if "dim" in arguments else x.numel
        operator = operator.out_of_place()
        if decomposition.is_in_table(operator):
            converted = {name: _with_builder_dtype(value) for name, value in arguments.items()}
            return aten.call(operator.table_name, operator.variant, converted)
        if (parts := decomposition.decompose(operator, arguments)) is None:
            raise context.unsupported(f"the operator {operator} is not supported")
        if (result := inline(parts, self._findings)) is LOST:
            raise _Lost
        return result


def inline(parts: decomposition.Decomposition, findings: Findings) -> Any:
    """Gives `LOST` if an obstacle, which `findings` then holds, leaves no result."""
    walker = Walker(block := regions.arrange(parts.graph), findings)
    for node, operand in zip(block.parameters, parts.operands, strict=True):
        walker.bind(node, operand)
    for guard in parts.guards:
        values.require(guard, walker.symbols, {})
    walker.run(block)
    with contextlib.suppress(_Lost):
        return walker.read(parts.graph.graph.output_node().args[0])
    return LOST


def _keeps_dropout_on(node: Node) -> bool:
    return aten.sampling.keeps_dropout_on(locations.line_of(node))


def _aliased(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_aliased(each) for each in value]
    return Alias(value) if isinstance(value, Tensor) and not isinstance(value, Scalar) else value


def _with_builder_dtype(value: Any) -> Any:
    return values.element_type(value) if isinstance(value, torch.dtype) else value
