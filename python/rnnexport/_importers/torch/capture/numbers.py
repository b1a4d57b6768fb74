"""Python's numbers, where only a call can tell their values."""

from __future__ import annotations

import builtins
import contextlib
import functools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import torch

from rnnexport._builder import checks, context, sizes, symbolic, tensors
from rnnexport._builder.dtypes import BOOL
from rnnexport._builder.symbolic import INT64_MAX, INT64_MIN, Atom, Size, Sym
from rnnexport._builder.tensors import Number, Scalar
from rnnexport._importers.torch.aten import numbers as table

_ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and or xor"
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_UFUNCS = {"subtract": "sub", "multiply": "mul", "divide": "truediv", "floor_divide": "floordiv"}
_UFUNCS |= {"power": "pow", "absolute": "abs", "minimum": "min", "maximum": "max", "rint": "round"}
_ROUNDINGS = ("floor", "ceil", "trunc", "int", "round")
_LARGEST_EXACT = 2**20


class Ratio(NamedTuple):
    """A float that is a size over a constant. Rounding it needs no floats, so it stays a size."""

    numerator: Size
    denominator: int


class Symbolic:
    """Its classes derive from PyTorch's, so that PyTorch's functions take them as arguments."""

    kind: type

    def __init__(self, value: Sym | Scalar) -> None:
        self.value = value
        self.ratio: Ratio | None = None
        self.example: float | None = None
        self.sources: frozenset[Atom] = frozenset()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __bool__(self) -> bool:
        return checks.decide(truth(self), "a test in code that has no source")

    def __index__(self) -> int:
        if self.kind is float:
            raise TypeError("'float' object cannot be interpreted as an integer")
        return self.__int__()

    def __int__(self) -> int:
        return checks.pin(size(apply("int", self)), "a number that is used in this way")

    def __float__(self) -> float:
        if self.ratio or self.kind is not float:
            numerator, denominator = self.ratio or (size(self), 1)
            return checks.pin(numerator, "a number that is used in this way") / denominator
        raise context.unsupported("a float that is used in this way must be known when compiling")

    def __hash__(self) -> int:
        return hash(self.__float__() if self.kind is float else self.__int__())

    def __repr__(self) -> str:
        return "?"

    def __format__(self, _: str) -> str:
        return "?"

    def __deepcopy__(self, _: object) -> Symbolic:
        return self

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None and (self.kind is float or digits < 0):
            raise context.unsupported("round() takes digits only for a number known when compiling")
        return apply("round", self)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return apply("floordiv", self, other), apply("mod", self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return apply("floordiv", other, self), apply("mod", other, self)

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Any:
        name = _UFUNCS.get(function.__name__, function.__name__)
        if method != "__call__" or options or not all(map(is_number, operands)):
            name = ""
        if not table.supports(name):
            return getattr(function, method)(*map(fixed, operands), **options)
        result = apply(name, *operands)
        return apply("float", result) if name in _ROUNDINGS else result

    def item(self) -> Symbolic:
        return self

    def round(self, decimals: int = 0, out: None = None) -> Any:
        """What `numpy.round` calls."""
        return apply(self.kind.__name__, round(self, decimals or None))

    def is_integer(self) -> Any:
        return apply("eq", apply("floor", self), self)

    def bit_length(self) -> Any:
        powers = (sizes.ge(sizes.absolute(size(self)), 1 << bit) for bit in range(63))
        length = real(sum(powers))
        return _with_example(length, int.bit_length, [self])


class Int(Symbolic, torch.SymInt):
    kind = int


class Float(Symbolic, torch.SymFloat):
    kind = float


class Bool(Symbolic, torch.SymBool):
    kind = bool


def _add_methods() -> None:
    def method(name: str, reflected: bool = False) -> Callable[..., Any]:
        def call(*operands: Any) -> Any:
            if any(isinstance(each, complex) for each in operands):
                return _function(name)(*map(fixed, operands[::-1] if reflected else operands))
            if not all(map(is_number, operands)):
                return NotImplemented
            return apply(name, *(operands[::-1] if reflected else operands))

        return call

    for name in (
        *_ARITHMETIC.split(),
        *_COMPARISONS,
        "neg",
        "pos",
        "abs",
        "invert",
        *_ROUNDINGS[:3],
    ):
        setattr(Symbolic, f"__{name}__", method(name))
    for name in _ARITHMETIC.split():
        setattr(Symbolic, f"__r{name}__", method(name, reflected=True))


_add_methods()


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | np.bool_)


def kind_of(value: Any) -> type:
    if isinstance(value, Symbolic):
        return value.kind
    if isinstance(value, bool | np.bool_):
        return bool
    return int if isinstance(value, int | np.integer) else float


def plain(value: Any) -> Number:
    """As the builder takes it."""
    if isinstance(value, Symbolic):
        return sizes.resolve(value.value) if isinstance(value.value, Sym) else value.value
    return kind_of(value)(value)  # type: ignore[no-any-return]


def size(value: Any) -> Size:
    """An int or a bool, as the builder takes sizes."""
    if kind_of(value) is float:
        raise TypeError("'float' object cannot be interpreted as an integer")
    return truth(value) if kind_of(value) is bool else plain(value)  # type: ignore[return-value]


def truth(value: Any) -> Size:
    return tensors.truth(plain(value)) if isinstance(value, Symbolic) else int(bool(value))


def real(value: Number) -> Any:
    """One of the builder's numbers, as the model sees it."""
    if isinstance(value, Scalar) and value.dtype == BOOL:
        value = tensors.from_truth(tensors.truth(value))
        return Bool(value) if isinstance(value, Scalar) else value
    if isinstance(value, Sym):
        value = sizes.resolve(value)
    if isinstance(value, Sym):
        return Int(value)
    return Float(value) if isinstance(value, Scalar) else value


def from_truth(condition: Size) -> Any:
    return real(tensors.from_truth(condition))


def refreshed(value: Int | Bool) -> Any:
    """A plain number, if this path has come to know it."""
    now = real(value.value)
    return value if isinstance(now, Symbolic) else now


def fixed(value: Any) -> Any:
    """A plain number, at the price of taking only the example's."""
    return value.kind(value) if isinstance(value, Symbolic) else value


def apply(name: str, *operands: Any) -> Any:
    """Applies a function of `operator`, `math` or `builtins`."""
    operands = tuple(refreshed(x) if isinstance(x, Int | Bool) else x for x in operands)
    if not any(isinstance(each, Symbolic) for each in operands):
        return _function(name)(*operands)
    if any(type(each) is int and not INT64_MIN <= each <= INT64_MAX for each in operands):
        raise context.unsupported("an int that meets a run-time value is limited to 64 bits")
    ratios = [each for x in operands if (each := _ratio(x))]
    has_ratios = len(ratios) == len(operands) <= 2
    has_floats = float in map(kind_of, operands)
    if has_ratios and has_floats and (exact := _exactly(name, *ratios)) is not None:
        return exact
    result = real(table.apply(name, *map(plain, operands)))
    if isinstance(result, Int) and name in ("add", "sub", "mul", "pow", "lshift"):
        _require_fit(name, operands, result)
    if isinstance(result, Float) and has_ratios:
        result.ratio = _combined(name, *ratios)
    return _with_example(result, _function(name), operands)


@functools.cache
def _function(name: str) -> Callable[..., Any]:
    if name == "ite":
        return lambda condition, a, b: a if condition else b
    holders = ((operator, f"__{name}__"), (builtins, name), (math, name))
    return next(getattr(*each) for each in holders if hasattr(*each))  # type: ignore[no-any-return]


def _require_fit(name: str, operands: tuple[Any, ...], result: Int) -> None:
    """Python's ints have no limit, so one that outgrows 64 bits must not wrap in silence."""
    value = size(result)
    if name in ("add", "sub", "mul"):
        low, high = sizes.bounds(value)
        steps = (value - atom.sym for atom in symbolic.atoms(value))
        if any(map(symbolic.is_counted, (value, *steps))) or INT64_MIN <= low <= high <= INT64_MAX:
            return
    a, b = (table.apply("float", plain(each)) for each in operands)
    if name == "lshift":
        name, b = "mul", table.apply("pow", 2.0, b)
    fits = table.apply("lt", table.apply("abs", table.apply(name, a, b)), 2.0**63)
    checks.require(tensors.truth(fits), "an int does not fit in 64 bits")


def _example(value: Any) -> Any:
    if isinstance(value, Float):
        return value.example
    return sizes.example(size(value)) if isinstance(value, Symbolic) else value


def _sources(value: Any) -> frozenset[Atom]:
    if isinstance(value, Int | Bool):
        return symbolic.sources(size(value))
    return value.sources if isinstance(value, Float) else frozenset()


def _with_example(result: Any, function: Callable[..., Any], operands: Any) -> Any:
    """Lets a size that has passed through floats be known for the example, as other sizes are."""
    if not isinstance(result, Symbolic) or _example(result) is not None:
        return result
    if None not in (examples := list(map(_example, operands))):
        with contextlib.suppress(ArithmeticError, ValueError):
            example = function(*examples)
            sources = frozenset[Atom]().union(*map(_sources, operands))
            if isinstance(result, Float):
                result.example, result.sources = example, sources
            elif (atom := symbolic.as_atom(size(result))) and not atom.operands:
                atom.example, atom.sources = int(example), sources
    return result


def _ratio(value: Any) -> Ratio | None:
    if isinstance(value, Float):
        return value.ratio
    if isinstance(value, Symbolic):
        return Ratio(size(value), 1) if symbolic.is_counted(size(value)) else None
    if not abs(value) < _LARGEST_EXACT:
        return None
    fraction = Fraction(plain(value))  # type: ignore[arg-type]
    is_short = fraction.denominator <= _LARGEST_EXACT
    return Ratio(fraction.numerator, fraction.denominator) if is_short else None


def _is_exact(ratio: Ratio) -> bool:
    return ratio.denominator.bit_count() == 1


def _combined(name: str, a: Ratio, b: Ratio | None = None) -> Ratio | None:
    """Only where floats round once at most, which cannot take a value across a whole number."""
    if b is None:
        return {"float": a, "pos": a, "neg": Ratio(-a.numerator, a.denominator)}.get(name)
    (n, d), (m, e) = a, b
    are_exact = _is_exact(a) and _is_exact(b)
    if name in ("add", "sub") and (are_exact or 1 in (d, e)):
        ratio = Ratio(n * e + m * d * (1 if name == "add" else -1), d * e)
    elif name == "mul" and are_exact:
        ratio = Ratio(n * m, d * e)
    elif name == "truediv" and are_exact and isinstance(m, int) and m > 0:
        ratio = Ratio(n * e, d * m)
    else:
        return None
    is_small = ratio.denominator <= _LARGEST_EXACT and symbolic.is_modest(ratio[0], _LARGEST_EXACT)
    return ratio if is_small else None


def _exactly(name: str, a: Ratio, b: Ratio | None = None) -> Any:
    if b is None:
        divisions = {"floor": sizes.floordiv, "ceil": sizes.ceildiv}
        divide = (divisions | dict.fromkeys(("trunc", "int"), sizes.truncdiv)).get(name)
        return None if divide is None else real(divide(*a))
    if name in _COMPARISONS and 1 in (a.denominator, b.denominator):
        compare = getattr(sizes, name)
        return from_truth(compare(a.numerator * b.denominator, b.numerator * a.denominator))
    return None
