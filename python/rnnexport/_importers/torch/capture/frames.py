"""The variables of a call that is being interpreted."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterable
from types import CellType, FunctionType
from typing import Any

from rnnexport._builder import checks, context, sizes
from rnnexport._builder.symbolic import Size
from rnnexport._errors import SourceLocation
from rnnexport._importers.torch import locations
from rnnexport._importers.torch.abstract import heap
from rnnexport._importers.torch.abstract.values import ABSENT, Choice
from rnnexport._importers.torch.capture import numbers, run
from rnnexport._importers.torch.capture.definition import Definition, Names
from rnnexport._importers.torch.capture.proxies import DEAD, Either
from rnnexport._importers.torch.capture.world import may_be_absent


class Frame:
    """Each variable is a real closure cell, so nested functions are real functions.

    `break`, `continue` and `return` set flags, which may be symbolic like any other variable.
    """

    def __init__(self, function: FunctionType, definition: Definition, caller: ast.AST | None):
        self.function, self.definition, self.caller = function, definition, caller
        code = function.__code__
        self.variables = {name: CellType() for name in definition.variables}
        self.variables.update(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self.leaving = CellType(False)
        """Whether the rest of this trip, or of the call, is skipped."""
        self.stopping = CellType(False)
        """Whether the innermost loop ends too."""
        self.returned, self.result = CellType(False), CellType(DEAD)
        self.consume: Callable[[Any], Size] | None = None
        """For a generator, the trip of the loop that takes its items."""
        self._builtins: dict[str, Any] = getattr(function, "__builtins__", {})
        self.handling: list[BaseException] = []
        self.depth = run.current().depth
        self.is_the_users = locations.is_user_file(code.co_filename)

    def cells(self) -> tuple[CellType, ...]:
        return *self.variables.values(), self.leaving, self.stopping, self.returned, self.result

    def with_variables(self, names: Iterable[str]) -> Frame:
        """The scope of a comprehension."""
        inner = copy.copy(self)
        inner.variables = self.variables | {name: CellType(DEAD) for name in names}
        return inner

    def reach(self, node: ast.expr | ast.stmt) -> None:
        """Notes what is about to run."""
        run.current().node = node
        if self.is_the_users:
            file = self.function.__code__.co_filename
            context.builder().location = SourceLocation(file, node.lineno)

    def load(self, name: str) -> Any:
        if name not in self.variables:
            for table in (self.function.__globals__, self._builtins):
                if name in table:
                    return table[name]
            raise NameError(f"name '{name}' is not defined")
        try:
            value = self.variables[name].cell_contents
        except ValueError:
            value = ABSENT
        if type(value) is Either:
            value = _once_set(value.choice, name)
        if value is ABSENT or value is DEAD:
            raise UnboundLocalError(f"'{name}' is used before it is set")
        return numbers.refreshed(value) if isinstance(value, numbers.Int | numbers.Bool) else value

    def store(self, name: str, value: Any) -> None:
        if name in self.variables:
            self.variables[name].cell_contents = value
        else:
            self.function.__globals__[name] = value

    def delete(self, name: str) -> None:
        self.load(name)
        if name in self.variables:
            del self.variables[name].cell_contents
        else:
            del self.function.__globals__[name]

    def keep_only(self, live: Names) -> None:
        for name in self.definition.liveness.mortal - live:
            self.variables[name].cell_contents = DEAD

    def values(self) -> dict[str, Any]:
        """`locals()`."""
        is_set = (name for name, cell in self.variables.items() if cell != CellType())
        return {name: self.variables[name].cell_contents for name in is_set}


def _once_set(choice: Choice, name: str) -> Any:
    value = heap.narrowed(choice)
    if may_be_absent(value):
        options = tuple(each for each in value.options if each[1] is not ABSENT)
        is_set = sizes.any_of(*(condition for condition, _ in options))
        checks.require(is_set, "UnboundLocalError: '{}' is used before it is set", name)
        value = Choice(options) if len(options) > 1 else options[0][1]
    return run.current().world.real(value)
