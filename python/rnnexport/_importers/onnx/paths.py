"""Follows a graph along both outcomes of a condition that only a call can settle.

A tensor has one rank in the IR, so the nodes after a Squeeze of a dynamic size are converted once
for each rank. The paths advance together, and end as soon as one fails or their tensors agree.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rnnexport._builder import checks, context, control, sizes, slicing, symbolic, tensors
from rnnexport._builder.checks import Failure
from rnnexport._builder.context import Scope
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx import values

MAX_PATHS = 32


@dataclass
class UndecidedError(Exception):
    """A node must be converted once for each outcome of a condition."""

    condition: Size
    what: str
    """What depends on the condition."""
    default: bool | None = None
    """The outcome to keep, where both cannot be kept and there is no example."""
    for_speed: bool = False
    """The outcomes differ only in what is known, which a join would lose."""

    @property
    def usual(self) -> bool | None:
        example = sizes.example(self.condition)
        return self.default if example is None else bool(example)


class Fork(NamedTuple):
    cause: UndecidedError
    then: Path
    otherwise: Path

    @property
    def sides(self) -> tuple[Path, Path]:
        return self.then, self.otherwise


@dataclass
class Path:
    """A region and the values that it has defined, or a region that ends in two further paths."""

    scope: Scope
    values: ChainMap[str, Any]
    fork: Fork | None = None

    def ends(self) -> Iterator[Path]:
        if self.fork is None:
            yield self
        for side in self.fork.sides if self.fork else ():
            yield from side.ends()

    def split(self, cause: UndecidedError) -> None:
        sides = []
        for outcome in (True, False):
            region = context.new_region()
            region.facts.assume(cause.condition if outcome else 1 - cause.condition)
            sides.append(Path(region, self.values.new_child()))
        self.fork = Fork(cause, *sides)

    def advance(self, step: Callable[[Path, bool], None], *, optional: bool = False) -> None:
        """Takes a step at each end. A path that fails at it fails at run time, if it is taken.

        A path is `optional` if it departs from the usual outcome of a condition.
        """
        if (fork := self.fork) is None:
            step(self, optional)
            return
        failures: dict[bool, Failure] = {}
        usual = fork.cause.usual
        for outcome in (True, False) if usual else (False, True):
            side = fork.then if outcome else fork.otherwise
            with context.inside(side.scope):
                try:
                    side.advance(step, optional=optional or usual == (not outcome))
                    if not outcome:
                        _require_possible(fork.cause)
                except Failure as failure:
                    failures[outcome] = failure
        if len(failures) == len(fork.sides):
            raise failures[bool(usual)]
        for outcome, reason in failures.items():
            self._drop(fork, outcome, reason)

    def settle(self, fork: Fork) -> None:
        """Keeps the usual outcome alone, and checks it on each call."""
        if (usual := fork.cause.usual) is None:
            raise context.unsupported(f"{fork.cause.what} is known only at run time")
        message = "{} differs from when the model was compiled"
        self._drop(fork, not usual, Failure(message, [fork.cause.what]))

    def _drop(self, fork: Fork, outcome: bool, failure: Failure) -> None:
        condition = fork.cause.condition if outcome else 1 - fork.cause.condition
        dropped, kept = fork.sides if outcome else fork.sides[::-1]
        control.keep_other_branch(condition, dropped.scope, failure, kept.scope)
        self.values.update(kept.values.maps[0])
        self.fork = kept.fork

    def rejoin(self, needed: Container[str], before_join: Callable[[Fork], None]) -> None:
        """Joins the paths whose values, as far as they are still needed, have the same shapes."""
        if (fork := self.fork) is None:
            return
        for side in fork.sides:
            own = side.values.maps[0]
            with context.inside(side.scope):
                side.rejoin(needed, before_join)
            for name in [name for name in own if name not in needed]:
                del own[name]
        if fork.cause.for_speed or any(side.fork for side in fork.sides):
            return
        first, second = (side.values.maps[0] for side in fork.sides)
        pairs = {name: (value, second[name]) for name, value in first.items()}
        if not all(_agree(fork, *pair) for pair in pairs.values()):
            return
        before_join(fork)
        joined = _join(fork, list(pairs.values()))
        self.values.update(zip(pairs, joined, strict=True))
        self.fork = None

    def join_all(
        self, results: Callable[[Path], Sequence[Any]], before_join: Callable[[Fork], None]
    ) -> list[Any]:
        """Ends every path, given results that have the same ranks on each."""
        if (fork := self.fork) is None:
            return list(results(self))
        before_join(fork)
        lists = []
        for side in fork.sides:
            with context.inside(side.scope):
                lists.append(side.join_all(results, before_join))
        return _join(fork, list(zip(*lists, strict=True)))


def _require_possible(cause: UndecidedError) -> None:
    """Fails where the graph has come to require each part of a condition that is false."""
    parts = symbolic.conjuncts(cause.condition)
    if len(parts) > 1 and all(map(sizes.holds, parts)):
        checks.fail("the model requires {}", cause.what)


def _common(fork: Fork, first: Sequence[Size], second: Sequence[Size]) -> list[Size] | None:
    """Sizes that equal `first` on one path and `second` on the other, if there are such."""
    regions = [side.scope for side in fork.sides]
    pairs = zip(first, second, strict=False)
    found = [size for pair in pairs if (size := control.common_size(regions, pair)) is not None]
    return found if len(found) == len(first) == len(second) else None


def _on_each(fork: Fork, read: Callable[[Tensor], Any], pair: Sequence[Tensor]) -> list[Any]:
    return values.in_each([side.scope for side in fork.sides], pair, read)


def _known_integers(x: Tensor) -> list[Size] | None:
    known = x.known
    if known is None or x.dtype.kind not in "bi" or known.size > tensors.SMALL:
        return None
    return tensors.elements(x)


def _agree(fork: Fork, a: object, b: object) -> bool:
    """Whether a join would keep all that later nodes may need to know of two values."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return a is b
    if _common(fork, *_on_each(fork, lambda x: x.shape, (a, b))) is None:
        return False
    lists = _on_each(fork, _known_integers, (a, b))
    return lists == [None, None] or (None not in lists and _common(fork, *lists) is not None)


def _as_one_list(fork: Fork, a: object, b: object) -> Tensor | None:
    """Two lists of integers, such as shapes, as one whose entries are still known."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype):
        return None
    lists, shapes = (_on_each(fork, read, (a, b)) for read in (_known_integers, lambda x: x.shape))
    if None in lists or shapes[0] != shapes[1] or (entries := _common(fork, *lists)) is None:
        return None
    return tensors.from_known(np.array(entries, object).reshape(shapes[0]), a.dtype)


def _join(fork: Fork, pairs: Sequence[tuple[Any, Any]]) -> list[Any]:
    shared = [(x, x) if (x := _as_one_list(fork, *pair)) else pair for pair in pairs]
    joined = values.join(fork.cause.condition, [side.scope for side in fork.sides], shared)
    return [
        slicing.with_stated_sizes(x) if isinstance(x, Tensor) and x is not a else x
        for x, (a, _) in zip(joined, shared, strict=True)
    ]
