"""Under `torch.autocast` a graph has no casts. The types that were traced show where they go."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import torch

from rnnexport._builder import arith, context
from rnnexport._builder.tensors import Scalar, Tensor
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.torch import values
from rnnexport._importers.torch.private import tracing

_ELIGIBLE = [values.element_type(x) for x in (torch.float32, torch.bfloat16, torch.float16)]


def apply(
    emit: Callable[[Mapping[str, Any]], Any], arguments: Mapping[str, Any], traced: Any
) -> Any:
    tensors = [x for x in tracing.flatten(traced)[0] if isinstance(x, torch.Tensor)]
    wanted = [values.element_type(x.dtype) for x in tensors]
    working = values.element_type(tensors[0].dtype.to_real()) if tensors else None
    if working not in _ELIGIBLE:
        return emit(arguments)
    point = context.checkpoint()
    with contextlib.suppress(CompileError, UnsupportedError):
        result = emit(arguments)
        if [x.dtype for x in tracing.flatten(result)[0] if isinstance(x, Tensor)] == wanted:
            return result
    context.rollback(point)
    result = emit({name: _converted(x, lambda: working) for name, x in arguments.items()})
    return _converted(result, iter(wanted).__next__)


def _converted(value: Any, next_dtype: Callable[[], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [_converted(each, next_dtype) for each in value]
    if not isinstance(value, Tensor) or isinstance(value, Scalar):
        return value
    dtype = next_dtype()
    return arith.cast(value, dtype) if value.dtype in _ELIGIBLE else value
