"""Writes an example as a program, its calls, and the lines that FileCheck expects."""

import math
import random
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

TOLERANCE = 1e-4
"""How far a result may be from the reference, and still be sure to pass."""

_ELEMENTS = {
    np.bool_: "i1",
    np.int8: "i8",
    np.int32: "i32",
    np.int64: "i64",
    np.float16: "f16",
    ml_dtypes.bfloat16: "bf16",
    np.float32: "f32",
    np.float64: "f64",
}


@dataclass
class Failure:
    """What a call gives if a check fails."""

    pattern: str = ""


@dataclass
class Call:
    inputs: Sequence[np.ndarray]
    results: Sequence[np.ndarray] | Failure


@dataclass
class Example:
    entry: str
    text: str
    calls: Sequence[Call]
    tolerance: float = TOLERANCE


@dataclass
class Page:
    """The file of one op."""

    reference: str
    examples: Sequence[Example]
    ending: str = ""


PAGES: dict[str, Callable[[], Page]] = {}


class Numbers(random.Random):
    def __call__(self, *shape: int, dtype: type = np.float32) -> np.ndarray:
        """Distinct numbers between -1 and 1, none of them zero."""
        sizes = self.sample(range(5, 100), math.prod(shape))
        signed = [self.choice((-1, 1)) * size / 100 for size in sizes]
        return np.array(signed).astype(dtype).reshape(shape)


def page(*ops: str) -> Callable:
    """Registers a function from an op's name and `Numbers` to its `Page`."""

    def register(function: Callable[[str, Numbers], Page]) -> None:
        for op in ops:
            PAGES[op] = lambda op=op: function(op, Numbers(op))

    return register


def type_of(array: np.ndarray, dynamic: Sequence[int] = ()) -> str:
    sizes = ["?" if axis in dynamic else str(size) for axis, size in enumerate(array.shape)]
    return f"tensor<{'x'.join([*sizes, _ELEMENTS[array.dtype.type]])}>"


def _literal(array: np.ndarray) -> str:
    if array.ndim:
        return f"[{', '.join(_literal(np.asarray(row)) for row in array)}]"
    if array.dtype.kind in "bi":
        return str(array).lower()
    if not np.isfinite(array):
        return f"0x{int(array.view(f'u{array.itemsize}')):X}"
    return str(array) if array.itemsize > 2 else str(float(array))


def dense(array: np.ndarray) -> str:
    return f"dense<{_literal(array) if array.size else ''}> : {type_of(array)}"


@dataclass
class Input:
    """An operand that the compiler cannot see. A bare array or number is a constant."""

    array: np.ndarray
    dynamic: Sequence[int] = ()


@dataclass
class Scalar:
    """An integer that the compiler cannot see."""

    value: int
    type: str = "index"


Operand = Input | Scalar | np.ndarray | int | float


@dataclass
class _Entry:
    arguments: list[str] = field(default_factory=list)
    inputs: list[np.ndarray] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def define(self, name: str, operand: Operand) -> str:
        """Returns the operand's type."""
        match operand:
            case Input(array, dynamic):
                self.arguments.append(f"%{name}: {type_of(array, dynamic)}")
                self.inputs.append(array)
                return type_of(array, dynamic)
            case Scalar(value, "i64"):
                self.define(f"{name}_in", Input(np.array(value)))
                self.lines.append(f"%{name} = tensor.extract %{name}_in[] : tensor<i64>")
                return "i64"
            case Scalar(value):
                self.define(f"{name}_i64", Scalar(value, "i64"))
                self.lines.append(f"%{name} = arith.index_cast %{name}_i64 : i64 to index")
                return "index"
            case np.ndarray():
                self.lines.append(f"%{name} = arith.constant {dense(operand)}")
                return type_of(operand)
        kind = "index" if isinstance(operand, int) else "f32"
        self.lines.append(f"%{name} = arith.constant {operand} : {kind}")
        return kind


def one_op(
    entry: str,
    syntax: str,
    operands: dict[str, Operand],
    *results: object,
    dynamic: Sequence[int] | list[Sequence[int]] = (),
    tolerance: float = TOLERANCE,
    fails: bool = False,
) -> Example:
    """An entry that returns what one op gives. `dynamic` lists axes of all results, or of each.

    If the call `fails`, the results give only their types.
    """
    arrays = [np.asarray(result) for result in results]
    each = dynamic if isinstance(dynamic, list) else [dynamic] * len(arrays)
    types = ", ".join(map(type_of, arrays, each))
    built = _Entry()
    taken = ", ".join(built.define(name, operand) for name, operand in operands.items())
    names = ", ".join(f"%result{number}" for number in range(len(arrays)))
    built.lines += [
        f"{names} = {syntax}",
        f"    : ({taken}) -> ({types})",
        f"return {names} : {types}",
    ]
    body = textwrap.indent("\n".join(built.lines), "  ")
    text = f"func.func @{entry}({', '.join(built.arguments)}) -> ({types}) {{\n{body}\n}}"
    return Example(entry, text, [Call(built.inputs, Failure() if fails else arrays)], tolerance)


def _pattern(value: np.generic, tolerance: float) -> str:
    """Each way in which a number within the tolerance would be printed."""
    if value.dtype.kind in "bi":
        return str(int(value))
    if not np.isfinite(value):
        return str(float(value))
    low, high = (round((float(value) + step) * 1000) for step in (-tolerance, tolerance))
    forms = [f"{thousandths / 1000:.3f}" for thousandths in range(low, high + 1)]
    return forms[0] if low == high else "{{" + "|".join(forms) + "}}"


def _lines(example: Example, exact: bool) -> list[str]:
    lines = ["", textwrap.dedent(example.text).strip()]
    tolerance = 0 if exact else example.tolerance
    for call in example.calls:
        lines += [f"// CALL: @{example.entry}"]
        lines += [f"// WITH: {dense(np.asarray(array))}" for array in call.inputs]
        lines += [f"// CHECK: @{example.entry}"]
        if isinstance(call.results, Failure):
            lines += ["// CHECK-NEXT: failed: {{.*}}" + call.results.pattern]
            continue
        for array in map(np.asarray, call.results):
            words = [f"{type_of(array)}:", *(_pattern(value, tolerance) for value in array.flat)]
            lines += [f"// CHECK-NEXT: {' '.join(words)}"]
    return lines


def render(page: Page, exact: bool = False) -> str:
    """With `exact`, the expected lines are what the reference itself would print."""
    lines = [
        f"// Written by write_examples.py, with results from {page.reference}.",
        "// RUN: %lower '%s' | %run --calls '%s' \\",
        "// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:",
    ]
    for example in page.examples:
        lines += _lines(example, exact)
    return "\n".join(lines) + "\n" + textwrap.dedent(page.ending)
