"""Declares the tensors that the caller passes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from rnnexport._builder import context, program
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import CompileError
from rnnexport._importers.axes import require_declared
from rnnexport._importers.request import Leaf
from rnnexport._importers.torch.values import element_type

Pinned = Mapping[tuple[str, int], int]
"""The size of each axis that has turned out to be static, by its input's name and its position."""


def add(leaf: Leaf, pinned: Pinned, roots: dict[str, Size]) -> Tensor:
    """`roots` holds the sizes behind the axes' names, and gains those that are new."""
    example, axes = leaf.example, leaf.dynamic_axes
    shape: list[int | str | None] = list(example.shape)
    for position, axis in axes.items():
        if (leaf.name, position) not in pinned:
            shape[position] = axis.plain_name
    with context.at(f"input '{leaf.name}'"):
        dtype = example.dtype if isinstance(example, np.ndarray) else element_type(example.dtype)
        x = program.add_input(leaf.name, dtype, shape, example.shape)
    for position, axis in axes.items():
        require_declared(x.shape[position], axis, leaf.name, position, roots)
    return x


def require_example_fits(pin: context.Pin, shape: Sequence[int]) -> None:
    if shape[pin.axis] != pin.size:
        raise CompileError(
            f"axis {pin.axis} of the example for '{pin.argument}' is {shape[pin.axis]}, but the "
            f"model needs {pin.size}: {pin.reason}",
            pin.location,
        )
