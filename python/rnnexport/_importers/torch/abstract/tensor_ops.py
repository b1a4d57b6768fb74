"""Applies ATen operators to the model's tensors, through the table shared with torch.export."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from rnnexport._builder import arith, checks, context, dtypes, sizes, tensors
from rnnexport._builder.symbolic import Sym
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap, lists, packed, runs, views
from rnnexport._importers.torch.abstract.values import Layout, ListCell, Ref, new_list, new_tensor
from rnnexport._importers.torch.aten import table
from rnnexport._importers.torch.private import script
from rnnexport._importers.torch.private.script import Schema

_CONVERSIONS = {"to", "type_as", "cpu", "as_tensor"}
_DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}
_IDENTITIES = {"positive", "lift_fresh", "resolve_conj", "resolve_neg"}
_ALWAYS_DENSE = {"linear", "matmul", "mm", "addmm", "bmm", "embedding", "index_select", "repeat"}
_MAY_PERMUTE = {"einsum", "index", "scaled_dot_product_attention", "tensordot", "stft"}
_CONTIGUOUS, _PRESERVE, *_CHANNELS_LAST = range(4)
"""Codes of memory formats."""
_FEW_PIECES = 16
_JOINS = {"stack", "cat", "concat", "concatenate"}


@functools.cache
def _functional(schema: Schema) -> tuple[str, str, list[str]] | None:
    """The operator in the table that computes the result, and the arguments that it takes."""
    name, names = schema.name, [each for each in schema.parameters if each != "out"]
    overloads = [schema.overload]
    if schema.written:
        name = name.replace("__i", "__") if name.endswith("__") else name.rstrip("_")
        name = "normal_functional" if schema.name == "normal_" else name
        overloads = [script.functional_overload(schema) or "", schema.overload, ""]
    if name in ("_index_put_impl", "split") and not table.accepts(name, overloads[0], names):
        name = "index_put" if schema.written else "split_with_sizes"
        names, overloads = [each for each in names if each != "unsafe"], [""]
    found = (each for each in overloads if table.accepts(name, each, names))
    return next(((name, overload, names) for overload in found), None)


def supports(schema: Schema) -> bool:
    return packed.supports(schema) or _functional(schema) is not None


def plain(value: Any) -> Any:
    """A value as the builder takes it."""
    value = heap.definite(value)
    if isinstance(value, ListCell):
        return [plain(each) for each in lists.spelled_out(lists.segments_of(value))]
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return heap.read(value) if isinstance(value, Ref) else value


def _refs(value: Any) -> Iterator[Ref]:
    value = heap.narrowed(value)
    if isinstance(value, ListCell):
        for segment in lists.segments_of(value):
            yield from _refs(segment.ref if isinstance(segment, runs.Rows) else segment)
    elif isinstance(value, Ref):
        yield value


def wrap(result: Any, order: Layout) -> Any:
    if isinstance(result, list):
        return new_list(*(wrap(each, order) for each in result))
    if isinstance(result, tuple):
        return tuple(wrap(each, order) for each in result)
    is_tensor = isinstance(result, Tensor) and not tensors.is_number(result)
    return new_tensor(result, order) if is_tensor else result


def apply(schema: Schema, values: list[Any]) -> Any:
    given = dict(zip(schema.parameters, map(heap.definite, values), strict=True))
    if packed.supports(schema):
        return wrap(packed.apply(schema, [plain(each) for each in values]), Layout.UNKNOWN)
    found = _functional(schema)
    assert found is not None
    name, overload, names = found
    first: Any = given[names[0]] if names else None
    if on_list := _cut(name, overload, first, given) or _join(name, first, given):
        return on_list
    arguments = {key: plain(given[key]) for key in names}

    def read(x: Tensor) -> Any:
        return table.call(name, overload, {**arguments, names[0]: x})

    if isinstance(first, Ref) and name in views.SINGLE:
        if schema.written:
            return _change_shape(first, lambda old: views.single(name, old, arguments, read))
        return views.single(name, first, arguments, read)
    if name == "contiguous":
        return views.contiguous(first, channels_last=given.get("memory_format") in _CHANNELS_LAST)
    result = table.call(name, overload, arguments)
    if name == "to" and given.get("memory_format") not in (None, _PRESERVE):
        return new_tensor(result, Layout.UNKNOWN, first.storage.origins)
    if schema.written:
        return write(given[schema.written], result)
    if isinstance(first, Ref) and _is_identity(name, first, result, given):
        return first
    if isinstance(first, Ref) and name in views.SPLITS:
        axis = checks.axis(checks.pin(arguments["dim"], "an axis"), first.first.rank)
        lengths = [piece.shape[axis] for piece in result]
        spans = zip(itertools.accumulate(lengths, initial=0), lengths, strict=False)
        return new_list(*(views.narrow(first, axis, *span) for span in spans))
    if name == "broadcast_tensors":
        pairs = zip(_refs(first), result, strict=True)
        return new_list(*(views.perhaps_copy(*pair) for pair in pairs))
    return wrap(result, _layout(name, given))


def _layout(name: str, given: Mapping[str, Any]) -> Layout:
    """Of a new tensor. Most operators lay theirs out in the order of their operands' axes."""
    is_permuted = given.get("memory_format") not in (None, _CONTIGUOUS, _PRESERVE)
    is_permuted |= name.startswith(("fft_", "_fft_"))
    if is_permuted or name in _MAY_PERMUTE or given.get("batch_first") is True:
        return Layout.UNKNOWN
    if name in _ALWAYS_DENSE or name.startswith("new_"):
        return Layout.DENSE
    loosest = min((ref.layout for x in given.values() for ref in _refs(x)), default=Layout.DENSE)
    return Layout.AS_INPUTS if loosest == Layout.IN_ORDER else loosest


def _is_identity(name: str, first: Ref, result: Any, given: Mapping[str, Any]) -> bool:
    if name in _CONVERSIONS:
        return result.dtype == first.first.dtype and given.get("copy") is not True
    return name in _IDENTITIES or (name in _DROPOUTS and not (given["train"] and given["p"] != 0))


def _cut(name: str, overload: str, first: Any, given: Mapping[str, Any]) -> ListCell | None:
    """Operators that make a list, without the need to know its length."""
    chunks = sizes.resolve(given["chunks"]) if name == "chunk" else 0
    many_chunks = isinstance(chunks, Sym) or chunks > _FEW_PIECES
    if not (name == "unbind" or (name, overload) == ("split", "Tensor") or many_chunks):
        return None
    axis = checks.axis(checks.pin(given["dim"], "an axis"), first.first.rank)
    whole, size = copy.copy(first), first.first.shape[axis]
    if name == "unbind":
        return new_list(runs.Rows(whole, axis, is_view=True))
    if many_chunks:
        message = "cannot cut an axis of size {} into {} chunks"
        checks.require(sizes.all_of(sizes.gt(size, 0), sizes.gt(chunks, 0)), message, size, chunks)
        width = 1 if sizes.same(size, chunks) else sizes.ceildiv(size, chunks)
    else:
        width = given["split_size"]
    run = runs.split(whole, axis, width)
    count = runs.count(run)
    if isinstance(count, int) and count <= _FEW_PIECES and width != 1:
        return new_list(
            *(views.part(whole, axis, k * width, (k + 1) * width) for k in range(count))
        )
    return new_list(run)


def _join(name: str, first: Any, given: Mapping[str, Any]) -> Ref | None:
    """Operators that take a list, without the need to know its length."""
    if not isinstance(first, ListCell) or lists.is_plain(segments := lists.segments_of(first)):
        return None
    if name in ("tensor", "as_tensor"):
        rows = runs.stacked(segments)
        dtype = dtypes.F32 if dtypes.is_float(rows.dtype) else rows.dtype
        code = dtype if given["dtype"] is None else given["dtype"]
        return new_tensor(table.call("to", "dtype", {"self": rows, "dtype": code}))
    if name not in _JOINS:
        return None
    checks.require(sizes.gt(runs.total(segments), 0), "cannot join an empty list of tensors")
    axis = checks.pin(given["dim"], "an axis")
    for segment in segments:
        if segment is None or (isinstance(segment, runs.Rows) and segment.constant):
            checks.require(sizes.eq(runs.count(segment), 0), "only tensors can be joined")
    segments = tuple(each for each in segments if not getattr(each, "constant", ()))
    if name == "stack":
        parts = [runs.as_rows(each, axis) for each in segments]
    else:
        parts = [
            runs.as_pieces(s, axis)[0] if isinstance(s, runs.Run) else plain(s) for s in segments
        ]
    parts = list(runs.conformed(segments, parts, axis))
    return new_tensor(table.call("cat", "", {"tensors": parts, "dim": axis}))


def write(target: Any, result: Any) -> Ref:
    if not (isinstance(target, Ref) and isinstance(result, Tensor)):
        raise context.unsupported("an operator that writes several tensors is not supported")
    dtype, shape = target.first.dtype, target.first.shape
    if any(
        kind(result.dtype) and not kind(dtype) for kind in (dtypes.is_inexact, dtypes.is_complex)
    ):
        checks.fail("a result of type {} cannot be written to {}", result.dtype.name, dtype.name)
    checked = checks.require_shape(result.shape, shape, "the result of an in-place operator")
    heap.write(target, tensors.with_shape(arith.cast(result, dtype), checked))
    return target


def _change_shape(ref: Ref, make_view: Any) -> Ref:
    """`unsqueeze_` and the like, which change the tensor for all of its names."""
    # A view is a tensor of its own, whatever memory it may share.
    may_be_another = (ref.view is None or ref.view.has_crossed) and len(ref.storage.origins) > 1
    if ref.born < heap.current().region_start or may_be_another:
        raise context.unsupported(
            "changing the shape of a tensor in place is supported only in the block that made it; "
            "use the operator without the underscore"
        )
    changed = make_view(copy.copy(ref))
    ref.first, ref.layout, ref.view = changed.first, changed.layout, changed.view
    # A copy that a branch has made of it would keep the old shape.
    heap.note_write(ref.storage)
    return ref
