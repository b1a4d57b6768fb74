"""The quantized weights that the float parameters of a module being imported stand in for."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from rnnexport._builder.quantized import StoredWeights
from rnnexport._builder.tensors import Tensor

_table: ContextVar[Mapping[str, StoredWeights]] = ContextVar("stand_ins")


@contextlib.contextmanager
def standing_for(table: Mapping[str, StoredWeights]) -> Iterator[None]:
    token = _table.set(table)
    try:
        yield
    finally:
        _table.reset(token)


def is_standing_in(name: str) -> bool:
    return name in _table.get({})


def declare(name: str) -> Tensor | None:
    stored = _table.get({}).get(name)
    return stored.declare() if stored else None
