"""State, and streams used from several threads."""

import copy
import pickle
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import rnnexport
from rnnexport._compiler import compile_mlir

ONES = np.ones((2, 3), "f")


def step(model, x=ONES):
    return model(x, np.zeros(3, "f"))


def total(model):
    return model.state_dict()["total"].tolist()


def test_state_is_carried_and_can_change_shape(running_sum):
    inputs = [np.full((rows, 3), rows, "f") for rows in (2, 50, 0, 1)]
    results = [step(running_sum, x) for x in inputs]
    for (_, previous), x in zip(results, [ONES[:0], *inputs], strict=False):
        assert_array_equal(previous, x)
    assert total(running_sum) == [2506, 2507, 2508]
    running_sum.reset()
    assert total(running_sum) == [1, 2, 3]
    assert running_sum.state_dict()["last"].shape == (0, 3)


def test_a_failed_call_changes_nothing(running_sum):
    step(running_sum)
    for calls in (np.zeros(3, "f"), np.zeros(6, "f")[::2]):
        with pytest.raises(rnnexport.InputError, match="too large after 4 rows"):
            running_sum(np.full((4, 3), 1e7, "f"), calls)
        assert not calls.any()
    assert total(running_sum) == [3, 4, 5]
    assert_array_equal(step(running_sum)[1], ONES)


@pytest.mark.parametrize(
    "duplicate",
    [
        rnnexport.CompiledModel.clone,
        copy.copy,
        copy.deepcopy,
        lambda m: pickle.loads(pickle.dumps(m)),
    ],
)
def test_a_copy_has_its_own_state(running_sum, duplicate):
    step(running_sum)
    other = duplicate(running_sum)
    step(other)
    assert (total(running_sum), total(other)) == ([3, 4, 5], [5, 6, 7])
    other.reset()
    assert total(other) == [1, 2, 3]


def test_loading_state_copies_it(running_sum):
    state = {"total": torch.tensor([7.0, 8, 9]), "last": np.ones((3, 5), ">f4").T}
    running_sum.load_state_dict(state)
    state["total"].zero_()
    running_sum.state_dict()["total"][:] = 0
    y, previous = step(running_sum)
    assert (y[0].tolist(), previous.shape) == ([8, 9, 10], (5, 3))


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ({}, r"keys \['total'\], expected \['total', 'last'\]"),
        ({"last": ONES, "extra": ONES}, "'extra'"),
        ({"last": ONES.T}, "state 'last' has size 2 on axis 1, expected 3"),
        ({"last": ONES.astype("i")}, "state 'last' has dtype int32"),
    ],
)
def test_a_wrong_state_is_refused_whole(running_sum, rest, message):
    with pytest.raises(rnnexport.InputError, match=message):
        running_sum.load_state_dict({"total": ONES[0]} | rest)
    assert total(running_sum) == [1, 2, 3]


def test_threads_take_turns_on_one_stream(running_sum):
    x = np.ones((100, 3), "f")
    with ThreadPoolExecutor(4) as pool:
        firsts = pool.map(lambda _: step(running_sum, x)[0][0, 0], range(2000))
    assert sorted(firsts) == list(range(2, 200_000, 100))


def test_memory_is_flat_over_varying_sizes(running_sum):
    x = np.zeros((4000, 3), "f")

    def peak_after(calls):
        for rows in np.random.default_rng(0).integers(len(x), size=calls):
            step(running_sum, x[:rows])
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    before = peak_after(100)
    assert peak_after(20_000) - before < 2048


@pytest.mark.parametrize("caller_flushes", [False, True])
def test_a_call_has_a_floating_point_mode_of_its_own(caller_flushes):
    model = compile_mlir(
        """func.func @square(%x: tensor<?xf32>) -> tensor<?xf32> {
          %y = arith.mulf %x, %x : tensor<?xf32>
          return %y : tensor<?xf32>
        }""",
        {},
    )
    x = np.array([1e-20, 2], "f")
    torch.set_flush_denormal(caller_flushes)
    try:
        inside, after = model(x), x * x
    finally:
        torch.set_flush_denormal(False)
    assert inside.tolist() == (x * x).tolist()
    assert (after[0] == 0) == caller_flushes


def test_signature(running_sum):
    assert str(running_sum.signature) == (
        "(x: float32[T, 3], calls: float32[3] (mutated)) -> "
        "(y: float32[?, 3], previous: float32[?, 3]) "
        "with state (total: float32[3], last: float32[?, 3])"
    )
