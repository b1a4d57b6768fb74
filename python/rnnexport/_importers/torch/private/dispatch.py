"""Steps in at each operator of an eager run, in Python and in TorchScript alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rnnexport._importers.torch.private.tracing import flatten


class _Mode(TorchDispatchMode):
    def __init__(self, call: Callable[..., Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._call = call

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise the first operator imports Dynamo, which takes seconds.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._call(func, *args, **(kwargs or {}))


def intercepting(call: Callable[..., Any]) -> TorchDispatchMode:
    """`call` takes each operator, and then its arguments."""
    return _Mode(call)


def each_result(visit: Callable[[torch.Tensor], None]) -> TorchDispatchMode:
    """Shows `visit` each tensor that an operator computes or writes."""

    def call(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = operator(*args, **kwargs)
        if not operator.is_view and not _allocates(operator):
            for leaf in flatten(result)[0]:
                if isinstance(leaf, torch.Tensor) and not leaf.is_quantized:
                    visit(leaf)
        return result

    return _Mode(call)


def filled_memory(*, with_zeros: bool) -> TorchDispatchMode:
    """Has `torch.empty` and its kin give zeros, or else NaN and ones."""

    def call(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = operator(*args, **kwargs)
        if _allocates(operator):
            result.fill_(0 if with_zeros else torch.nan if result.is_floating_point() else 1)
        return result

    return _Mode(call)


def _allocates(operator: Any) -> bool:
    return str(operator.name()).startswith(("aten::empty", "aten::new_empty"))


def stable_ties() -> TorchDispatchMode:
    """Has `sort` and `topk` take equal elements in order. PyTorch leaves that unspecified."""

    def sort(x: torch.Tensor, dim: int = -1, descending: bool = False, **_: Any) -> Any:
        return tuple(x.sort(dim=dim, descending=descending, stable=True))

    def top(x: torch.Tensor, k: int, dim: int = -1, largest: bool = True, *_: Any) -> Any:
        return tuple(each.narrow(dim, 0, k) if x.dim() else each for each in sort(x, dim, largest))

    aten = torch.ops.aten
    stable: dict[Any, Any] = {
        aten.sort.default: sort,
        aten.sort.stable: sort,
        aten.topk.default: top,
    }
    return _Mode(
        lambda operator, /, *args, **kwargs: stable.get(operator, operator)(*args, **kwargs)
    )
