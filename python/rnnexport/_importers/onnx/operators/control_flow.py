"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import onnx

from rnnexport._builder import checks, context, control, layout, sizes, slicing, tensors
from rnnexport._builder.context import Scope
from rnnexport._builder.control import Step
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx import loops, values
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.paths import UndecidedError
from rnnexport._importers.onnx.sequences import Join
from rnnexport._importers.onnx.values import Value

_UNLIMITED = 2**63 - 1


class _BothRunError(Exception):
    """Neither branch always fails, and their results are not yet tensors that can be joined."""


@operator("If")
def _if(node: Node) -> list[Value]:
    condition = tensors.truth(node.tensor())
    branches = node.attribute("then_branch"), node.attribute("else_branch")
    if isinstance(condition, int):
        return node.frame.run_body(branches[not condition], [])
    regions: list[Scope] = []
    results: list[list[Value]] = []

    def run(graph: onnx.GraphProto) -> list[Value]:
        results.append(node.frame.run_body(graph, []))
        regions.append(context.scope())
        if len(results) == len(branches):
            raise _BothRunError
        return results[0]

    try:
        return control.cond(condition, lambda: run(branches[0]), lambda: run(branches[1]))
    except _BothRunError:
        first, second = results
    if len(first) != len(second):
        checks.fail("one branch gives {} results, and the other {}", len(first), len(second))
    if any(map(values.ranks_differ, first, second)):
        raise UndecidedError(condition, "the rank of a branch's result")
    return values.join(condition, regions, list(zip(first, second, strict=True)))


def _planned_join(node: Node, position: int) -> Join | None:
    """How the users of a Loop's sequence join it, if that is all that they do."""
    joins = set()
    for user in node.frame.users(node.proto.output[position]) if node.wants(position) else ():
        if user is None or user.op_type != "ConcatFromSequence":
            return None
        given = {name: each.i for name, each in node.frame.attributes_of(user).items()}
        joins.add(Join(given.get("axis", 0), bool(given.get("new_axis"))))
    return joins.pop() if len(joins) == 1 else None


def _as_declared(x: Tensor, declared: onnx.ValueInfoProto) -> Tensor:
    """A body may declare its trip number and its condition as vectors of one element."""
    return layout.view(x, [1] * min(len(declared.type.tensor_type.shape.dim), 1))


@operator("Loop")
def _loop(node: Node) -> list[Value]:
    body, inits = node.attribute("body"), node.values(2)
    count = node.size(0) if node.optional(0) else _UNLIMITED
    scanned = len(body.output) - 1 - len(inits)
    if scanned < 0 or len(body.input) < 2:
        checks.fail("the body lacks inputs or outputs for {} carried values", len(inits))

    def trip(number: Size, carried: list[Value]) -> loops.Trip:
        counters = map(
            _as_declared, (tensors.from_sizes(number), tensors.constant(True)), body.input
        )
        proceed, *results = node.frame.run_body(body, [*counters, *carried], repeats=True)
        return loops.Trip(
            results[: len(inits)],
            [values.as_tensor(scan, "a scan output") for scan in results[len(inits) :]],
            values.as_tensor(proceed, "a condition"),
        )

    joins = [_planned_join(node, k) for k in range(len(inits))]
    return loops.repeat(count, trip, inits, joins, scanned, node.optional(1) or True)


def _per_tensor(node: Node, name: str, count: int) -> list[int]:
    entries: list[int] = node.attribute(name) or [0] * count
    checks.require_equal(len(entries), count, f"number of entries in {name}")
    return entries


def _scan(node: Node, states: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    body = node.attribute("body")
    scanned = len(body.output) - len(states)
    checks.require(scanned >= 0, "the body lacks outputs for {} states", len(states))
    directions = "scan_input_directions" if node.version > 8 else "directions"
    backward = _per_tensor(node, directions, len(inputs))
    input_axes = _per_tensor(node, "scan_input_axes", len(inputs))
    output_axes = _per_tensor(node, "scan_output_axes", scanned)
    prepended = _per_tensor(node, "scan_output_directions", scanned)
    inputs = [layout.move_axis(x, axis, 0) for x, axis in zip(inputs, input_axes, strict=True)]
    steps = inputs[0].shape[0]
    for x in inputs[1:]:
        steps = checks.require_equal(x.shape[0], steps, "length of a scanned input")

    def trip(number: Size, carried: list[Any]) -> Step:
        rows = [
            slicing.select(x, 0, steps - 1 - number if reverse else number, wrap=False)
            for x, reverse in zip(inputs, backward, strict=True)
        ]
        given = node.frame.run_body(body, carried + rows, repeats=True)
        results = [values.as_tensor(each, "the result of a Scan") for each in given]
        pieces = [layout.unsqueeze(piece, 0) for piece in results[len(states) :]]
        return Step(results[: len(states)], pieces)

    finals, stacked = control.loop_for(steps, trip, states, [0] * scanned)
    return finals + [
        layout.move_axis(layout.flip(x, [0] if reverse else []), 0, axis)
        for x, axis, reverse in zip(stacked, output_axes, prepended, strict=True)
    ]


def _scan_batch(node: Node, states: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    """Opset 8 scans each row of a batch, as far as its length."""
    lengths = node.optional(0)
    steps = inputs[0].shape[checks.axis(1, inputs[0].rank)]
    batch = inputs[0].shape[0]
    for x in filter(None, [lengths, *states, *inputs]):
        batch = checks.require_equal(x.shape[checks.axis(0, x.rank)], batch, "batch size")

    def scan_row(row: Size, _: list[Any]) -> Step:
        length = tensors.elements(slicing.select(lengths, 0, row))[0] if lengths else steps
        results = _scan(
            node,
            [slicing.select(state, 0, row) for state in states],
            [slicing.narrow(slicing.select(x, 0, row), 0, 0, length) for x in inputs],
        )
        for k, x in enumerate(results[len(states) :], len(states)):
            missing = [sizes.resolve(steps - x.shape[0]), *[0] * (x.rank - 1)]
            results[k] = slicing.pad(x, [0] * x.rank, missing)
        return Step(pieces=[layout.unsqueeze(x, 0) for x in results])

    return control.loop_for(batch, scan_row, axes=[0] * len(node.attribute("body").output))[1]


@operator("Scan")
def _scan_node(node: Node) -> list[Tensor]:
    operands, count = node.tensors(0 if node.version > 8 else 1), node.attribute("num_scan_inputs")
    checks.require(0 < count <= len(operands), "num_scan_inputs is out of range")
    scan = _scan if node.version > 8 else _scan_batch
    return scan(node, operands[:-count], operands[-count:])
