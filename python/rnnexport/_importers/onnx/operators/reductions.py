"""Operators that combine or order the elements along axes."""

from __future__ import annotations

from collections.abc import Callable

from rnnexport._builder import arith, checks, dtypes, indexing, layout, nn, reduce, slicing
from rnnexport._builder.reduce import Axes
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.node import Node, operator
from rnnexport._importers.onnx.operators.shapes import as_matrix

_Reduction = Callable[[Tensor, Axes, bool], Tensor]


def _combining(combiner: str) -> _Reduction:
    return lambda x, axes, keep: reduce.combine(x, combiner, axes, keep)


def _on_floats(reduction: _Reduction) -> _Reduction:
    def converted(x: Tensor, axes: Axes, keep: bool) -> Tensor:
        wide = x if dtypes.is_float(x.dtype) else arith.cast(x, dtypes.F64)
        return reduction(wide, axes, keep)

    return converted


_sum = _combining("add")
_REDUCTIONS: dict[str, _Reduction] = {
    "ReduceL1": lambda x, axes, keep: _sum(arith.absolute(x), axes, keep),
    "ReduceL2": _on_floats(lambda x, axes, keep: reduce.norm(x, 2, axes, keep)),
    "ReduceLogSum": _on_floats(lambda x, axes, keep: arith.log(_sum(x, axes, keep))),
    "ReduceLogSumExp": _on_floats(reduce.log_sum_exp),
    "ReduceMax": _combining("max"),
    "ReduceMean": reduce.mean,
    "ReduceMin": _combining("min"),
    "ReduceProd": _combining("mul"),
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes, keep: _sum(arith.multiply(x, x), axes, keep),
}


@operator(*_REDUCTIONS)
def _reduce(node: Node) -> Tensor:
    x = node.tensor()
    if_empty: Axes = [] if node.attribute("noop_with_empty_axes") else None
    axes, keep = node.ints("axes") or if_empty, bool(node.attribute("keepdims"))
    return arith.cast(_REDUCTIONS[node.kind](arith.widen(x), axes, keep), x.dtype)


@operator("ArgMax", "ArgMin")
def _position(node: Node) -> Tensor:
    x, axis, keep = node.tensor(), node.attribute("axis"), bool(node.attribute("keepdims"))
    combiner = "max" if node.kind == "ArgMax" else "min"
    if not node.attribute("select_last_index"):
        return reduce.position_of(x, combiner, axis, keep)
    from_end = reduce.position_of(layout.flip(x, [axis]), combiner, axis, keep)
    return arith.subtract(x.shape[axis] - 1, from_end)


@operator("TopK")
def _top_k(node: Node) -> tuple[Tensor, Tensor]:
    # Sorted results are also valid as unsorted ones.
    node.ignore("sorted")
    count = node.size(1) if node.version >= 10 else node.attribute("k")
    largest = bool(node.attribute("largest", 1))
    return reduce.top_k(node.tensor(), count, node.attribute("axis"), largest=largest)


@operator("CumSum", "CumProd")
def _cumulate(node: Node) -> Tensor:
    x = node.tensor()
    axis = checks.axis(checks.pin(node.size(1), "'axis'"), x.rank)
    combiner, neutral = ("add", 0) if node.kind == "CumSum" else ("mul", 1)
    flipped = [axis] if node.attribute("reverse") else []
    x = layout.flip(x, flipped)
    if node.attribute("exclusive"):
        after = [0] * (x.rank - axis - 1)
        x = slicing.pad(x, [1, *after], [-1, *after], fill=neutral)
    return layout.flip(reduce.cumulate(x, combiner, axis), flipped)


@operator("Softmax", "LogSoftmax", "Hardmax")
def _softmax(node: Node) -> Tensor:
    x = node.tensor()
    rows, axis = x, checks.axis(node.attribute("axis"), x.rank)
    # Before opset 13, everything from the axis on is one row.
    if node.version < 13 and axis < x.rank - 1:
        rows, axis = as_matrix(x, axis), 1
    if node.kind == "Hardmax":
        hot = indexing.one_hot(reduce.position_of(rows, "max", axis), rows.shape[axis])
        result = arith.cast(layout.move_axis(hot, -1, axis), x.dtype)
    else:
        result = nn.softmax(rows, axis, log=node.kind == "LogSoftmax")
    return layout.view(result, x.shape)
