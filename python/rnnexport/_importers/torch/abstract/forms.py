"""The form of a value: all that is fixed about it when compiling.

Paths that meet must agree on one form. It then splits each path's value into tensors and numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rnnexport._builder import context, tensors
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Sym
from rnnexport._builder.tensors import Scalar, Tensor
from rnnexport._errors import Error, UnsupportedError
from rnnexport._importers.torch.abstract import heap, runs, views
from rnnexport._importers.torch.abstract.quantized import Quantized
from rnnexport._importers.torch.abstract.values import (
    ABSENT,
    POISON,
    Boundary,
    Cell,
    Choice,
    Fields,
    Items,
    Layout,
    Opaque,
    Poisoned,
    Ref,
    Text,
)


@dataclass(frozen=True, eq=False)
class Fixed:
    """A value that exists before the paths part."""

    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fixed) or type(self.value) is not type(other.value):
            return False
        if isinstance(self.value, float):
            return repr(self.value) == repr(other.value)
        return self.value is other.value or (self.value == other.value) is True

    __hash__ = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Form:
    """The kinds are:

    - "undefined", "poison", "constant" and "number";
    - "tensor", or "empty" for a vector with no elements;
    - "view", for a part of `whole` that crosses as the numbers of its placement or, with no
      children, as the positions of its elements;
    - "tuple", and "cell" for a list or a dict;
    - the contents of cells: "data", "entries", "fields", "items", and "run" for items of unknown
      number;
    - "choice", whose children are the alternatives.
    """

    kind: str
    key: Any = None
    children: tuple[Form, ...] = ()
    fixed: Fixed | None = None
    layout: Layout = Layout.DENSE
    items: Any = field(default=None, compare=False)
    """For "items": what they have in common, or the error that keeps them from being a run."""
    grows_in_front: bool = False
    may_be_empty: bool = False
    """For "run": whether some path gives no segment at all."""
    whole: Ref | None = field(default=None, compare=False)

    def has_choice(self) -> bool:
        return self.kind == "choice" or any(child.has_choice() for child in self.children)

    def is_only_unset_at_first(self) -> bool:
        return self.kind == "choice" and self.children[1:] == (_ABSENT,)


NOTHING = Form("undefined")
_ABSENT = Form("constant", None, (), Fixed(ABSENT))
_MAX_ALTERNATIVES = 8
_MAX_COPIED_ITEMS = 4096
_NOT_A_RUN = (Error, Poisoned, heap.Undecided, runs.NeedsEarlier)


class _MismatchError(Exception):
    pass


def options_of(value: Any) -> Sequence[tuple[Any, Any]]:
    return value.options if isinstance(value, Choice) else [(1, value)]


def form_of(value: Any, boundary: Boundary, within: tuple[Cell, ...] = ()) -> Form:
    value = heap.narrowed(value)

    def of_each(values: Any) -> tuple[Form, ...]:
        return tuple(form_of(each, boundary, within) for each in values)

    if value is UNDEFINED or value is POISON:
        return NOTHING if value is UNDEFINED else Form("poison")
    if tensors.is_number(value):
        is_fixed = (
            boundary.knows(value) if isinstance(value, Sym) else not isinstance(value, Scalar)
        )
        return Form(
            "number", tensors.as_tensor(value).dtype, (), Fixed(value) if is_fixed else None
        )
    match value:
        case Ref(first=x):
            fixed = None if boundary.precedes(value) else Fixed(value)
            kind = "empty" if x.shape == (0,) else "tensor"
            if (
                boundary.keeps_identity
                and kind == "tensor"
                and not boundary.precedes(value.storage)
            ):
                key = x.dtype, x.rank, value.storage
                found = views.placement_of(value)
                numbers = of_each(found.numbers if found else ())
                return Form("view", key, numbers, fixed, Layout.UNKNOWN, whole=views.whole(value))
            return Form(kind, (x.dtype, x.rank), (), fixed, value.layout)
        case Tensor():
            return Form("data")
        case Cell():
            return _form_of_cell(value, boundary, within)
        case Quantized():
            x = value.first
            return Form("tuple", (Quantized, value.grid, x.dtype, x.rank), of_each(value))
        case tuple():
            return Form("tuple", (type(value), len(value)), of_each(value))
        case dict():
            kind = "fields" if isinstance(value, Fields) else "entries"
            return Form(kind, tuple(value), of_each(value.values()))
        case Items(segments):
            return _form_of_items(segments, boundary, within)
        case Choice(options):
            return Form("choice", None, of_each(option for _, option in options))
        case Text(parts):
            value = Text(
                tuple(p if isinstance(p, str) or boundary.knows(p) else "?" for p in parts)
            )
    return Form("constant", None, (), Fixed(value))


def _form_of_cell(cell: Cell, boundary: Boundary, within: tuple[Cell, ...]) -> Form:
    content, fixed = heap.current().peek(cell), None if boundary.precedes(cell) else Fixed(cell)
    parts = content.segments if isinstance(content, Items) else content
    is_large = isinstance(parts, tuple | dict) and len(parts) > _MAX_COPIED_ITEMS
    if not (isinstance(cell, Opaque) or cell in within or (is_large and fixed)):
        return Form("cell", type(cell), (form_of(content, boundary, (*within, cell)),), fixed)
    if fixed is None:
        raise context.unsupported(
            f"{cell!r} is made inside this branch, loop or call, and is still in use after it. "
            "Make it beforehand, or keep only its tensors"
        )
    return Form("constant", None, (), fixed)


def _form_of_items(segments: Sequence[Any], boundary: Boundary, within: tuple[Cell, ...]) -> Form:
    has_run = any(isinstance(each, runs.Run) for each in segments)
    items: Any
    try:
        items = runs.kind(segments, boundary if has_run else None) if segments else None
    except _NOT_A_RUN as error:
        items = error
    if has_run:
        return Form("run", items, grows_in_front=runs.grows_in_front(segments))
    children = tuple(form_of(each, boundary, within) for each in segments)
    return Form("items", len(segments), children, items=items)


def _run_kind(a: Any, b: Any) -> Any:
    """Errors are kept until a run is needed, which it is not for a list that stays itself."""
    if isinstance(a, Exception) or b is None:
        return a
    if isinstance(b, Exception) or a is None:
        return b
    try:
        return a.merged(b)
    except UnsupportedError as error:
        return error


def unify(a: Form, b: Form, *, exact: bool) -> Form:
    """A form that holds the values of both.

    If `exact`, a tensor that exists before the paths part is kept apart from all others, so that
    a write to the result can reach it.
    """
    try:
        return _merge(a, b, exact)
    except _MismatchError:
        pass
    alternatives = list(a.children if a.kind == "choice" else [a])
    others = b.children if b.kind == "choice" else [b]
    for other, position in zip(others, match(alternatives, others, exact=exact), strict=True):
        if position is None:
            alternatives.append(other)
        else:
            alternatives[position] = _merge(alternatives[position], other, exact)
    if len(alternatives) > _MAX_ALTERNATIVES:
        raise context.unsupported(
            f"a value takes over {_MAX_ALTERNATIVES} forms here, as when its rank keeps growing"
        )
    # The last alternative has no flag of its own, and its condition is the least useful.
    alternatives.sort(key=lambda each: each.kind in ("constant", "empty"))
    return Form("choice", None, tuple(alternatives))


def match(alternatives: Sequence[Form], others: Sequence[Form], *, exact: bool) -> list[int | None]:
    """For each of `others`, a different alternative that it merges with, if there is one."""
    result: list[int | None] = [None] * len(others)
    for must_cover in (True, False):
        for position, other in enumerate(others):
            free = (k for k in range(len(alternatives)) if k not in result)
            for k in free if result[position] is None else ():
                try:
                    merged = _merge(alternatives[k], other, exact)
                except _MismatchError:
                    continue
                if merged == alternatives[k] or not must_cover:
                    result[position] = k
                    break
    return result


def _with_fields(form: Form, keys: tuple[Any, ...]) -> Form:
    own = dict(zip(form.key, form.children, strict=True))
    return replace(form, key=keys, children=tuple(own.get(key, _ABSENT) for key in keys))


def _merge(a: Form, b: Form, exact: bool) -> Form:
    if a.kind == "undefined" or b.kind == "poison":
        return b
    if b.kind == "undefined" or a.kind == "poison" or (a.fixed and a.fixed == b.fixed):
        return a
    kinds = {a.kind, b.kind}
    if kinds <= {"items", "run"} and (a.key != b.key or "run" in kinds):
        items = _run_kind(*(f.key if f.kind == "run" else f.items for f in (a, b)))
        is_new_error = all(items is not (f.key if f.kind == "run" else f.items) for f in (a, b))
        if isinstance(items, UnsupportedError) and (is_new_error or "run" not in kinds):
            raise _MismatchError
        return Form(
            "run",
            items,
            grows_in_front=a.grows_in_front or b.grows_in_front,
            may_be_empty=any(each.may_be_empty or each.key == 0 for each in (a, b)),
        )
    if kinds == {"fields"}:
        a, b = (_with_fields(each, tuple(dict.fromkeys(a.key + b.key))) for each in (a, b))
    if kinds == {"view"} and not (a.children and b.children):
        a, b = (replace(each, children=()) for each in (a, b))
    if a.key != b.key or kinds & {"choice", "constant"}:
        raise _MismatchError
    if exact and (a.fixed or b.fixed) and "cell" in kinds:
        raise _MismatchError
    if len(kinds) > 1 and kinds != {"tensor", "empty"}:
        raise _MismatchError
    children = tuple(unify(*pair, exact=exact) for pair in zip(a.children, b.children, strict=True))
    return replace(
        a,
        kind="tensor" if len(kinds) > 1 else a.kind,
        children=children,
        fixed=None,
        layout=min(a.layout, b.layout),
        items=_run_kind(a.items, b.items),
    )
