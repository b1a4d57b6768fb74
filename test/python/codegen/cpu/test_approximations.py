"""What the tables of edge cases leave out: ordinary arguments, and results that are exact."""

import numpy as np
import torch
from export_checks import Wrap

import rnnexport


def compiled(function, *example):
    model = Wrap(lambda m, *args: function(*args))
    return rnnexport.compile(model, example, dynamic_shapes=[{0: "N"}] * len(example), verify=False)


def ulps(actual, exact):
    return np.max((actual.double() - exact).abs().numpy() / np.spacing(exact.float().abs().numpy()))


def test_powers_and_logarithms_round_once():
    def function(x, y):
        return x**y, x.log2(), x.log10()

    torch.manual_seed(0)
    x = torch.cat([(torch.rand(50_003) * 20 - 10).exp(), 1 + torch.randn(5000) * 1e-3])
    y = torch.cat([torch.rand(50_003) * 16 - 8, torch.randn(5000) * 2e3])
    model = compiled(function, x, y)
    for actual, exact in zip(model(x, y), function(x.double(), y.double()), strict=True):
        assert ulps(actual, exact) < 0.6

    bases, exponents = torch.cartesian_prod(torch.arange(16.0), torch.arange(7.0)).T
    assert torch.equal(model(bases, exponents)[0].long(), bases.long() ** exponents.long())
    counts = torch.arange(11.0)
    assert torch.equal(model(torch.tensor([10.0**k for k in range(11)]), counts)[2], counts)


def test_angles_all_around():
    torch.manual_seed(0)
    y, x = torch.randn(2, 50_003) * (torch.rand(2, 50_003) * 6).exp()
    assert ulps(compiled(torch.atan2, y, x)(y, x), torch.atan2(y.double(), x.double())) < 4


def test_a_greatest_element_keeps_nan_and_orders_zeros():
    x = -torch.rand(40, 37) - 1
    x.diagonal().fill_(torch.nan)
    x[37:, 5], x[38, 30], x[39, 2] = -0.0, 0.0, 0.0
    model = compiled(lambda x: (x.amax(1), (-x).amin(1), x.amax(1).bfloat16()), x)
    greatest, least, narrow = model(x)
    for each in (greatest, -least, narrow):
        assert each[:37].isnan().all()
        assert each[37:].signbit().tolist() == [True, False, False]
