"""What `Tensor.numpy()` gives for values that only a call can tell. The interpreter runs this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import torch

from rnnexport._importers.torch.capture import advice, run

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor"
_OTHERS = "array setitem neg abs invert eq ne lt le gt ge"


class Array:
    """It can be read out, or handed back to PyTorch. NumPy's arithmetic has other rules."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    def tolist(self) -> Any:
        return self.tensor.tolist()

    def item(self) -> Any:
        return self.tensor.item()

    def max(self, *args: Any, **kwargs: Any) -> Any:
        return _refuse() if args or kwargs else _part(self.tensor.max())

    def __len__(self) -> int:
        return len(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __getitem__(self, key: Any) -> Any:
        is_plain = isinstance(key, int) or (isinstance(key, slice) and key.step is None)
        return _part(self.tensor[key]) if is_plain else _refuse()

    def __iter__(self) -> Iterator[Any]:
        return map(_part, self.tensor)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        _refuse()


def _part(tensor: torch.Tensor) -> Any:
    return tensor.item() if tensor.dim() == 0 and tensor.dtype == torch.int64 else Array(tensor)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise run.Definitive(advice.NUMPY)


for _name in (*_OTHERS.split(), *(side + x for x in _ARITHMETIC.split() for side in ("", "r"))):
    setattr(Array, f"__{_name}__", _refuse)
