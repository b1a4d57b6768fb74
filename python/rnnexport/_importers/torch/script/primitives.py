"""The nodes that work on Python's values: numbers, strings, tuples, lists, dicts and options."""

from __future__ import annotations

import enum
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from rnnexport._builder import arith, checks, context, dtypes, layout, reduce, sizes, tensors
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch import aten
from rnnexport._importers.torch.abstract import forms, heap, lists, runs, tensor_ops
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.heap import definite
from rnnexport._importers.torch.abstract.values import (
    POISON,
    Choice,
    DictCell,
    Layout,
    ListCell,
    Poisoned,
    Ref,
    Text,
    new_list,
    new_tensor,
)
from rnnexport._importers.torch.private.script import Type
from rnnexport._importers.torch.script.model import DEVICE, Object

_ATTENTION_FILES = ("torch/nn/modules/activation.py", "torch/nn/modules/transformer.py")
_Handler = Callable[..., Any]
_handlers: dict[str, list[tuple[Any, _Handler]]] = {}


def _primitive(kinds: str, first: Any = None) -> Callable[[_Handler], _Handler]:
    """Registers a handler of nodes whose first input is of the type `first`, if that is given."""

    def register(handler: _Handler) -> _Handler:
        for kind in kinds.split():
            _handlers.setdefault(kind if "::" in kind else f"aten::{kind}", []).append(
                (first, handler)
            )
        return handler

    return register


def knows(kind: str) -> bool:
    return kind in _handlers


def find(kind: str, values: Sequence[Any], brancher: Brancher) -> Callable[[], Any] | None:
    for first, handler in _handlers.get(kind, ()):
        arguments = list(values)
        if first is not None:
            arguments[0] = definite(values[0])
            if not isinstance(arguments[0], first):
                continue
        return functools.partial(handler, *[brancher] * _takes_brancher(handler), *arguments)
    return None


@functools.cache
def _takes_brancher(handler: _Handler) -> bool:
    return "brancher" in inspect.signature(handler).parameters


def _constant(kinds: str, value: Any) -> None:
    _primitive(kinds)(lambda *_: value)


_constant("prim::device device", DEVICE)
_constant("prim::type", DEVICE)
_constant("prim::is_cpu is_scripting", True)
_constant("prim::layout", 0)
_constant("set_grad_enabled warn prim::Enter prim::Exit", None)
_constant(
    "prim::is_cuda prim::is_xpu prim::is_mps prim::is_meta prim::is_nested prim::is_sparse "
    "prim::is_quantized prim::is_mkldnn "
    "is_autocast_enabled is_autocast_cpu_enabled",
    False,
)
_primitive("prim::TupleConstruct")(lambda *items: items)
_primitive("prim::ListConstruct")(new_list)
_primitive("prim::CreateObject")(lambda: DictCell({}))
_primitive("prim::data requires_grad_ detach_")(lambda x, *_: x)
_primitive("prim::NumToTensor")(lambda number: new_tensor(tensors.as_tensor(definite(number))))
_primitive("prim::EnumValue", enum.Enum)(lambda member: member.value)
_primitive("prim::EnumName", enum.Enum)(lambda member: member.name)
_primitive("prim::shape", Ref)(lambda x: new_list(*x.first.shape))
_primitive("is_floating_point", Ref)(lambda x: dtypes.is_float(x.first.dtype))
_primitive("is_complex", Ref)(lambda x: dtypes.is_complex(x.first.dtype))
_primitive("prim::dtype", Ref)(
    lambda x: next(code for code, dtype in aten.DTYPE_CODES.items() if dtype == x.first.dtype)
)
_primitive("IntImplicit")(lambda x: aten.numbers.apply("int", tensor_ops.plain(x)))
_primitive("FloatImplicit")(lambda x: aten.numbers.apply("float", tensor_ops.plain(x)))
_primitive("ScalarImplicit")(lambda x: tensors.item(tensor_ops.plain(x)))
_primitive("__derive_index")(
    lambda trip, start, step: definite(trip) * definite(step) + definite(start)
)


@_primitive("__range_length")
def _range_length(*bounds: Any) -> Size:
    start, stop, step = map(definite, bounds)
    checks.require(step, "the step of a range cannot be zero")
    return layout.range_length(start, stop, step)


@_primitive("divmod")
def _divmod(*operands: Any) -> tuple[Any, ...]:
    return tuple(aten.numbers.apply(name, *map(definite, operands)) for name in ("floordiv", "mod"))


def _same_tensor(a: Ref, b: Ref) -> bool:
    if a.storage is not b.storage and not a.storage.origins.isdisjoint(b.storage.origins):
        raise context.unsupported("whether these are one tensor is known only at run time")
    return a is b


@_primitive("prim::requires_grad is_grad_enabled")
def _needs_gradients(*_: Any) -> bool:
    """PyTorch's attention layers ask this to choose between a fused kernel and plain operators."""
    location = context.builder().location
    return location is not None and location.file.endswith(_ATTENTION_FILES)


@_primitive("__is__")
def _is(a: Any, b: Any) -> Any:
    a, b = heap.narrowed(a), heap.narrowed(b)
    if a is not None and b is not None:
        a, b = definite(a), definite(b)
        if isinstance(a, Ref) and isinstance(b, Ref):
            return _same_tensor(a, b)
        if not (isinstance(a, bool) or isinstance(b, bool)):
            raise context.unsupported("'is' is supported only for tensors, None, True and False")
        return _equal(a, b)
    other = b if a is None else a
    if other is POISON:
        raise Poisoned
    absent = (condition for condition, option in forms.options_of(other) if option is None)
    return tensors.from_truth(sizes.any_of(*absent))


_primitive("__isnot__")(lambda a, b: aten.numbers.apply("not", _is(a, b)))


@_primitive("prim::unchecked_cast prim::unchecked_unwrap_optional")
def _present(value: Any) -> Any:
    value = heap.narrowed(value)
    options = tuple(each for each in forms.options_of(value) if each[1] is not None)
    return value if not options else Choice(options) if len(options) > 1 else options[0][1]


@_primitive("_unwrap_optional")
def _unwrap(value: Any) -> Any:
    checks.require(1 - tensors.truth(_is(value, None)), "an optional value is None")
    return _present(value)


def is_instance(value: Any, tested: Type) -> bool:
    value = definite(value)
    if tested.kind == "Optional":
        return value is None or is_instance(value, tested.contained[0])
    if tested.kind == "Tuple" and isinstance(value, tuple):
        pairs = zip(value, tested.contained, strict=True)
        return len(value) == len(tested.contained) and all(is_instance(*pair) for pair in pairs)
    if tested.kind == "List" and isinstance(value, ListCell):
        return all(is_instance(each, tested.contained[0]) for each in _items(value))
    if tensors.is_number(value):
        kind = {"b": "Bool", "i": "Int", "f": "Float"}[tensors.as_tensor(value).dtype.kind]
        return tested.kind in (kind, "Number" if kind != "Bool" else kind)
    if isinstance(value, DictCell | Object | enum.Enum) and tested.kind not in _CLASSES:
        raise context.unsupported(f"isinstance is not supported for the type {tested.kind}")
    return isinstance(value, _CLASSES.get(tested.kind, ()))


_CLASSES: dict[str, Any] = {
    "Tensor": Ref,
    "None": type(None),
    "String": str | Text,
    "AnyList": ListCell,
    "AnyTuple": tuple,
}


def _items(value: Any) -> list[Any]:
    value = definite(value)
    return lists.spelled_out(lists.segments_of(value)) if isinstance(value, ListCell) else [*value]


@_primitive("eq", ListCell | str | enum.Enum | tuple | None)
def _equal(a: Any, b: Any) -> Any:
    a, b = definite(a), definite(b)
    if isinstance(a, ListCell | tuple) and isinstance(b, ListCell | tuple):
        first, second = _items(a), _items(b)
        same = (tensors.truth(_equal(*pair)) for pair in zip(first, second, strict=True))
        return len(first) == len(second) and tensors.from_truth(sizes.all_of(*same))
    if any(isinstance(each, Text | DictCell) for each in (a, b)):
        raise context.unsupported("comparing dicts, or strings made at run time, is not supported")
    if all(isinstance(each, Ref) or tensors.is_number(each) for each in (a, b)):
        return aten.numbers.apply("eq", tensor_ops.plain(a), tensor_ops.plain(b))
    return type(a) is type(b) and a == b


_primitive("ne", ListCell | str | enum.Enum | tuple | None)(
    lambda a, b: aten.numbers.apply("not", _equal(a, b))
)


@_primitive("is_contiguous", Ref)
def _is_contiguous(x: Ref, memory_format: int = 0) -> bool:
    if x.layout < Layout.AS_INPUTS or memory_format != 0:
        raise context.unsupported("whether this tensor is contiguous is not known when compiling")
    return True


@_primitive("len", Ref)
def _first_size(x: Ref) -> Size:
    if x.first.rank == 0:
        checks.fail("a tensor with no axes has no length")
    return x.first.shape[0]


@_primitive("prim::tolist", Ref)
def _to_list(x: Ref, *_: Any) -> Any:
    if x.first.rank == 0:
        return tensors.item(heap.read(x))
    if x.first.rank == 1:
        return new_list(runs.Rows(new_tensor(heap.read(x)), numbers=True))
    return new_list(*map(_to_list, lists.spelled_out([runs.Rows(x)])))


# Strings


def _parts(value: Any) -> list[str | Sym]:
    value = heap.narrowed(value)
    if isinstance(value, Text):
        return list(value.parts)
    if isinstance(value, ListCell) and lists.is_plain(segments := lists.segments_of(value)):
        return ["[", *[part for each in segments for part in (", ", *_parts(each))][1:], "]"]
    if isinstance(value, Sym):
        value = sizes.resolve(value)
    return [value if isinstance(value, Sym) else str(value) if isinstance(value, _SHOWN) else "?"]


_SHOWN = str | int | float | enum.Enum | None


@_primitive("add add_", str | Text)
@_primitive("str")
def _text(*values: Any) -> str | Text:
    parts = [part for value in values for part in _parts(value)]
    exact = all(isinstance(heap.narrowed(value), _SHOWN) for value in values)
    return "".join(map(str, parts)) if exact else Text(tuple(parts))


@_primitive("format", str)
def _format(template: str, *values: Any) -> str | Text:
    first, *rest = template.split("{}")
    pairs = zip(values, rest, strict=False)
    text: str | Text = _text(first, *(part for pair in pairs for part in pair))
    return text


@_primitive("percentFormat", str)
def _percent_format(template: str, *values: Any) -> Text:
    return Text(tuple(_parts(_format(re.sub(r"%[-+.\d]*[a-zA-Z]", "{}", template), *values))))


@_primitive("prim::RaiseException")
def _raise(message: Any, kind: Any = None) -> None:
    prefix = [f"{kind.rpartition('.')[2]}: "] if isinstance(kind, str) else []
    parts = [*prefix, *_parts(message)]
    checks.fail("{}" * len(parts), *parts)


_primitive("len", str | tuple)(len)
_primitive("lower", str)(str.lower)
_primitive("upper", str)(str.upper)

# Tuples and lists


@_primitive("prim::TupleIndex", tuple)
def _tuple_item(brancher: Brancher, items: tuple[Any, ...], index: Any) -> Any:
    return lists.get(brancher, items, definite(index))


@_primitive("__getitem__", ListCell)
def _list_item(brancher: Brancher, cell: ListCell, index: Any) -> Any:
    return lists.get(brancher, lists.segments_of(cell), definite(index))


@_primitive("_set_item", ListCell)
def _set_list_item(brancher: Brancher, cell: ListCell, index: Any, value: Any) -> ListCell:
    lists.put(brancher, cell, definite(index), value)
    return cell


@_primitive("pop Delete", ListCell)
def _pop(brancher: Brancher, cell: ListCell, index: Any) -> Any:
    return lists.pop(brancher, cell, definite(index))


@_primitive("append", ListCell)
def _append(cell: ListCell, *segments: Any) -> ListCell:
    lists.assign(cell, lists.segments_of(cell) + segments)
    return cell


def _segments(value: Any) -> tuple[Any, ...]:
    return lists.segments_of(definite(value))


_primitive("len", ListCell)(lambda cell: runs.total(_segments(cell)))
_primitive("extend add_", ListCell)(lambda cell, more: _append(cell, *_segments(more)))
_primitive("add", ListCell)(lambda a, b: new_list(*_segments(a), *_segments(b)))
_primitive("list copy", ListCell)(lambda cell: new_list(*_segments(cell)))
_primitive("clear", ListCell)(lambda cell: lists.assign(cell, ()))
_primitive("insert", ListCell)(
    lambda cell, index, value: lists.insert(cell, definite(index), value)
)
_primitive("mul", ListCell)(lambda cell, n: new_list(*lists.repeated(_segments(cell), definite(n))))
_primitive("slice", ListCell)(
    lambda cell, *bounds: new_list(*lists.sliced(_segments(cell), *map(definite, bounds)))
)
_primitive("reverse", ListCell)(
    lambda cell: lists.assign(cell, lists.sliced(_segments(cell), None, None, -1))
)


@_primitive("__contains__", ListCell)
def _contains(cell: ListCell, value: Any) -> Any:
    segments = lists.segments_of(cell)
    if lists.is_plain(segments):
        return tensors.from_truth(
            sizes.any_of(*(tensors.truth(_equal(x, value)) for x in segments))
        )
    matches = arith.equal(runs.stacked(segments), definite(value))
    return tensors.item(reduce.combine(matches, "max"))


def _fold(name: str, cell: ListCell) -> Any:
    segments = lists.segments_of(cell)
    if name != "add":
        checks.require(sizes.gt(runs.total(segments), 0), "{}() of an empty list", name)
    if not lists.is_plain(segments):
        return tensors.item(reduce.combine(runs.stacked(segments), name))
    # `zip` and `enumerate` count an endless sequence as the greatest integer.
    items = [each for each in map(definite, segments) if name != "min" or each != 2**63 - 1]
    return aten.numbers.apply(name, *(items or segments or [0]))


for _kind, _name in (("prim::min", "min"), ("prim::max", "max"), ("sum", "add")):
    _primitive(_kind, ListCell)(functools.partial(_fold, _name))

_primitive("any", ListCell)(
    lambda cell: tensors.from_truth(sizes.any_of(*map(tensors.truth, tensor_ops.plain(cell))))
)
_primitive("all", ListCell)(
    lambda cell: tensors.from_truth(sizes.all_of(*map(tensors.truth, tensor_ops.plain(cell))))
)

# Dicts


def entries(cell: Any) -> dict[Any, Any]:
    content: dict[Any, Any] = definite(heap.load(definite(cell)))
    return content


def key(value: Any) -> Any:
    given = definite(value)
    if isinstance(given, Sym):
        return checks.pin(given, "the key of a dict")
    if not isinstance(given, _SHOWN):
        raise context.unsupported("the key of a dict must be known when compiling")
    return given


@_primitive("prim::DictConstruct")
def _dict(*pairs: Any) -> DictCell:
    return DictCell(dict(zip(map(key, pairs[::2]), pairs[1::2], strict=True)))


@_primitive("__getitem__", DictCell)
def _lookup(cell: DictCell, given: Any) -> Any:
    if key(given) not in entries(cell):
        checks.fail("KeyError: {}", str(key(given)))
    return entries(cell)[key(given)]


@_primitive("pop Delete", DictCell)
def _remove(cell: DictCell, given: Any, *default: Any) -> Any:
    value = entries(cell).get(key(given), *default) if default else _lookup(cell, given)
    heap.store(cell, {k: v for k, v in entries(cell).items() if k != key(given)})
    return value


_primitive("_set_item", DictCell)(lambda d, given, x: heap.store(d, entries(d) | {key(given): x}))
_primitive("update", DictCell)(lambda d, e: heap.store(d, entries(d) | entries(e)))
_primitive("get", DictCell)(lambda d, given, default=None: entries(d).get(key(given), default))
_primitive("__contains__", DictCell)(lambda d, given: key(given) in entries(d))
_primitive("len", DictCell)(lambda d: len(entries(d)))
_primitive("keys", DictCell)(lambda d: new_list(*entries(d)))
_primitive("values", DictCell)(lambda d: new_list(*entries(d).values()))
_primitive("items", DictCell)(lambda d: new_list(*entries(d).items()))
_primitive("copy", DictCell)(lambda d: DictCell(entries(d)))
_primitive("clear", DictCell)(lambda d: heap.store(d, {}))
