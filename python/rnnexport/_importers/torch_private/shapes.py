"""Symbolic sizes and the guards on them."""

from __future__ import annotations

import contextlib
import itertools
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from rnnexport._importers.torch_private.tracing import replaced

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
SPLITTERS = ("chunk", "split", "unbind")
"""Operators whose number of results depends on a size."""

_MACHINERY = (__file__, torch.__file__, f"{Path(torch.__file__).parent}/fx/experimental/")


def expression(size: Any) -> sympy.Basic:
    """A number, symbolic or not, in terms of the symbols that are still free."""
    return size.node.expr if isinstance(size, SYMBOLIC) else sympy.sympify(size, strict=True)


def original_expression(size: Any) -> sympy.Basic:
    """The same, before any guard replaced its symbols."""
    return size.node._expr if isinstance(size, SYMBOLIC) else sympy.sympify(size, strict=True)


def example_value(size: Any) -> Any:
    """The number's value for the example inputs, or None if it depends on their data."""
    return size.node.hint if isinstance(size, SYMBOLIC) else size


def is_instance(value: object, kinds: Any, /) -> bool:
    """`isinstance`, for which a symbolic number is also of the type that it stands for."""
    is_symbolic = isinstance(value, SYMBOLIC)
    return isinstance(value, kinds) or (is_symbolic and isinstance(value.node.pytype(), kinds))  # type: ignore[attr-defined]


class GuardLog:
    """Reads the guards that tracing adds on some tensors' sizes, and keeps out needless ones.

    Operators test sizes to choose strides and fast paths, which do not change their values. If
    such a test became a guard, it would also silently decide the model's own later tests.
    """

    def __init__(self, tensors: Iterable[torch.Tensor]) -> None:
        sizes = (size for tensor in tensors for size in tensor.shape)
        symbolic: Any = next((size for size in sizes if isinstance(size, torch.SymInt)), None)
        self.operator = ""
        """The operator that is running, or empty between operators."""
        self._guards = []
        if symbolic is not None:
            environment = symbolic.node.shape_env
            self._guards, self._evaluate = environment.guards, environment.evaluate_sym_node
            environment.evaluate_sym_node = self._evaluate_sparingly
        self._read = len(self._guards)
        self._places: dict[int, tuple[str, int]] = {}

    def take(self) -> list[tuple[sympy.Basic, str, int]]:
        """Each guard not yet taken, with the file and line of the Python code that raised it."""
        fresh, self._read = range(self._read, len(self._guards)), len(self._guards)
        return [(self._guards[i].expr, *self._places.get(i, ("", 0))) for i in fresh]

    def _evaluate_sparingly(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        if self.operator and node.pytype is bool and node.hint is not None:
            condition = node.expr if node.hint else sympy.Not(node.expr)
            if not self._shapes_the_result(condition):
                return bool(node.hint)
        known = len(self._guards)
        value = self._evaluate(node, *args, **kwargs)
        for position in range(known, len(self._guards)):
            places = ((code.co_filename, line) for code, line in _callers())
            self._places[position] = next(p for p in places if not p[0].startswith(_MACHINERY))
        return value

    def _shapes_the_result(self, condition: sympy.Basic) -> bool:
        if not isinstance(condition, sympy.Eq):
            return False
        if self.operator in SPLITTERS or all(side.is_Atom and side != 1 for side in condition.args):
            return True
        callers = " ".join(code.co_name for code, _ in itertools.islice(_callers(), 12))
        return "expect_true" in callers and (1 not in condition.args or "broadcast" in callers)


def _callers() -> Iterator[tuple[CodeType, int]]:
    return ((frame.f_code, line) for frame, line in traceback.walk_stack(sys._getframe(1)))


@contextlib.contextmanager
def assuming_nonzero(
    is_watched: Callable[[str], bool], note: Callable[[sympy.Basic, str, int], None]
) -> Iterator[None]:
    """Tracing takes each size to be positive, and so settles a test such as `n > 0` with no guard.

    `note` gets the guard that is missing, with the file and line, for the files that are watched.
    """

    def watched(name: str, compare: Callable[[Any, Any], Any]) -> Any:
        original = getattr(torch.SymInt, name)

        def method(size: torch.SymInt, *other: Any) -> Any:
            caller, result = sys._getframe(2), original(size, *other)
            if result is not NotImplemented and is_watched(caller.f_code.co_filename):
                sides = [expression(each) for each in (size, *other, 0)[:2]]
                if (guard := _missing_guard(compare, sides, size.node.shape_env)) is not None:
                    note(guard, caller.f_code.co_filename, caller.f_lineno)
            return result

        return replaced(torch.SymInt, name, method)

    with contextlib.ExitStack() as stack:
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            stack.enter_context(watched(f"__{name}__", getattr(sympy, name.title())))
        stack.enter_context(watched("__bool__", sympy.Ne))
        yield


def _missing_guard(compare: Any, sides: Sequence[Any], environment: ShapeEnv) -> Any:
    relation, symbols = compare(*sides), sides[0].free_symbols | sides[1].free_symbols
    settled = environment._maybe_evaluate_static(relation) if relation.free_symbols else relation
    # Sizes that come from data are not taken to be positive.
    if settled is None or not all(symbol.is_positive for symbol in symbols):
        return None
    with contextlib.suppress(ZeroDivisionError, TypeError, AssertionError):
        at_zero = ([side.xreplace({each: sympy.S.Zero}) for side in sides] for each in symbols)
        if all(compare(*pair) == settled for pair in at_zero):
            return None
    unsettled = compare(*sides, evaluate=False)
    return unsettled if settled else unsettled.negated


@contextlib.contextmanager
def data_dependences() -> Iterator[list[Exception]]:
    """Collects the errors that tracing raises for want of a tensor's values, caught or not."""
    errors: list[Exception] = []
    make = ShapeEnv._make_data_dependent_error

    def make_and_keep(*args: Any, **kwargs: Any) -> Exception:
        errors.append(make(*args, **kwargs))
        return errors[-1]

    with replaced(ShapeEnv, "_make_data_dependent_error", make_and_keep):
        yield errors


def depends_on_data(error: BaseException) -> bool:
    """Whether tracing stopped because Python needed a tensor's values."""
    return any(word in type(error).__name__ for word in ("DataDependent", "DynamicOutputShape"))
