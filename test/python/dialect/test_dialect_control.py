"""Runs the control flow and state that importers rarely or never write."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rnnexport._compiler import compile_mlir
from rnnexport._errors import InputError

pytestmark = pytest.mark.usefixtures("each_target")

PROGRAMS = Path(__file__).parent / "programs"


@functools.cache
def program(name):
    return compile_mlir((PROGRAMS / f"{name}.mlir").read_text(), {})


def ramp(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)


def integer(value):
    return np.array(value, np.int64)


def assert_all_equal(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("trips", [-1, 0, 1, 2, 7])
def test_carried_values_swap(trips):
    x, y, longer = ramp(3), -2 * ramp(3) ** 2, ramp(5)
    a, b, c = x, y, y
    for _ in range(trips):
        a, b, c = b, a + b, a
    resized = (longer, x) if trips > 0 and trips % 2 else (x, longer)
    assert_all_equal(program("swap")(integer(trips), x, y, longer), (a, b, c, *resized))
    assert_array_equal(x, ramp(3))


def test_a_carried_value_must_keep_its_size():
    with pytest.raises(InputError, match="carried value along axis 0: expected 3, got 2"):
        program("swap")(integer(1), ramp(3), ramp(2), ramp(1))


@pytest.mark.parametrize(("start", "bound"), [(0, 0), (5, 2), (-4, 5), (-4, 6), (1, 3)])
def test_a_counter_with_a_start_and_a_step(start, bound):
    visited = range(start, bound, 3)
    expected = (integer(sum(visited)), integer(start + 3 * len(visited)))
    assert_all_equal(program("counter")(integer(start), integer(bound)), expected)


@pytest.mark.parametrize("trips", [-2, 0, 1, 2, 9])
@pytest.mark.parametrize("prefix", [(2, 3), (2, 0), (7, 0)])
def test_pieces_are_concatenated(trips, prefix):
    x, start = ramp(2, 9), -ramp(*prefix)
    head = [start] if start.size or trips <= 0 else []
    fixed = np.concatenate(head + [x[:, [i]] for i in range(trips)], axis=1)
    varying = np.concatenate(head + [x[:, :i] for i in range(trips)], axis=1)
    assert_all_equal(program("pieces")(integer(trips), x, start), (fixed, varying))


def test_pieces_must_match_the_prefix():
    with pytest.raises(InputError, match="piece along axis 0: expected 3, got 2"):
        program("pieces")(integer(2), ramp(2, 9), ramp(3, 1))


def test_an_impossibly_large_result_fails():
    with pytest.raises(InputError, match=f"the result of {2**62} iterations is too large"):
        program("pieces")(integer(2**62), ramp(2, 9), ramp(2, 0))


@pytest.mark.parametrize(("trips", "stop"), [(2**63 - 1, 200_000), (3, 10), (10, 3), (4, 0)])
def test_early_exit(trips, stop):
    count = min(trips, stop)
    expected = (integer(count), np.arange(count, dtype=np.int64))
    assert_all_equal(program("early_exit")(integer(trips), integer(stop)), expected)


@pytest.mark.parametrize(("rows", "limit"), [(1, 0), (1, 2), (3, 30)])
def test_a_carried_value_grows(rows, limit):
    expected = x = ramp(rows, 2)
    while len(expected) < limit:
        expected = np.concatenate([expected, expected[-1:] + expected[:1], x])
    assert_array_equal(program("grow")(x, integer(limit)), expected, strict=True)


def test_state_changes_inside_regions():
    model, log = program("state").clone(), np.zeros(1, np.float32)
    for trips, size in itertools.product([0, 1, 4], [2, 3]):
        x = ramp(size)
        before, log = log, np.concatenate([log, *[x] * len(range(0, trips, 2))])
        assert_all_equal(model(x, integer(trips)), (before, log))
        assert_array_equal(x, -ramp(size) if trips > 1 else ramp(size))


def test_a_failed_call_changes_nothing():
    model, x = program("state").clone(), ramp(2)
    with pytest.raises(InputError, match="step 5 is too far"):
        model(x, integer(9))
    assert_array_equal(x, ramp(2))
    assert_array_equal(model.state_dict()["log"], [0])
