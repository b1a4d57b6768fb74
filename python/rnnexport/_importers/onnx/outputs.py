"""A model's outputs, as tensors. One whose rank depends on the call is padded, with its rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rnnexport import _structure
from rnnexport._builder import context, layout, slicing, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.sequences import Appendix, Items, Join, TensorList
from rnnexport._importers.onnx.values import Form, Maybe, Value, as_tensor

_NONE = _structure.Constant(None)


class Outputs:
    def __init__(self, names: Sequence[str], findings: Findings) -> None:
        self.tensors: list[tuple[str, Tensor]] = []
        self._names, self._findings = names, findings
        self._greatest_ranks: dict[int, int] = {}
        """By position, for the outputs whose rank varies."""

    def align(self, lists: Sequence[Sequence[Value]]) -> Callable[[list[Value]], list[Value]]:
        """Takes the results on every path, and gives what makes outputs of those on one."""
        for position, values in enumerate(zip(*lists, strict=True)):
            ranks = [x.rank for x in values if isinstance(x, Tensor)]
            if len(ranks) == len(values) and len(set(ranks)) > 1:
                self._greatest_ranks[position] = max(ranks)
        return self._padded

    def _padded(self, values: list[Value]) -> list[Value]:
        results = list(values)
        for position, greatest in self._greatest_ranks.items():
            x = as_tensor(results[position], "an output")
            results[position] = layout.unsqueeze(x, *range(greatest - x.rank))
            results.append(tensors.from_sizes(x.rank))
        return results

    def add(self, values: Sequence[Value]) -> list[_structure.Node]:
        """Makes tensors of the aligned results, and says how a call puts them together."""
        nodes: list[_structure.Node] = []
        for name, value in zip(self._names, values, strict=False):
            with context.at(f"output {quoted(name)}"), self._findings.collecting(UnsupportedError):
                nodes.append(self._value(name, value))
        if len(nodes) == len(self._names):
            for position, rank in zip(self._greatest_ranks, values[len(nodes) :], strict=True):
                added = self._tensor(f"{self._names[position]}.rank", as_tensor(rank, "a rank"))
                (index,) = _structure.tensors_in(nodes[position])
                nodes[position] = _structure.PaddedTensor(index, added.index)
        return nodes

    def _tensor(self, name: str, x: Tensor) -> _structure.Tensor:
        self.tensors.append((name, x))
        return _structure.Tensor(len(self.tensors) - 1)

    def _value(self, name: str, value: Value) -> _structure.Node:
        if isinstance(value, Tensor):
            return self._tensor(name, value)
        if not isinstance(value, Maybe):
            return self._sequence(name, value.read() if isinstance(value, Appendix) else value)
        if value.content is None:
            return _NONE
        content = self._value(name, value.content)
        flag = self._tensor(f"{name}.is_set", tensors.from_sizes(value.present, I64))
        return _structure.Assembled("either", (_structure.Scalar(flag.index), _NONE, content))

    def _sequence(self, name: str, items: Items) -> _structure.Node:
        if isinstance(items, TensorList) and (separate := items.separate()) is not None:
            nodes = (self._tensor(f"{name}.{k}", x) for k, x in enumerate(separate))
            return _structure.Container("list", tuple(nodes))
        item = Form.of(items).item
        assert item is not None
        varying = [axis for axis, size in enumerate(item.shape) if size is None]
        if not varying:
            return _structure.Assembled("rows", (self._tensor(name, items.joined(Join())),))
        if len(varying) > 1:
            raise context.unsupported(
                "a sequence of run-time length cannot be returned if its items differ along "
                "several axes; flatten them in the graph"
            )
        ragged, (axis,) = items.as_ragged(item), varying
        whole = self._tensor(name, ragged.joined(Join(axis, stacked=False)))
        lengths = slicing.select(ragged.places.joined(Join()), 1, 1 + axis)
        parts = (whole, self._tensor(f"{name}.sizes", lengths), _structure.Constant(axis))
        return _structure.Assembled("pieces", parts)
