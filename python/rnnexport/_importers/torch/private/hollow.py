"""Tensors with no memory, for which a function mode answers."""

from __future__ import annotations

from typing import Any, NoReturn, Self

import torch

from rnnexport._errors import UnsupportedError

_ESCAPED = "a tensor of the model reaches native code, which a compiled model cannot follow"


class Hollow(torch.Tensor):
    @classmethod
    def make(cls, rank: int, dtype: torch.dtype) -> Self:
        made: Self = torch.Tensor._make_wrapper_subclass(cls, [2] * rank, dtype=dtype)
        return made

    @classmethod
    def __torch_function__(cls, *_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(_ESCAPED)

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(_ESCAPED)

    def __repr__(self, **_: Any) -> str:  # type: ignore[override]
        return "tensor(?)"
