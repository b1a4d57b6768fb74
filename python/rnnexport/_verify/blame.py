"""Finds the line of a module that is behind a difference."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch

from rnnexport._errors import Error, SourceLocation
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.private import dispatch
from rnnexport._verify import calls
from rnnexport._verify.comparison import Finding
from rnnexport._verify.engines import STATE, Engine, Stream
from rnnexport._verify.worker import Result, Stopped, Worker

_SECONDS = 10.0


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
    for each in stream:
        call = engine.bind(each).call
        with engine.running(), dispatch.each_result(visit):
            result = call()
    return result


def _last_writer(engine: Engine, stream: Stream, name: str) -> SourceLocation | None:
    lines: weakref.WeakKeyDictionary[Any, SourceLocation | None] = weakref.WeakKeyDictionary()

    def visit(tensor: torch.Tensor) -> None:
        lines[tensor.untyped_storage()] = locations.within(_watch)

    named = dict(calls.results(engine.entries[stream[-1].method], _watch(engine, stream, visit)))
    named |= {f"{STATE}'{key}'": value for key, value in engine.state().items()}
    value = named.get(name)
    return lines.get(value.untyped_storage()) if isinstance(value, torch.Tensor) else None
