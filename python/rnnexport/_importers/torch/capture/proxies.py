"""What a model's code holds in place of values that only a call can tell. See also `numbers`."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from rnnexport._builder import checks, context
from rnnexport._builder.symbolic import Sym
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.values import Choice, Ref, Text
from rnnexport._importers.torch.capture import advice
from rnnexport._importers.torch.private.hollow import Hollow
from rnnexport._importers.torch.values import torch_type

UNKNOWN_TEXT = "?"
_PROTOCOL = "bool len iter getitem setitem call index int float eq hash contains add radd mul rmul"


class Traced(Hollow):
    """A tensor."""

    ref: Ref

    @staticmethod
    def of(ref: Ref) -> Traced:
        tensor = Traced.make(ref.first.rank, torch_type(ref.first.dtype))
        tensor.ref = ref
        return tensor


class Unusable:
    """The interpreter looks for these before it uses a value. Any other code trips over them."""

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__deepcopy__":
            raise AttributeError(name)
        self.complain()


for _name in _PROTOCOL.split():
    setattr(Unusable, f"__{_name}__", lambda self, *_, **__: self.complain())


class Either(Unusable):
    """One of several values, such as None or a tensor."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        raise heap.Undecided(self.choice)


class Forgotten(Unusable):
    """An attribute that was dropped in the hope that nothing reads it, or a refused value."""

    def __init__(self, name: str, on_use: Callable[[str], NoReturn]) -> None:
        self._name, self._on_use = name, on_use

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        self._on_use(self._name)


class Draw(Unusable):
    """A random number between two bounds. If it has `axes`, it is a tensor's only element."""

    def __init__(
        self,
        generator: str,
        low: float = 0,
        high: float = 1,
        axes: list[int] | None = None,
        on_use: Callable[[], object] = bool,
    ) -> None:
        self._on_use = on_use
        self._generator, self.low, self.high, self.axes = generator, low, high, axes
        self._location = context.builder().location

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        self._on_use()
        raise UnsupportedError(advice.DRAWN.format(name=self._generator), self._location)

    def item(self) -> Draw:
        number = copy.copy(self)
        number.axes = None
        return number


class Stretch(Unusable):
    """In a list, any number of items."""

    stands_for_items = True

    def __init__(self, run: Any) -> None:
        self.run = run

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        raise context.unsupported(
            "a list whose length is known only at run time cannot be used in this way"
        )


class Unsettled(Unusable):
    """All that a container holds while its keys or its length depend on a choice."""

    def complain(self, *_: Any, **__: Any) -> NoReturn:
        raise context.unsupported(
            "a container whose contents depend on a run-time condition cannot be used in this way"
        )


class OpenTuple(list[Any]):
    """A tuple that holds a `Stretch`."""


@dataclass(frozen=True)
class Range:
    """A `range`, of which some bound is a symbolic number."""

    start: Any
    stop: Any
    step: Any

    def fixed(self) -> range:
        return range(*map(operator.index, (self.start, self.stop, self.step)))

    def __len__(self) -> int:
        return len(self.fixed())

    def __getitem__(self, key: Any) -> Any:
        return self.fixed()[key]


class Message:
    """A string that quotes run-time values. It suits an error or a log."""

    def __init__(self, text: Text) -> None:
        self.text = text

    def __str__(self) -> str:
        if UNKNOWN_TEXT in self.text.parts:
            raise context.unsupported(
                "a string that is made from run-time values can only be printed or raised"
            )
        what = "a number that a string is made from"
        return "".join(
            str(checks.pin(x, what)) if isinstance(x, Sym) else x for x in self.text.parts
        )

    def __repr__(self) -> str:
        return UNKNOWN_TEXT

    def __eq__(self, other: object) -> bool:
        return str(self) == other

    def __hash__(self) -> int:
        return hash(str(self))


class _Dead:
    """What a variable holds once nothing will read it."""


DEAD = _Dead()
