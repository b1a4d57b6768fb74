"""Builds a model more than once, behind tests of its inputs' sizes, where one copy would be slow.

A size of 1 may change a rank, as in `squeeze`, or may broadcast. Code that allowed for either at
every step would be slower for all sizes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rnnexport._builder import checks, context, sizes, symbolic
from rnnexport._builder.facts import Facts
from rnnexport._builder.symbolic import Size, Sym
from rnnexport._importers.torch.capture import flow, run

MAX_VERSIONS = 8


class _Fork(Exception):
    def __init__(self, condition: Size) -> None:
        self.condition = condition


class Needless(Exception):
    """The model fails wherever sizes that broadcast differ, or requires them to be equal anyway."""


class Versions:
    """With `stretches`, axes that meet and are equal in the example may still differ in a call."""

    def __init__(self, body: Callable[[], Any], *, stretches: bool) -> None:
        self._body, self._stretches = body, stretches
        self._count = 1
        self._is_general = False
        self.guesses: list[Size] = []
        """That such axes are equal."""
        self.has_general = False

    def build(self) -> Any:
        builder = context.builder()
        builder.fork, builder.may_stretch = self._fork, self._may_stretch
        try:
            return self._split(self._either_way if self._stretches else self._body)
        finally:
            builder.fork = None

    def _fork(self, condition: Size) -> None:
        if self._count < MAX_VERSIONS and isinstance(condition, Sym) and _is_of_inputs(condition):
            self._count += 1
            raise _Fork(condition)

    def _split(self, body: Callable[[], Any]) -> Any:
        try:
            with flow.undone_by(_Fork):
                return body()
        except _Fork as fork:
            condition = fork.condition
        usual = condition if sizes.example(condition) else 1 - condition
        return flow.branch(usual, lambda: self._split(body), lambda: self._split(body))

    def _either_way(self) -> Any:
        self.guesses = []
        try:
            with flow.undone_by(Needless):
                result = self._body()
                if self.guesses:
                    raise Needless
                return result
        except Needless:
            guesses = self.guesses
        return flow.branch(sizes.all_of(*guesses), self._body, lambda: self._general(guesses))

    def _general(self, guesses: list[Size]) -> Any:
        self._is_general = True
        try:
            result = self._body()
        finally:
            self._is_general = False
        if all(map(sizes.holds, guesses)):
            checks.fail("the sizes of the inputs do not fit together")
        self.has_general = True
        return result

    def _may_stretch(self, size: Size, other: Size) -> bool:
        size, other = sizes.resolve(size), sizes.resolve(other)
        example, other_example = sizes.example(size), sizes.example(other)
        if example is None or other_example is None:
            return True
        is_required = not run.current().required_axes.isdisjoint(symbolic.unknowns(size))
        if isinstance(other, int) or _is_one_unless_empty(size):
            if example == 1 and not (is_required and isinstance(other, int)):
                checks.require_equal(size, 1, "a size that broadcasts")
            return example == 1
        own, others = symbolic.unknowns(size), symbolic.unknowns(other)
        if _is_one_unless_empty(other) or own == others or not _is_of_inputs(size - other):
            return example != other_example
        if self._is_general:
            return True
        # This version may be one for sizes unlike the example's.
        is_unit, is_other_unit = (
            sizes.example(each) == 1 and not sizes.holds(sizes.ne(each, 1))
            for each in (size, other)
        )
        if is_unit == is_other_unit and (guess := sizes.eq(size, other)) not in self.guesses:
            self.guesses.append(guess)
        if is_unit and not is_other_unit:
            self._fork(sizes.eq(size, 1))
        return is_unit and not is_other_unit


def _is_of_inputs(size: Size) -> bool:
    return all(atom.kind == "axis" for atom in symbolic.unknowns(size))


def _is_one_unless_empty(size: Size) -> bool:
    """As that of a slice such as `[-1:]` is."""
    facts = Facts()
    for atom in symbolic.unknowns(size):
        facts.assume(symbolic.non_negative(atom.sym - 1))
    return facts.resolve(size) == 1
