"""Branches and loops around Python callbacks, which may change any object that they reach."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from rnnexport._builder import checks, context, sizes, symbolic
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.abstract import forms, heap, loops
from rnnexport._importers.torch.abstract.branches import Brancher
from rnnexport._importers.torch.abstract.values import Choice, Poisoned
from rnnexport._importers.torch.capture import advice, mirrors, numbers, run, text
from rnnexport._importers.torch.capture.proxies import DEAD, Draw, Either, Forgotten

MAX_DEPTH = 64
_T = TypeVar("_T")


class _Caught(run.Definitive):
    """An exception would leave a branch or a loop for a handler outside it."""


def brancher() -> Brancher:
    return Brancher(run.current().site, run.current().lessons)


def branch(condition: Size, then: Callable[[], _T], otherwise: Callable[[], _T]) -> _T:
    condition = sizes.ne(condition, 0)
    if isinstance(condition, Sym) and _ends_a_recursion(condition):
        condition = checks.pin(condition, "the test that ends a recursion")
    if not isinstance(condition, Sym):
        return then() if condition else otherwise()
    arms = _arm(then, condition), _arm(otherwise, 1 - condition)
    return _joined(lambda: brancher().branch(condition, *arms))  # type: ignore[no-any-return]


def _ends_a_recursion(condition: Size) -> bool:
    frames, recursive = run.current().frames, run.current().lessons.recursive
    is_recursive = bool(frames) and frames[-1].definition.code in recursive
    return is_recursive and sizes.example(condition) is not None


def deciding(action: Callable[[], _T]) -> _T:
    """Runs an action once for each option of a choice that it needs, before it changes anything."""
    try:
        return action()
    except heap.Undecided as undecided:
        choice = undecided.choice
    if not isinstance(heap.narrowed(choice), Choice):
        run.current().world.sync()
        run.current().world.refresh()
        return deciding(action)
    arm = _arm(lambda: deciding(action), 1)
    return _joined(lambda: brancher().split(choice, arm))  # type: ignore[no-any-return]


def definite(value: Any) -> Any:
    """A value that can be looked at, and looked into. Call it within `deciding`."""
    world = run.current().world
    if type(value) is Either:
        value = world.real(heap.definite(value.choice))
    if type(value) in (Forgotten, Draw):
        value.complain()
    if value is DEAD:
        checks.fail("a value is used before it is set")
    if choice := world.undecided.get(id(mirrors.viewed(value))):
        raise heap.Undecided(choice)
    return value


def holds(value: Any, test: Callable[[Any], bool]) -> Any:
    """A test of a value's kind, which for an `Either` needs no branch."""
    if type(value) is Draw:
        value.complain()
    if type(value) is not Either:
        return test(value)
    world, options = run.current().world, forms.options_of(heap.narrowed(value.choice))
    passing = [condition for condition, option in options if test(world.real(option))]
    return len(passing) == len(options) or numbers.from_truth(sizes.any_of(*passing))


def loop(key: Hashable | None, count: Size, proceed: Size, trip: Callable[[Size], Size]) -> None:
    """Makes up to `count` trips, each of which says whether to go on.

    `key` names the loop, if it could be unrolled instead.
    """
    active, node = run.current(), run.current().node

    def body(position: Size, _: Any) -> tuple[Size, list[Any]]:
        is_fixed = key is not None and isinstance(count, int) and count != loops.UNBOUNDED
        active.loops.append(
            (key, next(iter(symbolic.unknowns(position)), None) if is_fixed else None)
        )
        try:
            with _region(node):
                return trip(position), []
        finally:
            active.loops.pop()

    try:
        _joined(
            lambda: [
                *loops.Loop(body, count, active.site, active.lessons).rolled(proceed, []),
                None,
            ]
        )
    except UnsupportedError as error:
        vars(error).setdefault("loops", []).extend([key] if key else [])
        raise
    active.finished_loops += [key] if key and isinstance(count, int) else []


def _joined(build: Callable[[], list[Any]]) -> Any:
    active, node = run.current(), run.current().node
    for frame in active.frames:
        active.world.abstract(frame.cells())
    active.world.abstract(tuple(active.roots))
    active.world.sync()
    active.work += 1
    try:
        (result,) = build()
    except heap.Undecided as undecided:
        message = f"a list whose length is known only at run time cannot hold {undecided.choice!r}"
        raise context.unsupported(message) from None
    finally:
        active.node = node
        active.world.refresh()
    return active.world.real(result)


def _arm(body: Callable[[], Any], condition: Size) -> Callable[[], list[Any]]:
    active, node = run.current(), run.current().node
    is_optional = sizes.example(condition) == 0
    is_optional &= active.required_axes.isdisjoint(symbolic.sources(condition))

    def arm() -> list[Any]:
        known = len(active.obstacles)
        try:
            with _region(node):
                result = [active.world.abstract(body())]
        except UnsupportedError as error:
            if isinstance(error, _Caught) and (fork := context.builder().fork):
                fork(condition)
            if not is_optional:
                raise
            active.refuse(error)
        except (checks.Failure, Poisoned):
            if not is_optional or len(active.obstacles) == known:
                raise
        if is_optional and len(active.obstacles) > known:
            _exclude(condition, known)
        return result

    return arm


def _exclude(condition: Size, known: int) -> None:
    """An obstacle that only other sizes meet need not stop a model from taking the example's."""
    active = run.current()
    error = active.obstacles[known].error
    del active.obstacles[known:]
    what = f"sizes that lead here are refused, as {error.message}"
    limit = context.Limit(what, error.location, symbolic.sources(condition))
    context.builder().limits.append(limit)
    with context.at(error.location):
        checks.fail("these sizes were not compiled, as {}", error.message)


@contextlib.contextmanager
def _region(node: Any) -> Iterator[None]:
    active, location = run.current(), context.builder().location
    if active.depth >= MAX_DEPTH:
        raise context.unsupported(
            f"branches and loops nest over {MAX_DEPTH} deep, which is the limit"
        )
    active.world.refresh()
    start = dict(heap.current().contents)
    active.node, active.depth = node, active.depth + 1
    try:
        with run.owning_faults():
            yield
        active.world.sync()
        active.forgotten |= active.world.forget(start, active.lessons.carried)
    except Exception as error:
        if run.is_ours(error):
            raise
        if any(swallows(error) for swallows in active.handlers):
            reason = advice.CAUGHT.format(kind=type(error).__name__)
            raise _Caught(reason, run.location_of(error)) from error
        with context.at(run.location_of(error)):
            raise as_failure(error) from error
    finally:
        active.depth, context.builder().location = active.depth - 1, location


def as_failure(error: BaseException) -> checks.Failure:
    parts = [f"{type(error).__name__}: ", *text.parts_of_error(error)]
    return checks.Failure("{}" * len(parts), parts)


@contextlib.contextmanager
def undone_by(*kinds: type[Exception]) -> Iterator[None]:
    """If one of these exceptions ends the block, nothing of the block has happened."""
    active = run.current()
    for frame in active.frames:
        active.world.abstract(frame.cells())
    active.world.sync()
    point, saved, known = context.checkpoint(), heap.current().fork(), len(active.obstacles)
    try:
        yield
    except kinds:
        context.rollback(point)
        heap.current().adopt(saved)
        del active.obstacles[known:]
        active.world.refresh()
        raise
