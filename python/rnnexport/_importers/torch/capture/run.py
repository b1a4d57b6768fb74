"""One attempt to import a module, and what attempts learn from one another."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING, Any, NoReturn

from rnnexport._builder import context
from rnnexport._builder.symbolic import Atom
from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.torch.abstract import crossing, heap
from rnnexport._importers.torch.abstract.crossing import Restart
from rnnexport._importers.torch.abstract.values import Poisoned
from rnnexport._importers.torch.capture import advice

if TYPE_CHECKING:
    from rnnexport._importers.torch.capture.frames import Frame
    from rnnexport._importers.torch.capture.scripted import Scripted
    from rnnexport._importers.torch.capture.surroundings import Surroundings
    from rnnexport._importers.torch.capture.world import World

_WORK_AFTER_A_PIN = 30
_LAYERS_BELOW = (
    "rnnexport._builder.",
    "rnnexport._importers.torch.abstract.",
    "rnnexport._importers.torch.aten.",
)
_current: ContextVar[Run] = ContextVar("run")


@dataclass
class Lessons(crossing.Lessons):
    rolled: set[Hashable] = field(default_factory=set)
    """The loops that stay loops, though Python could run them trip by trip."""
    unrolled: set[Hashable] = field(default_factory=set)
    """The loops that could not be built as loops."""
    recursive: set[CodeType] = field(default_factory=set)
    """The functions that call themselves for as long as a run-time condition holds."""
    drawn: set[Hashable] = field(default_factory=set)
    """The calls of `torch.rand` for a single number that turned out to decide something."""
    carried: set[str] = field(default_factory=set)
    """The attributes that are set in a branch or a loop, and read after it or on the next trip."""
    remembered: set[str] = field(default_factory=set)
    """The attributes that one call sets, and the next reads."""


class Definitive(UnsupportedError):
    """An obstacle that no other way to build a loop would remove."""


class Pinned(Exception):
    """The attempt has pinned some axes."""


@dataclass(frozen=True)
class Obstacle:
    error: UnsupportedError
    loops: tuple[Hashable, ...]
    """The loops whose unrolling might remove it, likeliest first."""


@dataclass
class Run:
    world: World
    lessons: Lessons
    surroundings: Surroundings
    scripted: Scripted
    layer_names: dict[int, str]
    """By the address of each module."""
    required_axes: set[Atom] = field(default_factory=set)
    obstacles: list[Obstacle] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    roots: list[Any] = field(default_factory=list)
    """Objects that are in use, though no variable may hold them."""
    node: ast.AST | None = None
    """The expression or statement that is running."""
    handlers: list[Callable[[BaseException], bool]] = field(default_factory=list)
    """For each `try` that is open, whether it would swallow an exception."""
    loops: list[tuple[Hashable | None, Atom | None]] = field(default_factory=list)
    """For each loop being built: its key if it could be unrolled, and its trip if that is free."""
    finished_loops: list[Hashable] = field(default_factory=list)
    forgotten: set[str] = field(default_factory=set)
    depth: int = 0
    """How many branches and loops are open."""
    work: int = 0
    """Counts the operations that the compiled model will have to do."""
    last_pin: tuple[int, int] = (0, 0)
    """How many axes were pinned, and how much work was done by then."""
    swallowed: BaseException | None = None
    """One of our own exceptions on its way through native code, which might catch it."""

    @property
    def site(self) -> Hashable:
        return *(frame.caller for frame in self.frames), self.node

    def refuse(self, error: UnsupportedError) -> None:
        if isinstance(error, heap.StaleError) and not error.sites <= self.lessons.exact:
            self.lessons.exact |= error.sites
            raise Restart from error
        error.location = error.location or context.builder().location
        inner: list[Hashable] = getattr(error, "loops", [])
        loops = [*inner, *(key for key, _ in self.loops[::-1] if key), *self.finished_loops[::-1]]
        self.obstacles.append(
            Obstacle(error, () if isinstance(error, Definitive) else tuple(loops))
        )

    def stop_if_pinned(self) -> None:
        """The attempt will be made again with static sizes, so it ends once it finds no more."""
        if (count := len(context.builder().pins)) != self.last_pin[0]:
            self.last_pin = count, self.work
        elif count and not self.depth and self.work > 2 * self.last_pin[1] + _WORK_AFTER_A_PIN:
            raise Pinned

    def recall(self, name: str) -> NoReturn:
        """The model reads an attribute that was dropped, or a value that was refused."""
        lessons = self.lessons
        learnt = lessons.carried if name in self.forgotten else lessons.remembered
        if not name or name in learnt:
            raise Poisoned
        learnt.add(name)
        lessons.carried.add(name)
        raise Restart


def current() -> Run:
    return _current.get()


@contextmanager
def using(run: Run) -> Iterator[None]:
    token = _current.set(run)
    try:
        yield
    finally:
        _current.reset(token)


def is_ours(error: BaseException) -> bool:
    """Whether an exception steers the import, rather than being one that the model could catch."""
    return not isinstance(error, Exception) or type(error).__module__.startswith("rnnexport.")


@contextmanager
def owning_faults() -> Iterator[None]:
    """An accident in the layers below must not pass for an error of the model's."""
    try:
        yield
    except Exception as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        is_below = str(frame.f_globals.get("__name__")).startswith(_LAYERS_BELOW)
        if not is_below or is_ours(error) or isinstance(error, ArithmeticError | RecursionError):
            raise
        reason = advice.FAILS.format(why=f"{type(error).__name__}: {error}")
        raise context.unsupported(reason) from error


def location_of(error: BaseException) -> SourceLocation | None:
    """Where one of the model's exceptions arose, if this is first asked on the spot."""
    return vars(error).setdefault("rnnexport_location", context.builder().location)  # type: ignore[no-any-return]
