"""PyTorch's quantized tensors.

One is a pair of its levels and a constant, so it crosses branches and loops as any tuple does, and
no operator can take its levels for its values by mistake.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from rnnexport._builder import context
from rnnexport._builder.dtypes import I8, I32, U8, DType
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.values import Choice, Ref

STORAGE_CODES: dict[int, DType] = {12: I8, 13: U8, 14: I32}
"""The numbers by which TorchScript names qint8, quint8 and qint32."""


@dataclass(frozen=True)
class Affine:
    """Level `q` stands for `(q - zero_point) * scale`. With an axis, each channel has its own."""

    scale: Any
    zero_point: Any
    axis: int | None = None

    @staticmethod
    def of(q: torch.Tensor) -> Affine:
        if q.qscheme() == torch.per_tensor_affine:
            return Affine(q.q_scale(), q.q_zero_point())
        scales, zero_points = q.q_per_channel_scales(), q.q_per_channel_zero_points()
        return Affine(tuple(scales.tolist()), tuple(zero_points.tolist()), q.q_per_channel_axis())

    def __repr__(self) -> str:
        if self.axis is not None:
            return f"scales along axis {self.axis}"
        return f"scale {self.scale:g} and zero point {self.zero_point}"


class Quantized(tuple[Ref, Affine]):
    __slots__ = ()

    @property
    def levels(self) -> Ref:
        ref: Ref = heap.definite(self[0])
        return ref

    @property
    def first(self) -> Tensor:
        """Has the type and the rank of the levels, even where paths differ in which those are."""
        held: Any = self[0]
        ref: Ref = held.options[0][1] if isinstance(held, Choice) else held
        return ref.first

    @property
    def grid(self) -> Affine:
        return self[1]

    def __repr__(self) -> str:
        return f"a quantized tensor with {self.grid!r}"


def refuse_as_result() -> NoReturn:
    raise context.unsupported(
        "a quantized tensor cannot be a result; return its dequantize() or its int_repr()"
    )
