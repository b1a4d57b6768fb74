"""Ops that only move elements, at sizes that reach their vector loops and their rests."""

import pytest
import torch
from torch.nn import functional

import rnnexport


def check(function, *inputs, axes):
    compiled = rnnexport.compile(function, inputs[:1], dynamic_shapes=(axes,), verify=False)
    for x in inputs:
        torch.testing.assert_close(compiled(x), function(x), atol=0, rtol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
def test_a_short_last_axis(dtype):
    def function(x):
        turned = [x[:, :count].movedim(1, -1) + 1 for count in (2, 3, 4, 5)]
        return *turned, functional.interpolate(x[None].float(), scale_factor=(2, 4))

    torch.manual_seed(0)
    inputs = [(torch.rand(3, 5, steps) * 200).to(dtype) for steps in (9, 1, 8, 75)]
    check(function, *inputs, axes={2: "T"})


def test_the_first_few_of_a_sort_keep_ties_in_order():
    def function(x):
        firsts = []
        for count, is_falling in ((1, True), (4, False), (7, True)):
            values, positions = (x + count).sort(dim=1, descending=is_falling, stable=True)
            firsts += [values.narrow(1, 0, count), positions.narrow(1, 0, count)]
        return firsts

    torch.manual_seed(0)
    inputs = [torch.randint(6, (5, steps, 2)).float() for steps in (9, 7, 300)]
    for x in inputs:
        x[0, ::3], x[1, 2] = torch.nan, torch.inf
    check(function, *inputs, axes={1: "T"})
