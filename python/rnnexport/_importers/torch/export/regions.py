"""Arranges a graph as nested blocks, whether its regions are marked in line or are subgraphs."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch.fx import GraphModule, Node, map_arg

from rnnexport._importers.torch import markers
from rnnexport._importers.torch.export.aliasing import shared_operand
from rnnexport._importers.torch.private import operators, tracing


@dataclass
class Block:
    parameters: list[Node] = field(default_factory=list)
    steps: list[Node | Construct] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    captures: dict[Node, Any] = field(default_factory=dict)
    """A subgraph's names for values outside it."""

    def nodes(self) -> Iterator[Node]:
        """The plain nodes at every depth."""
        for step in self.steps:
            if isinstance(step, Node):
                yield step
            else:
                for block in step.blocks:
                    yield from block.nodes()

    def written(self) -> Iterator[Node]:
        """The operands that are written in place, at any depth."""
        for node in self.nodes():
            if (described := operators.describe(node.target)) and described.written:
                arguments = described.bind(node.args, node.kwargs)
                yield from (x for key in described.written if isinstance(x := arguments[key], Node))

    def sharing(self, node: Node) -> Iterator[Node]:
        """A node, then each earlier one whose memory it shares, even outside this block."""
        captures = self._all_captures
        source: Any = node
        while isinstance(source, Node):
            yield source
            if source in captures:
                source = captures[source]
            elif source.target is operator.getitem:
                source = source.args[0]
            else:
                source = shared_operand(source)

    @functools.cached_property
    def _all_captures(self) -> dict[Node, Any]:
        found = dict(self.captures)
        for step in self.steps:
            for block in step.blocks if isinstance(step, Construct) else ():
                found |= block._all_captures
        return found


@dataclass
class Construct:
    """A branch, a loop or a call."""

    kind: str
    node: Node
    operands: list[Any]
    blocks: list[Block] = field(default_factory=list)
    options: Sequence[Any] = ()
    results: list[Node] | None = None
    """The stand-ins for its results. If None, its own node holds them all."""


def arrange(module: GraphModule, captured: Sequence[Any] = ()) -> Block:
    """The module's graph, without dead nodes. Its last placeholders stand for `captured`."""
    placeholders = [node for node in module.graph.nodes if node.op == "placeholder"]
    own = len(placeholders) - len(captured)
    stack = [
        Block(placeholders[:own], captures=dict(zip(placeholders[own:], captured, strict=True)))
    ]
    finished: list[Block] = []
    # The sizes of stand-ins are read before the mark that gives them their values.
    waiting: list[Node] | None = None
    for node in _live_nodes(module):
        if node.op == "output":
            stack[-1].results = tracing.flatten(node.args[0])[0]
        elif node.target is markers.MARK:
            _read_mark(node, stack, finished)
            stack[-1].steps += waiting or ()
            waiting = None
        elif _is_marked(node):
            waiting = waiting or []
        elif waiting is not None:
            waiting.append(node)
        elif (name := tracing.higher_order_name(node.target)) is not None:
            stack[-1].steps.append(_from_subgraphs(name, node, module))
        elif node.op != "placeholder":
            stack[-1].steps.append(node)
    return stack[0]


def _is_marked(node: Node) -> bool:
    """Whether a mark gives the node its value. Decomposing a program drops its marks."""
    return node.target is markers.STAND_IN and any(u.target is markers.MARK for u in node.users)


def _read_mark(node: Node, stack: list[Block], finished: list[Block]) -> None:
    arguments: Any = node.args
    role, (_, *values), options = arguments
    if role == "enter":
        stack.append(Block(values))
    elif role == "leave":
        stack[-1].results = values
        finished.append(stack.pop())
    else:
        operands, results = values[: options[0]], values[options[0] :]
        loop = Construct(role, node, operands, [finished.pop()], options[1:], results)
        stack[-1].steps.append(loop)


def _from_subgraphs(name: str, node: Node, module: GraphModule) -> Construct:
    def block(attribute: Node, captured: Sequence[Any]) -> Block:
        return arrange(operator.attrgetter(str(attribute.target))(module), captured)

    arguments: Any = (*node.args, *tracing.higher_order_keywords(node.kwargs).values())
    match name, arguments:
        case "cond", (test, if_true, if_false, extra):
            return Construct(name, node, [test], [block(if_true, extra), block(if_false, extra)])
        case "while_loop", (test, body, inits, extra):
            return Construct(name, node, list(inits), [block(test, extra), block(body, extra)])
        case "scan", (body, inits, xs, extra):
            return Construct(name, node, [*inits, *xs], [block(body, extra)], [len(inits)])
        case "associative_scan", (combine, xs, extra):
            return Construct(name, node, list(xs), [block(combine, extra)])
        case "map_impl", (body, xs, extra):
            return Construct("scan", node, list(xs), [block(body, extra)], [0])
        case "simple_loop_for", (count, body, extra, dims):
            return Construct("loop_for", node, [count], [block(body, extra)], dims or ())
        case "wrap_with_set_grad_enabled", (_, body, *extra):
            return Construct("call", node, [], [block(body, extra)])
        case "wrap_with_autocast", (_, _, is_on, _, body, *extra):
            return Construct("autocast" if is_on else "call", node, [], [block(body, extra)])
    return Construct(name, node, [])


def _live_nodes(module: GraphModule) -> list[Node]:
    live: set[Node] = set()
    for node in reversed(module.graph.nodes):
        if node in live or _has_effect(node):
            live.add(node)
            if node.target is markers.MARK:
                live.update(node.all_input_nodes[1:])
            elif node.target is not markers.STAND_IN:
                map_arg((node.args, node.kwargs), live.add)
    return [node for node in module.graph.nodes if node in live]


def _has_effect(node: Node) -> bool:
    if node.op == "output" or node.target is markers.MARK:
        return True
    if node.op == "call_module" or tracing.higher_order_name(node.target):
        return True
    if (described := operators.describe(node.target)) is None:
        return False
    if described.name == "_assert_tensor_metadata" or described.namespace == "profiler":
        return False
    # An operator that nothing uses is there for its effect, unless it returns something.
    silent = node.meta.get("val") is None and not node.users
    return bool(described.written) or silent or _updates_statistics(node, described)


def _updates_statistics(node: Node, described: operators.Operator) -> bool:
    """Norms write their running statistics without saying so in their schemas."""
    if "running_mean" not in described.parameters:
        return False
    arguments = described.bind(node.args, node.kwargs)
    learning = arguments.get("training") or arguments.get("use_input_stats")
    return bool(learning) and arguments["running_mean"] is not None
