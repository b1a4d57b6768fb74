"""Takes values across the edge of a branch, a loop or a call, as flat tensors and numbers."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rnnexport._builder import sizes, slicing, tensors
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.abstract import forms, heap, runs, views
from rnnexport._importers.torch.abstract.forms import NOTHING, Form
from rnnexport._importers.torch.abstract.packing import Packing
from rnnexport._importers.torch.abstract.placement import Placement
from rnnexport._importers.torch.abstract.values import (
    ABSENT,
    ALWAYS,
    POISON,
    Boundary,
    Cell,
    Choice,
    Fields,
    Items,
    Ref,
    Storage,
    new_tensor,
    now,
)

Path = tuple[Hashable, ...]
"""The key of a value, then the way to one of its parts."""


@dataclass
class Lessons:
    """What one attempt at a model teaches the next, by node."""

    exact: set[object] = field(default_factory=set)
    """Where tensors must keep their identity, as one of them is written later."""
    axes: dict[object, int] = field(default_factory=dict)
    """Along which axis the lists that cross a node are concatenated later."""

    def learn_axis(self, need: runs.NeedsAxis) -> None:
        if need.site in self.axes:
            message = "a list of tensors of varying size is concatenated along two axes"
            raise UnsupportedError(message) from None
        self.axes[need.site] = need.axis

    def packing(self, site: object, items: runs.Kind) -> Packing:
        return Packing(items, site, self.axes.get(site))


class Restart(Exception):
    """The lessons have grown, and the model must be imported again."""


class Leaf(NamedTuple):
    path: Path
    value: Any


class Crossing:
    """Knows the form of each value, and which of their parts may be the same object."""

    def __init__(self, boundary: Boundary, site: object, lessons: Lessons) -> None:
        self.boundary, self._site, self._lessons = boundary, site, lessons
        self.forms: dict[Hashable, Form] = {}
        self.shares: dict[Path, frozenset[Cell]] = defaultdict(frozenset)
        self._twins: dict[Path, Path] = {}
        self._tokens: dict[Path, Cell] = defaultdict(Cell)
        self._first_at: dict[Cell, Path] = {}
        self._made: dict[Path, Any] = {}
        self._overlaps: set[frozenset[Path]] = set()
        """The pairs of tensors that may share memory."""

    @property
    def exact(self) -> bool:
        return self._site in self._lessons.exact

    @property
    def tokens(self) -> frozenset[Cell]:
        """The origins that `stand_ins` has given out."""
        return frozenset(self._tokens.values())

    def knowledge(self) -> object:
        """Compares equal to an earlier result unless more has been learnt since."""
        shares = {path: cells for path, cells in self.shares.items() if cells}
        return dict(self.forms), shares, dict(self._twins), set(self._overlaps)

    def describe(self, values: Mapping[Any, Any]) -> dict[Hashable, Form]:
        self.boundary.keeps_identity = self.exact
        return {key: forms.form_of(value, self.boundary) for key, value in values.items()}

    def widen(self, described: Mapping[Hashable, Form]) -> None:
        for key, form in described.items():
            wider = forms.unify(self.forms.get(key, NOTHING), form, exact=self.exact)
            if wider != self.forms.get(key):
                self._twins = {}
            self.forms[key] = wider

    def flatten(self, values: Mapping[Any, Any]) -> list[Leaf]:
        """The leaves of values that the forms have been widened to hold."""
        met: dict[Path, Any] = {}
        leaves = [
            leaf
            for key, form in self.forms.items()
            for leaf in self._flatten(form, values[key], (key,), met)
        ]
        self._note_sharing(met)
        return leaves

    def stand_ins(self, origins: frozenset[Cell]) -> frozenset[Cell]:
        """Replaces origins from within the region by ones that mean the same on every trip.

        An origin is dropped unless one of the values that were last flattened has it.
        """
        inner = {cell for cell in origins if self.boundary.precedes(cell)}
        tokens = {
            cell: self._tokens[self._first_at[cell]] for cell in inner if cell in self._first_at
        }
        for cell, token in tokens.items():
            token.sites |= cell.sites
        return origins - inner | set(tokens.values())

    def _note_sharing(self, met: Mapping[Path, Any]) -> None:
        self._first_at = {}
        groups: dict[Hashable, Path] = {}
        for path, value in met.items():
            origins = _origins(value)
            for origin in origins:
                self._first_at.setdefault(origin, path)
            self.shares[path] |= self.stand_ins(origins)
            key: Hashable = None, None, path
            if isinstance(value, Ref | Cell):
                key = self._twins.get(path), id(value)
            elif isinstance(value, Placement):
                # Views that are cut alike keep sizes that are known to be equal.
                key = self._twins.get(path), value.numbers
            self._twins[path] = groups.setdefault(key, path)
        self._overlaps |= {frozenset(paths) for paths, (a, b) in _related(met) if b not in a.apart}

    def _flatten(self, form: Form, value: Any, path: Path, met: dict[Path, Any]) -> Iterator[Leaf]:
        value = heap.narrowed(value)
        absent = value is UNDEFINED
        if form.fixed:
            return
        if form.kind in ("tensor", "cell", "run"):
            met[path] = value
        parts: Sequence[Any] = [UNDEFINED] * len(form.children)
        if form.kind in ("number", "data"):
            yield Leaf(path, value)
        elif form.kind == "tensor":
            yield Leaf(path, value if absent else heap.read(value))
        elif form.kind == "view" and form.children:
            met[path] = placed = value if absent else views.placement_of(value)
            parts = placed.numbers if isinstance(placed, Placement) else parts
        elif form.kind == "view":
            yield Leaf(path, value if absent else views.positions(value))
        elif form.kind == "run":
            yield from self._flatten_run(form, () if absent else value.segments, path)
        elif form.kind == "choice":
            conditions, parts = self._align(form, value)
            for k, condition in enumerate(conditions[:-1]):
                yield Leaf((*path, k, "is_set"), condition)
        elif form.kind == "cell" and not absent:
            parts = [heap.load(value)]
        elif form.children and not absent:
            parts = value.segments if form.kind == "items" else value
            parts = (
                [value.get(key, ABSENT) for key in form.key] if isinstance(value, dict) else parts
            )
        for k, (child, part) in enumerate(zip(form.children, parts, strict=True)):
            yield from self._flatten(child, part, (*path, k), met)

    def _align(self, form: Form, value: Any) -> tuple[list[Any], list[Any]]:
        """For each alternative of the form, whether the value is that one, and as what."""
        count = len(form.children)
        if value is UNDEFINED:
            return [value] * count, [value] * count
        conditions: list[Any] = [False] * count
        parts: list[Any] = [UNDEFINED] * count
        options = forms.options_of(value)
        own = [forms.form_of(option, self.boundary) for _, option in options]
        positions = forms.match(form.children, own, exact=self.exact)
        for (condition, option), position in zip(options, positions, strict=True):
            assert position is not None
            conditions[position], parts[position] = tensors.from_truth(condition), option
        return conditions, parts

    def _packing(self, form: Form) -> Packing:
        if isinstance(form.key, Exception):
            raise form.key
        is_backwards = form.grows_in_front and self.boundary.time != ALWAYS
        return replace(self._lessons.packing(self._site, form.key), is_backwards=is_backwards)

    def _flatten_run(self, form: Form, segments: Sequence[Any], path: Path) -> Iterator[Leaf]:
        """A path with no items gives no tensor, so each is followed by how much of it counts."""
        packing = self._packing(form)
        parts = packing.pack(segments) if segments else []
        for k, axis in enumerate(packing.axes):
            label = (*path, f"part_{k}") if k else path
            yield Leaf(label, parts[k] if parts else UNDEFINED)
            yield Leaf((*label, "size"), parts[k].shape[axis] if parts else 0)

    def rebuild(self, leaves: Sequence[Any]) -> dict[Any, Any]:
        """New values around other leaves."""
        source = iter(leaves)
        self._made = {}
        values = {key: self._rebuild(form, source, (key,)) for key, form in self.forms.items()}
        # Two that only trade places, as double buffers do, are never one.
        for paths, (a, b) in _related(self._made):
            if a is not b and frozenset(paths) not in self._overlaps:
                a.apart.add(b)
                b.apart.add(a)
        return values

    def _rebuild(self, form: Form, leaves: Iterator[Any], path: Path) -> Any:
        if form.fixed:
            return form.fixed.value
        flags = [next(leaves) for _ in form.children[1:]] if form.kind == "choice" else []
        parts = [self._rebuild(child, leaves, (*path, k)) for k, child in enumerate(form.children)]
        match form.kind:
            case "number" | "data":
                return next(leaves)
            case "empty":
                return new_tensor(tensors.zeros([0], form.key[0]))
            case "tensor":
                return self._rebuild_tensor(form, next(leaves), path)
            case "view":
                return self._rebuild_view(form, parts or [next(leaves)], path)
            case "cell":
                return self._twin(path, form.key(parts[0], self.shares[path], site=self._site))
            case "run":
                return self._rebuild_run(form, leaves, path)
            case "choice":
                return _choice(flags, parts)
            case "tuple":
                return form.key[0](parts)
            case "items":
                return Items(tuple(parts))
            case "entries" | "fields":
                return (dict if form.kind == "entries" else Fields)(
                    zip(form.key, parts, strict=True)
                )
        return POISON if form.kind == "poison" else UNDEFINED

    def _twin(self, path: Path, value: Any) -> Any:
        self._made[path] = self._made.get(self._twins.get(path, path), value)
        return self._made[path]

    def _rebuild_tensor(self, form: Form, x: Any, path: Path) -> Any:
        if x is UNDEFINED:
            return x
        storage = Storage(x, self.shares[path], site=self._site)
        return self._twin(path, Ref(storage, x, form.layout))

    def _rebuild_view(self, form: Form, parts: Sequence[Any], path: Path) -> Any:
        if form.whole is None or any(each is UNDEFINED for each in parts):
            return UNDEFINED
        where = self._twin(path, Placement.from_numbers(parts)) if form.children else parts[0]
        return views.at(form.whole, where, has_crossed=True)

    def _rebuild_run(self, form: Form, leaves: Iterator[Any], path: Path) -> Items:
        packing = self._packing(form)
        given = [(next(leaves), axis, next(leaves)) for axis in packing.axes]
        if given[0][0] is UNDEFINED:
            return Items()
        parts = (self._counting(form, *each) for each in given)
        runs.carried.add(run := packing.unpack(parts, self.shares[path], now()))
        return Items((run,))

    def _counting(self, form: Form, x: Tensor, axis: int, size: Size) -> Tensor:
        """The part that counts. A loop grows a tensor in place only if it is used whole."""
        # Where paths differ in a size, the one that gives no tensor has 0 there.
        is_own = self.boundary.time != ALWAYS and not self.boundary.knows(x.shape[axis])
        return x if is_own or not form.may_be_empty else slicing.slice_axis(x, axis, 0, size)


def _related(values: Mapping[Path, Any]) -> Iterator[tuple[Sequence[Path], Sequence[Cell]]]:
    """The pairs of tensors that have an origin in common, with their storages."""
    by_origin: dict[Cell, list[Path]] = defaultdict(list)
    for path, value in values.items():
        for origin in value.storage.origins if isinstance(value, Ref) else ():
            by_origin[origin].append(path)
    for pair in {pair for paths in by_origin.values() for pair in itertools.combinations(paths, 2)}:
        yield pair, [values[path].storage for path in pair]


def _origins(value: Any) -> frozenset[Cell]:
    if isinstance(value, Items):
        return frozenset().union(*map(runs.origins, value.segments))
    return value.origins if isinstance(value, Cell) else runs.origins(value)


def _choice(flags: Sequence[Any], parts: Sequence[Any]) -> Any:
    if any(flag is UNDEFINED for flag in flags):
        return UNDEFINED
    conditions = [tensors.truth(flag) for flag in flags]
    conditions.append(1 - sizes.any_of(*conditions))
    options = tuple(
        pair for pair in zip(conditions, parts, strict=True) if pair[1] is not UNDEFINED
    )
    if len(options) > 1:
        return Choice(options)
    return options[0][1] if options else UNDEFINED
