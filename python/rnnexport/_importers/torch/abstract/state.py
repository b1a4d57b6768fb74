"""What a model keeps from one call to the next.

Calls are like the trips of an endless loop, each of which runs any one method. The first attempt at
a model takes all that it holds to be constant, and each attempt widens the state to hold what that
call leaves behind.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rnnexport._builder import context, program, tensors
from rnnexport._builder.dtypes import Array, DType
from rnnexport._builder.slots import UNDEFINED
from rnnexport._builder.symbols import Symbol
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.crossing import Crossing, Lessons, Path
from rnnexport._importers.torch.abstract.forms import Form, options_of
from rnnexport._importers.torch.abstract.held import Held
from rnnexport._importers.torch.abstract.values import ALWAYS, Boundary, Cell, Items, Ref


@dataclass(frozen=True)
class _Slot:
    dtype: DType
    shape: tuple[int | None, ...]
    is_number: bool

    @staticmethod
    def of(value: Any) -> _Slot:
        x = tensors.as_tensor(value)
        shape = tuple(size if isinstance(size, int) else None for size in x.shape)
        return _Slot(x.dtype, shape, tensors.is_number(value))

    def widened(self, other: _Slot) -> _Slot:
        pairs = zip(self.shape, other.shape, strict=True)
        return replace(self, shape=tuple(a if a == b else None for a, b in pairs))


class Unsettled(Exception):
    """The state has changed, so the attempt must be made again."""


class State:
    def __init__(self, held: Held, lessons: Lessons, method_count: int) -> None:
        self._held, self._lessons, self._method_count = held, lessons, method_count
        self.version = 0
        """Methods fit together if they were imported with the same one."""
        self._clear()

    def _clear(self) -> None:
        self.is_torn = False
        """Whether an error has left it half widened."""
        self._crossing = Crossing(Boundary(ALWAYS), self._held, self._lessons)
        self._entered: dict[Cell, Any] = {}
        self._read: dict[Path, Any] = {}
        self._ignorers: dict[Cell, set[str]] = defaultdict(set)
        self._retired: set[Cell] = set()
        self._slots: dict[Path, _Slot] = {}
        self._initial: dict[Path, Array | None] = {}
        self._buffers: dict[Path, Symbol] = {}

    def reset(self) -> None:
        self.version += bool(self._crossing.forms)
        self._clear()

    @property
    def has_dynamic_sizes(self) -> bool:
        return any(None in slot.shape for slot in self._slots.values())

    def enter(self) -> None:
        """Declares the buffers, and puts what they hold in the heap."""
        self._buffers = {}
        leaves: list[Any] = []
        names: set[str] = set()
        for path, data in self._initial.items():
            if (slot := self._slots.get(path)) is None:
                leaves.append(UNDEFINED)
                continue
            initial = np.zeros([n or 0 for n in slot.shape], slot.dtype) if data is None else data
            dynamic = [axis for axis, size in enumerate(slot.shape) if size is None]
            name = self._name(path)
            while name in names:
                name += "_"
            names.add(name)
            self._buffers[path] = program.buffer(
                name, initial, persistent=self._held.is_persistent(name), dynamic_axes=dynamic
            )
            x = program.read(self._buffers[path])
            leaves.append(tensors.item(x) if slot.is_number else x)
        self._read = dict(zip(self._initial, leaves, strict=True))
        self._entered = self._crossing.rebuild(leaves)
        heap.current().contents.update(self._entered)

    def leave(self, attributes: Iterable[Any], method: str) -> None:
        """Writes the buffers, or raises `Unsettled` if they had to change.

        `attributes` are the values that the model holds now.
        """
        self.is_torn = True
        before = self._crossing.knowledge(), dict(self._slots)
        old_forms = dict(self._crossing.forms)
        final, untouched = heap.current(), heap.Heap(folds_weights=True)
        self._retire_unchanged(method)
        cells = [cell for cell in final.contents if cell.born == ALWAYS]
        seen: set[Cell] = set()
        for value in attributes:
            _require_fresh(value, seen)
        values = {cell: final.peek(cell) for cell in cells}
        with heap.using(untouched):
            inits = {cell: untouched.peek(cell) for cell in cells}
            self._crossing.widen(self._crossing.describe(inits))
        self._crossing.widen(self._crossing.describe(values))
        with heap.using(untouched):
            first = self._crossing.flatten(inits)
        last = self._crossing.flatten(values)
        if self._crossing.forms != old_forms:
            self._slots = {}
        for path, value in (*first, *last):
            if value is not UNDEFINED:
                slot = _Slot.of(value)
                self._slots[path] = self._slots.get(path, slot).widened(slot)
        self._initial = {path: _data(value) for path, value in first}
        self.is_torn = False
        if (self._crossing.knowledge(), self._slots) != before:
            self.version += 1
            raise Unsettled
        for path, value in last:
            # What only other methods change is not copied.
            is_kept = self._method_count > 1 and value is self._read[path]
            if value is not UNDEFINED and not is_kept:
                program.write(self._buffers[path], tensors.as_tensor(value))

    def _retire_unchanged(self, method: str) -> None:
        """A tensor or a list is no longer state itself once its attribute has become state."""
        contents = heap.current().contents
        for cell, entered in self._entered.items():
            ignorers = self._ignorers[cell]
            (ignorers.add if contents[cell] is entered else ignorers.discard)(method)
            if len(ignorers) == self._method_count and cell not in self._retired:
                self._retired.add(cell)
                del contents[cell], self._crossing.forms[cell]

    def _name(self, path: Path) -> str:
        """The attribute's name, then the way to the leaf, less the steps that say nothing."""
        cell, *steps = path
        assert isinstance(cell, Cell)
        form: Form = self._crossing.forms[cell]
        words = [cell.name]
        for step in steps:
            if isinstance(step, int):
                variable = sum(child.kind not in ("constant", "empty") for child in form.children)
                if form.kind in ("entries", "fields"):
                    words.append(str(form.key[step]))
                elif form.kind in ("tuple", "items") or variable > 1:
                    words.append(str(step))
                form = form.children[step]
            else:
                words.append(str(step))
        return ".".join(filter(None, words))


def _data(value: Any) -> Array | None:
    if value is UNDEFINED:
        return None
    x: Tensor = tensors.as_tensor(value)
    if x.data is None:
        raise context.unsupported("the first value of a list that changes length is too large")
    return np.array(x.data)


def _require_fresh(value: Any, seen: set[Cell]) -> None:
    """Checks that the next call would not miss a write to anything that `value` holds."""
    for _, option in options_of(heap.narrowed(value)):
        if isinstance(option, Ref):
            heap.require_fresh(option.storage)
        elif isinstance(option, Cell) and option not in seen:
            seen.add(option)
            heap.require_fresh(option)
            option = heap.current().peek(option)
        if isinstance(option, Items | dict | tuple):
            parts = option.segments if isinstance(option, Items) else option
            for part in option.values() if isinstance(option, dict) else parts:
                _require_fresh(part, seen)
