"""`seed` sets the generator, which is state like any other."""

import pickle

import numpy as np
import pytest

from rnnexport import InputError


def test_seed_sets_only_the_generator(each_target, compile_model):
    model = compile_model("generator")
    assert [model().tolist() for _ in range(2)] == [[0, 0], [0, 1]]
    model.seed(np.int32(7))
    copies = model.clone(), pickle.loads(pickle.dumps(model))
    for each in (model, *copies):
        assert [each().tolist() for _ in range(2)] == [[7, 0], [7, 1]]
        assert each.state_dict()["calls"].tolist() == [0, 4]
    model.seed(2**64 - 1)
    assert model.state_dict()["rnnexport.generator"].tolist() == [-1, 0]
    model.reset()
    assert model().tolist() == [0, 0]


def test_a_model_that_draws_nothing_keeps_its_state(running_sum):
    before = running_sum.state_dict()
    running_sum.seed(3)
    np.testing.assert_equal(running_sum.state_dict(), before)


@pytest.mark.parametrize("seed", [1.0, "1", None, True, 2**64, -(2**63) - 1])
def test_a_seed_is_an_integer_of_64_bits(running_sum, seed):
    with pytest.raises(InputError, match="expected an integer of 64 bits"):
        running_sum.seed(seed)
