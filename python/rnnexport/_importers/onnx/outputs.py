"""A model's outputs. One whose rank depends on the call is padded, and its rank is added."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rnnexport import _structure
from rnnexport._builder import layout, tensors
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx.files import quoted
from rnnexport._importers.onnx.graph import LostError
from rnnexport._importers.onnx.sequences import Value


class Outputs:
    def __init__(self, names: Sequence[str], findings: Findings) -> None:
        self._names, self._findings = names, findings
        self._greatest_ranks: dict[int, int] = {}
        """By position, for the outputs whose rank varies."""

    def align(self, lists: Sequence[Sequence[Value]]) -> Callable[[list[Value]], list[Value]]:
        """Takes the results on every path, and gives what makes outputs of those on one."""
        columns = list(zip(*lists, strict=True))
        for position, (name, values) in enumerate(zip(self._names, columns, strict=True)):
            ranks = {x.rank for x in values if isinstance(x, Tensor)}
            if len(ranks) > 1:
                self._greatest_ranks[position] = max(ranks)
            if not all(isinstance(x, Tensor) for x in values):
                reason = "a sequence cannot be returned; use ConcatFromSequence"
                self._findings.refuse(f"output {quoted(name)}", reason)
        if not all(isinstance(x, Tensor) for values in columns for x in values):
            raise LostError
        return self._padded

    def _padded(self, values: list[Value]) -> list[Value]:
        results = [x for x in values if isinstance(x, Tensor)]
        for position, greatest in self._greatest_ranks.items():
            x = results[position]
            results[position] = layout.unsqueeze(x, *range(greatest - x.rank))
            results.append(tensors.from_sizes(x.rank))
        return list(results)

    def named(self, values: Sequence[Value]) -> list[tuple[str, Tensor]]:
        names = [*self._names, *(f"{self._names[k]}.rank" for k in self._greatest_ranks)]
        return list(zip(names, [x for x in values if isinstance(x, Tensor)], strict=True))

    def nodes(self) -> list[_structure.Node]:
        nodes: list[_structure.Node] = list(map(_structure.Tensor, range(len(self._names))))
        for rank_index, position in enumerate(self._greatest_ranks, len(self._names)):
            nodes[position] = _structure.PaddedTensor(position, rank_index)
        return nodes
