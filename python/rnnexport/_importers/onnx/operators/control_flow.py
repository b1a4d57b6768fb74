"""If, Loop and Scan."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx

from rnnexport._builder import checks, context, control, layout, sizes, slicing, tensors
from rnnexport._builder.control import Step
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.paths import UndecidedError
from rnnexport._importers.onnx.sequences import Join, Run, TensorList, Value

_UNLIMITED = 2**63 - 1


def _as_tensors(values: Sequence[Value], what: str) -> list[Tensor]:
    found = [value for value in values if isinstance(value, Tensor)]
    if len(found) < len(values):
        raise context.unsupported(f"a sequence is not supported as {what}")
    return found


@operator("If")
def _if(node: Node) -> list[Value]:
    condition = tensors.truth(node.tensor())
    first, second = node.attribute("then_branch"), node.attribute("else_branch")
    if isinstance(condition, int):
        return node.frame.run_body(first if condition else second, [])
    ranks: set[tuple[int, ...]] = set()

    def run(graph: onnx.GraphProto) -> list[Tensor]:
        what = "the result of an If that is decided at run time"
        results = _as_tensors(node.frame.run_body(graph, []), what)
        ranks.add(tuple(result.rank for result in results))
        if len(ranks) > 1:
            raise UndecidedError(condition, "the rank of a branch's result")
        return results

    return control.cond(condition, lambda: run(first), lambda: run(second))


def _planned_join(node: Node, position: int) -> Join:
    """How the users of a Loop's sequence join it. Only then may its elements differ in size."""
    joins = set()
    for user in node.frame.users(node.proto.output[position]) if node.wants(position) else ():
        if user is None or user.op_type != "ConcatFromSequence":
            return Join()
        given = {name: each.i for name, each in node.frame.attributes_of(user).items()}
        joins.add(Join(given.get("axis", 0), bool(given.get("new_axis"))))
    return joins.pop() if len(joins) == 1 else Join()


def _as_declared(x: Tensor, declared: onnx.ValueInfoProto) -> Tensor:
    """A body may declare its trip number and its condition as vectors of one element."""
    return layout.view(x, [1] * min(len(declared.type.tensor_type.shape.dim), 1))


class _RankChangesError(Exception):
    """A trip gives a carried tensor another rank."""


def _repeat(
    count: Size,
    trip: Callable[[Size, list[Any]], Step],
    inits: list[Tensor],
    axes: Sequence[int],
    proceed: Operand,
) -> tuple[list[Any], list[Tensor]]:
    """Where a carried tensor starts as a placeholder, such as a zero, the first trip runs apart."""

    def watched(number: Size, carried: list[Any]) -> Step:
        step = trip(number, carried)
        pairs = zip(carried, step.carried, strict=True)
        if any(isinstance(new, Tensor) and new.rank != old.rank for old, new in pairs):
            raise _RankChangesError
        return step

    with contextlib.suppress(_RankChangesError):
        return control.loop_for(count, watched, inits, axes, proceed)
    starts = sizes.all_of(sizes.gt(count, 0), tensors.truth(proceed))
    checks.require(starts, "a loop whose first trip changes a rank must take that trip")
    first = trip(0, inits)
    finals, rest = control.loop_for(
        count - 1, lambda k, carried: trip(k + 1, carried), first.carried, axes, first.proceed
    )
    return finals, list(map(layout.concat, zip(first.pieces, rest, strict=True), axes))


@operator("Loop")
def _loop(node: Node) -> list[Value]:
    body, inits = node.attribute("body"), node.values(2)
    count = node.size(0) if node.optional(0) else _UNLIMITED
    scanned = len(body.output) - 1 - len(inits)
    if scanned < 0 or len(body.input) < 2:
        checks.fail("the body lacks inputs or outputs for {} carried values", len(inits))
    lists = {k: init for k, init in enumerate(inits) if isinstance(init, TensorList)}
    joins = {k: _planned_join(node, k) for k in lists}

    def merged(carried: Sequence[Value], sequences: Mapping[int, Value]) -> list[Value]:
        others = iter(carried)
        return [sequences[k] if k in lists else next(others) for k in range(len(inits))]

    def trip(number: Size, carried: list[Any]) -> Step:
        opened = {k: TensorList((), object()) for k in lists}
        counters = map(
            _as_declared, (tensors.from_sizes(number), tensors.constant(True)), body.input
        )
        arguments = [*counters, *merged(carried, opened)]
        proceed, *results = node.frame.run_body(body, arguments, repeats=True)
        pieces = [_appended(results[k], opened[k].continues, joins[k]) for k in lists]
        scans = _as_tensors(results[len(inits) :], "a scan output")
        kept = [result for k, result in enumerate(results[: len(inits)]) if k not in lists]
        return Step(
            _as_tensors(kept, "the next value of a carried tensor"),
            pieces + [layout.unsqueeze(scan, 0) for scan in scans],
            _as_tensors([proceed], "a condition")[0],
        )

    starts = [init for init in inits if isinstance(init, Tensor)]
    axes = [join.axis for join in joins.values()] + [0] * scanned
    finals, joined = _repeat(count, trip, starts, axes, node.optional(1) or True)
    grown = {k: lists[k].appended(Run(x, joins[k])) for k, x in zip(lists, joined, strict=False)}
    return [*merged(finals, grown), *joined[len(lists) :]]


def _appended(result: Value, token: object, join: Join) -> Tensor:
    """What one trip added to a carried sequence."""
    if not (isinstance(result, TensorList) and result.continues is token and result.parts):
        raise context.unsupported("a loop must append to each sequence that it carries")
    return TensorList(result.parts).joined(join)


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
        values = node.frame.run_body(body, carried + rows, repeats=True)
        results = _as_tensors(values, "the result of a Scan")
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
