"""Applies one of PyTorch's operators to the model's values."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from rnnexport._builder import context, dtypes, tensors
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.torch import strides, values
from rnnexport._importers.torch.abstract import heap, lists, tensor_ops, views
from rnnexport._importers.torch.abstract.values import Layout, ListCell, Ref, new_list, new_tensor
from rnnexport._importers.torch.aten import sampling
from rnnexport._importers.torch.capture import (
    autocast,
    draws,
    flow,
    folding,
    numbers,
    run,
    sequences,
)
from rnnexport._importers.torch.capture.arrays import Array
from rnnexport._importers.torch.capture.proxies import Stretch, Traced
from rnnexport._importers.torch.export import decomposition, walker
from rnnexport._importers.torch.private import overloads
from rnnexport._importers.torch.private.overloads import Match

_FORMATS = (
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
)
_FILLS = ("zeros", "ones", "empty", "full", "arange", "eye", "scalar_tensor")
_ALIASING = {
    "to",
    "type_as",
    "contiguous",
    "dropout",
    "broadcast_tensors",
    "meshgrid",
    "repeat",
    "tile",
}


def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """By ATen's name for the operator."""
    return apply(name, args, kwargs, getattr(torch.ops.aten, name))


def settled(value: Any) -> Any:
    """An argument in the plainest form. Call it within `flow.deciding`."""
    value = flow.definite(value)
    if isinstance(value, list | tuple):
        return [x if type(x) is Stretch else settled(x) for x in value]
    if isinstance(value, numbers.Int | numbers.Bool):
        return numbers.refreshed(value)
    if isinstance(value, np.ndarray):
        return folding.adopted(torch.from_numpy(np.array(value)))
    if type(value) is Array:
        return value.tensor
    if isinstance(value, np.generic):
        return value.item()
    return list(value) if type(value) is range else value


def apply(
    target: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    native: Callable[..., Any],
    *,
    is_method: bool = False,
) -> Any:
    """`target` is as for `overloads.matches`. `native` takes the same arguments as real tensors."""
    args = list(map(settled, args))
    kwargs = {
        k: settled(x)
        for k, x in kwargs.items()
        if k != "requires_grad" and (k, x is None) != ("out", True)
    }
    found = list(overloads.matches(target, args, kwargs, is_method=is_method))
    usable = [x for x in found if x.operator.namespace == "aten" and tensor_ops.supports(x.schema)]
    match = next(iter(usable or found), None)
    operands = [args, kwargs]
    if _may_fold(match, bool(usable)) and folding.is_known(operands):
        real_args, real_kwargs = folding.concrete(operands)
        result = native(*real_args, **real_kwargs)
        if match and match.schema.written:
            return _written(
                match.arguments[match.schema.written], folding.adopted(result, operands)
            )
        if not usable or _is_foreign(operands) or folding.is_worth_keeping(result, operands):
            return folding.adopted(result, operands)
    if match is None:
        _fail_as_pytorch_would(native, args, kwargs)
        name = target if isinstance(target, str) else target.__name__
        raise run.Definitive(f"the function {name} is not supported with these arguments")
    try:
        return autocast.apply(match, functools.partial(_emit, is_usable=bool(usable)))
    except UnsupportedError as error:
        if _is_foreign(operands) and folding.is_known(operands):
            return folding.adopted(
                native(*folding.concrete(args), **folding.concrete(kwargs)), operands
            )
        return _refused(error, match, native, args, kwargs)


def _fail_as_pytorch_would(native: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """None in place of a tensor is no obstacle: it is a path on which the model itself fails."""
    if any(leaf is None for leaf in folding.leaves(args)):
        try:
            native(*folding.typical(args, "cpu"), **folding.typical(kwargs, "cpu"))
        except Exception as error:
            if isinstance(error, TypeError) and "NoneType" in str(error):
                raise


def _is_foreign(operands: Any) -> bool:
    """Whether they involve a tensor that only PyTorch can work on, such as a sparse one."""
    return any(
        type(leaf) is not Traced and isinstance(leaf, torch.Tensor) and leaf.layout != torch.strided
        for leaf in folding.leaves(operands)
    )


def _may_fold(match: Match | None, is_usable: bool) -> bool:
    if match is None:
        return True
    operator, name = match.operator, match.operator.name.removeprefix("new_").removesuffix("_like")
    if overloads.is_random(operator) and match.arguments.get("train") is not False:
        return False
    if len(operator.written) > 1 or match.arguments.get("training") is True:
        return False
    keeps_identity = operator.returns_view or name in _ALIASING or name.endswith("dropout")
    return not is_usable or not (keeps_identity or name in _FILLS)


def _written(target: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    world = run.current().world
    folding.prepare_write(ref := world.ref(target))
    tensor_ops.write(ref, heap.read(world.ref(value)))
    return target


def _abstract(value: Any, is_tensor: bool) -> Any:
    if isinstance(value, list):
        parts = (x.run if type(x) is Stretch else _abstract(x, is_tensor) for x in value)
        return new_list(*parts)
    if isinstance(value, torch.Tensor):
        ref = run.current().world.ref(value)
        return ref if is_tensor else tensors.item(heap.read(ref))
    if isinstance(value, torch.dtype):
        return values.element_type(value)
    if isinstance(value, torch.memory_format):
        return _FORMATS.index(value)
    return numbers.plain(value) if isinstance(value, numbers.Symbolic) else value


def _emit(match: Match, *, is_usable: bool) -> Any:
    active = run.current()
    given = {
        k: _abstract(x, overloads.takes_tensor(match, k)) for k, x in _with_dtype(match).items()
    }
    known = heap.current().strides
    known.site = active.site
    known.is_exact = known.site in active.lessons.exact
    with sampling.dropout_is_meant_if(draws.is_dropout_meant):
        if is_usable:
            result = tensor_ops.apply(match.schema, list(given.values()))
        else:
            result = _decomposed(match, given)
    if isinstance(result, Ref):
        _check_default_dtype(match, given, result)
        active.work += folding.data_of(result) is None
    for position, ref in enumerate(result if isinstance(result, tuple) else [result]):
        if isinstance(ref, Ref) and not (ref.view or ref.find_strides or ref.storage.site):
            ref.find_strides = functools.partial(_strides, match, position, ref.first)
    return real_result(result, match)


def _with_dtype(match: Match) -> dict[str, Any]:
    """The table takes the default for a float to be float32."""
    arguments, default = match.arguments, torch.get_default_dtype()
    is_factory = "pin_memory" in arguments and not isinstance(
        next(iter(arguments.values())), torch.Tensor
    )
    if default == torch.float32 or not is_factory or arguments.get("dtype"):
        return arguments
    is_float = any(isinstance(each, float) for each in arguments.values())
    return (
        arguments | {"dtype": default}
        if is_float or match.operator.name not in ("arange", "full")
        else arguments
    )


def _check_default_dtype(match: Match, given: Mapping[str, Any], result: Ref) -> None:
    if torch.get_default_dtype() != torch.float32 and result.first.dtype == dtypes.F32:
        flat = folding.leaves([tensor_ops.plain(x) for x in given.values() if not _is_open(x)])
        if not any(getattr(each, "dtype", each) is dtypes.F32 for each in flat):
            raise run.Definitive(f"{match.operator} is not supported under another default dtype")


def _is_open(value: Any) -> bool:
    return isinstance(value, ListCell) and not lists.is_plain(lists.segments_of(value))


def _decomposed(match: Match, given: Mapping[str, Any]) -> Any:
    operator = match.operator
    pure = operator.functional() if operator.written else operator
    plain = {k: tensor_ops.plain(x) for k, x in given.items()}
    plain |= {
        k: x for k, x in match.arguments.items() if isinstance(x, torch.dtype | torch.memory_format)
    }
    arguments = {key: plain.get(key) for key in pure.parameters} if pure else {}
    parts = decomposition.decompose(pure, arguments) if pure and len(operator.written) < 2 else None
    if parts is None:
        raise run.Definitive(f"the operator {operator} is not supported")
    result = walker.inline(parts, findings := Findings())
    if findings.obstacles:
        raise run.Definitive(findings.obstacles[0].reason)
    if operator.written:
        return tensor_ops.write(given[operator.written[0]], result)
    if operator.returns_view:
        source = next(iter(given.values()))
        copies = [views.perhaps_copy(source, x) for x in folding.leaves(result)]
        return copies[0] if isinstance(result, Tensor) else tuple(copies)
    return tensor_ops.wrap(result, Layout.UNKNOWN)


def real_result(result: Any, match: Match) -> Any:
    world = run.current().world
    if isinstance(result, ListCell):
        return sequences.as_tuple(sequences.items_of(lists.segments_of(result)))
    real = world.real(result)
    kind = getattr(torch.return_types, match.operator.name, None)
    return kind(real) if kind and isinstance(real, tuple) else real


def _strides(match: Match, position: int, result: Tensor) -> list[Size] | None:
    """Those of a new tensor, whose axes lie in the order that they have at typical sizes."""
    try:
        tried = match.operator.call(folding.typical(match.arguments, "meta"))
        steps = list(folding.leaves(tried))[position].stride()
    except Exception:
        return None
    return strides.dense(result.shape, sorted(range(result.rank), key=lambda axis: -steps[axis]))


def _refused(
    error: UnsupportedError,
    match: Match,
    native: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    """Records an obstacle, and gives some result of the right shape, so that its users are seen."""
    operands = [x.ref.first for x in folding.leaves([args, kwargs]) if type(x) is Traced]
    dynamic = {strides.typical(n): n for x in operands for n in x.shape if not isinstance(n, int)}

    def unknown(leaf: Any) -> Any:
        with contextlib.suppress(UnsupportedError):
            if isinstance(leaf, torch.Tensor):
                dtype, shape = (
                    values.element_type(leaf.dtype),
                    [dynamic.get(n, n) for n in leaf.shape],
                )
                (value,) = context.append("unknown", (), [tensors.tensor_type(dtype, shape)])
                return run.current().world.real(new_tensor(Tensor(dtype, shape, value)))
        return leaf

    try:
        with torch.random.fork_rng([]):
            tried = native(*folding.typical(args, "cpu"), **folding.typical(kwargs, "cpu"))
    except Exception:
        raise error from None
    run.current().refuse(error)
    return (
        match.arguments[match.schema.written]
        if match.schema.written
        else folding.mapped(unknown, tried)
    )
