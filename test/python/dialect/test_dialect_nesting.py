"""Random nests of loops, branches and state, against running the same statements in Python.

A statement is a pair: a function that writes its MLIR, and one that runs it. Both update a dict
of variables. Lower-case variables keep one length, and upper-case ones change theirs.
"""

import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rnnexport._compiler import compile_mlir

pytestmark = pytest.mark.usefixtures("each_target")

KEPT, RESIZING = "abc", "XY"
NAMES = KEPT + RESIZING
TYPES = ", ".join(["!t"] * len(NAMES))
RESIZES = f"resizes {[NAMES.index(name) for name in RESIZING]}"
MOST_TRIPS = 3


class Writer:
    def __init__(self):
        self.lines, self.numbers = [], itertools.count()

    def fresh(self):
        return f"%v{next(self.numbers)}"

    def fresh_variables(self):
        return {name: self.fresh() for name in NAMES}

    def emit(self, line):
        self.lines.append(line)

    def value(self, op):
        name = self.fresh()
        self.emit(f"{name} = {op}")
        return name

    def number_from(self, tensor):
        """What `number_from` computes, as an index."""
        size = self.value(f"tensor.dim {tensor}, %c0 : !t")
        end = self.value(f"arith.subi {size}, %c1 : index")
        last = self.value(f"tensor.extract {tensor}[{end}] : !t")
        wide = self.value(f"arith.index_cast {last} : i32 to index")
        return self.value(f"arith.andi {wide}, %most : index")


def number_from(array):
    return int(array[-1]) & MOST_TRIPS


def listed(variables):
    return ", ".join(variables[name] for name in NAMES)


def bound(arguments, variables):
    return ", ".join(f"{arguments[name]} = {variables[name]} : !t" for name in NAMES)


def assign(target, template, function, *sources):
    def write(writer, variables):
        variables[target] = writer.value(template.format(*(variables[name] for name in sources)))

    def run(variables):
        variables[target] = function(*(variables[name] for name in sources))

    return write, run


def swap(first, second):
    def run(variables):
        variables[first], variables[second] = variables[second], variables[first]

    return lambda _, variables: run(variables), run


def exchange_with_buffer(name):
    buffer = "kept" if name in KEPT else "resizing"

    def write(writer, variables):
        old = writer.value(f"rnnexport.get @{buffer} : !t")
        writer.emit(f"rnnexport.set @{buffer}, {variables[name]} : !t")
        variables[name] = old

    return write, swap(name, buffer)[1]


def branch(source, then, otherwise):
    def write(writer, variables):
        odd = writer.value(
            f"arith.index_cast {writer.number_from(variables[source])} : index to i1"
        )
        results = writer.fresh_variables()
        writer.emit(f"{listed(results)} = rnnexport.cond {odd} : i1 -> {TYPES} {{")
        for body, end in ((then, "} else {"), (otherwise, "}")):
            inner = dict(variables)
            body[0](writer, inner)
            writer.emit(f"rnnexport.yield {listed(inner)} : {TYPES} {end}")
        variables.update(results)

    return write, lambda v: (then if number_from(v[source]) % 2 else otherwise)[1](v)


def countdown(source, body):
    def write(writer, variables):
        trips, left = writer.number_from(variables[source]), writer.fresh()
        results, inner = writer.fresh_variables(), writer.fresh_variables()
        writer.emit(f"{listed(results)}, {writer.fresh()} = rnnexport.while")
        writer.emit(f"({bound(inner, variables)}, {left} = {trips} : index) {RESIZES} {{")
        more = writer.value(f"arith.cmpi ne, {left}, %c0 : index")
        writer.emit(f"rnnexport.condition({more} : i1) {listed(inner)}, {left} : {TYPES}, index")
        writer.emit(f"}} do {{ ^bb0({listed(inner).replace(',', ': !t,')}: !t, {left}: index):")
        body[0](writer, inner)
        fewer = writer.value(f"arith.subi {left}, %c1 : index")
        writer.emit(f"rnnexport.yield {listed(inner)}, {fewer} : {TYPES}, index }}")
        variables.update(results)

    def run(variables):
        for _ in range(number_from(variables[source])):
            body[1](variables)

    return write, run


def collect(source, body, target, piece):
    """A `loop_for` that gathers `piece` after the value that `target` had on entry."""

    def write(writer, variables):
        trips, whole = writer.number_from(variables[source]), writer.fresh()
        results, inner = writer.fresh_variables(), writer.fresh_variables()
        writer.emit(f"{listed(results)}, {whole} = rnnexport.loop_for {writer.fresh()} to {trips}")
        writer.emit(f"carry({bound(inner, variables)})")
        writer.emit(f"concat({variables[target]} along 0 : !t -> !t) {RESIZES} {{")
        body[0](writer, inner)
        writer.emit(f"rnnexport.continue carry({listed(inner)} : {TYPES})")
        writer.emit(f"concat({inner[piece]} : !t) }}")
        variables.update(results | {target: whole})

    def run(variables):
        pieces = [variables[target]]
        for _ in range(number_from(variables[source])):
            body[1](variables)
            pieces.append(variables[piece])
        variables[target] = np.concatenate(pieces)

    return write, run


def draw_statement(rng, depth):
    a, b, c = rng.sample(KEPT, 3)
    x, y = rng.sample(RESIZING, 2)
    source = rng.choice(NAMES)
    if depth and rng.random() < 0.6:
        first, second = draw_block(rng, depth - 1), draw_block(rng, depth - 1)
        nested = [branch(source, first, second), countdown(source, first)]
        return rng.choice([*nested, collect(source, first, x, a)])
    concat = "tensor.concat dim(0) {}, {} : (!t, !t) -> !t"
    simple = [
        assign(a, "arith.addi {}, {} : !t", np.add, a, b),
        assign(a, "arith.subi {}, {} : !t", np.subtract, b, c),
        assign(x, concat, np.append, x, a),
        assign(x, concat, np.append, rng.choice(NAMES), a),
        rng.choice([swap(a, b), swap(x, y)]),
        exchange_with_buffer(source),
    ]
    return rng.choices(simple, weights=[2, 1, 4, 1, 1, 1])[0]


def draw_block(rng, depth):
    statements = [draw_statement(rng, depth) for _ in range(rng.randint(1, 3))]

    def write(writer, variables):
        for statement in statements:
            statement[0](writer, variables)

    def run(variables):
        for statement in statements:
            statement[1](variables)

    return write, run


@pytest.mark.parametrize("seed", range(8))
def test_random_program(seed):
    rng = random.Random(seed)
    write, run = countdown("a", draw_block(rng, 2))
    writer, variables = Writer(), {name: f"%{name}" for name in NAMES}
    write(writer, variables)
    body = "\n".join(writer.lines)
    text = f"""
        !t = tensor<?xi32>
        rnnexport.buffer @kept : !t = dense<[5, 6]> : tensor<2xi32>
        rnnexport.buffer @resizing : !t = dense<7> : tensor<1xi32>
        func.func @main({", ".join(f"%{name}: !t" for name in NAMES)}) -> ({TYPES}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %most = arith.constant {MOST_TRIPS} : index
          {body}
          return {listed(variables)} : {TYPES}
        }}"""
    model = compile_mlir(text, {})

    values = {"kept": np.int32([5, 6]), "resizing": np.int32([7])}
    for _ in range(12):
        for name in NAMES:
            size = 2 if name in KEPT else rng.randint(1, 4)
            values[name] = np.int32([rng.randrange(1000) for _ in range(size)])
        actual = model(*(values[name] for name in NAMES))
        run(values)
        for name, result in zip(NAMES, actual, strict=True):
            assert_array_equal(result, values[name], err_msg=name, strict=True)
