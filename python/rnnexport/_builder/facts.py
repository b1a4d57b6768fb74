"""What is known about run-time integers at one point of the program."""

from __future__ import annotations

import math

from rnnexport._builder import symbolic
from rnnexport._builder.symbolic import Atom, Size, Sym

_SEARCH_DEPTH = 3
# Of the facts about one term, only this many of the oldest and of the newest are kept at hand.
# Trying them all would take the square of a model's depth.
_FACTS_AT_EACH_END = 12
Range = tuple[float, float]


class Facts:
    """Equalities and lower bounds. Every answer is sound, and some are not the tightest."""

    def __init__(self) -> None:
        self._equal: dict[Atom, Size] = {}
        self._least: dict[Sym, float] = {}
        self._sums_with: dict[tuple[symbolic.Monomial, int], tuple[Sym, ...]] = {}
        self._forget_answers()

    def _forget_answers(self) -> None:
        self._resolved: dict[Size, Size] = {}
        self._ranges: dict[Atom, Range] = {}
        self._lowest: dict[tuple[Sym, int], float] = {}

    def copy(self) -> Facts:
        facts = Facts()
        facts._equal, facts._least = dict(self._equal), dict(self._least)
        facts._sums_with = dict(self._sums_with)
        return facts

    def resolve(self, size: Size) -> Size:
        """The simplest form of `size`."""
        if not isinstance(size, Sym):
            return int(size)
        if size not in self._resolved:
            self._resolved[size] = size
            atom = symbolic.as_atom(size)
            if atom:
                result = self._resolve_atom(atom)
            else:
                result = symbolic.substitute(size, lambda each: self.resolve(each.sym))
            self._resolved[size] = result
        return self._resolved[size]

    def _resolve_atom(self, atom: Atom) -> Size:
        if atom in self._equal:
            return self.resolve(self._equal[atom])
        if atom.operands:
            simpler = self._simplify(atom.kind, [self.resolve(each) for each in atom.operands])
            if simpler != atom.sym:
                return self.resolve(simpler)
        low, high = self._range(atom)
        return int(low) if low == high else atom.sym

    def _simplify(self, kind: str, operands: list[Size]) -> Size:
        first, last = operands[0], operands[-1]
        if kind in ("min", "max"):
            for small, large in ((first, last), (last, first)):
                if self.lowest(large - small) >= 0:
                    return small if kind == "min" else large
        elif kind in ("ge", "eq"):
            low, high = self.bounds(first)
            if high < 0 or (kind == "eq" and low > 0):
                return 0
            if low >= 0 and (kind == "ge" or high == 0):
                return 1
        elif kind in ("floordiv", "mod") and self.lowest(first) >= 0 < self.lowest(last - first):
            return first if kind == "mod" else 0
        return symbolic.OPERATIONS[kind](*operands)

    def bounds(self, size: Size) -> Range:
        return self.lowest(size), -self.lowest(-size)

    def lowest(self, size: Size, depth: int = _SEARCH_DEPTH) -> float:
        """A lower bound of a resolved size."""
        if not isinstance(size, Sym):
            return size
        scale, core, offset = symbolic.primitive(size)
        if (core, depth) not in self._lowest:
            self._lowest[core, depth] = -math.inf
            self._lowest[core, depth] = self._search(core, depth)
        return scale * self._lowest[core, depth] + offset

    def _search(self, core: Sym, depth: int) -> float:
        best = max(self._least.get(core, -math.inf), self._sum_of_ranges(core))
        if depth == 0 or len(core.terms) == 1:
            return best
        related = (known for term in core.terms for known in self._sums_with.get(term, ()))
        for known in dict.fromkeys(related):
            best = max(best, self._least[known] + self.lowest(core - known, 0))
        linear = [(m[0], c) for m, c in core.terms if len(m) == 1 and m[0].operands]
        if linear:
            atom, coefficient = max(linear, key=lambda term: term[0].depth)
            best = max(best, self._unfold(core, atom, coefficient, depth - 1))
        return best

    def _unfold(self, core: Sym, atom: Atom, coefficient: int, depth: int) -> float:
        """Bounds `core` by putting the operands of one of its atoms in that atom's place."""
        rest = core - atom.sym * coefficient
        if atom.kind in ("min", "max", "select"):
            cases = [self.lowest(rest + each * coefficient, depth) for each in atom.operands[-2:]]
            either_bounds_it = atom.kind == ("max" if coefficient > 0 else "min")
            return max(cases) if either_bounds_it else min(cases)
        dividend, divisor = atom.operands[0], atom.operands[-1]
        if atom.kind == "floordiv" and isinstance(divisor, int) and divisor > 0:
            slack = divisor - 1 if coefficient > 0 else 0
            scaled = self.lowest(rest * divisor + (dividend - slack) * coefficient, depth)
            return -_floordiv(-scaled, divisor)
        if atom.kind == "mod" and coefficient < 0 and self.lowest(divisor) > 0:
            return self.lowest(rest + (divisor - 1) * coefficient, depth)
        return -math.inf

    def _sum_of_ranges(self, core: Sym) -> float:
        total: float = 0
        for monomial, coefficient in core.terms:
            span: Range = (coefficient, coefficient)
            for atom in monomial:
                corners = [a * b if a and b else 0 for a in span for b in self._range(atom)]
                span = min(corners), max(corners)
            total += span[0]
        return total

    def _range(self, atom: Atom) -> Range:
        if atom not in self._ranges:
            low = max(atom.low, self._least.get(atom.sym, -math.inf))
            high = min(atom.high, -self._least.get(Sym((((atom,), -1),)), -math.inf))
            self._ranges[atom] = low, high
            derived = self._range_from_operands(atom)
            self._ranges[atom] = max(low, derived[0]), min(high, derived[1])
        return self._ranges[atom]

    def _range_from_operands(self, atom: Atom) -> Range:
        if atom.kind in ("min", "max", "select", "floordiv", "mod"):
            (a, b), (c, d) = (self.bounds(each) for each in atom.operands[-2:])
            if atom.kind == "select":
                return min(a, c), max(b, d)
            if atom.kind in ("min", "max"):
                pick = min if atom.kind == "min" else max
                return pick(a, c), pick(b, d)
            if atom.kind == "mod" and c >= 0:
                return 0, max(d - 1, 0)
            if atom.kind == "floordiv" and c == d > 0:
                return _floordiv(a, c), _floordiv(b, c)
            if atom.kind == "floordiv" and c >= 0 and a >= 0:
                return 0, b
        return -math.inf, math.inf

    def assume(self, truth: Size) -> None:
        truth = self.resolve(truth)
        atom = symbolic.as_atom(truth) or symbolic.as_atom(1 - truth)
        if atom is None:
            return
        holds = truth == atom.sym
        if atom.kind == "ge":
            self._assume_non_negative(atom.operands[0] if holds else -atom.operands[0] - 1)
        elif atom.kind == "eq" and holds:
            self._assume_zero(atom.operands[0])
        elif atom.kind == "eq":
            for side in (atom.operands[0], -atom.operands[0]):
                if self.lowest(side) == 0:
                    self._assume_non_negative(side - 1)
        elif atom.kind == "and" and holds:
            for operand in atom.operands:
                self.assume(operand)
        self._equal[atom] = int(holds)
        self._forget_answers()

    def _assume_non_negative(self, size: Size) -> None:
        if not isinstance(size, Sym):
            return
        scale, core, offset = symbolic.primitive(size)
        if len(core.terms) > 1 and core not in self._least:
            for term in core.terms:
                sums, end = (*self._sums_with.get(term, ()), core), _FACTS_AT_EACH_END
                self._sums_with[term] = sums[:end] + sums[end:][-end:]
        self._least[core] = max(self._least.get(core, -math.inf), -(offset // scale))
        self._forget_answers()
        if len(core.terms) == 1:
            self._bound_operands(*core.terms[0], offset // scale)

    def _bound_operands(self, monomial: symbolic.Monomial, sign: int, offset: int) -> None:
        """Draws what follows from sign * monomial + offset >= 0."""
        atom = monomial[0]
        if len(monomial) > 1:
            if sign > 0 > offset and all(self._range(each)[0] >= 0 for each in monomial):
                for each in monomial:
                    self._assume_non_negative(each.sym - 1)
        elif atom.kind == ("min" if sign > 0 else "max"):
            for operand in atom.operands:
                self._assume_non_negative(operand * sign + offset)
        elif atom.kind == "max" and isinstance(floor := atom.operands[0], int) and floor < -offset:
            self._assume_non_negative(atom.operands[1] + offset)
        elif atom.kind == "floordiv" and isinstance(divisor := atom.operands[1], int):
            slack = 0 if sign > 0 else divisor - 1
            self._assume_non_negative(atom.operands[0] * sign + offset * divisor + slack)

    def _assume_zero(self, size: Size) -> None:
        self._assume_non_negative(size)
        self._assume_non_negative(-size)
        solution = _solve(size)
        if solution is None:
            return
        atom, value = solution
        low, high = self._range(atom)
        self._equal[atom] = value
        restated = [core - int(least) for core, least in self._least.items()]
        restated += [value - int(low)] if low > -math.inf else []
        restated += [int(high) - value] if high < math.inf else []
        for fact in restated:
            if atom.operands or isinstance(value, Sym) or atom in symbolic.atoms(fact):
                replaced = symbolic.substitute(fact, lambda a: value if a is atom else a.sym)
                self._assume_non_negative(replaced)
        self._forget_answers()


def _floordiv(bound: float, divisor: float) -> float:
    return bound if abs(bound) == math.inf else bound // divisor


def _age(size: Size) -> int:
    """Orders sizes by when they become available. The inputs' axes are there from the start."""
    return max((a.serial for a in symbolic.unknowns(size) if a.kind != "axis"), default=-1)


def _solve(zero: Size) -> tuple[Atom, Size] | None:
    """Expresses the newest atom that can be isolated in terms of others that are no newer."""
    linear = [(m[0], c) for m, c in symbolic.terms(zero) if len(m) == 1 and abs(c) == 1]
    for atom, sign in sorted(linear, key=lambda term: -term[0].serial):
        value = atom.sym - zero * sign
        circular = any(atom is other or atom in other.below for other in symbolic.atoms(value))
        if not circular and _age(value) <= _age(atom.sym):
            return atom, value
    return None
