"""Symbolic sizes against Python's integers."""

import itertools
import operator
import random

import numpy as np
import pytest

from rnnexport._builder import checks, context, layout, program, sizes, slicing, symbolic, tensors
from rnnexport._builder.dtypes import F32, I64
from rnnexport._compiler import compile_mlir


def nonzero(divisor):
    return divisor + sizes.eq(divisor, 0)


OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (min, sizes.minimum),
    (max, sizes.maximum),
    (lambda a, b: a // (b or 1), lambda a, b: sizes.floordiv(a, nonzero(b))),
    (lambda a, b: a % (b or 1), lambda a, b: sizes.mod(a, nonzero(b))),
    (lambda a, b: -(-a // (b or 1)), lambda a, b: sizes.ceildiv(a, nonzero(b))),
    (lambda a, b: int(a == b), sizes.eq),
    (lambda a, b: int(a < b), sizes.lt),
    (lambda a, b: int(bool(a or b)), sizes.any_of),
    (lambda a, b: b if a > 0 else a - b, lambda a, b: sizes.select(sizes.gt(a, 0), b, a - b)),
]
POINTS = list(itertools.product(range(6), range(6), range(-3, 4)))


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["T", "B", "n", "T", rng.randint(-3, 5), rng.randint(1, 4)])
    return rng.choice(OPERATIONS), random_tree(rng, depth - 1), random_tree(rng, depth - 1)


def evaluate(tree, values, side):
    if isinstance(tree, tuple):
        return tree[0][side](*(evaluate(each, values, side) for each in tree[1:]))
    return dict(zip("TBn", values, strict=True)).get(tree, tree)


def add_unknowns():
    shape = program.add_input("x", F32, ["T", "B"]).shape
    return *shape, tensors.item(program.add_input("n", I64, []))


def value_at(size, unknowns, point):
    given = {symbolic.as_atom(u): value for u, value in zip(unknowns, point, strict=True)}

    def value(atom):
        operands = [symbolic.substitute(each, value) for each in atom.operands]
        return symbolic.OPERATIONS[atom.kind](*operands) if operands else given.get(atom, atom.sym)

    return symbolic.substitute(size, value)


def test_simplification_and_bounds_hold_wherever_the_assumptions_do():
    for seed in range(60):
        rng = random.Random(seed)
        with context.Builder():
            unknowns, points = add_unknowns(), POINTS
            for _ in range(rng.randint(0, 3)):
                fact = rng.choice(OPERATIONS[8:11]), random_tree(rng, 2), random_tree(rng, 1)
                if kept := [point for point in points if evaluate(fact, point, 0)]:
                    sizes.assume(evaluate(fact, unknowns, 1))
                    points = kept
            for _ in range(5):
                tree = random_tree(rng, 3)
                size = sizes.resolve(evaluate(tree, unknowns, 1))
                low, high = sizes.bounds(size)
                for point in rng.sample(points, min(len(points), 8)):
                    expected, got = evaluate(tree, point, 0), value_at(size, unknowns, point)
                    assert low <= expected <= high, (seed, size, point)
                    assert got == expected or isinstance(got, symbolic.Sym), (seed, size, point)


def test_emitted_arithmetic_matches_python():
    rng = random.Random(0)
    trees = [random_tree(rng, 3) for _ in range(60)]
    with context.Builder():
        unknowns = add_unknowns()
        results = tensors.from_sizes([evaluate(tree, unknowns, 1) for tree in trees])
        module = program.finish([("y", results)])
    compiled = compile_mlir(module.text, module.weights)
    for point in POINTS:
        got = compiled(np.zeros(point[:2], F32), np.array(point[2]))
        assert got.tolist() == [evaluate(tree, point, 0) for tree in trees], point


def test_equal_sizes_are_recognised():
    with context.Builder():
        x = program.add_input("x", F32, ["T", "B", 6])
        steps, batch, _ = x.shape
        assert slicing.slice_axis(x, 0, 1).shape == slicing.slice_axis(x, 0, 0, -1).shape
        assert layout.reshape(x, [batch, -1, 3]).shape == (batch, 2 * steps, 3)
        assert slicing.slice_axis(slicing.pad(x, [2, 0, 0], [0, 0, 0]), 0, -2).shape[0] == 2
        assert (steps // 2) // 2 == steps // 4
        assert "assert" not in program.finish([]).text


def test_a_requirement_is_checked_once_and_then_relied_on():
    with context.Builder():
        x, y = (program.add_input(name, F32, [None]) for name in "xy")
        for _ in range(2):
            checks.require_equal(x.shape[0], y.shape[0], "length")
        assert x.shape == y.shape
        assert program.finish([]).text.count("rnnexport.assert") == 1


def test_a_long_chain_of_arithmetic_keeps_its_bounds_and_example():
    with context.Builder():
        size, expected = program.add_input("x", F32, ["T"], example=[1000]).shape[0], 1000
        for _ in range(200):
            size, expected = sizes.floordiv(size * 7 + 3, 8) + 2, (expected * 7 + 3) // 8 + 2
        assert sizes.holds(sizes.gt(size, 0)) and sizes.example(size) == expected


def test_pinned_axes_are_reported_and_become_static():
    with context.Builder():
        x = program.add_input("x", F32, ["T", "B"], example=[7, 1])
        with context.at("node 3"):
            assert layout.squeeze_units(x).rank == 1
        module = program.finish([("y", x)])
    assert [(p.argument, p.axis, p.size, str(p.location)) for p in module.pins] == [
        ("x", 1, 1, "node 3")
    ]
    assert "(%0: tensor<?x1xf32>" in module.text


def test_a_false_requirement_is_a_located_compile_error():
    with context.Builder(), context.at("here"), pytest.raises(checks.Failure) as caught:
        layout.reshape(program.add_input("x", F32, [4, 5]), [3, -1])
    assert str(caught.value) == "here: cannot reshape a tensor of shape [4, 5] to [3, -1]"


def test_rollback_forgets_ops_facts_and_pins():
    with context.Builder():
        x = program.add_input("x", F32, ["T"])
        point = context.checkpoint()
        checks.require_equal(x.shape[0], 3, "length")
        context.rollback(point)
        module = program.finish([("y", x)])
        assert x.static_shape is None
    assert "assert" not in module.text and not module.pins
