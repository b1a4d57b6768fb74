"""Finds the line of a module that is behind a difference."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable, Collection
from typing import Any

import torch

from rnnexport._errors import Error, SourceLocation
from rnnexport._importers.export import locations
from rnnexport._importers.torch_private import dispatch
from rnnexport._verify import calls
from rnnexport._verify.comparison import Finding
from rnnexport._verify.engines import STATE, Engine, Stream
from rnnexport._verify.worker import Result, Stopped, Worker

_SECONDS = 10.0


def where_scripting_departs(
    source: Engine, scripted: Engine, finding: Finding
) -> SourceLocation | None:
    """The first line at which Python computes a tensor that TorchScript does not."""
    digests = _ask(scripted, _digests, finding.stream)
    return _ask(source, _first_unknown, finding.stream, digests) if digests else None


def where_made(source: Engine, finding: Finding) -> SourceLocation | None:
    """The last line to compute or write the tensor that differs."""
    return _ask(source, _last_writer, finding.stream, finding.name)


def _ask(engine: Engine, job: Callable[..., Result], *args: Any) -> Result | None:
    worker = Worker(engine)
    try:
        return worker.run(_SECONDS, job, *args)
    except (Stopped, Error):
        return None
    finally:
        worker.close()


def _watch(engine: Engine, stream: Stream, visit: Callable[[torch.Tensor], None]) -> Any:
    result = None
    for arrays in stream:
        call = engine.bind(arrays).call
        with engine.running(), dispatch.each_result(visit):
            result = call()
    return result


def _digest(tensor: torch.Tensor) -> bytes:
    return hashlib.sha256(tensor.detach().double().numpy().tobytes()).digest()


def _digests(engine: Engine, stream: Stream) -> set[bytes]:
    digests: set[bytes] = set()
    _watch(engine, stream, lambda tensor: digests.add(_digest(tensor)))
    return digests


def _first_unknown(
    engine: Engine, stream: Stream, known: Collection[bytes]
) -> SourceLocation | None:
    lines: list[SourceLocation | None] = []

    def visit(tensor: torch.Tensor) -> None:
        # A test or a size may be a tensor in one language and a number in the other.
        if not lines and tensor.is_floating_point() and _digest(tensor) not in known:
            lines.append(locations.within(_watch))

    _watch(engine, stream, visit)
    return next(iter(lines), None)


def _last_writer(engine: Engine, stream: Stream, name: str) -> SourceLocation | None:
    lines: weakref.WeakKeyDictionary[Any, SourceLocation | None] = weakref.WeakKeyDictionary()

    def visit(tensor: torch.Tensor) -> None:
        lines[tensor.untyped_storage()] = locations.within(_watch)

    named = dict(calls.results(engine.model, _watch(engine, stream, visit)))
    named |= {f"{STATE}'{key}'": value for key, value in engine.state().items()}
    value = named.get(name)
    return lines.get(value.untyped_storage()) if isinstance(value, torch.Tensor) else None
