"""Operators that exist only in traced graphs, where they stand for what export cannot keep."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.private.tracing import forget_items

UNKNOWN = -1

_LIBRARY = torch.library.Library("rnnexport", "DEF")
# The tag keeps tracing from folding the stand-in for a constant, such as a loop's first count.
_LIBRARY.define(
    "stand_in(Tensor like, SymInt[] size) -> Tensor", tags=(torch.Tag.nondeterministic_seeded,)
)
_LIBRARY.define("mark(str role, Tensor[] values, int[] options) -> ()")

STAND_IN = torch.ops.rnnexport.stand_in.default
"""A region's argument or result. The `mark` that lists it gives it its value."""
MARK: Any = torch.fx.has_side_effect(torch.ops.rnnexport.mark.default)
"""Opens or closes the body of a loop, or lists its count and its results."""


def stand_in(like: Tensor, size: Sequence[Any] | None = None) -> Tensor:
    result: Tensor = STAND_IN(like, list(like.shape if size is None else size))
    return result


def mark(role: str, values: Sequence[Tensor], *options: int) -> None:
    # An operator needs a tensor to dispatch on.
    anchor = torch.empty(())
    MARK(role, [anchor, *values], list(options))
    forget_items(anchor)


def _fresh(like: Tensor, size: Sequence[Any]) -> Tensor:
    """Tracing would fold `like.new_empty` of a constant, to whatever was in the memory."""
    return torch.empty(list(size), dtype=like.dtype, device=like.device)


def _stand_in(like: Tensor, size: list[Any]) -> Tensor:
    fresh = torch.library.get_ctx().new_dynamic_size
    return _fresh(like, [fresh() if isinstance(n, int) and n == UNKNOWN else n for n in size])


def _mark(*_: Any) -> None:
    return None


def _refuse_to_run(*_: Any) -> Tensor:
    raise UnsupportedError("an exported rnnexport.loop_for runs only through rnnexport.compile")


torch.library.register_fake(STAND_IN, _stand_in, lib=_LIBRARY)
torch.library.register_fake(MARK, _mark, lib=_LIBRARY)
_LIBRARY.impl("stand_in", _refuse_to_run, "CPU")
