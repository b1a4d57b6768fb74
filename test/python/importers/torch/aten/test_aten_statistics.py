import math

import pytest
import torch
from operator_harness import check


def special_functions(a, v):
    edges = v.given([0.0, -0.0, 1, 2, -1, -3, 1e-30, 1e30, math.inf, math.nan], torch.float64)
    for x in (v("T", 9, dtype=torch.float64, low=-6, high=25), edges):
        yield a.lgamma(x), a.digamma(x), a.erfinv(a.div.Scalar(x, 25))
    yield a.erfinv(v.given([1, -1, 1 - 1e-7, 1e-20]))


def middles(a, v):
    counts, gaps = v("T", "B", dtype=torch.int64), v.given([[3, math.nan, 1], [2, 2, 2]])
    yield a.median.dim(counts, 0), a.median(counts), a.median.dim(gaps, 1, True)
    yield a.var_mean(v("T", 3), False)


def integers_against_themselves(a, v):
    x = v("T", "B", dtype=torch.int64)
    yield a.isnan(x), a.ge.Tensor(a.neg(x), a.neg(x)), a.bitwise_xor.Tensor(x, x)


@pytest.mark.usefixtures("each_target")
@pytest.mark.parametrize("suite", [special_functions, middles, integers_against_themselves])
def test_matches_pytorch(suite):
    check(suite)
