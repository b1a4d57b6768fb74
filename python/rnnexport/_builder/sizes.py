"""Arithmetic on sizes and other run-time integers, simplified by what is known so far.

`+`, `-` and `*` work directly, as do `//` and `%` by a constant. A comparison gives a truth
value: 0, 1, or a `Sym` that stands for one of the two.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import numpy as np

from rnnexport._builder import context, symbolic, syntax
from rnnexport._builder.context import emit
from rnnexport._builder.symbolic import INT64_MAX, INT64_MIN, Atom, Size, Sym
from rnnexport._builder.syntax import I1, INDEX, Ssa, Type

MAX_AXIS = 2**48
"""The runtime refuses a tensor with more elements."""
_MAX_TERMS = 24
_MAX_DEPTH = 12
_MAX_WEIGHT = 150
_I64, _F64 = (Type(syntax.element(np.dtype(name))) for name in ("int64", "float64"))


def resolve(size: Size) -> Size:
    if not isinstance(size, Sym):
        return int(size)
    size = context.scope().facts.resolve(size)
    is_long = len(symbolic.terms(size)) > _MAX_TERMS or symbolic.weight(size) > _MAX_WEIGHT
    if is_long or any(atom.depth > _MAX_DEPTH for atom in symbolic.atoms(size)):
        # Reasoning about a long chain costs more than it gains.
        return _abbreviate(size)
    return size


def _abbreviate(size: Size) -> Sym:
    value = truth(size) if symbolic.is_truth(size) else _emit_index(size)
    kind = "flag" if value.type == I1 else "value" if symbolic.is_from_data(size) else "size"
    atom = Atom(kind, (), *context.scope().facts.bounds(size), example=_example(size))
    atom.sources = symbolic.sources(size)
    return bind(context.builder().unknown_of.setdefault(value, atom), value)


def bounds(size: Size) -> tuple[float, float]:
    return context.scope().facts.bounds(resolve(size))


def wrapped(size: Size) -> Size:
    """`size` as 64 bits hold it. The algebra is unbounded, so one that may overflow is opaque."""
    size = resolve(size)
    if not isinstance(size, Sym) or symbolic.as_atom(size) or symbolic.is_counted(size):
        return size
    return size if _fits(size) else unknown(_emit_index(size))


def _fits(size: Size) -> bool:
    low, high = context.scope().facts.bounds(size)
    return low >= INT64_MIN and high <= INT64_MAX


def product_is_at_most(factors: Iterable[Size], limit: Size) -> Size:
    """Counts a factor of 0 as 1. It is computed in floats, so no factor's overflow can hide."""
    floats = (_binary("maximumf", _magnitude(resolve(each)), _float(1)) for each in factors)
    operands = [functools.reduce(functools.partial(_binary, "mulf"), floats), _as_float(limit)]
    return resolve(
        unknown(emit("arith.cmpf", operands, I1, predicate=syntax.float_predicate("ole")))
    )


def _float(number: int) -> Ssa:
    literal = syntax.scalar_literal(np.array([min(number, 2**64)], float))
    return context.emit_in_prologue("arith.constant", _F64, value=literal)


def _as_float(size: Size) -> Ssa:
    return emit("arith.sitofp", [emit("arith.index_cast", [index(size)], _I64)], _F64)


def _magnitude(size: Size) -> Ssa:
    """At least the absolute value that `size` would have with no overflow."""
    if not isinstance(size, Sym):
        return _float(abs(size))
    if _fits(size):
        return emit("math.absf", [_as_float(size)], _F64)
    total = _float(0)
    for monomial, coefficient in size.terms:
        term = _float(abs(coefficient))
        for atom in monomial:
            term = _binary("mulf", term, emit("math.absf", [_as_float(atom.sym)], _F64))
        total = _binary("addf", total, term)
    return total


def product(factors: Iterable[Size]) -> Size:
    result: Size = 1
    for factor in factors:
        result = result * factor
    return resolve(result)


def floordiv(a: Size, b: Size) -> Size:
    """Rounds down. The caller has checked that `b` is not zero."""
    return resolve(symbolic.floordiv(resolve(a), resolve(b)))


def ceildiv(a: Size, b: Size) -> Size:
    can_add = symbolic.is_counted(b) and holds(gt(b, 0))
    return floordiv(a + b - 1, b) if can_add else -floordiv(-a, b)


def truncdiv(a: Size, b: Size) -> Size:
    quotient = floordiv(absolute(a), absolute(b))
    return select(eq(lt(a, 0), lt(b, 0)), quotient, -quotient)


def mod(a: Size, b: Size) -> Size:
    """Takes the sign of `b`, as Python does."""
    return resolve(symbolic.mod(resolve(a), resolve(b)))


def minimum(a: Size, b: Size) -> Size:
    return resolve(symbolic.minimum(a, b))


def maximum(a: Size, b: Size) -> Size:
    return resolve(symbolic.maximum(a, b))


def clamp(size: Size, low: Size, high: Size) -> Size:
    return minimum(maximum(size, low), high)


def absolute(size: Size) -> Size:
    return maximum(size, -size)


def select(condition: Size, a: Size, b: Size) -> Size:
    return resolve(symbolic.select(ne(condition, 0), a, b))


def eq(a: Size, b: Size) -> Size:
    return resolve(symbolic.is_zero(a - b))


def ne(a: Size, b: Size) -> Size:
    return 1 - eq(a, b)


def ge(a: Size, b: Size) -> Size:
    return resolve(symbolic.non_negative(a - b))


def gt(a: Size, b: Size) -> Size:
    return ge(a, b + 1)


def le(a: Size, b: Size) -> Size:
    return ge(b, a)


def lt(a: Size, b: Size) -> Size:
    return gt(b, a)


def all_of(*conditions: Size) -> Size:
    return resolve(functools.reduce(symbolic.both, [1, *(ne(each, 0) for each in conditions)]))


def any_of(*conditions: Size) -> Size:
    return 1 - all_of(*(eq(each, 0) for each in conditions))


def holds(condition: Size) -> bool:
    """Whether `condition` is proved true."""
    return ne(condition, 0) == 1


def same(a: Size, b: Size) -> bool:
    return a == b or eq(a, b) == 1


def assume(condition: Size) -> None:
    """Takes `condition` as true for the rest of the region, with no check."""
    context.scope().facts.assume(ne(condition, 0))


def example(size: Size) -> int | None:
    """The value of `size` for the example inputs, if their shapes determine it."""
    return _example(resolve(size))


def _example(size: Size) -> int | None:
    @functools.cache
    def evaluate(atom: Atom) -> Size:
        if atom.operands:
            operands = (symbolic.substitute(each, evaluate) for each in atom.operands)
            return symbolic.OPERATIONS[atom.kind](*operands)
        return atom.sym if atom.example is None else atom.example

    value = symbolic.substitute(size, evaluate)
    return None if isinstance(value, Sym) else value


def is_available(size: Size) -> bool:
    """Whether the current region can compute `size`."""
    return symbolic.unknowns(size) <= context.scope().unknowns.keys()


def bind(atom: Atom, value: Ssa) -> Sym:
    context.scope().unknowns[atom] = value
    return atom.sym


def unknown(value: Ssa, low: float = -math.inf, high: float = math.inf) -> Sym:
    """The symbol for an `index` or `i1` value."""
    atoms = context.builder().unknown_of
    if value not in atoms:
        atoms[value] = Atom("flag", (), 0, 1) if value.type == I1 else Atom("value", (), low, high)
    return bind(atoms[value], value)


def new_size() -> Atom:
    return Atom("size", (), 0, MAX_AXIS)


def measure(tensor: Ssa, axis: int, atom: Atom | None = None) -> Sym:
    """A symbol for a dynamic size of `tensor`."""
    value = emit("tensor.dim", [tensor, index(axis)], INDEX)
    return bind(atom or context.builder().unknown_of.setdefault(value, new_size()), value)


def index(size: Size) -> Ssa:
    """Computes `size` as an `index`."""
    return _emit_index(resolve(size))


def _emit_index(size: Size) -> Ssa:
    if not isinstance(size, Sym):
        return context.emit_in_prologue("arith.constant", INDEX, value=syntax.index_literal(size))
    if symbolic.is_truth(size):
        return emit("arith.index_castui", [truth(size)], INDEX)
    if atom := symbolic.as_atom(size):
        if not atom.operands:
            return context.scope().unknowns[atom]
        emitted = context.scope().emitted
        if atom not in emitted:
            emitted[atom] = [_emit_atom(atom)]
        return emitted[atom][0]
    added, subtracted = _parts(size)
    if subtracted != 0:
        return _binary("subi", _emit_index(added), _emit_index(subtracted))
    summands = []
    for monomial, coefficient in size.terms:
        factors = [_emit_index(atom.sym) for atom in monomial]
        factors += [_emit_index(coefficient)] if coefficient != 1 or not factors else []
        summands.append(functools.reduce(functools.partial(_binary, "muli"), factors))
    return functools.reduce(functools.partial(_binary, "addi"), summands)


def _parts(size: Size) -> tuple[Size, Size]:
    """The positive and the negative terms of `size`, which is their difference."""
    added = symbolic.polynomial(term for term in symbolic.terms(size) if term[1] > 0)
    return added, added - size


def _binary(name: str, a: Ssa, b: Ssa) -> Ssa:
    return emit(f"arith.{name}", [a, b], a.type)


def compare(predicate: str, a: Size, b: Size) -> Ssa:
    operands = [_emit_index(a), _emit_index(b)]
    return emit("arith.cmpi", operands, I1, predicate=syntax.integer_predicate(predicate))


def _emit_atom(atom: Atom) -> Ssa:
    a, b = atom.operands[-2:]
    if atom.kind == "select":
        operands = [truth(atom.operands[0]), _emit_index(a), _emit_index(b)]
        return emit("arith.select", operands, INDEX)
    if atom.kind in ("min", "max"):
        return _binary(f"{atom.kind}si", _emit_index(a), _emit_index(b))
    if atom.kind == "mod":
        return _binary(
            "subi", _emit_index(a), _binary("muli", _emit_floordiv(a, b), _emit_index(b))
        )
    return _emit_floordiv(a, b)


def _emit_floordiv(a: Size, b: Size) -> Ssa:
    facts = context.scope().facts
    name = "divsi" if facts.lowest(a) >= 0 and facts.lowest(b) >= 0 else "floordivsi"
    divisor = _emit_index(b)
    if isinstance(b, Sym) or b == 0:
        # A size may be computed on a path where its divisor was never checked.
        divisor = emit("arith.select", [compare("eq", b, 0), index(1), divisor], INDEX)
    dividend = _emit_index(a)
    if isinstance(b, Sym) and facts.lowest(b) < 0 and facts.lowest(a) <= INT64_MIN:
        # The least integer divided by -1 would trap.
        negates = compare("eq", b, -1)
        negated = _binary("subi", index(0), dividend)
        dividend = emit("arith.select", [negates, negated, dividend], INDEX)
        divisor = emit("arith.select", [negates, index(1), divisor], INDEX)
    return _binary(name, dividend, divisor)


def _emit_non_negative(gap: Size) -> Ssa:
    strict = dict(symbolic.terms(gap)).get((), 0) != 0
    greater, lesser = _parts(gap + strict)
    # A value from the data may be near the limits of 64 bits, so nothing is added to it.
    risky = symbolic.polynomial(
        (monomial, coefficient)
        for monomial, coefficient in symbolic.terms(gap)
        if any(symbolic.is_from_data(atom.sym) for atom in monomial)
    )
    if symbolic.as_atom(risky):
        greater, lesser = risky, risky - gap - strict
    elif symbolic.as_atom(-risky):
        greater, lesser = gap + strict - risky, -risky
    elif risky != 0 and _fits(gap) and not (_fits(greater) and _fits(lesser)):
        return compare("sle", 0, gap)
    return compare("slt" if strict else "sle", lesser, greater)


def truth(condition: Size) -> Ssa:
    """Computes a truth value as an `i1`."""
    if not symbolic.is_truth(condition):
        return compare("ne", condition, 0)
    atom = symbolic.as_atom(condition) or symbolic.as_atom(1 - condition)
    if atom is None:
        value = syntax.truth_literal(bool(condition))
        return context.emit_in_prologue("arith.constant", I1, value=value)
    negated = condition != atom.sym
    if atom.kind == "eq":
        return compare("ne" if negated else "eq", *_parts(atom.operands[0]))
    if atom.kind == "ge":
        return _emit_non_negative(-atom.operands[0] - 1 if negated else atom.operands[0])
    if atom.kind == "and":
        result = _binary("andi", *map(truth, atom.operands))
    else:
        result = context.scope().unknowns[atom]
    return _binary("xori", result, truth(1)) if negated else result
