"""Integers known only at run time, as polynomials in a normal form.

A truth value is such an integer too, 0 or 1. Nothing here depends on what has been checked so
far: `facts` adds that.
"""

from __future__ import annotations

import functools
import itertools
import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
_LONGEST_SHOWN, _DEEPEST_SHOWN = 60, 4
_serials = itertools.count()
_TRUTH_KINDS = ("flag", "ge", "eq", "and")


@dataclass(eq=False)
class Atom:
    """An unknown, or an operation that a polynomial cannot express.

    The unknowns are an input's "axis", any other "size", a "value" and a boolean "flag".
    """

    kind: str
    operands: tuple[Size, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    label: str = "?"
    example: int | None = None
    counts_trips: bool = False
    serial: int = field(default_factory=lambda: next(_serials))

    def __post_init__(self) -> None:
        if self.kind == "value":
            self.low, self.high = max(self.low, INT64_MIN), min(self.high, INT64_MAX)
        inner = [atom for operand in self.operands for atom in atoms(operand)]
        self.depth: int = 1 + max((atom.depth for atom in inner), default=0)
        self.weight: int = 1 + sum(map(weight, self.operands))
        self.below: frozenset[Atom] = frozenset(inner).union(*(atom.below for atom in inner))
        self.sources: frozenset[Atom] = frozenset([self])
        """For an unknown that has an example, the unknowns from which it was computed."""

    @functools.cached_property
    def sym(self) -> Sym:
        return Sym((((self,), 1),))

    def __str__(self) -> str:
        if self.kind == "select" and str(self.operands[1]) == str(self.operands[2]):
            return str(self.operands[1])
        return f"{self.kind}({', '.join(map(str, self.operands))})" if self.operands else self.label


Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]


@dataclass(frozen=True)
class Sym:
    """A polynomial that is not a constant. `==` compares forms; `sizes.eq` compares values."""

    terms: Terms

    def __add__(self, other: Size) -> Size:
        return polynomial(self.terms + terms(other))

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, int):
            return Sym(tuple((m, c * other) for m, c in self.terms)) if other else 0
        pairs = itertools.product(self.terms, terms(other))
        return polynomial((_merge(m, n), c * d) for (m, c), (n, d) in pairs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, divisor: int) -> Size:
        return floordiv(self, divisor)

    def __mod__(self, divisor: int) -> Size:
        return mod(self, divisor)

    def __bool__(self) -> bool:
        raise TypeError(f"{self} is known only at run time")

    def __repr__(self) -> str:
        products = (
            "*".join([str(c)] * (c != 1 or not m) + [str(atom) for atom in m])
            for m, c in self.terms
        )
        return " + ".join(products).replace("+ -", "- ").replace("- 1*", "- ")


Size: TypeAlias = int | Sym


def brief(size: Size) -> str:
    """As a message or a signature shows it. A formula too long to read is a question mark."""
    is_small = all(atom.depth <= _DEEPEST_SHOWN for atom in atoms(size))
    return text if is_small and len(text := str(size)) <= _LONGEST_SHOWN else "?"


def terms(size: Size) -> Terms:
    if isinstance(size, Sym):
        return size.terms
    return (((), int(size)),) if size else ()


def _merge(first: Monomial, second: Monomial) -> Monomial:
    fresh = (atom for atom in second if atom.kind not in _TRUTH_KINDS or atom not in first)
    return tuple(sorted((*first, *fresh), key=lambda atom: atom.serial))


def polynomial(summands: Iterable[tuple[Monomial, int]]) -> Size:
    sums: dict[Monomial, int] = {}
    for monomial, coefficient in summands:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    kept = [term for term in sums.items() if term[1]]
    if not any(monomial for monomial, _ in kept):
        return sums.get((), 0)
    kept.sort(key=lambda term: (-len(term[0]), [atom.serial for atom in term[0]]))
    return Sym(tuple(kept))


def atoms(size: Size) -> list[Atom]:
    return list(dict.fromkeys(atom for monomial, _ in terms(size) for atom in monomial))


def weight(size: Size) -> int:
    """How many atoms it would take to write out."""
    return sum(atom.weight for monomial, _ in terms(size) for atom in monomial)


def unknowns(size: Size) -> set[Atom]:
    return {each for atom in atoms(size) for each in (atom, *atom.below) if not each.operands}


def sources(size: Size) -> frozenset[Atom]:
    return frozenset().union(*(atom.sources for atom in unknowns(size)))


def is_from_data(size: Size) -> bool:
    """Whether `size` involves an arbitrary integer, and not only the sizes of tensors."""
    return any(atom.kind == "value" for atom in unknowns(size))


def is_counted(size: Size) -> bool:
    """Whether `size` is made of sizes, trip numbers and small factors, and so is taken to fit."""
    counted = all(atom.kind != "value" or atom.counts_trips for atom in unknowns(size))
    return counted and is_modest(size, 2**31)


def is_modest(size: Size, limit: int) -> bool:
    """Whether `size` has no factor as great as `limit`, and no more than a square of any atom."""
    return all(
        abs(factor) < limit and (len(monomial) < 3 or len(set(monomial)) == len(monomial))
        for monomial, factor in terms(size)
    )


def as_atom(size: Size) -> Atom | None:
    match terms(size):
        case (((atom,), 1),):
            return atom
    return None


def substitute(size: Size, replace: Callable[[Atom], Size]) -> Size:
    replaced = {atom: replace(atom) for atom in atoms(size)}
    if all(as_atom(new) is old for old, new in replaced.items()):
        return size
    total: list[tuple[Monomial, int]] = []
    for monomial, coefficient in terms(size):
        product: Size = coefficient
        for atom in monomial:
            product = product * replaced[atom]
        total += terms(product)
    return polynomial(total)


def primitive(size: Sym) -> tuple[int, Sym, int]:
    """Splits `size` into scale * core + offset, with the greatest positive scale."""
    variable = [term for term in size.terms if term[0]]
    scale = math.gcd(*(coefficient for _, coefficient in variable))
    return scale, Sym(tuple((m, c // scale) for m, c in variable)), dict(size.terms).get((), 0)


_interned: weakref.WeakValueDictionary[tuple[str, tuple[Size, ...]], Atom]
_interned = weakref.WeakValueDictionary()


def _operation(kind: str, *operands: Size) -> Sym:
    atom = _interned.get((kind, operands))
    if atom is None:
        low, high = (0, 1) if kind in _TRUTH_KINDS else (-math.inf, math.inf)
        atom = _interned[kind, operands] = Atom(kind, operands, low, high)
    return atom.sym


def _commutative(kind: str, *operands: Size) -> Sym:
    def order(size: Size) -> list[tuple[list[int], int]]:
        return [([atom.serial for atom in m], c) for m, c in terms(size)]

    return _operation(kind, *sorted(operands, key=order))


def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """The polynomial that gives `dividend` when multiplied by `divisor`, if there is one."""
    if divisor == 0:
        return None
    leading, scale = terms(divisor)[0]
    quotient: Size = 0
    for _ in range(4 * len(terms(dividend))):
        monomial, coefficient = terms(dividend)[0]
        rest = list(monomial)
        for atom in leading:
            if atom not in rest:
                return None
            rest.remove(atom)
        if coefficient % scale:
            return None
        step = polynomial([(tuple(rest), coefficient // scale)])
        quotient, dividend = quotient + step, dividend - step * divisor
        if dividend == 0:
            break
    return quotient if dividend == 0 else None


def floordiv(a: Size, b: Size) -> Size:
    if isinstance(b, Sym) or b == 0:
        exact = exact_quotient(a, b)
        return _operation("floordiv", a, b) if exact is None else exact
    if not isinstance(a, Sym):
        return a // b
    if b < 0:
        return floordiv(-a, -b)
    whole = polynomial((m, c // b) for m, c in a.terms if c % b == 0 or not m)
    rest = a - whole * b
    if not isinstance(rest, Sym):
        return whole
    scale, core, offset = primitive(rest)
    common = math.gcd(scale, b)
    scale, offset, b = scale // common, offset // common, b // common
    inner = as_atom(core)
    if scale == 1 and inner and inner.kind == "floordiv":
        dividend, divisor = inner.operands
        if isinstance(divisor, int) and divisor > 0:
            return whole + floordiv(dividend + offset * divisor, divisor * b)
    return whole + _operation("floordiv", core * scale + offset, b)


def mod(a: Size, b: Size) -> Size:
    if isinstance(b, Sym) and exact_quotient(a, b) is None:
        return _operation("mod", a, b)
    return a - floordiv(a, b) * b


def _cannot_overflow(size: Size) -> bool:
    small = all(abs(coefficient) < 2**32 for _, coefficient in terms(size))
    return small and not is_from_data(size)


def minimum(a: Size, b: Size) -> Size:
    if isinstance(a - b, Sym) and not _cannot_overflow(a - b):
        return _commutative("min", a, b)
    return a + b - maximum(a, b)


def maximum(a: Size, b: Size) -> Size:
    """Where it is safe, uses one form for all, so that n - min(n, 1) is max(n - 1, 0)."""
    gap = a - b
    if not isinstance(gap, Sym):
        return b if gap < 0 else a
    if not _cannot_overflow(gap):
        return _commutative("max", a, b)
    return b + _operation("max", 0, gap) if gap.terms[0][1] > 0 else maximum(b, a)


def is_truth(size: Size) -> bool:
    """Whether `size` has the form of a truth value."""
    atom = as_atom(size) or as_atom(1 - size)
    return atom.kind in _TRUTH_KINDS if atom else size in (0, 1)


def non_negative(size: Size) -> Size:
    if not isinstance(size, Sym):
        return int(size >= 0)
    scale, core, offset = primitive(size)
    if core.terms[0][1] < 0:
        return 1 - non_negative(-size - 1)
    return _operation("ge", core + offset // scale)


def is_zero(size: Size) -> Size:
    if is_truth(size):
        return 1 - size
    if not isinstance(size, Sym):
        return 0
    scale, core, offset = primitive(size)
    if offset % scale:
        return 0
    reduced = core + offset // scale
    for candidate in (reduced, -reduced):
        if is_truth(candidate):
            return 1 - candidate
    return _operation("eq", reduced if core.terms[0][1] > 0 else -reduced)


def both(p: Size, q: Size) -> Size:
    if not isinstance(p, Sym) or not isinstance(q, Sym):
        return p * q
    if p + q == 1:
        return 0
    return p if p == q else _commutative("and", p, q)


def conjuncts(truth: Size) -> list[Size]:
    """The conditions that make up `truth`, if all of them hold."""
    atom = as_atom(truth)
    if atom is None or atom.kind != "and":
        return [truth]
    return [part for operand in atom.operands for part in conjuncts(operand)]


def select(p: Size, a: Size, b: Size) -> Size:
    if not isinstance(p, Sym):
        return a if p else b
    if (a, b) in ((1, 0), (0, 1)):
        return p if a == 1 else 1 - p
    return a if a == b else _operation("select", p, a, b)


OPERATIONS: dict[str, Callable[..., Size]] = {
    "floordiv": floordiv,
    "mod": mod,
    "min": minimum,
    "max": maximum,
    "ge": non_negative,
    "eq": is_zero,
    "and": both,
    "select": select,
}
