"""Objects whose insides the heap cannot record: iterators, arrays, generators and functions."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

from rnnexport._builder import context
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.values import ALWAYS, Opaque
from rnnexport._importers.torch.capture import advice, places


class Sealed(Opaque):
    def __init__(self, real: Any, born: int, name: str = "") -> None:
        super().__init__(born=born, name=name)
        self.real, self._place = real, _place_of(real)

    def __repr__(self) -> str:
        return f"a {type(self.real).__qualname__}"

    def restore(self) -> None:
        if self._place:
            self._place.restore()

    def check(self) -> None:
        if self._place and self._place.has_changed():
            if self.born != ALWAYS:
                self._place = _place_of(self.real)
            self.require_new()

    def require_new(self) -> None:
        """It is changing, which a path can only do to what it has made itself."""
        kind = type(self.real).__name__
        if self.born == ALWAYS:
            reason = (
                advice.DRAWN if isinstance(self.real, places.GENERATORS) else advice.SEALED_STATE
            )
            raise context.unsupported(reason.format(name=self.name, kind=kind))
        if self.born < heap.current().region_start:
            raise context.unsupported(advice.SEALED.format(kind=kind))


def _place_of(value: Any) -> places.Place | None:
    is_followed = issubclass(type(value), torch.jit.ScriptModule | places.CACHE)
    return None if is_followed else places.contents(value)


def can_change(value: Any) -> bool:
    return hasattr(type(value), "__next__") or _place_of(value) is not None


def held_by(value: Any) -> Sequence[Any]:
    kind = type(value)
    if kind is FunctionType:
        return (
            *(value.__closure__ or ()),
            *(value.__defaults__ or ()),
            *(value.__kwdefaults__ or {}).values(),
        )
    if kind is functools.partial:
        return value.func, *value.args, *value.keywords.values()
    if kind is BuiltinMethodType and not issubclass(type(value.__self__), ModuleType | type):
        return (value.__self__,)
    return (value.bit_generator,) if kind is np.random.Generator else ()
