"""ONNX's random operators, against the moments that their definitions give."""

import numpy as np
import pytest
import torch
from onnx_checks import returning_all

import rnnexport

COUNT = 40_000


def assert_moments(x, dtype, mean, deviation):
    assert (x.dtype, x.size) == (dtype, COUNT)
    assert abs(x.mean(dtype=float) - mean) < 5 * deviation / np.sqrt(COUNT)
    assert x.std(dtype=float) == pytest.approx(deviation, rel=0.03)


def test_each_operator_has_its_distribution(each_target):
    model = returning_all(
        "float[N] x, bool training",
        f"""
        uniform = RandomUniform<shape = [{COUNT // 2}, 2], low = -1.0, high = 5.0>()
        uniform_like = RandomUniformLike<dtype = 11, seed = 3.0>(x)
        normal = RandomNormal<shape = [{COUNT}], mean = 2.0, scale = 0.5>()
        normal_like = RandomNormalLike<dtype = 10>(x)
        coins = Bernoulli<dtype = 7>(x)
        picks = Multinomial<sample_size = {COUNT}>(scores)
        dropped, kept = Dropout(x, ratio, training)
        """,
        scores=np.log(np.array([[1, 1e-30, 3]], np.float32)),
        ratio=np.float32(0.75),
    )
    compiled, x = rnnexport.compile(model), np.full(COUNT, 0.2, np.float32)
    uniform, uniform_like, normal, normal_like, coins, picks, dropped, kept = compiled(
        x, np.array(True)
    )
    assert_moments(uniform, np.float32, 2, 6 / np.sqrt(12))
    assert uniform.min() >= -1 and uniform.max() < 5
    assert_moments(uniform_like, np.float64, 0.5, 1 / np.sqrt(12))
    assert_moments(normal, np.float32, 2, 0.5)
    assert_moments(normal_like, np.float16, 0, 1)
    assert_moments(coins, np.int64, 0.2, 0.4)
    assert_moments(picks, np.int32, 1.5, np.sqrt(0.75))
    assert_moments(kept, np.bool_, 0.25, np.sqrt(3) / 4)
    np.testing.assert_allclose(dropped, 4 * x * kept)
    again = compiled(x, np.array(False))
    np.testing.assert_array_equal(again[-2], x)
    assert again[-1].all() and not np.array_equal(again[1], uniform_like)


def test_each_trip_of_a_loop_draws_anew():
    model = returning_all(
        "int64 n",
        """
        steps = Loop<body = step (int64 i, bool c) => (bool more, float[1] y) {
            more = Identity(c)
            y = RandomNormal<shape = [1]>() }>(n, "")
        """,
    )
    assert_moments(rnnexport.compile(model)(np.array(COUNT))[0], np.float32, 0, 1)


class Dropping(torch.nn.Module):
    def __init__(self, is_kept_on):
        super().__init__()
        self.is_kept_on, self.layer = is_kept_on, torch.nn.Dropout()

    def forward(self, x):
        if self.is_kept_on:
            return torch.nn.functional.dropout(x, 0.5, training=True)
        return self.layer(x)


@pytest.mark.filterwarnings("ignore")
def test_dropout_is_refused_only_if_the_export_was_in_training_mode():
    x = torch.ones(COUNT)

    def exported(model):
        return torch.onnx.export(model, (x,), dynamo=True, verbose=False).model_proto

    assert_moments(
        rnnexport.compile(exported(Dropping(True).eval()))(x.numpy())[0], np.float32, 1, 1
    )
    with pytest.raises(rnnexport.UnsupportedError, match=r"dropout is active.*\.eval\(\)"):
        rnnexport.compile(exported(Dropping(False)))
