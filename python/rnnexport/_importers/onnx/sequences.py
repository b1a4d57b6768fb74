"""ONNX sequences. They exist only while importing: what remains of one is a tensor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rnnexport._builder import checks, context, layout, slicing
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor


class Join(NamedTuple):
    """How elements are put together: along an axis of theirs or, if `stacked`, a new one."""

    axis: int = 0
    stacked: bool = True


class Run(NamedTuple):
    """Any number of consecutive elements, already joined."""

    tensor: Tensor
    join: Join

    def rejoined(self, join: Join) -> Tensor:
        if join == self.join:
            return self.tensor
        self.require_stacked()
        if join.stacked:
            return layout.move_axis(self.tensor, self.join.axis, join.axis)
        axis = checks.axis(join.axis, self.tensor.rank - 1)
        return layout.flatten(layout.move_axis(self.tensor, self.join.axis, axis), axis, axis + 1)

    def require_stacked(self) -> None:
        if not self.join.stacked:
            raise context.unsupported("the elements of this sequence are no longer separate")


@dataclass(frozen=True)
class TensorList:
    parts: tuple[Tensor | Run, ...] = ()
    continues: object = None
    """In a loop's body, the carried sequence whose unseen elements come before `parts`."""

    def _readable(self) -> tuple[Tensor | Run, ...]:
        if self.continues is not None:
            raise context.unsupported("a loop may only append to a sequence that it carries")
        return self.parts

    def appended(self, part: Tensor | Run) -> TensorList:
        return TensorList((*self.parts, part), self.continues)

    def elements(self) -> list[Tensor]:
        """The elements one by one, which fixes their number."""
        if all(isinstance(part, Tensor) for part in self._readable()):
            return [part for part in self.parts if isinstance(part, Tensor)]
        return [self.at(k) for k in range(checks.pin(self.length(), "the length of a sequence"))]

    def length(self) -> Size:
        total: Size = 0
        for part in self._readable():
            if isinstance(part, Run):
                part.require_stacked()
            total += part.tensor.shape[part.join.axis] if isinstance(part, Run) else 1
        return total

    def at(self, position: Size) -> Tensor:
        parts = self._readable()
        if isinstance(position, int) and all(isinstance(part, Tensor) for part in parts):
            if not -len(parts) <= position < len(parts):
                checks.fail("position {} is outside a sequence of {}", position, len(parts))
            return self.elements()[position]
        return slicing.select(self.joined(Join()), 0, position)

    def joined(self, join: Join) -> Tensor:
        pieces = [
            part.rejoined(join)
            if isinstance(part, Run)
            else layout.unsqueeze(part, *[join.axis] * join.stacked)
            for part in self._readable()
        ]
        return layout.concat(pieces, join.axis)


Value: TypeAlias = Tensor | TensorList
